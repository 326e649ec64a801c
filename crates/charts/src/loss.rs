//! What a collection left out, so that nothing is dropped in silence.

use std::fmt::{self, Display};

use gleaner_config::Quote;

/// Why something that the target reported is on no chart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    /// The job has as many series as it may.
    SeriesLimit,
    /// The metric has as many series as it may.
    MetricLimit,
    /// A chart template caps its instances or dimensions.
    ChartLimit,
    /// The target has more things, such as files or rows, than its module charts.
    InstanceLimit,
    /// A line of the reply could not be read.
    BadLine,
    /// One name came with two types.
    TypeConflict,
    /// A histogram or summary contradicts itself or lacks a part.
    Inconsistent,
    /// Relabeling took a histogram or summary apart.
    Relabeling,
    /// The job writes to as many hosts as it may.
    HostLimit,
    /// A host has no valid GUID or hostname, or has the GUID of another.
    BadHost,
    /// The daemon is too old to have virtual hosts.
    NoHosts,
}

impl Loss {
    /// Every reason.
    pub const ALL: [Self; 11] = [
        Self::SeriesLimit,
        Self::MetricLimit,
        Self::ChartLimit,
        Self::InstanceLimit,
        Self::BadLine,
        Self::TypeConflict,
        Self::Inconsistent,
        Self::Relabeling,
        Self::HostLimit,
        Self::BadHost,
        Self::NoHosts,
    ];

    /// Its name in logs and on charts.
    pub const fn name(self) -> &'static str {
        match self {
            Self::SeriesLimit => "series_limit",
            Self::MetricLimit => "metric_limit",
            Self::ChartLimit => "chart_limit",
            Self::InstanceLimit => "instance_limit",
            Self::BadLine => "bad_line",
            Self::TypeConflict => "type_conflict",
            Self::Inconsistent => "inconsistent",
            Self::Relabeling => "relabeling",
            Self::HostLimit => "host_limit",
            Self::BadHost => "bad_host",
            Self::NoHosts => "no_hosts",
        }
    }

    /// What the operator can do about it.
    pub const fn advice(self) -> &'static str {
        match self {
            Self::SeriesLimit => "raise `max_time_series`, or leave series out with `selector`",
            Self::MetricLimit => "raise `max_time_series_per_metric`, or leave series out with `selector`",
            Self::ChartLimit => "raise `max_instances` or `max_dims` in the chart's template",
            Self::InstanceLimit => "have the job watch less, or divide its work among several jobs",
            Self::BadLine => "the target writes lines that are not in its format; the others are still read",
            Self::TypeConflict => "one name has two types; rename one with `relabeling`, or correct the target",
            Self::Inconsistent => {
                "a histogram or summary lacks a part or does not add up, or has over 4096 buckets (256 buckets in a \
                 definition); check `selector` and the target"
            }
            Self::Relabeling => {
                "`relabeling` must treat all parts of a histogram or summary alike, and keep them apart"
            }
            Self::HostLimit => "one job writes to at most 1000 hosts; divide them among several jobs",
            Self::BadHost => "each host needs a hostname and a GUID of its own; correct the target or the vnode",
            Self::NoHosts => {
                "virtual hosts need Netdata 1.39; until then the job's own charts stay on the local host, and those \
                 of any further host are left out"
            }
        }
    }
}

/// What one collection lost for one reason.
#[derive(Clone, Debug)]
pub struct Lost {
    /// The reason.
    pub loss: Loss,
    /// How many series, lines, charts, dimensions or hosts.
    pub count: u64,
    /// The first of them. What the target wrote stands in it as a [`Quote`].
    pub example: String,
}

const MAX_EXAMPLE: usize = 300;

/// The losses of one collection.
#[derive(Debug, Default)]
pub(crate) struct Losses(Vec<Lost>);

impl Losses {
    /// `example` is the target's text.
    pub(crate) fn add(&mut self, loss: Loss, count: usize, example: impl Display) {
        self.explain(loss, count, fmt::from_fn(|f| Quote(Quote::shorten(&example.to_string(), MAX_EXAMPLE)).fmt(f)));
    }

    /// `reason` is in our own words.
    pub(crate) fn explain(&mut self, loss: Loss, count: usize, reason: impl Display) {
        let count = count as u64;
        match self.0.iter_mut().find(|lost| lost.loss == loss) {
            Some(lost) => lost.count += count,
            None if count == 0 => {}
            None => self.0.push(Lost { loss, count, example: reason.to_string() }),
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Lost> + Clone {
        self.0.iter()
    }
}
