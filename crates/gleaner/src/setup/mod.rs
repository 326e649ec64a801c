//! `install`, `take`, `release` and `uninstall`.
//!
//! Each looks at the [`Site`] and makes a [`Plan`], which is shown and then carried out. Planning changes nothing, and
//! makes every refusal that can be foreseen.

mod belongings;
mod disk;
mod install;
mod main_file;
mod moves;
mod plan;
mod privileges;
mod record;
mod running;
mod show;
mod site;
mod switches;
#[cfg(test)]
mod tests;
mod text;
mod xattr;

use std::env;
use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use gleaner_host::definitions::Repertoire;
use gleaner_sdk::Module;

use self::plan::Plan;
use self::show::{Report, Shown};
use self::site::Site;
use crate::console::{self, Palette, inert};
use crate::identity::{self, Places};

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Put this executable where Netdata starts it, or upgrade the one that is there
    #[command(after_help = "Examples:\n  sudo gleaner install\n  sudo gleaner install --no-capabilities --dry-run")]
    Install {
        #[command(flatten)]
        wishes: install::Wishes,
        #[command(flatten)]
        common: Common,
    },
    /// Move modules over from go.d, with their jobs and history
    #[command(after_help = "Examples:\n  sudo gleaner take prometheus nginx\n  sudo gleaner take --all --dry-run")]
    Take {
        #[command(flatten)]
        choice: Choice,
        /// Move a module even if some of its jobs would stop
        #[arg(long)]
        force: bool,
    },
    /// Give modules back to go.d
    #[command(after_help = "Examples:\n  sudo gleaner release nginx\n  sudo gleaner release --all")]
    Release(Choice),
    /// Release every module, and remove what was installed
    #[command(after_help = "Examples:\n  sudo gleaner uninstall --dry-run\n  sudo gleaner uninstall")]
    Uninstall(Common),
}

#[derive(Debug, clap::Args)]
pub(crate) struct Choice {
    /// The modules to move
    #[arg(value_name = "MODULE", required_unless_present = "all")]
    modules: Vec<String>,

    /// Move every module that can be moved
    #[arg(long, conflicts_with = "modules")]
    all: bool,

    #[command(flatten)]
    common: Common,
}

#[derive(Debug, clap::Args)]
pub(crate) struct Common {
    /// Show what would change, and change nothing
    #[arg(short = 'n', long)]
    dry_run: bool,

    /// Report in JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    places: Places,
}

/// Why a command stops, and what to do about it.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Failure(String);

impl Failure {
    fn new(message: impl Display) -> Self {
        Self(message.to_string())
    }

    fn at(path: &Path, line: Option<u32>, cause: impl Display) -> Self {
        let line = line.map(|line| format!(":{line}")).unwrap_or_default();
        Self(format!("{}{line}: {cause}", path.display()))
    }
}

impl Command {
    pub(crate) fn run(&self, modules: Vec<Module>) -> ExitCode {
        let Common { dry_run, json, .. } = *self.common();
        let mut report = Report { dry_run, ..Report::default() };
        let outcome = self.carry_out(modules, &mut report);
        report.error = outcome.err().map(|failure| match report.changed {
            true => format!("{failure}. Some steps are done; run the command again to finish"),
            false => failure.to_string(),
        });
        let printed = match &report.error {
            _ if json => console::print_json(&report),
            Some(error) => writeln!(io::stderr(), "error: {}", inert(error)),
            None => console::print(&report.closing(Palette::of_stdout())),
        };
        if report.error.is_none() && printed.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }

    fn common(&self) -> &Common {
        match self {
            Self::Install { common, .. } | Self::Uninstall(common) => common,
            Self::Take { choice, .. } | Self::Release(choice) => &choice.common,
        }
    }

    fn carry_out(&self, built_in: Vec<Module>, report: &mut Report) -> Result<(), Failure> {
        let Common { dry_run, json, places } = self.common();
        let launch = places.launch();
        let Repertoire { modules, .. } = Repertoire::read(&launch, built_in);
        let site = Site::new(launch, &modules, identity::typed());
        let _lock = if *dry_run { None } else { site.lock()? };
        let Plan { steps, modules, notes, next } = self.plan(&site)?;
        (report.modules, report.notes, report.next) = (modules, notes, next);
        report.steps = steps.iter().map(Shown::of).collect();
        if !json {
            console::print(&report.opening(Palette::of_stdout())).map_err(Failure::new)?;
        }
        for (step, shown) in steps.iter().zip(&mut report.steps).filter(|_| !dry_run) {
            report.notes.extend(step.apply()?);
            (shown.done, report.changed) = (true, true);
        }
        Ok(())
    }

    fn plan(&self, site: &Site) -> Result<Plan, Failure> {
        match self {
            Self::Install { wishes, .. } => {
                let executable = env::current_exe().map_err(|cause| Failure::new(format!("no executable: {cause}")))?;
                install::install(site, &executable, wishes)
            }
            Self::Take { choice, force } => moves::take(site, choice.names(), *force),
            Self::Release(choice) => moves::release(site, choice.names()),
            Self::Uninstall(_) => install::uninstall(site),
        }
    }
}

impl Choice {
    /// `None` stands for all.
    fn names(&self) -> Option<&[String]> {
        (!self.all).then_some(&self.modules)
    }
}
