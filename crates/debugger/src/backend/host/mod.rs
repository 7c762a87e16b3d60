//! The back end for the host's threads, on ptrace.
//!
//! The kernel takes ptrace calls only from the thread that attached, so one thread of ours makes them
//! all. It sleeps until a traced thread stops or the debugger wants something. `tracees` is its
//! table of threads, `events` reads their stops, and `stepping` and `calls` move one at a time.

mod attach;
mod calls;
mod dump;
mod escort;
mod events;
mod holding;
mod loader;
mod memory;
mod readable;
mod registers;
mod stepping;
mod thread;
mod tracees;
mod watches;

use std::io;
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::{Receiver, Sender, TryRecvError, channel};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use wavebreak_driver::ptrace::{self, SignalInfo};
use wavebreak_driver::{Bell, Relay};
use wavebreak_symbols::location::Register;

pub(super) use self::dump::dump_untraced;
pub use self::escort::Escort;
pub(super) use self::loader::{Library, Loader, symbol_addresses};
pub(super) use self::memory::Memory;
pub(super) use self::readable::Readable;
pub(super) use self::registers::Registers;
use self::thread::HostThread;
pub(super) use self::tracees::Session;
use self::tracees::{Hook, Mode, State, Tracees};
use super::{Breakpoints, HostControl, LoadedCode, ProcessKey, Stepped, Thread, ThreadKey};
use crate::data::{HostRules, Signal};

type Request = Box<dyn FnOnce(&mut Tracees) + Send>;

#[derive(Default)]
pub(super) struct Tracer {
    tracees: Arc<Mutex<Tracees>>,
    /// None until the first program is attached.
    line: OnceLock<(Sender<Request>, Arc<Bell>)>,
    is_interrupted: Mutex<Arc<AtomicBool>>,
}

fn serve(tracees: &Mutex<Tracees>, requests: &Receiver<Request>, bell: &Bell) {
    bell.listen();
    loop {
        let mut tracees = tracees.lock();
        // Stopping threads uses up rings, so look for more work after any.
        loop {
            tracees.absorb_all();
            tracees.resume_those_that_may();
            match requests.try_recv() {
                Ok(request) => request(&mut tracees),
                Err(TryRecvError::Empty) => break,
                Err(TryRecvError::Disconnected) => return,
            }
        }
        drop(tracees);
        bell.wait(None);
    }
}

impl Tracer {
    fn start_thread(&self) -> io::Result<()> {
        let (bell, (requests, inbox)) = (Arc::new(Bell::new()?), channel());
        let (tracees, own_bell) = (self.tracees.clone(), bell.clone());
        tracees.lock().bell = Some(bell.clone());
        std::thread::Builder::new()
            .name("tracer".into())
            .spawn(move || serve(&tracees, &inbox, &own_bell))?;
        self.line.get_or_init(|| (requests, bell));
        Ok(())
    }

    /// Runs `request` on the tracer's thread, and waits for its answer.
    fn ask<T: Send + 'static>(
        &self,
        request: impl FnOnce(&mut Tracees) -> T + Send + 'static,
    ) -> Option<T> {
        let ((requests, bell), (sender, answer)) = (self.line.get()?, channel());
        requests.send(Box::new(move |tracees| _ = sender.send(request(tracees)))).ok()?;
        bell.ring();
        answer.recv().ok()
    }

    /// Changes the table, and leaves the tracer's thread to act on that in its own time.
    fn change(&self, change: impl FnOnce(&mut Tracees)) {
        let mut tracees = self.tracees.lock();
        change(&mut tracees);
        if tracees.mode != Mode::Stopped {
            tracees.bell.iter().for_each(|bell| bell.ring());
        }
    }

    /// Takes hold of a process that is waiting to become the program. A call that the debugger has
    /// made in it is abandoned once `is_interrupted` is set.
    pub fn attach(
        &self,
        pid: i32,
        session: Session,
        relay: Option<Relay>,
        is_interrupted: Arc<AtomicBool>,
    ) -> io::Result<()> {
        self.begin(session, is_interrupted, move |tracees| {
            ptrace::seize_new(pid, relay.is_some())?;
            tracees.relay = relay;
            tracees.add(pid, pid, None, true);
            tracees.mode = Mode::All;
            Ok(())
        })
    }

    fn begin(
        &self,
        session: Session,
        is_interrupted: Arc<AtomicBool>,
        seize: impl FnOnce(&mut Tracees) -> io::Result<()> + Send + 'static,
    ) -> io::Result<()> {
        if self.line.get().is_none() {
            self.start_thread()?;
        }
        *self.is_interrupted.lock() = is_interrupted;
        let begin = move |tracees: &mut Tracees| {
            tracees.session = Some(session);
            seize(tracees).inspect_err(|_| tracees.session = None)
        };
        self.ask(begin).unwrap_or(Err(io::ErrorKind::BrokenPipe.into()))
    }

    pub fn traces(&self, pid: i32) -> bool {
        self.tracees.lock().threads.values().any(|thread| thread.pid == pid)
    }

    /// Those of all the processes, followed or not, each with the id of the process that it began with.
    pub fn address_spaces(&self) -> Vec<(ProcessKey, u32)> {
        let tracees = self.tracees.lock();
        let spaces = tracees.threads.values().filter_map(|thread| thread.space.as_ref());
        spaces.map(|space| (space.key, space.pid as u32)).collect()
    }

    /// For what the kernel takes only from the tracer. It does not wait for the call.
    pub fn run_on_own_thread(&self, call: Box<dyn FnOnce() + Send>) {
        if let Some((requests, bell)) = self.line.get() {
            // The caller finds that its call has been dropped.
            let _ = requests.send(Box::new(|_| call()));
            bell.ring();
        }
    }

    pub fn set_hook(&self, process: ProcessKey, address: u64, hook: Hook) {
        self.change(|tracees| {
            let mut spaces = tracees.threads.values().filter_map(|thread| thread.space.as_ref());
            if let Some(space) = spaces.find(|space| space.key == process) {
                space.hooks.lock().insert(address, hook);
            }
            tracees.must_plant = true;
        });
    }

    /// Sends no more reports.
    pub fn end_session(&self) {
        self.tracees.lock().session = None;
    }

    /// Stops every thread of every process, unless they are stopped.
    fn come_to_rest(&self) {
        if self.tracees.lock().mode != Mode::Stopped {
            self.ask(Tracees::stop_all);
        }
    }

    /// Also abandons any step that has not yet reported back.
    pub fn stop(&self) {
        self.come_to_rest();
        self.change(|tracees| {
            for thread in tracees.threads.values_mut() {
                tracees.must_plant |= thread.errand.take().is_some();
            }
        });
    }

    /// How many reports have been sent. Threads that sent later ones stay held on a resume.
    pub fn reports_sent(&self) -> u64 {
        self.tracees.lock().reports_sent
    }

    /// Lets all threads run, or else only one.
    pub fn resume(&self, only: Option<ThreadKey>, reports_read: u64) {
        self.change(|tracees| {
            let only = only.and_then(|key| tracees.find(key)).map(|thread| thread.tid);
            tracees.mode = only.map_or(Mode::All, Mode::Only);
            for thread in tracees.threads.values_mut() {
                thread.held_for.take_if(|report| *report <= reports_read);
                if thread.held_for.is_none() {
                    thread.decide_signal(&tracees.rules);
                }
            }
        });
    }

    /// Oldest first.
    pub fn threads(&self) -> Vec<ThreadKey> {
        let tracees = self.tracees.lock();
        let shown =
            tracees.threads.values().filter(|thread| thread.is_followed && thread.space.is_some());
        let mut keys: Vec<_> = shown.map(|thread| thread.key).collect();
        keys.sort();
        keys
    }

    /// Stops the host if the thread is running.
    pub fn thread(&self, key: ThreadKey) -> Option<Box<dyn Thread + '_>> {
        let is_running = self
            .tracees
            .lock()
            .find(key)
            .map(|thread| thread.held_for.is_none() || thread.state == State::Running)?;
        if is_running {
            self.come_to_rest();
        }
        Some(Box::new(HostThread { tracer: Some(self), ..self.tracees.lock().find(key)?.view()? }))
    }

    pub fn step(&self, key: ThreadKey) -> Stepped {
        let step = move |tracees: &mut Tracees| {
            tracees.find(key).map(|thread| thread.tid).map(|tid| tracees.step(tid))
        };
        self.ask(step).flatten().unwrap_or(Stepped::Ended)
    }

    pub fn pass_breakpoint(&self, key: ThreadKey) {
        self.tracees
            .lock()
            .find(key)
            .into_iter()
            .for_each(|thread| thread.passes = Some(thread.registers.pc()));
    }

    pub fn set_breakpoints(&self, breakpoints: Arc<dyn Breakpoints>) {
        self.change(|tracees| {
            (tracees.breakpoints, tracees.must_plant) = (Some(breakpoints), true)
        });
    }

    pub fn write(&self, key: ThreadKey, address: u64, bytes: &[u8]) -> bool {
        let bytes = bytes.to_vec();
        let write = move |tracees: &mut Tracees| {
            Some(tracees.find(key)?.space.as_ref()?.memory.write(address, &bytes))
        };
        self.ask(write).flatten() == Some(true)
    }

    pub fn set_register(&self, key: ThreadKey, register: Register, value: u64) -> bool {
        let set = move |tracees: &mut Tracees| {
            let thread = tracees.find(key)?;
            let mut registers = thread.registers;
            registers.set(register, value)?;
            let is_stored = registers.store(thread.tid);
            // The kernel refuses some bits.
            thread.registers = Registers::read(thread.tid);
            Some(is_stored)
        };
        self.ask(set).flatten() == Some(true)
    }

    pub fn loaded_code(&self, process: ProcessKey) -> Vec<LoadedCode> {
        let tracees = self.tracees.lock();
        let code = tracees.threads.values().find_map(|thread| {
            let space = thread.space.as_ref().filter(|space| space.key == process)?;
            Some(space.loader.code(&space.memory, thread.tid))
        });
        code.unwrap_or_default()
    }
}

impl HostControl for Tracer {
    fn set_rules(&self, rules: HostRules) {
        self.tracees.lock().rules = rules;
    }

    fn processes(&self) -> Vec<ProcessKey> {
        let tracees = self.tracees.lock();
        let followed = tracees.threads.values().filter(|thread| thread.is_followed);
        followed.filter_map(|thread| Some(thread.space.as_ref()?.key)).collect()
    }

    fn signal_of(&self, key: ThreadKey) -> Option<Signal> {
        self.tracees.lock().find(key)?.signal.map(|info| Signal::numbered(info.signal()))
    }

    fn set_signal(&self, key: ThreadKey, signal: Option<Signal>) {
        if let Some(thread) = self.tracees.lock().find(key) {
            let own = |number| thread.signal.filter(|info| info.signal() == number);
            thread.signal =
                signal.map(|signal| own(signal.number).unwrap_or(SignalInfo::plain(signal.number)));
            thread.is_signal_undecided = false;
        }
    }

    fn forget_interrupts(&self) {
        self.come_to_rest();
        let tracees = &mut *self.tracees.lock();
        for thread in tracees.threads.values_mut() {
            thread.signal.take_if(|info| info.signal() == libc::SIGINT);
            if ptrace::is_pending(thread.tid, libc::SIGINT) {
                tracees.already_interrupted.insert(thread.pid);
            }
        }
    }
}

impl Drop for Tracer {
    fn drop(&mut self) {
        if let Some((requests, bell)) = self.line.take() {
            drop(requests);
            bell.ring();
        }
    }
}
