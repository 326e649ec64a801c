//! The text that stands for a credential, and the search for it.

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};

/// Every marker starts so. It is short, so that a marker is found even if it was cut.
const STEM: &str = "Mq7Zx4Kv9";

/// No two places get the same one, so that masking one cannot cover for another.
pub(super) fn marker(number: usize) -> String {
    format!("{STEM}w{number:05}R")
}

/// The lines of `text` with any marker in them.
pub(super) fn marked_lines(text: &str) -> Vec<&str> {
    let forms = forms(STEM).map(|form| form.to_ascii_lowercase());
    let is_marked = |line: String| forms.iter().any(|form| line.contains(form));
    text.lines().filter(|line| is_marked(line.to_ascii_lowercase())).collect()
}

pub(super) fn holds(text: &str, marker: &str) -> bool {
    forms(marker).iter().any(|form| text.contains(form))
}

/// With no byte spared.
pub(super) fn percent_encoded(text: &str) -> String {
    text.bytes().map(|byte| format!("%{byte:02X}")).collect()
}

/// As it is, percent-encoded, and the Base64 digits that owe nothing to its neighbours, in each alignment.
fn forms(text: &str) -> [String; 5] {
    let in_base64 = |shift: usize| {
        let digits = BASE64_STANDARD_NO_PAD.encode(" ".repeat(shift) + text);
        digits[(shift * 8).div_ceil(6)..(shift + text.len()) * 8 / 6].to_owned()
    };
    [text.to_owned(), percent_encoded(text), in_base64(0), in_base64(1), in_base64(2)]
}

#[test]
fn a_marker_is_found_in_every_form() {
    let logins = ["", "a:", "ab:", "abc:"].map(|user| BASE64_STANDARD_NO_PAD.encode(format!("{user}{}!", marker(7))));
    for text in logins.into_iter().chain([marker(7), percent_encoded(&marker(7))]) {
        assert!(marked_lines(&format!("clean\n<{text}>")).len() == 1 && holds(&text, &marker(7)), "{text}");
        assert!(!holds(&text, &marker(8)), "{text}");
    }
}
