//! Keeps references that a target has written, or has had a hand in, from being resolved.

use std::borrow::Cow;
use std::iter::repeat_n;

use gleaner_config::{Node, Reference, Referent};
use gleaner_template::Draft;

use super::Trust;

/// Spells an option's value so that only the references that are to be live are references at all. It therefore stays
/// inert wherever it is copied.
pub(super) fn disarm(value: &Draft, trust: Trust) -> Result<Cow<'_, str>, &'static str> {
    let text = value.as_str();
    if value.origin().is_operators() || !text.contains("${") {
        return Ok(text.into());
    }
    // For each byte, whether it is the operator's.
    let own: Vec<_> = value.pieces().flat_map(|it| repeat_n(it.origin.is_operators(), it.text.len())).collect();
    let last_own_brace = text.rmatch_indices('}').map(|(at, _)| at).find(|&at| own[at]);
    let (mut disarmed, mut copied) = (String::new(), 0);
    while let Some(start) = text[copied..].find("${").map(|at| copied + at) {
        let inside = start + "${".len();
        disarmed += &text[copied..start];
        let live_until = if own[start] && own[start + 1] && last_own_brace > Some(start) {
            let end = text[start..].find('}').map_or(text.len(), |at| start + at + 1);
            if own[start..end].contains(&false) {
                return Err("a target's text cannot stand inside `${...}`; choose among whole references with `if`");
            }
            Some(end)
        } else if trust == Trust::References {
            let before_next = text[inside..].split("${").next().unwrap_or_default();
            let end = before_next.find('}').map(|at| inside + at + 1);
            end.filter(|&end| !own[start..end].contains(&true) && is_trusted(&text[start..end]))
        } else {
            None
        };
        disarmed += live_until.map_or(Reference::LITERAL_OPENING, |end| &text[start..end]);
        copied = live_until.unwrap_or(inside);
    }
    Ok((disarmed + &text[copied..]).into())
}

/// Whether an item that is trusted with references may hold this one.
fn is_trusted(reference: &str) -> bool {
    let mut is_trusted = false;
    Node::from(reference).visit_references(&mut |found| {
        is_trusted = matches!(found, Ok(Reference { referent: Referent::Env(_) | Referent::Store(..), .. }));
    });
    is_trusted
}
