//! The threads that are traced, and which of them may run.
//!
//! Every descendant of the program is traced, so that a stop stops it too. Only the followed ones
//! have breakpoints and are shown. A thread that has something to report is held where it is until
//! the debugger has read the report, while the others go on.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use wavebreak_driver::{Bell, Relay};

use super::calls::CallInProgress;
use super::loader::Loader;
use super::memory::Memory;
use super::ptrace::{self, Go, SignalInfo, Tid};
use super::registers::Registers;
use super::thread::HostThread;
use super::watches::Slot;
use crate::backend::{Breakpoints, ProcessKey, Report, Thread, ThreadKey, Watched};
use crate::data::{HostRules, Signal};

/// How long a thread gets to stop. After that it is stuck in the kernel, and will stop on leaving it.
const STOP_PATIENCE: Duration = Duration::from_millis(500);
const HAND_BACK_PERIOD: Duration = Duration::from_millis(1);

/// An address space, from one `exec` to the next.
pub(super) struct Space {
    pub key: ProcessKey,
    pub pid: Tid,
    pub memory: Memory,
    pub loader: Loader,
    pub hooks: Mutex<BTreeMap<u64, Hook>>,
}

/// A breakpoint of the back end's own, in any process. It is called on the tracer's thread, and says
/// whether to wake the debugger and hold the thread until then.
pub(in crate::backend) type Hook = Arc<dyn Fn(&(dyn Thread + '_)) -> bool + Send + Sync>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Running,
    /// In the kernel, and sure to stop before it runs another instruction.
    Blocked,
    /// Where the kernel lets us choose the signal that it receives.
    AtSignal,
    /// By job control.
    Suspended,
    Stopped,
}

/// Where a thread that could not be stepped by itself is to report back.
#[derive(Clone, Copy)]
pub(super) struct Errand {
    pub address: u64,
    /// Whether the instruction there is still to be run.
    pub then_steps: bool,
}

pub(super) struct Tracee {
    pub key: ThreadKey,
    pub pid: Tid,
    pub tid: Tid,
    /// None if the process lets nobody look into it, or is not yet the program.
    pub space: Option<Arc<Space>>,
    pub is_followed: bool,
    pub state: State,
    /// Whether a request to stop is yet to be met.
    pub is_asked_to_stop: bool,
    pub registers: Registers,
    /// The number of the report that it waits for the debugger to read.
    pub held_for: Option<u64>,
    /// The address of a breakpoint that it has already hit.
    pub passes: Option<u64>,
    /// The signal that it receives when it next runs.
    pub signal: Option<SignalInfo>,
    /// Whether the rules are yet to say if `signal` is passed on. The user may change them first.
    pub is_signal_undecided: bool,
    /// A signal that we have sent it ourselves.
    pub expects: Option<i32>,
    pub errand: Option<Errand>,
    pub call: Option<Box<CallInProgress>>,
    /// What its debug registers hold.
    pub slots: Vec<Slot>,
    /// Whether it has called `vfork`, and must wait for the child when it goes on.
    pub is_lending_memory: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Mode {
    #[default]
    All,
    /// One thread, and the processes that are not followed.
    Only(Tid),
    Stopped,
}

/// What a run gives the tracer.
pub(crate) struct Session {
    pub reports: Sender<Report>,
    /// Ends the waits that the driver holds, in which a thread cannot stop.
    pub hand_back_waits: Box<dyn Fn() + Send>,
    /// How many times the process calls `exec` before it is the program.
    pub execs_to_come: u32,
    /// The process whose end is to be reported, if no launcher will.
    pub root: Option<Tid>,
    /// Whether a new address space waits until the debugger has been woken.
    pub holds_new_spaces: bool,
}

impl Session {
    /// The kernel's own driver holds no thread, and is attached to each address space.
    pub fn on_hardware(reports: Sender<Report>) -> Self {
        let hand_back_waits = Box::new(|| ());
        Self { reports, hand_back_waits, execs_to_come: 0, root: None, holds_new_spaces: true }
    }
}

#[derive(Default)]
pub(super) struct Tracees {
    pub threads: BTreeMap<Tid, Tracee>,
    /// New threads that stopped before their parents told us of them.
    pub early: BTreeSet<Tid>,
    pub mode: Mode,
    pub rules: HostRules,
    pub session: Option<Session>,
    /// Only where the driver catches calls by tracing.
    pub relay: Option<Relay>,
    pub reports_sent: u64,
    pub breakpoints: Option<Arc<dyn Breakpoints>>,
    /// Whether the breakpoints that are wanted may differ from those in memory.
    pub must_plant: bool,
    /// The host memory that is watched, and the parts of it that have debug registers.
    pub watched: Vec<Watched>,
    pub slots: Vec<Slot>,
    /// The processes whose next `SIGINT` is one that the debugger has already stopped for.
    pub already_interrupted: BTreeSet<Tid>,
    last_serial: u32,
    /// None until the tracer's thread has started.
    pub bell: Option<Arc<Bell>>,
}

impl Tracee {
    pub fn is_stopped(&self) -> bool {
        !matches!(self.state, State::Running | State::Blocked)
    }

    pub fn is_in(&self, space: &Space) -> bool {
        self.space.as_ref().is_some_and(|own| own.key == space.key)
    }

    pub fn view<'a>(&self) -> Option<HostThread<'a>> {
        let Self { key, pid, tid, registers, .. } = *self;
        Some(HostThread { key, pid, tid, registers, space: self.space.clone()?, tracer: None })
    }

    fn may_run(&self, mode: Mode) -> bool {
        let is_let = match mode {
            Mode::All => true,
            Mode::Only(tid) => tid == self.tid || !self.is_followed,
            Mode::Stopped => false,
        };
        is_let && self.is_stopped() && self.held_for.is_none()
    }

    fn must_step_first(&self) -> bool {
        let pc = self.registers.pc();
        self.passes == Some(pc)
            && self.space.as_ref().is_some_and(|space| space.memory.is_planted(pc))
    }

    pub fn decide_signal(&mut self, rules: &HostRules) {
        if std::mem::take(&mut self.is_signal_undecided) {
            self.signal.take_if(|info| !rules.handling(Signal::numbered(info.signal())).passes);
        }
    }

    pub fn resume(&mut self, slots: &[Slot]) {
        let stays = self.state == State::Suspended && !self.is_followed;
        self.restart(slots, if stays { Go::WhenContinued } else { Go::Freely });
    }

    pub fn restart(&mut self, slots: &[Slot], how: Go) {
        self.arm(slots);
        let mut signal = 0;
        match self.signal.take() {
            Some(info) if self.state == State::AtSignal => {
                ptrace::set_signal_info(self.tid, &info);
                signal = info.signal();
            }
            Some(info) => ptrace::send(self.pid, self.tid, *self.expects.insert(info.signal())),
            None => {}
        }
        ptrace::restart(self.tid, how, signal);
        self.state = if self.is_lending_memory { State::Blocked } else { State::Running };
        // One that goes back into a system call comes to the same address again.
        self.passes.take_if(|_| !self.registers.is_in_system_call());
    }
}

impl Tracees {
    fn next_serial(&mut self) -> u32 {
        self.last_serial += 1;
        self.last_serial
    }

    pub fn add(
        &mut self,
        pid: Tid,
        tid: Tid,
        space: Option<Arc<Space>>,
        is_followed: bool,
    ) -> &mut Tracee {
        let tracee = Tracee {
            key: ThreadKey::host(self.next_serial()),
            pid,
            tid,
            space,
            is_followed,
            state: State::Running,
            is_asked_to_stop: false,
            registers: Registers::unknown(),
            held_for: None,
            passes: None,
            signal: None,
            is_signal_undecided: false,
            expects: None,
            errand: None,
            call: None,
            slots: Vec::new(),
            is_lending_memory: false,
        };
        self.threads.entry(tid).insert_entry(tracee).into_mut()
    }

    pub fn new_space(&mut self, pid: Tid, memory: Memory, loader: Loader) -> Arc<Space> {
        let key = ProcessKey::host(self.next_serial());
        Arc::new(Space { key, pid, memory, loader, hooks: Mutex::default() })
    }

    pub fn find(&mut self, key: ThreadKey) -> Option<&mut Tracee> {
        self.threads.values_mut().find(|thread| thread.key == key && thread.is_followed)
    }

    pub fn report(&mut self, report: Report) {
        self.reports_sent += 1;
        // The debugger may have stopped listening.
        let _ = self.session.as_ref().map(|session| session.reports.send(report));
    }

    pub fn report_and_hold(&mut self, tid: Tid, report: Report) {
        self.report(report);
        if let Some(thread) = self.threads.get_mut(&tid) {
            thread.held_for = Some(self.reports_sent);
        }
    }

    pub fn absorb_all(&mut self) {
        loop {
            self.relay.iter_mut().for_each(Relay::answer_calls);
            let Some((tid, status)) = ptrace::poll() else { return };
            self.absorb(tid, status);
        }
    }

    /// Stops the chosen threads, and hears whatever they have to say on the way.
    pub fn stop(&mut self, is_chosen: impl Fn(&Tracee) -> bool) {
        let is_awaited = |thread: &&mut Tracee| thread.state == State::Running && is_chosen(thread);
        for thread in self.threads.values_mut().filter(is_awaited) {
            thread.is_asked_to_stop = ptrace::interrupt(thread.tid);
        }
        let deadline = Instant::now() + STOP_PATIENCE;
        loop {
            self.absorb_all();
            let mut awaited = self.threads.values_mut().filter(is_awaited).peekable();
            if awaited.peek().is_none() || Instant::now() > deadline {
                for thread in awaited {
                    (thread.state, thread.registers) =
                        (State::Blocked, Registers::of_blocked_thread(thread.tid));
                }
                return;
            }
            self.session.iter().for_each(|session| (session.hand_back_waits)());
            self.bell.iter().for_each(|bell| bell.wait(Some(HAND_BACK_PERIOD)));
        }
    }

    pub fn stop_all(&mut self) {
        self.mode = Mode::Stopped;
        self.stop(|_| true);
    }

    /// Sets going each thread that may run, with the breakpoints in place.
    pub fn resume_those_that_may(&mut self) {
        while self.mode != Mode::Stopped {
            let mut ready = self.threads.values().filter(|thread| thread.may_run(self.mode));
            if std::mem::take(&mut self.must_plant) {
                self.assign_watches();
                self.plant();
            } else if let Some(tid) =
                ready.find(|thread| thread.must_step_first()).map(|thread| thread.tid)
            {
                self.step_past_breakpoint(tid);
            } else {
                let mode = self.mode;
                return self
                    .threads
                    .values_mut()
                    .filter(|thread| thread.may_run(mode))
                    .for_each(|thread| thread.resume(&self.slots));
            }
        }
    }

    fn wanted_breakpoints(&self, space: &Space) -> BTreeSet<u64> {
        let mut wanted: BTreeSet<_> = space.hooks.lock().keys().copied().collect();
        let followed =
            || self.threads.values().filter(|thread| thread.is_followed && thread.is_in(space));
        if followed().next().is_some() {
            wanted.extend(self.breakpoints.iter().flat_map(|all| all.addresses(space.key)));
            wanted.extend(space.loader.hook());
            wanted.extend(followed().filter_map(|thread| Some(thread.errand?.address)));
            wanted.extend(
                followed().filter(|thread| thread.call.is_some()).map(|_| space.loader.entry),
            );
        }
        wanted
    }

    /// Code changes only while its threads are stopped, so that none meets a breakpoint that has gone.
    fn plant(&mut self) {
        let spaces = self.threads.values().filter_map(|thread| thread.space.clone());
        let spaces: BTreeMap<_, _> = spaces.map(|space| (space.key.0, space)).collect();
        for space in spaces.values() {
            if !space.memory.has_planted_just(&self.wanted_breakpoints(space)) {
                self.stop(|thread| thread.is_in(space));
                space.memory.plant_just(&self.wanted_breakpoints(space));
            }
        }
    }
}
