//! Decides when a `step`, `next` or `finish` is over. It looks at the thread before and after each
//! instruction, and leaves running it to its caller.
//!
//! Stepping follows one lane: where that lane is inactive there is nothing to stop for.

use wavebreak_symbols::types::{Type, TypeKind};
use wavebreak_symbols::{Position, Scope, SourceFrame};

use crate::architecture::Transfer;
use crate::data::Motion;
use crate::error::{Error, Result};
use crate::frame::Frame;
use crate::images::Image;
use crate::sources::is_language_header;
use crate::stack::StackFrame;

pub(crate) struct Plan {
    pub motion: Motion,
    pub lane: usize,
    /// The function, real or inlined, that we are stepping in, and the line that we are leaving.
    function: Option<Scope>,
    line: Option<Position>,
    /// Nothing counts until the thread gets here.
    destination: Option<Destination>,
    /// What the last instruction did, and where a call will return.
    transfer: Option<(Transfer, Destination)>,
    /// Where to stop for the last statement that began, and where it began.
    statement: Option<(u64, u64)>,
    changed_function: bool,
    /// What the function that is being finished returns.
    pub result: Option<Type>,
}

#[derive(Clone, Copy)]
struct Destination {
    pc: u64,
    /// Tells a recursive call that passes the same address from the frame that we wait for.
    stack_depth: Option<u64>,
}

pub(crate) struct Arrival {
    /// How many inlined calls begin here that the user has not stepped into.
    pub hidden: usize,
    pub changed_function: bool,
}

fn stack_depth(frame: &Frame) -> Option<u64> {
    frame.architecture()?.stack_depth(frame)
}

fn is_users(frame: &SourceFrame) -> bool {
    frame.position.as_ref().is_some_and(|position| !is_language_header(&position.file))
}

fn function_of(frame: &SourceFrame) -> Option<Scope> {
    frame.scope.as_ref().map(Scope::owner)
}

impl Plan {
    /// Steps from the innermost frame that the user sees.
    pub fn step(motion: Motion, lane: usize, from: &StackFrame) -> Result<Self> {
        let architecture = from.machine.architecture();
        architecture
            .and_then(|found| found.transfer(from.machine.address()))
            .ok_or(Error::OutsideKnownCode)?;
        Ok(Self {
            motion,
            lane,
            function: function_of(&from.source),
            line: from.source.position.clone(),
            destination: None,
            transfer: None,
            statement: None,
            changed_function: false,
            result: None,
        })
    }

    pub fn finish(lane: usize, frame: &StackFrame, caller: &StackFrame) -> Result<Self> {
        let mut plan = Self::step(Motion::Finish, lane, frame)?;
        let go_to = |frame: &Frame| Destination { pc: frame.pc, stack_depth: stack_depth(frame) };
        if frame.is_inlined() {
            plan.destination = (!frame.machine.is_innermost()).then(|| go_to(&frame.machine));
            return Ok(plan);
        }
        plan.destination = Some(go_to(&caller.machine));
        let function =
            plan.function.take().filter(|function| function.subroutine().follows_convention);
        plan.result = function
            .map(|function| function.return_type())
            .filter(|ty| !matches!(ty.kind(), TypeKind::Void));
        Ok(plan)
    }

    /// Whether the step only has to reveal one of the `hidden` inlined calls.
    pub fn enters_hidden_call(&self, frame: &Frame, hidden: usize) -> Option<Arrival> {
        let hidden = hidden.checked_sub(1).filter(|_| self.motion == Motion::Step)?;
        let frames = frame.code?.image.module.describe(frame.address());
        is_users(frames.get(hidden)?).then_some(Arrival { hidden, changed_function: true })
    }

    /// Call this before each instruction.
    pub fn before(&mut self, frame: &Frame) {
        self.transfer = frame.code.filter(|_| self.destination.is_none()).and_then(|code| {
            let (transfer, next) = code.image.architecture.transfer(frame.address())?;
            let stack_depth = if transfer == Transfer::Call { stack_depth(frame) } else { None };
            Some((transfer, Destination { pc: next.wrapping_add(code.load_bias), stack_depth }))
        });
    }

    /// Call this whenever the thread has moved.
    pub fn after(&mut self, frame: &Frame) -> Option<Arrival> {
        let transfer = self.transfer.take();
        if let Some((Transfer::Call, back)) = transfer {
            self.destination = Some(self.enter(frame).unwrap_or(back));
        }
        if let Some(destination) = self.destination {
            let is_deeper =
                || destination.stack_depth.is_some_and(|depth| stack_depth(frame) > Some(depth));
            if frame.pc != destination.pc || is_deeper() {
                return None;
            }
            self.destination = None;
        }
        let (image, address) = (&*frame.code?.image, frame.address());
        if self.motion == Motion::Finish {
            return self.finished(frame, image);
        }
        if let Some((Transfer::Leave, _)) = transfer {
            // We are in the middle of the caller's line, so go on to its next.
            let caller = image.module.describe(address.wrapping_sub(1)).into_iter().next()?;
            (self.function, self.line, self.changed_function) =
                (function_of(&caller), caller.position, true);
        }
        let row = image.module.line_at(address);
        if row
            .is_some_and(|row| row.range.start == address && image.architecture.is_statement(&row))
        {
            self.statement = Some((image.architecture.stopping_point(address), address));
        }
        let (_, start) = self.statement.take_if(|(stop, _)| *stop == address)?;
        self.is_running(frame).then(|| self.at_statement(image.module.describe(start)))?
    }

    pub fn is_running(&self, frame: &Frame) -> bool {
        frame.innermost_running_lanes() >> self.lane & 1 != 0
    }

    /// Makes for the body of the function that has just been called, if it is one to step into.
    fn enter(&mut self, frame: &Frame) -> Option<Destination> {
        let (module, address) = (&frame.code?.image.module, frame.address());
        (self.motion == Motion::Step && self.is_running(frame)).then_some(())?;
        let function =
            function_of(module.describe(address).last().filter(|callee| is_users(callee))?)?;
        let body = module.after_prologue(&function);
        self.statement = Some((frame.architecture()?.stopping_point(body), body));
        (self.function, self.line, self.changed_function) = (Some(function), None, true);
        Some(Destination {
            pc: frame.pc.wrapping_add(body.wrapping_sub(address)),
            stack_depth: None,
        })
    }

    /// A real function is over at its return address, and an inlined one once the lane is outside it.
    fn finished(&self, frame: &Frame, image: &Image) -> Option<Arrival> {
        let frames = image.module.describe(frame.address());
        let caller = match &self.function {
            Some(inlined) => {
                let is_outside =
                    frames.iter().all(|frame| function_of(frame).as_ref() != Some(inlined));
                (is_outside && frames[0].position.is_some() && self.is_running(frame))
                    .then_some(())?;
                Some(inlined.clone())
            }
            None => image.module.scope_at(frame.address().wrapping_sub(1)),
        };
        Some(Arrival {
            hidden: innermost_shared(&frames, caller).unwrap_or(0),
            changed_function: true,
        })
    }

    fn at_statement(&mut self, frames: Vec<SourceFrame>) -> Option<Arrival> {
        let level = innermost_shared(&frames, self.function.clone()).unwrap_or(frames.len() - 1);
        let frame = &frames[level];
        let has_left = function_of(frame) != self.function;
        let changed_function = self.changed_function || has_left;
        if frame.position.is_none() || changed_function && !is_users(frame) {
            None
        } else if has_left || frame.position != self.line {
            Some(Arrival { hidden: level, changed_function })
        } else {
            let callee = level.checked_sub(1).filter(|callee| is_users(&frames[*callee]));
            callee
                .filter(|_| self.motion == Motion::Step)
                .map(|hidden| Arrival { hidden, changed_function: true })
        }
    }

    /// The addresses that the thread must not pass unseen if it runs freely from `frame`.
    pub fn waypoints(&self, frame: &Frame) -> Vec<u64> {
        if let Some(destination) = self.destination {
            return vec![destination.pc];
        }
        let Some(code) = frame.code else { return Vec::new() };
        let Image { module, architecture } = &*code.image;
        let Some(function) = module.symbol_at(frame.address()) else { return Vec::new() };
        let next = |address: &u64| {
            Some(architecture.transfer(*address)?.1).filter(|next| function.range.contains(next))
        };
        let transfers = std::iter::successors(Some(function.range.start), next).filter(|address| {
            architecture.transfer(*address).is_some_and(|(to, _)| to != Transfer::WithinFunction)
        });
        let rows = module.lines_in(function.range.clone()).into_iter();
        let statements = rows
            .filter(|row| row.is_statement && row.position != self.line)
            .map(|row| row.range.start);
        transfers.chain(statements).map(|address| address.wrapping_add(code.load_bias)).collect()
    }

    /// Whether the thread can be left to run until a waypoint.
    pub fn can_run_freely(&self) -> bool {
        self.destination.is_some()
            || self.statement.is_none()
                && matches!(self.transfer, Some((Transfer::WithinFunction, _)))
    }
}

/// The level of the innermost of `frames` that is `scope`'s function, or one that it is inlined in.
pub(crate) fn innermost_shared(frames: &[SourceFrame], scope: Option<Scope>) -> Option<usize> {
    let chain: Vec<_> =
        std::iter::successors(scope, Scope::caller).map(|scope| scope.owner()).collect();
    frames
        .iter()
        .position(|frame| function_of(frame).is_some_and(|function| chain.contains(&function)))
}
