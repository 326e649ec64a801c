//! The vnodes, stores and pipelines: our own, and those of each peer from which a module is taken.
//!
//! The two never mix. A taken job sees what it would see in its peer, so a name that both use means no clash, and a
//! release changes nothing for it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use gleaner_config::{DiscovererKind, Peer, Pipeline, PipelineId, Store, StoreId, Vnode};
use gleaner_manager::{PipelineSpec, Source};
use gleaner_wire::control::SourceType;

use super::{Loader, Modules};
use crate::files::borrowed::Borrowed;
use crate::files::memory::Shelf;
use crate::files::problem::{Problem, Severity};
use crate::files::snapshot::Role;

#[derive(Default)]
pub(super) struct Supplies {
    pub(super) vnodes: Vec<(Vnode, Source)>,
    pub(super) stores: Vec<(Store, Source)>,
    pub(super) pipelines: Vec<PipelineSpec>,
}

impl Loader {
    /// `is_shared` says that not every module is our own.
    pub(super) fn gather(&mut self, modules: &Modules, is_shared: bool, everything: bool) -> Supplies {
        let plugins: BTreeSet<_> = modules.values().map(|module| module.taken_from).chain([None]).collect();
        let files = |is_it: fn(&Role) -> bool| {
            let plugins = &plugins;
            self.applied.iter().filter(move |(role, _)| plugins.contains(&role.split().0) && is_it(role.split().1))
        };
        self.vnodes.update(files(|role| matches!(role, Role::Vnodes(_))), everything);
        self.stores.update(files(|role| matches!(role, Role::Stores(..))), everything);
        self.saved.update(files(|role| matches!(role, Role::Saved(_))), everything);
        let pipelines = files(|role| matches!(role, Role::Pipeline(_)));
        self.pipelines.update(pipelines.filter(|_| !self.launch.terminal), everything);

        let mut supplies = Supplies::default();
        for peer in plugins {
            supplies.vnodes.extend(self.gather_vnodes(peer));
            supplies.stores.extend(self.gather_stores(peer));
            // A search that can find us nothing would only repeat the peer's, and may be one of a whole network.
            let is_of_use = |spec: &PipelineSpec| {
                let is_ours = peer.is_none() && (spec.source.kind != SourceType::Stock || !is_shared);
                is_ours || modules.iter().any(|(name, it)| it.taken_from == peer && spec.pipeline.may_propose(name))
            };
            supplies.pipelines.extend(self.gather_pipelines(peer).into_iter().filter(is_of_use));
        }
        supplies
    }

    /// Of two vnodes that clash, the first keeps its place. A saved one stands in for its namesake from a file.
    fn gather_vnodes(&mut self, peer: Option<Peer>) -> Vec<(Vnode, Source)> {
        let saved = saved(&self.saved, peer).filter_map(|(path, it)| match it {
            Borrowed::Vnode(vnode) => Some((&vnode.name, (vnode, path, None))),
            _ => None,
        });
        let saved: BTreeMap<_, _> = saved.collect();
        let written =
            self.vnodes.good().flat_map(|(_, path, file)| file.vnodes.iter().map(move |it| (&it.0, path, it.1)));
        let written = written.filter(|(vnode, ..)| !saved.contains_key(&vnode.name));
        let (mut vnodes, mut holders) = (Vec::<(Vnode, Source)>::new(), BTreeMap::<_, usize>::new());
        for (vnode, path, line) in written.chain(saved.values().copied()) {
            let values = vnode.unique_values();
            match values.iter().find_map(|value| Some((value.key, &vnodes[*holders.get(value)?]))) {
                None => {
                    holders.extend(values.map(|value| (value, vnodes.len())));
                    vnodes.push((Vnode { peer, ..vnode.clone() }, self.layout.source("file=", path)));
                }
                Some((key, (Vnode { name, .. }, Source { text, .. }))) => {
                    let why = format!("`{name}` ({text}) has the same `{key}` (the vnode is left out)");
                    self.remarks.say(Problem::at(Severity::Error, path, line, why));
                }
            }
        }
        vnodes
    }

    /// Of two stores with one identity, the first keeps its place. Stock files come last, and give way in silence.
    fn gather_stores(&mut self, peer: Option<Peer>) -> Vec<(Store, Source)> {
        let mut stores = BTreeMap::<&StoreId, (&Store, Source)>::new();
        for (_, path, file) in self.stores.good().filter(|(role, ..)| role.split().0 == peer) {
            let source = self.layout.source("file=", path);
            for (store, line) in &file.stores {
                match stores.get(&store.id) {
                    None => _ = stores.insert(&store.id, (store, source.clone())),
                    Some((_, first)) if first.kind == source.kind => {
                        let why =
                            format!("`{}` is defined already, in {} (the store is left out)", store.id, first.text);
                        self.remarks.say(Problem::at(Severity::Warning, path, *line, why));
                    }
                    Some(_) => {}
                }
            }
        }
        for (path, saved) in saved(&self.saved, peer) {
            if let Borrowed::Store(store) = saved {
                stores.insert(&store.id, (store, self.layout.source("file=", path)));
            }
        }
        let owned = |store: &Store| Store { id: StoreId { peer, ..store.id.clone() }, options: store.options.clone() };
        stores.into_values().map(|(store, source)| (owned(store), source)).collect()
    }

    /// Of two pipelines with one identity, the user's beats a stock one, and among equals the first keeps its place.
    fn gather_pipelines(&mut self, peer: Option<Peer>) -> Vec<PipelineSpec> {
        let mut pipelines = BTreeMap::<_, (&Pipeline, Source)>::new();
        let files = self.pipelines.good().filter(|(role, ..)| role.split().0 == peer);
        for (path, pipeline) in files.filter_map(|(_, path, file)| Some((path, file.pipeline.as_ref()?))) {
            let (id, source) = (&pipeline.id, self.layout.source("", path));
            match pipelines.get(id) {
                // A cluster's containers are its pods, which the node's engine would give a second time.
                _ if id.kind == DiscovererKind::Docker
                    && source.kind == SourceType::Stock
                    && self.launch.in_kubernetes() => {}
                Some((_, first)) if first.kind > source.kind => {}
                Some((_, first)) if first.kind == source.kind => {
                    let why = format!("`{id}` is defined already, in {} (the pipeline is left out)", first.text);
                    self.remarks.say(Problem::at(Severity::Warning, path, None, why));
                }
                Some(_) | None => _ = pipelines.insert(id, (pipeline, source)),
            }
        }
        for (path, saved) in saved(&self.saved, peer).filter(|_| !self.launch.terminal) {
            match saved {
                Borrowed::Pipeline(pipeline) => {
                    pipelines.insert(&pipeline.id, (pipeline, self.layout.source("", path)))
                }
                Borrowed::DisabledPipeline(id) => pipelines.remove(id),
                Borrowed::Vnode(_) | Borrowed::Store(_) | Borrowed::Nothing => None,
            };
        }
        let owned = |it: &Pipeline| Pipeline { id: PipelineId { peer, ..it.id.clone() }, ..it.clone() };
        pipelines.into_values().map(|(pipeline, source)| PipelineSpec { pipeline: owned(pipeline), source }).collect()
    }
}

fn saved(shelf: &Shelf<Borrowed>, peer: Option<Peer>) -> impl Iterator<Item = (&Path, &Borrowed)> {
    shelf.good().filter(move |(role, ..)| role.split().0 == peer).map(|(_, path, saved)| (path, saved))
}
