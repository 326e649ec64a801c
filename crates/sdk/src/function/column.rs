//! How the dashboard shows one column of a table.

use serde::Serialize;
use serde_json::Value;

use super::parameter::is_false;

/// One column of a [`Table`](super::Table). It starts out visible and sortable, with the settings that suit its kind.
#[derive(Clone, Debug, Serialize)]
#[must_use]
pub struct Column {
    #[serde(skip)]
    pub(super) id: String,
    pub(super) index: usize,
    name: String,
    #[serde(rename = "type")]
    kind: ColumnKind,
    visualization: Visualization,
    sort: Order,
    filter: Filter,
    summary: Summary,
    value_options: ValueOptions,
    unique_key: bool,
    visible: bool,
    sortable: bool,
    sticky: bool,
    full_width: bool,
    wrap: bool,
    default_expanded_filter: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    units: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) pointer_to: Option<String>,
    #[serde(skip_serializing_if = "is_false")]
    dummy: bool,
}

#[derive(Clone, Debug, Serialize)]
struct ValueOptions {
    transform: Transform,
    decimal_points: u8,
    default_value: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    units: Option<String>,
}

impl Column {
    /// A column whose heading is its id, which must be unique within the table.
    pub fn new(id: impl Into<String>, kind: ColumnKind) -> Self {
        use ColumnKind as Kind;
        let (sort, filter, summary, transform) = match kind {
            Kind::Integer | Kind::Float | Kind::BarWithInteger => {
                (Order::Descending, Filter::Range, Summary::Sum, Transform::Number)
            }
            Kind::Duration => (Order::Descending, Filter::Range, Summary::Sum, Transform::Duration),
            Kind::Timestamp => (Order::Descending, Filter::Range, Summary::Max, Transform::Datetime),
            Kind::Boolean | Kind::String => (Order::Ascending, Filter::Multiselect, Summary::Count, Transform::None),
            Kind::None | Kind::DetailString | Kind::Array | Kind::FeedTemplate => {
                (Order::Ascending, Filter::None, Summary::Count, Transform::None)
            }
        };
        let (id, decimal_points) = (id.into(), if kind == Kind::Float { 2 } else { 0 });
        Self {
            name: id.clone(),
            id,
            index: 0,
            kind,
            visualization: if kind == Kind::BarWithInteger { Visualization::Bar } else { Visualization::Value },
            sort,
            filter,
            summary,
            value_options: ValueOptions { transform, decimal_points, default_value: Value::Null, units: None },
            unique_key: false,
            visible: true,
            sortable: true,
            sticky: false,
            full_width: false,
            wrap: false,
            default_expanded_filter: false,
            units: None,
            max: None,
            pointer_to: None,
            dummy: false,
        }
    }

    /// A column of strings.
    pub fn text(id: impl Into<String>) -> Self {
        Self::new(id, ColumnKind::String)
    }

    /// A column of whole numbers.
    pub fn integer(id: impl Into<String>) -> Self {
        Self::new(id, ColumnKind::Integer)
    }

    /// A column of fractions.
    pub fn float(id: impl Into<String>) -> Self {
        Self::new(id, ColumnKind::Float)
    }

    /// Explains it to whoever points at its heading.
    pub fn tooltip(self, text: impl Into<String>) -> Self {
        Self { name: text.into(), ..self }
    }

    /// Says what its numbers count.
    pub fn units(mut self, units: impl Into<String>) -> Self {
        self.units = Some(units.into());
        self.value_options.units.clone_from(&self.units);
        self
    }

    /// Sets the value of a full bar.
    pub fn max(self, max: f64) -> Self {
        Self { max: max.is_finite().then_some(max), ..self }
    }

    /// Sets how a cell is drawn.
    pub fn visualization(self, visualization: Visualization) -> Self {
        Self { visualization, ..self }
    }

    /// Sets how a value becomes text.
    pub fn transform(mut self, transform: Transform) -> Self {
        self.value_options.transform = transform;
        self
    }

    /// Sets how many digits follow the point.
    pub fn decimal_points(mut self, digits: u8) -> Self {
        self.value_options.decimal_points = digits;
        self
    }

    /// Sets what stands in a cell that has no value.
    pub fn default_value(mut self, value: impl Into<Value>) -> Self {
        self.value_options.default_value = value.into();
        self
    }

    /// Sets which way the rows run when they are first sorted by it.
    pub fn sort(self, sort: Order) -> Self {
        Self { sort, ..self }
    }

    /// Keeps the rows from being sorted by it.
    pub fn unsortable(self) -> Self {
        Self { sortable: false, ..self }
    }

    /// Sets how rows are picked by it.
    pub fn filter(self, filter: Filter) -> Self {
        Self { filter, ..self }
    }

    /// Shows its filter opened.
    pub fn expanded_filter(self) -> Self {
        Self { default_expanded_filter: true, ..self }
    }

    /// Sets what stands for a group of rows.
    pub fn summary(self, summary: Summary) -> Self {
        Self { summary, ..self }
    }

    /// Says that its value tells a row from all others, and from one answer to the next.
    pub fn unique_key(self) -> Self {
        Self { unique_key: true, ..self }
    }

    /// Shows it only to those who ask for it.
    pub fn hidden(self) -> Self {
        Self { visible: false, ..self }
    }

    /// Keeps it in view while the others scroll.
    pub fn sticky(self) -> Self {
        Self { sticky: true, ..self }
    }

    /// Gives it the width that the others leave.
    pub fn full_width(self) -> Self {
        Self { full_width: true, ..self }
    }

    /// Breaks long text into lines.
    pub fn wrap(self) -> Self {
        Self { wrap: true, ..self }
    }

    /// Says that its values name rows by another column.
    pub fn pointer_to(self, column: impl Into<String>) -> Self {
        Self { pointer_to: Some(column.into()), ..self }
    }

    /// Says that it holds hints for the dashboard, and no data.
    pub fn dummy(self) -> Self {
        Self { dummy: true, ..self }
    }
}

/// What a column holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[expect(missing_docs, reason = "the words are the dashboard's own")]
pub enum ColumnKind {
    None,
    Integer,
    Float,
    Boolean,
    String,
    DetailString,
    BarWithInteger,
    Duration,
    Timestamp,
    Array,
    #[serde(rename = "feedTemplate")]
    FeedTemplate,
}

/// How a cell is drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "the words are the dashboard's own")]
pub enum Visualization {
    Value,
    Bar,
    Pill,
    RichValue,
    FeedTemplate,
    RowOptions,
}

/// How a value becomes text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "the words are the dashboard's own")]
pub enum Transform {
    None,
    Number,
    Duration,
    Datetime,
    DatetimeUsec,
    Text,
    Xml,
}

/// Which way rows run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Order {
    /// The least first.
    Ascending,
    /// The greatest first.
    Descending,
}

/// How rows are picked by a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "the words are the dashboard's own")]
pub enum Filter {
    None,
    Range,
    Multiselect,
    Facet,
}

/// What stands for a group of rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "the words are the dashboard's own")]
pub enum Summary {
    Count,
    UniqueCount,
    Sum,
    Min,
    Max,
    Mean,
    Median,
}
