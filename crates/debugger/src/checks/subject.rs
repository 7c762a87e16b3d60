//! The program, as the checkers ask about it.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;
use std::sync::mpsc::Sender;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use wavebreak_check::{Change, Defect, Look, Problem, Program, Role, Use};
use wavebreak_driver::{Inventory, Region, Selection, Selector, Sighting};
use wavebreak_gpu::{Dispatch, Segment, SpaceId, Verdict, WaveView};

use super::ledger::Ledger;
use super::wording::Narrator;
use crate::backend::{Caught, Memory, OtherAccess, Report, SoftwareWave, Sought};

pub(super) struct State {
    inventory: Arc<Inventory>,
    pub selector: Selector,
    pub ledger: Ledger,
    narrator: Narrator,
    /// Whether each instruction that was asked about stands for several lines.
    merged: FxHashMap<(SpaceId, u64), bool>,
    /// Some that the running dispatches have strayed into, by their ends.
    gaps: BTreeMap<(u32, u64), u64>,
    debugger: Option<Sender<Report>>,
    pub caught: VecDeque<Caught>,
}

impl State {
    pub fn new(inventory: Arc<Inventory>, selection: Selection) -> Self {
        let (ledger, merged, gaps, debugger, caught) = Default::default();
        let (selector, narrator) = (Selector::new(selection), Narrator::new(inventory.clone()));
        Self { inventory, selector, ledger, narrator, merged, gaps, debugger, caught }
    }

    pub fn restart(&mut self, debugger: Option<Sender<Report>>) {
        *self = Self { debugger, ..Self::new(self.inventory.clone(), Selection::default()) };
    }
}

pub(super) struct Subject(pub Arc<Mutex<State>>);

impl Program for Subject {
    fn changes(&mut self, space: SpaceId) -> Option<Vec<Change>> {
        let state = &mut *self.0.lock();
        let changes = state.inventory.process(space)?.take_memory_changes();
        if !changes.regions.is_empty() {
            state.gaps.clear();
        }
        if changes.has_new_code {
            state.merged.clear();
            state.ledger.forget_addresses();
        }
        let change = |Region { span, owner }| {
            let now = owner.map_or(Use::Other, |owner| match owner.is_freed() {
                true => Use::Freed,
                false => Use::Allocated { is_set: owner.is_written_unseen },
            });
            Change { addresses: span, now }
        };
        Some(changes.regions.into_iter().map(change).collect())
    }

    fn gap_at(&mut self, space: SpaceId, address: u64) -> (Range<u64>, bool) {
        let State { inventory, gaps, .. } = &mut *self.0.lock();
        let mut known = gaps.range((space.0, address.saturating_add(1))..=(space.0, u64::MAX));
        if let Some((&(_, end), &start)) = known.next().filter(|(_, start)| **start <= address) {
            return (start..end, true);
        }
        let Some(process) = inventory.process(space) else { return (0..u64::MAX, false) };
        let Region { span, owner } = process.region_at(address);
        let is_gap = owner.is_some_and(|owner| !owner.range.contains(&address));
        gaps.extend(is_gap.then_some(((space.0, span.end), span.start)));
        (span, is_gap)
    }

    fn seen_signals(&mut self, space: SpaceId) -> Vec<Look> {
        let process = self.0.lock().inventory.process(space);
        let sightings = process.into_iter().flat_map(|process| process.take_sightings());
        sightings.map(|Sighting { signal, submitted }| Look { signal, submitted }).collect()
    }

    fn role(&mut self, dispatch: &Dispatch) -> Role {
        let (state, launch) = (&mut *self.0.lock(), &dispatch.launch);
        state.narrator.note_dispatch(dispatch);
        state.gaps.clear();
        let process = state.inventory.process(launch.space.id());
        match process.and_then(|process| process.program_kernel(launch.kernel_object)) {
            Some(kernel) => match state.selector.takes(kernel) {
                true => Role::Checked,
                false => Role::Skipped,
            },
            None => Role::Runtime,
        }
    }

    fn is_merged(&mut self, space: SpaceId, pc: u64) -> bool {
        let State { merged, narrator, .. } = &mut *self.0.lock();
        *merged.entry((space, pc)).or_insert_with(|| narrator.is_merged(space, pc))
    }

    /// A debugger shows the fault, as the program would meet it without the checkers.
    fn runs_on_after_stray_access(&self) -> bool {
        self.0.lock().debugger.is_none()
    }

    fn found(&mut self, defect: &Defect, wave: Option<WaveView>) -> Verdict {
        let State { ledger, narrator, debugger, caught, .. } = &mut *self.0.lock();
        let (Some(finding), Some(debugger)) = (ledger.add(defect, wave, narrator), debugger) else {
            return Verdict::Continue;
        };
        let thread = defect.by.wave.map(SoftwareWave::key);
        let finding = wavebreak_report::Finding { count: 0, waves: None, ..finding.clone() };
        caught.push_back(Caught {
            thread,
            lanes: defect.lanes,
            finding,
            other: other_access(defect),
        });
        if debugger.send(Report::Watched).is_ok() { Verdict::Stop } else { Verdict::Continue }
    }
}

fn other_access(defect: &Defect) -> Option<OtherAccess> {
    let Problem::Race { other, other_access, .. } = &defect.problem else { return None };
    let (lane, address) = (other.lane, other_access.address);
    let Some((wave, dispatch)) = other.wave.zip(other.work.dispatch.as_ref()) else {
        return Some(OtherAccess { sought: Sought::AnyCopy, memory: Memory::Global, address });
    };
    let memory = match other_access.segment {
        Segment::Lds => {
            Memory::Local { dispatch: wave.dispatch, group: dispatch.coordinates(wave, lane)?.0 }
        }
        _ => Memory::Global,
    };
    let sought = Sought::Access { wave: SoftwareWave::key(wave), lane, pc: *other.pcs.first()? };
    Some(OtherAccess { sought, memory, address })
}
