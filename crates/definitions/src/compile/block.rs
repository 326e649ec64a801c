//! The labels, metrics and instances of a block.

use std::sync::Arc;

use gleaner_sdk::charts::{Metric, MetricKind};

use super::names::{self, Bound};
use super::request::Reply;
use super::{Compiler, Spot};
use crate::expression::Expression;
use crate::plan::{Block, Column, Each, Label, Measure, Outlet, Sheet};
use crate::reply::Value;
use crate::spec;

const MAX_DEPTH: usize = 8;
const MAX_LABELS: usize = 64;

/// A metric, wherever the definition has it.
pub(super) struct Declared<'a> {
    /// Where it stands among the others.
    pub(super) position: usize,
    pub(super) kind: MetricKind,
    pub(super) has_states: bool,
    /// Empty unless all the blocks that have it list the same.
    pub(super) states: Arc<[String]>,
    pub(super) title: Option<&'a str>,
    pub(super) units: Option<&'a str>,
    /// Its labels in each block that has it.
    pub(super) labels: Vec<Vec<Bound<'a>>>,
}

impl<'a> Compiler<'a> {
    /// Also gives its `condition`, which can use its labels but not its metrics.
    pub(super) fn block(
        &mut self,
        spec: &'a spec::Block,
        condition: Option<(&str, Spot<'_>)>,
        spot: &Spot<'_>,
        reply: &mut Reply,
    ) -> (Block, Option<Expression>) {
        let outside = self.names.enter();
        let labels = spot.key("labels").entries(&spec.labels).into_iter();
        let labels = labels.filter_map(|(name, text, spot)| self.label(name, text, &spot, reply)).collect();
        let condition = condition.map(|(text, spot)| self.expression(text, &spot, reply));
        let (sheet, label_slots) = self.sheet();

        let first = self.names.measures();
        for (key, metrics, kind) in
            [("gauges", &spec.gauges, MetricKind::Gauge), ("counters", &spec.counters, MetricKind::Counter)]
        {
            for (name, metric, spot) in spot.key(key).entries(metrics) {
                let measure = self.measure(name, &metric.0, kind, sheet, &spot, reply);
                self.names.add_measure(name, measure);
            }
        }
        let measures = first..self.names.measures();

        let (mut each, mut requests) = (Vec::new(), Vec::new());
        if reply.depth + reply.each > MAX_DEPTH && !(spec.each.is_empty() && spec.requests.is_empty()) {
            self.errors.add(spot, format_args!("`each` and `requests` can be at most {MAX_DEPTH} deep"));
        } else {
            each.extend(spec.each.iter().enumerate().map(|(at, it)| self.each(it, &spot.key("each").index(at), reply)));
            let specs = spec.requests.iter().enumerate();
            requests.extend(specs.map(|(at, it)| self.request(it, &spot.key("requests").index(at), Some(reply))));
        }
        self.names.leave(outside);
        (Block { labels, measures, sheet, label_slots, each, requests }, condition)
    }

    fn each(&mut self, spec: &'a spec::Each, spot: &Spot<'_>, reply: &mut Reply) -> Each {
        let items = self.errors.take(spot, spec.items.as_ref().ok_or("the key `in` is missing; add it"));
        let items = items.map(|text| self.items(text, &spot.key("in"), reply)).unwrap_or_default();
        reply.each += 1;
        let (block, condition) =
            self.block(&spec.block, spec.condition.as_deref().map(|it| (it, spot.key("where"))), spot, reply);
        reply.each -= 1;
        Each { items, condition, block }
    }

    fn label(&mut self, name: &'a str, text: &str, spot: &Spot<'_>, reply: &mut Reply) -> Option<Label> {
        let value = self.expression(text, spot, reply);
        let fit = names::check(name).and(match self.names.labels() {
            _ if name.starts_with('_') => Err("a label cannot start with `_`, as Netdata's own do"),
            labels if labels.iter().any(|label| label.name == name) => Err("a block further up has this label already"),
            labels if labels.len() == MAX_LABELS => Err("a metric can have at most 64 labels"),
            _ => Ok(()),
        });
        self.errors.take(spot, fit)?;
        Some(Label { name: name.to_owned(), line: spot.line, slot: self.names.add_label(name, reply.each > 0), value })
    }

    /// The sheet for the labels in scope, and their slots in its order.
    fn sheet(&mut self) -> (usize, Vec<usize>) {
        let mut labels = self.names.labels().to_vec();
        labels.sort_by_key(|label| label.name);
        let names = Vec::from_iter(labels.iter().map(|label| label.name.to_owned()));
        let sheet = self.sheets.iter().position(|sheet| sheet.labels == names).unwrap_or_else(|| {
            self.sheets.push(Sheet { labels: names, columns: Vec::new() });
            self.sheets.len() - 1
        });
        (sheet, labels.iter().map(|label| label.slot).collect())
    }

    fn measure(
        &mut self,
        name: &'a str,
        spec: &'a spec::Metric,
        kind: MetricKind,
        sheet: usize,
        spot: &Spot<'_>,
        reply: &mut Reply,
    ) -> Measure {
        self.errors.take(spot, names::check(name).and(check(name, spec, kind, self.names.labels())));
        // The short form has no key to point at.
        let is_short = spot.node().is_some_and(|node| node.as_map().is_none());
        let mut expression = |key, text: &Option<String>| {
            Some(self.expression(text.as_ref()?, &if is_short { spot.clone() } else { spot.key(key) }, reply))
        };
        let (state, bound) = (expression("state", &spec.state), expression("bound", &spec.bound));
        let value = expression("value", &spec.value).unwrap_or(Expression::Constant(Value::Int(1)));
        if name.starts_with('_') {
            return Measure { value, slot: None, outlet: Outlet::None };
        }

        let kind = if bound.is_some() { MetricKind::Histogram } else { kind };
        self.declare(name, spec, kind, spot);
        let mut column = |state: Option<&'a String>| self.column(sheet, name, kind, state.map(String::as_str));
        let outlet = match (state, bound) {
            (Some(state), _) => {
                let columns = spec.states.iter().map(|state| (state.clone(), column(Some(state)))).collect();
                Outlet::States { state, columns, other: spec.other.as_ref().map(|other| column(Some(other))) }
            }
            (None, Some(bound)) => Outlet::Bucket { bound, column: column(None) },
            (None, None) => Outlet::Plain(column(None)),
        };
        Measure { value, slot: None, outlet }
    }

    fn declare(&mut self, name: &'a str, spec: &'a spec::Metric, kind: MetricKind, spot: &Spot<'_>) {
        let (position, has_states) = (self.metrics.len(), spec.state.is_some());
        let states: Arc<[String]> = spec.states.iter().chain(&spec.other).cloned().collect();
        let first = || Declared {
            position,
            kind,
            has_states,
            states: states.clone(),
            title: None,
            units: None,
            labels: Vec::new(),
        };
        let declared = self.metrics.entry(name).or_insert_with(first);
        if (declared.kind, declared.has_states) != (kind, has_states) {
            self.errors.add(spot, "a metric of another kind has this name; rename one of them");
        }
        if declared.states != states {
            declared.states = Arc::default();
        }
        declared.title = declared.title.or(spec.title.as_deref());
        declared.units = declared.units.or(spec.units.as_deref());
        declared.labels.push(self.names.labels().to_vec());
    }

    fn column(&mut self, sheet: usize, name: &'a str, kind: MetricKind, state: Option<&'a str>) -> usize {
        *self.columns.entry((sheet, name, state)).or_insert_with(|| {
            let metric = Metric { name: name.to_owned().into(), float: self.keeps_fractions, ..Metric::new("", kind) };
            let columns = &mut self.sheets[sheet].columns;
            columns.push(Column { metric, state: state.map(str::to_owned) });
            columns.len() - 1
        })
    }
}

fn check(name: &str, spec: &spec::Metric, kind: MetricKind, labels: &[Bound<'_>]) -> Result<(), &'static str> {
    let spec::Metric { value, state, states, other, bound, .. } = spec;
    let has_label = |name| labels.iter().any(|label| label.name == name);
    let mut all_states = Vec::from_iter(states.iter().chain(other));
    all_states.sort();
    let faults = [
        (value.is_none() && state.is_none(), "it needs an expression, or the key `value` or `state`"),
        (state.is_some() == states.is_empty(), "`state` and `states` go together"),
        (other.is_some() && state.is_none(), "`other` is of no use without `state`"),
        (all_states.windows(2).any(|pair| pair[0] == pair[1]), "it has a state twice"),
        (all_states.iter().any(|state| state.trim().is_empty()), "a state cannot be blank"),
        (state.is_some() && has_label(Column::STATE), "its states need the label `state`; rename the one further up"),
        (bound.is_some() && has_label("le"), "its buckets need the label `le`; rename the one further up"),
        (
            bound.is_some() && (state.is_some() || kind != MetricKind::Counter),
            "only a counter with no `state` has a `bound`",
        ),
        (name.starts_with('_') && (state.is_some() || bound.is_some()), "a name with a leading `_` is a plain number"),
    ];
    faults.into_iter().find(|&(is_so, _)| is_so).map_or(Ok(()), |(_, fault)| Err(fault))
}
