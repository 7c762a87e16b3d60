//! Breakpoints, catchpoints and watchpoints, which share one series of numbers.

pub use wavebreak_report::Finding;
use wavebreak_symbols::lanes::LaneMask;

use super::{SourcePlace, Value};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum BreakpointKind {
    #[default]
    Stop,
    /// Prints for each lane and goes on. The text is a format with its arguments, as for `printf`.
    Print(String),
    /// Stops once in each launch of a kernel, at the start of its body.
    Dispatch,
    /// Stops at each new finding of the checkers. Its place lists kinds, by default all.
    Finding,
    /// Stops before an instruction that makes a NaN or an infinity from finite operands.
    NonFinite,
    Watch(WatchKind),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WatchKind {
    Change,
    Read,
    Access,
}

#[derive(Clone, Debug, Default)]
pub struct BreakpointRequest {
    pub kind: BreakpointKind,
    /// A function, a line, either after `FILE:`, or `*ADDRESS`; by default the selected frame's
    /// line. For a dispatch it is a kernel, by default any; for a watch, an expression.
    pub place: Option<String>,
    pub condition: Option<String>,
    pub is_temporary: bool,
    /// Fail where it would be pending.
    pub must_resolve: bool,
    /// The number of the only thread that it is for.
    pub thread: Option<u32>,
    /// The only launch of a kernel that it is for, counting from 1.
    pub launch: Option<u64>,
    /// Watch the memory that the expression names now, whatever becomes of the expression.
    pub fixes_location: bool,
}

/// What becomes of a breakpoint once it has stopped the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disposition {
    Keep,
    Disable,
    Delete,
}

#[derive(Debug)]
pub enum BreakpointChange {
    Enable(Option<Disposition>),
    Disable,
    /// Turn one of its locations on or off. They are numbered from 1.
    Location {
        number: u32,
        is_enabled: bool,
    },
    Condition(Option<String>),
    /// Pass so many hits.
    Ignore(u64),
    /// The front end's own, which come back in each [`Hit`].
    Commands(Vec<String>),
}

#[derive(Debug)]
pub struct BreakpointInfo {
    pub number: u32,
    pub kind: BreakpointKind,
    /// As the user wrote it.
    pub place: String,
    pub condition: Option<String>,
    pub disposition: Disposition,
    pub is_enabled: bool,
    pub thread: Option<u32>,
    pub launch: Option<u64>,
    pub hits: u64,
    pub ignore: u64,
    pub commands: Vec<String>,
    /// Empty for a watchpoint, and while a breakpoint is pending.
    pub locations: Vec<BreakpointLocation>,
}

#[derive(Debug)]
pub struct BreakpointLocation {
    pub is_enabled: bool,
    /// In the code object's file until that is loaded.
    pub address: u64,
    pub function: Option<String>,
    pub place: Option<SourcePlace>,
}

/// One of the reasons for a stop.
#[derive(Debug)]
pub struct Hit {
    /// As it was before the stop disabled or deleted it.
    pub breakpoint: BreakpointInfo,
    pub lanes: LaneMask,
    pub cause: Cause,
    pub condition_error: Option<String>,
}

#[derive(Debug)]
pub enum Cause {
    /// The thread is at its place. A wave says which launch of its kernel it belongs to.
    Reached { launch: Option<u64> },
    /// There is an old value only if it was another.
    Watched { old: Option<Value>, new: Value, by: Option<Box<Accessor>> },
    /// The wave is before the instruction that brought it to light, unless it was being stepped.
    Finding(Box<Finding>),
    /// The first of the lanes is about to make a NaN, or else an infinity.
    NonFinite { is_nan: bool },
    /// The watchpoint's frame has returned, and it has been deleted.
    LeftScope,
}

/// What touched watched memory, where the stopped frame does not tell.
#[derive(Debug)]
pub enum Accessor {
    /// The wave is just past it.
    Instruction(CodePlace),
    /// One of the kernels with which the runtimes copy and fill.
    RuntimeKernel,
    CopyEngine,
    /// In the past: an edit, or a dispatch that was not recorded.
    Unrecorded,
}

#[derive(Debug)]
pub struct CodePlace {
    pub pc: u64,
    pub function: Option<String>,
    pub place: Option<SourcePlace>,
}

/// When threads other than the selected one are held.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SchedulerLocking {
    #[default]
    Off,
    On,
    Step,
}

/// A lane of a wave that may not have started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AwaitedLane {
    pub dispatch: u64,
    pub group: [u32; 3],
    pub index_in_group: u32,
    pub lane: usize,
}
