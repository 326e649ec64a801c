//! What a job allocates, and that it gives it back.

use allocation_counter::measure;

use super::{Job, layout};
use crate::MetricKind::{Counter, Gauge};
use crate::{Chart, Limits, Metric, Part, Samples};

/// The bytes that a job has gained over its later rounds, once the earlier ones have brought it to size.
fn growth(out: &mut Samples, mut round: impl FnMut(&mut Samples, usize)) -> i64 {
    (0..200).for_each(|number| round(out, number));
    measure(|| (200..1000).for_each(|number| round(out, number))).bytes_current
}

/// Less than ten bytes for each round that is measured, which is less than anything that could be left behind.
const SLACK: i64 = 8000;

#[test]
fn names_that_never_repeat_leave_nothing_behind() {
    let instances = "instances: {by_labels: [v]}, dimensions: [{selector: m, name: d}]";
    let dimensions = "dimensions: [{selector: m, name_from_label: v}]";
    let cases = [
        "dimensions: [{selector: n, name: d}]".to_owned(),
        instances.to_owned(),
        format!("{instances}, lifecycle: {{max_instances: 1}}"),
        format!("{dimensions}, lifecycle: {{dimensions: {{expire_after_cycles: 2}}}}"),
        format!("{dimensions}, lifecycle: {{dimensions: {{max_dims: 1}}}}"),
        format!("{dimensions}, lifecycle: {{dimensions: {{max_dims: 2}}}}"),
    ];
    for chart in cases {
        let mut out = Job::new().laid_out(layout(&[&format!("context: c, {chart}")]).generating(3)).out;
        let grown = growth(&mut out, |out, round| {
            // The two want one id.
            for value in [
                format!("{round} and a tail that no other id shares"),
                format!("{round}' and a tail that no other id shares"),
            ] {
                out.metrics().record(&Metric::new("m", Gauge), &[("v", &value)], 1.0);
            }
            out.render(&mut Vec::new(), None);
        });
        assert!(grown < SLACK, "{chart}: {grown}");
    }
}

#[test]
fn metrics_that_are_refused_or_discarded_leave_nothing_behind() {
    let mut out = Job::new().out;
    out.metrics().set_limits(Limits { series: 1, ..Limits::default() });
    let grown = growth(&mut out, |out, round| {
        for name in ["kept".to_owned(), format!("m{round}")] {
            out.metrics().record(&Metric::new(&name, Gauge), &[], 1.0);
        }
        if round % 2 == 0 {
            _ = out.render(&mut Vec::new(), None);
        } else {
            out.discard();
        }
    });
    assert!(grown < SLACK, "{grown}");
}

#[test]
fn declarations_leave_nothing_behind_even_while_every_collection_fails() {
    for fails in [false, true] {
        let grown = growth(&mut Job::new().out, |out, round| {
            out.declare(Chart::new("same", "c", "u").gauge("same").gauge(format!("key {round}")));
            let passing = out.declare(Chart::new(format!("chart {round}"), "c", "u").gauge("same"));
            out.remove(passing);
            if fails {
                out.discard();
            } else {
                _ = out.render(&mut Vec::new(), None);
            }
        });
        assert!(grown < SLACK, "failing {fails}: {grown}");
    }
}

#[test]
fn a_steady_collection_allocates_nothing_even_after_a_change_of_kind() {
    for version in ["v1.37.1", "v2.11.0"] {
        let chart = "context: c, instances: {by_labels: [v]}, dimensions: [{selector: m, name: d}]";
        let mut job = Job::under(version).laid_out(layout(&[chart]).generating(10));
        job.write(Counter, &[("g,v=0", 1.0)]).render();
        let (mut out, mut frame) = (job.out, Vec::new());
        out.declare(Chart::new("declared", "c", "u").gauge("d"));
        let mut series = |name, n: u8| {
            out.metrics().series(&Metric { float: true, ..Metric::new(name, Gauge) }, &[("v", n.to_string())])
        };
        let keys: Vec<_> = (0..20).flat_map(|n| [series("m", n), series("g", n)]).collect();
        let mut collect = || {
            frame.clear();
            out.set("d", 1);
            keys.iter().for_each(|&key| assert!(out.metrics().set(key, Part::VALUE, 1.5)));
            assert_eq!(out.render(&mut frame, None), 41);
        };
        (0..12).for_each(|_| collect());
        assert_eq!(measure(collect).count_total, 0, "{version}");
    }
}
