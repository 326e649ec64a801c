//! The order of commands, as a pure state machine.
