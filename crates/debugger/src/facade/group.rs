//! The other waves of a work-group, which hardware runs side by side and the software GPU in turn.

use super::Debugger;
use super::execution::Halt;
use super::step::{INSTRUCTION_BUDGET, Step};
use crate::backend::{Breakpoints, Halted, Stepped, ThreadKey};

/// Instructions, after which a wave that may be waiting for another lets it run.
const TURN: i64 = 4096;

fn mates_of(halted: &dyn Halted, own: ThreadKey) -> Vec<ThreadKey> {
    let wave_of = |key| halted.thread(key)?.wave();
    let Some(wave) = wave_of(own) else { return Vec::new() };
    let is_mate = |key: &ThreadKey| {
        *key != own
            && !key.is_host()
            && wave_of(*key).is_some_and(|other| other.shares_group_with(&wave))
    };
    halted.threads().into_iter().filter(is_mate).collect()
}

impl Debugger {
    /// Runs the other waves of the work-group in turns, until the barrier lets the stepped one go.
    /// They pass the breakpoints that it has stopped at: the user has seen that code run.
    pub(super) fn bring_group_to_barrier(
        &mut self,
        halted: &mut dyn Halted,
        step: &mut Step,
    ) -> Option<Halt> {
        let own = step.thread;
        let barrier = halted.thread(own)?.pc();
        for mate in mates_of(halted, own).into_iter().cycle() {
            let mut turn = TURN;
            while turn > 0 {
                let stepped = halted.run(mate, &mut turn);
                let is_done = matches!(stepped, Stepped::AtBarrier | Stepped::Ended);
                let halt = match stepped {
                    Stepped::Faulted(fault) => return Some(self.fault_halt(halted, mate, fault)),
                    Stepped::Blocked => {
                        step.budget = 0;
                        break;
                    }
                    Stepped::AtBreakpoint => {
                        self.breakpoint_halt(halted, mate, |last| last != Some(own))
                    }
                    Stepped::Sleeping => {
                        self.let_host_run(&mut turn);
                        None
                    }
                    _ => self.watch_halt(halted),
                };
                if halt.is_some() || halted.thread(own)?.pc() != barrier {
                    return halt;
                } else if is_done {
                    break;
                }
            }
            step.budget -= (TURN - turn).max(1);
            if self.interrupter.take() {
                return Some(self.interruption(halted));
            } else if step.budget <= 0 {
                break;
            }
        }
        step.is_released = true;
        None
    }

    /// Lets the mates of a wave that has hit a breakpoint go on to their barrier, one after another
    /// so that it is repeatable. One that has a reason of its own to stop waits there, to be heard
    /// of later. A kernel without barriers keeps its order, since nothing there waits for a mate.
    pub(super) fn let_mates_catch_up(&mut self, halted: &mut dyn Halted, own: ThreadKey) {
        let has_barrier = halted.thread(own).and_then(|thread| {
            let entry = thread.wave()?.kernel_entry;
            let code = self.images.at(thread.process(), entry)?;
            Some(code.image.architecture.has_barrier(entry.wrapping_sub(code.load_bias)))
        });
        if has_barrier != Some(true) {
            return;
        }
        for mate in mates_of(halted, own) {
            let mut budget = INSTRUCTION_BUDGET;
            // A second write would hide the value of a first that has not been reported.
            while budget > 0 && self.sites.touches.lock().is_empty() {
                match halted.run(mate, &mut budget) {
                    Stepped::Moved => {}
                    Stepped::AtBreakpoint if !self.is_due(halted, mate) => {
                        halted.pass_breakpoint(mate)
                    }
                    Stepped::Faulted(_) => {
                        halted.drop_fault(mate);
                        break;
                    }
                    _ => break,
                }
            }
        }
    }

    fn is_due(&self, halted: &dyn Halted, key: ThreadKey) -> bool {
        halted.thread(key).is_none_or(|thread| self.sites.should_stop(&*thread))
    }
}
