//! The lines that define charts and carry their values.
//!
//! Ids come from [`crate::id`]. A sample is written in pieces, so that its fixed parts can be rendered once and kept:
//! [`begin`], then [`elapsed`]; for each dimension [`set`], a number from [`crate::field`] or none for a gap, and a
//! line feed; then [`END`].

use crate::field::{cut, integer, quoted, word};

/// How a chart is drawn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Kind {
    /// One line for each dimension.
    #[default]
    Line,
    /// Lines with the area below them filled.
    Area,
    /// Areas on top of each other.
    Stacked,
    /// One row for each bucket of a histogram.
    Heatmap,
}

impl Kind {
    /// The protocol's word for it.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Line => "line",
            Self::Area => "area",
            Self::Stacked => "stacked",
            Self::Heatmap => "heatmap",
        }
    }
}

/// What the daemon makes of a dimension's values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Algorithm {
    /// Shows each as it is.
    #[default]
    Absolute,
    /// Shows the growth per second.
    Incremental,
    /// Shows each as a share of all the chart's values.
    PercentageOfAbsoluteRow,
    /// Shows the growth as a share of all the chart's growth.
    PercentageOfIncrementalRow,
}

impl Algorithm {
    /// The protocol's word for it.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Absolute => "absolute",
            Self::Incremental => "incremental",
            Self::PercentageOfAbsoluteRow => "percentage-of-absolute-row",
            Self::PercentageOfIncrementalRow => "percentage-of-incremental-row",
        }
    }

    /// Whether the daemon compares each value with the one before.
    pub const fn is_incremental(self) -> bool {
        matches!(self, Self::Incremental | Self::PercentageOfIncrementalRow)
    }
}

/// A `CHART` line. It makes the chart current, for the label and dimension lines that follow.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "the fields are the protocol's own")]
pub struct ChartLine<'a> {
    /// The whole `type.id`.
    pub id: &'a str,
    pub title: &'a str,
    pub units: &'a str,
    pub family: &'a str,
    pub context: &'a str,
    pub kind: Kind,
    pub priority: u32,
    pub update_every: u32,
    pub hidden: bool,
    pub obsolete: bool,
    pub store_first: bool,
    pub plugin: &'a str,
    pub module: &'a str,
}

impl ChartLine<'_> {
    /// Appends the line.
    pub fn write(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(b"CHART");
        texts(out, [self.id, "", self.title, self.units, self.family, self.context, self.kind.name()]);
        numbers(out, [self.priority.into(), self.update_every.into()]);
        options(out, [("hidden", self.hidden), ("obsolete", self.obsolete), ("store_first", self.store_first)]);
        texts(out, [self.plugin, self.module]);
        out.push(b'\n');
    }
}

/// A `DIMENSION` line of the current chart.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "the fields are the protocol's own")]
pub struct DimensionLine<'a> {
    /// Also its name.
    pub id: &'a str,
    pub algorithm: Algorithm,
    pub multiplier: i32,
    pub divisor: i32,
    pub hidden: bool,
    /// A counter that falls has been read wrongly, and has neither restarted nor wrapped.
    pub no_reset: bool,
    pub obsolete: bool,
    pub float: bool,
}

impl DimensionLine<'_> {
    /// Appends the line.
    pub fn write(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(b"DIMENSION");
        texts(out, [self.id, self.id, self.algorithm.name()]);
        numbers(out, [self.multiplier.into(), self.divisor.into()]);
        let Self { hidden, no_reset, obsolete, float, .. } = *self;
        options(out, [("hidden", hidden), ("noreset", no_reset), ("obsolete", obsolete), ("type=float", float)]);
        out.push(b'\n');
    }
}

/// Who gave a chart one of its labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LabelSource {
    /// The collector.
    Automatic = 1,
    /// The job's configuration.
    Configured = 2,
}

/// Appends one label of the current chart. At least one must come before [`LABEL_COMMIT`].
pub fn label(out: &mut Vec<u8>, key: &str, value: &str, source: LabelSource) {
    out.extend_from_slice(b"CLABEL");
    // The daemon keeps no more than this, and would cut inside a character.
    texts(out, [cut(key, 199), cut(value, 799)]);
    numbers(out, [source as i64]);
    out.push(b'\n');
}

/// Replaces the current chart's labels with the ones just given.
pub const LABEL_COMMIT: &[u8] = b"CLABEL_COMMIT\n";

/// Appends the start of a sample, up to its time.
pub fn begin(out: &mut Vec<u8>, chart_id: &str) {
    out.extend_from_slice(b"BEGIN ");
    word(out, chart_id);
}

/// Ends the line that [`begin`] started. Without the time since the last sample, the daemon goes by its own clock.
pub fn elapsed(out: &mut Vec<u8>, microseconds: Option<u64>) {
    if let Some(microseconds) = microseconds {
        out.push(b' ');
        integer(out, microseconds);
    }
    out.push(b'\n');
}

/// Appends the start of one dimension's line, up to its value.
pub fn set(out: &mut Vec<u8>, dimension_id: &str) {
    out.extend_from_slice(b"SET ");
    word(out, dimension_id);
    out.push(b' ');
}

/// Gives back the id in a piece that [`begin`] or [`set`] rendered, so that whoever keeps the piece needs no copy.
pub fn id_in(piece: &str) -> &str {
    let field = piece.split_once(' ').map_or(piece, |(_, field)| field).trim_end_matches(' ');
    field.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')).unwrap_or(field)
}

/// Appends the start of a line, up to its value, that gives alerts on the current chart a number to refer to.
pub fn variable(out: &mut Vec<u8>, name: &str) {
    out.extend_from_slice(b"VARIABLE CHART ");
    word(out, name);
    out.push(b' ');
}

/// Ends a sample.
pub const END: &[u8] = b"END\n";

fn texts<const N: usize>(out: &mut Vec<u8>, fields: [&str; N]) {
    for field in fields {
        out.push(b' ');
        quoted(out, field);
    }
}

fn numbers<const N: usize>(out: &mut Vec<u8>, fields: [i64; N]) {
    for field in fields {
        out.extend_from_slice(b" '");
        integer(out, field);
        out.push(b'\'');
    }
}

fn options<const N: usize>(out: &mut Vec<u8>, flags: [(&str, bool); N]) {
    out.extend_from_slice(b" '");
    for (index, (name, _)) in flags.iter().filter(|(_, on)| *on).enumerate() {
        if index > 0 {
            out.push(b' ');
        }
        out.extend_from_slice(name.as_bytes());
    }
    out.push(b'\'');
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chart_is_defined_and_sampled() {
        let mut out = Vec::new();
        let chart = ChartLine {
            id: "mill_east.sacks-kind=rye",
            title: "The miller's sacks\\",
            units: "sacks/s",
            family: "sacks",
            context: "mill.sacks",
            kind: Kind::Area,
            priority: 70000,
            update_every: 5,
            hidden: true,
            obsolete: false,
            store_first: true,
            plugin: "gleaner",
            module: "mill",
        };
        chart.write(&mut out);
        label(&mut out, "kind", "rye\nEND", LabelSource::Configured);
        out.extend_from_slice(LABEL_COMMIT);
        let (algorithm, id) = (Algorithm::Incremental, "filled");
        let (hidden, no_reset, obsolete, float) = (false, false, false, true);
        DimensionLine { id, algorithm, multiplier: -8, divisor: 10, hidden, no_reset, obsolete, float }.write(&mut out);
        begin(&mut out, chart.id);
        elapsed(&mut out, Some(5_000_000));
        set(&mut out, id);
        out.extend_from_slice(b"7\n");
        variable(&mut out, "limit");
        out.extend_from_slice(b"2.5\n");
        out.extend_from_slice(END);
        let want = "\
CHART 'mill_east.sacks-kind=rye' '' 'The millers sacks/' 'sacks/s' 'sacks' 'mill.sacks' 'area' '70000' '5' \
'hidden store_first' 'gleaner' 'mill'
CLABEL 'kind' 'rye END' '2'
CLABEL_COMMIT
DIMENSION 'filled' 'filled' 'incremental' '-8' '10' 'type=float'
BEGIN 'mill_east.sacks-kind=rye' 5000000
SET filled 7
VARIABLE CHART limit 2.5
END
";
        assert_eq!(String::from_utf8(out).unwrap(), want);
    }

    #[test]
    fn an_id_is_found_again_in_its_piece() {
        for id in ["plain", "a=b c", "\"quoted\""] {
            for render in [begin, set] {
                let mut piece = Vec::new();
                render(&mut piece, id);
                assert_eq!(id_in(str::from_utf8(&piece).unwrap()), id);
            }
        }
    }
}
