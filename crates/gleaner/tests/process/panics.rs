//! Collectors that panic.

use rustix::process::Signal;

use crate::daemon::{BAD, Home, PAIR, WELL, each};

#[test]
fn a_panic_in_a_probe_fails_that_job_until_it_is_enabled_again() {
    each(["options", "new", "check", "availability"], |phase| {
        let home = Home::with("actor", PAIR);
        home.cue("bad", phase, "panic");
        let mut daemon = home.start();
        daemon.becomes("actor:bad", "failed");
        daemon.logs(&["cannot start: the collector panicked", "job=bad"]);
        daemon.until("the healthy job", |seen| seen.samples(WELL) > 0);
        assert_eq!(daemon.seen.samples(BAD), 0);

        home.release("bad", phase);
        assert_eq!(daemon.config("actor:bad", "enable"), 200);
        daemon.until("the job to run", |seen| seen.samples(BAD) > 0);
    });
}

#[test]
fn a_panic_in_a_collection_fails_that_cycle() {
    let success = "netdata.unruly_actor_bad_data_collection_status";
    let (home, mut daemon) = Home::running_pair();
    home.cue("bad", "collection", "panic");
    daemon.until("a failed cycle", |seen| seen.value(success) == Some(0.0));
    assert_eq!(daemon.seen.samples(BAD), daemon.seen.samples(success) - 1);
    home.release("bad", "collection");
    daemon.collects(BAD);
    daemon.until("the healthy job", |seen| seen.samples(WELL) > 2);
    assert_eq!(daemon.seen.statuses["actor:bad"], "running");
}

#[test]
fn a_panic_in_a_function_closes_only_the_functions_of_that_job_until_it_restarts() {
    each(["function", "availability"], |phase| {
        let (home, mut daemon) = Home::running_pair();
        home.cue("bad", phase, "panic");
        if phase == "function" {
            assert_eq!(daemon.call("actor:only-bad").0, 500);
        }
        daemon.logs(&["the Functions of the job actor_bad are closed"]);
        assert!(daemon.seen.has_logged(&["panicked at", "collector=actor job=bad"]));
        home.release("bad", phase);
        let calls = ["actor:only-bad", "actor:who __job:bad", "actor:who __job:well", "actor:about"];
        assert_eq!(calls.map(|call| daemon.call(call).0), [503, 503, 200, 200]);
        let before = [WELL, BAD].map(|chart| (chart, daemon.seen.samples(chart)));
        daemon.until("both to collect", |seen| before.iter().all(|&(chart, count)| seen.samples(chart) > count));

        assert_eq!(daemon.config("actor:bad", "restart"), 200);
        assert_eq!(daemon.call("actor:only-bad").0, 200);
    });
}

#[test]
fn a_panic_in_clean_up_quarantines_the_job_for_the_life_of_the_process() {
    each([None, Some("fail"), Some("panic")], |check| {
        let home = Home::with("actor", PAIR);
        home.cue("bad", "cleanup", "panic");
        check.into_iter().for_each(|fault| home.cue("bad", "check", fault));
        let mut daemon = home.start();
        if check.is_none() {
            daemon.becomes("actor:bad", "running");
            assert_eq!(daemon.config("actor:bad", "disable"), 200);
        }
        daemon.logs(&["of actor_bad could not clean up"]);
        home.release("bad", "cleanup");
        assert_eq!(daemon.config("actor:bad", "enable"), 503);
        assert!(daemon.seen.charts.live().all(|(id, _)| id != BAD));

        daemon.signal(Signal::HUP);
        daemon.logs(&["reloaded"]);
        assert_eq!(daemon.config("actor:bad", "enable"), 503);
        daemon.collects(WELL);
        daemon.stop();
        assert!(daemon.seen.has_logged(&["still held at the end", "of actor_bad is quarantined"]));
    });
}

#[test]
fn a_test_whose_check_and_clean_up_both_panic_is_only_refused() {
    let (home, mut daemon) = Home::running_pair();
    home.cue("trial", "check", "panic");
    home.cue("trial", "cleanup", "panic");
    let test = daemon.begin_config("actor", "test trial", r#"{"cue": "trial"}"#);
    assert_eq!(daemon.answer(&test).0, 422);
    daemon.stop();
}
