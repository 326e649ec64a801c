//! What is known about a target after the scrapes so far: one row for each dimension. It is told the time.

use std::collections::{HashMap, VecDeque};
use std::mem;
use std::time::Instant;

use gleaner_sdk::charts::Lost;
use gleaner_sdk::charts::reader::{Chart, Dimension, Reader};

/// How many values a row remembers.
pub(super) const HISTORY: usize = 30;

/// One scrape that succeeded.
pub(super) struct Reading<'a> {
    /// When it began.
    pub(super) at: Instant,
    pub(super) charts: &'a Reader,
    pub(super) losses: Vec<Lost>,
}

/// Its texts are as the target wrote them, and not yet fit for a terminal.
#[derive(Default)]
pub(super) struct Board {
    pub(super) title: String,
    pub(super) charts: usize,
    /// In the order of the dashboard.
    pub(super) rows: Vec<Row>,
    pub(super) losses: Vec<Lost>,
    /// Why the last scrape failed, if it did.
    pub(super) failure: Option<String>,
}

pub(super) struct Row {
    pub(super) name: String,
    pub(super) units: String,
    /// Oldest first. `None` is a gap.
    pub(super) history: VecDeque<Option<f64>>,
    /// The ids of its chart and dimension.
    key: (String, String),
    /// A counter's last total.
    total: Option<(Instant, f64)>,
}

impl Board {
    pub(super) fn new(title: &str) -> Self {
        Self { title: title.to_owned(), ..Self::default() }
    }

    pub(super) fn record(&mut self, Reading { at, charts, losses }: Reading<'_>) {
        let mut known: HashMap<_, _> = self.rows.drain(..).map(|mut row| (mem::take(&mut row.key), row)).collect();
        let mut charts: Vec<_> = charts.live().collect();
        charts.sort_by_key(|(_, chart)| chart.priority);
        for (id, chart) in &charts {
            for dimension in chart.dimensions.iter().filter(|dimension| !dimension.is_obsolete()) {
                let (key, units) = (((*id).to_owned(), dimension.id.clone()), units(chart, dimension));
                // A metric that changes its type keeps its ids, but its past says nothing about the new values.
                let mut row = match known.remove(&key).filter(|row| row.units == units) {
                    Some(row) => Row { key, ..row },
                    None => Row { name: name(chart, dimension), units, history: VecDeque::new(), key, total: None },
                };
                let value = dimension.value().filter(|_| chart.sampled);
                let shown = if is_counter(dimension) { value.and_then(|total| row.rate(at, total)) } else { value };
                row.push(shown);
                self.rows.push(row);
            }
        }
        (self.charts, self.losses, self.failure) = (charts.len(), losses, None);
    }

    pub(super) fn record_failure(&mut self, reason: String) {
        self.rows.iter_mut().for_each(|row| row.push(None));
        (self.losses, self.failure) = (Vec::new(), Some(reason));
    }
}

impl Row {
    /// What the last scrape gave.
    pub(super) fn value(&self) -> Option<f64> {
        *self.history.back()?
    }

    /// A total that fell was reset at some unknown moment, so it gives no rate.
    fn rate(&mut self, at: Instant, total: f64) -> Option<f64> {
        let (then, earlier) = self.total.replace((at, total))?;
        (total >= earlier).then(|| (total - earlier) / (at - then).as_secs_f64())
    }

    fn push(&mut self, value: Option<f64>) {
        if self.history.len() == HISTORY {
            self.history.pop_front();
        }
        self.history.push_back(value.filter(|value| value.is_finite()));
    }
}

fn is_counter(dimension: &Dimension) -> bool {
    dimension.algorithm == "incremental"
}

/// Netdata labels the rate of a time as `seconds`, which in a table would pass for a level.
fn units(chart: &Chart, dimension: &Dimension) -> String {
    let lacks_rate = is_counter(dimension) && !chart.units.ends_with("/s");
    format!("{}{}", chart.units, if lacks_rate { "/s" } else { "" })
}

/// The metric and its labels, then the bucket or quantile.
fn name(chart: &Chart, dimension: &Dimension) -> String {
    // A context starts with the module and the job.
    let metric = chart.context.splitn(3, '.').last().unwrap_or_default();
    let labels = chart.labels.iter().filter(|(key, _)| *key != "_collect_job");
    let labels = labels.map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(",");
    let series = if labels.is_empty() { metric.to_owned() } else { format!("{metric}{{{labels}}}") };
    match &dimension.id {
        id if chart.kind == "heatmap" => format!("{series} le={id}"),
        id if metric.ends_with(id) => series,
        id => format!("{series} {id}"),
    }
}

#[cfg(test)]
pub(super) mod tests {
    use std::time::Duration;

    use super::*;

    /// A board after these frames, each at its second. An empty frame is a scrape that failed.
    pub(in crate::top) fn after(frames: &[(u64, &str)]) -> Board {
        let (mut board, mut charts, start) = (Board::new("kiln"), Reader::default(), Instant::now());
        for &(second, frame) in frames {
            charts.read(frame.as_bytes()).unwrap();
            match frame {
                "" => board.record_failure("it broke".to_owned()),
                _ => board.record(Reading { at: start + Duration::from_secs(second), charts: &charts, losses: vec![] }),
            }
        }
        board
    }

    /// Defines a chart of one dimension, and gives it a value.
    pub(in crate::top) fn frame(name: &str, algorithm: &str, value: i64) -> String {
        format!(
            "CHART p.{name} '' T pots f p.top.{name} line 1 1 '' p m\nDIMENSION {name} {name} {algorithm} 1 1 ''\n\
             BEGIN p.{name}\nSET {name} {value}\nEND\n"
        )
    }

    #[test]
    fn a_counter_is_shown_as_its_rate() {
        let [a, b, c, d, e] = [10, 30, 90, 5, 6].map(|total| frame("fired", "incremental", total));
        let board = after(&[(0, &a), (2, &b), (3, ""), (5, &c), (6, &d), (7, &e), (8, "\n")]);
        assert_eq!(board.rows[0].history, [None, Some(10.0), None, Some(20.0), None, Some(1.0), None]);
        assert_eq!((&*board.rows[0].units, board.failure), ("pots/s", None));
    }

    #[test]
    fn a_changed_type_starts_afresh() {
        let board = after(&[(0, &frame("fired", "incremental", 1)), (1, &frame("fired", "absolute", 7))]);
        assert_eq!(board.rows[0].history, [Some(7.0)]);
    }

    #[test]
    fn the_history_is_short_and_goes_with_its_chart() {
        let heat = frame("heat", "absolute", 9);
        let mut frames: Vec<_> = (0..50).map(|second| (second, &*heat)).collect();
        assert_eq!(after(&frames).rows[0].history.len(), HISTORY);
        frames.push((50, "CHART p.heat '' T pots f p.top.heat line 1 1 obsolete p m"));
        assert!(after(&frames).rows.is_empty());
    }
}
