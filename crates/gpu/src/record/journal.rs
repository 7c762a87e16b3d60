//! The recorder's side of memory: mappings, the device's pages and the mirror of the host's.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Weak};

use rustc_hash::FxHashMap;

use super::interval::{Happening, Sighting};
use super::ledger::Charge;
use super::page::{
    Bytes, CHANGED, LOGGED, MIRRORED, OPEN, PAGE, Place, SAVED_BEFORE, Saved, Tracked, Version,
    pages_of, read_page,
};
use super::recorder::{Recorder, Recording};
use super::replay::Alteration;
use crate::memory::{Gone, Region};
use crate::{AddressSpace, Buffer, BufferId, DmaCopy, Rights, SpaceId};

/// A buffer that is kept for the past costs at least this, which bounds how many there can be.
const LEAST_CHARGE: u64 = 64 << 10;
/// The mirror is given back to the system once it takes this fraction of the budget.
const MIRROR_SHARE: usize = 8;

#[derive(Clone)]
pub(super) struct Mapping {
    /// An empty twin of the program's.
    pub space: Arc<AddressSpace>,
    pub start: u64,
    pub rights: Rights,
    pub buffer: Arc<Tracked>,
}

impl Mapping {
    pub fn addresses(&self) -> Range<u64> {
        self.start..self.start + self.buffer.live.size()
    }
}

struct Space {
    live: Weak<AddressSpace>,
    twin: Arc<AddressSpace>,
    mappings: BTreeMap<u64, Mapping>,
}

impl Space {
    fn overlapping(&self, addresses: Range<u64>) -> impl Iterator<Item = &Mapping> {
        let below = self.mappings.range(..addresses.end).rev().map(|(_, mapping)| mapping);
        below.take_while(move |mapping| mapping.addresses().end > addresses.start)
    }
}

#[derive(Default)]
pub(super) struct Journal {
    recorder: Weak<Recorder>,
    spaces: BTreeMap<SpaceId, Space>,
    /// A buffer may be mapped twice, or again while the past still refers to it.
    buffers: FxHashMap<BufferId, Weak<Tracked>>,
    /// A dispatch that is not recorded has run since the last one that is.
    pub is_in_gap: bool,
    /// The pages that have each flag.
    open_on_device: Vec<Place>,
    saved_before: Vec<Place>,
    changed_on_device: Vec<Place>,
    open_in_mirror: Vec<Place>,
    logged: Vec<Place>,
    mirrored: Vec<(Place, Charge)>,
    /// How many bytes of input there had been when the mirror was last emptied.
    emptied_at: usize,
}

fn clear(places: &mut Vec<Place>, flags: u8) {
    places.drain(..).for_each(|place| place.buffer.clear(place.page, flags));
}

impl Journal {
    pub fn new(recorder: Weak<Recorder>) -> Self {
        Self { recorder, ..Self::default() }
    }

    pub fn mappings(&self) -> Arc<[Mapping]> {
        self.spaces.values().flat_map(|space| space.mappings.values()).cloned().collect()
    }
}

impl Recorder {
    /// Comes before a queue takes a packet.
    pub fn follow(&self, space: &Arc<AddressSpace>) {
        self.0.lock().follow(space);
    }

    /// Comes before anything but a wave writes.
    pub fn overwriting(&self, space: SpaceId, addresses: Range<u64>) {
        let mut recording = self.0.lock();
        recording.follow_additions(space, addresses.clone());
        let known = recording.journal.spaces.get(&space).into_iter();
        let mappings = known.flat_map(|space| space.overlapping(addresses.clone()));
        let on_device: Vec<_> = mappings.filter(|it| it.buffer.live.is_device()).cloned().collect();
        for Mapping { start, buffer, .. } in on_device {
            let end = (addresses.end - start).min(buffer.live.size());
            for page in pages_of(addresses.start.saturating_sub(start)..end) {
                recording.open_on_device(&buffer, page, true);
            }
        }
    }

    /// Comes after the bytes have moved.
    pub fn copied(&self, copy: DmaCopy) {
        let mut recording = self.0.lock();
        if !recording.journal.is_in_gap {
            let pages = recording.take_changed_pages();
            recording.draft.iter_mut().for_each(|draft| draft.copied_pages += pages.len());
            recording.log_happening(Happening::Copied(copy, pages));
        }
    }

    /// Has waves see what a debugger has done to the host's memory.
    pub fn resume(&self) {
        let mut recording = self.0.lock();
        if !recording.journal.open_in_mirror.is_empty() {
            recording.log_happening(Happening::Resumed);
        }
    }
}

/// Mappings.
impl Recording {
    /// Gives the space's empty twin.
    pub fn follow(&mut self, live: &Arc<AddressSpace>) -> Arc<AddressSpace> {
        if let Some(known) = self.journal.spaces.get(&live.id()) {
            return known.twin.clone();
        }
        let (twin, mappings) = (live.twin(), BTreeMap::new());
        let space = Space { live: Arc::downgrade(live), twin: twin.clone(), mappings };
        self.journal.spaces.insert(live.id(), space);
        for region in live.report_to(self.journal.recorder.clone()) {
            self.map(live.id(), &region);
        }
        twin
    }

    pub fn follow_mappings(&mut self) {
        let known = self.journal.spaces.iter();
        for (id, live) in known.map(|(id, it)| (*id, it.live.upgrade())).collect::<Vec<_>>() {
            let Some(live) = live else {
                self.unmap(id, 0..u64::MAX);
                self.journal.spaces.remove(&id);
                continue;
            };
            for (address, region) in live.take_changes() {
                match region {
                    Some(region) => _ = self.map(id, &region),
                    None => self.unmap(id, address..address + 1),
                }
            }
        }
    }

    /// The driver maps on a thread of its own, so a write may come before the news of its buffer.
    fn follow_additions(&mut self, id: SpaceId, addresses: Range<u64>) {
        let live = self.journal.spaces.get(&id).and_then(|space| space.live.upgrade());
        for region in live.map(|live| live.regions_in(addresses)).unwrap_or_default() {
            self.map(id, &region);
        }
    }

    /// Takes note of a region, unless that has been done. None for a space that is not followed.
    pub fn map(&mut self, id: SpaceId, region: &Region) -> Option<Arc<Tracked>> {
        let Region { start, rights, ref buffer, .. } = *region;
        let known = self.journal.spaces.get(&id)?.mappings.get(&start);
        if let Some(known) =
            known.filter(|known| (known.buffer.live.id(), known.rights) == (buffer.id(), rights))
        {
            return Some(known.buffer.clone());
        }
        self.unmap(id, start..start + region.size);
        let old = self.journal.buffers.get(&buffer.id()).and_then(Weak::upgrade);
        let is_untouched = buffer.is_device() && buffer.resident_bytes() == 0;
        let tracked = old.unwrap_or_else(|| Tracked::new(buffer.clone()));
        self.journal.buffers.insert(buffer.id(), Arc::downgrade(&tracked));
        let space = self.journal.spaces.get_mut(&id)?;
        let mapping = Mapping { space: space.twin.clone(), start, rights, buffer: tracked.clone() };
        space.mappings.insert(start, mapping.clone());
        self.log_happening(Happening::Mapped { mapping, is_untouched });
        Some(tracked)
    }

    fn unmap(&mut self, id: SpaceId, addresses: Range<u64>) {
        while let Some(space) = self.journal.spaces.get_mut(&id)
            && let Some(start) = { space.overlapping(addresses.clone()).next().map(|it| it.start) }
            && let Some(mapping) = space.mappings.remove(&start)
        {
            let live = &mapping.buffer.live;
            let bytes = if live.is_device() { live.resident_bytes() } else { 0 };
            let charge = self.ledger.charge_mapped(bytes.max(LEAST_CHARGE) as usize);
            self.log_happening(Happening::Unmapped(mapping, charge));
        }
    }
}

/// The device's pages.
impl Recording {
    /// Saves a page that is about to be written. A replay repeats only the stores of logged waves.
    pub fn open_on_device(&mut self, buffer: &Arc<Tracked>, page: u64, is_unlogged: bool) {
        let place = || Place { buffer: buffer.clone(), page };
        if !buffer.has(page, OPEN) {
            buffer.set(page, OPEN);
            self.journal.open_on_device.push(place());
            if let (Some(draft), Ok(bytes)) = (&mut self.draft, read_page(&buffer.live, page)) {
                let awaited = buffer.versions.lock().remove(&page).and_then(|it| it.upgrade());
                let version = awaited.unwrap_or_else(|| Version::new(&self.ledger));
                version.fill(&bytes, &self.ledger);
                draft.log.overwritten.push(Saved { place: place(), version });
                draft.pages_saved_again += u32::from(buffer.has(page, SAVED_BEFORE));
                self.make_room();
            }
        }
        if (is_unlogged || self.journal.is_in_gap) && !buffer.has(page, CHANGED) {
            buffer.set(page, CHANGED);
            self.journal.changed_on_device.push(place());
        }
    }

    /// No page is copied: its version is filled when it is next about to change.
    fn take_changed_pages(&mut self) -> Vec<Saved> {
        let Self { journal, ledger, draft, .. } = self;
        let save = |place: Place| {
            place.buffer.clear(place.page, OPEN | CHANGED);
            let version = draft.is_some().then(|| Version::new(ledger))?;
            place.buffer.versions.lock().insert(place.page, Arc::downgrade(&version));
            Some(Saved { place, version })
        };
        std::mem::take(&mut journal.changed_on_device).into_iter().filter_map(save).collect()
    }

    pub fn log_alterations(&mut self) {
        if !self.journal.changed_on_device.is_empty() {
            let by = if self.journal.is_in_gap { Alteration::Unrecorded } else { Alteration::Edit };
            let pages = self.take_changed_pages();
            self.log_happening(Happening::Altered(by, pages));
        }
    }

    pub fn begin_gap(&mut self) {
        if !self.journal.is_in_gap {
            self.log_alterations();
            clear(&mut self.journal.open_on_device, OPEN);
            self.journal.is_in_gap = true;
        }
    }

    pub fn end_gap(&mut self) {
        if self.journal.is_in_gap {
            let pages = self.take_changed_pages();
            self.log_happening(Happening::Altered(Alteration::Unrecorded, pages));
            self.journal.is_in_gap = false;
        }
    }
}

/// The mirror.
impl Recording {
    /// Brings a page of the mirror up to date.
    pub fn open_in_mirror(&mut self, place: Place, mirror: &Buffer) -> Result<(), Gone> {
        let Place { ref buffer, page } = place;
        let bytes = read_page(&buffer.live, page)?;
        if !buffer.has(page, LOGGED) || read_page(mirror, page)? != bytes {
            mirror.write(page * PAGE, &bytes)?;
            let sighting = self.sighting(place.clone(), &bytes);
            if let Some(draft) = &mut self.draft {
                draft.log.sightings.push(sighting);
            }
        }
        if !buffer.has(page, LOGGED) {
            self.journal.logged.push(place.clone());
        }
        if !buffer.has(page, MIRRORED) {
            self.journal.mirrored.push((place.clone(), self.ledger.charge_mapped(PAGE as usize)));
        }
        buffer.set(page, OPEN | LOGGED | MIRRORED);
        self.journal.open_in_mirror.push(place);
        self.make_room();
        Ok(())
    }

    fn sighting(&self, place: Place, bytes: &Bytes) -> Sighting {
        let mut versions = place.buffer.versions.lock();
        let last = versions.get(&place.page).and_then(Weak::upgrade);
        let version = last.filter(|last| last.bytes() == Some(bytes)).unwrap_or_else(|| {
            let version = Version::new(&self.ledger);
            version.fill(bytes, &self.ledger);
            versions.insert(place.page, Arc::downgrade(&version));
            version
        });
        drop(versions);
        let (tick, inputs) = (self.tick, self.journal.emptied_at);
        Sighting { saved: Saved { place, version }, tick, inputs }
    }

    /// A wave that has learned something from outside must next see all that the host did before.
    pub fn log_input(&mut self, bytes: &[u8]) {
        clear(&mut self.journal.open_in_mirror, OPEN);
        if let Some(draft) = &mut self.draft {
            draft.log.inputs.extend(bytes);
            self.journal.emptied_at = draft.log.inputs.len();
        }
    }

    /// Logs the shared pages that waves have written. Each page will be logged afresh when next used.
    pub fn note_results(&mut self) {
        for place in std::mem::take(&mut self.journal.logged) {
            let mirror =
                place.buffer.mirror.get().filter(|_| place.buffer.has(place.page, CHANGED));
            let bytes = mirror.and_then(|mirror| read_page(mirror, place.page).ok());
            place.buffer.clear(place.page, OPEN | LOGGED | CHANGED);
            let result = bytes.map(|bytes| self.sighting(place, &bytes));
            if let (Some(draft), Some(result)) = (&mut self.draft, result) {
                draft.log.results.push(result);
            }
        }
    }

    /// For a new interval.
    pub fn restart_journal(&mut self) {
        let journal = &mut self.journal;
        clear(&mut journal.saved_before, SAVED_BEFORE);
        journal.saved_before.clone_from(&journal.open_on_device);
        journal.saved_before.iter().for_each(|place| place.buffer.set(place.page, SAVED_BEFORE));
        clear(&mut journal.open_on_device, OPEN);
        clear(&mut journal.changed_on_device, CHANGED);
        clear(&mut journal.logged, OPEN | LOGGED | CHANGED);
        journal.open_in_mirror.clear();
        journal.emptied_at = 0;
        journal.buffers.retain(|_, buffer| buffer.strong_count() > 0);
        if journal.mirrored.len() * PAGE as usize > self.archive.budget() / MIRROR_SHARE {
            let mut mirrors = FxHashMap::default();
            for (Place { buffer, page }, _) in journal.mirrored.drain(..) {
                buffer.clear(page, MIRRORED);
                mirrors.insert(buffer.live.id(), buffer);
            }
            mirrors.values().filter_map(|buffer| buffer.mirror.get()).for_each(|it| it.discard());
        }
    }
}
