//! What the spelling of a scalar means, once the option has said what it expects. Quotes make no difference.

/// Why a spelling is not of the expected kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Misread {
    #[error("expected `yes` or `no`")]
    Boolean,
    #[error("expected a number")]
    Number,
    #[error("expected a whole number")]
    Integer,
    #[error("a leading zero can mean octal or decimal; drop it, or write `0o` before an octal number")]
    LeadingZero,
    #[error("expected a number of seconds, or a duration such as `500ms` or `1h 30m`")]
    Duration,
    #[error("a duration cannot be negative")]
    NegativeDuration,
}

pub(crate) fn boolean(text: &str) -> Result<bool, Misread> {
    let among = |words: [&str; 4]| words.iter().any(|word| word.eq_ignore_ascii_case(text.trim()));
    if among(["yes", "true", "on", "y"]) {
        Ok(true)
    } else if among(["no", "false", "off", "n"]) {
        Ok(false)
    } else {
        Err(Misread::Boolean)
    }
}

/// A number as written. Integers stay exact.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Number {
    Integer(i128),
    Float(f64),
}

pub(crate) fn number(text: &str) -> Result<Number, Misread> {
    let text = text.trim();
    let (sign, unsigned) = match text.strip_prefix('-') {
        Some(rest) => (-1, rest),
        None => (1, text.strip_prefix('+').unwrap_or(text)),
    };
    if !unsigned.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
        return Err(Misread::Number);
    }
    let digits = unsigned.replace('_', "").to_ascii_lowercase();
    let in_base = |digits: &str, base| u64::from_str_radix(digits, base).ok().filter(|_| !digits.starts_with('+'));
    let whole = match digits.split_at_checked(2) {
        Some(("0x", rest)) => in_base(rest, 16),
        Some(("0o", rest)) => in_base(rest, 8),
        Some(("0b", rest)) => in_base(rest, 2),
        _ if digits.starts_with('0') && in_base(&digits, 8).is_some_and(|octal| octal > 7) => {
            return Err(Misread::LeadingZero);
        }
        _ => in_base(&digits, 10),
    };
    let float = match (whole, digits.as_str()) {
        (Some(whole), _) => return Ok(Number::Integer(i128::from(sign) * i128::from(whole))),
        (None, ".inf") => f64::INFINITY,
        (None, ".nan") => f64::NAN,
        (None, digits) => digits.parse().map_err(|_| Misread::Number)?,
    };
    Ok(Number::Float(f64::from(sign) * float))
}

pub(crate) fn float(text: &str) -> Result<f64, Misread> {
    Ok(match number(text)? {
        Number::Integer(whole) => whole as f64,
        Number::Float(float) => float,
    })
}

/// `5.0` and `1e3` count, since JSON has only one kind of number. `2.5` does not.
pub(crate) fn integer(text: &str) -> Result<i128, Misread> {
    match number(text) {
        Ok(Number::Integer(whole)) => Ok(whole),
        Ok(Number::Float(float)) if float.fract() == 0.0 => Ok(float as i128),
        Ok(Number::Float(_)) | Err(Misread::Number) => Err(Misread::Integer),
        Err(other) => Err(other),
    }
}
