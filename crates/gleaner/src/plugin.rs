//! The plugin itself: what runs when the daemon starts the executable.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::CommandFactory;
use gleaner_host::Launch;
use gleaner_sdk::Module;
use gleaner_sdk::config::nearest;

use crate::Cli;
use crate::identity::Places;

#[derive(Debug, clap::Args)]
pub(crate) struct Options {
    /// No job collects more often than once in this many seconds
    #[arg(value_name = "UPDATE_EVERY", default_value_t = 1, value_parser = interval)]
    min_update_every: u32,

    /// Run only this module, even if the main file switches it off
    #[arg(short, long = "modules", value_name = "NAME", default_value = "all")]
    module: String,

    /// Run only this job of that module; may be repeated
    #[arg(short, long = "job", value_name = "NAME")]
    jobs: Vec<String>,

    #[command(flatten)]
    places: Places,

    /// Also read the job files that match this pattern; may be repeated
    #[arg(short, long = "watch-path", value_name = "GLOB")]
    watch_paths: Vec<PathBuf>,

    /// Log everything
    #[arg(short, long)]
    debug: bool,

    /// Print the version
    #[arg(short, long)]
    version: bool,
}

/// A misspelt command lands here too.
fn interval(word: &str) -> Result<u32, String> {
    word.parse().map_err(|_| {
        let cli = Cli::command();
        let near = nearest(word, cli.get_subcommands().map(clap::Command::get_name));
        let hint = near.map(|name| format!("; did you mean `{name}`?")).unwrap_or_default();
        format!("expected a number of seconds, or a command as the first word{hint}")
    })
}

pub(crate) fn run(options: Options, modules: Vec<Module>) -> ExitCode {
    let launch = options.places.as_given();
    if options.version {
        let printed = writeln!(io::stdout(), "{}.plugin, version: {}", launch.plugin, launch.version);
        return if printed.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE };
    }
    let launch = Launch {
        min_update_every: options.min_update_every,
        module: Some(options.module).filter(|module| module != "all"),
        jobs: options.jobs,
        watch_paths: options.watch_paths,
        debug: options.debug,
        terminal: io::stdin().is_terminal() || io::stdout().is_terminal() || io::stderr().is_terminal(),
        ..launch
    };
    gleaner_host::run(&launch, modules)
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[test]
    fn the_daemon_puts_the_interval_before_the_flags() {
        let Options { min_update_every, module, jobs, .. } =
            Cli::parse_from("p 5 -m kiln -j a --job b".split(' ')).plugin;
        assert_eq!((min_update_every, &*module, jobs.len()), (5, "kiln", 2));
        assert!(Cli::try_parse_from(["p", "soon"]).is_err());
    }

    #[test]
    fn a_misspelt_command_gets_the_one_that_was_meant() {
        let message = Cli::try_parse_from(["p", "chek"]).unwrap_err().to_string();
        assert!(message.contains("did you mean `check`?"), "{message}");
    }
}
