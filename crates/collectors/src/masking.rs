//! Keeps the strings of other people's SQL out of the answers of Functions. Any of them may be a password.

const STRING: &str = "'?'";
const COMMENT: &str = "/* ? */";
/// A server keeps only about the first hundred bytes of a message, so a longer one may have been cut.
const SURELY_WHOLE: usize = 96;

/// Where a database's SQL differs from another's.
pub(crate) struct Dialect {
    /// The quote around a name. Any other is around a string.
    pub(crate) name_quote: char,
    /// What starts a comment that ends with its line.
    pub(crate) line_comments: &'static [&'static str],
    /// Whether a string can be written as `$tag$text$tag$`.
    pub(crate) has_dollar_quotes: bool,
}

/// What a job does to the text that its server gives.
#[derive(Clone, Copy)]
pub(crate) struct Mask {
    pub(crate) dialect: &'static Dialect,
    /// Leaves all text as it is.
    pub(crate) show_values: bool,
}

impl Mask {
    /// The statement without its strings and comments. If it is in doubt where one ends, all the rest goes with it.
    pub(crate) fn statement(self, mut rest: &str) -> String {
        if self.show_values {
            return rest.to_owned();
        }
        let mut masked = String::with_capacity(rest.len());
        while let Some(first) = rest.chars().next() {
            let (stand_in, length) = self.dialect.token(first, rest);
            let (token, after) = rest.split_at(length.unwrap_or(rest.len()));
            masked.push_str(stand_in.unwrap_or(token));
            rest = after;
        }
        masked
    }

    /// An error's text without what it quotes. Servers do not escape that, so all from the first quote to the last goes.
    pub(crate) fn message(self, text: &str) -> String {
        let quotes = || text.match_indices(['\'', '"']).map(|(at, _)| at);
        let is_apostrophe = |at: usize| text[..at].ends_with("n") && text[at..].starts_with("'t ");
        let Some(first) = quotes().find(|&at| !is_apostrophe(at)).filter(|_| !self.show_values) else {
            return text.to_owned();
        };
        // In a text that was cut short, the last quote opens a value or lies within one.
        let closes = |&at: &usize| at > first && !text[..at].ends_with(' ') && text[at + 1..].starts_with(' ');
        let last = quotes().rfind(|&at| !is_apostrophe(at)).filter(closes).filter(|_| text.len() <= SURELY_WHOLE);
        [&text[..first], STRING, last.map_or("", |at| &text[at + 1..])].concat()
    }
}

impl Dialect {
    /// What stands in for the token at the start of `text`, if anything, and its length, if that is certain.
    fn token(&self, first: char, text: &str) -> (Option<&'static str>, Option<usize>) {
        if first == self.name_quote {
            (None, text[1..].find(first).map(|end| end + 2))
        } else if matches!(first, '\'' | '"') {
            (Some(STRING), string_length(text, first))
        } else if let Some(tag) = dollar_tag(text).filter(|_| self.has_dollar_quotes) {
            (Some(STRING), text[tag.len()..].find(tag).map(|end| end + 2 * tag.len()))
        } else if let Some(inside) = text.strip_prefix("/*") {
            // Comments nest in some dialects.
            (Some(COMMENT), inside.find("*/").filter(|&end| !inside[..=end].contains("/*")).map(|end| end + 4))
        } else if self.line_comments.iter().any(|start| text.starts_with(start)) {
            (Some(COMMENT), text.find('\n'))
        } else if text.starts_with("0x") {
            // MySQL writes a binary string so.
            (Some(STRING), text.find(|c| !is_in_word(c)))
        } else if is_in_word(first) {
            (None, text.find(|c| !is_in_word(c) && c != '$'))
        } else {
            (None, Some(first.len_utf8()))
        }
    }
}

/// A doubled quote does not end a string. Whether one after a backslash does depends on the session's settings.
fn string_length(text: &str, quote: char) -> Option<usize> {
    let mut length = 0;
    while let Some(rest) = text[length..].strip_prefix(quote) {
        let inside = &rest[..rest.find(quote)?];
        if (inside.len() - inside.trim_end_matches('\\').len()) % 2 == 1 {
            return None;
        }
        length += inside.len() + 2;
    }
    Some(length)
}

/// The `$tag$` that the text starts with. `$1` is a parameter.
fn dollar_tag(text: &str) -> Option<&str> {
    let name = text.strip_prefix('$').filter(|name| !name.starts_with(|c: char| c.is_ascii_digit()))?;
    let after = name.trim_start_matches(is_in_word).strip_prefix('$')?;
    Some(&text[..text.len() - after.len()])
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || !c.is_ascii()
}

#[cfg(test)]
mod tests {
    use super::*;

    const MYSQL: Mask = Mask {
        dialect: &Dialect { name_quote: '`', line_comments: &["#", "-- "], has_dollar_quotes: false },
        show_values: false,
    };
    const POSTGRES: Mask = Mask {
        dialect: &Dialect { name_quote: '"', line_comments: &["--"], has_dollar_quotes: true },
        show_values: false,
    };

    #[test]
    fn no_string_or_comment_is_left_wherever_the_server_cuts_a_statement() {
        #[rustfmt::skip]
        let cases = [
            (MYSQL,    "CREATE USER é IDENTIFIED BY 'MARK'",       "CREATE USER é IDENTIFIED BY '?'"),
            (MYSQL,    r#"SET `it's` = "MARK", b = 7"#,            "SET `it's` = '?', b = 7"),
            (MYSQL,    r"VALUES ('a''MARK', 'c:\\', 1)",           "VALUES ('?', '?', 1)"),
            (MYSQL,    r"VALUES ('a\'MARK', 1)",                   "VALUES ('?'"),
            (MYSQL,    r"VALUES ('a\', 'MARK')",                   "VALUES ('?'"),
            (MYSQL,    "DO 1 # it's\n, 'MARK' /*!MARK*/ + 2--1",   "DO 1 /* ? */\n, '?' /* ? */ + 2--1"),
            (MYSQL,    "IDENTIFIED WITH a0x AS 0xMARK, 10",        "IDENTIFIED WITH a0x AS '?', 10"),
            (POSTGRES, r#"ALTER ROLE "o'n" PASSWORD E'MARK'"#,     r#"ALTER ROLE "o'n" PASSWORD E'?'"#),
            (POSTGRES, "SELECT $$MARK$$, $a$ $$MARK' $a$, $1, a$b$", "SELECT '?', '?', $1, a$b$"),
            (POSTGRES, "SELECT 1 /* /* */ it's */, 'MARK'",        "SELECT 1 /* ? */"),
            (POSTGRES, "SELECT 1 # 2 --MARK",                      "SELECT 1 # 2 /* ? */"),
        ];
        for (mask, statement, want) in cases {
            assert_eq!(mask.statement(statement), want);
            assert_eq!(Mask { show_values: true, ..mask }.statement(statement), statement);
            for (end, _) in statement.char_indices() {
                assert!(!mask.statement(&statement[..end]).contains("MA"), "{}", &statement[..end]);
            }
        }
    }

    #[test]
    fn a_message_loses_what_it_quotes() {
        for (message, want) in [
            ("Lock wait timeout exceeded", "Lock wait timeout exceeded"),
            ("Table 'MARK' doesn't exist", "Table '?' doesn't exist"),
            ("Duplicate entry 'MARK' for key 'PRIMARY'", "Duplicate entry '?'"),
            ("bad syntax near ''MARK', 'MARK'' at line 1", "bad syntax near '?' at line 1"),
            ("invalid input for type uuid: \"MARK\"", "invalid input for type uuid: '?'"),
        ] {
            assert_eq!(MYSQL.message(message), want);
            assert_eq!(Mask { show_values: true, ..MYSQL }.message(message), message);
            assert!((0..message.len()).all(|end| !MYSQL.message(&message[..end]).contains("MA")), "{message}");
        }
    }

    #[test]
    fn a_quote_within_a_value_that_was_cut_does_not_end_it() {
        let message = format!("Incorrect integer value: 'say \"hi\" to {}", "MARK ".repeat(40));
        assert_eq!(MYSQL.message(&message[..128]), "Incorrect integer value: '?'");
    }
}
