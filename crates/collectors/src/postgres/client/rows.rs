//! What a statement returns, as text.

use std::borrow::Cow;
use std::ops::Range;

/// Where a value is, unless it is NULL.
pub(super) type Cell = Option<Range<usize>>;

/// One row. Its values are found by the names of their columns.
#[derive(Clone, Copy)]
pub(in crate::postgres) struct Row<'a> {
    pub(super) columns: &'a [String],
    pub(super) cells: &'a [Cell],
    pub(super) bytes: &'a [u8],
}

impl<'a> Row<'a> {
    /// `None` stands for NULL.
    pub(in crate::postgres) fn text(self, column: &str) -> Option<Cow<'a, str>> {
        self.value(column).map(String::from_utf8_lossy)
    }

    /// The text, which is empty for NULL.
    pub(in crate::postgres) fn name(self, column: &str) -> Cow<'a, str> {
        self.text(column).unwrap_or_default()
    }

    pub(in crate::postgres) fn number(self, column: &str) -> Option<i64> {
        self.value(column).and_then(integer)
    }

    /// Whether the value is true.
    pub(in crate::postgres) fn is(self, column: &str) -> bool {
        self.value(column) == Some(b"t")
    }

    /// The whole numbers, each with the name of its column.
    pub(in crate::postgres) fn numbers(self) -> impl Iterator<Item = (&'a str, i64)> {
        let cells = self.columns.iter().zip(self.cells);
        cells.filter_map(move |(column, cell)| Some((column.as_str(), integer(self.bytes.get(cell.clone()?)?)?)))
    }

    /// The row with no column but the one at this [position](Rows::position), so that a look-up need not search.
    pub(in crate::postgres) fn only(self, at: usize) -> Self {
        Self { columns: &self.columns[at..=at], cells: &self.cells[at..=at], ..self }
    }

    fn value(self, column: &str) -> Option<&'a [u8]> {
        let at = self.columns.iter().position(|name| name == column)?;
        self.bytes.get(self.cells.get(at)?.clone()?)
    }
}

fn integer(text: &[u8]) -> Option<i64> {
    str::from_utf8(text).ok()?.parse().ok()
}

/// The rows of one statement, for use after the exchange. The next answer can use the same memory.
#[derive(Default)]
pub(in crate::postgres) struct Rows {
    columns: Vec<String>,
    cells: Vec<Cell>,
    bytes: Vec<u8>,
}

impl Rows {
    pub(in crate::postgres) fn push(&mut self, row: Row<'_>) {
        if self.cells.is_empty() {
            row.columns.clone_into(&mut self.columns);
        }
        let start = self.bytes.len();
        self.bytes.extend_from_slice(row.bytes);
        let cells = (0..self.columns.len()).map(|at| row.cells.get(at)?.clone());
        self.cells.extend(cells.map(|cell| cell.map(|cell| start + cell.start..start + cell.end)));
    }

    pub(in crate::postgres) fn clear(&mut self) {
        self.cells.clear();
        self.bytes.clear();
    }

    pub(in crate::postgres) fn iter(&self) -> impl Iterator<Item = Row<'_>> {
        self.cells.chunks(self.columns.len().max(1)).map(|cells| Row {
            columns: &self.columns,
            cells,
            bytes: &self.bytes,
        })
    }

    pub(in crate::postgres) fn position(&self, column: &str) -> Option<usize> {
        self.columns.iter().position(|name| name == column)
    }

    pub(in crate::postgres) fn first(&self) -> Option<Row<'_>> {
        self.iter().next()
    }
}
