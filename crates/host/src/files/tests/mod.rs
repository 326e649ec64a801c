//! Real files in a temporary directory.

mod beside;
mod defining;
mod loading;
mod watching;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use gleaner_manager::{ModuleSpec, Wishes};
use tempfile::TempDir;

use super::Loader;
use crate::Launch;

const KILN: &str = "user/p/kiln.conf";
const MAIN: &str = "user/p.conf";

/// An installation of the plugin `p`, with the modules `kiln` and `mill` and the watch path `more/*/*.conf`.
struct Site(TempDir);

impl Site {
    fn with(files: &[(&str, &str)]) -> Self {
        let site = Self(tempfile::tempdir().unwrap());
        // This folder turns the built-in pipelines off.
        site.path("stock/p/any");
        files.iter().for_each(|(path, text)| site.write(path, text));
        site
    }

    /// Makes the directories that lead to it.
    fn path(&self, relative: &str) -> PathBuf {
        let path = self.0.path().join(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    fn write(&self, path: &str, text: &str) {
        fs::write(self.path(path), text).unwrap();
    }

    fn rename(&self, from: &str, to: &str) {
        fs::rename(self.path(from), self.path(to)).unwrap();
    }

    /// Makes or swaps a link in one step.
    fn link(&self, path: &str, target: &str) {
        symlink(target, self.path("next")).unwrap();
        self.rename("next", path);
    }

    fn loader(&self, adjust: fn(&mut Launch)) -> Loader {
        self.loader_of(&["kiln", "mill"], adjust)
    }

    fn loader_of(&self, modules: &[&str], adjust: fn(&mut Launch)) -> Loader {
        let env = [
            ("NETDATA_USER_CONFIG_DIR", "user"),
            ("NETDATA_STOCK_CONFIG_DIR", "stock"),
            ("NETDATA_PLUGINS_DIR", "plugins"),
            ("NETDATA_LIB_DIR", "lib"),
            ("NETDATA_PLUGINS_GOD_WATCH_PATH", "more/*/*.conf"),
        ];
        let env = env.map(|(name, dir)| (name.into(), self.0.path().join(dir).into())).into();
        let mut launch = Launch { plugin: "p".to_owned(), env, ..Launch::default() };
        adjust(&mut launch);
        let spec = ModuleSpec::default();
        Loader::new(&launch, modules.iter().map(|&name| (name.to_owned(), spec.clone())).collect())
    }
}

fn told(wishes: &Wishes) -> String {
    let jobs = wishes.jobs.iter().map(|it| format!("{} {}", it.source.kind.word(), it.job.full_name()));
    let vnodes = wishes.vnodes.iter().map(|(vnode, _)| format!("vnode {}", vnode.name));
    let stores = wishes.stores.iter().map(|(store, source)| format!("{} {}", source.kind.word(), store.id));
    let pipelines = wishes.pipelines.iter().map(|it| format!("{} {}", it.source.kind.word(), it.id()));
    let broken = (wishes.broken_files > 0).then(|| format!("{} broken", wishes.broken_files));
    jobs.chain(vnodes).chain(stores).chain(pipelines).chain(broken).collect::<Vec<_>>().join(", ")
}

fn vnode(hostname: &str, guid: u8) -> String {
    format!("- {{hostname: {hostname}, guid: {guid:032}}}\n")
}
