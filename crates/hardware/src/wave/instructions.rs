//! The instructions that a debugger plants, and those whose step it takes in the GPU's place.
//!
//! An instruction that knows its own address would go wrong at another. Some GPUs also show that a
//! step is over only by the changed PC, which a jump to itself would hide.

use wavebreak_isa::{Family, Flow, Instruction, Operand, Target};
use wavebreak_kfd::save_area::{Register, trap};

use super::Saved;

/// A wave that has hit a breakpoint stops this far past it.
pub const BREAKPOINT_PC_ADJUST: u64 = 4;

/// A wave that has sent it cannot be saved, and is lost to a debugger.
const MESSAGE_FREE_VECTORS: u16 = 3;
/// Bits of `STATUS`, for `s_cbranch_cdbguser` and its kin.
const DEBUG_USER: u64 = 1 << 20;
const DEBUG_SYSTEM: u64 = 1 << 21;

/// An instruction of the SOPP encoding, given its opcodes before gfx11 and since.
fn control_instruction(target: Target, opcodes: [u8; 2], immediate: u8) -> [u8; 4] {
    [immediate, 0, 0x80 | opcodes[usize::from(target.family() >= Family::Gfx11)], 0xbf]
}

fn trap_instruction(target: Target, number: u8) -> [u8; 4] {
    control_instruction(target, [0x12, 0x10], number)
}

pub fn breakpoint_instruction(target: Target) -> [u8; 4] {
    trap_instruction(target, trap::BREAKPOINT)
}

pub(crate) fn abort_instruction(target: Target) -> [u8; 4] {
    trap_instruction(target, trap::ABORT)
}

pub(crate) fn end_instruction(target: Target) -> [u8; 4] {
    control_instruction(target, [0x01, 0x30], 0)
}

/// How a wave gets past one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Treatment {
    /// The GPU runs it, at any address.
    Movable,
    /// The GPU runs it, where it is.
    Fixed,
    /// We put `link` into a pair of scalars, if any, and move the wave to `next`.
    Simulated {
        next: u64,
        link: Option<(u8, u64)>,
    },
    End,
}

impl Saved {
    fn pair(&self, operand: Option<Operand>) -> Option<u64> {
        let Operand::Scalar { first, .. } = operand? else { return None };
        let half = |number| {
            let (register, offset) = self.scalar_operand(number)?;
            Some(self.get(register)? >> (8 * offset) & u64::from(u32::MAX))
        };
        Some(half(first)? | half(first + 1)? << 32)
    }

    fn takes_branch(&self, name: &str) -> Option<bool> {
        let status = self.get(Register::Status)?;
        Some(match name.strip_prefix("s_cbranch_")? {
            "scc0" => !self.controls.scc(),
            "scc1" => self.controls.scc(),
            "vccz" => self.get(Register::Vcc)? == 0,
            "vccnz" => self.get(Register::Vcc)? != 0,
            "execz" => self.get(Register::Exec)? == 0,
            "execnz" => self.get(Register::Exec)? != 0,
            "cdbguser" => status & DEBUG_USER != 0,
            "cdbgsys" => status & DEBUG_SYSTEM != 0,
            "cdbgsys_or_user" => status & (DEBUG_USER | DEBUG_SYSTEM) != 0,
            "cdbgsys_and_user" => !status & (DEBUG_USER | DEBUG_SYSTEM) == 0,
            _ => return None,
        })
    }

    /// For an instruction whose own address is `pc`.
    pub fn treatment(&self, instruction: &Instruction, pc: u64) -> Treatment {
        let after = pc.wrapping_add(instruction.size.into());
        let link = match instruction.dst {
            Some(Operand::Scalar { first, .. }) => Some((first, after)),
            _ => None,
        };
        let frees_vectors = self.target().family() >= Family::Gfx11
            && (instruction.name, instruction.simm16) == ("s_sendmsg", MESSAGE_FREE_VECTORS);
        let next = match instruction.flow(pc) {
            Flow::End => return Treatment::End,
            Flow::Next if instruction.name == "s_getpc_b64" || frees_vectors => Some(after),
            Flow::Next if instruction.name.starts_with("s_cbranch") => None,
            Flow::Next => return Treatment::Movable,
            Flow::Jump(to) | Flow::Call(Some(to)) => Some(to),
            Flow::Branch(to) => self
                .takes_branch(instruction.name)
                .map(|is_taken| if is_taken { to } else { after }),
            Flow::Indirect if instruction.name != "s_setpc_b64" => None,
            Flow::Indirect | Flow::Call(None) => self.pair(instruction.src[0]).map(|to| to & !3),
        };
        next.map_or(Treatment::Fixed, |next| Treatment::Simulated { next, link })
    }

    pub fn simulate(&mut self, next: u64, link: Option<(u8, u64)>) {
        let halves = link.into_iter().flat_map(|(first, to)| [(first, to), (first + 1, to >> 32)]);
        for (number, half) in halves {
            if let Some((register, offset)) = self.scalar_operand(number) {
                self.patch(register, offset, &(half as u32).to_le_bytes());
            }
        }
        self.set_pc(next);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_planted_instructions_decode_as_what_they_are() {
        for target in [Target::Gfx900, Target::Gfx90a, Target::Gfx1100] {
            let text = |bytes: [u8; 4]| {
                let decoded = wavebreak_isa::decode(target, target.default_wave_size(), &bytes);
                decoded.map(|instruction| (instruction.name, instruction.simm16)).ok()
            };
            assert_eq!(text(breakpoint_instruction(target)), Some(("s_trap", 1)), "{target}");
            assert_eq!(text(abort_instruction(target)), Some(("s_trap", 2)), "{target}");
            assert_eq!(text(end_instruction(target)), Some(("s_endpgm", 0)), "{target}");
        }
    }
}
