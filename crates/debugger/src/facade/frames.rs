//! The selected thread's stack.

use wavebreak_symbols::name_matches;

use super::Debugger;
use crate::backend::{Halted, Thread};
use crate::data::{Backtrace, BacktraceEnd, Focus, FrameDetails, FrameInfo};
use crate::error::{Error, Result};
use crate::images::Role;
use crate::stack::{Stack, StackFrame};

impl Debugger {
    /// At most `limit` frames, from the innermost.
    pub fn backtrace(&self, limit: usize) -> Result<Backtrace> {
        self.with_stack(&*self.backend.halt(), |mut stack, lane| {
            let describe = |frame| self.interrupter.check().map(|()| self.frame_info(&frame, lane));
            let frames = stack.by_ref().take(limit).map(describe).collect::<Result<_>>()?;
            let end = if stack.next().is_some() { BacktraceEnd::Limit } else { stack.end };
            Ok(Backtrace { frames, end })
        })
    }

    pub fn select_frame(&mut self, level: usize) -> Result<Focus> {
        if self.deepest_level(level)? < level {
            return Err(Error::UnknownFrame(level));
        }
        self.run_mut()?.threads.level = level;
        self.focus()
    }

    /// Selects a frame up to `distance` levels further out, or further in if that is negative.
    pub fn move_frame(&mut self, distance: isize) -> Result<Focus> {
        let current = self.with_frame(|frame, _| Ok(frame.level))?;
        match self.deepest_level(current.saturating_add_signed(distance))? {
            level if level == current && distance > 0 => Err(Error::AtOutermostFrame),
            level if level == current && distance < 0 => Err(Error::AtInnermostFrame),
            level => self.select_frame(level),
        }
    }

    /// Selects the innermost frame of a function.
    pub fn select_frame_of(&mut self, function: &str) -> Result<Focus> {
        let is_it = |name: &String| {
            // Without debug information a name comes with its parameters.
            name == function || name_matches(function, name.split('(').next().unwrap_or(name))
        };
        let level = self.with_stack(&*self.backend.halt(), |mut stack, _| {
            Ok(stack.position(|frame| frame.source.function.as_ref().is_some_and(is_it)))
        })?;
        self.select_frame(level.ok_or_else(|| Error::NoFrameOf(function.into()))?)
    }

    pub fn frame_details(&self) -> Result<FrameDetails> {
        self.with_stack(&*self.backend.halt(), |stack, lane| {
            let level = self.run()?.threads.level;
            let frames: Vec<_> = stack.take(level + 2).collect();
            let (frame, info) =
                (frames.get(level).ok_or(Error::NoStack)?, |at| self.frame_info(at, lane));
            Ok(FrameDetails {
                frame: info(frame),
                is_inlined: frame.is_inlined(),
                caller: frames.get(level + 1).map(info),
                callee: frames[..level].last().map(info),
                image: frame.machine.code.map(|code| code.name.clone()),
            })
        })
    }

    /// How many frames the selected thread has.
    pub fn stack_depth(&self) -> Result<usize> {
        Ok(self.deepest_level(usize::MAX)? + 1)
    }

    /// The level of the outermost frame, or `limit` if that is less.
    fn deepest_level(&self, limit: usize) -> Result<usize> {
        self.with_stack(&*self.backend.halt(), |stack, _| {
            Ok(stack.take(limit.saturating_add(1)).count() - 1)
        })
    }

    /// Gives the selected thread and lane to `look`.
    pub(super) fn with_thread<T>(
        &self,
        look: impl FnOnce(&dyn Thread, usize) -> Result<T>,
    ) -> Result<T> {
        let (threads, halted) = (&self.run()?.threads, self.backend.halt());
        let thread = threads.selected.and_then(|key| halted.thread(key)).ok_or(Error::NoThread)?;
        look(&*thread, threads.lane_of(thread.key()))
    }

    /// Gives the selected thread's stack and lane to `look`.
    pub(super) fn with_stack<T>(
        &self,
        halted: &dyn Halted,
        look: impl FnOnce(Stack, usize) -> Result<T>,
    ) -> Result<T> {
        let threads = &self.run.as_ref().ok_or(Error::NoStack)?.threads;
        let thread = threads.selected.and_then(|key| halted.thread(key)).ok_or(Error::NoThread)?;
        let key = thread.key();
        look(Stack::new(&*thread, &self.images, threads.hidden_in(key)), threads.lane_of(key))
    }

    /// Gives the selected frame and lane to `look`.
    pub(super) fn with_frame<T>(
        &self,
        look: impl FnOnce(&StackFrame, usize) -> Result<T>,
    ) -> Result<T> {
        self.with_frame_in(&*self.backend.halt(), look)
    }

    pub(super) fn with_frame_in<T>(
        &self,
        halted: &dyn Halted,
        look: impl FnOnce(&StackFrame, usize) -> Result<T>,
    ) -> Result<T> {
        self.with_stack(halted, |mut stack, lane| {
            look(&stack.nth(self.run()?.threads.level).ok_or(Error::NoStack)?, lane)
        })
    }

    pub(super) fn frame_info(&self, frame: &StackFrame, lane: usize) -> FrameInfo {
        let machine = &*frame.machine;
        let starts_line = machine.code.filter(|_| machine.is_innermost()).is_some_and(|code| {
            let (image, address) = (&code.image, machine.address());
            let start = image.module.line_at(address).map(|row| row.range.start);
            start.is_some_and(|start| {
                start == address || image.architecture.stopping_point(start) == address
            })
        });
        FrameInfo {
            level: frame.level,
            library: (machine.code)
                .filter(|code| matches!(code.image.role, Role::Library | Role::SystemLibrary))
                .map(|code| code.name.clone()),
            pc: machine.pc,
            is_at_line_start: frame.source.position.is_some()
                && (starts_line || frame.is_in_inlined_call),
            function: frame.source.function.clone(),
            arguments: frame.arguments(&self.viewer(Some(machine), lane)),
            place: frame.source.position.as_ref().map(|position| self.sources.place(position)),
        }
    }
}
