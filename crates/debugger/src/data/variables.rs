//! Values that a front end unfolds one level at a time.

use super::{Address, Value};

/// A frame of a thread, as one of its lanes sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct View {
    pub thread: u32,
    pub level: usize,
    /// By default the one that was last selected in the thread.
    pub lane: Option<usize>,
}

/// A variable, a part of one, or the result of an expression.
#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub value: Value,
    /// None if no expression names it, as for a hidden variable. Then only its value is known.
    pub expression: Option<String>,
    pub type_name: Option<String>,
    pub address: Option<Address>,
    /// Where it points, if it is a pointer other than null.
    pub target: Option<Address>,
    /// How many parts it has that go by an index.
    pub elements: u64,
    /// Whether it has any that go by a name.
    pub has_members: bool,
    /// What a member's name follows in an expression.
    pub(crate) member_prefix: Option<String>,
}
