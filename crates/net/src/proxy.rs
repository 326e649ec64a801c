//! Which proxy, if any, a server is reached through.

use std::net::IpAddr;

use http::HeaderValue;
use ipnet::IpNet;
use url::Host;

use crate::auth;
use crate::error::Cause;
use crate::route::{Endpoint, Proxy};

/// A job's own proxy settings.
#[derive(Clone, Default)]
pub(crate) struct ProxyOptions {
    pub(crate) url: String,
    /// Beats a login in the proxy's URL.
    pub(crate) login: Option<HeaderValue>,
}

impl ProxyOptions {
    pub(crate) fn choose(&self, server: &Endpoint, variables: &ProxyVariables) -> Result<Option<Proxy>, Cause> {
        let chosen = if self.url.is_empty() { variables.choose(server) } else { Some(("proxy_url", &*self.url)) };
        let Some((source, text)) = chosen else { return Ok(None) };
        let scheme = if text.contains("://") { "" } else { "http://" };
        let (endpoint, url) = Endpoint::parse(source, &format!("{scheme}{text}"))?;
        Ok(Some(Proxy { endpoint, login: self.login.clone().or_else(|| auth::in_url(&url)) }))
    }
}

/// The process's proxy variables, which apply to jobs without a `proxy_url`.
pub(crate) struct ProxyVariables {
    http: Option<(&'static str, String)>,
    https: Option<(&'static str, String)>,
    exempt: String,
}

impl ProxyVariables {
    pub(crate) fn read(env: impl Fn(&str) -> Option<String>) -> Self {
        let first = |names: [&'static str; 2]| names.into_iter().find_map(|name| Some((name, env(name)?)));
        Self {
            http: first(["HTTP_PROXY", "http_proxy"]),
            https: first(["HTTPS_PROXY", "https_proxy"]),
            exempt: first(["NO_PROXY", "no_proxy"]).map(|(_, list)| list.to_ascii_lowercase()).unwrap_or_default(),
        }
    }

    /// The name and value of the variable that applies.
    fn choose(&self, server: &Endpoint) -> Option<(&'static str, &str)> {
        let (name, value) = if server.tls { &self.https } else { &self.http }.as_ref()?;
        let direct = is_loopback(&server.host) || self.exempt.split(',').any(|entry| exempts(entry.trim(), server));
        (!direct).then_some((name, value))
    }
}

fn is_loopback(host: &Host) -> bool {
    matches!(host, Host::Domain(name) if name == "localhost") || address(host).is_some_and(|ip| ip.is_loopback())
}

fn address(host: &Host) -> Option<IpAddr> {
    match *host {
        Host::Domain(_) => None,
        Host::Ipv4(ip) => Some(ip.into()),
        Host::Ipv6(ip) => Some(ip.to_canonical()),
    }
}

/// Whether one entry of `NO_PROXY` covers `server`. The list has no standard; this is how Go programs read it.
fn exempts(entry: &str, server: &Endpoint) -> bool {
    if let Ok(network) = entry.parse().or_else(|_| entry.parse::<IpAddr>().map(IpNet::from)) {
        return address(&server.host).is_some_and(|ip| network.contains(&ip));
    }
    let pattern = entry.strip_suffix(&format!(":{}", server.port)).unwrap_or(entry);
    let Host::Domain(name) = &server.host else {
        return pattern == "*" || pattern == server.host.to_string();
    };
    match pattern.strip_prefix('*').unwrap_or(pattern) {
        "" => pattern == "*",
        subdomains if subdomains.starts_with('.') => name.ends_with(subdomains),
        domain => name.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.')),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn choose(variables: &[(&str, &str)], url: &str) -> Result<Option<Proxy>, Cause> {
        let env = |name: &str| variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value.to_string());
        let options = ProxyOptions { url: String::new(), login: None };
        options.choose(&Endpoint::parse("url", url)?.0, &ProxyVariables::read(env))
    }

    #[test]
    fn no_proxy_and_loopback_go_direct() {
        for (exempt, url, direct) in [
            ("", "http://kiln.example", false),
            ("", "http://localhost:81", true),
            ("", "http://127.3.2.1", true),
            ("", "http://[::1]", true),
            ("*", "http://kiln.example", true),
            ("*", "http://192.0.2.1", true),
            ("a, Kiln.Example", "http://kiln.example", true),
            ("kiln.example", "http://east.kiln.example", true),
            ("kiln.example", "http://bigkiln.example", false),
            (".kiln.example", "http://kiln.example", false),
            ("*.kiln.example", "http://east.kiln.example", true),
            ("kiln.example:80", "http://kiln.example", true),
            ("kiln.example:81", "http://kiln.example", false),
            ("192.0.2.0/24", "http://192.0.2.7", true),
            ("192.0.2.1:81", "http://192.0.2.1:81", true),
            ("192.0.2.1", "http://192.0.2.11", false),
            ("2001:db8::1", "http://[2001:db8::1]", true),
            ("[2001:db8::1]:80", "http://[2001:db8::1]", true),
        ] {
            let proxy = choose(&[("http_proxy", "gate:3128"), ("NO_PROXY", exempt)], url).unwrap();
            assert_eq!(proxy.is_none(), direct, "{url} with {exempt:?}");
        }
    }

    #[test]
    fn each_scheme_has_its_own_variable() {
        let variables = [("HTTP_PROXY", "gate:1"), ("http_proxy", "gate:2"), ("https_proxy", "http://gate:3")];
        let port = |url| choose(&variables, url).unwrap().unwrap().endpoint.port;
        assert_eq!((port("http://kiln"), port("https://kiln")), (1, 3));
    }

    #[test]
    fn a_variable_that_cannot_be_used_is_named_and_not_bypassed() {
        let error = choose(&[("http_proxy", "socks5://gate")], "http://kiln").err().unwrap();
        assert_eq!(error.to_string(), "`http_proxy` must start with http:// or https://");
    }
}
