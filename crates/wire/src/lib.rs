//! The Netdata plugin protocol as values and bytes.
