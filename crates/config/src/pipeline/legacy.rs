//! The earlier form of a pipeline's file, in which `classify` tagged targets and `compose` made jobs for tags.

use std::collections::BTreeMap;

use crate::diagnostic::{Error, Path, Warning};
use crate::node::Node;

/// The document with `discoverer` and `services` filled in from the earlier keys, where it lacks them.
pub(super) fn convert(document: &Node, warnings: &mut Vec<Warning>) -> Result<Node, Error> {
    let mut document = document.clone();
    let mut warn =
        |item: &Node, key, cause: &str| warnings.push(Warning(Error::new(item.line(), Path::Root.key(key), cause)));
    if document.get("discoverer").is_none_or(Node::is_null)
        && let Some((kind, options)) = discoverer(&document, &mut warn)?
    {
        document = document.with("discoverer", Node::default().with(&kind, options));
    }
    if items(&document, "services").is_empty() && !items(&document, "compose").is_empty() {
        document = document.with("services", Node::from_iter(rules(&document, &mut warn)));
    }
    Ok(document)
}

/// The first counts. Only Kubernetes can have more, since its options are a list.
fn discoverer(
    document: &Node,
    warn: &mut impl FnMut(&Node, &'static str, &str),
) -> Result<Option<(String, Node)>, Error> {
    let mut chosen: Option<(String, Node)> = None;
    for entry in items(document, "discover") {
        let kind = word(entry, "discoverer");
        match (&mut chosen, entry.get(kind)) {
            _ if kind.is_empty() => {}
            (_, None) => {
                let cause = "an entry needs its options, under the name of its discoverer";
                return Err(Error::new(entry.line(), Path::Root.key("discover"), cause));
            }
            (None, Some(options)) => chosen = Some((kind.to_owned(), options.clone())),
            (Some((first, all)), Some(_)) if first == "k8s" && kind == "k8s" => {
                *all = all.as_list().unwrap_or_default().iter().chain(items(entry, kind)).cloned().collect();
            }
            (Some(_), Some(_)) => warn(entry, "discover", "left out; give each discoverer a file of its own"),
        }
    }
    Ok(chosen)
}

/// One for each template and each expression that gives its tag.
fn rules(document: &Node, warn: &mut impl FnMut(&Node, &'static str, &str)) -> Vec<Node> {
    let mut expressions = BTreeMap::<&str, Vec<&Node>>::new();
    for entry in items(document, "classify").iter().flat_map(|class| items(class, "match")) {
        let tags = word(entry, "tags").split_whitespace();
        if !tags.clone().all(|tag| is_tag(tag.strip_prefix('-').unwrap_or(tag))) {
            warn(entry, "classify", "left out; a tag is a letter, and then letters, digits, `=`, `_` or `.`");
            continue;
        }
        tags.filter(|tag| !tag.starts_with('-'))
            .for_each(|tag| expressions.entry(tag).or_default().extend(entry.get("expr")));
    }

    let (mut rules, mut counts) = (Vec::new(), BTreeMap::<&str, u32>::new());
    for entry in items(document, "compose").iter().flat_map(|composition| items(composition, "config")) {
        let tag = word(entry, "selector");
        let Some(expressions) = expressions.get(tag) else {
            warn(entry, "compose", "left out; its `selector` must be one tag that `classify` gives");
            continue;
        };
        for &expression in expressions {
            let id = match *counts.entry(tag).and_modify(|count| *count += 1).or_insert(1) {
                1 => tag.to_owned(),
                count => format!("{tag}_{count}"),
            };
            let rule = entry.without(&["selector", "template"]).with("id", &*id).with("match", expression.clone());
            rules.push(rule.with("config_template", entry.get("template").cloned().unwrap_or_default()));
        }
    }
    rules
}

fn is_tag(tag: &str) -> bool {
    tag.starts_with(|c: char| c.is_ascii_alphabetic())
        && tag.chars().all(|c| c.is_ascii_alphanumeric() || "=_.".contains(c))
}

fn items<'n>(map: &'n Node, key: &str) -> &'n [Node] {
    map.get(key).and_then(Node::as_list).unwrap_or_default()
}

fn word<'n>(map: &'n Node, key: &str) -> &'n str {
    map.get(key).and_then(Node::as_str).unwrap_or_default().trim()
}
