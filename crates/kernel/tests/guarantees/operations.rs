//! Scenarios for the life of an operation.

use std::time::{Duration, Instant};

use gleaner_kernel::{Kernel, Load, Plan, Step};

use crate::driver::Event::*;
use crate::driver::{Driver, Event};

#[track_caller]
fn check(cases: &[(&str, &[Event], &str)]) {
    for (name, events, want) in cases {
        assert_eq!(Driver::new().play(events), *want, "{name}");
    }
}

#[test]
#[rustfmt::skip]
fn every_caller_is_answered_exactly_once() {
    let (a, b, x) = (Call('a', "1"), Call('b', "1"), Call('x', "1 wanted"));
    check(&[
        ("by its work",                 &[a, Finish('a'), Finish('a')],           "start a, done a"),
        ("and not by a later cut",      &[a, Finish('a'), Cancel('a'), Wait(10)], "start a, done a"),
        ("by a cancel",                 &[a, Cancel('a'), Cancel('a'), Wait(10)], "start a, cancelled a, interrupt a"),
        ("by its deadline",             &[a, Wait(10), Cancel('a'), Finish('a')], "start a, late a, interrupt a"),
        ("which waits its full term",   &[a, Wait(9)],                            "start a"),
        ("when it is finished early",   &[a, b, Finish('b'), Finish('a')],        "start a, done b, done a"),
        ("by a close",                  &[a, b, Close, Close], "start a, closed b, drop b, closed a, interrupt a"),
        ("and not again by a close",    &[x, Wait(10), Close],                    "start x, late x, interrupt x"),
        ("nobody is owed for a submit", &[Submit('a', "1"), Wait(99), Finish('a')], "start a"),
        ("a stranger cancels nothing",  &[a, Cancel('z')],                        "start a"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_uid_belongs_to_one_call_at_a_time() {
    let (a, x) = (Call('a', ""), Call('x', "wanted"));
    check(&[
        ("a live uid is taken",            &[a, a, Finish('a')],                     "start a, refuse a, done a"),
        ("a finished one is free",         &[a, Finish('a'), a],                     "start a, done a, start a"),
        ("a cut one is taken for a while", &[x, Wait(10), Finish('x'), Wait(59), x], "start x, late x, refuse x"),
        ("and then free",                  &[x, Wait(10), Finish('x'), Wait(60), x], "start x, late x, start x"),
        ("a close does not free it",       &[a, Close, Finish('a'), a], "start a, closed a, interrupt a, refuse a"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_lane_runs_one_operation_at_a_time_in_order() {
    let [a, b, c] = ['a', 'b', 'c'].map(|name| Submit(name, "1"));
    check(&[
        ("in order of arrival",           &[a, b, c, Finish('a'), Finish('b')],          "start a, start b, start c"),
        ("one at a time",                 &[a, b, c, Finish('a')],                       "start a, start b"),
        ("whatever the class",            &[a, b, Submit('q', "1 query"), Finish('a')],  "start a, start b"),
        ("other lanes do not wait",       &[a, Submit('b', "2")],                        "start a, start b"),
        ("without a lane, side by side",  &[Submit('a', "query"), Submit('b', "query")], "start a, start b"),
        ("leaving the middle wakes none", &[a, b, c, Finish('b')],                       "start a"),
        ("a cancelled waiter never runs", &[a, Call('b', "1"), c, Cancel('b'), Finish('a')],
                                          "start a, cancelled b, drop b, start c"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_claim_has_one_holder_and_serves_its_waiters_in_order() {
    let (a, b, c) = (Submit('a', "1 J"), Submit('b', "2 J"), Submit('c', "3 J"));
    check(&[
        ("across lanes",               &[a, b],                                  "start a"),
        ("in order of asking",         &[a, c, b, Finish('a'), Finish('c')],     "start a, start c, start b"),
        ("a newcomer does not barge",  &[a, b, Finish('a'), c],                  "start a, start b"),
        ("other claims do not wait",   &[a, Submit('b', "2 K")],                 "start a, start b"),
        ("a cut waiter leaves",        &[a, Call('b', "J"), c, Cancel('b'), Finish('a')],
                                       "start a, cancelled b, drop b, start c"),
        ("only a lane's head may ask", &[a, Submit('b', "1 J"), c, Finish('a')], "start a, start c"),
        ("a repeat is one claim",      &[Submit('a', "1 1 J J")],                "start a"),
    ]);
}

#[test]
#[rustfmt::skip]
fn claims_are_taken_in_one_order() {
    let (j, k, jk, kj) = (Submit('j', "J"), Submit('k', "K"), Submit('a', "J K"), Submit('b', "K J"));
    check(&[
        ("however they were listed",    &[j, k, jk, kj, Finish('k'), Finish('j'), Finish('a')],
                                        "start j, start k, start a, start b"),
        ("a later one is left free",    &[j, Submit('a', "K J"), k], "start j, start k"),
        ("an earlier one is kept",      &[k, Submit('a', "K J"), j], "start k"),
        ("until its holder is dropped", &[k, Call('a', "K J"), j, Cancel('a')],
                                        "start k, cancelled a, drop a, start j"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_stage_starts_at_admission_and_holds_no_claim() {
    let (a, s) = (Submit('a', "1"), Call('s', "1 J staged"));
    check(&[
        ("behind a busy lane too",      &[a, s],                               "start a, stage s"),
        ("the work waits for it",       &[s],                                  "stage s"),
        ("and starts once",             &[s, Staged('s'), Staged('s')],        "stage s, start s"),
        ("but not before its turn",     &[a, s, Staged('s')],                  "start a, stage s"),
        ("its claim is free meanwhile", &[s, Submit('b', "2 J"), Staged('s')], "stage s, start b"),
        ("it keeps its place in lane",  &[s, a, Staged('s'), Finish('s')],     "stage s, start s, done s, start a"),
        ("a cancel gives it up",        &[s, a, Cancel('s'), Staged('s')],     "stage s, cancelled s, drop s, start a"),
        ("so does a deadline",          &[s, Wait(10)],                        "stage s, late s, drop s"),
    ]);
}

#[test]
fn a_stage_can_complete_its_command_until_it_starts() {
    let mut driver = Driver::new();
    driver.play(&[Submit('s', "staged")]);
    let op = driver.op('s');
    *driver.kernel.command(op).unwrap() = 't';
    assert_eq!(driver.play(&[Staged('s')]), "start t");
    assert_eq!(driver.kernel.command(op), None);
}

#[test]
#[rustfmt::skip]
fn a_yield_lends_only_the_last_claim() {
    let (a, b, c) = (Submit('a', "1 J K"), Submit('b', "2 K"), Submit('c', "3 K"));
    check(&[
        ("a waiter gets it",             &[a, b, Yield('a')],                                 "start a, start b"),
        ("the lane is kept",             &[a, Submit('b', "1"), Yield('a')],                  "start a"),
        ("so are earlier claims",        &[a, Submit('b', "J"), Yield('a'), Yield('a')],      "start a"),
        ("a free claim comes back",      &[a, Yield('a'), Reclaim('a'), b],                   "start a, resume a"),
        ("a lent one is waited for",     &[a, b, Yield('a'), Reclaim('a')],                   "start a, start b"),
        ("ahead of older waiters",       &[a, b, c, Yield('a'), Reclaim('a'), Reclaim('a'), Finish('b')],
                                         "start a, start b, resume a"),
        ("lenders come back in order",   &[a, b, c, Yield('a'), Yield('b'), Reclaim('b'), Reclaim('a'), Finish('c')],
                                         "start a, start b, start c, resume b"),
        ("a finish frees nothing lent",  &[a, b, c, Yield('a'), Finish('a')],                 "start a, start b"),
        ("and leaves the line",          &[a, b, c, Yield('a'), Reclaim('a'), Finish('a'), Finish('b')],
                                         "start a, start b, start c"),
        ("a waiter has nothing to lend", &[b, a, Submit('c', "J"), Yield('a'), Reclaim('a')], "start b"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_composite_is_parked_without_claims_until_it_heads_its_lanes() {
    let (a, p) = (Submit('a', "1 K"), Submit('p', "1 2 J K"));
    check(&[
        ("behind one that has yielded", &[a, Yield('a'), p, Reclaim('a'), Finish('a')], "start a, resume a, start p"),
        ("unrelated work goes on",      &[a, Yield('a'), p, Submit('b', "3 J K")],      "start a, start b"),
        ("it waits for every lane",     &[a, Submit('b', "2"), p, Finish('a')],         "start a, start b"),
        ("it keeps its place in each",  &[a, p, Submit('b', "2"), Finish('a'), Finish('p')],
                                        "start a, start p, start b"),
        ("two never wait in a ring",    &[a, p, Submit('q', "2 1"), Finish('a'), Finish('p')],
                                        "start a, start p, start q"),
        ("a child's yield lends one",   &[p, Submit('j', "J"), Submit('k', "K"), Yield('p')], "start p, start k"),
        ("a cancel frees its lanes",    &[a, Call('p', "1 2"), Submit('b', "2"), Cancel('p')],
                                        "start a, cancelled p, drop p, start b"),
    ]);
}

#[test]
fn the_classes_take_strict_turns() {
    // Capitals are queries.
    for (arrivals, want) in [("abcXY", "aXbYc"), ("XYZa", "aXYZ"), ("XYZ", "XYZ"), ("aXYZb", "aXbYZ")] {
        let mut driver = Driver::new();
        arrivals.chars().for_each(|name| driver.report(Submit(name, if name.is_uppercase() { "query" } else { "" })));
        assert_eq!(driver.drain().iter().map(|(_, name)| name).collect::<String>(), want);
    }
}

#[test]
fn any_number_of_queries_run_at_once() {
    let mut driver = Driver::new();
    (0..10_000).for_each(|_| driver.report(Submit('q', "query")));
    assert_eq!(driver.drain().len(), 10_000);
}

#[test]
#[rustfmt::skip]
fn a_cut_operation_keeps_what_it_holds_until_it_is_finished() {
    let (a, x, y) = (Call('a', "1 J"), Call('x', "1 wanted"), Call('y', "1 wanted"));
    check(&[
        ("its lane",                      &[a, Submit('b', "1"), Cancel('a')], "start a, cancelled a, interrupt a"),
        ("its claim",                     &[a, Submit('b', "J"), Wait(10)],    "start a, late a, interrupt a"),
        ("and frees them in silence",     &[a, Submit('b', "J"), Wait(10), Finish('a')],
                                          "start a, late a, interrupt a, start b"),
        ("it is interrupted once",        &[a, Cancel('a'), Close],            "start a, cancelled a, interrupt a"),
        ("wanted work outlives its call", &[x, y, Wait(10), Finish('x')],      "start x, late x, late y, start y"),
        ("and ignores a late cancel",     &[x, Wait(10), Cancel('x')],         "start x, late x"),
        ("but not a timely one",          &[x, Cancel('x')],                   "start x, cancelled x, interrupt x"),
        ("late waiters get no turn",      &[Call('s', "1 staged"), a, Wait(10)],
                                          "stage s, late s, drop s, late a, drop a"),
    ]);
}

#[test]
#[rustfmt::skip]
fn repeated_overruns_ask_for_a_stop() {
    let (a, cut) = (Submit('a', ""), [Submit('a', ""), Close, Wait(5), Finish('a')]);
    check(&[
        ("two are borne",           &[a, Close, Wait(5), Wait(5), Wait(4)],          "start a, interrupt a"),
        ("the third is not",        &[a, Close, Wait(5), Wait(5), Wait(5), Wait(5)], "start a, interrupt a, stop !"),
        ("whoever makes them",      &[cut, cut, cut].concat(),
                                    "start a, interrupt a, start a, interrupt a, start a, interrupt a, stop !"),
        ("a leap in time is one",   &[a, Close, Wait(3600)],                         "start a, interrupt a"),
        ("a finish ends the watch", &[a, Close, Finish('a'), Wait(5), Wait(5), Wait(5)], "start a, interrupt a"),
        ("wanted work has none",    &[Call('x', "wanted"), Wait(10), Wait(5), Wait(5), Wait(5)], "start x, late x"),
    ]);
}

#[test]
fn a_close_starts_nothing_and_leaves_a_census_of_zero() {
    let mut driver = Driver::new();
    driver.play(&[Submit('a', "1 K"), Submit('b', "2 J K"), Submit('c', "J"), Submit('s', "1 2 staged")]);
    assert_eq!(driver.play(&[Close, Finish('a')]), "drop s, drop c, drop b, interrupt a");
    assert_eq!((driver.kernel.load(), driver.kernel.next_deadline()), (Load::default(), None));
    assert_eq!(driver.play(&[Submit('n', "1 2 J K")]), "start n");
}

#[test]
fn the_load_is_exact() {
    let mut driver = Driver::new();
    driver.play(&[Submit('a', "1 J"), Yield('a'), Wait(1), Submit('p', "1 2"), Wait(2)]);
    driver.play(&[Submit('b', "J"), Submit('c', "J"), Wait(4)]);
    let [oldest, oldest_queued, oldest_claim_wait] = [7, 6, 4].map(Duration::from_secs);
    let counts = Load { running: 2, queued: 2, yielded: 1, parked: 1, claims: 1, claim_waiters: 1, ..Load::default() };
    assert_eq!(driver.kernel.load(), Load { oldest, oldest_queued, oldest_claim_wait, ..counts });
}

#[test]
fn the_next_deadline_is_the_earliest_call_or_overrun() {
    let mut driver = Driver::new();
    let start = driver.now;
    for (event, want) in [(Call('a', ""), 10), (Wait(2), 10), (Call('b', ""), 10), (Cancel('a'), 7), (Finish('a'), 12)]
    {
        driver.play(&[event]);
        assert_eq!(driver.kernel.next_deadline(), Some(start + Duration::from_secs(want)), "after {event:?}");
    }
}

/// At a cost linear in the length of a line, this would take minutes.
#[test]
fn long_lines_stay_cheap() {
    let mut kernel = Kernel::<(), u32, (), ()>::new(Instant::now());
    let ops: Vec<_> = (0..50_000).map(|n| kernel.submit(Plan::control().on(n.min(25_000)).claiming(()), ())).collect();
    for op in ops {
        assert_eq!((kernel.poll(), kernel.poll()), (Some(Step::Start(op, ())), None));
        kernel.finish(op);
    }
}

#[test]
fn a_composite_that_leaves_a_lane_neither_holds_it_nor_waits_for_it() {
    let mut kernel = Kernel::<u32, char, char, &str>::new(Instant::now());
    let slow = kernel.submit(Plan::control().on('a'), "slow");
    let composite = kernel.submit(Plan::control().on('a').on('b').on('c'), "composite");
    let second = kernel.submit(Plan::control().on('b'), "second");
    let third = kernel.submit(Plan::control().on('c'), "third");
    assert_eq!((kernel.poll(), kernel.poll()), (Some(Step::Start(slow, "slow")), None));
    for (lane, op, command) in [('b', second, "second"), ('a', composite, "composite"), ('c', third, "third")] {
        kernel.leave(composite, lane);
        assert_eq!((kernel.poll(), kernel.poll()), (Some(Step::Start(op, command)), None));
    }
}
