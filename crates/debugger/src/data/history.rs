//! The GPU's history. Time is counted in ticks: one for each instruction of each wave, and one for
//! each other event.

use std::ops::Range;

use wavebreak_symbols::lanes::LaneMask;

use super::{CodePlace, Value};

#[derive(Clone, Debug, Default)]
pub struct HistoryStatus {
    pub is_on: bool,
    /// From the oldest that is known to the present.
    pub ticks: Range<u64>,
    pub now: u64,
    /// How many launches of the program's kernels it holds, in whole or in part.
    pub launches: usize,
    pub bytes: usize,
    pub budget: usize,
}

/// How to go back. Each but the first follows the selected lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reversal {
    /// To the last place where a breakpoint, catchpoint or watchpoint would have stopped.
    Continue,
    /// To the start of a line, entering calls.
    Step,
    Next,
    /// To the call of the selected frame.
    Finish,
    StepInstruction,
    NextInstruction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    /// Just before the write that [`crate::Debugger::origin`] last found.
    Origin,
    /// Just before the earlier access of the race that was last reported.
    OtherAccess,
    Start,
    Present,
    Tick(u64),
}

/// The last write to some memory.
#[derive(Debug)]
pub struct Origin {
    pub writer: Writer,
    /// None if there is no write to go to.
    pub tick: Option<u64>,
    /// Before that write and after it, where they are known.
    pub old: Option<Value>,
    pub new: Option<Value>,
}

#[derive(Debug)]
pub enum Writer {
    WorkItem(Box<WorkItemWrite>),
    /// One of the kernels with which the runtimes copy and fill.
    RuntimeKernel {
        dispatch: u64,
    },
    /// A fill has no source.
    CopyEngine {
        source: Option<u64>,
    },
    /// The user, in the debugger.
    Edit,
    /// A dispatch that was not recorded, or a copy next to one.
    Unrecorded,
    /// The host can write the memory, which is not recorded, and the GPU has not written it since.
    Host,
    Nobody,
    BeforeHistory,
}

#[derive(Debug)]
pub struct WorkItemWrite {
    pub dispatch: u64,
    pub kernel: Option<String>,
    /// Counts the launches of that kernel from 1.
    pub launch: u64,
    pub group: [u32; 3],
    /// In its work-group.
    pub work_item: [u32; 3],
    /// All that wrote some of the memory in that instruction. The work-item is the last of them.
    pub lanes: LaneMask,
    /// In the innermost function that is the user's.
    pub code: CodePlace,
}
