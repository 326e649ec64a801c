//! Text and numbers as the fields of a line.
//!
//! The protocol has no escapes. A quote ends its field, and a backslash hides the next byte from the splitter while
//! both stay in the word. What cannot be sent is therefore replaced.

use std::borrow::Cow;

/// The most bytes of one field. Old daemons read at most 15 kB of a line, and a chart has several free texts.
const MAX_TEXT: usize = 2048;

/// Gives text that can stand between single quotes.
///
/// Quotes and NULs go, line breaks become spaces, and a last backslash that would hide the closing quote becomes a
/// slash, which is how the daemon shows any backslash.
pub fn clean(text: &str) -> Cow<'_, str> {
    let mut text = if text.bytes().any(|byte| matches!(byte, b'\'' | b'\0' | b'\r' | b'\n')) {
        Cow::Owned(text.replace(['\'', '\0'], "").replace(['\r', '\n'], " "))
    } else {
        Cow::Borrowed(text)
    };
    if text.bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1 {
        let owned = text.to_mut();
        owned.pop();
        owned.push('/');
    }
    text
}

/// The start of `text` that fits in `bytes`, with no character split.
pub fn cut(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// Appends any text as one single-quoted field.
pub fn quoted(out: &mut Vec<u8>, text: &str) {
    out.push(b'\'');
    out.extend_from_slice(clean(cut(text, MAX_TEXT)).as_bytes());
    out.push(b'\'');
}

/// Appends any text as one field, and leaves the quotes out where they are not needed.
pub fn word(out: &mut Vec<u8>, text: &str) {
    let is_plain = |byte: u8| byte > b' ' && !matches!(byte, 0x7f | b'=' | b'\'' | b'"' | b'\\');
    if (1..=MAX_TEXT).contains(&text.len()) && text.bytes().all(is_plain) {
        out.extend_from_slice(text.as_bytes());
    } else {
        quoted(out, text);
    }
}

/// Appends an integer.
#[inline]
pub fn integer(out: &mut Vec<u8>, value: impl itoa::Integer) {
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

/// Appends the shortest text that reads back as `value`, or nothing if it is not finite.
#[inline]
pub fn float(out: &mut Vec<u8>, value: f64) {
    const EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
    let whole = value as i64;
    if whole as f64 == value && value.abs() <= EXACT {
        integer(out, whole);
    } else if value.is_finite() {
        out.extend_from_slice(zmij::Buffer::new().format_finite(value).as_bytes());
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::reader::split;

    fn written(write: impl FnOnce(&mut Vec<u8>)) -> String {
        let mut out = Vec::new();
        write(&mut out);
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn what_cannot_be_sent_is_replaced() {
        let cases = [
            ("plain \"text\"\t☃", "plain \"text\"\t☃"),
            ("it's\0", "its"),
            ("two\r\nlines", "two  lines"),
            (r"C:\", "C:/"),
            (r"C:\\", r"C:\\"),
            (r"hidden\'", "hidden/"),
        ];
        for (text, want) in cases {
            assert_eq!(clean(text), want);
        }
    }

    #[test]
    fn a_cut_field_splits_no_character_and_exposes_no_backslash() {
        assert_eq!(written(|out| quoted(out, &"☃".repeat(1000))).len(), 2 + 682 * 3);
        assert!(written(|out| quoted(out, &format!("x{}", "\\".repeat(3000)))).ends_with("/'"));
    }

    #[test]
    fn numbers_are_short() {
        let cases = [(42.0, "42"), (-0.0, "0"), (912.25, "912.25"), (2.4e7, "24000000"), (f64::NAN, "")];
        for (value, want) in cases {
            assert_eq!(written(|out| float(out, value)), want);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_text_stays_one_field(text in r#"[a=' "\\\n\r\t\x00é]{0,8}"#) {
            for encode in [quoted, word] {
                let line = written(|out| encode(out, &text)) + " next";
                prop_assert!(!line.contains('\n'));
                prop_assert_eq!(split(&line), [&*clean(&text), "next"]);
            }
        }

        #[test]
        fn any_finite_float_reads_back(value in any::<f64>().prop_filter("finite", |value| value.is_finite())) {
            prop_assert_eq!(written(|out| float(out, value)).parse::<f64>(), Ok(value));
        }
    }
}
