//! Encodings, and the environment.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use gleaner_config::Node;
use sha1::Sha1;
use sha2::{Digest, Sha256};

use super::strings::print_all;
use super::{Arguments, Function, MANY, Outcome, arranges, computes, own, text, written};
use crate::encode::{json, yaml};
use crate::print::{hex, printed};
use crate::value::Value;
use crate::{Cause, Draft, Origin, Text};

pub(super) const ALL: &[Function] = &[
    arranges("toYaml", 1..=1, |a| written(|out| yaml(&a.values[0], 0, out))),
    arranges("toJson", 1..=1, |a| written(|out| json(&a.values[0], out))),
    computes("fromJson", 1..=1, |a| {
        let document = Node::from_json(a.str(0)?.as_bytes()).unwrap_or_default();
        Ok(Value::of_node(&document, true, Origin::Template, Origin::Template))
    }),
    computes("b64enc", 1..=1, |a| text(BASE64_STANDARD.encode(a.str(0)?))),
    computes("b64dec", 1..=1, |a| {
        let bytes = BASE64_STANDARD.decode(a.str(0)?.replace(['\r', '\n'], "")).ok();
        text(bytes.and_then(|bytes| String::from_utf8(bytes).ok()).ok_or("it needs UTF-8 text in base64")?)
    }),
    computes("sha1sum", 1..=1, |a| text(hex(&Sha1::digest(a.str(0)?)))),
    computes("sha256sum", 1..=1, |a| text(hex(&Sha256::digest(a.str(0)?)))),
    computes("urlquery", 0..=MANY, url_query),
    computes("urlParse", 1..=1, url_parts),
    computes("html", 1..=1, |a| {
        let entities = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&#34;"), ('\'', "&#39;")];
        text(entities.iter().fold(printed(&a.values[0]).as_str().to_owned(), |all, (c, it)| all.replace(*c, it)))
    }),
    computes("env", 1..=1, |a| Ok(Value::Text(Text::new(&variable(a, operators(a)?), Origin::Setting)))),
    computes("expandenv", 1..=1, expand),
];

fn url_query(a: &Arguments<'_>) -> Outcome {
    let mut all = Draft::default();
    print_all(a.values, &mut all);
    let escaped = all.as_str().bytes().map(|byte| match byte {
        b' ' => "+".into(),
        _ if byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) => char::from(byte).into(),
        _ => format!("%{byte:02X}"),
    });
    text(escaped.collect::<String>())
}

/// The parts are as they were written, so that they can be put into another URL.
fn url_parts(a: &Arguments<'_>) -> Outcome {
    let url = a.str(0)?;
    let (rest, fragment) = url.split_once('#').unwrap_or((url, ""));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (scheme, rest) = rest.split_once("://").ok_or("it needs a URL with a scheme, such as `http://`")?;
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let (userinfo, host) = authority.rsplit_once('@').unwrap_or(("", authority));
    let hostname = host.rsplit_once(':').filter(|(_, port)| !port.contains(']')).map_or(host, |(name, _)| name);
    let names = ["scheme", "userinfo", "host", "hostname", "path", "query", "fragment", "opaque"];
    let parts = [&*scheme.to_lowercase(), userinfo, host, hostname.trim_matches(['[', ']']), path, query, fragment, ""]
        .map(own);
    Ok(Value::Map(names.map(|name| Text::new(name, Origin::Template)).into_iter().zip(parts).collect()))
}

/// The argument, unless a target has had a hand in it.
fn operators<'a>(a: &Arguments<'a>) -> Result<&'a str, Cause> {
    if a.values[0].origin().is_operators() { a.str(0) } else { Err("a target's text cannot name a variable".into()) }
}

fn variable(a: &Arguments<'_>, name: &str) -> String {
    a.host.variable(name).unwrap_or_default()
}

/// Replaces each `$NAME` and `${NAME}`.
fn expand(a: &Arguments<'_>) -> Outcome {
    let mut rest = operators(a)?;
    written(|out| {
        while let Some((before, after)) = rest.split_once('$') {
            let bare =
                after.split_at(after.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(after.len()));
            let name;
            (name, rest) = after.strip_prefix('{').and_then(|inside| inside.split_once('}')).unwrap_or(bare);
            out.push_own(before);
            if name.is_empty() { out.push_own("$") } else { out.push(&variable(a, name), Origin::Setting) }
        }
        out.push_own(rest);
    })
}
