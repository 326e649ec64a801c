use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// What happens to a kernel. A call is named by a letter, which is its uid and its command, and waits 10 s.
#[derive(Debug, Clone, Copy)]
enum Event {
    Call(char, Option<u8>, Overdue),
    Finish(char),
    Cancel(char),
    Wait(u64),
    Close,
}

struct Sim {
    kernel: Kernel<char, u8, char>,
    now: Instant,
    started: BTreeMap<OpId, char>,
    story: Vec<(&'static str, char)>,
}

impl Sim {
    fn new() -> Self {
        Self { kernel: Kernel::new(), now: Instant::now(), started: BTreeMap::new(), story: Vec::new() }
    }

    fn apply(&mut self, event: Event) {
        match event {
            Event::Call(uid, lane, overdue) => {
                let caller = Caller { uid, deadline: self.now + Duration::from_secs(10), overdue };
                if self.kernel.call(self.now, caller, lane, uid).is_err() {
                    self.story.push(("refuse", uid));
                }
            }
            Event::Finish(name) => {
                for (op, _) in self.started.extract_if(.., |_, started| *started == name) {
                    self.story.extend(self.kernel.finish(op).map(|uid| ("done", uid)));
                }
            }
            Event::Cancel(uid) => self.kernel.cancel(self.now, &uid),
            Event::Wait(seconds) => {
                self.now += Duration::from_secs(seconds);
                self.kernel.advance(self.now);
            }
            Event::Close => self.kernel.close(self.now),
        }
        while let Some(step) = self.kernel.poll() {
            self.story.push(match step {
                Step::Start(op, name) => {
                    self.started.insert(op, name);
                    ("start", name)
                }
                Step::Interrupt(op, _) => ("interrupt", self.started[&op]),
                Step::Answer(uid, Cut::Cancelled) => ("cancelled", uid),
                Step::Answer(uid, Cut::TimedOut) => ("late", uid),
                Step::Answer(uid, Cut::Closed) => ("closed", uid),
            });
        }
    }
}

#[test]
fn operations_take_turns_and_callers_get_one_answer() {
    use Event::*;
    let [a, b, c] = ['a', 'b', 'c'].map(|name| Call(name, Some(1), Overdue::Abandon));
    let [x, y] = ['x', 'y'].map(|name| Call(name, Some(1), Overdue::Continue));
    let (apart, free) = (Call('d', Some(2), Overdue::Abandon), Call('e', None, Overdue::Abandon));
    #[rustfmt::skip]
    let cases: &[(&str, &[Event], &str)] = &[
        ("a lane runs in order",           &[a, b, c, Finish('a')],              "start a, done a, start b"),
        ("other lanes do not wait",        &[a, apart, free],                    "start a, start d, start e"),
        ("a cancelled waiter never runs",  &[a, b, c, Cancel('b'), Finish('a')], "start a, cancelled b, done a, start c"),
        ("a cut operation keeps its lane", &[a, b, Cancel('a')],                 "start a, cancelled a, interrupt a"),
        ("and frees it in silence",        &[a, Wait(10), b, Finish('a')],       "start a, late a, interrupt a, start b"),
        ("a deadline waits its full term", &[a, Wait(9)],                        "start a"),
        ("wanted work outlives its call",  &[x, y, Wait(10), Finish('x')],       "start x, late x, late y, start y"),
        ("and ignores a late cancel",      &[x, Wait(10), Cancel('x')],          "start x, late x"),
        ("but not a timely one",           &[x, Cancel('x')],                    "start x, cancelled x, interrupt x"),
        ("a live uid is taken",            &[a, a, Finish('a')],                 "start a, refuse a, done a"),
        ("a finished one is free",         &[a, Finish('a'), a],                 "start a, done a, start a"),
        ("a cut one is taken for a while", &[x, Wait(10), Finish('x'), x, Wait(60), x], "start x, late x, refuse x, start x"),
        ("closing answers everyone",       &[a, b, Close],                       "start a, closed a, interrupt a, closed b"),
    ];
    for (name, events, want) in cases {
        let mut sim = Sim::new();
        events.iter().for_each(|&event| sim.apply(event));
        let story: Vec<_> = sim.story.iter().map(|(what, who)| format!("{what} {who}")).collect();
        assert_eq!(story.join(", "), *want, "{name}");
    }
}

fn event() -> impl Strategy<Value = Event> {
    let name = || prop::char::range('a', 'l');
    let overdue = prop::sample::select(&[Overdue::Abandon, Overdue::Continue][..]);
    prop_oneof![
        4 => (name(), prop::option::of(0..2_u8), overdue).prop_map(|(uid, lane, late)| Event::Call(uid, lane, late)),
        4 => name().prop_map(Event::Finish),
        1 => name().prop_map(Event::Cancel),
        1 => (0..20_u64).prop_map(Event::Wait),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_history_answers_each_call_once_and_leaves_nothing_behind(events in prop::collection::vec(event(), 0..200)) {
        let mut sim = Sim::new();
        for &event in &events {
            sim.apply(event);
            for lane in 0..2 {
                let ops = sim.kernel.operations.iter().filter(|(_, op)| op.lane == Some(lane));
                for (place, (op, _)) in ops.enumerate() {
                    prop_assert_eq!(sim.started.contains_key(op), place == 0, "only the head of a lane runs");
                }
            }
        }
        while let Some(&name) = sim.started.values().next() {
            sim.apply(Event::Finish(name));
        }
        prop_assert!(sim.kernel.operations.is_empty() && sim.kernel.next_deadline().is_none());
        for uid in 'a'..='l' {
            let calls = events.iter().filter(|event| matches!(event, Event::Call(name, ..) if *name == uid));
            let answers = sim.story.iter().filter(|(what, who)| *who == uid && !["start", "interrupt"].contains(what));
            prop_assert_eq!(answers.count(), calls.count());
        }
    }
}
