//! Definitions, and the modules and jobs that come of them.

use std::os::unix::fs::PermissionsExt;

use super::*;
use crate::files::Loaded;
use crate::files::definitions::Definitions;
use crate::files::snapshot::{Role, Sighting};

const SHOP: &str = "user/p/collectors.d/shop.yaml";
const PAGE: &str = "url: http://127.0.0.1:1/\ngauges:\n  a: $.a\n  b: $.b\n";
const COMMAND: &str = "command: [/bin/true]\ngauges: {a: $.a}\n";

/// Each with its path and its text.
type Files<'a> = &'a [(&'a str, &'a str)];

fn loader(site: &Site) -> Loader {
    site.write("stock/p/kiln.conf", "jobs: []");
    site.write("stock/p/mill.conf", "jobs: []");
    site.loader(|_| {}).with_shipped(["mill"].into_iter())
}

fn complaints(loaded: &Loaded) -> String {
    Vec::from_iter(loaded.problems.iter().map(ToString::to_string)).join("\n")
}

#[test]
fn what_the_files_define_and_which_job_that_gives() {
    const RULE: &str = "discoverer: {http: {url: a}}\nservices: [{id: shop, match: a}]";
    #[rustfmt::skip]
    let cases: &[(Files<'_>, &str, &str)] = &[
        (&[(SHOP, PAGE)],                                              "user shop",   ""),
        (&[("user/p/collectors.d/shop.yml", PAGE)],                    "user shop",   ""),
        (&[("stock/p/collectors.d/shop.yaml", PAGE)],                  "stock shop",  ""),
        (&[("stock/p/collectors.d/shop.yaml", "["), (SHOP, PAGE)],     "user shop",   ""),
        (&[("stock/p/collectors.d/shop.yaml", PAGE), (SHOP, "[")],     "1 broken",    "(the module is not defined)"),
        (&[(SHOP, PAGE), ("user/p/shop.conf", "jobs: [name: a]")],     "user shop_a", ""),
        (&[(SHOP, PAGE), ("user/p/sd/a.conf", RULE)],                  "stock shop, user http:a", ""),
        (&[(SHOP, "url: ''\ngauges: {a: $.a}")],                       "stock shop",  ""),
        (&[(SHOP, PAGE), (MAIN, "modules: {shop: no}")],               "",            ""),
        (&[(SHOP, PAGE), (MAIN, "default_run: no")],                   "",            "has `shop: yes` under `modules`"),
        (&[(SHOP, "["), (MAIN, "{default_run: no, shop: yes}")],       "1 broken",    "shop.yaml:"),
        (&[(SHOP, "["), ("user/p/shop.conf", "jobs: [name: a]")],      "1 broken",    "the definition of `shop` is broken"),
        (&[(SHOP, PAGE), ("user/p/collectors.d/shop.yml", PAGE)],      "user shop, 1 broken", "shop.yml: is not read"),
        (&[("user/p/collectors.d/kiln.yaml", PAGE)],                   "1 broken",    "`kiln` is written in Rust"),
        (&[("user/p/collectors.d/mill.yaml", "[")],                    "1 broken",    "the built-in `mill` is in use"),
        (&[("user/p/collectors.d/.#shop.yaml", "["), ("user/p/collectors.d/shop.yaml~", "[")], "", ""),
    ];
    for (files, want, complaint) in cases {
        let loaded = loader(&Site::with(files)).load(true);
        let said = complaints(&loaded);
        assert_eq!((&*told(&loaded.wishes), loaded.is_enabled), (*want, true), "{files:?}: {said}");
        assert!(said.contains(complaint) && said.is_empty() == complaint.is_empty(), "{files:?}: {said}");
    }
}

#[test]
fn only_an_edit_that_means_something_is_a_revision() {
    let site = Site::with(&[]);
    let mut loader = loader(&site);
    let mut revision = |text: &str, everything| {
        site.write(SHOP, text);
        loader.load(everything).wishes.modules["shop"].revision
    };
    let first = revision(PAGE, true);
    for same in [PAGE, &format!("\u{feff}# Orders.\r\n\r\n{}", PAGE.replace('\n', "\r\n")), "[", "gauges: 1", PAGE] {
        assert_eq!((revision(same, false), revision(same, true)), (first, first), "{same}");
    }
    let reordered = revision("url: http://127.0.0.1:1/\ngauges:\n  b: $.b\n  a: $.a\n", false);
    assert!(reordered != first && revision(&PAGE.replace("$.a", "$.c"), false) != reordered);
}

#[test]
fn a_shipped_definition_gives_way_to_a_file_and_returns() {
    let (site, file) = (Site::with(&[]), "user/p/collectors.d/mill.yaml");
    let mut loader = loader(&site);
    let shipped = loader.load(true).wishes.modules;
    site.write(file, &format!("{PAGE}update_every: 7"));
    let replaced = loader.load(false).wishes.modules.remove("mill").unwrap();
    assert!(replaced.update_every == 7 && replaced.revision != shipped["mill"].revision);
    site.rename(file, "gone");
    assert_eq!(loader.load(false).wishes.modules, shipped);
}

#[test]
fn a_command_in_a_file_that_others_can_write_defines_nothing() {
    let site = Site::with(&[(SHOP, COMMAND)]);
    fs::set_permissions(site.path(SHOP), fs::Permissions::from_mode(0o666)).unwrap();
    for mut loader in [loader(&site), loader(&site).previewing(site.path(SHOP), Vec::new())] {
        let loaded = loader.load(true);
        assert!(loaded.defined.get("shop").is_none() && complaints(&loaded).contains("must be root's alone"));
    }
}

#[test]
fn a_command_runs_only_while_its_file_is_trusted() {
    #[rustfmt::skip]
    let steps = [
        ("a page needs no trust",           PAGE,    false, Some(1)),
        ("and outlasts a refused command",  COMMAND, false, Some(1)),
        ("until the mode alone is mended",  COMMAND, true,  Some(2)),
        ("a mistake stops no command",      "[",     true,  Some(2)),
        ("unless others could have made it", "[",    false, None),
        ("it is back",                      COMMAND, true,  Some(3)),
        ("and the mode alone ends it",      COMMAND, false, None),
    ];
    let mut definitions = Definitions::default();
    for (name, text, is_trusted, want) in steps {
        let seen = Sighting::of(SHOP.into(), Ok(text.as_bytes().into()));
        let seen = Sighting { distrust: (!is_trusted).then(String::new), ..seen };
        definitions.update(&[(Role::Definition("shop".into()), seen)].into(), false);
        assert_eq!(definitions.in_force().get("shop").map(|it| it.revision), want, "{name}");
    }
}

#[test]
fn a_preview_reads_one_file_and_outlasts_its_absence() {
    let site = Site::with(&[("mill.yaml", "["), (SHOP, PAGE), (MAIN, "[")]);
    let mut loader = loader(&site).previewing(site.path("mill.yaml"), Vec::new());
    let mut load = || {
        let loaded = loader.load(false);
        (Vec::from_iter(loaded.wishes.modules.into_keys()).join(" "), loaded.problems.len())
    };
    assert_eq!(load(), (String::new(), 1));
    site.write("mill.yaml", PAGE);
    assert_eq!(load(), ("mill".to_owned(), 0));
    site.rename("mill.yaml", "gone");
    assert_eq!(load(), ("mill".to_owned(), 1));
}
