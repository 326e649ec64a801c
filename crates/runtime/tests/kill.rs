//! Kills a process that is busy with durable writes, again and again, and reads what it leaves.

#![allow(clippy::unwrap_used, reason = "helpers of a test")]

use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

use gleaner_runtime::Owner;
use gleaner_runtime::durable::{Outcome, Snapshot};

/// Set in the child, to the file that it is to write.
const TARGET: &str = "GLEANER_KILL_TEST_TARGET";
const TEST: &str = "a_killed_writer_leaves_whole_content_and_no_pile_of_temporary_files";
const ROUNDS: usize = 60;
const AMPLE: Duration = Duration::from_secs(60);

/// Its length and every word depend on the generation, so that a cut or a mixture cannot pass for one.
fn content(generation: u64) -> Vec<u8> {
    generation.to_le_bytes().repeat(4096 + (generation % 7) as usize * 4096)
}

/// The generation in the file, which must be whole.
fn read(target: &Path) -> u64 {
    let bytes = fs::read(target).unwrap();
    let generation = u64::from_le_bytes(*bytes.first_chunk().expect("the file is empty"));
    assert!(bytes == content(generation), "generation {generation} is torn at {} bytes", bytes.len());
    generation
}

/// Writes one generation after another, and announces each once it is durable. It ends if its parent does.
fn write_until_killed(target: &Path) {
    let owner = Owner::builder("child").current_thread().build().unwrap();
    let writer = owner.context().durable_writer("state").build().unwrap();
    let first = if target.exists() { read(target) + 1 } else { 1 };
    for generation in first.. {
        let snapshot = Snapshot { generation: Some(generation), ..Snapshot::new("state", target, content(generation)) };
        let mut receipt = writer.submit(snapshot).unwrap();
        assert_eq!(owner.block_on(receipt.wait(AMPLE)), Outcome::Durable(receipt.version));
        eprintln!("{generation}");
    }
}

/// Kills the child even if the test fails.
struct Victim(Child);

impl Drop for Victim {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

#[test]
fn a_killed_writer_leaves_whole_content_and_no_pile_of_temporary_files() {
    if let Some(target) = env::var_os(TARGET) {
        return write_until_killed(target.as_ref());
    }
    let (directory, mut dice) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(1));
    let (target, mut interrupted) = (directory.path().join("state"), 0);
    for round in 0.. {
        let mut command = Command::new(env::current_exe().unwrap());
        command.args(["--exact", TEST, "--nocapture"]).env(TARGET, &target);
        let mut child = Victim(command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap());
        let (mut pipe, mut announced) = (BufReader::new(child.0.stderr.take().unwrap()), String::new());
        pipe.read_line(&mut announced).unwrap();

        // Reading fills the time until the kill, which so lands anywhere in a write.
        let (kill_at, mut latest) = (Instant::now() + Duration::from_micros(dice.u64(..5000)), 0);
        while Instant::now() < kill_at {
            let generation = read(&target);
            assert!(generation >= latest);
            latest = generation;
        }
        child.0.kill().unwrap();
        pipe.read_to_string(&mut announced).unwrap();
        assert_eq!(child.0.wait().unwrap().signal(), Some(9), "{announced}");

        let confirmed = announced.lines().map(|line| line.parse::<u64>().unwrap()).max().unwrap();
        assert!((confirmed..=confirmed + 1).contains(&read(&target)), "generation {confirmed} was lost");
        let leftovers = fs::read_dir(directory.path()).unwrap().count() - 1;
        assert!(leftovers <= 1, "{leftovers} temporary files after round {round}");

        // It proves nothing until some kills have landed in the middle of a write.
        interrupted += leftovers;
        if round >= ROUNDS && interrupted >= 3 {
            break;
        }
        assert!(round < 50 * ROUNDS, "no kill interrupts a write");
    }
}
