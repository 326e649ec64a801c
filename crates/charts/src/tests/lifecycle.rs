//! The expiry of charts and dimensions, and the caps on them.

use super::Job;
use crate::{Layout, Loss};

/// For each collection: what is fed, what is live afterwards, and how many are refused.
type Timeline = &'static [(&'static str, &'static str, u64)];

/// Instances by the label `i`, dimensions by the label `d`.
fn job(lifecycle: &str) -> Job {
    let split = "instances: {by_labels: [i]}, dimensions: [{selector: m, name_from_label: d}]";
    Job::templated(&[&format!("context: c, lifecycle: {{{lifecycle}}}, {split}")])
}

/// Collects one series for each letter, and gives the letters of the live charts.
fn instances(job: &mut Job, letters: &str) -> String {
    let series: Vec<_> = letters.chars().map(|letter| format!("m,d=x,i={letter}")).collect();
    job.collect(&series.iter().map(|series| (series.as_str(), 1.0)).collect::<Vec<_>>());
    job.live().iter().map(|id| &id["c_".len()..]).collect()
}

/// Collects one series for each letter, and gives the letters of the live dimensions.
fn dimensions(job: &mut Job, letters: &str) -> String {
    let series: Vec<_> = letters.chars().map(|letter| format!("m,d={letter},i=x")).collect();
    job.collect(&series.iter().map(|series| (series.as_str(), 1.0)).collect::<Vec<_>>());
    let mut live: Vec<_> = job.chart("c_x").dimensions.iter().filter(|d| !d.is_obsolete()).map(|d| &*d.id).collect();
    live.sort_unstable();
    live.concat()
}

#[test]
fn a_chart_goes_after_its_number_of_idle_collections_and_can_come_back() {
    let generating = |expiry| Job::new().laid_out(Layout::new("").generating(expiry));
    #[rustfmt::skip]
    let cases = [
        (job(""),                        Some(5)),
        (job("expire_after_cycles: 0"),  Some(5)),
        (job("expire_after_cycles: 1"),  Some(1)),
        (job("expire_after_cycles: 25"), Some(25)),
        (Job::new(),                     Some(10)),
        (generating(3),                  Some(3)),
        (generating(0),                  None),
    ];
    for (mut job, want) in cases {
        let first = job.collect(&[("m,d=x,i=a", 1.0)]);
        assert_eq!((1..40).find(|_| job.render().is_empty() && job.live().is_empty()), want);
        assert_eq!(job.collect(&[("m,d=x,i=a", 1.0)]), first);
    }
}

#[test]
fn failed_collections_count_but_only_a_good_one_ends_anything() {
    for (failures, want) in [(1, "ab"), (2, "a"), (70_000, "a")] {
        let mut charts = job("expire_after_cycles: 3");
        let mut lines = job("dimensions: {expire_after_cycles: 3}");
        instances(&mut charts, "ab");
        dimensions(&mut lines, "ab");
        (0..failures).for_each(|_| [&mut charts, &mut lines].into_iter().for_each(|job| job.out.discard()));
        assert_eq!([instances(&mut charts, "a"), dimensions(&mut lines, "a")], [want; 2], "{failures}");
        assert!(!charts.frame.contains("DIMENSION"), "what is fed again was never gone");
    }
}

#[test]
fn a_dimension_stays_as_a_gap_unless_it_has_an_expiry() {
    let mut lasting = job("");
    dimensions(&mut lasting, "ab");
    assert!((0..30).all(|_| dimensions(&mut lasting, "a") == "ab"));

    let mut job = job("dimensions: {expire_after_cycles: 2}");
    let timeline = [("abc", "abc"), ("a", "abc"), ("ab", "ab"), ("c", "abc"), ("", "c"), ("", ""), ("ba", "ab")];
    for (fed, want) in timeline {
        assert_eq!(dimensions(&mut job, fed), want, "{fed}");
    }
}

#[test]
fn over_a_cap_the_idle_give_way_and_then_newcomers_are_refused() {
    #[rustfmt::skip]
    let cases: [(&str, Timeline); 5] = [
        ("the last in order are refused", &[("dcba", "ab", 2), ("dcba", "ab", 2), ("ba", "ab", 0)]),
        ("the active keep their places",  &[("yz", "yz", 0), ("ayz", "yz", 1)]),
        ("the longest idle goes first",   &[("ab", "ab", 0), ("a", "ab", 0), ("c", "ac", 0)]),
        ("of equals the first goes",      &[("ab", "ab", 0), ("c", "bc", 0), ("ac", "ac", 0)]),
        ("the refused take a free place", &[("abc", "ab", 1), ("bc", "bc", 0), ("abc", "bc", 1)]),
    ];
    for (name, timeline) in cases {
        let (mut charts, mut lines) = (job("max_instances: 2"), job("dimensions: {max_dims: 2}"));
        for &(fed, live, refused) in timeline {
            assert_eq!([instances(&mut charts, fed), dimensions(&mut lines, fed)], [live; 2], "{name}: {fed}");
            let want = Vec::from_iter((refused > 0).then_some((Loss::ChartLimit, refused)));
            assert_eq!([charts.losses(), lines.losses()], [want.clone(), want], "{name}: {fed}");
        }
    }
}

#[test]
fn each_template_chart_has_its_own_cap() {
    let chart = |context| {
        let rest = "instances: {by_labels: [i]}, lifecycle: {max_instances: 1}, dimensions: [{selector: m, name: d}]";
        format!("context: {context}, {rest}")
    };
    let mut job = Job::templated(&[&chart("a"), &chart("b")]);
    assert_eq!(job.collect(&[("m,i=2", 2.0), ("m,i=1", 1.0)]), ["a_1: d=1", "b_1: d=1"]);
    assert_eq!(job.out.losses().map(|lost| lost.count).sum::<u64>(), 2);
}

#[test]
fn a_wide_chart_keeps_its_values_apart_while_most_dimensions_go_and_return() {
    let mut job = job("dimensions: {expire_after_cycles: 1}");
    for range in [100..200, 180..200, 150..260, 100..101, 100..260] {
        let series: Vec<_> = range.clone().map(|n| (format!("m,d={n},i=x"), f64::from(n))).collect();
        job.collect(&series.iter().map(|(series, value)| (series.as_str(), *value)).collect::<Vec<_>>());
        let live: Vec<_> = job.chart("c_x").dimensions.iter().filter(|d| !d.is_obsolete()).collect();
        assert_eq!(live.len(), range.len());
        assert!(live.iter().all(|d| d.text.as_ref() == Some(&d.id)), "{live:?}");
    }
}

#[test]
fn a_farewell_covers_the_charts_that_left_in_a_last_frame_that_was_refused() {
    let (mut out, mut delivered) = (crate::Samples::new(crate::Origin::new("mill", "east")), Vec::new());
    let chart = out.declare(crate::Chart::new("sacks", "mill.sacks", "sacks").gauge("filled"));
    out.render(&mut delivered, None);
    out.remove(chart);
    out.render(&mut Vec::new(), None);
    out.obsolete(&mut delivered);
    let mut daemon = crate::reader::Reader::default();
    daemon.read(&delivered).unwrap();
    assert!(daemon.chart("mill_east.sacks").unwrap().is_obsolete());
}
