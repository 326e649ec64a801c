//! Where AWS credentials come from.

use std::time::Duration;

use gleaner_config::Secret;
use gleaner_net::{ApiUrl, Call};
use serde::Deserialize;

use crate::provider::ProviderError;
use crate::provider::error::Verdict::{Denied, Failed};
use crate::provider::key::is_name;
use crate::provider::link::Link;
use crate::provider::session::{Grant, Login};
use crate::provider::step::Sign::Status;
use crate::provider::step::{Step, until};

const TASK_PATH: &str = "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI";

const TASK: Step = Step {
    doing: "get the ECS task's credentials",
    codes: |_| Vec::new(),
    rules: &[(Status(400), Failed, NO_TASK_ROLE), (Status(404), Failed, NO_TASK_ROLE)],
};

const NO_TASK_ROLE: &str = "check that the task has a role";

const INSTANCE: Step = Step {
    doing: "get the EC2 instance's credentials",
    codes: |_| Vec::new(),
    rules: &[
        (Status(401), Denied, "the metadata service refused its own session token"),
        (Status(403), Failed, "turn the instance's metadata service on"),
        (Status(404), Failed, "attach a role to the instance"),
    ],
};

pub(super) enum Source {
    Environment,
    /// The base URL, to which a variable adds the rest.
    Task(String),
    Instance(ApiUrl),
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Credentials {
    pub(super) access_key_id: Secret,
    pub(super) secret_access_key: Secret,
    pub(super) token: Option<Secret>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Temporary {
    #[serde(flatten)]
    credentials: Credentials,
    expiration: Option<String>,
}

impl Login for Source {
    type Credential = Credentials;

    async fn log_in(&self, link: &Link) -> Result<Grant<Credentials>, ProviderError> {
        match self {
            Self::Environment => from_environment(link),
            Self::Task(base) => temporary(link, &TASK, Call::get(task_address(link, base)?)).await,
            Self::Instance(base) => from_instance(link, base).await,
        }
    }
}

fn from_environment(link: &Link) -> Result<Grant<Credentials>, ProviderError> {
    let credential = Credentials {
        access_key_id: Secret::new(required(link, "AWS_ACCESS_KEY_ID")?),
        secret_access_key: Secret::new(required(link, "AWS_SECRET_ACCESS_KEY")?),
        token: link.variable("AWS_SESSION_TOKEN").map(Secret::new),
    };
    Ok(Grant { credential, life: Duration::ZERO, renewable: false })
}

fn task_address(link: &Link, base: &str) -> Result<ApiUrl, ProviderError> {
    let path = required(link, TASK_PATH)?;
    if !path.starts_with('/') || path.starts_with("//") || path.contains('#') {
        return Err(TASK.failed(format_args!("`{TASK_PATH}` must be a path that starts with one `/`")));
    }
    Ok(ApiUrl::parse("ecs_endpoint", &format!("{base}{path}"))?.direct())
}

/// Version 2 of the metadata service: a session token, the role's name, and then its credentials.
async fn from_instance(link: &Link, base: &ApiUrl) -> Result<Grant<Credentials>, ProviderError> {
    let text = |body| String::from_utf8(body).map(|text| text.trim().to_owned()).map_err(|_| INSTANCE.malformed());
    let open = Call::put(base.join(["latest", "api", "token"])).header("x-aws-ec2-metadata-token-ttl-seconds", "21600");
    let session = Secret::new(text(link.ask(&INSTANCE, open).await?)?);

    let roles = base.join(["latest", "meta-data", "iam", "security-credentials"]);
    let get = |role: &str| Call::get(roles.join([role])).header("x-aws-ec2-metadata-token", session.expose());
    let role = text(link.ask(&INSTANCE, get("")).await?)?;
    if role.len() > 64 || !is_name(&role, "_+=,.@-") {
        return Err(INSTANCE.failed("the metadata service names no valid role; attach one to the instance"));
    }
    temporary(link, &INSTANCE, get(&role)).await
}

/// Credentials that do not say when they expire are not kept.
async fn temporary(link: &Link, step: &Step, call: Call) -> Result<Grant<Credentials>, ProviderError> {
    let Temporary { credentials, expiration } = link.ask_json(step, call).await?;
    if credentials.access_key_id.is_empty() || credentials.secret_access_key.is_empty() {
        return Err(step.malformed());
    }
    let life = expiration.and_then(|date| date.parse().ok()).map(until).unwrap_or_default();
    Ok(Grant { credential: credentials, life, renewable: false })
}

fn required(link: &Link, name: &str) -> Result<String, ProviderError> {
    let unset =
        || ProviderError::new(format_args!("`{name}` is not set for the plugin; set it, or change `auth_mode`"));
    link.variable(name).ok_or_else(unset)
}
