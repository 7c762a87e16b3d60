//! A dispatch of the software GPU in which a wave has failed.

use wavebreak_debugger::explain;
use wavebreak_gpu::{Fault, Paused, WaveState, WaveView};
use wavebreak_report::Finding;

use super::scene::Scene;

/// How many instructions the other waves may run, in all and at a time, to reach their own faults.
const SURVEY_BUDGET: i64 = 1 << 20;
const SURVEY_SLICE: i64 = 16 << 10;
/// A wave that gives way this soon has still cost us about so many.
const LEAST_CHARGE: i64 = 32;

pub enum Crash {
    /// One for each place, in the order of the grid.
    Findings(Vec<Finding>),
    /// The fault is ours.
    Unimplemented(Box<Finding>),
}

pub fn fault_of(wave: WaveView<'_>) -> Option<&Fault> {
    match wave.state() {
        WaveState::Faulted(fault) => Some(fault),
        _ => None,
    }
}

fn waves_of<'a>(paused: &'a Paused, dispatch: u64) -> impl Iterator<Item = WaveView<'a>> {
    paused.waves().filter(move |wave| wave.id().dispatch == dispatch)
}

pub fn examine(scene: &mut Scene, paused: &mut Paused, dispatch: u64) -> Crash {
    let is_programs =
        |wave: &WaveView| fault_of(*wave).is_some_and(|it| !matches!(it, Fault::Unimplemented(_)));
    if !waves_of(paused, dispatch).any(|wave| is_programs(&wave)) {
        let ours = waves_of(paused, dispatch).find(|wave| fault_of(*wave).is_some());
        let finding = scene.explainer.crashes(ours.map(|wave| scene.wave(wave)), None).pop();
        return finding.map_or(Crash::Findings(Vec::new()), |it| Crash::Unimplemented(it.into()));
    }
    survey(paused, dispatch);
    let failed = waves_of(paused, dispatch).filter(is_programs).map(|wave| scene.wave(wave));
    Crash::Findings(scene.explainer.crashes(Vec::from_iter(failed), uncounted(paused, dispatch)))
}

/// Lets as many waves as the GPU holds at once run on a little, as they would beside the first.
fn survey(paused: &mut Paused, dispatch: u64) {
    paused.fill(dispatch);
    let mut budget = SURVEY_BUDGET;
    loop {
        let ready = waves_of(paused, dispatch).filter(|wave| *wave.state() == WaveState::Ready);
        let mut ready: Vec<_> = ready.map(|wave| wave.id()).collect();
        ready.sort();
        if ready.is_empty() {
            return;
        }
        for wave in ready {
            let mut left = SURVEY_SLICE;
            paused.run(wave, &mut left);
            budget -= (SURVEY_SLICE - left).max(LEAST_CHARGE);
            if budget <= 0 {
                return;
            }
        }
    }
}

fn uncounted(paused: &Paused, dispatch: u64) -> Option<String> {
    let running = paused.dispatches().into_iter().find(|it| it.dispatch().id == dispatch)?;
    let groups = running.waiting_groups.iter().map(|range| range.end - range.start).sum();
    let waves = waves_of(paused, dispatch).filter(|wave| fault_of(*wave).is_none()).count() as u64;
    explain::uncounted(waves, groups)
}
