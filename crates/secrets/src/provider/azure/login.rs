//! Getting a token from Microsoft Entra ID.

use gleaner_config::Secret;
use gleaner_net::{ApiUrl, Call};

use super::cli;
use crate::provider::ProviderError;
use crate::provider::error::Verdict::{Denied, Failed, Throttled};
use crate::provider::key::is_name;
use crate::provider::link::Link;
use crate::provider::oauth::Token;
use crate::provider::session::{Grant, Login};
use crate::provider::step::Sign::{Code, Status};
use crate::provider::step::{Step, codes_at};

pub(super) const TENANT_RULE: &str = "may hold only letters, digits, `.` and `-`";

const APPLICATION: Step = Step {
    doing: "log in to Microsoft Entra ID",
    codes: |answer| {
        let numbered = codes_at(answer, &["/error_codes/0"]).into_iter().map(|number| format!("AADSTS{number}"));
        numbered.chain(codes_at(answer, &["/error"])).collect()
    },
    rules: &[
        (Code("AADSTS7000215"), Denied, "the client secret is wrong; give its value, not its id"),
        (Code("AADSTS7000222"), Denied, "the client secret has expired"),
        (Code("AADSTS700016"), Denied, "the tenant has no application with this client id"),
        (Code("AADSTS90002"), Denied, "there is no such tenant; check its id and `authority_host`"),
        (Code("invalid_scope"), Failed, "check `scope`"),
        (Code("invalid_resource"), Failed, "check `scope`"),
        (Code("temporarily_unavailable"), Throttled, "the service is busy"),
        (Code("invalid_client"), Denied, CHECK_APPLICATION),
        (Code("unauthorized_client"), Denied, CHECK_APPLICATION),
        (Status(400), Denied, CHECK_APPLICATION),
        (Status(401), Denied, CHECK_APPLICATION),
    ],
};

const CHECK_APPLICATION: &str = "check the tenant, the client id, and the client's secret or federated credential";

const MANAGED: Step = Step {
    doing: "get a token for the managed identity",
    codes: |_| Vec::new(),
    rules: &[
        (Status(400), Denied, "assign an identity to this machine, and check the client id"),
        (Status(401), Denied, "check `IDENTITY_HEADER`"),
        (Status(404), Throttled, "the metadata service is being updated, or this machine is not Azure's"),
        (Status(410), Throttled, "the metadata service is being updated"),
        (Status(500), Throttled, "the metadata service has a passing fault"),
    ],
};

pub(super) struct Entra {
    pub(super) identity: Identity,
    pub(super) scope: String,
    /// `None` leaves it to the environment.
    pub(super) authority: Option<ApiUrl>,
    pub(super) imds: ApiUrl,
}

pub(super) enum Identity {
    Application { tenant_id: String, client_id: String, client_secret: Secret },
    Managed { client_id: Option<String> },
    Any,
}

type Granted = Result<Grant<Secret>, ProviderError>;

impl Login for Entra {
    type Credential = Secret;

    async fn log_in(&self, link: &Link) -> Granted {
        match &self.identity {
            Identity::Application { tenant_id, client_id, client_secret } => {
                self.application(link, tenant_id, client_id, &[("client_secret", client_secret.expose())]).await
            }
            Identity::Managed { client_id } => self.managed(link, client_id.as_deref()).await,
            Identity::Any => self.any(link).await,
        }
    }
}

impl Entra {
    /// An identity that the environment describes is the only one tried, so that a slip does not give another.
    async fn any(&self, link: &Link) -> Granted {
        let client_id = link.variable("AZURE_CLIENT_ID");
        if let (Some(tenant_id), Some(client_id)) = (link.variable("AZURE_TENANT_ID"), &client_id) {
            if !is_tenant(&tenant_id) {
                return Err(APPLICATION.failed(format_args!("`AZURE_TENANT_ID` {TENANT_RULE}")));
            }
            if let Some(secret) = link.variable("AZURE_CLIENT_SECRET") {
                return self.application(link, &tenant_id, client_id, &[("client_secret", &secret)]).await;
            }
            if let Some(path) = link.variable("AZURE_FEDERATED_TOKEN_FILE") {
                let assertion = link.read("AZURE_FEDERATED_TOKEN_FILE", &path).await?;
                let proof = [
                    ("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"),
                    ("client_assertion", assertion.expose()),
                ];
                return self.application(link, &tenant_id, client_id, &proof).await;
            }
        }
        match self.managed(link, client_id.as_deref()).await {
            Err(managed) if app_service(link).is_none() && managed.throttled().is_none() => {
                let neither =
                    |cli| ProviderError::judged(managed.verdict, format_args!("{managed}. As the last resort, {cli}"));
                cli::log_in(link, self.resource()).await.map_err(neither)
            }
            granted => granted,
        }
    }

    async fn application(&self, link: &Link, tenant_id: &str, client_id: &str, proof: &[(&str, &str)]) -> Granted {
        let authority = match (&self.authority, link.variable("AZURE_AUTHORITY_HOST")) {
            (Some(authority), _) => authority.clone(),
            (None, Some(host)) => ApiUrl::parse("AZURE_AUTHORITY_HOST", &host)?,
            (None, None) => ApiUrl::parse("authority_host", "https://login.microsoftonline.com")?,
        };
        let request = [("grant_type", "client_credentials"), ("client_id", client_id), ("scope", &self.scope)];
        let call = Call::form(authority.join([tenant_id, "oauth2", "v2.0", "token"]), &[&request, proof].concat());
        Token::request(link, &APPLICATION, call).await
    }

    /// Asks App Service's endpoint where there is one, and else a virtual machine's.
    async fn managed(&self, link: &Link, client_id: Option<&str>) -> Granted {
        let get = |address: ApiUrl, version| {
            let address = address.with_query("api-version", version).with_query("resource", self.resource());
            Call::get(client_id.into_iter().fold(address, |address, id| address.with_query("client_id", id)))
        };
        let call = match app_service(link) {
            Some((endpoint, key)) => get(ApiUrl::parse("IDENTITY_ENDPOINT", &endpoint)?.direct(), "2019-08-01")
                .header("x-identity-header", &key),
            None => get(self.imds.join(["metadata", "identity", "oauth2", "token"]), "2018-02-01")
                .header("metadata", "true"),
        };
        Token::request(link, &MANAGED, call).await
    }

    /// The scope, as the older endpoints want it.
    fn resource(&self) -> &str {
        self.scope.strip_suffix("/.default").unwrap_or(&self.scope)
    }
}

/// App Service's endpoint, and the key to it.
fn app_service(link: &Link) -> Option<(String, String)> {
    link.variable("IDENTITY_ENDPOINT").zip(link.variable("IDENTITY_HEADER"))
}

pub(super) fn is_tenant(id: &str) -> bool {
    is_name(id, ".-")
}
