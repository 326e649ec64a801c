//! One generation of a job: probe, wait to be installed, collect until retired, say farewell.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use gleaner_manager::{Event, Failure, FailureKind, Generation, JobSpec, ticks_between_tries};
use gleaner_runtime::{Clock, Context, Ticks};
use gleaner_sdk::{Blueprint, Env, Instance};
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::Common;
use super::charts::{Charts, Cycle};
use super::guard::{self, Fuse};
use super::journal::{self, Journal};
use crate::control::Message;
use crate::output::Gate;

/// How many calls that may hang, such as name look-ups, one job can have under way.
const BLOCKING_CALLS: usize = 2;

/// Reports the generation's release when it is dropped, however that comes about.
pub(super) struct Task {
    common: Arc<Common>,
    generation: Generation,
    spec: Arc<JobSpec>,
    group: Context,
}

impl Task {
    pub(super) fn new(common: Arc<Common>, generation: Generation, spec: Arc<JobSpec>, group: Context) -> Self {
        Self { common, generation, spec, group }
    }

    pub(super) async fn live(self, gate: oneshot::Receiver<Gate>) {
        let mut charts = Charts::new(&self.common, &self.spec);
        let mut installed = None;
        tokio::select! {
            biased;
            () = self.group.cancelled() => {}
            () = self.work(&mut charts, gate, &mut installed) => {}
        }
        if let Some(gate) = installed {
            gate.farewell(|frame| charts.obsolete(frame)).await;
        }
    }

    /// Returns only if the generation is never installed. It may be dropped at any `await`.
    async fn work(&self, charts: &mut Charts, gate: oneshot::Receiver<Gate>, installed: &mut Option<Gate>) {
        let (began, mut fuse) = (Instant::now(), Fuse::new());
        // Boxed, or every running job would keep the space that its check took.
        let instance = Box::pin(self.probe(charts, began, &mut fuse)).await;
        let check = Cycle { began, took: began.elapsed(), outcome: Ok(()) };
        self.report(Event::Probed(self.generation.clone(), instance.as_ref().map(drop).map_err(Failure::clone)));
        let Ok(instance) = instance else { return };
        let Ok(gate) = gate.await else { return };

        fuse.outlast(instance.timeout());
        let (gate, ticks, journal) =
            (installed.insert(gate), schedule(&self.spec, &self.common.clock), Journal::default());
        Running { update_every: self.spec.update_every, instance, charts, gate, ticks, fuse, journal }.run(check).await;
    }

    async fn probe(&self, charts: &mut Charts, began: Instant, fuse: &mut Fuse) -> Result<Instance, Failure> {
        let blueprint = guard::call(|| configure(&self.common, &self.spec))??;
        let env = Env {
            job: self.spec.name.clone(),
            function_only: false,
            net: self.common.net.clone(),
            isolated: self.group.isolated("job", BLOCKING_CALLS),
            shared: self.common.shared.clone(),
        };
        fuse.run(began, pin!(blueprint.start(&env, charts.samples()))).await
    }

    fn report(&self, event: Event) {
        self.common.mailbox.send(Message::Event(event));
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.report(Event::Released(self.generation.clone()));
    }
}

/// Reads a job's options, and logs what is odd about them unless that has been done before.
pub(super) fn configure(common: &Common, spec: &JobSpec) -> Result<Blueprint, Failure> {
    let (blueprint, warnings) = common.modules[&*spec.module]
        .configure(&spec.options)
        .map_err(|error| Failure::new(FailureKind::Invalid, journal::on_line(error.line(), &error)))?;
    for warning in warnings {
        let text = journal::on_line(warning.line(), &warning);
        if common.warned.lock().insert(format!("{} {text}", spec.source.text)) {
            tracing::warn!("{text}");
        }
    }
    Ok(blueprint)
}

/// A job keeps one second of its interval, chosen by its name, so that jobs are spread out and a restart moves none.
fn schedule(spec: &JobSpec, clock: &Clock) -> Ticks {
    // FNV-1a: unlike the standard library's hashes, it is the same in every build.
    let hash =
        spec.full_name.bytes().fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    let [interval, phase] =
        [spec.update_every, hash % spec.update_every].map(|seconds| Duration::from_secs(seconds.into()));
    let mut ticks = Ticks::new(interval, phase).expect("an interval is at least a second").with_clock(clock.clone());
    // The check was the first collection, and a rate over a sliver of an interval would be mostly noise.
    ticks.not_before(interval / 2);
    ticks
}

/// An installed generation.
struct Running<'a> {
    update_every: u32,
    instance: Instance,
    charts: &'a mut Charts,
    gate: &'a mut Gate,
    ticks: Ticks,
    fuse: Fuse,
    journal: Journal,
}

impl Running<'_> {
    async fn run(&mut self, mut cycle: Cycle) {
        // The ticks that are still to pass before a failing target is tried again.
        let mut resting = 0;
        loop {
            let tick = tokio::select! {
                biased;
                () = self.gate.room() => {
                    self.charts.send(&mut cycle, self.gate).await;
                    if resting == 0 {
                        resting = self.take_stock(&cycle);
                    }
                    self.ticks.next().await
                }
                // The daemon is not keeping up, and these values have gone stale.
                tick = self.ticks.next() => {
                    self.charts.give_up();
                    self.journal.skipped(cycle.began, 1);
                    tick
                }
            };
            self.journal.skipped(cycle.began, tick.missed);
            resting = resting.saturating_sub(1);
            // A resting job goes on reporting its last failure, so that an alert on the status chart stays raised.
            if resting == 0 {
                cycle = self.collect().await;
            }
        }
    }

    async fn collect(&mut self) -> Cycle {
        self.gate.room().await;
        let began = Instant::now();
        let outcome = self.fuse.run(began, pin!(self.instance.collect(self.charts.samples()))).await;
        Cycle { began, took: began.elapsed(), outcome }
    }

    /// Logs what is new about a cycle, and returns the number of ticks until the next try.
    fn take_stock(&mut self, cycle: &Cycle) -> u32 {
        match &cycle.outcome {
            Ok(()) => {
                self.journal.succeeded();
                self.charts.losses().for_each(|lost| self.journal.lost(cycle.began, lost));
                1
            }
            Err(failure) => ticks_between_tries(self.update_every, self.journal.failed(failure), failure.kind),
        }
    }
}
