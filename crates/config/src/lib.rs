//! Finding and reading configuration files.
