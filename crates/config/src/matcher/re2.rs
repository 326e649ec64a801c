//! Regular expressions as Go reads them.
//!
//! The `regex` crate descends from RE2 too, but gives other meanings to some of the same text: its `\d`, `\w`, `\s` and
//! `\b` know Unicode, `\<` is a word boundary, `[`, `&&`, `~~` and `--` are operators inside a class, and a stray `{`
//! is an error. Existing files mean what Go means, so those parts are rewritten.

use regex::{Regex, RegexBuilder};

use super::PatternError;

/// The most memory that one compiled expression may take.
const MAX_COMPILED_BYTES: usize = 2 << 20;
/// That limit acts only after parsing, which can take 2,000 times the size of the text.
const MAX_TEXT_BYTES: usize = 64 << 10;

/// Compiles `pattern` with the syntax and meaning of Go's `regexp`. It is not anchored, may have 64 KiB, and may
/// compile to 2 MiB.
pub fn re2(pattern: &str) -> Result<Regex, PatternError> {
    if pattern.len() > MAX_TEXT_BYTES {
        return Err(PatternError::Regex(format!("it is longer than {} KiB", MAX_TEXT_BYTES >> 10)));
    }
    let translated = Translator { rest: pattern, out: String::new() }.translate();
    let translated = translated.map_err(|cause| PatternError::Regex(cause.into()))?;
    RegexBuilder::new(&translated).size_limit(MAX_COMPILED_BYTES).build().map_err(|error| {
        // The lines above the last one draw the translated pattern, which nobody wrote.
        let message = error.to_string();
        PatternError::Regex(message.lines().last().unwrap_or_default().trim_start_matches("error: ").into())
    })
}

enum Atom {
    Literal(char),
    /// A set of characters or an assertion, in the syntax of the `regex` crate.
    Syntax(String),
}

struct Translator<'p> {
    rest: &'p str,
    out: String,
}

impl<'p> Translator<'p> {
    fn translate(mut self) -> Result<String, &'static str> {
        while let Some(c) = self.next() {
            match c {
                '\\' if self.skip("Q") => {
                    let (quoted, rest) = self.rest.split_once(r"\E").unwrap_or((self.rest, ""));
                    self.out.push_str(&regex::escape(quoted));
                    self.rest = rest;
                }
                '\\' => self.escape().map(|atom| self.push(atom))?,
                '[' => self.class()?,
                '{' if !self.at_repetition() => self.push(Atom::Literal('{')),
                other => self.out.push(other),
            }
        }
        Ok(self.out)
    }

    /// Whether `n}`, `n,}` or `n,m}` comes next.
    fn at_repetition(&self) -> bool {
        let after_least = self.rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let most = after_least.strip_prefix(',').unwrap_or(after_least);
        after_least.len() < self.rest.len() && most.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with('}')
    }

    fn class(&mut self) -> Result<(), &'static str> {
        let opening = if self.skip("^") { "[^" } else { "[" };
        self.out.push_str(opening);
        // The first member is taken before looking for the end, so a leading `]` is literal.
        loop {
            let member = self.class_member()?;
            let is_range = matches!(member, Atom::Literal(_)) && !self.rest.starts_with("-]") && self.skip("-");
            self.push(member);
            if is_range {
                self.out.push('-');
                self.class_member().map(|high| self.push(high))?;
            }
            if self.skip("]") {
                self.out.push(']');
                return Ok(());
            }
        }
    }

    fn class_member(&mut self) -> Result<Atom, &'static str> {
        if let Some(name) = self.enclosed("[:", ":]") {
            return Ok(Atom::Syntax(format!("[:{name}:]")));
        }
        match self.next().ok_or("a `[` is never closed")? {
            '\\' if self.rest.starts_with(['A', 'b', 'B', 'z']) => Err("an assertion cannot stand inside `[...]`"),
            '\\' => self.escape(),
            literal => Ok(Atom::Literal(literal)),
        }
    }

    /// Reads what follows a backslash.
    fn escape(&mut self) -> Result<Atom, &'static str> {
        let syntax = |text: &str| Atom::Syntax(text.into());
        Ok(match self.next().ok_or("it ends in a backslash")? {
            'd' => syntax("[0-9]"),
            'D' => syntax("[^0-9]"),
            'w' => syntax("[0-9A-Za-z_]"),
            'W' => syntax("[^0-9A-Za-z_]"),
            's' => syntax(r"[\t\n\f\r ]"),
            'S' => syntax(r"[^\t\n\f\r ]"),
            'b' => syntax(r"(?-u:\b)"),
            'B' => syntax(r"(?-u:\B)"),
            'A' => syntax(r"\A"),
            'z' => syntax(r"\z"),
            'a' => Atom::Literal('\x07'),
            'f' => Atom::Literal('\x0c'),
            'n' => Atom::Literal('\n'),
            'r' => Atom::Literal('\r'),
            't' => Atom::Literal('\t'),
            'v' => Atom::Literal('\x0b'),
            'x' => Atom::Literal(self.hexadecimal().ok_or("`\\x` takes two hexadecimal digits, or a code in braces")?),
            first @ '0'..='7' => Atom::Literal(self.octal(first).ok_or("back references are not supported")?),
            letter @ ('p' | 'P') => self.unicode_class(letter == 'P').ok_or("`\\p` takes the name of a class")?,
            other if other.is_ascii() && !other.is_ascii_alphanumeric() => Atom::Literal(other),
            _ => return Err("unknown escape after a backslash"),
        })
    }

    fn hexadecimal(&mut self) -> Option<char> {
        let digits = self.enclosed("{", "}").or_else(|| self.take(2))?;
        char::from_u32(u32::from_str_radix(digits, 16).ok()?)
    }

    /// Up to three octal digits. A lone digit other than 0 would be a back reference.
    fn octal(&mut self, first: char) -> Option<char> {
        let more = self.rest.bytes().take(2).take_while(|digit| (b'0'..=b'7').contains(digit)).count();
        let digits = format!("{first}{}", self.take(more)?);
        char::from_u32(u32::from_str_radix(&digits, 8).ok().filter(|_| first == '0' || more > 0)?)
    }

    fn unicode_class(&mut self, negated: bool) -> Option<Atom> {
        let name = self.enclosed("{", "}").or_else(|| self.take(1))?;
        let letter = if negated == name.starts_with('^') { 'p' } else { 'P' };
        Some(Atom::Syntax(format!("\\{letter}{{{}}}", name.trim_start_matches('^'))))
    }

    fn push(&mut self, atom: Atom) {
        self.out.push_str(&match atom {
            Atom::Literal(c) => regex::escape(c.encode_utf8(&mut [0; 4])),
            Atom::Syntax(text) => text,
        });
    }

    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.take(c.len_utf8()).map(|_| c)
    }

    fn take(&mut self, bytes: usize) -> Option<&'p str> {
        let (taken, rest) = self.rest.split_at_checked(bytes)?;
        self.rest = rest;
        Some(taken)
    }

    fn skip(&mut self, prefix: &str) -> bool {
        self.rest.starts_with(prefix) && self.take(prefix.len()).is_some()
    }

    /// Takes a name or a number between `open` and `close`.
    fn enclosed(&mut self, open: &str, close: &str) -> Option<&'p str> {
        let inside = self.rest.strip_prefix(open)?;
        let (name, rest) = inside.split_at(inside.find(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '^')?);
        self.rest = rest.strip_prefix(close)?;
        Some(name)
    }
}
