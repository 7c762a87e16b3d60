//! Accesses in which each lane's address is a fixed step past the last, all through the wave or in
//! each octet of it.

use std::mem::offset_of;
use std::ops::Range;

use iced_x86::Code::*;
use iced_x86::ConditionCode::{a as ABOVE, e as EQUAL, ne as UNEQUAL};
use iced_x86::MemoryOperand;
use iced_x86::Register::{
    EAX, ECX, R8, R9, R9D, R11, R11D, RAX, RCX, RDX, RSI, RSP, XMM0, XMM4, XMM5, YMM0, YMM1, YMM2,
    YMM3, YMM4, YMM5, YMM6, ZMM4, ZMM5,
};
use wavebreak_lanes::{Direction, Vector};

use super::Code;
use super::place::{Length, argument};
use crate::Segment;
use crate::code::Pattern;
use crate::native::allocate::LOAD;
use crate::native::assembler::{CACHE_LINE, at, emit};
use crate::native::{Arguments, frame};
use crate::wave::layout::ZEROS;

/// About so many bytes of an access's later runs are on their way from memory.
const BYTES_IN_FLIGHT: usize = 2048;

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
        let extent = farthest + (width - 1) * stride + self.last_lanes_bytes(stride);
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
            self.prefetch(farthest..farthest + lanes * stride);
        }
        let (run, count) = (self.assembler.width.lanes(), self.lanes_per_move(width, stride));
        for first in self.assembler.runs() {
            let moves = || (first..first + run).step_by(count).zip([RCX, RDX]);
            // A load may overwrite its own address.
            for (lane, register) in moves().filter(|_| !is_whole) {
                let address = self.assembler.vector(self.access.address.vector, lane);
                emit!(self.assembler, Mov_r32_rm32, register.full_register32(), address);
            }
            for &(distance, data) in self.parts {
                self.access.data = data;
                for (lane, index) in moves() {
                    let place = match is_whole {
                        true => at(RAX, distance + lane * stride),
                        false => MemoryOperand { index, ..at(RAX, distance) },
                    };
                    self.move_lanes(lane..lane + count, place, stride, 4);
                }
            }
        }
    }

    /// Fetches these bytes from where RAX will be, if it goes on stepping as it last did. So it does
    /// from wave to wave, and in a loop that strides over the grid.
    fn prefetch(&mut self, bytes: Range<usize>) {
        let Some(hint) = self.access.hint else { return };
        let is_load = self.access.direction() == Direction::Load;
        let code = if is_load { Prefetcht0_m8 } else { Prefetchw_m8 };
        let scale = (BYTES_IN_FLIGHT / bytes.len()).next_power_of_two().clamp(2, 8) as u32;
        emit!(self.assembler, Mov_r64_imm64, RDX, hint.address_of_last_place() as u64);
        emit!(self.assembler, Mov_r64_rm64, RCX, RAX);
        emit!(self.assembler, Sub_r64_rm64, RCX, at(RDX, 0));
        emit!(self.assembler, Mov_rm64_r64, at(RDX, 0), RAX);
        for line in bytes.step_by(CACHE_LINE) {
            emit!(self.assembler, (code), MemoryOperand { index: RCX, scale, ..at(RAX, line) });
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
        for first in self.assembler.runs() {
            let run = first..first + self.assembler.width.lanes();
            self.move_lanes(run, at(RAX, 4 * first), 4, 4 * lanes);
        }
    }

    /// Leaves in R11 the least address that a stretch starts at, and in R9 the greatest.
    fn require_pattern(&mut self, width: usize, stride: usize) {
        let low = self.access.address.vector;
        self.load_masks();
        if low == ZEROS {
            emit!(self.assembler, Xor_r32_rm32, R11D, R11D);
            return emit!(self.assembler, Xor_r32_rm32, R9D, R9D);
        }
        emit!(self.assembler, Mov_r32_rm32, R11D, self.first_active(low));
        let span = ((width - 1) * stride) as u32;
        self.require_pattern_of_lanes(width, stride, span);
        // No stretch may wrap around, and all ones must stay free to mean that it did not fit.
        emit!(self.assembler, Cmp_rm32_imm32, R9D, !(span + 1));
        self.assembler.jump_if(ABOVE, self.miss);
    }

    fn require_pattern_of_lanes(&mut self, width: usize, stride: usize, span: u32) {
        let (low, high, lanes) = (self.access.address.vector, self.high(), self.assembler.lanes);
        let (start, high_of_first, least, most) = (YMM0, YMM3, YMM4, YMM5);
        let assembler = &mut *self.assembler;
        if self.habit.is_masked {
            emit!(assembler, Imul_r64_rm64_imm8, RCX, R8, stride as i32);
            emit!(assembler, Sub_r32_rm32, R11D, ECX);
            emit!(assembler, VEX_Vmovd_xmm_rm32, XMM0, R11D);
            emit!(assembler.full(), VEX_Vpbroadcastd_ymm_xmmm32, start, XMM0);
        } else {
            // Most other patterns already show in the stretch's last lane.
            emit!(assembler, Lea_r32_m, ECX, at(R11, span as usize));
            emit!(assembler, Cmp_r32_rm32, ECX, assembler.vector(low, width - 1));
            assembler.jump_if(UNEQUAL, self.miss);
        }
        if let Some(high) = high {
            let first = self.first_active(high);
            emit!(self.assembler.full(), VEX_Vpbroadcastd_ymm_xmmm32, high_of_first, first);
        }
        for first in self.assembler.runs() {
            let assembler = &mut *self.assembler;
            let own = assembler.vector(low, first);
            if width < assembler.width.lanes() {
                let heads = assembler.constant(|lane| (lane / width * width) as u32);
                emit!(assembler.full(), (LOAD), start, heads);
                emit!(assembler.full(), EVEX_Vpermd_zmm_k1z_zmm_zmmm512b32, start, start, own);
            } else if first % width == 0 && !self.habit.is_masked {
                emit!(assembler.full(), VEX_Vpbroadcastd_ymm_xmmm32, start, own);
            }
            if width < lanes {
                let so_far = if first == 0 { [start; 2] } else { [least, most] };
                emit!(assembler.full(), VEX_Vpminud_ymm_ymm_ymmm256, least, so_far[0], start);
                emit!(assembler.full(), VEX_Vpmaxud_ymm_ymm_ymmm256, most, so_far[1], start);
            }
            let (wrong, mut expected) = (if first == 0 { YMM1 } else { YMM2 }, start);
            if stride != 0 {
                let steps = assembler.constant(|lane| ((first + lane) % width * stride) as u32);
                emit!(assembler.full(), VEX_Vpaddd_ymm_ymm_ymmm256, wrong, start, steps);
                expected = wrong;
            }
            emit!(assembler.full(), VEX_Vpxor_ymm_ymm_ymmm256, wrong, expected, own);
            self.note_other_high(wrong, high_of_first, first);
            self.gather_wrong(wrong, first);
        }
        self.require_zero(YMM1);
        if width == lanes {
            return emit!(self.assembler, Mov_r32_rm32, R9D, R11D);
        }
        for (extreme, (all, half), code) in [
            (R11D, ([least, ZMM4], XMM4), VEX_Vpminud_ymm_ymm_ymmm256),
            (R9D, ([most, ZMM5], XMM5), VEX_Vpmaxud_ymm_ymm_ymmm256),
        ] {
            if self.is_wide() {
                emit!(self.assembler, EVEX_Vextracti64x4_ymmm256_k1z_zmm_imm8, YMM6, all[1], 1u32);
                emit!(self.assembler, (code), all[0], all[0], YMM6);
            }
            emit!(self.assembler, VEX_Vmovd_rm32_xmm, extreme, half);
        }
    }
}
