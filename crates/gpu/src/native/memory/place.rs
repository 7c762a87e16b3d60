//! Finds the host's memory behind an address.

use std::mem::offset_of;

use iced_x86::ConditionCode::{a as ABOVE, b as BELOW, e as EQUAL, ne as UNEQUAL};
use iced_x86::MemoryOperand;
use iced_x86::Register::{self, ECX, EDX, ESI, RAX, RCX, RDI, RDX, RSI};
use wavebreak_lanes::{Direction, Uniform};

use super::Code;
use crate::code::Space;
use crate::memory::{Hint, Translation};
use crate::native::assembler::{Assembler, Label, at, emit, scalar};
use crate::native::{ARGUMENTS, Arguments, TRANSLATIONS};
use crate::record::{OPEN, PAGE};
use crate::{LDS_APERTURE, PRIVATE_APERTURE, Segment};

pub fn argument(offset: usize) -> MemoryOperand {
    at(ARGUMENTS, offset)
}

/// A field of the translation that RDX selects.
pub fn translation(offset: usize) -> MemoryOperand {
    MemoryOperand { index: RDX, ..at(TRANSLATIONS, offset) }
}

pub fn allowed_bytes(direction: Direction) -> MemoryOperand {
    translation(match direction {
        Direction::Load => offset_of!(Translation, readable),
        Direction::Store => offset_of!(Translation, writable),
    })
}

/// What a guarded region allows besides, in its open pages.
pub fn allowed_if_open(direction: Direction) -> MemoryOperand {
    translation(match direction {
        Direction::Load => offset_of!(Translation, readable_if_open),
        Direction::Store => offset_of!(Translation, writable_if_open),
    })
}

/// A number of bytes, and a register that holds some more.
#[derive(Clone, Copy)]
pub struct Length(pub usize, pub Register);

impl From<usize> for Length {
    fn from(bytes: usize) -> Self {
        Self(bytes, Register::None)
    }
}

impl Assembler {
    pub(super) fn add_offsets(&mut self, to: Register, scalar_offset: Uniform, offset: i32) {
        if scalar_offset != Uniform::ZERO {
            self.load(RCX, scalar_offset);
            emit!(self, Add_r64_rm64, to, RCX);
        }
        if offset != 0 {
            emit!(self, Add_rm64_imm32, to, offset);
        }
    }

    /// Leaves in RCX how far RAX is past `start`, if the length from there is within `size`.
    pub(super) fn require_within(
        &mut self,
        [start, size]: [MemoryOperand; 2],
        Length(bytes, more): Length,
        miss: Label,
    ) {
        emit!(self, Mov_r64_rm64, RCX, RAX);
        emit!(self, Sub_r64_rm64, RCX, start);
        if more == Register::None {
            emit!(self, Mov_r32_imm32, RDI.full_register32(), bytes as u32);
        } else {
            emit!(self, Lea_r64_m, RDI, at(more, bytes));
        }
        emit!(self, Add_r64_rm64, RDI, RCX);
        self.jump_if(BELOW, miss);
        emit!(self, Cmp_r64_rm64, RDI, size);
        self.jump_if(ABOVE, miss);
    }

    /// As `require_within` a guarded region, if all the bytes are in one or two open pages.
    fn require_open(&mut self, direction: Direction, length: Length, miss: Label) {
        let (Length(bytes, more), start) = (length, translation(offset_of!(Translation, start)));
        self.require_within([start, allowed_if_open(direction)], length, miss);
        if more != Register::None {
            emit!(self, Cmp_rm64_imm32, more, PAGE.saturating_sub(bytes as u64) as i32);
            self.jump_if(ABOVE, miss);
        }
        for byte in [at(RCX, 0), MemoryOperand { index: more, ..at(RCX, bytes.wrapping_sub(1)) }] {
            emit!(self, Lea_r64_m, RDI, byte);
            emit!(self, Shr_rm64_imm8, RDI, PAGE.ilog2());
            emit!(self, Add_r64_rm64, RDI, translation(offset_of!(Translation, pages)));
            emit!(self, Test_rm8_imm8, at(RDI, 0), u32::from(OPEN));
            self.jump_if(EQUAL, miss);
        }
    }

    /// Has RDX select the translation that the hint names.
    pub(super) fn follow_hint(&mut self, hint: &Hint) {
        emit!(self, Mov_r64_imm64, RDX, hint.address() as u64);
        emit!(self, Movzx_r32_rm8, EDX, at(RDX, 0));
        emit!(self, Imul_r32_rm32_imm8, EDX, EDX, size_of::<Translation>() as i32);
    }

    /// Turns the GPU address in RAX into the host's.
    pub(super) fn translate(
        &mut self,
        hint: &Hint,
        length: Length,
        direction: Direction,
        miss: Label,
    ) {
        self.follow_hint(hint);
        let region = [translation(offset_of!(Translation, start)), allowed_bytes(direction)];
        match (direction, self.is_guarded) {
            (_, false) => self.require_within(region, length, miss),
            (Direction::Load, true) => {
                let (guarded, found) = (self.label(), self.label());
                self.require_within(region, length, guarded);
                self.jump(found);
                self.bind(guarded);
                self.require_open(direction, length, miss);
                self.bind(found);
            }
            (Direction::Store, true) => self.require_open(direction, length, miss),
        }
        emit!(self, Mov_r64_rm64, RAX, translation(offset_of!(Translation, host)));
        emit!(self, Add_r64_rm64, RAX, RCX);
    }
}

impl Code<'_> {
    pub(super) fn translate(&mut self, length: Length) {
        match self.access.hint {
            Some(hint) => {
                self.assembler.translate(hint, length, self.access.direction(), self.miss)
            }
            None => self.assembler.jump(self.miss),
        }
    }

    /// Requires the first active lane to be in the habit's segment. Unless that is the LDS, leaves
    /// in RSI the address of its offset zero. Gives what is then added to each lane's low dword.
    pub(super) fn enter_segment(&mut self) -> (Uniform, i32) {
        let (address, layout) = (self.access.address, self.access.layout);
        let aperture = match self.habit.segment {
            Segment::Global => None,
            Segment::Lds => Some(LDS_APERTURE),
            Segment::Private => Some(PRIVATE_APERTURE),
        };
        // The apertures are beyond every region, so a global access to one misses.
        if let (Some(high), Some(aperture)) = (self.high(), aperture) {
            emit!(self.assembler, Cmp_rm32_imm32, self.first_active(high), (aperture >> 32) as u32);
            self.assembler.jump_if(UNEQUAL, self.miss);
        }
        let flat_scratch = Uniform::pair(layout.flat_scratch());
        match (address.space, self.habit.segment) {
            (_, Segment::Lds) => {}
            (Space::Global { base: Some(base) }, _) => self.assembler.load_address(RSI, base, RCX),
            (Space::Buffer { descriptor, scalar_offset, .. }, _) => {
                self.scratch_buffer_base(descriptor, scalar_offset);
            }
            (Space::Private { scalar_offset }, _) => {
                self.assembler.load_address(RSI, flat_scratch, RCX);
                return (scalar_offset, address.offset);
            }
            (_, Segment::Private) => self.assembler.load_address(RSI, flat_scratch, RCX),
            (_, Segment::Global) => {
                emit!(self.assembler, Mov_r32_rm32, ESI, self.first_active(address.vector.plus(1)));
                emit!(self.assembler, Shl_rm64_imm8, RSI, 32);
            }
        }
        if self.habit.segment == Segment::Global {
            self.assembler.add_offsets(RSI, Uniform::ZERO, address.offset);
            return (Uniform::ZERO, 0);
        }
        (Uniform::ZERO, address.offset)
    }

    /// Leaves the base in RSI, if the descriptor interleaves the dwords of the wave's lanes.
    fn scratch_buffer_base(&mut self, descriptor: u8, scalar_offset: Uniform) {
        const SWIZZLED: u32 = 1 << 31;
        const BY_LANE: u32 = 7 << 21;
        let by_our_lanes = if self.assembler.lanes == 64 { BY_LANE } else { 6 << 21 };
        let assembler = &mut *self.assembler;
        for (word, bits, wanted) in [(1, SWIZZLED, SWIZZLED), (3, BY_LANE, by_our_lanes)] {
            emit!(assembler, Mov_r32_rm32, ECX, scalar(descriptor + word));
            emit!(assembler, Xor_rm32_imm32, ECX, wanted);
            emit!(assembler, Test_rm32_imm32, ECX, bits);
            assembler.jump_if(UNEQUAL, self.miss);
        }
        emit!(assembler, Movzx_r32_rm16, ESI, scalar(descriptor + 1));
        emit!(assembler, Shl_rm64_imm8, RSI, 32);
        assembler.add_offsets(RSI, Uniform::one(descriptor), 0);
        assembler.add_offsets(RSI, scalar_offset, 0);
    }

    /// Where the wave's stack starts, and its size.
    pub(super) fn stack() -> [MemoryOperand; 2] {
        [offset_of!(Arguments, stack_base), offset_of!(Arguments, stack_bytes)].map(argument)
    }
}
