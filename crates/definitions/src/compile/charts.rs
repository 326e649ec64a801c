//! The charts of a definition, with all filled in that a profile would have to spell out.

use std::collections::{BTreeMap, HashSet};

use gleaner_sdk::charts::spec::{ChartSpec, DimensionSpec, InstancesSpec, KindSpec};
use gleaner_sdk::charts::{MetricKind, Template, placeholders, rate, unit_in_name};
use gleaner_sdk::config::{OrText, nearest};

use super::block::Declared;
use super::{Errors, Spot};
use crate::plan::Column;

const FIRST_PRIORITY: u32 = 70_000;
/// The collections without a value after which a dimension that is named by a label goes, as a chart does.
const EXPIRY: u16 = 5;

type Metrics<'a> = BTreeMap<&'a str, Declared<'a>>;

pub(super) fn template(
    module: &str,
    written: &[ChartSpec],
    metrics: &Metrics<'_>,
    spot: &Spot<'_>,
    errors: &mut Errors,
) -> Template {
    let mut charts =
        Charts { module, metrics, template: Template::default(), ids: HashSet::new(), charted: HashSet::new() };
    for (position, chart) in written.iter().enumerate() {
        let spot = spot.index(position);
        if let Err((dimension, cause)) = charts.add(chart.clone()) {
            errors.add(&dimension.map_or(spot.clone(), |at| spot.key("dimensions").index(at)), cause);
        }
        if errors.are_enough() {
            break;
        }
    }
    let mut others = Vec::from_iter(metrics.iter().filter(|(name, _)| !charts.charted.contains(*name)));
    others.sort_by_key(|(_, metric)| metric.position);
    for (name, metric) in others {
        // After a mistake, it may only seem to be on no chart.
        if errors.0.is_empty()
            && let Err((_, cause)) =
                own_chart(name, metric).map_err(|cause| (None, cause)).and_then(|it| charts.add(it))
        {
            errors.add(spot, format_args!("the metric `{name}` is on no chart, and cannot get its own: {cause}"));
        }
    }
    charts.template
}

fn own_chart(name: &str, metric: &Declared<'_>) -> Result<ChartSpec, String> {
    let unit = unit_in_name(name).unwrap_or(name);
    let (selector, units) = match metric.kind {
        MetricKind::Histogram => (format!("{name}_bucket"), "observations/s".to_owned()),
        MetricKind::Counter => (name.to_owned(), rate(unit)),
        _ => (name.to_owned(), if metric.has_states { "state" } else { unit }.to_owned()),
    };
    let mut title = name.replace('_', " ");
    title[..1].make_ascii_uppercase();
    Ok(ChartSpec {
        context: name.to_owned(),
        title: metric.title.map_or(title, str::to_owned),
        units: metric.units.map_or(units, str::to_owned),
        kind: if metric.has_states { KindSpec::Stacked } else { KindSpec::Line },
        dimensions: vec![OrText(selector.parse::<DimensionSpec>().map_err(|error| error.to_string())?)],
        ..ChartSpec::default()
    })
}

struct Charts<'a> {
    module: &'a str,
    metrics: &'a Metrics<'a>,
    template: Template,
    /// With the labels that go on each.
    ids: HashSet<(String, Vec<String>)>,
    charted: HashSet<&'a str>,
}

impl<'a> Charts<'a> {
    /// A mistake comes with the position of its dimension, if it is in one.
    fn add(&mut self, mut chart: ChartSpec) -> Result<(), (Option<usize>, String)> {
        if chart.id.trim().is_empty() {
            chart.id.clone_from(&chart.context);
        }
        if chart.family.trim().is_empty() {
            self.module.clone_into(&mut chart.family);
        }
        if chart.priority == 0 {
            chart.priority = FIRST_PRIORITY + self.ids.len() as u32;
        }
        let mut sources = Vec::new();
        for (position, OrText(dimension)) in chart.dimensions.iter_mut().enumerate() {
            let metric = self.complete(dimension, &chart.id).map_err(|cause| (Some(position), cause))?;
            if chart.lifecycle.dimensions.expire_after_cycles == 0 && !dimension.name_from_label.is_empty() {
                chart.lifecycle.dimensions.expire_after_cycles = EXPIRY;
            }
            sources.push((metric, &*dimension));
        }
        if chart.instances.is_none() && placeholders(&chart.id).next().is_none() {
            chart.instances = Some(instances(&sources));
        }
        let instances = chart.instances.iter().flat_map(|it| it.by_labels.iter().chain(&it.optional_by_labels));
        for label in instances.clone().filter(|label| !label.starts_with(['*', '!'])) {
            if !sources.iter().any(|(metric, _)| metric.label_names().any(|name| name == label)) {
                return Err((None, format!("`instances` has `{label}`, which is no label of its metrics")));
            }
        }
        if !self.ids.insert((chart.id.clone(), instances.cloned().collect())) {
            return Err((
                None,
                format!("another chart has the id `{}`; give one of them an `id` of its own", chart.id),
            ));
        }
        self.template.push(&chart).map_err(|cause| (None, cause))
    }

    /// Checks what a dimension refers to, names it if it has no name, and gives its metric.
    fn complete(&mut self, dimension: &mut DimensionSpec, id: &str) -> Result<&'a Declared<'a>, String> {
        let selected = dimension.selector.metric_name().ok_or("a `selector` must name one metric")?;
        let (name, metric) = self.find(selected)?;
        self.charted.insert(name);
        let is_bucket = metric.kind == MetricKind::Histogram && selected.ends_with("_bucket");
        let named_by = Some(dimension.name_from_label.as_str()).filter(|label| !label.is_empty());
        for label in dimension.selector.label_keys().chain(named_by).chain(placeholders(id)) {
            if !(metric.label_names().any(|name| name == label) || is_bucket && label == "le") {
                let near = nearest(label, metric.label_names()).map(|near| format!("; did you mean `{near}`?"));
                return Err(format!("the metric `{name}` has no label `{label}`{}", near.unwrap_or_default()));
            }
        }
        if dimension.name.is_empty() && named_by.is_none() && !is_bucket {
            if metric.has_states {
                Column::STATE.clone_into(&mut dimension.name_from_label);
            } else {
                dimension.name = selected.to_owned();
            }
        }
        if dimension.name_from_label == Column::STATE && dimension.selector.label_keys().all(|key| key != Column::STATE)
        {
            dimension.known_names = metric.states.clone();
        }
        Ok(metric)
    }

    fn find(&self, selected: &str) -> Result<(&'a str, &'a Declared<'a>), String> {
        let named = |name: &str| self.metrics.get_key_value(name).map(|(&name, metric)| (name, metric));
        let is_histogram = |(_, metric): &(&str, &Declared<'_>)| metric.kind == MetricKind::Histogram;
        let whole = ["_bucket", "_count"].into_iter().find_map(|part| named(selected.strip_suffix(part)?));
        if let Some(found) = whole.filter(is_histogram).or_else(|| named(selected).filter(|it| !is_histogram(it))) {
            return Ok(found);
        }
        Err(if self.metrics.contains_key(selected) {
            format!("`{selected}` is a histogram; select `{selected}_bucket` or `{selected}_count`")
        } else if selected.starts_with('_') {
            "a metric with a leading `_` is on no chart; rename it".to_owned()
        } else if let Some(near) = nearest(selected, self.metrics.keys().copied()) {
            format!("there is no metric `{selected}`; did you mean `{near}`?")
        } else {
            format!("there is no metric `{selected}` under `gauges` or `counters`")
        })
    }
}

impl Declared<'_> {
    fn label_names(&self) -> impl Iterator<Item = &str> {
        self.labels.iter().flatten().map(|label| label.name).chain(self.has_states.then_some(Column::STATE))
    }

    /// Whether the label can have several values in one collection, or be there on only some series.
    fn is_split_by(&self, name: &str) -> bool {
        let mut places = self.labels.iter().map(|labels| labels.iter().find(|label| label.name == name));
        let first = places.next().flatten();
        first.is_none_or(|first| first.is_of_items || places.any(|other| other.is_none_or(|it| it.slot != first.slot)))
    }

    fn always_has(&self, name: &str) -> bool {
        name == Column::STATE && self.has_states
            || self.labels.iter().all(|it| it.iter().any(|label| label.name == name))
    }
}

/// Splits a chart by each label that tells series apart, unless a dimension selects it or is named by it.
fn instances(sources: &[(&Declared<'_>, &DimensionSpec)]) -> InstancesSpec {
    let is_used = |name: &str| {
        sources.iter().any(|(_, it)| it.name_from_label == name || it.selector.label_keys().any(|key| key == name))
    };
    let mut instances = InstancesSpec::default();
    let mut seen = HashSet::new();
    for (metric, _) in sources {
        for name in metric.label_names().filter(|name| metric.is_split_by(name) && seen.insert(*name) && !is_used(name))
        {
            let is_on_all = sources.iter().all(|(metric, _)| metric.always_has(name));
            if is_on_all { &mut instances.by_labels } else { &mut instances.optional_by_labels }.push(name.to_owned());
        }
    }
    instances
}
