//! A thread's stack as the source sees it, with a frame for each inlined call too.

use std::rc::Rc;

use wavebreak_symbols::{Module, Scope, SourceFrame, Variable};

use crate::backend::Thread;
use crate::data::{BacktraceEnd, Named, SIGNAL_FRAME};
use crate::expression::Place;
use crate::frame::Frame;
use crate::images::Images;
use crate::value::Viewer;

/// A stack that seems deeper has been overwritten.
const MAX_WAVE_FRAMES: usize = 4096;
const MAX_HOST_FRAMES: usize = 1 << 20;

pub(crate) struct StackFrame<'a> {
    pub level: usize,
    pub machine: Rc<Frame<'a>>,
    pub source: SourceFrame,
    /// Whether the frame beneath it is a call that was inlined into it.
    pub is_in_inlined_call: bool,
}

impl<'a> StackFrame<'a> {
    pub fn is_inlined(&self) -> bool {
        self.source.scope.as_ref().is_some_and(|scope| scope.caller().is_some())
    }

    pub fn place(&self) -> Option<Place<'a>> {
        // Host compilers end a location before a call that may overwrite it.
        let is_host = self.machine.code?.image.is_host();
        let last = if is_host { self.machine.lookup_address() } else { self.machine.address() };
        Some(Place {
            image: &self.machine.code?.image,
            scope: self.source.scope.clone(),
            span: [self.machine.lookup_address(), last],
            is_in_prologue: !is_host && self.is_in_unoptimized_prologue(),
        })
    }

    /// Such code says that a variable is in its stack slot even before it has put it there. That is
    /// where a new wave stands, and where a stack overflows.
    fn is_in_unoptimized_prologue(&self) -> bool {
        let (Some(code), Some(scope)) = (self.machine.code, &self.source.scope) else {
            return false;
        };
        self.machine.is_innermost()
            && !self.is_inlined()
            && !scope.subroutine().is_optimized
            && self.machine.address() < code.image.module.after_prologue(&scope.owner())
    }

    /// In brief, as a backtrace shows them.
    pub fn arguments(&self, viewer: &Viewer) -> Vec<Named> {
        let argument = |(name, bound)| Named { name, value: viewer.brief(&bound) };
        self.place().iter().flat_map(|place| place.arguments()).map(argument).collect()
    }

    /// Its parameters, or else its local variables with those of the innermost block first.
    pub fn variables(&self, parameters: bool) -> Vec<Variable> {
        std::iter::successors(self.source.scope.clone(), Scope::enclosing)
            .flat_map(|scope| scope.variables().to_vec())
            .filter(|variable| variable.is_parameter == parameters)
            .collect()
    }
}

/// Unwinds no further than it is asked to.
pub(crate) struct Stack<'a> {
    images: &'a Images,
    machine: Rc<Frame<'a>>,
    /// The source frames of `machine` that are still to come.
    sources: std::vec::IntoIter<SourceFrame>,
    is_in_inlined_call: bool,
    level: usize,
    /// Why there are no more frames, once there are none.
    pub end: BacktraceEnd,
}

fn sources_of(frame: &Frame) -> Vec<SourceFrame> {
    let Some(code) = frame.code else {
        return vec![SourceFrame { function: None, position: None, scope: None }];
    };
    let (module, address) = (&code.image.module, frame.lookup_address());
    if code.image.is_host() && module.is_signal_frame(address) {
        return vec![SourceFrame {
            function: Some(SIGNAL_FRAME.into()),
            position: None,
            scope: None,
        }];
    }
    sources_at(module, address)
}

/// The functions and lines at an address of a module, innermost first.
pub(crate) fn sources_at(module: &Module, address: u64) -> Vec<SourceFrame> {
    let mut sources = module.describe(address);
    // Without optimisation, code that has no line only reloads registers for the line after it.
    if let SourceFrame { position: position @ None, scope: Some(scope), .. } = &mut sources[0]
        && !scope.function().root().subroutine().is_optimized
        && let Some(range) = scope.owner().ranges().iter().find(|range| range.contains(&address))
    {
        *position = module.lines_in(address..range.end).into_iter().find_map(|row| row.position);
    }
    sources
}

impl<'a> Stack<'a> {
    /// Leaves out the `hidden` innermost inlined calls, which the user has not yet stepped into.
    pub fn new(thread: &'a dyn Thread, images: &'a Images, hidden: usize) -> Self {
        let machine = Rc::new(Frame::of(thread, images));
        let mut sources = sources_of(&machine);
        sources.drain(..hidden.min(sources.len() - 1));
        let sources = sources.into_iter();
        Self {
            images,
            machine,
            sources,
            is_in_inlined_call: false,
            level: 0,
            end: BacktraceEnd::Limit,
        }
    }
}

impl<'a> Iterator for Stack<'a> {
    type Item = StackFrame<'a>;

    fn next(&mut self) -> Option<StackFrame<'a>> {
        if self.sources.len() == 0 {
            let is_host = self.machine.thread.key().is_host();
            let is_plausible = self.level < if is_host { MAX_HOST_FRAMES } else { MAX_WAVE_FRAMES };
            let caller = if is_plausible {
                self.machine.caller(self.images)
            } else {
                Err(BacktraceEnd::Lost)
            };
            self.machine = Rc::new(caller.map_err(|end| self.end = end).ok()?);
            self.sources = sources_of(&self.machine).into_iter();
            self.is_in_inlined_call = false;
        }
        self.level += 1;
        Some(StackFrame {
            level: self.level - 1,
            machine: self.machine.clone(),
            source: self.sources.next()?,
            is_in_inlined_call: std::mem::replace(&mut self.is_in_inlined_call, true),
        })
    }
}
