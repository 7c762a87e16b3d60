//! The in-memory files that stand for the devices.
//!
//! The runtime maps GPU memory through a device's descriptor at offsets that the driver chooses.
//! Here that descriptor is an ordinary file, so both sides share the pages and `mmap` needs no
//! help from us. Each process's `/dev/kfd` holds its doorbells and the probe's ring. Allocations
//! are in the render nodes' file, of which the job has one, so that processes can share them.

use std::collections::BTreeMap;
use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use memmap2::{MmapOptions, MmapRaw};
use nix::fcntl::{FallocateFlags, FcntlArg, SealFlag, fallocate, fcntl};
use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::sys::resource::{RLIM_INFINITY, Resource, getrlimit};
use nix::unistd::Pid;
use parking_lot::Mutex;
use wavebreak_gpu::Storage;
use wavebreak_kfd::memory::PAGE_SIZE;
use wavebreak_kfd::queue::DOORBELLS_SIZE;
use wavebreak_probe::{RING_OFFSET, Ring};

use super::ioctl::Refusal;
use crate::FileSizeLimit;

/// Runtimes take the low 32 bits of a doorbell's offset for its place among the doorbells.
pub const DOORBELLS_OFFSET: u64 = 0;
pub const DOORBELL_COUNT: usize = DOORBELLS_SIZE as usize / size_of::<AtomicU64>();
/// The page of registers, by which runtimes flush a cache that we do not have.
pub const REGISTERS_OFFSET: u64 =
    (RING_OFFSET + size_of::<Ring>() as u64).next_multiple_of(PAGE_SIZE);
pub const FIXED_SIZE: u64 = REGISTERS_OFFSET + PAGE_SIZE;
const _: () = assert!(DOORBELLS_OFFSET + DOORBELLS_SIZE <= RING_OFFSET);

/// How a line of `/proc/PID/maps` ends for a mapping of an allocation.
pub const NAME_IN_MAPS: &[u8] = b"/memfd:wavebreak-gpu (deleted)\n";

/// Growing a file past the limit would kill us with `SIGXFSZ`.
pub fn check_file_size(needed: u64) -> Result<(), FileSizeLimit> {
    let limit = getrlimit(Resource::RLIMIT_FSIZE).map_or(RLIM_INFINITY, |(soft, _)| soft);
    if needed <= limit { Ok(()) } else { Err(FileSizeLimit { needed, limit }) }
}

/// For memory that we map and the program holds too: shrinking it would crash us with `SIGBUS`.
pub fn unshrinkable_file(name: &std::ffi::CStr, size: u64) -> io::Result<File> {
    let file = File::from(memfd_create(name, MFdFlags::MFD_CLOEXEC | MFdFlags::MFD_ALLOW_SEALING)?);
    file.set_len(size)?;
    fcntl(&file, FcntlArg::F_ADD_SEALS(SealFlag::F_SEAL_SHRINK | SealFlag::F_SEAL_SEAL))?;
    Ok(file)
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FileId(u64, u64);

impl FileId {
    pub fn of(metadata: &Metadata) -> Self {
        Self(metadata.dev(), metadata.ino())
    }

    pub fn of_descriptor(thread: Pid, descriptor: i32) -> Option<Self> {
        std::fs::metadata(format!("/proc/{thread}/fd/{descriptor}")).ok().as_ref().map(Self::of)
    }
}

/// The file that holds every allocation.
pub struct Backing {
    store: Arc<Store>,
    id: FileId,
    size: AtomicU64,
}

#[derive(Debug)]
struct Store {
    file: File,
    unused: Mutex<UnusedRanges>,
}

/// A part of the file that is freed when this is dropped. History may keep it for longer than the
/// program does.
#[derive(Debug)]
pub struct Lease {
    store: Arc<Store>,
    offset: u64,
    size: u64,
}

impl Lease {
    /// Returns whether the bytes are zeros again.
    pub fn discard(&self, within: u64, size: u64) -> bool {
        let punch = FallocateFlags::FALLOC_FL_PUNCH_HOLE | FallocateFlags::FALLOC_FL_KEEP_SIZE;
        fallocate(self.file(), punch, (self.offset + within) as i64, size as i64).is_ok()
    }
}

impl Storage for Lease {
    fn file(&self) -> &File {
        &self.store.file
    }

    fn offset(&self) -> u64 {
        self.offset
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if self.discard(0, self.size) {
            self.store.unused.lock().give_back(self.offset, self.size);
        }
    }
}

impl Backing {
    pub fn new() -> io::Result<Self> {
        let file = unshrinkable_file(c"wavebreak-gpu", 0)?;
        let id = FileId::of(&file.metadata()?);
        // Runtimes take offset zero to mean that there is nothing to map.
        let store = Store { file, unused: UnusedRanges::starting_at(PAGE_SIZE).into() };
        Ok(Self { store: store.into(), id, size: 0.into() })
    }

    pub fn file(&self) -> &File {
        &self.store.file
    }

    pub fn id(&self) -> FileId {
        self.id
    }

    /// Gives `size` bytes of zeros.
    pub fn allocate(&self, size: u64) -> Result<Arc<Lease>, Refusal> {
        let offset = self.store.unused.lock().take(size);
        let lease = Lease { store: self.store.clone(), offset, size };
        self.grow_to(offset + size).map(|()| lease.into())
    }

    fn grow_to(&self, size: u64) -> Result<(), Refusal> {
        if size > self.size.load(Ordering::Relaxed) {
            check_file_size(size).map_err(Refusal::FileSize)?;
            self.file().set_len(size).map_err(Refusal::NoMemory)?;
            self.size.store(size, Ordering::Relaxed);
        }
        Ok(())
    }
}

/// A process's `/dev/kfd`, and our mapping of it.
pub struct FixedPart {
    file: File,
    id: FileId,
    mapping: MmapRaw,
}

impl FixedPart {
    pub fn new() -> io::Result<Self> {
        let file = unshrinkable_file(c"wavebreak-kfd", FIXED_SIZE)?;
        let mapping = MmapOptions::new().len(FIXED_SIZE as usize).map_raw(&file)?;
        Ok(Self { id: FileId::of(&file.metadata()?), file, mapping })
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    pub fn id(&self) -> FileId {
        self.id
    }

    pub fn probe_ring(&self) -> &Ring {
        // SAFETY: the ring lies within the mapping, aligned, and holds only atomic integers.
        unsafe { &*self.mapping.as_ptr().add(RING_OFFSET as usize).cast() }
    }

    fn doorbells(&self) -> &[AtomicU64; DOORBELL_COUNT] {
        // SAFETY: as for the ring.
        unsafe { &*self.mapping.as_ptr().add(DOORBELLS_OFFSET as usize).cast() }
    }

    /// Zero is a real ring, so a doorbell that has never rung holds all ones.
    pub fn reset_doorbell(&self, slot: usize) {
        self.doorbells()[slot].store(u64::MAX, Ordering::Release);
    }

    pub fn doorbell(&self, slot: usize) -> Option<u64> {
        Some(self.doorbells()[slot].load(Ordering::Acquire)).filter(|&value| value != u64::MAX)
    }
}

/// Offsets are used again, so that the file is no larger than the memory in use needs.
#[derive(Debug)]
struct UnusedRanges {
    /// Sizes by offset. No two touch, and none touches `end`.
    gaps: BTreeMap<u64, u64>,
    end: u64,
}

impl UnusedRanges {
    fn starting_at(end: u64) -> Self {
        Self { gaps: BTreeMap::new(), end }
    }

    fn take(&mut self, size: u64) -> u64 {
        let Some((&offset, &gap)) = self.gaps.iter().find(|&(_, &gap)| gap >= size) else {
            self.end += size;
            return self.end - size;
        };
        self.gaps.remove(&offset);
        if gap > size {
            self.gaps.insert(offset + size, gap - size);
        }
        offset
    }

    fn give_back(&mut self, mut offset: u64, mut size: u64) {
        size += self.gaps.remove(&(offset + size)).unwrap_or(0);
        if let Some((&before, &gap)) = self.gaps.range(..offset).next_back()
            && before + gap == offset
        {
            self.gaps.remove(&before);
            (offset, size) = (before, gap + size);
        }
        if offset + size == self.end {
            self.end = offset;
        } else {
            self.gaps.insert(offset, size);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_never_overlap_and_all_come_back() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut unused = UnusedRanges::starting_at(10);
        let mut taken: Vec<(u64, u64)> = Vec::new();
        for _ in 0..5000 {
            if taken.is_empty() || random.bool() {
                let size = random.u64(1..20);
                let offset = unused.take(size);
                assert!(offset >= 10);
                assert!(taken.iter().all(|&(at, n)| at + n <= offset || offset + size <= at));
                taken.push((offset, size));
            } else {
                let (offset, size) = taken.swap_remove(random.usize(..taken.len()));
                unused.give_back(offset, size);
            }
        }
        taken.into_iter().for_each(|(offset, size)| unused.give_back(offset, size));
        assert_eq!((unused.gaps.len(), unused.end), (0, 10));
    }
}
