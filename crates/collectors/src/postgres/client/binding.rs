//! Tying a login to the server's certificate, as RFC 5929 has it.

use der::{AnyRef, Decode, SliceReader};
use sha2::{Digest, Sha224, Sha256, Sha384, Sha512};

/// 1.2.840.113549.1.1 and 1.2.840.10045.4, below which each hash has a number.
const RSA: &[u8] = &[0x2a, 0x86, 0x48, 0x86, 0xf7, 0x0d, 1, 1];
const ECDSA: &[u8] = &[0x2a, 0x86, 0x48, 0xce, 0x3d, 4];

/// The certificate's hash, by the function that its own signature uses. Some kinds of signature name none.
pub(super) fn server_end_point(certificate: &[u8]) -> Option<Vec<u8>> {
    let algorithm = signature_algorithm(certificate).ok()?;
    match (algorithm.strip_prefix(RSA), algorithm.strip_prefix(ECDSA)) {
        // SHA-256 stands in for MD5 and SHA-1.
        (Some([4 | 5 | 11]), _) | (_, Some([1] | [3, 2])) => Some(Sha256::digest(certificate).to_vec()),
        (Some([12]), _) | (_, Some([3, 3])) => Some(Sha384::digest(certificate).to_vec()),
        (Some([13]), _) | (_, Some([3, 4])) => Some(Sha512::digest(certificate).to_vec()),
        (Some([14]), _) | (_, Some([3, 1])) => Some(Sha224::digest(certificate).to_vec()),
        _ => None,
    }
}

fn signature_algorithm(certificate: &[u8]) -> der::Result<&[u8]> {
    let mut fields = SliceReader::new(AnyRef::from_der(certificate)?.value())?;
    let (_signed, algorithm) = (AnyRef::decode(&mut fields)?, AnyRef::decode(&mut fields)?);
    Ok(AnyRef::decode(&mut SliceReader::new(algorithm.value())?)?.value())
}

#[cfg(test)]
mod tests {
    use rcgen::{CertificateParams, KeyPair};

    use super::*;

    #[test]
    fn the_hash_is_that_of_the_signature() {
        for (algorithm, length) in [
            (&rcgen::PKCS_RSA_SHA512, Some(64)),
            (&rcgen::PKCS_ECDSA_P256_SHA256, Some(32)),
            (&rcgen::PKCS_ECDSA_P384_SHA384, Some(48)),
            (&rcgen::PKCS_ED25519, None),
        ] {
            let key = KeyPair::generate_for(algorithm).unwrap();
            let certificate = CertificateParams::default().self_signed(&key).unwrap();
            assert_eq!(server_end_point(certificate.der()).map(|hash| hash.len()), length);
        }
    }
}
