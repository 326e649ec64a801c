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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers() {
        #[rustfmt::skip]
        let cases = [
            ("1_000", Ok(1000)), ("0x10", Ok(16)), ("0o17", Ok(15)), ("-0b11", Ok(-3)), ("+5", Ok(5)), ("0", Ok(0)),
            ("5.0", Ok(5)), ("1e3", Ok(1000)), ("18446744073709551615", Ok(u64::MAX.into())),
            // Octal and decimal agree, or only one of them is possible.
            ("007", Ok(7)), ("089", Ok(89)),
            ("010", Err(Misread::LeadingZero)),
        ];
        for (text, want) in cases {
            assert_eq!(integer(text), want, "{text}");
        }
        for text in ["", "2.5", "1,000", "12:30", "0x", "0x+1", "--1", "inf", ".inf", ".nan", "5s", "1é"] {
            assert_eq!(integer(text), Err(Misread::Integer), "{text}");
        }
    }

    #[test]
    fn floats() {
        for (text, want) in [(".5", 0.5), ("1.", 1.0), ("-1.5E-3", -0.0015), ("0.10", 0.1), (".Inf", f64::INFINITY)] {
            assert_eq!(float(text), Ok(want), "{text}");
        }
    }

    #[test]
    fn booleans() {
        assert_eq!(["y", "Yes", "TRUE", "On"].map(boolean), [Ok(true); 4]);
        assert_eq!(["N", "no", "False", "OFF"].map(boolean), [Ok(false); 4]);
        assert_eq!(["", "1", "0", "maybe"].map(boolean), [Err(Misread::Boolean); 4]);
    }
}
