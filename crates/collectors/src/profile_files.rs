//! Finding the profiles in a folder.

use std::collections::HashSet;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use gleaner_sdk::Flaw;

/// In the order of their paths, down to `depth` folders below this one. It need not exist.
///
/// A folder is read once, however many links lead to it. With a `depth` of 0, folders within it are no mistake.
pub(crate) fn yaml_files(folder: &Path, depth: usize, report: &mut dyn FnMut(Flaw)) -> Vec<PathBuf> {
    let (mut files, mut seen) = (Vec::new(), HashSet::new());
    let mut pending = vec![(folder.to_owned(), 0)];
    while let Some((path, level)) = pending.pop() {
        let ending = path.extension().unwrap_or_default();
        if level > 0 && (ending.eq_ignore_ascii_case("yaml") || ending.eq_ignore_ascii_case("yml")) {
            files.push(path);
        } else if level == 0 || depth > 0 && path.is_dir() {
            match unseen_entries(&path, &mut seen) {
                Ok(paths) if level <= depth => pending.extend(paths.into_iter().rev().map(|path| (path, level + 1))),
                Ok(paths) if paths.is_empty() => {}
                Ok(_) => {
                    let cause = format_args!("folders nest more than {depth} deep; its profiles are skipped");
                    report(Flaw::fatal(&path, None, cause));
                }
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => report(Flaw::fatal(&path, None, format_args!("{error}; its profiles are skipped"))),
            }
        }
    }
    files
}

/// In order. `seen` has the device and inode of each folder that has been read.
fn unseen_entries(folder: &Path, seen: &mut HashSet<(u64, u64)>) -> io::Result<Vec<PathBuf>> {
    let metadata = folder.metadata()?;
    if !seen.insert((metadata.dev(), metadata.ino())) {
        return Ok(Vec::new());
    }
    let mut paths = folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort_unstable();
    Ok(paths)
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_folder_is_read_once_and_one_beyond_the_limit_is_reported() {
        let root = tempfile::tempdir().unwrap();
        let paths = ["a/b/far.yaml", "a/near.YML", "top.yaml"].map(|file| root.path().join(file));
        fs::create_dir_all(root.path().join("a/b")).unwrap();
        paths.iter().for_each(|path| fs::write(path, "").unwrap());
        symlink("..", root.path().join("a/up")).unwrap();
        for (depth, found, flaws) in [(0, &paths[2..], 0), (1, &paths[1..], 1), (8, &paths[..], 0)] {
            let mut reported = 0;
            assert_eq!(yaml_files(root.path(), depth, &mut |_| reported += 1), found);
            assert_eq!(reported, flaws, "{depth}");
        }
    }
}
