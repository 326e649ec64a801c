//! What the caller of a Function has chosen for its parameters.

use serde_json::Value;

use super::call::Call;

/// The choices in a call's arguments and payload.
#[derive(Clone, Debug)]
pub struct Selections {
    args: Vec<String>,
    payload: Option<Value>,
}

/// A payload that is not JSON. The call is owed a 400.
#[derive(Debug, thiserror::Error)]
#[error("the payload is not JSON: {0}")]
pub struct NotJson(serde_json::Error);

impl Selections {
    /// Reads a call. An empty payload counts as none.
    pub fn of(call: &Call) -> Result<Self, NotJson> {
        let body = call.payload.as_ref().map(|payload| payload.body.trim_ascii()).filter(|body| !body.is_empty());
        Ok(Self { args: call.args.clone(), payload: body.map(serde_json::from_slice).transpose().map_err(NotJson)? })
    }

    /// The values from the first place that has any: the last argument with this key, the payload's
    /// `selections.<key>`, and the payload's `<key>`.
    pub fn get(&self, key: &str) -> Vec<&str> {
        let payload = self.payload.as_ref().unwrap_or(&Value::Null);
        let places = [self.argument(key), texts(&payload["selections"][key]), texts(&payload[key])];
        places.into_iter().find(|values| !values.is_empty()).unwrap_or_default()
    }

    /// The whole payload.
    pub fn payload(&self) -> Option<&Value> {
        self.payload.as_ref()
    }

    /// An argument is `key:a,b`, or `key=a,b` if it has no colon.
    fn argument(&self, key: &str) -> Vec<&str> {
        let mut pairs = self.args.iter().filter_map(|arg| arg.split_once(':').or_else(|| arg.split_once('=')));
        let (_, list) = pairs.rfind(|&(other, _)| other == key).unwrap_or_default();
        list.split(',').filter(|value| !value.is_empty()).collect()
    }
}

/// A string, or the strings of an array.
fn texts(value: &Value) -> Vec<&str> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().filter_map(Value::as_str).filter(|text| !text.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::control::{Payload, Uid};

    fn selections(args: &str, payload: &str) -> Result<Selections, NotJson> {
        Selections::of(&Call {
            uid: Uid::new("u1").unwrap(),
            timeout: Duration::ZERO,
            function: "mill:sacks".to_owned(),
            args: args.split_whitespace().map(str::to_owned).collect(),
            source: String::new(),
            payload: Some(Payload { content_type: String::new(), body: payload.into() }),
        })
    }

    #[test]
    fn a_key_is_looked_up_in_the_arguments_then_the_selections_then_the_payload() {
        let both = r#"{"selections": {"k": ["s", "t"]}, "k": "p"}"#;
        #[rustfmt::skip]
        let cases: &[(&str, &str, &[&str])] = &[
            ("k:a,b",        both,                                     &["a", "b"]),
            ("k:a k=b",      "",                                       &["b"]),
            ("k:a=b:c",      "",                                       &["a=b:c"]),
            ("k=a:b k",      "",                                       &[]),
            ("k: other:a",   both,                                     &["s", "t"]),
            ("",             r#"{"selections": {"k": []}, "k": "p,q"}"#, &["p,q"]),
            ("",             r#"{"selections": 1, "k": 2}"#,           &[]),
            ("",             "[]",                                     &[]),
        ];
        for (args, payload, want) in cases {
            assert_eq!(selections(args, payload).unwrap().get("k"), *want, "{args} {payload}");
        }
    }

    #[test]
    fn a_payload_must_be_json() {
        assert!(selections("k:a", "{").is_err());
    }
}
