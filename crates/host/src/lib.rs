//! Runs the plugin: standard input, jobs and the one writer.
