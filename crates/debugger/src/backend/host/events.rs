//! What it means when a traced thread stops. Nothing here waits for other threads.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::FileTypeExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;

use super::loader::Loader;
use super::memory::Memory;
use super::ptrace::{self, Go, SignalInfo, Status, Tid};
use super::readable::Readable;
use super::registers::{RESTART_ALWAYS, RESTART_UNLESS_HANDLED, Registers};
use super::tracees::{Mode, State, Tracee, Tracees};
use crate::backend::{CallFailure, Report, Thread};
use crate::data::{FollowFork, Signal};

impl Tracees {
    /// Leaves the thread stopped, with all that it needs to go on, unless it is calling the driver.
    pub fn absorb(&mut self, tid: Tid, status: Status) {
        if let Some((relay, bell)) = self.relay.as_mut().zip(self.bell.as_ref())
            && relay.claim(tid, status, bell)
        {
            // The driver's stop has taken the place of ours.
            if self.threads.get(&tid).is_some_and(|thread| thread.is_asked_to_stop) {
                ptrace::interrupt(tid);
            }
            return;
        }
        let (event, signal) = match status {
            Status::Gone(status) => {
                if self.session.as_ref().is_some_and(|session| session.root == Some(tid)) {
                    let status = ExitStatus::from_raw(status);
                    self.report(Report::Ended { status, ran_kernels: true });
                }
                return self.forget(tid);
            }
            Status::Event { event: libc::PTRACE_EVENT_EXIT, .. } => {
                // From here on it would never stop again, though its process may live for long.
                self.forget(tid);
                return ptrace::restart(tid, Go::Freely, 0);
            }
            Status::Event { event: libc::PTRACE_EVENT_EXEC, .. } => {
                return self.replace_program(tid);
            }
            Status::Event { event, signal } => (event, signal),
            Status::Signal(signal) => (0, signal),
            Status::SystemCall => (libc::PTRACE_EVENT_STOP, libc::SIGTRAP),
        };
        let Some(thread) = self.threads.get_mut(&tid) else {
            self.early.insert(tid);
            return;
        };
        (thread.state, thread.registers) = (State::Stopped, Registers::read(tid));
        thread.is_asked_to_stop = false;
        thread.is_lending_memory = event == libc::PTRACE_EVENT_VFORK;
        match event {
            0 => {
                thread.state = State::AtSignal;
                restart_interrupted_open(thread);
                ptrace::signal_info(tid).into_iter().for_each(|info| self.signalled(tid, info));
            }
            libc::PTRACE_EVENT_STOP if signal != libc::SIGTRAP => thread.state = State::Suspended,
            // Our request to stop overtakes the signal of a breakpoint that has just been hit.
            libc::PTRACE_EVENT_STOP
                if is_after_breakpoint(thread) && ptrace::is_pending(tid, libc::SIGTRAP) =>
            {
                ptrace::restart(tid, Go::Freely, 0);
                self.absorb(tid, ptrace::wait_for(tid));
            }
            libc::PTRACE_EVENT_CLONE | libc::PTRACE_EVENT_FORK | libc::PTRACE_EVENT_VFORK => {
                _ = self.adopt_child_of(tid)
            }
            _ => {}
        }
    }

    fn forget(&mut self, tid: Tid) {
        self.early.remove(&tid);
        self.threads.remove(&tid);
        if self.mode == Mode::Only(tid) {
            self.mode = Mode::All;
        }
        if self.threads.is_empty() {
            // Their parents were killed before they could tell us of them.
            std::mem::take(&mut self.early)
                .into_iter()
                .for_each(|tid| ptrace::restart(tid, Go::Untraced, 0));
        }
    }

    fn adopt_child_of(&mut self, tid: Tid) -> Option<()> {
        let (parent, child) = (self.threads.get(&tid)?, ptrace::event_thread(tid)?);
        let (parent_pid, is_followed, mut space) =
            (parent.pid, parent.is_followed, parent.space.clone());
        let is_thread = Path::new(&format!("/proc/{parent_pid}/task/{child}")).exists();
        let shares_memory = is_thread || shares_memory_with_child(parent);
        let follows_child = is_followed
            && (is_thread || self.rules.follow_fork != FollowFork::Parent && parent.call.is_none());
        let first_stop = Status::Event { event: libc::PTRACE_EVENT_STOP, signal: libc::SIGTRAP };
        let status = if self.early.remove(&child) { first_stop } else { ptrace::wait_for(child) };
        if !shares_memory {
            space = space.and_then(|old| {
                Some(self.new_space(child, old.memory.forked(child).ok()?, old.loader.clone()))
            });
            self.must_plant = true;
        }
        self.add(if is_thread { parent_pid } else { child }, child, space.clone(), follows_child);
        self.absorb(child, status);
        if !shares_memory {
            self.announce_space(child);
        }
        if follows_child && !is_thread {
            if self.rules.follow_fork == FollowFork::Child {
                let abandoned = self.threads.values_mut().filter(|thread| thread.pid == parent_pid);
                abandoned.for_each(|thread| (thread.is_followed, thread.errand) = (false, None));
            }
            self.report(Report::Notice(format!(
                "[Attaching after process {parent_pid} fork to child process {child}]"
            )));
            self.report_and_hold(child, Report::CodeLoaded(space?.key));
        }
        Some(())
    }

    /// The thread that called `exec` has taken its process's id, and the others are gone.
    fn replace_program(&mut self, pid: Tid) {
        let former = self.threads.get(&ptrace::event_thread(pid).unwrap_or(pid));
        let (key, is_followed) =
            (former.map(|thread| thread.key), former.is_some_and(|thread| thread.is_followed));
        self.threads.retain(|_, thread| thread.pid != pid);
        // The first process is the only one that is followed until it has become the program.
        let to_come = self.session.as_mut().filter(|_| is_followed).map_or(0, |session| {
            let to_come = session.execs_to_come;
            session.execs_to_come = to_come.saturating_sub(1);
            to_come
        });
        let loader = (is_followed && to_come <= 1).then(|| Loader::inspect(pid)).flatten();
        let space = Memory::open(pid)
            .ok()
            .map(|memory| self.new_space(pid, memory, loader.clone().unwrap_or_default()));
        let thread = self.add(pid, pid, space.clone(), is_followed);
        (thread.key, thread.state, thread.registers) =
            (key.unwrap_or(thread.key), State::Stopped, Registers::read(pid));
        self.must_plant = true;
        self.announce_space(pid);
        if let Some((space, loader)) = space.zip(loader) {
            if to_come == 0 {
                self.report(Report::Notice(format!(
                    "process {pid} is executing new program: {}",
                    loader.program.display()
                )));
            }
            self.report_and_hold(pid, Report::CodeLoaded(space.key));
        }
    }

    fn announce_space(&mut self, tid: Tid) {
        if self.session.as_ref().is_some_and(|session| session.holds_new_spaces) {
            self.report_and_hold(tid, Report::Wake);
        }
    }

    /// For a thread that has just come to where it is.
    pub fn call_hook(&mut self, tid: Tid) -> Option<()> {
        let thread = self.threads.get(&tid)?;
        let view = thread.view()?;
        let hook = view.space.hooks.lock().get(&view.pc())?.clone();
        match (hook(&view), thread.call.is_some()) {
            (true, false) => self.report_and_hold(tid, Report::Wake),
            (true, true) => self.report(Report::Wake),
            (false, _) => {}
        }
        Some(())
    }

    fn signalled(&mut self, tid: Tid, info: SignalInfo) {
        let signal = info.signal();
        let is_from_outside = info
            .sender()
            .is_some_and(|sender| !self.threads.values().any(|thread| thread.pid == sender));
        let Some(thread) = self.threads.get_mut(&tid) else { return };
        if signal == libc::SIGTRAP && info.code() == libc::SI_KERNEL && is_after_breakpoint(thread)
        {
            thread.registers.general.rip -= 1;
            thread.registers.store(tid);
            self.arrived_at_breakpoint(tid);
            return;
        }
        if signal == libc::SIGTRAP && info.code() == libc::TRAP_HWBKPT {
            self.check_watches(tid);
            return;
        }
        // The terminal sends Ctrl-C and Ctrl-Z to the debugger too, and they are meant for it alone.
        let is_from_terminal =
            info.code() == libc::SI_KERNEL && matches!(signal, libc::SIGINT | libc::SIGTSTP);
        let is_spare_interrupt = signal == libc::SIGINT
            && (self.already_interrupted.remove(&thread.pid)
                || is_from_outside && !thread.is_followed);
        if is_from_terminal || is_spare_interrupt {
            return;
        }
        if thread.expects.take_if(|sent| *sent == signal).is_some() || !thread.is_followed {
            return thread.signal = Some(info);
        }
        let (signal, key) = (Signal::numbered(signal), thread.key);
        let handling = self.rules.handling(signal);
        if handling.stops && thread.call.is_some() {
            return self.end_call(tid, Err(CallFailure::Signal(signal)));
        }
        thread.is_signal_undecided = handling.stops;
        thread.signal = Some(info).filter(|_| handling.passes || handling.stops);
        if handling.stops {
            let is_interruption =
                signal == Signal::INTERRUPT && is_from_outside && !handling.passes;
            self.report_and_hold(tid, Report::Signal { thread: key, signal, is_interruption });
        } else if handling.prints {
            self.report(Report::Notice(format!(
                "\nProgram received signal {}, {}.",
                signal.name, signal.description
            )));
        }
    }

    fn arrived_at_breakpoint(&mut self, tid: Tid) -> Option<()> {
        let thread = self.threads.get_mut(&tid)?;
        let view = thread.view()?;
        let (key, pc, space) = (view.key, view.pc(), &view.space);
        let was_passed = thread.passes.replace(pc) == Some(pc);
        let (is_calling, errand) =
            (thread.call.is_some(), thread.errand.filter(|errand| errand.address == pc));
        let is_followed = thread.is_followed;
        self.call_hook(tid);
        if !is_followed {
            return None;
        } else if is_calling && pc == space.loader.entry {
            self.end_call(tid, Ok(view.registers));
            return None;
        }
        self.check_libraries(tid);
        let is_wanted = || {
            self.breakpoints
                .as_ref()
                .is_some_and(|all| all.is_at(space.key, pc) && all.should_stop(&view))
        };
        match errand {
            Some(errand) if errand.then_steps => {}
            Some(_) => self.end_errand(tid),
            None if was_passed || !is_wanted() => {}
            None if is_calling => self.end_call(tid, Err(CallFailure::Breakpoint)),
            None => self.report_and_hold(tid, Report::Breakpoint { thread: key, pc }),
        }
        Some(())
    }

    /// Tells the debugger if a thread has come to where the loader announces libraries.
    pub fn check_libraries(&mut self, tid: Tid) -> Option<()> {
        let thread = self.threads.get(&tid)?;
        let space = thread.space.clone()?;
        (space.loader.hook()? == thread.registers.pc()
            && space.loader.is_consistent(&space.memory))
        .then_some(())?;
        space.memory.forget_unmapped();
        space.hooks.lock().retain(|address, _| space.memory.bytes::<1>(*address).is_some());
        match thread.call {
            Some(_) => self.report(Report::CodeLoaded(space.key)),
            None => self.report_and_hold(tid, Report::CodeLoaded(space.key)),
        }
        Some(())
    }
}

fn is_after_breakpoint(thread: &Tracee) -> bool {
    thread
        .space
        .as_ref()
        .is_some_and(|space| space.memory.is_planted(thread.registers.pc().wrapping_sub(1)))
}

fn shares_memory_with_child(parent: &Tracee) -> bool {
    let general = &parent.registers.general;
    let flags = match general.orig_rax as i64 {
        libc::SYS_vfork => return true,
        libc::SYS_clone => Some(general.rdi),
        libc::SYS_clone3 => parent.space.as_ref().and_then(|space| space.memory.word(general.rdi)),
        _ => None,
    };
    flags.is_some_and(|flags| flags & libc::CLONE_VM as u64 != 0)
}

/// An `open` waits for our driver, and so a signal can make it fail as it otherwise never would.
/// Opening a pipe may really wait, and a program may count on interrupting that.
fn restart_interrupted_open(thread: &mut Tracee) {
    let (tid, general) = (thread.tid, &mut thread.registers.general);
    let (folder, name) = match general.orig_rax as i64 {
        _ if general.rax as i64 != RESTART_UNLESS_HANDLED => return,
        libc::SYS_open => (libc::AT_FDCWD, general.rdi),
        libc::SYS_openat | libc::SYS_openat2 => (general.rdi as i32, general.rsi),
        _ => return,
    };
    let folder = match folder {
        libc::AT_FDCWD => format!("/proc/{tid}/cwd"),
        descriptor => format!("/proc/{tid}/fd/{descriptor}"),
    };
    let name =
        thread.space.as_ref().and_then(|space| space.memory.string(name)).unwrap_or_default();
    let file = Path::new(&folder).join(OsString::from_vec(name)).metadata();
    if !file.is_ok_and(|file| file.file_type().is_fifo()) {
        general.rax = RESTART_ALWAYS as u64;
        thread.registers.store(tid);
    }
}
