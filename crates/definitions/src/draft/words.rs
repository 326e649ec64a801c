//! The words in a key, and the names that are made of them.

use foldhash::HashSet;

use crate::expression::Parser;

const MAX_NAME: usize = 60;
/// What requests for statistics are made of.
const ORDINARY: &str = "all auto backend compact csv detail detailed details extended false fields format full get id \
    include info json jsonrpc level list local method metrics no none off on params plain pretty prometheus query raw \
    short show stat statistics stats status summary text true type verbose view xml yaml yes";

/// In lower case, and only of ASCII letters and digits.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Words(pub(super) Vec<String>);

impl Words {
    /// Splits at punctuation, and where `camelCase` and `HTTPRequests` do.
    pub(super) fn of(key: &str) -> Self {
        let key = key.replace("kB", "Kb").replace("iB", "ib").replace('%', " percent ");
        let mut words = Vec::new();
        for run in key.split(|c: char| !c.is_ascii_alphanumeric()).filter(|run| !run.is_empty()) {
            let (bytes, mut start) = (run.as_bytes(), 0);
            for at in (1..bytes.len()).filter(|&at| bytes[at].is_ascii_uppercase()) {
                let leads_a_word = bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase) && &run[at + 1..] != "s";
                if bytes[at - 1].is_ascii_lowercase() || leads_a_word {
                    words.push(run[std::mem::replace(&mut start, at)..at].to_ascii_lowercase());
                }
            }
            words.push(run[start..].to_ascii_lowercase());
        }
        Self(words)
    }

    pub(super) fn iter(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    pub(super) fn last(&self) -> &str {
        self.iter().next_back().unwrap_or_default()
    }

    /// Whether one of them is in `list`.
    pub(super) fn has(&self, list: &str) -> bool {
        self.iter().any(|word| is_in(word, list))
    }

    /// Both, with no word twice where they meet: `queue` and `queue_size` make `queue_size`.
    pub(super) fn and(&self, more: &Self) -> Self {
        let repeated = usize::from(more.0.first().is_some_and(|word| word == self.last()));
        Self([&self.0[..], &more.0[repeated..]].concat())
    }

    /// With the last in the singular.
    pub(super) fn singular(&self) -> Self {
        let mut words = self.clone();
        if let Some(last) = words.0.last_mut().filter(|last| is_plural(last)) {
            let endings = [("indices", "index"), ("ies", "y"), ("sses", "ss"), ("xes", "x"), ("uses", "us"), ("s", "")];
            *last = endings
                .iter()
                .find_map(|(many, one)| Some(format!("{}{one}", last.strip_suffix(many)?)))
                .unwrap_or_default();
        }
        words
    }
}

/// `list` has white space between its words.
pub(super) fn is_in(word: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|it| it == word)
}

pub(super) fn is_plural(word: &str) -> bool {
    word.len() > 3
        && word.ends_with('s')
        && !["ss", "us", "is"].iter().any(|end| word.ends_with(end))
        && !is_in(word, "stats memstats statistics metrics details counters gauges totals values https alias")
}

/// Whether a name says that its value opens doors.
pub(super) fn names_a_credential(name: &str) -> bool {
    let (name, words) = (name.to_ascii_lowercase(), Words::of(name));
    words.has("auth authorization cookie hmac jwt key otp pass pin psk pw pwd session sid sig signature")
        || ["apikey", "accesskey", "authkey", "credential", "passw", "secret", "sessionid", "token"]
            .iter()
            .any(|it| name.contains(it))
}

/// Whether a text has only well-known words and too few digits for a PIN, and so cannot hold a secret.
pub(super) fn is_ordinary(text: &str) -> bool {
    let is_known = |word: &str| is_in(word, ORDINARY) || word.bytes().all(|byte| byte.is_ascii_digit());
    text.is_ascii() && text.bytes().filter(u8::is_ascii_digit).count() < 4 && Words::of(text).iter().all(is_known)
}

/// Whether a text has a long run of letters and digits that no person chose.
pub(super) fn looks_random(text: &str) -> bool {
    text.split(|c: char| !c.is_ascii_alphanumeric() && !"-_+".contains(c)).any(|run| {
        run.len() >= 16
            && (changes(run, u8::is_ascii_digit) >= 5 || changes(run, u8::is_ascii_uppercase) * 5 >= run.len() * 2)
    })
}

/// Whether a word of any length mixes letters and digits more than a name such as `v1beta1` does.
pub(super) fn looks_scrambled(text: &str) -> bool {
    text.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| changes(word, u8::is_ascii_digit) >= 4)
}

/// How often a byte of this class stands beside one that is not.
fn changes(text: &str, class: fn(&u8) -> bool) -> usize {
    text.as_bytes().windows(2).filter(|pair| class(&pair[0]) != class(&pair[1])).count()
}

/// The names that are taken.
#[derive(Clone, Default)]
pub(super) struct Names(HashSet<String>);

impl Names {
    pub(super) fn besides<'a>(taken: impl IntoIterator<Item = &'a str>) -> Self {
        Self(taken.into_iter().map(str::to_owned).collect())
    }

    pub(super) fn has(&self, words: &Words) -> bool {
        self.0.contains(&name(words))
    }

    /// A name that a definition allows, and that no other has.
    pub(super) fn take(&mut self, words: &Words) -> String {
        self.take_with(words, &[""])
    }

    /// The same for a name that is also used with each of `endings`.
    pub(super) fn take_with(&mut self, words: &Words, endings: &[&str]) -> String {
        let (stem, mut number) = (name(words), 1);
        let mut name = stem.clone();
        while endings.iter().any(|ending| self.0.contains(&format!("{name}{ending}"))) {
            number += 1;
            name = format!("{stem}_{number}");
        }
        self.0.extend(endings.iter().map(|ending| format!("{name}{ending}")));
        name
    }
}

/// A long one loses its first words, which say least.
fn name(words: &Words) -> String {
    let whole = words.0.join("_");
    let tail = &whole[whole.len().saturating_sub(MAX_NAME)..];
    match if tail.len() < whole.len() { tail.split_once('_').map_or(tail, |(_, rest)| rest) } else { tail } {
        "" => "value".to_owned(),
        name if name.starts_with(|c: char| c.is_ascii_digit()) || Parser::KEYWORDS.contains(&name) => {
            format!("value_{name}")
        }
        name => name.to_owned(),
    }
}
