//! A set of labels as one run of bytes, which all series and charts that have it share.

use std::fmt;
use std::sync::Arc;

use crate::share::share;

/// Ends each key and each value. UTF-8 never holds this byte.
const END: u8 = 0xff;

/// Labels in key order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Labels(Arc<Box<[u8]>>);

impl Labels {
    pub(crate) fn new(pairs: &[(impl AsRef<str>, impl AsRef<str>)]) -> Self {
        let mut packed = Vec::new();
        Self::pack(pairs, &mut packed);
        Self::from_packed(&packed)
    }

    /// Writes the form that [`Self::packed`] gives, so that a set can be looked up before it is allocated.
    pub(crate) fn pack(pairs: &[(impl AsRef<str>, impl AsRef<str>)], out: &mut Vec<u8>) {
        let mut sorted: smallvec::SmallVec<[_; 16]> = pairs.iter().map(|(k, v)| [k.as_ref(), v.as_ref()]).collect();
        sorted.sort_unstable();
        out.clear();
        for text in sorted.iter().flatten() {
            out.extend_from_slice(text.as_bytes());
            out.push(END);
        }
    }

    pub(crate) fn from_packed(packed: &[u8]) -> Self {
        Self(share(packed.into()))
    }

    pub(crate) fn packed(&self) -> &[u8] {
        &self.0
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        let mut texts = self.0.utf8_chunks().map(|chunk| chunk.valid());
        std::iter::from_fn(move || texts.next().zip(texts.next()))
    }
}

/// As in a series selector: `{code="200",method="GET"}`, or nothing.
impl fmt::Display for Labels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, (key, value)) in self.iter().enumerate() {
            write!(f, "{}{key}={value:?}", if index == 0 { '{' } else { ',' })?;
        }
        if self.0.is_empty() { Ok(()) } else { f.write_str("}") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_comes_back_in_key_order() {
        let labels = Labels::new(&[("b", ""), ("a", "ÿ\0☃"), ("", "")]);
        assert_eq!(labels.iter().collect::<Vec<_>>(), [("", ""), ("a", "ÿ\0☃"), ("b", "")]);
        assert_eq!(Labels::default().iter().count(), 0);
    }

    #[test]
    fn where_a_value_ends_is_part_of_the_set() {
        assert_ne!(Labels::new(&[("a", "bc")]), Labels::new(&[("ab", "c")]));
        assert_eq!(Labels::new(&[("b", "2"), ("a", "1")]).to_string(), r#"{a="1",b="2"}"#);
    }
}
