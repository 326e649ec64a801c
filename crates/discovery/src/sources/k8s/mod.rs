//! The pods and services of a Kubernetes cluster.
//!
//! ```text
//! access, kubeconfig ─► api ─► pages, then events ─► objects ─► targets (and env) ─► sink
//! ```
//!
//! A [feed](Follower) keeps no object. It turns each into a group as it passes, and the sink remembers a hash.

mod access;
mod api;
mod env;
mod events;
mod feed;
mod kubeconfig;
mod objects;
mod pace;
mod scope;
mod targets;

use gleaner_config::{Address, PipelineId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::api::Api;
use self::feed::Follower;
use self::scope::Scope;
use self::targets::Wanted;
use super::Discoverer;
use crate::rules::Rules;
use crate::{Error, Process, Surroundings};

/// One kind of object to follow, and which of them.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Entry {
    /// The kind of object.
    role: Role,
    /// The namespaces to look in. Empty means all, which takes a ClusterRole.
    #[serde(default)]
    namespaces: Vec<String>,
    /// Narrows the objects down, in the API server.
    #[serde(default)]
    selector: Selector,
    /// What only the role `pod` has.
    #[serde(default)]
    pod: PodOptions,
    /// Has no effect. The address comes from the service account or the kubeconfig.
    #[serde(default, skip_serializing_if = "Address::is_empty")]
    api_server: Address,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Role {
    Pod,
    Service,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
struct Selector {
    /// A label selector, such as `app=web,tier!=test`.
    label: String,
    /// A field selector, such as `status.phase=Running`.
    field: String,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
struct PodOptions {
    /// Only the pods on the node that the variable `MY_NODE_NAME` names.
    local_mode: bool,
}

pub(crate) struct Kubernetes {
    scopes: Vec<Scope>,
}

impl Discoverer for Kubernetes {
    type Options = Vec<Entry>;
    type Feed = Follower;

    fn new(entries: Vec<Entry>, process: &dyn Process) -> Result<Self, Error> {
        if entries.is_empty() {
            return Err(Error::new("`k8s` needs a list of at least one entry, such as `- role: pod`"));
        }
        let mut scopes = Vec::new();
        for entry in entries {
            scopes.extend(Scope::all_of(entry, process)?);
        }
        Ok(Self { scopes })
    }

    fn fields(&self) -> Vec<&'static str> {
        let mut fields: Vec<_> = self.scopes.iter().flat_map(|scope| targets::fields(scope.role)).copied().collect();
        fields.sort_unstable();
        fields.dedup();
        fields
    }

    fn feeds(&self, _: &PipelineId, rules: &Rules, surroundings: &Surroundings) -> Vec<Follower> {
        let wanted = Wanted::by(rules);
        self.scopes.iter().map(|scope| Follower::new(scope.clone(), wanted, surroundings.clone())).collect()
    }

    async fn test(&self, surroundings: &Surroundings) -> Result<bool, Error> {
        let api = Api::connect(surroundings).await?;
        for scope in &self.scopes {
            scope.try_out(&api).await?;
        }
        Ok(true)
    }
}

#[cfg(test)]
mod tests;
