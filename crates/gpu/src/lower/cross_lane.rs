//! Instructions and modifiers that reach other lanes, or registers chosen at run time.

use wavebreak_isa::{Dpp, Family, Instruction, sreg};
use wavebreak_lanes::{Operation, ScalarDst, Source, Uniform, Vector};

use super::emit::{Pending, constant};
use super::operands::Type;
use super::vector::bit;
use super::{Lowered, Lowering, Refusal};
use crate::code::{LaneMap, Op, Shuffle};
use crate::execute::ScalarFunction;
use crate::wave::layout::{LANE_IDS, OTHER_EXEC};

const NO_LANE: u32 = u32::MAX;

fn fixed_map(from_lane: impl Fn(u32) -> u32) -> LaneMap {
    LaneMap::Fixed(Box::new(std::array::from_fn(|lane| from_lane(lane as u32))))
}

/// The lane that `lane` reads under a DPP control; none if the control is not one.
fn dpp_lane(control: u32, lane: u32) -> Option<u32> {
    let (row, column, amount) = (lane & !15, lane & 15, control & 15);
    let within_row = |column: u32| if column < 16 { row + column } else { NO_LANE };
    Some(match control {
        0x000..=0x0ff => lane & !3 | control >> (2 * (lane & 3)) & 3,
        0x101..=0x10f => within_row(column + amount),
        0x111..=0x11f => within_row(column.wrapping_sub(amount)),
        0x121..=0x12f => row + (column.wrapping_sub(amount) & 15),
        0x130 => lane + 1,
        0x134 => (lane + 1) % 64,
        0x138 => lane.wrapping_sub(1),
        0x13c => lane.wrapping_sub(1) % 64,
        0x140 => lane ^ 15,
        0x141 => lane ^ 7,
        0x142 => row.wrapping_sub(1),
        0x143 => {
            if lane >= 32 {
                31
            } else {
                NO_LANE
            }
        }
        0x150..=0x15f => row + amount,
        0x160..=0x16f => lane ^ amount,
        _ => return None,
    })
}

fn swizzled_lane(pattern: u32, lane: u32) -> u32 {
    let (mask, second, third) = (pattern & 31, pattern >> 5 & 31, pattern >> 10 & 31);
    let within_half = match pattern {
        0xe000.. => (lane.reverse_bits() >> 27) >> mask.count_ones() | lane & mask,
        0xc000.. => {
            let rotated = if third & 1 == 0 { lane + second } else { lane.wrapping_sub(second) };
            lane & mask | rotated & !mask
        }
        0x8000.. => lane & !3 | pattern >> (2 * (lane & 3)) & 3,
        _ => (lane & mask | second) ^ third,
    };
    lane & 32 | within_half & 31
}

/// Missing and inactive lanes read as zero.
fn plain_shuffle(dst: Vector, src: Source, from_lane: LaneMap) -> Shuffle {
    Shuffle {
        dst,
        src,
        from_lane,
        writable: u64::MAX,
        reads_inactive: false,
        zero_if_missing: true,
        written: ScalarDst::NOWHERE,
    }
}

/// `op_sel` says what becomes of inactive lanes.
fn permutation(instruction: &Instruction, dst: Vector, src: Source, from_lane: LaneMap) -> Shuffle {
    let [reads_inactive, zero_if_missing] =
        [0, 1].map(|index| bit(instruction.modifiers.op_sel, index));
    Shuffle { reads_inactive, zero_if_missing, ..plain_shuffle(dst, src, from_lane) }
}

impl Lowering<'_> {
    /// From here on, the instruction runs only in the lanes that DPP leaves enabled.
    pub(super) fn dpp_source(&mut self, source: Source, dpp: Dpp, ty: Type) -> Lowered<Source> {
        let dst = self.temporary();
        for dword in 0..ty.bits().div_ceil(32).into() {
            let (dst, src) = (dst.plus(dword as u16), source.dword(dword));
            let shuffle = match dpp {
                Dpp::Eight { selectors, fetch_inactive } => {
                    let map = fixed_map(|lane| lane & !7 | selectors >> (3 * (lane & 7)) & 7);
                    Shuffle { reads_inactive: fetch_inactive, ..plain_shuffle(dst, src, map) }
                }
                Dpp::Row { control, row_mask, bank_mask, bound_control, fetch_inactive } => {
                    dpp_lane(control.into(), 0).ok_or(Refusal::Illegal)?;
                    let map = fixed_map(|lane| dpp_lane(control.into(), lane).unwrap_or(NO_LANE));
                    let enabled = (0..64)
                        .filter(|lane| bit(row_mask, lane / 16) && bit(bank_mask, lane / 4 % 4));
                    let writable = enabled.map(|lane| 1 << lane).sum();
                    Shuffle {
                        writable,
                        reads_inactive: fetch_inactive,
                        zero_if_missing: bound_control,
                        ..plain_shuffle(dst, src, map)
                    }
                }
            };
            self.ops.push(Op::Shuffle(Shuffle { written: ScalarDst::pair(OTHER_EXEC), ..shuffle }));
        }
        self.exec = OTHER_EXEC;
        Ok(dst.into())
    }

    pub(super) fn across_lanes(&mut self, instruction: &Instruction, name: &str) -> Lowered {
        let [first, second, third] = instruction.src;
        let op = match name {
            "readlane_b32" | "readfirstlane_b32" => {
                let lane = second.map(|_| self.uniform(second, Type::U32)).transpose()?;
                Op::ReadLane {
                    dst: self.scalar_dst(instruction.dst)?,
                    src: self.source(first, Type::U32)?,
                    lane,
                }
            }
            "writelane_b32" => {
                let (value, lane) =
                    (self.uniform(first, Type::U32)?, self.uniform(second, Type::U32)?);
                Op::WriteLane { dst: self.register(instruction.dst, 1)?, value, lane }
            }
            "mbcnt_lo_u32_b32" | "mbcnt_hi_u32_b32" => {
                let (mask, addend) = (
                    self.source_bits(instruction, 0, Type::U32)?,
                    self.source_bits(instruction, 1, Type::U32)?,
                );
                let from_here = self
                    .apply(Operation::ShiftLeft64, &[LANE_IDS.into(), Source::constant(u64::MAX)]);
                let from_here = from_here.dword(name.contains("hi").into());
                let below = self.apply(Operation::SelectBits, &[from_here, constant(0), mask]);
                return self.write_dwords(
                    instruction,
                    Pending::new(Operation::CountOnesAdd, &[below, addend]),
                );
            }
            "swap_b32" => {
                let (a, b) = (self.register(instruction.dst, 1)?, self.register(first, 1)?);
                self.store_both([(Pending::copy(b.into()), a), (Pending::copy(a.into()), b)]);
                return Ok(());
            }
            "movreld_b32" | "movrels_b32" | "movrelsd_b32" | "movrelsd_2_b32" | "swaprel_b32" => {
                return self.relative_move(instruction, name);
            }
            "permlane16_swap_b32" => return self.swap_rows(instruction, 16),
            "permlane32_swap_b32" => return self.swap_rows(instruction, 32),
            "permlane64_b32" if self.layout.wave_size.lanes() == 32 => return Ok(()),
            "permlane64_b32" => {
                let shuffle = plain_shuffle(
                    self.register(instruction.dst, 1)?,
                    self.source(first, Type::U32)?,
                    fixed_map(|lane| lane ^ 32),
                );
                Op::Shuffle(Shuffle { reads_inactive: true, ..shuffle })
            }
            "permlane16_b32" | "permlanex16_b32" | "permlane16_var_b32" | "permlanex16_var_b32" => {
                let mut column = self.source(second, Type::U32)?;
                if third.is_some() {
                    let (selectors, high) =
                        (self.keep(Pending::copy(column)), self.source(third, Type::U32)?);
                    self.store(Pending::copy(high), selectors.plus(1));
                    let position =
                        self.apply(Operation::ShiftLeft, &[constant(2), LANE_IDS.into()]);
                    column = self.apply(Operation::ShiftRight64, &[position, selectors.into()]);
                }
                let crossing = constant(if name.contains('x') { 16 } else { 0 });
                let row = self.apply(Operation::Xor, &[crossing, LANE_IDS.into()]);
                let map = LaneMap::Vector(
                    self.keep(Pending::new(Operation::SelectBits, &[constant(15), column, row])),
                );
                let (dst, src) =
                    (self.register(instruction.dst, 1)?, self.source(first, Type::U32)?);
                Op::Shuffle(permutation(instruction, dst, src, map))
            }
            _ => return Err(Refusal::Unimplemented),
        };
        self.ops.push(op);
        Ok(())
    }

    /// The source's even rows of lanes change places with the destination's odd ones.
    fn swap_rows(&mut self, instruction: &Instruction, row: u32) -> Lowered {
        let (dst, src) =
            (self.register(instruction.dst, 1)?, self.register(instruction.src[0], 1)?);
        let odd_rows: u64 = (0..64).filter(|lane| lane & row != 0).map(|lane| 1 << lane).sum();
        let held = self.keep(Pending::copy(src.into()));
        for (to, from, writable) in [(held, dst, !odd_rows), (dst, src, odd_rows)] {
            let shuffle = permutation(instruction, to, from.into(), fixed_map(|lane| lane ^ row));
            self.ops.push(Op::Shuffle(Shuffle { writable, ..shuffle }));
        }
        let active = self.layout.mask(self.exec);
        let even = self.apply_scalar_64(ScalarFunction::And, active, Uniform::constant(!odd_rows));
        self.use_lanes(even);
        self.store(Pending::copy(held.into()), src);
        Ok(())
    }

    /// What M0 adds to the numbers of the destination and of the source.
    pub(super) fn relative_indices(&mut self, name: &str) -> [Uniform; 2] {
        let m0 = Uniform::one(sreg::M0);
        match name.trim_end_matches("_b32") {
            "movreld" => [m0, Uniform::ZERO],
            "movrels" => [Uniform::ZERO, m0],
            "movrelsd" => [m0; 2],
            _ => [16, 0].map(|offset| self.scalar_field(m0, offset, 10)),
        }
    }

    fn relative_move(&mut self, instruction: &Instruction, name: &str) -> Lowered {
        if instruction.dpp.is_some() || instruction.sdwa.is_some() {
            return Err(Refusal::Feature("DPP or SDWA"));
        }
        let (dst, src) =
            (self.register(instruction.dst, 1)?, self.source(instruction.src[0], Type::U32)?);
        let [dst_index, src_index] = self.relative_indices(name);
        let (dst, src) = ((dst, dst_index), (self.in_register(src), src_index));
        if name == "swaprel_b32" {
            let held = (self.temporary(), Uniform::ZERO);
            [[held, dst], [dst, src], [src, held]]
                .into_iter()
                .for_each(|ends| self.move_indexed(ends, 1));
        } else {
            self.move_indexed([dst, src], 1);
        }
        Ok(())
    }

    /// To the first register from the second, each with what is added to its number.
    pub(super) fn move_indexed(&mut self, ends: [(Vector, Uniform); 2], dwords: u8) {
        let [(dst, dst_index), (src, src_index)] = ends;
        for dword in 0..dwords.into() {
            let (dst, src) = (dst.plus(dword), src.plus(dword));
            self.ops.push(Op::MoveIndexed { dst, dst_index, src, src_index });
        }
    }

    /// The LDS instructions that use its crossbar and not its memory.
    pub(super) fn lds_permute(&mut self, instruction: &Instruction, name: &str) -> Lowered {
        let (dst, address) =
            (self.register(instruction.dst, 1)?, self.register(instruction.memory.vaddr, 1)?);
        let offset = instruction.memory.offset as u32;
        if name == "swizzle_b32" {
            self.ops.push(Op::Shuffle(plain_shuffle(
                dst,
                address.into(),
                fixed_map(|lane| swizzled_lane(offset, lane)),
            )));
            return Ok(());
        }
        let src = self.register(instruction.src[0], 1)?;
        let byte = if offset == 0 {
            address.into()
        } else {
            self.apply(Operation::Add, &[constant(offset), address.into()])
        };
        let lane = self.apply(Operation::ShiftRight, &[constant(2), byte]);
        let reach = match self.layout.target.family() {
            // There the two halves of a wave do not reach each other.
            Family::Gfx10 | Family::Gfx11 => 31,
            Family::Gfx9 | Family::Gfx12 => self.layout.wave_size.lanes() as u32 - 1,
        };
        let lane = self
            .keep(Pending::new(Operation::SelectBits, &[constant(reach), lane, LANE_IDS.into()]));
        self.ops.push(match name {
            "permute_b32" => Op::Scatter { dst, src, to_lane: lane },
            _ => Op::Shuffle(Shuffle {
                reads_inactive: name.contains("_fi_"),
                ..plain_shuffle(dst, src.into(), LaneMap::Vector(lane))
            }),
        });
        Ok(())
    }
}
