//! The lines that define and select virtual hosts.
//!
//! The daemon has one current host for the whole plugin, and files charts and Functions under it. So whoever selects
//! another host ends the same write with [`SELECT_LOCAL`]. Only a daemon with [`hosts`](crate::Features::hosts) may be
//! sent any of this.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use crate::field::{clean, cut, quoted};

/// Makes the local host current.
pub const SELECT_LOCAL: &[u8] = b"HOST ''\n";

const MAX_HOSTNAME: usize = 255;
const HOSTNAME_LABEL: &str = "_hostname";
const STALE_LABEL: &str = "_node_stale_after_seconds";

/// What the daemon knows a host by. History follows it, and not the hostname.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Guid(u128);

impl FromStr for Guid {
    type Err = InvalidHost;

    /// Reads a UUID in either case, with all its hyphens or none.
    fn from_str(text: &str) -> Result<Self, InvalidHost> {
        let groups = || text.split('-');
        let has_shape = groups().map(str::len).eq([8, 4, 4, 4, 12]) || groups().map(str::len).eq([32]);
        let push = |value: u128, digit: char| Some(value << 4 | u128::from(digit.to_digit(16)?));
        let value = has_shape.then(|| groups().flat_map(str::chars).try_fold(0, push)).flatten();
        value.map(Self).ok_or_else(|| InvalidHost::Guid(excerpt(text)))
    }
}

impl fmt::Display for Guid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [a, b, c, d, e] = [(96, 32), (80, 16), (64, 16), (48, 16), (0, 48)]
            .map(|(shift, bits): (u32, u32)| (self.0 >> shift) as u64 & ((1 << bits) - 1));
        write!(f, "{a:08x}-{b:04x}-{c:04x}-{d:04x}-{e:012x}")
    }
}

/// Why a host cannot be sent. Each holds the start of the text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidHost {
    /// The GUID is not a UUID.
    #[error("{0:?} is not a GUID; give 32 hexadecimal digits, in groups of 8-4-4-4-12 or without hyphens")]
    Guid(String),
    /// The daemon would refuse or misread the hostname.
    #[error(
        "{0:?} is not a hostname; give 1 to {MAX_HOSTNAME} bytes with no single quote, control character, outer space \
         or last backslash"
    )]
    Hostname(String),
}

fn excerpt(text: &str) -> String {
    cut(text, 80).to_owned()
}

/// A virtual host that the daemon will accept.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Host {
    guid: Guid,
    hostname: String,
    labels: BTreeMap<String, String>,
}

impl Host {
    /// A host with no label of its own. A repair could make two hosts one, so what cannot be sent is refused.
    pub fn new(guid: &str, hostname: &str) -> Result<Self, InvalidHost> {
        let is_safe = clean(hostname) == hostname && !hostname.contains(|c: char| c.is_ascii_control());
        if !(is_safe && hostname.trim() == hostname && (1..=MAX_HOSTNAME).contains(&hostname.len())) {
            return Err(InvalidHost::Hostname(excerpt(hostname)));
        }
        let host = Self { guid: guid.parse()?, hostname: hostname.to_owned(), labels: BTreeMap::new() };
        Ok(host.label(HOSTNAME_LABEL, hostname))
    }

    /// Adds or replaces a label. Any text will do, but one with a blank key is left out.
    #[must_use]
    pub fn label(mut self, key: &str, value: &str) -> Self {
        // The daemon keeps no more than this, and would cut inside a character.
        let (key, value) = (clean(cut(key, 199)), cut(value, 799));
        if !key.trim().is_empty() {
            self.labels.insert(key.into_owned(), value.to_owned());
        }
        self
    }

    /// What the daemon knows it by.
    pub fn guid(&self) -> Guid {
        self.guid
    }

    /// What the dashboard calls it.
    pub fn hostname(&self) -> &str {
        &self.hostname
    }

    /// Whether it has the label `_node_stale_after_seconds`, so that the daemon itself notices when it falls silent.
    pub fn can_go_stale(&self) -> bool {
        self.labels.contains_key(STALE_LABEL)
    }

    /// Appends the lines that create it or replace its name and labels. They make it current too.
    pub fn define(&self, out: &mut Vec<u8>) {
        line(out, "HOST_DEFINE", [&self.guid.to_string(), &self.hostname]);
        for (key, value) in &self.labels {
            line(out, "HOST_LABEL", [key, value]);
        }
        line(out, "HOST_DEFINE_END", []);
    }

    /// Appends the line that makes it current. The daemon stops a plugin that has not defined it.
    pub fn select(&self, out: &mut Vec<u8>) {
        use std::io::Write;
        writeln!(out, "HOST '{}'", self.guid).expect("a vector takes any bytes");
    }
}

fn line<const N: usize>(out: &mut Vec<u8>, keyword: &str, fields: [&str; N]) {
    out.extend_from_slice(keyword.as_bytes());
    for field in fields {
        out.push(b' ');
        quoted(out, field);
    }
    out.push(b'\n');
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::reader::Reader;

    const GUID: &str = "01d4e7f0-0b5c-4869-8ace-03579bdf0246";

    #[test]
    fn a_host_is_defined_with_its_labels_in_key_order() {
        let host = Host::new(&GUID.to_uppercase().replace('-', ""), "kiln").unwrap();
        let (host, mut out) = (host.label("hall", "north").label("bay", "it's\n2").label("'", "lost"), Vec::new());
        host.define(&mut out);
        host.select(&mut out);
        let want = format!(
            "HOST_DEFINE '{GUID}' 'kiln'\nHOST_LABEL '_hostname' 'kiln'\nHOST_LABEL 'bay' 'its 2'\n\
             HOST_LABEL 'hall' 'north'\nHOST_DEFINE_END\nHOST '{GUID}'\n"
        );
        assert_eq!(String::from_utf8(out).unwrap(), want);
    }

    #[test]
    fn what_is_not_a_guid_or_a_hostname_is_refused() {
        let one_hyphen_less = GUID.replacen('-', "", 1);
        for guid in ["", "localhost", &one_hyphen_less, &GUID.replacen('0', "+", 1), &"é".repeat(16), &"0".repeat(33)]
        {
            assert!(matches!(Host::new(guid, "kiln"), Err(InvalidHost::Guid(_))), "{guid}");
        }
        for hostname in ["", " kiln", "o'ven", "a\nb", "a\tb", "kiln\\", &"k".repeat(256)] {
            assert!(matches!(Host::new(GUID, hostname), Err(InvalidHost::Hostname(_))), "{hostname}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_host_that_can_be_made_reads_back(name in r#"[a=" \\é]{1,4}"#, text in r#"[a=' "\\\n\r\t\x00é]{0,8}"#) {
            let Ok(host) = Host::new(GUID, &name) else { return Ok(()) };
            let (mut out, mut reader) = (Vec::new(), Reader::default());
            host.label(&text, &text).define(&mut out);
            reader.read(&[&out, SELECT_LOCAL].concat()).unwrap();
            prop_assert_eq!(&reader.host(GUID).unwrap().hostname, &name);
        }
    }
}
