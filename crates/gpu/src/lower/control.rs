//! Branches, calls, barriers, messages and the hardware registers.

use wavebreak_isa::{Family, Instruction, Operand, sreg};
use wavebreak_lanes::{ScalarDst, Uniform};

use super::operands::Type;
use super::{Lowered, Lowering, Refusal};
use crate::clock::WALL_CLOCK_HERTZ;
use crate::code::Op;
use crate::execute::{Comparison, ScalarFunction};
use crate::wave::layout::{MODE, SCC, STATUS, TRAPSTS, WAVE_IN_GROUP, mode};
use crate::{Fault, LDS_APERTURE, PRIVATE_APERTURE};

const MESSAGE_INTERRUPT: u16 = 1;
/// From gfx11 on.
const MESSAGE_FREE_REGISTERS: u16 = 3;
const MESSAGE_GET_REAL_TIME: u16 = 131;

/// gfx12's number for the barrier of the whole work-group.
const GROUP_BARRIER: i8 = -1;

/// Instructions that only order, delay or tune what we do at once and in order anyway.
const HINTS: &[&str] = &[
    "nop",
    "waitcnt",
    "waitcnt_depctr",
    "waitcnt_vscnt",
    "waitcnt_vmcnt",
    "waitcnt_expcnt",
    "waitcnt_lgkmcnt",
    "wait_idle",
    "wait_alu",
    "wait_loadcnt",
    "wait_storecnt",
    "wait_samplecnt",
    "wait_bvhcnt",
    "wait_expcnt",
    "wait_dscnt",
    "wait_kmcnt",
    "wait_loadcnt_dscnt",
    "wait_storecnt_dscnt",
    "delay_alu",
    "clause",
    "setprio",
    "wakeup",
    "inst_prefetch",
    "set_inst_prefetch_distance",
    "incperflevel",
    "decperflevel",
    "ttracedata",
    "ttracedata_imm",
    "version",
    "icache_inv",
    // These test a flag that only a hardware debugger sets.
    "cbranch_cdbgsys",
    "cbranch_cdbguser",
    "cbranch_cdbgsys_or_user",
    "cbranch_cdbgsys_and_user",
];

impl Lowering<'_> {
    pub(super) fn program_control(&mut self, instruction: &Instruction) -> Lowered {
        let (immediate, target) = (instruction.simm16, self.relative_target(instruction));
        let branch = |tested, when_zero| Op::Branch { tested, when_zero, target };
        let op = match instruction.name.trim_start_matches("s_") {
            "endpgm" => Op::End,
            "branch" => Op::Jump { target: Uniform::constant(target) },
            "cbranch_scc0" => branch(Uniform::one(SCC), true),
            "cbranch_scc1" => branch(Uniform::one(SCC), false),
            "cbranch_vccz" => branch(self.layout.mask(sreg::VCC), true),
            "cbranch_vccnz" => branch(self.layout.mask(sreg::VCC), false),
            "cbranch_execz" => branch(self.layout.mask(sreg::EXEC), true),
            "cbranch_execnz" => branch(self.layout.mask(sreg::EXEC), false),
            "barrier" => Op::Barrier,
            // Of a split barrier only this half counts: waves that wait have all signalled.
            "barrier_wait" if immediate as i16 == GROUP_BARRIER.into() => Op::Barrier,
            "sleep" => Op::Sleep,
            "trap" => Op::Fault(Box::new(Fault::Trap(immediate as u8))),
            "code_end" => return Err(Refusal::Illegal),
            "sendmsg" => match immediate {
                MESSAGE_INTERRUPT => Op::Interrupt,
                MESSAGE_FREE_REGISTERS if self.layout.target.family() >= Family::Gfx11 => {
                    return Ok(());
                }
                _ => return Err(Refusal::Feature("this message")),
            },
            "round_mode" => return self.set_mode(Uniform::constant(immediate.into()), 0, 4),
            "denorm_mode" => {
                return self.set_mode(
                    Uniform::constant(immediate.into()),
                    mode::DENORMALS_SHIFT,
                    4,
                );
            }
            "set_gpr_idx_off" => return self.index_registers(false),
            "set_gpr_idx_mode" => {
                self.set_field(sreg::M0, Uniform::constant(immediate.into()), 12, 4);
                return Ok(());
            }
            name if HINTS.contains(&name) => return Ok(()),
            _ => return Err(Refusal::Unimplemented),
        };
        self.ops.push(op);
        Ok(())
    }

    /// The instructions in ALU encodings that are not arithmetic.
    pub(super) fn scalar_control(
        &mut self,
        instruction: &Instruction,
        stem: &str,
        ty: Type,
    ) -> Lowered {
        let (src, dst) = (instruction.src[0], self.scalar_dst(instruction.dst)?);
        let return_address = Uniform::constant(self.next_pc);
        match stem {
            "getpc" => self.move_scalar(return_address, dst),
            "setpc" => {
                let target = self.uniform(src, ty)?;
                self.ops.push(Op::Jump { target });
            }
            "swappc" => {
                let (target, held) =
                    (self.uniform(src, ty)?, ScalarDst::pair(self.scalar_temporary()));
                self.move_scalar(target, held);
                self.move_scalar(return_address, dst);
                self.ops.push(Op::Jump { target: held.read_back() });
            }
            "call" => {
                self.move_scalar(return_address, dst);
                self.ops.push(Op::Jump {
                    target: Uniform::constant(self.relative_target(instruction)),
                });
            }
            "getreg" => {
                let (register, offset, width) = hardware_field(instruction.simm16);
                let register = self.hardware_register(register)?;
                let field = self.scalar_field(register, offset, width);
                self.move_scalar(field, dst);
            }
            "setreg" | "setreg_imm32" => {
                let value = self.uniform(src, ty)?;
                match hardware_field(instruction.simm16) {
                    (1, offset, width) => return self.set_mode(value, offset, width),
                    (number, offset, width) => match self.kept_register(number) {
                        Some(register) => self.set_field(register, value, offset, width),
                        None => return Err(Refusal::Feature("this register")),
                    },
                }
            }
            "sendmsg_rtn" if instruction.simm16 == MESSAGE_GET_REAL_TIME => self.wall_clock(dst),
            "sleep_var" => self.ops.push(Op::Sleep),
            "barrier_signal" if src == Some(Operand::Integer(GROUP_BARRIER)) => {}
            "barrier_signal_isfirst" if src == Some(Operand::Integer(GROUP_BARRIER)) => {
                let (offset, width) = WAVE_IN_GROUP;
                let number = self.scalar_field(Uniform::one(sreg::TTMP0 + 8), offset, width);
                let equal = Comparison { less: false, equal: true, greater: false };
                self.scalar_flag(
                    ScalarFunction::Compare(equal),
                    32,
                    [number, Uniform::ZERO],
                    ScalarDst::one(SCC),
                );
            }
            "movrels" | "movreld" | "movrelsd_2" => {
                let count = ty.bits() / 32;
                let (dst, src) = (self.scalars(instruction.dst, count)?, self.scalars(src, count)?);
                let [dst_index, src_index] = self.relative_indices(stem);
                self.ops.push(Op::MoveScalarsIndexed { dst, dst_index, src, src_index, count });
            }
            "set_gpr_idx_idx" | "set_gpr_idx_on" => {
                let index = self.uniform(src, ty)?;
                self.set_field(sreg::M0, index, 0, 8);
                if stem == "set_gpr_idx_on" {
                    self.set_field(sreg::M0, Uniform::constant(instruction.simm16.into()), 12, 4);
                    return self.index_registers(true);
                }
            }
            _ if HINTS.contains(&stem) => {}
            _ => return Err(Refusal::Unimplemented),
        }
        Ok(())
    }

    pub(super) fn wall_clock(&mut self, dst: ScalarDst) {
        self.ops.push(Op::Clock { dst, nanoseconds_per_tick: 1_000_000_000 / WALL_CLOCK_HERTZ });
    }

    pub(super) fn cycle_clock(&mut self, dst: ScalarDst) {
        self.ops.push(Op::Clock { dst, nanoseconds_per_tick: 1 });
    }

    fn relative_target(&self, instruction: &Instruction) -> u64 {
        self.next_pc.wrapping_add_signed(4 * i64::from(instruction.simm16 as i16))
    }

    /// The scalar in which we keep a hardware register that code may write.
    fn kept_register(&self, number: u16) -> Option<u8> {
        match (number, self.layout.target.family()) {
            // gfx12 has the flags of exceptions in a register of their own.
            (3, Family::Gfx9 | Family::Gfx10 | Family::Gfx11) | (18, Family::Gfx12) => {
                Some(TRAPSTS)
            }
            (20 | 21, Family::Gfx10 | Family::Gfx11 | Family::Gfx12) => {
                Some(self.layout.flat_scratch() + (number - 20) as u8)
            }
            _ => None,
        }
    }

    fn hardware_register(&mut self, number: u16) -> Lowered<Uniform> {
        use Family::*;
        if let Some(register) = self.kept_register(number) {
            return Ok(Uniform::one(register));
        }
        Ok(match (number, self.layout.target.family()) {
            (1, _) => Uniform::one(MODE),
            (2, Gfx12) => Uniform::one(STATUS),
            (2, _) => {
                let status = self.apply_scalar(
                    ScalarFunction::AndNot,
                    Uniform::one(STATUS),
                    Uniform::constant(1),
                );
                self.apply_scalar(ScalarFunction::Or, status, Uniform::one(SCC))
            }
            (4, Gfx12) => self.apply_scalar(
                ScalarFunction::ShiftLeft,
                Uniform::one(SCC),
                Uniform::constant(9),
            ),
            // Every wave says that it is on the first compute unit, of the first die.
            (4, Gfx9) | (23 | 24, Gfx10 | Gfx11 | Gfx12) => Uniform::ZERO,
            (20, _) if self.layout.target.is_gfx94() => Uniform::ZERO,
            (15, Gfx9 | Gfx10 | Gfx11) => {
                Uniform::constant(LDS_APERTURE >> 32 | PRIVATE_APERTURE >> 48)
            }
            (29, family @ (Gfx10 | Gfx11)) | (29 | 30, family @ Gfx12) => {
                let cycles = ScalarDst::pair(self.scalar_temporary());
                self.cycle_clock(cycles);
                let half = cycles.read_back().dword(usize::from(number - 29));
                if family == Gfx12 { half } else { self.scalar_field(half, 0, 20) }
            }
            _ => return Err(Refusal::Feature("this register")),
        })
    }

    fn set_field(&mut self, register: u8, value: Uniform, offset: u32, width: u32) {
        let mask = Uniform::constant(!(u64::MAX << width) << offset & 0xffff_ffff);
        let shifted =
            self.apply_scalar(ScalarFunction::ShiftLeft, value, Uniform::constant(offset.into()));
        let field = self.apply_scalar(ScalarFunction::And, shifted, mask);
        let rest = self.apply_scalar(ScalarFunction::AndNot, Uniform::one(register), mask);
        self.scalar_op(ScalarFunction::Or, 32, [rest, field], ScalarDst::one(register));
    }

    /// Code is lowered for one MODE, so the block ends here.
    fn set_mode(&mut self, value: Uniform, offset: u32, width: u32) -> Lowered {
        self.set_field(MODE, value, offset, width);
        self.ops.push(Op::FallThrough);
        Ok(())
    }

    fn index_registers(&mut self, enabled: bool) -> Lowered {
        self.set_mode(
            Uniform::constant(enabled.into()),
            mode::INDEXED_REGISTERS.trailing_zeros(),
            1,
        )
    }
}

/// The register, offset and width that `s_getreg` and `s_setreg` name.
fn hardware_field(immediate: u16) -> (u16, u32, u32) {
    (immediate & 63, u32::from(immediate >> 6 & 31), u32::from(immediate >> 11) + 1)
}
