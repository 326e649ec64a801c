//! The plugin itself: what runs when the daemon starts the executable.

use std::env;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use gleaner_host::Launch;
use gleaner_sdk::Module;

use crate::VERSION;

#[derive(Debug, clap::Args)]
pub(crate) struct Options {
    /// No job collects more often than once in this many seconds
    #[arg(value_name = "UPDATE_EVERY", default_value_t = 1)]
    min_update_every: u32,

    /// Run only this module, even if the main file switches it off
    #[arg(short, long = "modules", value_name = "NAME", default_value = "all")]
    module: String,

    /// Run only this job of that module; may be repeated
    #[arg(short, long = "job", value_name = "NAME")]
    jobs: Vec<String>,

    /// Search this directory for configuration first; may be repeated
    #[arg(short, long = "config-dir", value_name = "DIR")]
    config_dirs: Vec<PathBuf>,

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

pub(crate) fn run(options: Options, modules: Vec<Module>) -> ExitCode {
    let executable = env::current_exe().unwrap_or_default();
    let plugin = name_of(&executable);
    if options.version {
        let printed = writeln!(io::stdout(), "{plugin}.plugin, version: {VERSION}");
        return if printed.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE };
    }
    let launch = Launch {
        plugin,
        version: VERSION.to_owned(),
        exe_dir: executable.parent().map(Path::to_owned).unwrap_or_default(),
        min_update_every: options.min_update_every,
        module: Some(options.module).filter(|module| module != "all"),
        jobs: options.jobs,
        config_dirs: options.config_dirs,
        watch_paths: options.watch_paths,
        debug: options.debug,
        terminal: io::stdin().is_terminal() || io::stdout().is_terminal() || io::stderr().is_terminal(),
        env: env::vars_os().collect(),
    };
    gleaner_host::run(&launch, modules)
}

/// The name goes into ids, where white space or a quote would make the daemon stop the plugin.
fn name_of(executable: &Path) -> String {
    let file = executable.file_name().unwrap_or_default().to_string_lossy();
    let is_unsafe = |c: char| c.is_whitespace() || c.is_control() || matches!(c, '=' | '\'' | '"' | '\\');
    match file.strip_suffix(".plugin").unwrap_or(&file) {
        "" => "gleaner".to_owned(),
        "godplugin" => "go.d".to_owned(),
        name => name.replace(is_unsafe, "_"),
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;
    use crate::Cli;

    #[test]
    fn the_file_gives_the_name() {
        let cases =
            [("/x/go.d.plugin", "go.d"), ("target/gleaner", "gleaner"), ("it's a.plugin", "it_s_a"), ("", "gleaner")];
        for (path, want) in cases {
            assert_eq!(name_of(Path::new(path)), want);
        }
    }

    #[test]
    fn the_daemon_puts_the_interval_before_the_flags() {
        let Options { min_update_every, module, jobs, .. } =
            Cli::parse_from("p 5 -m kiln -j a --job b".split(' ')).plugin;
        assert_eq!((min_update_every, &*module, jobs.len()), (5, "kiln", 2));
        assert!(Cli::try_parse_from(["p", "soon"]).is_err());
    }
}
