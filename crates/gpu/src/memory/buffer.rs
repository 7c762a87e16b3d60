//! One allocation's bytes, wherever they are kept.

use std::fs::File;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use memmap2::{MmapOptions, MmapRaw, UncheckedAdvice};
use parking_lot::Mutex;

use super::Access;
use crate::record::{Guard, PAGE};

/// Never reused, unlike an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BufferId(u64);

#[derive(Debug)]
pub struct Buffer {
    id: BufferId,
    size: u64,
    backing: Backing,
    /// Only for device memory, and its private copies.
    storage: Option<Arc<dyn Storage>>,
}

/// A part of a file that nothing but the GPU writes, and that is freed when this is dropped.
pub trait Storage: Send + Sync + std::fmt::Debug {
    fn file(&self) -> &File;
    fn offset(&self) -> u64;
}

#[derive(Debug)]
enum Backing {
    Mapped(MmapRaw),
    /// The program's private memory.
    InProcess {
        pid: i32,
        address: u64,
    },
    /// Another buffer, as waves reach it while they are recorded or replayed.
    Guarded(Box<Guard>),
}

const STAGE_BYTES: usize = 256 << 10;

/// Makes atomics on the program's private memory exclude each other, though not its own threads.
static IN_PROCESS_ATOMICS: Mutex<()> = Mutex::new(());

/// The program unmapped its memory, or ended.
pub(crate) struct Gone;

impl Buffer {
    /// Memory shared with the program. The file must not shrink while the buffer lives.
    pub fn map_file(file: &File, offset: u64, size: u64) -> io::Result<Arc<Self>> {
        let mapping = MmapOptions::new().offset(offset).len(size as usize).map_raw(file)?;
        Ok(Self::new(size, Backing::Mapped(mapping), None))
    }

    /// Memory that the host cannot write.
    pub fn on_device(storage: Arc<dyn Storage>, size: u64) -> io::Result<Arc<Self>> {
        let mut options = MmapOptions::new();
        let mapping =
            options.offset(storage.offset()).len(size as usize).map_raw(storage.file())?;
        Ok(Self::new(size, Backing::Mapped(mapping), Some(storage)))
    }

    /// It has the same id. Device memory shows the same bytes until they are written, and any
    /// other starts as zeros.
    pub(crate) fn private_copy(&self) -> io::Result<Arc<Self>> {
        let (Self { id, size, .. }, mut options) = (self, MmapOptions::new());
        options.len(*size as usize).no_reserve_swap();
        let mapping = match &self.storage {
            // SAFETY: the file cannot shrink, and no reference to the bytes is ever made.
            Some(storage) => unsafe { options.offset(storage.offset()).map_copy(storage.file()) },
            None => options.map_anon(),
        };
        let (backing, storage) = (Backing::Mapped(mapping?.into()), self.storage.clone());
        Ok(Arc::new(Self { id: *id, size: *size, backing, storage }))
    }

    /// It has the id of the buffer that it stands for.
    pub(crate) fn guarded(guard: Guard) -> Arc<Self> {
        let Self { id, size, .. } = *guard.live();
        Arc::new(Self { id, size, backing: Backing::Guarded(guard.into()), storage: None })
    }

    /// Zeroed memory that only the GPU has.
    #[cfg(test)]
    pub(crate) fn anonymous(size: u64) -> io::Result<Arc<Self>> {
        let mapping = MmapOptions::new().len(size as usize).map_anon()?;
        Ok(Self::new(size, Backing::Mapped(mapping.into()), None))
    }

    /// Memory that the program registered. Each access is a system call.
    pub fn in_process(pid: i32, address: u64, size: u64) -> Arc<Self> {
        Self::new(size, Backing::InProcess { pid, address }, None)
    }

    fn new(size: u64, backing: Backing, storage: Option<Arc<dyn Storage>>) -> Arc<Self> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Arc::new(Self {
            id: BufferId(NEXT.fetch_add(1, Ordering::Relaxed)),
            size,
            backing,
            storage,
        })
    }

    pub fn id(&self) -> BufferId {
        self.id
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// The process that has its bytes, and their address there.
    pub(super) fn home(&self) -> (i32, u64) {
        match &self.backing {
            Backing::Mapped(mapping) => (std::process::id() as i32, mapping.as_ptr() as u64),
            Backing::InProcess { pid, address } => (*pid, *address),
            Backing::Guarded(guard) => guard.live().home(),
        }
    }

    /// Whether each access takes a system call.
    pub(crate) fn is_in_process(&self) -> bool {
        matches!(self.backing, Backing::InProcess { .. })
    }

    /// Whether nothing but the GPU writes it.
    pub fn is_device(&self) -> bool {
        self.storage.is_some()
    }

    /// How much of it has been touched, and so takes up memory.
    pub(crate) fn resident_bytes(&self) -> u64 {
        let Some(host) = self.host() else { return 0 };
        let mut pages = vec![0; self.size.div_ceil(PAGE) as usize];
        // SAFETY: the range is our mapping, and there is a byte for each of its pages.
        match unsafe { libc::mincore(host.cast(), self.size as usize, pages.as_mut_ptr()) } {
            0 => pages.iter().filter(|page| *page & 1 != 0).count() as u64 * PAGE,
            _ => self.size,
        }
    }

    /// Gives the memory of an anonymous buffer back to the system.
    pub(crate) fn discard(&self) {
        if let Backing::Mapped(mapping) = &self.backing {
            // SAFETY: no reference to the bytes is ever made. A refusal only costs memory.
            let _ = unsafe { mapping.unchecked_advise(UncheckedAdvice::DontNeed) };
        }
    }

    #[inline]
    pub(crate) fn guard(&self) -> Option<&Guard> {
        if let Backing::Guarded(guard) = &self.backing { Some(guard) } else { None }
    }

    /// As [`Self::host`], but also for guarded memory if this access needs no look.
    #[inline]
    pub(crate) fn host_for(&self, access: Access) -> Option<*mut u8> {
        self.host().or_else(|| {
            let guard = self.guard().filter(|guard| access == Access::Read && !guard.is_shared());
            guard?.seen().host()
        })
    }

    /// The first byte, if the buffer is in our address space and any access may go straight to it.
    #[inline]
    pub(crate) fn host(&self) -> Option<*mut u8> {
        match &self.backing {
            Backing::Mapped(mapping) => Some(mapping.as_mut_ptr()),
            Backing::InProcess { .. } | Backing::Guarded(_) => None,
        }
    }

    #[inline]
    fn assert_holds(&self, offset: u64, length: usize) {
        assert!(offset <= self.size && length as u64 <= self.size - offset);
    }

    pub(crate) fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), Gone> {
        // SAFETY: `out` is writable for its length.
        unsafe { self.exchange(offset, out.as_mut_ptr(), out.len(), false) }
    }

    /// For an atomic or volatile load, which must see what the host has just written.
    pub(crate) fn read_afresh(&self, offset: u64, out: &mut [u8]) -> Result<(), Gone> {
        match self.guard() {
            Some(guard) => guard.read_afresh(offset, out),
            None => self.read(offset, out),
        }
    }

    pub(crate) fn write(&self, offset: u64, bytes: &[u8]) -> Result<(), Gone> {
        // SAFETY: `bytes` is readable for its length, and a write only reads it.
        unsafe { self.exchange(offset, bytes.as_ptr().cast_mut(), bytes.len(), true) }
    }

    pub(crate) fn copy_from(
        &self,
        offset: u64,
        source: &Self,
        source_offset: u64,
        length: usize,
    ) -> Result<(), Gone> {
        self.assert_holds(offset, length);
        source.assert_holds(source_offset, length);
        match (self.host(), source.host()) {
            // SAFETY: the range is inside our mapping, which is writable.
            (Some(host), _) => unsafe {
                source.exchange(source_offset, host.add(offset as usize), length, false)
            },
            (None, Some(host))
                if length >= STAGE_BYTES
                    && self.lies_just_after(offset, host.addr() as u64 + source_offset) =>
            {
                self.copy_through_stage(offset, source, source_offset, length)
            }
            // SAFETY: the range is inside the source's mapping.
            (None, Some(host)) => unsafe {
                self.exchange(offset, host.add(source_offset as usize), length, true)
            },
            (None, None) => {
                let mut staged = vec![0; length];
                source.read(source_offset, &mut staged)?;
                self.write(offset, &staged)
            }
        }
    }

    /// Whether a byte is a little further into its page than another address, as one from `malloc`
    /// is. The string instruction with which Linux copies then crawls on AMD's processors.
    fn lies_just_after(&self, offset: u64, other: u64) -> bool {
        (1..64).contains(&(self.home().1.wrapping_add(offset).wrapping_sub(other) % PAGE))
    }

    /// The stage stays in the cache, and lies in its pages as the destination does.
    fn copy_through_stage(
        &self,
        offset: u64,
        source: &Self,
        source_offset: u64,
        length: usize,
    ) -> Result<(), Gone> {
        /// The C library copies so little without the string instruction.
        const SHORT: usize = 1024;
        let mut room = vec![0; STAGE_BYTES + PAGE as usize];
        let skew =
            self.home().1.wrapping_add(offset).wrapping_sub(room.as_ptr().addr() as u64) % PAGE;
        (0..length).step_by(STAGE_BYTES).try_for_each(|done| {
            let stage = &mut room[skew as usize..][..STAGE_BYTES.min(length - done)];
            for (within, short) in (done..).step_by(SHORT).zip(stage.chunks_mut(SHORT)) {
                source.read(source_offset + within as u64, short)?;
            }
            self.write(offset + done as u64, stage)
        })
    }

    /// # Safety
    /// `local` must be readable for `length` bytes if `write`, and writable if not.
    unsafe fn exchange(
        &self,
        offset: u64,
        local: *mut u8,
        length: usize,
        write: bool,
    ) -> Result<(), Gone> {
        self.assert_holds(offset, length);
        match &self.backing {
            Backing::Mapped(mapping) => {
                let ours = mapping.as_mut_ptr().wrapping_add(offset as usize);
                let (from, to) = if write { (local, ours) } else { (ours, local) };
                // SAFETY: the range is inside the mapping, and the caller vouches for `local`.
                unsafe { from.copy_to(to, length) };
                Ok(())
            }
            Backing::InProcess { pid, address } => {
                let local = libc::iovec { iov_base: local.cast(), iov_len: length };
                let remote = libc::iovec {
                    iov_base: address.wrapping_add(offset) as *mut _,
                    iov_len: length,
                };
                let call = if write { libc::process_vm_writev } else { libc::process_vm_readv };
                // SAFETY: the caller vouches for `local`, and the kernel checks `remote`.
                let moved = unsafe { call(*pid, &local, 1, &remote, 1, 0) };
                if moved == length as isize { Ok(()) } else { Err(Gone) }
            }
            // SAFETY: the caller vouches for `local`.
            Backing::Guarded(guard) => unsafe {
                match write {
                    true => guard.write(offset, std::slice::from_raw_parts(local, length)),
                    false => guard.read(offset, std::slice::from_raw_parts_mut(local, length)),
                }
            },
        }
    }

    /// Atomically adds to the aligned dword at `offset`, and returns its old value. Under
    /// contention this is much faster than [`Self::update`].
    #[inline]
    pub(crate) fn fetch_add(&self, offset: u64, value: u32) -> Result<u64, Gone> {
        match self.atomic_place(offset, 4) {
            // SAFETY: the place is aligned and inside the mapping, which outlives this use.
            Some(place) => Ok(unsafe { AtomicU32::from_ptr(place.cast()) }
                .fetch_add(value, Ordering::SeqCst)
                .into()),
            None if let Some(guard) = self.guard().filter(|guard| !guard.is_shared()) => {
                guard.prepare(offset..offset + 4, Access::Write)?;
                guard.seen().fetch_add(offset, value)
            }
            None => self.update(offset, 4, |old| Some(old + u64::from(value))),
        }
    }

    #[inline]
    fn atomic_place(&self, offset: u64, bytes: usize) -> Option<*mut u8> {
        self.assert_holds(offset, bytes);
        let place = self.host()?.wrapping_add(offset as usize);
        assert!(matches!(bytes, 4 | 8) && place.addr() & (bytes - 1) == 0);
        Some(place)
    }

    /// Atomically replaces the aligned value of 4 or 8 bytes at `offset` with what `update` makes
    /// of it, unless that is `None`. Returns the old value.
    #[inline]
    pub(crate) fn update(
        &self,
        offset: u64,
        bytes: usize,
        mut update: impl FnMut(u64) -> Option<u64>,
    ) -> Result<u64, Gone> {
        const ORDER: Ordering = Ordering::SeqCst;
        match self.atomic_place(offset, bytes) {
            Some(place) if bytes == 4 => {
                // SAFETY: the place is aligned and inside the mapping, which outlives this use.
                let cell = unsafe { AtomicU32::from_ptr(place.cast()) };
                let narrow = |old: u32| update(old.into()).map(|new| new as u32);
                Ok(cell.fetch_update(ORDER, ORDER, narrow).unwrap_or_else(|old| old).into())
            }
            Some(place) => {
                // SAFETY: as above.
                let cell = unsafe { AtomicU64::from_ptr(place.cast()) };
                Ok(cell.fetch_update(ORDER, ORDER, update).unwrap_or_else(|old| old))
            }
            None if let Some(guard) = self.guard() => guard.update(offset, bytes, &mut update),
            None => {
                let _exclusive = IN_PROCESS_ATOMICS.lock();
                let mut old = [0; 8];
                self.read(offset, &mut old[..bytes])?;
                let old = u64::from_le_bytes(old);
                if let Some(new) = update(old) {
                    self.write(offset, &new.to_le_bytes()[..bytes])?;
                }
                Ok(old)
            }
        }
    }
}
