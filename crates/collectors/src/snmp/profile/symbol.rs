//! One object of a device, and how its value becomes a number or a text.

use gleaner_sdk::config::{PatternError, Regex, re2};
use gleaner_sdk::net::snmp::{Datum, Oid};
use schemars::JsonSchema;
use serde::Deserialize;

use super::format::Format;
use super::mapping::Mapping;
use super::transform::Transform;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(in crate::snmp) struct Symbol {
    #[serde(rename = "OID")]
    pub(super) oid: Option<Dotted>,
    pub(in crate::snmp) name: String,
    pub(super) format: Format,
    pub(super) extract_value: Option<Pattern>,
    pub(super) match_pattern: Option<Pattern>,
    match_value: String,
    scale_factor: f64,
    pub(super) metric_type: String,
    pub(super) constant_value_one: bool,
    pub(in crate::snmp) mapping: Mapping,
    pub(in crate::snmp) chart_meta: ChartMeta,
    pub(in crate::snmp) transform: Option<Transform>,
    #[serde(rename = "MIB")]
    _mib: String,
}

#[derive(Clone, Default, PartialEq, Hash, Deserialize, JsonSchema)]
#[serde(default)]
pub(in crate::snmp) struct ChartMeta {
    pub(in crate::snmp) description: String,
    pub(in crate::snmp) family: String,
    pub(in crate::snmp) unit: String,
    #[serde(rename = "type")]
    pub(in crate::snmp) kind: String,
}

impl Symbol {
    pub(in crate::snmp) fn oid(&self) -> Option<&Oid> {
        self.oid.as_ref().map(|dotted| &dotted.0)
    }

    /// Whether only virtual metrics show it.
    pub(in crate::snmp) fn is_hidden(&self) -> bool {
        self.name.starts_with('_') && self.transform.is_none()
    }

    /// Whether its chart shows the growth per second.
    pub(in crate::snmp) fn is_rate(&self, datum: &Datum) -> bool {
        const LEVELS: [&str; 3] = ["gauge", "monotonic_count", "monotonic_count_and_rate"];
        match &*self.metric_type {
            "" => matches!(datum, Datum::Counter32(_) | Datum::Counter64(_)),
            word => !LEVELS.iter().any(|level| level.eq_ignore_ascii_case(word)),
        }
    }

    /// Gives `None` if no number can be made of the value.
    pub(in crate::snmp) fn number(&self, datum: &Datum) -> Option<i64> {
        let factor = if self.scale_factor == 0.0 { 1.0 } else { self.scale_factor };
        let number = match (self.format.integer(datum), datum) {
            (Some(number), _) => self.mapping.substitute(number),
            (None, Datum::Float(float)) => return float.is_finite().then_some((float * factor) as i64),
            (None, _) => {
                let format = if self.format == Format::Unsigned { Format::Plain } else { self.format };
                let (text, radix) = (self.refine(format.text(datum)?)?, if format == Format::Hex { 16 } else { 10 });
                match (self.mapping.number(&text), i64::from_str_radix(text.trim(), radix)) {
                    (Some(number), _) | (None, Ok(number)) => number,
                    (None, Err(_)) => return None,
                }
            }
        };
        // A whole factor keeps a large counter exact.
        let is_whole = factor as i64 as f64 == factor;
        Some(if is_whole { number.wrapping_mul(factor as i64) } else { (number as f64 * factor) as i64 })
    }

    /// Applies `extract_value` where that finds something, and then `match_pattern`, which must.
    pub(super) fn refine(&self, text: String) -> Option<String> {
        let text = self.extract(&text).unwrap_or(text);
        match &self.match_pattern {
            Some(pattern) => pattern.rewrite(&text, &self.match_value),
            None => Some(text),
        }
    }

    /// Whether `extract_value`, if it has one, finds something in the text.
    pub(super) fn can_extract(&self, text: &str) -> bool {
        self.extract_value.is_none() || self.extract(text).is_some()
    }

    pub(super) fn extract(&self, text: &str) -> Option<String> {
        self.extract_value.as_ref().filter(|pattern| pattern.0.captures_len() > 1)?.rewrite(text, "$1")
    }
}

/// An OID, with or without a dot before it.
#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub(super) struct Dotted(pub(super) Oid);

impl TryFrom<String> for Dotted {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let oid = Oid::parse(text.trim_start_matches('.')).ok().filter(|oid| !oid.is_empty());
        oid.map(Self).ok_or("expected an OID in numbers, such as `1.3.6.1.2.1.1.3.0`")
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub(super) struct Pattern(Regex);

impl TryFrom<String> for Pattern {
    type Error = PatternError;

    fn try_from(text: String) -> Result<Self, PatternError> {
        re2(&text).map(Self)
    }
}

impl Pattern {
    /// If it matches the text, gives `template` with each `$1` or `\1` replaced by that group.
    pub(super) fn rewrite(&self, text: &str, mut template: &str) -> Option<String> {
        let (groups, mut rewritten) = (self.0.captures(text)?, String::new());
        while let Some(sign) = template.find(['$', '\\']) {
            let rest = template[sign + 1..].trim_start_matches(|c: char| c.is_ascii_digit());
            let end = template.len() - rest.len();
            match template[sign + 1..end].parse().ok().filter(|&group| group < groups.len()) {
                Some(group) => rewritten.extend([&template[..sign], groups.get(group).map_or("", |it| it.as_str())]),
                None => rewritten += &template[..end],
            }
            template = rest;
        }
        Some(rewritten + template)
    }
}
