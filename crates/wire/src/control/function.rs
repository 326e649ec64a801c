//! Telling the daemon which Functions there are.

/// A Function as the dashboard lists it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Function {
    /// What callers ask for.
    pub name: String,
    /// One sentence about it.
    pub help: String,
    /// Words by which the dashboard groups it.
    pub tags: String,
}

/// A change to the Functions of the local host.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum FunctionFrame {
    /// Adds or replaces one.
    Register(Function),
    /// Takes away the one with this name. Only for a daemon with [`function_del`](crate::Features::function_del).
    Withdraw(String),
}
