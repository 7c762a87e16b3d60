//! Runs the program for a `step`, `next` or `finish`, disturbing as little of it as will do.
//!
//! The wave runs alone. At a barrier the rest of its work-group catches up. When it sleeps, as it
//! does in `printf`, the host runs too. If it still has not arrived after a budget of instructions it
//! may be waiting for another wave, so then everything runs.

use std::sync::Arc;
use std::time::Duration;

use super::Debugger;
use super::execution::Halt;
use crate::backend::{Halted, Stepped, ThreadKey};
use crate::data::{Event, Motion, StopReason};
use crate::error::{Error, Result};
use crate::expression::Bound;
use crate::frame::Frame;
use crate::stack::Stack;
use crate::stepping::{Arrival, Plan};

const INSTRUCTION_BUDGET: u32 = 500_000;
/// What a sleep takes from the budget, and how long it gives the host.
const SLEEP_COST: u32 = 100;
const SLEEP: Duration = Duration::from_micros(50);

pub(super) struct Step {
    pub thread: ThreadKey,
    plan: Plan,
    budget: u32,
    /// Those that the back end has. None until the wave has had to run freely.
    waypoints: Option<Vec<u64>>,
    /// Whether the wave is running freely, and has not yet reached a waypoint.
    is_released: bool,
}

impl Step {
    pub fn has_set_waypoints(&self) -> bool {
        self.waypoints.is_some()
    }

    /// The back end's breakpoints have been replaced.
    pub fn forget_waypoints(&mut self) {
        self.waypoints = None;
    }
}

/// The stepped wave no longer exists.
struct Ended;

impl Debugger {
    pub(super) fn begin_step(&mut self, motion: Motion) -> Result<()> {
        let backend = self.backend.clone();
        let mut halted = backend.halt();
        let threads = &self.run()?.threads;
        let key = threads.selected.ok_or(Error::NoThread)?;
        let (lane, hidden) = (threads.lane_of(key), threads.hidden_in(key));
        let thread = halted.thread(key).ok_or(Error::NoThread)?;
        let mut stack = Stack::new(&*thread, &self.images, hidden);
        let plan = if motion == Motion::Finish {
            let frame = stack.nth(threads.level).ok_or(Error::NoStack)?;
            Plan::finish(lane, &frame, &stack.next().ok_or(Error::NothingToFinish)?)?
        } else {
            Plan::step(motion, lane, &stack.next().ok_or(Error::NoStack)?)?
        };
        // Stepping into an inlined call that begins right here takes no instruction.
        let entered = plan.enters_hidden_call(&Frame::of(&*thread, &self.images), hidden);
        drop(stack);
        drop(thread);
        let step = Step {
            thread: key,
            plan,
            budget: INSTRUCTION_BUDGET,
            waypoints: None,
            is_released: false,
        };
        match entered {
            Some(arrival) => {
                let halt = self.arrival(&*halted, &step, arrival);
                self.stop(&mut *halted, halt, Some(&step));
            }
            None => self.set_activity(Some(step.into())),
        }
        Ok(())
    }

    pub(super) fn advance_step(&mut self, mut halted: Box<dyn Halted + '_>, mut step: Box<Step>) {
        let wave = halted.thread(step.thread).map(|thread| self.target_id(&*thread));
        while !step.is_released {
            match self.step_instruction(&mut *halted, &mut step) {
                Ok(None) => {}
                Ok(Some(halt)) => return self.stop(&mut *halted, halt, Some(&step)),
                Err(Ended) => {
                    self.settle(&mut *halted, Some(&step));
                    self.run.iter_mut().for_each(|run| run.threads.stop_in(None, 0));
                    return self
                        .events
                        .push_back(Event::ThreadEnded { target_id: wave.unwrap_or_default() });
                }
            }
        }
        self.run_freely(halted, Some(step));
    }

    fn step_instruction(
        &mut self,
        halted: &mut dyn Halted,
        step: &mut Step,
    ) -> std::result::Result<Option<Halt>, Ended> {
        if self.interrupter.take() {
            return Ok(Some(self.interruption(halted)));
        }
        step.plan.before(&Frame::of(&*halted.thread(step.thread).ok_or(Ended)?, &self.images));
        if step.budget == 0 && step.plan.can_run_freely() {
            step.is_released = true;
            return Ok(None);
        }
        match self.move_wave(halted, step.thread, &mut step.budget) {
            Stepped::Moved | Stepped::Sleeping => {}
            Stepped::AtBarrier => match self.bring_group_to_barrier(halted, step) {
                None if step.is_released => return Ok(None),
                None => {}
                halt => return Ok(halt),
            },
            Stepped::Faulted(fault) => {
                return Ok(Some(self.fault_halt(halted, step.thread, fault)));
            }
            Stepped::Ended => return Err(Ended),
        }
        Ok(self.after_instruction(halted, step))
    }

    fn move_wave(
        &mut self,
        halted: &mut dyn Halted,
        thread: ThreadKey,
        budget: &mut u32,
    ) -> Stepped {
        let stepped = halted.step(thread);
        *budget = budget.saturating_sub(1);
        if let Stepped::Sleeping = stepped {
            self.set_host_stopped(false);
            std::thread::sleep(SLEEP);
            *budget = budget.saturating_sub(SLEEP_COST);
        }
        stepped
    }

    /// Runs the other waves of the work-group in turns, until the barrier lets the stepped one go.
    /// They pass the breakpoints that it has stopped at: the user has seen that code run.
    fn bring_group_to_barrier(&mut self, halted: &mut dyn Halted, step: &mut Step) -> Option<Halt> {
        const TURN: usize = 256;
        let own = step.thread;
        let (wave, barrier) =
            halted.thread(own).and_then(|thread| Some((thread.wave()?, thread.pc())))?;
        let is_mate = |key: &ThreadKey| {
            let other = halted.thread(*key).and_then(|thread| thread.wave());
            *key != own && other.is_some_and(|other| other.shares_group_with(&wave))
        };
        let mates: Vec<_> = halted.threads().into_iter().filter(is_mate).collect();
        for &mate in mates.iter().cycle() {
            for _ in 0..TURN {
                let stepped = self.move_wave(halted, mate, &mut step.budget);
                let halt = match stepped {
                    Stepped::Faulted(fault) => return Some(self.fault_halt(halted, mate, fault)),
                    Stepped::AtBarrier | Stepped::Ended => None,
                    _ => self.breakpoint_halt(halted, mate, |last| last != Some(own)),
                };
                if halt.is_some() || halted.thread(own)?.pc() != barrier {
                    return halt;
                } else if matches!(stepped, Stepped::AtBarrier | Stepped::Ended) {
                    break;
                }
            }
            if self.interrupter.take() {
                return Some(self.interruption(halted));
            } else if step.budget == 0 {
                break;
            }
        }
        step.is_released = true;
        None
    }

    /// Whether the stepped wave, which has just moved, is at a breakpoint or has arrived.
    pub(super) fn after_instruction(
        &mut self,
        halted: &dyn Halted,
        step: &mut Step,
    ) -> Option<Halt> {
        step.is_released = false;
        let arrival = step.plan.after(&Frame::of(&*halted.thread(step.thread)?, &self.images));
        (self.breakpoint_halt(halted, step.thread, |_| true))
            .or_else(|| Some(self.arrival(halted, step, arrival?)))
    }

    fn arrival(&mut self, halted: &dyn Halted, step: &Step, arrival: Arrival) -> Halt {
        let reason = match step.plan.motion {
            Motion::Finish => {
                let returned = halted.thread(step.thread).and_then(|thread| {
                    let frame = Frame::of(&*thread, &self.images);
                    let ty = step.plan.result.clone().filter(|_| step.plan.is_running(&frame))?;
                    let value =
                        Bound::fixed(ty.clone(), frame.architecture()?.return_location(&ty));
                    let viewer = self.viewer(Some(&frame), step.plan.lane);
                    viewer.capture(&value).map(|snapshot| (viewer.show(&snapshot), snapshot)).ok()
                });
                StopReason::Finished {
                    returned: returned.map(|(value, snapshot)| self.record(value, snapshot)),
                }
            }
            _ => StopReason::Stepped { changed_frame: arrival.changed_function },
        };
        Halt { reason, thread: Some(step.thread), lanes: 0, hidden: arrival.hidden }
    }

    pub(super) fn set_waypoints(&self, halted: &mut dyn Halted, step: &mut Step) {
        let Some(thread) = halted.thread(step.thread) else { return };
        let waypoints = step.plan.waypoints(&Frame::of(&*thread, &self.images));
        if step.waypoints.as_ref() != Some(&waypoints) {
            let sites = self.sites.awaiting(&*thread, waypoints.clone());
            drop(thread);
            halted.set_breakpoints(Arc::new(sites));
            step.waypoints = Some(waypoints);
        }
    }
}
