//! The software GPU's history: what is recorded, and the way back in it.

mod host_thread;
mod listener;
mod notes;
mod search;

use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;
use wavebreak_driver::{Inventory, Selection};
use wavebreak_gpu::record::{Archive, Attention, Pause, Replay, ReplayError};
use wavebreak_gpu::{Paused, Step, WaveId, WaveState};
use wavebreak_history::History;

pub(super) use self::host_thread::HostInPast;
use self::listener::{Listener, Mode};
pub(super) use self::notes::Notes;
use super::HaltedGpu;
use super::watcher::Watcher;
use super::wave::id_of;
use crate::backend::{
    LastAccess, Lookout, Memory, ProcessKey, Report, Search, ThreadKey, Timeline, Trail,
};
use crate::data::HistoryStatus;
use crate::error::{Error, Result};

pub(super) struct Chronicle {
    pub selection: Selection,
    is_wanted: bool,
    is_running: bool,
    budget: usize,
    /// While a run is being recorded.
    history: Option<Arc<History>>,
    /// While the debugger is in the past.
    timeline: Option<wavebreak_history::Timeline>,
}

impl Default for Chronicle {
    fn default() -> Self {
        let (selection, budget) = (Selection::default(), wavebreak_history::default_budget());
        Self {
            selection,
            is_wanted: true,
            is_running: false,
            budget,
            history: None,
            timeline: None,
        }
    }
}

impl Chronicle {
    /// Forgets the history, and records from here if that is wanted and `is_running`.
    pub fn restart(&mut self, paused: &mut Paused, sources: Sources, is_running: bool) {
        let Sources { watcher, inventory, notes } = sources;
        let (watcher, inventory, shared) = (watcher.clone(), inventory.clone(), notes.clone());
        *notes.lock() = Notes::new(&self.selection);
        let wants = move |history: &History, dispatch: &_| {
            shared.lock().admit(dispatch, history, &watcher, &inventory)
        };
        self.is_running = is_running;
        let records = is_running && self.is_wanted && paused.can_record();
        (self.timeline, self.history) = (None, records.then(|| History::new(self.budget, wants)));
        paused.record(self.history.clone().map(|history| history as _));
    }

    pub fn replay(&self) -> Option<&Replay> {
        self.timeline.as_ref()?.replay()
    }

    pub fn replay_mut(&mut self) -> Option<&mut Replay> {
        self.timeline.as_mut()?.replay_mut()
    }
}

/// Where the notes on each recorded dispatch come from, and where they go.
#[derive(Clone, Copy)]
pub(super) struct Sources<'a> {
    pub watcher: &'a Arc<Watcher>,
    pub inventory: &'a Arc<Inventory>,
    pub notes: &'a Arc<Mutex<Notes>>,
}

impl HaltedGpu<'_> {
    /// Lends the timeline to `go`. It is kept only if that ends in the past.
    fn travel<T>(
        &mut self,
        go: impl FnOnce(
            &mut wavebreak_history::Timeline,
            Listener,
        ) -> std::result::Result<T, ReplayError>,
    ) -> Result<T> {
        let mut timeline = match self.chronicle.timeline.take() {
            Some(timeline) => timeline,
            None if !self.paused.can_record() => return Err(Error::UnorderedWaves),
            None => {
                let parts = self.chronicle.history.clone().zip(self.paused.present());
                let (history, present) = parts.ok_or(Error::NotRecording)?;
                wavebreak_history::Timeline::new(history, present)
            }
        };
        let breakpoints = self.sources.watcher.breakpoints();
        let result = go(&mut timeline, Listener::new(breakpoints.as_deref()));
        self.sources.notes.lock().follow(timeline.replay(), self.sources.inventory);
        self.chronicle.timeline = timeline.replay().is_some().then_some(timeline);
        Ok(result?)
    }

    /// As [`Paused::run`]. None if the wave's next instruction has yet to run in the present.
    pub(super) fn run_in_past(
        &mut self,
        id: WaveId,
        instructions: &mut i64,
    ) -> Result<Option<Step>> {
        if self.chronicle.replay().is_none() {
            return Ok(None);
        }
        let step = self.travel(|timeline, listener| timeline.run(id, instructions, &listener))?;
        let is_ready = || self.paused.wave(id).is_some_and(|it| *it.state() == WaveState::Ready);
        Ok(if step == Some(Step::AtBarrier) && is_ready() { Some(Step::Stepped) } else { step })
    }

    /// Goes forward for a while, and always sends a report.
    pub(super) fn resume_in_past(&mut self) {
        let result = self.travel(|timeline, listener| {
            let listener = listener.in_mode(Mode::Running);
            timeline.play_on(&listener).map(|pause| listener.report_on(pause))
        });
        let report = result.unwrap_or_else(|error| Some(Report::Stranded(error)));
        self.sources.watcher.report(report.unwrap_or(Report::Wake));
    }
}

impl Timeline for HaltedGpu<'_> {
    fn status(&mut self) -> HistoryStatus {
        let Chronicle { is_wanted, budget, .. } = *self.chronicle;
        let off = HistoryStatus {
            is_on: is_wanted && self.paused.can_record(),
            budget,
            ..HistoryStatus::default()
        };
        let Some((history, recorded)) = self.chronicle.history.as_ref().zip(self.paused.recorded())
        else {
            return off;
        };
        let oldest = history.oldest_dispatch().or(recorded.oldest_dispatch);
        HistoryStatus {
            ticks: history.start().unwrap_or(recorded.ticks.start)..recorded.ticks.end,
            now: self.chronicle.replay().map_or(recorded.ticks.end, Replay::tick),
            launches: oldest.map_or(0, |oldest| self.sources.notes.lock().launches_from(oldest)),
            bytes: recorded.bytes,
            ..off
        }
    }

    fn set_recording(&mut self, is_on: bool) -> Result<()> {
        if is_on && !self.paused.can_record() {
            return Err(Error::UnorderedWaves);
        }
        if std::mem::replace(&mut self.chronicle.is_wanted, is_on) != is_on {
            let is_running = self.chronicle.is_running;
            self.chronicle.restart(&mut self.paused, self.sources, is_running);
        }
        Ok(())
    }

    fn set_budget(&mut self, bytes: usize) {
        self.chronicle.budget = bytes;
        self.chronicle.history.iter().for_each(|history| history.set_budget(bytes));
    }

    fn ticks(&mut self) -> Result<Range<u64>> {
        self.travel(|timeline, _| Ok(timeline.ticks()))
    }

    fn now(&mut self) -> Result<u64> {
        match self.chronicle.replay() {
            Some(replay) => Ok(replay.tick()),
            None => Ok(self.paused.recorded().ok_or(Error::NotRecording)?.ticks.end),
        }
    }

    fn go_to(&mut self, tick: u64) -> Result<()> {
        self.travel(|timeline, listener| timeline.go_to(tick, &listener))
    }

    fn moves(&mut self, wave: ThreadKey, ticks: Range<u64>) -> Result<bool> {
        let turn = self.travel(|timeline, _| Ok(timeline.next_turn(id_of(wave), ticks.start)))?;
        Ok(turn.is_some_and(|turn| turn.start < ticks.end))
    }

    fn take_changed_code(&mut self) -> Vec<ProcessKey> {
        self.sources.notes.lock().take_changed_code()
    }

    fn rewind(&mut self, before: u64) -> Result<Option<u64>> {
        self.travel(|timeline, listener| timeline.rewind(before, &listener))
    }

    fn scan(&mut self, until: u64, lookout: &Lookout) -> Result<Option<Report>> {
        let attention =
            lookout.only.map_or(Attention::Everything, |key| Attention::Wave(id_of(key)));
        self.travel(|timeline, listener| {
            let is_watching = listener.watched().iter().any(|watched| {
                watched.reads
                    || watched.memory != Memory::Global
                    || timeline.may_write(&watched.range)
            });
            let listener = listener.in_mode(Mode::Scanning { is_hit: lookout.is_hit, is_watching });
            while is_watching || lookout.is_hit.is_some() {
                match timeline.play(until, &listener, attention)? {
                    Pause::Arrived => break,
                    pause if let Some(report) = listener.report_on(pause.clone()) => {
                        return Ok(Some(report));
                    }
                    _ => {}
                }
            }
            Ok(None)
        })
    }

    fn trail(&mut self, wave: ThreadKey, before: u64, most: u64) -> Result<Trail> {
        self.travel(|timeline, listener| timeline.trail(id_of(wave), before, most, &listener))
    }

    fn last_access(&mut self, search: &Search, before: u64) -> Result<LastAccess> {
        self.search(search, before)
    }
}
