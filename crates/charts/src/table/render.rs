//! One collection's frame: what is defined, sampled and made obsolete, in which order.

use std::time::Duration;

use gleaner_wire::chart;
use smallvec::SmallVec;

use super::encode::Encoder;
use super::{ChartEntry, ChartKey, Number, State, Table, admit};
use crate::loss::Losses;
use crate::origin::Origin;
use crate::texts::Texts;

/// One table's share of a frame, to be written in parts of whole charts.
pub(crate) struct Pass<'a> {
    /// The lines for the charts that leave or change their id.
    opening: Vec<u8>,
    charts: slotmap::basic::IterMut<'a, ChartKey, ChartEntry>,
    origin: &'a Origin,
    namespace: &'a str,
    lines: &'a mut Texts,
    untidy: &'a mut Vec<ChartKey>,
    /// The end of a `BEGIN` line.
    elapsed: SmallVec<[u8; 24]>,
    since_last: Option<Duration>,
    /// Collections since the last frame.
    step: u16,
    values: usize,
}

impl Pass<'_> {
    /// Appends charts until `out` has at least `enough` bytes. After the last, returns the number of values in all
    /// parts.
    pub(crate) fn write(&mut self, out: &mut Vec<u8>, enough: usize, losses: &mut Losses) -> Option<usize> {
        if self.elapsed.is_empty() {
            let start = out.len();
            chart::elapsed(out, self.since_last.and_then(|time| time.as_micros().try_into().ok()));
            self.elapsed.extend(out.drain(start..));
            out.append(&mut self.opening);
        }
        let mut encoder = Encoder { out, origin: self.origin, namespace: self.namespace, lines: self.lines };
        for (key, chart) in &mut self.charts {
            let is_regular = chart.state == State::Live && chart.idle == 0;
            let was_settled = chart.is_settled;
            if !(is_regular && was_settled && self.origin.features.floats) {
                prepare(chart, &mut encoder, losses);
            }
            let has_gaps = if std::mem::take(&mut chart.is_fed) && chart.state == State::Live {
                let (sent, has_gaps) = encoder.sample(chart, if is_regular { &self.elapsed } else { b"\n" }, self.step);
                (self.values, chart.idle) = (self.values + sent, 0);
                has_gaps
            } else {
                skip(chart, self.step);
                true
            };
            if (has_gaps || !was_settled) && expire(chart, &mut encoder) {
                self.untidy.push(key);
            }
            if encoder.out.len() >= enough {
                return None;
            }
        }
        Some(self.values)
    }
}

impl Table {
    /// Starts the pass that sends and clears the staged values.
    pub(crate) fn pass(&mut self, since_last: Option<Duration>, losses: &mut Losses) -> Pass<'_> {
        let Self { charts, origin, namespace, lines, untidy, has_news, missed, .. } = self;
        let (missed, mut opening) = (std::mem::take(missed), Vec::new());
        if *has_news {
            *has_news = admit::charts(charts, &mut Encoder { out: &mut opening, origin, namespace, lines }, losses);
        }
        lines.trim();
        let (since_last, step) = (since_last.filter(|_| missed == 0), missed.saturating_add(1));
        let (charts, elapsed) = (charts.iter_mut(), SmallVec::new());
        Pass { opening, charts, origin, namespace, lines, untidy, elapsed, since_last, step, values: 0 }
    }

    /// Drops the staged values.
    pub(crate) fn discard(&mut self) {
        self.missed = self.missed.saturating_add(1);
        for (key, chart) in &mut self.charts {
            chart.is_fed = false;
            chart.dimensions.iter_mut().for_each(|dimension| dimension.fed = 0);
            self.untidy.extend((chart.state == State::Gone).then_some(key));
        }
    }

    /// Appends the lines that make every chart obsolete.
    pub(crate) fn obsolete_all(&mut self, out: &mut Vec<u8>) {
        let mut encoder = Encoder { out, origin: &self.origin, namespace: &self.namespace, lines: &mut self.lines };
        for chart in self.charts.values_mut() {
            // A job that is being stopped may have had its last frame refused.
            if chart.state == State::Gone && chart.was_obsoleted {
                chart.state = State::Withdrawn;
            }
            encoder.obsolete(chart);
            chart.was_obsoleted = false;
        }
        self.has_news = true;
    }

    /// Frees each chart that has gone, or else its dimensions that have. Either way its slots stop working. Returns
    /// whether there was any.
    pub(crate) fn tidy(&mut self) -> bool {
        let untidy = std::mem::take(&mut self.untidy);
        for &key in &untidy {
            // A declared chart may have come back under a new key.
            let Some(mut chart) = self.take(key) else { continue };
            if chart.state == State::Gone {
                self.dead_lines += 1;
            } else {
                chart.dimensions.retain(|dimension| dimension.state != State::Gone);
                self.insert(chart);
            }
        }
        if self.dead_lines > self.charts.len() / 4 {
            let old = std::mem::take(&mut self.lines);
            self.charts.values_mut().for_each(|chart| chart.begin = self.lines.add(&old.get(chart.begin)));
            self.dead_lines = 0;
        }
        !untidy.is_empty()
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
