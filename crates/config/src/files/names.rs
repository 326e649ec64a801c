//! The names of jobs.

use crate::diagnostic::Error;
use crate::limits::MAX_NAME_BYTES;

/// Makes a written name fit for ids: each run of white space, of `.` or of `:` becomes one `_`.
///
/// A name that holds `=`, a quote, a backslash, a control character or a space outside ASCII is refused, as is one
/// that is too long.
pub fn clean_name(written: &str) -> Result<String, Error> {
    let mut name = String::with_capacity(written.len());
    let mut previous = None;
    for c in written.chars().map(|c| if c.is_ascii_whitespace() { ' ' } else { c }) {
        match c {
            ' ' | '.' | ':' if previous == Some(c) => {}
            ' ' | '.' | ':' => name.push('_'),
            _ if matches!(c, '=' | '\'' | '"' | '\\') || c.is_control() || c.is_whitespace() => {
                return Err(Error::unplaced(format_args!("a job's name cannot hold {c:?}; rename the job")));
            }
            _ => name.push(c),
        }
        previous = Some(c);
    }
    check_name_length(&name)?;
    Ok(name)
}

/// Refuses what is too long for the name of a job, a store, a pipeline or a virtual node.
pub fn check_name_length(name: &str) -> Result<(), Error> {
    if name.len() > MAX_NAME_BYTES {
        return Err(Error::unplaced(format_args!("a name may have at most {MAX_NAME_BYTES} bytes")));
    }
    Ok(())
}

/// A job's identity, which also starts the ids of its charts: `nginx_local`, or `nginx` for a job named after its
/// module.
pub fn full_name(module: &str, name: &str) -> String {
    if name == module { module.into() } else { format!("{module}_{name}") }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{DiscovererKind, PipelineId, StoreId, StoreKind, Vnode};

    #[test]
    fn each_kind_of_name_has_the_same_limit() {
        for (length, fits) in [(MAX_NAME_BYTES, true), (MAX_NAME_BYTES + 1, false)] {
            let name = "n".repeat(length);
            let vnode = |name, hostname| {
                Vnode::from_payload(name, &json!({"hostname": hostname, "guid": "a1".repeat(16)}).into()).is_ok()
            };
            let verdicts = [
                clean_name(&name).is_ok(),
                StoreId::new(StoreKind::Vault, &name).is_ok(),
                PipelineId::new(DiscovererKind::Http, &name).is_ok(),
                vnode(name.as_str(), "kiln"),
                vnode("kiln", name.as_str()),
            ];
            assert_eq!(verdicts, [fits; 5]);
        }
    }
}
