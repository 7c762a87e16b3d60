//! Which stop is reported next.
//!
//! A GPU runs its waves side by side, so many hit a breakpoint at once and in no fixed order. They
//! wait there, and are reported in the order of their grid: a hit is held back while an earlier wave
//! of its dispatch can still get anywhere. So `continue` stays with one wave, as on the software
//! GPU, and a session goes the same way each time.

use std::time::{Duration, Instant};

use wavebreak_hardware::Wave;
use wavebreak_isa::Family;

use super::debuggee::{Debuggee, FaultState};
use super::fault_of;
use super::session::Context;
use crate::backend::{Report, Thread, ThreadKey};

/// A hit is held back until both have passed. A busy machine uses up time, but not looks.
const PATIENCE: Duration = Duration::from_millis(250);
const LOOKS: u32 = 50;

/// The wait of one wave for the earlier ones.
pub(super) struct Patience {
    wave: ThreadKey,
    since: Instant,
    looks: u32,
}

pub(super) enum Turn {
    Reported,
    /// The GPU is to run, and be looked at again soon.
    Waiting {
        looks: u32,
    },
    Free,
}

/// No bit says so on gfx12, where a wave that is at this instruction most likely waits there.
fn is_waiting(wave: Wave) -> bool {
    let is_at_wait = || wave.instruction().is_some_and(|next| next.name == "s_barrier_wait");
    wave.is_in_barrier() || wave.target().family() >= Family::Gfx12 && is_at_wait()
}

impl Debuggee {
    pub fn take_turn(&mut self, context: &Context) -> Turn {
        let keys: Vec<_> = self.waves.keys().copied().filter(|key| self.can_move(*key)).collect();
        let with_fault =
            |state| keys.iter().copied().find(|key| self.waves[key].fault == Some(state));
        // The first fault that reaches the runtime ends the queue, with its other faults.
        if with_fault(FaultState::Reported).is_some() {
            return Turn::Free;
        } else if let Some(key) = with_fault(FaultState::Unreported)
            && let Some(fault) = self.thread(key).map(|thread| fault_of(&thread))
        {
            self.change(key, |wave| wave.fault = Some(FaultState::Reported));
            context.report(Report::Fault { thread: key, fault });
            return Turn::Reported;
        }
        let Some(breakpoints) = &context.breakpoints else { return Turn::Free };
        let mut due = keys.clone();
        due.retain(|&key| {
            let Some(thread) = self.thread(key).filter(|_| self.has_hit(key)) else { return false };
            let (pc, is_due) =
                (thread.pc(), self.waves[&key].is_due || breakpoints.concerns(&thread));
            self.change(key, |wave| {
                (wave.is_due, wave.passes) = (is_due, Some(pc).filter(|_| !is_due))
            });
            is_due
        });
        for key in due {
            if let Some(looks) = self.wait_for_earlier_waves(key, &keys) {
                return Turn::Waiting { looks };
            }
            let Some(thread) = self.thread(key) else { continue };
            let (pc, stops) = (thread.pc(), breakpoints.should_stop(&thread));
            self.change(key, |wave| (wave.passes, wave.is_slow) = (Some(pc), false));
            if stops {
                context.report(Report::Breakpoint { thread: key, pc });
                return Turn::Reported;
            }
        }
        Turn::Free
    }

    /// Gives how often it has looked, unless the wait is over.
    fn wait_for_earlier_waves(&mut self, own: ThreadKey, keys: &[ThreadKey]) -> Option<u32> {
        let dispatch = self.thread(own)?.saved().group().dispatch;
        let goes_on = |key: &ThreadKey| {
            self.thread(*key).is_some_and(|thread| {
                let wave = thread.saved();
                wave.group().dispatch == dispatch && !is_waiting(wave) && !self.waves[key].is_slow
            })
        };
        let earlier: Vec<_> =
            keys.iter().copied().take_while(|key| *key < own).filter(goes_on).collect();
        let known = self.patience.take().filter(|patience| patience.wave == own);
        let Patience { since, looks, .. } =
            known.unwrap_or(Patience { wave: own, since: Instant::now(), looks: 0 });
        if earlier.is_empty() || looks >= LOOKS && since.elapsed() >= PATIENCE {
            earlier.into_iter().for_each(|key| self.change(key, |wave| wave.is_slow = true));
            return None;
        }
        self.patience = Some(Patience { wave: own, since, looks: looks + 1 });
        Some(looks)
    }
}
