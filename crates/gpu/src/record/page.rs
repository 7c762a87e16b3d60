//! Copies of pages, and what the recorder knows of each page of a buffer.

use std::ops::Range;
use std::sync::atomic::{AtomicU8, Ordering};
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::ledger::{Charge, Frame, Ledger};
use crate::Buffer;
use crate::memory::Gone;

pub(crate) const PAGE: u64 = 4096;
pub(super) type Bytes = [u8; PAGE as usize];
static ZEROS: Bytes = [0; _];
/// What a copy costs besides its bytes.
const OVERHEAD: usize = 96;

/// Waves may use the page without telling the recorder: to store to it if it is the device's, and
/// to load from it if it is shared with the host.
pub(crate) const OPEN: u8 = 1;
/// The log holds the shared page, as it was at some time since a dispatch began or ended.
pub(super) const LOGGED: u8 = 2;
/// Waves have written the shared page since then, or something unlogged the device's.
pub(super) const CHANGED: u8 = 4;
/// The shared page takes up room in the mirror.
pub(super) const MIRRORED: u8 = 8;
/// The device's page was saved in the interval before this one.
pub(super) const SAVED_BEFORE: u8 = 16;

/// The pages that hold some bytes.
pub(super) fn pages_of(bytes: Range<u64>) -> Range<u64> {
    bytes.start / PAGE..bytes.end.div_ceil(PAGE)
}

pub(super) fn read_page(buffer: &Buffer, page: u64) -> Result<Bytes, Gone> {
    let mut bytes = [0; _];
    buffer.read(page * PAGE, &mut bytes).map(|()| bytes)
}

/// What a page held at some time. It is left empty for as long as the live page still holds that.
pub(super) struct Version {
    /// Zeros need no frame.
    content: OnceLock<Option<Frame>>,
    _charge: Charge,
}

impl Version {
    pub fn new(ledger: &Ledger) -> Arc<Self> {
        Arc::new(Self { content: OnceLock::new(), _charge: ledger.charge(OVERHEAD) })
    }

    pub fn fill(&self, bytes: &Bytes, ledger: &Ledger) {
        self.content.get_or_init(|| (*bytes != ZEROS).then(|| ledger.keep(bytes)));
    }

    pub fn bytes(&self) -> Option<&Bytes> {
        self.content.get().map(|frame| frame.as_ref().map_or(&ZEROS, Frame::bytes))
    }
}

/// A page of a buffer.
#[derive(Clone)]
pub(super) struct Place {
    pub buffer: Arc<Tracked>,
    pub page: u64,
}

pub(super) struct Saved {
    pub place: Place,
    pub version: Arc<Version>,
}

impl Saved {
    pub fn restore(&self, into: &Buffer) -> Result<(), Gone> {
        let offset = self.place.page * PAGE;
        match self.version.bytes() {
            Some(bytes) => into.write(offset, bytes),
            None => into.copy_from(offset, &self.place.buffer.live, offset, PAGE as usize),
        }
    }
}

pub(super) struct Tracked {
    pub live: Arc<Buffer>,
    /// One for each page. Compiled code reads them.
    flags: Box<[AtomicU8]>,
    /// The newest version of each page, for as long as a log needs it.
    pub versions: Mutex<FxHashMap<u64, Weak<Version>>>,
    /// What waves load in place of shared memory.
    pub mirror: OnceLock<Arc<Buffer>>,
}

impl Tracked {
    pub fn new(live: Arc<Buffer>) -> Arc<Self> {
        let flags = Box::new_zeroed_slice((live.size() / PAGE) as usize);
        // SAFETY: zero is a valid `AtomicU8`.
        let flags = unsafe { flags.assume_init() };
        Arc::new(Self { live, flags, versions: Mutex::default(), mirror: OnceLock::new() })
    }

    pub fn flags_address(&self) -> usize {
        self.flags.as_ptr().expose_provenance()
    }

    #[inline(always)]
    pub fn has(&self, page: u64, flags: u8) -> bool {
        self.flags[page as usize].load(Ordering::Relaxed) & flags == flags
    }

    /// Flags change only under the recorder's lock, or on the thread that runs the waves.
    pub fn set(&self, page: u64, flags: u8) {
        let own = &self.flags[page as usize];
        own.store(own.load(Ordering::Relaxed) | flags, Ordering::Relaxed);
    }

    pub fn clear(&self, page: u64, flags: u8) {
        let own = &self.flags[page as usize];
        own.store(own.load(Ordering::Relaxed) & !flags, Ordering::Relaxed);
    }
}
