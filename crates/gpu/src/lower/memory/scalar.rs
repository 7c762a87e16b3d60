//! Scalar memory instructions. All but loads of whole dwords are vector accesses of one lane.

use wavebreak_isa::Instruction;
use wavebreak_lanes::{Direction, ScalarDst, Uniform, Vector};

use super::{Shape, atomic_function, dwords, takes_two_values};
use crate::code::{Address, AtomicOp, Op, ScalarAddress, ScalarLoad, Space};
use crate::execute::{Comparison, ScalarFunction};
use crate::lower::emit::Pending;
use crate::lower::operands::Type;
use crate::lower::{Lowered, Lowering, Refusal};
use crate::wave::layout::ZEROS;

impl Lowering<'_> {
    pub(in crate::lower) fn scalar_memory(&mut self, instruction: &Instruction) -> Lowered {
        let (name, memory) = (instruction.name.trim_start_matches("s_"), &instruction.memory);
        let access = ["load_", "store_", "atomic_"]
            .into_iter()
            .find_map(|verb| Some((verb, name.split_once(verb)?)));
        let Some((verb, (kind, rest))) = access else {
            match name {
                "memtime" => self.cycle_clock(self.scalar_dst(instruction.dst)?),
                "memrealtime" => self.wall_clock(self.scalar_dst(instruction.dst)?),
                _ if ["dcache", "atc_probe", "prefetch", "gl1_inv"]
                    .iter()
                    .any(|it| name.contains(it)) => {}
                _ => return Err(Refusal::Unimplemented),
            }
            return Ok(());
        };
        let (base, limit) = match kind {
            "buffer_" => {
                let (base, limit) = self.scalar_buffer(self.scalars(memory.base, 4)?);
                (base, Some(limit))
            }
            _ => (self.uniform(memory.base, Type::U64)?, None),
        };
        let mut scalar_offset = self.scalar_offset(memory.soffset)?;
        if kind == "scratch_" {
            scalar_offset =
                self.apply_scalar_64(ScalarFunction::Mul, scalar_offset, Uniform::constant(64));
        }
        let address = ScalarAddress { base, scalar_offset, offset: memory.offset };
        if let ("load_", Some(dwords @ 1..)) = (verb, dwords(rest)) {
            let first = self.scalars(instruction.dst, dwords)?;
            self.ops.push(Op::ScalarLoad(ScalarLoad {
                first,
                dwords,
                address,
                limit,
                hint: Default::default(),
            }));
            return Ok(());
        }

        self.use_one_lane();
        if verb == "atomic_" {
            let (function, wide) = atomic_function(rest).ok_or(Refusal::Unimplemented)?;
            let (size, values) = (1 + u8::from(wide), 1 + u8::from(takes_two_values(function)));
            let first = self.scalars_in_lane(instruction, size * values)?;
            let data = [first, first.plus((size * (values - 1)).into())];
            let dst = instruction.dst.map(|_| self.zeroed_temporary());
            let address = self.one_lane_address(address, limit, 4 * u32::from(size));
            self.ops.push(Op::Atomic(AtomicOp { address, function, wide, data, dst }));
            return dst.map_or(Ok(()), |dst| self.lane_into_scalars(instruction, dst, size));
        }
        let element = Shape::parse(rest).ok_or(Refusal::Unimplemented)?.element;
        let (direction, data) = match verb {
            "load_" => (Direction::Load, self.zeroed_temporary()),
            _ => (Direction::Store, self.scalars_in_lane(instruction, element.bytes() as u8 / 4)?),
        };
        let address = self.one_lane_address(address, limit, element.bytes());
        self.transfer(instruction, direction, address, element, data);
        if direction == Direction::Load {
            self.lane_into_scalars(instruction, data, 1)
        } else {
            Ok(())
        }
    }

    /// A descriptor's address and its size in bytes.
    fn scalar_buffer(&mut self, descriptor: u8) -> (Uniform, Uniform) {
        let address_bits = Uniform::constant((1 << 48) - 1);
        let base =
            self.apply_scalar_64(ScalarFunction::And, Uniform::pair(descriptor), address_bits);
        let stride = self.scalar_field(Uniform::one(descriptor + 1), 16, 14);
        let record = self.apply_scalar(ScalarFunction::Max, stride, Uniform::constant(1));
        (base, self.apply_scalar_64(ScalarFunction::Mul, Uniform::one(descriptor + 2), record))
    }

    /// Beyond a buffer's limit, even that lane is left out.
    fn one_lane_address(
        &mut self,
        address: ScalarAddress,
        limit: Option<Uniform>,
        bytes: u32,
    ) -> Address {
        let mut offset = Uniform::constant(i64::from(address.offset) as u64);
        if address.scalar_offset != Uniform::ZERO {
            offset = self.apply_scalar_64(ScalarFunction::Add, address.scalar_offset, offset);
        }
        let mut base = self.apply_scalar_64(ScalarFunction::Add, address.base, offset);
        if bytes > 1 {
            let aligned = Uniform::constant(u64::from(bytes.min(4)).wrapping_neg());
            base = self.apply_scalar_64(ScalarFunction::And, base, aligned);
        }
        if let Some(limit) = limit {
            let less =
                ScalarFunction::Compare(Comparison { less: true, equal: false, greater: false });
            self.scalar_flag(less, 64, [offset, limit], ScalarDst::one(self.exec));
        }
        self.lane_address(ZEROS, 0, Space::Global { base: Some(base) })
    }

    fn zeroed_temporary(&mut self) -> Vector {
        self.keep(Pending::copy_pair(Uniform::ZERO.into()))
    }

    fn scalars_in_lane(&mut self, instruction: &Instruction, count: u8) -> Lowered<Vector> {
        let (first, data) = (self.scalars(instruction.src[0], count)?, self.four_temporaries());
        for dword in 0..count {
            self.store(Pending::copy(Uniform::one(first + dword).into()), data.plus(dword.into()));
        }
        Ok(data)
    }

    fn lane_into_scalars(&mut self, instruction: &Instruction, data: Vector, count: u8) -> Lowered {
        let first = self.scalars(instruction.dst, count)?;
        for dword in 0..count {
            self.read_one_lane(data.plus(dword.into()).into(), ScalarDst::one(first + dword));
        }
        Ok(())
    }
}
