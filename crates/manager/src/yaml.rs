//! Documents as YAML that a person would want to keep in a file.

use serde_json::Value;

/// Words that some reader of YAML takes for a boolean or for null.
const KEYWORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];

/// Renders a document in block style.
pub(crate) fn render(document: &Value) -> String {
    lines(document).into_iter().map(|line| line + "\n").collect()
}

fn lines(value: &Value) -> Vec<String> {
    let mut all = Vec::new();
    match value {
        Value::Object(map) if is_block(value) => {
            for (key, value) in map {
                if is_block(value) {
                    all.push(format!("{}:", text(key)));
                    all.extend(lines(value).iter().map(|line| format!("  {line}")));
                } else {
                    all.push(format!("{}: {}", text(key), lines(value).concat()));
                }
            }
        }
        Value::Array(items) if is_block(value) => {
            for item in items {
                let margins = std::iter::once("- ").chain(std::iter::repeat("  "));
                all.extend(margins.zip(lines(item)).map(|(margin, line)| format!("{margin}{line}")));
            }
        }
        Value::String(string) => all.push(text(string)),
        Value::Null | Value::Bool(_) | Value::Number(_) | Value::Array(_) | Value::Object(_) => {
            all.push(value.to_string());
        }
    }
    all
}

fn is_block(value: &Value) -> bool {
    value.as_object().is_some_and(|map| !map.is_empty()) || value.as_array().is_some_and(|items| !items.is_empty())
}

/// Leaves the quotes out only where the text can mean nothing else.
fn text(text: &str) -> String {
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-./:".contains(c))
        && !text.ends_with(':')
        && !KEYWORDS.iter().any(|keyword| keyword.eq_ignore_ascii_case(text));
    if is_plain {
        return text.to_owned();
    }
    // A JSON string is a YAML string, but for a few characters that JSON leaves as they are.
    let escape = |c: char| match c {
        '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
            format!("\\u{:04x}", u32::from(c))
        }
        _ => c.to_string(),
    };
    Value::from(text).to_string().chars().map(escape).collect()
}

#[cfg(test)]
mod tests {
    use gleaner_config::Node;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_document_is_laid_out_in_blocks() {
        let document = json!({ "jobs": [{ "url": "http://kiln/a", "on": "no", "tags": [1, [true]], "labels": {} }] });
        let want =
            "jobs:\n  - url: http://kiln/a\n    \"on\": \"no\"\n    tags:\n      - 1\n      - - true\n    labels: {}\n";
        assert_eq!(render(&document), want);
    }

    #[test]
    fn any_text_reads_back_as_itself() {
        let texts = ["", "null", "~", "0123", "a: b", "a:", "- a", "a #b", "'\"\n", "<<", "*a", "\u{85}\u{7f}é"];
        for text in texts {
            let document = json!({ text: [text] });
            assert_eq!(Node::from_yaml(render(&document).as_bytes()), Ok(Node::from(document)), "{text:?}");
        }
    }
}
