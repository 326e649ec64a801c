//! What the tests of this crate share.

use proptest::test_runner::{Config, RngSeed};

/// The same cases in every run.
pub(crate) fn repeatable() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
