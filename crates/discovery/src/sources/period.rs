//! Lengths of time that may be written as negative.

use std::borrow::Cow;
use std::time::Duration;

use gleaner_config::{Decoder, Seconds};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// Like [`Seconds`], with `None` for anything below zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Period(Option<Seconds>);

impl Period {
    pub(super) const fn of(length: Duration) -> Self {
        Self(Some(Seconds(length)))
    }

    /// Zero stands for `default`, and less for "never".
    pub(super) fn or_never(self, default: Duration) -> Option<Duration> {
        self.0.map(|Seconds(length)| if length.is_zero() { default } else { length })
    }

    /// Zero or less stands for `default`.
    pub(super) fn or(self, default: Duration) -> Duration {
        self.or_never(default).unwrap_or(default)
    }
}

impl Serialize for Period {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Some(seconds) => seconds.serialize(serializer),
            None => serializer.serialize_i8(-1),
        }
    }
}

impl<'de> Deserialize<'de> for Period {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Written {
            Seconds(Seconds),
            Text(String),
        }
        let text = match Written::deserialize(deserializer)? {
            Written::Seconds(seconds) => return Ok(Self(Some(seconds))),
            Written::Text(text) if text.is_empty() => return Ok(Self::of(Duration::ZERO)),
            Written::Text(text) => text,
        };
        let magnitude = text.trim().strip_prefix('-');
        let read = Decoder::<Seconds>::new().decode_strict(&magnitude.unwrap_or(&text).into());
        let seconds = read.map_err(de::Error::custom)?;
        Ok(Self((magnitude.is_none() || seconds.0.is_zero()).then_some(seconds)))
    }
}

impl JsonSchema for Period {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Period".into()
    }

    /// What is no `Seconds` gets here as text.
    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut schema = Seconds::json_schema(generator);
        schema.remove("minimum");
        schema.insert("type".into(), ["number", "string"].into());
        schema
    }
}

#[cfg(test)]
mod tests {
    use gleaner_config::Node;

    use super::*;

    #[test]
    fn zero_is_the_default_and_less_is_never() {
        let read = |text: &str| Decoder::<Period>::new().decode_strict(&Node::from_yaml(text.as_bytes()).unwrap());
        for (text, seconds) in [
            ("90", Some(90)),
            ("1m30s", Some(90)),
            ("'90s'", Some(90)),
            ("0", Some(7)),
            ("-0s", Some(7)),
            ("~", Some(7)),
            ("-1", None),
            ("'-1h'", None),
        ] {
            let period = read(text).unwrap();
            assert_eq!(period.or_never(Duration::from_secs(7)), seconds.map(Duration::from_secs), "{text}");
            assert_eq!(read(&serde_json::to_string(&period).unwrap()).unwrap(), period, "{text}");
        }
        for text in ["soon", "-soon", "--1", "[1]"] {
            assert!(read(text).is_err(), "{text}");
        }
    }
}
