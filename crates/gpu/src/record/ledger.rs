//! Counts the bytes that a recording holds, however its parts are shared, and keeps its pages.
//!
//! Pages come and go by the million. On the heap they would leave it full of holes, and each would
//! cost a page fault, so they lie in slabs of their own.

use std::alloc::{Layout, handle_alloc_error};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use memmap2::{Advice, MmapOptions, MmapRaw, UncheckedAdvice};
use parking_lot::Mutex;

use super::page::Bytes;

const FRAME: usize = size_of::<Bytes>();
/// That of a huge page.
const SLAB: usize = 2 << 20;
/// What is on the heap counts this many times, for the holes that it leaves there.
const HEAP_WEIGHT: usize = 2;

#[derive(Clone, Default)]
pub(super) struct Ledger(Arc<Books>);

#[derive(Default)]
struct Books {
    used: AtomicUsize,
    /// The bytes of the frames that are free, and still take up memory.
    spare: AtomicUsize,
    frames: Mutex<Frames>,
}

#[derive(Default)]
struct Frames {
    slabs: Vec<MmapRaw>,
    /// By their numbers: those that are spare, and those that the system has had back.
    warm: Vec<usize>,
    cold: Vec<usize>,
}

/// Stands in the ledger until it is dropped.
pub(super) struct Charge {
    ledger: Ledger,
    bytes: usize,
}

/// A copy of a page.
pub(super) struct Frame {
    charge: Charge,
    number: usize,
    address: usize,
}

impl Frames {
    /// The slab, and the offset in it.
    fn place(&self, number: usize) -> (&MmapRaw, usize) {
        (&self.slabs[number * FRAME / SLAB], number * FRAME % SLAB)
    }

    fn add_slab(&mut self) {
        let Ok(slab) = MmapOptions::new().len(SLAB).map_anon() else {
            handle_alloc_error(Layout::new::<[u8; SLAB]>())
        };
        // A refusal costs only time.
        let _ = slab.advise(Advice::HugePage);
        let first = self.slabs.len() * SLAB / FRAME;
        self.warm.extend((first..first + SLAB / FRAME).rev());
        self.slabs.push(slab.into());
    }
}

impl Ledger {
    /// With room for the next slab.
    pub fn total(&self) -> usize {
        self.0.used.load(Ordering::Relaxed) + SLAB
    }

    /// For memory that is not on the heap.
    pub fn charge_mapped(&self, bytes: usize) -> Charge {
        self.0.used.fetch_add(bytes, Ordering::Relaxed);
        Charge { ledger: self.clone(), bytes }
    }

    pub fn charge(&self, bytes: usize) -> Charge {
        self.charge_mapped(HEAP_WEIGHT * bytes)
    }

    pub fn keep(&self, bytes: &Bytes) -> Frame {
        let (mut frames, spare) = (self.0.frames.lock(), &self.0.spare);
        let number = loop {
            if let Some(number) = frames.warm.pop() {
                spare.fetch_sub(FRAME, Ordering::Relaxed);
                break number;
            } else if let Some(number) = frames.cold.pop() {
                break number;
            }
            frames.add_slab();
            spare.fetch_add(SLAB, Ordering::Relaxed);
        };
        let (slab, offset) = frames.place(number);
        let place = slab.as_mut_ptr().wrapping_add(offset).cast::<Bytes>();
        // SAFETY: the frame is within its slab, and was free.
        unsafe { place.copy_from_nonoverlapping(bytes, 1) };
        Frame { charge: self.charge_mapped(FRAME), number, address: place.expose_provenance() }
    }

    /// Gives free frames back to the system, until all that is held is within `most` bytes.
    pub fn trim(&self, most: usize) {
        let Books { used, spare, frames } = &*self.0;
        while used.load(Ordering::Relaxed) + spare.load(Ordering::Relaxed) > most
            && let mut frames = frames.lock()
            && let Some(number) = frames.warm.pop()
        {
            let (slab, offset) = frames.place(number);
            // SAFETY: nothing refers to a free frame. A refusal costs only memory.
            let _ =
                unsafe { slab.unchecked_advise_range(UncheckedAdvice::DontNeed, offset, FRAME) };
            frames.cold.push(number);
            spare.fetch_sub(FRAME, Ordering::Relaxed);
        }
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.ledger.0.used.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

impl Frame {
    pub fn bytes(&self) -> &Bytes {
        // SAFETY: the charge keeps the slab, and nothing writes a frame that is not free.
        unsafe { &*std::ptr::with_exposed_provenance(self.address) }
    }
}

impl Drop for Frame {
    fn drop(&mut self) {
        let books = &self.charge.ledger.0;
        books.spare.fetch_add(FRAME, Ordering::Relaxed);
        books.frames.lock().warm.push(self.number);
    }
}
