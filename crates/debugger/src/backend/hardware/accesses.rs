//! What an instruction does to memory, worked out from a wave's registers.

use std::ops::Range;

use wavebreak_hardware::Space;
use wavebreak_isa::{Encoding, Instruction, Operand};
use wavebreak_symbols::amdgpu::WaveRegister;
use wavebreak_symbols::lanes::{LaneMask, PerLane};

use super::wave::saved_space;
use crate::architecture::addresses;
use crate::backend::{Access, Thread};

pub(super) struct Accesses {
    pub kind: Access,
    /// Whether it can reach LDS by a way that we do not follow.
    pub is_unclear: bool,
    space: Space,
    /// Where each of its parts starts, in each lane.
    starts: Vec<PerLane>,
    /// Of a part, in bytes.
    size: u64,
}

pub(super) fn overlap(one: &Range<u64>, other: &Range<u64>) -> bool {
    one.start < other.end && other.start < one.end
}

fn has(instruction: &Instruction, parts: &[&str]) -> bool {
    parts.iter().any(|part| instruction.name.contains(part))
}

fn kind_of(instruction: &Instruction) -> Option<Access> {
    use Encoding::*;
    let has = |parts| has(instruction, parts);
    match instruction.encoding {
        Ds if has(&["permute", "swizzle", "nop"]) || instruction.memory.gds => None,
        Ds if has(&["ds_read", "ds_load"]) => Some(Access::Read),
        Ds if has(&["ds_write", "ds_store"]) && instruction.dst.is_none() => Some(Access::Write),
        Ds => Some(Access::Update),
        Flat | Global | Scratch | Mubuf if has(&["_atomic"]) => Some(Access::Update),
        Flat | Global | Scratch | Mubuf if has(&["_store"]) || instruction.memory.lds => {
            Some(Access::Write)
        }
        Flat | Global | Scratch | Mubuf if has(&["_load"]) => Some(Access::Read),
        _ => None,
    }
}

fn size_of(instruction: &Instruction, kind: Access) -> Option<u64> {
    let data = if kind == Access::Read { instruction.dst } else { instruction.src[0] };
    let (Operand::Vector { count, .. } | Operand::Accumulator { count, .. }) = data? else {
        return None;
    };
    Some(match 4 * u64::from(count) {
        _ if has(instruction, &["byte", "b8", "u8", "i8"]) => 1,
        _ if has(instruction, &["short", "b16", "u16", "i16"]) => 2,
        // The registers hold a value to compare with too, or both results.
        bytes if has(instruction, &["cmpswap"]) || kind == Access::Read && is_pair(instruction) => {
            bytes / 2
        }
        bytes => bytes,
    })
}

/// Whether it is an LDS instruction with two offsets.
fn is_pair(instruction: &Instruction) -> bool {
    has(instruction, &["read2", "write2", "xchg2", "2addr"])
}

fn in_lds(thread: &dyn Thread, instruction: &Instruction, size: u64) -> Option<Vec<PerLane>> {
    let Operand::Vector { first, .. } = instruction.memory.vaddr? else { return None };
    let own = thread.register(WaveRegister::Vector(first).to_dwarf())?;
    let offset = instruction.memory.offset as u16;
    let unit = if has(instruction, &["st64", "stride64"]) { 64 * size } else { size };
    let offsets = match is_pair(instruction) {
        true => offset.to_le_bytes().map(|count| u64::from(count) * unit).into(),
        false => vec![offset.into()],
    };
    Some(offsets.into_iter().map(|offset| own.clone().map(|address| address + offset)).collect())
}

impl Accesses {
    /// The registers must be as the instruction finds them. None if it touches no memory.
    pub fn of(thread: &dyn Thread, instruction: &Instruction) -> Option<Self> {
        let (kind, is_ds) = (kind_of(instruction)?, instruction.encoding == Encoding::Ds);
        let found =
            size_of(instruction, kind).filter(|_| !instruction.memory.lds).and_then(|size| {
                if is_ds {
                    return Some((Space::Local, in_lds(thread, instruction, size)?, size));
                }
                let (space, starts) = addresses(thread, instruction)?;
                Some((saved_space(space)?, vec![starts], size))
            });
        let is_unclear = found.is_none() && (is_ds || instruction.memory.lds);
        let (space, starts, size) = found.unwrap_or((Space::Global, Vec::new(), 0));
        Some(Self { kind, is_unclear, space, starts, size })
    }

    /// The lanes, active or not, whose addresses are in `range`.
    pub fn lanes_in(&self, wanted: Space, range: &Range<u64>) -> LaneMask {
        let touches = |address| {
            let (space, start) = self.space.lower(address);
            space == wanted && overlap(&(start..start.saturating_add(self.size)), range)
        };
        self.starts.iter().fold(0, |lanes, starts| lanes | starts.mask_where(touches))
    }
}
