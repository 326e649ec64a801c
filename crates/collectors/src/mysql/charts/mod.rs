//! The charts of `mysql`. Most keys are the names of status variables, in lower case.

mod engines;
mod replication;
mod server;
mod users;

use gleaner_sdk::charts::{Chart, ChartSet};

pub(super) const ALL: &[&ChartSet] = &[&SERVER, &PROCESSES, &GALERA, &REPLICA, &USER];

pub(super) static SERVER: ChartSet = ChartSet::new(|| {
    [server::queries, server::resources, engines::innodb, engines::myisam, replication::binary_log]
        .into_iter()
        .flat_map(|list| list())
        .collect()
});
pub(super) static PROCESSES: ChartSet = ChartSet::new(server::processes).at(60);
pub(super) static GALERA: ChartSet = ChartSet::new(replication::galera).at(70);
// `_name` keeps apart those whose names differ only in case, which ids and labels do not show.
pub(super) static REPLICA: ChartSet = ChartSet::new(replication::replica)
    .per(&["_suffix", "_name"])
    .labelled(&["connection"])
    .underscoring(NOT_IN_IDS)
    .at(90);
pub(super) static USER: ChartSet =
    ChartSet::new(users::user).per(&["_user", "_name"]).labelled(&["user"]).underscoring(NOT_IN_IDS).at(100);

pub(super) const CLUSTER_STATES: [&str; 3] = ["primary", "non_primary", "disconnected"];
pub(super) const NODE_STATES: [&str; 6] = ["undefined", "joining", "donor", "joined", "synced", "error"];

const NOT_IN_IDS: &[char] = &[' ', '.', '\\'];

fn families<const N: usize>(families: [(&'static str, Vec<Chart>); N]) -> Vec<Chart> {
    let each = |(family, charts): (_, Vec<Chart>)| charts.into_iter().map(move |chart| chart.family(family));
    families.into_iter().flat_map(each).collect()
}
