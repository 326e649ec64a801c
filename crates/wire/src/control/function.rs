//! Telling the daemon which Functions there are.

use crate::field::cut;

/// How long the daemon waits for an answer, unless the caller says.
const TIMEOUT_SECONDS: u32 = 60;
/// Signed in, a member of the host's space, and allowed to see sensitive data.
const ACCESS: u32 = 0x0013;
const PRIORITY: u32 = 100;
/// The most bytes of a name, a help text or the tags.
const MAX_TEXT: usize = 2048;

/// A Function as the dashboard lists it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Function {
    /// What callers ask for.
    pub name: String,
    /// One sentence about it.
    pub help: String,
    /// Words by which the dashboard groups it.
    pub tags: String,
}

impl Function {
    /// The version of the layout of answers.
    pub const VERSION: u32 = 3;

    /// The name under which the daemon lists, and later calls, a Function that asks for this one.
    ///
    /// What would split a call into words becomes `_`, and so does the end of the daemon's own `config`.
    pub fn listed_name(wanted: &str) -> String {
        let splits = |c: char| c.is_whitespace() || c.is_control() || matches!(c, '"' | '\'' | '\\' | '=');
        let name = cut(wanted, MAX_TEXT).replace(splits, "_");
        if matches!(name.as_str(), "" | "config") { name + "_" } else { name }
    }
}

/// A change to the Functions of the local host.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum FunctionFrame {
    /// Adds or replaces one.
    Register(Function),
    /// Takes away the one with this name. Only for a daemon with [`function_del`](crate::Features::function_del).
    Withdraw(String),
}

impl FunctionFrame {
    /// Appends the line. Every Function requires its caller to sign in.
    pub fn encode(&self, out: &mut Vec<u8>) {
        let line = match self {
            Self::Register(Function { name, help, tags }) => format!(
                "FUNCTION GLOBAL \"{}\" {TIMEOUT_SECONDS} \"{}\" \"{}\" {ACCESS:#06x} {PRIORITY} {}\n",
                Function::listed_name(name),
                prose(if help.is_empty() { name } else { help }),
                prose(tags),
                Function::VERSION,
            ),
            Self::Withdraw(name) => format!("FUNCTION_DEL GLOBAL \"{}\"\n", Function::listed_name(name)),
        };
        out.extend_from_slice(line.as_bytes());
    }
}

/// Gives text that can stand between double quotes.
fn prose(text: &str) -> String {
    let safe = |c: char| match c {
        '"' => '\'',
        '\\' => '/',
        _ if c.is_control() => ' ',
        _ => c,
    };
    cut(text, MAX_TEXT).chars().map(safe).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::reader::split;

    fn line(frame: FunctionFrame) -> String {
        let mut out = Vec::new();
        frame.encode(&mut out);
        String::from_utf8(out).unwrap()
    }

    fn register(name: &str, help: &str, tags: &str) -> String {
        line(FunctionFrame::Register(Function { name: name.into(), help: help.into(), tags: tags.into() }))
    }

    #[test]
    fn a_function_is_registered_for_those_who_have_signed_in_and_withdrawn_by_name() {
        assert_eq!(
            register("mill:sacks", "The miller's sacks", "top"),
            "FUNCTION GLOBAL \"mill:sacks\" 60 \"The miller's sacks\" \"top\" 0x0013 100 3\n"
        );
        assert_eq!(line(FunctionFrame::Withdraw("mill:sacks".into())), "FUNCTION_DEL GLOBAL \"mill:sacks\"\n");
    }

    #[test]
    fn no_name_is_empty_or_the_daemons_own() {
        assert_eq!(["", "config", "config tree"].map(Function::listed_name), ["_", "config_", "config_tree"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_text_can_shift_the_access_field(text in r#"[a=' "\\\n\r\t\x00é]{0,8}"#, times in 1..1500_usize) {
            let text = text.repeat(times);
            let (line, name) = (register(&text, &text, &text), Function::listed_name(&text));
            let words = split(&line);
            prop_assert_eq!((line.lines().count(), words.len(), words[2], words[6]), (1, 9, name.as_str(), "0x0013"));
            prop_assert_eq!(Function::listed_name(&name), name);
        }
    }
}
