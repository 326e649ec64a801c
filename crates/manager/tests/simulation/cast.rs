//! The few things that there are, so that they often collide, and their configurations.

use gleaner_config::{Node, StoreId};
use gleaner_manager::JobSpec;
use serde_json::{Value, json};

pub(crate) const PLUGIN: &str = "p";
pub(crate) const MODULES: [&str; 3] = ["kiln", "kiln_a", SINGLE];
pub(crate) const SINGLE: &str = "solo";

/// A job, a virtual node or a secret store.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Thing {
    pub(crate) id: &'static str,
    /// Empty unless it is a job.
    pub(crate) module: &'static str,
    pub(crate) name: &'static str,
    /// What only one thing can hold at a time.
    pub(crate) full_name: &'static str,
}

/// The last two have one full name.
pub(crate) const JOBS: [Thing; 5] = [
    Thing { id: "p:collector:kiln:east", module: "kiln", name: "east", full_name: "kiln_east" },
    Thing { id: "p:collector:kiln:kiln", module: "kiln", name: "kiln", full_name: "kiln" },
    Thing { id: "p:collector:solo", module: SINGLE, name: SINGLE, full_name: SINGLE },
    Thing { id: "p:collector:kiln:a_b", module: "kiln", name: "a_b", full_name: "kiln_a_b" },
    Thing { id: "p:collector:kiln_a:b", module: "kiln_a", name: "b", full_name: "kiln_a_b" },
];

pub(crate) const VNODES: [Thing; 2] = [
    Thing { id: "p:vnode:v1", module: "", name: "v1", full_name: "v1" },
    Thing { id: "p:vnode:v2", module: "", name: "v2", full_name: "v2" },
];

pub(crate) const STORES: [Thing; 2] = [
    Thing { id: "p:secretstore:vault:s1", module: "", name: "s1", full_name: "vault:s1" },
    Thing { id: "p:secretstore:aws-sm:s2", module: "", name: "s2", full_name: "aws-sm:s2" },
];

/// The stores that a job can name.
pub(crate) const STORE_SETS: [&[Thing]; 4] = [&[], &[STORES[0]], &[STORES[1]], &STORES];

impl Thing {
    pub(crate) fn of(spec: &JobSpec) -> Self {
        JOBS.into_iter().find(|job| job.module == spec.module && job.name == spec.name).expect("a job of the cast")
    }

    pub(crate) fn store(id: &StoreId) -> Self {
        STORES.into_iter().find(|store| store.full_name == id.to_string()).expect("a store of the cast")
    }

    pub(crate) fn is_job(self) -> bool {
        !self.module.is_empty()
    }

    pub(crate) fn is_vnode(self) -> bool {
        VNODES.contains(&self)
    }

    pub(crate) fn is_store(self) -> bool {
        STORES.contains(&self)
    }

    /// The id that `add` is sent to.
    pub(crate) fn template(self) -> &'static str {
        self.id.rsplit_once(':').filter(|_| self.module != SINGLE).map_or(self.id, |(template, _)| template)
    }

    pub(crate) fn guid(self) -> String {
        format!("{:0>32}", &self.name[1..])
    }
}

/// One configuration. No two have one revision, so whatever runs can be traced to the file or call that it came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Config {
    pub(crate) revision: u32,
    pub(crate) is_valid: bool,
    pub(crate) vnode: Option<Thing>,
    pub(crate) stores: &'static [Thing],
    pub(crate) retry: Option<u32>,
}

impl Config {
    pub(crate) fn of(spec: &JobSpec) -> Self {
        let vnode = VNODES.into_iter().find(|vnode| Some(vnode.name) == spec.vnode.as_deref());
        Self { vnode, retry: spec.autodetection_retry, ..Self::read(&spec.options) }
    }

    /// All of a store's configuration, or a job's less its common keys.
    pub(crate) fn read(options: &Node) -> Self {
        let option = |key| options.get(key).and_then(Node::as_str);
        let is_named = |stores: &&[Thing]| references(stores).as_deref() == option("password");
        Self {
            revision: option("revision").and_then(|text| text.parse().ok()).expect("options arrive as written"),
            is_valid: option("flaw").is_none(),
            vnode: None,
            stores: STORE_SETS.into_iter().find(is_named).expect("references arrive as written"),
            retry: None,
        }
    }

    pub(crate) fn document(self, thing: Thing) -> Value {
        let revision = self.revision.to_string();
        if thing.is_vnode() {
            let guid = if self.is_valid { thing.guid() } else { "no guid".to_owned() };
            return json!({ "guid": guid, "labels": { "revision": revision } });
        }
        let keys = [
            ("revision", Some(json!(revision))),
            ("flaw", (!self.is_valid).then(|| json!("wrong type"))),
            ("vnode", self.vnode.map(|vnode| json!(vnode.name))),
            ("password", references(self.stores).map(Value::from)),
            ("autodetection_retry", self.retry.map(Value::from)),
        ];
        keys.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
    }
}

fn references(stores: &[Thing]) -> Option<String> {
    (!stores.is_empty()).then(|| stores.iter().map(|store| format!("${{store:{}:key}}", store.full_name)).collect())
}
