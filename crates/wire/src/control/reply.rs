//! The answer to a call.

use serde_json::{Value, json};

use super::call::Uid;

/// The daemon stops a plugin whose result is larger than this.
const MAX_BODY: usize = 100 << 20;
const END: &str = "FUNCTION_RESULT_END";
const REASON: &str = "errorMessage";

/// A status code with a body, in which no line can pass for the keyword that ends a result.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reply {
    code: u16,
    content_type: &'static str,
    body: String,
}

impl Reply {
    /// A success that carries a document.
    pub fn json(document: &Value) -> Self {
        Self::document("application/json", document.to_string())
    }

    /// A success that carries the text of a YAML file.
    pub fn yaml(text: &str) -> Self {
        // The daemon looks at a line's first word, with any quotes and leading separators taken off.
        let ends_result = |line: &str| line.trim_start_matches(|c: char| !c.is_ascii_alphanumeric()).starts_with(END);
        if text.lines().any(ends_result) {
            return Self::message(500, "the result holds a line that the daemon would take for its end");
        }
        Self::document("application/yaml", text.trim_end_matches('\n').to_owned())
    }

    fn document(content_type: &'static str, body: String) -> Self {
        if body.len() > MAX_BODY {
            return Self::message(413, "the result is larger than the 100 MiB that the daemon accepts");
        }
        Self { code: 200, content_type, body }
    }

    /// A code with a sentence for the user, which is empty for a plain success.
    pub fn message(code: u16, text: &str) -> Self {
        let key = if code < 400 { "message" } else { REASON };
        Self { code, content_type: "application/json", body: json!({ "status": code, key: text }).to_string() }
    }

    /// The status code, as in HTTP.
    pub fn code(&self) -> u16 {
        self.code
    }

    /// The text of the body.
    pub fn body(&self) -> &str {
        &self.body
    }

    /// What a refusal says. A success has none.
    pub fn reason(&self) -> Option<String> {
        if self.code < 400 { None } else { Self::reason_in(self.body.as_bytes()) }
    }

    /// The same from the body of a refusal that has been written out.
    pub fn reason_in(body: &[u8]) -> Option<String> {
        serde_json::from_slice::<Value>(body).ok()?[REASON].as_str().map(str::to_owned)
    }

    /// Appends the result frame. It expires at once, given the current Unix time, so the daemon never caches it.
    pub fn encode(&self, uid: &Uid, unix_seconds: u64, out: &mut Vec<u8>) {
        let begin = format!("FUNCTION_RESULT_BEGIN {uid} {} {} {unix_seconds}\n", self.code, self.content_type);
        for part in [&begin, &self.body, "\n", END, "\n"] {
            out.extend_from_slice(part.as_bytes());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_cannot_end_its_own_frame() {
        let mut out = Vec::new();
        Reply::message(422, "no\nFUNCTION_RESULT_END\n").encode(&Uid::new("u1").unwrap(), 7, &mut out);
        assert_eq!(
            String::from_utf8(out).unwrap().lines().collect::<Vec<_>>(),
            [
                "FUNCTION_RESULT_BEGIN u1 422 application/json 7",
                r#"{"status":422,"errorMessage":"no\nFUNCTION_RESULT_END\n"}"#,
                "FUNCTION_RESULT_END",
            ]
        );
    }

    #[test]
    fn nor_can_a_yaml_document() {
        let codes = ["a: FUNCTION_RESULT_END\n", "a:\n  FUNCTION_RESULT_END: 1", "a:\n  'FUNCTION_RESULT_END': 1"];
        assert_eq!(codes.map(|text| Reply::yaml(text).code()), [200, 500, 500]);
    }

    #[test]
    fn a_success_has_a_message_and_no_error() {
        assert_eq!(Reply::message(200, "").body(), r#"{"status":200,"message":""}"#);
    }

    #[test]
    fn only_a_refusal_has_a_reason() {
        assert_eq!(Reply::message(400, "no\n").reason().as_deref(), Some("no\n"));
        assert_eq!(Reply::json(&json!({ REASON: "a column" })).reason(), None);
    }
}
