//! What all requests to Vault share.

use gleaner_config::Secret;
use gleaner_net::{Answer, ApiUrl, Call};
use serde_json::Value;

use crate::provider::step::json_of;

/// The code of a refusal that says no more than this. Older versions give it for an unknown token too.
pub(super) const PERMISSION_DENIED: &str = "permission denied";

#[derive(Clone)]
pub(super) struct Api {
    pub(super) base: ApiUrl,
    pub(super) namespace: String,
}

impl Api {
    pub(super) fn at(&self, path: &str) -> ApiUrl {
        self.base.join(["v1"]).join(path.split('/'))
    }

    /// Puts `call` in the store's namespace.
    pub(super) fn anonymous(&self, call: Call) -> Call {
        // A Vault Agent or Proxy can be set to turn away requests without this.
        let call = call.header("x-vault-request", "true");
        if self.namespace.is_empty() { call } else { call.header("x-vault-namespace", &self.namespace) }
    }

    pub(super) fn signed(&self, call: Call, token: &Secret) -> Call {
        self.anonymous(call).header("x-vault-token", token.expose())
    }
}

/// Vault has no error codes, but its shortest messages serve as such. Several may come as one bulleted text.
pub(super) fn codes(answer: &Answer) -> Vec<String> {
    let body = json_of(answer);
    let texts = body["errors"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let lines = texts.flat_map(str::lines).map(|line| line.trim().trim_start_matches("* "));
    let mut codes = Vec::from_iter(lines.filter(|line| !line.is_empty() && !line.ends_with(" occurred:")));
    if codes.iter().any(|code| *code != PERMISSION_DENIED) {
        codes.retain(|code| *code != PERMISSION_DENIED);
    }
    // The 404 for a version of KV 2 that is gone comes with that version's metadata.
    let version = &body["data"]["metadata"];
    codes.extend((version["destroyed"] == true).then_some("destroyed"));
    codes.extend(version["deletion_time"].as_str().filter(|time| !time.is_empty()).map(|_| "deleted"));
    codes.into_iter().map(str::to_owned).collect()
}
