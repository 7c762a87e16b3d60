//! Runs a location expression for all lanes at once.
//!
//! As in DWARF 6, the stack holds locations. A plain number is an address in the default space,
//! and arithmetic on an address keeps its space.

use super::{AddressSpace, Location, Machine, Operation, Piece, Unavailable};
use crate::lanes::{PerLane, extend};

/// Ends an expression that loops.
const MAX_STEPS: usize = 10_000;

type Result<T> = std::result::Result<T, Unavailable>;

pub(super) fn evaluate(operations: &[Operation], machine: &dyn Machine) -> Result<Location> {
    let mut evaluator = Evaluator { machine, stack: Vec::new() };
    let mut pieces = Vec::new();
    // What went wrong in the current piece, which spoils no other.
    let mut failure = None;
    let mut next = 0;
    for _ in 0..MAX_STEPS {
        let Some(operation) = operations.get(next) else {
            return Ok(match pieces.is_empty() {
                true => evaluator.finish(failure),
                false => Location::Pieces(pieces),
            });
        };
        next += 1;
        match *operation {
            Operation::Piece { size, offset } => {
                let location = evaluator.finish(failure.take()).advance(offset);
                pieces.push(Piece { size, location });
            }
            _ if failure.is_some() => {}
            Operation::Jump(target) => next = target,
            Operation::JumpIfNonzero(target) => {
                let condition = evaluator.pop_number()?.1.map(|value| (value != 0).into());
                let differs = Unavailable::InDoubt("its place differs between lanes");
                if condition.common(machine.lanes()).ok_or(differs)? != 0 {
                    next = target;
                }
            }
            _ => failure = evaluator.apply(operation).err(),
        }
    }
    Err(Unavailable::Malformed)
}

struct Evaluator<'a> {
    machine: &'a dyn Machine,
    stack: Vec<Location>,
}

impl Evaluator<'_> {
    fn finish(&mut self, failure: Option<Unavailable>) -> Location {
        let top = self.stack.pop().unwrap_or(Location::Unavailable(Unavailable::OptimizedOut));
        self.stack.clear();
        failure.map_or(top, Location::Unavailable)
    }

    fn pop_number(&mut self) -> Result<(AddressSpace, PerLane)> {
        match self.stack.pop() {
            Some(Location::Memory { space, address }) => Ok((space, address)),
            _ => Err(Unavailable::Malformed),
        }
    }

    fn map_number(&mut self, operation: impl Fn(u64) -> u64) -> Result<Location> {
        let (space, number) = self.pop_number()?;
        Ok(Location::Memory { space, address: number.map(operation) })
    }

    /// A pointer that is stored in a space is taken to point into it.
    fn load(&self, space: AddressSpace, at: &PerLane, size: Option<u8>) -> Result<Location> {
        let size = size.map_or(self.machine.pointer_size(space), u64::from).min(8);
        Ok(Location::Memory { space, address: self.machine.load(space, at, size)? })
    }

    fn top(&mut self, count: usize) -> Result<&mut [Location]> {
        let start = self.stack.len().checked_sub(count).ok_or(Unavailable::Malformed)?;
        Ok(&mut self.stack[start..])
    }

    fn apply(&mut self, operation: &Operation) -> Result<()> {
        let machine = self.machine;
        let memory = |(space, address)| Location::Memory { space, address };
        let number = |value| memory((AddressSpace::DEFAULT, value));
        let result = match *operation {
            Operation::Constant(value) => number(PerLane::Uniform(value)),
            Operation::Address(address) => {
                number(PerLane::Uniform(address.wrapping_add(machine.load_bias())))
            }
            Operation::FrameBase(offset) => memory(machine.frame_base()?).advance(offset as u64),
            Operation::CallFrameAddress => memory(machine.call_frame_address()?),
            Operation::RegisterValue(register, offset) => {
                number(machine.register(register)?).advance(offset as u64)
            }
            Operation::Unplaced(variable) => {
                let (space, address) = machine.place(variable)?;
                memory((space, PerLane::Uniform(address)))
            }
            Operation::Pick(depth) => self.top(usize::from(depth) + 1)?[0].clone(),
            Operation::Drop => return self.stack.pop().map(drop).ok_or(Unavailable::Malformed),
            Operation::Swap => return self.top(2).map(<[_]>::reverse),
            Operation::Rotate => return self.top(3).map(|top| top.rotate_right(1)),
            Operation::Load(size) => {
                let (space, address) = self.pop_number()?;
                self.load(space, &address, size)?
            }
            Operation::LoadFromSpace(size) => {
                let (_, address) = self.pop_number()?;
                let space = self.pop_number()?.1.common(machine.lanes());
                self.load(AddressSpace(space.ok_or(Unavailable::Malformed)? as u8), &address, size)?
            }
            Operation::InSpace(space) => memory((space, self.pop_number()?.1)),
            Operation::Unary(operation) => self.map_number(operation)?,
            Operation::AddConstant(addend) => self.map_number(|a| a.wrapping_add(addend))?,
            Operation::Convert { bits, signed } => self.map_number(|a| extend(a, bits, signed))?,
            Operation::Binary(operation) => {
                let ((right_space, right), (space, left)) =
                    (self.pop_number()?, self.pop_number()?);
                let space = if space == AddressSpace::DEFAULT { right_space } else { space };
                memory((space, left.zip(right, operation)))
            }
            Operation::Register(register) => Location::Register { register, offset: 0 },
            Operation::StackValue => Location::Value(self.pop_number()?.1),
            Operation::Implicit(ref bytes) => Location::Bytes { bytes: bytes.clone(), offset: 0 },
            Operation::Missing(ref reason) => return Err(reason.clone()),
            Operation::Nothing
            | Operation::Jump(_)
            | Operation::JumpIfNonzero(_)
            | Operation::Piece { .. } => return Ok(()),
        };
        self.stack.push(result);
        Ok(())
    }
}
