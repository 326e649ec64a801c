//! `gleaner status`: what the running plugin is doing, and why a job has no chart.
//!
//! The plugin always sends its whole report. [`selection`] narrows that to what was asked about, and [`table`] or
//! [`story`] writes it on a [`page`].

pub(crate) mod page;
mod selection;
pub(crate) mod story;
pub(crate) mod table;
#[cfg(test)]
mod tests;
mod unanswered;

use std::io::{self, Write};
use std::process::ExitCode;

use gleaner_host::status::{self, Report, State};

use self::page::Page;
use self::selection::Selection;
#[cfg(feature = "top")]
pub(crate) use self::selection::why_absent;
use crate::console::{self, Tone};
use crate::identity::Places;

const AFTER_HELP: &str = "\
Examples:
  gleaner status              Every job, and whatever keeps one from running
  gleaner status nginx_local  The whole story of one job
  gleaner status --json       The same for a script

Exit status:
  0  All is well
  1  Something has failed, or JOB does not run
  2  The command line is wrong
  3  The plugin is not running
  4  The plugin cannot be asked";

#[derive(Debug, clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Options {
    /// A job, as `nginx_local`, `nginx:local` or `local`, or a module
    #[arg(value_parser = crate::job_name)]
    job: Option<String>,

    /// Also list the guesses: stock and discovered jobs that have never worked
    #[arg(short, long)]
    all: bool,

    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(options: &Options) -> ExitCode {
    let launch = Places::default().as_given();
    let socket = status::socket_of(&launch);
    let report = match status::ask(&socket) {
        Ok(report) => report,
        Err(why) => {
            let (code, lines) = unanswered::explain(&why, &launch, &socket);
            // With standard error gone too, the status is all that can be said.
            lines.iter().try_for_each(|line| writeln!(io::stderr(), "{}", console::inert(line))).ok();
            return code.into();
        }
    };
    let mut page = Page::of_stdout();
    let (report, is_well) = tell(report, options, &mut page);
    match if options.json { console::print_json(&report) } else { console::print(page.text()) } {
        Ok(()) if is_well => ExitCode::SUCCESS,
        Ok(()) => ExitCode::FAILURE,
        Err(cause) => crate::fail(&format!("error: cannot write the report: {cause}")),
    }
}

/// Returns the part of the report that was asked about, and whether all is well with that.
fn tell(report: Report, Options { job, all, .. }: &Options, page: &mut Page) -> (Report, bool) {
    if report.is_reloading {
        page.paragraph(Tone::Doubtful, "note", "the plugin is reloading; ask again in a moment");
    }
    let Some(word) = job else {
        table::whole(&report, *all, page);
        table::process(&report, page);
        let is_well = !report.has_error();
        return (report, is_well);
    };
    let Selection { report, absence } = Selection::of(report, word);
    match &report.jobs[..] {
        [job] => {
            story::tell(job, page);
            table::troubles(&report, true, page);
        }
        [] => {
            page.paragraph(Tone::Bad, "error", &absence);
            table::troubles(&report, true, page);
        }
        _ => table::whole(&report, true, page),
    }
    let is_well = !report.has_error() && report.jobs.iter().any(|job| job.state == State::Running);
    (report, is_well)
}
