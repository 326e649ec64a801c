//! Requests to the API server, and what its refusals mean.

use std::fmt::{self, Display};
use std::time::Duration;

use gleaner_net::{Answer, ApiClient, ApiUrl, Body, Call};
use tokio::time::sleep;

use super::access::{Access, Token};
use crate::{Error, Surroundings};

/// The most bytes in one object, or one page of them. By default, a cluster stores no object above 1.5 MiB.
pub(super) const LIMIT: usize = 8 << 20;

/// As long as the server gives itself for a request.
const TIMEOUT: Duration = Duration::from_secs(60);

/// How often a request is sent again to a server that asks for that, and the longest wait in seconds.
const RETRIES: usize = 5;
const LONGEST_RETRY_AFTER: u64 = 300;

/// The client gives advice in a job's options. These are what an operator has here.
const ADVICE: [(&str, &str); 5] = [
    ("`tls_ca`", "`certificate-authority` (in a pod, `ca.crt`)"),
    ("`tls_cert`", "`client-certificate`"),
    ("`tls_key`", "`client-key`"),
    ("`tls_skip_verify`", "`insecure-skip-tls-verify`"),
    (", or raise `timeout`", ""),
];

/// As RBAC rules name them.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verb {
    Get,
    List,
    Watch,
}

pub(super) struct Request<'a> {
    verb: Verb,
    resource: &'static str,
    /// It and `name` must have passed [`is_name`](super::objects::is_name).
    namespace: Option<&'a str>,
    name: Option<&'a str>,
    query: Vec<(&'static str, String)>,
}

impl<'a> Request<'a> {
    pub(super) fn new(verb: Verb, resource: &'static str, namespace: Option<&'a str>) -> Self {
        Self { verb, resource, namespace, name: None, query: Vec::new() }
    }

    pub(super) fn named(self, name: &'a str) -> Self {
        Self { name: Some(name), ..self }
    }

    /// Adds a parameter, unless its value is empty.
    pub(super) fn with(mut self, name: &'static str, value: impl Display) -> Self {
        self.query.extend(Some((name, value.to_string())).filter(|(_, value)| !value.is_empty()));
        self
    }

    fn url(&self, server: &ApiUrl) -> ApiUrl {
        let namespace = self.namespace.into_iter().flat_map(|namespace| ["namespaces", namespace]);
        let url = server.join(["api", "v1"].into_iter().chain(namespace).chain([self.resource]).chain(self.name));
        self.query.iter().fold(url, |url, (name, value)| url.with_query(name, value))
    }

    fn refused(&self, status: u16) -> Failure {
        let advice = match status {
            404 if self.verb == Verb::Get => return Failure::Missing,
            410 => return Failure::Expired,
            400 | 422 => "check `selector.label` and `selector.field`",
            401 => "check the service account's token or the kubeconfig's user, which is sent over HTTPS only",
            403 if self.namespace.is_some() => "grant that to the plugin's account with a Role or a ClusterRole",
            403 => "grant that to the plugin's account with a ClusterRole, or set `namespaces`",
            429 => "it is overloaded, or its flow control gives the plugin's account too little",
            500.. => "see its log",
            _ => "check that the address is an API server's",
        };
        let error = Error::new(format_args!("the API server refuses {self} (status {status}); {advice}"));
        if status == 403 { Failure::Forbidden(error) } else { Failure::Other(error) }
    }
}

/// The permission that it takes.
impl Display for Request<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = match self.verb {
            Verb::Get => "get",
            Verb::List => "list",
            Verb::Watch => "watch",
        };
        write!(f, "`{verb}` on `{}` in ", self.resource)?;
        match self.namespace {
            Some(namespace) => write!(f, "the namespace `{namespace}`"),
            None => f.write_str("all namespaces"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(super) enum Failure {
    #[error("the API server forgets a list before all of it is read; narrow it with `namespaces` or `selector`")]
    Expired,
    #[error("the API server has no such object")]
    Missing,
    #[error("an object is larger than the limit of {} MiB; leave it out with `selector`", LIMIT >> 20)]
    TooLarge,
    #[error(transparent)]
    Forbidden(Error),
    #[error(transparent)]
    Other(#[from] Error),
}

impl From<gleaner_net::Error> for Failure {
    fn from(error: gleaner_net::Error) -> Self {
        if error.is_too_large() {
            return Self::TooLarge;
        }
        Error::new(ADVICE.iter().fold(error.to_string(), |text, (theirs, ours)| text.replace(theirs, ours))).into()
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self::new(failure)
    }
}

pub(super) struct Api {
    client: ApiClient,
    server: ApiUrl,
    token: Option<Token>,
    surroundings: Surroundings,
}

impl Api {
    /// Reads the credentials, and sends nothing yet.
    pub(super) async fn connect(surroundings: &Surroundings) -> Result<Self, Error> {
        let Access { server, token, tls } = Access::find(surroundings).await?;
        let client = ApiClient::with_material(TIMEOUT, tls, &surroundings.net, &surroundings.isolated);
        Ok(Self { client, server, token, surroundings: surroundings.clone() })
    }

    pub(super) async fn get(&self, request: &Request<'_>) -> Result<Vec<u8>, Failure> {
        let send = |call: Call| async {
            let mut answer = self.client.send(call, LIMIT as u64).await?;
            let body = std::mem::take(&mut answer.body);
            Ok((answer, body))
        };
        self.insist(request, send).await
    }

    pub(super) async fn open(&self, request: &Request<'_>) -> Result<Body, Failure> {
        self.insist(request, |call| self.client.open(call)).await
    }

    /// Sends a request, and again while the server says when to.
    async fn insist<T, F>(&self, request: &Request<'_>, send: impl Fn(Call) -> F) -> Result<T, Failure>
    where
        F: Future<Output = Result<(Answer, T), gleaner_net::Error>>,
    {
        let mut retries = 0..RETRIES;
        loop {
            let mut call = Call::get(request.url(&self.server)).header("accept", "application/json");
            if let Some(token) = &self.token {
                call = call.header("authorization", &format!("Bearer {}", token.read(&self.surroundings).await?));
            }
            let wait = match send(call).await? {
                (Answer { status: 200, .. }, body) => return Ok(body),
                (answer, _) => {
                    retries.next().and(retry_after(&answer)).ok_or_else(|| request.refused(answer.status))?
                }
            };
            sleep(wait).await;
        }
    }
}

fn retry_after(answer: &Answer) -> Option<Duration> {
    let asked = answer.header("retry-after").and_then(|seconds| seconds.parse().ok());
    let seconds = match answer.status {
        429 => asked.unwrap_or(1),
        500.. => asked?,
        _ => return None,
    };
    Some(Duration::from_secs(seconds.clamp(1, LONGEST_RETRY_AFTER)))
}
