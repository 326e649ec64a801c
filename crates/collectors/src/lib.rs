//! The collectors that ship with Gleaner.
