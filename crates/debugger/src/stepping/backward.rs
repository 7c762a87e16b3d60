//! Decides where a step backwards ends. It is shown a wave's instructions from the newest back,
//! and ends at a place where a step forwards would have stopped.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use wavebreak_symbols::{Position, Scope, SourceFrame};

use super::{function_of, innermost_shared, is_users};
use crate::architecture::Transfer;
use crate::backend::{Footprint, ProcessKey};
use crate::data::Reversal;
use crate::error::{Error, Result};
use crate::images::{Images, Loaded};
use crate::stack::Stack;

/// Of every instruction that makes a call.
const CALL_SIZE: u64 = 4;

pub(crate) struct Backward {
    reversal: Reversal,
    lane: usize,
    process: ProcessKey,
    /// The function, real or inlined, that we began in, and the one whose lines count now.
    first_function: Option<Scope>,
    function: Option<Scope>,
    /// Real calls deeper than where we began.
    depth: i32,
    /// The depth of the frame that we are in, or that we are finishing.
    floor: i32,
    /// Whether that frame is an inlined call.
    is_inlined: bool,
    /// Of the instruction that we were shown last, which ran next.
    later_pc: u64,
    /// The earliest start of the line that we will stop at.
    target: Option<(Line, Landing)>,
    /// It is the rest of a line after a call, which stepping forwards passes over.
    is_after_call: bool,
    facts: FxHashMap<u64, (Rc<Facts>, Option<Footprint>)>,
}

#[derive(PartialEq)]
struct Line {
    function: Option<Scope>,
    position: Position,
    depth: i32,
}

#[derive(Clone, Copy)]
pub(crate) struct Landing {
    pub tick: u64,
    /// How many inlined calls to keep out of sight.
    pub hidden: usize,
    pub changed_function: bool,
}

/// What never changes about an instruction.
#[derive(Default)]
struct Facts {
    transfer: Option<Transfer>,
    frames: Vec<SourceFrame>,
    /// Where to stop, if a statement starts here.
    stop: Option<u64>,
    /// False in the compiler's own code for the whole wave.
    runs_lanes: bool,
}

impl Facts {
    fn of(code: &Loaded, pc: u64) -> Self {
        let (module, architecture) = (&code.image.module, &code.image.architecture);
        let address = pc.wrapping_sub(code.load_bias);
        let body = module.function_at(address).map(|it| module.after_prologue(&it.root()));
        let row = module.line_at(address).filter(|row| row.range.start == address);
        let is_statement = body == Some(address)
            || body < Some(address) && row.is_some_and(|row| architecture.is_statement(&row));
        Self {
            transfer: architecture.transfer(address).map(|(transfer, _)| transfer),
            frames: module.describe(address),
            stop: is_statement
                .then(|| architecture.stopping_point(address).wrapping_add(code.load_bias)),
            runs_lanes: architecture.running_lanes(1, address) != 0,
        }
    }
}

impl Backward {
    /// A step starts from the innermost frame that the user sees, and a finish from that of `level`.
    pub fn new(reversal: Reversal, lane: usize, level: usize, mut stack: Stack) -> Result<Self> {
        let mut frame = stack.next().ok_or(Error::NoStack)?;
        let (process, later_pc) = (frame.machine.thread.process(), frame.machine.pc);
        let mut floor = 0;
        if reversal == Reversal::Finish {
            for _ in 0..level {
                floor -= i32::from(!frame.is_inlined());
                frame = stack.next().ok_or(Error::NoStack)?;
            }
            stack.next().ok_or(Error::NothingToFinish)?;
        } else if matches!(reversal, Reversal::Step | Reversal::Next) {
            frame.machine.code.ok_or(Error::OutsideKnownCode)?;
        }
        let function = function_of(&frame.source);
        Ok(Self {
            reversal,
            lane,
            process,
            first_function: function.clone(),
            function,
            depth: 0,
            floor,
            is_inlined: frame.is_inlined(),
            later_pc,
            target: None,
            is_after_call: false,
            facts: FxHashMap::default(),
        })
    }

    /// Those of the instructions that it has been shown.
    pub fn addresses(&self) -> impl Iterator<Item = u64> {
        self.facts.keys().copied()
    }

    /// Where to stop if there is nothing earlier to see.
    pub fn best_so_far(&self) -> Option<Landing> {
        self.target.as_ref().map(|(_, landing)| *landing)
    }

    fn facts(&mut self, images: &Images, pc: u64) -> &mut (Rc<Facts>, Option<Footprint>) {
        let find = || images.at(self.process, pc).map(|code| Facts::of(code, pc));
        self.facts.entry(pc).or_insert_with(|| (find().unwrap_or_default().into(), None))
    }

    pub fn see(&mut self, images: &Images, footprint: Footprint) -> Option<Landing> {
        let (facts, earliest) = self.facts(images, footprint.pc);
        *earliest = Some(footprint);
        let facts = facts.clone();
        let later_pc = std::mem::replace(&mut self.later_pc, footprint.pc);
        match facts.transfer {
            Some(Transfer::Call) if later_pc != footprint.pc => self.depth -= 1,
            Some(Transfer::Leave) => self.enter_if_returned(images, later_pc),
            _ => {}
        }
        let (own, tick) = (facts.frames.first().and_then(function_of), footprint.tick);
        let changed_function = self.depth != 0 || own != self.first_function;
        let here = Landing { tick, hidden: 0, changed_function };
        match self.reversal {
            Reversal::Continue => None,
            Reversal::StepInstruction => Some(here),
            Reversal::NextInstruction => (self.depth <= 0).then_some(here),
            Reversal::Finish if self.depth < self.floor => Some(here),
            Reversal::Finish => self.before_inlined_call(&facts, footprint),
            Reversal::Step | Reversal::Next => self.at_line(&facts, own),
        }
    }

    /// Otherwise the jump was a tail call, or a far one.
    fn enter_if_returned(&mut self, images: &Images, later_pc: u64) {
        let call = self.facts(images, later_pc.wrapping_sub(CALL_SIZE)).0.clone();
        if call.transfer == Some(Transfer::Call) {
            let (line, target) = (self.line_of(&call.frames), self.target.as_ref());
            self.is_after_call |=
                line.zip(target).is_some_and(|((line, _), (own, _))| line == *own);
            self.depth += 1;
        }
    }

    fn is_running(&self, facts: &Facts, footprint: Footprint) -> bool {
        facts.runs_lanes && footprint.active_lanes >> self.lane & 1 != 0
    }

    fn before_inlined_call(&self, facts: &Facts, footprint: Footprint) -> Option<Landing> {
        let is_outside = || facts.frames.iter().all(|frame| function_of(frame) != self.function);
        let has_line = facts.frames.first().is_some_and(|frame| frame.position.is_some());
        (self.is_inlined && self.depth == self.floor && has_line).then_some(())?;
        (self.is_running(facts, footprint) && is_outside()).then(|| Landing {
            tick: footprint.tick,
            hidden: innermost_shared(&facts.frames, self.function.clone()).unwrap_or(0),
            changed_function: true,
        })
    }

    /// The line that an instruction counts for, and the level of its frame.
    fn line_of(&self, frames: &[SourceFrame]) -> Option<(Line, usize)> {
        let is_own = |frame: &SourceFrame| function_of(frame) == self.first_function;
        let level = match self.reversal {
            Reversal::Step => frames.iter().position(|frame| is_users(frame) || is_own(frame))?,
            _ if self.depth > self.floor => return None,
            _ => innermost_shared(frames, self.function.clone()).or(frames.len().checked_sub(1))?,
        };
        let frame = Some(&frames[level]).filter(|frame| is_users(frame) || is_own(frame))?;
        let (function, position) = (function_of(frame), frame.position.clone()?);
        Some((Line { function, position, depth: self.depth }, level))
    }

    fn at_line(&mut self, facts: &Facts, own: Option<Scope>) -> Option<Landing> {
        if self.depth < self.floor {
            (self.floor, self.function) = (self.depth, own);
            if self.target.is_some() {
                return self.best_so_far();
            }
        }
        // The stop comes a few instructions into its statement, and we may have begun before it.
        let (at_stop, footprint) = self.facts.get(&facts.stop?)?;
        let footprint = footprint.filter(|footprint| self.is_running(at_stop, *footprint))?;
        let (line, hidden) = self.line_of(&facts.frames)?;
        if let Some((target, landing)) = &self.target
            && *target != line
            && !(self.is_after_call && line.depth > target.depth)
        {
            return Some(*landing);
        }
        let changed_function = line.depth != 0 || line.function != self.first_function;
        self.target = Some((line, Landing { tick: footprint.tick, hidden, changed_function }));
        self.is_after_call = false;
        None
    }
}
