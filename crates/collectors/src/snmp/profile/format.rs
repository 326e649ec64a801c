//! Values and indexes as text.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use gleaner_sdk::net::snmp::Datum;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use schemars::JsonSchema;
use serde::Deserialize;

/// A symbol's `format`. As in go.d, a word that is not known counts as none.
#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(from = "String")]
#[schemars(with = "String")]
pub(super) enum Format {
    #[default]
    Plain,
    Unsigned,
    Hex,
    IpAddress,
    MacAddress,
    DateAndTime,
    TextDate,
}

impl From<String> for Format {
    fn from(word: String) -> Self {
        match &*word.to_ascii_lowercase() {
            "uint32" => Self::Unsigned,
            "hex" => Self::Hex,
            "ip_address" => Self::IpAddress,
            "mac_address" => Self::MacAddress,
            "snmp_dateandtime" => Self::DateAndTime,
            "text_date" => Self::TextDate,
            _ => Self::Plain,
        }
    }
}

impl Format {
    /// Gives `None` if the value is of another kind. A date becomes seconds since 1970.
    pub(super) fn text(self, datum: &Datum) -> Option<String> {
        match (self, datum) {
            (Self::Plain, _) | (Self::IpAddress, Datum::Address(_)) => Some(plain(datum)),
            (Self::TextDate, _) => text_date(plain(datum).trim()).map(|seconds| seconds.to_string()),
            (Self::Unsigned, _) => self.integer(datum).map(|number| number.to_string()),
            (Self::Hex, Datum::Octets(bytes)) => Some(hex(bytes, "")),
            (Self::MacAddress, Datum::Octets(bytes)) => Some(hex(bytes, ":")),
            (Self::IpAddress, Datum::Octets(bytes)) => {
                address(bytes).or_else(|| self.index_text(str::from_utf8(bytes).ok()?.trim().to_owned()))
            }
            (Self::DateAndTime, Datum::Octets(bytes)) => date_and_time(bytes).map(|seconds| seconds.to_string()),
            _ => None,
        }
    }

    /// The value as it is, if it is a whole number and this is no format for text.
    pub(super) fn integer(self, datum: &Datum) -> Option<i64> {
        match (self, datum) {
            (Self::Unsigned, &Datum::Integer(number)) => Some((number as u32).into()),
            (Self::Plain, &Datum::Integer(number)) => Some(number),
            (Self::Plain | Self::Unsigned, &Datum::Counter32(count)) => Some(count.into()),
            (Self::Plain | Self::Unsigned, &Datum::Counter64(count)) => Some(count.cast_signed()),
            _ => None,
        }
    }

    /// Reads a part of an index, which has a number for each byte with dots between them.
    pub(super) fn index_text(self, dotted: String) -> Option<String> {
        let bytes = || dotted.split('.').map(|arc| arc.parse().ok()).collect::<Option<Vec<u8>>>();
        match self {
            Self::Hex => Some(hex(&bytes()?, "")),
            Self::MacAddress => match &*bytes()? {
                // An index may give the length first.
                [6, address @ ..] if address.len() == 6 => Some(hex(address, ":")),
                address => (address.len() == 6).then(|| hex(address, ":")),
            },
            Self::IpAddress => match dotted.parse::<IpAddr>() {
                Ok(address) => Some(address.to_canonical().to_string()),
                Err(_) => address(&bytes()?),
            },
            _ => Some(dotted),
        }
    }
}

pub(super) fn dotted<T: ToString>(numbers: &[T]) -> String {
    numbers.iter().map(T::to_string).collect::<Vec<_>>().join(".")
}

fn plain(datum: &Datum) -> String {
    match datum {
        Datum::Integer(number) => number.to_string(),
        Datum::Counter32(count) => count.to_string(),
        Datum::Counter64(count) => count.to_string(),
        Datum::Float(number) => number.to_string(),
        Datum::Octets(bytes) => str::from_utf8(bytes).map_or_else(|_| hex(bytes, ""), str::to_owned),
        Datum::Address(address) => dotted(address),
        Datum::Name(oid) => oid.to_string(),
    }
}

fn hex(bytes: &[u8], separator: &str) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(separator)
}

/// The forms of RFC 4001, in which four further bytes are a zone.
fn address(bytes: &[u8]) -> Option<String> {
    let (address, zone) = match bytes.len() {
        4 | 8 => bytes.split_first_chunk().map(|(address, zone)| (Ipv4Addr::from_octets(*address).into(), zone))?,
        16 | 20 => bytes.split_first_chunk().map(|(it, zone)| (Ipv6Addr::from_octets(*it).to_canonical(), zone))?,
        _ => return None,
    };
    Some(if zone.is_empty() { IpAddr::to_string(&address) } else { format!("{address}%{}", dotted(zone)) })
}

/// RFC 2579. Without an offset it is taken as UTC.
fn date_and_time(bytes: &[u8]) -> Option<i64> {
    let (&[high, low, month, day, hour, minute, second, _], zone) = bytes.split_first_chunk()?;
    let offset = match *zone {
        [] => 0,
        [sign @ (b'+' | b'-'), hours @ ..=14, minutes @ ..=59] => {
            (i32::from(hours) * 60 + i32::from(minutes)) * if sign == b'+' { 60 } else { -60 }
        }
        _ => return None,
    };
    let [month, day, hour, minute, second] = [month, day, hour, minute, second].map(u8::cast_signed);
    let time = DateTime::new(i16::from_be_bytes([high, low]), month, day, hour, minute, second, 0).ok()?;
    Some(Offset::from_seconds(offset).ok()?.to_timestamp(time).ok()?.as_second())
}

fn text_date(text: &str) -> Option<i64> {
    /// From here on a number counts milliseconds.
    const TOO_LATE: i64 = 100_000_000_000;
    const NEVER: i64 = u32::MAX as i64;
    const LAYOUTS: &str = "%F %T|%F|%a %b %d %T %Y|%a %b %d %Y|%a %d %B %Y|%d %B %Y|%B %d %Y|%b %d %Y|%b %d %Y %T|\
                           %d %b %Y|%d %b %Y %T";
    match text.parse() {
        Ok(..=0 | NEVER) => None,
        Ok(milliseconds @ TOO_LATE..) => Some(milliseconds / 1000),
        Ok(seconds) => Some(seconds),
        Err(_) => {
            let civil = || LAYOUTS.split('|').find_map(|layout| DateTime::strptime(layout, text).ok());
            text.parse().ok().or_else(|| Offset::UTC.to_timestamp(civil()?).ok()).map(Timestamp::as_second)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_format_reads_its_own_kind_of_value() {
        let octets = |bytes: &[u8]| Datum::Octets(bytes.into());
        #[rustfmt::skip]
        let cases = [
            ("",                 octets(b"\xff\x01"),                        Some("ff01")),
            ("uint32",           Datum::Integer(-1),                         Some("4294967295")),
            ("hex",              octets(b"AB"),                              Some("4142")),
            ("hex",              Datum::Integer(1),                          None),
            ("mac_address",      octets(&[0, 1, 2, 3, 4, 255]),              Some("00:01:02:03:04:ff")),
            ("ip_address",       octets(&[192, 0, 2, 1, 0, 0, 0, 3]),        Some("192.0.2.1%0.0.0.3")),
            ("ip_address",       octets(&Ipv6Addr::LOCALHOST.octets()),      Some("::1")),
            ("ip_address",       octets(b" ::ffff:192.0.2.1 "),              Some("192.0.2.1")),
            ("ip_address",       octets(b"kilns"),                           None),
            ("snmp_dateandtime", octets(&[7, 178, 1, 2, 1, 0, 0, 0, b'+', 1, 0]), Some("86400")),
            ("snmp_dateandtime", octets(&[0; 8]),                            None),
            ("text_date",        octets(b"1970-01-02"),                      Some("86400")),
            ("text_date",        octets(b"02Jan1970"),                       Some("86400")),
            ("text_date",        octets(b"Fri Jan  2 00:00:01 1970"),        Some("86401")),
            ("text_date",        octets(b"1970-01-02T01:00:00+01:00"),       Some("86400")),
            ("text_date",        octets(b"1700000000000"),                   Some("1700000000")),
            ("text_date",        octets(b"never"),                           None),
        ];
        for (word, datum, want) in cases {
            assert_eq!(Format::from(word.to_owned()).text(&datum).as_deref(), want, "{word} of {datum:?}");
        }
    }

    #[test]
    fn an_index_is_read_byte_by_byte() {
        let read = |format: Format, index: &str| format.index_text(index.to_owned());
        assert_eq!(read(Format::MacAddress, "6.6.1.2.3.4.5").as_deref(), Some("06:01:02:03:04:05"));
        assert_eq!(read(Format::MacAddress, "6.1.2.3.4.5").as_deref(), Some("06:01:02:03:04:05"));
        assert_eq!([read(Format::Hex, "1.256"), read(Format::IpAddress, "1.2.3")], [None, None]);
    }
}
