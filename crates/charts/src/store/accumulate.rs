//! Histograms and summaries for collectors that see single observations.
//!
//! The collector keeps one for as long as it should accumulate: for ever, or for one collection.

use super::{Metric, Part, SeriesKey, Store};

#[derive(Clone, Copy, Debug, Default)]
struct Totals {
    sum: f64,
    count: u64,
}

impl Totals {
    /// Returns false for a value that is not finite, which would spoil the sum for good.
    fn observe(&mut self, value: f64) -> bool {
        if value.is_finite() {
            (self.sum, self.count) = (self.sum + value, self.count + 1);
        }
        value.is_finite()
    }

    fn record(self, store: &mut Store, metric: &Metric<'_>, labels: &[(&str, &str)]) -> SeriesKey {
        let series = store.series(metric, labels);
        store.set(series, Part::SUM, self.sum);
        store.set(series, Part::COUNT, self.count as f64);
        series
    }
}

/// Counts observations in buckets.
#[derive(Clone, Debug)]
pub struct Histogram {
    /// Each upper bound, with the observations above the one before.
    buckets: Vec<(f64, u64)>,
    totals: Totals,
}

impl Histogram {
    /// Takes upper bounds in any order. The last bucket, which has none, is always there.
    pub fn new(bounds: &[f64]) -> Self {
        let finite = bounds.iter().filter(|bound| bound.is_finite());
        let mut buckets: Vec<_> = finite.chain(&[f64::INFINITY]).map(|&bound| (bound, 0)).collect();
        buckets.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        buckets.dedup();
        Self { buckets, totals: Totals::default() }
    }

    /// Counts one observation, if it is finite.
    pub fn observe(&mut self, value: f64) {
        if self.totals.observe(value) {
            let position = self.buckets.partition_point(|&(bound, _)| bound < value);
            self.buckets[position].1 += 1;
        }
    }

    /// Writes it as a series of a [histogram](super::MetricKind::Histogram) metric, at most once in a collection.
    pub fn record(&self, store: &mut Store, metric: &Metric<'_>, labels: &[(&str, &str)]) {
        let series = self.totals.record(store, metric, labels);
        let mut total = 0;
        for &(bound, count) in &self.buckets {
            total += count;
            store.set(series, Part::at(bound), total as f64);
        }
    }
}

/// Estimates quantiles from an even sample of the observations.
#[derive(Clone, Debug)]
pub struct Summary {
    quantiles: Vec<f64>,
    reservoir: Vec<f64>,
    dice: fastrand::Rng,
    totals: Totals,
}

const RESERVOIR: usize = 1024;

impl Summary {
    /// Takes quantiles between 0 and 1.
    pub fn new(quantiles: &[f64]) -> Self {
        let dice = fastrand::Rng::with_seed(0);
        Self { quantiles: quantiles.to_vec(), reservoir: Vec::new(), dice, totals: Totals::default() }
    }

    /// Counts one observation, if it is finite.
    pub fn observe(&mut self, value: f64) {
        if !self.totals.observe(value) {
            return;
        }
        if self.reservoir.len() < RESERVOIR {
            self.reservoir.push(value);
        } else if let Some(kept) = self.reservoir.get_mut(self.dice.u64(..self.totals.count) as usize) {
            *kept = value;
        }
    }

    /// Writes it as a series of a [summary](super::MetricKind::Summary) metric.
    pub fn record(&mut self, store: &mut Store, metric: &Metric<'_>, labels: &[(&str, &str)]) {
        let series = self.totals.record(store, metric, labels);
        self.reservoir.sort_unstable_by(f64::total_cmp);
        for &quantile in &self.quantiles {
            let rank = (quantile * self.reservoir.len() as f64).ceil() as usize;
            let value = self.reservoir.get(rank.saturating_sub(1)).copied();
            store.set(series, Part::at(quantile), value.unwrap_or(f64::NAN));
        }
    }
}
