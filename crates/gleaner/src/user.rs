//! Taking on the plugin's user, groups and capabilities, so that a command sees what the plugin sees.

use std::ffi::CString;
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::{env, fs};

use gleaner_host::Launch;
use gleaner_host::ownership::Daemon;
use nix::unistd::{Gid, Uid, User, initgroups, setgid, setgroups, setuid};
use rustix::thread::{CapabilitySet, CapabilitySets, capabilities, set_capabilities, set_keep_capabilities};

use crate::console;

/// Whom the plugin runs as: the owner of its state directory.
struct Account {
    uid: Uid,
    gid: Gid,
    /// A container's user often has no entry.
    entry: Option<User>,
}

impl Account {
    fn of_plugin(launch: &Launch) -> Option<Self> {
        let directory = fs::metadata(launch.state_dir()).ok().filter(fs::Metadata::is_dir)?;
        let uid = Uid::from_raw(directory.uid());
        let entry = User::from_uid(uid).ok().flatten();
        Some(Self { uid, gid: entry.as_ref().map_or(Gid::from_raw(directory.gid()), |it| it.gid), entry })
    }

    fn name(&self) -> String {
        self.entry.as_ref().map_or_else(|| format!("user {}", self.uid), |entry| entry.name.clone())
    }

    /// Sets the real, effective and saved ids, so there is no way back. Programs that it starts get none of `kept`.
    fn assume(&self, kept: CapabilitySet) -> io::Result<()> {
        match &self.entry {
            Some(entry) => initgroups(&CString::new(&*entry.name)?, self.gid)?,
            None => setgroups(&[self.gid])?,
        }
        setgid(self.gid)?;
        set_keep_capabilities(true)?;
        setuid(self.uid)?;
        set_keep_capabilities(false)?;
        let sets = CapabilitySets { effective: kept, permitted: kept, inheritable: CapabilitySet::empty() };
        Ok(set_capabilities(None, sets)?)
    }
}

/// Run by root, becomes the owner of the plugin's state directory for good, and says so on standard error. It keeps
/// the capabilities that the installed plugin has, and gives `launch` that user's `HOME`.
///
/// Capabilities belong to a thread, so call it before any other has started.
pub(crate) fn become_plugin_user(launch: &mut Launch) -> io::Result<()> {
    let Some(account) = Account::of_plugin(launch).filter(|it| Uid::effective().is_root() && !it.uid.is_root()) else {
        return Ok(());
    };
    let (name, kept) = (account.name(), plugin_capabilities(launch) & capabilities(None)?.permitted);
    account.assume(kept).map_err(|cause| io::Error::other(format!("cannot switch to {name}: {cause}")))?;
    for variable in ["HOME", "USER", "LOGNAME"] {
        launch.env.remove(std::ffi::OsStr::new(variable));
    }
    if let Some(User { name, dir, .. }) = account.entry {
        launch.env.extend(
            [("HOME", dir.into()), ("USER", name.clone().into()), ("LOGNAME", name.into())]
                .map(|(variable, value)| (variable.into(), value)),
        );
    }
    let with = if kept.is_empty() { String::new() } else { format!(", with the plugin's {}", names(kept)) };
    say(&format!("Running as {name}, who owns {}{with}.", launch.state_dir().display()));
    Ok(())
}

/// Says on standard error if the plugin has rights that this process lacks, so that a result may not be the plugin's.
pub(crate) fn tell_of_difference(launch: &Launch) {
    let own = capabilities(None).map_or(CapabilitySet::empty(), |sets| sets.effective);
    let difference = match (Account::of_plugin(launch), plugin_capabilities(launch) - own) {
        (Some(account), _) if account.uid != Uid::effective() => format!("runs as {}", account.name()),
        (_, lacking) if !lacking.is_empty() => format!("has {}", names(lacking)),
        _ => return,
    };
    say(&format!("The plugin {difference}, so its results may differ. Run this as root to see what it sees."));
}

fn say(line: &str) {
    // With standard error gone, the command is still of use.
    writeln!(io::stderr(), "{}", console::inert(line)).ok();
}

/// Those of the plugin's executable, wherever that is installed. The copy on `PATH` has none.
fn plugin_capabilities(launch: &Launch) -> CapabilitySet {
    let installed =
        Daemon::read(launch).plugin_dirs.into_iter().map(|dir| dir.join(format!("{}.plugin", launch.plugin)));
    let Some(plugin) = installed.chain(env::current_exe()).find(|path| path.is_file()) else {
        return CapabilitySet::empty();
    };
    let mut attribute = [0; 24];
    let length = rustix::fs::getxattr(&plugin, "security.capability", &mut attribute[..]).unwrap_or_default();
    permitted_by(&attribute[..length])
}

/// The attribute is a version, then a permitted and an inheritable word for each half of the set, all little-endian.
fn permitted_by(attribute: &[u8]) -> CapabilitySet {
    let word = |index: usize| attribute.as_chunks().0.get(index).map_or(0, |&it| u64::from(u32::from_le_bytes(it)));
    CapabilitySet::from_bits_retain(word(1) | word(3) << 32)
}

fn names(set: CapabilitySet) -> String {
    set.iter_names().map(|(name, _)| format!("cap_{}", name.to_lowercase())).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_files_capabilities_are_read_from_its_attribute() {
        let attribute = [[1, 0, 0, 2], [4, 0x20, 0, 0], [0, 0x10, 0, 0], [0x80, 0, 0, 0], [0; 4]].concat();
        assert_eq!(names(permitted_by(&attribute)), "cap_dac_read_search, cap_net_raw, cap_bpf");
        assert!(permitted_by(&[]).is_empty());
    }
}
