//! x86 code for the accesses that are one plain copy: scalar loads, and whole waves whose dwords lie
//! side by side. Each jumps to `miss`, having changed nothing, if its access is not of that kind.

use std::mem::offset_of;

use iced_x86::ConditionCode::{a as ABOVE, b as BELOW, ne as UNEQUAL};
use iced_x86::MemoryOperand;
use iced_x86::Register::{EAX, ECX, EDX, ESI, RAX, RCX, RDI, RDX, RSI, YMM0, YMM1, YMM2};
use wavebreak_isa::Family;
use wavebreak_lanes::{Direction, Element, Uniform, Vector};

use super::assembler::{Assembler, Label, at, emit, scalar};
use super::{ARGUMENTS, Arguments, RUN, TRANSLATIONS};
use crate::PRIVATE_APERTURE;
use crate::code::{MemoryOp, ScalarLoad, Space};
use crate::memory::{Hint, Translation};
use crate::wave::layout::{Layout, ZEROS};

impl Assembler {
    /// Returns false, having emitted nothing, if no such load is ever a plain copy.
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

    /// As `scalar_load`.
    pub fn load_or_store(&mut self, op: &MemoryOp, layout: &Layout, miss: Label) -> bool {
        let Element::Dwords(dwords) = op.element else { return false };
        let address = &op.address;
        let is_possible = match address.space {
            Space::Global { .. } | Space::Lds => dwords == 1,
            Space::Flat | Space::Private { .. } => true,
            Space::Buffer { index, .. } => {
                index.is_none() && layout.target.family() == Family::Gfx9
            }
        };
        // The interpreter counts the loads with which waves may be polling.
        if op.coherent || !is_possible {
            return false;
        }
        let flat_scratch = Uniform::pair(layout.flat_scratch());
        self.jump_unless_all_active(miss);
        match address.space {
            Space::Global { base } => self.locate_global(op, base, miss),
            Space::Lds => self.locate_lds(op, miss),
            Space::Private { scalar_offset } => {
                self.load_address(RSI, flat_scratch, RCX);
                self.locate_private(op, scalar_offset, miss);
            }
            Space::Buffer { descriptor, scalar_offset, .. } => {
                self.scratch_buffer_base(descriptor, scalar_offset, miss);
                self.locate_private(op, Uniform::ZERO, miss);
            }
            Space::Flat => {
                let (global, located) = (self.label(), self.label());
                let high = address.vector.plus(1);
                emit!(self, Cmp_rm32_imm32, self.vector(high, 0), (PRIVATE_APERTURE >> 32) as u32);
                self.jump_if(UNEQUAL, if dwords == 1 { global } else { miss });
                self.require_stride(high, 0, miss);
                self.load_address(RSI, flat_scratch, RCX);
                self.locate_private(op, Uniform::ZERO, miss);
                if dwords == 1 {
                    self.jump(located);
                    // The LDS aperture is beyond every region, so it misses.
                    self.bind(global);
                    self.locate_global(op, None, miss);
                    self.bind(located);
                }
            }
        }
        for lane in (0..usize::from(dwords) * self.lanes).step_by(RUN) {
            let (memory, register) = (at(RAX, 4 * lane), self.vector(op.data, lane));
            let (from, to) = if op.direction == Direction::Load {
                (memory, register)
            } else {
                (register, memory)
            };
            emit!(self, VEX_Vmovdqu_ymm_ymmm256, YMM0, from);
            emit!(self, VEX_Vmovdqu_ymmm256_ymm, to, YMM0);
        }
        true
    }

    /// Each of these leaves in RAX the host's address of the first lane's first dword.
    fn locate_global(&mut self, op: &MemoryOp, base: Option<Uniform>, miss: Label) {
        self.first_of_consecutive(op.address.vector, miss);
        if let Some(base) = base {
            self.load_address(RSI, base, RCX);
        } else {
            self.require_stride(op.address.vector.plus(1), 0, miss);
            emit!(self, Mov_r32_rm32, ESI, self.vector(op.address.vector.plus(1), 0));
            emit!(self, Shl_rm64_imm8, RSI, 32);
        }
        emit!(
            self,
            Lea_r64_m,
            RAX,
            MemoryOperand::with_base_index_scale_displ_size(
                RAX,
                RSI,
                1,
                op.address.offset.into(),
                1
            )
        );
        self.translate(&op.hint, 4 * self.lanes, op.direction, miss);
    }

    fn locate_lds(&mut self, op: &MemoryOp, miss: Label) {
        self.first_of_consecutive(op.address.vector, miss);
        emit!(self, Add_rm32_imm32, EAX, op.address.offset);
        emit!(self, Lea_r64_m, RCX, at(RAX, 4 * self.lanes));
        emit!(self, Cmp_r64_rm64, RCX, at(ARGUMENTS, offset_of!(Arguments, lds_bytes)));
        self.jump_if(ABOVE, miss);
        emit!(self, Add_r64_rm64, RAX, at(ARGUMENTS, offset_of!(Arguments, lds)));
    }

    /// RSI holds the address of private offset zero.
    fn locate_private(&mut self, op: &MemoryOp, scalar_offset: Uniform, miss: Label) {
        let bytes = op.element.bytes() as usize * self.lanes;
        if op.address.vector != ZEROS {
            self.require_stride(op.address.vector, 0, miss);
        }
        emit!(self, Mov_r32_rm32, EAX, self.vector(op.address.vector, 0));
        self.add_offsets(scalar_offset, op.address.offset);
        emit!(self, Test_rm32_imm32, EAX, 1u32 << 31 | 3);
        self.jump_if(UNEQUAL, miss);
        emit!(self, Mov_r32_rm32, EAX, EAX);
        emit!(self, Shl_rm64_imm8, RAX, self.lanes.ilog2());
        emit!(self, Add_r64_rm64, RAX, RSI);
        if op.direction == Direction::Store {
            self.require_within(
                at(ARGUMENTS, offset_of!(Arguments, stack_base)),
                at(ARGUMENTS, offset_of!(Arguments, stack_bytes)),
                bytes,
                miss,
            );
        }
        self.translate(&op.hint, bytes, op.direction, miss);
    }

    /// Leaves the base in RSI, if the descriptor interleaves the dwords of a wave64's lanes.
    fn scratch_buffer_base(&mut self, descriptor: u8, scalar_offset: Uniform, miss: Label) {
        const SWIZZLED: u32 = 1 << 31;
        const BY_LANE_OF_64: u32 = 7 << 21;
        for (word, bits) in [(1, SWIZZLED), (3, BY_LANE_OF_64)] {
            emit!(self, Mov_r32_rm32, ECX, scalar(descriptor + word));
            emit!(self, Not_rm32, ECX);
            emit!(self, Test_rm32_imm32, ECX, bits);
            self.jump_if(UNEQUAL, miss);
        }
        emit!(self, Movzx_r32_rm16, ESI, scalar(descriptor + 1));
        emit!(self, Shl_rm64_imm8, RSI, 32);
        for part in [Uniform::one(descriptor), scalar_offset]
            .into_iter()
            .filter(|part| *part != Uniform::ZERO)
        {
            self.load(RCX, part);
            emit!(self, Add_r64_rm64, RSI, RCX);
        }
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

    /// Leaves the first lane's value in RAX, if each lane's is 4 more than the last without wrapping.
    fn first_of_consecutive(&mut self, register: Vector, miss: Label) {
        // Most other patterns already show in the last lane.
        emit!(self, Mov_r32_rm32, EAX, self.vector(register, 0));
        emit!(self, Mov_r32_rm32, ECX, self.vector(register, self.lanes - 1));
        emit!(self, Sub_r64_rm64, RCX, RAX);
        emit!(self, Cmp_rm64_imm32, RCX, 4 * (self.lanes as i32 - 1));
        self.jump_if(UNEQUAL, miss);
        self.require_stride(register, 4, miss);
    }

    fn require_stride(&mut self, register: Vector, stride: u32, miss: Label) {
        emit!(self, VEX_Vpbroadcastd_ymm_xmmm32, YMM0, self.vector(register, 0));
        for first in (0..self.lanes).step_by(RUN) {
            let differences = if first == 0 { YMM1 } else { YMM2 };
            if stride != 0 {
                let steps =
                    self.constant(std::array::from_fn(|lane| (first + lane) as u32 * stride));
                emit!(self, VEX_Vpaddd_ymm_ymm_ymmm256, differences, YMM0, steps);
            }
            emit!(
                self,
                VEX_Vpxor_ymm_ymm_ymmm256,
                differences,
                if stride == 0 { YMM0 } else { differences },
                self.vector(register, first)
            );
            if first != 0 {
                emit!(self, VEX_Vpor_ymm_ymm_ymmm256, YMM1, YMM1, YMM2);
            }
        }
        emit!(self, VEX_Vptest_ymm_ymmm256, YMM1, YMM1);
        self.jump_if(UNEQUAL, miss);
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

    /// Turns the GPU address in RAX into the host's, by the region that the hint names.
    fn translate(&mut self, hint: &Hint, bytes: usize, direction: Direction, miss: Label) {
        let field = |offset: usize| MemoryOperand { index: RDX, ..at(TRANSLATIONS, offset) };
        let size = match direction {
            Direction::Load => offset_of!(Translation, readable),
            Direction::Store => offset_of!(Translation, writable),
        };
        emit!(self, Mov_r64_imm64, RDX, hint.address() as u64);
        emit!(self, Movzx_r32_rm8, EDX, at(RDX, 0));
        emit!(self, Imul_r32_rm32_imm8, EDX, EDX, size_of::<Translation>() as i32);
        self.require_within(field(offset_of!(Translation, start)), field(size), bytes, miss);
        emit!(self, Mov_r64_rm64, RAX, field(offset_of!(Translation, host)));
        emit!(self, Add_r64_rm64, RAX, RCX);
    }
}
