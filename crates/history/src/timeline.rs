//! Moves a replay about in the history of a halted GPU.

use std::ops::Range;
use std::sync::Arc;

use wavebreak_gpu::record::{Attention, Interval, Pause, Present, Replay, ReplayError};
use wavebreak_gpu::{Observer, WaveId};

use crate::History;

pub(crate) type Result<T> = std::result::Result<T, ReplayError>;

/// Playing an interval costs about as much as undoing so many.
const PLAYING_COST: usize = 4;

/// The ticks at which a wave runs.
type Turns = Vec<Range<u64>>;

/// It holds for as long as the GPU does not go on. After an error it is in the present, and the
/// history has lost the part that could not be repeated.
///
/// The `observer` of its methods is the same throughout as far as code is concerned: it says where
/// the breakpoints are, and how traps and divergence are taken.
pub struct Timeline {
    history: Arc<History>,
    pub(crate) intervals: Arc<[Arc<Interval>]>,
    present: Present,
    /// None in the present.
    replay: Option<Replay>,
    /// Those of the wave and interval that were last asked about.
    pub(crate) turns: Option<((WaveId, usize), Turns)>,
}

impl Timeline {
    pub fn new(history: Arc<History>, present: Present) -> Self {
        Self { intervals: history.intervals(), history, present, replay: None, turns: None }
    }

    /// From the oldest that is known to the present.
    pub fn ticks(&self) -> Range<u64> {
        let end = self.present.tick;
        self.intervals.first().map_or(end, |oldest| oldest.ticks().start)..end
    }

    pub fn now(&self) -> u64 {
        self.replay.as_ref().map_or(self.present.tick, Replay::tick)
    }

    /// None in the present.
    pub fn replay(&self) -> Option<&Replay> {
        self.replay.as_ref()
    }

    pub fn replay_mut(&mut self) -> Option<&mut Replay> {
        self.replay.as_mut()
    }

    /// The number of the interval that a tick starts in.
    pub(crate) fn interval_at(&self, tick: u64) -> usize {
        self.intervals.partition_point(|interval| interval.ticks().end <= tick)
    }

    /// The number of the interval that holds the last tick before this one.
    pub(crate) fn interval_before(&self, tick: u64) -> Option<usize> {
        (tick > self.ticks().start).then(|| self.interval_at(tick - 1))
    }

    /// Goes to the nearest tick that the history has. Nobody hears of what happens on the way.
    pub fn go_to(&mut self, tick: u64, observer: &dyn Observer) -> Result<()> {
        let (tick, now) = (tick.max(self.ticks().start), self.now());
        let number = self.interval_at(tick);
        let is_on_the_way = self.replay.as_ref().is_some_and(|it| it.interval() == number);
        if !(is_on_the_way && now <= tick && self.intervals[number].is_verified()) {
            self.enter_verified(number, observer)?;
        }
        self.play(tick, observer, Attention::Nobody).map(drop)
    }

    /// Goes to the start of the interval that holds the last tick before this one, if there is one.
    /// It has not been verified, so what is seen in it is only a hint of where to go.
    pub fn rewind(&mut self, before: u64, observer: &dyn Observer) -> Result<Option<u64>> {
        let Some(number) = self.interval_before(before) else { return Ok(None) };
        self.enter(number, observer).map(|()| Some(self.now()))
    }

    /// Goes forward within the interval.
    pub fn play(
        &mut self,
        until: u64,
        observer: &dyn Observer,
        attention: Attention,
    ) -> Result<Pause> {
        let Some(replay) = &mut self.replay else { return Ok(Pause::Arrived) };
        let (number, result) = (replay.interval(), replay.play(until, observer, attention));
        result.inspect_err(|error| self.give_up(*error, number))
    }

    /// Goes forward until something pauses the replay, or into the next interval or the present.
    pub fn play_on(&mut self, observer: &dyn Observer) -> Result<Pause> {
        let pause = self.play(u64::MAX, observer, Attention::Everything)?;
        if pause == Pause::Arrived || self.now() == self.present.tick {
            self.enter_verified(self.interval_at(self.now()), observer)?;
        }
        Ok(pause)
    }

    /// False if nothing in the replay's interval writes these global addresses.
    pub fn may_write(&self, addresses: &Range<u64>) -> bool {
        let Some(replay) = &self.replay else { return false };
        let interval = &self.intervals[replay.interval()];
        let mut found =
            replay.spaces().filter_map(|space| space.buffer_holding(addresses)).peekable();
        found.peek().is_none()
            || found.any(|(buffer, bytes)| interval.may_change(buffer, bytes))
            || interval.copies().any(|copy| copy.dst.overlaps(addresses))
    }

    /// The present comes after the last interval.
    fn enter_verified(&mut self, number: usize, observer: &dyn Observer) -> Result<()> {
        if number == self.intervals.len() {
            self.replay = None;
            return Ok(());
        }
        self.enter(number, observer)?;
        if !self.intervals[number].is_verified() {
            self.play(u64::MAX, observer, Attention::Nobody)?;
            self.enter(number, observer)?;
        }
        Ok(())
    }

    pub(crate) fn enter(&mut self, number: usize, observer: &dyn Observer) -> Result<()> {
        let reach = (self.intervals.len() - number) / PLAYING_COST + 1;
        let result = match &mut self.replay {
            Some(replay) if replay.interval() >= number => replay.rewind(number),
            Some(replay) if replay.interval() + reach >= number => {
                for _ in replay.interval()..number {
                    self.play(u64::MAX, observer, Attention::Nobody)?;
                    self.replay.iter_mut().for_each(Replay::enter_next);
                }
                Ok(())
            }
            replay => {
                *replay = None;
                Replay::new(self.intervals.clone(), &self.present, number)
                    .map(|new| *replay = Some(new))
            }
        };
        result.inspect_err(|error| self.give_up(*error, number))
    }

    fn give_up(&mut self, error: ReplayError, number: usize) {
        if error == ReplayError::Diverged {
            self.history.forget_before(self.intervals[number].ticks().end);
        }
        (self.replay, self.turns, self.intervals) = (None, None, self.history.intervals());
    }
}
