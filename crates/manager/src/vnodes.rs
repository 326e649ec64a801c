//! The virtual nodes that exist, and those that wait to.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use gleaner_config::{Peer, UniqueValue, Vnode};
use gleaner_wire::control::SourceType;

use crate::spec::changes;
use crate::{Failure, FailureKind, JobSpec, Source};

/// One state of a virtual node. A change makes a new one, so a job never sees half of it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Revision {
    pub(crate) vnode: Arc<Vnode>,
    pub(crate) source: Source,
}

/// A name has one revision and no stack: what a caller has replaced does not come back until its file changes.
#[derive(Debug, Default)]
pub(crate) struct Vnodes {
    /// What the files say now.
    written: BTreeMap<String, Revision>,
    /// Those in effect that came from files. One that is no longer written stays for as long as it has tenants.
    filed: BTreeMap<String, Revision>,
    /// Those in effect that came from callers.
    edited: BTreeMap<String, Revision>,
    /// Those that the daemon has saved, and that wait for a clash to end. It replays them once, in any order.
    deferred: BTreeMap<String, Revision>,
    /// The names of those in files that wait for a clash to end.
    passed_over: BTreeSet<String>,
    /// The names of those in effect that have each hostname and GUID. While one passes between files, two may have it.
    holders: BTreeMap<UniqueValue, BTreeSet<String>>,
}

/// What a virtual node is known by in here. No name holds a colon, so a borrowed one is never taken for one of ours.
pub(crate) fn key(peer: Option<Peer>, name: &str) -> String {
    peer.map_or_else(|| name.to_owned(), |peer| format!("{peer}:{name}"))
}

pub(crate) fn key_of(vnode: &Vnode) -> String {
    key(vnode.peer, &vnode.name)
}

/// How a job fails for lack of this virtual node.
pub(crate) fn missing(name: &str) -> Failure {
    let borrowed = name.split_once(':').filter(|(peer, _)| Peer::named(peer).is_some());
    let (place, name) = borrowed.map_or((String::new(), name), |(peer, name)| (format!(" in {peer}"), name));
    let reason = format_args!("there is no virtual node `{name}`{place}; add it, or correct `vnode`");
    Failure::new(FailureKind::Dependency, reason)
}

impl Vnodes {
    pub(crate) fn get(&self, name: &str) -> Option<&Revision> {
        self.edited.get(name).or_else(|| self.filed.get(name))
    }

    /// The latest revision of the one that this job names.
    pub(crate) fn home(&self, spec: &JobSpec) -> Option<Arc<Vnode>> {
        Some(self.get(&spec.home()?)?.vnode.clone())
    }

    /// How this job would fail now for lack of its virtual node.
    pub(crate) fn lack(&self, spec: &JobSpec) -> Option<Failure> {
        spec.home().as_deref().filter(|name| self.get(name).is_none()).map(missing)
    }

    pub(crate) fn written(&self, name: &str) -> Option<&Revision> {
        self.written.get(name)
    }

    /// Takes in what the files say now, and returns the names for which that has changed.
    pub(crate) fn rewrite(&mut self, vnodes: Vec<(Vnode, Source)>) -> BTreeSet<String> {
        let revise = |(vnode, source): (Vnode, Source)| (key_of(&vnode), Revision { vnode: vnode.into(), source });
        let former = std::mem::replace(&mut self.written, vnodes.into_iter().map(revise).collect());
        self.passed_over.retain(|name| former.get(name) == self.written.get(name));
        changes(&former, &self.written).into_iter().map(|(name, _)| name).collect()
    }

    /// Why this virtual node cannot stand beside the others. One from a file is compared only with those of callers:
    /// the files agree among themselves, and may pass a hostname or GUID from one name to another.
    pub(crate) fn clash(&self, vnode: &Vnode, origin: SourceType) -> Option<String> {
        self.clash_among(vnode, |name| origin == SourceType::Dyncfg || self.edited.contains_key(name))
    }

    /// Why it cannot stand beside those in effect whose names count.
    fn clash_among(&self, vnode: &Vnode, counts: impl Fn(&str) -> bool) -> Option<String> {
        vnode.unique_values().iter().find_map(|value| {
            let rival = self.holders.get(value)?.iter().find(|name| **name != vnode.name && counts(name))?;
            Some(format!("the virtual node `{rival}` has the same `{}`", value.key))
        })
    }

    /// Keeps a saved revision until it clashes no more.
    pub(crate) fn defer(&mut self, revision: Revision) {
        self.deferred.insert(revision.vnode.name.clone(), revision);
    }

    pub(crate) fn is_deferred(&self, name: &str) -> bool {
        self.deferred.contains_key(name)
    }

    pub(crate) fn take_deferred(&mut self, name: &str) -> Option<Revision> {
        self.deferred.remove(name)
    }

    /// Notes that what the files say of this name waits for a clash to end.
    pub(crate) fn pass_over(&mut self, name: &str) {
        self.passed_over.insert(name.to_owned());
    }

    /// Revisions that have waited, and can now take effect together. Those of callers go first.
    pub(crate) fn unblocked(&self) -> Vec<Revision> {
        // They are judged as a group, since two may have swapped their hostnames.
        let mut group = self.deferred.clone();
        while let Some(blocked) = group.keys().find(|name| self.is_blocked(name, &group)).cloned() {
            group.remove(&blocked);
        }
        if !group.is_empty() {
            return group.into_values().collect();
        }
        let written = self.passed_over.iter().filter_map(|name| self.written.get(name));
        written.filter(|it| self.clash(&it.vnode, it.source.kind).is_none()).cloned().collect()
    }

    /// Whether one of a group would clash if all of them took effect.
    fn is_blocked(&self, name: &str, group: &BTreeMap<String, Revision>) -> bool {
        let vnode = &group[name].vnode;
        self.clash_among(vnode, |other| !group.contains_key(other)).is_some()
            || group.iter().any(|(other, rival)| other != name && vnode.clashes_with(&rival.vnode).is_some())
    }

    /// Puts a revision into effect, and returns the one before it.
    pub(crate) fn insert(&mut self, revision: Revision) -> Option<Revision> {
        let name = key_of(&revision.vnode);
        let former = self.remove(&name);
        self.passed_over.remove(&name);
        if revision.source.kind == SourceType::Dyncfg {
            self.deferred.remove(&name);
        }
        for value in revision.vnode.unique_values() {
            self.holders.entry(value).or_default().insert(name.clone());
        }
        let shelf = if revision.source.kind == SourceType::Dyncfg { &mut self.edited } else { &mut self.filed };
        shelf.insert(name, revision);
        former
    }

    pub(crate) fn remove(&mut self, name: &str) -> Option<Revision> {
        let revision = self.edited.remove(name).or_else(|| self.filed.remove(name))?;
        for value in revision.vnode.unique_values() {
            if self.holders.get_mut(&value).is_some_and(|names| names.remove(name) && names.is_empty()) {
                self.holders.remove(&value);
            }
        }
        Some(revision)
    }

    /// Those in effect.
    pub(crate) fn all(&self) -> impl Iterator<Item = &Revision> {
        self.filed.values().chain(self.edited.values())
    }

    /// Forgets every virtual node.
    pub(crate) fn clear(&mut self) {
        *self = Self::default();
    }

    /// Whether it came from a file that no longer has it.
    pub(crate) fn is_orphan(&self, name: &str) -> bool {
        self.filed.contains_key(name) && !self.written.contains_key(name)
    }
}
