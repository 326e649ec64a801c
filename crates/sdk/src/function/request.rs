//! One call, as its handler sees it.

use std::time::Duration;

use gleaner_wire::control::{Call, Selections};
use serde_json::{Map, Value};

/// What a caller asks for.
#[derive(Debug)]
pub struct Request {
    pub(super) call: Call,
    pub(super) selections: Selections,
    /// The ids of the choices, by the id of each parameter.
    pub(super) chosen: Vec<(String, Vec<String>)>,
    pub(super) metadata: Map<String, Value>,
}

impl Request {
    /// The id of the choice for a parameter: the caller's, or else the default. It is always one that was listed.
    ///
    /// Gives `None` if the method has no such parameter, or that has nothing to choose from.
    pub fn choice(&self, parameter: &str) -> Option<&str> {
        self.choices(parameter).first().map(String::as_str)
    }

    /// As [`choice`](Self::choice), for a parameter that takes several.
    pub fn choices(&self, parameter: &str) -> &[String] {
        self.chosen.iter().find(|(id, _)| id == parameter).map_or(&[], |(_, choices)| choices)
    }

    /// How long the caller waits, counted from the call's arrival.
    pub fn timeout(&self) -> Duration {
        self.call.timeout
    }

    /// The words after the Function's name, unchecked.
    pub fn args(&self) -> &[String] {
        &self.call.args
    }

    /// The body, unchecked.
    pub fn payload(&self) -> Option<&Value> {
        self.selections.payload()
    }

    /// Whether the caller wants only a description. Only a [raw](super::Method::raw) method is ever asked for one.
    pub fn is_info(&self) -> bool {
        is_info(&self.call)
    }

    /// The keys that the dashboard expects in every answer, for a raw method to start from.
    pub fn metadata(&self) -> Map<String, Value> {
        self.metadata.clone()
    }
}

pub(super) fn is_info(call: &Call) -> bool {
    call.args.iter().any(|arg| arg == "info")
}
