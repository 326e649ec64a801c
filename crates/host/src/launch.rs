//! How the plugin was started.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use gleaner_config::{Roots, usual_place};
use gleaner_wire::Features;

use crate::ownership::Daemon;

/// All that a run depends on, apart from its modules and its files.
#[derive(Clone, Default)]
pub struct Launch {
    /// The plugin's name, which selects its files and starts its ids. It must hold no white space, `=` or quote.
    pub plugin: String,
    /// The plugin's version.
    pub version: String,
    /// The directory of the executable, from which an installation's configuration can be found.
    pub exe_dir: PathBuf,
    /// No job collects more often than once in this many seconds.
    pub min_update_every: u32,
    /// The only module to run, whether or not the main file switches it on.
    pub module: Option<String>,
    /// The only jobs of that module to run. Empty means all.
    pub jobs: Vec<String>,
    /// Directories to search before the usual ones.
    pub config_dirs: Vec<PathBuf>,
    /// Globs of further job files.
    pub watch_paths: Vec<PathBuf>,
    /// Whether to log everything.
    pub debug: bool,
    /// Whether a person is watching instead of a daemon.
    pub terminal: bool,
    /// Whether this is a [`Rehearsal`](crate::Rehearsal), which sets it. State is then read and never written.
    pub is_rehearsal: bool,
    /// Whether, in a rehearsal, each job rests after its first result.
    pub collects_once: bool,
    /// The environment variables.
    pub env: BTreeMap<OsString, OsString>,
}

impl Launch {
    /// Adds the places that `netdata.conf` has among the plugin's `command options`, so that a command reads the files
    /// that the plugin does. It blocks.
    #[must_use]
    pub fn with_command_options(self) -> Self {
        let (file, roots) = (Daemon::read(&self).file, self.roots());
        // The daemon starts its plugins there.
        let start = roots.user().last().unwrap_or(roots.stock());
        let placed = |paths: Vec<PathBuf>| Vec::from_iter(paths.iter().map(|path| start.join(path)));
        let mut config_dirs = placed(file.config_dirs(&self.plugin));
        config_dirs.extend(roots.user().map(PathBuf::from));
        Self { config_dirs, watch_paths: placed(file.watch_paths(&self.plugin)), ..self }
    }

    /// The value of an environment variable.
    pub fn variable(&self, name: &str) -> Option<String> {
        self.env.get(&OsString::from(name)).map(|value| value.to_string_lossy().into_owned())
    }

    pub(crate) fn features(&self) -> Features {
        Features::of(self.variable("NETDATA_VERSION").filter(|_| !self.is_rehearsal).as_deref())
    }

    pub(crate) fn in_kubernetes(&self) -> bool {
        let is_set = |name| self.variable(name).is_some_and(|value| !value.is_empty());
        is_set("KUBERNETES_SERVICE_HOST") && is_set("KUBERNETES_SERVICE_PORT")
    }

    /// The directory in which the daemon and its plugins keep what they store. It may not exist.
    pub fn state_dir(&self) -> PathBuf {
        let given = self.location("NETDATA_LIB_DIR").filter(|path| !path.is_empty());
        given.map_or_else(|| usual_place(&self.exe_dir, "var/lib/netdata"), PathBuf::from)
    }

    /// Whether a daemon has named that, so that the plugin may write there.
    pub(crate) fn is_given_state_dir(&self) -> bool {
        self.location("NETDATA_LIB_DIR").is_some_and(|path| !path.is_empty())
    }

    /// The directories that hold configuration.
    pub fn roots(&self) -> Roots {
        Roots::new(&self.config_dirs, &self.exe_dir, |name| self.location(name))
    }

    /// Those from the command line, then the one from the environment.
    pub(crate) fn all_watch_paths(&self) -> impl Iterator<Item = PathBuf> {
        let paths = self.watch_paths.iter().cloned();
        let paths = paths.chain(self.location("NETDATA_PLUGINS_GOD_WATCH_PATH").map(PathBuf::from));
        paths.filter(|path| !path.as_os_str().is_empty())
    }

    /// A variable that says where files are. On a terminal the daemon's are ignored, as by Netdata's own plugins.
    pub(crate) fn location(&self, name: &str) -> Option<OsString> {
        self.env.get(&OsString::from(name)).filter(|_| !(self.terminal && name.starts_with("NETDATA_"))).cloned()
    }
}
