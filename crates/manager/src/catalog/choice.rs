//! Which job the caller of a shared Function has asked for.

use gleaner_wire::control::{Call, Reply};
use serde_json::Value;

use crate::route::refusal;

const KEY: &str = "__job";

/// Looks among the arguments, then in the payload's `selections`, then in the payload itself.
pub(super) fn job(call: &Call) -> Result<Option<String>, Reply> {
    let payload = call.payload.as_ref().map(|payload| serde_json::from_slice::<Value>(&payload.body));
    let payload = payload.transpose().map_err(|_| refusal(400, "the payload is not JSON"))?.unwrap_or_default();

    let pairs = call.args.iter().filter_map(|arg| arg.split_once(':').or_else(|| arg.split_once('=')));
    let argued = pairs.rev().find(|(key, _)| *key == KEY).map_or("", |(_, names)| names).split(',').collect();
    let places = [argued, strings(&payload["selections"][KEY]), strings(&payload[KEY])];
    for mut names in places {
        names.retain(|name| !name.is_empty());
        match names[..] {
            [] => {}
            [name] => return Ok(Some(name.to_owned())),
            [_, _, ..] => return Err(refusal(400, format_args!("`{KEY}` takes one job"))),
        }
    }
    Ok(None)
}

fn strings(value: &Value) -> Vec<&str> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().filter_map(Value::as_str).collect()
}
