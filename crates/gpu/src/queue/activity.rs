//! What a queue is doing, or waiting for.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum QueueActivity {
    /// The program has published no further packet.
    Empty,
    /// Its next packet can start.
    Ready,
    Dispatching,
    /// None of these holds yet. It needs them all, or else any one.
    Waiting {
        conditions: Vec<Condition>,
        needs_all: bool,
    },
    /// The runtime is getting scratch memory for its next dispatch.
    AwaitingScratch,
    Suspended,
    Failed,
}

impl QueueActivity {
    pub(super) fn unless(conditions: Vec<Condition>, needs_all: bool) -> Self {
        if conditions.is_empty() { Self::Ready } else { Self::Waiting { conditions, needs_all } }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Awaited {
    /// By its handle.
    Signal(u64),
    Memory(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

impl Comparison {
    /// From an `hsa_signal_condition_t`.
    pub fn from_hsa(condition: u32) -> Option<Self> {
        [Self::Equal, Self::NotEqual, Self::Less, Self::AtLeast].get(condition as usize).copied()
    }
}

/// What a waiter wants of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Condition {
    pub awaited: Awaited,
    /// As it is now, in the bits that count.
    pub value: i64,
    pub comparison: Comparison,
    pub operand: i64,
}

impl Condition {
    pub fn holds(&self) -> bool {
        let order = self.value.cmp(&self.operand);
        match self.comparison {
            Comparison::Equal => order.is_eq(),
            Comparison::NotEqual => order.is_ne(),
            Comparison::Less => order.is_lt(),
            Comparison::AtMost => order.is_le(),
            Comparison::Greater => order.is_gt(),
            Comparison::AtLeast => order.is_ge(),
        }
    }

    pub(super) fn if_unmet(self) -> Vec<Self> {
        if self.holds() { Vec::new() } else { vec![self] }
    }
}

/// To follow "waits for".
impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.awaited {
            Awaited::Signal(handle) => write!(f, "signal {handle:#x}"),
            Awaited::Memory(address) => write!(f, "the word at {address:#x}"),
        }?;
        let comparison = match self.comparison {
            Comparison::Equal => "",
            Comparison::NotEqual => "other than ",
            Comparison::Less => "less than ",
            Comparison::AtMost => "at most ",
            Comparison::Greater => "more than ",
            Comparison::AtLeast => "at least ",
        };
        write!(f, " to be {comparison}{} (it is {})", self.operand, self.value)
    }
}
