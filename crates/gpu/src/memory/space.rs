//! The GPU addresses of one process, which mean the same on each of its GPUs.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use bytemuck::Pod;
use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashSet;

use super::buffer::Gone;
use super::copy::in_parallel;
use super::page_table::{PageTable, Region, gone};
use super::{Access, Buffer, BufferId, MemoryFault, Rights};
use crate::code::EarlyReloads;
use crate::execute::SyncResources;
use crate::record::{PAGE, Recorder};
use crate::{GpuSet, MAX_GPUS, TrapSettings};

const ADDRESS_LIMIT: u64 = 1 << 47;
/// Large copies and fills go in pieces of this size, which bounds what they stage.
const PIECE: u64 = 16 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SpaceId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MapError {
    #[error("{size:#x} bytes at {address:#x} are not whole pages within the GPU's address range")]
    BadRange { address: u64, size: u64 },
    #[error("{address:#x} overlaps the mapping at {existing:#x}")]
    Overlap { address: u64, existing: u64 },
}

/// A mapping, and the process whose memory holds its bytes: the program's, or ours.
pub struct Home {
    pub address: u64,
    pub size: u64,
    pub pid: i32,
    pub address_there: u64,
}

#[derive(Debug)]
pub struct AddressSpace {
    id: SpaceId,
    pid: i32,
    regions: RwLock<BTreeMap<u64, Region>>,
    /// Counts unmappings, so that cached translations can be dropped.
    unmappings: AtomicU64,
    /// Names the present contents of this space's code. No other space has the same value.
    code_version: AtomicU32,
    /// The buffers from which code has been decoded.
    code_buffers: Mutex<FxHashSet<BufferId>>,
    trap_settings: Mutex<[TrapSettings; MAX_GPUS]>,
    pub(crate) early_reloads: Arc<EarlyReloads>,
    pub(crate) sync_resources: SyncResources,
    follower: Mutex<Follower>,
}

/// Whoever records the space, and the addresses at which it has yet to hear of a change of mapping.
#[derive(Debug, Default)]
struct Follower {
    recorder: Weak<Recorder>,
    changes: Vec<u64>,
}

impl PageTable for &BTreeMap<u64, Region> {
    fn find(&mut self, address: u64) -> Option<&Region> {
        let (_, region) = self.range(..=address).next_back()?;
        region.contains(address).then_some(region)
    }
}

fn unique_number() -> u32 {
    static NEXT: AtomicU32 = AtomicU32::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl AddressSpace {
    pub fn new(pid: i32) -> Arc<Self> {
        Self::empty(SpaceId(unique_number()), pid, Arc::default())
    }

    /// An empty space that passes for this one in a replay.
    pub(crate) fn twin(&self) -> Arc<Self> {
        Self::empty(self.id, self.pid, self.early_reloads.clone())
    }

    fn empty(id: SpaceId, pid: i32, early_reloads: Arc<EarlyReloads>) -> Arc<Self> {
        Arc::new(Self {
            id,
            pid,
            regions: RwLock::default(),
            unmappings: AtomicU64::new(0),
            code_version: AtomicU32::new(unique_number()),
            code_buffers: Mutex::default(),
            trap_settings: Mutex::default(),
            early_reloads,
            sync_resources: SyncResources::default(),
            follower: Mutex::default(),
        })
    }

    pub fn id(&self) -> SpaceId {
        self.id
    }

    pub fn pid(&self) -> i32 {
        self.pid
    }

    pub fn map(&self, address: u64, buffer: Arc<Buffer>, rights: Rights) -> Result<(), MapError> {
        let size = buffer.size();
        let end = address.saturating_add(size);
        if size == 0 || end > ADDRESS_LIMIT || !(address | size).is_multiple_of(PAGE) {
            return Err(MapError::BadRange { address, size });
        }
        let mut regions = self.regions.write();
        if let Some((&existing, region)) = regions.range(..end).next_back()
            && existing + region.size > address
        {
            return Err(MapError::Overlap { address, existing });
        }
        regions.insert(address, Region { start: address, size, rights, buffer });
        drop(regions);
        self.note_change(address);
        Ok(())
    }

    /// Returns whether a mapping started at `address`.
    pub fn unmap(&self, address: u64) -> bool {
        let Some(region) = self.regions.write().remove(&address) else { return false };
        self.unmappings.fetch_add(1, Ordering::Release);
        if self.code_buffers.lock().remove(&region.buffer.id()) {
            self.code_changed();
        }
        self.note_change(address);
        true
    }

    /// For the mapping that starts at `address`, which waves can go on using meanwhile.
    pub fn set_rights(&self, address: u64, rights: Rights) {
        self.regions.write().entry(address).and_modify(|region| region.rights = rights);
        self.unmappings.fetch_add(1, Ordering::Release);
        self.note_change(address);
    }

    pub fn gpus_reaching(&self, address: u64) -> GpuSet {
        self.region(address, Access::Read).map_or(0, |region| region.rights.gpus)
    }

    fn note_change(&self, address: u64) {
        let mut follower = self.follower.lock();
        if follower.recorder.strong_count() > 0 {
            follower.changes.push(address);
        }
    }

    /// Gives what is mapped so far.
    pub(crate) fn report_to(&self, recorder: Weak<Recorder>) -> Vec<Region> {
        *self.follower.lock() = Follower { recorder, changes: Vec::new() };
        self.regions_in(0..u64::MAX)
    }

    /// What now starts at each address where a mapping has come or gone.
    pub(crate) fn take_changes(&self) -> Vec<(u64, Option<Region>)> {
        let changes = std::mem::take(&mut self.follower.lock().changes);
        changes.into_iter().map(|start| (start, self.regions.read().get(&start).cloned())).collect()
    }

    pub(crate) fn regions_in(&self, addresses: Range<u64>) -> Vec<Region> {
        let regions = self.regions.read();
        let below = regions.range(..addresses.end).rev().map(|(_, region)| region);
        below.take_while(|region| region.start + region.size > addresses.start).cloned().collect()
    }

    /// The one buffer that holds all of some addresses, and their offsets in it.
    pub fn buffer_holding(&self, addresses: &Range<u64>) -> Option<(BufferId, Range<u64>)> {
        let Region { start, size, buffer, .. } = self.region(addresses.start, Access::Read).ok()?;
        let offsets = addresses.start - start..addresses.end - start;
        (offsets.end <= size).then(|| (buffer.id(), offsets))
    }

    /// Whether the address is mapped to memory that the host can write too.
    pub fn is_shared_with_host(&self, address: u64) -> bool {
        self.region(address, Access::Read).is_ok_and(|region| !region.buffer.is_device())
    }

    /// Lets a recording save bytes that something other than a wave is about to change.
    pub fn before_writing(&self, address: u64, length: u64) {
        let recorder = self.follower.lock().recorder.upgrade();
        if let Some(recorder) = recorder {
            recorder.overwriting(self.id, address..address.saturating_add(length));
        }
    }

    pub fn homes(&self) -> Vec<Home> {
        let home = |region: &Region| {
            let (pid, address_there) = region.buffer.home();
            Home { address: region.start, size: region.size, pid, address_there }
        };
        self.regions.read().values().map(home).collect()
    }

    pub fn trap_settings(&self, gpu: u8) -> TrapSettings {
        self.trap_settings.lock()[usize::from(gpu)]
    }

    /// Whether a debugger has come to the process through the driver.
    pub fn is_debugged(&self) -> bool {
        self.trap_settings(0).is_debugged
    }

    /// Those of every GPU.
    pub fn change_trap_settings(&self, change: impl FnMut(&mut TrapSettings)) {
        self.trap_settings.lock().iter_mut().for_each(change);
    }

    pub fn change_trap_settings_of<T>(
        &self,
        gpu: u8,
        change: impl FnOnce(&mut TrapSettings) -> T,
    ) -> T {
        change(&mut self.trap_settings.lock()[usize::from(gpu)])
    }

    /// Makes waves decode their code again.
    pub fn code_changed(&self) {
        self.code_version.store(unique_number(), Ordering::Release);
    }

    pub fn read(&self, address: u64, out: &mut [u8]) -> Result<(), MemoryFault> {
        (&*self.regions.read()).read(address, out, Access::Read)
    }

    pub fn write(&self, address: u64, bytes: &[u8]) -> Result<(), MemoryFault> {
        self.before_writing(address, bytes.len() as u64);
        (&*self.regions.read()).write(address, bytes)
    }

    pub fn read_pod<T: Pod>(&self, address: u64) -> Result<T, MemoryFault> {
        let mut value = T::zeroed();
        self.read(address, bytemuck::bytes_of_mut(&mut value))?;
        Ok(value)
    }

    pub fn write_pod<T: Pod>(&self, address: u64, value: &T) -> Result<(), MemoryFault> {
        self.write(address, bytemuck::bytes_of(value))
    }

    fn load(&self, address: u64, bytes: usize) -> Result<u64, MemoryFault> {
        (&*self.regions.read()).update(address, bytes, Access::Read, |_| None)
    }

    fn update(
        &self,
        address: u64,
        bytes: usize,
        update: impl Fn(u64) -> u64,
    ) -> Result<u64, MemoryFault> {
        self.before_writing(address, bytes as u64);
        (&*self.regions.read()).update(address, bytes, Access::Write, |old| Some(update(old)))
    }

    /// Atomic, as are the other loads and stores and the addition.
    pub fn load_u32(&self, address: u64) -> Result<u32, MemoryFault> {
        self.load(address, 4).map(|value| value as u32)
    }

    pub fn load_u64(&self, address: u64) -> Result<u64, MemoryFault> {
        self.load(address, 8)
    }

    pub fn store_u32(&self, address: u64, value: u32) -> Result<(), MemoryFault> {
        self.update(address, 4, |_| value.into()).map(drop)
    }

    pub fn store_u64(&self, address: u64, value: u64) -> Result<(), MemoryFault> {
        self.update(address, 8, |_| value).map(drop)
    }

    /// Wraps, and returns the old value.
    pub fn fetch_add_u64(&self, address: u64, value: u64) -> Result<u64, MemoryFault> {
        self.update(address, 8, |old| old.wrapping_add(value))
    }

    pub fn copy(&self, dst: u64, src: u64, length: u64) -> Result<(), MemoryFault> {
        let mut done = 0;
        while done < length {
            let (dst, src) = (dst.wrapping_add(done), src.wrapping_add(done));
            let from = self.region(src, Access::Read)?;
            let to = self.region(dst, Access::Write)?;
            let (from_offset, to_offset) = (src - from.start, dst - to.start);
            let piece =
                (length - done).min(PIECE).min(from.size - from_offset).min(to.size - to_offset);
            self.before_writing(dst, piece);
            let copy_part = |part: Range<u64>| {
                let length = (part.end - part.start) as usize;
                to.buffer.copy_from(
                    to_offset + part.start,
                    &from.buffer,
                    from_offset + part.start,
                    length,
                )
            };
            in_parallel(piece, copy_part).map_err(|Gone| {
                if to.buffer.host().is_some() {
                    gone(src, Access::Read)
                } else {
                    gone(dst, Access::Write)
                }
            })?;
            done += piece;
        }
        Ok(())
    }

    /// Repeats `pattern` over `length` bytes.
    pub fn fill(&self, dst: u64, pattern: u32, length: u64) -> Result<(), MemoryFault> {
        let staged = vec![pattern; length.min(PAGE * 16).div_ceil(4) as usize];
        let staged: &[u8] = bytemuck::cast_slice(&staged);
        (0..length).step_by(staged.len().max(1)).try_for_each(|done| {
            let piece = (length - done).min(staged.len() as u64) as usize;
            self.write(dst.wrapping_add(done), &staged[..piece])
        })
    }

    /// Reads as much of `out` as is executable, and returns how much that is.
    pub(crate) fn fetch_code(&self, address: u64, out: &mut [u8]) -> Result<usize, MemoryFault> {
        let region = self.region(address, Access::Execute)?;
        self.code_buffers.lock().insert(region.buffer.id());
        let offset = address - region.start;
        let length = out.len().min((region.size - offset) as usize);
        // Code in the host's memory is not recorded, since runtimes keep only their own kernels there.
        (region.buffer.guard().map_or(&*region.buffer, |guard| guard.live()))
            .read(offset, &mut out[..length])
            .map_err(|Gone| gone(address, Access::Execute))?;
        Ok(length)
    }

    pub(super) fn region(&self, address: u64, access: Access) -> Result<Region, MemoryFault> {
        (&*self.regions.read()).region(address, access).cloned()
    }

    pub(super) fn unmappings(&self) -> u64 {
        self.unmappings.load(Ordering::Acquire)
    }

    /// For a twin, whose code is what the program's was at that version.
    pub(crate) fn set_code_version(&self, version: u32) {
        self.code_version.store(version, Ordering::Release);
    }

    /// Changes whenever the code may have.
    pub fn code_version(&self) -> u32 {
        self.code_version.load(Ordering::Acquire)
    }
}
