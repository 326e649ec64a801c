//! The template language.

use std::sync::Arc;

use gleaner_config::{Decoder, Node};

use super::Job;
use crate::{Layout, MetricKind, Template, TemplateError};

fn job(yaml: &str) -> Job {
    Job::new().laid_out(Layout::from_yaml(yaml).unwrap())
}

fn compile(yaml: &str) -> Result<Template, TemplateError> {
    Template::compile(&Decoder::new().decode_strict(&Node::from_yaml(yaml.as_bytes())?)?)
}

#[test]
fn groups_pass_down_their_context_family_metrics_and_defaults() {
    let mut job = job("
version: v1
context_namespace: mill
groups:
  - family: Store
    context_namespace: store
    metrics: [m]
    chart_defaults: {instances: {by_labels: [bin]}, label_promotion: [site]}
    charts:
      - {title: ' Outer ', context: outer, units: ' kg ', dimensions: [{selector: m, name: d}]}
    groups:
      - family: Loft
        context_namespace: loft
        chart_defaults: {instances: {by_labels: [grain]}}
        charts:
          - {title: Inner, context: inner, units: kg, family: Dry, type: area, priority: 9,
             dimensions: [{selector: m, name: d}]}
          - {title: Own, context: own, units: kg, id: given, instances: {by_labels: [site]}, label_promotion: [bin],
             dimensions: [{selector: m, name: d}]}
");
    job.collect(&[("m,bin=1,grain=rye,site=river", 1.0)]);
    let described = job.live().into_iter().map(|id| {
        let (c, labels) = (job.chart(id), job.labels(id));
        format!("{id}|{}|{}|{}|{}|{}|{}|{labels}", c.title, c.units, c.context, c.family, c.kind, c.priority)
    });
    let want = [
        "given_river|Own|kg|mill.store.loft.own|Store/Loft|line|70000|bin=1,site=river",
        "mill_store_loft_inner_rye|Inner|kg|mill.store.loft.inner|Store/Loft/Dry|area|9|grain=rye,site=river",
        "mill_store_outer_1|Outer|kg|mill.store.outer|Store|line|70000|bin=1,site=river",
    ];
    assert_eq!(described.collect::<Vec<_>>(), want);
}

#[test]
fn the_engines_selector_filters_before_any_routing() {
    let mut job = job(r#"
engine: {selector: {deny: ['{bin="2"}']}, autogen: {enabled: true}}
groups: [{family: f, metrics: [m], charts: [{title: T, context: c, units: u, dimensions: [{selector: m, name: d}]}]}]
"#);
    let sent = job.collect(&[("m,bin=1", 1.0), ("m,bin=2", 2.0), ("n,bin=1", 3.0), ("n,bin=2", 4.0)]);
    assert_eq!(sent, ["c: d=1", "n-bin=1: n=3"]);
}

#[test]
fn a_generated_chart_must_pass_every_rule_whose_scope_holds_its_metric() {
    let mut job = job(r#"
engine:
  autogen:
    enabled: true
    rules:
      - {scope: 'm*', selector: {allow: ['{bin="1"}']}}
      - {scope: 'm_*', selector: {deny: [m_wait]}}
groups: [{family: f}]
"#);
    job.write_parts(MetricKind::Histogram, "m_wait,bin=1", &[(1.0, 1.0)], [Some(1.0), Some(1.0)]);
    let sent = job.collect(&[("m,bin=1", 1.0), ("m,bin=2", 2.0), ("n,bin=2", 3.0)]);
    assert_eq!(sent, ["m-bin=1: m=1", "n-bin=2: n=3"]);
}

#[test]
fn a_template_is_mounted_under_the_namespace_that_it_is_given() {
    let chart = "{title: T, context: c, units: u, dimensions: [{selector: m, name: d}]}";
    let template = compile(&format!("{{family: f, context_namespace: own, metrics: [m], charts: [{chart}]}}"));
    let template = Arc::new(template.unwrap());
    let mut job = Job::new().laid_out(Layout::new("app").with(template.namespace(), &template).with("", &template));
    assert_eq!(job.collect(&[("m", 1.0)]), ["app_c: d=1", "app_own_c: d=1"]);
}

#[test]
fn a_template_on_its_own_needs_a_chart() {
    assert_eq!(compile("family: f").unwrap_err().to_string(), "group `f`: it holds no chart");
}

#[test]
fn a_mistake_is_refused_and_named() {
    let good = "version: v1\ngroups: [{family: f, metrics: [m], charts: [\
                {title: T, context: c, units: u, dimensions: [{selector: m, name: d}]}]}]";
    assert!(Layout::from_yaml(good).is_ok());
    #[rustfmt::skip]
    let cases = [
        ("v1",          "v2",                                 "version"),
        ("version: v1", "engine: {autogen: {enable: true}}",  "enable"),
        (good,          "version: v1",                        "groups"),
        (good,          "groups: []",                         "`groups` is empty"),
        (good,          "groups: [",                          "not valid YAML"),
        ("family: f",   "family: ' '",                        "`family` is blank"),
        ("title: T",    "title: ''",                          "chart `c`: `title` is blank"),
        ("context: c",  "context: ' '",                       "`context` is blank"),
        ("units: u, ",  "",                                   "units"),
        ("units: u",    "units: u, colour: red",              "colour"),
        ("units: u",    "units: u, type: pie",                "type"),
        ("units: u",    "units: u, algorithm: guess",         "algorithm"),
        ("units: u",    "units: u, aggregation: median",      "aggregation"),
        ("units: u",    "units: u, lifecycle: {max_instances: -1}", "max_instances"),
        ("[{selector: m, name: d}]", "[]",                    "`dimensions` is empty"),
        ("selector: m", "selector: n",                        "`n` is not under `metrics`"),
        ("selector: m", "selector: 'm*'",                     "must name one metric"),
        ("selector: m", "selector: 'm{'",                     "selector"),
        (", name: d",   "",                                   "either `name` or `name_from_label`"),
        ("name: d",     "name: d, name_from_label: k",        "either `name` or `name_from_label`"),
        ("units: u", "units: u, instances: {by_labels: [a, a]}",                        "given twice"),
        ("units: u", "units: u, instances: {by_labels: [a, '!']}",                      "blank"),
        ("units: u", "units: u, instances: {by_labels: ['!a']}",                        "needs a key or `*`"),
        ("units: u", "units: u, instances: {by_labels: [a], optional_by_labels: [a]}",   "given twice"),
        ("units: u", "units: u, instances: {by_labels: ['*'], optional_by_labels: [a]}", "does not go with `*`"),
        ("units: u", "units: u, instances: {optional_by_labels: ['!a']}",               "takes plain keys"),
    ];
    for (right, wrong, want) in cases {
        let message = Layout::from_yaml(&good.replace(right, wrong)).err().map(|error| error.to_string());
        assert!(message.as_ref().is_some_and(|message| message.contains(want)), "{wrong}: {message:?}");
    }
}

#[test]
fn a_mistake_of_form_carries_its_line() {
    let Err(TemplateError::Form(error)) = Layout::from_yaml("groups:\n  - family: f\n    colour: red") else {
        panic!("an unknown key was accepted");
    };
    assert_eq!(error.line(), Some(3));
}
