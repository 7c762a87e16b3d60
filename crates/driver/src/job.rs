//! A program and all its descendants, running on the virtual driver.

use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::Arc;
use std::thread::JoinHandle;

use nix::sys::eventfd::{EfdFlags, EventFd};
use nix::unistd::Pid;
use parking_lot::Mutex;
use wavebreak_gpu::Gpu;

use crate::device::{self, Machine};
use crate::intercept::{Calls, Follower, Interception, Relay, Server};
use crate::launch::{self, Driver, KeeperLine};
use crate::{Inventory, LaunchError, Problem, Program};

/// Why the program runs, which decides what it is shown and how its run-time kernels are built.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// The host can map all of VRAM, and run-time kernels get line information.
    Run,
    /// The host reaches VRAM only through the GPU, and run-time kernels get line information.
    Check,
    /// The host reaches VRAM only through the GPU, and run-time kernels get debug information.
    Debug { keep_optimized: bool },
}

#[derive(Clone, Debug)]
pub enum Event {
    /// The program itself has ended.
    Exited(ExitStatus),
    /// So has its last descendant. No event follows.
    Ended,
    /// The program is building a kernel from this file, which the inventory now holds.
    SourceCaptured(PathBuf),
    Problem(Problem),
}

/// What a debugger needs of the driver.
pub struct Tether {
    /// Ends with `EINTR` each wait that the driver holds, since a thread cannot be stopped in one.
    /// The runtimes ask again.
    pub hand_back_waits: Box<dyn Fn() + Send>,
    /// Only where calls are caught by tracing.
    pub relay: Option<Relay>,
}

/// Dropping a job kills it.
pub struct Job {
    pid: Pid,
    keeper_line: KeeperLine,
    /// Outlives the processes, which cannot end without it.
    _follower: Option<Arc<Follower>>,
    server: Mutex<Option<JoinHandle<()>>>,
}

impl Job {
    /// Starts the program, with our standard input and outputs. `on_event` is called on the
    /// driver's thread and on the GPU's, and must not wait for either.
    pub fn launch(
        program: &Program,
        gpu: Arc<Gpu>,
        purpose: Purpose,
        inventory: Arc<Inventory>,
        on_event: impl Fn(Event) + Send + Sync + 'static,
    ) -> Result<Job, LaunchError> {
        let mut follower = None;
        let mut job = Self::serve(gpu, purpose, inventory.clone(), on_event, |driver, tether| {
            let Some(relay) = tether.relay else {
                return launch::start(program, (purpose, driver), None);
            };
            launch::start_traced(program, (purpose, driver), |pid| {
                inventory.set_follower(follower.insert(Follower::seize(pid, relay)?.into()));
                Ok(())
            })
        })?;
        job._follower = follower;
        Ok(job)
    }

    /// The same for a debugger. Before the program runs, `attach` gets its process id.
    pub fn launch_traced(
        program: &Program,
        gpu: Arc<Gpu>,
        purpose: Purpose,
        inventory: Arc<Inventory>,
        on_event: impl Fn(Event) + Send + Sync + 'static,
        attach: impl FnOnce(i32, Tether) -> io::Result<()> + Send,
    ) -> Result<Job, LaunchError> {
        Self::serve(gpu, purpose, inventory, on_event, |driver, tether| {
            launch::start_traced(program, (purpose, driver), |pid| attach(pid, tether))
        })
    }

    fn serve(
        gpu: Arc<Gpu>,
        purpose: Purpose,
        inventory: Arc<Inventory>,
        on_event: impl Fn(Event) + Send + Sync + 'static,
        start: impl FnOnce(Driver, Tether) -> Result<launch::Started, LaunchError>,
    ) -> Result<Job, LaunchError> {
        device::check_file_size(device::FIXED_SIZE)?;
        let machine =
            Arc::new(Machine::new(gpu, purpose == Purpose::Run, inventory, Box::new(on_event))?);
        let flags = EfdFlags::EFD_CLOEXEC | EfdFlags::EFD_NONBLOCK;
        let hand_back = Arc::new(EventFd::from_flags(flags).map_err(io::Error::from)?);
        let (interception, button) = (Interception::choose()?, hand_back.clone());
        let is_traced = interception != Interception::Notification;
        let (relay, inbox) = is_traced.then(Relay::new).transpose()?.unzip();
        let tether = Tether { hand_back_waits: Box::new(move || _ = button.write(1)), relay };
        let launch::Started { pid, listener, keeper } =
            start(Driver::Virtual(interception), tether)?;
        let calls = listener.map(Calls::Notified).or(inbox.map(Calls::Relayed));
        let calls = calls.ok_or(LaunchError::Seccomp(ErrorKind::Unsupported.into()))?;
        let keeper_line = keeper.line()?;
        let server = Server::new(machine, calls, keeper, hand_back);
        let server = std::thread::Builder::new().name("driver".into()).spawn(|| server.run())?;
        Ok(Job { pid, keeper_line, _follower: None, server: Mutex::new(Some(server)) })
    }

    /// The same on the kernel's own driver, where the only events are those of its end.
    pub fn launch_on_hardware(
        program: &Program,
        on_event: impl Fn(Event) + Send + 'static,
    ) -> Result<Job, LaunchError> {
        let launch::Started { pid, keeper, .. } =
            launch::start(program, (Purpose::Run, Driver::Kernel), None)?;
        let keeper_line = keeper.line()?;
        let wait = move || {
            std::iter::from_fn(|| keeper.receive()).map(Event::Exited).for_each(&on_event);
            on_event(Event::Ended);
        };
        let server = Mutex::new(Some(std::thread::Builder::new().name("job".into()).spawn(wait)?));
        Ok(Job { pid, keeper_line, _follower: None, server })
    }

    pub fn pid(&self) -> i32 {
        self.pid.as_raw()
    }

    /// Sends a signal to the program itself, if it has not ended.
    pub fn signal(&self, signal: i32) {
        self.keeper_line.signal(signal);
    }

    /// Kills every process, and returns when all are gone and [`Event::Ended`] has been sent.
    pub fn kill(&self) {
        self.keeper_line.kill_all();
        if let Some(server) = self.server.lock().take() {
            let _ = server.join();
        }
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.kill();
    }
}
