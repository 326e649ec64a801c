//! Puts the parts together, and takes them apart in time.

use std::collections::BTreeMap;
use std::error::Error;
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::os::fd::AsFd;
use std::process::ExitCode;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use gleaner_manager::{Manager, ModuleSpec, Settings};
use gleaner_runtime::{Clock, Context, Owner};
use gleaner_sdk::Module;
use gleaner_wire::control::DISABLE;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tracing::{debug, error, info, warn};

use crate::control::{Control, Ending, Mailbox, Message};
use crate::job::Jobs;
use crate::log::Log;
use crate::output::Output;
use crate::{Launch, files, input};

// Each is counted from the decision to stop. Five seconds after its own decision the daemon kills the plugin, and it
// never starts a killed plugin again.
const JOBS_END_WITHIN: Duration = Duration::from_millis(500);
const OUTPUT_ENDS_WITHIN: Duration = Duration::from_secs(3);
const LOG_ENDS_WITHIN: Duration = Duration::from_millis(3300);

/// Runs the plugin until it is told to stop.
///
/// It takes over the standard streams, the signals, the panic hook and the global `tracing` subscriber, so call it
/// once, from `main`, and return what it returns.
pub fn run(launch: &Launch, modules: Vec<Module>) -> ExitCode {
    start_and_run(launch, modules).unwrap_or_else(|cause| {
        // The log's own thread may be what could not start.
        eprintln!("level=error msg={:?} plugin={}", format!("cannot start: {cause}"), launch.plugin);
        ExitCode::FAILURE
    })
}

fn start_and_run(launch: &Launch, modules: Vec<Module>) -> Result<ExitCode, Box<dyn Error>> {
    let (mailbox, inbox) = Mailbox::new();
    let report_signals = input::catch_signals(mailbox.clone())?;
    let owner = Owner::builder("gleaner").current_thread().build()?;
    let root = owner.context();
    let log = Log::install(launch, &root)?;
    root.thread("signals", report_signals)?;
    raise_open_file_limit();
    let output = start_writer(launch, &root, mailbox.clone())?;

    let ending = serve(launch, modules, &root, &output, mailbox, &inbox)?;

    let began = Instant::now();
    // Closed before the jobs end, so that their charts are not made obsolete: the next process carries them on.
    output.close();
    let code = match ending {
        Ending::Asked(why) => {
            info!("stopping: {why}");
            ExitCode::SUCCESS
        }
        Ending::OutputFailed(cause) => {
            error!("stopping: cannot write to standard output: {cause}");
            ExitCode::FAILURE
        }
    };
    if !owner.shutdown_by(began + JOBS_END_WITHIN).is_ok_and(|report| report.is_healthy()) {
        warn!("some jobs did not end cleanly");
    }
    if !output.wait_until_written(began + OUTPUT_ENDS_WITHIN) {
        warn!("the daemon has not read the last of the output");
    }
    log.flush(began + LOG_ENDS_WITHIN);
    Ok(code)
}

fn serve(
    launch: &Launch,
    modules: Vec<Module>,
    root: &Context,
    output: &Output,
    mailbox: Mailbox,
    inbox: &Receiver<Message>,
) -> Result<Ending, Box<dyn Error>> {
    let mut modules: BTreeMap<_, _> = modules.into_iter().map(|module| (module.name(), module)).collect();
    let spec = |module: &Module| {
        (
            module.name().to_owned(),
            ModuleSpec { update_every: module.update_every(), is_single: false, has_functions: false },
        )
    };
    let mut loader = files::Loader::new(launch, modules.values().map(spec).collect()).guarded_by(root.clone());
    let files::Loaded { wishes, is_enabled: true, .. } = loader.load(true) else {
        output.send_now(DISABLE);
        return Ok(Ending::Asked("there is nothing to run"));
    };
    modules.retain(|name, _| wishes.modules.contains_key(*name));
    let names = modules.keys().copied().collect::<Vec<_>>().join(",");
    info!(version = launch.version, modules = names, jobs = wishes.jobs.len(), "starting");

    let settings = Settings {
        plugin: launch.plugin.clone(),
        modules: modules.values().map(spec).collect(),
        min_update_every: launch.min_update_every,
        dyncfg: launch.features().dyncfg,
        terminal: launch.terminal,
        seed: RandomState::new().hash_one(()),
    };
    let manager = Manager::start(Instant::now(), settings, wishes.jobs);
    let jobs = Jobs::new(launch, modules, root.runner("jobs")?, Clock::default(), mailbox.clone());
    let terminal = launch.terminal;
    root.thread("stdin", move || input::read_commands(io::stdin(), &mailbox, terminal))?;
    Ok(Control::new(manager, jobs, output.clone()).run(inbox))
}

fn start_writer(launch: &Launch, root: &Context, mailbox: Mailbox) -> Result<Output, Box<dyn Error>> {
    // The standard library's handle would search every frame for line breaks, and split it at the last one.
    let stdout = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    // With the usual 64 KiB, a large frame would take a pair of context switches for each such piece.
    #[cfg(target_os = "linux")]
    if let Err(cause) = rustix::pipe::fcntl_setpipe_size(&stdout, 1 << 20) {
        debug!("standard output keeps its size: {cause}");
    }
    let output = Output::new(Instant::now(), !launch.terminal);
    let writer = output.clone();
    root.thread("stdout", move || {
        if let Err(cause) = writer.write_to(stdout) {
            mailbox.send(Message::End(Ending::OutputFailed(cause)));
        }
    })?;
    Ok(output)
}

/// Every job keeps a connection, and the limit that is inherited is often 1,024.
fn raise_open_file_limit() {
    let maximum = getrlimit(Resource::Nofile).maximum;
    if let Err(cause) = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }) {
        debug!("cannot raise the limit on open files: {cause}");
    }
}
