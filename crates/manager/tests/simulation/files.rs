//! The configuration files, and the operator who edits them.

use std::collections::{BTreeMap, BTreeSet};

use gleaner_config::{CommonKeys, Job, Node, Store, StoreId, StoreKind, Vnode};
use gleaner_manager::{ModuleSpec, Proposal, Source, Wishes};
use gleaner_wire::control::SourceType::{self, Discovered, Stock, User};

use crate::cast::{Config, MODULES, SINGLE, Thing};
use crate::fate::Fate;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Entry {
    pub(crate) thing: Thing,
    pub(crate) rank: SourceType,
    pub(crate) config: Config,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Files {
    modules: BTreeSet<&'static str>,
    /// In written order.
    entries: Vec<Entry>,
}

impl Files {
    pub(crate) fn new(fate: &mut Fate) -> Self {
        let mut files = Self { modules: MODULES.into(), entries: Vec::new() };
        (0..fate.below(8)).for_each(|_| files.write(fate));
        files
    }

    pub(crate) fn edit(&mut self, fate: &mut Fate) {
        let place = fate.among(0..self.entries.len());
        match (fate.below(12), place) {
            (0, _) => {
                let module = fate.job().module;
                if !self.modules.remove(module) {
                    self.modules.insert(module);
                }
            }
            (1, _) => self.modules = MODULES.into(),
            (2..=4, Some(place)) => self.entries[place].config = Self::config(self.entries[place].thing, fate),
            (5..=7, Some(place)) => drop(self.entries.remove(place)),
            _ => self.write(fate),
        }
    }

    /// Adds a virtual node, a store, or a job that may be stronger than another, weaker, or an alternative to it.
    fn write(&mut self, fate: &mut Fate) {
        let thing = fate.thing();
        let rank = if thing.is_job() { fate.pick(&[Stock, Discovered, User, User]) } else { User };
        self.entries.retain(|entry| thing.is_job() || entry.thing != thing);
        self.entries.push(Entry { thing, rank, config: Self::config(thing, fate) });
    }

    fn config(thing: Thing, fate: &mut Fate) -> Config {
        let config = fate.config(thing);
        Config { is_valid: config.is_valid || thing.is_vnode(), ..config }
    }

    pub(crate) fn is_on(&self, thing: Thing) -> bool {
        !thing.is_job() || self.modules.contains(thing.module)
    }

    /// The entries of the highest rank that ask for a full name.
    pub(crate) fn best(&self, full_name: &str) -> Vec<Entry> {
        let rivals = || self.entries.iter().filter(|it| it.thing.full_name == full_name && self.is_on(it.thing));
        let rank = rivals().map(|entry| entry.rank).max();
        rivals().filter(|entry| Some(entry.rank) == rank).copied().collect()
    }

    pub(crate) fn wishes(&self) -> Wishes {
        let module = |name| ModuleSpec { update_every: 1, is_single: name == SINGLE, has_functions: true };
        let modules = self.modules.iter().map(|&name| (name.to_owned(), module(name))).collect();
        let mut wishes = Wishes { modules, ..Wishes::default() };
        for &Entry { thing, rank, config } in self.entries.iter().filter(|entry| self.is_on(entry.thing)) {
            let (name, source) = (thing.name.to_owned(), Source { kind: rank, text: rank.word().into() });
            if thing.is_vnode() {
                let labels = BTreeMap::from([("revision".to_owned(), config.revision.to_string())]);
                wishes.vnodes.push((Vnode { hostname: name.clone(), name, guid: thing.guid(), labels }, source));
                continue;
            }
            let node = Node::from_json(config.document(thing).to_string().as_bytes()).expect("it is JSON");
            if let Some(kind) = thing.full_name.split_once(':').and_then(|(kind, _)| StoreKind::named(kind)) {
                wishes.stores.push((Store::new(StoreId { kind, name }, &node), source));
            } else {
                let (common, options) = CommonKeys::split(&node).expect("the common keys are well formed");
                let job = Job { module: thing.module.to_owned(), name, line: None, common, options };
                wishes.jobs.push(Proposal { job, source });
            }
        }
        wishes
    }
}
