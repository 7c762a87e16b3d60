//! Emits a graph for one run of eight lanes, keeping its values in the sixteen vector registers.

use iced_x86::Register::{
    self, EAX, RAX, RCX, RDX, RSP, YMM0, YMM1, YMM2, YMM3, YMM4, YMM5, YMM6, YMM7, YMM8, YMM9,
    YMM10, YMM11, YMM12, YMM13, YMM14, YMM15,
};
use iced_x86::{Code, MemoryOperand};
use wavebreak_isa::sreg;
use wavebreak_lanes::Vector;

use super::assembler::{Assembler, at, emit, scalar};
use super::fused::MAX_NODES;
use super::graph::{Node, Value, commutes};
use super::{RUN, SCALARS};

pub const REGISTERS: [Register; 15] =
    [YMM0, YMM1, YMM2, YMM3, YMM4, YMM5, YMM6, YMM7, YMM8, YMM9, YMM10, YMM11, YMM12, YMM13, YMM14];
/// The run's part of EXEC, when some lanes are inactive.
const ACTIVE: Register = YMM15;
/// Each node has a place of this size on the stack, after one that the function keeps for itself.
pub const PLACE_BYTES: usize = 4 * RUN;

/// Which lanes the code is for.
#[derive(Clone, Copy)]
pub enum Lanes {
    Run(usize),
    /// RCX holds the run's number, and RDX its first lane.
    Counted,
}

impl Lanes {
    pub fn mask_byte(self, first: u8) -> MemoryOperand {
        match self {
            Self::Run(run) => at(SCALARS, 4 * usize::from(first) + run),
            Self::Counted => MemoryOperand { index: RCX, ..scalar(first) },
        }
    }

    fn register(self, assembler: &Assembler, register: Vector) -> MemoryOperand {
        match self {
            Self::Run(run) => assembler.vector(register, run * RUN),
            Self::Counted => {
                MemoryOperand { index: RDX, scale: 4, ..assembler.vector(register, 0) }
            }
        }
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

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Output {
    Register(Vector),
    ActiveLanes(Vector),
    /// Adds the lanes' bits to a general register.
    Flags(Register),
}

#[derive(Clone, Copy)]
enum Action {
    Compute(Value),
    Write(Value, Output),
}

/// The nodes that the outputs need, with each output as early as it may be.
fn schedule(nodes: &[Node], outputs: &[(Value, Output)]) -> Vec<Action> {
    let mut needed = vec![false; nodes.len()];
    outputs.iter().for_each(|&(value, _)| needed[value] = true);
    let mut last_reader = vec![0; nodes.len()];
    for value in (0..nodes.len()).rev() {
        if needed[value] {
            for input in nodes[value].inputs() {
                needed[input] = true;
                last_reader[input] = last_reader[input].max(value);
            }
        }
    }
    let computed = (0..nodes.len()).filter(|&value| needed[value] && !nodes[value].is_leaf());
    let mut actions: Vec<_> = computed.map(|value| (value, Action::Compute(value))).collect();
    for &(value, output) in outputs {
        let overwritten = match output {
            Output::Register(register) | Output::ActiveLanes(register) => {
                nodes.iter().position(|node| *node == Node::Register(register.0))
            }
            Output::Flags(_) => None,
        };
        actions.push((
            value.max(overwritten.map_or(0, |old| last_reader[old])),
            Action::Write(value, output),
        ));
    }
    actions.sort_by_key(|&(position, _)| position);
    actions.into_iter().map(|(_, action)| action).collect()
}

pub fn emit_run(
    assembler: &mut Assembler,
    nodes: &[Node],
    outputs: &[(Value, Output)],
    lanes: Lanes,
) {
    assert!(nodes.len() <= MAX_NODES, "each node has a place on the stack");
    let actions = schedule(nodes, outputs);
    let mut uses = vec![Vec::new(); nodes.len()];
    for (time, action) in actions.iter().enumerate().rev() {
        match *action {
            Action::Compute(value) => {
                nodes[value].inputs().for_each(|input| uses[input].push(time))
            }
            Action::Write(value, _) => uses[value].push(time),
        }
    }
    let mut allocator = Allocator {
        assembler,
        nodes,
        lanes,
        uses,
        held: [None; REGISTERS.len()],
        is_spilled: vec![false; nodes.len()],
        time: 0,
    };
    if outputs.iter().any(|(_, output)| matches!(output, Output::ActiveLanes(_))) {
        allocator.assembler.expand_mask(ACTIVE, sreg::EXEC, lanes);
    }
    for action in actions {
        match action {
            Action::Compute(value) => allocator.compute(value),
            Action::Write(value, output) => allocator.write(value, output),
        }
        allocator.time += 1;
    }
}

#[derive(Clone, Copy)]
enum Operand {
    Register(Register),
    Memory(MemoryOperand),
}

struct Allocator<'a> {
    assembler: &'a mut Assembler,
    nodes: &'a [Node],
    lanes: Lanes,
    /// The times at which each value is still to be read, latest first.
    uses: Vec<Vec<usize>>,
    held: [Option<Value>; REGISTERS.len()],
    is_spilled: Vec<bool>,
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

const LOAD: Code = Code::VEX_Vmovdqu_ymm_ymmm256;
const STORE: Code = Code::VEX_Vmovdqu_ymmm256_ymm;
const BLEND: Code = Code::VEX_Vblendvps_ymm_ymm_ymmm256_ymm;

impl Allocator<'_> {
    fn compute(&mut self, value: Value) {
        let node = self.nodes[value];
        match node {
            Node::Mask(first) => {
                let dst = self.result(value);
                self.assembler.expand_mask(dst, first, self.lanes);
            }
            Node::Unary(code, a, immediate) => {
                let (a, dst) = (self.in_register(a), self.result(value));
                match immediate {
                    Some(immediate) => emit!(self.assembler, (code), dst, a, u32::from(immediate)),
                    None => emit!(self.assembler, (code), dst, a),
                }
            }
            Node::Binary(code, a, b, immediate) => {
                let (a, b) =
                    if commutes(code) && self.holder(a).is_none() && self.holder(b).is_some() {
                        (b, a)
                    } else {
                        (a, b)
                    };
                let (a, b, dst) = (self.in_register(a), self.operand(b), self.result(value));
                match immediate {
                    Some(immediate) => emit_either!(self, code, dst, a; b, u32::from(immediate)),
                    None => emit_either!(self, code, dst, a; b),
                }
            }
            Node::Select([unset, set, mask]) => {
                let (unset, mask, set) =
                    (self.in_register(unset), self.in_register(mask), self.operand(set));
                let dst = self.result(value);
                emit_either!(self, BLEND, dst, unset; set, mask);
            }
            Node::MultiplyAdd(code, [a, b, sum]) => {
                let (a, b) = (self.in_register(a), self.operand(b));
                let index = match self.holder(sum).filter(|_| self.is_last_use(sum)) {
                    Some(index) => index,
                    None => {
                        let (sum, index) = (self.operand(sum), self.free_register());
                        emit_either!(self, LOAD, REGISTERS[index]; sum);
                        index
                    }
                };
                self.consume(node.inputs());
                self.held[index] = Some(value);
                emit_either!(self, code, REGISTERS[index], a; b);
            }
            Node::Register(_) | Node::Constant(_) | Node::Scalar(_) => {}
        }
    }

    fn write(&mut self, value: Value, output: Output) {
        let source = self.in_register(value);
        match output {
            Output::Register(register) => emit!(
                self.assembler,
                (STORE),
                self.lanes.register(self.assembler, register),
                source
            ),
            Output::ActiveLanes(register) => {
                let (place, merged) = (
                    self.lanes.register(self.assembler, register),
                    REGISTERS[self.free_register()],
                );
                emit!(self.assembler, (LOAD), merged, place);
                emit!(self.assembler, (BLEND), merged, merged, source, ACTIVE);
                emit!(self.assembler, (STORE), place, merged);
            }
            Output::Flags(gathered) => {
                emit!(self.assembler, VEX_Vmovmskps_r32_ymm, EAX, source);
                match self.lanes {
                    Lanes::Run(run) => {
                        emit!(self.assembler, Shl_rm64_imm8, RAX, (run * RUN) as u32)
                    }
                    Lanes::Counted => emit!(self.assembler, VEX_Shlx_r64_rm64_r64, RAX, RAX, RDX),
                }
                emit!(self.assembler, Or_r64_rm64, gathered, RAX);
            }
        }
        self.consume([value].into_iter());
    }

    fn holder(&self, value: Value) -> Option<usize> {
        self.held.iter().position(|held| *held == Some(value))
    }

    fn is_last_use(&self, value: Value) -> bool {
        self.uses[value].first() == Some(&self.time)
    }

    /// Where a value is when no register holds it.
    fn home(&mut self, value: Value) -> MemoryOperand {
        match self.nodes[value] {
            Node::Register(register) => self.lanes.register(self.assembler, Vector(register)),
            Node::Constant(constant) => self.assembler.constant([constant; RUN]),
            Node::Scalar(number) => scalar(number),
            _ => at(RSP, (1 + value) * PLACE_BYTES),
        }
    }

    fn operand(&mut self, value: Value) -> Operand {
        let stays_in_memory = match self.nodes[value] {
            Node::Scalar(_) => false,
            Node::Constant(_) => true,
            _ => self.is_last_use(value),
        };
        if stays_in_memory && self.holder(value).is_none() {
            Operand::Memory(self.home(value))
        } else {
            Operand::Register(self.in_register(value))
        }
    }

    fn in_register(&mut self, value: Value) -> Register {
        let index = self.holder(value).unwrap_or_else(|| {
            let (index, home) = (self.free_register(), self.home(value));
            let is_scalar = matches!(self.nodes[value], Node::Scalar(_));
            emit!(
                self.assembler,
                (if is_scalar { Code::VEX_Vpbroadcastd_ymm_xmmm32 } else { LOAD }),
                REGISTERS[index],
                home
            );
            self.held[index] = Some(value);
            index
        });
        REGISTERS[index]
    }

    /// A register for a node's result, which may be one that an input has just left.
    fn result(&mut self, value: Value) -> Register {
        self.consume(self.nodes[value].inputs());
        let index = self.free_register();
        self.held[index] = Some(value);
        REGISTERS[index]
    }

    fn consume(&mut self, inputs: impl Iterator<Item = Value>) {
        for input in inputs {
            self.uses[input].pop();
            if let Some(index) = self.holder(input).filter(|_| self.uses[input].is_empty()) {
                self.held[index] = None;
            }
        }
    }

    /// Evicts the value that is needed last, if it must. That is never one that is needed now.
    fn free_register(&mut self) -> usize {
        let next_use = |index: &usize| {
            self.held[*index]
                .and_then(|value| self.uses[value].last().copied())
                .unwrap_or(usize::MAX)
        };
        let index = (0..REGISTERS.len()).max_by_key(next_use).unwrap_or(0);
        if let Some(value) = self.held[index].take()
            && !self.nodes[value].is_leaf()
            && !std::mem::replace(&mut self.is_spilled[value], true)
        {
            emit!(self.assembler, (STORE), self.home(value), REGISTERS[index]);
        }
        index
    }
}
