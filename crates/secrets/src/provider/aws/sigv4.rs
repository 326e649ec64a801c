//! AWS Signature Version 4, for a POST without a query.

use aws_lc_rs::digest::{SHA256, digest};
use aws_lc_rs::hmac::{self, HMAC_SHA256};
use gleaner_net::{ApiUrl, Call};
use jiff::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::login::Credentials;

const ALGORITHM: &str = "AWS4-HMAC-SHA256";

/// What is encoded in a path, on top of the encoding that it is sent in.
const PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b'/');

pub(super) struct Post<'a> {
    pub(super) address: &'a ApiUrl,
    pub(super) region: &'a str,
    pub(super) service: &'a str,
    /// With names in lower case, and values without spare white space.
    pub(super) headers: &'a [(&'static str, &'a str)],
    pub(super) body: &'a str,
}

impl Post<'_> {
    pub(super) fn signed(&self, credentials: &Credentials, now: Timestamp) -> Call {
        let call = Call::post(self.address.clone(), self.body.to_owned());
        self.all_headers(credentials, now).iter().fold(call, |call, (name, value)| call.header(name, value))
    }

    /// The headers that are signed, and last the one with the signature.
    fn all_headers(&self, credentials: &Credentials, now: Timestamp) -> Vec<(&'static str, String)> {
        let (time, day) = (now.strftime("%Y%m%dT%H%M%SZ").to_string(), now.strftime("%Y%m%d").to_string());
        let token = credentials.token.as_ref().filter(|token| !token.is_empty());
        let mut headers = vec![("host", self.address.authority()), ("x-amz-date", &time)];
        headers.extend(token.map(|token| ("x-amz-security-token", token.expose())));
        headers.extend(self.headers);
        headers.sort_unstable();

        let names = Vec::from_iter(headers.iter().map(|(name, _)| *name)).join(";");
        let lines = String::from_iter(headers.iter().map(|(name, value)| format!("{name}:{value}\n")));
        let path = utf8_percent_encode(self.address.path(), PATH);
        let request = format!("POST\n{path}\n\n{lines}\n{names}\n{}", sha256(self.body));

        let scope = [&day, self.region, self.service, "aws4_request"];
        let secret = format!("AWS4{}", credentials.secret_access_key.expose()).into_bytes();
        let key = scope.iter().fold(secret, |key, part| mac(&key, part));
        let scope = scope.join("/");
        let signature = hex(&mac(&key, &format!("{ALGORITHM}\n{time}\n{scope}\n{}", sha256(&request))));

        let id = credentials.access_key_id.expose();
        let proof = format!("{ALGORITHM} Credential={id}/{scope}, SignedHeaders={names}, Signature={signature}");
        headers.into_iter().map(|(name, value)| (name, value.to_owned())).chain([("authorization", proof)]).collect()
    }
}

fn mac(key: &[u8], text: &str) -> Vec<u8> {
    hmac::sign(&hmac::Key::new(HMAC_SHA256, key), text.as_bytes()).as_ref().to_vec()
}

fn sha256(text: &str) -> String {
    hex(digest(&SHA256, text.as_bytes()).as_ref())
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The case `post-x-www-form-urlencoded` of AWS's published test suite.
    #[test]
    fn the_published_example_gets_the_published_signature() {
        let post = Post {
            address: &ApiUrl::parse("endpoint", "https://example.amazonaws.com").unwrap(),
            region: "us-east-1",
            service: "service",
            headers: &[("content-type", "application/x-www-form-urlencoded")],
            body: "Param1=value1",
        };
        let credentials = Credentials {
            access_key_id: "AKIDEXAMPLE".into(),
            secret_access_key: "wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY".into(),
            token: None,
        };
        let (_, proof) = post.all_headers(&credentials, "2015-08-30T12:36:00Z".parse().unwrap()).pop().unwrap();
        assert_eq!(
            proof,
            "AWS4-HMAC-SHA256 Credential=AKIDEXAMPLE/20150830/us-east-1/service/aws4_request, \
             SignedHeaders=content-type;host;x-amz-date, \
             Signature=ff11897932ad3f4e8b18135d722051e5ac45fc38421b1da7b9d196a0fe09473a"
        );
    }
}
