//! Which plugins the daemon starts, and from where.

use std::path::PathBuf;

use gleaner_config::{DaemonFile, Peer, read_file, usual_place};

use crate::Launch;

/// Where Netdata's own packages put plugins, and where Debian's do.
const USUAL_DIRS: [&str; 2] = ["usr/libexec/netdata/plugins.d", "usr/lib/netdata/plugins.d"];

/// What the daemon goes by until it is restarted.
#[derive(Clone, Debug, Default)]
pub struct Daemon {
    /// Its `netdata.conf`. One that cannot be read counts as empty.
    pub file: DaemonFile,
    /// Where it looks for plugins, in order. They need not exist.
    pub plugin_dirs: Vec<PathBuf>,
}

impl Daemon {
    /// Takes the directories from the daemon's variables, else from its file, else from the usual places. It blocks.
    pub fn read(launch: &Launch) -> Self {
        let roots = launch.roots();
        let bytes = roots.iter().find_map(|root| read_file(&root.join("netdata.conf")).ok());
        let file = DaemonFile::parse(&bytes.unwrap_or_default());
        let custom = || roots.user().map(|root| root.join("custom-plugins.d"));
        let first = launch.location("NETDATA_PLUGINS_DIR").filter(|dir| !dir.is_empty()).map(PathBuf::from);
        let plugin_dirs = match (first, launch.variable("NETDATA_USER_PLUGINS_DIRS"), file.plugin_dirs()) {
            // The daemon joins them with spaces, which a single one may hold as well.
            (Some(first), Some(rest), _) => {
                let rest = rest.split(" /").enumerate().filter(|(_, dir)| !dir.is_empty());
                let rest = rest.map(|(place, dir)| if place == 0 { dir.into() } else { format!("/{dir}").into() });
                [first].into_iter().chain(rest).collect()
            }
            (Some(first), None, _) => [first].into_iter().chain(custom()).collect(),
            (None, _, written) if !written.is_empty() => written,
            (None, ..) => USUAL_DIRS.iter().map(|dir| usual_place(&launch.exe_dir, dir)).chain(custom()).collect(),
        };
        Self { file, plugin_dirs }
    }

    /// The paths at which it would find `peer`.
    pub(crate) fn places_of(&self, peer: Peer) -> impl Iterator<Item = PathBuf> {
        self.plugin_dirs.iter().map(move |dir| dir.join(format!("{peer}.plugin")))
    }
}
