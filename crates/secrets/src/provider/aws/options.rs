//! The options of an `aws-sm` store.

use std::sync::LazyLock;

use gleaner_config::{Address, Decoder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Aws;
use super::login::Source;
use crate::provider::key::is_name;
use crate::provider::options::{Options, Transport, base_url, or_default, require};
use crate::provider::session::Session;
use crate::provider::{Invalid, Service};

/// A store that reads from AWS Secrets Manager.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(title = "AWS Secrets Manager", extend("required" = ["auth_mode", "region"]))]
pub(in crate::provider) struct AwsOptions {
    /// Where credentials come from: the environment, the ECS task's role, or the EC2 instance's role.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Mode")]
    auth_mode: Option<Mode>,
    /// The region of the secrets, such as `eu-west-1`.
    region: String,
    /// The API's address. Empty means the region's public one.
    endpoint: Address,
    /// The address of ECS's credential service. Empty means `http://169.254.170.2`.
    ecs_endpoint: Address,
    /// The address of EC2's metadata service. Empty means `http://169.254.169.254`.
    imds_endpoint: Address,
    #[serde(flatten)]
    transport: Transport,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
enum Mode {
    Env,
    Ecs,
    Imds,
}

impl Options for AwsOptions {
    const MODE: &str = "auth_mode";

    fn decoder() -> &'static Decoder<Self> {
        static DECODER: LazyLock<Decoder<AwsOptions>> = LazyLock::new(Decoder::new);
        &DECODER
    }

    fn transport(&self) -> &Transport {
        &self.transport
    }

    fn into_service(self) -> Result<Service, Invalid> {
        let Self { region, .. } = self;
        require("region", &region)?;
        if !is_name(&region, "-") {
            return Err(Invalid::new("region", "may hold only letters, digits and `-`, as `eu-west-1` does"));
        }
        let source = match self.auth_mode {
            None => return Err(Invalid::new("auth_mode", "is not set; use `env`, `ecs` or `imds`")),
            Some(Mode::Env) => Source::Environment,
            Some(Mode::Ecs) => {
                let base = or_default(self.ecs_endpoint.expose(), "http://169.254.170.2");
                base_url("ecs_endpoint", base)?;
                Source::Task(base.trim_end_matches('/').to_owned())
            }
            Some(Mode::Imds) => {
                let base = or_default(self.imds_endpoint.expose(), "http://169.254.169.254");
                Source::Instance(base_url("imds_endpoint", base)?.direct())
            }
        };
        let country = if region.starts_with("cn-") { ".cn" } else { "" };
        let public = format!("https://secretsmanager.{region}.amazonaws.com{country}");
        let address = base_url("endpoint", or_default(self.endpoint.expose(), &public))?;
        Ok(Service::Aws(Box::new(Aws { address, region, session: Session::new(source) })))
    }
}
