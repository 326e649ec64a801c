//! Shorthand for the long lists of charts whose keys are a server's own words.

use gleaner_sdk::charts::Dimension;

pub(crate) fn gauge(key: &'static str, name: &'static str) -> Dimension {
    Dimension::gauge(key).named(name)
}

pub(crate) fn counter(key: &'static str, name: &'static str) -> Dimension {
    Dimension::counter(key).named(name)
}
