//! The memory that an instruction would touch, worked out from a wave's registers.

use wavebreak_isa::{Encoding, Instruction, Operand};
use wavebreak_symbols::amdgpu::{WaveRegister, space};
use wavebreak_symbols::lanes::PerLane;
use wavebreak_symbols::location::AddressSpace;

use crate::backend::Thread;

/// In the last dword of a buffer's descriptor. Compilers set it only for the stack.
const ADDS_LANE_NUMBER: u64 = 1 << 23;
const BUFFER_BASE_MASK: u64 = (1 << 48) - 1;

/// Where the access starts in each lane. None for images, indexed buffers and LDS.
pub(crate) fn addresses(
    thread: &dyn Thread,
    instruction: &Instruction,
) -> Option<(AddressSpace, PerLane)> {
    let memory = instruction.memory;
    let value = |found: Option<Operand>| operand(thread, found.unwrap_or(Operand::Null));
    let (space, base) = match (instruction.encoding, memory.base) {
        (Encoding::Flat | Encoding::Global, _) => {
            memory.vaddr?;
            (AddressSpace::DEFAULT, value(memory.base)?)
        }
        (Encoding::Scratch, _) => (space::PRIVATE_LANE, value(memory.base)?),
        (Encoding::Smem, Some(Operand::Scalar { count: 2, .. })) => (
            AddressSpace::DEFAULT,
            value(memory.base)?.zip(value(memory.soffset)?, u64::wrapping_add),
        ),
        (Encoding::Mubuf, Some(Operand::Scalar { first, .. })) if !memory.idxen => {
            let part = |first, count| Some(value(Some(Operand::Scalar { first, count }))?.get(0));
            let offset = value(memory.soffset)?.get(0);
            let (space, base) = match part(first + 3, 1)? & ADDS_LANE_NUMBER {
                0 => (AddressSpace::DEFAULT, (part(first, 2)? & BUFFER_BASE_MASK) + offset),
                _ => (space::PRIVATE_LANE, offset / u64::from(thread.wave()?.size)),
            };
            (space, PerLane::Uniform(base))
        }
        _ => return None,
    };
    let start = |base: u64, own| base.wrapping_add(own).wrapping_add_signed(memory.offset.into());
    let mask = if space == space::PRIVATE_LANE { u32::MAX.into() } else { u64::MAX };
    Some((space, base.zip(value(memory.vaddr)?, start).map(|address| address & mask)))
}

fn operand(thread: &dyn Thread, operand: Operand) -> Option<PerLane> {
    let (register, first, count): (fn(u8) -> WaveRegister, _, _) = match operand {
        Operand::Scalar { first, count } => (WaveRegister::Scalar, first, count),
        Operand::Vector { first, count } => (WaveRegister::Vector, first, count),
        Operand::Null => return Some(PerLane::Uniform(0)),
        Operand::Integer(value) => return Some(PerLane::Uniform((value as u32).into())),
        _ => return None,
    };
    (0..count).try_rfold(PerLane::Uniform(0), |high, dword| {
        let low = thread.register(register(first.checked_add(dword)?).to_dwarf())?;
        Some(high.zip(low, |high, low| high << 32 | low))
    })
}
