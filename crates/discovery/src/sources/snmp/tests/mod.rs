mod agent;
mod cache;
mod options;
mod scan;

use serde_json::{Value, json};

use crate::sources::trial::file;

fn community() -> Value {
    json!({"name": "old", "community": "pottery"})
}

/// Scans `subnet` once with each credential. `more` has further options.
fn scan(subnet: &str, credentials: &[Value], more: Value, shown: &str) -> Value {
    let networks: Vec<_> = credentials.iter().map(|it| json!({"subnet": subnet, "credential": it["name"]})).collect();
    let options = json!({"credentials": credentials, "networks": networks, "rescan_interval": -1, "timeout": 20});
    file(json!({"snmp": with(options, more)}), shown)
}

fn with(mut map: Value, mut more: Value) -> Value {
    map.as_object_mut().unwrap().append(more.as_object_mut().unwrap());
    map
}
