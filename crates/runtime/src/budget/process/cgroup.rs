//! Finding the memory limit that Linux control groups put on this process. The formats are those of `cgroups(7)` and
//! `proc_pid_mountinfo(5)`.

use std::fs;
use std::path::{Component, Path, PathBuf};

/// Version 1 writes "no limit" as a number close to `i64::MAX`.
const UNLIMITED: u64 = 1 << 62;

/// The tightest limit in view, in the file system at `root`.
pub(super) fn memory_limit(root: &Path) -> Option<u64> {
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
