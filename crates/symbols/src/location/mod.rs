//! Where values live: location expressions, and the places that they evaluate to.

mod decode;
mod evaluate;

use std::ops::Range;
use std::sync::Arc;

pub(crate) use self::decode::{Bytes, decode};
pub(crate) use self::evaluate::{read_rule, rule_address};
use crate::dwarf::EntryId;
use crate::lanes::{LaneMask, PerLane};

/// A machine's number for a kind of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AddressSpace(pub u8);

impl AddressSpace {
    /// What an ordinary pointer points into.
    pub const DEFAULT: Self = Self(0);
}

/// A register, by its DWARF number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Register(pub u16);

/// Names a variable within its module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct VariableId(pub(crate) EntryId);

/// Why a value cannot be had.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unavailable {
    #[error("optimized out")]
    OptimizedOut,
    #[error("unavailable: its register was not saved")]
    NotSaved,
    #[error("unavailable: its location uses {0}, which is not supported")]
    Unsupported(String),
    #[error("unavailable: its debug information is damaged")]
    Malformed,
    #[error("unavailable: {0}")]
    InDoubt(&'static str),
    /// Holds the address as the machine spells it.
    #[error("error: Cannot access memory at address {0}")]
    Unreadable(String),
}

/// Where a value is, in each lane.
#[derive(Clone, Debug, PartialEq)]
pub enum Location {
    Memory {
        space: AddressSpace,
        address: PerLane,
    },
    /// From a byte of the lane's share of a register.
    Register {
        register: Register,
        offset: u64,
    },
    /// The same, but all lanes see this one lane's share.
    RegisterLane {
        register: Register,
        lane: usize,
        offset: u64,
    },
    /// Nowhere, but this is the value.
    Value(PerLane),
    /// Nowhere, but these are its bytes in every lane, from `offset` on.
    Bytes {
        bytes: Arc<[u8]>,
        offset: u64,
    },
    /// In parts, one after the other.
    Pieces(Vec<Piece>),
    Unavailable(Unavailable),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Piece {
    pub size: u64,
    pub location: Location,
}

impl Location {
    /// The place of the byte that lies `bytes` further into the value.
    pub fn advance(self, bytes: u64) -> Self {
        match self {
            Self::Memory { space, address } => {
                Self::Memory { space, address: address.map(|start| start.wrapping_add(bytes)) }
            }
            Self::Register { register, offset } => {
                Self::Register { register, offset: offset.saturating_add(bytes) }
            }
            Self::RegisterLane { register, lane, offset } => {
                Self::RegisterLane { register, lane, offset: offset.saturating_add(bytes) }
            }
            Self::Bytes { bytes: all, offset } => {
                Self::Bytes { bytes: all, offset: offset.saturating_add(bytes) }
            }
            Self::Value(value) if bytes < 8 => Self::Value(value.map(|bits| bits >> (bytes * 8))),
            Self::Value(_) => Self::Unavailable(Unavailable::OptimizedOut),
            Self::Pieces(pieces) => {
                let mut to_skip = bytes;
                let rest = pieces.into_iter().filter_map(|Piece { size, location }| {
                    let skipped = to_skip.min(size);
                    to_skip -= skipped;
                    (skipped < size).then(|| Piece {
                        size: size - skipped,
                        location: location.advance(skipped),
                    })
                });
                Self::Pieces(rest.collect())
            }
            Self::Unavailable(_) => self,
        }
    }
}

/// The state of one frame, as far as location expressions ask for it.
pub trait Machine {
    /// The lanes whose results matter.
    fn lanes(&self) -> LaneMask;
    /// What to add to the module's addresses.
    fn load_bias(&self) -> u64;
    fn register(&self, register: Register) -> Result<PerLane, Unavailable>;
    /// What any one lane has of a register, even a lane whose result does not matter.
    fn register_in_lane(&self, register: Register, lane: usize) -> Option<u64>;
    /// What a register held when the function was entered.
    fn entry_value(&self, _register: Register) -> Option<u64> {
        None
    }
    fn frame_base(&self) -> Result<(AddressSpace, PerLane), Unavailable>;
    fn call_frame_address(&self) -> Result<(AddressSpace, PerLane), Unavailable>;
    fn pointer_size(&self, space: AddressSpace) -> u64;
    /// Reads up to eight bytes in each lane.
    fn load(&self, space: AddressSpace, at: &PerLane, size: u64) -> Result<PerLane, Unavailable>;
    /// Where this thread keeps the module's thread-local variables.
    fn thread_local_block(&self) -> Result<u64, Unavailable> {
        Err(Unavailable::Unsupported("thread-local storage".into()))
    }
    /// Finds a variable whose address the compiler left out.
    fn place(&self, variable: VariableId) -> Result<(AddressSpace, u64), Unavailable>;
}

/// One step of a location expression, in any dialect.
#[derive(Clone, Debug)]
pub(crate) enum Operation {
    Nothing,
    Constant(u64),
    /// An address in the module.
    Address(u64),
    FrameBase(i64),
    CallFrameAddress,
    /// Turns an offset among the module's thread-local variables into an address.
    ThreadLocal,
    /// The value in a register, plus a constant.
    RegisterValue(Register, i64),
    /// The address of a variable that the machine must find.
    Unplaced(VariableId),
    Pick(u8),
    Drop,
    Swap,
    Rotate,
    /// Loads so many bytes, or else a pointer.
    Load(Option<u8>),
    /// The same, from the address space whose number lies beneath the address.
    LoadFromSpace(Option<u8>),
    /// Makes the top of the stack an address in this space.
    InSpace(AddressSpace),
    Unary(fn(u64) -> u64),
    Binary(fn(u64, u64) -> u64),
    ShiftRight,
    AddConstant(u64),
    Convert {
        bits: u32,
        signed: bool,
    },
    /// Goes to the operation with this index.
    Jump(usize),
    JumpIfNonzero(usize),
    /// The value is in this register.
    Register(Register),
    /// The top of the stack is the value, not its address.
    StackValue,
    Implicit(Arc<[u8]>),
    Missing(Unavailable),
    /// Ends a part of `size` bytes, which starts `offset` bytes into its place.
    Piece {
        size: u64,
        offset: u64,
    },

    // The extensions for GPUs.
    /// Pops the number of a space, and makes what was beneath it an address in that.
    InNumberedSpace(fn(u64) -> AddressSpace),
    /// Pops the number of a space, and pushes this address in it.
    RegisterValueInSpace(Register, i64, fn(u64) -> AddressSpace),
    /// Each lane's own number.
    Lane,
    /// Pops a distance, and moves the location beneath it by that.
    Offset {
        in_bits: bool,
    },
    OffsetBy(u64),
    EntryRegister(Register),
    Undefined,
    /// Pushes the pieces so far as one location.
    EndPieces,
    /// Makes `count` pieces of the top location.
    Repeat {
        size: u64,
        count: u64,
    },
    /// Pops a mask and two locations, and takes each piece from the one that its bit chooses.
    Select {
        size: u64,
        count: u64,
    },
}

pub(crate) type Expression = Result<Vec<Operation>, Unavailable>;

/// Where a value is, for each range of code.
#[derive(Clone, Debug)]
pub struct LocationList(pub(crate) Vec<(Range<u64>, Expression)>);

/// Where a value is at one place in the code.
#[derive(Clone, Debug)]
pub struct Locator(Expression);

impl LocationList {
    /// For an expression that refers to nothing else in its module.
    pub fn of_expression(bytes: &[u8]) -> Self {
        Self::everywhere(decode(Bytes::new(bytes, gimli::LittleEndian), None))
    }

    pub(crate) fn everywhere(expression: Expression) -> Self {
        Self(vec![(0..u64::MAX, expression)])
    }

    pub(crate) fn expressions_mut(&mut self) -> impl Iterator<Item = &mut Vec<Operation>> {
        self.0.iter_mut().filter_map(|(_, expression)| expression.as_mut().ok())
    }

    fn only_operation(&self) -> Option<&Operation> {
        match self.0.as_slice() {
            [(_, Ok(operations))] if operations.len() == 1 => operations.first(),
            _ => None,
        }
    }

    /// The address in the module that the value is always at.
    pub fn address(&self) -> Option<u64> {
        let [(_, Ok(operations))] = self.0.as_slice() else { return None };
        let mut effective = operations.iter().filter(|found| !matches!(found, Operation::Nothing));
        match (effective.next()?, effective.next()) {
            (Operation::Address(address), None) => Some(*address),
            _ => None,
        }
    }

    /// The value's bytes, if it is a constant.
    pub fn constant(&self) -> Option<Arc<[u8]>> {
        match self.only_operation()? {
            Operation::Implicit(bytes) => Some(bytes.clone()),
            _ => None,
        }
    }

    /// The register that the value is always in.
    pub(crate) fn register(&self) -> Option<u16> {
        match self.only_operation()? {
            Operation::Register(register) => Some(register.0),
            _ => None,
        }
    }

    /// The variable's name for [`Machine::place`], if that is what finds it.
    pub(crate) fn unplaced(&self) -> Option<VariableId> {
        match self.only_operation()? {
            Operation::Unplaced(id) => Some(*id),
            _ => None,
        }
    }

    /// The location that holds at both addresses. A caller passes those of its call and of the
    /// next instruction: a location that ends between them is one that the callee may overwrite.
    pub fn over(&self, first: u64, last: u64) -> Locator {
        let found =
            self.0.iter().find(|(range, _)| range.contains(&first) && range.contains(&last));
        // Of a value such as `0 - x`, LLVM 17 may keep only the constant, which is no address.
        let is_remnant =
            |found: &&Expression| matches!(found.as_deref(), Ok([Operation::Constant(_)]));
        let expression = found.map(|(_, expression)| expression).filter(|it| !is_remnant(it));
        Locator(expression.cloned().unwrap_or(Err(Unavailable::OptimizedOut)))
    }
}

impl Locator {
    /// Whether the compiler gave no location at all.
    pub fn is_nowhere(&self) -> bool {
        self.0.as_ref().map_or_else(|reason| *reason == Unavailable::OptimizedOut, Vec::is_empty)
    }

    pub fn locate(&self, machine: &dyn Machine) -> Location {
        let operations = self.0.as_deref().map_err(Clone::clone);
        (operations.and_then(|operations| evaluate::evaluate(operations, machine)))
            .unwrap_or_else(Location::Unavailable)
    }
}

#[cfg(test)]
mod tests {
    use gimli::{DW_OP_consts, DW_OP_stack_value};

    use super::LocationList;

    #[test]
    fn a_lone_constant_is_no_location() {
        let is_nowhere = |bytes: &[u8]| LocationList::of_expression(bytes).over(0, 0).is_nowhere();
        assert!(is_nowhere(&[DW_OP_consts.0, 0]));
        assert!(!is_nowhere(&[DW_OP_consts.0, 0, DW_OP_stack_value.0]));
    }
}
