//! The documents behind the dashboard's form: what a module says about its options, joined with the common keys.

use gleaner_config::{DiscovererKind, Pipeline, Rule, StoreKind, Vnode};
use serde_json::{Map, Value, json};

use crate::spec::DEFAULT_PRIORITY;
use crate::{Failure, JobSpec, ModuleSpec, Settings};

const DIALECT: &str = "http://json-schema.org/draft-07/schema#";

/// The answer to `schema`, given the JSON Schema of the module's own options.
pub(crate) fn schema(
    module: &str,
    spec: &ModuleSpec,
    settings: &Settings,
    own: Value,
    failure: Option<&Failure>,
) -> Value {
    let mut schema = into_map(own);
    let mut properties = into_map(common_properties(settings.interval(None, spec)));
    if !spec.has_functions {
        properties.shift_remove("function_only");
    }
    properties.extend(schema.get_mut("properties").map(Value::take).map(into_map).unwrap_or_default());
    schema.insert("properties".to_owned(), properties.into());
    form(
        schema,
        format!("A job of the {module} module"),
        failure.map(|it| format!("This job has failed: {}", it.reason)),
    )
}

/// The same for a store.
pub(crate) fn store_schema(kind: StoreKind, own: Value, failure: Option<Failure>) -> Value {
    form(into_map(own), format!("A {kind} store"), failure.map(|it| format!("This store has failed: {}", it.reason)))
}

/// The same for a pipeline, given the JSON Schema of its discoverer's options.
pub(crate) fn pipeline_schema(kind: DiscovererKind, own: Value, failure: Option<Failure>) -> Value {
    let mut own = into_map(own);
    own.shift_remove("$schema");
    let mut schema = into_map(json!({ "required": ["discoverer", "services"] }));
    // Links lead from the root.
    schema.extend(own.shift_remove_entry("definitions"));
    let (discoverer, name) =
        (json!({ "title": "Discoverer", "type": "object", "properties": { kind.name(): own } }), kind.name());
    schema.insert(
        "properties".to_owned(),
        json!({ "discoverer": discoverer, "services": rules_schema(), "shard": shard_schema() }),
    );
    let mut form = form(
        schema,
        format!("A {name} pipeline"),
        failure.map(|it| format!("This pipeline has failed: {}", it.reason)),
    );
    let area = json!({ "ui:widget": "textarea" });
    form["uiSchema"]["services"] = json!({ "items": { "match": area, "config_template": area } });
    form
}

/// The answer to `get` or `userconfig` of a pipeline, given its discoverer's options.
pub(crate) fn pipeline(Pipeline { id, rules, shard, .. }: &Pipeline, own: Value) -> Value {
    let rule = |Rule { id, condition, template }: &Rule| {
        given(
            json!({ "id": id, "match": condition.as_str(), "config_template": template.as_ref().map(|it| it.as_str()) }),
        )
    };
    given(json!({
        "name": id.name,
        "discoverer": { id.kind.name(): own },
        "services": rules.iter().map(rule).collect::<Value>(),
        "shard": shard.map(|shard| given(json!({ "replicas": shard.replicas, "index": shard.index }))),
    }))
}

fn rules_schema() -> Value {
    let text = |title, description| json!({ "title": title, "description": description, "type": "string" });
    let properties = json!({
        "id": text("Id", "Names the rule in the log. It is also the module of its jobs, unless they name one."),
        "match": text("Match", "A template that gives `true` for the targets that this rule is for."),
        "config_template": text("Jobs", "A template that gives a job, or a list of them, as YAML. Leave it empty to ignore the target."),
    });
    json!({
        "title": "Rules",
        "description": "Each target goes through these, from the top.",
        "type": "array",
        "minItems": 1,
        "items": { "type": "object", "properties": properties, "required": ["id", "match"] },
    })
}

fn shard_schema() -> Value {
    let number = |title, description, minimum| json!({ "title": title, "description": description, "type": "integer", "minimum": minimum });
    let properties = json!({
        "replicas": number("Replicas", "How many plugins split the targets among them.", 1),
        "index": number("Index", "Which of them this is, from 0. Leave it empty for the number at the end of the host's name.", 0),
    });
    json!({ "title": "Sharding", "type": "object", "properties": properties })
}

/// A map less its nulls.
fn given(map: Value) -> Value {
    into_map(map).into_iter().filter(|(_, value)| !value.is_null()).collect()
}

/// The protocol has no room for the reason why an object has failed, so that heads its form.
fn form(mut schema: Map<String, Value>, title: String, trouble: Option<String>) -> Value {
    schema.extend(into_map(json!({ "$schema": DIALECT, "title": title, "type": "object" })));
    schema.extend(trouble.map(|trouble| ("description".to_owned(), trouble.into())));
    let mut hints = into_map(json!({ "uiOptions": { "fullPage": true } }));
    let schema = Value::from(schema);
    hints.extend(password_hints(&schema, &schema, 3));
    json!({ "jsonSchema": schema, "uiSchema": hints })
}

/// Has the form hide the credentials in what `schema` describes. `links` bounds the way through a type that holds itself.
fn password_hints(schema: &Value, root: &Value, links: u8) -> Map<String, Value> {
    if let Some(link) = schema["allOf"][0].get("$ref").or(schema.get("$ref")).and_then(Value::as_str) {
        let linked = link.strip_prefix('#').and_then(|link| root.pointer(link)).zip(links.checked_sub(1));
        return linked.map(|(schema, links)| password_hints(schema, root, links)).unwrap_or_default();
    }
    if schema["format"] == "password" {
        return into_map(json!({ "ui:widget": "password" }));
    }
    let properties = schema["properties"].as_object().into_iter().flatten().map(|(key, part)| (&**key, part));
    let parts = properties.chain(schema.get("items").map(|items| ("items", items)));
    let hints =
        parts.map(|(key, part)| (key, password_hints(part, root, links))).filter(|(_, hints)| !hints.is_empty());
    hints.map(|(key, hints)| (key.to_owned(), hints.into())).collect()
}

/// The answer to `get`, given the job's own options.
pub(crate) fn config(spec: &JobSpec, own: Value) -> Value {
    let mut config = into_map(json!({
        "update_every": spec.update_every,
        "autodetection_retry": spec.autodetection_retry,
        "priority": spec.priority,
        "labels": spec.labels,
        "vnode": spec.vnode,
        "function_only": spec.function_only.then_some(true),
    }));
    config.retain(|_, value| !value.is_null());
    // A module may have a `vnode` of its own, whose default must not hide a name.
    config.extend(into_map(own).into_iter().filter(|(key, _)| key != "vnode" || spec.vnode.is_none()));
    config.into()
}

/// The answer to `userconfig`: a file that runs this job.
pub(crate) fn file(spec: &JobSpec, own: Value) -> Value {
    let mut job = into_map(json!({ "name": spec.name }));
    job.extend(into_map(config(spec, own)).into_iter().filter(|(_, value)| !value.is_null()));
    json!({ "jobs": [job] })
}

pub(crate) fn vnode(Vnode { name, hostname, guid, labels, .. }: &Vnode) -> Value {
    json!({ "name": name, "hostname": hostname, "guid": guid, "labels": labels })
}

pub(crate) fn vnode_schema() -> Value {
    let properties = json!({
        "hostname": {
            "title": "Hostname",
            "description": "What the dashboard calls the node. Leave it empty to use the name.",
            "type": "string",
        },
        "guid": {
            "title": "GUID",
            "description": "A new UUID, such as `uuidgen` prints. The node's history is kept under it.",
            "type": "string",
        },
        "labels": {
            "title": "Labels",
            "description": "Labels for the node.",
            "type": ["object", "null"],
            "additionalProperties": { "type": "string" },
        },
    });
    json!({
        "jsonSchema": {
            "$schema": DIALECT,
            "title": "A virtual node",
            "type": "object",
            "properties": properties,
            "required": ["guid"],
        },
        "uiSchema": { "uiOptions": { "fullPage": true } },
    })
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
            "description": "The name of the virtual node that the job's charts belong to.",
            "type": "string",
        },
        "function_only": {
            "title": "Functions only",
            "description": "Serve the module's Functions, and collect nothing.",
            "type": "boolean",
        },
    })
}

fn into_map(value: Value) -> Map<String, Value> {
    if let Value::Object(map) = value { map } else { Map::new() }
}
