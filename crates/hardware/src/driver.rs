//! What the kernel's driver knows of a process, live or as a core file recorded it.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::sync::mpsc::channel;

use bytemuck::Pod;
use nix::errno::Errno;
use wavebreak_kfd::core_state::CoreState;
use wavebreak_kfd::debug::{
    Arguments, DeviceEntry, Enable, GetDeviceSnapshot, GetQueueSnapshot, QUEUE_ERROR,
    QUEUE_INVALID, QueryEvent, QueryExceptionInfo, QueueEntry, ResumeQueues, RuntimeInfo, Snapshot,
    SuspendQueues, Trap,
};
use wavebreak_kfd::process::Version;
use wavebreak_kfd::{Command, DEVICE_PATH, Exceptions, Request};

use crate::{Error, Result};

pub trait Driver: Send + Sync {
    /// Major and minor.
    fn version(&self) -> [u32; 2];
    /// Starts debugging. From then on a live driver writes to `notifier` when it has news.
    fn enable(&mut self, notifier: BorrowedFd) -> Result<RuntimeInfo>;
    fn devices(&mut self) -> Result<Vec<DeviceEntry>>;
    /// A live driver marks each queue as new the first time.
    fn queues(&mut self) -> Result<Vec<QueueEntry>>;

    /// Without one, queues count as suspended and waves as stopped, and nothing is written to them.
    fn live(&self) -> Option<&Kfd> {
        None
    }
}

impl Driver for CoreState {
    fn version(&self) -> [u32; 2] {
        [self.version.major, self.version.minor]
    }

    fn enable(&mut self, _: BorrowedFd) -> Result<RuntimeInfo> {
        Ok(self.runtime)
    }

    fn devices(&mut self) -> Result<Vec<DeviceEntry>> {
        Ok(self.devices.clone())
    }

    fn queues(&mut self) -> Result<Vec<QueueEntry>> {
        Ok(self.queues.clone())
    }
}

/// Runs a call on some thread of its choice, or drops it.
pub type Carrier = Box<dyn Fn(Box<dyn FnOnce() + Send>) + Send + Sync>;

/// The kernel's driver, asked about one process.
pub struct Kfd {
    device: File,
    pid: u32,
    version: [u32; 2],
    carrier: Carrier,
}

/// A snapshot's first try has room for this many entries.
const USUAL_ENTRIES: usize = 32;

impl Kfd {
    /// For our own process, or one that the thread which makes all the calls is tracing.
    pub fn open(pid: u32) -> Result<Self> {
        Self::open_with(pid, Box::new(|call| call()))
    }

    /// Linux answers only the very thread that traces the process, so `carrier` takes calls there.
    pub fn open_with(pid: u32, carrier: Carrier) -> Result<Self> {
        let device = File::options().read(true).write(true).open(DEVICE_PATH);
        let (device, mut version) = (device.map_err(Error::NoDriver)?, Version::default());
        let request = Request::for_output(Command::GetVersion, size_of_val(&version));
        // SAFETY: the request writes a `Version`.
        if unsafe { libc::ioctl(device.as_raw_fd(), request.0.into(), &mut version) } != 0 {
            return Err(Error::NoDriver(io::Error::last_os_error()));
        }
        Ok(Self { device, pid, version: [version.major, version.minor], carrier })
    }

    /// Gives the arguments as the driver left them. Any address in them must be that of a buffer
    /// which the caller holds, of the size that they state.
    pub(crate) fn call<T: Arguments>(&self, arguments: T) -> Result<T> {
        let (mut trap, device) = (Trap::new(self.pid, arguments), self.device.as_raw_fd());
        let request = Request::for_input_and_output(Command::DebugTrap, size_of::<Trap>());
        let (sender, answer) = channel();
        (self.carrier)(Box::new(move || {
            let result = loop {
                // SAFETY: the device and the buffers are the caller's, which waits for the answer.
                match Errno::result(unsafe { libc::ioctl(device, request.0.into(), &mut trap) }) {
                    Err(Errno::EINTR) => {}
                    result => break result,
                }
            };
            let _ = sender.send(result.and(Ok(trap)));
        }));
        match answer.recv() {
            Ok(Ok(mut trap)) => Ok(*trap.arguments()),
            Ok(Err(Errno::ESRCH)) | Err(_) => Err(Error::Exited),
            Ok(Err(Errno::EALREADY)) => Err(Error::AlreadyDebugged),
            Ok(Err(errno)) => Err(Error::Driver(T::OPERATION, errno)),
        }
    }

    /// `ask` gives the number of entries that exist.
    fn snapshot<E: Pod>(
        clear: Exceptions,
        ask: impl Fn(Snapshot) -> Result<u32>,
    ) -> Result<Vec<Vec<E>>> {
        let (mut tries, mut room) = (Vec::new(), USUAL_ENTRIES);
        loop {
            let mut entries = vec![E::zeroed(); room];
            let count = ask(Snapshot {
                clear,
                entries_address: entries.as_mut_ptr() as u64,
                entries: room as u32,
                entry_size: size_of::<E>() as u32,
            })? as usize;
            entries.truncate(count);
            tries.push(entries);
            if count <= room {
                return Ok(tries);
            }
            room = 2 * count;
        }
    }

    /// Says for each queue whether it still exists.
    pub(crate) fn suspend(&self, ids: &[u32]) -> Result<Vec<bool>> {
        self.for_queues(ids, |ids_address, queues| SuspendQueues {
            clear: Exceptions::OF_WAVE,
            ids_address,
            queues,
            grace_period: 0,
        })
    }

    pub(crate) fn resume(&self, ids: &[u32]) -> Result<Vec<bool>> {
        self.for_queues(ids, |ids_address, queues| ResumeQueues { ids_address, queues, pad: 0 })
    }

    fn for_queues<T: Arguments>(
        &self,
        ids: &[u32],
        arguments: impl FnOnce(u64, u32) -> T,
    ) -> Result<Vec<bool>> {
        let mut marked = ids.to_vec();
        match self.call(arguments(marked.as_mut_ptr() as u64, ids.len() as u32)) {
            // The runtime has just ended, after its queues.
            Err(Error::Driver(_, Errno::EPERM)) => marked.fill(QUEUE_INVALID),
            result => _ = result?,
        }
        let exists = |(marked, id): (&u32, &u32)| match marked & (QUEUE_ERROR | QUEUE_INVALID) {
            QUEUE_ERROR => Err(Error::StuckQueue(*id)),
            marks => Ok(marks == 0),
        };
        marked.iter().zip(ids).map(exists).collect()
    }

    /// Finds a queue, device or process with exceptions, and clears those that are named.
    pub(crate) fn next_event(&self, clear: Exceptions) -> Result<Option<QueryEvent>> {
        match self.call(QueryEvent { exceptions: clear, gpu_id: 0, queue_id: 0 }) {
            Err(Error::Driver(_, Errno::EAGAIN)) => Ok(None),
            result => result.map(Some),
        }
    }

    /// The driver's record of an exception, if it has been raised. Clearing it frees the record.
    pub(crate) fn exception<T: Pod>(
        &self,
        (exception, source): (Exceptions, u32),
        clears: bool,
    ) -> Result<Option<T>> {
        let mut record = T::zeroed();
        let query = QueryExceptionInfo {
            info_address: &raw mut record as u64,
            info_size: size_of::<T>() as u32,
            source_id: source,
            exception_code: exception.code(),
            clear: clears.into(),
        };
        match self.call(query) {
            Err(Error::Driver(_, Errno::ENODATA)) => Ok(None),
            result => result.and(Ok(Some(record))),
        }
    }
}

impl Driver for Kfd {
    fn version(&self) -> [u32; 2] {
        self.version
    }

    fn enable(&mut self, notifier: BorrowedFd) -> Result<RuntimeInfo> {
        let mut runtime = RuntimeInfo::default();
        self.call(Enable {
            exceptions: Exceptions::PROCESS_RUNTIME,
            runtime_info_address: &raw mut runtime as u64,
            runtime_info_size: size_of::<RuntimeInfo>() as u32,
            notifier: notifier.as_raw_fd() as u32,
        })?;
        Ok(runtime)
    }

    fn devices(&mut self) -> Result<Vec<DeviceEntry>> {
        let ask = |snapshot| Ok(self.call(GetDeviceSnapshot(snapshot))?.0.entries);
        Ok(Self::snapshot(Exceptions::empty(), ask)?.pop().unwrap_or_default())
    }

    fn queues(&mut self) -> Result<Vec<QueueEntry>> {
        let ask = |snapshot| Ok(self.call(GetQueueSnapshot(snapshot))?.0.entries);
        let mut tries = Self::snapshot::<QueueEntry>(Exceptions::QUEUE_NEW, ask)?;
        let mut queues = tries.pop().unwrap_or_default();
        // A try that had too little room has used up the marks of the queues that it did list.
        for earlier in tries.iter().flatten() {
            for queue in queues.iter_mut().filter(|queue| queue.id == earlier.id) {
                queue.exceptions |= earlier.exceptions & Exceptions::QUEUE_NEW;
            }
        }
        Ok(queues)
    }

    fn live(&self) -> Option<&Kfd> {
        Some(self)
    }
}
