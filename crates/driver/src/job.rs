//! A program and all its descendants, running on the virtual driver.

use std::io::ErrorKind;
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::Arc;
use std::thread::JoinHandle;

use nix::sys::eventfd::{EfdFlags, EventFd};
use nix::unistd::Pid;
use parking_lot::Mutex;
use wavebreak_gpu::Gpu;

use crate::device::{self, Machine};
use crate::intercept::Server;
use crate::launch::{self, Driver, PidFd};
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

/// Dropping a job kills it.
pub struct Job {
    pid: Pid,
    program: PidFd,
    keeper_socket: UnixStream,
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
        Self::serve(gpu, purpose, inventory, on_event, |_| {
            launch::start(program, (purpose, Driver::Virtual), None)
        })
    }

    /// The same for a debugger. Before the program runs, `attach` gets its process id and a function
    /// that ends with `EINTR` each wait that the driver holds, since a thread cannot be stopped in
    /// one. The runtimes ask again.
    pub fn launch_traced(
        program: &Program,
        gpu: Arc<Gpu>,
        purpose: Purpose,
        inventory: Arc<Inventory>,
        on_event: impl Fn(Event) + Send + Sync + 'static,
        attach: impl FnOnce(i32, Box<dyn Fn() + Send>) -> std::io::Result<()> + Send,
    ) -> Result<Job, LaunchError> {
        Self::serve(gpu, purpose, inventory, on_event, |hand_back| {
            launch::start_traced(program, (purpose, Driver::Virtual), |pid| {
                attach(pid, Box::new(move || _ = hand_back.write(1)))
            })
        })
    }

    fn serve(
        gpu: Arc<Gpu>,
        purpose: Purpose,
        inventory: Arc<Inventory>,
        on_event: impl Fn(Event) + Send + Sync + 'static,
        start: impl FnOnce(Arc<EventFd>) -> Result<launch::Started, LaunchError>,
    ) -> Result<Job, LaunchError> {
        device::check_file_size(device::FIXED_SIZE)?;
        let machine =
            Arc::new(Machine::new(gpu, purpose == Purpose::Run, inventory, Box::new(on_event))?);
        let flags = EfdFlags::EFD_CLOEXEC | EfdFlags::EFD_NONBLOCK;
        let hand_back = Arc::new(EventFd::from_flags(flags).map_err(std::io::Error::from)?);
        let started = start(hand_back.clone())?;
        let keeper_socket = started.keeper.socket().try_clone()?;
        let listener =
            started.listener.ok_or(LaunchError::Seccomp(ErrorKind::Unsupported.into()))?;
        let server = Server::new(machine, listener, started.keeper, hand_back);
        let server = std::thread::Builder::new().name("driver".into()).spawn(|| server.run())?;
        Ok(Job {
            pid: started.pid,
            program: started.program,
            keeper_socket,
            server: Mutex::new(Some(server)),
        })
    }

    /// The same on the kernel's own driver, where the only events are those of its end.
    pub fn launch_on_hardware(
        program: &Program,
        on_event: impl Fn(Event) + Send + 'static,
    ) -> Result<Job, LaunchError> {
        let launch::Started { pid, program, keeper, .. } =
            launch::start(program, (Purpose::Run, launch::Driver::Kernel), None)?;
        let keeper_socket = keeper.socket().try_clone()?;
        let wait = move || {
            std::iter::from_fn(|| keeper.receive()).map(Event::Exited).for_each(&on_event);
            on_event(Event::Ended);
        };
        let server = Mutex::new(Some(std::thread::Builder::new().name("job".into()).spawn(wait)?));
        Ok(Job { pid, program, keeper_socket, server })
    }

    pub fn pid(&self) -> i32 {
        self.pid.as_raw()
    }

    /// Sends a signal to the program itself, if it has not ended.
    pub fn signal(&self, signal: i32) {
        self.program.signal(signal);
    }

    /// Kills every process, and returns when all are gone and [`Event::Ended`] has been sent.
    pub fn kill(&self) {
        let _ = self.keeper_socket.shutdown(Shutdown::Write);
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
