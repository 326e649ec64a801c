//! The front end for collectors that report labelled series.

mod accumulate;
mod limits;
mod metric;
mod series;

use std::fmt;
use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use slotmap::SlotMap;

pub use self::accumulate::{Histogram, Summary};
pub use self::limits::Limits;
pub(crate) use self::metric::Piece;
pub use self::metric::{Metric, MetricKind, Part};
use self::series::{Cycle, Series, Verdict};
use crate::labels::Labels;
use crate::loss::{Loss, Losses};
use crate::mask::Mask;
use crate::route::{GeneratedShapes, Layout, Route, Router, Source};
use crate::share::share;
use crate::table::{Table, unlist};

slotmap::new_key_type! {
    /// Names one series for as long as the store keeps it.
    pub struct SeriesKey;
    struct FamilyKey;
}

/// The successful collections without a value after which a series is forgotten.
const RETENTION: u8 = 10;

/// The series of one name and kind.
#[derive(Debug)]
struct Family {
    metric: Arc<Metric<'static>>,
    shapes: GeneratedShapes,
    series: usize,
    /// How many older families have its name. The lowest wins when several are written.
    seniority: u32,
}

/// Holds the series of one job on one host. Only what is written in a collection is charted for it, and the last write
/// wins.
///
/// [`record`](Self::record) is the short way to write. A collector with many series keeps the keys that
/// [`series`](Self::series) gives, and then pays nothing for names and labels.
#[derive(Debug)]
pub struct Store {
    series: SlotMap<SeriesKey, Series>,
    by_labels: HashTable<SeriesKey>,
    hasher: RandomState,
    families: SlotMap<FamilyKey, Family>,
    /// A name has several only while its kind is changing, or the target contradicts itself.
    by_name: HashTable<FamilyKey>,
    /// The series that are not admitted.
    waiting: Vec<SeriesKey>,
    limits: Limits,
    router: Router,
    cycle: Cycle,
    packed: Vec<u8>,
    pub(crate) mask: Option<Mask>,
}

impl Default for Store {
    fn default() -> Self {
        Self {
            series: SlotMap::default(),
            by_labels: HashTable::new(),
            hasher: RandomState::default(),
            families: SlotMap::default(),
            by_name: HashTable::new(),
            waiting: Vec::new(),
            limits: Limits::default(),
            router: Router::new(Layout::new("").generating(RETENTION.into())),
            cycle: 1,
            packed: Vec::new(),
            mask: None,
        }
    }
}

impl Store {
    /// Says which charts the series go to. Call it before the first collection ends: a series is routed only once.
    pub fn set_layout(&mut self, layout: Layout) {
        self.router = Router::new(layout);
    }

    /// Limits the number of series. Only the limits of the job's own store count, and they hold for all its hosts.
    pub fn set_limits(&mut self, limits: Limits) {
        self.limits = limits;
    }

    /// Makes room for about this many new series at once, where doubling would leave much of it unused.
    pub fn reserve(&mut self, series: usize) {
        self.series.reserve(series);
    }

    /// Writes a gauge or a counter. A value that is not finite is left out.
    pub fn record(&mut self, metric: &Metric<'_>, labels: &[(&str, &str)], value: f64) {
        let series = self.series(metric, labels);
        self.set(series, Part::VALUE, value);
    }

    /// Writes a 1 for each active state of a [`MetricKind::States`] metric, and a 0 for the others.
    pub fn record_states(&mut self, metric: &Metric<'_>, labels: &[(&str, &str)], active: &[&str]) {
        let MetricKind::States(states) = metric.kind else { panic!("{} has no states", metric.name) };
        self.record_fields(metric, labels, states.iter().map(|state| f64::from(active.contains(state))));
    }

    /// Writes a metric's fields, in the order of its list.
    pub fn record_fields(
        &mut self,
        metric: &Metric<'_>,
        labels: &[(&str, &str)],
        values: impl IntoIterator<Item = f64>,
    ) {
        let series = self.series(metric, labels);
        for (position, value) in values.into_iter().enumerate() {
            self.set(series, Part::nth(position), value);
        }
    }

    /// Finds or adds a series. The labels may come in any order, but no key twice.
    pub fn series(&mut self, metric: &Metric<'_>, labels: &[(impl AsRef<str>, impl AsRef<str>)]) -> SeriesKey {
        Labels::pack(labels, &mut self.packed);
        let Some(mask) = &self.mask else { return self.find_or_add(metric) };
        // Only masked series are kept, so one that is found needs no mask.
        if let Some(key) = self.find_family(metric).and_then(|family| self.find(family).ok()) {
            return key;
        }
        let labels: Vec<_> =
            labels.iter().map(|(key, value)| (mask.over(key.as_ref()), mask.over(value.as_ref()))).collect();
        Labels::pack(&labels, &mut self.packed);
        self.find_or_add(&metric.masked(mask))
    }

    /// Writes one part of a series. Returns false, and writes nothing, if the series has been forgotten.
    #[inline]
    pub fn set(&mut self, series: SeriesKey, part: Part, value: f64) -> bool {
        self.series.get_mut(series).map(|series| series.set(part, value, self.cycle)).is_some()
    }

    /// Whether the metric has a series, so that its hints are settled and need not be worked out again.
    pub fn knows(&self, metric: &Metric<'_>) -> bool {
        self.find_family(metric).is_some()
    }

    /// Whether the key still names a series.
    pub fn has(&self, series: SeriesKey) -> bool {
        self.series.contains_key(series)
    }

    /// Whether anything written in this collection can be charted.
    pub fn has_values(&self) -> bool {
        self.series.values().any(|series| series.verdict(self.cycle) == Verdict::Sound)
    }

    pub(crate) fn discard(&mut self) {
        for key in std::mem::take(&mut self.waiting) {
            self.forget(key);
        }
        self.next_cycle();
    }

    pub(crate) fn masked(mask: Option<Mask>) -> Self {
        Self { mask, ..Self::default() }
    }

    /// An empty store with the same layout.
    pub(crate) fn sibling(&self) -> Self {
        Self { router: Router::new(self.router.layout().clone()), ..Self::masked(self.mask.clone()) }
    }

    pub(crate) fn limits(&self) -> Limits {
        self.limits
    }

    /// How many series have a place.
    pub(crate) fn admitted(&self) -> usize {
        self.series.len() - self.waiting.len()
    }

    /// Feeds what was written in this collection to the table. `limits` are what the job's other hosts leave of its
    /// own.
    pub(crate) fn publish(&mut self, table: &mut Table, limits: Limits, losses: &mut Losses) {
        let has_rivals = self.families.values().any(|family| family.seniority != 0);
        let shadowed = if has_rivals { self.shadowed() } else { Vec::new() };
        table.reserve(self.admit(limits, &shadowed, losses));

        let mut expired = Vec::new();
        for (key, series) in &mut self.series {
            let verdict = series.verdict(self.cycle);
            let is_shadowed = shadowed.binary_search(&series.family).is_ok();
            let is_charted = verdict == Verdict::Sound && series.is_admitted && !is_shadowed;
            if is_charted {
                if has_rivals && series.idle != 0 {
                    // Another kind may have had its charts in the meantime.
                    series.cells.iter_mut().for_each(|cell| cell.route = Route::Unknown);
                }
                let family = series.family;
                series.flatten(self.cycle, |labels, cell, value| {
                    if !cell.route.feed(table, value) {
                        let Family { metric, shapes, .. } = &mut self.families[family];
                        cell.route = self.router.route(&Source::new(metric, labels, cell.part), shapes, table);
                        cell.route.feed(table, value);
                    }
                });
            } else if verdict != Verdict::Empty && (is_shadowed || verdict == Verdict::Inconsistent) {
                let loss = if is_shadowed { Loss::TypeConflict } else { Loss::Inconsistent };
                losses.add(loss, 1, Shown(&self.families[series.family], series));
            }
            if is_charted != (series.idle == 0) {
                series.cells.iter().for_each(|cell| self.router.touch(&cell.route));
            }
            series.idle = if is_charted { 0 } else { series.idle.saturating_add(1) };
            if series.is_admitted && series.idle >= RETENTION {
                expired.push(key);
            }
        }
        self.promote_labels(table);
        for key in expired {
            self.forget(key);
        }
        self.next_cycle();
    }

    /// The families that give way to an older one of their name, because both were written. In key order.
    fn shadowed(&self) -> Vec<FamilyKey> {
        let written = self.series.values().filter(|series| series.is_written(self.cycle));
        let written: foldhash::HashSet<_> = written.map(|series| series.family).collect();
        let rivals =
            |key: FamilyKey| self.named(&self.families[key].metric.name).filter(|other| written.contains(other));
        let is_shadowed =
            |&key: &FamilyKey| rivals(key).any(|other| self.families[other].seniority < self.families[key].seniority);
        let mut shadowed: Vec<_> = written.iter().copied().filter(is_shadowed).collect();
        shadowed.sort_unstable();
        shadowed
    }

    /// Works out the labels of the template charts whose series have changed.
    fn promote_labels(&mut self, table: &mut Table) {
        let Some(mut promotion) = self.router.promotion(table) else { return };
        for series in self.series.values().filter(|series| series.idle == 0) {
            for cell in series.charted(self.cycle) {
                promotion.offer(&cell.route, || {
                    Source::new(&self.families[series.family].metric, &series.labels, cell.part)
                });
            }
        }
        promotion.finish(table);
    }

    /// The series with the labels that were packed last, or else its hash.
    fn find(&self, family: FamilyKey) -> Result<SeriesKey, u64> {
        let hash = self.hasher.hash_one((family, self.packed.as_slice()));
        let is_it = |series: &Series| series.family == family && series.labels.packed() == self.packed;
        self.by_labels.find(hash, |&key| is_it(&self.series[key])).copied().ok_or(hash)
    }

    fn find_or_add(&mut self, metric: &Metric<'_>) -> SeriesKey {
        let family = self.family(metric);
        self.find(family).unwrap_or_else(|hash| {
            let key = self.series.insert(Series::new(family, metric.kind, Labels::from_packed(&self.packed)));
            self.by_labels.insert_unique(hash, key, |&key| hash_of(&self.series[key], &self.hasher));
            self.families[family].series += 1;
            self.waiting.push(key);
            key
        })
    }

    fn named(&self, name: &str) -> impl Iterator<Item = FamilyKey> {
        self.by_name
            .iter_hash(self.hasher.hash_one(name))
            .copied()
            .filter(move |&key| self.families[key].metric.name == name)
    }

    fn find_family(&self, metric: &Metric<'_>) -> Option<FamilyKey> {
        self.named(&metric.name).find(|&key| self.families[key].metric.kind == metric.kind)
    }

    fn family(&mut self, metric: &Metric<'_>) -> FamilyKey {
        self.find_family(metric).unwrap_or_else(|| {
            let seniority = self.named(&metric.name).count() as u32;
            let shapes = GeneratedShapes::default();
            let key = self.families.insert(Family { metric: share(metric.to_static()), shapes, series: 0, seniority });
            let hash = |&key: &FamilyKey| self.hasher.hash_one(&*self.families[key].metric.name);
            *self.by_name.insert_unique(hash(&key), key, hash).get()
        })
    }

    fn forget(&mut self, key: SeriesKey) {
        let Some(series) = self.series.remove(key) else { return };
        if series.idle == 0 {
            series.cells.iter().for_each(|cell| self.router.touch(&cell.route));
        }
        unlist(&mut self.by_labels, hash_of(&series, &self.hasher), key);
        let family = &mut self.families[series.family];
        family.series -= 1;
        if family.series == 0 {
            self.forget_family(series.family);
        }
    }

    fn forget_family(&mut self, key: FamilyKey) {
        let Some(Family { metric, seniority, .. }) = self.families.remove(key) else { return };
        unlist(&mut self.by_name, self.hasher.hash_one(&*metric.name), key);
        let juniors: Vec<_> =
            self.named(&metric.name).filter(|&key| self.families[key].seniority > seniority).collect();
        for key in juniors {
            self.families[key].seniority -= 1;
        }
    }

    fn next_cycle(&mut self) {
        // Zero is the stamp of what was never written.
        self.cycle = self.cycle.checked_add(1).unwrap_or(1);
    }
}

fn hash_of(series: &Series, hasher: &RandomState) -> u64 {
    hasher.hash_one((series.family, series.labels.packed()))
}

/// A series as a message names it.
struct Shown<'a>(&'a Family, &'a Series);

impl fmt::Display for Shown<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.0.metric.name, self.1.labels)
    }
}
