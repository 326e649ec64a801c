//! Plans `take` and `release`.
//!
//! We follow the peer's main file at once, and the peer reads it only when it starts. So whoever gives a module up is
//! ended *before* that file changes, and the daemon starts it again a second later:
//!
//! | | First | Between the runs of | Then |
//! | --- | --- | --- | --- |
//! | Take | The record, and `take:`, which does nothing yet | The peer: its switch goes off | We start the module |
//! | Release | | This plugin: the peer's switch goes back | The peer restarts; `take:`; the record |
//!
//! A plugin that is ended bids no farewell, so it can neither delete the other's ids nor make its charts obsolete.

use std::collections::BTreeSet;

use gleaner_config::{MainFile, Peer, PeerFile, nearest};
use gleaner_host::ownership::{Installation, Owner, Ownership, Process};

use super::Failure;
use super::belongings::{Belongings, Giver};
use super::main_file::Draft;
use super::plan::{Plan, Step};
use super::record::Record;
use super::running::Plugin;
use super::site::Site;
use super::switches::{Marks, Was};

/// Plans to take the modules with these `names`, or all that a peer runs.
pub(super) fn take(site: &Site, names: Option<&[String]>, is_forced: bool) -> Result<Plan, Failure> {
    site.require_netdata()?;
    let (name, ownership) = (site.name(), site.ownership());
    names.into_iter().flatten().try_for_each(|module| require_known(module, &ownership))?;
    let Some(executable) = site.installed() else {
        return Err(Failure::new(format!("{name} is not installed; run `sudo {} install` first", site.command)));
    };
    if let Some(obstacle) = site.obstacle(&executable) {
        return Err(Failure::new(format!("nothing would collect the modules; first {obstacle}")));
    }
    let (own, mut ours) = (site.plugin(name, executable), Draft::open(site, name)?);
    let main = ours.parse(MainFile::parse)?;
    let mut plan = Plan::default();
    for (module, standing) in &ownership.modules {
        let is_in_play = standing.owner.holder().is_some() || standing.is_listed;
        if names.map_or(is_in_play, |names| names.contains(module)) {
            match admit(site, &ownership, &ours, module, is_forced) {
                Ok(belongings) => plan.modules.push(belongings),
                Err(why) if names.is_none() => plan.notes.push(format!("{module} stays where it is: {why}")),
                Err(why) => return Err(Failure::new(format!("{module} cannot be taken: {why}"))),
            }
        }
    }

    let (mut record_file, mut record) = site.record()?;
    let (mut handovers, mut is_any_running) = (Vec::new(), false);
    for (&peer, installation) in &ownership.peers {
        let modules: Vec<_> = plan.modules.iter().filter(|it| it.peer == peer).map(|it| &*it.module).collect();
        if modules.is_empty() {
            continue;
        }
        let (mut theirs, marks) =
            (Draft::open(site, peer.name())?, record.files.entry(peer.name().into()).or_default());
        for &module in &modules {
            if installation.runs(module) {
                theirs.edit(|text| marks.switch_off(text, module))?;
                if theirs.parse(PeerFile::parse)?.runs(module) {
                    let cause = format!("{peer} would go on running `{module}`; turn it off there by hand");
                    return Err(Failure::at(theirs.source(), None, cause));
                }
            } else if !main.take.contains_key(module) {
                marks.switches.insert(module.to_owned(), Was::Off);
            }
        }
        let Some(plugin) = plugin_of(site, peer, installation) else { continue };
        is_any_running |= !plugin.processes()?.is_empty();
        let is_behind = plugin.is_behind(theirs.source())?;
        match theirs.finish(marks) {
            Some(change) => handovers.push(Step::FileBetweenRuns(change, plugin)),
            // The switch was turned by hand, or by a run that was interrupted.
            None if is_behind => handovers.push(Step::Restart(plugin)),
            None => {}
        }
    }

    let marks = record.files.entry(name.into()).or_default();
    for Belongings { module, .. } in plan.modules.iter().filter(|it| !main.take.contains_key(&it.module)) {
        ours.edit(|text| marks.list(text, module))?;
    }
    ours.parse(MainFile::parse)?;
    let is_behind = !main.watch && own.is_behind(ours.source())?;
    let listing = ours.finish(marks).map(Step::File);
    plan.steps.extend(record_file.store(&record).into_iter().chain(listing).chain(handovers));
    plan.modules.retain(|it| ownership.owner(&it.module) != Some(Owner::Taken(it.peer)));
    if plan.steps.is_empty() && !is_behind {
        return Ok(plan);
    }
    if is_any_running && own.processes()?.is_empty() {
        plan.next.push(format!("restart Netdata, as {name} is not running yet and these modules now wait for it"));
    }
    // One that cannot see the peer restart would wait for ever.
    if !main.watch || own.processes().is_ok_and(|all| all.into_iter().any(Process::is_blind)) {
        plan.steps.push(Step::Restart(own));
    }
    plan.next
        .push(format!("see the jobs with `sudo {0} status`; `sudo {0} release` gives a module back", site.command));
    Ok(plan)
}

/// Plans to release the modules with these `names`, or all that are taken.
pub(super) fn release(site: &Site, names: Option<&[String]>) -> Result<Plan, Failure> {
    let (mut record_file, mut record) = site.record()?;
    let mut plan = give_back(site, names, &mut record)?;
    plan.steps.extend(record_file.store(&record));
    Ok(plan)
}

/// All of [`release`] but the storing of the record.
pub(super) fn give_back(site: &Site, names: Option<&[String]>, record: &mut Record) -> Result<Plan, Failure> {
    let (name, ownership, mut plan) = (site.name(), site.ownership(), Plan::default());
    let mut ours = Draft::open(site, name)?;
    let main = ours.parse(MainFile::parse)?;
    let recorded = record.files.values().flat_map(|marks| marks.switches.keys());
    let mut leaving: BTreeSet<_> = main.take.keys().chain(recorded).cloned().collect();
    if let Some(names) = names {
        for module in names.iter().filter(|module| !leaving.contains(*module)) {
            require_known(module, &ownership)?;
            plan.notes.push(format!("{module} is not taken: {}", ownership.why(module)));
        }
        leaving.retain(|module| names.contains(module));
    }

    let own = site.installed().map(|executable| site.plugin(name, executable));
    let mut restarts = Vec::new();
    for (&peer, installation) in &ownership.peers {
        // This build may lack a module that another has taken.
        let peer_of = |module: &str| ownership.modules.get(module).map_or(Peer::with_module(module), |it| it.peer);
        let modules: Vec<_> = leaving.iter().filter(|module| peer_of(module) == Some(peer)).collect();
        if modules.is_empty() {
            continue;
        }
        let (mut theirs, marks) =
            (Draft::open(site, peer.name())?, record.files.entry(peer.name().into()).or_default());
        for &module in &modules {
            if !marks.switches.contains_key(module) {
                if installation.is_started() && installation.main.is_enabled() && !installation.main.runs(module) {
                    theirs.edit(|text| Marks::switch_on(text, module))?;
                }
            } else if theirs.is_the_operators() {
                theirs.edit(|text| marks.switch_back(text, module))?;
            }
            marks.switches.remove(module);
        }
        // The peer drops a file that has a flaw, and then runs everything.
        let afterwards =
            Installation { main: theirs.parse(PeerFile::parse).unwrap_or_default(), ..installation.clone() };
        let (returning, idle): (Vec<_>, Vec<_>) = modules.into_iter().partition(|module| afterwards.runs(module));
        plan.notes.extend(idle.iter().map(|module| format!("{peer} does not run {module}, so its jobs there stop")));
        plan.modules.extend(returning.iter().map(|module| Belongings::returning(site, peer, module)));

        let own = own.clone().filter(|_| !returning.is_empty());
        let is_own_running = own.as_ref().map(Plugin::processes).transpose()?.is_some_and(|it| !it.is_empty());
        plan.steps.extend(match (theirs.finish(marks), own) {
            (Some(change), Some(own)) => Some(Step::FileBetweenRuns(change, own)),
            (Some(change), None) => Some(Step::File(change)),
            (None, own) => own.map(Step::Restart),
        });
        if marks.switches.is_empty() {
            *marks = Marks::default();
        }
        let Some(plugin) = plugin_of(site, peer, installation) else { continue };
        if is_own_running && plugin.processes()?.is_empty() {
            plan.next.push(format!("restart Netdata, as {peer} is not running and only that starts it again"));
        }
        // A module that stays off there would otherwise wait for a process that is older than its file.
        if !returning.is_empty() || !plan.steps.is_empty() {
            plugin.processes()?;
            restarts.push(Step::Restart(plugin));
        }
    }
    plan.steps.extend(restarts);

    let marks = record.files.entry(name.into()).or_default();
    for module in leaving.iter().filter(|module| main.take.contains_key(*module)) {
        ours.edit(|text| marks.unlist(text, module))?;
    }
    let is_none_left = ours.parse(MainFile::parse)?.take.is_empty();
    if let Some(change) = ours.finish(marks) {
        plan.steps.push(match own.filter(|_| !main.watch) {
            Some(own) => Step::FileBetweenRuns(change, own),
            None => Step::File(change),
        });
    }
    if is_none_left {
        *marks = Marks::default();
    }
    Ok(plan)
}

/// What comes along with `module`, or why it is not to be taken.
fn admit(
    site: &Site,
    ownership: &Ownership,
    ours: &Draft,
    module: &str,
    is_forced: bool,
) -> Result<Belongings, String> {
    let (name, standing) = (site.name(), ownership.modules[module]);
    let peer = standing.peer.ok_or_else(|| format!("it is {name}'s own, as no other plugin has it"))?;
    let installation = &ownership.peers[&peer];
    if let Some(flaw) = installation.flaw.as_ref().filter(|_| installation.is_started()) {
        return Err(flaw.to_string());
    }
    if installation.runs(module) && installation.only_module.is_some() {
        return Err(format!("{}; remove that option", ownership.why(module)));
    }
    let mut main = ours.parse(MainFile::parse).map_err(|failure| failure.to_string())?;
    main.take.insert(module.to_owned(), None);
    if !main.runs(module) {
        return Err(format!("{} turns it off, so nothing would collect it", ours.source().display()));
    }
    if site.daemon.file.only_module(name).is_some_and(|only| only != module) {
        return Err(format!("netdata.conf starts {name} with `-m` and another module; remove that option"));
    }
    // One that cannot be looked into is refused later, when it has to be restarted.
    let running = plugin_of(site, peer, installation).and_then(|it| it.processes().ok()).unwrap_or_default();
    let giver = match standing.owner {
        Owner::Peer(_) | Owner::Leaving(..) => Some(Giver::Peer(&running)),
        Owner::Own => Some(Giver::Own),
        Owner::Taken(_) => None,
    };
    let belongings = Belongings::arriving(site, peer, module, giver);
    match belongings.losses.is_empty() || is_forced {
        true => Ok(belongings),
        false => Err(format!("{}. Mend that, or go on with `--force`", belongings.losses.join(". Also, "))),
    }
}

fn plugin_of(site: &Site, peer: Peer, installation: &Installation) -> Option<Plugin> {
    Some(site.plugin(peer.name(), installation.executable.clone()?))
}

fn require_known(module: &str, ownership: &Ownership) -> Result<(), Failure> {
    let known: Vec<_> = ownership.modules.keys().map(String::as_str).collect();
    let message = match (Peer::with_module(module), nearest(module, known.iter().copied())) {
        _ if known.contains(&module) => return Ok(()),
        (Some(peer), _) => format!("only {peer} has the module `{module}`; those here are {}", known.join(", ")),
        (None, Some(nearest)) => format!("there is no module `{module}`; did you mean `{nearest}`?"),
        (None, None) => format!("there is no module `{module}`; the modules are {}", known.join(", ")),
    };
    Err(Failure::new(message))
}
