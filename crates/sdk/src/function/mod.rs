//! Functions: questions that the dashboard asks a collector while it runs.
//!
//! A [`Method`] is one question, and most answer with a [`Table`]. There are three kinds:
//!
//! | Kind | Listed in | Who answers |
//! | --- | --- | --- |
//! | The module's own | [`MODULE_FUNCTIONS`](crate::Collector::MODULE_FUNCTIONS) | The module, with or without jobs |
//! | Shared | [`JOB_FUNCTIONS`](crate::Collector::JOB_FUNCTIONS) | The job that the caller chooses |
//! | Owned by one job | The same, and [`exclusive`](Method::exclusive) | That job |
//!
//! Handlers run at the same time as each other and as collections, so they cannot borrow the collector. Each call gets
//! a clone of the state that was given to [`Functions::new`], which is usually an `Arc`. Like a collection, a handler
//! must not block its thread, and may be dropped at any `await`.

mod bundle;
mod column;
mod method;
mod parameter;
mod refusal;
mod request;
mod table;
#[cfg(test)]
mod tests;

pub use serde_json::{Value, json};

pub use self::bundle::{Bundle, Functions};
pub use self::column::{Column, ColumnKind, Filter, Order, Summary, Transform, Visualization};
pub use self::method::Method;
pub use self::parameter::{Choice, Parameter};
pub use self::refusal::Refusal;
pub use self::request::Request;
pub use self::table::Table;

type Boxed<'a, T> = std::pin::Pin<Box<dyn Future<Output = Result<T, Refusal>> + Send + 'a>>;
