//! Moving one wave while all the others stay stopped, and new ones are held at their launch.

use std::sync::atomic::Ordering;

use wavebreak_hardware::{Result, Resume, WaveState};

use super::debuggee::{Debuggee, FaultState};
use super::session::Context;
use super::wave::WaveThread;
use super::{fault_of, waker};
use crate::backend::{Stepped, Thread, ThreadKey};

/// The GPU does not count instructions. So many are charged for each look at a wave that has not
/// stopped, which makes the usual budget last about half a second.
const COST_OF_LOOK: i64 = 4000;
const COST_OF_STOP: i64 = 100;
const SLEEP_SIZE: u64 = 4;

impl Debuggee {
    /// Why a wave cannot be let go, if that is so.
    fn obstacle(&mut self, key: ThreadKey) -> Option<Stepped> {
        let Some(thread) = self.thread(key) else { return Some(Stepped::Ended) };
        let wave = thread.saved();
        match self.waves[&key].fault {
            _ if !self.can_move(key) => Some(Stepped::Blocked),
            Some(FaultState::Reported) if !wave.stop_reasons().exceptions().is_empty() => {
                Some(Stepped::Blocked)
            }
            Some(FaultState::Unreported) => {
                let fault = fault_of(&thread);
                self.change(key, |wave| wave.fault = Some(FaultState::Reported));
                Some(Stepped::Faulted(fault))
            }
            _ => wave.is_in_barrier().then_some(Stepped::AtBarrier),
        }
    }

    /// Says whether the wave has stopped by itself.
    fn let_run(
        &mut self,
        key: ThreadKey,
        how: Resume,
        looks: u32,
        context: &Context,
    ) -> Result<bool> {
        self.process.set_wave_creation(false)?;
        let id = self.waves[&key].id;
        self.release(key, how, context)?;
        // A step that we have simulated is over already.
        let mut has_stopped =
            !self.process.wave(id).is_ok_and(|it| it.state() != WaveState::Stopped);
        if !has_stopped {
            self.process.set_forward_progress(true)?;
            has_stopped = waker::wait([self.process.notifier()], Some(waker::interval(looks)));
        }
        self.halt(context).and(Ok(has_stopped))
    }

    pub fn step(&mut self, key: ThreadKey, context: &Context) -> Result<Stepped> {
        let name = self.thread(key).and_then(|thread| Some(thread.saved().instruction()?.name));
        for looks in 0..u32::MAX {
            if let Some(obstacle) = self.obstacle(key) {
                return Ok(obstacle);
            } else if looks > 0 && self.waves[&key].has_stepped
                || context.is_interrupted.load(Ordering::Relaxed)
            {
                break;
            } else if looks > 1 && name == Some("s_barrier_wait") {
                // No bit says so on gfx12.
                return Ok(Stepped::AtBarrier);
            }
            self.let_run(key, Resume::Step, looks, context)?;
        }
        self.pass_breakpoint(key);
        Ok(if name == Some("s_sleep") { Stepped::Sleeping } else { Stepped::Moved })
    }

    pub fn run(
        &mut self,
        key: ThreadKey,
        instructions: &mut i64,
        context: &Context,
    ) -> Result<Stepped> {
        let (mut looks, touches) = (0, context.touches.load(Ordering::Relaxed));
        loop {
            if let Some(obstacle) = self.obstacle(key) {
                *instructions -= COST_OF_STOP;
                return Ok(obstacle);
            } else if context.touches.load(Ordering::Relaxed) != touches {
                return Ok(Stepped::Moved);
            } else if self.has_hit(key) {
                return Ok(Stepped::AtBreakpoint);
            } else if *instructions <= 0 || context.is_interrupted.load(Ordering::Relaxed) {
                return Ok(Stepped::Moved);
            }
            if self.let_run(key, Resume::Run, looks, context)? {
                *instructions -= COST_OF_STOP;
                continue;
            }
            (looks, *instructions) = (looks + 1, *instructions - COST_OF_LOOK);
            match self.thread(key) {
                Some(thread) if is_sleeping(&thread) => return Ok(Stepped::Sleeping),
                Some(thread) if looks > 1 && is_at(&thread, 0, "s_barrier_wait") => {
                    return Ok(Stepped::AtBarrier);
                }
                _ => {}
            }
        }
    }

    pub fn pass_breakpoint(&mut self, key: ThreadKey) {
        let pc = self.thread(key).map(|thread| thread.saved().pc());
        self.change(key, |wave| wave.passes = pc);
    }
}

type Saved<'a> = WaveThread<&'a wavebreak_hardware::Process>;

/// Whether an instruction of this name is so many bytes before the wave's PC.
fn is_at(thread: &Saved, before: u64, name: &str) -> bool {
    thread
        .saved()
        .instruction_at(thread.pc().wrapping_sub(before))
        .is_some_and(|it| it.name == name)
}

fn is_sleeping(thread: &Saved) -> bool {
    [0, SLEEP_SIZE].into_iter().any(|before| is_at(thread, before, "s_sleep"))
}
