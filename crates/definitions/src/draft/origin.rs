//! Where the samples came from, split into what a definition may say and what only a job may.

use std::time::Duration;

use gleaner_sdk::charts::placeholders;
use gleaner_sdk::config::{CommonKeys, Secret};
use gleaner_sdk::net::{HttpOptions, RedactedUrl};
use percent_encoding::percent_decode_str;
use url::{Position, Url};

use super::words::{Names, Words, is_in, is_ordinary, looks_random, looks_scrambled, names_a_credential};

/// Any other header may hold a key.
const HARMLESS: &str =
    "accept accept-encoding accept-language cache-control content-type host user-agent x-requested-with";
/// The parameters of a query that choose what a reply has. Any other may hold a key.
const SELECTING: &str =
    "exclude fields filter filter_path fmt format include level metric metrics output qry scope view";
/// The parts of a URL that do not say whose it is.
const GENERIC: &str = "localhost www api rest admin internal debug vars stats statistics status server metrics health \
    healthz info json yaml txt php html index actuator monitor monitoring varz v1 v2 v3";
/// In a path, `auth` and `session` are more often what the numbers are about.
const ANNOUNCING: &str = "key apikey accesskey token accesstoken apitoken authtoken secret password";

/// The request that gave the samples.
#[derive(Default)]
pub struct Origin {
    /// The top keys of the definition that say what to ask.
    pub(super) keys: Vec<(&'static str, String)>,
    pub(super) headers: Vec<(String, String)>,
    /// The names and descriptions of its options, which are all secrets.
    pub(super) options: Vec<(String, String)>,
    /// The seconds between collections and for each, if one is too few.
    pub(super) pace: Option<u64>,
    job: Vec<JobKey>,
    credentials: Vec<String>,
    /// What a module could be called, the best first.
    names: Vec<Words>,
}

/// An option that each job has to set, since a definition cannot or must not.
pub struct JobKey {
    /// Its name.
    pub name: String,
    /// What it was for the samples.
    pub value: Secret,
    /// Whether that is not to be shown.
    pub is_secret: bool,
}

impl Origin {
    /// Takes the request apart. Its `url` may name a file.
    pub fn new(http: &HttpOptions) -> Self {
        let mut origin = Self::default();
        if let Some(file) = http.file_path() {
            origin.names.push(Words::of(&file.file_stem().unwrap_or_default().to_string_lossy()));
            origin.keys.push(("file", literally(&file.to_string_lossy())));
            return origin;
        }
        let standard = serde_json::to_value(http).unwrap_or_default();
        let standard = standard.as_object().into_iter().flat_map(|options| options.keys()).map(String::as_str);
        let mut names = Names::besides(standard.chain(CommonKeys::KEYS.iter().copied()));
        origin.take_url(http, &mut names);
        if !http.method.is_empty() {
            origin.keys.push(("method", http.method.clone()));
        }
        match http.body.expose() {
            "" => {}
            body if is_ordinary(body) => origin.keys.push(("body", body.to_owned())),
            body => origin.leave_to_job("body", body, true),
        }
        http.headers.iter().for_each(|(name, value)| origin.take_header(name, value.expose().trim(), &mut names));
        let tls = &http.tls;
        for (name, value) in [
            (HttpOptions::LOGIN_FILE, &*http.bearer_token_file),
            ("tls_ca", &tls.tls_ca),
            ("tls_cert", &tls.tls_cert),
            ("tls_key", &tls.tls_key),
            ("tls_skip_verify", if tls.tls_skip_verify { "yes" } else { "" }),
        ] {
            origin.leave_to_job(name, value, false);
        }
        origin
    }

    /// Gives each collection time for a reply that has taken this long.
    pub fn allow_for(&mut self, slowest: Duration) {
        self.pace = Some((3.0 * slowest.as_secs_f64()).ceil() as u64).filter(|&seconds| seconds > 1);
    }

    /// A name for the module.
    pub fn name(&self) -> String {
        let is_fit = |words: &&Words| {
            words.0.first().is_some_and(|word| word.starts_with(|c: char| c.is_ascii_alphabetic()))
                && words.0.concat().len() <= 30
        };
        self.names.iter().find(is_fit).map_or_else(|| "app".to_owned(), |words| words.0.join("_"))
    }

    /// What a job has to set.
    pub fn job(&self) -> &[JobKey] {
        &self.job
    }

    /// All in the request that is not to be shown.
    pub fn credentials(&self) -> &[String] {
        &self.credentials
    }

    fn take_url(&mut self, http: &HttpOptions, names: &mut Names) {
        let written = http.url.expose();
        let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        // A URL that is hidden whole may have a part of its password in its path.
        let url = Url::parse(written).ok().filter(|_| !RedactedUrl::parse(written).as_str().ends_with("//***"));
        let (username, password) = match (http.username.expose(), http.password.expose(), &url) {
            ("", "", Some(url)) => (decoded(url.username()), decoded(url.password().unwrap_or_default())),
            (username, password, _) => (username.to_owned(), password.to_owned()),
        };
        url.iter().for_each(|url| self.take_names(url));
        let tokens = url.iter().flat_map(path_parts).filter_map(|(part, is_secret)| is_secret.then_some(part));
        self.credentials.extend(tokens.map(str::to_owned));
        match url.filter(|_| self.credentials.is_empty()) {
            Some(url) => self.take_query(&url, names),
            None => {
                self.keys.push(("url", String::new()));
                self.leave_to_job("url", written, true);
            }
        }
        self.leave_to_job("username", &username, true);
        // A name beside a password is an ordinary word, which the reply may well have.
        self.credentials.retain(|it| password.is_empty() || *it != username);
        self.leave_to_job("password", &password, true);
    }

    fn take_names(&mut self, url: &Url) {
        let host = url.domain().unwrap_or_default();
        let host = host.rsplit_once('.').map_or(host, |(name, _)| name).split('.');
        let path = path_parts(url).filter_map(|(part, is_secret)| (!is_secret).then_some(part));
        for part in host.filter(|part| !is_a_token(part)).chain(path).filter(|part| !part.contains('%')) {
            self.names.push(Words(Words::of(part).0.into_iter().filter(|word| !is_in(word, GENERIC)).collect()));
        }
        self.names.extend(url.port().map(|port| Words::of(&format!("app {port}"))));
    }

    fn take_query(&mut self, url: &Url, names: &mut Names) {
        let (mut open, mut secret) = (Vec::new(), Vec::new());
        let pairs = url.query().unwrap_or_default().split('&').filter(|pair| !pair.is_empty());
        for (pair, (name, value)) in pairs.zip(url.query_pairs()) {
            let key = pair.split_once('=').map(|(key, _)| key);
            let value = if key.is_some() { &value } else { &name };
            // A URL in the query can have a login of its own.
            let is_certain = names_a_credential(&name) || is_a_token(value) || value.contains('@');
            let is_harmless = is_ordinary(value) || is_in(&name.to_ascii_lowercase(), SELECTING);
            if value.is_empty() || is_harmless && !is_certain {
                open.push(pair);
                continue;
            }
            secret.push(match key {
                Some(key) => {
                    let option = self.add_option(&name, format!("The `{key}` of the query."), value, names);
                    format!("{}={{{option}}}", literally(key))
                }
                None => format!("{{{}}}", self.add_option("token", "The query.".to_owned(), value, names)),
            });
            // More likely it names what the reply is about, whose fields must not be left out for repeating it.
            self.credentials.pop_if(|it| !is_certain && !it.contains(|c: char| c.is_ascii_digit()));
        }
        let query = if open.is_empty() { String::new() } else { format!("?{}", open.join("&")) };
        self.keys
            .push(("url", format!("{}://{}{query}", url.scheme(), &url[Position::BeforeHost..Position::AfterPath])));
        if !secret.is_empty() {
            self.keys.push(("path", format!("?{}", secret.join("&"))));
        }
    }

    fn take_header(&mut self, name: &str, value: &str, names: &mut Names) {
        let lower = name.to_ascii_lowercase();
        if value.is_empty() || is_in(&lower, HARMLESS) && !looks_random(value) {
            return self.headers.push((name.to_owned(), literally(value)));
        }
        let (scheme, option, value) = match value.split_once(' ') {
            Some((scheme, token))
                if lower == "authorization" && is_in(&scheme.to_ascii_lowercase(), "bearer basic token apikey") =>
            {
                (format!("{scheme} "), "token", token)
            }
            _ => (String::new(), lower.trim_start_matches("x-"), value),
        };
        let option = self.add_option(option, format!("For the header {name}."), value, names);
        self.headers.push((name.to_owned(), format!("{scheme}{{{option}}}")));
    }

    fn add_option(&mut self, name: &str, description: String, value: &str, names: &mut Names) -> String {
        let words = Words::of(name);
        let name = names.take(&if names.has(&words) { Words::of("request").and(&words) } else { words });
        self.leave_to_job(&name, value, true);
        self.options.push((name.clone(), description));
        name
    }

    fn leave_to_job(&mut self, name: &str, value: &str, is_secret: bool) {
        if !value.is_empty() {
            self.job.push(JobKey { name: name.to_owned(), value: value.into(), is_secret });
            self.credentials.extend(is_secret.then(|| value.to_owned()));
        }
    }
}

/// Each with whether it is a token, or comes after a word that announces one, as in `/apikey/plum/stats`.
fn path_parts(url: &Url) -> impl Iterator<Item = (&str, bool)> {
    let parts = url.path().split('/');
    parts.clone().zip(parts.skip(1)).map(|(before, part)| {
        let is_announced = !part.is_empty() && is_in(&Words::of(before).0.concat(), ANNOUNCING);
        (part, is_announced || is_a_token(part))
    })
}

/// Whether a part of a URL is a token, or has one in a parameter of its own.
fn is_a_token(part: &str) -> bool {
    looks_random(part)
        || looks_scrambled(part)
        || part.rsplit_once('=').is_some_and(|(name, _)| names_a_credential(name))
}

/// Text for a key in which `{name}` would stand for an option.
fn literally(text: &str) -> String {
    let is_a_name = |piece: &str| placeholders(piece).next().is_some();
    let pieces = text.split_inclusive('}').map(|piece| match piece.rfind('{').map(|at| piece.split_at(at)) {
        Some((before, name)) if is_a_name(name) => format!("{before}{{{name}}}"),
        _ => piece.to_owned(),
    });
    pieces.collect()
}
