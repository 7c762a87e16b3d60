//! The files and memory of a host process, and which of a stack's frames are its runtimes'.

use std::ops::Range;
use std::path::Path;
use std::sync::OnceLock;

use wavebreak_object::MappedFile;
use wavebreak_symbols::Module;

/// How the files that a call passes through are named. The probe is an in-memory file.
const LANGUAGE_RUNTIMES: [&str; 2] = ["libamdhip", "libamdocl"];
const OTHER_RUNTIME_FILES: [&str; 6] = [
    "memfd:",
    "libhsa-runtime",
    "libOpenCL",
    "libc.so",
    "librocm-debug-agent",
    "librocr_debug_agent",
];
/// Parts of the names of the functions by which HIP and OpenCL programs ask for memory.
const ALLOCATOR_NAMES: [&str; 4] = ["alloc", "Alloc", "Register", "CreateBuffer"];

/// A line of `/proc/PID/maps`.
struct Mapping {
    addresses: Range<u64>,
    is_private_data: bool,
    is_code: bool,
    has_rights: bool,
    name: String,
    module: OnceLock<Option<Module>>,
}

impl Mapping {
    fn parse(line: &str) -> Option<Self> {
        let fields: Vec<_> = line.splitn(6, ' ').collect();
        let (start, end) = fields.first()?.split_once('-')?;
        let [start, end] = [start, end].map(|text| u64::from_str_radix(text, 16).ok());
        Some(Self {
            addresses: start?..end?,
            is_private_data: matches!(fields.get(1)?.as_bytes(), [b'r', .., b'p']),
            is_code: fields.get(1)?.contains('x'),
            has_rights: !fields.get(1)?.starts_with("---"),
            name: fields.get(5).map_or("", |name| name.trim_start()).into(),
            module: OnceLock::new(),
        })
    }
}

#[derive(Default)]
pub struct HostMap(Vec<Mapping>);

impl HostMap {
    /// From the text of `/proc/PID/maps`.
    pub fn parse(text: &str) -> Self {
        Self(text.lines().filter_map(Mapping::parse).collect())
    }

    fn mapping(&self, address: u64) -> Option<&Mapping> {
        let index = self.0.partition_point(|mapping| mapping.addresses.end <= address);
        self.0.get(index).filter(|mapping| mapping.addresses.contains(&address))
    }

    /// Whether the address is in a stack, a heap or other ordinary data of the host's.
    pub fn holds(&self, address: u64) -> bool {
        self.mapping(address).is_some_and(|mapping| mapping.is_private_data)
    }

    /// Whether the address has no memory at all. The runtime maps whatever it gives a GPU, if only
    /// from the driver's file and without rights.
    pub fn is_void(&self, address: u64) -> bool {
        self.mapping(address).is_none_or(|mapping| !mapping.has_rights && mapping.name.is_empty())
    }

    pub fn in_one_mapping(&self, first: u64, second: u64) -> bool {
        self.mapping(first).is_some_and(|mapping| mapping.addresses.contains(&second))
    }

    /// False if a library was loaded after the map was read, and the stack passes through it.
    pub(super) fn knows_code_of(&self, stack: &[u64]) -> bool {
        stack.iter().all(|&address| self.mapping(address).is_some_and(|mapping| mapping.is_code))
    }

    fn is_in(&self, address: u64, prefixes: &[&str]) -> bool {
        let file = self.mapping(address).and_then(|mapping| mapping.name.rsplit('/').next());
        file.is_some_and(|file| prefixes.iter().any(|prefix| file.starts_with(prefix)))
    }

    pub fn is_runtime(&self, address: u64) -> bool {
        self.is_in(address, &LANGUAGE_RUNTIMES) || self.is_in(address, &OTHER_RUNTIME_FILES)
    }

    /// The file that an address lies in, and the address within it.
    pub fn module_at(&self, address: u64) -> Option<(&Module, u64)> {
        let name = &self.mapping(address)?.name;
        let first = self.0.iter().find(|mapping| mapping.name == *name)?;
        let open = || Module::parse(MappedFile::open(Path::new(name)).ok()?).ok();
        let module = first.module.get_or_init(open).as_ref()?;
        Some((module, (address - first.addresses.start).wrapping_add(module.extent().start)))
    }

    fn function_at(&self, address: u64) -> Option<String> {
        let (module, in_file) = self.module_at(address)?;
        Some(module.symbol_at(in_file)?.short_name())
    }

    /// A stack's frames within the runtime, and those from the program's call on.
    pub fn split<'s>(&self, stack: &'s [u64]) -> (&'s [u64], &'s [u64]) {
        stack.split_at(stack.iter().take_while(|&&address| self.is_runtime(address)).count())
    }

    /// Whether a stack that allocated is that of a program asking for memory, rather than for a
    /// launch or a copy. None if the function that it called cannot be told.
    pub fn asks_for_memory(
        &self,
        stack: &[u64],
        read_word: impl Fn(u64) -> Option<[u8; 8]>,
    ) -> Option<bool> {
        let (runtime, program) = self.split(stack);
        let Some(&call) = program.first() else { return Some(false) };
        let entry = runtime.iter().rfind(|&&address| self.is_in(address, &LANGUAGE_RUNTIMES));
        // HSA's functions allocate for nobody but their caller.
        let Some(&entry) = entry else { return Some(true) };
        let name = self.function_at(entry - 1).or_else(|| self.callee(call, read_word))?;
        Some(ALLOCATOR_NAMES.iter().any(|part| name.contains(part)))
    }

    /// The name of the imported function that was called from just before this address. The stack
    /// does not show it if the function left by a jump.
    fn callee(
        &self,
        return_address: u64,
        read_word: impl Fn(u64) -> Option<[u8; 8]>,
    ) -> Option<String> {
        let [.., 0xe8, a, b, c, d] = read_word(return_address.checked_sub(8)?)? else {
            return None;
        };
        // The call leads to a stub that jumps through a pointer.
        let stub = return_address.wrapping_add_signed(i32::from_le_bytes([a, b, c, d]).into());
        let code = read_word(stub)?;
        let after_opcode =
            stub + code[..7].windows(2).position(|bytes| bytes == [0xff, 0x25])? as u64 + 2;
        let distance = i32::from_le_bytes(*read_word(after_opcode)?.first_chunk()?);
        let pointer = (after_opcode + 4).wrapping_add_signed(distance.into());
        self.function_at(u64::from_le_bytes(read_word(pointer)?))
    }
}
