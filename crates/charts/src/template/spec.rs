//! The template language as it is written.

use std::str::FromStr;
use std::sync::Arc;

use gleaner_config::{OrText, PatternError, Selector};
use schemars::JsonSchema;
use serde::Deserialize;

pub use crate::table::Aggregation;

/// Charts and further groups under one submenu, as written in YAML.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Group {
    /// The submenu.
    pub(super) family: String,
    /// Goes before the contexts of the charts here and below.
    #[serde(default)]
    pub(super) context_namespace: String,
    /// The metrics that selectors here and below may name.
    #[serde(default)]
    pub(super) metrics: Vec<String>,
    #[serde(default)]
    pub(super) chart_defaults: ChartDefaults,
    #[serde(default)]
    pub(super) groups: Vec<Group>,
    #[serde(default)]
    pub(super) charts: Vec<ChartSpec>,
}

/// For the charts that do not say. The nearest one wins whole.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub(super) struct ChartDefaults {
    pub(super) label_promotion: Option<Vec<String>>,
    pub(super) instances: Option<InstancesSpec>,
}

/// One chart, or one for each instance.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct ChartSpec {
    /// The heading. It can have the `{label}` of `id`.
    pub title: String,
    /// What alerts and dashboards know it by, after the namespace.
    pub context: String,
    /// What its values are counted in, such as `requests/s`.
    pub units: String,
    /// Its lines. One that needs nothing else is just its selector.
    pub dimensions: Vec<OrText<DimensionSpec>>,
    /// Its id within the job. With a `{label}` in it, there is a chart for each value of that label.
    #[serde(default)]
    pub id: String,
    /// How the values of labels are written in the id.
    #[serde(default)]
    pub id_spelling: Spelling,
    /// The submenu. It can have the `{label}` of `id`.
    #[serde(default)]
    pub family: String,
    /// How it is drawn.
    #[serde(default, rename = "type")]
    pub kind: KindSpec,
    /// Its place on the dashboard, lowest first.
    #[serde(default)]
    pub priority: u32,
    /// What is made of its values, if not what their type says.
    pub algorithm: Option<AlgorithmSpec>,
    /// How series that land on one dimension are combined.
    #[serde(default)]
    pub aggregation: Aggregation,
    /// The labels that the chart takes from its series, where they all agree. Absent means any.
    pub label_promotion: Option<Vec<String>>,
    /// The labels that split it, besides those in `id`.
    pub instances: Option<InstancesSpec>,
    /// How many instances and dimensions it may have, and when they go.
    #[serde(default)]
    pub lifecycle: Lifecycle,
}

/// How a label's value is written in an id. A space or a backslash always becomes `_`.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub enum Spelling {
    /// A dot becomes `_` too.
    #[default]
    Underscores,
    /// Dots stay.
    Dots,
    /// A dot becomes `_`, and letters are in lower case.
    Lower,
}

/// How a chart is drawn.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "the words are the protocol's own")]
pub enum KindSpec {
    #[default]
    Line,
    Area,
    Stacked,
    Heatmap,
}

/// What the daemon makes of a chart's values.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[expect(missing_docs, reason = "the words are the protocol's own")]
pub enum AlgorithmSpec {
    Absolute,
    Incremental,
    PercentageOfAbsoluteRow,
    PercentageOfIncrementalRow,
}

/// The labels that split a chart.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct InstancesSpec {
    /// Keys that a series must have; `*` for all the others, and `!key` to leave one of those out.
    pub by_labels: Vec<String>,
    /// Keys that count where a series has them.
    pub optional_by_labels: Vec<String>,
}

/// Limits on the instances of a chart.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Lifecycle {
    /// The most charts. 0 is no limit.
    pub max_instances: u32,
    /// The collections without a value after which one goes. 0 is 5.
    pub expire_after_cycles: u16,
    /// The same for the dimensions of each.
    pub dimensions: DimensionLifecycle,
}

/// Limits on the dimensions of one instance.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct DimensionLifecycle {
    /// The most dimensions. 0 is no limit.
    pub max_dims: u32,
    /// The collections without a value after which one goes.
    pub expire_after_cycles: u16,
}

/// One line of a chart, or one for each value of a label.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct DimensionSpec {
    /// The series that feed it: a metric's name, and maybe tests of labels, as in `bytes{way="in"}`.
    pub selector: Selector,
    /// A fixed name.
    #[serde(default)]
    pub name: String,
    /// The label whose values name it.
    #[serde(default)]
    pub name_from_label: String,
    /// How it is scaled and shown.
    #[serde(default)]
    pub options: DimensionOptions,
    /// The values of `name_from_label`, where they are known beforehand. Only reference pages use them.
    #[serde(skip)]
    pub known_names: Arc<[String]>,
}

impl FromStr for DimensionSpec {
    type Err = PatternError;

    fn from_str(selector: &str) -> Result<Self, PatternError> {
        let (name, name_from_label, options, known_names) = Default::default();
        Ok(Self { selector: selector.parse()?, name, name_from_label, options, known_names })
    }
}

/// How a dimension is scaled and shown.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct DimensionOptions {
    /// The daemon multiplies each value by this.
    pub multiplier: i32,
    /// The daemon divides each value by this.
    pub divisor: i32,
    /// Store it without drawing it.
    pub hidden: bool,
    /// Send fractions.
    pub float: bool,
    /// Make it a variable of the chart, which is neither drawn nor stored, for alerts to refer to.
    pub variable: bool,
}
