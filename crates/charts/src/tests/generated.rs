//! Charts for the series that no template wants.

use super::{Job, NOTHING};
use crate::MetricKind::{Counter, Gauge};
use crate::{Layout, Metric, Part};

/// The chart that one series gives, as `title|units|family|context|kind|priority|dimension|algorithm`.
fn described(metric: &Metric<'_>) -> String {
    let mut job = Job::new().laid_out(Layout::new("app").generating(10));
    job.out.metrics().record(metric, &[], 1.0);
    job.render();
    let (chart, dimension) = (job.chart(&metric.name), &job.chart(&metric.name).dimensions[0]);
    let priority = chart.priority.to_string();
    let about = [&chart.title, &chart.units, &chart.family, &chart.context, &chart.kind, &priority];
    about.into_iter().chain([&dimension.id, &dimension.algorithm]).cloned().collect::<Vec<_>>().join("|")
}

#[test]
fn a_chart_is_described_by_its_metrics_name() {
    #[rustfmt::skip]
    let cases = [
        ("up", Gauge, "events|up|app.up|line|70000|up|absolute"),
        ("bin_fill_bytes", Gauge, "bytes|bin_fill|app.bin_fill_bytes|area|70000|bin_fill_bytes|absolute"),
        ("in_bytes_total", Counter, "bytes/s|in_bytes|app.in_bytes_total|area|70000|in_bytes_total|incremental"),
        ("db.busy_seconds", Counter, "seconds|db.busy_seconds|app.db.busy_seconds|line|70000|busy_seconds|incremental"),
        ("odd.", Gauge, "events|odd.|app.odd.|line|70000|odd.|absolute"),
    ];
    for (name, kind, want) in cases {
        assert_eq!(described(&Metric::new(name, kind)), format!("Metric \"{name}\"|{want}"));
    }
}

#[test]
fn hints_beat_the_name_unless_they_are_blank() {
    let hinted = |[description, unit, family]: [&'static str; 3], priority| {
        let (description, unit, family) = (description.into(), unit.into(), family.into());
        described(&Metric { description, unit, family, priority, ..Metric::new("m", Counter) })
    };
    assert_eq!(hinted([" Flow ", " bytes ", " pipes "], 9), "Flow|bytes/s|pipes|app.m|area|9|m|incremental");
    assert_eq!(hinted([" ", " ", " "], 0), described(&Metric::new("m", Counter)));
}

#[test]
fn each_set_of_labels_has_a_chart_and_the_last_write_wins() {
    let mut job = Job::new();
    let sent = job.collect(&[("m,b=x.y,a=1", 1.0), ("m,a=2,b=", 2.0), ("m,a=1,b=x.y", 3.0)]);
    assert_eq!(sent, ["m-a=1-b=x_y: m=3", "m-a=2: m=2"]);
    assert_eq!([job.labels("m-a=1-b=x_y"), job.labels("m-a=2")], ["a=1,b=x.y", "a=2,b="]);
}

#[test]
fn a_fraction_is_sent_only_with_the_float_hint() {
    let mut job = Job::new();
    job.out.metrics().record(&Metric { float: true, ..Metric::new("exact", Gauge) }, &[], -2.75);
    assert_eq!(job.collect(&[("cut", -2.75)]), ["cut: cut=-2", "exact: exact=-2.75"]);
}

#[test]
fn a_value_that_is_not_finite_is_left_out_and_is_no_loss() {
    let mut job = Job::new();
    job.write(Gauge, &[("m", f64::NAN), ("n", f64::INFINITY)]);
    assert!(!job.out.metrics().has_values());
    job.render();
    assert_eq!((job.frame.as_str(), job.losses()), ("", vec![]));
    assert!(job.write(Gauge, &[("m", 1.0)]).out.metrics().has_values());
    assert_eq!(job.render(), ["m: m=1"]);
    assert_eq!(job.collect(&[("m", f64::NEG_INFINITY)]), NOTHING);
}

#[test]
fn nothing_of_a_failed_collection_is_charted() {
    let mut job = Job::new();
    job.collect(&[("old", 1.0)]);
    job.write(Gauge, &[("old", 2.0), ("new", 2.0)]).out.discard();
    assert!(!job.out.metrics().knows(&Metric::new("new", Gauge)));
    assert_eq!(job.render(), NOTHING);
    assert_eq!(job.live(), ["old"]);
}

#[test]
fn a_series_key_works_until_ten_good_collections_have_passed_without_it() {
    let (mut job, metric) = (Job::new(), Metric::new("m", Gauge));
    let key = job.out.metrics().series(&metric, &[("a", "1")]);
    assert!(job.out.metrics().set(key, Part::VALUE, 1.0));
    assert_eq!(job.render(), ["m-a=1: m=1"]);
    for _ in 0..10 {
        job.out.discard();
        assert_eq!(job.out.metrics().series(&metric, &[("a", "1")]), key);
        job.render();
    }
    let store = job.out.metrics();
    assert!(!store.has(key) && !store.knows(&metric) && !store.set(key, Part::VALUE, 2.0));
    assert_eq!(job.collect(&[("m,a=1", 3.0)]), ["m-a=1: m=3"]);
}
