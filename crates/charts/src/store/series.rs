//! One series: its staged parts, and the values that they give.

use smallvec::SmallVec;

use super::{FamilyKey, MetricKind, Part};
use crate::labels::Labels;
use crate::route::Route;

/// Counts collections, failed ones too. A stamp that equals the current one marks something as staged.
pub(super) type Cycle = u32;

/// The most buckets or quantiles of one series.
pub(super) const MAX_PARTS: usize = 4096;
/// Up to this many are searched in order.
const FEW_PARTS: usize = 24;

#[derive(Debug)]
pub(super) struct Cell {
    pub(super) part: Part,
    value: f64,
    written: Cycle,
    pub(super) route: Route,
}

/// How a series' parts depend on each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Form {
    Independent,
    Histogram,
    Summary,
}

/// Whether the staged parts can be charted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Sound,
    /// There is nothing to show, which is no fault: a NaN, or a summary of no recent observation.
    Empty,
    Inconsistent,
}

#[derive(Debug)]
pub(super) struct Series {
    /// In the order of their parts.
    pub(super) cells: SmallVec<[Cell; 1]>,
    pub(super) labels: Labels,
    pub(super) family: FamilyKey,
    written: Cycle,
    form: Form,
    /// Whether this cycle gave it a bucket twice, or too many.
    is_spoilt: bool,
    /// Successful collections since it was last charted.
    pub(super) idle: u8,
    /// Whether it has a place within the limits.
    pub(super) is_admitted: bool,
}

impl Series {
    pub(super) fn new(family: FamilyKey, kind: MetricKind, labels: Labels) -> Self {
        let form = match kind {
            MetricKind::Histogram => Form::Histogram,
            MetricKind::Summary => Form::Summary,
            _ => Form::Independent,
        };
        let mut cells = SmallVec::new();
        if form == Form::Histogram {
            // It is charted even if the target leaves it out.
            cells.push(Cell::new(Part::INFINITY));
        }
        Self { cells, labels, family, written: 0, form, is_spoilt: false, idle: 0, is_admitted: false }
    }

    pub(super) fn is_written(&self, cycle: Cycle) -> bool {
        self.written == cycle
    }

    #[inline]
    pub(super) fn set(&mut self, part: Part, value: f64, cycle: Cycle) {
        if self.written != cycle {
            (self.written, self.is_spoilt) = (cycle, false);
        }
        // A series' cells have left the cache since the last collection, and a walk fetches them side by side.
        let found = match self.cells.len() {
            ..=FEW_PARTS => self.cells.iter().position(|cell| cell.part == part),
            _ => self.cells.binary_search_by_key(&part, |cell| cell.part).ok(),
        };
        match found {
            Some(position) => {
                let cell = &mut self.cells[position];
                self.is_spoilt |= cell.written == cycle && self.form == Form::Histogram && part < Part::SUM;
                (cell.value, cell.written) = (value, cycle);
            }
            None => self.insert(Cell { value, written: cycle, ..Cell::new(part) }),
        }
    }

    #[cold]
    fn insert(&mut self, cell: Cell) {
        // Looking for room for each part of a series that is spoilt already would take quadratic time.
        if self.cells.len() >= MAX_PARTS && !self.is_spoilt {
            self.cells.retain(|old| old.written == cell.written || old.part >= Part::INFINITY);
        }
        if self.cells.len() >= MAX_PARTS {
            self.is_spoilt = true;
        } else {
            self.cells.insert(self.cells.partition_point(|old| old.part < cell.part), cell);
        }
    }

    /// Gives it its place, now that its parts have arrived. Returns how many charts would be generated for it.
    pub(super) fn admit(&mut self) -> usize {
        self.is_admitted = true;
        self.cells.shrink_to_fit();
        if self.form == Form::Independent { 1 } else { 3 }
    }

    #[inline]
    pub(super) fn verdict(&self, cycle: Cycle) -> Verdict {
        if self.written != cycle {
            return Verdict::Empty;
        }
        let mut staged = self.cells.iter().filter(|cell| cell.written == cycle);
        match self.form {
            _ if self.is_spoilt => Verdict::Inconsistent,
            Form::Independent if staged.any(|cell| cell.value.is_finite()) => Verdict::Sound,
            Form::Independent => Verdict::Empty,
            Form::Histogram => histogram(staged, count(&self.cells, cycle)),
            Form::Summary => summary(staged),
        }
    }

    /// Gives each part of a sound series with the value to chart. A histogram's buckets stop being cumulative, and its
    /// last one is whatever the count has beyond the others.
    #[inline]
    pub(super) fn flatten(&mut self, cycle: Cycle, mut chart: impl FnMut(&Labels, &mut Cell, f64)) {
        let staged = |cell: &Cell| (cell.written == cycle).then_some(cell.value);
        let count = if self.form == Form::Histogram { count(&self.cells, cycle) } else { None };
        let mut below = 0.0;
        for cell in &mut self.cells {
            let value = match (self.form, cell.part) {
                (Form::Independent | Form::Summary, _) | (Form::Histogram, Part::SUM | Part::COUNT) => staged(cell),
                (Form::Histogram, Part::INFINITY) => count.map(|count| count - below),
                (Form::Histogram, _) => staged(cell).map(|total| total - std::mem::replace(&mut below, total)),
            };
            if let Some(value) = value {
                chart(&self.labels, cell, value);
            }
        }
    }

    /// The parts that [`Self::flatten`] may have given.
    pub(super) fn charted(&self, cycle: Cycle) -> impl Iterator<Item = &Cell> {
        self.cells.iter().filter(move |cell| cell.written == cycle || cell.part == Part::INFINITY)
    }
}

impl Cell {
    fn new(part: Part) -> Self {
        Self { part, value: 0.0, written: 0, route: Route::Unknown }
    }
}

/// A histogram's number of observations: its count, or else its last bucket.
fn count(cells: &[Cell], cycle: Cycle) -> Option<f64> {
    let totals = cells.iter().rev().take_while(|cell| cell.part >= Part::INFINITY);
    totals.filter(|cell| cell.written == cycle).find(|cell| cell.part != Part::SUM).map(|cell| cell.value)
}

fn histogram<'a>(staged: impl Iterator<Item = &'a Cell>, count: Option<f64>) -> Verdict {
    let (mut has_bucket, mut below) = (false, 0.0);
    for cell in staged {
        match cell.part {
            Part::SUM if cell.value.is_nan() => return Verdict::Inconsistent,
            Part::SUM | Part::COUNT => {}
            Part::INFINITY => has_bucket = true,
            _ if cell.value >= below => (has_bucket, below) = (true, cell.value),
            _ => return Verdict::Inconsistent,
        }
    }
    let adds_up = count.is_some_and(|count| count.is_finite() && count >= below);
    if has_bucket && adds_up { Verdict::Sound } else { Verdict::Inconsistent }
}

fn summary<'a>(staged: impl Iterator<Item = &'a Cell>) -> Verdict {
    let (mut totals, mut quantiles, mut numbers) = (0, 0, 0);
    for cell in staged {
        match cell.part {
            _ if cell.value.is_infinite() => return Verdict::Inconsistent,
            Part::SUM | Part::COUNT => totals += usize::from(!cell.value.is_nan()),
            _ => (quantiles, numbers) = (quantiles + 1, numbers + usize::from(!cell.value.is_nan())),
        }
    }
    match (totals, quantiles, numbers) {
        (_, 1.., 0) => Verdict::Empty,
        (2, _, _) => Verdict::Sound,
        _ => Verdict::Inconsistent,
    }
}
