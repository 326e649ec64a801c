//! Owned tasks, threads and deadlines for Tokio services.
