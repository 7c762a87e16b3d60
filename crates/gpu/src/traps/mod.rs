//! Traps, as a debugger that speaks to the kernel driver sees them.
//!
//! ROCr's trap handler is not run: a wave is left in the state in which it would leave it. None of
//! this touches the waves of a process that has never had such a debugger.

mod saved;
mod state;

use wavebreak_kfd::debug::{SetAddressWatch, SetLaunchMode, Traps};
use wavebreak_kfd::save_area::{Causes, Controls, TrapHandler};

pub use self::saved::{SaveArea, SaveError, SavedWaves};
pub(crate) use self::saved::{restore, save, shape};
pub(crate) use self::state::TrapState;
use crate::execute::{Exit, Surroundings};
use crate::wave::layout::Layout;
use crate::wave::{Group, Wave};
use crate::{AccessKind, Dispatch, Fault, Span, WaveAccess, WaveState, WaveView};

/// What the runtime and a debugger have asked of a process's waves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TrapSettings {
    pub handler: TrapHandler,
    pub is_debugged: bool,
    /// One of [`SetLaunchMode`]'s.
    pub launch_mode: u32,
    pub launch_traps: Traps,
    pub watches: [Option<AddressWatch>; SetAddressWatch::COUNT],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AddressWatch {
    pub address: u64,
    /// The bits of an address that must match.
    pub mask: u64,
    /// One of [`SetAddressWatch`]'s.
    pub mode: u32,
}

impl AddressWatch {
    fn is_hit_by(&self, access: &WaveAccess) -> bool {
        let is_watched = match self.mode {
            SetAddressWatch::READ => access.kind == AccessKind::Load,
            SetAddressWatch::NONREAD => access.kind != AccessKind::Load,
            SetAddressWatch::ATOMIC => access.kind == AccessKind::Atomic,
            _ => true,
        };
        // No lane's piece is longer than the smallest range that can be watched.
        let matches = |address: u64| (address ^ self.address) & self.mask == 0;
        is_watched
            && wavebreak_lanes::ActiveLanes(access.lanes).flat_map(|lane| access.spans(lane)).any(
                |span| matches!(span, Span::Global(bytes) if matches(bytes.start) || matches(bytes.end - 1)),
            )
    }
}

/// How a wave that is ready may run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pace {
    Free,
    Watched,
    OneInstruction,
    Held,
}

impl TrapSettings {
    /// Gives the waves of a group that has just started what the debugger has asked for.
    pub(crate) fn launch(&self, dispatch: &Dispatch, layout: &Layout, group: &mut Group) {
        for index in 0..group.waves.len() {
            let mut controls = state::capture(WaveView { dispatch, layout, group, index });
            controls.set_halted(self.launch_mode == SetLaunchMode::HALT);
            controls.set_single_stepping(self.launch_mode == SetLaunchMode::SINGLE_STEP);
            controls.set_enabled_traps(self.launch_traps);
            let state = state::load(&mut group.waves[index], layout, controls);
            state
                .due
                .set(Causes::WAVE_START, self.launch_traps.contains(Traps::TRAP_ON_WAVE_START));
        }
    }

    pub(crate) fn pace(&self, wave: &Wave) -> Pace {
        let Some(state) = &wave.trap_state else { return Pace::Free };
        if state.controls.is_halted() || !state.due.is_empty() {
            Pace::Held
        } else if state.controls.is_single_stepping() {
            Pace::OneInstruction
        } else if self.watches_for(&state.controls).next().is_some() {
            Pace::Watched
        } else {
            Pace::Free
        }
    }

    /// With their ids.
    fn watches_for(&self, controls: &Controls) -> impl Iterator<Item = (u32, AddressWatch)> {
        let is_enabled = controls.enabled_traps().contains(Traps::DBG_ADDRESS_WATCH);
        let watches = (0..).zip(self.watches).filter(move |_| is_enabled);
        watches.filter_map(|(id, watch)| Some((id, watch?)))
    }

    /// Notes what a wave's turn has made due.
    fn note(&self, wave: &mut Wave, pace: Pace, exit: Exit, accesses: &[WaveAccess]) {
        let Some(state) = &mut wave.trap_state else { return };
        if let Exit::Accessed(_) = exit {
            for (id, watch) in self.watches_for(&state.controls) {
                if accesses.iter().any(|access| watch.is_hit_by(access)) {
                    state.due |= Causes::watch(id);
                }
            }
        }
        match wave.state {
            WaveState::Faulted(_) => {}
            WaveState::Ended => {
                let wants_trap = state.controls.enabled_traps().contains(Traps::TRAP_ON_WAVE_END);
                if wants_trap && !std::mem::replace(&mut state.has_trapped_on_end, true) {
                    (wave.state, state.due) = (WaveState::Ready, Causes::WAVE_END);
                }
            }
            // After a barrier, the trap comes when the barrier lets the wave go.
            _ if pace == Pace::OneInstruction && exit != Exit::Noticed => {
                state.due |= Causes::SINGLE_STEP;
            }
            _ => {}
        }
    }
}

/// Follows the turn of a wave that was ready: stops it, and tells the driver, if it has trapped.
#[cold]
pub(crate) fn deliver(
    dispatch: &Dispatch,
    group: &mut Group,
    index: usize,
    surroundings: &Surroundings,
    (pace, exit): (Pace, Exit),
) {
    let Surroundings { traps: Some(settings), layout, accesses, .. } = surroundings else { return };
    settings.note(&mut group.waves[index], pace, exit, accesses);
    let wave = &group.waves[index];
    let has_trapped = match &wave.state {
        // What we lack is for our own user to hear of, and no debugger could explain it.
        WaveState::Faulted(fault) => {
            settings.is_debugged && !matches!(**fault, Fault::Unimplemented(_))
        }
        WaveState::Ready => (wave.trap_state.as_ref())
            .is_some_and(|state| !state.due.is_empty() && !state.controls.is_halted()),
        _ => false,
    };
    if has_trapped {
        let trapped = state::trap(WaveView { dispatch, layout, group, index }, settings);
        let wave = &mut group.waves[index];
        wave.state = WaveState::Ready;
        state::load(wave, layout, trapped.controls).due = Causes::empty();
        dispatch.launch.interrupts.trapped(trapped.exceptions, trapped.page_fault);
    }
}

fn is_halted(wave: &Wave) -> bool {
    wave.state == WaveState::Ready
        && wave.trap_state.as_ref().is_some_and(|state| state.controls.is_halted())
}

/// Whether a wave is a debugger's to move, and not ours.
pub(crate) fn is_out_of_reach(dispatch: &Dispatch, wave: &Wave) -> bool {
    is_halted(wave) || dispatch.launch.interrupts.is_preempted()
}

/// Whether nothing in a group can move until a debugger lets it.
pub(crate) fn is_held(group: &Group) -> bool {
    let is_waiting = |wave: &Wave| !matches!(wave.state, WaveState::Ready | WaveState::Faulted(_));
    group.waves.iter().any(is_halted)
        && group.waves.iter().all(|wave| is_halted(wave) || is_waiting(wave))
}
