//! Accesses in which each lane's address is a fixed step past the last, all through the wave or in
//! each run of it.

use std::mem::offset_of;
use std::ops::Range;

use iced_x86::ConditionCode::{a as ABOVE, e as EQUAL, ne as UNEQUAL};
use iced_x86::MemoryOperand;
use iced_x86::Register::{
    EAX, ECX, R8, R9, R9D, R11, R11D, RAX, RCX, RSI, RSP, XMM0, XMM4, XMM5, YMM0, YMM1, YMM2, YMM3,
    YMM4, YMM5,
};
use wavebreak_isa::sreg;
use wavebreak_lanes::{Direction, Vector};

use super::Code;
use super::moves::past;
use super::place::{Length, argument};
use crate::Segment;
use crate::code::Pattern;
use crate::native::allocate::Lanes;
use crate::native::assembler::{CACHE_LINE, at, emit};
use crate::native::{Arguments, RUN, frame};
use crate::wave::layout::ZEROS;

/// How far ahead of a wave's own bytes the next waves' are fetched.
const PREFETCH_DISTANCE: usize = 1024;

/// The address registers whose pattern the code has already looked at. For each, the frame holds the
/// least and the greatest address that a stretch of lanes starts at, or all ones if it did not fit.
#[derive(Default)]
pub struct Findings {
    known: [Option<(Vector, bool, Pattern)>; frame::FINDINGS],
    next: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Finding {
    place: usize,
    is_known: bool,
}

impl Findings {
    pub fn forget(&mut self, written: Range<u16>) {
        for known in &mut self.known {
            known.take_if(|(first, is_wide, _)| {
                first.0 < written.end && written.start <= first.0 + u16::from(*is_wide)
            });
        }
    }
}

impl Code<'_> {
    pub(super) fn prepare_finding(&mut self, findings: &mut Findings) -> Option<Finding> {
        let (address, pattern) = (self.access.address, self.habit.pattern);
        if self.habit.is_masked || pattern == Pattern::Scattered || address.vector == ZEROS {
            return None;
        }
        let key = Some((address.vector, address.is_wide(), pattern));
        let known = findings.known.iter().position(|known| *known == key);
        let number = known.unwrap_or_else(|| {
            findings.next = (findings.next + 1) % frame::FINDINGS;
            findings.known[findings.next] = key;
            emit!(self.assembler, Mov_rm32_imm32, at(RSP, frame::finding(findings.next) + 4), -1);
            findings.next
        });
        Some(Finding { place: frame::finding(number), is_known: known.is_some() })
    }

    /// For stretches of `width` lanes.
    pub(super) fn regular(&mut self, width: usize, stride: usize, finding: Option<Finding>) {
        let (lanes, is_whole) = (self.assembler.lanes, width == self.assembler.lanes);
        match finding {
            Some(Finding { place, is_known: true }) => {
                emit!(self.assembler, Mov_r32_rm32, R11D, at(RSP, place));
                emit!(self.assembler, Mov_r32_rm32, R9D, at(RSP, place + 4));
                emit!(self.assembler, Cmp_rm32_imm8, R9D, -1);
                self.assembler.jump_if(EQUAL, self.miss);
            }
            _ => self.require_pattern(width, stride),
        }
        if let Some(Finding { place, is_known: false }) = finding {
            emit!(self.assembler, Mov_rm32_r32, at(RSP, place), R11D);
            emit!(self.assembler, Mov_rm32_r32, at(RSP, place + 4), R9D);
        }

        let (scalar_offset, offset) = self.enter_segment();
        let farthest = self.parts.iter().map(|&(distance, _)| distance).max().unwrap_or(0);
        let extent = farthest + (width - 1) * stride + self.access.element.bytes() as usize;
        emit!(self.assembler, Mov_r32_rm32, EAX, R11D);
        if !is_whole {
            emit!(self.assembler, Sub_r32_rm32, R9D, R11D);
        }
        let length = if is_whole { extent.into() } else { Length(extent, R9) };
        match self.habit.segment {
            Segment::Global => {
                emit!(self.assembler, Add_r64_rm64, RAX, RSI);
                self.translate(length);
            }
            Segment::Lds => {
                emit!(self.assembler, Add_rm32_imm32, EAX, offset);
                emit!(
                    self.assembler,
                    Lea_r64_m,
                    RCX,
                    MemoryOperand { index: length.1, ..at(RAX, extent) }
                );
                emit!(
                    self.assembler,
                    Cmp_r64_rm64,
                    RCX,
                    argument(offset_of!(Arguments, lds_bytes))
                );
                self.assembler.jump_if(ABOVE, self.miss);
                emit!(self.assembler, Add_r64_rm64, RAX, argument(offset_of!(Arguments, lds)));
            }
            Segment::Private => {
                self.assembler.add_offsets(RAX, scalar_offset, offset);
                return self.private_rows();
            }
        }

        if !is_whole {
            emit!(self.assembler, Sub_r64_rm64, RAX, R11);
        } else if self.habit.segment == Segment::Global && stride != 0 {
            for line in (0..lanes * stride).step_by(CACHE_LINE) {
                emit!(self.assembler, Prefetcht0_m8, at(RAX, farthest + PREFETCH_DISTANCE + line));
            }
        }
        for run in 0..lanes / RUN {
            let mut place = at(RAX, run * RUN * stride);
            if !is_whole {
                let address = self.assembler.vector(self.access.address.vector, run * RUN);
                emit!(self.assembler, Mov_r32_rm32, ECX, address);
                place = MemoryOperand { index: RCX, ..at(RAX, 0) };
            }
            for &(distance, data) in self.parts {
                self.access.data = data;
                self.move_run(run, past(place, distance), stride, 4);
            }
        }
    }

    /// All lanes have the private offset in EAX, so their dwords lie just as in the registers.
    fn private_rows(&mut self) {
        let (lanes, assembler) = (self.assembler.lanes, &mut *self.assembler);
        let bytes = 4 * self.access.dwords() * lanes;
        emit!(assembler, Test_rm32_imm32, EAX, 1u32 << 31 | 3);
        assembler.jump_if(UNEQUAL, self.miss);
        emit!(assembler, Mov_r32_rm32, EAX, EAX);
        emit!(assembler, Shl_rm64_imm8, RAX, lanes.ilog2());
        emit!(assembler, Add_r64_rm64, RAX, RSI);
        if self.access.direction() == Direction::Store {
            assembler.require_within(Self::stack(), bytes.into(), self.miss);
        }
        self.translate(bytes.into());
        (0..lanes / RUN).for_each(|run| self.move_run(run, at(RAX, 4 * RUN * run), 4, 4 * lanes));
    }

    /// Leaves in R11 the least address that a stretch starts at, and in R9 the greatest.
    fn require_pattern(&mut self, width: usize, stride: usize) {
        let (low, lanes) = (self.access.address.vector, self.assembler.lanes);
        if low == ZEROS {
            if self.habit.is_masked {
                self.expand_masks();
            }
            emit!(self.assembler, Xor_r32_rm32, R11D, R11D);
            return emit!(self.assembler, Xor_r32_rm32, R9D, R9D);
        }
        emit!(self.assembler, Mov_r32_rm32, R11D, self.first_active(low));
        let (assembler, span) = (&mut *self.assembler, ((width - 1) * stride) as u32);
        if self.habit.is_masked {
            emit!(assembler, Imul_r64_rm64_imm8, RCX, R8, stride as i32);
            emit!(assembler, Sub_r32_rm32, R11D, ECX);
            emit!(assembler, VEX_Vmovd_xmm_rm32, XMM0, R11D);
            emit!(assembler, VEX_Vpbroadcastd_ymm_xmmm32, YMM0, XMM0);
        } else {
            // Most other patterns already show in the stretch's last lane.
            emit!(assembler, Lea_r32_m, ECX, at(R11, span as usize));
            emit!(assembler, Cmp_r32_rm32, ECX, assembler.vector(low, width - 1));
            assembler.jump_if(UNEQUAL, self.miss);
        }
        if let Some(high) = self.high() {
            emit!(self.assembler, VEX_Vpbroadcastd_ymm_xmmm32, YMM3, self.first_active(high));
        }
        let (high, assembler) = (self.high(), &mut *self.assembler);
        for first in (0..lanes).step_by(RUN) {
            if first % width == 0 && !self.habit.is_masked {
                emit!(assembler, VEX_Vpbroadcastd_ymm_xmmm32, YMM0, assembler.vector(low, first));
            }
            if width < lanes {
                let [least, most] = if first == 0 { [YMM0; 2] } else { [YMM4, YMM5] };
                emit!(assembler, VEX_Vpminud_ymm_ymm_ymmm256, YMM4, least, YMM0);
                emit!(assembler, VEX_Vpmaxud_ymm_ymm_ymmm256, YMM5, most, YMM0);
            }
            let (wrong, mut expected) = (if first == 0 { YMM1 } else { YMM2 }, YMM0);
            if stride != 0 {
                let steps = std::array::from_fn(|lane| ((first % width + lane) * stride) as u32);
                emit!(
                    assembler,
                    VEX_Vpaddd_ymm_ymm_ymmm256,
                    wrong,
                    YMM0,
                    assembler.constant(steps)
                );
                expected = wrong;
            }
            emit!(
                assembler,
                VEX_Vpxor_ymm_ymm_ymmm256,
                wrong,
                expected,
                assembler.vector(low, first)
            );
            let spare = iced_x86::Register::YMM6;
            if let Some(high) = high {
                emit!(
                    assembler,
                    VEX_Vpxor_ymm_ymm_ymmm256,
                    spare,
                    YMM3,
                    assembler.vector(high, first)
                );
                emit!(assembler, VEX_Vpor_ymm_ymm_ymmm256, wrong, wrong, spare);
            }
            if self.habit.is_masked {
                let active = Self::mask_register(first / RUN);
                assembler.expand_mask(active, sreg::EXEC, Lanes::of_run(first / RUN));
                emit!(assembler, VEX_Vpand_ymm_ymm_ymmm256, wrong, wrong, active);
            }
            if first != 0 {
                emit!(assembler, VEX_Vpor_ymm_ymm_ymmm256, YMM1, YMM1, YMM2);
            }
        }
        emit!(assembler, VEX_Vptest_ymm_ymmm256, YMM1, YMM1);
        assembler.jump_if(UNEQUAL, self.miss);
        if width < lanes {
            emit!(assembler, VEX_Vmovd_rm32_xmm, R11D, XMM4);
            emit!(assembler, VEX_Vmovd_rm32_xmm, R9D, XMM5);
        } else {
            emit!(assembler, Mov_r32_rm32, R9D, R11D);
        }
        // No stretch may wrap around, and all ones must stay free to mean that it did not fit.
        emit!(assembler, Cmp_rm32_imm32, R9D, !(span + 1));
        assembler.jump_if(ABOVE, self.miss);
    }
}
