//! What the kernel and the dynamic loader have put into a process, and where.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use object::read::elf::{ElfFile64, ProgramHeader};
use object::{LittleEndian, Object, elf};
use wavebreak_object::MappedFile;
use wavebreak_symbols::Module;

use super::memory::Memory;
use super::ptrace::Tid;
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
    pub const NEXT_MAP: u64 = 24;
}

#[derive(Clone, Default)]
pub(super) struct Loader {
    pub program: PathBuf,
    bias: u64,
    /// The program's first instruction, which runs only once.
    pub entry: u64,
    /// How far below the thread pointer the program's own thread-local variables start.
    thread_block: u64,
    interpreter: Option<Interpreter>,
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
    r_debug: u64,
}

struct Library {
    link_map: u64,
    bias: u64,
    path: PathBuf,
}

fn symbol_addresses<const N: usize>(path: &Path, names: [&str; N]) -> Option<[u64; N]> {
    let module = Module::parse(MappedFile::open(path).ok()?).ok()?;
    names
        .into_iter()
        .map(|name| module.address_of(name))
        .collect::<Option<Vec<_>>>()?
        .try_into()
        .ok()
}

impl Loader {
    /// For a process that has just called `exec`. Gives none for a program that is not for x86-64.
    pub fn inspect(pid: Tid) -> Option<Self> {
        let auxiliary = fs::read(format!("/proc/{pid}/auxv")).ok()?;
        let words: Vec<_> =
            auxiliary.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
        let given = |key| {
            words
                .as_chunks()
                .0
                .iter()
                .find(|[found, _]| *found == key)
                .map_or(0, |[_, value]| *value)
        };
        let link = PathBuf::from(format!("/proc/{pid}/exe"));
        let bytes = MappedFile::open(&link).ok()?;
        let file = ElfFile64::<LittleEndian>::parse(&*bytes).ok()?;
        let segments = file.elf_program_headers();
        let thread_data =
            segments.iter().find(|segment| segment.p_type(LittleEndian) == elf::PT_TLS);
        let interpreter = segments.iter().find_map(|segment| {
            let path = segment.interpreter(LittleEndian, &*bytes).ok()??;
            let (path, bias) =
                (PathBuf::from(OsString::from_vec(path.into())), given(libc::AT_BASE));
            let [hook, r_debug] = symbol_addresses(&path, ["_dl_debug_state", "_r_debug"])?;
            Some(Interpreter {
                path,
                bias,
                hook: hook.wrapping_add(bias),
                r_debug: r_debug.wrapping_add(bias),
            })
        });
        Some(Self {
            program: fs::read_link(link).ok()?,
            bias: given(libc::AT_ENTRY).wrapping_sub(file.entry()),
            entry: given(libc::AT_ENTRY),
            thread_block: thread_data
                .and_then(|data| {
                    data.p_memsz(LittleEndian)
                        .checked_next_multiple_of(data.p_align(LittleEndian).max(1))
                })
                .unwrap_or(0),
            interpreter,
            vdso: given(libc::AT_SYSINFO_EHDR),
            thread_fields: OnceLock::new(),
        })
    }

    pub fn hook(&self) -> Option<u64> {
        self.interpreter.as_ref().map(|interpreter| interpreter.hook)
    }

    /// The `r_debug` of each namespace. There are more than one after `dlmopen`.
    fn namespaces<'a>(&self, memory: &'a Memory) -> impl Iterator<Item = u64> + use<'a> {
        let next = |r_debug: &u64| {
            let version = u32::from_le_bytes(memory.bytes(*r_debug)?);
            memory
                .word(r_debug.wrapping_add(offset::NEXT_NAMESPACE))
                .filter(|next| version >= 2 && *next != 0)
        };
        std::iter::successors(self.interpreter.as_ref().map(|found| found.r_debug), next)
            .take(MAX_LIBRARIES)
    }

    /// False while the loader is in the middle of adding or removing libraries.
    pub fn is_consistent(&self, memory: &Memory) -> bool {
        self.namespaces(memory)
            .all(|r_debug| memory.bytes(r_debug.wrapping_add(offset::STATE)) == Some([0; 4]))
    }

    fn libraries(&self, memory: &Memory) -> Vec<Library> {
        let follow = |at: u64, field| memory.word(at.wrapping_add(field)).filter(|next| *next != 0);
        let library = |link_map| {
            let name =
                memory.string(follow(link_map, offset::NAME)?).filter(|name| !name.is_empty())?;
            Some(Library {
                link_map,
                bias: memory.word(link_map)?,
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

    /// The program first, then its libraries in the order in which names are looked up in them.
    pub fn code(&self, memory: &Memory, tid: Tid) -> Vec<LoadedCode> {
        let mut files = vec![(self.program.clone(), self.bias)];
        files
            .extend(self.libraries(memory).into_iter().map(|library| (library.path, library.bias)));
        if let (Some(interpreter), 1) = (&self.interpreter, files.len()) {
            files.push((interpreter.path.clone(), interpreter.bias));
        }
        let load = |(path, load_bias): (PathBuf, u64)| {
            let name = path.display().to_string();
            let contents = if load_bias == self.vdso {
                Contents::HostBytes(self.vdso_bytes(memory)?.into())
            } else if let Some(bytes) = wavebreak_driver::served_library(&path) {
                Contents::HostBytes(bytes.into())
            } else if path.is_relative() {
                // The program may have changed its folder since it loaded the library.
                Contents::HostFile(file_mapped_at(tid, load_bias)?)
            } else {
                Contents::HostFile(path)
            };
            Some(LoadedCode { name, contents, load_bias })
        };
        files.into_iter().filter_map(load).collect()
    }

    /// The kernel maps the whole of this file, which ends with its section headers.
    fn vdso_bytes(&self, memory: &Memory) -> Option<Vec<u8>> {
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
    pub fn thread_block(&self, memory: &Memory, thread_pointer: u64, bias: u64) -> Option<u64> {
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
fn thread_fields(memory: &Memory, libraries: &[Library]) -> Option<[u64; 2]> {
    const NAMES: [&str; 2] =
        ["_thread_db_link_map_l_tls_offset", "_thread_db_link_map_l_tls_modid"];
    let is_c_library = |library: &&Library| {
        ["libc.so.6", "libpthread.so.0"].iter().any(|name| library.path.ends_with(name))
    };
    libraries.iter().filter(is_c_library).find_map(|library| {
        let [offset, module] = symbol_addresses(&library.path, NAMES)?.map(|description| {
            memory
                .bytes(description.wrapping_add(library.bias).wrapping_add(8))
                .map(u32::from_le_bytes)
        });
        Some([offset?.into(), module?.into()])
    })
}

fn file_mapped_at(tid: Tid, address: u64) -> Option<PathBuf> {
    let maps = fs::read(format!("/proc/{tid}/maps")).ok()?;
    let start = format!("{address:x}-");
    let line = maps.split(|byte| *byte == b'\n').find(|line| line.starts_with(start.as_bytes()))?;
    Some(OsString::from_vec(line[line.iter().position(|byte| *byte == b'/')?..].into()).into())
}
