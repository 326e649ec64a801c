//! Chart and dimension ids. Stored history follows them, so nothing here may differ from one run to the next.

use sha2::{Digest, Sha256};

use crate::field::{clean, cut};

/// What an id stands for, reduced to 64 bits. It tells apart two things whose ids would be the same text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Fingerprint(u64);

impl Fingerprint {
    /// Digests a sequence of texts. Where one ends and the next begins is part of the result.
    pub fn of<'a>(parts: impl IntoIterator<Item = &'a str>) -> Self {
        let mut digest = Sha256::new();
        for part in parts {
            digest.update((part.len() as u64).to_le_bytes());
            digest.update(part);
        }
        Self(digest.finalize()[..8].iter().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
    }
}

const SUFFIX_BYTES: usize = "_0123456789abcdef".len();

/// Gives the id that the daemon will know `text` by: the text itself, unless it cannot be sent as it is.
///
/// One over `max` bytes is cut and ends in a digest of the whole.
pub fn fit(text: &str, max: usize) -> String {
    let text = clean(text);
    // Trimming can bare a backslash.
    let mut id = clean(text.trim()).into_owned();
    if id.starts_with("SLOT:") {
        // The daemon would read a slot number, even between quotes.
        id.replace_range(4..5, "_");
    }
    match id.len() {
        0 => "empty".to_owned(),
        length if length > max => suffixed(&id, Fingerprint::of([id.as_str()]), max),
        _ => id,
    }
}

/// Gives `id` with a suffix that stands for `owner`, cut so that both fit in `max` bytes.
pub fn suffixed(id: &str, owner: Fingerprint, max: usize) -> String {
    format!("{}_{:016x}", cut(id, max.saturating_sub(SUFFIX_BYTES)), owner.0)
}

/// Gives the `type.` that starts each chart id of a job. It leaves room for the rest within `max` bytes.
pub fn chart_prefix(chart_type: &str, max: usize) -> String {
    fit(&chart_type.replace('.', "_"), max - 2 * SUFFIX_BYTES) + "."
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_kept_unless_it_cannot_be_sent() {
        let cases = [
            ("g-path=/a:b\"c\td", "g-path=/a:b\"c\td"),
            (" it's\n", "its"),
            ("SLOT:1", "SLOT_1"),
            ("a\\ ", "a/"),
            ("'", "empty"),
        ];
        for (text, want) in cases {
            assert_eq!(fit(text, 199), want);
        }
    }

    #[test]
    fn long_ids_stay_apart_and_whole() {
        let stem = "☃".repeat(100);
        let [a, b] = ["a", "b"].map(|end| fit(&format!("{stem}{end}"), 199));
        assert_ne!(a, b);
        assert!(a.len() <= 199 && a.starts_with('☃'));
        assert_eq!(fit(&"x".repeat(199), 199).len(), 199);
    }

    /// The expected text is `printf '\1\0\0\0\0\0\0\0a' | sha256sum`. A change here orphans stored history.
    #[test]
    fn a_suffix_never_changes() {
        assert_eq!(suffixed("id", Fingerprint::of(["a"]), 199), "id_ae6121c88ba555f6");
        assert_ne!(Fingerprint::of(["a", "bc"]), Fingerprint::of(["ab", "c"]));
    }

    #[test]
    fn a_long_type_leaves_room_for_an_id() {
        assert_eq!(chart_prefix("nginx_east", 199), "nginx_east.");
        assert!(chart_prefix(&"n".repeat(500), 199).len() + SUFFIX_BYTES < 199);
    }
}
