//! The names of jobs.

use crate::diagnostic::Error;

/// Makes a written name fit for ids: each run of white space, of `.` or of `:` becomes one `_`.
///
/// A name that holds `=`, a quote, a backslash, a control character or a space outside ASCII is refused.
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
    Ok(name)
}

/// A job's identity, which also starts the ids of its charts: `nginx_local`, or `nginx` for a job named after its
/// module.
pub fn full_name(module: &str, name: &str) -> String {
    if name == module { module.into() } else { format!("{module}_{name}") }
}
