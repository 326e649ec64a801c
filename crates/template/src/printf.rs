//! Go's `printf`. The pieces of each argument keep their origins.

use crate::print::{general, hex, print, printed, quote, scientific};
use crate::value::{Float, Value};
use crate::{Cause, Draft, Text};

/// The largest width or precision.
const WIDEST: usize = 10_000;

/// What stands between a `%` and its verb.
struct Directive<'f> {
    flags: &'f str,
    width: usize,
    precision: Option<usize>,
}

/// A verb that does not fit its argument is marked in the text, as in Go.
pub(crate) fn printf(format: &str, arguments: &[Value]) -> Result<Draft, Cause> {
    let (mut out, mut rest, mut next, mut is_reordered) = (Draft::default(), format, 0, false);
    while let Some((literal, directive)) = rest.split_once('%') {
        out.push_own(literal);
        rest = directive.trim_start_matches(['+', '-', '#', ' ', '0']);
        let flags = &directive[..directive.len() - rest.len()];
        let width = number(&mut rest, "")?.unwrap_or_default();
        let precision = number(&mut rest, ".")?;
        if let Some(position) = number(&mut rest, "[")? {
            (next, is_reordered) = (position.wrapping_sub(1), true);
            rest = rest.strip_prefix(']').ok_or("a `[` in the format is never closed")?;
        }
        let verb = rest.chars().next().ok_or("the format ends in `%`; write `%%` for a percent sign")?;
        rest = &rest[verb.len_utf8()..];
        match arguments.get(next) {
            _ if verb == '*' => return Err("a width or precision must be written in the format".into()),
            _ if verb == '%' => out.push_own("%"),
            None => out.push_own(&format!("%!{verb}(MISSING)")),
            Some(value) => {
                // With `v`, a `+` asks for the names of fields and not for a sign.
                let flags = if verb == 'v' { flags.trim_matches('+') } else { flags };
                Directive { flags, width, precision }.write(verb, value, &mut out);
                next += 1;
            }
        }
    }
    out.push_own(rest);
    if !is_reordered && next < arguments.len() {
        for (index, value) in arguments[next..].iter().enumerate() {
            out.push_own(if index == 0 { "%!(EXTRA " } else { ", " });
            misfit(value, &mut out);
        }
        out.push_own(")");
    }
    Ok(out)
}

/// Takes `prefix` and the digits after it.
fn number(rest: &mut &str, prefix: &str) -> Result<Option<usize>, Cause> {
    let Some(digits) = rest.strip_prefix(prefix) else { return Ok(None) };
    *rest = digits.trim_start_matches(|c: char| c.is_ascii_digit());
    let number = format!("0{}", &digits[..digits.len() - rest.len()]).parse().ok().filter(|&number| number <= WIDEST);
    number.map(Some).ok_or_else(|| format!("a width or precision is above {WIDEST}").into())
}

fn misfit(value: &Value, out: &mut Draft) {
    if *value != Value::Nil {
        out.push_own(&format!("{}=", value.type_name()));
    }
    print(value, out);
}

impl Directive<'_> {
    fn write(&self, verb: char, value: &Value, out: &mut Draft) {
        let Some(text) = self.convert(verb, value) else {
            out.push_own(&format!("%!{verb}("));
            misfit(value, out);
            return out.push_own(")");
        };
        let filler = if self.has('0') && !self.has('-') { "0" } else { " " };
        let padding = filler.repeat(self.width.saturating_sub(text.as_str().chars().count()));
        let (before, after) = if self.has('-') { ("", &*padding) } else { (&*padding, "") };
        out.push(before, value.origin());
        out.push_text(&text);
        out.push(after, value.origin());
    }

    fn convert(&self, verb: char, value: &Value) -> Option<Text> {
        let converted = match (verb, value) {
            ('s' | 'v' | 'q', Value::Text(text)) => {
                let cut = self.precision.and_then(|precision| text.as_str().char_indices().nth(precision));
                let text = cut.map_or_else(|| text.clone(), |(end, _)| text.slice(0..end));
                if verb != 'q' {
                    return Some(text);
                }
                let mut quoted = Draft::default();
                quote(&text, &mut quoted);
                return Some(quoted.into());
            }
            ('T', _) => return Some(Text::new(value.type_name(), value.origin())),
            ('x' | 'X', Value::Text(text)) => hex(text.as_str().as_bytes()),
            ('c', &Value::Int(int, _)) => char::from_u32(int.try_into().ok()?)?.into(),
            (_, &Value::Int(int, _)) => self.integer(verb, int)?,
            (_, &Value::Float(Float(float), _)) => self.float(verb, float)?,
            ('v', _) | ('t', Value::Bool(_)) | ('s', Value::List(_) | Value::Map(_)) => return Some(printed(value)),
            _ => return None,
        };
        Some(Text::new(&if verb.is_uppercase() { converted.to_uppercase() } else { converted }, value.origin()))
    }

    fn integer(&self, verb: char, int: i64) -> Option<String> {
        let (size, least) = (int.unsigned_abs(), self.precision.unwrap_or_default());
        let (prefix, digits) = match verb {
            'd' | 'v' => ("", format!("{size:0least$}")),
            'x' | 'X' => ("0x", format!("{size:0least$x}")),
            'o' => ("0", format!("{size:0least$o}")),
            'b' => ("0b", format!("{size:0least$b}")),
            _ => return None,
        };
        Some(self.signed(int < 0, if self.has('#') { prefix } else { "" }, &digits))
    }

    fn float(&self, verb: char, float: f64) -> Option<String> {
        let (size, precision) = (float.abs(), self.precision.unwrap_or(6));
        let digits = match verb {
            'f' | 'F' => format!("{size:.precision$}"),
            'e' | 'E' => scientific(size, Some(precision)),
            'g' | 'G' | 'v' => general(size, self.precision),
            _ => return None,
        };
        Some(self.signed(float < 0.0, "", digits.trim_start_matches('+')))
    }

    /// Zeros that pad a number go after its sign.
    fn signed(&self, is_negative: bool, prefix: &str, digits: &str) -> String {
        let sign = if is_negative {
            "-"
        } else {
            ["+", " "].into_iter().find(|it| self.flags.contains(it)).unwrap_or_default()
        };
        let width = if self.has('0') && !self.has('-') { self.width.saturating_sub(sign.len()) } else { 0 };
        format!("{sign}{prefix}{digits:0>width$}")
    }

    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }
}
