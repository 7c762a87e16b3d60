//! Folds defects into findings, one for each kind and place in the source, and counts work-items.

use std::collections::hash_map::Entry;

use rustc_hash::{FxHashMap, FxHashSet};
use wavebreak_check::{Defect, Party};
use wavebreak_gpu::{SpaceId, WaveId, WaveView};
use wavebreak_report::{Finding, Kind};

use super::wording::{Narrator, Place, Sides, kind_of};

/// Without line information each pair of instructions in a race is a finding.
pub const MAX_FINDINGS: usize = 1000;

/// The process, kernel and instructions of one side of a defect.
type Site = (SpaceId, Option<u64>, Vec<u64>);

#[derive(Default)]
pub(super) struct Ledger {
    /// One whose count is zero has yet to be settled, or has turned out to be part of a race.
    findings: Vec<Finding>,
    places: Vec<Place>,
    by_place: FxHashMap<(Kind, Place, Option<Place>), usize>,
    /// Spares a defect that repeats from being looked up in the line table.
    by_site: FxHashMap<(Kind, Site, Option<Site>), Option<usize>>,
    /// A load that races with the store of its value may come first, and find nothing written.
    racing: FxHashSet<Place>,
    /// The lanes that have had each finding, by dispatch. Copies have none.
    open: FxHashMap<Option<u64>, Tally>,
    pub has_overflowed: bool,
}

#[derive(Default)]
struct Tally {
    lanes: FxHashMap<(usize, Option<WaveId>), u64>,
    /// The work-items and the waves that are yet to be counted in, for each finding.
    unsettled: FxHashMap<usize, (u64, u64)>,
}

fn site(party: &Party) -> Site {
    let entry = party.work.dispatch.as_ref().map(|dispatch| dispatch.entry);
    (party.work.space, entry, party.pcs.clone())
}

impl Ledger {
    /// Gives the defect's finding, if that is new.
    pub fn add(
        &mut self,
        defect: &Defect,
        wave: Option<WaveView>,
        narrator: &mut Narrator,
    ) -> Option<&Finding> {
        let (sides, known) = (Sides::of(defect), self.findings.len());
        let key = (kind_of(defect), site(sides.front), sides.other.map(|other| site(other.party)));
        let index = match self.by_site.get(&key) {
            Some(&index) => index,
            None => {
                let index = self.find_or_describe(defect, wave, narrator);
                *self.by_site.entry(key).or_insert(index)
            }
        }?;
        let tally = self.open.entry(defect.by.wave.map(|wave| wave.dispatch)).or_default();
        let lanes = tally.lanes.entry((index, defect.by.wave)).or_default();
        let (items, waves) = tally.unsettled.entry(index).or_default();
        *items += u64::from((defect.lanes.max(1) & !*lanes).count_ones());
        *waves += u64::from(*lanes == 0);
        *lanes |= defect.lanes.max(1);
        self.findings.get(known)
    }

    fn find_or_describe(
        &mut self,
        defect: &Defect,
        wave: Option<WaveView>,
        narrator: &mut Narrator,
    ) -> Option<usize> {
        let (kind, sides) = (kind_of(defect), Sides::of(defect));
        let front = narrator.place(sides.front);
        let other = sides.other.map(|other| narrator.place(other.party));
        self.racing.extend(other.is_some().then(|| front.clone()));
        // Either access of a race may come first.
        let key = match other {
            Some(other) if other < front => (kind, other, Some(front.clone())),
            other => (kind, front.clone(), other),
        };
        let index = self.findings.len();
        match self.by_place.entry(key) {
            Entry::Occupied(known) => Some(*known.get()),
            Entry::Vacant(_) if index == MAX_FINDINGS => {
                self.has_overflowed = true;
                None
            }
            Entry::Vacant(new) => {
                self.findings.push(narrator.finding(defect, wave));
                self.places.push(front);
                Some(*new.insert(index))
            }
        }
    }

    /// For when other code may have been loaded at them.
    pub fn forget_addresses(&mut self) {
        self.by_site.clear();
    }

    pub fn close(&mut self, dispatch: u64) -> Vec<Finding> {
        let ended = [None, Some(dispatch)].map(|key| self.open.remove(&key));
        self.count_in(ended.into_iter().flatten().flat_map(|tally| tally.unsettled).collect())
    }

    pub fn settle(&mut self) -> Vec<Finding> {
        let unsettled = self.open.values_mut().flat_map(|tally| tally.unsettled.drain()).collect();
        self.count_in(unsettled)
    }

    fn count_in(&mut self, mut counts: Vec<(usize, (u64, u64))>) -> Vec<Finding> {
        counts.sort_unstable();
        let mut new = Vec::new();
        for (index, (items, waves)) in counts {
            let finding = &mut self.findings[index];
            if finding.kind != Kind::UNINITIALIZED || !self.racing.contains(&self.places[index]) {
                new.extend((finding.count == 0).then_some(index));
                finding.count += items;
                finding.waves = finding.waves.map(|before| before + waves);
            }
        }
        new.into_iter().map(|index| self.findings[index].clone()).collect()
    }

    pub fn findings(&self) -> Vec<Finding> {
        self.findings.iter().filter(|finding| finding.count > 0).cloned().collect()
    }
}
