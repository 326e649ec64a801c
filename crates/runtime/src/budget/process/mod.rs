//! The budget that all contexts of an owner share.

use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::{env, fs};

use super::meter::Amount;
use super::{Budget, Limit};
use crate::error::require;
use crate::{Context, Error, OwnerBuilder};

const VARIABLE: &str = "GLEANER_RUNTIME_MEMORY_LIMIT";

/// How much of the [memory limit](OwnerBuilder::memory_limit) goes to the process budget.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Share {
    /// All of it.
    All,
    /// This many bytes, which must be within the limit.
    Bytes(usize),
    /// A fraction of it, less some bytes.
    Fraction {
        /// Above 0, and at most 1.
        fraction: f64,
        /// The bytes to take off that.
        headroom: usize,
    },
}

impl Context {
    /// The process budget, which is the same for every context of an owner. Give each component a
    /// [`child`](Budget::child) of it.
    pub fn budget(&self) -> &Budget {
        &self.group.resources().budget
    }
}

impl OwnerBuilder {
    pub(crate) fn process_budget(&self) -> Result<Budget, Error> {
        let bytes = self.budget_bytes(|name| env::var_os(name), Path::new("/"))?;
        let limit = Limit::new().bytes(bytes.try_into().unwrap_or(usize::MAX));
        Budget::with_key_capacity("process", limit, self.key_capacity)
    }

    /// The size of the budget, given an environment and the root of a file system.
    fn budget_bytes(&self, environment: impl Fn(&str) -> Option<OsString>, root: &Path) -> Result<u64, Error> {
        let limit = match (self.memory_limit, environment(VARIABLE).filter(|value| !value.is_empty())) {
            (Some(bytes), _) => bytes as u64,
            (None, Some(value)) => {
                let bytes = value.to_string_lossy().trim().parse().unwrap_or(0);
                require(bytes > 0, &format!("`{VARIABLE}` must be a number of bytes above zero, not {value:?}"))?;
                bytes
            }
            (None, None) => cgroup_limit(root).or_else(|| physical_memory(root)).unwrap_or(Amount::MAX.bytes),
        };
        require(limit > 0, "`memory_limit` must not be zero")?;
        let bytes = match self.memory_share {
            Share::All => limit,
            Share::Bytes(bytes) => bytes as u64,
            Share::Fraction { fraction, headroom } => {
                require(fraction > 0.0 && fraction <= 1.0, "the fraction of `memory_share` must be in (0, 1]")?;
                ((limit as f64 * fraction) as u64).min(limit).saturating_sub(headroom as u64)
            }
        };
        require((1..=limit).contains(&bytes), &format!("`memory_share` must come to between 1 and {limit} bytes"))?;
        Ok(bytes.min(Amount::MAX.bytes))
    }
}

fn physical_memory(root: &Path) -> Option<u64> {
    let info = fs::read_to_string(root.join("proc/meminfo")).ok()?;
    let kibibytes = info.lines().find_map(|line| line.strip_prefix("MemTotal:")?.strip_suffix("kB"))?;
    kibibytes.trim().parse::<u64>().ok()?.checked_mul(1024)
}

// Finding the memory limit that Linux control groups put on this process. The formats are those of `cgroups(7)` and
// `proc_pid_mountinfo(5)`.

/// Version 1 writes "no limit" as a number close to `i64::MAX`.
const UNLIMITED: u64 = 1 << 62;

/// The tightest limit in view, in the file system at `root`.
fn cgroup_limit(root: &Path) -> Option<u64> {
    // One mount point with an odd name must not hide the others.
    let read = |path| fs::read(root.join(path)).map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).ok();
    let (groups, mounts) = (read("proc/self/cgroup")?, read("proc/self/mountinfo")?);
    let files = mounts.lines().filter_map(|mount| limit_files(mount, &groups)).flatten();
    let limits = files.filter_map(|file| fs::read_to_string(root.join(file)).ok()?.trim().parse().ok());
    limits.filter(|&bytes| bytes < UNLIMITED).min()
}

/// If `mount` shows a memory hierarchy, the limit files of our group and of the ancestors that it shows.
fn limit_files(mount: &str, groups: &str) -> Option<Vec<PathBuf>> {
    let (place, source) = mount.split_once(" - ")?;
    let lists = |list: &str, controller| list.split(',').any(|name| name == controller);
    let (controller, file) = match source.split(' ').collect::<Vec<_>>()[..] {
        ["cgroup2", ..] => ("", "memory.max"),
        ["cgroup", _, options] if lists(options, "memory") => ("memory", "memory.limit_in_bytes"),
        _ => return None,
    };
    let mut memberships = groups.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'));
    let (_, group) = memberships.find(|(controllers, _)| lists(controllers, controller))?;

    // A container's mount starts part of the way down the hierarchy, and may not show our group at all.
    let mut paths = place.split(' ').skip(3).map(unescape);
    let (top, mount_point) = (paths.next()?, paths.next()?);
    let group = Path::new(group).strip_prefix(top).ok()?;
    let is_shown = group.components().all(|part| part != Component::ParentDir);
    let mount_point = Path::new(mount_point.trim_start_matches('/'));
    is_shown.then(|| group.ancestors().map(|group| mount_point.join(group).join(file)).collect())
}

fn unescape(path: &str) -> String {
    path.replace(r"\040", " ").replace(r"\011", "\t").replace(r"\012", "\n").replace(r"\134", r"\")
}

#[cfg(test)]
mod tests;
