//! What the kernel and the dynamic loader have put into a process, and where.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use object::read::elf::{FileHeader, ProgramHeader};
use object::{LittleEndian, elf};
use wavebreak_corefile::live::Mapping;
use wavebreak_corefile::notes::auxiliary_entry;
use wavebreak_object::MappedFile;
use wavebreak_symbols::Module;

use super::ptrace::Tid;
use super::readable::Readable;
use crate::backend::{Contents, LoadedCode};

/// A longer list of libraries has been overwritten.
const MAX_LIBRARIES: usize = 1 << 14;
const MAX_VDSO_BYTES: u64 = 1 << 20;

/// Offsets in `struct r_debug` and `struct link_map`, from `<link.h>`.
mod offset {
    pub const FIRST_MAP: u64 = 8;
    pub const STATE: u64 = 24;
    pub const NEXT_NAMESPACE: u64 = 40;
    pub const NAME: u64 = 8;
    pub const DYNAMIC_SECTION: u64 = 16;
    pub const NEXT_MAP: u64 = 24;
}

#[derive(Clone, Default)]
pub(in crate::backend) struct Loader {
    pub program: PathBuf,
    bias: u64,
    /// The program's first instruction, which runs only once.
    pub entry: u64,
    /// How far below the thread pointer the program's own thread-local variables start.
    thread_block: u64,
    interpreter: Option<Interpreter>,
    r_debug: Option<u64>,
    vdso: u64,
    /// Where a link map holds a library's thread-local offset and module number.
    thread_fields: OnceLock<Option<[u64; 2]>>,
}

#[derive(Clone)]
struct Interpreter {
    path: PathBuf,
    bias: u64,
    /// The function that it calls before and after it changes the list of libraries.
    hook: u64,
}

pub(in crate::backend) struct Library {
    link_map: u64,
    pub bias: u64,
    /// The address of its dynamic section.
    pub dynamic: u64,
    pub path: PathBuf,
}

type Header = elf::FileHeader64<LittleEndian>;

/// `start` is the file's first page, or more.
fn segment(start: &[u8], kind: elf::ProgramType) -> Option<&elf::ProgramHeader64<LittleEndian>> {
    let segments = Header::parse(start).ok()?.program_headers(LittleEndian, start).ok()?;
    segments.iter().find(|segment| segment.p_type(LittleEndian) == kind)
}

pub(in crate::backend) fn symbol_addresses<const N: usize>(
    path: &Path,
    names: [&str; N],
) -> Option<[u64; N]> {
    let module = Module::parse(MappedFile::open(path).ok()?).ok()?;
    names
        .into_iter()
        .map(|name| module.address_of(name))
        .collect::<Option<Vec<_>>>()?
        .try_into()
        .ok()
}

impl Loader {
    fn without_libraries(program: PathBuf, start: &[u8], auxiliary: &[u8]) -> Option<Self> {
        let entry = auxiliary_entry(auxiliary, libc::AT_ENTRY)?;
        let thread_block = segment(start, elf::PT_TLS).and_then(|data| {
            data.p_memsz(LittleEndian).checked_next_multiple_of(data.p_align(LittleEndian).max(1))
        });
        Some(Self {
            program,
            bias: entry.wrapping_sub(Header::parse(start).ok()?.e_entry(LittleEndian)),
            entry,
            thread_block: thread_block.unwrap_or(0),
            vdso: auxiliary_entry(auxiliary, libc::AT_SYSINFO_EHDR).unwrap_or(0),
            ..Self::default()
        })
    }

    /// For a process that has just called `exec`. Gives none for a program that is not for x86-64.
    pub fn inspect(pid: Tid) -> Option<Self> {
        let auxiliary = fs::read(format!("/proc/{pid}/auxv")).ok()?;
        let link = PathBuf::from(format!("/proc/{pid}/exe"));
        let bytes = MappedFile::open(&link).ok()?;
        let loader = Self::without_libraries(fs::read_link(link).ok()?, &bytes, &auxiliary)?;
        let found = segment(&bytes, elf::PT_INTERP).and_then(|segment| {
            let path = segment.interpreter(LittleEndian, &*bytes).ok()??;
            let path = PathBuf::from(OsString::from_vec(path.into()));
            let bias = auxiliary_entry(&auxiliary, libc::AT_BASE)?;
            let [hook, r_debug] = symbol_addresses(&path, ["_dl_debug_state", "_r_debug"])?
                .map(|address| address.wrapping_add(bias));
            Some((Interpreter { path, bias, hook }, r_debug))
        });
        let (interpreter, r_debug) = found.unzip();
        Some(Self { interpreter, r_debug, ..loader })
    }

    /// Needs no file, since the loader leaves the address of its list in the program's dynamic section.
    pub fn of_core(
        program: PathBuf,
        first_page: &[u8],
        auxiliary: &[u8],
        memory: &impl Readable,
    ) -> Option<Self> {
        const DT_DEBUG: u64 = 21;
        let loader = Self::without_libraries(program, first_page, auxiliary)?;
        let r_debug = segment(first_page, elf::PT_DYNAMIC).and_then(|dynamic| {
            let start = dynamic.p_vaddr(LittleEndian).wrapping_add(loader.bias);
            let entries = (0..).map(|index: u64| start.wrapping_add(16 * index));
            let tags = entries.map_while(|at| Some((at, memory.word(at).filter(|tag| *tag != 0)?)));
            let (at, _) = { tags }.find(|(_, tag)| *tag == DT_DEBUG)?;
            memory.word(at.wrapping_add(8))
        });
        Some(Self { r_debug, ..loader })
    }

    pub fn hook(&self) -> Option<u64> {
        self.interpreter.as_ref().map(|interpreter| interpreter.hook)
    }

    /// The `r_debug` of each namespace. There are more than one after `dlmopen`.
    fn namespaces(&self, memory: &impl Readable) -> impl Iterator<Item = u64> {
        let next = |r_debug: &u64| {
            let version = u32::from_le_bytes(memory.bytes(*r_debug)?);
            memory
                .word(r_debug.wrapping_add(offset::NEXT_NAMESPACE))
                .filter(|next| version >= 2 && *next != 0)
        };
        std::iter::successors(self.r_debug, next).take(MAX_LIBRARIES)
    }

    /// False while the loader is in the middle of adding or removing libraries.
    pub fn is_consistent(&self, memory: &impl Readable) -> bool {
        self.namespaces(memory)
            .all(|r_debug| memory.bytes(r_debug.wrapping_add(offset::STATE)) == Some([0; 4]))
    }

    fn libraries(&self, memory: &impl Readable) -> Vec<Library> {
        let follow = |at: u64, field| memory.word(at.wrapping_add(field)).filter(|next| *next != 0);
        let library = |link_map| {
            let name =
                memory.string(follow(link_map, offset::NAME)?).filter(|name| !name.is_empty())?;
            Some(Library {
                link_map,
                bias: memory.word(link_map)?,
                dynamic: memory.word(link_map.wrapping_add(offset::DYNAMIC_SECTION))?,
                path: OsString::from_vec(name).into(),
            })
        };
        let maps = self.namespaces(memory).flat_map(|r_debug| {
            std::iter::successors(follow(r_debug, offset::FIRST_MAP), move |map| {
                follow(*map, offset::NEXT_MAP)
            })
        });
        maps.take(MAX_LIBRARIES).filter_map(library).collect()
    }

    /// For a process that is running.
    pub fn code(&self, memory: &impl Readable, tid: Tid) -> Vec<LoadedCode> {
        self.code_with(memory, |Library { path, bias, .. }| {
            Some(match wavebreak_driver::served_library(path) {
                Some(bytes) => Contents::HostBytes(bytes.into()),
                // The program may have changed its folder since it loaded the library.
                None if path.is_relative() => Contents::HostFile(file_mapped_at(tid, *bias)?),
                None => Contents::HostFile(path.clone()),
            })
        })
    }

    /// The program first, then its libraries in the order in which names are looked up in them.
    pub fn code_with(
        &self,
        memory: &impl Readable,
        contents_of: impl Fn(&Library) -> Option<Contents>,
    ) -> Vec<LoadedCode> {
        let file = |path: &Path, load_bias| LoadedCode {
            name: path.display().to_string(),
            contents: Contents::HostFile(path.into()),
            load_bias,
        };
        let load = |library: &Library| {
            let contents = match library.bias == self.vdso {
                true => Contents::HostBytes(self.vdso_bytes(memory)?.into()),
                false => contents_of(library)?,
            };
            Some(LoadedCode { contents, ..file(&library.path, library.bias) })
        };
        let mut libraries = self.libraries(memory);
        let interpreter = self.interpreter.as_ref().filter(|_| libraries.is_empty());
        // The loader is in every namespace, and a list that has been overwritten may go in a circle.
        let mut seen = rustc_hash::FxHashSet::default();
        libraries.retain(|library| seen.insert(library.bias));
        std::iter::once(file(&self.program, self.bias))
            .chain(libraries.iter().filter_map(load))
            .chain(interpreter.map(|found| file(&found.path, found.bias)))
            .collect()
    }

    /// The kernel maps the whole of this file, which ends with its section headers.
    fn vdso_bytes(&self, memory: &impl Readable) -> Option<Vec<u8>> {
        let header: [u8; size_of::<elf::FileHeader64<LittleEndian>>()] = memory.bytes(self.vdso)?;
        let (header, _) = object::from_bytes::<elf::FileHeader64<LittleEndian>>(&header).ok()?;
        let table = u64::from(header.e_shnum.get(LittleEndian))
            * u64::from(header.e_shentsize.get(LittleEndian));
        let mut bytes = vec![
            0;
            header.e_shoff.get(LittleEndian).saturating_add(table).min(MAX_VDSO_BYTES)
                as usize
        ];
        memory.read(self.vdso, &mut bytes).then_some(bytes)
    }

    /// Where one thread keeps the thread-local variables of the file with this bias. A library that
    /// was loaded late has none until the thread first uses one.
    pub fn thread_block(
        &self,
        memory: &impl Readable,
        thread_pointer: u64,
        bias: u64,
    ) -> Option<u64> {
        const VECTOR_ENTRY: u64 = 16;
        (thread_pointer != 0).then_some(())?;
        if bias == self.bias {
            return thread_pointer.checked_sub(self.thread_block);
        }
        let libraries = self.libraries(memory);
        let link_map = libraries.iter().find(|library| library.bias == bias)?.link_map;
        let fields =
            self.thread_fields.get_or_init(|| thread_fields(memory, &libraries)).as_ref()?;
        let [offset, module] = fields.map(|field| memory.word(link_map.wrapping_add(field)));
        if let Some(offset) = offset.filter(|offset| *offset as i64 > 0) {
            return thread_pointer.checked_sub(offset);
        }
        let vector = memory.word(thread_pointer.wrapping_add(8))?;
        let length = memory.word(vector.wrapping_sub(VECTOR_ENTRY))?;
        let module = module.filter(|module| (1..=length).contains(module))?;
        memory
            .word(vector.wrapping_add(module.wrapping_mul(VECTOR_ENTRY)))
            .filter(|block| *block as i64 > 0)
    }
}

/// The C library describes its private fields for debuggers, each by a width, a count and an offset.
fn thread_fields(memory: &impl Readable, libraries: &[Library]) -> Option<[u64; 2]> {
    const NAMES: [&str; 2] =
        ["_thread_db_link_map_l_tls_offset", "_thread_db_link_map_l_tls_modid"];
    let is_c_library = |library: &&Library| {
        ["libc.so.6", "libpthread.so.0"].iter().any(|name| library.path.ends_with(name))
    };
    libraries.iter().filter(is_c_library).find_map(|library| {
        let [offset, module] =
            symbol_addresses(&memory.file_of(library)?, NAMES)?.map(|description| {
                memory
                    .bytes(description.wrapping_add(library.bias).wrapping_add(8))
                    .map(u32::from_le_bytes)
            });
        Some([offset?.into(), module?.into()])
    })
}

fn file_mapped_at(tid: Tid, address: u64) -> Option<PathBuf> {
    let mappings = Mapping::parse_all(&fs::read(format!("/proc/{tid}/maps")).ok()?);
    Some(mappings.into_iter().find(|mapping| mapping.addresses.start == address)?.name)
}
