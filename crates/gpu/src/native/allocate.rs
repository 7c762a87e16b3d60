//! Emits a graph for some runs of lanes, keeping its values in host registers.

use std::ops::Range;

use iced_x86::Register::{self, EAX, ECX, EDX, K1, RAX, RCX, RDX, RSP, YMM0};
use iced_x86::{Code, ConditionCode, MemoryOperand};
use wavebreak_lanes::Vector;

use super::assembler::{Assembler, at, emit, scalar};
use super::frame;
use super::graph::{Node, Value, commutes};
use super::schedule::{Action, Output, Schedule};
use super::width::Width;
use super::{OCTET, SCALARS};

/// AVX-512's mask registers are numbered after its vector registers. K0 cannot select.
pub const MASK_REGISTERS: Range<usize> = 32..39;

pub fn host_register(index: usize) -> Register {
    match index.checked_sub(MASK_REGISTERS.start) {
        Some(number) => K1 + number as u32,
        None => YMM0 + index as u32,
    }
}

/// Where a run starts.
#[derive(Clone, Copy)]
pub struct Lanes {
    pub first: usize,
    /// It counts from the lane whose number is in RDX, and whose octet's is in RCX.
    pub is_counted: bool,
}

impl Lanes {
    pub fn from(first: usize) -> Self {
        Self { first, is_counted: false }
    }

    /// Their bits in the mask that starts at the scalar `mask`.
    pub fn bits(self, mask: u8) -> MemoryOperand {
        let byte = at(SCALARS, 4 * usize::from(mask) + self.first / OCTET);
        if self.is_counted { MemoryOperand { index: RCX, ..byte } } else { byte }
    }

    fn register(self, assembler: &Assembler, register: Vector) -> MemoryOperand {
        let place = assembler.vector(register, self.first);
        if self.is_counted { MemoryOperand { index: RDX, scale: 4, ..place } } else { place }
    }
}

impl Assembler {
    /// A loop whose body is for `count` counted [`Lanes`].
    pub fn repeat_for_lanes(&mut self, count: usize, body: impl FnOnce(&mut Self)) {
        let again = self.label();
        emit!(self, Xor_r32_rm32, ECX, ECX);
        emit!(self, Xor_r32_rm32, EDX, EDX);
        self.bind(again);
        body(self);
        emit!(self, Add_rm32_imm8, ECX, (count / OCTET) as i32);
        emit!(self, Add_rm32_imm8, EDX, count as i32);
        emit!(self, Cmp_rm32_imm8, EDX, self.lanes as i32);
        self.jump_if(ConditionCode::b, again);
    }

    /// Makes each lane of an octet all ones or zero, by its bit in the byte.
    pub fn expand_mask(&mut self, dst: Register, byte: MemoryOperand) {
        let bits = self.constant(|lane| 1 << lane);
        emit!(self, VEX_Vpbroadcastb_ymm_xmmm8, dst, byte);
        emit!(self, VEX_Vpand_ymm_ymm_ymmm256, dst, dst, bits);
        emit!(self, VEX_Vpcmpeqd_ymm_ymm_ymmm256, dst, dst, bits);
    }
}

/// Runs take turns at each action, so that the CPU has work while one waits for a result.
pub fn emit_runs(assembler: &mut Assembler, schedule: &Schedule, runs: &[Lanes]) {
    let turns = |action: &Action| match *action {
        Action::Compute(value) if schedule.is_uniform[value] => 0..1,
        _ => 0..runs.len(),
    };
    let actions = || schedule.actions.iter().flat_map(|it| turns(it).map(move |run| (*it, run)));
    let places = schedule.nodes.len() * runs.len();
    let mut allocator = Allocator {
        assembler,
        schedule,
        runs,
        uses: vec![Vec::new(); places],
        held: [None; MASK_REGISTERS.end],
        spills: vec![None; places],
        vacant_spills: Vec::new(),
        spill_count: 0,
        time: 0,
    };
    let mut reads = Vec::new();
    for (time, (action, run)) in actions().enumerate() {
        reads.extend(action.reads(&schedule.nodes).map(|value| (allocator.id(value, run), time)));
    }
    reads.into_iter().rev().for_each(|(id, time)| allocator.uses[id].push(time));
    for (action, run) in actions() {
        match action {
            Action::Compute(value) => allocator.compute(value, run),
            Action::Write(value, output) => allocator.write(allocator.id(value, run), output, run),
        }
        allocator.time += 1;
    }
}

#[derive(Clone, Copy)]
enum Operand {
    Register(Register),
    Memory(MemoryOperand),
}

/// A value in one of the runs.
type Id = usize;

struct Allocator<'a> {
    assembler: &'a mut Assembler,
    schedule: &'a Schedule,
    runs: &'a [Lanes],
    /// The times at which each value is still to be read, latest first.
    uses: Vec<Vec<usize>>,
    held: [Option<Id>; MASK_REGISTERS.end],
    /// Each value's place on the stack.
    spills: Vec<Option<usize>>,
    vacant_spills: Vec<usize>,
    spill_count: usize,
    time: usize,
}

/// `emit!` for an instruction whose operand after the semicolon may be in memory.
macro_rules! emit_either {
    ($assembler:expr, $code:expr, $($before:expr),*; $operand:expr $(, $after:expr)*) => {
        match $operand {
            Operand::Register(operand) => emit!($assembler, ($code), $($before,)* operand $(, $after)*),
            Operand::Memory(operand) => emit!($assembler, ($code), $($before,)* operand $(, $after)*),
        }
    };
}

pub const LOAD: Code = Code::VEX_Vmovdqu_ymm_ymmm256;
pub const STORE: Code = Code::VEX_Vmovdqu_ymmm256_ymm;
pub const BLEND: Code = Code::VEX_Vblendvps_ymm_ymm_ymmm256_ymm;
pub const BLEND_UNDER_MASK: Code = Code::EVEX_Vpblendmd_zmm_k1z_zmm_zmmm512b32;

impl Allocator<'_> {
    fn id(&self, value: Value, run: usize) -> Id {
        value * self.runs.len() + if self.schedule.is_uniform[value] { 0 } else { run }
    }

    fn node(&self, id: Id) -> Node {
        self.schedule.nodes[id / self.runs.len()]
    }

    fn out(&mut self) -> &mut Assembler {
        self.assembler.at_width(self.schedule.width)
    }

    fn compute(&mut self, value: Value, run: usize) {
        let (id, mut inputs) = (self.id(value, run), Vec::new());
        inputs.extend(self.node(id).inputs().map(|input| self.id(input, run)));
        let is_wide = self.schedule.width == Width::Avx512;
        match (self.node(id), &inputs[..]) {
            (Node::Mask(first), _) => {
                let dst = self.result(id, &[]);
                self.assembler.expand_mask(dst, self.runs[run].bits(first));
            }
            (Node::Unary(code, _, immediate), &[a]) => {
                let (a, dst) = (self.in_register(a), self.result(id, &inputs));
                match immediate {
                    Some(immediate) => emit!(self.out(), (code), dst, a, u32::from(immediate)),
                    None => emit!(self.out(), (code), dst, a),
                }
            }
            (Node::Binary(code, _, _, immediate), &[a, b]) => {
                let swaps = commutes(code) && self.holder(a).is_none() && self.holder(b).is_some();
                let (a, b) = if swaps { (b, a) } else { (a, b) };
                let (a, b, dst) = (self.in_register(a), self.operand(b), self.result(id, &inputs));
                match immediate {
                    Some(immediate) => {
                        emit_either!(self.out(), code, dst, a; b, u32::from(immediate))
                    }
                    None => emit_either!(self.out(), code, dst, a; b),
                }
            }
            (Node::Select(_), &[unset, set, mask]) => {
                let (unset, mask, set) =
                    (self.in_register(unset), self.in_register(mask), self.operand(set));
                let dst = self.result(id, &inputs);
                match is_wide {
                    true => {
                        emit_either!(self.assembler.under(mask), BLEND_UNDER_MASK, dst, unset; set)
                    }
                    false => emit_either!(self.assembler, BLEND, dst, unset; set, mask),
                }
            }
            (Node::Ternary(code, _, immediate), &[a, b, last]) => {
                let (a, b) = (self.in_register(a), self.operand(b));
                let index = match self.holder(last) {
                    Some(index) if self.is_last_use(last) => index,
                    Some(index) => {
                        let copy = self.free_register(id);
                        emit!(self.out(), (LOAD), host_register(copy), host_register(index));
                        copy
                    }
                    None => self.load(last),
                };
                self.consume(&inputs);
                self.held[index] = Some(id);
                let dst = host_register(index);
                match immediate {
                    Some(immediate) => {
                        emit_either!(self.out(), code, dst, a; b, u32::from(immediate))
                    }
                    None => emit_either!(self.out(), code, dst, a; b),
                }
            }
            _ => unreachable!("leaves are not computed"),
        }
    }

    fn write(&mut self, id: Id, output: Output, run: usize) {
        let (source, lanes) = (self.in_register(id), self.runs[run]);
        match output {
            Output::Register(register) => {
                emit!(self.out(), (STORE), lanes.register(self.assembler, register), source);
            }
            Output::Flags(gathered) => {
                match source.is_k() {
                    true => emit!(self.assembler, VEX_Kmovw_r32_kr, EAX, source),
                    false => emit!(self.assembler, VEX_Vmovmskps_r32_ymm, EAX, source),
                }
                if lanes.first != 0 {
                    emit!(self.assembler, Shl_rm64_imm8, RAX, lanes.first as u32);
                }
                if lanes.is_counted {
                    emit!(self.assembler, VEX_Shlx_r64_rm64_r64, RAX, RAX, RDX);
                }
                emit!(self.assembler, Or_r64_rm64, gathered, RAX);
            }
        }
        self.consume(&[id]);
    }

    fn holder(&self, id: Id) -> Option<usize> {
        self.held.iter().position(|held| *held == Some(id))
    }

    fn is_last_use(&self, id: Id) -> bool {
        self.uses[id].first() == Some(&self.time)
    }

    /// Where a value is when no register holds it.
    fn home(&mut self, id: Id) -> MemoryOperand {
        let lanes = self.runs[id % self.runs.len()];
        match self.node(id) {
            Node::Register(register) => lanes.register(self.assembler, Vector(register)),
            Node::Constant(constant) => self.assembler.constant(|_| constant),
            Node::Scalar(number) => scalar(number),
            Node::Flags(first) => lanes.bits(first),
            Node::ConstantFlags(bits) => self.assembler.constant(|_| bits.into()),
            _ => at(RSP, frame::spill(self.spills[id].expect("a value is held or spilled"))),
        }
    }

    fn operand(&mut self, id: Id) -> Operand {
        let stays_in_memory = match self.node(id) {
            node if node.is_flags() => false,
            Node::Scalar(_) => false,
            // With AVX-512, loads are scarcer than registers.
            Node::Constant(_) if self.schedule.width == Width::Avx2 => true,
            _ => self.is_last_use(id),
        };
        if stays_in_memory && self.holder(id).is_none() {
            Operand::Memory(self.home(id))
        } else {
            Operand::Register(self.in_register(id))
        }
    }

    fn in_register(&mut self, id: Id) -> Register {
        let index = self.holder(id).unwrap_or_else(|| self.load(id));
        self.held[index] = Some(id);
        host_register(index)
    }

    /// Puts a value in a free register, which stays marked as free.
    fn load(&mut self, id: Id) -> usize {
        let (index, home) = (self.free_register(id), self.home(id));
        let code = match self.node(id) {
            node if node.is_flags() => Code::VEX_Kmovw_kr_km16,
            Node::Scalar(_) => Code::VEX_Vpbroadcastd_ymm_xmmm32,
            _ => LOAD,
        };
        emit!(self.out(), (code), host_register(index), home);
        index
    }

    /// A register for a node's result, which may be one that an input has just left.
    fn result(&mut self, id: Id, inputs: &[Id]) -> Register {
        // An input that is read from its place on the stack must not lose it to a spill.
        let vacant = self.vacant_spills.len();
        self.consume(inputs);
        let just_left = self.vacant_spills.split_off(vacant);
        let index = self.free_register(id);
        self.vacant_spills.extend(just_left);
        self.held[index] = Some(id);
        host_register(index)
    }

    fn consume(&mut self, inputs: &[Id]) {
        for &input in inputs {
            self.uses[input].pop();
            if self.uses[input].is_empty() {
                self.vacant_spills.extend(self.spills[input].take());
                self.holder(input).into_iter().for_each(|index| self.held[index] = None);
            }
        }
    }

    /// Evicts the value that is needed last, if it must. That is never one that is needed now.
    fn free_register(&mut self, wanting: Id) -> usize {
        let next_use = |index: &usize| {
            self.held[*index].and_then(|id| self.uses[id].last().copied()).unwrap_or(usize::MAX)
        };
        let (registers, store) = match self.node(wanting).is_flags() {
            true => (MASK_REGISTERS, Code::VEX_Kmovw_m16_kr),
            false => (0..self.schedule.width.registers(), STORE),
        };
        let index = registers.max_by_key(next_use).unwrap_or(0);
        if let Some(id) = self.held[index].take()
            && !self.node(id).is_leaf()
            && self.spills[id].is_none()
        {
            self.spills[id] = self.vacant_spills.pop().or_else(|| {
                self.spill_count += 1;
                Some(self.spill_count - 1)
            });
            emit!(self.out(), (store), self.home(id), host_register(index));
        }
        index
    }
}
