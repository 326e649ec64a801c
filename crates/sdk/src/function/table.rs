//! The usual answer of a Function.

use serde_json::{Map, Value, json};

use super::{Column, Refusal};

/// Rows, and how the dashboard shows them.
///
/// A table that refers to a column, chart or grouping that it lacks becomes a 500 that names it.
#[derive(Clone, Debug)]
#[must_use]
pub struct Table {
    columns: Vec<Column>,
    rows: Vec<Value>,
    sorted_by: Option<String>,
    charts: Vec<View>,
    groupings: Vec<View>,
    /// The id of a chart, and of a grouping or column.
    default_charts: Vec<[String; 2]>,
}

/// A chart or a grouping.
#[derive(Clone, Debug)]
struct View {
    id: String,
    name: String,
    columns: Vec<String>,
}

impl View {
    fn new(id: &str, name: &str, columns: &[&str]) -> Self {
        Self { id: id.to_owned(), name: name.to_owned(), columns: columns.iter().map(|&id| id.to_owned()).collect() }
    }
}

impl Table {
    /// Each row has one cell for each column. `None`, and a number that is not finite, make an empty cell.
    pub fn new<const N: usize>(columns: [Column; N], rows: impl IntoIterator<Item = [Value; N]>) -> Self {
        Self {
            columns: columns.into(),
            rows: rows.into_iter().map(|row| Value::Array(row.into())).collect(),
            sorted_by: None,
            charts: Vec::new(),
            groupings: Vec::new(),
            default_charts: Vec::new(),
        }
    }

    /// Has the dashboard sort the rows by this column at first, in the column's own [order](Column::sort).
    pub fn sorted_by(mut self, column: &str) -> Self {
        self.sorted_by = Some(column.to_owned());
        self
    }

    /// Offers a chart that stacks these columns, with one bar for each group of rows.
    pub fn chart(mut self, id: &str, name: &str, columns: &[&str]) -> Self {
        self.charts.push(View::new(id, name, columns));
        self
    }

    /// Offers to group the rows that agree in these columns.
    pub fn grouping(mut self, id: &str, name: &str, columns: &[&str]) -> Self {
        self.groupings.push(View::new(id, name, columns));
        self
    }

    /// Shows a chart from the start, with its rows grouped by a grouping or a column.
    pub fn default_chart(mut self, chart: &str, grouped_by: &str) -> Self {
        self.default_charts.push([chart, grouped_by].map(str::to_owned));
        self
    }

    /// Adds its keys to those that every answer has.
    pub(super) fn document(self, metadata: Map<String, Value>) -> Result<Value, Refusal> {
        self.check()?;
        let mut document = Value::Object(metadata);
        let columns = self.columns.into_iter().enumerate().map(|(index, mut column)| {
            column.index = index;
            (column.id.clone(), json!(column))
        });
        document["columns"] = columns.collect();
        document["data"] = Value::Array(self.rows);
        if let Some(column) = self.sorted_by {
            document["default_sort_column"] = column.into();
        }
        if !self.charts.is_empty() {
            let chart =
                |View { id, name, columns }| (id, json!({"name": name, "type": "stacked-bar", "columns": columns}));
            document["charts"] = self.charts.into_iter().map(chart).collect();
        }
        if !self.default_charts.is_empty() {
            document["default_charts"] = json!(self.default_charts);
        }
        if !self.groupings.is_empty() {
            let grouping = |View { id, name, columns }| (id, json!({"name": name, "columns": columns}));
            document["group_by"] = self.groupings.into_iter().map(grouping).collect();
        }
        Ok(document)
    }

    fn check(&self) -> Result<(), Refusal> {
        let fault = |what, id: &String| Err(Refusal::new(500, format_args!("the collector's table has {what} `{id}`")));
        let columns = |id: &String| self.columns.iter().filter(|column| column.id == *id).count();
        let has = |views: &[View], id: &String| views.iter().any(|view| view.id == *id);

        if let Some(column) = self.columns.iter().find(|column| columns(&column.id) > 1) {
            return fault("more than one column", &column.id);
        }
        let viewed = self.charts.iter().chain(&self.groupings).flat_map(|view| &view.columns);
        let pointed_to = self.columns.iter().filter_map(|column| column.pointer_to.as_ref());
        if let Some(id) = viewed.chain(pointed_to).chain(&self.sorted_by).find(|id| columns(id) == 0) {
            return fault("no column", id);
        }
        for [chart, group] in &self.default_charts {
            if !has(&self.charts, chart) {
                return fault("no chart", chart);
            }
            if !has(&self.groupings, group) && columns(group) == 0 {
                return fault("no grouping or column", group);
            }
        }
        Ok(())
    }
}
