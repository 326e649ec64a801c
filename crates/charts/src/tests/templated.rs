//! How series reach the dimensions of a template, and which labels they bring.

use super::{Job, NOTHING, layout};
use crate::Metric;
use crate::MetricKind::{self, Counter, Gauge, GaugeFields, States};

#[test]
fn a_series_feeds_every_dimension_that_selects_it_and_then_no_generated_chart() {
    let charts = [
        r#"context: a, dimensions: [{selector: m, name: all}, {selector: 'm{code=~"^5"}', name: bad}]"#,
        "context: b, dimensions: [{selector: m, name_from_label: code}]",
    ];
    let mut job = Job::new().laid_out(layout(&charts).generating(10));
    let sent = job.collect(&[("m,code=500", 1.0), ("m,code=200", 2.0), ("n", 4.0)]);
    assert_eq!(sent, ["a: all=3 bad=1", "b: 200=2 500=1", "n: n=4"]);
}

#[test]
fn a_dimension_is_defined_only_once_a_series_feeds_it() {
    let mut job = Job::templated(&["context: c, dimensions: [{selector: m, name: m}, {selector: n, name: n}]"]);
    assert_eq!((job.render(), job.live()), (vec![], vec![]));
    assert_eq!(job.collect(&[("n", 1.0), ("unwanted", 1.0)]), ["c: n=1"]);
    assert_eq!(job.collect(&[("m", 2.0)]), ["c: n= m=2"]);
}

#[test]
fn fixed_names_come_first_then_others_by_text_then_buckets_by_bound() {
    let dimensions = "{selector: m_bucket}, {selector: n, name_from_label: k}, \
                      {selector: m_sum, name: z}, {selector: m_count, name: y}";
    let mut job = Job::templated(&[&format!("context: c, type: stacked, dimensions: [{dimensions}]")]);
    job.write(Gauge, &[("n,k=b c", 1.0), ("n,k=a", 2.0), ("n,k= ", 3.0), ("n", 4.0)]);
    job.write_parts(MetricKind::Histogram, "m", &[(10.0, 3.0), (2.0, 1.0)], [Some(5.0), Some(6.0)]);
    assert_eq!(job.render(), ["c: z=5 y=6 a=2 b c=1 2=1 10=2 +Inf=3"]);
    assert_eq!(job.chart("c").kind, "heatmap");
}

#[test]
fn a_quantile_or_state_names_its_dimension_bare() {
    let mut job = Job::templated(&[
        r#"context: q, dimensions: [{selector: 'm{quantile=~"."}'}]"#,
        "context: s, dimensions: [{selector: door_state}]",
    ]);
    job.write_parts(MetricKind::Summary, "m", &[(0.5, 1.5)], [Some(1.0), Some(1.0)]);
    job.out.metrics().record_states(&Metric::new("door_state", States(&["open"])), &[], &["open"]);
    assert_eq!(job.render(), ["q: 0.5=1.5", "s: open=1"]);
    assert_eq!([job.labels("q"), job.labels("s")], ["", ""]);
}

#[test]
fn series_on_one_dimension_are_combined_anew_in_each_collection() {
    for (aggregation, want) in [("sum", "7"), ("min", "-2"), ("max", "6"), ("avg", "2.5")] {
        let mut job = Job::templated(&[&format!(
            "context: c, aggregation: {aggregation}, dimensions: [{{selector: m, name: d}}]"
        )]);
        let series = [("m,a=1", 3.5), ("m,a=2", -2.0), ("m,a=3", f64::NAN), ("m,a=4", 6.0)];
        for _ in 0..2 {
            assert_eq!(job.collect(&series), [format!("c: d={want}")], "{aggregation}");
        }
        assert_eq!(job.collect(&[("m,a=4", 1.0)]), ["c: d=1"], "{aggregation}");
    }
}

#[test]
fn a_nan_quantile_does_not_spoil_the_others_on_its_dimension() {
    let mut job = Job::templated(&["context: c, aggregation: avg, dimensions: [{selector: m, name: d}]"]);
    let quantiles = [(0.1, f64::NAN), (0.2, 1.0), (0.3, f64::NAN), (0.4, 2.0)];
    job.write_parts(MetricKind::Summary, "m", &quantiles, [Some(1.0), Some(1.0)]);
    assert_eq!(job.render(), ["c: d=1.5"]);
}

#[test]
fn a_sum_that_overflows_is_a_gap() {
    let mut job = Job::templated(&[
        "context: c, dimensions: [{selector: m, name: cut}, {selector: m, name: exact, options: {float: true}}]",
    ]);
    assert_eq!(job.collect(&[("m,a=1", f64::MAX), ("m,a=2", f64::MAX)]), ["c: cut= exact="]);
}

#[test]
fn the_algorithm_follows_the_kind_unless_the_chart_says() {
    let options = "options: {multiplier: -8, divisor: 1000, hidden: true, float: true}";
    let mut job = Job::templated(&[
        &format!("context: a, dimensions: [{{selector: m, name: d, {options}}}]"),
        "context: b, algorithm: absolute, dimensions: [{selector: m, name: d}]",
    ]);
    assert_eq!(job.write(Counter, &[("m", 1.5)]).render(), ["a: d=1.5", "b: d=1"]);
    let sent: Vec<_> = job.frame.lines().filter_map(|line| line.strip_prefix("DIMENSION 'd' 'd' ")).collect();
    assert_eq!(sent, ["'incremental' '-8' '1000' 'hidden type=float'", "'absolute' '1' '1' ''"]);
}

#[test]
fn a_chart_takes_the_labels_that_its_series_agree_on() {
    let plain = "dimensions: [{selector: m, name: d}]";
    #[rustfmt::skip]
    let cases = [
        (plain.to_owned(),                                                         "bin=1,site=river"),
        (format!("{plain}, label_promotion: [' site ', grain, absent]"),           "site=river"),
        (format!("{plain}, label_promotion: []"),                                  ""),
        (format!("{plain}, label_promotion: [], instances: {{by_labels: [bin]}}"), "bin=1"),
        (format!("{plain}, instances: {{by_labels: ['*', '!grain', '!site']}}"),   "bin=1,site=river"),
        (r#"dimensions: [{selector: 'm{site="river"}', name: d}]"#.to_owned(),     "bin=1"),
        ("dimensions: [{selector: m, name_from_label: bin}]".to_owned(),           "site=river"),
    ];
    for (keys, want) in cases {
        let mut job = Job::templated(&[&format!("context: c, {keys}")]);
        job.collect(&[("m,bin=1,grain=rye,site=river", 1.0), ("m,bin=1,grain=oat,site=river", 1.0)]);
        assert_eq!(job.labels(job.live()[0]), want, "{keys}");
    }
}

#[test]
fn the_label_of_a_part_is_promoted_unless_it_names_dimensions() {
    let mut job = Job::templated(&[
        "context: named, dimensions: [{selector: m_bucket}]",
        "context: fixed, dimensions: [{selector: m_bucket, name: d}]",
        "context: field, dimensions: [{selector: m_in, name: d}]",
        "context: fields, dimensions: [{selector: m_in, name: in}, {selector: m_out, name: out}]",
    ]);
    job.write_parts(MetricKind::Histogram, "m", &[(f64::INFINITY, 1.0)], [Some(1.0), Some(1.0)]);
    job.render();
    assert_eq!([job.labels("named"), job.labels("fixed")], ["", "le=+Inf"]);
    job.out.metrics().record_fields(&Metric::new("m", GaugeFields(&["in", "out"])), &[], [1.0, 2.0]);
    assert_eq!(job.render(), ["field: d=1", "fields: in=1 out=2"]);
    assert_eq!([job.labels("field"), job.labels("fields")], ["measure_field=in", ""]);
}

#[test]
fn labels_follow_the_series_as_they_come_and_go() {
    let mut job = Job::templated(&["context: c, dimensions: [{selector: m, name: d}]"]);
    let (rye, oat) = (("m,bin=1,grain=rye", 1.0), ("m,bin=1,grain=oat", 1.0));
    let timeline: [(&[_], _); 5] = [
        (&[rye], "bin=1,grain=rye"),
        (&[rye, oat], "bin=1"),
        (&[oat], "bin=1,grain=oat"),
        (&[], "bin=1,grain=oat"),
        (&[rye], "bin=1,grain=rye"),
    ];
    for (series, want) in timeline {
        job.collect(series);
        assert_eq!(job.labels("c"), want, "{series:?}");
    }
    assert_eq!(job.render(), NOTHING);
    job.collect(&[rye]);
    assert!(!job.frame.contains("CLABEL"), "labels that have not changed are not sent again");
}
