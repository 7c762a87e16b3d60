//! Decides when a step of any kind is over. It looks at the thread before and after each
//! instruction, and leaves running it to its caller.
//!
//! Stepping follows one lane: where that lane is inactive there is nothing to stop for.

mod backward;
mod waypoints;

use wavebreak_symbols::types::{Type, TypeKind};
use wavebreak_symbols::{Position, Scope, SourceFrame};

pub(crate) use self::backward::{Backward, Landing};
pub(crate) use self::waypoints::{exits, instructions};
use crate::architecture::{HOST_STACK_POINTER, Transfer, Unwound};
use crate::data::Motion;
use crate::error::{Error, Result};
use crate::frame::Frame;
use crate::images::{Image, Role};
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
    /// Set while a host call is on its way through a linkage table, and perhaps the loader.
    stub: Option<Stub>,
    /// Whether the destination is where a tail call returns, in our function's caller.
    is_in_tail_call: bool,
    /// The function with which C++ begins to handle an exception, wherever the process has it.
    pub catch_entries: Vec<u64>,
    /// The real destination, while we see which frame has caught an exception.
    before_catch: Option<Destination>,
    /// What the function that is being finished returns.
    pub result: Option<Type>,
    goal: Goal,
    /// Addresses that will do as well as the destination's, during a leap.
    landings: Vec<u64>,
}

enum Goal {
    /// Statements of the function that lie before this address do not count.
    Line {
        floor: u64,
    },
    Instruction,
    Return,
    /// Any of `places` that is no deeper in the stack than `depth`, or else the frame's end.
    Places {
        places: Vec<u64>,
        depth: Option<u64>,
        exits: Vec<u64>,
    },
    /// Only something else stops the thread.
    Never,
}

#[derive(Clone, Copy)]
struct Destination {
    pc: u64,
    /// Tells a recursive call that passes the same address from the frame that we wait for.
    stack_depth: Option<u64>,
}

#[derive(Clone, Copy)]
struct Stub {
    back: Destination,
    /// What it will be again at the first instruction of the real function.
    stack_pointer: Option<u64>,
}

impl Destination {
    fn of(frame: &Frame) -> Self {
        Self { pc: frame.pc, stack_depth: stack_depth(frame) }
    }

    fn is_reached(self, frame: &Frame) -> bool {
        frame.pc == self.pc
            && self.stack_depth.is_none_or(|depth| stack_depth(frame) <= Some(depth))
    }
}

pub(crate) struct Arrival {
    /// How many inlined calls begin here that the user has not stepped into.
    pub hidden: usize,
    pub changed_function: bool,
}

fn stack_depth(frame: &Frame) -> Option<u64> {
    frame.architecture()?.stack_depth(frame)
}

fn is_in_stub(frame: &Frame) -> bool {
    frame.code.is_some_and(|code| {
        code.image.is_host() && code.image.module.is_linkage_stub(frame.address())
    })
}

/// Where to, if a host thread has left its function by a jump and kept the frame that was `depth` deep.
fn tail_call_return(frame: &Frame, depth: Option<u64>) -> Option<Destination> {
    (frame.code?.image.is_host() && depth == stack_depth(frame)).then_some(())?;
    let Unwound::Caller { pc, .. } = frame.architecture()?.unwind(frame) else { return None };
    Some(Destination { pc, stack_depth: depth?.checked_sub(1) })
}

pub(crate) fn is_users(frame: &SourceFrame) -> bool {
    frame.position.as_ref().is_some_and(|position| !is_language_header(&position.file))
}

fn function_of(frame: &SourceFrame) -> Option<Scope> {
    frame.scope.as_ref().map(Scope::owner)
}

impl Plan {
    fn new(motion: Motion, lane: usize, goal: Goal) -> Self {
        Self {
            motion,
            lane,
            function: None,
            line: None,
            destination: None,
            transfer: None,
            statement: None,
            changed_function: false,
            stub: None,
            catch_entries: Vec::new(),
            before_catch: None,
            is_in_tail_call: false,
            result: None,
            goal,
            landings: Vec::new(),
        }
    }

    pub fn endless(lane: usize) -> Self {
        Self::new(Motion::Continue, lane, Goal::Never)
    }

    /// Steps from the innermost frame that the user sees.
    pub fn step(motion: Motion, lane: usize, from: &StackFrame) -> Result<Self> {
        let address = from.machine.address();
        let goal = match motion {
            Motion::StepInstruction | Motion::NextInstruction => Goal::Instruction,
            Motion::Finish => Goal::Return,
            Motion::Until => Goal::Line { floor: address },
            _ => Goal::Line { floor: 0 },
        };
        if let Goal::Line { .. } = goal {
            let architecture = from.machine.architecture();
            architecture
                .and_then(|found| found.transfer(address))
                .ok_or(Error::OutsideKnownCode)?;
        }
        let (function, line) = (function_of(&from.source), from.source.position.clone());
        Ok(Self { function, line, ..Self::new(motion, lane, goal) })
    }

    /// Runs to one of some addresses, or until `frame` returns to `caller`.
    pub fn reach(
        lane: usize,
        places: Vec<u64>,
        enters_calls: bool,
        frame: &StackFrame,
        caller: Option<&StackFrame>,
    ) -> Self {
        // As in gdb, a place in another function counts at any depth.
        let is_own = instructions(&frame.machine).any(|pc| places.contains(&pc));
        let depth = stack_depth(&frame.machine).filter(|_| is_own && !enters_calls);
        let exits = if caller.is_none() { exits(&frame.machine) } else { Vec::new() };
        let plan = Self::new(Motion::Continue, lane, Goal::Places { places, depth, exits });
        Self { destination: caller.map(|caller| Destination::of(&caller.machine)), ..plan }
    }

    pub fn finish(lane: usize, frame: &StackFrame, caller: &StackFrame) -> Result<Self> {
        let mut plan = Self::step(Motion::Finish, lane, frame)?;
        if frame.is_inlined() {
            plan.destination =
                (!frame.machine.is_innermost()).then(|| Destination::of(&frame.machine));
            return Ok(plan);
        }
        plan.destination = Some(Destination::of(&caller.machine));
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

    /// The name of the function, if stepping by lines can only leave it.
    pub fn function_without_lines(&self, frame: &Frame) -> Option<String> {
        let module = &frame.code?.image.module;
        (matches!(self.goal, Goal::Line { .. }) && module.line_at(frame.address()).is_none())
            .then(|| Some(module.symbol_at(frame.address())?.demangled()))?
    }

    /// Call this before each instruction.
    pub fn before(&mut self, frame: &Frame) {
        self.transfer = frame.code.filter(|_| self.destination.is_none()).and_then(|code| {
            let (transfer, next) = code.image.architecture.transfer(frame.address())?;
            let stack_depth =
                if transfer == Transfer::WithinFunction { None } else { stack_depth(frame) };
            Some((transfer, Destination { pc: next.wrapping_add(code.load_bias), stack_depth }))
        });
    }

    /// Call this whenever the thread has moved.
    pub fn after(&mut self, frame: &Frame) -> Option<Arrival> {
        let mut transfer = self.transfer.take();
        match &self.goal {
            Goal::Never => return None,
            Goal::Places { places, depth, .. } => {
                let has_returned = self.destination.is_some_and(|back| back.is_reached(frame));
                let here = Destination { pc: frame.pc, stack_depth: *depth };
                let is_there =
                    places.contains(&frame.pc) && here.is_reached(frame) && self.is_running(frame);
                return (has_returned || is_there)
                    .then_some(Arrival { hidden: 0, changed_function: true });
            }
            _ => {}
        }
        if self.landings.contains(&frame.pc) && self.before_catch.is_none() {
            self.destination.iter_mut().for_each(|destination| destination.pc = frame.pc);
        }
        if self.is_caught(frame) {
            self.result = None;
            return Some(Arrival { hidden: 0, changed_function: true });
        }
        match (transfer, self.stub) {
            _ if self.motion == Motion::StepInstruction => {}
            (Some((Transfer::Call, back)), Some(_)) => self.destination = Some(back),
            (Some((Transfer::Call, back)), None) => self.follow_call(frame, back),
            (Some((_, next)), Some(Stub { back, stack_pointer }))
                if frame.pc != next.pc
                    && frame.register_in_lane(HOST_STACK_POINTER, 0) == stack_pointer =>
            {
                self.follow_call(frame, back)
            }
            (Some((Transfer::Leave, from)), None) if matches!(self.goal, Goal::Line { .. }) => {
                if let Some(back) = tail_call_return(frame, from.stack_depth) {
                    self.is_in_tail_call = true;
                    self.follow_call(frame, back);
                    transfer = None;
                }
            }
            _ => {}
        }
        if self.destination.is_some_and(|destination| !destination.is_reached(frame)) {
            return None;
        }
        self.destination = None;
        self.landings.clear();
        if self.stub.is_some() {
            return None;
        }
        if let Goal::Instruction = self.goal {
            let scope = frame.code.and_then(|code| code.image.module.scope_at(frame.address()));
            let changed_function = scope.map(|scope| scope.owner()) != self.function;
            return Some(Arrival { hidden: 0, changed_function });
        }
        let (image, address) = (&*frame.code?.image, frame.address());
        if self.motion == Motion::Finish {
            return self.finished(frame, image);
        }
        if std::mem::take(&mut self.is_in_tail_call)
            || matches!(transfer, Some((Transfer::Leave, _)))
        {
            if image.is_host() && image.module.line_at(address).is_none() {
                return Some(Arrival { hidden: 0, changed_function: true });
            }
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
        let is_behind =
            !self.changed_function && matches!(self.goal, Goal::Line { floor } if start < floor);
        (self.is_running(frame) && !is_behind)
            .then(|| self.at_statement(image.module.describe(start)))?
    }

    /// Whether an exception has carried the thread past its destination, and into a handler.
    fn is_caught(&mut self, frame: &Frame) -> bool {
        let Some(awaited) = self.destination else { return false };
        if let Some(real) = self.before_catch.take_if(|_| awaited.is_reached(frame)) {
            self.destination = Some(real);
            return stack_depth(frame) <= real.stack_depth;
        }
        if self.catch_entries.contains(&frame.pc)
            && let Some(Unwound::Caller { pc, .. }) =
                frame.architecture().map(|found| found.unwind(frame))
            && pc != awaited.pc
        {
            self.before_catch = self.destination.replace(Destination { pc, stack_depth: None });
        }
        false
    }

    pub fn is_running(&self, frame: &Frame) -> bool {
        frame.innermost_running_lanes() >> self.lane & 1 != 0
    }

    fn follow_call(&mut self, frame: &Frame, back: Destination) {
        let stack_pointer = || frame.register_in_lane(HOST_STACK_POINTER, 0);
        self.stub = (self.motion == Motion::Step && is_in_stub(frame))
            .then(|| Stub { back, stack_pointer: stack_pointer() });
        if self.stub.is_none() {
            self.destination = Some(self.enter(frame).unwrap_or(back));
        }
    }

    /// Makes for the body of the function that has just been called, if it is one to step into.
    fn enter(&mut self, frame: &Frame) -> Option<Destination> {
        let (module, address) = (&frame.code?.image.module, frame.address());
        let is_the_systems = frame.code?.image.role == Role::SystemLibrary;
        (self.motion == Motion::Step && self.is_running(frame) && !is_the_systems).then_some(())?;
        let function =
            function_of(module.describe(address).last().filter(|callee| is_users(callee))?)?;
        let body = module.after_prologue(&function);
        self.statement = Some((frame.architecture()?.stopping_point(body), body));
        (self.function, self.line, self.changed_function) = (Some(function), None, true);
        self.is_in_tail_call = false;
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
}

/// The level of the innermost of `frames` that is `scope`'s function, or one that it is inlined in.
pub(crate) fn innermost_shared(frames: &[SourceFrame], scope: Option<Scope>) -> Option<usize> {
    let chain: Vec<_> =
        std::iter::successors(scope, Scope::caller).map(|scope| scope.owner()).collect();
    frames
        .iter()
        .position(|frame| function_of(frame).is_some_and(|function| chain.contains(&function)))
}
