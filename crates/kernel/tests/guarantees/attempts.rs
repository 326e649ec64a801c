//! Scenarios and random histories for work that may never return.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use Event::*;
use gleaner_kernel::AttemptState::{Admitted, Contained, Probing, Quarantined};
use gleaner_kernel::{AttemptId, Attempts, Cause, Census, Identity, News, Parting};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// A letter names an identity, and the latest attempt that has started under it.
#[derive(Debug, Clone, Copy)]
enum Event {
    Start(char),
    Admit(char),
    Cancel(char),
    /// Waiters are numbered from 1.
    Supersede(char),
    End(char, Parting),
    Wait(u64),
}

struct Driver {
    attempts: Attempts<(), usize>,
    now: Instant,
    names: BTreeMap<AttemptId, char>,
    waiters: usize,
    story: Vec<String>,
}

impl Driver {
    fn after(events: &[Event]) -> Self {
        let now = Instant::now();
        let mut driver = Self { attempts: Attempts::new(now), now, names: BTreeMap::new(), waiters: 0, story: vec![] };
        events.iter().for_each(|&event| driver.apply(event));
        driver
    }

    fn apply(&mut self, event: Event) {
        let identity = |name: char| Identity::new((), [name.to_string()]);
        let latest = |name| self.names.iter().rfind(|(_, it)| **it == name).map(|(id, _)| *id);
        match event {
            Start(name) => match self.attempts.start(identity(name), &name.to_string()) {
                Ok(id) => self.names.extend([(id, name)]),
                Err(why) => self.story.push(format!("{name} {why:?}")),
            },
            Admit(name) => {
                let is_void = latest(name).is_some_and(|id| !self.attempts.admit(id));
                self.story.extend(is_void.then(|| format!("{name} void")));
            }
            Cancel(name) => latest(name).into_iter().for_each(|id| self.attempts.cut(id, Cause::Cancelled)),
            Supersede(name) => {
                self.waiters += 1;
                self.attempts.supersede(identity(name), self.waiters);
            }
            End(name, parting) => {
                let before = latest(name).map(|id| self.attempts.release(id, parting));
                self.story.extend(before.map(|before| format!("{name} was {before:?}")));
            }
            Wait(seconds) => {
                self.now += Duration::from_secs(seconds);
                self.attempts.advance(self.now);
            }
        }
        while let Some(news) = self.attempts.poll() {
            self.story.push(match news {
                News::Cut(id, cause) => format!("cut {} {cause:?}", self.names[&id]),
                News::Waited(waiter, Ok(())) => format!("#{waiter} Free"),
                News::Waited(waiter, Err(why)) => format!("#{waiter} {why:?}"),
            });
        }
    }
}

const A: Event = Start('a');
const CLEAN: Event = End('a', Parting::Clean);
const UNSAFE: Event = End('a', Parting::Unsafe);

#[track_caller]
fn check(cases: &[(&str, &[Event], &str)]) {
    for (name, events, want) in cases {
        assert_eq!(Driver::after(events).story.join(", "), *want, "{name}");
    }
}

#[test]
#[rustfmt::skip]
fn an_identity_is_taken_until_its_attempt_really_ends() {
    check(&[
        ("while probing",          &[A, A],                          "a Busy"),
        ("while admitted",         &[A, Admit('a'), A],              "a Busy"),
        ("while contained",        &[A, Cancel('a'), Wait(9999), A], "cut a Cancelled, a Busy"),
        ("and is free after each", &[A, CLEAN, A, Admit('a'), CLEAN, A, Cancel('a'), CLEAN, A],
                                   "a was Probing, a was Admitted, cut a Cancelled, a was Contained"),
        ("others are not held up", &[A, Cancel('a'), Start('b')],    "cut a Cancelled"),
        ("it ends once",           &[A, CLEAN, UNSAFE, A],           "a was Probing, a was Released"),
    ]);
}

#[test]
#[rustfmt::skip]
fn the_fuse_bounds_giving_a_result_and_not_holding_one() {
    check(&[
        ("it waits its full term",    &[A, Wait(119), Admit('a')],          ""),
        ("a result after it is void", &[A, Wait(120), Admit('a')],          "cut a Fuse, a void"),
        ("admission puts it out",     &[A, Admit('a'), Wait(9999)],         ""),
        ("so does an end",            &[A, CLEAN, Wait(120)],               "a was Probing"),
        ("each has its own",          &[A, Wait(60), Start('b'), Wait(60)], "cut a Fuse"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_cut_comes_first_and_voids_what_follows() {
    check(&[
        ("a late result",          &[A, Cancel('a'), Admit('a')],                "cut a Cancelled, a void"),
        ("the first cause stands", &[A, Cancel('a'), Supersede('a'), Wait(120)], "cut a Cancelled, #1 Busy"),
        ("a holder can be cut",    &[A, Admit('a'), Cancel('a')],                "cut a Cancelled"),
        ("one that ended cannot",  &[A, CLEAN, Cancel('a')],                     "a was Probing"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_successor_waits_two_seconds() {
    let s = Supersede('a');
    check(&[
        ("not at all for a free identity", &[s],                 "#1 Free"),
        ("until the owner ends",           &[A, s, Wait(1), CLEAN, Wait(1)],
                                           "cut a Superseded, a was Contained, #1 Free"),
        ("and no longer",                  &[A, s, Wait(2), CLEAN], "cut a Superseded, #1 Busy, a was Contained"),
        ("each from its own start",        &[A, s, Wait(1), s, Wait(1), CLEAN],
                                           "cut a Superseded, #1 Busy, a was Contained, #2 Free"),
        ("success reserves nothing",       &[A, s, CLEAN, A, A], "cut a Superseded, a was Contained, #1 Free, a Busy"),
        ("an old wait ends no new one",    &[Start('b'), Supersede('b'), A, s, CLEAN, Wait(1), A, s, Wait(1)],
                                           "cut b Superseded, cut a Superseded, a was Contained, #2 Free, \
                                            cut a Superseded, #1 Busy"),
    ]);
}

#[test]
#[rustfmt::skip]
fn an_unsafe_parting_quarantines_for_ever() {
    check(&[
        ("nothing starts",     &[A, UNSAFE, Wait(9999), A],  "a was Probing, a Quarantined"),
        ("nothing supersedes", &[A, UNSAFE, Supersede('a')], "a was Probing, #1 Quarantined"),
        ("a waiter is told",   &[A, Supersede('a'), UNSAFE], "cut a Superseded, a was Contained, #1 Quarantined"),
        ("nothing lifts it",   &[A, UNSAFE, CLEAN, A],       "a was Probing, a was Quarantined, a Quarantined"),
        ("others go on",       &[A, UNSAFE, Start('b')],     "a was Probing"),
    ]);
}

#[test]
fn stuck_attempts_have_no_cap() {
    let now = Instant::now();
    let mut attempts = Attempts::<(), ()>::new(now);
    (0..2_000_u32).for_each(|n| assert!(attempts.start(Identity::new((), [n.to_le_bytes()]), "stuck").is_ok()));
    attempts.advance(now + Duration::from_secs(120));
    assert!(attempts.start(Identity::new((), ["well"]), "well").is_ok());
    assert_eq!(attempts.census(), Census { probing: 1, contained: 2_000, ..Census::default() });
}

#[test]
fn identities_differ_by_namespace_and_by_where_names_end() {
    let long = "n".repeat(1 << 16);
    assert_eq!(Identity::new(1, ["ab", "c"]), Identity::new(1, ["ab", "c"]));
    assert_ne!(Identity::new(1, ["ab", "c"]), Identity::new(2, ["ab", "c"]));
    assert_ne!(Identity::new(1, ["ab", "c"]), Identity::new(1, ["a", "bc"]));
    assert_ne!(Identity::new(1, ["ab", ""]), Identity::new(1, ["ab"]));
    assert_ne!(Identity::new(1, [format!("{long}a")]), Identity::new(1, [format!("{long}b")]));
}

#[test]
fn held_identities_are_listed_under_labels_fit_for_a_log() {
    let mut attempts = Attempts::<(), ()>::new(Instant::now());
    for label in ["nginx_local", "two\nlines", &"n".repeat(129)] {
        attempts.start(Identity::new((), [label]), label).unwrap();
    }
    let labels: Vec<_> = attempts.held().map(|(_, (), label, _)| label).collect();
    assert_eq!(labels, ["nginx_local", "(a name that cannot be shown)", "(a name that cannot be shown)"]);
}

fn event() -> impl Strategy<Value = Event> {
    let name = || prop::char::range('a', 'f');
    prop_oneof![
        9 => name().prop_map(Start),
        4 => name().prop_map(Admit),
        2 => name().prop_map(Cancel),
        6 => name().prop_map(Supersede),
        8 => name().prop_map(|name| End(name, Parting::Clean)),
        1 => name().prop_map(|name| End(name, Parting::Unsafe)),
        6 => prop::sample::select(&[1, 1, 2, 60][..]).prop_map(Wait),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_history_has_an_exact_census_and_ends_each_wait_once(events in prop::collection::vec(event(), 0..100)) {
        let mut driver = Driver::after(&[]);
        for event in events {
            driver.apply(event);
            let held: BTreeMap<_, _> = driver.attempts.held().map(|(_, (), label, state)| (label, state)).collect();
            prop_assert_eq!(held.len(), driver.attempts.held().count(), "an identity has one attempt");
            let count = |state| held.values().filter(|it| **it == state).count();
            let [probing, admitted, contained, quarantined] = [Probing, Admitted, Contained, Quarantined].map(count);
            prop_assert_eq!(driver.attempts.census(), Census { probing, admitted, contained, quarantined });
            prop_assert!(driver.attempts.next_deadline().is_none_or(|at| at > driver.now));
        }
        driver.apply(Wait(2));
        for waiter in 1..=driver.waiters {
            let start = format!("#{waiter} ");
            prop_assert_eq!(driver.story.iter().filter(|line| line.starts_with(&start)).count(), 1);
        }
    }
}
