//! x86 code for accesses whose lanes are close together. It jumps to `miss`, having changed
//! nothing, when it meets any other.

use std::mem::offset_of;

use iced_x86::ConditionCode::{a as ABOVE, b as BELOW, e as EQUAL, ne as UNEQUAL};
use iced_x86::MemoryOperand;
use iced_x86::Register::{
    EAX, ECX, EDX, ESI, R8, RAX, RCX, RDI, RDX, RSI, XMM0, YMM0, YMM1, YMM2, YMM3,
};
use wavebreak_isa::{Family, sreg};
use wavebreak_lanes::{Direction, Element, Uniform, Vector};

use super::allocate::{Lanes, REGISTERS};
use super::assembler::{Assembler, Label, at, emit, scalar};
use super::{ARGUMENTS, Arguments, RUN, TRANSLATIONS};
use crate::PRIVATE_APERTURE;
use crate::code::{MemoryOp, ScalarLoad, Space};
use crate::memory::{Hint, Translation};
use crate::record::{OPEN, PAGE};
use crate::wave::layout::{Layout, ZEROS};

fn argument(offset: usize) -> MemoryOperand {
    at(ARGUMENTS, offset)
}

fn translation(offset: usize) -> MemoryOperand {
    MemoryOperand { index: RDX, ..at(TRANSLATIONS, offset) }
}

impl Assembler {
    /// Returns false, having emitted nothing, if this load has no such code.
    pub fn scalar_load(&mut self, op: &ScalarLoad, miss: Label) -> bool {
        if op.limit.is_some() {
            return false;
        }
        self.load_address(RAX, op.address.base, RCX);
        self.add_offsets(op.address.scalar_offset, op.address.offset);
        emit!(self, And_rm64_imm8, RAX, -4);
        self.translate(&op.hint, 4 * usize::from(op.dwords), Direction::Load, miss);
        for dword in 0..op.dwords {
            emit!(self, Mov_r32_rm32, ECX, at(RAX, 4 * usize::from(dword)));
            emit!(self, Mov_rm32_r32, scalar(op.first + dword), ECX);
        }
        true
    }

    /// As `scalar_load`. It emits code only for the kinds of wave that the interpreter has seen.
    pub fn load_or_store(&mut self, op: &MemoryOp, layout: &Layout, miss: Label) -> bool {
        let Element::Dwords(dwords) = op.element else { return false };
        let is_scratch =
            |index: Option<Vector>| index.is_none() && layout.target.family() == Family::Gfx9;
        // The interpreter counts the loads with which waves may be polling.
        if op.coherent
            || matches!(op.address.space, Space::Buffer { index, .. } if !is_scratch(index))
        {
            return false;
        }
        let (done, some_lanes) = (self.label(), self.label());
        self.jump_unless_all_active(some_lanes);
        let mut access = Access {
            assembler: self,
            op,
            layout,
            dwords: dwords.into(),
            is_masked: false,
            miss,
            done,
        };
        access.whole_wave();
        access.assembler.bind(some_lanes);
        if op.has_seen_inactive_lanes.get() {
            access.some_lanes();
        } else {
            self.jump(miss);
        }
        self.bind(done);
        true
    }

    fn add_offsets(&mut self, scalar_offset: Uniform, offset: i32) {
        if scalar_offset != Uniform::ZERO {
            self.load(RCX, scalar_offset);
            emit!(self, Add_r64_rm64, RAX, RCX);
        }
        if offset != 0 {
            emit!(self, Add_rm64_imm32, RAX, offset);
        }
    }

    /// Leaves in RCX how far RAX is past `start`, if `bytes` from there are within `size`.
    fn require_within(
        &mut self,
        start: MemoryOperand,
        size: MemoryOperand,
        bytes: usize,
        miss: Label,
    ) {
        emit!(self, Mov_r64_rm64, RCX, RAX);
        emit!(self, Sub_r64_rm64, RCX, start);
        emit!(self, Mov_r64_rm64, RDI, RCX);
        emit!(self, Add_rm64_imm32, RDI, bytes as i32);
        self.jump_if(BELOW, miss);
        emit!(self, Cmp_r64_rm64, RDI, size);
        self.jump_if(ABOVE, miss);
    }

    /// As `require_within` a translation's `size`, if the first and the last byte are in open pages.
    fn require_open(&mut self, size: usize, bytes: usize, miss: Label) {
        let start = translation(offset_of!(Translation, start));
        self.require_within(start, translation(size), bytes, miss);
        for byte in [0, bytes - 1] {
            emit!(self, Lea_r64_m, RDI, at(RCX, byte));
            emit!(self, Shr_rm64_imm8, RDI, PAGE.ilog2());
            emit!(self, Add_r64_rm64, RDI, translation(offset_of!(Translation, pages)));
            emit!(self, Test_rm8_imm8, at(RDI, 0), u32::from(OPEN));
            self.jump_if(EQUAL, miss);
        }
    }

    /// Has RDX select the translation that the hint names.
    fn follow_hint(&mut self, hint: &Hint) {
        emit!(self, Mov_r64_imm64, RDX, hint.address() as u64);
        emit!(self, Movzx_r32_rm8, EDX, at(RDX, 0));
        emit!(self, Imul_r32_rm32_imm8, EDX, EDX, size_of::<Translation>() as i32);
    }

    /// Turns the GPU address in RAX into the host's.
    fn translate(&mut self, hint: &Hint, bytes: usize, direction: Direction, miss: Label) {
        let start = translation(offset_of!(Translation, start));
        let readable = translation(offset_of!(Translation, readable));
        self.follow_hint(hint);
        match (direction, self.is_guarded) {
            (Direction::Load, false) => self.require_within(start, readable, bytes, miss),
            (Direction::Store, false) => {
                let writable = translation(offset_of!(Translation, writable));
                self.require_within(start, writable, bytes, miss);
            }
            (Direction::Load, true) => {
                let (guarded, found) = (self.label(), self.label());
                self.require_within(start, readable, bytes, guarded);
                self.jump(found);
                self.bind(guarded);
                self.require_open(offset_of!(Translation, readable_if_open), bytes, miss);
                self.bind(found);
            }
            (Direction::Store, true) => {
                self.require_open(offset_of!(Translation, writable_if_open), bytes, miss);
            }
        }
        emit!(self, Mov_r64_rm64, RAX, translation(offset_of!(Translation, host)));
        emit!(self, Add_r64_rm64, RAX, RCX);
    }
}

/// The code of one vector load or store. Each way of doing it ends in a jump to `done` or `miss`.
struct Access<'a> {
    assembler: &'a mut Assembler,
    op: &'a MemoryOp,
    layout: &'a Layout,
    dwords: usize,
    /// Some lanes are inactive, and R8 holds the first active one.
    is_masked: bool,
    miss: Label,
    done: Label,
}

impl Access<'_> {
    fn whole_wave(&mut self) {
        let (miss, scattered) = (self.miss, self.assembler.label());
        let may_be_tile = self.op.direction == Direction::Load
            && matches!(self.op.address.space, Space::Global { .. } | Space::Lds);
        self.miss = if may_be_tile { scattered } else { miss };
        self.side_by_side();
        self.miss = miss;
        if may_be_tile {
            self.assembler.bind(scattered);
            self.load_tile();
        }
    }

    fn some_lanes(&mut self) {
        self.is_masked = true;
        self.assembler.load(R8, self.layout.mask(sreg::EXEC));
        emit!(self.assembler, Test_rm64_r64, R8, R8);
        self.assembler.jump_if(EQUAL, self.done);
        emit!(self.assembler, Tzcnt_r64_rm64, R8, R8);
        self.side_by_side();
    }

    /// For dwords that lie in memory just as they do in the registers.
    fn side_by_side(&mut self) {
        let address = self.op.address;
        let flat_scratch = Uniform::pair(self.layout.flat_scratch());
        match address.space {
            Space::Global { base } => self.global(base),
            Space::Lds => self.lds(),
            Space::Private { scalar_offset } => {
                self.assembler.load_address(RSI, flat_scratch, RCX);
                self.private(scalar_offset);
            }
            Space::Buffer { descriptor, scalar_offset, .. } => {
                self.scratch_buffer_base(descriptor, scalar_offset);
                self.private(Uniform::ZERO);
            }
            Space::Flat => {
                let (global, high) = (self.assembler.label(), address.vector.plus(1));
                emit!(
                    self.assembler,
                    Cmp_rm32_imm32,
                    self.first_active(high),
                    (PRIVATE_APERTURE >> 32) as u32
                );
                self.assembler.jump_if(UNEQUAL, global);
                self.require_uniform(high);
                self.assembler.load_address(RSI, flat_scratch, RCX);
                self.private(Uniform::ZERO);
                // The LDS aperture is beyond every region, so it misses.
                self.assembler.bind(global);
                self.global(None);
            }
        }
    }

    fn global(&mut self, base: Option<Uniform>) {
        // Other threads may be writing the dwords of inactive lanes.
        if self.dwords > 1 || self.is_masked && self.op.direction == Direction::Store {
            return self.assembler.jump(self.miss);
        }
        self.require_consecutive();
        self.global_base(base);
        emit!(self.assembler, Add_r64_rm64, RAX, RSI);
        self.assembler.translate(
            &self.op.hint,
            4 * self.assembler.lanes,
            self.op.direction,
            self.miss,
        );
        self.copy();
    }

    /// Leaves in RSI what is added to each lane's low dword.
    fn global_base(&mut self, base: Option<Uniform>) {
        if let Some(base) = base {
            self.assembler.load_address(RSI, base, RCX);
        } else {
            let high = self.op.address.vector.plus(1);
            self.require_uniform(high);
            emit!(self.assembler, Mov_r32_rm32, ESI, self.first_active(high));
            emit!(self.assembler, Shl_rm64_imm8, RSI, 32);
        }
        emit!(self.assembler, Add_rm64_imm32, RSI, self.op.address.offset);
    }

    fn lds(&mut self) {
        if self.dwords > 1 {
            return self.assembler.jump(self.miss);
        }
        self.require_consecutive();
        emit!(self.assembler, Add_rm32_imm32, EAX, self.op.address.offset);
        emit!(self.assembler, Lea_r64_m, RCX, at(RAX, 4 * self.assembler.lanes));
        emit!(self.assembler, Cmp_r64_rm64, RCX, argument(offset_of!(Arguments, lds_bytes)));
        self.assembler.jump_if(ABOVE, self.miss);
        emit!(self.assembler, Add_r64_rm64, RAX, argument(offset_of!(Arguments, lds)));
        self.copy();
    }

    /// RSI holds the address of private offset zero.
    fn private(&mut self, scalar_offset: Uniform) {
        let (address, bytes) = (self.op.address, 4 * self.dwords * self.assembler.lanes);
        if address.vector != ZEROS {
            self.require_uniform(address.vector);
        }
        emit!(self.assembler, Mov_r32_rm32, EAX, self.first_active(address.vector));
        let assembler = &mut *self.assembler;
        assembler.add_offsets(scalar_offset, address.offset);
        emit!(assembler, Test_rm32_imm32, EAX, 1u32 << 31 | 3);
        assembler.jump_if(UNEQUAL, self.miss);
        emit!(assembler, Mov_r32_rm32, EAX, EAX);
        emit!(assembler, Shl_rm64_imm8, RAX, assembler.lanes.ilog2());
        emit!(assembler, Add_r64_rm64, RAX, RSI);
        if self.op.direction == Direction::Store {
            let (base, size) =
                (offset_of!(Arguments, stack_base), offset_of!(Arguments, stack_bytes));
            assembler.require_within(argument(base), argument(size), bytes, self.miss);
        }
        assembler.translate(&self.op.hint, bytes, self.op.direction, self.miss);
        self.copy();
    }

    /// Leaves the base in RSI, if the descriptor interleaves the dwords of a wave64's lanes.
    fn scratch_buffer_base(&mut self, descriptor: u8, scalar_offset: Uniform) {
        const SWIZZLED: u32 = 1 << 31;
        const BY_LANE_OF_64: u32 = 7 << 21;
        let assembler = &mut *self.assembler;
        for (word, bits) in [(1, SWIZZLED), (3, BY_LANE_OF_64)] {
            emit!(assembler, Mov_r32_rm32, ECX, scalar(descriptor + word));
            emit!(assembler, Not_rm32, ECX);
            emit!(assembler, Test_rm32_imm32, ECX, bits);
            assembler.jump_if(UNEQUAL, self.miss);
        }
        emit!(assembler, Movzx_r32_rm16, ESI, scalar(descriptor + 1));
        emit!(assembler, Shl_rm64_imm8, RSI, 32);
        for part in [Uniform::one(descriptor), scalar_offset]
            .into_iter()
            .filter(|part| *part != Uniform::ZERO)
        {
            assembler.load(RCX, part);
            emit!(assembler, Add_r64_rm64, RSI, RCX);
        }
    }

    /// RAX holds the host's address of lane 0's first dword.
    fn copy(&mut self) {
        let lanes = self.assembler.lanes;
        for first in (0..lanes).step_by(RUN) {
            if self.is_masked {
                self.assembler.expand_mask(YMM1, sreg::EXEC, Lanes::Run(first / RUN));
            }
            for lane in (0..self.dwords).map(|dword| dword * lanes + first) {
                let (memory, register) =
                    (at(RAX, 4 * lane), self.assembler.vector(self.op.data, lane));
                let (from, to) = if self.op.direction == Direction::Load {
                    (memory, register)
                } else {
                    (register, memory)
                };
                emit!(
                    self.assembler,
                    VEX_Vmovdqu_ymm_ymmm256,
                    YMM0,
                    if self.is_masked { to } else { from }
                );
                if self.is_masked {
                    emit!(
                        self.assembler,
                        VEX_Vblendvps_ymm_ymm_ymmm256_ymm,
                        YMM0,
                        YMM0,
                        from,
                        YMM1
                    );
                }
                emit!(self.assembler, VEX_Vmovdqu_ymmm256_ymm, to, YMM0);
            }
        }
        self.assembler.jump(self.done);
    }

    /// For loads in which each run of lanes reads within the eight dwords from its first lane's on,
    /// as the rows and columns of tiles do.
    fn load_tile(&mut self) {
        let (address, lanes) = (self.op.address, self.assembler.lanes);
        // RSI takes an address to an offset in the memory at RAX, whose size is in RDI.
        if let Space::Global { base } = address.space {
            self.global_base(base);
            self.assembler.follow_hint(&self.op.hint);
            emit!(self.assembler, Sub_r64_rm64, RSI, translation(offset_of!(Translation, start)));
            emit!(self.assembler, Mov_r64_rm64, RAX, translation(offset_of!(Translation, host)));
            emit!(
                self.assembler,
                Mov_r64_rm64,
                RDI,
                translation(offset_of!(Translation, readable))
            );
        } else {
            emit!(self.assembler, Mov_rm64_imm32, RSI, address.offset);
            emit!(self.assembler, Mov_r64_rm64, RAX, argument(offset_of!(Arguments, lds)));
            emit!(self.assembler, Mov_r64_rm64, RDI, argument(offset_of!(Arguments, lds_bytes)));
        }
        let assembler = &mut *self.assembler;
        emit!(assembler, Sub_rm64_imm8, RDI, (4 * (RUN + self.dwords - 1)) as i32);
        assembler.jump_if(BELOW, self.miss);

        let runs = || (0..lanes).step_by(RUN).zip(&REGISTERS[4..]);
        for (first, &distances) in runs() {
            emit!(
                assembler,
                VEX_Vpbroadcastd_ymm_xmmm32,
                YMM0,
                assembler.vector(address.vector, first)
            );
            emit!(
                assembler,
                VEX_Vmovdqu_ymm_ymmm256,
                distances,
                assembler.vector(address.vector, first)
            );
            emit!(assembler, VEX_Vpsubd_ymm_ymm_ymmm256, distances, distances, YMM0);
            emit!(
                assembler,
                VEX_Vpor_ymm_ymm_ymmm256,
                YMM1,
                distances,
                if first == 0 { distances } else { YMM1 }
            );
            if first == 0 || first == lanes - RUN {
                emit!(assembler, VEX_Vptest_ymm_ymmm256, YMM1, assembler.constant([!28; RUN]));
                assembler.jump_if(UNEQUAL, self.miss);
            }
        }
        for (first, _) in runs() {
            // Addresses this high could wrap within the run.
            emit!(assembler, Mov_r32_rm32, ECX, assembler.vector(address.vector, first));
            emit!(assembler, Cmp_rm32_imm8, ECX, -32);
            assembler.jump_if(ABOVE, self.miss);
            emit!(assembler, Add_r64_rm64, RCX, RSI);
            emit!(assembler, Cmp_r64_rm64, RCX, RDI);
            assembler.jump_if(ABOVE, self.miss);
        }
        emit!(assembler, Add_r64_rm64, RAX, RSI);
        for (first, &distances) in runs() {
            emit!(assembler, Mov_r32_rm32, ECX, assembler.vector(address.vector, first));
            emit!(assembler, VEX_Vpsrld_ymm_ymm_imm8, distances, distances, 2);
            for dword in 0..self.dwords {
                emit!(
                    assembler,
                    VEX_Vpermd_ymm_ymm_ymmm256,
                    YMM0,
                    distances,
                    MemoryOperand { index: RCX, ..at(RAX, 4 * dword) }
                );
                emit!(
                    assembler,
                    VEX_Vmovdqu_ymmm256_ymm,
                    assembler.vector(self.op.data, dword * lanes + first),
                    YMM0
                );
            }
        }
        assembler.jump(self.done);
    }

    fn first_active(&self, register: Vector) -> MemoryOperand {
        let first = self.assembler.vector(register, 0);
        if self.is_masked { MemoryOperand { index: R8, scale: 4, ..first } } else { first }
    }

    /// Leaves lane 0's address in RAX, if each lane's is 4 more than the last without wrapping.
    fn require_consecutive(&mut self) {
        let (register, span) = (self.op.address.vector, 4 * (self.assembler.lanes as i32 - 1));
        emit!(self.assembler, Mov_r32_rm32, EAX, self.first_active(register));
        let assembler = &mut *self.assembler;
        if self.is_masked {
            emit!(assembler, Imul_r64_rm64_imm8, RCX, R8, 4);
            emit!(assembler, Sub_r32_rm32, EAX, ECX);
            emit!(assembler, Cmp_rm32_imm32, EAX, !span);
            assembler.jump_if(ABOVE, self.miss);
            emit!(assembler, VEX_Vmovd_xmm_rm32, XMM0, EAX);
            emit!(assembler, VEX_Vpbroadcastd_ymm_xmmm32, YMM0, XMM0);
        } else {
            // Most other patterns already show in the last lane.
            emit!(assembler, Mov_r32_rm32, ECX, assembler.vector(register, assembler.lanes - 1));
            emit!(assembler, Sub_r64_rm64, RCX, RAX);
            emit!(assembler, Cmp_rm64_imm32, RCX, span);
            assembler.jump_if(UNEQUAL, self.miss);
            emit!(assembler, VEX_Vpbroadcastd_ymm_xmmm32, YMM0, assembler.vector(register, 0));
        }
        self.require_stride(register, 4);
    }

    fn require_uniform(&mut self, register: Vector) {
        emit!(self.assembler, VEX_Vpbroadcastd_ymm_xmmm32, YMM0, self.first_active(register));
        self.require_stride(register, 0);
    }

    /// YMM0 holds what lane 0 should have.
    fn require_stride(&mut self, register: Vector, stride: u32) {
        let assembler = &mut *self.assembler;
        for first in (0..assembler.lanes).step_by(RUN) {
            let differences = if first == 0 { YMM1 } else { YMM2 };
            if stride != 0 {
                let steps =
                    assembler.constant(std::array::from_fn(|lane| (first + lane) as u32 * stride));
                emit!(assembler, VEX_Vpaddd_ymm_ymm_ymmm256, differences, YMM0, steps);
            }
            emit!(
                assembler,
                VEX_Vpxor_ymm_ymm_ymmm256,
                differences,
                if stride == 0 { YMM0 } else { differences },
                assembler.vector(register, first)
            );
            if self.is_masked {
                assembler.expand_mask(YMM3, sreg::EXEC, Lanes::Run(first / RUN));
                emit!(assembler, VEX_Vpand_ymm_ymm_ymmm256, differences, differences, YMM3);
            }
            if first != 0 {
                emit!(assembler, VEX_Vpor_ymm_ymm_ymmm256, YMM1, YMM1, YMM2);
            }
        }
        emit!(assembler, VEX_Vptest_ymm_ymmm256, YMM1, YMM1);
        assembler.jump_if(UNEQUAL, self.miss);
    }
}
