//! All that can be found out about options without resolving a reference or contacting anything.

use std::convert::Infallible;
use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use gleaner_charts::{Origin, Samples};
use gleaner_config::{Credential, Error, Job, Node, Pipeline, StoreKind, Vnode, Warning};
use gleaner_runtime::{Clock, Context};
use gleaner_sdk::{Env, Home, Module};
use gleaner_secrets::{Resolver, Scrubber, Store};
use tokio::time::timeout;

use super::common::{Common, Modules};
use super::guard;
use crate::mailbox::Mailbox;
use crate::{Launch, Problem, Severity};

/// How long a collector may take to read local files as it is built.
const PATIENCE: Duration = Duration::from_secs(2);
/// Takes the place of a credential that a reference would give.
const STAND_IN: &str = "stand-in-for-a-reference";

/// Its problems have a line at most. The caller knows the file.
pub(crate) struct Vet {
    common: Arc<Common>,
    group: Context,
}

impl Vet {
    pub(crate) fn new(launch: &Launch, modules: Modules, group: Context) -> Result<Self, gleaner_runtime::Error> {
        let mailbox = Mailbox::new(group.budget())?;
        Ok(Self {
            common: Common::new(Arc::new(launch.clone()), modules, Arc::default(), Clock::default(), mailbox),
            group,
        })
    }

    pub(crate) async fn job(&self, job: &Job, vnode: Option<&Vnode>) -> Vec<Problem> {
        let module = &self.common.modules[&*job.module];
        let mut problems = job_misreadings(module, job);
        // A misspelt key explains the missing option that follows from it.
        if problems.is_empty()
            && let Some(options) = stood_in(&job.options, &module.credentials(&job.options))
        {
            let objection = guard::catching(self.build(module, job, &options, vnode)).await;
            let objection = objection.unwrap_or_else(|panic| Some(panic.reason));
            problems.extend(objection.map(|reason| error(line_of_option(&reason, &options), reason)));
        }
        problems
    }

    /// Why the collector could never be built. Other failures depend on the machine and the user, and are for a probe.
    async fn build(&self, module: &Module, job: &Job, options: &Node, vnode: Option<&Vnode>) -> Option<String> {
        let update_every = job.common.update_every.unwrap_or(module.update_every());
        let env = Env {
            job: job.name.clone(),
            update_every,
            function_only: job.common.function_only,
            vnode: Home::new(vnode.cloned().map(Arc::new)),
            net: self.common.net.clone(),
            isolated: self.group.isolated("job", 1),
            shared: self.common.shared.clone(),
        };
        let mut out = Samples::new(Origin { update_every, ..Origin::new(&job.module, &job.name) });
        let (blueprint, _) = module.configure(options).ok()?;
        let error = timeout(PATIENCE, blueprint.build(&env, &mut out)).await.ok()?.err()?;
        let scrubber = Scrubber::default().with(&module.credentials(options));
        error.is_invalid_config().then(|| guard::failure(&error, &scrubber).reason)
    }

    pub(crate) async fn store(&self, gleaner_config::Store { id, options }: &gleaner_config::Store) -> Vec<Problem> {
        let mut problems = store_misreadings(id.kind, options);
        if problems.is_empty()
            && let Some(options) = stood_in(options, &Store::credentials(id.kind, options))
        {
            let (resolver, isolated) = (self.common.resolver.clone(), self.group.isolated("store", 1));
            let built = Store::build(id.clone(), options, resolver, isolated).await;
            problems.extend(built.err().map(|cause| error(cause.line(), cause)));
        }
        problems
    }

    pub(crate) fn pipeline(&self, written: &Pipeline) -> Vec<Problem> {
        match gleaner_discovery::Pipeline::build(written, &*self.common) {
            Ok((_, mistakes)) => mistakes.iter().map(|it| warning(it.line(), it)).collect(),
            Err(cause) => vec![error(cause.line(), cause)],
        }
    }
}

/// What is wrong or odd with a job's options as they are written.
pub(crate) fn job_misreadings(module: &Module, job: &Job) -> Vec<Problem> {
    let read = |options: &Node| module.configure(options).map(|(_, warnings)| warnings);
    guard::call(|| misreadings(&job.options, false, read)).unwrap_or_else(|panic| vec![error(None, panic.reason)])
}

/// The same for a store's.
pub(crate) fn store_misreadings(kind: StoreKind, options: &Node) -> Vec<Problem> {
    misreadings(options, true, |options| Store::read(kind, options))
}

/// All that `read` has against these options, less what it may only have because a reference stands for a value.
///
/// A reader stops at its first error, so the option at fault is set aside and the rest is read again.
fn misreadings(options: &Node, is_store: bool, read: impl Fn(&Node) -> Result<Vec<Warning>, Error>) -> Vec<Problem> {
    let mut problems: Vec<_> = Resolver::flaws(options, is_store).iter().map(|it| error(it.line(), it)).collect();
    let mut rest = options.clone();
    loop {
        let cause = match read(&rest) {
            Ok(warnings) => break problems.extend(warnings.iter().map(|it| warning(it.line(), it))),
            Err(cause) => cause,
        };
        let (bare, key) = (without_references(&rest), cause.top_key());
        let without = read(&bare).err();
        let is_as_written = rest.get(key).is_some_and(|value| Some(value) == options.get(key) && !has_reference(value));
        // With an option set aside, an error about the whole may only follow from that.
        if is_as_written || (without.as_ref() == Some(&cause) && rest.get(key).map_or(rest == *options, has_reference))
        {
            problems.push(error(cause.line(), &cause));
        }
        rest = match (rest.get(key), bare.get(key)) {
            (Some(full), Some(value)) if value != full && without.is_none_or(|it| it.top_key() != key) => {
                rest.with(key, value.clone())
            }
            (Some(_), _) => rest.without(&[key]),
            (None, _) if bare != rest => bare,
            (None, _) => break,
        };
    }
    problems
}

fn has_reference(node: &Node) -> bool {
    let mut is_found = false;
    node.visit_references(&mut |_| is_found = true);
    is_found
}

/// A list goes as a whole, since the loss of one item would renumber the others.
fn without_references(node: &Node) -> Node {
    let is_reference = |value: &Node| value.as_str().is_some() && has_reference(value);
    let is_lost = |value: &Node| is_reference(value) || value.as_list().unwrap_or_default().iter().any(is_reference);
    let entries = node.as_map().unwrap_or_default().iter();
    let lost: Vec<_> = entries.filter(|entry| is_lost(entry.value())).map(|entry| entry.key()).collect();
    let kept = if lost.is_empty() { node } else { &node.without(&lost) };
    let Ok(bare) = kept.try_map(|_, child| Ok::<_, Infallible>(without_references(child)));
    bare
}

/// The options with no reference left, if each stands for a password or the like, whose text decides nothing.
fn stood_in(node: &Node, credentials: &[Credential<'_>]) -> Option<Node> {
    let Some(text) = node.as_str() else {
        return node.try_map(|_, child| stood_in(child, credentials).ok_or(())).ok();
    };
    let is_all_of_it = |&(Credential::Certain(it) | Credential::Possible(it)): &_| std::ptr::eq(it, text);
    match has_reference(node) {
        true => credentials.iter().any(is_all_of_it).then(|| node.with_text(STAND_IN)),
        false => Some(node.clone()),
    }
}

/// That of the first option that a collector's message names, as in `` `files.include` ``.
fn line_of_option(message: &str, options: &Node) -> Option<u32> {
    message.split('`').skip(1).step_by(2).find_map(|path| {
        let (parents, key) = path.rsplit_once('.').unwrap_or(("", path));
        let map = parents.split_terminator('.').try_fold(options, |map, key| map.get(key))?;
        map.as_map()?.iter().find(|entry| entry.key() == key)?.line()
    })
}

fn error(line: Option<u32>, message: impl Display) -> Problem {
    Problem { line, ..Problem::new(Severity::Error, message) }
}

fn warning(line: Option<u32>, message: impl Display) -> Problem {
    Problem { line, ..Problem::new(Severity::Warning, message) }
}

#[cfg(test)]
mod tests {
    use gleaner_config::{Decoder, Seconds, Secret};

    use super::*;

    #[derive(Default, serde::Deserialize, schemars::JsonSchema)]
    #[serde(default)]
    struct Options {
        url: String,
        password: Secret,
        timeout: Seconds,
        port: u16,
        ports: Vec<u16>,
        inner: Option<Box<Options>>,
    }

    fn node(yaml: &str) -> Node {
        Node::from_yaml(yaml.as_bytes()).unwrap()
    }

    #[test]
    fn every_mistake_is_found_and_no_reference_is_taken_for_one() {
        #[rustfmt::skip]
        let cases: &[(&str, &[&str])] = &[
            ("timeout: ${env:T}\nports: [1, '${env:P}']\ninner: {port: '${env:P}'}", &[]),
            ("timeout: abc\nport: x\npasword: b",                     &["`timeout`", "`port`", "`pasword`"]),
            ("timeout: ${env:T}\nport: x\npasword: ${env:P}",         &["`port`", "`pasword`"]),
            ("inner: {port: '${env:P}', timout: 1}",                  &["`inner.timout`"]),
            ("inner: {timeout: abc, port: '${env:P}'}",               &["`inner.timeout`"]),
            ("port: ${nowhere:P}",                                    &["unknown scheme"]),
            ("password: ${file:secret}\nurl: ${cmd:cat /etc/secret}", &["absolute path", "absolute path"]),
        ];
        let decoder = Decoder::<Options>::new();
        for (yaml, want) in cases {
            let found = misreadings(&node(yaml), false, |node| decoder.decode(node).map(|(_, warnings)| warnings));
            let is_as_wanted = found.iter().zip(*want).all(|(problem, words)| problem.message.contains(words));
            assert!(found.len() == want.len() && is_as_wanted, "{yaml}: {found:?}");
        }
    }

    #[test]
    fn only_a_credential_gets_a_stand_in() {
        let decoder = Decoder::<Options>::new();
        let stand_in = |yaml| Some(node(yaml)).and_then(|node| stood_in(&node, &decoder.credentials(&node)));
        assert_eq!(stand_in("url: a\npassword: ${env:P}"), Some(node(&format!("url: a\npassword: {STAND_IN}"))));
        assert_eq!(stand_in("url: ${env:P}\npassword: ${env:P}"), None);
    }
}
