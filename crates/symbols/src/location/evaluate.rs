//! Runs a location expression for all lanes at once.
//!
//! As in DWARF 6, the stack holds locations. A plain number is an address in the default space,
//! and arithmetic on an address keeps its space.

use super::{AddressSpace, Location, Machine, Operation, Piece, Unavailable};
use crate::amdgpu::lane_size;
use crate::lanes::{MAX_LANES, PerLane, extend};

/// Ends an expression that loops.
const MAX_STEPS: usize = 10_000;
/// Each may hold copies of those before it.
const MAX_COMPOSITES: usize = 4;

type Result<T> = std::result::Result<T, Unavailable>;

pub(super) fn evaluate(operations: &[Operation], machine: &dyn Machine) -> Result<Location> {
    Evaluator { machine, stack: Vec::new(), implies_lane: true }.run(operations)
}

/// The address that an expression of call frame information gives.
pub(crate) fn rule_address(operations: &[Operation], machine: &dyn Machine) -> Option<Location> {
    Evaluator { machine, stack: Vec::new(), implies_lane: false }.run(operations).ok()
}

/// Reads from `offset` bytes into the place where such an expression says that a register is saved.
pub(crate) fn read_rule(
    operations: &[Operation],
    machine: &dyn Machine,
    frame_address: Location,
    [offset, size]: [u64; 2],
) -> Option<u64> {
    let mut evaluator = Evaluator { machine, stack: vec![frame_address], implies_lane: false };
    let saved = evaluator.run(operations).ok()?;
    evaluator.read(shifted(saved, offset), size).ok()?.common(machine.lanes())
}

/// As [`Location::advance`], but from one lane's share of a register on into the next.
fn shifted(location: Location, bytes: u64) -> Location {
    match location {
        Location::RegisterLane { register, lane, offset }
            if let Some(size) = lane_size(register) =>
        {
            let offset = offset.saturating_add(bytes);
            match (lane as u64).saturating_add(offset / size) {
                lane if lane < MAX_LANES as u64 => {
                    Location::RegisterLane { register, lane: lane as usize, offset: offset % size }
                }
                _ => Location::Unavailable(Unavailable::Malformed),
            }
        }
        _ => location.advance(bytes),
    }
}

struct Evaluator<'a> {
    machine: &'a dyn Machine,
    stack: Vec<Location>,
    /// Whether a vector register by itself means each lane's own share, and not its first byte.
    implies_lane: bool,
}

impl Evaluator<'_> {
    fn run(&mut self, operations: &[Operation]) -> Result<Location> {
        let mut pieces = Vec::new();
        // What went wrong in the current piece, which spoils no other.
        let mut failure = None;
        let (mut next, mut composites) = (0, 0);
        for _ in 0..MAX_STEPS {
            let Some(operation) = operations.get(next) else {
                return Ok(if pieces.is_empty() {
                    self.finish(failure)
                } else {
                    Location::Pieces(pieces)
                });
            };
            next += 1;
            match *operation {
                Operation::Piece { size, offset } => {
                    pieces.push(Piece {
                        size,
                        location: shifted(self.finish(failure.take()), offset),
                    });
                }
                _ if failure.is_some() => {}
                Operation::Jump(target) => next = target,
                Operation::JumpIfNonzero(target) => {
                    let condition = self.pop_number()?.1.map(|value| (value != 0).into());
                    if self.uniform(condition)? != 0 {
                        next = target;
                    }
                }
                Operation::EndPieces if composites == MAX_COMPOSITES => break,
                Operation::EndPieces => {
                    composites += 1;
                    self.stack.push(Location::Pieces(std::mem::take(&mut pieces)));
                }
                _ => failure = self.apply(operation).err(),
            }
        }
        Err(Unavailable::Malformed)
    }

    fn uniform(&self, number: PerLane) -> Result<u64> {
        number
            .common(self.machine.lanes())
            .ok_or(Unavailable::InDoubt("its place differs between lanes"))
    }

    fn pop(&mut self) -> Result<Location> {
        self.stack.pop().ok_or(Unavailable::Malformed)
    }

    fn pop_uniform(&mut self) -> Result<u64> {
        let (_, number) = self.pop_number()?;
        self.uniform(number)
    }

    /// A location to make many pieces of. One that has pieces itself could grow without bound.
    fn pop_simple(&mut self) -> Result<Location> {
        Some(self.pop()?)
            .filter(|found| !matches!(found, Location::Pieces(_)))
            .ok_or(Unavailable::Malformed)
    }

    /// Up to eight bytes from any location.
    fn read(&self, location: Location, size: u64) -> Result<PerLane> {
        let bits = match location {
            Location::Memory { space, address } => self.machine.load(space, &address, size)?,
            Location::Value(value) => value,
            Location::Register { register, offset: offset @ ..8 } => {
                self.machine.register(register)?.map(|bits| bits >> (offset * 8))
            }
            Location::RegisterLane { register, lane, offset: offset @ ..8 } => {
                let value = self.machine.register_in_lane(register, lane);
                PerLane::Uniform(value.ok_or(Unavailable::NotSaved)? >> (offset * 8))
            }
            Location::Pieces(pieces) => {
                let (mut value, mut filled) = (PerLane::Uniform(0), 0);
                for piece in pieces {
                    let length = piece.size.min(size - filled);
                    if length > 0 {
                        let bits = self.read(piece.location, length)?;
                        value = value.zip(bits, |so_far, bits| so_far | bits << (filled * 8));
                        filled += length;
                    }
                }
                Some(value).filter(|_| filled == size).ok_or(Unavailable::OptimizedOut)?
            }
            Location::Unavailable(reason) => return Err(reason),
            _ => return Err(Unavailable::Malformed),
        };
        Ok(bits.map(|bits| extend(bits, size as u32 * 8, false)))
    }

    /// An offset into a vector register counts from its first lane, and mostly leads to each lane's own.
    fn offset(&mut self, distance: PerLane) -> Result<Location> {
        Ok(match self.pop()? {
            Location::Memory { space, address } => {
                Location::Memory { space, address: address.zip(distance, u64::wrapping_add) }
            }
            Location::Register { register, offset } if let Some(size) = lane_size(register) => {
                let within = distance
                    .clone()
                    .zip(PerLane::from_fn(|lane| lane as u64 * size), u64::wrapping_sub);
                match within.common(self.machine.lanes()).filter(|within| *within < size) {
                    Some(within) => {
                        Location::Register { register, offset: offset.saturating_add(within) }
                    }
                    None => shifted(
                        Location::RegisterLane { register, lane: 0, offset },
                        self.uniform(distance)?,
                    ),
                }
            }
            location => shifted(location, self.uniform(distance)?),
        })
    }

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
            Operation::ThreadLocal => {
                let block = machine.thread_local_block()?;
                self.map_number(|offset| block.wrapping_add(offset))?
            }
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
            Operation::Load(size) => match self.pop()? {
                Location::Memory { space, address } => self.load(space, &address, size)?,
                other => number(self.read(other, size.map_or(8, u64::from).min(8))?),
            },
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
            Operation::ShiftRight => {
                return self.apply(&Operation::Binary(|a, b| a.unbounded_shr(b.min(64) as u32)));
            }
            Operation::InNumberedSpace(space) => {
                let space = space(self.pop_uniform()?);
                let bits = machine.pointer_size(space) as u32 * 8;
                memory((space, self.pop_number()?.1.map(|address| extend(address, bits, false))))
            }
            Operation::RegisterValueInSpace(register, offset, space) => {
                memory((space(self.pop_uniform()?), machine.register(register)?))
                    .advance(offset as u64)
            }
            Operation::Lane => number(PerLane::from_fn(|lane| lane as u64)),
            Operation::Offset { in_bits } => {
                let (_, distance) = self.pop_number()?;
                if in_bits && distance.mask_where(|bits| bits % 8 != 0) & machine.lanes() != 0 {
                    return Err(Unavailable::Unsupported("an offset within a byte".into()));
                }
                self.offset(distance.map(|distance| if in_bits { distance / 8 } else { distance }))?
            }
            Operation::OffsetBy(distance) => self.offset(PerLane::Uniform(distance))?,
            Operation::EntryRegister(register) => Location::Value(PerLane::Uniform(
                machine.entry_value(register).ok_or(Unavailable::NotSaved)?,
            )),
            Operation::Undefined => Location::Unavailable(Unavailable::OptimizedOut),
            Operation::Repeat { size, count } => {
                Location::Pieces(vec![Piece { size, location: self.pop_simple()? }; count as usize])
            }
            Operation::Select { size, count } => {
                let (mask, if_set, if_clear) =
                    (self.pop_uniform()?, self.pop_simple()?, self.pop_simple()?);
                let piece = |number: u64| {
                    let source = if mask >> number & 1 != 0 { &if_set } else { &if_clear };
                    Piece { size, location: shifted(source.clone(), number.saturating_mul(size)) }
                };
                Location::Pieces((0..count).map(piece).collect())
            }
            Operation::Register(register) if !self.implies_lane => {
                Location::RegisterLane { register, lane: 0, offset: 0 }
            }
            Operation::Register(register) => Location::Register { register, offset: 0 },
            Operation::StackValue => Location::Value(self.pop_number()?.1),
            Operation::Implicit(ref bytes) => Location::Bytes { bytes: bytes.clone(), offset: 0 },
            Operation::Missing(ref reason) => return Err(reason.clone()),
            Operation::Nothing
            | Operation::EndPieces
            | Operation::Jump(_)
            | Operation::JumpIfNonzero(_)
            | Operation::Piece { .. } => return Ok(()),
        };
        self.stack.push(result);
        Ok(())
    }
}
