//! What a collector says about a metric, and the parts of its series.

use std::borrow::Cow;

use gleaner_wire::chart::Algorithm;

use crate::mask::Mask;
use crate::origin::DEFAULT_PRIORITY;

/// What a metric's values mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MetricKind {
    /// A level.
    Gauge,
    /// A total that only grows.
    Counter,
    /// Cumulative counts at upper bounds, with [`Part::SUM`] and [`Part::COUNT`].
    Histogram,
    /// Values at quantiles, with [`Part::SUM`] and [`Part::COUNT`].
    Summary,
    /// A 0 or a 1 for each of these states.
    States(&'static [&'static str]),
    /// A level for each of these fields.
    GaugeFields(&'static [&'static str]),
    /// A total for each of these fields.
    CounterFields(&'static [&'static str]),
}

/// A metric's name and kind, and hints for its generated charts. The hints of its first series hold for all.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Metric<'a> {
    /// Words joined by `_`, with the unit last. What stands before a `.` is left out of dimension names.
    pub name: Cow<'a, str>,
    /// What its values mean.
    pub kind: MetricKind,
    /// The title of its charts. Empty gives one made from the name.
    pub description: Cow<'a, str>,
    /// Empty gives the last word of the name.
    pub unit: Cow<'a, str>,
    /// The submenu of its charts. Empty gives the first words of the name.
    pub family: Cow<'a, str>,
    /// The place of its charts on the dashboard, lowest first.
    pub priority: u32,
    /// Whether fractions are sent. Otherwise they are cut off.
    pub float: bool,
    /// Whether the kind is only a guess. Such metrics are the first to give way at a limit.
    pub guessed: bool,
}

impl<'a> Metric<'a> {
    /// A metric with no hints.
    pub const fn new(name: &'a str, kind: MetricKind) -> Self {
        const NONE: Cow<'_, str> = Cow::Borrowed("");
        let (name, priority) = (Cow::Borrowed(name), DEFAULT_PRIORITY);
        Self { name, kind, description: NONE, unit: NONE, family: NONE, priority, float: false, guessed: false }
    }

    pub(super) fn to_static(&self) -> Metric<'static> {
        let texts = [&self.name, &self.description, &self.unit, &self.family];
        let [name, description, unit, family] = texts.map(|text| Cow::Owned(text.to_string()));
        Metric { name, description, unit, family, ..*self }
    }

    pub(super) fn masked<'s>(&'s self, mask: &Mask) -> Metric<'s> {
        let texts = [&self.name, &self.description, &self.unit, &self.family];
        let [name, description, unit, family] = texts.map(|text| mask.over(text));
        Metric { name, description, unit, family, ..*self }
    }

    /// What one part of a series is to the chart engine.
    pub(crate) fn piece(&self, part: Part) -> Piece {
        let member = |names: &'static [&'static str]| names.get(part.point() as usize).copied().unwrap_or_default();
        match (self.kind, part) {
            (MetricKind::Gauge, _) => Piece::Level,
            (MetricKind::Counter, _) => Piece::Total,
            (MetricKind::Histogram | MetricKind::Summary, Part::SUM) => Piece::Sum,
            (MetricKind::Histogram | MetricKind::Summary, Part::COUNT) => Piece::Count,
            (MetricKind::Histogram, _) => Piece::Bucket(part),
            (MetricKind::Summary, _) => Piece::Quantile(part),
            (MetricKind::States(names), _) => Piece::State(member(names)),
            (MetricKind::GaugeFields(names), _) => Piece::Field(member(names), Algorithm::Absolute),
            (MetricKind::CounterFields(names), _) => Piece::Field(member(names), Algorithm::Incremental),
        }
    }
}

/// One of the values that make up a series. Parts sort as their numbers do, with the sum and the count last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Part(u64);

const SIGN: u64 = 1 << 63;

impl Part {
    /// The one value of a gauge or counter.
    pub const VALUE: Self = Self::at(0.0);
    /// The sum of all observations.
    pub const SUM: Self = Self(u64::MAX - 1);
    /// The number of observations.
    pub const COUNT: Self = Self(u64::MAX);
    /// The last bucket of a histogram.
    pub(crate) const INFINITY: Self = Self::at(f64::INFINITY);

    /// The bucket with this upper bound, or this quantile. It must not be NaN.
    pub const fn at(point: f64) -> Self {
        // Adding zero turns -0 into 0. Flipping these bits makes integers sort as the floats do.
        let bits = (point + 0.0).to_bits();
        Self(if bits & SIGN == 0 { bits | SIGN } else { !bits })
    }

    /// The state or field at this position of the metric's list.
    pub const fn nth(position: usize) -> Self {
        Self::at(position as f64)
    }

    fn point(self) -> f64 {
        f64::from_bits(if self.0 & SIGN == 0 { !self.0 } else { self.0 & !SIGN })
    }

    /// A bound or quantile as it stands in dimension ids: Go's `%g`, with the fewest digits that read back.
    pub fn text(self) -> String {
        let point = self.point();
        if point.is_infinite() {
            return if point > 0.0 { "+Inf" } else { "-Inf" }.to_owned();
        }
        let scientific = format!("{point:e}");
        match scientific.split_once('e').and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?))) {
            Some((digits, power)) if !(-4..6).contains(&power) => format!("{digits}e{power:+03}"),
            _ => point.to_string(),
        }
    }
}

/// A part with its meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Piece {
    Level,
    Total,
    Bucket(Part),
    Quantile(Part),
    Sum,
    Count,
    State(&'static str),
    Field(&'static str, Algorithm),
}

impl Piece {
    pub(crate) fn algorithm(self) -> Algorithm {
        match self {
            Self::Level | Self::Quantile(_) | Self::State(_) => Algorithm::Absolute,
            Self::Total | Self::Bucket(_) | Self::Sum | Self::Count => Algorithm::Incremental,
            Self::Field(_, algorithm) => algorithm,
        }
    }

    /// The name by which selectors know it.
    pub(crate) fn name(self, metric: &str) -> Cow<'_, str> {
        let suffix = match self {
            Self::Level | Self::Total | Self::Quantile(_) | Self::State(_) => return metric.into(),
            Self::Bucket(_) => "bucket",
            Self::Sum => "sum",
            Self::Count => "count",
            Self::Field(field, _) => field,
        };
        format!("{metric}_{suffix}").into()
    }

    /// The label that tells it from the other parts of that name.
    pub(crate) fn label(self, metric: &str) -> Option<(&str, Cow<'static, str>)> {
        match self {
            Self::Level | Self::Total | Self::Sum | Self::Count => None,
            Self::Bucket(bound) => Some(("le", bound.text().into())),
            Self::Quantile(quantile) => Some(("quantile", quantile.text().into())),
            Self::State(state) => Some((metric, state.into())),
            Self::Field(field, _) => Some(("measure_field", field.into())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_sort_as_their_numbers_and_print_as_go_does() {
        let cases = [
            (f64::NEG_INFINITY, "-Inf"),
            (-1.5, "-1.5"),
            (-0.0, "0"),
            (1e-100, "1e-100"),
            (0.00001, "1e-05"),
            (0.0001, "0.0001"),
            (2.0, "2"),
            (100_000.0, "100000"),
            (999_999.5, "999999.5"),
            (1_048_576.0, "1.048576e+06"),
            (f64::INFINITY, "+Inf"),
        ];
        for (point, text) in cases {
            assert_eq!(Part::at(point).text(), text);
        }
        assert!(cases.map(|(point, _)| Part::at(point)).into_iter().chain([Part::SUM, Part::COUNT]).is_sorted());
    }
}
