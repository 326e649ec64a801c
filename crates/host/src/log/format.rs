//! The text of a log line.

use std::borrow::Cow;
use std::fmt::Debug;
use std::time::SystemTime;

use gleaner_secrets::Scrubber;
use gleaner_wire::field::cut;
use jiff::Timestamp;
use tracing::Level;
use tracing::field::{Field, Visit};

/// The most bytes of one value. Text from a target can be of any length.
const MAX_VALUE: usize = 4096;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Style {
    Timed,
    /// The journal adds the time itself.
    Journal,
    /// For a person: a coloured level, the message, and the rest dimmed.
    Terminal,
}

/// What an event or a span says.
#[derive(Debug, Default)]
pub(super) struct Fields {
    message: String,
    /// All other fields, each with a space before it.
    pub(super) pairs: String,
    scrubbers: Vec<Scrubber>,
}

impl Fields {
    /// Each value is scrubbed as it is recorded, before it is cut short or escaped.
    pub(super) fn new(scrubbers: Vec<Scrubber>) -> Self {
        Self { scrubbers, ..Self::default() }
    }
}

impl Visit for Fields {
    fn record_str(&mut self, field: &Field, value: &str) {
        let value = self.scrubbers.iter().fold(Cow::from(value), |value, scrubber| scrubber.scrub(&value).into());
        match field.name() {
            "message" => self.message = value.into_owned(),
            key => pair(&mut self.pairs, key, &value),
        }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}

/// One whole line. `context` is pairs that say who is speaking.
pub(super) fn line(style: Style, now: SystemTime, level: Level, context: &str, fields: &Fields) -> String {
    let (word, colour) = match level {
        Level::ERROR => ("error", 31),
        Level::WARN => ("warn", 33),
        Level::INFO => ("info", 32),
        _ => ("debug", 36),
    };
    let Fields { message, pairs, .. } = fields;
    let mut text = String::new();
    if style == Style::Terminal {
        escape(&mut text, message, &[]);
        return format!("\x1b[{colour}m{word:5}\x1b[0m {text}\x1b[2m{context}{pairs}\x1b[0m\n");
    }
    pair(&mut text, "msg", message);
    let time = if style == Style::Timed { format!("time={} ", timestamp(now)) } else { String::new() };
    format!("{time}level={word}{text}{context}{pairs}\n")
}

/// Appends a space and `key=value`, with quotes where they are needed.
pub(super) fn pair(out: &mut String, key: &str, value: &str) {
    let is_bare = !value.is_empty() && value.chars().all(|c| c.is_ascii_graphic() && !matches!(c, '"' | '=' | '\\'));
    let quote = if is_bare { "" } else { "\"" };
    out.extend([" ", key, "=", quote]);
    escape(out, value, &['"', '\\']);
    out.push_str(quote);
}

/// Text from a target must neither start a line of its own nor steer a terminal.
fn escape(out: &mut String, text: &str, also: &[char]) {
    for c in cut(text, MAX_VALUE).chars() {
        if c.is_control() || matches!(c, '\u{2028}' | '\u{2029}') || also.contains(&c) {
            out.extend(c.escape_default());
        } else {
            out.push(c);
        }
    }
}

/// RFC 3339, in UTC and to the millisecond.
fn timestamp(now: SystemTime) -> String {
    format!("{:.3}", Timestamp::try_from(now).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn no_value_can_forge_a_field_or_a_line() {
        let cases = [
            ("plain/text", "plain/text"),
            ("", r#""""#),
            ("a=b", r#""a=b""#),
            ("x\" level=error\n\x1b[0m\\", r#""x\" level=error\n\u{1b}[0m\\""#),
            ("печь", r#""печь""#),
        ];
        for (value, want) in cases {
            let mut out = String::new();
            pair(&mut out, "k", value);
            assert_eq!(out, format!(" k={want}"));
        }
    }

    #[test]
    fn dates_follow_the_calendar() {
        let cases = [
            (0, "1970-01-01T00:00:00.000Z"),
            (951_868_799_999, "2000-02-29T23:59:59.999Z"),
            (1_798_761_599_000, "2026-12-31T23:59:59.000Z"),
            (4_107_542_400_000, "2100-03-01T00:00:00.000Z"),
        ];
        for (millis, want) in cases {
            assert_eq!(timestamp(SystemTime::UNIX_EPOCH + Duration::from_millis(millis)), want);
        }
    }
}
