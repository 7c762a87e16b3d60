//! A debugger's system calls, which unlike all others are about a process other than the caller.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;

use nix::errno::Errno;
use nix::unistd::Pid;
use wavebreak_kfd::Request;
use wavebreak_kfd::debug::{Operation, Trap};

use super::Call;
use super::server::{Server, status_id};
use crate::device::{Debugger, FileId};
use crate::launch::PidFd;

impl Server {
    /// As in the kernel, the arguments are copied back even if the call fails.
    pub(super) fn debug_call(&mut self, call: Call, caller: Pid) {
        let (request, address) = (Request(call.arguments[1] as u32), call.arguments[2]);
        let size = request.size().min(size_of::<Trap>());
        let mut trap = Trap::default();
        let read = call.memory().read(address, &mut bytemuck::bytes_of_mut(&mut trap)[..size]);
        let result = read.and_then(|()| {
            let result = self.debug(&call, caller, &mut trap);
            call.memory().write(address, &bytemuck::bytes_of(&trap)[..size]).and(result)
        });
        call.finish_with_value(result);
    }

    /// Runtimes map VRAM with no access for the host. Linux's driver lets a debugger write to it
    /// through `/proc/PID/mem` all the same, which Linux refuses for our ordinary file.
    pub(super) fn write_to_process(&self, call: Call) {
        let [descriptor, source, length, address, ..] = call.arguments;
        let target =
            memory_file_of(call.thread, descriptor as i32).and_then(|it| self.process_of(it));
        let device = target.and_then(|target| self.devices.get(&target));
        match device.and_then(|device| device.write_vram(address, call.memory(), source, length)) {
            Some(written) => call.finish_with_value(written),
            None => call.pass_through(),
        }
    }

    fn process_of(&self, thread: Pid) -> Option<Pid> {
        if self.devices.contains_key(&thread) {
            Some(thread)
        } else {
            status_id(thread, "Tgid").ok()
        }
    }

    fn debug(&mut self, call: &Call, caller: Pid, trap: &mut Trap) -> nix::Result<usize> {
        let target = self.process_of(Pid::from_raw(trap.pid as i32)).ok_or(Errno::ESRCH)?;
        self.forget_if_replaced(target);
        let is_tracer = || status_id(target, "TracerPid").is_ok_and(|tracer| tracer == call.thread);
        match self.devices.get(&target) {
            Some(device) if target == caller || device.debugger() == Some(caller) => {}
            Some(_) if is_tracer() => {}
            Some(_) => return Err(Errno::EPERM),
            // A debugger may come before its program has opened the GPU.
            None if trap.operation == Operation::Enable as u32 && is_tracer() => {
                self.open_device(target).map_err(|_| Errno::ESRCH)?;
            }
            None => return Err(Errno::ESRCH),
        }
        let own_device = self.devices.get(&caller).map(|device| device.file_id());
        let file = |descriptor: u32| match FileId::of_descriptor(call.thread, descriptor as i32) {
            None => Err(Errno::EBADF),
            // ROCr, which wants no events, names `/dev/kfd`. A write to ours would ring a doorbell.
            id if id == own_device => Ok(None),
            _ => PidFd::open(caller)?.copy_descriptor(descriptor as i32).map(File::from).map(Some),
        };
        let debugger = Debugger { pid: caller, memory: call.memory(), file: &file };
        self.devices.get_mut(&target).ok_or(Errno::ESRCH)?.debug(&debugger, trap)
    }
}

/// The thread whose memory a descriptor is open to write to, if it is such a one.
fn memory_file_of(holder: Pid, descriptor: i32) -> Option<Pid> {
    let link = format!("/proc/{holder}/fd/{descriptor}");
    fs::symlink_metadata(&link).ok().filter(|link| link.mode() & libc::S_IWUSR != 0)?;
    let path = fs::read_link(link).ok()?;
    let (_, below) = path.to_str()?.strip_suffix("/mem")?.rsplit_once("/proc/")?;
    below.split('/').next()?.parse().ok().map(Pid::from_raw)
}
