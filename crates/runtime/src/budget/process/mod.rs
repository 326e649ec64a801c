//! The budget that all contexts of an owner share.

mod cgroup;

use std::ffi::OsString;
use std::path::Path;
use std::{env, fs};

use super::meter::Amount;
use super::{Budget, KEY_CAPACITY, Limit};
use crate::error::require;
use crate::{Context, Error, OwnerBuilder};

const VARIABLE: &str = "GLEANER_RUNTIME_MEMORY_LIMIT";

/// How much of the [memory limit](OwnerBuilder::memory_limit) goes to the process budget.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Share {
    /// All of it.
    #[default]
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

/// The budgets' part of an [`OwnerBuilder`].
#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    memory_limit: Option<u64>,
    share: Share,
    key_capacity: Option<usize>,
}

/// The budgets' part of what all contexts of an owner share.
pub(crate) struct Shared {
    process: Budget,
}

impl OwnerBuilder {
    /// How many bytes the process may use, from which the [process budget](Context::budget) derives.
    ///
    /// The default is the first of these that exists:
    ///
    /// 1. the environment variable `GLEANER_RUNTIME_MEMORY_LIMIT`, a number of bytes;
    /// 2. the tightest limit of the cgroups, v1 or v2, that the process is in or under;
    /// 3. physical memory, as `/proc/meminfo` gives it;
    /// 4. the most that a budget can hold, which also caps the result of the others.
    pub fn memory_limit(mut self, bytes: usize) -> Self {
        self.budget.memory_limit = Some(bytes as u64);
        self
    }

    /// How much of the memory limit goes to the process budget. The default is all of it.
    pub fn memory_share(mut self, share: Share) -> Self {
        self.budget.share = share;
        self
    }

    /// How many [`Key`](super::Key)s the tree of the process budget holds. The default is 4,096.
    pub fn key_capacity(mut self, keys: usize) -> Self {
        self.budget.key_capacity = Some(keys);
        self
    }
}

impl Context {
    /// The process budget, which is the same for every context of an owner. Give each component a
    /// [`child`](Budget::child) of it.
    pub fn budget(&self) -> &Budget {
        &self.resources().budget.process
    }
}

impl Settings {
    /// Checks the settings. It starts no thread.
    pub(crate) fn build(&self) -> Result<Shared, Error> {
        let bytes = self.bytes(|name| env::var_os(name), Path::new("/"))?;
        let limit = Limit::new().bytes(bytes.try_into().unwrap_or(usize::MAX));
        Ok(Shared { process: Budget::with_key_capacity("process", limit, self.key_capacity.unwrap_or(KEY_CAPACITY))? })
    }

    /// The size of the budget, given an environment and the root of a file system.
    fn bytes(&self, environment: impl Fn(&str) -> Option<OsString>, root: &Path) -> Result<u64, Error> {
        let limit = match (self.memory_limit, environment(VARIABLE).filter(|value| !value.is_empty())) {
            (Some(bytes), _) => bytes,
            (None, Some(value)) => {
                let bytes = value.to_string_lossy().trim().parse().unwrap_or(0);
                require(bytes > 0, &format!("`{VARIABLE}` must be a number of bytes above zero, not {value:?}"))?;
                bytes
            }
            (None, None) => cgroup::memory_limit(root).or_else(|| physical_memory(root)).unwrap_or(Amount::MAX.bytes),
        };
        require(limit > 0, "`memory_limit` must not be zero")?;
        let bytes = match self.share {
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

#[cfg(test)]
mod tests;
