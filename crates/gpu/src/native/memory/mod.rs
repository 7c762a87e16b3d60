//! x86 code for the accesses that the interpreter has seen an instruction make. It jumps to `miss`,
//! having changed nothing, when it meets any other.

mod batch;
mod masks;
mod moves;
mod narrow;
mod place;
mod regular;
mod scattered;

use iced_x86::ConditionCode::e as EQUAL;
use iced_x86::MemoryOperand;
use iced_x86::Register::{R8, R10};
use wavebreak_isa::sreg;
use wavebreak_lanes::{Direction, Element, Vector};

pub use self::batch::Batch;
pub use self::regular::Findings;
use super::assembler::{Assembler, Label, emit};
use crate::Segment;
use crate::code::{Address, AtomicOp, Habit, MemoryOp, Pattern, Space};
use crate::execute::AtomicFunction;
use crate::memory::Hint;
use crate::wave::layout::Layout;

/// What each lane does with its element.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Deed {
    Move(Direction),
    /// An atomic addition to a dword of LDS, whose old value goes to this register.
    Count(Option<Vector>),
}

/// A vector access, for which there is code.
#[derive(Clone, Copy)]
pub struct Access<'a> {
    address: Address,
    deed: Deed,
    element: Element,
    data: Vector,
    hint: Option<&'a Hint>,
    is_dense: bool,
    layout: Layout,
}

impl<'a> Access<'a> {
    /// The commonest habit comes first.
    pub fn of_move(op: &'a MemoryOp, layout: Layout) -> (Self, Vec<Habit>) {
        let MemoryOp { address, element, data, .. } = *op;
        let (deed, hint) = (Deed::Move(op.direction), Some(&op.hint));
        // The interpreter counts the loads with which waves may be polling.
        let is_plain = !op.coherent && address.lanes == layout.mask(sreg::EXEC);
        let habits = if is_plain { op.habits.commonest_first() } else { Vec::new() };
        let is_dense = op.habits.is_dense();
        (Self { address, deed, element, data, hint, is_dense, layout }, habits)
    }

    pub fn of_atomic(op: &AtomicOp, layout: Layout) -> (Self, Vec<Habit>) {
        let (deed, element) = (Deed::Count(op.dst), Element::Dwords(1));
        let counts = op.function == AtomicFunction::Add && !op.wide;
        let habit =
            |is_masked| Habit { segment: Segment::Lds, pattern: Pattern::Scattered, is_masked };
        let habits = match op.address.space {
            Space::Lds if counts => vec![habit(false), habit(true)],
            _ => Vec::new(),
        };
        (
            Self {
                address: op.address,
                deed,
                element,
                data: op.data[0],
                hint: None,
                is_dense: true,
                layout,
            },
            habits,
        )
    }

    /// It goes on at its end, or jumps to `done` or to `miss`. `parts`, if there are any, are loads
    /// in place of this one: how far past its address each is, and its register.
    pub fn emit(
        self,
        assembler: &mut Assembler,
        habit: Habit,
        parts: &[(usize, Vector)],
        findings: Option<&mut Findings>,
        [done, miss]: [Label; 2],
    ) {
        let own = [(0, self.data)];
        let parts = if parts.is_empty() { &own } else { parts };
        let mut code = Code { assembler, access: self, habit, parts, miss };
        let finding = findings.and_then(|findings| code.prepare_finding(findings));
        if habit.is_masked {
            code.assembler.load(R10, self.layout.mask(sreg::EXEC));
            emit!(code.assembler, Test_rm64_r64, R10, R10);
            code.assembler.jump_if(EQUAL, done);
            emit!(code.assembler, Tzcnt_r64_rm64, R8, R10);
        } else {
            code.assembler.jump_unless_all_active(miss);
        }
        match habit.pattern {
            Pattern::Scattered => code.scattered(),
            Pattern::Wave { stride } => code.regular(code.assembler.lanes, stride.into(), finding),
            Pattern::Octets { stride } => code.regular(super::OCTET, stride.into(), finding),
        }
    }

    fn dwords(&self) -> usize {
        self.element.bytes().div_ceil(4) as usize
    }

    fn direction(&self) -> Direction {
        if let Deed::Move(direction) = self.deed { direction } else { Direction::Store }
    }
}

/// The code for one habit of an access. If it is masked, R10 holds EXEC and R8 its first lane.
struct Code<'a> {
    assembler: &'a mut Assembler,
    access: Access<'a>,
    habit: Habit,
    parts: &'a [(usize, Vector)],
    miss: Label,
}

impl Code<'_> {
    fn first_active(&self, register: Vector) -> MemoryOperand {
        let first = self.assembler.vector(register, 0);
        if self.habit.is_masked { MemoryOperand { index: R8, scale: 4, ..first } } else { first }
    }

    fn high(&self) -> Option<Vector> {
        let Address { vector, .. } = self.access.address;
        self.access.address.is_wide().then(|| vector.plus(1))
    }
}
