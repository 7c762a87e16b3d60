//! Emits a graph for some runs of eight lanes, keeping its values in the sixteen vector registers.

use iced_x86::Register::{self, EAX, RAX, RCX, RDX, RSP, YMM0};
use iced_x86::{Code, MemoryOperand};
use wavebreak_lanes::Vector;

use super::assembler::{Assembler, at, emit, scalar};
use super::frame;
use super::graph::{Node, Value, commutes};
use super::schedule::{Action, Output, Schedule};
use super::{RUN, SCALARS};

pub const REGISTERS: usize = 16;

pub fn vector_register(index: usize) -> Register {
    YMM0 + index as u32
}

/// Which lanes some code is for.
#[derive(Clone, Copy)]
pub struct Lanes {
    pub run: usize,
    /// The run counts from the one whose number is in RCX, and whose first lane is in RDX.
    pub is_counted: bool,
}

impl Lanes {
    pub fn of_run(run: usize) -> Self {
        Self { run, is_counted: false }
    }

    pub fn mask_byte(self, first: u8) -> MemoryOperand {
        let byte = at(SCALARS, 4 * usize::from(first) + self.run);
        if self.is_counted { MemoryOperand { index: RCX, ..byte } } else { byte }
    }

    fn register(self, assembler: &Assembler, register: Vector) -> MemoryOperand {
        let place = assembler.vector(register, self.run * RUN);
        if self.is_counted { MemoryOperand { index: RDX, scale: 4, ..place } } else { place }
    }
}

impl Assembler {
    /// Makes each lane all ones or zero, by its bit in the mask that starts at the scalar `first`.
    pub fn expand_mask(&mut self, dst: Register, first: u8, lanes: Lanes) {
        let bits = self.constant(std::array::from_fn(|lane| 1 << lane));
        emit!(self, VEX_Vpbroadcastb_ymm_xmmm8, dst, lanes.mask_byte(first));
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
        held: [None; REGISTERS],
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
    held: [Option<Id>; REGISTERS],
    /// Each value's place on the stack.
    spills: Vec<Option<usize>>,
    vacant_spills: Vec<usize>,
    spill_count: usize,
    time: usize,
}

/// `emit!` for an instruction whose operand after the semicolon may be in memory.
macro_rules! emit_either {
    ($allocator:expr, $code:expr, $($before:expr),*; $operand:expr $(, $after:expr)*) => {
        match $operand {
            Operand::Register(operand) => emit!($allocator.assembler, ($code), $($before,)* operand $(, $after)*),
            Operand::Memory(operand) => emit!($allocator.assembler, ($code), $($before,)* operand $(, $after)*),
        }
    };
}

pub const LOAD: Code = Code::VEX_Vmovdqu_ymm_ymmm256;
pub const STORE: Code = Code::VEX_Vmovdqu_ymmm256_ymm;
pub const BLEND: Code = Code::VEX_Vblendvps_ymm_ymm_ymmm256_ymm;

impl Allocator<'_> {
    fn id(&self, value: Value, run: usize) -> Id {
        value * self.runs.len() + if self.schedule.is_uniform[value] { 0 } else { run }
    }

    fn node(&self, id: Id) -> Node {
        self.schedule.nodes[id / self.runs.len()]
    }

    fn compute(&mut self, value: Value, run: usize) {
        let (id, mut inputs) = (self.id(value, run), Vec::new());
        inputs.extend(self.node(id).inputs().map(|input| self.id(input, run)));
        match (self.node(id), &inputs[..]) {
            (Node::Mask(first), _) => {
                let dst = self.result(id, &[]);
                self.assembler.expand_mask(dst, first, self.runs[run]);
            }
            (Node::Unary(code, _, immediate), &[a]) => {
                let (a, dst) = (self.in_register(a), self.result(id, &inputs));
                match immediate {
                    Some(immediate) => emit!(self.assembler, (code), dst, a, u32::from(immediate)),
                    None => emit!(self.assembler, (code), dst, a),
                }
            }
            (Node::Binary(code, _, _, immediate), &[a, b]) => {
                let swaps = commutes(code) && self.holder(a).is_none() && self.holder(b).is_some();
                let (a, b) = if swaps { (b, a) } else { (a, b) };
                let (a, b, dst) = (self.in_register(a), self.operand(b), self.result(id, &inputs));
                match immediate {
                    Some(immediate) => emit_either!(self, code, dst, a; b, u32::from(immediate)),
                    None => emit_either!(self, code, dst, a; b),
                }
            }
            (Node::Select(_), &[unset, set, mask]) => {
                let (unset, mask, set) =
                    (self.in_register(unset), self.in_register(mask), self.operand(set));
                let dst = self.result(id, &inputs);
                emit_either!(self, BLEND, dst, unset; set, mask);
            }
            (Node::MultiplyAdd(code, _), &[a, b, sum]) => {
                let (a, b) = (self.in_register(a), self.operand(b));
                let index = match self.holder(sum).filter(|_| self.is_last_use(sum)) {
                    Some(index) => index,
                    None => {
                        let (sum, index) = (self.operand(sum), self.free_register());
                        emit_either!(self, LOAD, vector_register(index); sum);
                        index
                    }
                };
                self.consume(&inputs);
                self.held[index] = Some(id);
                emit_either!(self, code, vector_register(index), a; b);
            }
            _ => unreachable!("leaves are not computed"),
        }
    }

    fn write(&mut self, id: Id, output: Output, run: usize) {
        let (source, lanes) = (self.in_register(id), self.runs[run]);
        match output {
            Output::Register(register) => {
                emit!(self.assembler, (STORE), lanes.register(self.assembler, register), source);
            }
            Output::Flags(gathered) => {
                emit!(self.assembler, VEX_Vmovmskps_r32_ymm, EAX, source);
                if lanes.run != 0 {
                    emit!(self.assembler, Shl_rm64_imm8, RAX, (lanes.run * RUN) as u32);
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
        match self.node(id) {
            Node::Register(register) => {
                self.runs[id % self.runs.len()].register(self.assembler, Vector(register))
            }
            Node::Constant(constant) => self.assembler.constant([constant; RUN]),
            Node::Scalar(number) => scalar(number),
            _ => at(RSP, frame::spill(self.spills[id].expect("a value is held or spilled"))),
        }
    }

    fn operand(&mut self, id: Id) -> Operand {
        let stays_in_memory = match self.node(id) {
            Node::Scalar(_) => false,
            Node::Constant(_) => true,
            _ => self.is_last_use(id),
        };
        if stays_in_memory && self.holder(id).is_none() {
            Operand::Memory(self.home(id))
        } else {
            Operand::Register(self.in_register(id))
        }
    }

    fn in_register(&mut self, id: Id) -> Register {
        vector_register(self.holder(id).unwrap_or_else(|| {
            let (index, home) = (self.free_register(), self.home(id));
            let is_scalar = matches!(self.node(id), Node::Scalar(_));
            let code = if is_scalar { Code::VEX_Vpbroadcastd_ymm_xmmm32 } else { LOAD };
            emit!(self.assembler, (code), vector_register(index), home);
            self.held[index] = Some(id);
            index
        }))
    }

    /// A register for a node's result, which may be one that an input has just left.
    fn result(&mut self, id: Id, inputs: &[Id]) -> Register {
        // An input that is read from its place on the stack must not lose it to a spill.
        let vacant = self.vacant_spills.len();
        self.consume(inputs);
        let just_left = self.vacant_spills.split_off(vacant);
        let index = self.free_register();
        self.vacant_spills.extend(just_left);
        self.held[index] = Some(id);
        vector_register(index)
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
    fn free_register(&mut self) -> usize {
        let next_use = |index: &usize| {
            self.held[*index].and_then(|id| self.uses[id].last().copied()).unwrap_or(usize::MAX)
        };
        let index = (0..REGISTERS).max_by_key(next_use).unwrap_or(0);
        if let Some(id) = self.held[index].take()
            && !self.node(id).is_leaf()
            && self.spills[id].is_none()
        {
            self.spills[id] = self.vacant_spills.pop().or_else(|| {
                self.spill_count += 1;
                Some(self.spill_count - 1)
            });
            emit!(self.assembler, (STORE), self.home(id), vector_register(index));
        }
        index
    }
}
