//! LDS instructions.

use wavebreak_isa::{Instruction, sreg};
use wavebreak_lanes::{Direction, Element, Operation, ScalarDst, Uniform};

use super::{Shape, atomic_function, takes_two_values};
use crate::code::{Address, AtomicOp, Op, Space};
use crate::execute::{AtomicFunction, SyncFunction, WaveSync};
use crate::lower::emit::{Pending, constant};
use crate::lower::{Lowered, Lowering, Refusal};
use crate::wave::layout::{SYNC_TICKET, ZEROS};

impl Lowering<'_> {
    pub(in crate::lower) fn lds(&mut self, instruction: &Instruction) -> Lowered {
        let (name, memory) = (instruction.name.trim_start_matches("ds_"), &instruction.memory);
        let address = match name {
            _ if name.starts_with("gws_") => return self.wave_sync(instruction, name),
            _ if memory.gds => return Err(Refusal::Feature("gds")),
            "nop" => return Ok(()),
            "swizzle_b32" | "permute_b32" | "bpermute_b32" | "bpermute_fi_b32" => {
                return self.lds_permute(instruction, name);
            }
            "append" => return self.count_lanes(instruction, AtomicFunction::Add),
            "consume" => return self.count_lanes(instruction, AtomicFunction::Sub),
            _ if name.contains("addtid") => self.lds_slots(4, memory.offset),
            _ if memory.vaddr.is_none() => return Err(Refusal::Unimplemented),
            _ => self.lane_address(self.register(memory.vaddr, 1)?, memory.offset, Space::Lds),
        };
        let renamed = [
            ("read", "load"),
            ("write", "store"),
            ("wrxchg", "storexchg"),
            ("_2addr", "2"),
            ("_stride", "st"),
            ("_rtn", ""),
        ];
        let name = renamed.iter().fold(name.to_owned(), |name, (old, new)| name.replace(old, new));
        let (verb, rest) = name.split_once('_').ok_or(Refusal::Unimplemented)?;
        let shape = |name| Shape::parse(name).ok_or(Refusal::Unimplemented);
        if let Some((size, bits)) = rest.split_once("_tr_b") {
            let bits = bits.parse().map_err(|_| Refusal::Unimplemented)?;
            return self.transposed(instruction, address, shape(size)?.registers(), bits);
        }
        match verb {
            _ if rest.starts_with("src2") => self.lds_to_lds(instruction, address, &name),
            "load" => self.load(instruction, address, shape(rest)?),
            "store" => self.store_source(instruction, 0, address, shape(rest)?),
            "condxchg32" => self.swap_if_marked(instruction, address),
            _ if verb.trim_end_matches("st64").ends_with('2') => {
                self.lds_pair(instruction, verb, address, shape(rest)?)
            }
            _ => {
                let (function, wide) = atomic_function(&name).ok_or(Refusal::Unimplemented)?;
                let value =
                    |index: usize| self.register(instruction.src[index], 1 + u8::from(wide));
                let mut data = [value(0)?, value(takes_two_values(function).into())?];
                // Before gfx11 the expected value comes first.
                if verb == "cmpst" {
                    data.reverse();
                }
                self.atomic(instruction, address, function, wide, data)
            }
        }
    }

    fn lds_pair(
        &mut self,
        instruction: &Instruction,
        verb: &str,
        address: Address,
        shape: Shape,
    ) -> Lowered {
        let unit = shape.element.bytes() as i32 * if verb.ends_with("st64") { 64 } else { 1 };
        let addresses = [address.offset & 0xff, address.offset >> 8]
            .map(|offset| Address { offset: offset * unit, ..address });
        let size = u16::from(shape.registers());
        if verb.starts_with("store") {
            // An exchange reads both places before it writes either.
            let old = instruction.dst.map(|_| self.four_temporaries());
            for (index, old) in (0..2).filter_map(|index| Some((index, old?))) {
                let address = addresses[usize::from(index)];
                self.transfer(
                    instruction,
                    Direction::Load,
                    address,
                    shape.element,
                    old.plus(index * size),
                );
            }
            (0..2).try_for_each(|index| {
                self.store_source(instruction, index, addresses[index], shape)
            })?;
            if let Some(old) = old {
                let dst = self.register(instruction.dst, 2 * shape.registers())?;
                (0..2 * size).for_each(|dword| {
                    self.store(Pending::copy(old.plus(dword).into()), dst.plus(dword))
                });
            }
            return Ok(());
        }
        let dst = self.register(instruction.dst, 2 * shape.registers())?;
        let overwrites_address_first = (dst.0..dst.0 + size).contains(&address.vector.0);
        for index in if overwrites_address_first { [1, 0] } else { [0, 1] } {
            let address = addresses[usize::from(index)];
            self.transfer(
                instruction,
                Direction::Load,
                address,
                shape.element,
                dst.plus(index * size),
            );
        }
        Ok(())
    }

    fn wave_sync(&mut self, instruction: &Instruction, name: &str) -> Lowered {
        let function = match name {
            "gws_init" => SyncFunction::Init,
            "gws_barrier" => SyncFunction::Barrier,
            "gws_sema_v" => SyncFunction::ReleaseOne,
            "gws_sema_br" => SyncFunction::ReleaseMany,
            "gws_sema_release_all" => SyncFunction::ReleaseWaiting,
            _ => SyncFunction::Acquire,
        };
        let (memory, target) = (&instruction.memory, self.next_pc - u64::from(instruction.size));
        let value = memory.vaddr.map_or(Ok(ZEROS), |_| self.register(memory.vaddr, 1))?;
        self.ops.extend([
            Op::WaveSync(WaveSync { function, offset: memory.offset as u32, value }),
            Op::Branch { tested: Uniform::one(SYNC_TICKET), when_zero: false, target },
        ]);
        Ok(())
    }

    /// Changes a counter by one for each active lane, all of which get its old value.
    fn count_lanes(&mut self, instruction: &Instruction, function: AtomicFunction) -> Lowered {
        let start = self.scalar_field(Uniform::one(sreg::M0), 0, 16);
        let [vector, one, old] =
            [start.into(), constant(1), constant(0)].map(|it| self.keep(Pending::copy(it)));
        let address = self.lane_address(vector, instruction.memory.offset, Space::Lds);
        let atomic = AtomicOp { address, function, wide: false, data: [one; 2], dst: Some(old) };
        let first = ScalarDst::one(self.scalar_temporary());
        self.ops
            .extend([Op::Atomic(atomic), Op::ReadLane { dst: first, src: old.into(), lane: None }]);
        self.store(Pending::copy(first.read_back().into()), self.register(instruction.dst, 1)?);
        Ok(())
    }

    /// Each of two dwords is exchanged only if the top bit of its new value is set.
    fn swap_if_marked(&mut self, instruction: &Instruction, address: Address) -> Lowered {
        let (data, old) = (self.register(instruction.src[0], 2)?, self.temporary());
        let byte =
            self.apply(Operation::Add, &[constant(address.offset as u32), address.vector.into()]);
        let vector = self.keep(Pending::new(Operation::And, &[constant(0xfff8), byte]));
        for dword in 0..2 {
            self.ops.push(Op::Atomic(AtomicOp {
                address: Address { vector, offset: 4 * i32::from(dword), ..address },
                function: AtomicFunction::SwapIfMarked,
                wide: false,
                data: [data.plus(dword); 2],
                dst: Some(old.plus(dword)),
            }));
        }
        self.store(Pending::copy_pair(old.into()), self.register(instruction.dst, 2)?);
        Ok(())
    }

    /// The value is in LDS too, as many dwords away as the offset or the address's top bits say.
    fn lds_to_lds(&mut self, instruction: &Instruction, address: Address, name: &str) -> Lowered {
        let name = name.replace("_src2", "").replace("store", "swap");
        let (function, wide) = atomic_function(&name).ok_or(Refusal::Unimplemented)?;
        let (own, offset) = (address.vector.into(), address.offset as u32);
        let (place, distance) = if offset & 0x8000 == 0 {
            (own, constant(((offset << 17) as i32 >> 17) as u32))
        } else {
            let distance = self.apply(Operation::ShiftRightSigned, &[constant(17), own]);
            (self.apply(Operation::And, &[constant(0x1_ffff), own]), distance)
        };
        let other = self.keep(Pending::new(Operation::ShiftAdd, &[distance, constant(2), place]));
        let [other, place] =
            [other, self.in_register(place)].map(|vector| Address { vector, offset: 0, ..address });
        let value = self.temporary();
        self.transfer(
            instruction,
            Direction::Load,
            other,
            Element::Dwords(1 + u8::from(wide)),
            value,
        );
        self.atomic(instruction, place, function, wide, [value; 2])
    }
}
