//! A resident work-group, whose waves take turns.

use super::share::Turn;
use crate::code::{CodeCache, Flavour};
use crate::execute::{Exit, Machine, Round, Surroundings};
use crate::traps::{self, Pace};
use crate::wave::Group;
use crate::{Dispatch, Observer, Verdict, WaveState, WaveView, inspector};

/// A wave's turn ends at the first jump after this many instructions.
const SLICE: i64 = 8 << 10;
/// What the turn of a wave that a debugger holds counts as, so that a quantum of them ends.
const HELD_TURN: i64 = 64;

pub(super) struct Resident {
    pub group: Group,
    /// The waves' numbers, in the order in which they run.
    order: Vec<u8>,
    /// How far through `order` this round is.
    position: usize,
    slice_left: i64,
    slept: bool,
    polled: bool,
}

impl Resident {
    pub fn new(group: Group) -> Self {
        Self {
            order: (0..group.waves.len() as u8).collect(),
            group,
            position: 0,
            slice_left: SLICE,
            slept: false,
            polled: false,
        }
    }

    pub fn shuffle(&mut self, shuffler: &mut fastrand::Rng) {
        shuffler.shuffle(&mut self.order);
    }

    /// Runs rounds of all waves, from one barrier to the next, until one of them uses up its slice.
    /// Unless `is_attended`, nothing looks at a wave before its turn.
    #[inline]
    pub fn run(
        &mut self,
        dispatch: &Dispatch,
        surroundings: &mut Surroundings,
        code: &mut CodeCache,
        (observer, is_attended): (&dyn Observer, bool),
        quantum_left: &mut i64,
    ) -> Turn {
        loop {
            while let Some(&index) = self.order.get(self.position) {
                let mut index = usize::from(index);
                let state = &self.group.waves[index].state;
                let exit = if matches!(state, WaveState::Ready) && !is_attended {
                    let round = Round {
                        order: &self.order[self.position..],
                        slice_left: &mut self.slice_left,
                        slice: SLICE,
                        quantum_left,
                    };
                    let (done, exit) = round.run(&mut self.group, surroundings, code, observer);
                    self.position += done;
                    let Some(exit) = exit else { continue };
                    index = self.order[self.position].into();
                    exit
                } else if let WaveState::Faulted(fault) = state {
                    return Turn::Faulted(fault.clone());
                } else if matches!(state, WaveState::Ready) {
                    self.attended_turn(index, dispatch, surroundings, code, observer)
                } else {
                    Exit::Paused
                };
                let has_faulted = matches!(self.group.waves[index].state, WaveState::Faulted(_));
                if matches!(exit, Exit::Paused | Exit::Slept) && !has_faulted {
                    self.slept |= exit == Exit::Slept;
                    self.polled |= std::mem::take(&mut surroundings.polls) > 0;
                    *quantum_left -= SLICE - std::mem::replace(&mut self.slice_left, SLICE);
                    self.position += 1;
                } else if self.tell(index, exit, dispatch, surroundings, observer) == Verdict::Stop
                {
                    return Turn::Stopped;
                }
            }
            self.position = 0;
            let (slept, polled) =
                (std::mem::take(&mut self.slept), std::mem::take(&mut self.polled));
            if self.group.has_ended() {
                return Turn::Finished;
            }
            if !surroundings.release_barrier(&mut self.group) || *quantum_left <= 0 {
                return Turn::Yielded { slept, polled };
            }
        }
    }

    /// The turn of a wave that a debugger, an observer or an inspector may have a say in.
    #[inline(never)]
    fn attended_turn(
        &mut self,
        index: usize,
        dispatch: &Dispatch,
        surroundings: &mut Surroundings,
        code: &mut CodeCache,
        observer: &dyn Observer,
    ) -> Exit {
        let view = WaveView { dispatch, layout: &surroundings.layout, group: &self.group, index };
        let pace = surroundings.traps.as_ref().map(|it| it.pace(&self.group.waves[index]));
        let exit = if pace == Some(Pace::Held) {
            self.slice_left -= HELD_TURN;
            Exit::Paused
        } else {
            let flavour = match pace {
                Some(Pace::Watched) => Flavour::Watched,
                _ => Flavour::for_wave(view, observer),
            };
            let mut inspector = inspector::following(observer, view);
            let machine = Machine::new(&mut self.group, index, surroundings)
                .inspected_by(inspector.as_deref_mut());
            match pace {
                Some(Pace::OneInstruction) => machine.step(code, observer),
                _ => machine.run(code, flavour, observer, &mut self.slice_left),
            }
        };
        if let Some(pace) = pace {
            traps::deliver(dispatch, &mut self.group, index, surroundings, (pace, exit));
        }
        exit
    }

    /// Tells the observer why a wave's turn was interrupted.
    #[inline(never)]
    fn tell(
        &self,
        index: usize,
        exit: Exit,
        dispatch: &Dispatch,
        surroundings: &Surroundings,
        observer: &dyn Observer,
    ) -> Verdict {
        let view = WaveView { dispatch, layout: &surroundings.layout, group: &self.group, index };
        match (exit, view.state()) {
            (Exit::Breakpoint, _) => observer.breakpoint(view),
            (Exit::Noticed, _) => inspector::report(observer, view),
            // A debugger's address watch has the wave watched too.
            (Exit::Accessed(pc), _) if observer.watches_memory(view) => {
                observer.accessed(view, pc, &surroundings.accesses)
            }
            (_, WaveState::Faulted(fault)) => observer.fault(view, fault),
            _ => Verdict::Continue,
        }
    }
}
