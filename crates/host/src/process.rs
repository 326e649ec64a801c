//! Puts the parts together, and takes them apart in time.

use std::error::Error;
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::os::fd::AsFd;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant};

use gleaner_manager::{Exit, Manager, ModuleSpec, Settings, Wishes};
use gleaner_runtime::lifecycle::{self, Lifecycle, Monitor, Reaction, Role};
use gleaner_runtime::{Clock, Context, Owner, TaskSpec};
use gleaner_sdk::Module;
use gleaner_wire::control::DISABLE;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tracing::{debug, error, info, warn};

use crate::control::{Control, Hands};
use crate::files::{Loaded, Loader, Watcher};
use crate::job::{Jobs, Modules};
use crate::log::Log;
use crate::mailbox::{Ending, Mailbox, Message};
use crate::output::Output;
use crate::overview::Overview;
use crate::run::Run;
use crate::status::{self, Reporter};
use crate::worked::Worked;
use crate::{Launch, input};

/// Five seconds after its decision to stop, the daemon kills the plugin, and it never starts a killed plugin again.
const ENDS_WITHIN: Duration = Duration::from_millis(3400);
/// How much of that the jobs must leave for the output, and the output for the log.
const FOR_OUTPUT: Duration = Duration::from_millis(2900);
const FOR_LOG: Duration = Duration::from_millis(300);

/// What lasts as long as the process.
struct Process<'a> {
    launch: &'a Launch,
    root: Context,
    lifecycle: Lifecycle,
    /// Of the threads without which there is no point in going on.
    monitor: Monitor,
    mailbox: Mailbox,
    output: Output,
}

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
    let owner = Owner::builder("gleaner").current_thread().build()?;
    let root = owner.context();
    let settings = lifecycle::Settings { shutdown_timeout: ENDS_WITHIN, serve_drain: false, ..Default::default() };
    let lifecycle = Lifecycle::new(settings)?;
    lifecycle.listen_for_signals(&root)?;
    let log = Log::install(launch, &root)?;
    raise_open_file_limit();
    let (monitor, mailbox) = (lifecycle.monitor(Reaction::ShutDown), Mailbox::new(root.budget())?);
    let output = Output::new(Instant::now(), !launch.terminal);
    let process = Process { launch, root, lifecycle, monitor, mailbox, output };
    start_writer(&process)?;
    crate::health::serve(launch, &process.root, &process.lifecycle, &process.mailbox);

    let ending = owner.block_on(serve(&process, modules))?;

    let deadline = process.lifecycle.request_shutdown(lifecycle::Reason::Internal).deadline.instant().into_std();
    // Closed before the jobs end, so that their charts are not made obsolete: the next process carries them on.
    process.output.close();
    let code = explain(ending, &process.monitor);
    if !owner.shutdown_by(deadline - FOR_OUTPUT).is_ok_and(|report| report.is_healthy()) {
        warn!("some jobs did not end cleanly");
    }
    if !process.output.wait_until_written(deadline - FOR_LOG) {
        warn!("the daemon has not read the last of the output");
    }
    log.flush(deadline);
    Ok(code)
}

/// Logs why the process ends, and gives its status.
fn explain(ending: Option<Ending>, monitor: &Monitor) -> ExitCode {
    let why = match (monitor.take_failure(), ending) {
        (Some(failure), _) => Err(format!("the thread for {} has failed", failure.name)),
        (None, Some(Ending::OutputFailed(cause))) => Err(format!("cannot write to standard output: {cause}")),
        (None, Some(Ending::Decided(Exit::Dirty(why)))) => Err(why),
        (None, Some(Ending::Decided(Exit::Fresh(why)))) => Ok(format!("{why}; the daemon will start a fresh process")),
        (None, Some(Ending::Asked(why))) => Ok(why.to_owned()),
        (None, None) => Ok("SIGINT or SIGTERM".to_owned()),
    };
    match &why {
        Ok(why) => info!("stopping: {why}"),
        Err(why) => error!("stopping: {why}"),
    }
    if why.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

async fn serve(process: &Process<'_>, modules: Vec<Module>) -> Result<Option<Ending>, Box<dyn Error>> {
    let Process { launch, root, lifecycle, monitor, mailbox, output } = process;
    let (watcher, files) = Watcher::new()?;
    root.spawn(TaskSpec::new("hangups").drop_on_cancel(), input::catch_hangups(files)?)?;
    let modules = by_name(modules);
    let mut loader = loader(launch, &modules).guarded_by(root.clone()).keeping_notes();
    let Loaded { wishes, defined, is_enabled: true, problems, .. } = loader.load(true) else {
        output.send_now(DISABLE);
        return Ok(Some(Ending::Asked("there is nothing to run")));
    };
    let (manager, mut hands) = assemble(launch, root, modules, wishes, mailbox, output).await?;
    let reporter = Reporter::new(mailbox.clone(), root);
    hands.jobs.serve_plugin(status::functions(&launch.plugin, reporter.clone()));
    status::listen(launch, root, reporter)?;

    let ([changes, calls], terminal) = ([(); 2].map(|()| mailbox.clone()), launch.terminal);
    monitor.thread(root, Role::Service, "files", move || watcher.run(loader, |it| changes.send(Message::Files(it))))?;
    monitor.thread(root, Role::Worker, "stdin", move || input::read_commands(io::stdin(), &calls, terminal))?;
    Ok(Control::new(manager, hands, mailbox.clone()).knowing(defined, problems).run(lifecycle).await)
}

pub(crate) fn by_name(modules: Vec<Module>) -> Modules {
    modules.into_iter().map(|module| (module.name().to_owned(), module)).collect()
}

pub(crate) fn loader(launch: &Launch, modules: &Modules) -> Loader {
    let stock_jobs = modules.iter().filter_map(|(name, module)| Some((name.clone(), module.stock_jobs()?))).collect();
    let shipped = modules.values().filter(|module| module.is_definition()).map(Module::name);
    let specs = modules.iter().map(|(name, module)| (name.clone(), describe(module)));
    Loader::new(launch, specs.collect()).with_stock_jobs(stock_jobs).with_shipped(shipped)
}

/// What the control loop works with, in the plugin and in a rehearsal.
pub(crate) async fn assemble(
    launch: &Launch,
    root: &Context,
    modules: Modules,
    wishes: Wishes,
    mailbox: &Mailbox,
    output: &Output,
) -> Result<(Manager, Hands), Box<dyn Error>> {
    let names: Vec<_> = wishes.modules.keys().map(String::as_str).collect();
    info!(version = launch.version, modules = names.join(","), jobs = wishes.jobs.len(), "starting");

    let stalls = mailbox.clone();
    let runner = root.runner_with("jobs", move |stall| stalls.send(Message::Stall(stall.clone())))?;
    let mut jobs = Jobs::new(Arc::new(Launch::clone(launch)), modules, runner, Clock::default(), mailbox.clone());
    names.into_iter().for_each(|module| jobs.serve_module(module));
    let (worked, known) = Worked::open(launch, root).await?;
    let has_daemon = !launch.terminal && !launch.is_rehearsal;
    let run = Run::start(root, mailbox.clone(), has_daemon.then(|| Overview::new(launch, output)))?;
    let manager = Manager::start(Instant::now(), settings(launch), known, wishes);
    Ok((manager, Hands { jobs, output: output.clone(), worked, run }))
}

pub(crate) fn describe(module: &Module) -> ModuleSpec {
    let (update_every, is_single, has_functions) = (module.update_every(), module.is_single(), module.has_functions());
    ModuleSpec { update_every, is_single, has_functions, ..ModuleSpec::default() }
}

fn settings(launch: &Launch) -> Settings {
    Settings {
        plugin: launch.plugin.clone(),
        min_update_every: launch.min_update_every,
        features: launch.features(),
        terminal: launch.terminal,
        seed: RandomState::new().hash_one(()),
    }
}

fn start_writer(Process { root, monitor, mailbox, output, .. }: &Process<'_>) -> Result<(), Box<dyn Error>> {
    // The standard library's handle would search every frame for line breaks, and split it at the last one.
    let stdout = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    // With the usual 64 KiB, a large frame would take a pair of context switches for each such piece.
    if let Err(cause) = rustix::pipe::fcntl_setpipe_size(&stdout, 1 << 20) {
        debug!("standard output keeps its size: {cause}");
    }
    let (writer, mailbox) = (output.clone(), mailbox.clone());
    monitor.thread(root, Role::Worker, "stdout", move || {
        if let Err(cause) = writer.write_to(stdout) {
            mailbox.send(Message::End(Ending::OutputFailed(cause)));
        }
    })?;
    Ok(())
}

/// Every job keeps a connection, and the limit that is inherited is often 1,024.
pub(crate) fn raise_open_file_limit() {
    let maximum = getrlimit(Resource::Nofile).maximum;
    if let Err(cause) = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }) {
        debug!("cannot raise the limit on open files: {cause}");
    }
}
