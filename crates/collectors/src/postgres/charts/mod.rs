//! The charts of `postgres`.

mod database;
mod server;
mod table;

use gleaner_sdk::charts::{Chart, Charts};

pub(super) use self::database::{CONFLICTS, DATABASE, LOCK_MODES};
pub(super) use self::server::{CHORES, RELATION_KINDS, SERVER, SLOT, STANDBY, STATES};
pub(super) use self::table::{INDEX, TABLE};
use super::client::Row;

/// Ways to stage what the server gives, where a NULL is a gap.
pub(super) trait Stage {
    fn set_some(&mut self, key: &str, value: Option<i64>) -> &mut Self;

    /// Stages each number under the name of its column.
    fn set_row(&mut self, row: Row<'_>) -> &mut Self;
}

impl Stage for Charts<'_> {
    fn set_some(&mut self, key: &str, value: Option<i64>) -> &mut Self {
        value.into_iter().fold(self, |charts, value| charts.set(key, value))
    }

    fn set_row(&mut self, row: Row<'_>) -> &mut Self {
        row.numbers().fold(self, |charts, (key, value)| charts.set(key, value))
    }
}

/// `context` lacks the module's name.
fn chart(id: String, context: &str, family: &'static str, units: &'static str, title: &'static str) -> Chart {
    Chart::new(id, format!("postgres.{context}"), units).family(family).title(title)
}
