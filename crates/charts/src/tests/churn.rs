//! Random comings and goings, held to a plain model of what the daemon should have.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::{Job, layout};
use crate::{Chart, Loss, Metric, MetricKind, reader};

/// The first three meet in chart ids, and `x` and `x'` in dimension ids too.
const NAMES: [&str; 7] = ["a.b", "a_b", "a b", "x", "x'", "y", "z"];
const CAP: usize = 3;
const EXPIRY: usize = 3;

/// The positions in [`NAMES`] of a series' labels `i` and `d`.
type Series = (usize, usize);

fn job(version: &str) -> Job {
    let by = |key| format!("instances: {{by_labels: [{key}]}}, label_promotion: []");
    let spread = "dimensions: [{selector: m, name_from_label: d}]";
    let lifecycle = format!("expire_after_cycles: {EXPIRY}, dimensions: {{expire_after_cycles: 2}}");
    let caps = format!("max_instances: {CAP}, dimensions: {{max_dims: {CAP}}}");
    let charts = [
        format!("context: spread, {}, {spread}, lifecycle: {{{lifecycle}}}", by("i")),
        format!("context: capped, {}, {spread}, lifecycle: {{{caps}}}", by("i")),
        "context: total, label_promotion: [], dimensions: [{selector: m, name: d}]".to_owned(),
    ];
    Job::under(version).laid_out(layout(&charts.each_ref().map(String::as_str)).generating(EXPIRY as u16))
}

/// Each series has a value of its own in each collection, so a value in the wrong place shows.
fn value((i, d): Series, round: usize) -> i64 {
    (round * 100 + i * 10 + d) as i64
}

fn write(job: &mut Job, (i, d): Series, round: usize) {
    let labels = [("i", NAMES[i]), ("d", NAMES[d])];
    let store = job.out.metrics();
    store.record(&Metric::new("m", MetricKind::Gauge), &labels, value((i, d), round) as f64);
    store.record(
        &Metric { float: true, ..Metric::new("g", MetricKind::Gauge) },
        &labels,
        value((i, d), round) as f64 / 4.0,
    );
}

fn values(chart: &reader::Chart) -> Vec<i64> {
    let quarters = if chart.context == "g" { 4.0 } else { 1.0 };
    let live = chart.dimensions.iter().filter(|dimension| !dimension.is_obsolete());
    let mut values: Vec<_> = live.filter_map(|dimension| Some((dimension.value()? * quarters) as i64)).collect();
    values.sort_unstable();
    values
}

/// The samples of one context, each with its chart's labels.
fn samples(job: &Job, context: &str) -> Vec<(Vec<i64>, String)> {
    let ids = job.live().into_iter().filter(|id| job.chart(id).sampled && job.chart(id).context == context);
    let mut samples: Vec<_> = ids.map(|id| (values(job.chart(id)), job.labels(id))).collect();
    samples.sort_unstable();
    samples
}

fn check_series(job: &Job, written: &BTreeSet<Series>, round: usize) {
    let label = |at: usize| NAMES[at].replace('\'', "");
    let generated =
        written.iter().map(|&(i, d)| (vec![value((i, d), round)], format!("d={},i={}", label(d), label(i))));
    assert_eq!(samples(job, "g"), generated.collect::<Vec<_>>());

    let mut instances: BTreeMap<usize, Vec<i64>> = BTreeMap::new();
    written.iter().for_each(|&series| instances.entry(series.0).or_default().push(value(series, round)));
    let spread: Vec<_> = instances.into_iter().map(|(i, values)| (values, format!("i={}", label(i)))).collect();
    assert_eq!(samples(job, "spread"), spread);

    let total = written.iter().map(|&series| value(series, round)).reduce(|a, b| a + b);
    assert_eq!(samples(job, "total"), Vec::from_iter(total.map(|total| (vec![total], String::new()))));

    let capped = samples(job, "capped");
    assert_eq!(capped.len(), spread.len().min(CAP));
    let mut refused = spread.len() - capped.len();
    for (sent, _) in &capped {
        let (all, _) = spread.iter().find(|(all, _)| sent.iter().all(|value| all.contains(value))).unwrap();
        assert_eq!(sent.len(), all.len().min(CAP));
        refused += all.len() - sent.len();
    }
    assert_eq!(job.losses(), Vec::from_iter((refused > 0).then_some((Loss::ChartLimit, refused as u64))));
}

/// Nothing outlives its expiry or passes its cap. `seen` has the last round of each series.
fn check_live(job: &Job, seen: &BTreeMap<Series, usize>, round: usize) {
    let recent = |expiry| seen.iter().filter(move |&(_, last)| round - last < expiry).map(|(series, _)| series);
    let charts = |context| job.daemon.live().map(|(_, chart)| chart).filter(move |chart| chart.context == context);
    let width = |chart: &reader::Chart| chart.dimensions.iter().filter(|d| !d.is_obsolete()).count();
    assert!(charts("g").count() <= recent(EXPIRY).count());
    assert!(charts("spread").count() <= recent(EXPIRY).map(|(i, _)| i).collect::<BTreeSet<_>>().len());
    assert!(charts("spread").map(width).sum::<usize>() <= recent(2).count());
    assert!(charts("capped").count() <= CAP);
    assert!(charts("capped").all(|chart| width(chart) <= CAP));
}

#[test]
fn series_that_come_and_go_always_give_their_own_values() {
    for seed in 0..12 {
        let mut dice = Rng::with_seed(seed);
        let (mut job, mut seen) = (job(["v1.37.1", "v2.11.0"][seed as usize % 2]), BTreeMap::new());
        let mut written = BTreeSet::new();
        for round in 0..100 {
            // Calm spells, storms, and now and then an empty reply.
            let leaving = [0, 0, 10, 50, 100][dice.usize(..5)];
            written.retain(|_| dice.u8(..100) >= leaving);
            written.extend((0..dice.usize(..8)).map(|_| (dice.usize(..NAMES.len()), dice.usize(..NAMES.len()))));
            let mut order = Vec::from_iter(written.iter().copied());
            dice.shuffle(&mut order);
            order.into_iter().for_each(|series| write(&mut job, series, round));
            if dice.u8(..8) == 0 {
                job.out.discard();
                continue;
            }
            job.render();
            seen.extend(written.iter().map(|&series| (series, round)));
            check_series(&job, &written, round);
            check_live(&job, &seen, round);
        }
        (0..5).for_each(|_| drop(job.render()));
        assert!(job.live().is_empty(), "seed {seed}: {:?}", job.live());
    }
}

#[test]
fn charts_that_are_declared_and_removed_always_give_their_own_values() {
    for seed in 0..12 {
        let (mut dice, mut job) = (Rng::with_seed(seed), Job::new());
        let mut declared = BTreeMap::new();
        for round in 0..100 {
            for _ in 0..dice.usize(..4) {
                let i = dice.usize(..NAMES.len());
                if dice.bool() {
                    let mut listed: Vec<_> = (0..NAMES.len()).filter(|_| dice.bool()).collect();
                    dice.shuffle(&mut listed);
                    let chart = Chart::new(NAMES[i], "c", "u").label("i", i.to_string());
                    let key = job.out.declare(listed.iter().fold(chart, |chart, &d| chart.gauge(NAMES[d])));
                    declared.insert(i, (key, listed));
                } else if let Some((key, _)) = declared.remove(&i) {
                    job.out.remove(key);
                }
            }
            let mut want = Vec::new();
            for (&i, (key, listed)) in &declared {
                let fed = listed.iter().enumerate().filter(|_| dice.u8(..4) > 0);
                let fed = fed.map(|(position, &d)| (position, value((i, d), round)));
                let mut sent: Vec<_> =
                    fed.inspect(|&(at, value)| job.out.set_at(*key, at, value)).map(|f| f.1).collect();
                sent.sort_unstable();
                want.extend((!sent.is_empty()).then(|| (sent, format!("i={i}"))));
            }
            if dice.u8(..8) == 0 {
                job.out.discard();
                continue;
            }
            job.render();
            assert_eq!(samples(&job, "c"), want, "seed {seed}, round {round}");
            assert_eq!(job.live().len(), declared.len(), "seed {seed}, round {round}");
        }
    }
}
