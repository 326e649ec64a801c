//! Chart templates, checked and indexed once for all the jobs that use them.

mod instances;
mod pattern;
pub mod spec;

use std::sync::Arc;

use foldhash::HashMap;
use gleaner_config::Selector;
use gleaner_wire::chart::{Algorithm, Kind};

pub(crate) use self::instances::{Instances, Mark};
pub use self::pattern::{Fragment, fragments, placeholders};
pub use self::spec::Group;
use self::spec::{
    AlgorithmSpec, ChartDefaults, ChartSpec, DimensionOptions, DimensionSpec, InstancesSpec, KindSpec, Spelling,
};
use crate::declared::Outline;
use crate::origin::DEFAULT_PRIORITY;
use crate::table::{Aggregation, Bounds};

/// The collections without a value after which an instance goes, unless its template says.
const DEFAULT_EXPIRY: u16 = 5;

/// A mistake in a template.
#[derive(Debug, thiserror::Error)]
pub enum TemplateError {
    /// It is not valid YAML, or not of the right form.
    #[error(transparent)]
    Form(#[from] gleaner_config::Error),
    /// A group or chart breaks a rule.
    #[error("{place}: {reason}")]
    Rule {
        /// The group's family, or the chart's context.
        place: String,
        /// The rule.
        reason: String,
    },
}

/// A tree of groups, flattened to its charts.
#[derive(Debug, Default)]
pub struct Template {
    namespace: String,
    pub(crate) charts: Vec<ChartTemplate>,
    /// The chart and dimension positions of the selectors that name each metric.
    by_metric: HashMap<Box<str>, Vec<(usize, usize)>>,
}

#[derive(Debug)]
pub(crate) struct ChartTemplate {
    /// Empty if it comes from the context.
    pub(crate) id: String,
    pub(crate) spelling: Spelling,
    /// Without the namespace of the outermost group.
    pub(crate) context: String,
    pub(crate) title: String,
    pub(crate) units: String,
    pub(crate) family: String,
    pub(crate) kind: Kind,
    pub(crate) priority: u32,
    pub(crate) algorithm: Option<Algorithm>,
    pub(crate) aggregation: Aggregation,
    pub(crate) instances: Instances,
    pub(crate) chart_bounds: Bounds,
    pub(crate) dimension_bounds: Bounds,
    pub(crate) dimensions: Vec<DimensionTemplate>,
    promoted: Option<Vec<String>>,
}

#[derive(Debug)]
pub(crate) struct DimensionTemplate {
    pub(crate) selector: Selector,
    pub(crate) naming: Naming,
    pub(crate) options: DimensionOptions,
    known_names: Arc<[String]>,
}

/// Where a dimension's name comes from.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Naming {
    Fixed(String),
    Label(String),
    /// The series' bucket, quantile or state.
    Part,
}

/// What a group passes down.
#[derive(Clone, Default)]
struct Scope<'a> {
    family: String,
    namespace: String,
    /// Outside a group there is no list, and any metric may be named.
    metrics: Vec<&'a [String]>,
    label_promotion: Option<&'a [String]>,
    instances: Option<&'a InstancesSpec>,
}

impl Template {
    /// Checks a group and all below it. There must be a chart among them.
    pub fn compile(group: &Group) -> Result<Self, TemplateError> {
        let template = Self::flatten(group)?;
        if template.charts.is_empty() {
            return Err(broken("group", &group.family, "it holds no chart"));
        }
        Ok(template)
    }

    /// The same for a group of a layout, which may leave everything to generated charts.
    pub(crate) fn flatten(group: &Group) -> Result<Self, TemplateError> {
        let namespace = group.context_namespace.trim().to_owned();
        let mut template = Self { namespace, charts: Vec::new(), by_metric: HashMap::default() };
        template.add_group(group, "", &Scope::default())?;
        Ok(template)
    }

    /// Adds a chart that is in no group, or gives the rule that it breaks.
    pub fn push(&mut self, chart: &ChartSpec) -> Result<(), String> {
        self.add_chart(chart, &Scope::default())
    }

    /// Each chart for a reference page, with the labels that its id goes on with and all that split it. Contexts lack
    /// the namespace.
    pub fn outlines(&self) -> impl Iterator<Item = (Outline<'_>, Vec<&str>, Vec<&str>)> {
        self.charts.iter().map(|chart| {
            let names = |variable| {
                let chosen = chart.dimensions.iter().filter(move |dimension| dimension.options.variable == variable);
                chosen.flat_map(DimensionTemplate::names)
            };
            let ChartTemplate { id, context, title, units, instances, .. } = chart;
            let (dimensions, variables) = (names(false).collect(), names(true).flatten().collect());
            let appended: Vec<_> = instances.listed().filter(|key| instances.placed().all(|it| it != *key)).collect();
            let placed = instances.placed().filter(|key| chart.promotes(key, None));
            let labels = placed.chain(appended.iter().copied()).collect();
            (Outline { id, context, title, units, dimensions, variables }, appended, labels)
        })
    }

    /// The `context_namespace` of the outermost group.
    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// The dimensions that may want a series of this name, each with its position and its chart's.
    pub(crate) fn candidates(&self, metric: &str) -> &[(usize, usize)] {
        self.by_metric.get(metric).map_or(&[], Vec::as_slice)
    }

    fn add_group<'a>(&mut self, group: &'a Group, namespace: &str, outer: &Scope<'a>) -> Result<(), TemplateError> {
        if group.family.trim().is_empty() {
            return Err(broken("a group in", &outer.family, "`family` is blank"));
        }
        let ChartDefaults { label_promotion, instances } = &group.chart_defaults;
        let scope = Scope {
            family: join([&outer.family, &group.family], "/"),
            namespace: join([&outer.namespace, namespace], "."),
            metrics: outer.metrics.iter().copied().chain([group.metrics.as_slice()]).collect(),
            label_promotion: label_promotion.as_deref().or(outer.label_promotion),
            instances: instances.as_ref().or(outer.instances),
        };
        for spec in &group.charts {
            self.add_chart(spec, &scope).map_err(|reason| broken("chart", &spec.context, &reason))?;
        }
        group.groups.iter().try_for_each(|inner| self.add_group(inner, &inner.context_namespace, &scope))
    }

    fn add_chart(&mut self, spec: &ChartSpec, scope: &Scope<'_>) -> Result<(), String> {
        let chart = ChartTemplate::compile(spec, scope)?;
        for (position, dimension) in chart.dimensions.iter().enumerate() {
            let metric = dimension.selector.metric_name().unwrap_or_default();
            self.by_metric.entry(metric.into()).or_default().push((self.charts.len(), position));
        }
        self.charts.push(chart);
        Ok(())
    }
}

impl ChartTemplate {
    fn compile(spec: &ChartSpec, scope: &Scope<'_>) -> Result<Self, String> {
        for (key, text) in [("title", &spec.title), ("context", &spec.context), ("units", &spec.units)] {
            if text.trim().is_empty() {
                return Err(format!("`{key}` is blank"));
            }
        }
        if spec.dimensions.is_empty() {
            return Err("`dimensions` is empty".to_owned());
        }
        let lifecycle = spec.lifecycle;
        let expiry = if lifecycle.expire_after_cycles == 0 { DEFAULT_EXPIRY } else { lifecycle.expire_after_cycles };
        Ok(Self {
            id: spec.id.trim().to_owned(),
            spelling: spec.id_spelling,
            context: join([&scope.namespace, &spec.context], "."),
            title: spec.title.trim().to_owned(),
            units: spec.units.trim().to_owned(),
            family: join([&scope.family, &spec.family], "/"),
            kind: match spec.kind {
                KindSpec::Line => Kind::Line,
                KindSpec::Area => Kind::Area,
                KindSpec::Stacked => Kind::Stacked,
                KindSpec::Heatmap => Kind::Heatmap,
            },
            priority: if spec.priority == 0 { DEFAULT_PRIORITY } else { spec.priority },
            algorithm: spec.algorithm.map(|algorithm| match algorithm {
                AlgorithmSpec::Absolute => Algorithm::Absolute,
                AlgorithmSpec::Incremental => Algorithm::Incremental,
                AlgorithmSpec::PercentageOfAbsoluteRow => Algorithm::PercentageOfAbsoluteRow,
                AlgorithmSpec::PercentageOfIncrementalRow => Algorithm::PercentageOfIncrementalRow,
            }),
            aggregation: spec.aggregation,
            instances: spec
                .instances
                .as_ref()
                .or(scope.instances)
                .map(Instances::compile)
                .transpose()?
                .unwrap_or_default()
                .placing(&spec.id),
            chart_bounds: Bounds { cap: lifecycle.max_instances, expiry },
            dimension_bounds: Bounds {
                cap: lifecycle.dimensions.max_dims,
                expiry: lifecycle.dimensions.expire_after_cycles,
            },
            dimensions: spec
                .dimensions
                .iter()
                .map(|d| DimensionTemplate::compile(&d.0, scope))
                .collect::<Result<_, _>>()?,
            promoted: spec.label_promotion.as_deref().or(scope.label_promotion).map(<[_]>::to_vec),
        })
    }

    /// Whether the chart takes this label from its series, when it is no part of the instance and they all agree.
    /// `part_key` is the label that holds the series' bucket, quantile, state or field.
    pub(crate) fn promotes(&self, key: &str, part_key: Option<&str>) -> bool {
        let is_used = |dimension: &DimensionTemplate| {
            let names_it = match &dimension.naming {
                Naming::Fixed(_) => false,
                Naming::Label(label) => label == key,
                Naming::Part => part_key == Some(key),
            };
            names_it || dimension.selector.label_keys().any(|tested| tested == key)
        };
        self.promoted.as_ref().is_none_or(|keys| keys.iter().any(|listed| listed.trim() == key))
            && !self.instances.is_optional(key)
            && !self.dimensions.iter().any(is_used)
    }
}

impl DimensionTemplate {
    fn compile(spec: &DimensionSpec, scope: &Scope<'_>) -> Result<Self, String> {
        let metric = spec.selector.metric_name().ok_or("a `selector` must name one metric")?;
        if !scope.metrics.is_empty() && !scope.metrics.iter().copied().flatten().any(|listed| listed.trim() == metric) {
            return Err(format!("`{metric}` is not under `metrics` of its group or one above"));
        }
        let naming = match (spec.name.trim(), spec.name_from_label.trim()) {
            ("", "") if has_named_parts(metric, &spec.selector) => Naming::Part,
            ("", label) if !label.is_empty() => Naming::Label(label.to_owned()),
            (name, "") if !name.is_empty() => Naming::Fixed(name.to_owned()),
            _ => return Err(format!("the dimension for `{metric}` needs either `name` or `name_from_label`")),
        };
        Ok(Self {
            selector: spec.selector.clone(),
            naming,
            options: spec.options,
            known_names: spec.known_names.clone(),
        })
    }

    /// `None` stands for those that the target decides.
    fn names(&self) -> Vec<Option<&str>> {
        match &self.naming {
            Naming::Fixed(name) => vec![Some(name)],
            _ if self.known_names.is_empty() => vec![None],
            _ => self.known_names.iter().map(|name| Some(name.as_str())).collect(),
        }
    }
}

/// Whether a selector looks meant for buckets, quantiles or states.
fn has_named_parts(metric: &str, selector: &Selector) -> bool {
    selector.label_keys().any(|key| matches!(key, "le" | "quantile"))
        || metric.ends_with("_bucket")
        || matches!(metric.rsplit(['_', '.']).next(), Some("state" | "status" | "mode"))
}

/// Joins the parts that are not blank.
pub(crate) fn join<const N: usize>(parts: [&str; N], separator: &str) -> String {
    parts.map(str::trim).into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(separator)
}

fn broken(what: &str, name: &str, reason: &str) -> TemplateError {
    TemplateError::Rule { place: format!("{what} `{name}`"), reason: reason.to_owned() }
}
