//! Limits on the number of series.

use super::Job;
use crate::{Limits, Loss, Metric, MetricKind};

/// For each collection: what is written, what is charted, and how many are lost.
type Timeline = &'static [(&'static str, &'static str, u64)];

const ANY: usize = usize::MAX;

fn job(series: usize, series_per_metric: usize) -> Job {
    let mut job = Job::new();
    job.out.metrics().set_limits(Limits { series, series_per_metric });
    job
}

/// In `a1 b2`, a letter is a metric and a digit its label. The kind of `g` is a guess. Gives those that are charted.
fn collect(job: &mut Job, series: &str) -> String {
    for (name, label) in series.split_whitespace().map(|series| series.split_at(1)) {
        let metric = Metric { guessed: name == "g", ..Metric::new(name, MetricKind::Gauge) };
        job.out.metrics().record(&metric, &[("i", label)], 1.0);
    }
    job.render().iter().map(|sample| sample.split_once(':').unwrap().0.replace("-i=", "")).collect::<Vec<_>>().join(" ")
}

#[test]
fn the_room_goes_to_those_that_have_it_then_to_small_metrics_of_a_known_kind() {
    #[rustfmt::skip]
    let cases: [(&str, Timeline); 7] = [
        ("the limit itself fits",       &[("a1 a2 a3", "a1 a2 a3", 0)]),
        ("the order does not matter",   &[("a5 a3 a4 a1 a2", "a1 a2 a3", 2), ("a4 a5 a1 a2 a3", "a1 a2 a3", 2)]),
        ("a large metric gives way",    &[("a1 a2 a3 b1 c1", "a1 b1 c1", 2)]),
        ("a guess gives way first",     &[("g1 h1 h2 h3", "h1 h2 h3", 1)]),
        ("the charted stay",            &[("g1 g2 g3", "g1 g2 g3", 0), ("a1 g1 g2 g3", "g1 g2 g3", 1)]),
        ("the idle give way at once",   &[("a1 a2 a3 a4", "a1 a2 a3", 1), ("a2 a3 a4", "a2 a3 a4", 0),
                                          ("a1 a2 a3 a4", "a2 a3 a4", 1)]),
        ("the longest idle goes first", &[("a1 a2 a3", "a1 a2 a3", 0), ("a1 a3", "a1 a3", 0), ("a3 a4", "a3 a4", 0),
                                          ("a1 a2 a3 a4", "a1 a3 a4", 1)]),
    ];
    for (name, timeline) in cases {
        let mut job = job(3, ANY);
        for &(written, charted, lost) in timeline {
            assert_eq!(collect(&mut job, written), charted, "{name}");
            assert_eq!(job.losses(), Vec::from_iter((lost > 0).then_some((Loss::SeriesLimit, lost))), "{name}");
        }
    }
}

#[test]
fn a_metric_over_its_limit_keeps_as_many_series_as_it_may() {
    let mut job = job(ANY, 2);
    assert_eq!(collect(&mut job, "a3 a2 a1 b1"), "a1 a2 b1");
    assert_eq!(collect(&mut job, "a3 a2 b1"), "a2 a3 b1");
    assert_eq!(collect(&mut job, "a3 a2 a1 b1"), "a2 a3 b1");
    assert_eq!(job.losses(), [(Loss::MetricLimit, 1)]);
}

#[test]
fn each_loss_is_put_down_to_its_own_limit_with_an_example() {
    let mut job = job(3, 2);
    assert_eq!(collect(&mut job, "a1 a2 b1 b2 b3 b4"), "a1 a2 b1");
    let losses: Vec<_> = job.out.losses().map(|lost| (lost.loss, lost.count, lost.example.as_str())).collect();
    assert_eq!(losses, [(Loss::SeriesLimit, 1, r#"«b{i="2"}»"#), (Loss::MetricLimit, 2, r#"«b{i="3"}»"#)]);
}

#[test]
fn a_histogram_counts_once_and_a_series_with_no_value_not_at_all() {
    let mut job = job(2, ANY);
    job.write_parts(MetricKind::Histogram, "h", &[(1.0, 1.0), (2.0, 1.0)], [Some(1.0), Some(1.0)]);
    assert_eq!(job.collect(&[("a", f64::NAN), ("z", 1.0)]).len(), 4);
    assert_eq!(job.losses(), []);
}

#[test]
fn a_kind_that_lost_a_conflict_takes_no_room() {
    let mut job = job(2, ANY);
    job.write(MetricKind::Gauge, &[("a", 1.0)]).write(MetricKind::Counter, &[("a", 2.0)]);
    assert_eq!(job.collect(&[("z", 3.0)]), ["a: a=1", "z: z=3"]);
    assert_eq!(job.losses(), [(Loss::TypeConflict, 1)]);
}
