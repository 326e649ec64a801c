//! Scripted feeds through real sinks and rules, on a paused clock.

use std::collections::VecDeque;
use std::sync::Arc;

use gleaner_config::{Rule, Shard};
use gleaner_template::Value;
use tokio::time::{Instant, timeout};

use self::Step::*;
use super::*;
use crate::rules::{Rules, Trust};
use crate::shard::Share;
use crate::target::{Group, Target};
use crate::testing::Machine;

#[derive(Clone, Copy)]
enum Step {
    /// All the groups that there are, each as its key and the name of its one target.
    Pass(&'static [(&'static str, &'static str)]),
    Remove(&'static str),
    Fail,
    Hang,
}

struct Script(VecDeque<Step>);

impl Feed for Script {
    async fn run(&mut self, sink: &mut Sink) -> Result<(), Error> {
        while let Some(step) = self.0.pop_front() {
            match step {
                Pass(groups) => {
                    sink.begin_pass();
                    for &(key, name) in groups {
                        let target = Target { id: name.into(), fields: Value::record([("Name", name.into())]) };
                        sink.put(Group { key: key.into(), source: String::new(), targets: vec![target] }).await;
                    }
                    sink.end_pass().await;
                }
                Remove(key) => {
                    sink.remove(key);
                    sink.settle().await;
                }
                Fail => return Err(Error::new(format_args!("{} steps are left", self.0.len()))),
                Hang => pending().await,
            }
        }
        Ok(())
    }
}

/// What is reported within an hour, each with its second unless that is 0. A target named `skip` gets no job.
async fn story(feeds: &[&[Step]], share: Share) -> String {
    let rule = Rule {
        id: "kiln".into(),
        condition: r#"{{ ne .Name "skip" }}"#.into(),
        template: Some("name: {{ .Name }}".into()),
    };
    let process = Arc::new(Machine::default());
    let rules = Arc::new(Rules::compile(&[rule], &["Name"], Trust::Inert).unwrap().0);
    let sink = |feed, notes| Sink::new(feed, rules.clone(), share, process.clone(), Default::default(), notes);
    let ((sender, mut reports), start, mut story) = (mpsc::channel(1), Instant::now(), Vec::new());
    let listen = async {
        while let Some(report) = reports.recv().await {
            let change = |it: Proposals| format!("{}={}", it.group, it.jobs.first().map_or("", |job| &job.name));
            let told = match report {
                Report::Found(changes) => changes.into_iter().map(change).collect::<Vec<_>>().join(" "),
                Report::Failing(_) => "Failing".to_owned(),
                Report::Complete | Report::Recovered => format!("{report:?}"),
            };
            story.push(format!("{told}@{}", start.elapsed().as_secs()).trim_end_matches("@0").to_owned());
        }
    };
    let feeds = feeds.iter().map(|steps| Script(steps.iter().copied().collect())).collect();
    _ = tokio::join!(timeout(Duration::from_secs(3600), drive(feeds, sink, sender)), listen);
    story.join(", ")
}

const ONE: Step = Pass(&[("a", "east")]);

#[tokio::test(start_paused = true)]
async fn only_what_has_changed_is_reported() {
    #[rustfmt::skip]
    let cases: [(&[Step], &str); 5] = [
        (&[ONE, ONE],                                           "0/a=east, Complete"),
        (&[ONE, Pass(&[("a", "west"), ("b", "north")]), ONE],   "0/a=east, Complete, 0/a=west 0/b=north, 0/a=east 0/b="),
        (&[ONE, Remove("b"), Remove("a")],                      "0/a=east, Complete, 0/a="),
        (&[ONE, Pass(&[("a", "skip")]), Pass(&[])],             "0/a=east, Complete, 0/a="),
        (&[Pass(&[("a", "skip")])],                             "Complete"),
    ];
    for (steps, want) in cases {
        assert_eq!(story(&[steps], Share::ALL).await, want);
    }
}

#[tokio::test(start_paused = true)]
async fn a_feed_that_fails_keeps_its_groups_and_is_run_again_after_doubling_pauses() {
    let steps = [&[ONE][..], &[Fail; 8], &[ONE, Fail, ONE]].concat();
    let failures = [1, 3, 7, 15, 31, 63, 123].map(|second| format!("Failing@{second}")).join(", ");
    let want = format!("0/a=east, Complete, Failing, {failures}, Recovered@183, Failing@183, Recovered@184");
    assert_eq!(story(&[&steps], Share::ALL).await, want);
}

#[tokio::test(start_paused = true)]
async fn a_pipeline_is_complete_when_all_its_feeds_have_settled_or_had_ten_minutes() {
    assert_eq!(
        story(&[&[ONE], &[Fail, ONE]], Share::ALL).await,
        "0/a=east, Failing, 1/a=east@1, Complete@1, Recovered@1"
    );
    assert_eq!(story(&[&[ONE], &[Hang]], Share::ALL).await, "0/a=east, Complete@600");
}

#[tokio::test(start_paused = true)]
async fn a_pipeline_is_not_complete_while_all_its_feeds_fail() {
    let told = story(&[&[&[Fail; 20][..], &[ONE]].concat()], Share::ALL).await;
    assert!(told.ends_with("0/a=east@903, Complete@903, Recovered@903"), "{told}");
}

#[tokio::test(start_paused = true)]
async fn replicas_report_each_group_once_between_them() {
    const ALL: Step = Pass(&[("a", "a"), ("b", "b"), ("c", "c"), ("d", "d"), ("e", "e"), ("f", "f")]);
    let mut found = Vec::new();
    for index in 0..3 {
        let share = Share::of(Shard { replicas: 3, index: Some(index) }, &Machine::default()).unwrap();
        let told = story(&[&[ALL]], share).await;
        found.extend(told.split([' ', ',']).filter_map(|word| Some(word.split_once('=')?.1.to_owned())));
    }
    found.sort();
    assert_eq!(found.concat(), "abcdef");
}
