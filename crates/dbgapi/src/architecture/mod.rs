//! What can be said of a GPU model with no process at hand.

mod fields;
pub mod instructions;
pub mod registers;
pub mod spaces;

use wavebreak_hardware::{BREAKPOINT_PC_ADJUST, Register, breakpoint_instruction};
use wavebreak_isa::{Family, Target};
use wavebreak_object::elf_machine;

use crate::Result;
use crate::abi::{ArchitectureId, ArchitectureInfo, Out, OutBytes, Raw, Status};
use crate::client::{self, Answer};

const INSTRUCTION_ALIGNMENT: u64 = 4;

impl From<Target> for ArchitectureId {
    fn from(target: Target) -> Self {
        Self(target as u64 + 1)
    }
}

impl ArchitectureId {
    pub fn target(self) -> Result<Target> {
        let target = Target::ALL.get(self.0.wrapping_sub(1) as usize);
        target.copied().ok_or(Status::ErrorInvalidArchitectureId)
    }
}

/// The handle of a register, class or address space: its architecture, and its place in a list.
fn handle(target: Target, index: usize) -> u64 {
    ArchitectureId::from(target).0 << 32 | index as u64
}

fn look_up<T>(handle: u64, list: impl Fn(Target) -> &'static [T]) -> Option<(Target, &'static T)> {
    let target = ArchitectureId(handle >> 32).target().ok()?;
    Some((target, list(target).get(handle as u32 as usize)?))
}

/// What the encodings allow, which clients read ahead.
fn largest_instruction(target: Target) -> u64 {
    match target.family() {
        Family::Gfx9 if target == Target::Gfx950 => 16,
        Family::Gfx9 => 8,
        Family::Gfx10 | Family::Gfx11 => 20,
        Family::Gfx12 => 24,
    }
}

pub fn find(machine: u32, id: Out<ArchitectureId>) -> Result {
    id.require()?;
    let is_wanted = |target: &Target| elf_machine(*target).map(u32::from) == Some(machine);
    id.set(
        Target::ALL.into_iter().find(is_wanted).ok_or(Status::ErrorInvalidElfAmdgpuMachine)?.into(),
    );
    Ok(())
}

pub fn info(
    id: ArchitectureId,
    query: Raw<ArchitectureInfo>,
    size: usize,
    value: OutBytes,
) -> Result {
    use ArchitectureInfo::*;
    let (target, answer) = (id.target()?, Answer(value, size));
    let breakpoint = breakpoint_instruction(target);
    match query.get()? {
        Name => answer.text(target.name()),
        ElfAmdgpuMachine => answer.known(elf_machine(target).map(u32::from)),
        LargestInstructionSize => answer.value(largest_instruction(target)),
        MinimumInstructionAlignment => answer.value(INSTRUCTION_ALIGNMENT),
        BreakpointInstructionSize => answer.value(breakpoint.len()),
        BreakpointInstruction => answer.made_by(|| client::copy(&breakpoint)),
        BreakpointInstructionPcAdjust => answer.value(BREAKPOINT_PC_ADJUST),
        PcRegister => answer.known(registers::id_of(target, Register::Pc)),
    }
}
