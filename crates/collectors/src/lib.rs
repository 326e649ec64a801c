//! The collectors that ship with Gleaner. `nginx` is the one to copy.

mod nginx;
mod prometheus;
#[cfg(test)]
mod testing;

use gleaner_sdk::Module;

pub use crate::nginx::Nginx;
pub use crate::prometheus::Prometheus;

/// Every module of this crate.
pub fn all() -> Vec<Module> {
    vec![Module::of::<Nginx>(), Module::of::<Prometheus>()]
}
