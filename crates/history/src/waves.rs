//! Follows one wave through history. The others do what they did meanwhile, unobserved.

use std::ops::Range;

use wavebreak_gpu::record::{Attention, Pause};
use wavebreak_gpu::{Observer, Step, WaveId, WaveState, WaveView};

use crate::Timeline;
use crate::timeline::Result;

/// A wave as it was before one of its instructions.
#[derive(Clone, Copy, Debug)]
pub struct Footprint {
    pub tick: u64,
    pub pc: u64,
    pub active_lanes: u64,
}

#[derive(Debug)]
pub enum Trail {
    /// Oldest first, and never empty.
    Footprints(Vec<Footprint>),
    StartOfWave,
    StartOfHistory,
    /// The wave's dispatch was not recorded.
    Unrecorded,
}

impl Timeline {
    pub(crate) fn turns_of(&mut self, wave: WaveId, interval: usize) -> &[Range<u64>] {
        self.turns.take_if(|(key, _)| *key != (wave, interval));
        let find = || ((wave, interval), self.intervals[interval].turns_of(wave));
        &self.turns.get_or_insert_with(find).1
    }

    /// The first run of the wave's instructions from a tick on.
    pub fn next_turn(&mut self, wave: WaveId, from: u64) -> Option<Range<u64>> {
        for number in self.interval_at(from)..self.intervals.len() {
            if let Some(turn) = self.turns_of(wave, number).iter().find(|turn| turn.end > from) {
                return Some(turn.start.max(from)..turn.end);
            } else if !self.intervals[number].ends_with(wave) {
                break;
            }
        }
        None
    }

    fn wave(&self, id: WaveId) -> Option<WaveView<'_>> {
        self.replay()?.wave(id)
    }

    /// Runs a wave for at most its next turn, and counts `instructions` down. It passes the
    /// breakpoint that it is at, and waits at a barrier until that lets it go.
    ///
    /// Gives none if the present came before any of its instructions. In the present, only the live
    /// wave can tell whether [`Step::AtBarrier`] still holds.
    pub fn run(
        &mut self,
        id: WaveId,
        instructions: &mut i64,
        observer: &dyn Observer,
    ) -> Result<Option<Step>> {
        let state = |this: &Self| this.wave(id).map(|wave| wave.state().clone());
        let mut pause = Pause::Arrived;
        if !matches!(state(self), None | Some(WaveState::AtBarrier { .. })) {
            let Some(turn) = self.go_to_next_turn(id, observer)? else { return Ok(None) };
            self.replay_mut().into_iter().for_each(|replay| replay.pass_breakpoint(id));
            let until = turn.end.min(turn.start + (*instructions).max(1) as u64);
            pause = self.play(until, observer, Attention::Wave(id))?;
            *instructions -= (self.now() - turn.start) as i64;
        }
        let step = match state(self) {
            None | Some(WaveState::Ended) => Step::Ended,
            Some(WaveState::Faulted(fault)) => Step::Faulted(*fault),
            Some(WaveState::AtBarrier { .. }) => match self.go_to_next_turn(id, observer)? {
                Some(_) => Step::Stepped,
                None => Step::AtBarrier,
            },
            Some(WaveState::Ready) if pause == Pause::Stopped => Step::AtBreakpoint,
            Some(WaveState::Ready) => Step::Stepped,
        };
        if self.now() == self.ticks().end {
            self.go_to(u64::MAX, observer)?;
        }
        Ok(Some(step))
    }

    /// Or else to the present.
    fn go_to_next_turn(
        &mut self,
        id: WaveId,
        observer: &dyn Observer,
    ) -> Result<Option<Range<u64>>> {
        let turn = self.next_turn(id, self.now());
        self.go_to(turn.as_ref().map_or(u64::MAX, |turn| turn.start), observer).map(|()| turn)
    }

    /// Up to `most` of the last instructions that a wave ran before a tick, at which it existed.
    /// The replay is left wherever that takes it.
    pub fn trail(
        &mut self,
        id: WaveId,
        before: u64,
        most: u64,
        observer: &dyn Observer,
    ) -> Result<Trail> {
        for number in (0..self.interval_before(before).map_or(0, |last| last + 1)).rev() {
            let (mut stretches, mut left) = (Vec::new(), most);
            for turn in self.turns_of(id, number).iter().rev().filter(|turn| turn.start < before) {
                let end = turn.end.min(before);
                let start = turn.start.max(end.saturating_sub(left));
                stretches.extend((left > 0).then_some(start..end));
                left -= end - start;
            }
            if !stretches.is_empty() {
                return self.footprints(id, stretches.into_iter().rev().flatten(), observer);
            }
            let interval = &self.intervals[number];
            if !interval.dispatches().any(|dispatch| dispatch == id.dispatch) {
                return Ok(Trail::Unrecorded);
            } else if !interval.begins_with_group_of(id) {
                return Ok(Trail::StartOfWave);
            }
        }
        Ok(Trail::StartOfHistory)
    }

    fn footprints(
        &mut self,
        id: WaveId,
        ticks: impl Iterator<Item = u64>,
        observer: &dyn Observer,
    ) -> Result<Trail> {
        let mut footprints = Vec::new();
        for tick in ticks {
            self.go_to(tick, observer)?;
            let print =
                |wave: WaveView| Footprint { tick, pc: wave.pc(), active_lanes: wave.exec() };
            footprints.extend(self.wave(id).map(print));
        }
        Ok(Trail::Footprints(footprints))
    }
}
