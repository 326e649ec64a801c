//! Every decision about jobs, as a pure state machine.
