//! From an answer to its items.
//!
//! A list may be larger than a [`Node`] can be, so it is cut up first, and only one item is a node at a time.

use std::collections::HashSet;

use gleaner_config::{Decoder, Entry, Node};
use gleaner_template::{Value, digest};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::yaml;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub(super) enum Format {
    Auto,
    Json,
    Yaml,
}

impl Format {
    /// What is left of `Auto` once the content type is known.
    pub(super) fn given(self, content_type: &str) -> Self {
        let media = content_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
        let syntax = media.rsplit_once('+').map(|(_, suffix)| suffix);
        match (self, syntax.or(media.strip_prefix("application/")).or(media.strip_prefix("text/"))) {
            (Self::Auto, Some("json")) => Self::Json,
            (Self::Auto, Some("yaml" | "x-yaml")) => Self::Yaml,
            _ => self,
        }
    }
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub(super) enum Flaw {
    #[error("the answer is not valid JSON, on its line {0}; check `format` and the server's content type")]
    Json(usize),
    #[error("the answer is not valid YAML, on its line {0}; check `url` and `format`")]
    Yaml(usize),
    #[error("the answer is not UTF-8 text")]
    Encoding,
    #[error("the answer has more than one YAML document")]
    Documents,
    #[error("the answer is neither a list nor a map with a list under `items`; check `url`")]
    NoList,
    #[error("item {0} of the answer is neither text nor a map")]
    Item(usize),
    #[error("the answer cannot be used: {0}")]
    Node(String),
}

impl From<gleaner_config::Error> for Flaw {
    fn from(error: gleaner_config::Error) -> Self {
        Self::Node(error.to_string())
    }
}

pub(super) struct Item {
    /// The same in every process and version, whatever the layout of the answer and the order of keys.
    pub(super) digest: u64,
    pub(super) name: Option<String>,
    pub(super) value: Value,
}

/// The items in written order, each once.
pub(super) fn parse(body: &[u8], format: Format) -> Result<Vec<Item>, Flaw> {
    let text = str::from_utf8(body).map_err(|_| Flaw::Encoding)?.trim_start_matches('\u{feff}');
    match (format != Format::Yaml).then(|| serde_json::from_str::<&RawValue>(text)) {
        Some(Ok(json)) => gather(json_list(json)?.iter().map(|item| Node::from_json(item.get().as_bytes())), true),
        Some(Err(error)) if format == Format::Json => Err(Flaw::Json(error.line())),
        Some(Err(_)) | None => gather(yaml::list(text)?.into_iter().map(yaml::Piece::into_node), false),
    }
}

fn json_list(json: &RawValue) -> Result<Vec<&RawValue>, Flaw> {
    #[derive(Deserialize)]
    struct Wrapped<'a> {
        #[serde(borrow)]
        items: Vec<&'a RawValue>,
    }
    let list = match json.get() {
        list if list.starts_with('[') => serde_json::from_str(list),
        other => serde_json::from_str(other).map(|Wrapped { items }| items),
    };
    list.map_err(|_| Flaw::NoList)
}

fn gather(nodes: impl Iterator<Item = Result<Node, gleaner_config::Error>>, is_json: bool) -> Result<Vec<Item>, Flaw> {
    let untyped = Decoder::<serde_json::Value>::new();
    let is_text = |node: &Node| node.as_str().is_some() && untyped.decode(node).is_ok_and(|(it, _)| it.is_string());
    let (mut items, mut seen) = (Vec::new(), HashSet::new());
    for (index, node) in nodes.enumerate() {
        let node = node?;
        if node.as_map().is_none() && !is_text(&node) {
            return Err(Flaw::Item(index + 1));
        }
        let mut bytes = Vec::new();
        flatten(&node, &mut bytes);
        let digest = digest(bytes);
        if seen.insert(digest) {
            let name = node.get("name").and_then(Node::as_str).map(str::trim).filter(|name| !name.is_empty());
            items.push(Item { digest, name: name.map(String::from), value: Value::item(&node, is_json) });
        }
    }
    Ok(items)
}

/// Each value begins with its kind and length, so no two trees give the same bytes.
fn flatten(node: &Node, out: &mut Vec<u8>) {
    let mut begin = |kind, length: usize| out.extend([kind].into_iter().chain((length as u64).to_be_bytes()));
    if let Some(text) = node.as_str() {
        begin(b't', text.len());
        out.extend_from_slice(text.as_bytes());
    } else if let Some(list) = node.as_list() {
        begin(b'l', list.len());
        list.iter().for_each(|item| flatten(item, out));
    } else if let Some(map) = node.as_map() {
        begin(b'm', map.len());
        let mut entries: Vec<&Entry> = map.iter().collect();
        entries.sort_unstable_by_key(|entry| entry.key());
        for entry in entries {
            flatten(&entry.key().into(), out);
            flatten(entry.value(), out);
        }
    } else {
        begin(b'n', 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn digests(body: &str, format: Format) -> Result<Vec<u64>, Flaw> {
        Ok(parse(body.as_bytes(), format)?.iter().map(|item| item.digest).collect())
    }

    #[test]
    fn the_content_type_settles_only_auto() {
        use Format::{Auto, Json, Yaml};
        for (format, content_type, want) in [
            (Auto, "Application/JSON; charset=utf-8", Json),
            (Auto, "application/vnd.depot+json", Json),
            (Auto, "text/x-yaml", Yaml),
            (Auto, "application/vnd.depot+yaml", Yaml),
            (Auto, "text/plain; like=a+json", Auto),
            (Auto, "", Auto),
            (Yaml, "application/json", Yaml),
        ] {
            assert_eq!(format.given(content_type), want, "{content_type}");
        }
    }

    #[test]
    fn an_item_has_the_same_digest_in_every_layout_and_version() {
        for body in [
            r#"["east", {"name": "west", "ports": [80, null]}]"#,
            r#"{"next": 1, "items": ["east", {"ports": [80, null], "name": "west"}, "east"]}"#,
            "\u{feff}items:\n- east\n- ports: [80, ~]\n  name: west\n",
        ] {
            assert_eq!(digests(body, Format::Auto).unwrap(), [0x7e64_9139_976d_d77e, 0x97bb_8567_61e3_3f68], "{body}");
        }
        assert_eq!(digests(r#"[{"a": "bc"}, {"ab": "c"}, {"a": ["bc"]}]"#, Format::Json).unwrap().len(), 3);
    }

    #[test]
    fn one_flaw_fails_the_whole_answer() {
        for (body, format, flaw) in [
            ("[\n\"a\",", Format::Json, Flaw::Json(2)),
            ("- a", Format::Json, Flaw::Json(1)),
            ("- a\n- 'b", Format::Auto, Flaw::Yaml(2)),
            ("- a\n---\n- b", Format::Auto, Flaw::Documents),
            ("", Format::Auto, Flaw::NoList),
            ("prose", Format::Auto, Flaw::NoList),
            (r#"{"items": null}"#, Format::Auto, Flaw::NoList),
            ("items: {a: b}", Format::Auto, Flaw::NoList),
            (r#"["7", 7]"#, Format::Auto, Flaw::Item(2)),
            ("- '7'\n- !!str 7\n- true", Format::Auto, Flaw::Item(3)),
            ("- a\n-\n", Format::Auto, Flaw::Item(2)),
            ("- [a]", Format::Auto, Flaw::Item(1)),
        ] {
            assert_eq!(digests(body, format), Err(flaw), "{body}");
        }
        assert_eq!(parse(b"- \xff", Format::Auto).err(), Some(Flaw::Encoding));
        let deep = format!("[{{\"a\": {}{}}}]", "[".repeat(100_000), "]".repeat(100_000));
        assert!(digests(&deep, Format::Json).is_err() && digests(&deep, Format::Yaml).is_err());
    }

    #[test]
    fn a_list_may_be_larger_than_a_file_of_configuration() {
        let padding = "x".repeat(gleaner_config::limits::MAX_FILE_BYTES / 1000);
        let items: Vec<_> = (0..1100).map(|n| format!(r#"{{"n": {n}, "padding": "{padding}"}}"#)).collect();
        for format in [Format::Json, Format::Yaml] {
            assert_eq!(digests(&format!("[{}]", items.join(",")), format).unwrap().len(), items.len());
        }
    }
}
