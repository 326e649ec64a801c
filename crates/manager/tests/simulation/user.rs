//! Someone at the dashboard, who is not always sensible.

use gleaner_wire::control::Command::{Add, Disable, Enable, Get, Remove, Restart, Schema, Test, Update, Userconfig};

use crate::daemon::{Daemon, Order};
use crate::fate::Fate;

/// In seconds. A call that waits exactly as long as the daemon's own cannot be told from one.
const TIMEOUTS: &[u64] = &[1, 3, 12, 60, 120, 120];

pub(crate) fn command(daemon: &mut Daemon, fate: &mut Fate) {
    let thing = fate.thing();
    let command = match fate.chance(80) {
        true => fate.pick(&[Add, Update, Update, Update, Enable, Enable, Disable, Restart, Restart, Remove]),
        false => fate.pick(&[Get, Schema, Test, Test, Userconfig]),
    };
    // The daemon keeps back commands that make no sense, but its list can be out of date, so some get through.
    let makes_sense = daemon.objects.get(thing.id).is_some_and(|object| object.commands.contains(&command));
    let command = if makes_sense || fate.chance(30) { command } else { Add };
    let config = matches!(command, Add | Update | Test | Userconfig).then(|| {
        let unchanged = daemon.saved.get(&thing).and_then(|saved| saved.config);
        unchanged.filter(|_| fate.chance(15)).unwrap_or_else(|| fate.config(thing))
    });
    // With no payload, a store is tested as it is.
    let config = config.filter(|_| !(thing.is_store() && command == Test && fate.chance(50)));
    let timeout = fate.pick(TIMEOUTS);
    daemon.order(fate, Order { thing, command, config, is_echo: false }, timeout);
}

/// A call that can only be refused.
pub(crate) fn blunder(daemon: &mut Daemon, fate: &mut Fate) {
    let job = fate.job();
    let (id, template) = (job.id, job.template());
    let (line, body) = match fate.below(16) {
        0 => ("config".to_owned(), None),
        1 => (format!("config {id}"), None),
        2 => (format!("config {id} polish"), None),
        3 => (format!("config {id} update"), None),
        4 => (format!("config {id} update"), Some(fate.pick(&["{", "null", "[]", r#"{"update_every":"soon"}"#]))),
        5 => (format!("config {template} add o'clock"), Some("{}")),
        6 => ("config p:collector:absent add east".to_owned(), Some("{}")),
        7 => ("config other:collector:kiln:east disable".to_owned(), None),
        8 => ("config p:vnode add v1".to_owned(), Some("{}")),
        9 => ("config p:secretstore:absent add s1".to_owned(), Some("{}")),
        10 => ("config p:secretstore:vault test s1".to_owned(), Some("{}")),
        11 => ("config p:secretstore:vault:s1 update".to_owned(), Some("[]")),
        12 => ("config p:sd:absent add p1".to_owned(), Some("{}")),
        13 => ("config p:sd:http:p1 update".to_owned(), Some(r#"{"discoverer":{"http":{}}}"#)),
        14 => ("config p:sd:http disable".to_owned(), None),
        _ => ("absent:function".to_owned(), None),
    };
    daemon.call(fate, &line, body.map(str::to_owned), 10, None);
}

pub(crate) fn call_function(daemon: &mut Daemon, fate: &mut Fate) {
    let job = fate.job();
    let listed = fate.among(daemon.functions.iter().cloned()).filter(|_| fate.chance(85));
    let name = listed.unwrap_or_else(|| format!("{}:shared", job.module));
    let line = if fate.chance(40) { format!("{name} __job:{}", job.name) } else { name };
    let timeout = fate.pick(TIMEOUTS);
    daemon.call(fate, &line, None, timeout, None);
}
