//! From the samples of a scrape to the metric store. Each line goes through the pipeline once, on first sight.

use foldhash::{HashMap, HashSet};
use gleaner_sdk::charts::texts::trim;
use gleaner_sdk::charts::{Loss, Metric, Part, Samples, SeriesKey, Store};

use super::hints;
use super::memory::LineId;
use super::names::Role;
use super::pipeline::{self, Destination, End, Pipeline};
use super::scrape::{Sample, Scrape};
use gleaner_sdk::prometheus::Series;

/// What the pipeline made of one line.
#[derive(Clone, Copy, Debug)]
struct Route {
    /// The role that the line had then, or `None` before its first time.
    role: Option<Role>,
    end: Option<End>,
    series: SeriesKey,
    part: Part,
    /// For a line of a histogram or summary that rules have seen, what it shares with the other lines of its series.
    lineage: u64,
}

const NO_LINEAGE: u64 = 0;

impl Route {
    fn unknown() -> Self {
        Self { role: None, end: None, series: SeriesKey::default(), part: Part::VALUE, lineage: NO_LINEAGE }
    }

    fn outcome(&self) -> Result<SeriesKey, End> {
        self.end.map_or(Ok(self.series), Err)
    }

    /// Finds it anew if its line is new, has another role, or leads to a series that the store has forgotten. Returns
    /// whether it did.
    #[inline]
    fn refresh(&mut self, sample: Sample, scrape: &Scrape, pipeline: &Pipeline, store: &mut Store) -> bool {
        let is_stale = self.role != Some(sample.role) || self.outcome().is_ok_and(|series| !store.has(series));
        if is_stale {
            *self = scrape.with_series(sample, |series| find_route(series, sample, scrape, pipeline, store));
        }
        is_stale
    }
}

/// By line id.
#[derive(Debug, Default)]
pub(super) struct Routes {
    routes: Vec<Route>,
    /// The lineages that relabeling has split, cut short or merged.
    broken: HashSet<u64>,
    /// How many samples the last scrape had.
    samples: usize,
}

impl Routes {
    /// Follows a change of line ids. `kept` has the former ids in the order of the new ones.
    pub(super) fn renumber(&mut self, kept: &[LineId]) {
        self.routes =
            kept.iter().map(|&line| self.routes.get(line as usize).copied().unwrap_or_else(Route::unknown)).collect();
    }

    /// Writes the scrape's samples to the store. Gives a series that relabeling has broken, if there is one.
    pub(super) fn feed(&mut self, scrape: &Scrape, pipeline: &Pipeline, out: &mut Samples) -> Option<String> {
        self.routes.resize(scrape.known_lines(), Route::unknown());
        trim(&mut self.routes);
        if pipeline.relabels() {
            self.find_broken(scrape, pipeline, out.metrics());
        }
        let mut first_broken = None;
        for sample in scrape.samples() {
            let route = &mut self.routes[sample.line as usize];
            route.refresh(sample, scrape, pipeline, out.metrics());
            let is_broken = !self.broken.is_empty() && self.broken.contains(&route.lineage);
            match if is_broken { Err(End::Lost(Loss::Relabeling)) } else { route.outcome() } {
                Ok(series) => drop(out.metrics().set(series, route.part, sample.value)),
                Err(End::Unwanted | End::Dropped) => {}
                Err(End::Lost(loss)) => {
                    out.lose(loss, 1, scrape.written(sample));
                    if loss == Loss::Relabeling {
                        first_broken
                            .get_or_insert_with(|| scrape.with_series(sample, |series| series.name.into_owned()));
                    }
                }
            }
        }
        first_broken
    }

    /// Whether a lineage is broken shows only once all its lines have their routes, so this is a pass of its own.
    fn find_broken(&mut self, scrape: &Scrape, pipeline: &Pipeline, store: &mut Store) {
        let (mut samples, mut has_news) = (0, false);
        for sample in scrape.samples() {
            let route = &mut self.routes[sample.line as usize];
            has_news |= route.refresh(sample, scrape, pipeline, store) && route.lineage != NO_LINEAGE;
            samples += 1;
        }
        let is_resized = std::mem::replace(&mut self.samples, samples) != samples;
        if has_news || is_resized || !self.broken.is_empty() {
            self.broken = broken(scrape.samples().map(|sample| &self.routes[sample.line as usize]));
        }
    }
}

#[cold]
fn find_route(series: Series<'_>, sample: Sample, scrape: &Scrape, pipeline: &Pipeline, store: &mut Store) -> Route {
    let mut route = Route { role: Some(sample.role), ..Route::unknown() };
    if matches!(sample.role, Role::Member(..)) && pipeline.relabels() {
        route.lineage = pipeline::lineage(&series, sample.role);
    }
    match pipeline.run(series, sample.role) {
        Ok(Destination { series, kind, part, is_untyped }) => {
            let plain = Metric::new(&series.name, kind);
            let metric = match store.knows(&plain) {
                true => plain,
                false => Metric { guessed: is_untyped, ..hints::metric(&series.name, kind, &scrape.help(sample)) },
            };
            Route { series: store.series(&metric, &series.labels), part, ..route }
        }
        // The selector may thin a histogram out, so what it removes is no part of one.
        Err(End::Unwanted) => Route { end: Some(End::Unwanted), lineage: NO_LINEAGE, ..route },
        Err(end) => Route { end: Some(end), ..route },
    }
}

/// The lineages whose lines do not all fare alike, or that share a series with another.
fn broken<'a>(routes: impl Iterator<Item = &'a Route>) -> HashSet<u64> {
    let (mut outcomes, mut sources, mut broken) = (HashMap::default(), HashMap::default(), HashSet::default());
    for route in routes.filter(|route| route.lineage != NO_LINEAGE) {
        let (lineage, outcome) = (route.lineage, route.outcome());
        if outcome == Err(End::Lost(Loss::Inconsistent)) {
            continue;
        }
        if *outcomes.entry(lineage).or_insert(outcome) != outcome {
            broken.insert(lineage);
        }
        if let Ok(series) = outcome
            && let other = *sources.entry(series).or_insert(lineage)
            && other != lineage
        {
            broken.extend([other, lineage]);
        }
    }
    broken
}
