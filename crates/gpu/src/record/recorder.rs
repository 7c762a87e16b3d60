//! Logs the turns of waves and the lives of dispatches, and cuts the log into intervals.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use wavebreak_lanes::Simd;

use super::interval::{
    Entry, Happening, Interval, Kept, Log, Recorded, Seat, Snapshot, Standing, check_of,
};
use super::journal::Journal;
use super::ledger::{Charge, Ledger};
use super::{Archive, PAGE, Present, Progress};
use crate::wave::{Group, Wave};
use crate::{Access, Dispatch, Fault, Interrupts, Launch, WaveId, WaveState};

/// Going back one step replays an interval a few times, so intervals are short.
const SHORTEST_INTERVAL: Duration = Duration::from_millis(4);
const FEWEST_TICKS: u64 = 10_000;
/// About twice what it costs to save a page. An interval lasts this much longer for each.
const TIME_PER_PAGE: Duration = Duration::from_micros(2);
/// And this much for each that the last one saved too, or else waves that scatter their stores
/// would do little but save the same pages over and over.
const TIME_PER_PAGE_SAVED_AGAIN: Duration = Duration::from_micros(12);
/// An interval may take this fraction of the budget, since the oldest goes as a whole.
const SHARE_OF_BUDGET: usize = 4;
const MOST_COPIED_PAGES: usize = 512;
const LONGEST_TURN: u32 = 1 << 20;

/// A dispatch that the GPU is running, with its work-groups.
pub(crate) struct Live<'a> {
    pub dispatch: &'a Dispatch,
    pub groups: Vec<&'a Group>,
}

pub(crate) struct Recorder(pub(super) Mutex<Recording>);

pub(super) struct Recording {
    pub archive: Arc<dyn Archive>,
    pub ledger: Ledger,
    pub tick: u64,
    /// None while there is nothing worth keeping, and once the budget cannot hold even this.
    pub draft: Option<Draft>,
    pub journal: Journal,
    dispatches: Vec<Followed>,
    /// When a dispatch that the archive wants was last running.
    last_wanted: Option<u64>,
}

/// The interval that is being recorded.
pub(super) struct Draft {
    start: Arc<Snapshot>,
    pub log: Log,
    charge: Charge,
    since: Instant,
    pub copied_pages: usize,
    pub pages_saved_again: u32,
}

struct Followed {
    id: u64,
    /// None if the archive does not want it.
    recorded: Option<Arc<Recorded>>,
    code_version: u32,
    slots: Vec<Slot>,
}

#[derive(Default)]
struct Slot {
    /// Until the group changes.
    kept: Option<Arc<Kept>>,
    /// The waves that have not moved since the user was shown them.
    shown: u64,
    /// The group has changed in a way that no turn repeats.
    must_be_replaced: bool,
    faulted: Option<u8>,
}

impl Slot {
    fn keep(&mut self, group: &Group, ledger: &Ledger) -> Arc<Kept> {
        let copy = || {
            let mut group = group.pack();
            for (index, wave) in group.waves.iter_mut().enumerate() {
                wave.passes_breakpoint = self.shown >> index & 1 != 0;
            }
            Arc::new(Kept { _charge: ledger.charge(group.bytes()), group })
        };
        self.kept.get_or_insert_with(copy).clone()
    }
}

impl Followed {
    fn slot(&mut self, slot: u32) -> &mut Slot {
        let slot = slot as usize;
        if self.slots.len() <= slot {
            self.slots.resize_with(slot + 1, Slot::default);
        }
        &mut self.slots[slot]
    }
}

struct Muted;

impl Interrupts for Muted {
    fn raise(&self, _: u32) {}
}

impl Recorder {
    pub fn new(archive: Arc<dyn Archive>) -> Arc<Self> {
        Arc::new_cyclic(|own| {
            Self(Mutex::new(Recording {
                archive,
                ledger: Ledger::default(),
                tick: 0,
                draft: None,
                journal: Journal::new(own.clone()),
                dispatches: Vec::new(),
                last_wanted: None,
            }))
        })
    }

    /// Call between turns, and before any wave runs after dispatches or groups have changed.
    pub fn keep_up(&self, running: &[Live]) {
        let mut recording = self.0.lock();
        recording.keep_up(running);
        if recording.is_due() {
            recording.close(running);
        }
    }

    /// Ends the interval here.
    pub fn present(&self, running: &[Live], simd: Simd) -> Present {
        let mut recording = self.0.lock();
        recording.keep_up(running);
        recording.close(running);
        let tail = recording.draft.iter().flat_map(|it| &it.log.entries).copied().collect();
        Present { mappings: recording.journal.mappings(), simd, tick: recording.tick, tail }
    }

    pub fn progress(&self) -> Progress {
        let Recording { draft, tick, ledger, .. } = &*self.0.lock();
        Progress {
            ticks: draft.as_ref().map_or(*tick, |draft| draft.start.tick)..*tick,
            oldest_dispatch: draft.as_ref().and_then(|it| it.log.dispatches(&it.start).min()),
            bytes: ledger.total(),
        }
    }

    /// For a dispatch that [`Self::keep_up`] has been told of.
    pub fn tape(self: &Arc<Self>, dispatch: u64) -> Tape {
        let is_logged = self.0.lock().followed(dispatch).is_some();
        Tape { recorder: self.clone(), dispatch, is_logged }
    }
}

impl Recording {
    /// Only if it is being recorded.
    fn followed(&mut self, id: u64) -> Option<&mut Followed> {
        self.dispatches.iter_mut().find(|it| it.id == id && it.recorded.is_some())
    }

    pub fn log(&mut self, entry: Entry) {
        self.tick += entry.ticks();
        if let Some(draft) = &mut self.draft {
            draft.log.entries.push(entry);
        }
    }

    pub fn log_happening(&mut self, happening: Happening) {
        if happening.empties_mirror() {
            self.log_input(&[0]);
        }
        let mut number = 0;
        if let Some(draft) = &mut self.draft {
            number = draft.log.happenings.len() as u32;
            draft.log.happenings.push(happening);
        }
        self.log(Entry::Happened(number));
    }

    fn keep_up(&mut self, running: &[Live]) {
        let is_over =
            |followed: &mut Followed| !running.iter().any(|it| it.dispatch.id == followed.id);
        let ended: Vec<_> = self.dispatches.extract_if(.., is_over).collect();
        for recorded in ended.into_iter().filter_map(|followed| followed.recorded) {
            self.note_results();
            recorded.ended.get_or_init(|| self.tick);
            self.log_happening(Happening::Ended(recorded.dispatch.id));
        }
        self.follow_mappings();
        for live in running {
            if self.dispatches.iter().all(|followed| followed.id != live.dispatch.id) {
                self.begin(live.dispatch);
            }
            self.replace_groups(live);
        }
        if !self.journal.is_in_gap {
            self.log_alterations();
        }
        let is_wanted = self.dispatches.iter().any(|followed| followed.recorded.is_some());
        if self.draft.is_none() && (is_wanted || !self.journal.is_in_gap) {
            let start = self.snapshot(running);
            self.open(start);
        }
        self.last_wanted = is_wanted.then_some(self.tick).or(self.last_wanted);
        if let Some(draft) = &mut self.draft {
            draft.charge = self.ledger.charge(draft.log.bytes());
        }
        self.make_room();
    }

    fn begin(&mut self, dispatch: &Dispatch) {
        let space = self.follow(&dispatch.launch.space);
        let code_version = dispatch.launch.space.code_version();
        // A debugger that comes through the driver changes waves behind the recorder's back.
        let is_debugged = dispatch.launch.space.is_debugged();
        let recorded = (!is_debugged && self.archive.wants(dispatch)).then(|| {
            self.end_gap();
            self.note_results();
            let launch = Launch { space, interrupts: Arc::new(Muted), ..dispatch.launch.clone() };
            let (dispatch, began) = (Dispatch { launch, ..dispatch.clone() }, self.tick + 1);
            let recorded = Arc::new(Recorded { dispatch, began, ended: OnceLock::new() });
            self.log_happening(Happening::Began(recorded.clone(), code_version));
            recorded
        });
        self.dispatches.push(Followed { id: dispatch.id, recorded, code_version, slots: vec![] });
    }

    fn replace_groups(&mut self, live: &Live) {
        let ledger = self.ledger.clone();
        for group in &live.groups {
            let Some(followed) = self.followed(live.dispatch.id) else { return };
            let slot = followed.slot(group.slot);
            if std::mem::take(&mut slot.must_be_replaced) {
                let (kept, faulted) = (slot.keep(group, &ledger), slot.faulted.take());
                let seat = Seat::new(live.dispatch.id, group.slot);
                self.log_happening(Happening::Replaced { seat, kept, faulted });
            }
        }
    }

    fn is_due(&self) -> bool {
        let Some(draft @ Draft { start, log, since, .. }) = &self.draft else { return false };
        let pages = log.overwritten.len() + log.sightings.len();
        let extra =
            TIME_PER_PAGE * pages as u32 + TIME_PER_PAGE_SAVED_AGAIN * draft.pages_saved_again;
        let is_old = || since.elapsed() >= SHORTEST_INTERVAL + extra;
        !self.journal.is_in_gap
            && (self.tick - start.tick >= FEWEST_TICKS && is_old()
                || draft.copied_pages >= MOST_COPIED_PAGES
                || log.bytes() + pages * PAGE as usize >= self.archive.budget() / SHARE_OF_BUDGET)
    }

    fn snapshot(&mut self, running: &[Live]) -> Arc<Snapshot> {
        let standing = |followed: &mut Followed| {
            let recorded = followed.recorded.clone()?;
            let live = running.iter().find(|live| live.dispatch.id == followed.id)?;
            let keep = |group: &&Group| followed.slot(group.slot).keep(group, &self.ledger);
            let groups = live.groups.iter().map(keep).collect();
            Some(Standing { recorded, code_version: followed.code_version, groups })
        };
        let dispatches = self.dispatches.iter_mut().filter_map(standing).collect();
        Arc::new(Snapshot { tick: self.tick, dispatches })
    }

    fn open(&mut self, start: Arc<Snapshot>) {
        self.restart_journal();
        let (log, charge) = (Log::default(), self.ledger.charge(0));
        let since = Instant::now();
        self.draft =
            Some(Draft { start, log, charge, since, copied_pages: 0, pages_saved_again: 0 });
    }

    fn close(&mut self, running: &[Live]) {
        self.log_alterations();
        self.note_results();
        let tick = self.tick;
        let Some(Draft { start, mut log, .. }) = self.draft.take_if(|it| it.start.tick < tick)
        else {
            return;
        };
        log.shrink_to_fit();
        let (end, _charge) = (self.snapshot(running), self.ledger.charge(log.bytes()));
        self.open(end.clone());
        self.archive.keep(Interval { start, end, log, is_verified: false.into(), _charge });
        self.make_room();
    }

    pub fn make_room(&mut self) {
        while self.draft.is_some() && self.ledger.total() > self.archive.budget() {
            if !self.archive.drop_oldest() {
                self.draft = None;
            }
        }
        self.ledger.trim(self.archive.budget());
    }

    /// Nothing need be kept for the sake of dispatches that have left the archive, or have yet to run.
    fn forget_if_unwanted(&mut self) {
        let start = self.archive.start().or(self.draft.as_ref().map(|draft| draft.start.tick));
        if self.last_wanted < start {
            while self.archive.drop_oldest() {}
            self.draft = None;
        }
    }
}

/// How one dispatch reaches the recorder.
#[derive(Clone)]
pub(crate) struct Tape {
    pub(super) recorder: Arc<Recorder>,
    dispatch: u64,
    pub(super) is_logged: bool,
}

impl Tape {
    /// Comes before the dispatch's waves run, whenever anything else may have.
    pub fn attend(&self, code_version: u32) {
        let mut recording = self.recorder.0.lock();
        let Some(followed) = recording.followed(self.dispatch) else {
            recording.forget_if_unwanted();
            return recording.begin_gap();
        };
        let old_version = std::mem::replace(&mut followed.code_version, code_version);
        recording.end_gap();
        if old_version != code_version {
            let (dispatch, version) = (self.dispatch, code_version);
            recording.log_happening(Happening::CodeChanged { dispatch, version });
        }
    }

    /// Gives the recording and the group's seat to `log`, after `note` has seen its slot.
    #[inline(always)]
    fn change(
        &self,
        slot: u32,
        note: impl FnOnce(&mut Slot),
        log: impl FnOnce(&mut Recording, Seat),
    ) {
        if self.is_logged
            && let mut recording = self.recorder.0.lock()
            && let Some(followed) = recording.followed(self.dispatch)
        {
            let own = followed.slot(slot);
            own.kept = None;
            note(own);
            log(&mut recording, Seat::new(self.dispatch, slot));
        }
    }

    /// `count` includes an instruction that has faulted, if it could be fetched.
    pub fn note_turn(&self, (slot, index): (u32, u8), wave: &Wave, count: u32, is_cut: bool) {
        let fault = if let WaveState::Faulted(fault) = &wave.state { Some(&**fault) } else { None };
        let was_fetched =
            |fault: &&Fault| !matches!(fault, Fault::Memory(it) if it.access == Access::Execute);
        let count = count.saturating_sub(fault.filter(was_fetched).is_some().into());
        let (check, is_cut) = (check_of(wave.pc), is_cut || fault.is_some());
        let note = |slot: &mut Slot| {
            slot.shown &= !(u64::from(count > 0) << index);
            if fault.is_some() {
                (slot.must_be_replaced, slot.faulted) = (true, Some(index));
            }
        };
        self.change(slot, note, |recording, seat| {
            let entries = recording.draft.as_mut().map(|draft| &mut draft.log.entries);
            match entries.and_then(|entries| entries.last_mut()) {
                _ if count == 0 => {}
                Some(last)
                    if let Entry::Turn { seat: own, wave, count: before, .. } = *last
                        && (own, wave) == (seat, index)
                        && before < LONGEST_TURN =>
                {
                    *last = Entry::Turn { seat, wave, count: before + count, check, is_cut };
                    recording.tick += u64::from(count);
                }
                _ => recording.log(Entry::Turn { seat, wave: index, count, check, is_cut }),
            }
        });
    }

    pub fn note_start(&self, group: &Group) {
        self.change(
            group.slot,
            |slot| slot.shown = 0,
            |recording, seat| recording.log(Entry::Started { seat, group: group.index }),
        );
    }

    pub fn note_release(&self, group: &Group) {
        self.change(group.slot, |_| {}, |it, seat| it.log(Entry::BarrierReleased(seat)));
    }

    /// Comes before the debugger changes a wave's registers or its LDS.
    pub fn note_edit(&self, group: &Group) {
        self.change(group.slot, |slot| slot.must_be_replaced = true, |_, _| {});
    }

    pub fn note_shown(&self, group: &Group, id: WaveId) {
        let (wave, is_new) = (id.index_in_group as u8, std::cell::Cell::new(false));
        let note = |slot: &mut Slot| {
            is_new.set(slot.shown >> wave & 1 == 0);
            slot.shown |= 1 << wave;
        };
        self.change(group.slot, note, |recording, seat| {
            if is_new.get() {
                recording.log(Entry::Shown { seat, wave });
            }
        });
    }

    pub(super) fn note_input(&self, bytes: &[u8]) {
        if self.is_logged {
            self.recorder.0.lock().log_input(bytes);
        }
    }
}
