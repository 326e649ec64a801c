//! What a caller can choose.

use serde::Serialize;

use super::{Order, Refusal};

/// A list to choose from. A caller who makes no choice gets the defaults, or else the first that is enabled.
#[derive(Clone, Debug, Serialize)]
#[must_use]
pub struct Parameter {
    pub(super) id: String,
    name: String,
    #[serde(rename = "type")]
    kind: Kind,
    options: Vec<Choice>,
    #[serde(skip_serializing_if = "Option::is_none")]
    help: Option<String>,
    #[serde(skip_serializing_if = "is_false")]
    unique_view: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Select,
    Multiselect,
}

impl Parameter {
    /// The id of the parameter that says by which column the collector sorts, as it must if it leaves rows out.
    pub const SORT: &str = "__sort";

    /// The caller takes one of the choices. `id` is for calls, and `name` for people.
    pub fn select(
        id: impl Into<String>,
        name: impl Into<String>,
        choices: impl IntoIterator<Item = impl Into<Choice>>,
    ) -> Self {
        let options = choices.into_iter().map(Into::into).collect();
        Self { id: id.into(), name: name.into(), kind: Kind::Select, options, help: None, unique_view: false }
    }

    /// The caller takes one or more of the choices.
    pub fn multiselect(
        id: impl Into<String>,
        name: impl Into<String>,
        choices: impl IntoIterator<Item = impl Into<Choice>>,
    ) -> Self {
        Self { kind: Kind::Multiselect, ..Self::select(id, name, choices) }
    }

    /// Explains it in a sentence.
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Has the dashboard keep a view of its own for each choice.
    pub fn unique_view(mut self) -> Self {
        self.unique_view = true;
        self
    }

    /// The choice among a module's jobs, if there is one to make.
    pub(super) fn job(jobs: Vec<String>) -> Option<Self> {
        let mut jobs = jobs.into_iter().map(Choice::from);
        let choices = [jobs.next()?.by_default()].into_iter().chain(jobs);
        Some(Self::select("__job", "Instance", choices).unique_view())
    }

    /// The ids of the choices that hold when the caller has asked for these.
    pub(super) fn resolve(&self, asked: &[&str]) -> Result<Vec<String>, Refusal> {
        let most = if self.kind == Kind::Select { 1 } else { usize::MAX };
        if asked.len() > most {
            return Err(Refusal::new(400, format_args!("`{}` takes one value, and got {}", self.id, asked.len())));
        }
        let enabled = || self.options.iter().filter(|choice| !choice.disabled);
        let mut chosen: Vec<&Choice> = Vec::new();
        for &id in asked {
            let unlisted = || Refusal::new(400, format_args!("{id:.80} is not among the choices for `{}`", self.id));
            if chosen.iter().all(|choice| choice.id != id) {
                chosen.push(enabled().find(|choice| choice.id == id).ok_or_else(unlisted)?);
            }
        }
        if chosen.is_empty() {
            chosen.extend(enabled().filter(|choice| choice.is_default).take(most));
        }
        if chosen.is_empty() {
            chosen.extend(enabled().next());
        }
        Ok(chosen.into_iter().map(|choice| choice.id.clone()).collect())
    }
}

/// One entry of a [`Parameter`]. A plain string makes one that is named after its id.
#[derive(Clone, Debug, Serialize)]
#[must_use]
pub struct Choice {
    id: String,
    name: String,
    #[serde(rename = "defaultSelected", skip_serializing_if = "is_false")]
    is_default: bool,
    #[serde(skip_serializing_if = "is_false")]
    disabled: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    sort: Option<Order>,
}

impl Choice {
    /// `id` is for calls, and `name` for people.
    pub fn new(id: impl Into<String>, name: impl Into<String>) -> Self {
        Self { id: id.into(), name: name.into(), is_default: false, disabled: false, sort: None }
    }

    /// Takes it for a caller who makes no choice.
    pub fn by_default(mut self) -> Self {
        self.is_default = true;
        self
    }

    /// Shows it, and refuses a call that takes it.
    pub fn disabled(mut self) -> Self {
        self.disabled = true;
        self
    }

    /// Says which way the rows run, for a choice of [`Parameter::SORT`].
    pub fn sorting(mut self, order: Order) -> Self {
        self.sort = Some(order);
        self
    }
}

impl<T: Into<String>> From<T> for Choice {
    fn from(id: T) -> Self {
        let id = id.into();
        Self::new(id.clone(), id)
    }
}

pub(super) fn is_false(flag: &bool) -> bool {
    !flag
}
