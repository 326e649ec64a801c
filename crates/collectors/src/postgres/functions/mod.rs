//! The Functions of `postgres`.

mod field;
mod running_queries;
mod top_queries;

use std::sync::Arc;
use std::time::Duration;

use gleaner_sdk::function::{Functions, Method};

use super::client::Session;
use super::config;
use crate::masking::{Dialect, Mask};

/// The seconds after which the dashboard asks again.
const UPDATE_EVERY: u32 = 10;

const DIALECT: Dialect = Dialect { name_quote: '"', line_comments: &["--"], has_dollar_quotes: true };

/// What a call has of its job. It uses the job's own connection, and so works when the server takes no more.
#[derive(Clone)]
pub(super) struct Job {
    pub(super) session: Arc<Session>,
    pub(super) options: config::Functions,
    pub(super) timeout: Duration,
}

impl Job {
    fn mask(&self) -> Mask {
        Mask { dialect: &DIALECT, show_values: self.options.show_values }
    }
}

pub(super) fn of(job: Job) -> Functions {
    let methods: [Method<Job>; _] = [top_queries::method(), running_queries::method()];
    Functions::new(job, methods.map(|method| method.update_every(UPDATE_EVERY)))
}
