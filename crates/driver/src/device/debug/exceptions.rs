//! The exceptions that wait for a debugger, and how it is told of them.

use std::fs::File;
use std::io::Write;
use std::os::fd::AsFd;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::unistd::Pid;
use wavebreak_gpu::{Devices, MAX_GPUS};
use wavebreak_kfd::Exceptions;
use wavebreak_kfd::event::MemoryException;

/// What an exception is of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Queue(u32),
    Device(u8),
    Process,
}

pub(super) struct Session {
    pub debugger: Pid,
    pub notifier: Option<File>,
    pub subscribed: Exceptions,
    pub flags: u32,
}

impl Session {
    /// A debugger that lets its pipe fill has been told already.
    fn notify(&self) {
        if let Some(mut notifier) = self.notifier.as_ref()
            && poll(&mut [PollFd::new(notifier.as_fd(), PollFlags::POLLOUT)], PollTimeout::ZERO)
                == Ok(1)
        {
            let _ = notifier.write(b".");
        }
    }
}

/// What the driver's thread and the GPU's workers share of one process's debugging.
pub struct Debugging {
    pub(super) session: Option<Session>,
    /// In the order in which a debugger finds them: the newest queue first, and the process last.
    raised: Vec<(Source, Exceptions)>,
    /// Each GPU's first page fault that the debugger has not cleared.
    pub(super) page_faults: [Option<MemoryException>; MAX_GPUS],
}

impl Debugging {
    pub fn new(devices: Devices) -> Self {
        let sources = devices.indices().map(Source::Device).chain([Source::Process]);
        let raised = sources.map(|source| (source, Exceptions::empty())).collect();
        Self { session: None, raised, page_faults: Default::default() }
    }

    pub fn debugger(&self) -> Option<Pid> {
        self.session.as_ref().map(|session| session.debugger)
    }

    pub fn add_queue(&mut self, id: u32) {
        self.raised.insert(0, (Source::Queue(id), Exceptions::QUEUE_NEW));
        self.raise(Source::Queue(id), Exceptions::QUEUE_NEW);
    }

    pub fn remove_queue(&mut self, id: u32, gpu: u8) {
        self.raised.retain(|(source, _)| *source != Source::Queue(id));
        self.raise(Source::Device(gpu), Exceptions::DEVICE_QUEUE_DELETE);
    }

    /// Returns whether a debugger has subscribed to them. If none has, they are the runtime's.
    pub fn raise(&mut self, source: Source, exceptions: Exceptions) -> bool {
        let Some(session) = &self.session else { return false };
        let raised = self.raised.iter_mut().filter(|(own, _)| *own == source);
        raised.for_each(|(_, raised)| *raised |= exceptions);
        let is_subscribed = session.subscribed.intersects(exceptions);
        if is_subscribed {
            session.notify();
        }
        is_subscribed
    }

    pub fn raise_page_fault(&mut self, gpu: u8, fault: MemoryException) -> bool {
        if self.session.is_some() {
            self.page_faults[usize::from(gpu)].get_or_insert(fault);
        }
        self.raise(Source::Device(gpu), Exceptions::DEVICE_MEMORY_VIOLATION)
    }

    /// Gives those that were raised before it cleared any. None if there is no such source.
    pub fn take(&mut self, source: Source, clear: Exceptions) -> Option<Exceptions> {
        let (_, raised) = self.raised.iter_mut().find(|(own, _)| *own == source)?;
        Some(std::mem::replace(raised, *raised - clear))
    }

    pub(super) fn take_next(&mut self, clear: Exceptions) -> nix::Result<(Source, Exceptions)> {
        let source = self.next_subscribed().ok_or(Errno::EAGAIN)?;
        Ok((source, self.take(source, clear).unwrap_or_default()))
    }

    fn next_subscribed(&self) -> Option<Source> {
        let subscribed = self.session.as_ref()?.subscribed;
        self.raised.iter().find(|(_, raised)| raised.intersects(subscribed)).map(|entry| entry.0)
    }

    pub(super) fn subscribe(&mut self, exceptions: Exceptions) {
        self.session.iter_mut().for_each(|session| session.subscribed = exceptions);
        if self.next_subscribed().is_some() {
            self.session.iter().for_each(Session::notify);
        }
    }

    pub(super) fn end_session(&mut self) {
        (self.session, self.page_faults) = Default::default();
        self.raised.iter_mut().for_each(|(_, raised)| *raised = Exceptions::empty());
    }
}
