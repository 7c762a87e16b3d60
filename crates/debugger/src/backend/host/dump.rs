//! The host's half of a core, from a process that is stopped.

use std::io;
use std::path::Path;

use wavebreak_corefile::live::Process;
use wavebreak_corefile::notes::own::{CodeObject, Extras};
use wavebreak_corefile::notes::{HostThread, Notes};
use wavebreak_hardware::Carrier;
use wavebreak_object::MappedFile;

use super::Tracer;
use super::holding::while_held;
use super::loader::Loader;
use super::memory::Memory;
use super::ptrace::Tid;
use super::readable::Readable;
use super::registers::Registers;
use super::thread::name_of;
use crate::backend::{Contents, Dump, LoadedCode};
use crate::error::{Error, Result};

/// Our probe is one, and a wait for the GPU cannot be unwound without it.
fn libraries_without_files(tid: Tid, memory: &Memory) -> Vec<CodeObject> {
    let by_descriptor = |path: &Path, load_bias| {
        let rest = path.strip_prefix("/proc").ok()?;
        let own = rest.strip_prefix("self").map(|rest| Path::new(&tid.to_string()).join(rest));
        let file =
            MappedFile::open(&Path::new("/proc").join(own.as_deref().unwrap_or(rest))).ok()?;
        // The descriptor may have been closed and used again.
        let start: [u8; 1024] = memory.bytes(load_bias)?;
        file.starts_with(&start).then(|| file.to_vec())
    };
    let note = |LoadedCode { name, contents, load_bias }| {
        let bytes = match contents {
            Contents::HostFile(path) => by_descriptor(&path, load_bias)?,
            Contents::HostBytes(bytes) | Contents::Gpu(bytes) => bytes.to_vec(),
        };
        Some(CodeObject { uri: name, load_bias, bytes })
    };
    Loader::inspect(tid)
        .iter()
        .flat_map(|loader| loader.code(memory, tid))
        .filter_map(note)
        .collect()
}

fn describe(pid: Tid, threads: Vec<(Tid, Registers)>, memory: Memory) -> io::Result<Dump> {
    let process =
        Process::open(threads.first().ok_or(io::Error::from_raw_os_error(libc::ESRCH))?.0 as u32)?;
    let note = |&(tid, registers): &(Tid, Registers)| {
        let (general, float) = registers.for_core();
        HostThread { tid: tid as u32, signal: 0, general, float }
    };
    let host = process.describe(pid as u32, threads.iter().map(note).collect())?;
    let extras = Extras {
        thread_names: threads.iter().map(|(tid, _)| (*tid as u32, name_of(*tid))).collect(),
        checksums: wavebreak_corefile::checksums(&host.files),
        libraries: libraries_without_files(threads[0].0, &memory),
        ..Extras::default()
    };
    let always_mapped = host.program_headers().unwrap_or(0);
    let read = move |address, out: &mut [u8]| match memory.read_some(address, out) {
        length if length == out.len() || memory.word(always_mapped).is_some() => Ok(length),
        _ => Err(io::Error::other("the program has ended")),
    };
    Ok(Dump::new(Notes::new(host, None, extras), process.segments(0..u64::MAX)?, Box::new(read)))
}

impl Tracer {
    pub fn dump(&self, pid: Tid) -> io::Result<Dump> {
        self.come_to_rest();
        let tracees = self.tracees.lock();
        let mut own: Vec<_> = tracees.threads.values().filter(|thread| thread.pid == pid).collect();
        own.sort_by_key(|thread| thread.key);
        let memory = match own.iter().find_map(|thread| Some((thread.space.as_ref()?, thread.tid)))
        {
            // A copy, which reads what our breakpoints have replaced.
            Some((space, tid)) => space.memory.forked(tid)?,
            None => Memory::open(pid)?,
        };
        describe(pid, own.iter().map(|thread| (thread.tid, thread.registers)).collect(), memory)
    }
}

/// For a process that is not being debugged. It keeps still until `write` returns.
pub(in crate::backend) fn dump_untraced(
    pid: Tid,
    escort: Option<&Carrier>,
    write: impl FnOnce(Dump) -> Result<()>,
) -> Result<()> {
    let dump = |threads| describe(pid, threads, Memory::open(pid)?);
    let written =
        while_held(pid, escort, |threads| write(dump(threads).map_err(Error::UnreadableProcess)?));
    written.map_err(Error::UnreadableProcess)?
}
