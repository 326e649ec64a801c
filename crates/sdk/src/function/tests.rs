//! Functions as their authors and callers see them.
