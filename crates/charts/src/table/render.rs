//! One collection's frame: what is defined, sampled and made obsolete, in which order.

use std::time::Duration;

use gleaner_wire::chart;
use smallvec::SmallVec;

use super::encode::Encoder;
use super::{ChartEntry, ChartKey, Number, State, Table, admit};
use crate::loss::Losses;

impl Table {
    /// Appends the frame, clears the staged values, and returns how many were sent.
    pub(crate) fn render(&mut self, out: &mut Vec<u8>, since_last: Option<Duration>, losses: &mut Losses) -> usize {
        let missed = std::mem::take(&mut self.missed);
        let step = missed.saturating_add(1);
        let elapsed = Elapsed::new(out, since_last.filter(|_| missed == 0));
        let mut encoder = Encoder { out, origin: &self.origin, lines: &mut self.lines };
        if std::mem::take(&mut self.has_news) {
            self.has_news = admit::charts(&mut self.charts, &mut encoder, losses);
        }

        let (mut values, mut to_tidy) = (0, SmallVec::<[ChartKey; 8]>::new());
        for (key, chart) in &mut self.charts {
            let is_regular = chart.state == State::Live && chart.idle == 0;
            let was_settled = chart.is_settled;
            if !(is_regular && was_settled && encoder.origin.features.floats) {
                prepare(chart, &mut encoder, losses);
            }
            let has_gaps = if std::mem::take(&mut chart.is_fed) && chart.state == State::Live {
                let (sent, has_gaps) = encoder.sample(chart, if is_regular { elapsed.line_end() } else { b"\n" }, step);
                (values, chart.idle) = (values + sent, 0);
                has_gaps
            } else {
                skip(chart, step);
                true
            };
            if (has_gaps || !was_settled) && expire(chart, &mut encoder) {
                to_tidy.push(key);
            }
        }
        self.tidy(&to_tidy);
        values
    }

    /// Drops the staged values, and the charts that went before the daemon heard of them.
    pub(crate) fn discard(&mut self) {
        self.missed = self.missed.saturating_add(1);
        let mut gone = Vec::new();
        for (key, chart) in &mut self.charts {
            chart.is_fed = false;
            chart.dimensions.iter_mut().for_each(|dimension| dimension.fed = 0);
            gone.extend((chart.state == State::Gone).then_some(key));
        }
        self.tidy(&gone);
    }

    /// Appends the lines that make every chart obsolete.
    pub(crate) fn obsolete_all(&mut self, out: &mut Vec<u8>) {
        let mut encoder = Encoder { out, origin: &self.origin, lines: &mut self.lines };
        self.charts.values_mut().for_each(|chart| encoder.obsolete(chart));
        self.has_news = true;
    }

    /// Frees each chart that has gone, or else its dimensions that have. Either way its slots stop working.
    fn tidy(&mut self, keys: &[ChartKey]) {
        for &key in keys {
            let mut chart = self.take(key);
            if chart.state == State::Gone {
                self.dead_lines += 1;
            } else {
                chart.dimensions.retain(|dimension| dimension.state != State::Gone);
                self.insert(chart);
            }
        }
        self.tidy_lines();
    }

    fn tidy_lines(&mut self) {
        if self.dead_lines > self.charts.len() / 4 {
            let old = std::mem::take(&mut self.lines);
            self.charts.values_mut().for_each(|chart| chart.begin = self.lines.add(&old.get(chart.begin)));
            self.dead_lines = 0;
        }
        self.lines.trim();
    }
}

/// The end of a `BEGIN` line, rendered once for the frame.
struct Elapsed(SmallVec<[u8; 24]>);

impl Elapsed {
    fn new(scratch: &mut Vec<u8>, since_last: Option<Duration>) -> Self {
        let start = scratch.len();
        chart::elapsed(scratch, since_last.and_then(|time| time.as_micros().try_into().ok()));
        Self(scratch.drain(start..).collect())
    }

    fn line_end(&self) -> &[u8] {
        &self.0
    }
}

/// Brings the daemon's definition of a chart up to date.
fn prepare(chart: &mut ChartEntry, encoder: &mut Encoder<'_>, losses: &mut Losses) {
    if matches!(chart.state, State::Gone | State::Refused) {
        return;
    }
    if !encoder.origin.features.floats {
        rescale(chart);
    }
    if !chart.is_settled {
        chart.is_settled = admit::dimensions(chart, encoder, losses);
    }
    encoder.define(chart);
}

fn rescale(chart: &mut ChartEntry) {
    for dimension in &mut chart.dimensions {
        if dimension.fed > 0 && dimension.shape.style.number == Number::Float {
            let scale = dimension.scale.fitted(dimension.shape.style, f64::from_bits(dimension.bits));
            if scale != dimension.scale {
                (dimension.scale, dimension.state) = (scale, dimension.state.changed());
            }
        }
    }
}

/// Lets a collection pass for a chart that gets no sample.
fn skip(chart: &mut ChartEntry, step: u16) {
    chart.idle = chart.idle.saturating_add(step);
    for dimension in &mut chart.dimensions {
        (dimension.fed, dimension.idle) = (0, dimension.idle.saturating_add(step));
    }
}

/// Makes obsolete what has been idle for too long. Returns whether there is memory to take back.
fn expire(chart: &mut ChartEntry, encoder: &mut Encoder<'_>) -> bool {
    let lifetime = chart.shape.lifetime;
    if chart.state == State::Live && lifetime.charts().is_expired(chart.idle) {
        encoder.obsolete(chart);
        chart.state = State::Gone;
    }
    if chart.state != State::Live || chart.is_declared() {
        return chart.state == State::Gone;
    }
    let mut gone = 0;
    for dimension in &mut chart.dimensions {
        if dimension.state == State::Live && lifetime.dimensions().is_expired(dimension.idle) {
            dimension.state = State::Withdrawn;
        }
        gone += usize::from(dimension.state.is_leaving());
    }
    encoder.define(chart);
    gone > chart.dimensions.len() / 2
}
