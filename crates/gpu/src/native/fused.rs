//! Gathers lane operations that can run together, and emits the loop over their lanes.

use std::collections::BTreeMap;

use iced_x86::Code::{Cmp_rm8_imm8, Cmp_rm16_imm8, Cmp_rm32_imm8, VEX_Vmovdqa_ymm_ymmm256};
use iced_x86::ConditionCode;
use iced_x86::Register::{self, R8, R9, R10, R11, RAX, RDI, RSI};
use wavebreak_isa::sreg;
use wavebreak_lanes::{Half, ScalarDst, Source, Vector};

use super::OCTET;
use super::allocate::{Lanes, emit_runs};
use super::assembler::{Assembler, emit, scalar};
use super::graph::{Graph, Node, Value};
use super::liveness::{Scalars, scalars_of};
use super::schedule::{Output, Schedule};
use crate::code::{LaneOp, ScalarOp};
use crate::wave::layout::{Layout, VECTOR_TEMPORARIES};

/// Each mask that the operations write is gathered in one of these.
const FLAG_REGISTERS: [Register; 6] = [RSI, RDI, R8, R9, R10, R11];
/// This bounds how many values can need a place on the stack.
pub const MAX_NODES: usize = 480;
/// More than any one operation adds.
const NODES_PER_OPERATION: usize = 64;
/// Up to this many instructions, all runs are written out, with no loop.
const UNROLLED: usize = 128;
/// Runs are interleaved up to this many instructions.
const INTERLEAVED: usize = 1024;
/// Fewer instructions than this cost less than a wrong guess of whether any of their lanes is active.
const WORTH_SKIPPING: usize = 40;

#[derive(Clone)]
pub struct Fused {
    layout: Layout,
    graph: Graph,
    /// The latest value of each register written.
    registers: BTreeMap<u16, Value>,
    flags: Vec<(ScalarDst, Value)>,
    scalars_read: Vec<u8>,
    /// An operation has written EXEC, so no more may follow.
    is_closed: bool,
}

impl Fused {
    pub fn new(layout: Layout) -> Self {
        let scalars_read = scalars_of(layout.mask(sreg::EXEC)).collect();
        Self {
            layout,
            graph: Graph::default(),
            registers: BTreeMap::new(),
            flags: Vec::new(),
            scalars_read,
            is_closed: false,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.registers.is_empty() && self.flags.is_empty()
    }

    fn writes(&self, number: u8) -> bool {
        self.flags.iter().any(|(dst, _)| dst.overlaps(ScalarDst::one(number)))
    }

    /// Whether a scalar operation that comes after these may run before them.
    pub fn is_independent_of(&self, op: &ScalarOp) -> bool {
        let mut written =
            [op.dst, op.saved, op.scc].into_iter().flat_map(|dst| scalars_of(dst.read_back()));
        !op.sources.into_iter().flat_map(scalars_of).any(|number| self.writes(number))
            && !written.any(|number| self.writes(number) || self.scalars_read.contains(&number))
    }

    /// Returns false, and has no effect, if the operation cannot join the others.
    pub fn add(&mut self, op: &LaneOp) -> bool {
        self.try_add(op).is_some()
    }

    fn try_add(&mut self, op: &LaneOp) -> Option<()> {
        let earlier = self.flags.iter().position(|(dst, _)| dst.overlaps(op.flags));
        let has_room = self.graph.nodes.len() + NODES_PER_OPERATION + self.registers.len()
            <= MAX_NODES
            && earlier.map_or(self.flags.len() < FLAG_REGISTERS.len(), |index| {
                self.flags[index].0 == op.flags
            });
        let overlaps_two = self.flags.iter().filter(|(dst, _)| dst.overlaps(op.flags)).count() > 1;
        if self.is_closed
            || op.exec != sreg::EXEC
            || op.sources.len() > 3
            || !has_room
            || overlaps_two
        {
            return None;
        }
        let mut inputs = [[self.graph.constant(0); 2]; 3];
        for (index, &source) in op.sources.iter().enumerate() {
            if op.operation.takes_mask() && index + 1 == op.sources.len() {
                inputs[index][0] = self.mask(source)?;
            } else {
                let dwords = op.operation.input_dwords(index).into();
                for (dword, input) in inputs[index].iter_mut().enumerate().take(dwords) {
                    *input = self.dword(source.dword(dword))?;
                }
            }
        }
        let results = self.graph.apply(op.operation, inputs)?;
        for dword in 0..op.operation.result_dwords() {
            self.registers.insert(op.dst.plus(dword).0, results.value[usize::from(dword)]);
        }
        if op.flags != ScalarDst::NOWHERE && op.operation.gives_flags() {
            let flag = if op.invert_flags { self.graph.not(results.flag) } else { results.flag };
            self.flags.retain(|(dst, _)| *dst != op.flags);
            self.flags.push((op.flags, flag));
            self.is_closed = op.flags.overlaps(ScalarDst::pair(sreg::EXEC));
        }
        Some(())
    }

    fn dword(&mut self, source: Source) -> Option<Value> {
        Some(match source {
            Source::Vector(register) if let Some(&written) = self.registers.get(&register.0) => {
                written
            }
            Source::Vector(register) => self.graph.register(register),
            Source::Uniform(value) => match value.halves()[0] {
                Half::Constant(constant) => self.graph.constant(constant),
                Half::Scalar(number) if self.writes(number) => return None,
                Half::Scalar(number) => {
                    self.scalars_read.push(number);
                    self.graph.node(Node::Scalar(number))
                }
            },
        })
    }

    fn mask(&mut self, source: Source) -> Option<Value> {
        let Source::Uniform(mask) = source else { return None };
        if let Some((_, flag)) = self.flags.iter().find(|(dst, _)| dst.read_back() == mask) {
            return Some(*flag);
        }
        let first = scalars_of(mask).next().filter(|&first| mask == self.layout.mask(first))?;
        self.scalars_read.extend(scalars_of(mask));
        (!scalars_of(mask).any(|number| self.writes(number)))
            .then(|| self.graph.node(Node::Mask(first)))
    }

    /// Temporaries are written only if the instruction that made them goes on after these operations.
    pub fn emit(mut self, assembler: &mut Assembler, keeps_temporaries: bool, live: &Scalars) {
        let flags = self.begin(assembler, keeps_temporaries, live);
        let (some_lanes, done) = (assembler.label(), assembler.label());
        assembler.jump_unless_all_active(some_lanes);
        self.clone().emit_loop(assembler, true);
        assembler.jump(done);
        assembler.bind(some_lanes);
        let exec = self.layout.mask(sreg::EXEC);
        self.emit_loop(assembler, false);
        assembler.load(RAX, exec);
        flags.iter().for_each(|&(_, register)| emit!(assembler, And_r64_rm64, register, RAX));
        assembler.bind(done);
        flags.into_iter().for_each(|(dst, register)| assembler.store(dst.read_back(), register));
    }

    /// Drops the results that nothing reads, and gives the register that gathers each mask.
    fn begin(
        &mut self,
        assembler: &mut Assembler,
        keeps_temporaries: bool,
        live: &Scalars,
    ) -> Vec<(ScalarDst, Register)> {
        self.flags.retain(|(dst, _)| live.has_any(*dst));
        self.registers
            .retain(|register, _| keeps_temporaries || !VECTOR_TEMPORARIES.contains(register));
        for register in &FLAG_REGISTERS[..self.flags.len()] {
            emit!(assembler, Xor_r32_rm32, register.full_register32(), register.full_register32());
        }
        self.flags.iter().map(|&(dst, _)| dst).zip(FLAG_REGISTERS).collect()
    }

    fn emit_loop(mut self, assembler: &mut Assembler, all_active: bool) {
        let mut outputs: Vec<_> = self
            .flags
            .iter()
            .zip(FLAG_REGISTERS)
            .map(|(&(_, flag), register)| (flag, Output::Flags(register)))
            .collect();
        for (&register, &(mut value)) in &self.registers {
            let old = self.graph.register(Vector(register));
            if value == old {
                continue;
            }
            if !all_active {
                let active = self.graph.node(Node::Mask(sreg::EXEC));
                value = self.graph.select(active, value, old);
            } else if let Node::Register(_) = self.graph.nodes[value] {
                // Another register's old value must be read before that one is overwritten.
                value = self.graph.unary(VEX_Vmovdqa_ymm_ymmm256, value);
            }
            outputs.push((value, Output::Register(Vector(register))));
        }
        let width = assembler.width;
        let schedule = Schedule::new(width, self.graph.nodes, &mut outputs);
        let (runs, length) = (assembler.lanes / width.lanes(), schedule.actions.len().max(1));
        let skips = !all_active && runs * length > WORTH_SKIPPING;
        let longest = if skips { WORTH_SKIPPING } else { INTERLEAVED };
        let most = schedule.room().min(longest / length).clamp(1, runs);
        let together = width.lanes() << most.ilog2();
        let emit_group = |assembler: &mut Assembler, first: usize, is_counted| {
            let group = (first..first + together).step_by(width.lanes());
            let group = Vec::from_iter(group.map(|first| Lanes { first, is_counted }));
            let next = assembler.label();
            if skips {
                let compare = [Cmp_rm8_imm8, Cmp_rm16_imm8, Cmp_rm32_imm8];
                let compare = compare[(together / OCTET).ilog2() as usize];
                emit!(assembler, (compare), group[0].bits(sreg::EXEC), 0);
                assembler.jump_if(ConditionCode::e, next);
            }
            emit_runs(assembler, &schedule, &group);
            assembler.bind(next);
        };
        if together < assembler.lanes && runs * length > UNROLLED {
            assembler.repeat_for_lanes(together, |assembler| emit_group(assembler, 0, true));
        } else {
            (0..assembler.lanes).step_by(together).for_each(|it| emit_group(assembler, it, false));
        }
    }
}

impl Assembler {
    pub fn jump_unless_all_active(&mut self, label: super::assembler::Label) {
        let compare = if self.lanes == 64 { iced_x86::Code::Cmp_rm64_imm8 } else { Cmp_rm32_imm8 };
        emit!(self, (compare), scalar(sreg::EXEC), -1);
        self.jump_if(ConditionCode::ne, label);
    }
}
