//! The syntax of one line of the Prometheus text format, and of as much of OpenMetrics as a sample needs.

use std::borrow::Cow;

/// Why a line cannot be read. It never repeats the line, which may be any page of the target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each message says it")]
pub enum Fault {
    #[error("it does not start with a metric name")]
    Name,
    #[error("its labels are not of the form {{key=\"value\",...}}")]
    Labels,
    #[error("it has a label twice")]
    RepeatedLabel,
    #[error("it is not UTF-8")]
    Encoding,
    #[error("its value is missing or not a number")]
    Value,
    #[error("more than a timestamp follows its value")]
    Trailer,
    #[error("it is longer than 1 MiB")]
    Length,
    #[error("the connection closed before its line feed, so its value may have been cut short")]
    Unfinished,
}

/// The type that a `# TYPE` line gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the words are the format's own")]
pub enum Type {
    Gauge,
    Counter,
    Histogram,
    Summary,
}

/// What one line says.
#[derive(Debug, PartialEq)]
#[expect(missing_docs, reason = "the words are the format's own")]
pub enum Line<'a> {
    /// A blank line, a remark, or a type that leaves its metric untyped.
    Nothing,
    Help {
        name: Cow<'a, str>,
        text: &'a [u8],
    },
    Type {
        name: Cow<'a, str>,
        declared: Type,
    },
    /// `written` is the text of the series, which is all that stands before the value.
    Sample {
        series: Series<'a>,
        written: &'a [u8],
        value: f64,
    },
}

/// A sample's name and labels.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Series<'a> {
    /// With any suffix, such as `_bucket`.
    pub name: Cow<'a, str>,
    /// In key order.
    pub labels: Vec<(Cow<'a, str>, Cow<'a, str>)>,
}

/// The label that stands for the name.
pub const NAME_LABEL: &str = "__name__";

impl<'a> Series<'a> {
    /// Reads the `written` of a [`Line::Sample`].
    pub fn parse(written: &'a [u8]) -> Result<Self, Fault> {
        Cursor(written).series()
    }

    /// The value of a label, or of `__name__`.
    pub fn get(&self, key: &str) -> Option<&str> {
        if key == NAME_LABEL { Some(&self.name) } else { self.position(key).ok().map(|at| &*self.labels[at].1) }
    }

    /// Sets a label, or `__name__`. An empty value removes a label.
    pub fn set(&mut self, key: &str, value: String) {
        match self.position(key) {
            _ if key == NAME_LABEL => self.name = value.into(),
            Ok(at) if value.is_empty() => drop(self.labels.remove(at)),
            Ok(at) => self.labels[at].1 = value.into(),
            Err(_) if value.is_empty() => {}
            Err(at) => self.labels.insert(at, (key.to_owned().into(), value.into())),
        }
    }

    /// The number in a label such as `le`.
    pub fn point(&self, key: &str) -> Option<f64> {
        fast_float2::parse(self.get(key)?).ok().filter(|point: &f64| !point.is_nan())
    }

    fn position(&self, key: &str) -> Result<usize, usize> {
        self.labels.binary_search_by(|(other, _)| (**other).cmp(key))
    }
}

/// Reads a line without its line feed.
pub fn parse(line: &[u8]) -> Result<Line<'_>, Fault> {
    let line = line.trim_ascii();
    match line {
        [] => Ok(Line::Nothing),
        [b'#', comment @ ..] => Ok(Cursor(comment).comment().unwrap_or(Line::Nothing)),
        _ => {
            let mut cursor = Cursor(line);
            let series = cursor.series()?;
            let written = &line[..line.len() - cursor.0.len()];
            Ok(Line::Sample { series, written, value: value_after(written, cursor.0)? })
        }
    }
}

/// Reads a sample's line to its name and value, with no list of labels: `label` is given each in written order. So it is
/// for the caller to see a [`Fault::RepeatedLabel`].
pub fn sample<'a>(line: &'a [u8], label: impl FnMut(Cow<'a, str>, Cow<'a, str>)) -> Result<(Cow<'a, str>, f64), Fault> {
    let line = line.trim_ascii();
    let mut cursor = Cursor(line);
    let name = cursor.name_and_labels(label)?;
    Ok((name, value_after(&line[..line.len() - cursor.0.len()], cursor.0)?))
}

/// The name that a sample's line starts with, for passing over lines without reading them. It is empty if the name is
/// in quotes, or the line is no sample.
pub fn leading_name(line: &[u8]) -> &str {
    Cursor(line.trim_ascii_start()).word()
}

/// Reads the `rest` of a line that starts with the series `written`: a value, maybe a time, and maybe an exemplar.
#[inline]
pub fn value_after(written: &[u8], rest: &[u8]) -> Result<f64, Fault> {
    let text = rest.trim_ascii_start();
    if text.len() == rest.len() && written.last() != Some(&b'}') {
        return Err(Fault::Value);
    }
    let (value, rest) = number(text).ok_or(Fault::Value)?;
    let rest = rest.trim_ascii_start();
    match rest {
        [] | [b'#', ..] => Ok(value),
        _ => match number(rest).map(|(_, rest)| rest.trim_ascii_start()) {
            Some([] | [b'#', ..]) => Ok(value),
            _ => Err(Fault::Trailer),
        },
    }
}

/// The short way to read what most lines have after their series: one space, a number and a line feed, which is left in
/// the rest. Anything else is for [`value_after`].
#[inline(always)]
pub fn plain_value(after: &[u8]) -> Option<(f64, &[u8])> {
    number(after.strip_prefix(b" ")?).filter(|(_, rest)| rest.starts_with(b"\n"))
}

/// Splits a word that is a number off the start of `text`.
#[inline(always)]
fn number(text: &[u8]) -> Option<(f64, &[u8])> {
    // Most values are short whole numbers, which an `f64` holds exactly.
    let mut whole = 0;
    for (at, &byte) in text.iter().enumerate().take(f64::DIGITS as usize) {
        match byte {
            b'0'..=b'9' => whole = whole * 10 + i64::from(byte - b'0'),
            b'\n' | b' ' if at > 0 => return Some((whole as f64, &text[at..])),
            _ => break,
        }
    }
    let (value, length): (f64, _) = fast_float2::parse_partial(text).ok()?;
    let (word, rest) = text.split_at(length);
    let has_overflowed = value.is_infinite() && word.iter().any(u8::is_ascii_digit);
    (rest.first().is_none_or(u8::is_ascii_whitespace) && !has_overflowed).then_some((value, rest))
}

/// The text of a `# HELP` line.
pub fn help(text: &[u8]) -> String {
    unescape(&String::from_utf8_lossy(text), false).into_owned()
}

/// An unknown escape stays as it is.
fn unescape(text: &str, is_quoted: bool) -> Cow<'_, str> {
    if !text.contains('\\') {
        return text.into();
    }
    let (mut plain, mut rest) = (String::with_capacity(text.len()), text);
    while let Some((before, after)) = rest.split_once('\\') {
        let (meant, length) = match after.bytes().next() {
            Some(b'n') => ('\n', 1),
            Some(b'\\') => ('\\', 1),
            Some(b'"') if is_quoted => ('"', 1),
            _ => ('\\', 0),
        };
        plain.push_str(before);
        plain.push(meant);
        rest = &after[length..];
    }
    (plain + rest).into()
}

/// The part of a line that is still to be read.
struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn comment(&mut self) -> Option<Line<'a>> {
        self.blanks().then_some(())?;
        let keyword = self.word();
        self.blanks().then_some(())?;
        let name = self.name().ok()?;
        (self.blanks() || self.0.is_empty()).then_some(())?;
        let declared = match (keyword, self.0) {
            ("HELP", text) => return Some(Line::Help { name, text }),
            ("TYPE", b"gauge") => Type::Gauge,
            ("TYPE", b"counter") => Type::Counter,
            ("TYPE", b"histogram") => Type::Histogram,
            ("TYPE", b"summary") => Type::Summary,
            _ => return None,
        };
        Some(Line::Type { name, declared })
    }

    fn series(&mut self) -> Result<Series<'a>, Fault> {
        let mut series = Series::default();
        series.name = self.name_and_labels(|key, value| series.labels.push((key, value)))?;
        series.labels.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        if series.labels.windows(2).any(|pair| pair[0].0 == pair[1].0) {
            return Err(Fault::RepeatedLabel);
        }
        Ok(series)
    }

    fn name_and_labels(&mut self, label: impl FnMut(Cow<'a, str>, Cow<'a, str>)) -> Result<Cow<'a, str>, Fault> {
        let mut name = self.word().into();
        let mut ahead = Cursor(self.0);
        if ahead.skip(b'{') {
            self.0 = ahead.0;
            self.labels(&mut name, label)?;
        }
        if name.is_empty() { Err(Fault::Name) } else { Ok(name) }
    }

    /// Reads up to the closing brace. A name that needs quotes stands among the labels.
    fn labels(
        &mut self,
        name: &mut Cow<'a, str>,
        mut label: impl FnMut(Cow<'a, str>, Cow<'a, str>),
    ) -> Result<(), Fault> {
        while !self.skip(b'}') {
            let is_quoted = self.0.starts_with(b"\"");
            let key = self.name()?;
            let (key, value) = match self.skip(b'=') {
                true => (key, self.quoted()?),
                false if is_quoted => (NAME_LABEL.into(), key),
                false => return Err(Fault::Labels),
            };
            match &*key {
                NAME_LABEL if name.is_empty() => *name = value,
                NAME_LABEL => return Err(Fault::RepeatedLabel),
                _ => label(key, value),
            }
            if !self.skip(b',') && !self.0.starts_with(b"}") {
                return Err(Fault::Labels);
            }
        }
        Ok(())
    }

    fn name(&mut self) -> Result<Cow<'a, str>, Fault> {
        let name = if self.0.starts_with(b"\"") { self.quoted()? } else { self.word().into() };
        if name.is_empty() { Err(Fault::Labels) } else { Ok(name) }
    }

    /// A name that needs no quotes, or nothing.
    fn word(&mut self) -> &'a str {
        let is_letter = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b':');
        let starts_well = self.0.first().is_some_and(|first| !first.is_ascii_digit());
        let length = if starts_well { self.0.iter().take_while(|byte| is_letter(byte)).count() } else { 0 };
        let word;
        (word, self.0) = self.0.split_at(length);
        str::from_utf8(word).unwrap_or_default()
    }

    fn quoted(&mut self) -> Result<Cow<'a, str>, Fault> {
        if !self.skip(b'"') {
            return Err(Fault::Labels);
        }
        let mut end = 0;
        loop {
            end += self.0.get(end..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)).ok_or(Fault::Labels)?;
            if self.0[end] == b'"' {
                break;
            }
            end += 2;
        }
        let text = str::from_utf8(&self.0[..end]).map_err(|_| Fault::Encoding)?;
        self.0 = &self.0[end + 1..];
        Ok(unescape(text, true))
    }

    /// Passes any blanks, and then `byte` if it is next.
    fn skip(&mut self, byte: u8) -> bool {
        self.blanks();
        let is_next = self.0.first() == Some(&byte);
        self.0 = &self.0[usize::from(is_next)..];
        is_next
    }

    /// Passes any blanks, and says whether there were some.
    fn blanks(&mut self) -> bool {
        let before = self.0.len();
        self.0 = self.0.trim_ascii_start();
        self.0.len() < before
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample(line: &[u8]) -> Result<String, Fault> {
        let Line::Sample { series, written, value } = parse(line)? else { panic!("no sample") };
        assert_eq!(Series::parse(written).as_ref(), Ok(&series));
        Ok(format!("{} {:?} {value}", series.name, series.labels))
    }

    #[test]
    fn a_sample_is_read_in_any_spelling() {
        let cases = [
            ("up 1", "up [] 1"),
            (" \tjob:up\t-2.5e3  -17.5\r", "job:up [] -2500"),
            ("g{}2", "g [] 2"),
            (r#"g { b = "2" , a="1", } .5"#, r#"g [("a", "1"), ("b", "2")] 0.5"#),
            (r#"g{a="\"\\\n\t} é"} +Inf"#, r#"g [("a", "\"\\\n\\t} é")] inf"#),
            (r#"{"a.b","k.x"=""} nan"#, r#"a.b [("k.x", "")] NaN"#),
            (r#"{__name__="g"} 1"#, "g [] 1"),
            (r#"g 1 # {id="a} 9"} 1.7 17"#, "g [] 1"),
            (r#"g 1 17.5 # {id="a"} 1.7"#, "g [] 1"),
        ];
        for (line, want) in cases {
            assert_eq!(sample(line.as_bytes()).as_deref(), Ok(want), "{line}");
        }
    }

    #[test]
    fn a_bad_line_has_a_reason() {
        let cases: [(&[u8], Fault); 16] = [
            (b"<p>", Fault::Name),
            (b"1g 1", Fault::Name),
            (b"{a=\"1\"} 1", Fault::Name),
            (b"g", Fault::Value),
            (b"g-1", Fault::Value),
            (b"g 12ab", Fault::Value),
            (b"g 0x10", Fault::Value),
            (b"g 1_000", Fault::Value),
            (b"g 1e999", Fault::Value),
            (b"g 1 2 3", Fault::Trailer),
            (b"g{a=1} 2", Fault::Labels),
            (b"g{a=\"open\\", Fault::Labels),
            (b"g{a=\"1\" b=\"2\"} 2", Fault::Labels),
            (b"g{a=\"1\",a=\"2\"} 3", Fault::RepeatedLabel),
            (b"g{\"h\"} 3", Fault::RepeatedLabel),
            (b"g{a=\"\xff\"} 3", Fault::Encoding),
        ];
        for (line, fault) in cases {
            assert_eq!(sample(line), Err(fault), "{}", line.escape_ascii());
        }
    }

    #[test]
    fn only_help_and_a_known_type_mean_something() {
        assert_eq!(parse(b"#  TYPE \"a.b\" counter\r"), Ok(Line::Type { name: "a.b".into(), declared: Type::Counter }));
        assert_eq!(parse(b"# HELP g"), Ok(Line::Help { name: "g".into(), text: b"" }));
        assert_eq!(help(br#"One\n \"two\" C:\\"#), "One\n \\\"two\\\" C:\\");
        for line in ["", "#", "# EOF", "#TYPE g gauge", "# TYPE g untyped", "# TYPE g info", "# UNIT g bits", "# TYPE"]
        {
            assert_eq!(parse(line.as_bytes()), Ok(Line::Nothing), "{line}");
        }
    }
}
