use crate::harness::Row;

pub const ROWS: &[Row] = &[];
