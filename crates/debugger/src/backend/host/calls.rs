//! Making a stopped thread call a function, and putting it back as it was.

use std::sync::atomic::Ordering;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

use super::Tracer;
use super::ptrace::{self, Go, SignalInfo, Tid};
use super::registers::Registers;
use super::tracees::{Mode, State, Tracees};
use crate::backend::{Call, CallFailure};
use crate::registers::PC;

/// After this the function may be waiting for a lock, so the other threads run too.
const TIME_ALONE: Duration = Duration::from_millis(500);
const CANCEL_PERIOD: Duration = Duration::from_millis(20);

type Outcome = Result<Registers, CallFailure>;

/// What the thread goes back to.
pub(super) struct CallInProgress {
    registers: Registers,
    extended_state: Vec<u8>,
    held_for: Option<u64>,
    passes: Option<u64>,
    signal: Option<SignalInfo>,
    outcome: Sender<Outcome>,
}

impl Tracer {
    /// Gives the registers as the function left them.
    pub(super) fn call(&self, tid: Tid, call: Call) -> Outcome {
        let (sender, receiver) = channel();
        self.ask(move |tracees| tracees.begin_call(tid, call, sender))
            .flatten()
            .ok_or(CallFailure::Impossible)?;
        let start = Instant::now();
        let outcome = loop {
            match receiver.recv_timeout(CANCEL_PERIOD) {
                Ok(outcome) => break outcome,
                Err(RecvTimeoutError::Disconnected) => break Err(CallFailure::Ended),
                Err(_) if self.is_interrupted.lock().swap(false, Ordering::SeqCst) => {
                    break Err(CallFailure::Interrupted);
                }
                Err(_) if start.elapsed() > TIME_ALONE => {
                    self.change(|tracees| tracees.mode = Mode::All)
                }
                Err(_) => {}
            }
        };
        self.ask(move |tracees| tracees.undo_call(tid));
        outcome
    }
}

impl Tracees {
    fn begin_call(&mut self, tid: Tid, call: Call, outcome: Sender<Outcome>) -> Option<()> {
        self.stop_all();
        let thread = self
            .threads
            .get(&tid)
            .filter(|thread| thread.is_stopped() && !thread.is_lending_memory)?;
        if thread.state == State::Stopped
            && thread.registers.general.rax as i64 == -i64::from(libc::ENOSYS)
        {
            // It stopped inside a `clone` or the like, whose result is yet to be written.
            ptrace::interrupt(tid);
            ptrace::restart(tid, Go::Freely, 0);
            self.absorb(tid, ptrace::wait_for(tid));
        }
        let thread = self.threads.get_mut(&tid)?;
        let (space, mut registers) = (thread.space.as_ref()?, thread.registers);
        registers.prepare_for_call();
        registers.general.rsp = call.stack_pointer.checked_sub(8)?;
        for (register, value) in call.registers.into_iter().chain([(PC, call.function)]) {
            registers.set(register, value)?;
        }
        // It returns to the program's entry, where a breakpoint disturbs nothing.
        let stack = [&space.loader.entry.to_le_bytes()[..], &call.stack].concat();
        let extended_state = ptrace::extended_state(tid);
        (space.memory.write(registers.general.rsp, &stack) && registers.store(tid)).then_some(())?;
        thread.call = Some(Box::new(CallInProgress {
            registers: std::mem::replace(&mut thread.registers, registers),
            extended_state,
            held_for: thread.held_for.take(),
            passes: thread.passes.take(),
            signal: thread.signal.take(),
            outcome,
        }));
        (self.mode, self.must_plant) = (Mode::Only(tid), true);
        Some(())
    }

    /// Holds the thread until the call is undone.
    pub fn end_call(&mut self, tid: Tid, outcome: Outcome) {
        if let Some(thread) = self.threads.get_mut(&tid) {
            thread.held_for = Some(u64::MAX);
            // The caller may just have been interrupted.
            if let Some(call) = &thread.call {
                let _ = call.outcome.send(outcome);
            }
        }
    }

    fn undo_call(&mut self, tid: Tid) -> Option<()> {
        self.stop_all();
        self.must_plant = true;
        let thread = self.threads.get_mut(&tid)?;
        let call = thread.call.take()?;
        call.registers.store(tid);
        ptrace::set_extended_state(tid, call.extended_state);
        (thread.registers, thread.held_for) = (call.registers, call.held_for);
        (thread.passes, thread.signal) = (call.passes, call.signal);
        Some(())
    }
}
