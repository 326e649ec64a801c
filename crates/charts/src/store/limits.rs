//! Which series get a place when there are too many.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::series::Verdict;
use super::{FamilyKey, SeriesKey, Shown, Store};
use crate::loss::{Loss, Losses};

/// Limits on the number of series. A histogram or summary counts once for each set of labels.
///
/// A series that has a place keeps it for as long as it has values. The rest of the room goes to new series: those of
/// declared kinds before guessed ones, and small metrics before large ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// In the whole job, over all its hosts.
    pub series: usize,
    /// Of one metric on one host.
    pub series_per_metric: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { series: usize::MAX, series_per_metric: usize::MAX }
    }
}

/// The series of one family, by their claim to a place.
#[derive(Default)]
struct Claims {
    active: usize,
    idle: Vec<SeriesKey>,
    new: Vec<SeriesKey>,
}

impl Store {
    /// Admits the waiting series that have values, as far as the limits allow, and forgets those no longer written.
    /// Returns how many charts the admitted ones need if all are generated.
    pub(super) fn admit(&mut self, limits: Limits, shadowed: &[FamilyKey], losses: &mut Losses) -> usize {
        let mut waiting = std::mem::take(&mut self.waiting);
        let mut new = Vec::new();
        for &key in &waiting {
            let series = &self.series[key];
            if !series.is_written(self.cycle) {
                self.forget(key);
            } else if series.verdict(self.cycle) == Verdict::Sound && shadowed.binary_search(&series.family).is_err() {
                new.push(key);
            }
        }
        let Limits { series, series_per_metric } = limits;
        let is_crowded = |key: &SeriesKey| self.families[self.series[*key].family].series > series_per_metric;
        if !new.is_empty() && (self.series.len() > series || new.iter().any(is_crowded)) {
            new = self.ration(limits, new, losses);
        }
        let charts = new.into_iter().map(|key| self.series[key].admit()).sum();
        waiting.retain(|&key| self.series.get(key).is_some_and(|series| !series.is_admitted));
        waiting.shrink_to(2 * waiting.len());
        self.waiting = waiting;
        charts
    }

    /// Gives those of `new` that fit, and forgets idle series to make room for them.
    fn ration(&mut self, limits: Limits, new: Vec<SeriesKey>, losses: &mut Losses) -> Vec<SeriesKey> {
        let mut claims: HashMap<FamilyKey, Claims> = HashMap::default();
        for (key, series) in self.series.iter().filter(|(_, series)| series.is_admitted) {
            let claims = claims.entry(series.family).or_default();
            match series.verdict(self.cycle) {
                Verdict::Sound => claims.active += 1,
                Verdict::Empty | Verdict::Inconsistent => claims.idle.push(key),
            }
        }
        for key in new {
            claims.entry(self.series[key].family).or_default().new.push(key);
        }
        let mut room = limits.series.saturating_sub(claims.values().map(|claims| claims.active).sum());
        let mut claims: Vec<_> = claims.into_iter().collect();
        claims.sort_unstable_by_key(|(family, claims)| {
            let metric = &self.families[*family].metric;
            (metric.guessed, claims.active + claims.new.len(), &metric.name)
        });

        let (mut admitted, mut spared, mut evicted) = (Vec::new(), Vec::new(), Vec::new());
        for (family, Claims { active, mut idle, mut new }) in claims {
            let own_room = limits.series_per_metric.saturating_sub(active);
            let allowed = new.len().min(own_room);
            let taken = allowed.min(room);
            if 0 < taken && taken < new.len() {
                // The same series get in whatever order the target lists them in.
                new.sort_unstable_by_key(|&key| &self.series[key].labels);
            }
            for (loss, refused) in [(Loss::SeriesLimit, &new[taken..allowed]), (Loss::MetricLimit, &new[allowed..])] {
                if let Some(&first) = refused.first() {
                    losses.add(loss, refused.len(), Shown(&self.families[family], &self.series[first]));
                }
            }
            room -= taken;
            admitted.extend_from_slice(&new[..taken]);
            evicted.extend(self.longest_idle(&mut idle, own_room - taken));
            spared.append(&mut idle);
        }
        evicted.extend(self.longest_idle(&mut spared, room));
        for key in evicted {
            self.forget(key);
        }
        admitted
    }

    /// Takes out of `idle` all but the `room` series that had a value most recently.
    fn longest_idle(&self, idle: &mut Vec<SeriesKey>, room: usize) -> Vec<SeriesKey> {
        idle.sort_by_key(|&key| Reverse(self.series[key].idle));
        idle.drain(..idle.len().saturating_sub(room)).collect()
    }
}
