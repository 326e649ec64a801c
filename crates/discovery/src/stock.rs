//! The pipelines that are compiled in.

/// The name and the text of each file.
pub const STOCK: &[(&str, &str)] = &[];
