//! Getting a token for a role, and renewing it.

use std::time::Duration;

use gleaner_config::Secret;
use gleaner_net::{ApiUrl, Call};
use serde::Deserialize;
use serde_json::{Value, json};

use super::SEALED;
use super::api::{Api, PERMISSION_DENIED, codes};
use crate::provider::ProviderError;
use crate::provider::error::Verdict::Denied;
use crate::provider::link::Link;
use crate::provider::session::{Grant, Login, doubled};
use crate::provider::step::Sign::{Code, Status};
use crate::provider::step::Step;

const APPROLE: Step = Step {
    doing: "log in to Vault",
    codes,
    rules: &[
        SEALED,
        (Code(PERMISSION_DENIED), Denied, "check `mount` and `namespace`, and that the role is not locked out"),
        (Status(400), Denied, "check `role_id`, and that the secret id is right and has not expired or been used up"),
        (Status(403), Denied, "check `mount` and `namespace`, and that the role allows this machine"),
    ],
};

const KUBERNETES: Step = Step {
    doing: "log in to Vault",
    codes,
    rules: &[
        SEALED,
        (Status(400), Denied, "check `role` and `token_file`"),
        (Status(403), Denied, "check `mount` and `namespace`, and that the role is bound to this service account"),
    ],
};

const RENEW: Step = Step {
    doing: "renew the Vault token",
    codes,
    rules: &[
        (Status(400), Denied, "it is not renewable"),
        (Status(403), Denied, "it has ended, or may not be renewed"),
    ],
};

pub(super) struct RoleLogin {
    pub(super) api: Api,
    pub(super) address: ApiUrl,
    pub(super) identity: Identity,
}

pub(super) enum Identity {
    AppRole { role_id: Secret, secret_id: Secret, secret_id_file: String },
    Kubernetes { role: String, token_file: String },
}

#[derive(Deserialize)]
struct Reply {
    auth: Lease,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Lease {
    client_token: Secret,
    lease_duration: u64,
    renewable: bool,
}

impl Identity {
    async fn proof(&self, link: &Link) -> Result<(&'static Step, Value), ProviderError> {
        Ok(match self {
            Self::AppRole { role_id, secret_id, secret_id_file } => {
                let mut proof = json!({ "role_id": role_id });
                if !secret_id_file.is_empty() {
                    proof["secret_id"] = json!(link.read("mode_approle.secret_id_file", secret_id_file).await?);
                } else if !secret_id.is_empty() {
                    proof["secret_id"] = json!(secret_id);
                }
                (&APPROLE, proof)
            }
            Self::Kubernetes { role, token_file } => {
                let jwt = link.read("mode_kubernetes.token_file", token_file).await?;
                (&KUBERNETES, json!({ "role": role, "jwt": jwt }))
            }
        })
    }
}

impl Login for RoleLogin {
    type Credential = Secret;

    const MARGIN: Duration = Duration::MAX;

    /// By default Vault locks a role for all its clients after five denials, and forgets them after 15 quiet minutes.
    fn pause_after(&self, last: Duration) -> Duration {
        match self.identity {
            Identity::AppRole { .. } => Duration::from_secs(if last.is_zero() { 10 } else { 16 * 60 }),
            Identity::Kubernetes { .. } => doubled(last),
        }
    }

    async fn log_in(&self, link: &Link) -> Result<Grant<Secret>, ProviderError> {
        let (step, proof) = self.identity.proof(link).await?;
        let Reply { auth } = link.ask_json(step, self.api.anonymous(post(self.address.clone(), &proof))).await?;
        if auth.client_token.is_empty() {
            return Err(step.failed("the answer holds no token; check that the role needs no second factor"));
        }
        let (life, renewable) = match auth.lease_duration {
            0 => (Duration::MAX, false),
            seconds => (Duration::from_secs(seconds), auth.renewable),
        };
        Ok(Grant { credential: auth.client_token, life, renewable })
    }

    async fn renew(&self, link: &Link, token: &Secret) -> Result<Option<Duration>, ProviderError> {
        let call = post(self.api.at("auth/token/renew-self"), &json!({}));
        match link.ask_json(&RENEW, self.api.signed(call, token)).await {
            Ok(Reply { auth }) => Ok(Some(Duration::from_secs(auth.lease_duration))),
            Err(error) if error.is_denied() => Ok(None),
            Err(error) => Err(error),
        }
    }
}

fn post(address: ApiUrl, body: &Value) -> Call {
    Call::post(address, body.to_string()).header("content-type", "application/json")
}
