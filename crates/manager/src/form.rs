//! The documents behind the dashboard's form: what a module says about its options, joined with the common keys.

use serde_json::{Map, Value, json};

use crate::JobSpec;
use crate::spec::DEFAULT_PRIORITY;

/// The answer to `schema`, given the JSON Schema of the module's own options.
pub(crate) fn schema(module: &str, update_every: u32, own: Value) -> Value {
    let mut schema = into_map(own);
    let mut properties = into_map(common_properties(update_every));
    properties.extend(schema.get_mut("properties").map(Value::take).map(into_map).unwrap_or_default());

    let mut hints = into_map(json!({ "uiOptions": { "fullPage": true } }));
    let secrets = properties.iter().filter(|(_, property)| property["format"] == "password");
    hints.extend(secrets.map(|(key, _)| (key.clone(), json!({ "ui:widget": "password" }))));

    schema.extend(into_map(json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": format!("A job of the {module} module"),
        "type": "object",
        "properties": properties,
    })));
    json!({ "jsonSchema": schema, "uiSchema": hints })
}

/// The answer to `get`, given the job's own options.
pub(crate) fn config(spec: &JobSpec, own: Value) -> Value {
    let mut config = into_map(json!({
        "update_every": spec.update_every,
        "autodetection_retry": spec.autodetection_retry,
        "priority": spec.priority,
        "labels": spec.labels,
        "vnode": spec.vnode,
    }));
    config.retain(|_, value| !value.is_null());
    config.extend(into_map(own));
    config.into()
}

/// `autodetection_retry` has no default, because a form that filled in 0 would turn retries off.
fn common_properties(update_every: u32) -> Value {
    json!({
        "update_every": {
            "title": "Update every",
            "description": "Seconds between collections.",
            "type": "integer",
            "minimum": 1,
            "default": update_every,
        },
        "autodetection_retry": {
            "title": "Retry every",
            "description": "Seconds between tries of a failed check. 0 means never. Leave it empty for growing pauses.",
            "type": "integer",
            "minimum": 0,
        },
        "priority": {
            "title": "Priority",
            "description": "Charts with a lower number come first on the dashboard.",
            "type": "integer",
            "minimum": 1,
            "default": DEFAULT_PRIORITY,
        },
        "labels": {
            "title": "Labels",
            "description": "Labels for all of the job's charts.",
            "type": "object",
            "additionalProperties": { "type": "string" },
        },
        "vnode": {
            "title": "Virtual node",
            "description": "Not supported by this version: a job that names one fails.",
            "type": "string",
        },
    })
}

fn into_map(value: Value) -> Map<String, Value> {
    if let Value::Object(map) = value { map } else { Map::new() }
}
