//! Moves eight lanes' elements between their registers and memory.

use iced_x86::Code::*;
use iced_x86::MemoryOperand;
use iced_x86::Register::{self, YMM0, YMM1, YMM2, YMM3, YMM7};
use wavebreak_isa::sreg;
use wavebreak_lanes::{Direction, Element};

use super::Code;
use crate::Segment;
use crate::native::RUN;
use crate::native::allocate::{BLEND, LOAD, Lanes, STORE, vector_register};
use crate::native::assembler::{Assembler, emit};

pub fn past(place: MemoryOperand, bytes: usize) -> MemoryOperand {
    MemoryOperand { displacement: place.displacement + bytes as i64, displ_size: 1, ..place }
}

impl Assembler {
    /// Swaps the rows and columns of the four dwords in each half of YMM0 to YMM3.
    pub(super) fn transpose(&mut self) {
        let [a, b, c, d, e, f, g, h] = std::array::from_fn(vector_register);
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
    /// Where masked code keeps a run's part of EXEC.
    pub(super) fn mask_register(run: usize) -> Register {
        vector_register(8 + run)
    }

    pub(super) fn expand_masks(&mut self) {
        for run in 0..self.assembler.lanes / RUN {
            self.assembler.expand_mask(Self::mask_register(run), sreg::EXEC, Lanes::of_run(run));
        }
    }

    pub(super) fn data(&self, run: usize, dword: usize) -> MemoryOperand {
        self.assembler.vector(self.access.data.plus(dword as u16), run * RUN)
    }

    /// `stride` is from lane to lane, and `step` from one dword of an element to the next.
    pub(super) fn move_run(
        &mut self,
        run: usize,
        place: MemoryOperand,
        stride: usize,
        step: usize,
    ) {
        let (dwords, loads) = (self.access.dwords(), self.access.direction() == Direction::Load);
        match (stride, self.access.element) {
            (8, _) => self.move_pairs(run, place),
            (16, _) => self.move_quads(run, |_, lane| past(place, 16 * lane)),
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
                    emit!(self.assembler, (code), YMM0, past(place, dword * step));
                    self.put(self.data(run, dword), YMM0, run);
                }
            }
            _ => {
                for dword in 0..dwords {
                    emit!(self.assembler, (LOAD), YMM0, self.data(run, dword));
                    let place = past(place, dword * step);
                    // Other threads may be writing the dwords of inactive lanes.
                    if self.habit.is_masked && self.habit.segment == Segment::Global {
                        let active = Self::mask_register(run);
                        emit!(self.assembler, VEX_Vpmaskmovd_m256_ymm_ymm, place, active, YMM0);
                    } else {
                        self.put(place, YMM0, run);
                    }
                }
            }
        }
    }

    /// Stores a register's active lanes.
    pub(super) fn put(&mut self, place: MemoryOperand, values: Register, run: usize) {
        if self.habit.is_masked {
            emit!(self.assembler, (LOAD), YMM7, place);
            emit!(self.assembler, (BLEND), values, YMM7, values, Self::mask_register(run));
        }
        emit!(self.assembler, (STORE), place, values);
    }

    fn move_pairs(&mut self, run: usize, place: MemoryOperand) {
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
                self.put(self.data(run, dword), YMM0, run);
            }
        } else {
            for (dword, register) in [YMM1, YMM2].into_iter().enumerate() {
                let data = self.data(run, dword);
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
        run: usize,
        place: impl Fn(&mut Assembler, usize) -> MemoryOperand,
    ) {
        let loads = self.access.direction() == Direction::Load;
        if !loads {
            (0..4).for_each(|it| {
                emit!(self.assembler, (LOAD), vector_register(it), self.data(run, it))
            });
            self.assembler.transpose();
        }
        for lane in 0..RUN {
            let (whole, place) = (vector_register(lane % 4), place(self.assembler, lane));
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
            (0..4).for_each(|dword| self.put(self.data(run, dword), vector_register(dword), run));
        }
    }
}
