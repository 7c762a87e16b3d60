//! Accesses whose lanes are anywhere in one region. All lanes are checked before any moves.

use std::mem::offset_of;

use iced_x86::Code::*;
use iced_x86::ConditionCode::{b as BELOW, e as EQUAL, l as LESS, ne as UNEQUAL};
use iced_x86::MemoryOperand;
use iced_x86::Register::{
    DL, DX, ECX, EDI, EDX, ESI, R8, R8D, R9, R9D, R10, R11, R11D, RAX, RCX, RDI, RSI, RSP, XMM3,
    XMM4, YMM0, YMM1, YMM2, YMM3, YMM4, YMM5, YMM6,
};
use wavebreak_isa::sreg;
use wavebreak_lanes::{Direction, Element};

use super::moves::past;
use super::place::{Length, allowed_bytes, allowed_if_open, argument, translation};
use super::{Code, Deed};
use crate::Segment;
use crate::memory::Translation;
use crate::native::allocate::{Lanes, STORE};
use crate::native::assembler::{Assembler, at, emit};
use crate::native::{Arguments, OCTET, frame};
use crate::record::{OPEN, PAGE};

/// Where a lane's distance from RAX is kept.
fn offset_of_lane(lane: usize) -> MemoryOperand {
    at(RSP, frame::LANE_OFFSETS + 4 * lane)
}

fn element() -> MemoryOperand {
    MemoryOperand { index: RCX, ..at(RAX, 0) }
}

impl Code<'_> {
    pub(super) fn scattered(&mut self) {
        let (scalar_offset, offset) = self.enter_segment();
        // These leave a window of memory at RAX. A lane's offset in it is its low dword plus R11D,
        // and may be up to R9.
        match self.habit.segment {
            Segment::Global => self.global_window(),
            Segment::Lds => {
                emit!(self.assembler, Mov_r64_rm64, RAX, argument(offset_of!(Arguments, lds)));
                emit!(self.assembler, Mov_r64_rm64, R9, argument(offset_of!(Arguments, lds_bytes)));
            }
            Segment::Private => self.private_window(),
        }
        if self.habit.segment != Segment::Global {
            emit!(self.assembler, Xor_r32_rm32, R11D, R11D);
            self.assembler.add_offsets(R11, scalar_offset, offset);
        }
        emit!(self.assembler, Sub_rm64_imm8, R9, self.access.element.bytes() as i32);
        self.assembler.jump_if(LESS, self.miss);
        self.require_in_window();
        if self.assembler.is_guarded && self.habit.segment == Segment::Global {
            self.require_open_pages();
        }

        let is_interleaved = self.habit.segment == Segment::Private;
        let step = if is_interleaved { 4 * self.assembler.lanes } else { 4 };
        let loads = self.access.deed == Deed::Move(Direction::Load);
        match (self.access.element, self.habit.is_masked) {
            (Element::Dwords(4), is_masked) if !is_interleaved && (loads || !is_masked) => {
                for first in (0..self.assembler.lanes).step_by(OCTET) {
                    self.move_quads(first, |assembler, lane| assembler.find_element(first + lane));
                }
            }
            (Element::Dwords(_), false) if loads => self.gather(step),
            (Element::Dwords(_), true) if loads && self.access.is_dense => self.gather(step),
            (_, false) => self.each_lane(step),
            (_, true) => self.each_active_lane(step),
        }
    }

    /// The part of the hinted region that the low dwords can reach from RSI.
    fn global_window(&mut self) {
        let (assembler, Some(hint)) = (&mut *self.assembler, self.access.hint) else {
            return self.assembler.jump(self.miss);
        };
        assembler.follow_hint(hint);
        emit!(assembler, Sub_r64_rm64, RSI, translation(offset_of!(Translation, start)));
        // R11 takes the least low dword that is in the region, and RSI its offset there.
        emit!(assembler, Xor_r32_rm32, ECX, ECX);
        emit!(assembler, Mov_r64_rm64, R11, RSI);
        emit!(assembler, Neg_rm64, R11);
        emit!(assembler, Cmovs_r64_rm64, R11, RCX);
        emit!(assembler, Add_r64_rm64, RSI, R11);
        emit!(assembler, Mov_r64_rm64, R9, allowed_bytes(self.access.direction()));
        if assembler.is_guarded {
            // At least one of the two is zero.
            emit!(assembler, Or_r64_rm64, R9, allowed_if_open(self.access.direction()));
        }
        emit!(assembler, Sub_r64_rm64, R9, RSI);
        assembler.jump_if(BELOW, self.miss);
        emit!(assembler, Mov_r64_rm64, RAX, translation(offset_of!(Translation, host)));
        emit!(assembler, Add_r64_rm64, RAX, RSI);
        // The window ends before the low dword wraps, and before offsets look negative.
        emit!(assembler, Mov_r32_imm32, EDI, u32::MAX);
        emit!(assembler, Sub_r64_rm64, RDI, R11);
        assembler.jump_if(BELOW, self.miss);
        emit!(assembler, Mov_r32_imm32, ECX, i32::MAX);
        for limit in [RDI, RCX] {
            emit!(assembler, Cmp_r64_rm64, R9, limit);
            emit!(assembler, Cmova_r64_rm64, R9, limit);
        }
        emit!(assembler, Neg_rm32, R11D);
    }

    /// In a guarded region, the first and the last byte of each active lane must be in open pages.
    fn require_open_pages(&mut self) {
        let (assembler, Some(hint)) = (&mut *self.assembler, self.access.hint) else { return };
        let (again, done) = (assembler.label(), assembler.label());
        assembler.follow_hint(hint);
        emit!(assembler, Cmp_rm64_imm8, allowed_if_open(self.access.direction()), 0);
        assembler.jump_if(EQUAL, done);
        emit!(assembler, Mov_r64_rm64, RSI, RAX);
        emit!(assembler, Sub_r64_rm64, RSI, translation(offset_of!(Translation, host)));
        emit!(assembler, Mov_r64_rm64, R9, translation(offset_of!(Translation, pages)));
        assembler.load(R11, self.access.address.lanes);
        assembler.bind(again);
        emit!(assembler, Tzcnt_r64_rm64, RCX, R11);
        emit!(
            assembler,
            Mov_r32_rm32,
            ECX,
            MemoryOperand { index: RCX, scale: 4, ..offset_of_lane(0) }
        );
        for byte in [0, self.access.element.bytes() as usize - 1] {
            emit!(assembler, Lea_r64_m, RDI, MemoryOperand { index: RCX, ..at(RSI, byte) });
            emit!(assembler, Shr_rm64_imm8, RDI, PAGE.ilog2());
            emit!(
                assembler,
                Test_rm8_imm8,
                MemoryOperand { index: RDI, ..at(R9, 0) },
                u32::from(OPEN)
            );
            assembler.jump_if(EQUAL, self.miss);
        }
        emit!(assembler, VEX_Blsr_r64_rm64, R11, R11);
        assembler.jump_if(UNEQUAL, again);
        assembler.bind(done);
    }

    /// The whole rows of the wave's stack from RSI on.
    fn private_window(&mut self) {
        let ([start, size], row) = (Self::stack(), 4 * self.assembler.lanes);
        emit!(self.assembler, Mov_r64_rm64, RAX, RSI);
        self.assembler.require_within([start, size], 0.into(), self.miss);
        emit!(self.assembler, Mov_r64_rm64, R9, size);
        emit!(self.assembler, Sub_r64_rm64, R9, RCX);
        emit!(self.assembler, And_rm64_imm32, R9, i32::MAX & -(row as i32));
        self.assembler.jump_if(EQUAL, self.miss);
        self.translate(Length(0, R9));
        emit!(self.assembler, Shr_rm64_imm8, R9, self.assembler.lanes.ilog2());
    }

    /// Also notes each lane's distance from RAX.
    fn require_in_window(&mut self) {
        let (bias, last, high_of_first) = (YMM3, YMM4, YMM5);
        for (whole, half, value) in [(bias, XMM3, R11D), (last, XMM4, R9D)] {
            emit!(self.assembler, VEX_Vmovd_xmm_rm32, half, value);
            emit!(self.assembler.full(), VEX_Vpbroadcastd_ymm_xmmm32, whole, half);
        }
        if let Some(high) = self.high() {
            let first = self.first_active(high);
            emit!(self.assembler.full(), VEX_Vpbroadcastd_ymm_xmmm32, high_of_first, first);
        }
        self.load_masks();
        for first in self.assembler.runs() {
            let (wrong, assembler) = (if first == 0 { YMM1 } else { YMM2 }, &mut *self.assembler);
            let low = assembler.vector(self.access.address.vector, first);
            emit!(assembler.full(), VEX_Vpaddd_ymm_ymm_ymmm256, YMM0, bias, low);
            emit!(assembler.full(), VEX_Vpmaxud_ymm_ymm_ymmm256, wrong, YMM0, last);
            emit!(assembler.full(), VEX_Vpxor_ymm_ymm_ymmm256, wrong, wrong, last);
            if self.habit.segment == Segment::Private {
                emit!(assembler.full(), VEX_Vpslld_ymm_ymm_imm8, YMM6, YMM0, 30u32);
                emit!(assembler.full(), VEX_Vpor_ymm_ymm_ymmm256, wrong, wrong, YMM6);
                let columns = assembler.constant(|lane| 4 * (first + lane) as u32);
                let shift = assembler.lanes.ilog2();
                emit!(assembler.full(), VEX_Vpslld_ymm_ymm_imm8, YMM0, YMM0, shift);
                emit!(assembler.full(), VEX_Vpaddd_ymm_ymm_ymmm256, YMM0, YMM0, columns);
            }
            self.note_other_high(wrong, high_of_first, first);
            // An inactive lane may then load the window's first element, and drop it.
            self.clear_inactive(YMM0, first);
            emit!(self.assembler.full(), (STORE), offset_of_lane(first), YMM0);
            self.gather_wrong(wrong, first);
        }
        self.require_zero(YMM1);
    }

    /// Repeats some code for each `count` lanes, with RSI counting the bytes of a register.
    fn for_each(&mut self, count: usize, body: impl FnOnce(&mut Self)) {
        let again = self.assembler.label();
        emit!(self.assembler, Xor_r32_rm32, ESI, ESI);
        self.assembler.bind(again);
        body(self);
        emit!(self.assembler, Add_rm32_imm8, ESI, 4 * count as i32);
        emit!(self.assembler, Cmp_rm32_imm32, ESI, 4 * self.assembler.lanes as u32);
        self.assembler.jump_if(BELOW, again);
    }

    /// Single loads are quicker than a gather instruction on many CPUs, and little slower on any.
    fn gather(&mut self, step: usize) {
        let run = self.assembler.width.lanes();
        self.for_each(run, |code| {
            if code.habit.is_masked {
                emit!(code.assembler, Mov_r32_rm32, ECX, ESI);
                emit!(code.assembler, Shr_rm32_imm8, ECX, (4 * OCTET).ilog2());
                code.load_mask(0, Lanes { first: 0, is_counted: true }.bits(sreg::EXEC));
            }
            for first in (0..run).step_by(OCTET) {
                code.gather_octet(first, step);
            }
        });
    }

    fn gather_octet(&mut self, first: usize, step: usize) {
        let gathered = &[YMM0, YMM1, YMM2, YMM3][..self.access.dwords()];
        for lane in 0..OCTET {
            let offset = MemoryOperand { index: RSI, ..offset_of_lane(first + lane) };
            emit!(self.assembler, Mov_r32_rm32, ECX, offset);
            for (dword, &all) in gathered.iter().enumerate() {
                let (own, assembler) = (if lane == 0 { all } else { YMM4 }, &mut *self.assembler);
                emit!(assembler, VEX_Vpbroadcastd_ymm_xmmm32, own, past(element(), dword * step));
                if lane != 0 {
                    emit!(
                        assembler,
                        VEX_Vpblendd_ymm_ymm_ymmm256_imm8,
                        all,
                        all,
                        own,
                        1u32 << lane
                    );
                }
            }
        }
        for (dword, &all) in gathered.iter().enumerate() {
            self.put_octet(first, dword, all, Some(RSI));
        }
    }

    fn each_lane(&mut self, step: usize) {
        self.for_each(OCTET, |code| {
            for lane in 0..OCTET {
                code.one_lane(step, |place| MemoryOperand { index: RSI, ..past(place, 4 * lane) });
            }
        });
    }

    fn each_active_lane(&mut self, step: usize) {
        let again = self.assembler.label();
        self.assembler.bind(again);
        emit!(self.assembler, Xor_r32_rm32, R8D, R8D);
        emit!(self.assembler, Tzcnt_r64_rm64, R8, R10);
        self.one_lane(step, |place| MemoryOperand { index: R8, scale: 4, ..place });
        emit!(self.assembler, VEX_Blsr_r64_rm64, R10, R10);
        self.assembler.jump_if(UNEQUAL, again);
    }

    /// `own` takes the place of lane 0's dword to that of this lane's.
    fn one_lane(&mut self, step: usize, own: impl Fn(MemoryOperand) -> MemoryOperand) {
        emit!(self.assembler, Mov_r32_rm32, ECX, own(offset_of_lane(0)));
        for dword in 0..self.access.dwords() {
            let (data, place) = (own(self.data(0, dword)), past(element(), dword * step));
            if self.access.deed == Deed::Move(Direction::Load) {
                let code = match self.access.element {
                    Element::Byte { signed: false } => Movzx_r32_rm8,
                    Element::Byte { signed: true } => Movsx_r32_rm8,
                    Element::Word { signed: false } => Movzx_r32_rm16,
                    Element::Word { signed: true } => Movsx_r32_rm16,
                    Element::Dwords(_) => Mov_r32_rm32,
                };
                emit!(self.assembler, (code), EDX, place);
                emit!(self.assembler, Mov_rm32_r32, data, EDX);
                continue;
            }
            emit!(self.assembler, Mov_r32_rm32, EDX, data);
            match (self.access.deed, self.access.element) {
                // A group's waves never run at once.
                (Deed::Count(None), _) => emit!(self.assembler, Add_rm32_r32, place, EDX),
                (Deed::Count(Some(old)), _) => {
                    emit!(self.assembler, Xadd_rm32_r32, place, EDX);
                    emit!(self.assembler, Mov_rm32_r32, own(self.assembler.vector(old, 0)), EDX);
                }
                (_, Element::Byte { .. }) => emit!(self.assembler, Mov_rm8_r8, place, DL),
                (_, Element::Word { .. }) => emit!(self.assembler, Mov_rm16_r16, place, DX),
                (_, Element::Dwords(_)) => emit!(self.assembler, Mov_rm32_r32, place, EDX),
            }
        }
    }
}

impl Assembler {
    fn find_element(&mut self, lane: usize) -> MemoryOperand {
        emit!(self, Mov_r32_rm32, ECX, offset_of_lane(lane));
        element()
    }
}
