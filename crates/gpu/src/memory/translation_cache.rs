//! One worker's recent translations, so that waves take no lock to reach memory.

use std::cell::Cell;
use std::sync::Arc;

use super::page_table::{PageTable, Region};
use super::{Access, AddressSpace, MemoryFault};
use crate::record::Tape;

const CAPACITY: usize = 64;
/// Copying so much from the program costs little more than the system call.
const LINE_BYTES: usize = 1024;

/// Which entry served an instruction last time. It mostly serves it again.
#[derive(Clone, Debug, Default)]
pub(crate) struct Hint {
    entry: Cell<u8>,
    /// Where its compiled code last went in the host's memory, from which that guesses the next place.
    last_place: Cell<usize>,
}

impl Hint {
    pub fn address(&self) -> usize {
        self.entry.as_ptr().expose_provenance()
    }

    pub fn address_of_last_place(&self) -> usize {
        self.last_place.as_ptr().expose_provenance()
    }
}

/// A region as compiled code sees it. Where it allows nothing, its sizes are zero.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct Translation {
    pub start: u64,
    pub readable: u64,
    pub writable: u64,
    pub host: usize,
    /// For guarded memory: what else it allows in the pages whose byte at `pages` says so.
    pub readable_if_open: u64,
    pub writable_if_open: u64,
    pub pages: usize,
}

/// One for each value of a [`Hint`].
pub(crate) type Translations = [Translation; CAPACITY];

/// Its regions keep their buffers alive, so a stale entry is never a dangling one.
pub(crate) struct TranslationCache {
    space: Arc<AddressSpace>,
    gpu: u8,
    tape: Option<Tape>,
    unmappings: u64,
    regions: Vec<Region>,
    pub translations: Translations,
    /// For accesses that bring no hint.
    latest: u8,
    next_evicted: usize,
    /// Where `line` is a copy of, in the program's own memory.
    line_start: Option<u64>,
    line: [u8; LINE_BYTES],
}

impl TranslationCache {
    pub fn new(space: Arc<AddressSpace>, gpu: u8, tape: Option<Tape>) -> Self {
        Self {
            unmappings: space.unmappings(),
            space,
            gpu,
            tape,
            regions: Vec::new(),
            translations: [Translation::default(); CAPACITY],
            latest: 0,
            next_evicted: 0,
            line_start: None,
            line: [0; LINE_BYTES],
        }
    }

    /// Forgets everything if anything was unmapped since the last call.
    pub fn refresh(&mut self) {
        self.forget_line();
        let unmappings = self.space.unmappings();
        if std::mem::replace(&mut self.unmappings, unmappings) != unmappings {
            self.regions.clear();
            self.translations.fill(Translation::default());
        }
    }

    /// For a plain load, which as on a GPU may find what a cache has kept.
    pub fn read_cached(&mut self, address: u64, out: &mut [u8]) -> Result<(), MemoryFault> {
        let within = address as usize % LINE_BYTES;
        let (start, part) = (address - within as u64, within..within + out.len());
        let is_remote = self.region(address, Access::Read)?.buffer.is_in_process();
        if !is_remote || part.end > LINE_BYTES {
            return self.read(address, out, Access::Read);
        }
        if self.line_start != Some(start) {
            let mut line = [0; LINE_BYTES];
            if self.read(start, &mut line, Access::Read).is_err() {
                return self.read(address, out, Access::Read);
            }
            (self.line_start, self.line) = (Some(start), line);
        }
        out.copy_from_slice(&self.line[part]);
        Ok(())
    }

    /// For when a wave may have written to the program's memory, or learnt that another has.
    #[inline(always)]
    pub fn forget_line(&mut self) {
        self.line_start = None;
    }

    #[inline(always)]
    pub fn find_hinted(&mut self, address: u64, hint: &Hint) -> Option<&Region> {
        if !self.holds(hint.entry.get(), address) {
            hint.entry.set(self.search(address)?);
        }
        self.regions.get(usize::from(hint.entry.get()))
    }

    #[inline(always)]
    fn holds(&self, index: u8, address: u64) -> bool {
        self.regions.get(usize::from(index)).is_some_and(|region| region.contains(address))
    }

    #[inline(never)]
    fn search(&mut self, address: u64) -> Option<u8> {
        if let Some(index) = self.regions.iter().position(|region| region.contains(address)) {
            return Some(index as u8);
        }
        let region = self.space.region(address, Access::Read).ok();
        let mut region = region.filter(|region| region.rights.gpus >> self.gpu & 1 != 0)?;
        if let Some(tape) = &self.tape {
            region.buffer = tape.guard(self.space.id(), &region)?;
        }
        let guard = region.buffer.guard();
        let host = guard.map_or(&*region.buffer, |guard| guard.seen()).host();
        let size = if host.is_some() { region.size } else { 0 };
        let whole = Translation {
            start: region.start,
            readable: size,
            writable: if region.rights.write { size } else { 0 },
            host: host.map_or(0, <*mut u8>::expose_provenance),
            ..Translation::default()
        };
        let translation = guard.map_or(whole, |guard| guard.restrict(whole));
        let mut index = self.regions.len();
        if index < CAPACITY {
            self.regions.push(region);
        } else {
            self.next_evicted = (self.next_evicted + 1) % CAPACITY;
            index = self.next_evicted;
            self.regions[index] = region;
        }
        self.translations[index] = translation;
        Some(index as u8)
    }
}

impl PageTable for TranslationCache {
    #[inline(always)]
    fn find(&mut self, address: u64) -> Option<&Region> {
        if !self.holds(self.latest, address) {
            self.latest = self.search(address)?;
        }
        self.regions.get(usize::from(self.latest))
    }
}
