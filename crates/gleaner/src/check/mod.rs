//! `gleaner check`: what is wrong with the configuration, and with `--probe` what each job makes of its target.

mod probe;
mod results;
mod text;

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use gleaner_host::check::Review;
use gleaner_host::{Choice, Severity};
use gleaner_sdk::Module;
use serde::Serialize;

use self::probe::Probe;
use crate::console;
use crate::identity::Places;
use crate::status::page::Page;
use crate::user;

const EXAMPLES: &str = "\
Examples:
  gleaner check                      Read every file, and contact nothing
  gleaner check -c ./staging         The same for files that are not deployed yet
  sudo gleaner check --probe nginx   Also collect once from each job of one module

The exit status is 1 after an error, a warning or a job that fails, 2 for a wrong command line, and otherwise 0.";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Options {
    /// Only these modules or jobs, such as `nginx` or `nginx_edge`
    #[arg(value_name = "MODULE|JOB", value_parser = crate::job_name)]
    only: Vec<String>,

    /// Also build each job and collect once; root first becomes the plugin's user
    #[arg(long)]
    probe: bool,

    /// How long the probe waits for its results
    #[arg(long, value_name = "SECONDS", default_value_t = 30, requires = "probe", value_parser = clap::value_parser!(u16).range(1..))]
    timeout: u16,

    /// Exit with 0 if there are warnings and no error
    #[arg(long)]
    allow_warnings: bool,

    /// Print the report as JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    places: Places,

    /// Also read the job files that match this pattern; may be repeated
    #[arg(short, long = "watch-path", value_name = "GLOB")]
    watch_paths: Vec<PathBuf>,
}

/// All that is printed.
#[derive(Serialize)]
struct Verdict {
    /// Whether the exit status is 0.
    ok: bool,
    errors: usize,
    warnings: usize,
    #[serde(flatten)]
    review: Review,
    #[serde(skip_serializing_if = "Option::is_none")]
    probe: Option<Probe>,
}

pub(crate) fn run(options: Options, modules: Vec<Module>) -> ExitCode {
    match check(options, modules) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(cause) => crate::fail(&format!("error: {}", console::inert(&cause.to_string()))),
    }
}

fn check(options: Options, modules: Vec<Module>) -> Result<bool, Box<dyn Error>> {
    let mut launch = options.places.launch();
    launch.watch_paths.extend(options.watch_paths);
    if options.probe {
        user::become_plugin_user(&mut launch)?;
        user::tell_of_difference(&launch);
    }
    let (only, limit) = (Choice(options.only), Duration::from_secs(options.timeout.into()));
    let review = Review::of(&launch, modules.clone(), &only)?;
    let probe = options.probe.then(|| probe::run(&launch, modules, &only, limit)).transpose()?;
    let [errors, warnings] = [Severity::Error, Severity::Warning].map(|severity| review.count(severity));
    let ok =
        errors == 0 && (warnings == 0 || options.allow_warnings) && probe.as_ref().is_none_or(|it| it.failures == 0);
    let verdict = Verdict { ok, errors, warnings, review, probe };
    if options.json {
        console::print_json(&verdict)?;
    } else {
        let mut page = Page::of_stdout();
        text::tell(&verdict, &only, &mut page);
        console::print(page.text())?;
    }
    Ok(verdict.ok)
}
