//! Which templates and rules apply to one job.

use std::sync::Arc;

use gleaner_config::{Decoder, Node, SelectorSet, SimplePatterns};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::template::{ChartTemplate, Group, Template, TemplateError, join};

/// Says where a job's series go: to every template dimension that selects them, or else to a generated chart.
#[derive(Clone, Debug)]
#[must_use]
pub struct Layout {
    pub(super) namespace: String,
    pub(super) mounts: Vec<Mount>,
    pub(super) selector: SelectorSet,
    pub(super) autogen: Autogen,
}

/// A template with its place in a layout.
#[derive(Clone, Debug)]
pub(super) struct Mount {
    pub(super) template: Arc<Template>,
    /// Goes before its contexts.
    pub(super) namespace: String,
    /// The position of its first chart among all of the layout.
    pub(super) first: usize,
}

#[derive(Deserialize, JsonSchema)]
struct Spec {
    #[serde(default, rename = "version")]
    _version: Version,
    #[serde(default)]
    context_namespace: String,
    #[serde(default)]
    engine: Engine,
    groups: Vec<Group>,
}

#[derive(Default, Deserialize, JsonSchema)]
enum Version {
    #[default]
    #[serde(rename = "v1")]
    V1,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Engine {
    /// The series that are charted at all.
    selector: SelectorSet,
    autogen: Autogen,
}

/// For the series that no template wants.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Autogen {
    pub(super) enabled: bool,
    pub(super) expire_after_success_cycles: u16,
    pub(super) rules: Vec<Rule>,
}

/// A series of a metric within `scope` gets a generated chart only if it passes `selector`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub(super) struct Rule {
    pub(super) scope: SimplePatterns,
    pub(super) selector: SelectorSet,
}

impl Layout {
    /// A layout that charts nothing yet. `namespace` starts every context.
    pub fn new(namespace: &str) -> Self {
        Self {
            namespace: namespace.to_owned(),
            mounts: Vec::new(),
            selector: SelectorSet::default(),
            autogen: Autogen::default(),
        }
    }

    /// Reads a whole layout: `context_namespace`, `engine` and `groups`. An unknown key is an error.
    pub fn from_yaml(text: &str) -> Result<Self, TemplateError> {
        let spec: Spec = Decoder::new().decode_strict(&Node::from_yaml(text.as_bytes())?)?;
        if spec.groups.is_empty() {
            return Err(TemplateError::Rule { place: "layout".to_owned(), reason: "`groups` is empty".to_owned() });
        }
        let Engine { selector, autogen } = spec.engine;
        spec.groups.iter().try_fold(
            Self { selector, autogen, ..Self::new(&spec.context_namespace) },
            |layout, group| {
                let template = Arc::new(Template::flatten(group)?);
                Ok(layout.with(template.namespace(), &template))
            },
        )
    }

    /// Adds a template, with `namespace` in the place of its own. Of two charts with one id, the earlier keeps it.
    pub fn with(mut self, namespace: &str, template: &Arc<Template>) -> Self {
        let first = self.mounts.last().map_or(0, |mount| mount.first + mount.template.charts.len());
        self.mounts.push(Mount {
            template: template.clone(),
            namespace: join([&self.namespace, namespace], "."),
            first,
        });
        self
    }

    /// Generates charts for the series that no template wants. They go after `expiry` collections without a value.
    pub fn generating(mut self, expiry: u16) -> Self {
        (self.autogen.enabled, self.autogen.expire_after_success_cycles) = (true, expiry);
        self
    }

    /// Generates no chart for a series that fails `selector`, if its metric is within `scope`.
    pub fn generating_only(mut self, scope: SimplePatterns, selector: SelectorSet) -> Self {
        self.autogen.rules.push(Rule { scope, selector });
        self
    }

    pub(super) fn chart(&self, position: usize) -> &ChartTemplate {
        let mount = &self.mounts[self.mounts.partition_point(|mount| mount.first <= position) - 1];
        &mount.template.charts[position - mount.first]
    }
}
