//! The host's side of a report: what its memory holds, and who made a call into the runtime.

use std::cell::OnceCell;
use std::ops::Range;
use std::path::Path;

use wavebreak_driver::Allocation;
use wavebreak_object::{LAUNCH_STUB, MappedFile};
use wavebreak_report::{Frame, Related};
use wavebreak_symbols::{Module, SourceFrame};

use super::HostProcess;

/// How the files that a call passes through are named. The probe is an in-memory file.
const RUNTIME_FILES: [&str; 6] =
    ["memfd:", "libhsa-runtime", "libamdhip", "libamdocl", "libOpenCL", "libc.so"];
/// Parts of the names of the functions by which HIP and HSA programs allocate.
const ALLOCATOR_NAMES: [&str; 2] = ["alloc", "Alloc"];

/// A line of `/proc/PID/maps`.
struct Mapping {
    addresses: Range<u64>,
    is_private_data: bool,
    name: String,
    module: OnceCell<Option<Module>>,
}

impl Mapping {
    fn parse(line: &str) -> Option<Self> {
        let fields: Vec<_> = line.splitn(6, ' ').collect();
        let (start, end) = fields.first()?.split_once('-')?;
        let [start, end] = [start, end].map(|text| u64::from_str_radix(text, 16).ok());
        Some(Self {
            addresses: start?..end?,
            is_private_data: matches!(fields.get(1)?.as_bytes(), [b'r', .., b'p']),
            name: fields.get(5).map_or("", |name| name.trim_start()).into(),
            module: OnceCell::new(),
        })
    }

    fn is_runtime(&self) -> bool {
        let file = self.name.rsplit('/').next().unwrap_or_default();
        RUNTIME_FILES.iter().any(|prefix| file.starts_with(prefix))
    }
}

/// A process's memory map, as it was when this was made.
pub struct Host<'a> {
    process: &'a dyn HostProcess,
    mappings: Vec<Mapping>,
}

impl<'a> Host<'a> {
    pub fn read(process: &'a dyn HostProcess) -> Self {
        let mappings = process.memory_map().lines().filter_map(Mapping::parse).collect();
        Self { process, mappings }
    }

    fn mapping(&self, address: u64) -> Option<&Mapping> {
        let index = self.mappings.partition_point(|mapping| mapping.addresses.end <= address);
        self.mappings.get(index).filter(|mapping| mapping.addresses.contains(&address))
    }

    /// Whether the address is in a stack, a heap or other ordinary data of the host's.
    pub fn holds(&self, address: u64) -> bool {
        self.mapping(address).is_some_and(|mapping| mapping.is_private_data)
    }

    fn is_runtime(&self, address: u64) -> bool {
        self.mapping(address).is_some_and(Mapping::is_runtime)
    }

    /// The functions at an address, innermost first, and the address within its file.
    fn frames(&self, address: u64) -> Option<(Vec<SourceFrame>, u64)> {
        let name = &self.mapping(address)?.name;
        let first = self.mappings.iter().find(|mapping| mapping.name == *name)?;
        let open = || Module::parse(MappedFile::open(Path::new(name)).ok()?).ok();
        let module = first.module.get_or_init(open).as_ref()?;
        let in_file = (address - first.addresses.start).wrapping_add(module.extent().start);
        Some((module.describe(in_file), in_file))
    }

    pub fn has_program_frame(&self, stack: &[u64]) -> bool {
        !self.split(stack).1.is_empty()
    }

    /// The frames of a stack that are the program's own, if it has any.
    pub fn related(&self, role: &str, stack: &[u64]) -> Option<Related> {
        let mut frames = Vec::new();
        for &address in stack.iter().filter(|&&address| !self.is_runtime(address)) {
            // A call is the instruction before its return address.
            let Some((sources, in_file)) = self.frames(address - 1) else { continue };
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

    /// A stack's frames within the runtime, and those from the program's call on.
    fn split<'s>(&self, stack: &'s [u64]) -> (&'s [u64], &'s [u64]) {
        stack.split_at(stack.iter().take_while(|&&address| self.is_runtime(address)).count())
    }

    /// The name of the imported function that was called from just before this address. The stack
    /// does not show it if the function left by a jump.
    fn callee(&self, return_address: u64) -> Option<String> {
        let [.., 0xe8, a, b, c, d] = self.process.read_word(return_address.checked_sub(8)?)? else {
            return None;
        };
        // The call leads to a stub that jumps through a pointer.
        let stub = return_address.wrapping_add_signed(i32::from_le_bytes([a, b, c, d]).into());
        let code = self.process.read_word(stub)?;
        let after_opcode =
            stub + code[..7].windows(2).position(|bytes| bytes == [0xff, 0x25])? as u64 + 2;
        let distance = i32::from_le_bytes(*self.process.read_word(after_opcode)?.first_chunk()?);
        let pointer = (after_opcode + 4).wrapping_add_signed(distance.into());
        self.frames(u64::from_le_bytes(self.process.read_word(pointer)?))?.0.pop()?.function
    }

    /// Whether the program asked for an allocation, as far as the stacks of `all` can tell. A
    /// runtime makes buffers of its own within copies and launches, and as it starts.
    pub fn is_programs(&self, allocation: &Allocation, all: &[Allocation]) -> bool {
        let (runtime, program) = self.split(&allocation.allocated_by);
        let allocates = |name: String| ALLOCATOR_NAMES.iter().any(|part| name.contains(part));
        // If it starts within a call that allocates, the program's memory comes last.
        let is_later_in_same_call = |other: &Allocation| {
            let (other_runtime, other_program) = self.split(&other.allocated_by);
            other.serial > allocation.serial
                && other_runtime != runtime
                && !other_program.is_empty()
                && other_program.iter().zip(program).all(|(theirs, ours)| theirs == ours)
        };
        program
            .first()
            .is_some_and(|&call| self.callee(call).map_or(self.process.is_alive(), allocates))
            && !all.iter().any(is_later_in_same_call)
    }
}

/// Leaves out what HIP's headers and its compiler put between the program and the runtime.
fn is_programs(frame: &SourceFrame) -> bool {
    let mut folders = frame.position.iter().flat_map(|at| at.file.path.ancestors());
    !folders.any(|folder| folder.ends_with("include/hip"))
        && !frame.function.as_ref().is_some_and(|name| name.contains(LAUNCH_STUB))
}
