//! The plain data that front ends get. Text in it may hold any character of the program's.

mod breakpoints;
mod history;
mod inspection;
mod overview;
mod variables;

pub use self::breakpoints::*;
pub use self::history::*;
pub use self::inspection::*;
pub use self::overview::*;
pub use self::variables::*;

use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::Arc;

pub use crate::signal::{FollowFork, Handling, HostRules, Signal};

/// How to let the program go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    Continue,
    /// To the selected lane's next line, entering calls.
    Step,
    /// To the selected lane's next line in this function.
    Next,
    /// Until the selected frame returns.
    Finish,
    /// Like `Next`, but not backwards, so that it leaves a loop.
    Until,
    StepInstruction,
    /// Over a call.
    NextInstruction,
    /// Until a wave of a running dispatch starts. The stop selects that lane of it.
    UntilWave {
        dispatch: u64,
        group: [u32; 3],
        index_in_group: u32,
        lane: usize,
    },
}

#[derive(Debug)]
pub enum Event {
    Stopped(Box<Stop>),
    /// The wave that was being stepped has ended. The program is stopped.
    ThreadEnded {
        target_id: String,
    },
    Exited {
        pid: u32,
        status: ExitStatus,
        ran_kernels: bool,
    },
    /// A pending breakpoint has found its code.
    BreakpointResolved(BreakpointInfo),
    /// It has been deleted, since its frame or its memory is gone.
    WatchpointEnded(u32),
    /// By a breakpoint that prints.
    Printed(Vec<u8>),
    Notice(String),
    /// [`crate::Interrupter::wake`] was called. The program runs on, and breakpoints can be changed.
    Woken,
}

#[derive(Debug)]
pub struct Stop {
    pub reason: StopReason,
    /// None if no wave exists.
    pub focus: Option<Focus>,
    /// Whether the thread or lane is another than before.
    pub switched: bool,
}

#[derive(Debug)]
pub enum StopReason {
    /// Watchpoints first.
    Breakpoint(Vec<Hit>),
    /// The wave is at a barrier, and scheduler locking holds the others.
    Held,
    /// Going back has reached the oldest that is known, or the stepped wave's first instruction.
    StartOfHistory,
    StartOfWave,
    Stepped {
        changed_frame: bool,
    },
    Finished {
        returned: Option<Recorded>,
    },
    Signal {
        signal: Signal,
        cause: Option<String>,
    },
}

/// Where the program was when its core was written, and why.
#[derive(Debug, Default)]
pub struct OpenedCore {
    pub signal: Option<Signal>,
    pub cause: Option<String>,
    pub focus: Option<Focus>,
}

/// A thread, with its selected lane and one of its frames.
#[derive(Debug)]
pub struct Focus {
    pub thread: u32,
    pub name: String,
    /// Such as `AMDGPU Wave 1:1:1:1 (0,0,0)/0`.
    pub target_id: String,
    pub is_selected: bool,
    /// Whether the program has had no other, so that messages need not name it.
    pub is_only_thread: bool,
    /// None for a thread that has no lanes.
    pub lane: Option<LaneInfo>,
    pub frame: FrameInfo,
}

#[derive(Debug)]
pub struct LaneInfo {
    pub number: usize,
    /// Such as `AMDGPU Lane 1:1:1:1/5 (0,0,0)[5,0,0]`.
    pub target_id: String,
    pub is_active: bool,
}

/// The name of the frame that lies between a signal's handler and what it interrupted.
pub const SIGNAL_FRAME: &str = "<signal handler called>";

#[derive(Debug)]
pub struct FrameInfo {
    pub level: usize,
    pub pc: u64,
    /// Whether the line alone says where the frame is.
    pub is_at_line_start: bool,
    pub function: Option<String>,
    pub arguments: Vec<Named>,
    pub place: Option<SourcePlace>,
    /// The shared library that it is in.
    pub library: Option<String>,
}

#[derive(Debug)]
pub struct Backtrace {
    pub frames: Vec<FrameInfo>,
    pub end: BacktraceEnd,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BacktraceEnd {
    Outermost,
    /// More frames follow than were asked for.
    Limit,
    /// The next caller could not be found.
    Lost,
}

#[derive(Clone, Debug)]
pub struct SourcePlace {
    pub file: String,
    pub line: u32,
    /// The line itself, or why it cannot be shown.
    pub text: Result<String, String>,
    /// Where the file was found, or else where it was compiled.
    pub path: PathBuf,
    /// All its lines, if no file has them, as for a kernel that the program put together.
    pub only_copy: Option<Arc<[String]>>,
}

/// Numbered lines of source.
pub type Listing = Vec<(u32, String)>;

/// How to show numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Natural,
    Hexadecimal,
    Octal,
    Binary,
    Signed,
    Unsigned,
    Character,
    /// Hexadecimal with all its leading zeros.
    ZeroHexadecimal,
    /// With the symbol that it points into.
    Address,
    Float,
    String,
    /// Classes by their members, even those that have a better form.
    Raw,
}

impl Format {
    /// Whether characters, pointers and enumerators are shown as numbers.
    pub(crate) fn is_numeric(self) -> bool {
        !matches!(self, Self::Natural | Self::String | Self::Raw)
    }
}

/// A value that has entered the history as `$number`.
#[derive(Debug)]
pub struct Recorded {
    pub number: usize,
    pub type_name: String,
    pub value: Value,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Named {
    pub name: String,
    pub value: Value,
}

/// What stands before an entry of a container.
#[derive(Clone, Debug, PartialEq)]
pub enum Label {
    None,
    Name(String),
    Key(Value),
}

/// One lane's value. A part that cannot be read says so itself, and the rest still shows.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// A number, truth value or enumerator.
    Scalar(String),
    Character {
        number: i64,
        byte: u8,
    },
    Pointer {
        address: String,
        symbol: Option<String>,
        text: Option<Box<Value>>,
    },
    Reference {
        address: String,
        target: Box<Value>,
    },
    Text {
        bytes: Vec<u8>,
        is_cut: bool,
    },
    /// Each element with the number of times that it repeats.
    Array {
        runs: Vec<(Value, u64)>,
        is_cut: bool,
    },
    /// An anonymous member has an empty name; a base class has its type's.
    Record {
        bases: Vec<Named>,
        members: Vec<Named>,
    },
    /// A class of the standard library, by what it holds.
    Container {
        summary: String,
        entries: Vec<(Label, Value)>,
        is_cut: bool,
    },
    /// Left out for brevity.
    Elided,
    Unavailable(String),
}
