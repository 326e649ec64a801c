"""Secret stores to log in to: real servers where one can be had, and mocks where not. All listen on loopback only."""
