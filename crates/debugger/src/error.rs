//! Why a request failed, in gdb's words where it has some.

use std::path::PathBuf;

use wavebreak_symbols::location::Unavailable;

use crate::expression::ExpressionError;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("Unknown kind of finding \"{0}\". The kinds are {kinds}.", kinds = wavebreak_report::Kind::list_checked())]
    UnknownFindingKind(String),
    #[error("A catchpoint for findings takes no condition, thread or launch.")]
    LimitOnFinding,
    #[error("The program is not being run.")]
    NotRunning,
    #[error("That needs a running program, and this is a core file.")]
    NeedsLiveProgram,
    #[error("Cannot read {path:?}: {cause}.")]
    UnreadableCore { path: PathBuf, cause: wavebreak_corefile::ReadError },
    #[error("A core cannot be written of the past. \"goto present\" returns.")]
    CoreOfPast,
    #[error("Cannot read the program's memory: {0}.")]
    UnreadableProcess(std::io::Error),
    #[error("Cannot write {path:?}: {cause}.")]
    UnwritableCore { path: PathBuf, cause: wavebreak_corefile::WriteError },
    #[error("The GPU's history is not being recorded; \"record\" starts that.")]
    NotRecording,
    #[error("There is no history with --threads above 1, since waves then run in no one order.")]
    UnorderedWaves,
    #[error("This dispatch is not being recorded; see --kernel, --skip and --count.")]
    UnrecordedDispatch,
    #[error(
        "The past cannot be changed, since what follows it has happened already. \
         \"goto present\" returns."
    )]
    InThePast,
    #[error("The host stays in the present. Select a wave, or use reverse-continue or goto.")]
    HostInPast,
    #[error("The history cannot be replayed that far: {0}. You are in the present.")]
    Replay(#[from] wavebreak_gpu::record::ReplayError),
    #[error("Tick {tick} is not in the history, which holds ticks {first} to {last}.")]
    OutsideHistory { tick: u64, first: u64, last: u64 },
    #[error("The history needs a budget of at least {least_mebibytes} MiB.")]
    BudgetTooSmall { least_mebibytes: usize },
    #[error("No write to go to; \"origin EXPRESSION\" finds one.")]
    NoOrigin,
    #[error("No race has been caught; \"catch finding\" stops at one.")]
    NoRace,
    #[error("The other access is older than the history, or was not recorded.")]
    AccessBeforeHistory,
    #[error("That is not in the GPU's memory, and the host's own has no history.")]
    NotGpuMemory,
    #[error("Only a value of 1 to {limit} bytes can be traced.")]
    UntraceableSize { limit: u64 },
    #[error("{0} needs the software GPU.")]
    NeedsSoftwareGpu(&'static str),
    #[error("Cannot attach to process {pid}: {cause}.")]
    Unattachable { pid: u32, cause: std::io::Error },
    #[error(
        "Cannot trace process {0}: another debugger has it, or the system forbids that (see \
         kernel.yama.ptrace_scope)."
    )]
    Untraceable(u32),
    #[error("The program cannot outlive the software GPU. Detaching needs --gpu hardware.")]
    Undetachable,
    #[error("No thread selected.")]
    NoThread,
    #[error("A wave cannot be sent a signal; \"signal 0\" drops its own.")]
    SignalForWave,
    #[error("No stack.")]
    NoStack,
    #[error("Unknown thread {0}.")]
    UnknownThread(u32),
    #[error("Lane {0} does not exist on this thread.")]
    UnknownLane(usize),
    #[error("No frame at level {0}.")]
    UnknownFrame(usize),
    #[error("Initial frame selected; you can't go up.")]
    AtOutermostFrame,
    #[error("Bottom (innermost) frame selected; you can't go down.")]
    AtInnermostFrame,
    #[error("\"finish\" not meaningful in the outermost frame.")]
    NothingToFinish,
    #[error("Cannot find bounds of current function")]
    OutsideKnownCode,
    #[error("No symbol table info available.")]
    NoDebugInfo,
    #[error("No breakpoint number {0}.")]
    UnknownBreakpoint(u32),
    #[error("Bad breakpoint location number '{0}'")]
    UnknownLocation(u32),
    #[error(
        "A wave cannot be moved: its lanes share one place, and its masks would be wrong there."
    )]
    MovesWave,
    #[error("\"{0}\" is not one place in the current function; to jump anyway, give *ADDRESS.")]
    UnreasonableJump(String),
    #[error("Can not force return from an inlined function.")]
    ReturnFromInlined,
    #[error("The selected frame has no caller to return to.")]
    NoCaller,
    #[error("Only a number or a pointer can be returned, from a function declared to return one.")]
    UnreturnableValue,
    #[error("No breakpoint at {0}.")]
    NoBreakpointAt(String),
    #[error("No code at \"{0}\".")]
    NoCodeAt(String),
    #[error("No instruction starts at {0:#x}.")]
    NoInstruction(u64),
    #[error("Argument required (expression to compute).")]
    NothingToWatch,
    #[error("Cannot watch constant value `{0}'.")]
    ConstantWatch(String),
    #[error("Expression cannot be implemented with read/access watchpoint.")]
    UnwatchableRead,
    #[error("A watched value must have from 1 to {limit} bytes.")]
    UnwatchableSize { limit: u64 },
    #[error("Memory in that address space cannot be watched.")]
    UnwatchableSpace,
    #[error("No default breakpoint location now selected.")]
    NoDefaultPlace,
    #[error("Malformed location \"{0}\"; give FUNCTION, LINE or FILE:LINE.")]
    MalformedPlace(String),
    #[error("Function \"{0}\" not defined in GPU code.")]
    UnknownFunction(String),
    #[error("No GPU source file named {0}.")]
    UnknownSourceFile(String),
    #[error("No GPU code with debug information is loaded yet.")]
    NoSource,
    #[error("{name}: {reason}.")]
    UnreadableSource { name: String, reason: String },
    #[error("Line number {line} out of range; \"{name}\" has {count} lines.")]
    LineOutOfRange { line: u32, name: String, count: u32 },
    #[error("Already at the start of {0}.")]
    AtStartOfFile(String),
    #[error("The selected thread is not a wave.")]
    NoWave,
    #[error(
        "The wave began before the debugger came, and its GPU has kept no record of its place."
    )]
    UnplacedWave,
    #[error("No kernel is running.")]
    NoDispatch,
    #[error("No such work-item: the grid is {grid:?}, in work-groups of {group:?}.")]
    OutsideGrid { grid: [u32; 3], group: [u32; 3] },
    #[error("That work-item's wave has already finished.")]
    WorkItemEnded,
    #[error("No frame for function \"{0}\".")]
    NoFrameOf(String),
    #[error("The program has no registers now.")]
    NoRegisters,
    #[error("Invalid register `{0}'")]
    UnknownRegister(String),
    #[error("No code can lie at that address.")]
    NoCode,
    #[error("No function contains specified address.")]
    NoFunctionAt,
    #[error("At most 16 MiB can be disassembled at once.")]
    RangeTooLarge,
    #[error("A value of type {0} is not a number.")]
    NotNumber(String),
    #[error("A value of type {0} is not an array, a std::vector or a pointer.")]
    NotArray(String),
    #[error("Its length is not known; add \", LENGTH\" or \", ROWS, COLUMNS\".")]
    UnknownLength,
    #[error("The array has only {count} elements.")]
    BeyondArray { count: u64 },
    #[error("The array must have at least one element, and at most 1 GiB.")]
    ArraySize,
    #[error("Strings cannot be examined backwards.")]
    BackwardsText,
    #[error("No line number information available for {0}.")]
    NoLineInfo(String),
    #[error(transparent)]
    Format(#[from] crate::FormatError),
    #[error("Quit")]
    Cancelled,
    #[error(transparent)]
    Expression(#[from] ExpressionError),
    #[error(transparent)]
    Backend(Box<dyn std::error::Error + Send + Sync>),
}

impl From<Unavailable> for Error {
    fn from(reason: Unavailable) -> Self {
        Self::Expression(reason.into())
    }
}
