//! Moves the elements of a run, or of an octet, between their registers and memory.

use std::ops::Range;

use iced_x86::Code::*;
use iced_x86::MemoryOperand;
use iced_x86::Register::{self, YMM0, YMM1, YMM2, YMM3, ZMM0};
use wavebreak_lanes::{Direction, Element};

use super::Code;
use crate::Segment;
use crate::native::OCTET;
use crate::native::allocate::{LOAD, STORE, host_register};
use crate::native::assembler::{Assembler, emit};
use crate::native::width::Width;

pub fn past(place: MemoryOperand, bytes: usize) -> MemoryOperand {
    MemoryOperand { displacement: place.displacement + bytes as i64, displ_size: 1, ..place }
}

impl Assembler {
    /// Swaps the rows and columns of the four dwords in each half of YMM0 to YMM3.
    pub(super) fn transpose(&mut self) {
        let [a, b, c, d, e, f, g, h] = std::array::from_fn(host_register);
        for (low, high, first, second) in [(e, f, a, b), (g, h, c, d)] {
            emit!(self, VEX_Vpunpckldq_ymm_ymm_ymmm256, low, first, second);
            emit!(self, VEX_Vpunpckhdq_ymm_ymm_ymmm256, high, first, second);
        }
        for (low, high, first, second) in [(a, b, e, g), (c, d, f, h)] {
            emit!(self, VEX_Vpunpcklqdq_ymm_ymm_ymmm256, low, first, second);
            emit!(self, VEX_Vpunpckhqdq_ymm_ymm_ymmm256, high, first, second);
        }
    }
}

impl Code<'_> {
    pub(super) fn data(&self, lane: usize, dword: usize) -> MemoryOperand {
        self.assembler.vector(self.access.data.plus(dword as u16), lane)
    }

    /// How many lanes [`Self::move_lanes`] takes at once, if stretches of `stretch` have the stride.
    pub(super) fn lanes_per_move(&self, stretch: usize, stride: usize) -> usize {
        if stride > 4 || self.is_shuffled(stride) {
            OCTET
        } else {
            stretch.min(self.assembler.width.lanes())
        }
    }

    /// `stride` is from lane to lane, and `step` from one dword of an element to the next.
    pub(super) fn move_lanes(
        &mut self,
        lanes: Range<usize>,
        place: MemoryOperand,
        stride: usize,
        step: usize,
    ) {
        let (dwords, loads) = (self.access.dwords(), self.access.direction() == Direction::Load);
        let (first, is_run) = (lanes.start, lanes.len() == self.assembler.width.lanes());
        let width = if is_run { self.assembler.width } else { Width::Avx2 };
        match (stride, self.access.element) {
            _ if self.is_shuffled(stride) => self.move_shuffled(first, place, stride),
            (8, _) => self.move_pairs(first, place),
            (16, _) => self.move_quads(first, |_, lane| past(place, 16 * lane)),
            (_, element) if loads => {
                let code = match (stride, element) {
                    (0, _) => VEX_Vpbroadcastd_ymm_xmmm32,
                    (_, Element::Byte { signed: false }) => VEX_Vpmovzxbd_ymm_xmmm64,
                    (_, Element::Byte { signed: true }) => VEX_Vpmovsxbd_ymm_xmmm64,
                    (_, Element::Word { signed: false }) => VEX_Vpmovzxwd_ymm_xmmm128,
                    (_, Element::Word { signed: true }) => VEX_Vpmovsxwd_ymm_xmmm128,
                    (_, Element::Dwords(_)) => LOAD,
                };
                for dword in 0..dwords {
                    emit!(self.assembler.at_width(width), (code), YMM0, past(place, dword * step));
                    match is_run {
                        true => self.merge(self.data(first, dword), YMM0, first),
                        false => self.put_octet(first, dword, YMM0, None),
                    }
                }
            }
            _ => {
                for dword in 0..dwords {
                    emit!(self.assembler.at_width(width), (LOAD), YMM0, self.data(first, dword));
                    let place = past(place, dword * step);
                    match (is_run, self.habit.segment) {
                        // Patterns within octets are not for masked accesses.
                        (false, _) => emit!(self.assembler, (STORE), place, YMM0),
                        (true, Segment::Global) => self.store_shared(place, YMM0, first),
                        (true, _) => self.merge(place, YMM0, first),
                    }
                }
            }
        }
    }

    /// Puts a loaded dword in its register, `index` bytes further on. A run is stored whole, once its
    /// last octet has come, since a load of two stores would have to wait for both.
    pub(super) fn put_octet(
        &mut self,
        first: usize,
        dword: usize,
        values: Register,
        index: Option<Register>,
    ) {
        let (run, kept) = (self.assembler.width.lanes(), 16 + dword);
        if !(first + OCTET).is_multiple_of(run) {
            let kept = host_register(kept);
            return emit!(self.assembler, EVEX_Vmovdqa32_ymm_k1z_ymmm256, kept, values);
        }
        if self.is_wide() {
            let [both, low] = [values.number(), kept].map(|number| ZMM0 + number as u32);
            emit!(
                self.assembler,
                EVEX_Vinserti64x4_zmm_k1z_zmm_ymmm256_imm8,
                both,
                low,
                values,
                1u32
            );
        }
        let place = self.data(first + OCTET - run, dword);
        self.merge(MemoryOperand { index: index.unwrap_or_default(), ..place }, values, first);
    }

    fn move_pairs(&mut self, first: usize, place: MemoryOperand) {
        const MIDDLE_QWORDS_SWAPPED: u32 = 0b11_01_10_00;
        if self.access.direction() == Direction::Load {
            emit!(self.assembler, (LOAD), YMM1, place);
            emit!(self.assembler, (LOAD), YMM2, past(place, 32));
            for (dword, picks) in [0b10_00_10_00u32, 0b11_01_11_01].into_iter().enumerate() {
                emit!(self.assembler, VEX_Vshufps_ymm_ymm_ymmm256_imm8, YMM0, YMM1, YMM2, picks);
                emit!(
                    self.assembler,
                    VEX_Vpermq_ymm_ymmm256_imm8,
                    YMM0,
                    YMM0,
                    MIDDLE_QWORDS_SWAPPED
                );
                self.put_octet(first, dword, YMM0, None);
            }
        } else {
            for (dword, register) in [YMM1, YMM2].into_iter().enumerate() {
                let data = self.data(first, dword);
                emit!(
                    self.assembler,
                    VEX_Vpermq_ymm_ymmm256_imm8,
                    register,
                    data,
                    MIDDLE_QWORDS_SWAPPED
                );
            }
            emit!(self.assembler, VEX_Vpunpckldq_ymm_ymm_ymmm256, YMM0, YMM1, YMM2);
            emit!(self.assembler, VEX_Vpunpckhdq_ymm_ymm_ymmm256, YMM3, YMM1, YMM2);
            emit!(self.assembler, (STORE), place, YMM0);
            emit!(self.assembler, (STORE), past(place, 32), YMM3);
        }
    }

    /// `place` may emit code that finds a lane's element. Lanes are stored in their order.
    pub(super) fn move_quads(
        &mut self,
        first: usize,
        place: impl Fn(&mut Assembler, usize) -> MemoryOperand,
    ) {
        let loads = self.access.direction() == Direction::Load;
        if !loads {
            (0..4).for_each(|it| {
                emit!(self.assembler, (LOAD), host_register(it), self.data(first, it))
            });
            self.assembler.transpose();
        }
        for lane in 0..OCTET {
            let (whole, place) = (host_register(lane % 4), place(self.assembler, lane));
            let half = Register::XMM0 + (lane % 4) as u32;
            match (loads, lane < 4) {
                (true, true) => emit!(self.assembler, VEX_Vmovdqu_xmm_xmmm128, half, place),
                (true, false) => {
                    emit!(
                        self.assembler,
                        VEX_Vinserti128_ymm_ymm_xmmm128_imm8,
                        whole,
                        whole,
                        place,
                        1u32
                    )
                }
                (false, true) => emit!(self.assembler, VEX_Vmovdqu_xmmm128_xmm, place, half),
                (false, false) => {
                    emit!(self.assembler, VEX_Vextracti128_xmmm128_ymm_imm8, place, whole, 1u32)
                }
            }
        }
        if loads {
            self.assembler.transpose();
            (0..4).for_each(|dword| self.put_octet(first, dword, host_register(dword), None));
        }
    }
}
