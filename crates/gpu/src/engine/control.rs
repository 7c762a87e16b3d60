//! Looking at a halted GPU, and moving its waves by hand.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use parking_lot::MutexGuard;

use super::Engine;
use super::core::Core;
use super::progress::Progress;
use crate::code::{CodeCache, Flavour};
use crate::execute::{Exit, Machine, Surroundings};
use crate::inspector;
use crate::wave::Group;
use crate::{Dispatch, Fault, Verdict, WaveAccess, WaveEditor, WaveId, WaveState, WaveView};

/// A dispatch that has started and not ended.
pub struct RunningDispatch {
    progress: Arc<Progress>,
    pub finished_groups: u64,
    /// The work-groups that have yet to start, by their numbers in the grid.
    pub waiting_groups: Vec<std::ops::Range<u64>>,
}

impl RunningDispatch {
    pub fn dispatch(&self) -> &Dispatch {
        &self.progress.dispatch
    }
}

/// A wave that has not ended, with all that it needs to run.
pub(super) struct Found<'a> {
    dispatch: &'a Dispatch,
    pub group: &'a mut Group,
    index: usize,
    pub surroundings: &'a mut Surroundings,
    code: &'a mut CodeCache,
}

/// What became of a wave that was told to run one instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Stepped,
    /// It cannot go on until the rest of its work-group arrives.
    AtBarrier,
    /// It ran `s_sleep`, so it is probably waiting for another wave or for the host. Or a debugger
    /// holds it through the driver.
    Sleeping,
    Ended,
    /// Only from [`Paused::run`]. The observer is not asked, and the wave has not passed it.
    AtBreakpoint,
    /// The observer is not told. The queue gets the fault when the GPU goes on.
    Faulted(Fault),
}

/// Access to a halted GPU. Dropping it leaves the GPU halted.
pub struct Paused<'a> {
    pub(super) engine: &'a Engine,
    pub(super) cores: Vec<MutexGuard<'a, Core>>,
    last_accesses: Vec<WaveAccess>,
}

impl<'a> Paused<'a> {
    pub(super) fn new(engine: &'a Engine) -> Self {
        engine.halted.store(true, Ordering::SeqCst);
        Self::holding(engine)
    }

    pub(super) fn holding(engine: &'a Engine) -> Self {
        let mut cores: Vec<_> = engine.cores.iter().map(|core| core.lock()).collect();
        cores.iter_mut().for_each(|core| core.drop_ended_dispatches());
        Self { engine, cores, last_accesses: Vec::new() }
    }

    /// The resident waves that have not ended, in no particular order.
    pub fn waves(&self) -> impl Iterator<Item = WaveView<'_>> {
        let shares = self.cores.iter().flat_map(|core| &core.shares);
        let waves = shares.flat_map(|share| {
            let (dispatch, layout) = (&share.progress.dispatch, &share.surroundings.layout);
            share.residents.iter().flat_map(move |resident| {
                let group = &resident.group;
                (0..group.waves.len()).map(move |index| WaveView { dispatch, layout, group, index })
            })
        });
        waves.filter(|wave| *wave.state() != WaveState::Ended)
    }

    pub fn wave(&self, id: WaveId) -> Option<WaveView<'_>> {
        self.waves().find(|wave| wave.id() == id)
    }

    /// Oldest first.
    pub fn dispatches(&self) -> Vec<RunningDispatch> {
        let running = self.engine.queues.launched_after(0).into_iter().map(|progress| {
            let shares = self.cores.iter().flat_map(|core| &core.shares);
            let own = shares.filter(|share| Arc::ptr_eq(&share.progress, &progress));
            let claimed = own.clone().map(|share| share.claimed.clone());
            let waiting_groups = claimed.chain([progress.unclaimed_groups()]).collect();
            let finished_groups =
                progress.finished() + own.map(|share| share.finished).sum::<u64>();
            RunningDispatch { progress, finished_groups, waiting_groups }
        });
        running.collect()
    }

    /// Oldest first.
    pub fn queues(&self) -> Vec<(crate::QueueId, crate::queue::QueueActivity)> {
        self.engine.queues.activities()
    }

    pub(super) fn find(&mut self, id: WaveId) -> Option<Found<'_>> {
        let index = id.index_in_group as usize;
        self.cores.iter_mut().find_map(|core| {
            let Core { shares, code, .. } = &mut **core;
            let share =
                shares.iter_mut().find(|share| share.progress.dispatch.id == id.dispatch)?;
            let resident =
                share.residents.iter_mut().find(|resident| resident.group.index == id.group)?;
            let (dispatch, group) = (&share.progress.dispatch, &mut resident.group);
            let is_alive = group.waves.get(index)?.state != WaveState::Ended;
            is_alive.then_some(Found {
                dispatch,
                group,
                index,
                surroundings: &mut share.surroundings,
                code,
            })
        })
    }

    pub fn edit(&mut self, id: WaveId) -> Option<WaveEditor<'_>> {
        let Found { group, index, surroundings, .. } = self.find(id)?;
        surroundings.outside.tape().inspect(|tape| tape.note_edit(group));
        Some(WaveEditor {
            wave: &mut group.waves[index],
            lds: &mut group.lds,
            layout: &surroundings.layout,
        })
    }

    /// Lets a wave pass any breakpoint at its PC when the GPU goes on.
    pub fn pass_breakpoint(&mut self, id: WaveId) {
        if let Some(wave) = self.find(id).map(|found| &mut found.group.waves[found.index]) {
            wave.passes_breakpoint = wave.state == WaveState::Ready;
        }
    }

    /// Has the observer asked again where its breakpoints are.
    pub fn breakpoints_changed(&mut self) {
        self.cores.iter_mut().for_each(|core| core.code.clear());
    }

    /// Runs one instruction of one wave, on this thread. Breakpoints are ignored, and one at the
    /// new PC is passed when the GPU goes on.
    pub fn step(&mut self, id: WaveId) -> Step {
        self.before_running();
        let observer = &*self.engine.config.observer;
        let mut accesses = std::mem::take(&mut self.last_accesses);
        accesses.clear();
        let Some(Found { dispatch, group, index, surroundings, code }) = self.find(id) else {
            return Step::Ended;
        };
        if crate::traps::is_out_of_reach(dispatch, &group.waves[index]) {
            return Step::Sleeping;
        }
        let mut exit = Exit::Paused;
        if group.waves[index].state == WaveState::Ready {
            surroundings.refresh();
            loop {
                let view = WaveView { dispatch, layout: &surroundings.layout, group, index };
                if exit == Exit::Noticed {
                    inspector::report(observer, view);
                }
                let mut inspector = inspector::following(observer, view);
                let machine = Machine::new(group, index, surroundings);
                exit = machine.inspected_by(inspector.as_deref_mut()).step(code, observer);
                if exit != Exit::Noticed {
                    break;
                }
            }
            std::mem::swap(&mut accesses, &mut surroundings.accesses);
        }
        let view = WaveView { dispatch, layout: &surroundings.layout, group, index };
        if let Exit::Accessed(pc) = exit
            && observer.watches_memory(view)
        {
            observer.accessed(view, pc, &accesses);
        }
        let step = settle(surroundings, group, index, exit);
        group.waves[index].passes_breakpoint = group.waves[index].state == WaveState::Ready;
        self.last_accesses = accesses;
        step
    }

    /// Runs one wave alone at full speed, on this thread, and counts `instructions` down. It gives
    /// [`Step::Stepped`] at the first jump after they run out, or when the observer stops an access.
    pub fn run(&mut self, id: WaveId, instructions: &mut i64) -> Step {
        self.before_running();
        let observer = &*self.engine.config.observer;
        let Some(Found { dispatch, group, index, surroundings, code }) = self.find(id) else {
            return Step::Ended;
        };
        if crate::traps::is_out_of_reach(dispatch, &group.waves[index]) {
            return Step::Sleeping;
        }
        surroundings.refresh();
        let (polls, mut exit) = (surroundings.polls, Exit::Paused);
        loop {
            let view = WaveView { dispatch, layout: &surroundings.layout, group, index };
            let goes_on = match exit {
                Exit::Accessed(pc) => {
                    observer.accessed(view, pc, &surroundings.accesses) == Verdict::Continue
                }
                Exit::Noticed => inspector::report(observer, view) == Verdict::Continue,
                Exit::Paused => true,
                Exit::Slept | Exit::Breakpoint => false,
            };
            if !goes_on || *instructions <= 0 || *view.state() != WaveState::Ready {
                break;
            }
            let flavour = Flavour::for_wave(view, observer);
            let mut inspector = inspector::following(observer, view);
            surroundings.polls = 0;
            let machine = Machine::new(group, index, surroundings);
            let machine = machine.inspected_by(inspector.as_deref_mut());
            exit = machine.run(code, flavour, observer, instructions);
        }
        surroundings.polls = polls;
        group.waves[index].passes_breakpoint &= exit != Exit::Breakpoint;
        settle(surroundings, group, index, exit)
    }

    /// Starts as many more of a dispatch's work-groups as there is room for.
    pub fn fill(&mut self, dispatch: u64) {
        self.before_running();
        let shares = self.cores.iter_mut().flat_map(|core| &mut core.shares);
        for share in shares.filter(|share| share.progress.dispatch.id == dispatch) {
            while share.admit() {}
        }
    }

    /// Those that the last step made, or that it faulted on.
    pub fn last_accesses(&self) -> &[WaveAccess] {
        &self.last_accesses
    }

    pub fn resume(mut self) {
        self.before_running();
        let Self { engine, cores, .. } = self;
        engine.halted.store(false, Ordering::SeqCst);
        drop(cores);
        engine.alarm.wake_all();
    }
}

/// Lets a barrier go if the wave was the last to reach it, and tells how the wave stands.
fn settle(surroundings: &Surroundings, group: &mut Group, index: usize, exit: Exit) -> Step {
    surroundings.release_barrier(group);
    match (&group.waves[index].state, exit) {
        (WaveState::Ready, Exit::Slept) => Step::Sleeping,
        (WaveState::Ready, Exit::Breakpoint) => Step::AtBreakpoint,
        (WaveState::Ready, _) => Step::Stepped,
        (WaveState::AtBarrier { .. }, _) => Step::AtBarrier,
        (WaveState::Faulted(fault), _) => Step::Faulted((**fault).clone()),
        (WaveState::Ended, _) => Step::Ended,
    }
}
