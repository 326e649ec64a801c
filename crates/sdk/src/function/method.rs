//! One question that a collector answers, and the way from a call to its handler.

use gleaner_wire::control::{Call, Function, Selections};
use serde_json::{Map, Value, json};

use super::request::is_info;
use super::{Boxed, Parameter, Refusal, Request, Table};

type Handler<S> = Box<dyn Fn(S, Request) -> Boxed<'static, Value> + Send + Sync>;
type Computer<S> = Box<dyn Fn(S) -> Boxed<'static, Vec<Parameter>> + Send + Sync>;

/// One Function. `S` is the state that its callbacks are given.
#[must_use]
pub struct Method<S> {
    pub(super) listing: Listing,
    pub(super) availability: Option<fn(&S) -> bool>,
    update_every: u32,
    presentation: Option<Value>,
    parameters: Vec<Parameter>,
    computer: Option<Computer<S>>,
    handler: Handler<S>,
    is_raw: bool,
}

/// What the daemon is told of a method.
#[derive(Clone, Debug)]
pub(super) struct Listing {
    id: String,
    name: Option<String>,
    aliases: Vec<String>,
    help: String,
    tags: String,
    pub(super) is_exclusive: bool,
}

impl Listing {
    /// One for each of its names.
    pub(super) fn functions(&self, module: &str) -> impl Iterator<Item = Function> {
        let name = self.name.clone().unwrap_or_else(|| format!("{module}:{}", self.id));
        [name].into_iter().chain(self.aliases.clone()).map(|name| Function {
            name: Function::listed_name(&name),
            help: self.help.clone(),
            tags: self.tags.clone(),
        })
    }
}

impl<S: Clone + Send + Sync + 'static> Method<S> {
    /// A method named `<module>:<id>` that answers with a table. `help` is one sentence about it.
    pub fn table<F>(id: &str, help: &str, handler: impl Fn(S, Request) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Table, Refusal>> + Send + 'static,
    {
        let handler = move |state, request: Request| {
            let (metadata, table) = (request.metadata(), handler(state, request));
            async move { table.await?.document(metadata) }
        };
        Self { is_raw: false, ..Self::raw(id, help, handler) }
    }

    /// A method whose document is sent as it is, and which answers [`info`](Request::is_info) itself.
    pub fn raw<F>(id: &str, help: &str, handler: impl Fn(S, Request) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Value, Refusal>> + Send + 'static,
    {
        let (id, help, tags) = (id.to_owned(), help.to_owned(), "top".to_owned());
        Self {
            listing: Listing { id, name: None, aliases: Vec::new(), help, tags, is_exclusive: false },
            availability: None,
            update_every: 1,
            presentation: None,
            parameters: Vec::new(),
            computer: None,
            handler: Box::new(move |state, request| Box::pin(handler(state, request))),
            is_raw: true,
        }
    }

    /// Gives it a whole name in the place of `<module>:<id>`. Spaces, quotes and `=` become `_`, as in any name.
    pub fn named(mut self, name: impl Into<String>) -> Self {
        self.listing.name = Some(name.into());
        self
    }

    /// Gives it one more whole name.
    pub fn alias(mut self, name: impl Into<String>) -> Self {
        self.listing.aliases.push(name.into());
        self
    }

    /// Sets the words by which the dashboard groups it, in the place of `top`.
    pub fn tags(mut self, tags: impl Into<String>) -> Self {
        self.listing.tags = tags.into();
        self
    }

    /// Has this job alone serve it, so that callers choose no job. Put the job's name in its id.
    pub fn exclusive(mut self) -> Self {
        self.listing.is_exclusive = true;
        self
    }

    /// Lists it only while `is_available` says so. That is asked often, and must return at once.
    ///
    /// One of the module's own stays listed from the first time that it is available.
    pub fn available_if(mut self, is_available: fn(&S) -> bool) -> Self {
        self.availability = Some(is_available);
        self
    }

    /// Sets the seconds after which the dashboard asks again. The default and the least is one.
    pub fn update_every(mut self, seconds: u32) -> Self {
        self.update_every = seconds.max(1);
        self
    }

    /// Adds hints for the dashboard to its description.
    pub fn presentation(mut self, presentation: Value) -> Self {
        self.presentation = Some(presentation);
        self
    }

    /// Adds a parameter whose choices are known beforehand. It replaces an earlier one with its id.
    pub fn parameter(mut self, parameter: Parameter) -> Self {
        merge(&mut self.parameters, parameter);
        self
    }

    /// Has `compute` give further parameters before each call, which replace those with the same ids. They are not in
    /// the method's description. If it fails, the caller gets a 503.
    pub fn computed_parameters<F>(mut self, compute: impl Fn(S) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Vec<Parameter>, Refusal>> + Send + 'static,
    {
        self.computer = Some(Box::new(move |state| Box::pin(compute(state))));
        self
    }

    pub(super) async fn answer(&self, state: &S, call: Call, jobs: Vec<String>) -> Result<Value, Refusal> {
        let mut parameters: Vec<_> = Parameter::job(jobs).into_iter().chain(self.parameters.clone()).collect();
        let is_info = is_info(&call);
        if is_info && !self.is_raw {
            return Ok(self.metadata(&parameters, is_info).into());
        }
        let selections = Selections::of(&call).map_err(|error| Refusal::new(400, error))?;
        let mut chosen = Vec::new();
        if !is_info {
            for parameter in self.compute(state).await? {
                merge(&mut parameters, parameter);
            }
            for parameter in &parameters {
                chosen.push((parameter.id.clone(), parameter.resolve(&selections.get(&parameter.id))?));
            }
        }
        let metadata = self.metadata(&parameters, is_info);
        (self.handler)(state.clone(), Request { call, selections, chosen, metadata }).await
    }

    async fn compute(&self, state: &S) -> Result<Vec<Parameter>, Refusal> {
        let Some(compute) = &self.computer else { return Ok(Vec::new()) };
        let unavailable =
            |cause: Refusal| Refusal::new(503, format_args!("the parameters are not available: {}", cause.reason()));
        compute(state.clone()).await.map_err(unavailable)
    }

    fn metadata(&self, parameters: &[Parameter], is_info: bool) -> Map<String, Value> {
        let always = [
            ("v", json!(Function::VERSION)),
            ("status", json!(200)),
            ("type", json!("table")),
            ("has_history", json!(false)),
            ("update_every", json!(self.update_every)),
            ("help", json!(self.listing.help)),
            ("accepted_params", parameters.iter().map(|parameter| parameter.id.as_str()).collect()),
            ("required_params", json!(parameters)),
        ];
        let presentation = self.presentation.as_ref().filter(|_| is_info).map(|hints| ("presentation", hints.clone()));
        always.into_iter().chain(presentation).map(|(key, value)| (key.to_owned(), value)).collect()
    }
}

fn merge(parameters: &mut Vec<Parameter>, parameter: Parameter) {
    match parameters.iter_mut().find(|earlier| earlier.id == parameter.id) {
        Some(earlier) => *earlier = parameter,
        None => parameters.push(parameter),
    }
}
