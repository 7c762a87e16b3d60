//! What compilers mean by the DWARF that they write for AMD GPUs.
//!
//! Upstream clang ends a location with `lit n, swap, xderef`. That is no load but a tag for an address space,
//! and not always the right one.

use super::space;
use crate::dialect::{Dialect, VariableFacts};
use crate::location::{AddressSpace, Operation, Register, Unavailable};
use crate::types::TypeKind;

struct Upstream {
    private_class: u64,
    local_class: u64,
    /// Whether a variable in LDS may have no location at all.
    omits_lds_locations: bool,
}

static BEFORE_22: Upstream =
    Upstream { private_class: 1, local_class: 2, omits_lds_locations: false };
static SINCE_22: Upstream =
    Upstream { private_class: 5, local_class: 3, omits_lds_locations: true };

/// The major version in a producer such as "Debian clang version 17.0.6 (22)".
pub(super) fn clang_version(producer: &str) -> Option<u32> {
    producer.split_once("clang version ")?.1.split('.').next()?.parse().ok()
}

pub(crate) fn dialect(producer: &str) -> &'static dyn Dialect {
    if producer.starts_with("GNU ") {
        return &Gcc;
    }
    static FORKS: [Fork; 2] = [Fork(&BEFORE_22), Fork(&SINCE_22)];
    let fork = &FORKS[usize::from(clang_version(producer).is_none_or(|version| version >= 22))];
    let is_fork = producer.starts_with("AMD ") || producer.contains(" roc-");
    if is_fork { fork } else { fork.0 }
}

/// It claims one register for a variable throughout, whatever else that register comes to hold.
struct Gcc;

impl Dialect for Gcc {
    fn correct(&self, operations: &mut Vec<Operation>, _: &VariableFacts) {
        if !matches!(operations[..], [] | [Operation::Address(_)]) {
            let doubt = Unavailable::InDoubt("GCC's locations in GPU code are not reliable");
            *operations = vec![Operation::Missing(doubt)];
        }
    }
}

/// AMD's own compiler, which writes standard locations with its extensions. Without
/// `-gheterogeneous-dwarf` it writes what the upstream version beneath it does.
struct Fork(&'static Upstream);

impl Dialect for Fork {
    fn pointer_space(&self, class: u64) -> AddressSpace {
        self.0.pointer_space(class)
    }

    fn pointer_size(&self, space: AddressSpace) -> u64 {
        space::pointer_size(space)
    }

    fn correct(&self, operations: &mut Vec<Operation>, variable: &VariableFacts) {
        use Operation::{Address, Constant, FrameBase, InNumberedSpace, Load, Nothing, StackValue};
        let forms_address = |operation: &Operation| matches!(operation, InNumberedSpace(_));
        match operations[..] {
            [] => {}
            [Address(address), StackValue, Load(None), Constant(0 | 1), InNumberedSpace(_)] => {
                *operations = vec![Address(address)];
            }
            // Zero stands in for an address that the back end did not fill in.
            [Constant(0), StackValue, Load(_), Constant(0 | 1), InNumberedSpace(_)] => {
                operations.clear()
            }
            // LDS is laid out late, which adds an offset to that zero for each kernel that has the
            // variable. Nothing says which of several belongs to which kernel.
            [Constant(0), StackValue, .., Constant(3), InNumberedSpace(_)]
                if variable.may_be_static =>
            {
                let adds = |operation: &Operation| matches!(operation, Operation::Binary(_));
                let mut placed =
                    operations.split_inclusive(forms_address).filter(|one| one.iter().any(adds));
                *operations = match (placed.next(), placed.next()) {
                    (Some(only), None) => only.to_vec(),
                    _ => vec![Operation::Unplaced(variable.id)],
                };
            }
            // The frame base is right even where the register is briefly the caller's. A variable that
            // the code reaches by a generic pointer may be said to be in that space, but is not.
            [
                Operation::Register(Register(number)),
                Load(_),
                ..,
                Constant(1 | 5),
                InNumberedSpace(_),
            ] if Some(number) == variable.frame_register => {
                let last = operations.len() - 2;
                operations[last] = Constant(5);
                let is_scaled = matches!(operations[2..], [Constant(_), Operation::ShiftRight, ..]);
                operations[..if is_scaled { 4 } else { 2 }].fill(Nothing);
                operations[0] = FrameBase(0);
            }
            _ => self.0.correct(operations, variable),
        }
    }
}

impl Dialect for Upstream {
    fn pointer_space(&self, class: u64) -> AddressSpace {
        match class {
            _ if class == self.private_class => space::PRIVATE_LANE,
            _ if class == self.local_class => space::LOCAL,
            _ => AddressSpace::DEFAULT,
        }
    }

    fn pointer_size(&self, space: AddressSpace) -> u64 {
        space::pointer_size(space)
    }

    fn correct(&self, operations: &mut Vec<Operation>, variable: &VariableFacts) {
        let is_in_lds = match operations.as_slice() {
            [] => self.omits_lds_locations && variable.may_be_static,
            // The address is always zero, or in some versions an offset in an unknown structure.
            [Operation::Address(_), .., Operation::Constant(class), Operation::Swap, _] => {
                *class == self.local_class
            }
            _ => false,
        };
        if is_in_lds {
            *operations = vec![Operation::Unplaced(variable.id)];
            return;
        }
        for piece in operations.split_inclusive_mut(|op| matches!(op, Operation::Piece { .. })) {
            self.correct_piece(piece, variable);
        }
    }
}

impl Upstream {
    fn correct_piece(&self, piece: &mut [Operation], variable: &VariableFacts) {
        use Operation::{Constant, LoadFromSpace, Nothing, Swap};
        let tag_at =
            piece.windows(3).position(|w| matches!(w, [Constant(_), Swap, LoadFromSpace(_)]));
        if let Some(at) = tag_at {
            let is_in_lds = matches!(piece[at], Constant(class) if class == self.local_class);
            piece[at..at + 3].fill(Nothing);
            if is_in_lds && matches!(piece[0], Operation::Address(_)) {
                piece[0] = Operation::Missing(Unavailable::InDoubt("it was split up in LDS"));
            }
        }
        for operation in piece.iter_mut() {
            if let Operation::RegisterValue(Register(number), offset) = *operation
                && Some(number) == variable.frame_register
            {
                *operation = Operation::FrameBase(offset);
            }
        }
        let size = match piece.last() {
            Some(Operation::Piece { size, .. }) => Some(*size),
            _ => variable.ty.size(),
        };
        let mut rest = piece.iter().filter(|op| !matches!(op, Nothing | Operation::Piece { .. }));
        let (Some(&Operation::RegisterValue(register, offset)), None, Some(at)) =
            (rest.next(), rest.next(), tag_at)
        else {
            return;
        };
        // A lone tagged register holds the value itself, unless the value is too large for it:
        // then it holds the address of a structure that is returned in memory.
        match size {
            Some(..=4) if offset == 0 => piece[0] = Operation::Register(register),
            Some(9..) if matches!(variable.ty.kind(), TypeKind::Record(_)) => {
                piece[at] = Operation::InSpace(space::PRIVATE_LANE);
            }
            _ => {
                let doubt = "its register may hold either its value or its address";
                piece[at] = Operation::Missing(Unavailable::InDoubt(doubt));
            }
        }
    }
}
