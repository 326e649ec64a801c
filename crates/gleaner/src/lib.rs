//! A Netdata collector plugin that does the job of go.d.plugin for a fraction of the cost.
//!
//! The executable is only a call of [`main`], so a plugin with collectors of your own is just as short:
//!
//! ```no_run
//! # fn my_modules() -> Vec<gleaner::sdk::Module> { Vec::new() }
//! fn main() -> std::process::ExitCode {
//!     let mut modules = gleaner::collectors::all();
//!     modules.extend(my_modules());
//!     gleaner::main(modules)
//! }
//! ```
//!
//! The executable's file name, less `.plugin`, is the plugin's name, and selects its configuration files.

mod plugin;

use std::process::ExitCode;

use clap::Parser;
pub use gleaner_collectors as collectors;
pub use gleaner_sdk as sdk;

/// A collector plugin for the Netdata monitoring agent.
#[derive(Debug, Parser)]
#[command(disable_version_flag = true)]
struct Cli {
    #[command(flatten)]
    plugin: plugin::Options,
}

/// Reads the command line and runs the plugin with these modules. Of two with the same name, the later is used.
///
/// It takes over the standard streams and the signals, so call it from `main` and return what it returns.
pub fn main(modules: Vec<sdk::Module>) -> ExitCode {
    match Cli::try_parse() {
        Ok(cli) => plugin::run(cli.plugin, modules),
        // A request for help arrives as an error too.
        Err(usage) if usage.print().is_ok() && !usage.use_stderr() => ExitCode::SUCCESS,
        Err(_) => ExitCode::FAILURE,
    }
}
