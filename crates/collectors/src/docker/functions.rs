//! The Function `container-ls`.

use std::collections::BTreeSet;

use gleaner_sdk::function::{Column, Functions, Method, Refusal, Table};
use gleaner_sdk::net::docker::Port;
use jiff::Timestamp;
use serde::Deserialize;

use super::api::{Access, own_name};

const SHORT_ID: usize = 12;

pub(super) fn all(access: Access, shows_arguments: bool) -> Functions {
    let list = move |access, _| list(access, shows_arguments);
    Functions::new(access, [Method::table("container-ls", "All containers, stopped ones too.", list)])
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Container {
    id: String,
    names: Option<Vec<String>>,
    image: String,
    command: String,
    created: i64,
    state: String,
    status: String,
    ports: Option<BTreeSet<Port>>,
}

async fn list(access: Access, shows_arguments: bool) -> Result<Table, Refusal> {
    let listing = access.connect().await?.containers(None).await?;
    let mut containers: Vec<Container> = listing.items()?;
    containers.sort_by_key(|container| std::cmp::Reverse(container.created));
    let now = Timestamp::now().as_second();
    let columns = [
        Column::text("container_id").tooltip("The start of the container's id").sticky(),
        Column::text("image").tooltip("The image that it was made from"),
        Column::text("command").tooltip("What it runs"),
        Column::text("created").tooltip("How long ago it was made").unsortable(),
        Column::text("status").tooltip("Its state, how long it has been in it, and its health"),
        Column::text("state").tooltip("Its state in one word").hidden(),
        Column::text("ports").tooltip("Its ports, and where they are published").wrap(),
        Column::text("names").tooltip("Its name"),
        Column::text("container_id_full").tooltip("Its whole id").unique_key().hidden(),
        Column::integer("created_unix").tooltip("When it was made, in seconds since 1970").hidden(),
    ];
    let rows = containers.into_iter().map(|it| {
        let ports = Vec::from_iter(it.ports.iter().flatten().map(Port::to_string)).join(", ");
        [
            it.id.get(..SHORT_ID).unwrap_or(&it.id).into(),
            it.image.into(),
            if shows_arguments { it.command } else { program_of(&it.command) }.into(),
            ago(now.saturating_sub(it.created)).into(),
            it.status.into(),
            it.state.into(),
            ports.into(),
            it.names.as_deref().and_then(own_name).unwrap_or_default().into(),
            it.id.into(),
            it.created.into(),
        ]
    });
    Ok(Table::new(columns, rows).sorted_by("created_unix"))
}

fn program_of(command: &str) -> String {
    command.split_once(char::is_whitespace).map_or_else(|| command.to_owned(), |(program, _)| format!("{program} …"))
}

/// In the largest unit that fits twice.
fn ago(seconds: i64) -> String {
    const DAY: i64 = 86_400;
    let units = [(365 * DAY, "years"), (30 * DAY, "months"), (DAY, "days"), (3600, "hours"), (60, "minutes")];
    let (length, unit) = units.into_iter().find(|(length, _)| seconds >= 2 * length).unwrap_or((1, "seconds"));
    format!("{} {unit} ago", seconds.max(0) / length)
}
