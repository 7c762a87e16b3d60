//! What one worker runs: its shares of the running dispatches, in turn.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use wavebreak_lanes::Simd;

use super::Engine;
use super::share::{Share, Turn};
use crate::code::CodeCache;
use crate::record::Recorder;

/// What a worker did with one hold of its core.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Quantum {
    Idle,
    Worked,
    /// The waves are waiting for something.
    Slept,
    Stopped,
}

pub(super) struct Core {
    pub shares: VecDeque<Share>,
    pub code: CodeCache,
    pub recorder: Option<Arc<Recorder>>,
    last_dispatch_joined: u64,
}

impl Core {
    pub fn new(simd: Simd) -> Self {
        Self {
            shares: VecDeque::new(),
            code: CodeCache::new(simd),
            recorder: None,
            last_dispatch_joined: 0,
        }
    }

    pub fn drop_ended_dispatches(&mut self) {
        self.shares.retain_mut(|share| {
            let has_ended = share.progress.has_ended();
            if has_ended {
                share.leave_remains();
            }
            !has_ended
        });
    }

    pub fn run(&mut self, engine: &Engine) -> Quantum {
        for progress in engine.queues.launched_after(self.last_dispatch_joined) {
            self.last_dispatch_joined = progress.dispatch.id;
            if !progress.is_all_claimed() {
                self.shares.push_back(Share::new(progress, engine.config.schedule));
            }
        }
        self.drop_ended_dispatches();
        self.keep_recorder_up();
        // Another worker may have halted the GPU for a dispatch that was just joined.
        let is_halted = engine.halted.load(Ordering::SeqCst);
        let Some(next) = self.shares.iter_mut().position(|share| !is_halted && share.can_run())
        else {
            return Quantum::Idle;
        };
        self.shares.rotate_left(next);
        let share = &mut self.shares[0];
        let finished = share.finished;
        let turn = share.run(&mut self.code, &*engine.config.observer);
        share.progress.tally.fetch_add(share.finished - finished, Ordering::Relaxed);
        match turn {
            Turn::Stopped => return Quantum::Stopped,
            Turn::Yielded { slept, .. } => {
                self.shares.rotate_left(1);
                return if slept { Quantum::Slept } else { Quantum::Worked };
            }
            Turn::Faulted(fault) => {
                share.leave_remains();
                engine.queues.end(engine, &share.progress, Err(&fault));
            }
            Turn::Finished => {
                if share.leave() {
                    engine.queues.end(engine, &share.progress, Ok(()));
                }
            }
        }
        self.shares.pop_front();
        Quantum::Worked
    }
}
