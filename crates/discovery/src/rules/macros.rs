//! Keeps a target from writing a macro, such as `$_SERVICEPASSWORD$`, where a module would replace it.
//!
//! Macros have no escape, so such a job is refused.

use std::iter::repeat_n;

use gleaner_template::Draft;
use serde_json::Value;

/// The keyword that marks an option in whose text, or in all inside it, the module replaces macros.
const MARK: &str = "x-macros";

/// Whether a target has had a hand in a name in capitals between two dollar signs, or in either sign.
pub(super) fn has_foreign_macro(value: &Draft) -> bool {
    let text = value.as_str();
    if value.origin().is_operators() || !text.contains('$') {
        return false;
    }
    let own: Vec<_> = value.pieces().flat_map(|it| repeat_n(it.origin.is_operators(), it.text.len())).collect();
    // Any two neighbours count, as resolving a reference changes which signs pair up.
    let signs = || text.match_indices('$').map(|(at, _)| at);
    signs().zip(signs().skip(1)).any(|(start, end)| {
        let inside = &text[start + 1..end];
        let after_reference = inside.strip_prefix('{').and_then(|rest| rest.split_once('}'));
        let name = after_reference.map_or(inside, |(_, rest)| rest);
        name.starts_with(|c: char| c == '_' || c.is_ascii_uppercase())
            && !name.contains(|c: char| c.is_ascii_lowercase())
            && own[start..=end].contains(&false)
    })
}

/// Fails if a module with this schema replaces macros in `option`.
pub(super) fn check(option: &str, schema: &Value) -> Result<(), String> {
    if schema["properties"][option][MARK] == true {
        return Err(format!("a target's text cannot be part of a macro, as `$NAME$` is in `{option}`"));
    }
    Ok(())
}
