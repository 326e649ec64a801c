//! A template, parsed.

use super::Cause;
use super::functions::Function;
use super::pattern::Compiled;
use crate::value::Value;

/// Ready to be rendered any number of times.
pub(crate) struct Template {
    pub(super) body: Block,
    /// What `define` and `block` have named.
    pub(super) named: Vec<(String, Block)>,
}

pub(super) type Block = Vec<Statement>;
/// A variable's place among those that are in scope. That of `$` is 0.
pub(super) type Slot = usize;

pub(super) struct Statement {
    pub(super) line: u32,
    pub(super) action: Action,
}

pub(super) enum Action {
    Text(String),
    Print(Expression),
    /// Evaluates it for the variable that it sets.
    Run(Expression),
    /// `if` or `with`: the first arm whose condition is true, or else the block.
    Choose(Vec<Arm>, Block),
    Range(Box<Range>),
    Break,
    Continue,
    /// Renders a named template, with this value as its dot.
    Include(String, Expression),
}

pub(super) struct Arm {
    pub(super) line: u32,
    pub(super) condition: Expression,
    pub(super) sets_dot: bool,
    pub(super) body: Block,
}

pub(super) struct Range {
    pub(super) key: Option<Slot>,
    pub(super) item: Option<Slot>,
    pub(super) over: Expression,
    pub(super) body: Block,
    pub(super) if_empty: Block,
}

pub(super) enum Expression {
    Constant(Value),
    Dot,
    Variable(Slot),
    Fields(Box<Expression>, Vec<String>),
    /// Gives the value, and keeps it in the variable.
    Assign(Slot, Box<Expression>),
    Call(Call),
    /// A mistake that Go minds only when it is reached.
    Mistake(Cause),
}

pub(super) struct Call {
    pub(super) function: &'static Function,
    /// What is piped in comes last.
    pub(super) arguments: Vec<Expression>,
    /// For each argument that is a constant pattern.
    pub(super) patterns: Vec<Option<Compiled>>,
}
