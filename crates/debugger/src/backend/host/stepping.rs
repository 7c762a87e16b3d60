//! Running one instruction of one host thread.
//!
//! An instruction that may wait, or that a signal's handler must run before, cannot be stepped with
//! everything else at rest. Such a step becomes an [`Errand`], from which the thread reports back.

use super::ptrace::{self, Go, Status, Tid};
use super::readable::Readable;
use super::registers::Registers;
use super::tracees::{Errand, State, Tracee, Tracees};
use crate::backend::{Report, Stepped};

const SYSCALL: [u8; 2] = [0x0f, 0x05];

/// Those that an instruction can raise by itself. The rest can wait until it is over.
const FAULTS: [i32; 6] =
    [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP, libc::SIGSYS];

impl Tracee {
    fn is_at_system_call(&self) -> bool {
        self.space
            .as_ref()
            .is_some_and(|space| space.memory.bytes(self.registers.pc()) == Some(SYSCALL))
    }

    /// The errand that takes the place of a step, if one must.
    fn errand_for_step(&self) -> Option<Errand> {
        let (pc, returns_from_handler) =
            (self.registers.pc(), self.registers.general.rax == libc::SYS_rt_sigreturn as u64);
        if !self.is_stopped() || self.registers.is_in_system_call() {
            Some(Errand { address: pc, then_steps: false })
        } else if self.is_at_system_call() && !returns_from_handler {
            Some(Errand { address: pc + SYSCALL.len() as u64, then_steps: false })
        } else {
            self.signal.map(|_| Errand { address: pc, then_steps: true })
        }
    }
}

impl Tracees {
    pub fn step(&mut self, tid: Tid) -> Stepped {
        self.stop_all();
        self.assign_watches();
        self.threads.entry(tid).and_modify(|thread| thread.decide_signal(&self.rules));
        let reports_before = self.reports_sent;
        let has_moved =
            self.threads.get(&tid).is_some_and(|thread| thread.errand_for_step().is_none())
                && self.run_instruction(tid);
        let Some(thread) = self.threads.get_mut(&tid) else { return Stepped::Ended };
        let pc = thread.registers.pc();
        thread.passes = Some(pc);
        if !has_moved {
            thread.errand =
                thread.errand_for_step().or(Some(Errand { address: pc, then_steps: true }));
            self.must_plant = true;
            return Stepped::Blocked;
        }
        self.call_hook(tid);
        self.check_libraries(tid);
        if self.reports_sent == reports_before {
            return Stepped::Moved;
        }
        // The debugger must hear that report first.
        self.end_errand(tid);
        Stepped::Blocked
    }

    pub fn end_errand(&mut self, tid: Tid) {
        let Some(thread) = self.threads.get_mut(&tid) else { return };
        let (key, pc) = (thread.key, thread.registers.pc());
        (thread.errand, thread.passes, self.must_plant) = (None, Some(pc), true);
        self.report_and_hold(tid, Report::Breakpoint { thread: key, pc });
    }

    /// For a thread that is about to run on from a breakpoint that it has hit.
    pub fn step_past_breakpoint(&mut self, tid: Tid) {
        let Some(thread) = self.threads.get_mut(&tid) else { return };
        let (pc, space) = (thread.registers.pc(), thread.space.clone());
        let errand = thread.errand.filter(|errand| errand.address == pc);
        // These go elsewhere first, and come back to the breakpoint.
        if thread.registers.is_in_system_call() || errand.is_some() && thread.signal.is_some() {
            return thread.resume(&self.slots);
        }
        self.stop(|thread| space.as_ref().is_some_and(|space| thread.is_in(space)));
        self.threads.entry(tid).and_modify(|thread| thread.passes = None);
        if self.run_instruction(tid) && errand.is_some() {
            self.end_errand(tid);
        }
    }

    /// Says whether the instruction ran. Of a system call it runs only as much as cannot wait.
    fn run_instruction(&mut self, tid: Tid) -> bool {
        let Some(thread) = self.threads.get_mut(&tid) else { return false };
        let (pc, Some(space)) = (thread.registers.pc(), thread.space.clone()) else { return false };
        thread.arm(&self.slots);
        let is_call = thread.is_at_system_call();
        let may_wait = is_call && thread.registers.general.rax != libc::SYS_rt_sigreturn as u64;
        let faults = FAULTS.iter().fold(0, |mask, signal| mask | 1 << (signal - 1));
        let own_mask = (!is_call).then(|| ptrace::swap_signal_mask(tid, !faults)).flatten();
        let was_planted = space.memory.lift(pc);
        let status = loop {
            ptrace::restart(tid, if may_wait { Go::IntoSystemCall } else { Go::OneInstruction }, 0);
            match ptrace::wait_for(tid) {
                // An earlier request to stop, which some other stop had forestalled.
                Status::Event { event: libc::PTRACE_EVENT_STOP, .. } => {}
                status => break status,
            }
        };
        own_mask.map(|mask| ptrace::swap_signal_mask(tid, mask));
        if was_planted {
            space.memory.plant(pc);
        }
        let is_own_trap = |info: ptrace::SignalInfo| {
            (libc::TRAP_BRKPT..=libc::TRAP_HWBKPT).contains(&info.code())
        };
        if status == Status::Signal(libc::SIGTRAP)
            && ptrace::signal_info(tid).is_some_and(is_own_trap)
        {
            (thread.state, thread.registers) = (State::AtSignal, Registers::read(tid));
            self.check_watches(tid);
            return true;
        }
        match thread.signal {
            // The fault that it stopped for has struck again, and is now to be delivered.
            Some(info) if status == Status::Signal(info.signal()) => thread.state = State::AtSignal,
            _ => self.absorb(tid, status),
        }
        false
    }
}
