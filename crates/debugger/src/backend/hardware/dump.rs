//! A core of a process on a real GPU.

use std::path::Path;

use wavebreak_corefile::notes::CoreState;
use wavebreak_hardware::{Carrier, CodeFiles, Process, WaveId};

use super::halted::HaltedGpus;
use super::{WaveThread, devices, failure_of};
use crate::backend::host::dump_untraced;
use crate::backend::{
    Contents, Dump, Halted, Highlight, LoadedCode, ProcessKey, Thread, ThreadKey,
};
use crate::error::{Error, Result};

/// To be called before the process's memory is looked at, as it touches some.
fn save_waves(process: &mut Process) -> Result<CoreState> {
    process.snapshot().map_err(|cause| Error::Backend(cause.into()))
}

/// Gives the process's code objects, which are yet to be added.
fn add_gpu(
    dump: &mut Dump,
    state: CoreState,
    process: &Process,
    files: &CodeFiles,
) -> Vec<LoadedCode> {
    let dispatches = devices::dispatches(process, ProcessKey(0));
    dump.add_gpu(state, devices::agents(process), devices::queues(process), dispatches);
    let code = files.iter().map(|(object, bytes)| LoadedCode {
        name: object.uri.clone(),
        contents: Contents::Gpu(bytes.clone()),
        load_bias: object.load_bias,
    });
    code.collect()
}

/// For a process that is not being debugged. Its core will open in `wave`, if one is given.
pub(crate) fn write_core(
    (pid, process, files): (u32, &mut Process, &CodeFiles),
    escort: Option<&Carrier>,
    wave: Option<WaveId>,
    is_void: &dyn Fn(u64) -> bool,
    path: &Path,
) -> Result<()> {
    let (state, process) = (save_waves(process)?, &*process);
    let thread = wave.and_then(|id| WaveThread::new(process, id, ProcessKey(0)));
    let highlight = thread.as_ref().map(|thread| {
        let has_failed = !thread.saved().stop_reasons().is_empty();
        let failure = has_failed.then(|| failure_of(thread, is_void));
        let lanes = failure.as_ref().map_or(thread.active_lanes(), |failure| failure.lanes);
        Highlight::of_wave(thread, lanes, failure.map(|failure| failure.cause.into()))
    });
    dump_untraced(pid as i32, escort, |mut dump| {
        let code = add_gpu(&mut dump, state, process, files);
        dump.add_code(code, |_, _| None);
        dump.write(path, highlight, || false)
    })
}

impl HaltedGpus<'_> {
    pub(super) fn dump_process_of(&self, key: ThreadKey) -> Result<Dump> {
        let host = self.thread(key).ok_or(Error::NoThread)?.host();
        let session = &mut *self.session.write();
        let pid = host.map(|host| host.pid).or_else(|| Some(session.owner_of(key)?.pid));
        let pid = pid.ok_or(Error::NoThread)?;
        let dump_host = || self.tracer.dump(pid as i32).map_err(Error::UnreadableProcess);
        let Some(debuggee) = session.debuggees.values_mut().find(|it| it.pid == pid) else {
            return dump_host();
        };
        let (state, mut dump) = (save_waves(&mut debuggee.process)?, dump_host()?);
        let code = add_gpu(&mut dump, state, &debuggee.process, &debuggee.code);
        dump.add_code(code, |path, md5| self.sources.find(path, md5));
        // This memory reads as it was before we planted breakpoints in it.
        let memory = debuggee.process.memory();
        let planted =
            session.context.breakpoints.iter().flat_map(|all| all.addresses(debuggee.key));
        dump.restore(planted.filter_map(|at| Some((at, memory.read_pod(at).ok()?))).collect());
        Ok(dump)
    }
}
