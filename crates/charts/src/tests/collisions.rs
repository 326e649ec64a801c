//! Charts and dimensions that want one id, or one that is too long.

use std::collections::BTreeMap;

use proptest::prelude::*;

use super::{Job, layout};
use crate::{Chart, Dimension, Metric, MetricKind};

/// Puts `#` in the place of each suffix, and sorts.
fn masked(samples: Vec<String>) -> Vec<String> {
    let is_digest = |text: &str| text.bytes().all(|byte| byte.is_ascii_hexdigit());
    let mask = |word: &str| match word.get(..16) {
        Some(digest) if is_digest(digest) => format!("#{}", &word[16..]),
        _ => word.to_owned(),
    };
    let mut masked: Vec<_> = samples.iter().map(|s| s.split('_').map(mask).collect::<Vec<_>>().join("_")).collect();
    masked.sort_unstable();
    masked
}

#[test]
fn equals_all_get_a_suffix_and_keep_their_values() {
    for [one, other] in [["m,v=a.b", "m,v=a_b"], ["m,v=a_b", "m,v=a_b,w="], ["m,v=a'_b", "m,v=a b"]] {
        let sent = Job::new().collect(&[(one, 1.0), (other, 2.0), ("m,v=c", 3.0)]);
        assert_eq!(masked(sent), ["m-v=a_b_#: m=1", "m-v=a_b_#: m=2", "m-v=c: m=3"]);
    }
}

#[test]
fn a_late_rival_ends_the_plain_id_and_a_suffix_outlasts_it() {
    let (mut job, both) = (Job::new(), [("m,v=a.b", 1.0), ("m,v=a_b", 2.0)]);
    assert_eq!(job.collect(&both[..1]), ["m-v=a_b: m=1"]);
    let together = job.collect(&both);
    assert!(job.chart("m-v=a_b").is_obsolete());
    assert_eq!(together, Job::new().collect(&both));
    for _ in 0..15 {
        assert!(together.contains(&job.collect(&both[..1])[0]));
    }
    assert_eq!(job.collect(&both), together);
}

#[test]
fn a_newcomer_does_not_take_over_the_history_of_an_idle_equal() {
    let mut job = Job::new();
    job.collect(&[("m,v=a.b", 1.0)]);
    assert_eq!(masked(job.collect(&[("m,v=a_b", 2.0)])), ["m-v=a_b_#: m=2"]);
    assert_eq!(job.live().len(), 1);
}

#[test]
fn a_declared_chart_beats_a_template_which_beats_a_later_one_and_a_generated_chart() {
    let charts = [
        "id: x, context: first, dimensions: [{selector: m, name: d}]",
        "id: x, context: second, dimensions: [{selector: n, name: d}]",
    ];
    let mut job = Job::new().laid_out(layout(&charts).generating(10));
    let series = [("x", 1.0), ("n", 2.0), ("m", 3.0)];
    for (count, owner) in [(1, "x"), (2, "second"), (3, "first")] {
        assert_eq!(job.collect(&series[..count]).len(), count);
        assert_eq!(job.chart("x").context, owner);
        assert_eq!(job.chart("x").dimensions.iter().filter(|d| !d.is_obsolete()).count(), 1, "none is passed on");
    }
    job.out.declare(Chart::new("x", "declared", "u").gauge("d"));
    job.out.set("d", 4);
    assert_eq!(masked(job.collect(&series))[1..], ["x_#: d=2", "x_#: d=3", "x_#: x=1"]);
    assert_eq!(job.chart("x").context, "declared");
}

#[test]
fn template_charts_that_differ_only_in_what_they_select_stay_apart() {
    let mut job = Job::templated(&[
        r#"context: c, dimensions: [{selector: 'm{v="1"}', name: d}]"#,
        r#"context: c, dimensions: [{selector: 'm{v="2"}', name: d}]"#,
    ]);
    assert_eq!(masked(job.collect(&[("m,v=2", 2.0), ("m,v=1", 1.0)])), ["c: d=1", "c_#: d=2"]);
}

#[test]
fn dimensions_that_want_one_id_keep_their_values() {
    let mut job = Job::templated(&["context: c, dimensions: [{selector: m, name_from_label: v}]"]);
    assert_eq!(job.collect(&[("m,v=ab", 1.0)]), ["c: ab=1"]);
    assert_eq!(masked(job.collect(&[("m,v=ab", 1.0), ("m,v=a'b", 1.0)])), ["c: ab_#=1 ab_#=1"]);

    let mut job = Job::new();
    let [a, b] = ["a", "b"].map(|key| Dimension::gauge(key).named("d"));
    job.out.declare(Chart::new("c", "c", "u").dimension(a).dimension(b));
    job.out.set("a", 1);
    job.out.set("b", 2);
    assert_eq!(masked(job.render()), ["c: d_#=1 d_#=2"]);
}

/// Texts that are apt to meet in an id, to break a line, or to be cut inside a character.
fn awkward() -> impl Strategy<Value = String> {
    let start = prop_oneof![4 => Just(String::new()), 1 => Just("SLOT:".to_owned()), 2 => "x{0,2}☃{55,70}"];
    (start, r#"a[._ '\\\n"]{0,2}"#).prop_map(|(start, end)| start + &end)
}

/// Collects the first `early` series and then all. Gives the chart and dimension ids of each value that is sent.
fn outcome(chart: &str, series: &[(usize, String)], early: usize) -> BTreeMap<usize, (String, String)> {
    let mut job = Job::under("v1.37.1").laid_out(layout(&[&format!("context: c, {chart}")]).generating(10));
    for written in [&series[..early], series] {
        for (value, label) in written {
            job.out.metrics().record(&Metric::new("m", MetricKind::Gauge), &[("v", label)], *value as f64);
        }
        job.render();
    }
    let dimensions = job.daemon.live().flat_map(|(id, chart)| chart.dimensions.iter().map(move |d| (id, d)));
    dimensions.filter_map(|(id, d)| Some((d.value()? as usize, (id.to_owned(), d.id.clone())))).collect()
}

#[test]
fn a_cap_that_falls_between_rivals_admits_the_same_one_in_either_order() {
    let instances = "lifecycle: {max_instances: 1}, instances: {by_labels: [v]}, dimensions: [{selector: m, name: d}]";
    let dimensions = "lifecycle: {dimensions: {max_dims: 1}}, dimensions: [{selector: m, name_from_label: v}]";
    let (one, other) = ((1, "ab".to_owned()), (2, "a'b".to_owned()));
    for chart in [instances, dimensions] {
        assert_eq!(outcome(chart, &[one.clone(), other.clone()], 0), outcome(chart, &[other.clone(), one.clone()], 0));
    }
}

/// Labels with a value each, in two orders.
fn two_orders() -> impl Strategy<Value = [Vec<(usize, String)>; 2]> {
    prop::collection::btree_set(awkward(), 1..10).prop_flat_map(|labels| {
        let series = Just(labels.into_iter().enumerate().collect::<Vec<_>>());
        [series.clone().prop_shuffle(), series.prop_shuffle()]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, ..crate::testing::repeatable() })]

    #[test]
    fn each_series_keeps_its_value_under_the_same_id_in_any_order([one, other] in two_orders(), early in 0..10_usize) {
        let generated = "dimensions: [{selector: n, name: d}]";
        let instances = "instances: {by_labels: [v]}, dimensions: [{selector: m, name: d}]";
        let dimensions = "dimensions: [{selector: m, name_from_label: v}]";
        for chart in [generated, instances, dimensions] {
            let ids = outcome(chart, &one, 0);
            prop_assert_eq!(ids.len(), one.len(), "{}", chart);
            prop_assert!(ids.values().all(|(chart, dimension)| chart.len().max(dimension.len()) <= 199));
            prop_assert_eq!(ids, outcome(chart, &other, early % other.len()), "{}", chart);
        }
    }

    #[test]
    fn a_cap_admits_the_same_rivals_in_any_order([one, other] in two_orders()) {
        let instances =
            "lifecycle: {max_instances: 2}, instances: {by_labels: [v]}, dimensions: [{selector: m, name: d}]";
        let dimensions = "lifecycle: {dimensions: {max_dims: 2}}, dimensions: [{selector: m, name_from_label: v}]";
        for chart in [instances, dimensions] {
            let ids = outcome(chart, &one, 0);
            prop_assert_eq!(ids.len(), one.len().min(2), "{}", chart);
            prop_assert_eq!(ids, outcome(chart, &other, 0), "{}", chart);
        }
    }
}
