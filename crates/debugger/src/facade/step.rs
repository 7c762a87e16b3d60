//! Runs one thread for a step of any kind, disturbing as little of the program as will do.
//!
//! A wave runs alone. At a barrier the rest of its work-group catches up. When it sleeps, as it
//! does in `printf`, the host runs too. If it still has not arrived after a budget of instructions it
//! may be waiting for another wave, so then everything runs. So it does when a host thread calls a
//! function. Scheduler locking holds the others all the same.

use std::sync::Arc;
use std::time::Duration;

use super::Debugger;
use super::execution::Halt;
use crate::backend::{Halted, Stepped, Thread, ThreadKey};
use crate::breakpoint::Sites;
use crate::data::{AwaitedLane, Event, Motion, SchedulerLocking, StopReason};
use crate::error::{Error, Result};
use crate::expression::Bound;
use crate::frame::Frame;
use crate::stack::Stack;
use crate::stepping::{Arrival, Plan};

pub(super) const INSTRUCTION_BUDGET: i64 = 500_000;
/// Planting waypoints costs about as much as so many single steps.
const SINGLE_STEPS: u32 = 1000;
/// On a real GPU each step suspends and resumes a queue.
const SINGLE_STEPS_ON_HARDWARE: u32 = 2;
/// What a sleep takes from the budget, and how long it gives the host.
const SLEEP_COST: i64 = 100;
const SLEEP: Duration = Duration::from_micros(50);

pub(super) struct Step {
    pub thread: ThreadKey,
    plan: Plan,
    pub budget: i64,
    single_steps: u32,
    /// Those that the back end has, and the table that they were added to.
    waypoints: Option<(Vec<u64>, Arc<Sites>)>,
    /// Whether the thread is running freely, and has not yet reached a waypoint.
    pub is_released: bool,
    holds_others: bool,
}

impl Step {
    pub fn has_set_waypoints(&self) -> bool {
        self.waypoints.is_some()
    }

    pub fn holds_others(&self) -> bool {
        self.holds_others
    }
}

/// The stepped thread no longer exists.
struct Ended;

impl Debugger {
    pub fn scheduler_locking(&self) -> SchedulerLocking {
        self.locking
    }

    pub fn set_scheduler_locking(&mut self, locking: SchedulerLocking) {
        self.locking = locking;
    }

    /// Lets the selected lane run until it reaches a place or its frame returns. Unless it
    /// `enters_calls`, the place does not count in a deeper frame.
    pub fn run_to(&mut self, place: &str, enters_calls: bool) -> Result<()> {
        self.live_run()?;
        let target = self.target_of(Some(place))?;
        self.before_resuming();
        self.begin_step(false, |this, thread, lane, level, mut stack| {
            let mut places = Vec::new();
            for image in this.images.known() {
                let instances = this.images.instances(image);
                for (_, loaded) in instances.filter(|(process, _)| *process == thread.process()) {
                    let spots = target.resolve(image, &this.sources).into_iter();
                    places.extend(spots.map(|spot| spot.address.wrapping_add(loaded.load_bias)));
                }
            }
            if places.is_empty() {
                return Err(Error::NoCodeAt(place.into()));
            }
            let frame = stack.nth(level).ok_or(Error::NoStack)?;
            let caller = stack.find(|outer| !std::rc::Rc::ptr_eq(&outer.machine, &frame.machine));
            Ok(Plan::reach(lane, places, enters_calls, &frame, caller.as_ref()))
        })
    }

    pub(super) fn begin_motion(&mut self, motion: Motion) -> Result<()> {
        self.before_resuming();
        match motion {
            Motion::UntilWave { dispatch, group, index_in_group, lane } => {
                self.await_work_item(AwaitedLane { dispatch, group, index_in_group, lane })?
            }
            Motion::Continue if self.locking != SchedulerLocking::On => {}
            Motion::Continue => {
                return self.begin_step(false, |_, _, lane, _, _| Ok(Plan::endless(lane)));
            }
            Motion::Finish => {
                return self.begin_step(false, |_, _, lane, level, mut stack| {
                    let frame = stack.nth(level).ok_or(Error::NoStack)?;
                    Plan::finish(lane, &frame, &stack.next().ok_or(Error::NothingToFinish)?)
                });
            }
            _ => {
                return self.begin_step(true, |_, _, lane, _, mut stack| {
                    Plan::step(motion, lane, &stack.next().ok_or(Error::NoStack)?)
                });
            }
        }
        self.set_activity(None);
        Ok(())
    }

    /// The plan is made from the selected thread, lane and level. Scheduler locking has a mode for
    /// just the steps that are `short`.
    fn begin_step(
        &mut self,
        is_short: bool,
        make_plan: impl FnOnce(&Self, &dyn Thread, usize, usize, Stack) -> Result<Plan>,
    ) -> Result<()> {
        let backend = self.backend.clone();
        let mut halted = backend.halt();
        let threads = &self.run()?.threads;
        let key = threads.selected.ok_or(Error::NoThread)?;
        if key.is_host() && self.is_in_past() {
            return Err(Error::HostInPast);
        }
        let (lane, hidden) = (threads.lane_of(key), threads.hidden_in(key));
        let thread = halted.thread(key).ok_or(Error::NoThread)?;
        let stack = Stack::new(&*thread, &self.images, hidden);
        let mut plan = make_plan(self, &*thread, lane, threads.level, stack)?;
        plan.catch_entries = self.images.catch_entries(thread.process());
        let frame = Frame::of(&*thread, &self.images);
        // Stepping into an inlined call that begins right here takes no instruction.
        let entered = plan.enters_hidden_call(&frame, hidden);
        let notice = plan.function_without_lines(&frame).map(|name| {
            format!(
                "Single stepping until exit from function {name},\n\
                 which has no line number information."
            )
        });
        let step = Step {
            thread: key,
            plan,
            budget: INSTRUCTION_BUDGET,
            single_steps: self.single_steps(key),
            waypoints: None,
            is_released: false,
            holds_others: self.locking == SchedulerLocking::On
                || self.locking == SchedulerLocking::Step && is_short,
        };
        drop(frame);
        drop(thread);
        self.events.extend(notice.map(Event::Notice));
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
        let target_id = halted.thread(step.thread).map(|thread| self.target_id(&*thread));
        while !step.is_released {
            match self.move_on(&mut *halted, &mut step) {
                Ok(None) if self.events.is_empty() => {}
                Ok(None) => return self.set_activity(Some(step)),
                Ok(Some(halt)) => {
                    let halt = self.end_step_in_present(&mut *halted, halt);
                    return self.stop(&mut *halted, halt, Some(&step));
                }
                Err(Ended) => {
                    self.settle(&mut *halted, Some(&step));
                    self.run.iter_mut().for_each(|run| run.threads.stop_in(None, 0));
                    let target_id = target_id.unwrap_or_default();
                    return self.events.push_back(Event::ThreadEnded { target_id });
                }
            }
        }
        self.run_freely(halted, Some(step));
    }

    /// Runs the thread for one instruction, or to a waypoint.
    fn move_on(
        &mut self,
        halted: &mut dyn Halted,
        step: &mut Step,
    ) -> std::result::Result<Option<Halt>, Ended> {
        if self.interrupter.take() {
            return Ok(Some(self.interruption(halted)));
        } else if let Some(halt) = self.watch_halt(halted) {
            return Ok(Some(halt));
        }
        let thread = halted.thread(step.thread).ok_or(Ended)?;
        let frame = Frame::of(&*thread, &self.images);
        step.plan.before(&frame);
        if step.single_steps == 0 {
            step.plan.leap(&frame);
        }
        drop(frame);
        drop(thread);
        if step.budget <= 0 && step.holds_others {
            step.budget = INSTRUCTION_BUDGET;
        }
        let is_long =
            step.single_steps == 0 || step.thread.is_host() && step.plan.is_far_from_goal();
        let stepped = if !(is_long || step.budget <= 0) || !step.plan.can_run_freely() {
            step.single_steps = step.single_steps.saturating_sub(1);
            step.budget -= 1;
            halted.step(step.thread)
        } else if !step.thread.is_host() && step.budget > 0 {
            self.set_waypoints(halted, step);
            halted.pass_breakpoint(step.thread);
            halted.run(step.thread, &mut step.budget)
        } else {
            Stepped::Blocked
        };
        match stepped {
            Stepped::Moved => {}
            Stepped::AtBreakpoint => step.single_steps = self.single_steps(step.thread),
            Stepped::Sleeping => self.let_host_run(&mut step.budget),
            Stepped::AtBarrier if step.holds_others => {
                let reason = StopReason::Held;
                return Ok(Some(Halt { reason, thread: Some(step.thread), lanes: 0, hidden: 0 }));
            }
            Stepped::AtBarrier => match self.bring_group_to_barrier(halted, step) {
                None if step.is_released => return Ok(None),
                None => {}
                halt => return Ok(halt),
            },
            Stepped::Blocked => {
                step.is_released = true;
                return Ok(None);
            }
            Stepped::Faulted(fault) => {
                return Ok(Some(self.fault_halt(halted, step.thread, fault)));
            }
            Stepped::Ended => return Err(Ended),
        }
        Ok(self.after_instruction(halted, step))
    }

    fn single_steps(&self, key: ThreadKey) -> u32 {
        if key.is_host() || self.backend.is_software() {
            SINGLE_STEPS
        } else {
            SINGLE_STEPS_ON_HARDWARE
        }
    }

    /// For a wave that sleeps.
    pub(super) fn let_host_run(&mut self, budget: &mut i64) {
        self.backend.continue_host();
        std::thread::sleep(SLEEP);
        *budget -= SLEEP_COST;
    }

    /// Whether the stepped thread, which has just moved, is at a breakpoint or has arrived.
    pub(super) fn after_instruction(
        &mut self,
        halted: &mut dyn Halted,
        step: &mut Step,
    ) -> Option<Halt> {
        step.is_released = false;
        let arrival = step.plan.after(&Frame::of(&*halted.thread(step.thread)?, &self.images));
        (self.breakpoint_halt(halted, step.thread, |_| true))
            .or_else(|| self.finding_halt(halted))
            .or_else(|| Some(self.arrival(halted, step, arrival?)))
    }

    fn arrival(&mut self, halted: &dyn Halted, step: &Step, arrival: Arrival) -> Halt {
        let reason = match step.plan.motion {
            Motion::Finish => {
                let returned = halted.thread(step.thread).and_then(|thread| {
                    let frame = Frame::of(&*thread, &self.images);
                    let ty = step.plan.result.clone().filter(|_| step.plan.is_running(&frame))?;
                    let value = Bound::fixed(
                        ty.clone(),
                        frame.architecture()?.return_location(&frame, &ty),
                    );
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
        let wanted = step.plan.waypoints(&Frame::of(&*thread, &self.images));
        let is_current = |(set, base): &(_, _)| *set == wanted && Arc::ptr_eq(base, &self.sites);
        if !step.waypoints.as_ref().is_some_and(is_current) {
            let sites = self.sites.awaiting(&*thread, &wanted);
            drop(thread);
            halted.set_breakpoints(Arc::new(sites));
            step.waypoints = Some((wanted, self.sites.clone()));
        }
    }
}
