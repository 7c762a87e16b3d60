//! The driver's thread: it answers system calls until the job's last process is gone.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Instant;
use std::{fs, io};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, ppoll};
use nix::sys::eventfd::EventFd;
use nix::unistd::Pid;
use wavebreak_kfd::{Command, Request};
use wavebreak_object::{Error, MappedFile, targets};

use super::call::News;
use super::files::{VirtualFiles, file_holding};
use super::{Call, Calls};
use crate::device::{Device, FileId, Machine};
use crate::inventory::has_extension;
use crate::launch::{Keeper, PidFd};
use crate::remote::Remote;
use crate::{Event, Problem};

const CODE_EXTENSIONS: [&str; 5] = ["co", "hsaco", "hipfb", "fatbin", "code"];

pub struct Server {
    machine: Arc<Machine>,
    calls: Calls,
    keeper: Keeper,
    hand_back: Arc<EventFd>,
    files: VirtualFiles,
    /// One for each process that has opened the GPU.
    pub(super) devices: BTreeMap<Pid, Device>,
    /// Of the same processes, unless a tracer tells us of their ends.
    ends: BTreeMap<Pid, PidFd>,
}

impl Server {
    pub fn new(
        machine: Arc<Machine>,
        calls: Calls,
        keeper: Keeper,
        hand_back: Arc<EventFd>,
    ) -> Self {
        let files = VirtualFiles::new(&machine.model);
        let (devices, ends) = Default::default();
        Self { machine, calls, keeper, hand_back, files, devices, ends }
    }

    pub fn run(mut self) {
        let mut exited = false;
        while let Some(status) = self.serve_until_keeper_speaks() {
            exited = true;
            self.machine.announce(Event::Exited(status));
        }
        let machine = self.machine.clone();
        drop(self);
        if !exited {
            // Someone killed the keeper, and the program dies with its parent.
            machine.announce(Event::Exited(ExitStatus::from_raw(libc::SIGKILL)));
        }
        machine.announce(Event::Ended);
    }

    fn serve_until_keeper_speaks(&mut self) -> Option<ExitStatus> {
        loop {
            let [calls, keeper, hand_back] = self.sleep();
            if calls.contains(PollFlags::POLLIN) {
                match self.calls.receive() {
                    Some(News::Call(call)) => self.answer(call),
                    Some(News::Ended(thread)) => self.forget(thread),
                    None => {}
                }
            } else if calls.contains(PollFlags::POLLHUP) {
                // No process is left, and the keeper is about to say so.
                return self.keeper.receive();
            }
            if !hand_back.is_empty() && self.hand_back.read().is_ok() {
                self.devices.values().for_each(|device| device.events().hand_back_waits());
            }
            if !keeper.is_empty() {
                return self.keeper.receive();
            }
        }
    }

    /// Waits for something to do, seeing to overdue waits and ended processes on the way.
    fn sleep(&mut self) -> [PollFlags; 3] {
        let next = self.devices.values_mut().filter_map(Device::end_due_calls).min();
        let timeout = next.map(|next| next.saturating_duration_since(Instant::now()).into());
        let mut watched: Vec<_> =
            [self.calls.as_fd(), self.keeper.socket().as_fd(), self.hand_back.as_fd()]
                .into_iter()
                .chain(self.ends.values().map(PidFd::as_fd))
                .map(|file| PollFd::new(file, PollFlags::POLLIN))
                .collect();
        // An interruption leaves nothing ready, and we come round again.
        let _ = ppoll(&mut watched, timeout, None);
        let ready: Vec<_> =
            watched.iter().map(|file| file.revents().unwrap_or(PollFlags::empty())).collect();
        let ended = self.ends.keys().zip(&ready[3..]).filter(|(_, flags)| !flags.is_empty());
        for pid in ended.map(|(&pid, _)| pid).collect::<Vec<_>>() {
            self.forget(pid);
        }
        [ready[0], ready[1], ready[2]]
    }

    fn answer(&mut self, call: Call) {
        let [first, second, third, ..] = call.arguments;
        match call.number {
            libc::SYS_ioctl => self.ioctl(call, first as i32),
            libc::SYS_pwrite64 => self.write_to_process(call),
            libc::SYS_open => self.open(call, first, second),
            libc::SYS_openat => self.open(call, second, third),
            // Its flags come first in a structure.
            libc::SYS_openat2 => match call.memory().read_pod(third) {
                Ok(flags) => self.open(call, second, flags),
                Err(_) => call.pass_through(),
            },
            // A filter of the program's own has asked for a tracer, and gets what it would without one.
            _ => call.finish(Err(Errno::ENOSYS)),
        }
    }

    fn ioctl(&mut self, call: Call, descriptor: i32) {
        let (id, request) =
            (FileId::of_descriptor(call.thread, descriptor), Request(call.arguments[1] as u32));
        let is_debug_call =
            (request.kind(), request.number()) == (Request::KFD_TYPE, Command::DebugTrap as u8);
        let is_meant = |device: &Device| match id == Some(self.machine.backing.id()) {
            true => device.process().has_thread(call.thread),
            false => id == Some(device.file_id()),
        };
        match self.devices.iter_mut().find(|(_, device)| is_meant(device)) {
            Some((&caller, device))
                if is_debug_call && device.process().has_thread(call.thread) =>
            {
                self.debug_call(call, caller)
            }
            Some((_, device)) => device.ioctl(call),
            None => call.pass_through(),
        }
    }

    fn open(&mut self, call: Call, path_address: u64, flags: u64) {
        // We hear nothing of an `exec`, but the new program soon opens something.
        self.forget_if_replaced(call.thread);
        let Ok(path) = call.memory().read_string(path_address, libc::PATH_MAX as usize) else {
            return call.pass_through();
        };
        let path = PathBuf::from(OsString::from_vec(path));
        let opened = if path == Path::new(wavebreak_kfd::DEVICE_PATH) {
            self.open_device(call.thread)
        } else if self.machine.model.has_render_node(&path) {
            self.open_device(call.thread).and_then(|_| self.machine.backing.file().try_clone())
        } else if let Some(opened) = self.files.open(&path) {
            opened
        } else if let Some(text) = self.own_memory_map(&path, call.thread) {
            file_holding(&text)
        } else {
            self.look_at(path, call.memory());
            return call.pass_through();
        };
        match opened {
            Ok(file) => call.finish_with_file(file.as_fd(), flags as i32 & libc::O_CLOEXEC != 0),
            Err(error) => {
                if error.kind() != io::ErrorKind::NotFound && call.is_waiting() {
                    let cause = error.to_string();
                    self.machine.report(Problem::System { action: "open a file", cause });
                }
                call.finish(Err(error.raw_os_error().map_or(Errno::EIO, Errno::from_raw)));
            }
        }
    }

    fn own_memory_map(&self, path: &Path, thread: Pid) -> Option<Vec<u8>> {
        (path == "/proc/self/maps").then_some(())?;
        self.devices.get(&status_id(thread, "Tgid").ok()?)?.renamed_memory_map()
    }

    /// Sees to a real file that is about to be read.
    fn look_at(&self, path: PathBuf, reader: Remote) {
        if self.machine.inventory.capture_source(&path, reader) {
            self.machine.announce(Event::SourceCaptured(path));
        } else if let Some(cause) = damage(&path, reader) {
            self.machine.report(Problem::DamagedCode { path, cause: cause.to_string() });
        }
    }

    pub(super) fn open_device(&mut self, thread: Pid) -> io::Result<fs::File> {
        let pid = status_id(thread, "Tgid")?;
        self.forget_if_replaced(pid);
        if !self.devices.contains_key(&pid) {
            if let Calls::Notified(_) = self.calls {
                self.ends.insert(pid, PidFd::open(pid)?);
            }
            self.devices.insert(pid, Device::new(pid, self.machine.clone())?);
        }
        self.devices[&pid].file().try_clone()
    }

    pub(super) fn forget_if_replaced(&mut self, pid: Pid) {
        if self.devices.get(&pid).is_some_and(|device| !device.process().is_alive()) {
            self.forget(pid);
        }
    }

    /// Lets go of a process, and of those that it was debugging.
    fn forget(&mut self, pid: Pid) {
        self.devices.remove(&pid);
        self.ends.remove(&pid);
        let debugged = self.devices.values_mut().filter(|device| device.debugger() == Some(pid));
        debugged.for_each(Device::end_debugging);
    }
}

/// What is wrong with a file of GPU code. Runtimes crash on a truncated one without a word.
fn damage(path: &Path, reader: Remote) -> Option<Error> {
    let path = has_extension(path, &CODE_EXTENSIONS).then(|| reader.resolve(path))?;
    let error = targets(&MappedFile::open(&path).ok()?).err();
    // What is merely too new for us may suit the runtime.
    error.filter(|error| !matches!(error, Error::ObjectVersion(_) | Error::Compression { .. }))
}

/// A field of a thread's status that names a process or a thread.
pub(super) fn status_id(thread: Pid, field: &str) -> io::Result<Pid> {
    let status = fs::read(format!("/proc/{thread}/status"))?;
    let status = String::from_utf8_lossy(&status);
    let value = |line: &str| line.strip_prefix(field)?.strip_prefix(':')?.trim().parse().ok();
    status.lines().find_map(value).map(Pid::from_raw).ok_or(Errno::ESRCH.into())
}
