//! Looking at a halted GPU, and moving its waves by hand.

use std::sync::atomic::Ordering;

use parking_lot::MutexGuard;

use super::Engine;
use super::core::Core;
use crate::execute::{Exit, Machine};
use crate::{Fault, WaveId, WaveState, WaveView};

/// What became of a wave that was told to run one instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Stepped,
    /// It cannot go on until the rest of its work-group arrives.
    AtBarrier,
    /// It ran `s_sleep`, so it is probably waiting for another wave or for the host.
    Sleeping,
    Ended,
    /// The observer is not told. The queue gets the fault when the GPU goes on.
    Faulted(Fault),
}

/// Access to a halted GPU. Dropping it leaves the GPU halted.
pub struct Paused<'a> {
    engine: &'a Engine,
    cores: Vec<MutexGuard<'a, Core>>,
}

impl<'a> Paused<'a> {
    pub(super) fn new(engine: &'a Engine) -> Self {
        engine.halted.store(true, Ordering::SeqCst);
        let mut cores: Vec<_> = engine.cores.iter().map(|core| core.lock()).collect();
        cores.iter_mut().for_each(|core| core.drop_ended_dispatches());
        Self { engine, cores }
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

    /// Lets a wave pass any breakpoint at its PC when the GPU goes on.
    pub fn pass_breakpoint(&mut self, id: WaveId) {
        let shares = self.cores.iter_mut().flat_map(|core| &mut core.shares);
        let residents = shares
            .filter(|share| share.progress.dispatch.id == id.dispatch)
            .flat_map(|share| &mut share.residents);
        let groups = residents.map(|resident| &mut resident.group);
        for group in groups.filter(|group| group.index == id.group) {
            if let Some(wave) = group.waves.get_mut(id.index_in_group as usize) {
                wave.passes_breakpoint = wave.state == WaveState::Ready;
            }
        }
    }

    /// Has the observer asked again where its breakpoints are.
    pub fn breakpoints_changed(&mut self) {
        self.cores.iter_mut().for_each(|core| core.code.clear());
    }

    /// Runs one instruction of one wave, on this thread. Breakpoints are ignored, and one at the
    /// new PC is passed when the GPU goes on.
    pub fn step(&mut self, id: WaveId) -> Step {
        let index = id.index_in_group as usize;
        let found = self.cores.iter_mut().find_map(|core| {
            let Core { shares, code, .. } = &mut **core;
            let share =
                shares.iter_mut().find(|share| share.progress.dispatch.id == id.dispatch)?;
            let resident =
                share.residents.iter_mut().find(|resident| resident.group.index == id.group)?;
            (index < resident.group.waves.len()).then_some((
                &mut resident.group,
                &mut share.surroundings,
                code,
            ))
        });
        let Some((group, surroundings, code)) = found else { return Step::Ended };
        let mut exit = Exit::Paused;
        if group.waves[index].state == WaveState::Ready {
            surroundings.refresh();
            exit = Machine::new(group, index, surroundings).step(code);
        }
        group.release_barrier();
        let wave = &mut group.waves[index];
        wave.passes_breakpoint = wave.state == WaveState::Ready;
        match &wave.state {
            WaveState::Ready if exit == Exit::Slept => Step::Sleeping,
            WaveState::Ready => Step::Stepped,
            WaveState::AtBarrier { .. } => Step::AtBarrier,
            WaveState::Faulted(fault) => Step::Faulted((**fault).clone()),
            WaveState::Ended => Step::Ended,
        }
    }

    pub fn resume(self) {
        let Self { engine, cores } = self;
        engine.halted.store(false, Ordering::SeqCst);
        drop(cores);
        engine.alarm.wake_all();
    }
}
