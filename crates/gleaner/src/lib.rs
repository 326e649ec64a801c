//! A Netdata collector plugin that does the job of go.d.plugin for a fraction of the cost.
