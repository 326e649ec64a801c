//! Many short texts in one buffer, with their common starts held once.
//!
//! A job goes through its ids and lines once per collection, when none of them is in the processor's cache any more.
//! What that costs is the bytes fetched, and neighbours differ only towards their end.

/// How many of the latest whole texts a new one is compared with. A histogram's lines have three names.
const ANCHORS: usize = 4;
/// A start that is shorter than this is not worth a second fetch.
const LEAST_SHARED: usize = 16;

/// One text of a [`Texts`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Text {
    tail_start: u32,
    tail_length: u32,
    /// How far before the tail the head starts.
    head_distance: u16,
    head_length: u16,
}

/// Holds up to 4 GiB. Nothing can be taken out: copy what is still needed to a new one.
#[derive(Debug, Default)]
pub struct Texts {
    bytes: Vec<u8>,
    /// Those that are held whole, the one last used first.
    anchors: [Text; ANCHORS],
}

impl Texts {
    /// Keeps a copy of `text`.
    pub fn add(&mut self, text: &[u8]) -> Text {
        let tail_start = u32::try_from(self.bytes.len()).expect("the callers' limits are far lower");
        let sharing = self.anchors.iter().enumerate().filter_map(|(at, &anchor)| {
            let shared = self.parts(anchor)[1].iter().zip(text).take(u16::MAX.into()).take_while(|(a, b)| a == b);
            Some((shared.count(), u16::try_from(tail_start - anchor.tail_start).ok()?, at))
        });
        let best = sharing.max().filter(|&(shared, ..)| shared >= LEAST_SHARED.max(text.len() / 3));
        let (shared, head_distance, at) = best.unwrap_or((0, 0, ANCHORS - 1));
        let tail = &text[shared..];
        let added = Text { tail_start, tail_length: tail.len() as u32, head_distance, head_length: shared as u16 };
        self.bytes.extend_from_slice(tail);
        self.anchors[..=at].rotate_right(1);
        if best.is_none() {
            self.anchors[0] = added;
        }
        added
    }

    /// The two pieces of a text. The cut between them may be inside a character.
    #[inline]
    pub fn parts(&self, text: Text) -> [&[u8]; 2] {
        let (before, after) = self.bytes.split_at(text.tail_start as usize);
        let head = &before[before.len() - usize::from(text.head_distance)..];
        [&head[..text.head_length.into()], &after[..text.tail_length as usize]]
    }

    /// A copy of a text.
    pub fn get(&self, text: Text) -> Vec<u8> {
        self.parts(text).concat()
    }

    /// The rest of `other`, if it starts with the text.
    #[inline(always)]
    pub fn strip<'a>(&self, text: Text, other: &'a [u8]) -> Option<&'a [u8]> {
        let [head, tail] = self.parts(text);
        other.strip_prefix(head)?.strip_prefix(tail)
    }

    /// See [`trim`].
    pub fn trim(&mut self) {
        trim(&mut self.bytes);
    }
}

/// Gives back most of the room that doubling has left unused, but not so much that each new item moves all others.
pub fn trim<T>(items: &mut Vec<T>) {
    if items.capacity() > items.len() + items.len() / 8 + 16 {
        items.shrink_to(items.len() + items.len() / 32);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_common_start_is_held_once() {
        let mut texts = Texts::default();
        for number in 0..100 {
            for name in ["mill_grinding_seconds_bucket", "oven_temperature_celsius"] {
                texts.add(format!("{name}{{n=\"{number}\"}}").as_bytes());
            }
        }
        assert!(texts.bytes.len() < 1000, "{}", texts.bytes.len());
    }

    /// Likely to start as others do, and now and then longer than 16 bits can count.
    fn any_text() -> impl Strategy<Value = Vec<u8>> {
        let run = prop_oneof![9 => 0..60_usize, 1 => Just(70_000)];
        (0..3_u8, run, "[ab]{0,9}").prop_map(|(letter, run, end)| [&vec![letter; run], end.as_bytes()].concat())
    }

    proptest! {
        #![proptest_config(crate::testing::repeatable())]

        #[test]
        fn every_text_comes_back(written in prop::collection::vec(any_text(), 0..20)) {
            let mut texts = Texts::default();
            let kept: Vec<_> = written.iter().map(|text| texts.add(text)).collect();
            for (text, kept) in written.iter().zip(kept) {
                prop_assert_eq!(&texts.get(kept), text);
                let longer = [text.as_slice(), b" 1"].concat();
                prop_assert_eq!(texts.strip(kept, &longer), Some(&b" 1"[..]));
            }
        }
    }
}
