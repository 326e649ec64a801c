//! How a test tells a collector to misbehave.
//!
//! The file `<cue>.<phase>` in the working directory says what happens in that phase: `block`, `spin` or `wait` until
//! the file is gone, `panic`, or `fail`. Each time, a line on standard error says so first.

use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;
use std::{fs, hint, thread};

use gleaner::sdk::log;
use serde::{Deserialize, Deserializer};

const GLANCE: Duration = Duration::from_millis(20);

#[derive(Clone, Default)]
pub(crate) struct Cue {
    /// With none, it always behaves.
    pub(crate) name: String,
    /// Repeated in the log and in every panic and error, as a careless collector would.
    pub(crate) password: String,
}

impl Cue {
    pub(crate) fn named(name: &str) -> Self {
        Self { name: name.to_owned(), password: String::new() }
    }

    pub(crate) fn act(&self, phase: &str) -> io::Result<()> {
        if self.name.is_empty() {
            return Ok(());
        }
        let file = format!("{}.{phase}", self.name);
        let Ok(fault) = fs::read_to_string(&file) else { return Ok(()) };
        io::stderr().write_all(format!("cue: {file}\n").as_bytes())?;
        if !self.password.is_empty() {
            log::debug!(password = self.password, "logging in with `{}`", self.password);
        }
        let pass_time: fn() = match &*fault {
            "block" => || thread::sleep(GLANCE),
            "spin" => || (0..100_000).for_each(|_| hint::spin_loop()),
            "panic" => panic!("{file} with `{}`", self.password),
            "fail" => return Err(io::Error::other(format!("{file} with `{}`", self.password))),
            _ => return Ok(()),
        };
        while Path::new(&file).exists() {
            pass_time();
        }
        Ok(())
    }

    /// As `act`, for a phase that can `wait` without holding its thread.
    pub(crate) async fn act_or_wait(&self, phase: &str) -> io::Result<()> {
        self.act(phase)?;
        while fs::read(format!("{}.{phase}", self.name)).is_ok_and(|fault| fault == b"wait") {
            tokio::time::sleep(GLANCE).await;
        }
        Ok(())
    }
}

/// Reads the name of a cue, which is the phase `options`.
pub(crate) fn read_name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let cue = Cue::named(&String::deserialize(deserializer)?);
    cue.act("options").map_err(serde::de::Error::custom)?;
    Ok(cue.name)
}

/// Its end is the phase `cleanup`.
pub(crate) struct Cleanup(pub(crate) Cue);

impl Drop for Cleanup {
    fn drop(&mut self) {
        self.0.act("cleanup").ok();
    }
}
