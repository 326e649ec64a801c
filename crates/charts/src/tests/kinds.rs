//! Histograms, summaries, states and fields, and names that change their kind.

use super::{Job, NOTHING};
use crate::MetricKind::{self, Counter, CounterFields, Gauge, GaugeFields, States};
use crate::{Histogram, Loss, Metric, Summary};

const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

/// What is wrong, the buckets or quantiles, and the sum and the count.
type Case<'a> = (&'a str, &'a [(f64, f64)], [Option<f64>; 2]);

fn looks<'a>(job: &'a Job, id: &str) -> [&'a str; 3] {
    let chart = job.chart(id);
    [&chart.units, &chart.kind, &chart.dimensions[0].algorithm]
}

#[test]
fn buckets_stop_being_cumulative_and_the_last_comes_from_the_count() {
    let mut job = Job::new();
    let buckets = [(10.0, 7.0), (INF, 99.0), (2.0, 5.0), (1e6, 7.0), (-0.5, 1.0)];
    job.write_parts(MetricKind::Histogram, "m_bytes,a=1", &buckets, [Some(9.25), Some(8.0)]);
    let want = [
        "m_bytes-a=1: -0.5=1 2=4 10=2 1e+06=0 +Inf=1",
        "m_bytes_count-a=1: m_bytes_count=8",
        "m_bytes_sum-a=1: m_bytes_sum=9.25",
    ];
    assert_eq!(job.render(), want);
    assert_eq!(looks(&job, "m_bytes-a=1"), ["observations/s", "heatmap", "incremental"]);
    assert_eq!(looks(&job, "m_bytes_count-a=1"), ["events/s", "line", "incremental"]);
    assert_eq!(looks(&job, "m_bytes_sum-a=1"), ["bytes/s", "area", "incremental"]);
    assert_eq!(job.labels("m_bytes-a=1"), "a=1");
}

#[test]
fn a_histograms_missing_sum_and_count_are_gaps() {
    let mut job = Job::new();
    job.write_parts(MetricKind::Histogram, "m", &[(INF, 4.0)], [Some(1.0), Some(4.0)]);
    job.render();
    job.write_parts(MetricKind::Histogram, "m", &[(INF, 4.0)], [None, None]);
    assert_eq!(job.render(), ["m: +Inf=4"]);
}

#[test]
fn each_series_of_a_histogram_has_its_own_bounds_and_may_change_them() {
    let mut job = Job::new();
    let mut collect = |bounds: [f64; 2]| {
        for (series, bound) in ["m,a=1", "m,a=2"].into_iter().zip(bounds) {
            job.write_parts(MetricKind::Histogram, series, &[(bound, 1.0)], [None, Some(3.0)]);
        }
        job.render()[..2].to_vec()
    };
    assert_eq!(collect([1.0, 2.0]), ["m-a=1: 1=1 +Inf=2", "m-a=2: 2=1 +Inf=2"]);
    assert_eq!(collect([5.0, 2.0])[0], "m-a=1: 1= +Inf=2 5=1");
    assert_eq!((0..9).map(|_| collect([5.0, 2.0])).last().unwrap()[0], "m-a=1: +Inf=2 5=1");
}

#[test]
fn a_histogram_that_does_not_add_up_is_lost_for_that_collection() {
    let many: Vec<_> = (0..5000).map(|bound| (f64::from(bound), 0.0)).collect();
    #[rustfmt::skip]
    let cases: [Case<'_>; 8] = [
        ("no bucket",        &[],                       [Some(1.0), Some(1.0)]),
        ("a repeated bound", &[(1.0, 1.0), (1.0, 1.0)], [Some(1.0), Some(1.0)]),
        ("a decrease",       &[(1.0, 2.0), (2.0, 1.0)], [Some(1.0), Some(2.0)]),
        ("above the count",  &[(1.0, 2.0)],             [Some(1.0), Some(1.0)]),
        ("a NaN bucket",     &[(1.0, NAN)],             [Some(1.0), Some(1.0)]),
        ("a NaN sum",        &[(1.0, 1.0)],             [Some(NAN), Some(1.0)]),
        ("an endless count", &[(1.0, 1.0)],             [Some(1.0), Some(INF)]),
        ("too many buckets", &many,                     [Some(1.0), Some(1.0)]),
    ];
    for (name, buckets, totals) in cases {
        let mut job = Job::new();
        job.write_parts(MetricKind::Histogram, "m", buckets, totals);
        assert_eq!((job.render(), job.losses()), (vec![], vec![(Loss::Inconsistent, 1)]), "{name}");
        job.write_parts(MetricKind::Histogram, "m", &[(0.5, 1.0)], [Some(1.0), Some(1.0)]);
        assert_eq!(job.render()[0], "m: 0.5=1 +Inf=0", "{name}");
    }
}

#[test]
fn a_summary_shows_its_quantiles_with_a_gap_for_nan() {
    let mut job = Job::new();
    job.write_parts(MetricKind::Summary, "m_bytes", &[(0.99, NAN), (0.5, 0.25)], [Some(3.5), Some(4.0)]);
    job.write_parts(MetricKind::Summary, "n", &[], [Some(1.0), Some(2.0)]);
    let want = [
        "m_bytes: quantile_0.5=0.25 quantile_0.99=",
        "m_bytes_count: m_bytes_count=4",
        "m_bytes_sum: m_bytes_sum=3.5",
        "n_count: n_count=2",
        "n_sum: n_sum=1",
    ];
    assert_eq!(job.render(), want);
    assert_eq!(looks(&job, "m_bytes"), ["bytes", "area", "absolute"]);
}

#[test]
fn a_broken_summary_is_a_loss_and_one_with_no_observation_is_not() {
    #[rustfmt::skip]
    let cases: [(Case<'_>, usize); 4] = [
        (("only NaN quantiles",  &[(0.5, NAN)], [Some(0.0), Some(0.0)]), 0),
        (("an endless quantile", &[(0.5, INF)], [Some(1.0), Some(1.0)]), 1),
        (("no count",            &[(0.5, 1.0)], [Some(1.0), None]),      1),
        (("a NaN sum",           &[(0.5, 1.0)], [Some(NAN), Some(1.0)]), 1),
    ];
    for ((name, quantiles, totals), lost) in cases {
        let mut job = Job::new();
        job.write_parts(MetricKind::Summary, "m", quantiles, totals);
        assert_eq!((job.render(), job.losses()), (vec![], vec![(Loss::Inconsistent, 1); lost]), "{name}");
    }
}

#[test]
fn each_state_is_a_dimension_in_the_order_of_the_names() {
    let (mut job, door) = (Job::new(), Metric::new("door", States(&["shut tight", "open", "shut"])));
    for (active, want) in [(&["shut"][..], "open=0 shut=1"), (&["open", "unknown"], "open=1 shut=0")] {
        job.out.metrics().record_states(&door, &[("a", "1")], active);
        assert_eq!(job.render(), [format!("door-a=1: {want} shut tight=0")]);
    }
    assert_eq!((looks(&job, "door-a=1"), &*job.labels("door-a=1")), (["state", "line", "absolute"], "a=1"));
}

#[test]
fn each_field_is_a_dimension() {
    let cases = [
        (GaugeFields(&["out", "in"]), ["bytes", "area", "absolute"]),
        (CounterFields(&["out", "in"]), ["bytes/s", "area", "incremental"]),
    ];
    for (kind, want) in cases {
        let mut job = Job::new();
        job.out.metrics().record_fields(&Metric::new("m_bytes", kind), &[], [1.0, NAN]);
        assert_eq!(job.render(), ["m_bytes: in= out=1"]);
        assert_eq!(looks(&job, "m_bytes"), want);
    }
}

#[test]
fn an_accumulated_histogram_counts_a_bound_in_and_ignores_what_is_not_finite() {
    for bounds in [&[1.0, 5.0][..], &[5.0, 1.0, 1.0, NAN, INF]] {
        let (mut job, mut histogram) = (Job::new(), Histogram::new(bounds));
        let mut collect = |values: &[f64]| {
            values.iter().for_each(|&value| histogram.observe(value));
            histogram.record(job.out.metrics(), &Metric::new("m", MetricKind::Histogram), &[]);
            job.render()
        };
        assert_eq!(collect(&[]), ["m: 1=0 5=0 +Inf=0", "m_count: m_count=0", "m_sum: m_sum=0"]);
        collect(&[1.0, 2.0, NAN]);
        assert_eq!(collect(&[5.0, 6.0, INF]), ["m: 1=1 5=2 +Inf=1", "m_count: m_count=4", "m_sum: m_sum=14"]);
    }
}

#[test]
fn an_accumulated_summary_is_exact_for_few_observations_and_close_for_many() {
    let (mut job, mut summary) = (Job::new(), Summary::new(&[0.0, 0.5, 1.0]));
    let mut collect = |job: &mut Job, values: std::ops::Range<u32>| {
        values.rev().map(f64::from).chain([NAN]).for_each(|value| summary.observe(value));
        summary.record(job.out.metrics(), &Metric::new("m", MetricKind::Summary), &[]);
        job.render()
    };
    assert_eq!(collect(&mut job, 0..0), NOTHING);
    let want = ["m: quantile_0=1 quantile_0.5=5 quantile_1=9", "m_count: m_count=9", "m_sum: m_sum=45"];
    assert_eq!(collect(&mut job, 1..10), want);
    assert_eq!(collect(&mut job, 10..20_001)[1], "m_count: m_count=20000");
    let median = job.chart("m").dimensions[1].value().unwrap();
    assert!((9000.0..11_000.0).contains(&median), "{median}");
}

#[test]
fn a_changed_kind_takes_over_at_once_and_so_does_a_change_back() {
    let mut job = Job::new();
    let (level, total) = ((Gauge, ["events", "line", "absolute"]), (Counter, ["events/s", "line", "incremental"]));
    for (kind, want) in [level, total, level, total] {
        assert_eq!(job.write(kind, &[("m", 1.0)]).render(), ["m: m=1"]);
        assert_eq!((looks(&job, "m"), job.losses()), (want, vec![]));
    }
}

#[test]
fn of_two_kinds_in_one_collection_the_newer_is_lost() {
    let mut job = Job::new();
    job.collect(&[("m,a=1", 1.0)]);
    for _ in 0..15 {
        job.write(Counter, &[("m,a=1", 7.0), ("m,a=2", 8.0)]);
        assert_eq!(job.collect(&[("m,a=1", 2.0)]), ["m-a=1: m=2"]);
        assert_eq!(job.losses(), [(Loss::TypeConflict, 2)]);
    }
    for _ in 0..15 {
        assert_eq!(job.write(Counter, &[("m,a=2", 8.0)]).render(), ["m-a=2: m=8"]);
    }
    job.write(Counter, &[("m,a=2", 9.0)]);
    assert_eq!(job.collect(&[("m,a=1", 2.0)]), ["m-a=2: m=9"], "a kind that was forgotten is now the newer");
}
