//! From a template's output to jobs. No error quotes any of the output.

use std::slice;

use gleaner_config::limits::MAX_NAME_BYTES;
use gleaner_config::{CommonKeys, Entry, Job, Node, Reference};
use gleaner_template::{Draft, MOST_BYTES, Origin};

use super::Trust;
use super::local::Claim;
use super::macros::{self, has_foreign_macro};
use super::references::disarm;
use super::stand_ins::{Marker, StandIns};
use crate::Process;

/// An output that has been parsed, with stand-ins in its keys and scalars.
pub(super) struct Document<'o> {
    root: Node,
    stand_ins: StandIns<'o>,
    trust: Trust,
}

impl<'o> Document<'o> {
    pub(super) fn parse(output: &'o Draft, marker: &'o Marker, trust: Trust) -> Result<Self, String> {
        let (stand_ins, yaml) = StandIns::take_from(output, marker);
        let root = Node::from_yaml(yaml.as_bytes()).map_err(|error| {
            let cause = if stand_ins.occur_in(error.cause()) { "not valid YAML" } else { error.cause() };
            format!("its output cannot be read: {cause}")
        })?;
        Ok(Self { root, stand_ins, trust })
    }

    /// Each job, or why it is none. They are of `module` unless they name their own.
    pub(super) fn jobs(&self, module: &str, process: &dyn Process) -> Vec<Result<Job, String>> {
        let nodes = self.root.as_list().unwrap_or(if self.root.is_null() { &[] } else { slice::from_ref(&self.root) });
        let mut filler =
            Filler { document: self, path: Vec::new(), claims: Vec::new(), with_macros: Vec::new(), room: MOST_BYTES };
        nodes.iter().map(|node| filler.job(node, module, process)).collect()
    }
}

/// Puts the pieces back into a document's jobs.
struct Filler<'d> {
    document: &'d Document<'d>,
    /// The keys that lead from the job to the current value, with `None` for an item of a list.
    path: Vec<Option<Draft>>,
    /// Those of the current job, if they are to be checked.
    claims: Vec<Claim>,
    /// The options of the current job in which a target has written what may be a macro.
    with_macros: Vec<String>,
    /// The bytes that may still be put in. An alias can repeat a piece.
    room: usize,
}

impl Filler<'_> {
    fn job(&mut self, node: &Node, module: &str, process: &dyn Process) -> Result<Job, String> {
        if node.as_map().is_none() {
            return Err("its output must be a job, which is a map of `key: value` pairs, or a list of jobs".into());
        }
        self.path.clear();
        self.claims.clear();
        self.with_macros.clear();
        let job = Job::from_rule(module, &self.value(node)?).map_err(|error| match error.top_key() {
            "name" => format!(
                "a job's `name` must be one value without `=`, quotes, backslashes or control characters, \
                 in at most {MAX_NAME_BYTES} bytes"
            ),
            key => format!("a job's `{key}`: {}", error.cause()),
        })?;
        // Asking for the schema would have a shipped definition parsed, perhaps for a module that is off.
        if self.claims.is_empty() && self.with_macros.is_empty() {
            return Ok(job);
        }
        match process.schema(&job.module) {
            Some(schema) => {
                self.claims.iter().try_for_each(|claim| claim.check(&schema))?;
                self.with_macros.iter().try_for_each(|option| macros::check(option, &schema))?;
            }
            None if self.claims.iter().any(|claim| claim.path == [Some("module".into())]) => {
                return Err("an item names an unknown module, whose options cannot be checked for local files; \
                            correct the item, or set `trust_references: yes`"
                    .into());
            }
            None => {}
        }
        self.claims.iter().try_for_each(Claim::check_ahead)?;
        Ok(job)
    }

    fn value(&mut self, node: &Node) -> Result<Node, &'static str> {
        if let Some(scalar) = node.as_str() {
            self.scalar(scalar, if node.as_plain().is_some() { Node::plain } else { |text| text.into() })
        } else if let Some(entries) = node.as_map() {
            // Keys may turn out to be equal, and then the last counts. So those that count least go first.
            let merged = entries.iter().rev().filter(|entry| entry.is_merged());
            let ordered = merged.chain(entries.iter().filter(|entry| !entry.is_merged()));
            ordered.map(|entry| self.entry(entry)).collect::<Result<Vec<_>, _>>().map(Node::map_of)
        } else if let Some(items) = node.as_list() {
            items.iter().map(|item| self.value_under(None, item)).collect()
        } else {
            Ok(Node::default())
        }
    }

    fn entry(&mut self, entry: &Entry) -> Result<(String, Node), &'static str> {
        let key = self.restore(entry.key())?;
        if self.path.is_empty() && (key.origin() == Origin::Target || key.as_str().is_empty()) {
            return Err("a target's text cannot be a key of a job; write the key in the template");
        } else if key.as_str() == "<<" && !key.origin().is_operators() {
            return Err("a target's text cannot be the merge key `<<`");
        }
        Ok((key.as_str().into(), self.value_under(Some(key), entry.value())?))
    }

    fn value_under(&mut self, key: Option<Draft>, node: &Node) -> Result<Node, &'static str> {
        self.path.push(key);
        self.value(node).inspect(|_| _ = self.path.pop())
    }

    fn scalar(&mut self, scalar: &str, node: fn(&str) -> Node) -> Result<Node, &'static str> {
        let (value, trust) = (self.restore(scalar)?, self.document.trust);
        let keys = || self.path.iter().flatten();
        if trust == Trust::Remote && !scalar.is_empty() && !keys().chain([&value]).all(|it| it.origin().is_operators())
        {
            let path = self.path.iter().map(|key| key.as_ref().map(|key| key.as_str().into())).collect();
            self.claims.push(Claim { path, text: value.as_str().into() });
        }
        if trust != Trust::References && has_foreign_macro(&value) {
            self.with_macros.extend(keys().next().map(|option| option.as_str().into()));
        }
        // What stands in a map under `vnode` is an option of `snmp`.
        let is_common = |key: &str| CommonKeys::KEYS.contains(&key) && (key != "vnode" || self.path.len() == 1);
        let is_resolved = keys().take(1).all(|key| !is_common(key.as_str()))
            && keys().all(|key| Reference::are_sought_under(key.as_str()));
        Ok(node(&if is_resolved { disarm(&value, trust)? } else { value.as_str().into() }))
    }

    fn restore(&mut self, scalar: &str) -> Result<Draft, &'static str> {
        let restored =
            self.document.stand_ins.restore(scalar).ok_or("a value stands where YAML has no place for text")?;
        self.room = self.room.checked_sub(restored.as_str().len()).ok_or("its aliases make its jobs too large")?;
        Ok(restored)
    }
}
