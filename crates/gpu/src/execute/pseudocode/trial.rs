//! One instruction on random registers, run by the software GPU and by the evaluator.

use anyhow::{Result, bail};
use fastrand::Rng;
use wavebreak_isa::{Encoding, Family, Instruction, Operand, sreg};
use wavebreak_lanes::Simd;

use super::evaluate::{Evaluator, Place};
use super::exceptions::Allowance;
use super::inputs::Inputs;
use super::manual::Manual;
use super::syntax::Statement;
use super::value::{Format, Kind, Value};
use crate::code::{Block, Op, Step};
use crate::execute::tests::MEMORY;
use crate::execute::{Machine, Surroundings};
use crate::lower::{Context, lower};
use crate::wave::layout::{self, Layout, V0, mode};
use crate::wave::{Group, GroupStarter};
use crate::{Dispatch, WaveState};

/// The three sources and then the destination are this far apart, in both files.
const VECTOR_SPACING: u8 = 32;
const SCALAR_SPACING: u8 = 8;
pub const VECTORS: usize = 4 * VECTOR_SPACING as usize;
/// The third source's place holds an atomic's address.
const ADDRESS: u8 = 2 * VECTOR_SPACING;
const KEEP_DENORMALS: u32 = 0xf << mode::DENORMALS_SHIFT;

/// What an instruction may change.
#[derive(Clone)]
struct State {
    /// SCC is the last.
    scalars: Vec<u32>,
    /// Lane after lane.
    vectors: Vec<u32>,
    /// Two dwords for each lane.
    memory: Vec<u32>,
}

pub struct Trial<'a> {
    pub manual: &'static Manual,
    pub text: &'static str,
    pub code: &'static [Statement],
    pub dispatch: &'a Dispatch,
    pub layout: Layout,
    pub instruction: Instruction,
    pub allowance: Allowance,
}

fn registers(operand: Option<Operand>) -> std::ops::Range<usize> {
    match operand {
        Some(Operand::Scalar { first, count } | Operand::Vector { first, count }) => {
            first.into()..usize::from(first) + usize::from(count)
        }
        _ => 0..0,
    }
}

impl Trial<'_> {
    pub fn is_scalar(&self) -> bool {
        self.instruction.name.starts_with("s_") || self.instruction.name.starts_with("v_s_")
    }

    /// The pseudocode of the rest has its own loop over the lanes, or needs none.
    fn is_for_one_lane(&self) -> bool {
        !self.is_scalar() && (self.text.contains("laneId") || !self.text.contains("VGPR["))
    }

    fn is_atomic(&self) -> bool {
        matches!(self.instruction.encoding, Encoding::Ds | Encoding::Global)
    }

    /// Gives each operand registers of its own, and the fields that the pseudocode reads new values.
    fn prepare(&mut self, inputs: &mut Inputs) {
        let (is_scalar, is_atomic, text) = (self.is_scalar(), self.is_atomic(), self.text);
        let (it, lanes) = (&mut self.instruction, self.layout.wave_size.lanes());
        let vcc = Operand::Scalar { first: sreg::VCC, count: (lanes / 32) as u8 };
        let name = it.name;
        for (index, operand) in (0..).zip(it.src.iter_mut().chain([&mut it.dst])) {
            let is_uniform = is_scalar
                || index < 2 && name == "v_writelane_b32"
                || index == 1 && name == "v_readlane_b32"
                || matches!(index, 1 | 2)
                    && matches!(name, "v_permlane16_b32" | "v_permlanex16_b32")
                || index == 3 && matches!(operand, Some(Operand::Scalar { .. }));
            let count = registers(*operand).len().max(1) as u8;
            *operand = operand.map(|operand| match operand {
                Operand::Literal(_) => Operand::Literal(inputs.dword(1)),
                _ if index == 2 && text.contains("VCC.u64[laneId]") && !name.contains("div_") => {
                    vcc
                }
                _ if is_uniform => Operand::Scalar { first: index * SCALAR_SPACING, count },
                _ => Operand::Vector { first: index * VECTOR_SPACING, count },
            });
        }
        it.carry = it.carry.map(|_| vcc);
        if is_atomic {
            (it.memory.vaddr, it.memory.base) =
                (Some(Operand::Vector { first: ADDRESS, count: 2 }), None);
        }
        if it.encoding == Encoding::Sopk || name.contains("bitop3") {
            it.simm16 = if name.contains("bitop3") {
                inputs.random.u16(..0x100)
            } else {
                inputs.dword(1) as u16
            };
        }
        let modifiers = &mut it.modifiers;
        (modifiers.op_sel, modifiers.op_sel_hi) =
            (0, if it.encoding == Encoding::Vop3p { 7 } else { 0 });
        if it.encoding != Encoding::Vop1
            && it.encoding != Encoding::Vop2
            && text.contains("OPSEL")
            && name != "v_mac_f16"
        {
            // Of the sources' bits, only those that the pseudocode reads.
            let is_read =
                ["OPSEL[0]", "OPSEL[1 : 0]", "OPSEL.u3"].iter().any(|it| text.contains(it));
            let bits = if is_read {
                7
            } else if text.contains("OPSEL[3 : 2]") {
                12
            } else {
                8
            };
            (modifiers.op_sel, modifiers.op_sel_hi) =
                (inputs.random.u8(..) & bits, inputs.random.u8(..8));
        }
        if name.contains("_iu") {
            modifiers.neg = inputs.random.u8(..4);
        }
        if it.encoding == Encoding::Vopd {
            it.dual = None;
            it.dual = Some(Box::new(it.clone()));
        }
    }

    fn state(&self, inputs: &mut Inputs) -> State {
        let (it, lanes) = (&self.instruction, self.layout.wave_size.lanes());
        let mut scalars: Vec<_> =
            (0..=layout::SCC).map(|number| inputs.dword(number.into())).collect();
        scalars[usize::from(layout::SCC)] = inputs.random.u32(..2);
        scalars[usize::from(sreg::M0)] = 2 * inputs.random.u32(..3)
            + (inputs.random.u32(..3) << 16) * u32::from(self.text.contains("[25 : 16]"));
        // Inactive lanes show only in the pseudocode that has its own loop.
        if !self.is_scalar() && !it.name.contains("firstlane") {
            scalars[sreg::EXEC.into()..][..2]
                .copy_from_slice(&[!0, if lanes == 64 { !0 } else { 0 }]);
        }
        let mut vectors = vec![0; if self.is_scalar() { 0 } else { lanes * VECTORS }];
        for (lane, own) in (0..).zip(vectors.chunks_mut(VECTORS)) {
            let more = if self.text.contains("M0") { 4 } else { 0 };
            for operand in it
                .src
                .into_iter()
                .chain([it.dst])
                .filter(|it| matches!(it, Some(Operand::Vector { .. })))
            {
                let range = registers(operand);
                (range.start..range.end + more)
                    .for_each(|number| own[number] = inputs.dword(number));
            }
            if it.name.contains("ldexp") {
                own[usize::from(VECTOR_SPACING)] = inputs.random.i32(-14..15) as u32;
            }
            if self.is_atomic() {
                let address = 8 * lane + if it.encoding == Encoding::Ds { 0 } else { MEMORY };
                own[ADDRESS.into()..][..2]
                    .copy_from_slice(&[address as u32, (address >> 32) as u32]);
            }
        }
        // A comparison with memory should often find it equal.
        let mut memory = Vec::new();
        for own in vectors.chunks(VECTORS).filter(|_| self.is_atomic()) {
            let like =
                [0, 1, 2, usize::from(VECTOR_SPACING)].get(inputs.random.usize(..8)).copied();
            memory.extend(
                [0, 1].map(|dword| {
                    like.map_or_else(|| inputs.dword(dword), |first| own[first + dword])
                }),
            );
        }
        State { scalars, vectors, memory }
    }

    fn ours(&self, mut state: State, mode: u32, simd: Simd, group: &mut Group) -> Result<State> {
        let ops = lower(&Context { layout: self.layout, mode, simd }, &self.instruction, 0)?;
        let step = |op| Step { op, offset: 0, next_offset: 4, ordinal: 0 };
        let block =
            Block::new(ops.into_iter().chain([Op::FallThrough]).map(step).collect(), vec![0]);
        let registers = &mut group.waves[0].registers;
        registers.scalars[..state.scalars.len()].copy_from_slice(&state.scalars);
        let number = |index: usize| (V0.plus((index % VECTORS) as u16), index / VECTORS);
        for (index, &value) in state.vectors.iter().enumerate() {
            registers.vector_mut(number(index).0)[number(index).1] = value;
        }
        let (memory, space) =
            (bytemuck::cast_slice_mut(&mut state.memory), &self.dispatch.launch.space);
        group.lds[..memory.len()].copy_from_slice(memory);
        space.write(MEMORY, memory)?;

        let mut surroundings = Surroundings::new(self.dispatch);
        let mut machine = Machine::new(group, 0, &mut surroundings);
        if let Err(step) = machine.run_block(&block, &mut 0) {
            machine.interpret(&block.steps[step..], &mut 0);
        }
        if let WaveState::Faulted(fault) = &group.waves[0].state {
            bail!("{fault}");
        }

        let registers = &group.waves[0].registers;
        match self.instruction.encoding {
            Encoding::Ds => memory.copy_from_slice(&group.lds[..memory.len()]),
            _ => space.read(MEMORY, memory)?,
        }
        state.scalars.copy_from_slice(&registers.scalars[..=layout::SCC.into()]);
        for (index, value) in state.vectors.iter_mut().enumerate() {
            *value = registers.vector(number(index).0)[number(index).1];
        }
        Ok(state)
    }

    fn theirs(&self, mut state: State, mode: u32) -> Result<State> {
        let (it, lanes) = (&self.instruction, self.layout.wave_size.lanes());
        let mut evaluator = Evaluator::new(self.manual);
        let mut file = |name, width, dwords: &[u32], strides| {
            let place = Place { strides, ..evaluator.declare(name, Kind::Unsigned(width), dwords) };
            evaluator.variables.insert(name, place);
            place.offset
        };
        let scalars = file("SGPR", 64, &state.scalars, [32, 0]);
        let vectors = file("VGPR", 32, &state.vectors, [32 * VECTORS, 32]);
        let memory =
            file("MEM", 32 * registers(it.dst).len().max(1) as u32, &state.memory, [64, 0]);
        let literal = it
            .src
            .iter()
            .find_map(|it| if let Some(Operand::Literal(bits)) = it { Some(*bits) } else { None });
        let (table, first) = (u32::from(it.simm16), |operand| registers(operand).start as u32);
        for (name, value) in [
            ("SIMM16", literal.unwrap_or(table)),
            ("SIMM32", literal.unwrap_or(0)),
            ("OPSEL", it.modifiers.op_sel.into()),
            ("OPSEL_HI", it.modifiers.op_sel_hi.into()),
            ("OMOD", table >> 6),
            ("ABS", table >> 3),
            ("NEG", table | u32::from(it.modifiers.neg)),
            ("SDWA_SRC0_SEL", 0),
            ("SRC0", first(it.src[0])),
            ("SRC1", first(it.src[1])),
            ("DST", first(it.dst)),
            ("VDST", first(it.dst)),
            ("IEEE", u32::from(mode & mode::IEEE != 0)),
            ("INVALID", 0),
            ("ROUND_MODE", 0),
            ("WAVE32", u32::from(lanes == 32)),
            ("wave32", u32::from(lanes == 32)),
            ("WAVE64", u32::from(lanes == 64)),
        ] {
            evaluator.declare(name, Kind::Unsigned(32), &[value]);
        }
        let at = |offset: usize, width: usize| Place {
            offset,
            kind: Kind::Unsigned(width as u32),
            strides: [0; 2],
        };
        let scalar = |number: u8, width| at(scalars + 32 * usize::from(number), width);
        let named = [
            ("VCC", sreg::VCC, 64),
            ("EXEC", sreg::EXEC, 64),
            ("EXEC_LO", sreg::EXEC, 32),
            ("M0", sreg::M0, 32),
            ("SCC", layout::SCC, 1),
        ];
        evaluator
            .variables
            .extend(named.map(|(name, number, width)| (name, scalar(number, width))));
        let (lane_id, unused) = (
            evaluator.declare("laneId", Kind::Unsigned(32), &[]),
            evaluator.declare("D0", Kind::Unsigned(128), &[]),
        );
        evaluator.variables.insert("ADDR", lane_id);

        // An accumulator is sometimes called the third source.
        let sources = [it.src[0], it.src[1], it.src[2].or(it.dst)];
        let sources = sources.into_iter().filter(|it| !matches!(it, Some(Operand::Literal(_))));
        let mut operands: Vec<_> = ["S0", "S1", "S2"].into_iter().zip(sources).collect();
        operands.extend([
            ("D0", it.dst),
            ("D", it.dst),
            ("RETURN_DATA", it.dst),
            ("DATA", it.src[0]),
            ("DATA2", it.src[1]),
        ]);
        for lane in 0..if self.is_for_one_lane() { lanes } else { 1 } {
            evaluator.write(lane_id, Value::from(lane as i32));
            let own = vectors + 32 * VECTORS * lane;
            for &(name, operand) in &operands {
                let (range, is_scalar) =
                    (registers(operand), matches!(operand, Some(Operand::Scalar { .. })));
                let place =
                    at(32 * range.start + if is_scalar { scalars } else { own }, 32 * range.len());
                // A wave32's mask is written as the low half of 64 bits.
                let is_mask = name == "D0" && it.name.starts_with("v_cmp");
                evaluator.variables.insert(
                    name,
                    if range.is_empty() {
                        unused
                    } else if is_mask {
                        at(place.offset, 64)
                    } else {
                        place
                    },
                );
            }
            if it.encoding == Encoding::Sopk {
                evaluator.variables.insert(
                    if it.src[0].is_some() { "S1" } else { "S0" },
                    evaluator.variables["SIMM16"],
                );
            }
            evaluator.variables.insert(
                "S",
                Place { strides: [32 * usize::from(VECTOR_SPACING), 0], ..at(own, 32) },
            );
            evaluator.variables.insert("D1", at(scalar(sreg::VCC, 1).offset + lane, 1));
            evaluator.run(self.code)?;
        }
        for (dwords, offset) in [
            (&mut state.scalars, scalars),
            (&mut state.vectors, vectors),
            (&mut state.memory, memory),
        ] {
            let count = dwords.len();
            dwords.copy_from_slice(&evaluator.memory[offset / 32..][..count]);
        }
        Ok(state)
    }

    /// Whether two results in the dwords from `index` on are the same, as far as that is promised.
    fn agree(&self, [old, ours, theirs]: [&[u32]; 3], index: usize) -> bool {
        let it = &self.instruction;
        let format = it.name.split('_').find_map(Kind::named).filter(|_| !it.name.contains("cmp"));
        let mut theirs_here = theirs[index];
        // The pseudocode is silent on the other half of a 16-bit result.
        let may_clear = it.target.family() == Family::Gfx9 || self.is_scalar();
        if may_clear
            && ours[index] >> 16 == 0
            && (theirs_here ^ old[index]) >> 16 == 0
            && format.is_some_and(|it| it.width() <= 16)
        {
            theirs_here &= 0xffff;
        }
        let are_close = |format: Format, a: u64, b: u64| {
            let width = format.width();
            let (a, b) = (a & u64::MAX >> (64 - width), b & u64::MAX >> (64 - width));
            let (x, y) = (format.decode(a), format.decode(b));
            a.abs_diff(b) <= self.allowance.units
                || x.is_nan() && y.is_nan()
                || (x - y).abs() < self.allowance.distance
        };
        match format {
            _ if ours[index] == theirs_here => true,
            Some(Kind::Float(format)) if format.width() == 64 => {
                let [a, b] = [ours, theirs]
                    .map(|it| u64::from(it[index | 1]) << 32 | u64::from(it[index & !1]));
                are_close(format, a, b)
            }
            Some(Kind::Float(format)) if format.width() >= 8 => {
                (0..32).step_by(format.width() as usize).all(|shift| {
                    are_close(format, (ours[index] >> shift).into(), (theirs_here >> shift).into())
                })
            }
            _ => false,
        }
    }

    pub fn run(&mut self, rounds: usize, random: &mut Rng) -> Result<()> {
        let mut starter = GroupStarter::new(self.dispatch, self.layout);
        let mut group = starter.allocate(0);
        starter.start(&mut group, 0);
        let (mut inputs, paths) = (
            Inputs::new(self.instruction.name, self.allowance.floats, random),
            Vec::from_iter(Simd::available()),
        );
        for round in 0..rounds {
            self.prepare(&mut inputs);
            let is_ieee = self.layout.target.family() < Family::Gfx12
                && (round % 2 == 0 || !self.text.contains("IEEE"));
            let (mode, old) =
                (KEEP_DENORMALS | if is_ieee { mode::IEEE } else { 0 }, self.state(&mut inputs));
            let ours = self.ours(old.clone(), mode, paths[round % paths.len()], &mut group)?;
            let theirs = self.theirs(old.clone(), mode)?;
            type Words = fn(&State) -> &[u32];
            let parts: [(_, _, Words); 3] = [
                ("s", 256, |it| &it.scalars),
                ("v", VECTORS, |it| &it.vectors),
                ("memory ", 2, |it| &it.memory),
            ];
            for (name, per_lane, part) in parts {
                let all = [&old, &ours, &theirs].map(part);
                let differs =
                    |&index: &usize| all[1][index] != all[2][index] && !self.agree(all, index);
                let Some(index) = (0..all[0].len()).find(differs) else { continue };
                let lane = index / per_lane;
                let values = self.instruction.src.map(|operand| match operand {
                    Some(Operand::Vector { .. }) => {
                        &old.vectors[lane * VECTORS..][registers(operand)]
                    }
                    _ => &old.scalars[registers(operand)],
                });
                let [old, ours, theirs] = all.map(|dwords| dwords[index]);
                bail!(
                    "{}: with {values:x?} in lane {lane}, {name}{} goes from {old:x} to {ours:x}, not {theirs:x}",
                    self.instruction,
                    index % per_lane
                );
            }
        }
        Ok(())
    }
}
