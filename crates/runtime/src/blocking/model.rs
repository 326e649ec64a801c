//! Every interleaving of a slot's release with the arrival or the leaving of another caller.

use std::time::Duration;

use loom::sync::atomic::AtomicUsize;
use loom::sync::atomic::Ordering::SeqCst;
use loom::thread::{self, JoinHandle};
use tokio::sync::oneshot::error::TryRecvError;

use super::gate::{Gate, Line, Place, Standing, Terms, Turn};
use super::thread::{Answer, package};
use crate::sync::Arc;
use crate::{Context, Owner};

/// One slot, which two lines share.
struct Rig {
    gate: Arc<Gate<2>>,
    context: Context,
    inside: AtomicUsize,
}

impl Rig {
    fn arrive(self: &Arc<Self>, line: usize) -> (Place, Option<Turn>, Answer<()>) {
        // With no time to wait, a review withdraws the call unless it has started.
        let limits = super::LaneLimits { queue_timeout: Duration::ZERO, ..super::LaneLimits::untimed() };
        let (rig, group) = (self.clone(), self.context.group.clone());
        let terms = Terms { name: "call".into(), group, standing: Standing::Ordinary, limits, deadline: None };
        let (job, answer) = package("call".into(), move || {
            assert_eq!(rig.inside.fetch_add(1, SeqCst), 0, "over capacity");
            rig.inside.fetch_sub(1, SeqCst);
        });
        let (place, turn) = self.gate.arrive(line, terms, job).unwrap();
        (place, turn, answer)
    }

    fn serve(&self, turn: Option<Turn>) {
        if let Some(turn) = turn {
            self.gate.serve(turn)();
        }
    }
}

/// Loom's default stack is too small for an owner.
fn spawn(body: impl FnOnce() + Send + 'static) -> JoinHandle<()> {
    thread::Builder::new().stack_size(1 << 16).spawn(body).unwrap()
}

/// Gives `scenario` a rig whose slot is taken, and a function that starts the thread that will release it.
fn check(scenario: fn(&Arc<Rig>, Box<dyn FnOnce() -> JoinHandle<()>>)) {
    let tokio = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let _inside = tokio.enter();
    let run = move || {
        let owner = Owner::attach("model").unwrap();
        let gate = Gate::new(1, [Line::new(1, 2), Line::new(1, 2)]);
        let rig = Arc::new(Rig { gate, context: owner.context(), inside: AtomicUsize::new(0) });
        let ((_, turn, mut answer), holder) = (rig.arrive(0), rig.clone());
        scenario(&rig, Box::new(|| spawn(move || holder.serve(turn))));

        assert_eq!(answer.try_recv(), Ok(Ok(())));
        let left = [0, 1].map(|line| rig.gate.with_line(line, |line| line.running().len() + line.queued()));
        assert_eq!(left, [0, 0], "a slot or a waiter was lost");
        assert!(owner.context().shutdown_now().is_healthy());
    };
    loom::model(move || spawn(run).join().unwrap());
}

#[test]
fn callers_that_arrive_during_a_release_all_run_one_at_a_time() {
    check(|rig, release| {
        let call = |rig: &Arc<Rig>, line| {
            let (_, turn, answer) = rig.arrive(line);
            rig.serve(turn);
            answer
        };
        let holder = release();
        let answers = [call(rig, 0), call(rig, 1)];
        holder.join().unwrap();
        assert_eq!(answers.map(|mut answer| answer.try_recv()), [Ok(Ok(())), Ok(Ok(()))]);
    });
}

#[test]
fn a_caller_that_times_out_during_a_release_either_runs_or_passes_the_slot_on() {
    check(|rig, release| {
        let ((place, _, mut leaver), (_, _, mut behind)) = (rig.arrive(1), rig.arrive(1));
        let holder = release();
        let want = if rig.gate.review(place).is_err() { Err(TryRecvError::Closed) } else { Ok(Ok(())) };
        holder.join().unwrap();
        assert_eq!((leaver.try_recv(), behind.try_recv()), (want, Ok(Ok(()))));
    });
}

#[test]
fn a_caller_that_is_dropped_during_a_release_takes_no_slot_with_it() {
    check(|rig, release| {
        let ((place, ..), (_, _, mut behind)) = (rig.arrive(0), rig.arrive(1));
        let holder = release();
        rig.gate.leave(place);
        holder.join().unwrap();
        assert_eq!(behind.try_recv(), Ok(Ok(())));
    });
}

#[test]
fn a_waiter_is_answered_when_a_release_races_a_close_or_a_cancellation() {
    fn race(rig: &Arc<Rig>, release: impl FnOnce() -> JoinHandle<()>, stop: fn(&Rig)) {
        let (_, _, mut waiter) = rig.arrive(0);
        let holder = release();
        stop(rig);
        holder.join().unwrap();
        let answer = waiter.try_recv().unwrap();
        assert!(answer.err().is_none_or(|error| error.kind() == crate::ErrorKind::Closed));
    }
    check(|rig, release| race(rig, release, |rig| rig.gate.close()));
    check(|rig, release| race(rig, release, |rig| rig.context.cancel()));
}
