//! Values as Go prints them.

use crate::value::{Float, Value};
use crate::{Draft, Origin, Piece, Text};

/// Writes what `%v` does, except that a target is its id.
pub(crate) fn print(value: &Value, out: &mut Draft) {
    match value {
        Value::Nil => out.push_own("<nil>"),
        Value::Bool(truth) => out.push_own(if *truth { "true" } else { "false" }),
        Value::Int(int, origin) => out.push(&int.to_string(), *origin),
        Value::Float(Float(float), origin) => out.push(&general(*float, None), *origin),
        Value::Text(text) => out.push_text(text),
        Value::Target(target) => out.push(&target.id, Origin::Target),
        Value::Lent => out.push_own("<object>"),
        Value::List(items) => collection("[", items.iter().map(|item| (None, item)), "]", value.origin(), out),
        Value::Map(map) => {
            collection("map[", map.entries().iter().map(|(key, it)| (Some(key), it)), "]", value.origin(), out);
        }
        Value::Record(fields) => collection("{", fields.iter().map(|(_, it)| (None, it)), "}", value.origin(), out),
    }
}

/// It is one piece, as its brackets are not meant as YAML.
fn collection<'v>(
    open: &str,
    entries: impl Iterator<Item = (Option<&'v Text>, &'v Value)>,
    close: &str,
    origin: Origin,
    out: &mut Draft,
) {
    let mut all = Draft::default();
    all.push_own(open);
    for (index, (key, value)) in entries.enumerate() {
        all.push_own(if index > 0 { " " } else { "" });
        if let Some(key) = key {
            all.push_text(key);
            all.push_own(":");
        }
        print(value, &mut all);
    }
    all.push_own(close);
    out.push(all.as_str(), origin.max(Origin::Setting));
}

pub(crate) fn printed(value: &Value) -> Text {
    if let Value::Text(text) = value {
        return text.clone();
    }
    let mut out = Draft::default();
    print(value, &mut out);
    out.into()
}

/// Writes a string in double quotes, which Go, JSON and YAML all read back as `text`.
pub(crate) fn quote(text: &Text, out: &mut Draft) {
    out.push_own("\"");
    for piece in text.pieces() {
        let json = serde_json::Value::from(piece.text).to_string();
        out.push_piece(Piece { text: &json[1..json.len() - 1], is_escaped: true, ..piece });
    }
    out.push_own("\"");
}

/// What `%x` writes for text.
pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// What `%e` writes. Without a precision, it has the fewest digits that tell the number from all others.
pub(crate) fn scientific(float: f64, precision: Option<usize>) -> String {
    match split_exponent(float, precision) {
        Some((digits, exponent)) => format!("{digits}e{exponent:+03}"),
        None if float.is_nan() => "NaN".into(),
        None => if float > 0.0 { "+Inf" } else { "-Inf" }.into(),
    }
}

/// What `%g` writes, with so many significant digits at most.
pub(crate) fn general(float: f64, digits: Option<usize>) -> String {
    let digits = digits.map(|digits| digits.max(1));
    let float = digits.and_then(|digits| format!("{float:.*e}", digits - 1).parse().ok()).unwrap_or(float);
    match split_exponent(float, None) {
        Some((_, exponent)) if (-4..digits.unwrap_or(6) as i64).contains(&exponent) => float.to_string(),
        _ => scientific(float, None),
    }
}

/// `None` unless the number is finite.
fn split_exponent(float: f64, precision: Option<usize>) -> Option<(String, i64)> {
    let written = precision.map_or_else(|| format!("{float:e}"), |precision| format!("{float:.precision$e}"));
    let (digits, exponent) = written.split_once('e')?;
    Some((digits.into(), exponent.parse().ok()?))
}
