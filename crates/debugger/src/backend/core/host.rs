//! The host's threads and libraries in a core.

use std::path::PathBuf;

use rustc_hash::FxHashSet;
use wavebreak_corefile::Files;
use wavebreak_object::MappedFile;
use wavebreak_symbols::lanes::{LaneMask, PerLane};
use wavebreak_symbols::location::{AddressSpace, Register};

use crate::backend::host::{Library, Loader, Readable, Registers};
use crate::backend::{Contents, HostIdentity, LoadedCode, ProcessKey, Thread, ThreadKey, Wave};

pub(super) const PROCESS: ProcessKey = ProcessKey::host(1);

impl Readable for Files {
    fn read(&self, address: u64, out: &mut [u8]) -> bool {
        Files::read(self, address, out) == out.len()
    }

    fn file_of(&self, library: &Library) -> Option<PathBuf> {
        self.located(&self.core().notes.host.file_at(library.dynamic)?.path).map(Into::into)
    }
}

pub(super) struct Host {
    pub loader: Loader,
    /// The first thread comes first, and the others follow in the order of their ids.
    pub threads: Vec<(u32, Registers)>,
}

impl Host {
    pub fn new(files: &Files) -> Self {
        let (core, notes) = (files.core(), &files.core().notes);
        let loader = core.program_mapping().and_then(|mapping| {
            let program = files.located(&mapping.path).map(PathBuf::from).unwrap_or_default();
            let file = MappedFile::open(&program).ok();
            let start = core.page(mapping.addresses.start).or(file.as_deref())?;
            Loader::of_core(program, start, &notes.host.auxiliary_vector, files)
        });
        let mut threads: Vec<_> =
            (notes.host.threads.iter()).map(|it| (it.tid, Registers::from_core(it))).collect();
        threads.sort_by_key(|(tid, _)| (*tid != notes.host.pid, *tid));
        Self { loader: loader.unwrap_or_default(), threads }
    }

    pub fn keys(&self) -> impl Iterator<Item = ThreadKey> + use<> {
        (1..=self.threads.len() as u32).map(ThreadKey::host)
    }

    pub fn key_of(&self, tid: u32) -> Option<ThreadKey> {
        self.keys().zip(&self.threads).find(|(_, (own, _))| *own == tid).map(|(key, _)| key)
    }

    pub fn thread<'a>(&'a self, key: ThreadKey, files: &'a Files) -> Option<HostThread<'a>> {
        let &(tid, registers) = self.threads.get((key.0 as usize).checked_sub(1)?)?;
        Some(HostThread { key, tid, registers, loader: &self.loader, files })
    }

    /// The program keeps its first place even if it is missing.
    pub fn code(&self, files: &Files) -> Vec<LoadedCode> {
        let mut code = self.loader.code_with(files, |library| {
            let mut held = files.core().notes.extras.iter().flat_map(|extras| &extras.libraries);
            let held = held.find(|it| it.load_bias == library.bias).map(|it| &it.bytes[..]);
            let served = wavebreak_driver::served_library(&library.path);
            match held.or(served.filter(|bytes| files.core().has_loaded(library.bias, bytes))) {
                Some(bytes) => Some(Contents::HostBytes(bytes.into())),
                None => files.file_of(library).map(Contents::HostFile),
            }
        });
        let mut listed: FxHashSet<_> = code.iter().map(|code| code.load_bias).collect();
        let unlisted = files.libraries().filter(|(_, start)| listed.insert(*start));
        code.extend(unlisted.map(|(path, load_bias)| LoadedCode {
            name: path.display().to_string(),
            contents: Contents::HostFile(path.into()),
            load_bias,
        }));
        code
    }
}

pub(super) struct HostThread<'a> {
    key: ThreadKey,
    tid: u32,
    registers: Registers,
    loader: &'a Loader,
    files: &'a Files,
}

impl Thread for HostThread<'_> {
    fn key(&self) -> ThreadKey {
        self.key
    }

    fn process(&self) -> ProcessKey {
        PROCESS
    }

    fn pc(&self) -> u64 {
        self.registers.pc()
    }

    fn active_lanes(&self) -> LaneMask {
        1
    }

    fn register(&self, register: Register) -> Option<PerLane> {
        self.registers.get(register).map(PerLane::Uniform)
    }

    fn wave(&self) -> Option<Wave> {
        None
    }

    fn host(&self) -> Option<HostIdentity> {
        let notes = &self.files.core().notes;
        let name = notes.extras.as_ref().and_then(|extras| extras.thread_names.get(&self.tid));
        Some(HostIdentity {
            pid: notes.host.pid,
            tid: self.tid,
            pointer: self.registers.general.fs_base,
            name: name.unwrap_or(&notes.host.name).clone(),
        })
    }

    fn thread_local_block(&self, load_bias: u64) -> Option<u64> {
        self.loader.thread_block(self.files, self.registers.general.fs_base, load_bias)
    }

    fn aperture(&self, _: AddressSpace) -> Option<u64> {
        None
    }

    fn read(&self, space: AddressSpace, address: u64, _: usize, out: &mut [u8]) -> bool {
        space == AddressSpace::DEFAULT && Readable::read(self.files, address, out)
    }
}
