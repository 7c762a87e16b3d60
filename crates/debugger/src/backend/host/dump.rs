//! The host's half of a core, from a process that is stopped.

use std::io;

use wavebreak_corefile::live::Process;
use wavebreak_corefile::notes::own::Extras;
use wavebreak_corefile::notes::{HostThread, Notes};

use super::Tracer;
use super::memory::Memory;
use super::ptrace::Tid;
use super::readable::Readable;
use super::registers::Registers;
use super::thread::name_of;
use crate::backend::Dump;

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
    /// Of a process that it does not trace, only the place where each waiting thread waits is known.
    pub fn dump(&self, pid: Tid) -> io::Result<Dump> {
        self.come_to_rest();
        let tracees = self.tracees.lock();
        let mut own: Vec<_> = tracees.threads.values().filter(|thread| thread.pid == pid).collect();
        own.sort_by_key(|thread| thread.key);
        let mut threads: Vec<_> = own.iter().map(|thread| (thread.tid, thread.registers)).collect();
        if let Some(space) = own.iter().find_map(|thread| thread.space.as_ref()) {
            // A copy, which reads what our breakpoints have replaced.
            let memory = space.memory.forked(threads[0].0)?;
            return describe(pid, threads, memory);
        }
        if threads.is_empty() {
            let tasks = std::fs::read_dir(format!("/proc/{pid}/task"))?.flatten();
            let tids = tasks.filter_map(|task| task.file_name().to_str()?.parse().ok());
            threads.extend(tids.map(|tid| (tid, Registers::of_blocked_thread(tid))));
        }
        describe(pid, threads, Memory::open(pid)?)
    }
}
