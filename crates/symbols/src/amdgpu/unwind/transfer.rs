//! How each instruction changes what is known.

use wavebreak_isa::{Encoding, Flow, Instruction, Operand, sreg};

use super::state::{Base, Content, Holder, State, Value};
use crate::amdgpu::WaveRegister;
use crate::amdgpu::code::{Step, first_scalar, writes_exec};

/// The registers of a vector operand.
fn holders(operand: Option<Operand>) -> Vec<Holder> {
    let (register, first, count): (fn(u8) -> WaveRegister, _, _) = match operand {
        Some(Operand::Vector { first, count }) => (WaveRegister::Vector, first, count),
        Some(Operand::VectorHalf { register, .. }) => (WaveRegister::Vector, register, 1),
        Some(Operand::Accumulator { first, count }) => (WaveRegister::Accumulator, first, count),
        _ => return Vec::new(),
    };
    (0..count).map(|n| Holder::Register(register(first.wrapping_add(n)))).collect()
}

/// Whether the calling convention makes callees preserve this place.
fn survives_calls(holder: Holder) -> bool {
    match holder {
        Holder::Register(WaveRegister::Vector(number)) => number >= 40 && number / 8 % 2 == 1,
        Holder::Register(WaveRegister::Accumulator(number)) => number >= 32,
        _ => true,
    }
}

impl State {
    pub fn apply(&mut self, step: &Step) {
        let instruction = &step.instruction;
        let scalars = [0, 1].map(|dword| self.scalar_result(instruction, dword));
        let exec = [0, 1].map(|dword| self.exec_result(instruction, dword));
        let vectors = self.vector_results(instruction);

        let dual = instruction.dual.as_ref().and_then(|dual| dual.dst);
        for written in [instruction.dst, instruction.carry, dual] {
            holders(written).into_iter().for_each(|at| self.set_content(at, Content::default()));
            if let Some(Operand::Scalar { first, count }) = written {
                for dword in 0..count {
                    let value = scalars.get(usize::from(dword)).copied().flatten();
                    self.set_scalar(first.wrapping_add(dword), value);
                }
            }
        }
        vectors.into_iter().for_each(|(holder, content)| self.set_content(holder, content));
        if writes_exec(instruction) && first_scalar(instruction.dst) != Some(sreg::EXEC) {
            self.set_scalar(sreg::EXEC, exec[0]);
            self.set_scalar(sreg::EXEC + 1, exec[1]);
        }
        if matches!(step.flow, Flow::Call(_)) {
            self.forget_volatile_copies();
        }
    }

    fn operand(&self, operand: Option<Operand>, dword: u8) -> Option<Value> {
        match operand? {
            Operand::Scalar { first, .. } => self.scalar(first.wrapping_add(dword)),
            Operand::Integer(value) => {
                Some(Value::constant((i64::from(value) >> (32 * dword)) as u32))
            }
            Operand::Literal(value) if dword == 0 => Some(Value::constant(value)),
            _ => None,
        }
    }

    fn lane_named_by(&self, operand: Option<Operand>) -> Option<u8> {
        let value = self.operand(operand, 0).filter(|value| value.base == Base::Zero)?;
        Some((value.offset % 64) as u8)
    }

    fn scalar_result(&self, instruction: &Instruction, dword: u8) -> Option<Value> {
        let source = |number: usize| self.operand(instruction.src[number], dword);
        let constant = |number| source(number).filter(|v| v.base == Base::Zero).map(|v| v.offset);
        let plus = |value: Option<Value>, addend: Option<u32>| {
            Some(Value { base: value?.base, offset: value?.offset.wrapping_add(addend?) })
        };
        let immediate = i32::from(instruction.simm16 as i16) as u32;
        match instruction.name {
            "s_mov_b32" | "s_mov_b64" => source(0),
            "s_movk_i32" => Some(Value::constant(immediate)),
            "s_addk_i32" | "s_addk_co_i32" => {
                plus(self.operand(instruction.dst, 0), Some(immediate))
            }
            "s_add_i32" | "s_add_u32" | "s_add_co_i32" | "s_add_co_u32" => {
                plus(source(0), constant(1)).or(plus(source(1), constant(0)))
            }
            "s_sub_i32" | "s_sub_u32" | "s_sub_co_i32" | "s_sub_co_u32" => {
                plus(source(0), constant(1).map(u32::wrapping_neg))
            }
            "s_and_b32" if source(0)?.base == Base::Entry(32) && constant(1).is_some() => {
                Some(Value { base: Base::AlignedFrame, offset: 0 })
            }
            // Within a function EXEC only ever loses lanes, so this gives all of them back.
            "s_or_b32" | "s_or_b64" if first_scalar(instruction.dst) == Some(sreg::EXEC) => {
                source(1).filter(|mask| *mask == Value::entry(sreg::EXEC + dword))
            }
            "v_readlane_b32" => {
                let content = self.content(*holders(instruction.src[0]).first()?);
                content.lanes.get(&self.lane_named_by(instruction.src[1])?).copied()
            }
            "v_readfirstlane_b32" => self.content(*holders(instruction.src[0]).first()?).broadcast,
            name if name.contains("saveexec") => self.scalar(sreg::EXEC + dword),
            _ => None,
        }
    }

    /// What an instruction that writes EXEC besides its destination leaves there.
    fn exec_result(&self, instruction: &Instruction, dword: u8) -> Option<Value> {
        let mask = self.operand(instruction.src[0], dword);
        mask.filter(|mask| {
            instruction.name.starts_with("s_or_saveexec") && *mask == Value::constant(!0)
        })
    }

    fn vector_results(&self, instruction: &Instruction) -> Vec<(Holder, Content)> {
        let name = instruction.name;
        let (sources, destinations) = (holders(instruction.src[0]), holders(instruction.dst));
        let slots = || self.stack_slots(instruction);
        let moves_dwords =
            ["_dword", "_b32", "_b64", "_b96", "_b128"].iter().any(|n| name.contains(n));
        let pairs: Vec<_> = match name {
            "v_writelane_b32" => {
                return destinations
                    .into_iter()
                    .map(|at| (at, self.write_lane(at, instruction)))
                    .collect();
            }
            "v_mov_b32" if instruction.dpp.is_some() || instruction.sdwa.is_some() => Vec::new(),
            "v_mov_b32" if sources.is_empty() => {
                let broadcast = (self.operand(instruction.src[0], 0))
                    .filter(|value| value.base != Base::Zero && self.has_entry_lanes());
                let content = Content { broadcast, ..Content::default() };
                return destinations.into_iter().map(|at| (at, content.clone())).collect();
            }
            "v_mov_b32" | "v_accvgpr_read_b32" | "v_accvgpr_write_b32" | "v_accvgpr_mov_b32" => {
                destinations.into_iter().zip(sources).collect()
            }
            _ if name.contains("_store_") && moves_dwords => slots().zip(sources).collect(),
            _ if name.contains("_load_") && moves_dwords => {
                destinations.into_iter().zip(slots()).collect()
            }
            _ => Vec::new(),
        };
        pairs.into_iter().map(|(to, from)| (to, self.copied(to, from))).collect()
    }

    fn write_lane(&self, holder: Holder, instruction: &Instruction) -> Content {
        let Some(lane) = self.lane_named_by(instruction.src[1]) else { return Content::default() };
        let mut content = Content { broadcast: None, ..self.content(holder) };
        if content.copy_of.is_some() {
            content.overwritten |= 1 << lane;
        }
        match self.operand(instruction.src[0], 0).filter(|value| value.base != Base::Zero) {
            Some(value) => content.lanes.insert(lane, value),
            None => content.lanes.remove(&lane),
        };
        content
    }

    /// What a copy leaves at its destination, which depends on the lanes that are active.
    fn copied(&self, to: Holder, from: Holder) -> Content {
        let content = self.content(from);
        if self.scalar(sreg::EXEC) == Some(Value::constant(!0)) {
            content
        } else if self.has_entry_lanes() {
            let only_entry_lanes = content.copy_of.is_some_and(|own| Holder::Register(own) != to);
            Content { only_entry_lanes, lanes: Default::default(), ..content }
        } else {
            Content::default()
        }
    }

    /// Whether all lanes that were active at entry are active now.
    fn has_entry_lanes(&self) -> bool {
        [Value::constant(!0), Value::entry(sreg::EXEC)].map(Some).contains(&self.scalar(sreg::EXEC))
    }

    /// The slots from the address of a stack access on, if it is the same in all lanes.
    fn stack_slots(&self, instruction: &Instruction) -> impl Iterator<Item = Holder> + use<> {
        let memory = &instruction.memory;
        let pointer = match instruction.encoding {
            Encoding::Mubuf => memory.soffset,
            Encoding::Scratch => memory.base,
            _ => None,
        };
        let pointer =
            self.operand(pointer, 0).filter(|p| p.base != Base::Zero && memory.vaddr.is_none());
        let (scale, displacement) = (self.stack_scale as i32, memory.offset);
        pointer.into_iter().flat_map(move |Value { base, offset }| {
            let first = (offset as i32 / scale).wrapping_add(displacement) as u32;
            (0..4).map(move |dword| Holder::Stack { base, offset: first.wrapping_add(4 * dword) })
        })
    }

    /// A call keeps whatever has no other copy, as the compiler knows what its callees overwrite.
    /// But it may well overwrite a copy that the compiler no longer needs.
    fn forget_volatile_copies(&mut self) {
        let in_lanes = |state: &Self, only_safe: bool| -> Vec<Value> {
            let holders = state.vectors.iter().filter(|(at, _)| !only_safe || survives_calls(**at));
            holders
                .flat_map(|(_, content)| content.lanes.values().copied().chain(content.broadcast))
                .collect()
        };
        let safe = in_lanes(self, true);
        for (_, content) in self.vectors.iter_mut().filter(|(at, _)| !survives_calls(**at)) {
            content.lanes.retain(|_, value| !safe.contains(value));
            content.broadcast.take_if(|value| safe.contains(value));
        }
        let mut elsewhere = in_lanes(self, false);
        elsewhere.extend(self.scalars[32..usize::from(sreg::FLAT_SCRATCH)].iter().flatten());
        for number in (0..32).chain([sreg::VCC, sreg::VCC + 1]) {
            self.set_scalar(number, self.scalar(number).filter(|value| !elsewhere.contains(value)));
        }
    }
}
