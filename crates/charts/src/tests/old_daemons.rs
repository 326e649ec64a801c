//! Daemons that read no fractions, and only short ids.

use super::{Job, PREFIX, layout};
use crate::MetricKind::{self, Counter, Gauge};
use crate::{Chart, Metric};

/// Collects one value, and gives it as it was sent with its multiplier and divisor.
fn sent(job: &mut Job, kind: MetricKind, value: f64) -> String {
    job.out.metrics().record(&Metric { float: true, ..Metric::new("m", kind) }, &[], value);
    job.render();
    assert!(!job.frame.contains("type=float"));
    let dimension = &job.chart("m").dimensions[0];
    format!("{}*{}/{}", dimension.text.as_deref().unwrap_or("gap"), dimension.multiplier, dimension.divisor)
}

#[test]
fn a_fraction_travels_as_a_scaled_integer_and_is_redefined_only_when_its_scale_changes() {
    let mut job = Job::under("v2.9.0");
    let timeline = [
        (912.25, "912250*1/1000", true),
        (-0.5, "-500*1/1000", false),
        (0.000_125, "125*1/1000000", true),
        (3.0, "3000000*1/1000000", false),
        (2e19, "20000000000000000*1000/1", true),
        (1e300, "gap*1000000000/1", true),
    ];
    for (value, want, is_redefined) in timeline {
        assert_eq!((&*sent(&mut job, Gauge, value), job.frame.contains("DIMENSION")), (want, is_redefined));
    }
}

#[test]
fn a_counter_keeps_its_scale_so_that_no_spike_is_drawn() {
    let mut job = Job::under("v1.37.1");
    assert_eq!(
        [1.0, 1.000_125, 2.5].map(|value| sent(&mut job, Counter, value)),
        ["1000*1/1000", "1000*1/1000", "2500*1/1000"]
    );
}

#[test]
fn the_scale_comes_on_top_of_a_templates_own() {
    let chart = "context: m, dimensions: [{selector: m, name: d, options: {multiplier: 8, divisor: 100}}]";
    assert_eq!(sent(&mut Job::under("v1.37.1").laid_out(layout(&[chart])), Gauge, 1.5), "1500*8/100000");
}

#[test]
fn integers_are_not_scaled() {
    let mut job = Job::under("v1.37.1");
    job.out.declare(Chart::new("c", "c", "u").gauge("d"));
    job.out.set("d", i64::MAX);
    assert_eq!(job.collect(&[("m", 2.5)]), ["c: d=9223372036854775807", "m: m=2"]);
}

#[test]
fn an_id_is_shortened_only_beyond_what_the_daemon_takes() {
    for (version, most) in [("v1.37.1", 199), ("v1.39.0", 999), ("v2.11.0", 1199)] {
        let mut job = Job::under(version);
        let fitting = "x".repeat(most - PREFIX.len());
        job.collect(&[(&fitting, 1.0), (&format!("{fitting}a"), 2.0), (&fitting.repeat(2), 3.0)]);
        assert_eq!(job.chart(&fitting).dimensions[0].value(), Some(1.0));
        let lengths: Vec<_> = job.daemon.live().map(|(id, chart)| id.len().max(chart.dimensions[0].id.len())).collect();
        assert_eq!(lengths, [most; 3]);
    }
}
