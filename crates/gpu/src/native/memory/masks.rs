//! What an access does with EXEC and with tests of whole runs, which differ between the widths.

use iced_x86::ConditionCode::ne as UNEQUAL;
use iced_x86::MemoryOperand;
use iced_x86::Register::{self, K0, K1, YMM1, YMM6, YMM7};
use wavebreak_isa::sreg;

use super::Code;
use crate::native::OCTET;
use crate::native::allocate::{BLEND, BLEND_UNDER_MASK, LOAD, Lanes, STORE, host_register};
use crate::native::assembler::emit;
use crate::native::width::Width;

impl Code<'_> {
    pub(super) fn is_wide(&self) -> bool {
        self.assembler.width == Width::Avx512
    }

    /// Where masked code keeps the part of EXEC for the run that a lane is in.
    fn mask_register(&self, lane: usize) -> Register {
        let run = lane / self.assembler.width.lanes();
        if self.is_wide() { K1 + run as u32 } else { host_register(OCTET + run) }
    }

    pub(super) fn load_mask(&mut self, lane: usize, bits: MemoryOperand) {
        let register = self.mask_register(lane);
        match self.is_wide() {
            true => emit!(self.assembler, VEX_Kmovw_kr_km16, register, bits),
            false => self.assembler.expand_mask(register, bits),
        }
    }

    /// The other methods need it.
    pub(super) fn load_masks(&mut self) {
        if self.habit.is_masked {
            for first in self.assembler.runs() {
                self.load_mask(first, Lanes::from(first).bits(sreg::EXEC));
            }
        }
    }

    pub(super) fn clear_inactive(&mut self, values: Register, lane: usize) {
        let active = self.mask_register(lane);
        match (self.habit.is_masked, self.is_wide()) {
            (false, _) => {}
            (true, false) => {
                emit!(self.assembler, VEX_Vpand_ymm_ymm_ymmm256, values, values, active);
            }
            (true, true) => {
                emit!(self.assembler, VEX_Vpxor_ymm_ymm_ymmm256, YMM7, YMM7, YMM7);
                emit!(self.assembler.under(active), (BLEND_UNDER_MASK), values, YMM7, values);
            }
        }
    }

    pub(super) fn require_zero(&mut self, values: Register) {
        if self.is_wide() {
            emit!(self.assembler.full(), EVEX_Vptestmd_kr_k1_zmm_zmmm512b32, K0, values, values);
            emit!(self.assembler, VEX_Kortestw_kr_kr, K0, K0);
        } else {
            emit!(self.assembler, VEX_Vptest_ymm_ymmm256, values, values);
        }
        self.assembler.jump_if(UNEQUAL, self.miss);
    }

    /// Stores a run's active lanes, and writes back what the others had.
    pub(super) fn merge(&mut self, place: MemoryOperand, values: Register, lane: usize) {
        let active = self.mask_register(lane);
        if self.habit.is_masked {
            emit!(self.assembler.full(), (LOAD), YMM7, place);
            match self.is_wide() {
                true => {
                    emit!(self.assembler.under(active), (BLEND_UNDER_MASK), values, YMM7, values)
                }
                false => emit!(self.assembler, (BLEND), values, YMM7, values, active),
            }
        }
        emit!(self.assembler.full(), (STORE), place, values);
    }

    /// The same, where other threads may be writing the dwords of inactive lanes.
    pub(super) fn store_shared(&mut self, place: MemoryOperand, values: Register, lane: usize) {
        let active = self.mask_register(lane);
        match (self.habit.is_masked, self.is_wide()) {
            (false, _) => emit!(self.assembler.full(), (STORE), place, values),
            (true, false) => {
                emit!(self.assembler, VEX_Vpmaskmovd_m256_ymm_ymm, place, active, values)
            }
            (true, true) => emit!(self.assembler.under(active), (STORE), place, values),
        }
    }

    /// Marks the lanes of a run whose high dword is not `expected`.
    pub(super) fn note_other_high(&mut self, wrong: Register, expected: Register, first: usize) {
        const FIRST_OR_OTHERS_DIFFER: u32 = 0xf6;
        let Some(own) = self.high().map(|high| self.assembler.vector(high, first)) else { return };
        if self.is_wide() {
            let code = iced_x86::Code::EVEX_Vpternlogd_zmm_k1z_zmm_zmmm512b32_imm8;
            emit!(self.assembler.full(), (code), wrong, expected, own, FIRST_OR_OTHERS_DIFFER);
        } else {
            emit!(self.assembler, VEX_Vpxor_ymm_ymm_ymmm256, YMM6, expected, own);
            emit!(self.assembler, VEX_Vpor_ymm_ymm_ymmm256, wrong, wrong, YMM6);
        }
    }

    /// Adds a run's active lanes to YMM1, which `wrong` is for the first run.
    pub(super) fn gather_wrong(&mut self, wrong: Register, first: usize) {
        self.clear_inactive(wrong, first);
        if first != 0 {
            emit!(self.assembler.full(), VEX_Vpor_ymm_ymm_ymmm256, YMM1, YMM1, wrong);
        }
    }
}
