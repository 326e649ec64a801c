//! The template language as it is written.

use gleaner_config::Selector;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::table::Aggregation;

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

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub(super) struct ChartSpec {
    pub(super) title: String,
    pub(super) context: String,
    pub(super) units: String,
    pub(super) dimensions: Vec<DimensionSpec>,
    #[serde(default)]
    pub(super) id: String,
    #[serde(default)]
    pub(super) family: String,
    #[serde(default, rename = "type")]
    pub(super) kind: KindSpec,
    #[serde(default)]
    pub(super) priority: u32,
    pub(super) algorithm: Option<AlgorithmSpec>,
    #[serde(default)]
    pub(super) aggregation: Aggregation,
    /// The labels that the chart takes from its series, where they all agree. Absent means any.
    pub(super) label_promotion: Option<Vec<String>>,
    pub(super) instances: Option<InstancesSpec>,
    #[serde(default)]
    pub(super) lifecycle: Lifecycle,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum KindSpec {
    #[default]
    Line,
    Area,
    Stacked,
    Heatmap,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum AlgorithmSpec {
    Absolute,
    Incremental,
}

/// The labels that split a chart.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct InstancesSpec {
    /// Keys that a series must have; `*` for all the others, and `!key` to leave one of those out.
    pub(super) by_labels: Vec<String>,
    /// Keys that count where a series has them.
    pub(super) optional_by_labels: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Lifecycle {
    pub(super) max_instances: u32,
    pub(super) expire_after_cycles: u16,
    pub(super) dimensions: DimensionLifecycle,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct DimensionLifecycle {
    pub(super) max_dims: u32,
    pub(super) expire_after_cycles: u16,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub(super) struct DimensionSpec {
    pub(super) selector: Selector,
    #[serde(default)]
    pub(super) name: String,
    #[serde(default)]
    pub(super) name_from_label: String,
    #[serde(default)]
    pub(super) options: DimensionOptions,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct DimensionOptions {
    pub(crate) multiplier: i32,
    pub(crate) divisor: i32,
    pub(crate) hidden: bool,
    pub(crate) float: bool,
}
