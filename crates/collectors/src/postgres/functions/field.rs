//! The columns of an answer, each with the way to get it from a view.

use gleaner_sdk::function::{Choice, Column, ColumnKind, Order, Parameter, Table, Value};

use crate::masking::Mask;
use crate::postgres::client::{Row, Rows};

/// The characters of a query that are shown.
const MAX_QUERY: usize = 4096;

pub(super) struct Field {
    id: &'static str,
    /// The names that the view's column has had, with spaces between them.
    sources: &'static str,
    /// What is selected, with `{}` for that column.
    expression: String,
    kind: ColumnKind,
    column: Column,
    /// How a text that a client has had a hand in is masked.
    masking: Option<fn(Mask, &str) -> String>,
}

impl Field {
    fn new(kind: ColumnKind, id: &'static str, sources: &'static str, tooltip: &str) -> Self {
        Self {
            id,
            sources,
            expression: "{}".to_owned(),
            kind,
            column: Column::new(id, kind).tooltip(tooltip),
            masking: None,
        }
    }

    pub(super) fn text(id: &'static str, sources: &'static str, tooltip: &str) -> Self {
        Self::new(ColumnKind::String, id, sources, tooltip)
    }

    pub(super) fn statement(id: &'static str, sources: &'static str, tooltip: &str) -> Self {
        Self { masking: Some(Mask::statement), ..Self::long_text(id, sources, tooltip) }
    }

    pub(super) fn message(id: &'static str, sources: &'static str, tooltip: &str) -> Self {
        Self { masking: Some(Mask::message), ..Self::long_text(id, sources, tooltip) }
    }

    /// Text of any length, which is cut on the server.
    fn long_text(id: &'static str, sources: &'static str, tooltip: &str) -> Self {
        Self::text(id, sources, tooltip).by(&format!("left({{}}::text, {MAX_QUERY})")).with(Column::full_width)
    }

    pub(super) fn integer(id: &'static str, sources: &'static str, tooltip: &str) -> Self {
        Self::new(ColumnKind::Integer, id, sources, tooltip)
    }

    pub(super) fn milliseconds(id: &'static str, sources: &'static str, tooltip: &str) -> Self {
        Self::new(ColumnKind::Duration, id, sources, tooltip).with(|it| it.units("milliseconds").decimal_points(2))
    }

    pub(super) fn moment(id: &'static str, sources: &'static str, tooltip: &str) -> Self {
        Self::new(ColumnKind::Timestamp, id, sources, tooltip).by("(date_part('epoch', {}) * 1000)::bigint")
    }

    pub(super) fn by(self, expression: &str) -> Self {
        Self { expression: expression.to_owned(), ..self }
    }

    pub(super) fn with(self, change: impl FnOnce(Column) -> Column) -> Self {
        Self { column: change(self.column), ..self }
    }

    pub(super) fn hidden(self) -> Self {
        self.with(Column::hidden)
    }

    fn cell(&self, row: Row<'_>, mask: Mask) -> Value {
        match (self.kind, self.masking) {
            (_, Some(masking)) => row.text(self.id).map(|text| masking(mask, &text)).into(),
            (ColumnKind::String, None) => row.text(self.id).into(),
            (ColumnKind::Duration, None) => row.text(self.id).and_then(|text| text.parse::<f64>().ok()).into(),
            _ => row.number(self.id).into(),
        }
    }
}

/// The fields of an answer, and the columns that the view has on this server.
pub(super) struct Selection<const N: usize> {
    pub(super) fields: [Field; N],
    /// Their names are under `attname`.
    pub(super) columns: Rows,
}

impl<const N: usize> Selection<N> {
    /// What the field with this id is selected as, if the view has it.
    pub(super) fn expression(&self, id: &str) -> Option<String> {
        let field = self.fields.iter().find(|field| field.id == id)?;
        let source =
            field.sources.split(' ').find(|name| self.columns.iter().any(|row| row.name("attname") == *name))?;
        Some(field.expression.replace("{}", &format!("s.{source}")))
    }

    /// The list after `SELECT`, for a view that is called `s`.
    pub(super) fn list(&self) -> String {
        let items =
            self.fields.iter().filter_map(|Field { id, .. }| Some(format!("{} AS \"{id}\"", self.expression(id)?)));
        items.collect::<Vec<_>>().join(", ")
    }

    /// A field that the view lacks is hidden and empty.
    pub(super) fn table(&self, rows: &Rows, mask: Mask) -> Table {
        let columns = self.fields.each_ref().map(|Field { id, column, .. }| match self.expression(id) {
            Some(_) => column.clone(),
            None => column.clone().hidden(),
        });
        let places = self.fields.each_ref().map(|field| (field, rows.position(field.id)));
        let cells =
            |row: Row<'_>| places.map(|(field, at)| at.map_or(Value::Null, |at| field.cell(row.only(at), mask)));
        Table::new(columns, rows.iter().map(cells))
    }
}

/// The choice of a field to sort by, from ids and names. The first is the default.
pub(super) fn sorting(choices: &[(&str, &str)]) -> Parameter {
    let mut choices = choices.iter().map(|&(id, name)| Choice::new(id, name).sorting(Order::Descending));
    let choices = choices.next().map(Choice::by_default).into_iter().chain(choices);
    Parameter::select(Parameter::SORT, "Rank by", choices)
        .help("Which queries to show, if there are too many")
        .unique_view()
}
