//! Decodes and lowers a run of instructions. It goes on past branches that may not be taken.

use wavebreak_isa::{Instruction, MAX_INSTRUCTION_BYTES};
use wavebreak_lanes::ScalarDst;

use super::inspection::inspected;
use super::{Op, Trial};
use crate::lower::{Context, for_all_lanes, lower};
use crate::native::NativeCode;
use crate::{AddressSpace, DEBUG_TRAP, Fault, Observer, WaveView};

pub(crate) const MAX_INSTRUCTIONS: usize = 256;
/// Compiling a block costs about as much as interpreting it this often.
const RUNS_BEFORE_COMPILING: u32 = 100;
const MAX_COMPILATIONS: u8 = 4;

/// An operation, with its place in the block's code.
#[derive(Debug)]
pub(crate) struct Step {
    pub op: Op,
    /// Bytes from the block's start to the instruction, and to the one after it.
    pub offset: u16,
    pub next_offset: u16,
    /// How many instructions come before this one.
    pub ordinal: u16,
}

pub(crate) struct Block {
    /// The last always leaves the block.
    pub steps: Box<[Step]>,
    /// Of each instruction.
    pub offsets: Box<[u16]>,
    /// Counts up to when the block is compiled.
    runs: u32,
    compilations: u8,
    pub native: Option<NativeCode>,
}

/// What a block is made for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flavour {
    Plain,
    /// It records its accesses, and ends after the first instruction that makes any.
    Watched,
    /// One instruction, watched, and with no breakpoint.
    SingleStep,
}

impl Flavour {
    pub fn for_wave(wave: WaveView, observer: &dyn Observer) -> Self {
        if observer.watches_memory(wave) { Self::Watched } else { Self::Plain }
    }
}

/// What an instruction is lowered to, as this program and this observer need it.
fn operations(
    space: &AddressSpace,
    context: &Context,
    instruction: &Instruction,
    pc: u64,
    observer: &dyn Observer,
) -> Result<Vec<Op>, Fault> {
    let mut ops = lower(context, instruction, pc)?;
    if space.early_reloads.examine(space, &context.layout, instruction, pc) {
        ops = for_all_lanes(ops, &context.layout);
    } else if matches!(&ops[..], [Op::Fault(fault)] if **fault == Fault::Trap(DEBUG_TRAP)) {
        ops.retain(|_| observer.takes_debug_traps() || space.is_debugged());
    } else if ops.iter().any(Op::changes_active_lanes) && observer.follows_divergence() {
        ops.push(Op::Diverged(pc));
    }
    Ok(ops)
}

impl Block {
    pub fn build(
        space: &AddressSpace,
        context: &Context,
        start: u64,
        flavour: Flavour,
        is_inspected: bool,
        observer: &dyn Observer,
    ) -> Self {
        let instructions = if flavour == Flavour::SingleStep { 1 } else { MAX_INSTRUCTIONS };
        let mut code = vec![0; instructions * MAX_INSTRUCTION_BYTES];
        let code = match space.fetch_code(start, &mut code) {
            Ok(length) => &code[..length],
            Err(fault) => {
                let op = Op::Fault(Box::new(fault.into()));
                return Self::new(
                    vec![Step { op, offset: 0, next_offset: 0, ordinal: 0 }],
                    vec![0],
                );
            }
        };
        let (mut steps, mut offsets, mut offset, mut ordinal) =
            (Vec::<Step>::new(), Vec::new(), 0, 0);
        while usize::from(ordinal) < instructions && usize::from(offset) < code.len() {
            offsets.push(offset);
            let pc = start + u64::from(offset);
            let decoded = wavebreak_isa::decode(
                context.layout.target,
                context.layout.wave_size,
                &code[offset.into()..],
            );
            let next_offset =
                offset + decoded.as_ref().map_or(4, |instruction| instruction.size.into());
            let stop = match &decoded {
                _ if flavour == Flavour::SingleStep => None,
                _ if observer.has_breakpoint(space.id(), pc) => Some(Op::Breakpoint(None)),
                Ok(instruction) if observer.catches_non_finite() => {
                    Trial::of(context, instruction, pc).map(|trial| Op::Breakpoint(Some(trial)))
                }
                _ => None,
            };
            let ops = (decoded.map_err(|_| Fault::IllegalInstruction))
                .and_then(|instruction| {
                    let ops = operations(space, context, &instruction, pc, observer)?;
                    Ok(if is_inspected { inspected(&instruction, pc, ops) } else { ops })
                })
                .unwrap_or_else(|fault| vec![Op::Fault(Box::new(fault))]);
            let ops = if flavour == Flavour::Plain { ops } else { watched(ops) };
            let ops = stop.into_iter().chain(ops);
            steps.extend(ops.map(|op| Step { op, offset, next_offset, ordinal }));
            if steps.last().is_some_and(|step| step.op.ends_block()) {
                return Self::new(steps, offsets);
            }
            (offset, ordinal) = (next_offset, ordinal + 1);
        }
        steps.push(Step { op: Op::FallThrough, offset, next_offset: offset, ordinal });
        Self::new(steps, offsets)
    }

    #[inline(always)]
    pub fn is_settled(&self) -> bool {
        self.runs > RUNS_BEFORE_COMPILING
    }

    /// Counts a run. True if the block is to be compiled before it.
    #[inline(always)]
    pub fn is_due(&mut self) -> bool {
        if self.is_settled() {
            return false;
        }
        self.runs += 1;
        self.compilations += u8::from(self.is_settled());
        self.is_settled()
    }

    /// Its code lacks a way that its waves have since taken. True if it is to be compiled again,
    /// once they have had some runs to show more.
    pub fn outgrow_code(&mut self) -> bool {
        let starts_again = self.is_settled() && self.compilations < MAX_COMPILATIONS;
        if starts_again {
            self.runs = 0;
        }
        starts_again
    }

    pub fn new(mut steps: Vec<Step>, offsets: Vec<u16>) -> Self {
        forward_flags(&mut steps);
        Self {
            steps: steps.into(),
            offsets: offsets.into(),
            runs: 0,
            compilations: 0,
            native: None,
        }
    }
}

fn watched(ops: Vec<Op>) -> Vec<Op> {
    let accessed = ops.iter().any(|op| op.recording().is_some()).then_some(Op::Accessed);
    let recorded =
        ops.into_iter().flat_map(|op| op.recording().map(Op::Record).into_iter().chain([op]));
    recorded.chain(accessed).collect()
}

/// Lets each carry or selection take its mask straight from the operation that made it.
fn forward_flags(steps: &mut [Step]) {
    // Where the last flags went, and the mask under which they were made.
    let mut fresh: Option<(ScalarDst, u8)> = None;
    for step in steps {
        match &mut step.op {
            Op::Lanes(call, _) => {
                if let Some((flags, _)) = fresh.filter(|&(_, exec)| exec == call.exec()) {
                    call.follow_flags(flags.read_back());
                }
                if let Some(flags) = call.flags() {
                    let is_usable = flags != ScalarDst::NOWHERE
                        && !flags.overlaps(ScalarDst::pair(call.exec()));
                    fresh = is_usable.then_some((flags, call.exec()));
                }
            }
            Op::Scalar(op, _) => {
                let changes = |scalars| [op.dst, op.saved].iter().any(|dst| dst.overlaps(scalars));
                fresh = fresh
                    .filter(|&(flags, exec)| !changes(flags) && !changes(ScalarDst::pair(exec)));
            }
            // Compiled code may hand the block over at any other step.
            _ => fresh = None,
        }
    }
}
