use crate::testing::With;
use tempfile::TempDir;

use super::*;
use crate::budget::tests::held;
use crate::{ErrorKind, Owner};

type Files<'a> = &'a [(&'a str, &'a str)];

const GROUPS: &str = "proc/self/cgroup";
const MOUNTS: &str = "proc/self/mountinfo";
const MEMORY: (&str, &str) = ("proc/meminfo", "MemFree: 1 kB\nMemTotal:       8 kB\n");
const V2: (&str, &str) = (MOUNTS, "1 0 8:1 / / rw - ext4 /dev/a rw\n2 1 0:2 / /cg rw shared:4 - cgroup2 cgroup2 rw\n");
const V1: (&str, &str) =
    (MOUNTS, "2 1 0:2 / /cpu rw - cgroup cgroup rw,cpu\n3 1 0:3 / /cg rw - cgroup cgroup rw,blkio,memory\n");

fn tree(files: Files<'_>) -> TempDir {
    let root = tempfile::tempdir().unwrap();
    for (path, text) in files {
        let path = root.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    root
}

fn size(builder: OwnerBuilder, variable: Option<&str>, files: Files<'_>) -> Result<u64, ErrorKind> {
    let environment = |name: &str| variable.filter(|_| name == "GLEANER_RUNTIME_MEMORY_LIMIT").map(OsString::from);
    builder.budget_bytes(environment, tree(files).path()).map_err(|error| error.kind())
}

fn builder() -> OwnerBuilder {
    Owner::builder("test").current_thread()
}

#[test]
fn the_limit_is_explicit_else_the_environments_else_the_cgroups_else_physical_memory() {
    let files = [MEMORY, V2, (GROUPS, "0::/\n"), ("cg/memory.max", "100\n")];
    assert_eq!(size(builder().with(|it| it.memory_limit = Some(300)), Some("200"), &files), Ok(300));
    assert_eq!(size(builder(), Some("200"), &files), Ok(200));
    assert_eq!(size(builder(), Some(""), &files), Ok(100));
    assert_eq!(size(builder(), None, &files), Ok(100));
    assert_eq!(size(builder(), None, &[MEMORY]), Ok(8192));
    assert_eq!(size(builder(), None, &[]), Ok(Amount::MAX.bytes));
    assert_eq!(size(builder().with(|it| it.memory_limit = Some(usize::MAX)), None, &[]), Ok(Amount::MAX.bytes));
}

#[test]
fn the_tightest_finite_cgroup_above_the_process_counts() {
    let (in_v2, in_v1) = ((GROUPS, "0::/a/b\n"), (GROUPS, "3:cpu:/c\n2:blkio,memory:/a/b\n0::/c\n"));
    let container = (MOUNTS, r"2 1 0:2 /a /c\040g ro - cgroup2 cgroup2 rw");
    #[rustfmt::skip]
    let cases: &[(&str, Files<'_>, Option<u64>)] = &[
        ("its own",         &[V2, in_v2, ("cg/a/b/memory.max", "5\n"), ("cg/a/memory.max", "7\n")],        Some(5)),
        ("an ancestor",     &[V2, in_v2, ("cg/a/b/memory.max", "9\n"), ("cg/a/memory.max", "7\n")],        Some(7)),
        ("not a sibling",   &[V2, in_v2, ("cg/a/b/memory.max", "max\n"), ("cg/a/c/memory.max", "1\n")],    None),
        ("version 1",       &[V1, in_v1, ("cg/a/memory.limit_in_bytes", "7\n")],                           Some(7)),
        ("its controller",  &[V1, in_v1, ("cg/c/memory.limit_in_bytes", "1\n")],                           None),
        ("its mount",       &[V1, in_v1, ("cpu/a/memory.limit_in_bytes", "1\n")],                          None),
        ("no limit in v1",  &[V1, in_v1, ("cg/a/memory.limit_in_bytes", "9223372036854771712\n")],         None),
        ("a partial mount", &[container, in_v2, ("c g/b/memory.max", "5\n"), ("c g/a/memory.max", "1\n")], Some(5)),
        ("out of view",     &[V2, (GROUPS, "0::/../a\n"), ("cg/memory.max", "1\n")],                       None),
        ("nonsense",        &[(MOUNTS, " - cgroup2\n-\n"), (GROUPS, "0::\n:\n")],                          None),
    ];
    for (name, files, want) in cases {
        assert_eq!(cgroup_limit(tree(files).path()), *want, "{name}");
    }
}

#[test]
fn the_budget_is_all_of_the_limit_or_a_fixed_amount_or_a_fraction_less_headroom() {
    let share =
        |share| size(builder().with(|it| it.memory_limit = Some(1000)).with(|it| it.memory_share = share), None, &[]);
    let fraction = |fraction, headroom| Share::Fraction { fraction, headroom };
    assert_eq!([Share::All, Share::Bytes(10), fraction(0.75, 50)].map(share), [Ok(1000), Ok(10), Ok(700)]);
    for bad in [Share::Bytes(0), Share::Bytes(1001), fraction(1.5, 0), fraction(f64::NAN, 0), fraction(0.5, 500)] {
        assert_eq!(share(bad), Err(ErrorKind::Configuration), "{bad:?}");
    }
}

#[test]
fn a_limit_that_is_no_positive_number_is_refused() {
    for bad in ["0", "-1", "1G"] {
        assert_eq!(size(builder(), Some(bad), &[MEMORY]), Err(ErrorKind::Configuration), "{bad}");
    }
    assert_eq!(builder().with(|it| it.memory_limit = Some(0)).build().unwrap_err().kind(), ErrorKind::Configuration);
}

#[test]
fn all_contexts_of_an_owner_share_one_budget() {
    let [owner, other] = [(); 2]
        .map(|()| builder().with(|it| it.memory_limit = Some(10)).with(|it| it.key_capacity = 1).build().unwrap());
    let (child, runner) = (owner.context().child("child"), owner.context().runner("runner").unwrap());
    let _held = (child.budget().try_reserve(10).unwrap(), child.budget().key("a", Limit::new()).unwrap());
    assert!(runner.budget().try_reserve(1).is_err() && runner.budget().key("b", Limit::new()).is_err());
    assert_eq!([owner.context().budget(), other.context().budget()].map(held), [(1, 10), (0, 0)]);
}
