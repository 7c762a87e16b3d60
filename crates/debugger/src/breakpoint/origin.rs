//! The machine frame in which a watchpoint was set, and how to find it again.

use crate::backend::{ProcessKey, Thread, ThreadKey};
use crate::frame::Frame;
use crate::images::Images;
use crate::stack::{Stack, StackFrame};
use crate::stepping::exits;

pub(super) struct Origin {
    pub thread: ThreadKey,
    pub process: ProcessKey,
    pub lane: usize,
    /// How many frames are outside it.
    height: usize,
    function: Option<u64>,
    /// Where its thread is when the frame is over.
    pub ends: Vec<u64>,
}

/// One for each machine frame, outermost first.
fn machine_frames<'a>(thread: &'a dyn Thread, images: &'a Images) -> Vec<StackFrame<'a>> {
    let frames = Stack::new(thread, images, 0).filter(|frame| !frame.is_inlined());
    frames.collect::<Vec<_>>().into_iter().rev().collect()
}

fn function_of(frame: &Frame) -> Option<u64> {
    Some(frame.code?.image.module.symbol_at(frame.lookup_address())?.range.start)
}

impl Origin {
    pub fn new(frame: &StackFrame, lane: usize, images: &Images) -> Self {
        let (machine, thread) = (&frame.machine, frame.machine.thread);
        let mut outside = machine_frames(thread, images);
        // Those that hide inlined calls count levels differently, so go by the stack itself.
        let depth =
            |frame: &Frame| (frame.pc, frame.architecture().map(|it| it.stack_depth(frame)));
        let own = depth(machine);
        let height = outside.iter().rposition(|other| depth(&other.machine) == own).unwrap_or(0);
        outside.truncate(height);
        Self {
            thread: thread.key(),
            process: thread.process(),
            lane,
            height,
            function: function_of(machine),
            ends: match outside.last() {
                Some(caller) => vec![caller.machine.pc],
                // Nothing shows where `main` returns to, so the next use of its stack ends the watch.
                None if thread.key().is_host() => Vec::new(),
                None => exits(machine),
            },
        }
    }

    /// None once the frame is over.
    pub fn frame<'a>(&self, thread: &'a dyn Thread, images: &'a Images) -> Option<StackFrame<'a>> {
        let frame = machine_frames(thread, images).into_iter().nth(self.height)?;
        let is_over = self.height == 0 && self.ends.contains(&thread.pc());
        (function_of(&frame.machine) == self.function && !is_over).then_some(frame)
    }
}
