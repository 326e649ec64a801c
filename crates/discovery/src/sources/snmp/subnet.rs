//! The addresses that a `subnet` stands for.

use std::net::IpAddr;

use ipnet::{IpAddrRange, IpNet, Ipv4AddrRange, Ipv6AddrRange, ip_mask_to_prefix};

const MOST: usize = 512;

pub(super) fn addresses(subnet: &str) -> Result<Vec<IpAddr>, &'static str> {
    let range = range(subnet).ok_or("`subnet` must be an address, `first-last`, `address/bits` or `address/mask`")?;
    let addresses: Vec<_> = range.take(MOST + 1).collect();
    if addresses.len() > MOST { Err("`subnet` has more than 512 addresses; split it up") } else { Ok(addresses) }
}

fn range(subnet: &str) -> Option<IpAddrRange> {
    let ip = |text: &str| text.trim().parse::<IpAddr>().ok();
    if let Some((address, size)) = subnet.split_once('/') {
        let address = ip(address)?;
        let bits = match ip(size) {
            Some(mask) if mask.is_ipv4() && address.is_ipv4() => ip_mask_to_prefix(mask).ok()?,
            _ => size.trim().parse().ok()?,
        };
        let net = IpNet::new(address, bits).ok()?;
        let mut range = between(net.network(), net.broadcast())?;
        // The first and the last are no hosts, unless there are no others.
        if net.max_prefix_len() - bits > 1 {
            range.next();
            range.next_back();
        }
        return Some(range);
    }
    let (first, last) = subnet.split_once('-').unwrap_or((subnet, subnet));
    between(ip(first)?, ip(last)?)
}

fn between(first: IpAddr, last: IpAddr) -> Option<IpAddrRange> {
    match (first, last) {
        (IpAddr::V4(first), IpAddr::V4(last)) if first <= last => Some(Ipv4AddrRange::new(first, last).into()),
        (IpAddr::V6(first), IpAddr::V6(last)) if first <= last => Some(Ipv6AddrRange::new(first, last).into()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_gives_its_hosts() {
        for (subnet, want) in [
            (" 127.0.0.7 ", "1 from 127.0.0.7 to 127.0.0.7"),
            ("127.0.0.0 - 127.0.1.255", "512 from 127.0.0.0 to 127.0.1.255"),
            ("127.0.0.9/23", "510 from 127.0.0.1 to 127.0.1.254"),
            ("127.0.0.9/255.255.255.252", "2 from 127.0.0.9 to 127.0.0.10"),
            ("127.0.0.9/31", "2 from 127.0.0.8 to 127.0.0.9"),
            ("127.0.0.9/32", "1 from 127.0.0.9 to 127.0.0.9"),
            ("2001:DB8::/120", "254 from 2001:db8::1 to 2001:db8::fe"),
            ("2001:db8::/127", "2 from 2001:db8:: to 2001:db8::1"),
        ] {
            let hosts = addresses(subnet).unwrap();
            assert_eq!(format!("{} from {} to {}", hosts.len(), hosts[0], hosts[hosts.len() - 1]), want);
        }
    }

    #[test]
    fn one_that_is_too_large_or_malformed_is_refused() {
        for subnet in ["127.0.0.0-127.0.2.0", "127.0.0.0/22", "0.0.0.0/0", "2001:db8::/64", "::/0"] {
            assert!(addresses(subnet).unwrap_err().contains("more than 512"), "{subnet}");
        }
        for subnet in ["", "kiln", "127.0.0.2-127.0.0.1", "127.0.0.1-::1", "127.0.0.1/33", "127.0.0.1/255.0.255.0"] {
            assert!(addresses(subnet).unwrap_err().contains("must be"), "{subnet}");
        }
    }
}
