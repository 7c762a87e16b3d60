//! Stands between waves and a buffer while they are recorded or replayed.

use std::ops::Range;
use std::sync::Arc;

use super::page::{CHANGED, LOGGED, OPEN, Place, Tracked, pages_of};
use super::past_memory::PastMemory;
use super::recorder::{Recorder, Tape};
use crate::memory::{Gone, Region, Translation};
use crate::{Access, Buffer, SpaceId};

pub(crate) struct Guard {
    /// What waves load from and store to. It is in our own address space.
    seen: Arc<Buffer>,
    tracked: Arc<Tracked>,
    role: Role,
}

enum Role {
    Device(Arc<Recorder>),
    /// What is seen is the mirror.
    Shared(Arc<Recorder>),
    /// Shared memory in the past.
    Replayed(Arc<PastMemory>),
}

impl std::fmt::Debug for Guard {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.tracked.live.fmt(f)
    }
}

impl Tape {
    /// The buffer through which the dispatch's waves must reach a region.
    pub fn guard(&self, space: SpaceId, region: &Region) -> Option<Arc<Buffer>> {
        let (live, recorder) = (&region.buffer, self.recorder.clone());
        let tracked = recorder.0.lock().map(space, region)?;
        let (seen, role) = match (live.is_device(), tracked.mirror.get()) {
            (true, _) => (live.clone(), Role::Device(recorder)),
            _ if !self.is_logged => return Some(live.clone()),
            (false, Some(mirror)) => (mirror.clone(), Role::Shared(recorder)),
            (false, None) => {
                let mirror = live.private_copy().ok()?;
                (tracked.mirror.get_or_init(|| mirror).clone(), Role::Shared(recorder))
            }
        };
        Some(Buffer::guarded(Guard { seen, tracked, role }))
    }
}

fn span(offset: u64, length: usize) -> Range<u64> {
    offset..offset + length as u64
}

impl Guard {
    pub(super) fn replayed(
        seen: Arc<Buffer>,
        tracked: Arc<Tracked>,
        past: Arc<PastMemory>,
    ) -> Self {
        Self { seen, tracked, role: Role::Replayed(past) }
    }

    pub fn live(&self) -> &Buffer {
        &self.tracked.live
    }

    pub fn seen(&self) -> &Buffer {
        &self.seen
    }

    /// Whether the host may write it, so that atomics and volatile loads must come here one by one.
    pub fn is_shared(&self) -> bool {
        !matches!(self.role, Role::Device(_))
    }

    /// Where a store must go besides what is seen.
    pub fn written_through_to(&self) -> Option<&Buffer> {
        matches!(self.role, Role::Shared(_)).then(|| self.live())
    }

    /// Takes from `whole`, which allows all that the mapping does, what needs a look first.
    pub fn restrict(&self, whole: Translation) -> Translation {
        let checked = Translation { pages: self.tracked.flags_address(), writable: 0, ..whole };
        match self.role {
            Role::Device(_) => Translation { writable_if_open: whole.writable, ..checked },
            Role::Shared(_) => {
                Translation { readable: 0, readable_if_open: whole.readable, ..checked }
            }
            Role::Replayed(_) => whole,
        }
    }

    /// Comes before a wave loads or stores these bytes of what is seen.
    #[inline(always)]
    pub fn prepare(&self, bytes: Range<u64>, access: Access) -> Result<(), Gone> {
        for page in pages_of(bytes) {
            match (&self.role, access) {
                (Role::Device(recorder), Access::Write) if !self.tracked.has(page, OPEN) => {
                    recorder.0.lock().open_on_device(&self.tracked, page, false);
                }
                (Role::Shared(recorder), _) => self.prepare_mirror(recorder, page, OPEN, access)?,
                _ => {}
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn prepare_mirror(
        &self,
        recorder: &Recorder,
        page: u64,
        needed: u8,
        access: Access,
    ) -> Result<(), Gone> {
        if !self.tracked.has(page, needed) {
            let place = Place { buffer: self.tracked.clone(), page };
            recorder.0.lock().open_in_mirror(place, &self.seen)?;
        }
        if access == Access::Write {
            self.tracked.set(page, CHANGED);
        }
        Ok(())
    }

    pub fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), Gone> {
        match &self.role {
            Role::Replayed(past) => {
                past.recall(&self.tracked, pages_of(span(offset, out.len())))?
            }
            _ => self.prepare(span(offset, out.len()), Access::Read)?,
        }
        self.seen.read(offset, out)
    }

    pub fn write(&self, offset: u64, bytes: &[u8]) -> Result<(), Gone> {
        self.prepare(span(offset, bytes.len()), Access::Write)?;
        self.written_through_to().map_or(Ok(()), |live| live.write(offset, bytes))?;
        self.seen.write(offset, bytes)
    }

    pub fn read_afresh(&self, offset: u64, out: &mut [u8]) -> Result<(), Gone> {
        match &self.role {
            Role::Device(_) => self.seen.read(offset, out),
            _ => self.exchange(offset, out, |out| self.live().read(offset, out), |_| {}),
        }
    }

    /// As [`Buffer::update`].
    #[inline(never)]
    pub fn update(
        &self,
        offset: u64,
        bytes: usize,
        update: &mut dyn FnMut(u64) -> Option<u64>,
    ) -> Result<u64, Gone> {
        if let Role::Device(_) = self.role {
            self.prepare(span(offset, bytes), Access::Write)?;
            return self.seen.update(offset, bytes, update);
        }
        let (update, mut old) = (std::cell::RefCell::new(update), 0);
        let perform = |found: &mut [u8]| {
            let old = self.live().update(offset, bytes, &mut **update.borrow_mut())?;
            found.copy_from_slice(&old.to_le_bytes()[..bytes]);
            Ok(())
        };
        let apply = |value: &mut [u8]| {
            old = value.iter().rfold(0, |all, &byte| all << 8 | u64::from(byte));
            let new = update.borrow_mut()(old).unwrap_or(old);
            value.copy_from_slice(&new.to_le_bytes()[..bytes]);
        };
        self.exchange(offset, &mut [0; 8][..bytes], perform, apply)?;
        Ok(old)
    }

    /// An access to the real memory. `perform` gives what it finds there, unless the log does.
    /// `apply` turns that into what the access leaves.
    fn exchange(
        &self,
        offset: u64,
        value: &mut [u8],
        perform: impl FnOnce(&mut [u8]) -> Result<(), Gone>,
        apply: impl FnOnce(&mut [u8]),
    ) -> Result<(), Gone> {
        match &self.role {
            Role::Replayed(past) => past.read_input(value),
            Role::Device(recorder) | Role::Shared(recorder) => {
                for page in pages_of(span(offset, value.len())) {
                    self.prepare_mirror(recorder, page, LOGGED, Access::Write)?;
                }
                perform(value)?;
                recorder.0.lock().log_input(value);
            }
        }
        apply(value);
        self.seen.write(offset, value)?;
        if let Role::Replayed(past) = &self.role {
            past.take_sightings();
        }
        Ok(())
    }
}
