//! Which plugin this executable is, and where its files are.

use std::env;
use std::path::{Path, PathBuf};

use gleaner_host::Launch;

use crate::VERSION;

/// The arguments that the plugin and every command share.
#[derive(Debug, Default, clap::Args)]
pub(crate) struct Places {
    /// Search this directory for configuration first; may be repeated
    #[arg(short, long = "config-dir", value_name = "DIR")]
    config_dirs: Vec<PathBuf>,
}

impl Places {
    /// What the daemon would start this executable with, so that a command sees what the plugin sees. Directories on
    /// the command line take the place of the plugin's `command options`.
    pub(crate) fn launch(&self) -> Launch {
        if self.config_dirs.is_empty() { self.as_given().with_command_options() } else { self.as_given() }
    }

    /// What this process was started with.
    pub(crate) fn as_given(&self) -> Launch {
        let executable = env::current_exe().unwrap_or_default();
        Launch {
            plugin: name_of(&executable),
            version: VERSION.to_owned(),
            exe_dir: executable.parent().map(Path::to_owned).unwrap_or_default(),
            min_update_every: 1,
            config_dirs: self.config_dirs.clone(),
            env: env::vars_os().collect(),
            ..Launch::default()
        }
    }
}

/// The command as the user has typed it, for messages that say what to run next.
pub(crate) fn typed() -> String {
    env::args_os().next().unwrap_or_default().to_string_lossy().into_owned()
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
    use super::*;

    #[test]
    fn the_file_gives_the_name() {
        let cases =
            [("/x/go.d.plugin", "go.d"), ("target/gleaner", "gleaner"), ("it's a.plugin", "it_s_a"), ("", "gleaner")];
        for (path, want) in cases {
            assert_eq!(name_of(Path::new(path)), want);
        }
    }
}
