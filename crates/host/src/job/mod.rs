//! The jobs' tasks, as the control loop sees them.

mod charts;
mod guard;
mod journal;
mod task;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use gleaner_manager::{Generation, JobSpec, Subject};
use gleaner_net::Net;
use gleaner_runtime::{Clock, Context};
use gleaner_sdk::{Module, Shared};
use gleaner_wire::Features;
use serde_json::Value;
use tokio::sync::oneshot;
use tracing::Instrument;

pub(crate) use self::journal::log_notice;
use self::task::Task;
use crate::mailbox::Mailbox;
use crate::output::{Fence, Gate, Output};
use crate::sync::Monitor;
use crate::{Launch, files};

/// What all tasks have in common.
struct Common {
    plugin: String,
    features: Features,
    modules: BTreeMap<&'static str, Module>,
    clock: Clock,
    net: Net,
    shared: Arc<Shared>,
    mailbox: Mailbox,
    /// The warnings about options that have been logged, so that a retry does not repeat them.
    warned: Monitor<HashSet<String>>,
}

/// Every generation that has not been retired or released.
pub(crate) struct Jobs {
    common: Arc<Common>,
    runner: Context,
    handles: BTreeMap<Generation, Handle>,
}

struct Handle {
    /// A group of its own, so that cancelling it, or a panic in it, touches no other job.
    group: Context,
    stage: Stage,
}

enum Stage {
    Candidate(oneshot::Sender<Gate>),
    Installed(Fence),
}

impl Jobs {
    pub(crate) fn new(
        launch: &Launch,
        modules: BTreeMap<&'static str, Module>,
        runner: Context,
        clock: Clock,
        mailbox: Mailbox,
    ) -> Self {
        let user_agent = format!("Netdata {}.plugin/{}", launch.plugin, launch.version);
        let common = Common {
            plugin: launch.plugin.clone(),
            features: launch.features(),
            modules,
            clock,
            net: Net::new(&user_agent, |name| launch.variable(name)),
            shared: Arc::new(Shared::new(files::config_dirs(launch))),
            mailbox,
            warned: Monitor::default(),
        };
        Self { common: Arc::new(common), runner, handles: BTreeMap::new() }
    }

    pub(crate) fn probe(&mut self, generation: Generation, spec: Arc<JobSpec>) {
        let (group, span) = (self.runner.child("job"), journal::span(&spec));
        let (sender, gate) = oneshot::channel();
        let task = Task::new(self.common.clone(), generation.clone(), spec, group.clone());
        // A task that is refused is dropped, and reports its release like any other.
        if let Err(refusal) = group.spawn("job", task.live(gate).instrument(span)) {
            tracing::error!("cannot start a job: {refusal}");
        }
        self.handles.insert(generation, Handle { group, stage: Stage::Candidate(sender) });
    }

    pub(crate) fn install(&mut self, generation: &Generation, output: &Output) {
        let Some(handle) = self.handles.get_mut(generation) else { return };
        let (gate, fence) = Gate::open(output);
        if let Stage::Candidate(sender) = std::mem::replace(&mut handle.stage, Stage::Installed(fence)) {
            // If the task is gone, the news of its release is on its way.
            sender.send(gate).ok();
        }
    }

    pub(crate) fn retire(&mut self, generation: &Generation) {
        let Some(Handle { group, stage }) = self.handles.remove(generation) else { return };
        if let Stage::Installed(fence) = stage {
            fence.raise();
        }
        group.cancel();
    }

    pub(crate) fn forget(&mut self, generation: &Generation) {
        self.handles.remove(generation);
    }

    pub(crate) fn inspect(&self, subject: &Subject) -> Result<Value, String> {
        let modules = &self.common.modules;
        let document = guard::call(|| match subject {
            Subject::Schema(module) => Ok(modules[&**module].schema().clone()),
            Subject::Options(spec) => task::configure(&self.common, spec).map(|blueprint| blueprint.options()),
        });
        document.flatten().map_err(|failure| failure.reason)
    }
}

#[cfg(test)]
mod tests;
