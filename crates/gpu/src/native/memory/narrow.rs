//! Bytes and words that lie close together, moved an octet at a time by shuffling bytes.

use iced_x86::MemoryOperand;
use iced_x86::Register::{XMM0, XMM1, YMM0};
use wavebreak_lanes::{Direction, Element};

use super::Code;
use super::moves::past;
use crate::native::allocate::LOAD;
use crate::native::assembler::emit;

/// A shuffle stays within each half of a register, which has so many bytes and lanes.
const HALF_BYTES: usize = 16;
const HALF_LANES: usize = 4;
const ZERO: u8 = 0x80;

impl Code<'_> {
    /// Consecutive ones are loaded by one instruction.
    pub(super) fn is_shuffled(&self, stride: usize) -> bool {
        let size = self.access.element.bytes() as usize;
        size < 4 && (stride != size || self.access.direction() == Direction::Store)
    }

    /// How many bytes are touched from the start of a stretch's last element.
    pub(super) fn last_lanes_bytes(&self, stride: usize) -> usize {
        match self.is_shuffled(stride) && self.access.direction() == Direction::Load {
            true => HALF_BYTES - (HALF_LANES - 1) * stride,
            false => self.access.element.bytes() as usize,
        }
    }

    /// `source` gives, for each byte of YMM0, the one of its half that it takes.
    fn shuffle(&mut self, source: impl Fn(usize) -> Option<usize>) {
        let byte = |number| source(number).map_or(ZERO, |source| source as u8);
        let dword = |lane: usize| u32::from_le_bytes(std::array::from_fn(|it| byte(4 * lane + it)));
        let sources = self.assembler.constant(dword);
        emit!(self.assembler, VEX_Vpshufb_ymm_ymm_ymmm256, YMM0, YMM0, sources);
    }

    pub(super) fn move_shuffled(&mut self, first: usize, place: MemoryOperand, stride: usize) {
        match self.access.direction() {
            Direction::Load => self.load_shuffled(first, place, stride),
            Direction::Store => self.store_shuffled(first, place),
        }
    }

    fn load_shuffled(&mut self, first: usize, place: MemoryOperand, stride: usize) {
        let (element, upper) = (self.access.element, past(place, HALF_LANES * stride));
        let size = element.bytes() as usize;
        let is_signed =
            matches!(element, Element::Byte { signed: true } | Element::Word { signed: true });
        // A signed element goes to the top of its dword, and is shifted down.
        let below = if is_signed { 4 - size } else { 0 };
        emit!(self.assembler, VEX_Vmovdqu_xmm_xmmm128, XMM0, place);
        emit!(self.assembler, VEX_Vinserti128_ymm_ymm_xmmm128_imm8, YMM0, YMM0, upper, 1u32);
        self.shuffle(|byte| {
            let within = (byte % 4).checked_sub(below).filter(|within| *within < size)?;
            Some(byte / 4 % HALF_LANES * stride + within)
        });
        if is_signed {
            emit!(self.assembler, VEX_Vpsrad_ymm_ymm_imm8, YMM0, YMM0, 8 * below as u32);
        }
        self.put_octet(first, 0, YMM0, None);
    }

    /// Each half puts its elements where they belong in the whole, with zeros around them.
    fn store_shuffled(&mut self, first: usize, place: MemoryOperand) {
        let size = self.access.element.bytes() as usize;
        emit!(self.assembler, (LOAD), YMM0, self.data(first, 0));
        self.shuffle(|byte| {
            let lane = byte % HALF_BYTES / size;
            (lane / HALF_LANES == byte / HALF_BYTES).then_some(lane % HALF_LANES * 4 + byte % size)
        });
        emit!(self.assembler, VEX_Vextracti128_xmmm128_ymm_imm8, XMM1, YMM0, 1u32);
        emit!(self.assembler, VEX_Vpor_xmm_xmm_xmmm128, XMM0, XMM0, XMM1);
        match size {
            1 => emit!(self.assembler, VEX_Vmovq_xmmm64_xmm, place, XMM0),
            _ => emit!(self.assembler, VEX_Vmovdqu_xmmm128_xmm, place, XMM0),
        }
    }
}
