//! The host's side of a report: what its memory holds, and who made a call into the runtime.

use wavebreak_driver::{Allocation, HostMap};
use wavebreak_object::LAUNCH_STUB;
use wavebreak_report::{Frame, Related};
use wavebreak_symbols::SourceFrame;

use super::HostProcess;

/// A process's memory map, as it was when this was made.
pub struct Host<'a> {
    process: &'a dyn HostProcess,
    map: HostMap,
}

impl<'a> Host<'a> {
    pub fn read(process: &'a dyn HostProcess) -> Self {
        Self { process, map: HostMap::parse(&process.memory_map()) }
    }

    /// Whether the address is in a stack, a heap or other ordinary data of the host's.
    pub fn holds(&self, address: u64) -> bool {
        self.map.holds(address)
    }

    pub fn has_program_frame(&self, stack: &[u64]) -> bool {
        !self.map.split(stack).1.is_empty()
    }

    /// The frames of a stack that are the program's own, if it has any.
    pub fn related(&self, role: &str, stack: &[u64]) -> Option<Related> {
        let mut frames = Vec::new();
        for &address in stack.iter().filter(|&&address| !self.map.is_runtime(address)) {
            // A call is the instruction before its return address.
            let Some((module, in_file)) = self.map.module_at(address - 1) else { continue };
            let sources = module.describe(in_file);
            frames.extend(sources.into_iter().filter(is_programs).map(|source| Frame {
                function: source.function,
                file: source.position.as_ref().map(|at| at.file.path.to_string_lossy().into()),
                line: source.position.as_ref().map(|at| at.line),
                offset: source.position.is_none().then_some(in_file + 1),
                ..Frame::default()
            }));
        }
        let main = frames.iter().position(|frame| frame.function.as_deref() == Some("main"));
        frames.truncate(main.map_or(usize::MAX, |main| main + 1));
        (!frames.is_empty()).then(|| Related::new(role, frames))
    }

    /// Whether the program asked for an allocation, as far as the stacks of `all` can tell. A
    /// runtime makes buffers of its own within copies and launches, and as it starts.
    pub fn is_programs(&self, allocation: &Allocation, all: &[Allocation]) -> bool {
        let (runtime, program) = self.map.split(&allocation.allocated_by);
        // If it starts within a call that allocates, the program's memory comes last.
        let is_later_in_same_call = |other: &Allocation| {
            let (other_runtime, other_program) = self.map.split(&other.allocated_by);
            other.serial > allocation.serial
                && other_runtime != runtime
                && !other_program.is_empty()
                && other_program.iter().zip(program).all(|(theirs, ours)| theirs == ours)
        };
        let read_word = |address| self.process.read_word(address);
        let asks = self.map.asks_for_memory(&allocation.allocated_by, read_word);
        asks.unwrap_or_else(|| self.process.is_alive()) && !all.iter().any(is_later_in_same_call)
    }
}

/// Leaves out what HIP's headers and its compiler put between the program and the runtime.
fn is_programs(frame: &SourceFrame) -> bool {
    let mut folders = frame.position.iter().flat_map(|at| at.file.path.ancestors());
    !folders.any(|folder| folder.ends_with("include/hip"))
        && !frame.function.as_ref().is_some_and(|name| name.contains(LAUNCH_STUB))
}
