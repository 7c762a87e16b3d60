//! Finds barriers that some work-items skip.
//!
//! A lane that has returned is as absent from a barrier as one that skips it, and the compiler may
//! even put what it did before returning after the barrier. So an absence is a defect only once the
//! lane joins the others again: at a barrier, or in a store that both run.

use crate::calls::{Calls, Site};

const MAX_ABSENCES: usize = 8;
const MAX_STORES: usize = 64;

/// Some lanes of one wave that skipped a barrier.
pub struct Skipped {
    pub barrier: Site,
    pub wave: usize,
    pub lanes: u64,
}

struct Absence {
    barrier: Site,
    /// For each wave.
    lanes: Vec<u64>,
    /// The stores that have since been run by absent lanes, and by the others.
    stores: [Vec<Site>; 2],
    /// Whether the group has gone on from that barrier.
    is_past: bool,
}

#[derive(Clone, Copy)]
struct Wave {
    /// Those that have been at every barrier so far.
    present: u64,
    /// Where it waits, if it has come with any lanes.
    waits_at: Option<Site>,
    /// Since the last barrier.
    last_store: Option<Site>,
    /// A bit for a hash of each store that it has run.
    stores: [u64; 4],
}

#[derive(Default)]
pub struct Barriers {
    waves: Vec<Wave>,
    absences: Vec<Absence>,
    /// Waves have met at different barriers, and every later meeting would be wrong too.
    is_out_of_step: bool,
}

fn store_bit(site: Site) -> (usize, u64) {
    let hash = (site.pc / 4).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56;
    (hash as usize / 64, 1 << (hash % 64))
}

impl Absence {
    fn skipped(&self) -> impl Iterator<Item = Skipped> {
        let waves = self.lanes.iter().enumerate().filter(|(_, lanes)| **lanes != 0);
        waves.map(|(wave, &lanes)| Skipped { barrier: self.barrier, wave, lanes })
    }
}

impl Barriers {
    pub fn start(&mut self, lanes: impl Iterator<Item = u64>) {
        let wave = |present| Wave { present, waits_at: None, last_store: None, stores: [0; 4] };
        self.waves.clear();
        self.waves.extend(lanes.map(wave));
        self.absences.clear();
        self.is_out_of_step = false;
    }

    /// `is_merged` is asked if the store seems to show a defect.
    #[inline]
    pub fn store(
        &mut self,
        wave: usize,
        site: Site,
        lanes: u64,
        mut is_merged: impl FnMut() -> bool,
    ) -> Vec<Skipped> {
        let (word, bit) = store_bit(site);
        self.waves[wave].stores[word] |= bit;
        self.waves[wave].last_store = Some(site);
        let mut skipped = Vec::new();
        for absence in self.absences.iter_mut().filter(|absence| absence.is_past) {
            let absent = absence.lanes[wave];
            for (stores, lanes) in absence.stores.iter_mut().zip([lanes & absent, lanes & !absent])
            {
                if lanes != 0 && stores.len() < MAX_STORES && !stores.contains(&site) {
                    stores.push(site);
                }
            }
            // Two branches' stores that became one say nothing of where the lanes were.
            if absence.stores.iter().all(|stores| stores.contains(&site)) && !is_merged() {
                skipped.extend(absence.skipped());
            }
        }
        skipped
    }

    pub fn arrive(&mut self, wave: usize, barrier: Site, lanes: u64) -> Vec<Skipped> {
        let mut skipped = Vec::new();
        if self.is_out_of_step {
            return skipped;
        }
        for absence in &mut self.absences {
            let returned = absence.lanes[wave] & lanes;
            if returned != 0 {
                skipped.push(Skipped { barrier: absence.barrier, wave, lanes: returned });
            }
        }
        let own = &mut self.waves[wave];
        own.waits_at = (lanes != 0).then_some(barrier);
        let absent = std::mem::replace(&mut own.present, lanes) & !lanes;
        if absent != 0 {
            self.note_absence(barrier, wave, absent);
        }
        skipped
    }

    fn note_absence(&mut self, barrier: Site, wave: usize, lanes: u64) -> Option<&mut Absence> {
        let known = self.absences.iter().position(|absence| absence.barrier == barrier);
        if known.is_none() && self.absences.len() < MAX_ABSENCES {
            let lanes = vec![0; self.waves.len()];
            self.absences.push(Absence {
                barrier,
                lanes,
                stores: Default::default(),
                is_past: false,
            });
        }
        let absence = self.absences.iter_mut().find(|absence| absence.barrier == barrier)?;
        absence.lanes[wave] |= lanes;
        Some(absence)
    }

    /// All waves have arrived or ended, and `has_ended` tells which.
    pub fn release(&mut self, has_ended: impl Fn(usize) -> bool, calls: &Calls) -> Vec<Skipped> {
        let mut sites = self.waves.iter().filter_map(|wave| wave.waits_at);
        let Some(barrier) = sites.next().filter(|_| !self.is_out_of_step) else {
            // No lane took this barrier, so none skipped it. Hardware meets here all the same.
            for absence in self.absences.extract_if(.., |absence| !absence.is_past) {
                absence.skipped().for_each(|it| self.waves[it.wave].present |= it.lanes);
            }
            return Vec::new();
        };
        if sites.any(|site| site != barrier) {
            return self.fall_out_of_step(calls);
        }
        for index in 0..self.waves.len() {
            let Wave { present, last_store, .. } = self.waves[index];
            if has_ended(index) && present != 0 {
                // Its last store counts as later work, unless the others have been there already.
                let is_new = |site: &Site| {
                    let (word, bit) = store_bit(*site);
                    self.waves.iter().all(|it| it.waits_at.is_none() || it.stores[word] & bit == 0)
                };
                let last_store = last_store.filter(is_new);
                self.waves[index].present = 0;
                if let Some(absence) = self.note_absence(barrier, index, present) {
                    absence.stores[0].extend(last_store);
                }
            }
        }
        self.absences.iter_mut().for_each(|absence| absence.is_past = true);
        self.waves.iter_mut().for_each(|wave| (wave.waits_at, wave.last_store) = (None, None));
        Vec::new()
    }

    /// The barrier that comes first in the program is the one that the other waves skipped.
    fn fall_out_of_step(&mut self, calls: &Calls) -> Vec<Skipped> {
        self.is_out_of_step = true;
        self.absences.clear();
        let outermost_first = |site: &Site| calls.pcs(*site).into_iter().rev().collect::<Vec<_>>();
        let first = self.waves.iter().filter_map(|wave| wave.waits_at).min_by_key(outermost_first);
        let skipped = self.waves.iter().enumerate().filter_map(|(wave, own)| {
            let barrier = first.filter(|&first| own.waits_at.is_some_and(|site| site != first))?;
            Some(Skipped { barrier, wave, lanes: own.present })
        });
        skipped.collect()
    }
}
