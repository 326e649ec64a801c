//! Tasks, groups, shutdown and diagnostics. Bare Tokio stands for a `TaskTracker` with a `CancellationToken`.

use std::future::pending;
use std::hint::black_box;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use gleaner_runtime::{Context, TaskSpec};
use rocketmq_runtime::{ChildServiceContext, RuntimeComponent, TaskKind};
use tokio::runtime::Handle;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::harness::{AMPLE, Row, each, heap};

/// A row whose measurement is written once, for any [`Group`].
macro_rules! row {
    ($name:literal, $unit:ident, $goal:expr, $measure:ident $(, $argument:expr)*) => {
        $crate::harness::Row {
            name: $name,
            unit: $crate::harness::Unit::$unit,
            goal: $goal,
            ours: || {
                let owner = $crate::harness::ours();
                let figure = owner.block_on($measure(owner.context().child("bench") $(, $argument)*));
                owner.shutdown().unwrap();
                figure
            },
            peer: || {
                let owner = $crate::harness::peer();
                let figure = owner.block_on($measure(owner.root_context().component("bench") $(, $argument)*));
                owner.shutdown_runtime_blocking().unwrap();
                figure
            },
            tokio: || $crate::harness::tokio().block_on($measure($crate::tasks::Tracked::default() $(, $argument)*)),
        }
    };
}
pub(crate) use row;

pub const ROWS: &[Row] = &[
    row!("Spawn and complete, 100,000 at once", Nanoseconds, Some(2.0), spawn, 100_000),
    row!("Spawn and complete, in waves of 100", Nanoseconds, Some(2.5), spawn, 100),
    row!("Create and drop a child group", Nanoseconds, Some(4.0), child),
    row!("Bytes of an idle group", Bytes, Some(5.0), group_bytes),
    row!("Shut down 10,000 parked tasks", Nanoseconds, Some(3.0), shut_down),
    row!("Bytes of a parked task", Bytes, Some(4.0), task_bytes),
    row!("Diagnostics over 10,000 tasks", Nanoseconds, Some(15.0), diagnose),
];

const PARKED: usize = 10_000;

/// What the rows ask of a task group.
pub trait Group: Clone + Send + Sync + 'static {
    fn child(&self) -> Self;
    fn spawn(&self, task: impl Future<Output = ()> + Send + 'static);
    /// The task is dropped on cancellation.
    fn spawn_cancellable(&self, task: impl Future<Output = ()> + Send + 'static);
    async fn shut_down(&self);
    fn diagnose(&self);
}

impl Group for Context {
    fn child(&self) -> Self {
        self.child("child")
    }

    fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.spawn("task", task).unwrap();
    }

    fn spawn_cancellable(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.spawn(TaskSpec::new("task").drop_on_cancel(), task).unwrap();
    }

    async fn shut_down(&self) {
        assert!(self.shutdown(AMPLE).await.is_healthy());
    }

    fn diagnose(&self) {
        black_box(self.diagnostics().v1());
    }
}

impl Group for ChildServiceContext {
    fn child(&self) -> Self {
        self.component("child")
    }

    fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.spawn("task", TaskKind::Worker, task).unwrap();
    }

    fn spawn_cancellable(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.spawn_cancellable_service("task", task).unwrap();
    }

    async fn shut_down(&self) {
        assert!(self.task_group().shutdown(AMPLE).await.is_healthy());
    }

    fn diagnose(&self) {
        black_box(self.diagnostics_view_v1(RuntimeComponent::Broker));
    }
}

#[derive(Clone, Default)]
pub struct Tracked(TaskTracker, CancellationToken);

impl Group for Tracked {
    fn child(&self) -> Self {
        Self(TaskTracker::new(), self.1.child_token())
    }

    fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.0.spawn(task);
    }

    fn spawn_cancellable(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.0.spawn(self.1.clone().run_until_cancelled_owned(task));
    }

    async fn shut_down(&self) {
        self.0.close();
        self.1.cancel();
        self.0.wait().await;
    }

    /// Tokio has only a count.
    fn diagnose(&self) {
        black_box(Handle::current().metrics().num_alive_tasks());
    }
}

/// Lets one task wait until a number of others have got somewhere.
#[derive(Default)]
pub struct Countdown(AtomicUsize, Notify);

impl Countdown {
    pub fn from(count: usize) -> Arc<Self> {
        Arc::new(Self(AtomicUsize::new(count), Notify::new()))
    }

    pub fn step(&self) {
        if self.0.fetch_sub(1, Ordering::AcqRel) == 1 {
            self.1.notify_one();
        }
    }

    pub async fn zero(&self) {
        self.1.notified().await;
    }
}

/// Runs `work` in a task, which is where a service spawns from.
pub async fn in_task<T: Send + 'static>(group: &impl Group, work: impl Future<Output = T> + Send + 'static) -> T {
    let (sender, receiver) = tokio::sync::oneshot::channel();
    group.spawn(async move { _ = sender.send(work.await) });
    receiver.await.unwrap()
}

async fn spawn(group: impl Group, wave: usize) -> f64 {
    const TASKS: usize = 100_000;
    let spawner = group.clone();
    let work = async move {
        let began = Instant::now();
        for _ in 0..TASKS / wave {
            let left = Countdown::from(wave);
            for left in std::iter::repeat_n(left.clone(), wave) {
                spawner.spawn(async move { left.step() });
            }
            left.zero().await;
        }
        each(began, TASKS)
    };
    in_task(&group, work).await
}

async fn child(group: impl Group) -> f64 {
    let began = Instant::now();
    (0..100_000).for_each(|_| drop(black_box(group.child())));
    each(began, 100_000)
}

async fn group_bytes(group: impl Group) -> f64 {
    let before = heap();
    let children: Vec<_> = (0..PARKED).map(|_| group.child()).collect();
    (heap() - before) / children.len() as f64
}

async fn park(group: &impl Group) {
    let left = Countdown::from(PARKED);
    for left in std::iter::repeat_n(left.clone(), PARKED) {
        group.spawn_cancellable(async move {
            left.step();
            pending().await
        });
    }
    left.zero().await;
}

async fn shut_down(group: impl Group) -> f64 {
    park(&group).await;
    let began = Instant::now();
    group.shut_down().await;
    each(began, 1)
}

async fn task_bytes(group: impl Group) -> f64 {
    let before = heap();
    park(&group).await;
    (heap() - before) / PARKED as f64
}

async fn diagnose(group: impl Group) -> f64 {
    park(&group).await;
    let began = Instant::now();
    (0..50).for_each(|_| group.diagnose());
    each(began, 50)
}
