//! A list from a target that has a limit on its length.

use std::fmt::{self, Display};
use std::ops::Deref;

use serde::de::{Deserialize, Deserializer, Error, SeqAccess, Visitor};

const OVERLONG: &str = "a list in the answer has more than";

/// Decoding fails after `MOST` items. A limit on bytes is not enough, as the two of `{}` can become a large struct.
#[derive(Debug)]
pub struct Bounded<T, const MOST: usize>(pub Vec<T>);

/// What to tell of a decoder's error, if a [`Bounded`] caused it. Any other may quote a value.
pub fn overlong_list(error: &impl Display) -> Option<String> {
    let message = error.to_string();
    let most = message.strip_prefix(OVERLONG)?.split_whitespace().next()?;
    Some(format!("{OVERLONG} {most} items"))
}

impl<T, const MOST: usize> Default for Bounded<T, MOST> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T, const MOST: usize> Deref for Bounded<T, MOST> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<'de, T: Deserialize<'de>, const MOST: usize> Deserialize<'de> for Bounded<T, MOST> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

impl<'de, T: Deserialize<'de>, const MOST: usize> Visitor<'de> for Bounded<T, MOST> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(item) = items.next_element()? {
            if self.len() == MOST {
                return Err(A::Error::custom(format_args!("{OVERLONG} {MOST} items")));
            }
            self.0.push(item);
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_is_read_up_to_its_limit_and_only_that_failure_is_told() {
        let read = |json| serde_json::from_str::<Bounded<u8, 2>>(json).map(|it| it.0).map_err(|it| overlong_list(&it));
        assert_eq!(read("[1, 2]"), Ok(vec![1, 2]));
        assert_eq!(read("[1, 2, 3, unread"), Err(Some("a list in the answer has more than 2 items".into())));
        assert_eq!(read(r#"["a list in the answer has more than MARK"]"#), Err(None));
    }
}
