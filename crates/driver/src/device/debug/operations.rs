//! The operations of the debug call, on the process that it names.

use std::fs::File;

use bytemuck::Pod;
use nix::errno::Errno;
use nix::unistd::Pid;
use wavebreak_kfd::Exceptions;
use wavebreak_kfd::debug::{
    Enable, GetDeviceSnapshot, GetQueueSnapshot, Operation, QueryEvent, QueryExceptionInfo,
    ResumeQueues, RuntimeInfo, SendRuntimeEvent, SetExceptionsEnabled, SuspendQueues, Trap,
};

use super::exceptions::{Session, Source};
use crate::device::Device;
use crate::device::model;
use crate::remote::Remote;

/// Who makes a debug call.
pub struct Debugger<'a> {
    pub pid: Pid,
    pub memory: Remote,
    /// Copies one of its descriptors. It gives none for one that must not be written to.
    pub file: &'a dyn Fn(u32) -> nix::Result<Option<File>>,
}

impl Device {
    pub fn debugger(&self) -> Option<Pid> {
        self.queues.debugging().debugger()
    }

    /// Gives the call's value. The caller has been found to have the right.
    pub fn debug(&mut self, debugger: &Debugger, trap: &mut Trap) -> nix::Result<usize> {
        let operation = *Operation::ALL.get(trap.operation as usize).ok_or(Errno::EINVAL)?;
        if operation != Operation::Enable && self.debugger().is_none() {
            return Err(Errno::EINVAL);
        }
        if operation.needs_runtime() && self.process.runtime().state != RuntimeInfo::ENABLED {
            return Err(Errno::EPERM);
        }
        let caller = debugger.memory;
        self.has_debugged_itself |= debugger.pid.as_raw() == self.process.pid();
        match operation {
            Operation::Enable => self.start_debugging(debugger, trap.arguments())?,
            Operation::Disable => self.end_debugging(),
            Operation::SendRuntimeEvent => self.send_to_runtime(*trap.arguments())?,
            Operation::SetExceptionsEnabled => {
                let SetExceptionsEnabled { exceptions } = *trap.arguments();
                self.queues.debugging().subscribe(exceptions);
            }
            Operation::SetLaunchOverride => self.set_launch_traps(trap.arguments())?,
            Operation::SetLaunchMode => self.set_launch_mode(*trap.arguments())?,
            Operation::SuspendQueues => {
                let SuspendQueues { clear, ids_address, queues, .. } = *trap.arguments();
                return with_ids(caller, ids_address, queues, |ids| {
                    self.queues.suspend(ids, clear)
                });
            }
            Operation::ResumeQueues => {
                return match *trap.arguments() {
                    ResumeQueues { ids_address: 0, .. } => Ok(self.queues.resume_all()),
                    ResumeQueues { ids_address, queues, .. } => {
                        with_ids(caller, ids_address, queues, |ids| self.queues.resume(ids))
                    }
                };
            }
            Operation::SetAddressWatch => self.set_watch(trap.arguments())?,
            Operation::ClearAddressWatch => self.clear_watch(*trap.arguments())?,
            Operation::SetFlags => self.set_flags(trap.arguments())?,
            Operation::QueryEvent => self.query_event(trap.arguments())?,
            Operation::QueryExceptionInfo => self.query_exception(caller, trap.arguments())?,
            Operation::GetQueueSnapshot => {
                self.snapshot_queues(caller, &mut trap.arguments::<GetQueueSnapshot>().0)?
            }
            Operation::GetDeviceSnapshot => {
                self.snapshot_device(caller, &mut trap.arguments::<GetDeviceSnapshot>().0)?
            }
        }
        Ok(0)
    }

    fn start_debugging(&mut self, debugger: &Debugger, request: &mut Enable) -> nix::Result<()> {
        if self.debugger().is_some() {
            return Err(Errno::EALREADY);
        }
        let notifier = (debugger.file)(request.notifier)?;
        let (address, size) = (request.runtime_info_address, &mut request.runtime_info_size);
        copy_out(debugger.memory, address, size, &self.process.runtime())?;
        self.queues.debugging().session = Some(Session {
            debugger: debugger.pid,
            notifier,
            subscribed: request.exceptions,
            flags: 0,
        });
        self.process.set_has_debugger(debugger.pid.as_raw() != self.process.pid());
        self.set_debugged(true);
        Ok(())
    }

    /// Waves that the debugger has halted stay halted.
    pub fn end_debugging(&mut self) {
        self.set_debugged(false);
        self.queues.debugging().end_session();
        self.process.set_has_debugger(false);
        self.withdraw_wishes();
    }

    fn set_debugged(&self, is_debugged: bool) {
        let space = self.process.space();
        space.change_trap_settings(|settings| settings.is_debugged = is_debugged);
        // That decides what `s_trap 3` does, and the debugger may have taken its breakpoints out.
        space.code_changed();
    }

    fn send_to_runtime(&mut self, request: SendRuntimeEvent) -> nix::Result<()> {
        let SendRuntimeEvent { exceptions, gpu_id, queue_id } = request;
        if exceptions.contains(Exceptions::DEVICE_MEMORY_VIOLATION) {
            let gpu = usize::from(self.debugged_gpu(gpu_id)?);
            let fault = self.queues.debugging().page_faults[gpu].unwrap_or_default();
            self.queues.evict_for(fault);
        }
        if exceptions.contains(Exceptions::PROCESS_RUNTIME) {
            self.runtime_wait.releases += 1;
        }
        let rest = exceptions - Exceptions::DEVICE_MEMORY_VIOLATION - Exceptions::PROCESS_RUNTIME;
        if !rest.is_empty() {
            self.queues.tell_runtime(queue_id, rest);
        }
        Ok(())
    }

    fn query_event(&self, request: &mut QueryEvent) -> nix::Result<()> {
        let clear = std::mem::take(request).exceptions;
        let (source, exceptions) = self.queues.debugging().take_next(clear)?;
        let (gpu_id, queue_id) = match source {
            Source::Queue(id) => (self.queues.gpu_of(id).map_or(0, model::gpu_id), id),
            Source::Device(gpu) => (model::gpu_id(gpu), 0),
            Source::Process => (0, 0),
        };
        *request = QueryEvent { exceptions, gpu_id, queue_id };
        Ok(())
    }

    fn query_exception(&self, caller: Remote, request: &mut QueryExceptionInfo) -> nix::Result<()> {
        let exception = Exceptions::from_code(request.exception_code);
        let source = match exception {
            _ if request.info_address == 0 => None,
            _ if exception.intersects(Exceptions::OF_QUEUE) => {
                Some(Source::Queue(request.source_id))
            }
            _ if exception.intersects(Exceptions::OF_PROCESS) => Some(Source::Process),
            _ if exception.intersects(Exceptions::OF_DEVICE) => {
                self.debugged_gpu(request.source_id).ok().map(Source::Device)
            }
            _ => None,
        };
        let source = source.ok_or(Errno::EINVAL)?;
        let mut debugging = self.queues.debugging();
        if !debugging.take(source, Exceptions::empty()).ok_or(Errno::EINVAL)?.contains(exception) {
            return Err(Errno::ENODATA);
        }
        let (address, size) = (request.info_address, &mut request.info_size);
        match (exception, source) {
            (Exceptions::DEVICE_MEMORY_VIOLATION, Source::Device(gpu))
                if let Some(fault) = debugging.page_faults[usize::from(gpu)] =>
            {
                copy_out(caller, address, size, &fault)?;
                debugging.page_faults[usize::from(gpu)].take_if(|_| request.clear != 0);
            }
            (Exceptions::PROCESS_RUNTIME, _) => {
                copy_out(caller, address, size, &self.process.runtime())?
            }
            _ => *size = 0,
        }
        if request.clear != 0 {
            debugging.take(source, exception);
        }
        Ok(())
    }

    pub(super) fn debugged_gpu(&self, id: u32) -> nix::Result<u8> {
        self.machine.model.gpu_with_id(id).map_err(|_| Errno::ENODEV)
    }
}

/// Writes as much of a value as the caller has room for, and gives back its whole size.
fn copy_out<T: Pod>(caller: Remote, address: u64, size: &mut u32, value: &T) -> nix::Result<()> {
    let room = std::mem::replace(size, size_of::<T>() as u32);
    caller.write(address, &bytemuck::bytes_of(value)[..size_of::<T>().min(room as usize)])
}

/// Copies an array of queue ids in and out around `serve`, which marks those that it refuses.
fn with_ids(
    caller: Remote,
    address: u64,
    count: u32,
    serve: impl FnOnce(&mut [u32]) -> usize,
) -> nix::Result<usize> {
    if count as usize > crate::device::backing::DOORBELL_COUNT || address == 0 && count > 0 {
        return Err(Errno::EINVAL);
    }
    let mut ids = vec![0u32; count as usize];
    caller.read(address, bytemuck::cast_slice_mut(&mut ids))?;
    let served = serve(&mut ids);
    // The kernel, too, has done the work by now, and does not fail the call.
    let _ = caller.write(address, bytemuck::cast_slice(&ids));
    Ok(served)
}
