mod access;
mod cluster;
mod following;
mod targets;

use serde_json::{Value, json};

fn pods() -> Value {
    json!({"k8s": [{"role": "pod"}]})
}

fn pod(name: &str) -> Value {
    pod_with(name, json!({"name": "main"}))
}

fn pod_with(name: &str, container: Value) -> Value {
    let metadata = json!({"name": name, "namespace": "shop"});
    json!({"metadata": metadata, "spec": {"containers": [container]}, "status": {"podIP": "127.0.0.1"}})
}
