//! A process's allocations, and their mappings for its GPUs.
//!
//! An address means the same on every GPU, so a process has one address space, in which each
//! mapping says which GPUs may reach it.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use nix::errno::Errno;
use parking_lot::Mutex;
use wavebreak_gpu::{AddressSpace, Buffer, GpuSet, MAX_GPUS, Rights, Storage};
use wavebreak_kfd::drm::Metadata;
use wavebreak_kfd::memory::{Allocate, Map, PAGE_SIZE};
use wavebreak_kfd::queue::DOORBELLS_SIZE;

use super::Machine;
use super::backing::{DOORBELLS_OFFSET, FixedPart, Lease, REGISTERS_OFFSET};
use super::ioctl::{Refusal, ensure};
use super::model::{FIRST_ADDRESS, LAST_ADDRESS, gpu_id};
use crate::remote::Remote;

const UNKNOWN_HANDLE: Refusal = Refusal::Invalid("no allocation has that handle");

/// The memory behind an allocation, which lasts while any process has a handle on it.
pub struct Block {
    pub buffer: Arc<Buffer>,
    /// Its place in the job's backing file, if it is VRAM or GTT.
    pub lease: Option<Arc<Lease>>,
    pub gpu: u8,
    pub flags: u32,
    /// What its exporter has to say to its importers.
    pub metadata: Mutex<Metadata>,
}

impl Block {
    /// For one that is leased.
    pub fn mmap_offset(&self) -> u64 {
        self.lease.as_ref().map_or(0, |lease| lease.offset())
    }

    pub fn is_vram(&self) -> bool {
        self.flags & Allocate::VRAM != 0
    }
}

struct Allocation {
    block: Arc<Block>,
    address: u64,
    /// Whether it counts against this process's memory, as an imported one does not.
    is_billed: bool,
    mapped_for: GpuSet,
}

#[derive(Clone, Copy)]
pub struct Budget {
    total: u64,
    used: u64,
}

impl Budget {
    /// `unbilled` bytes of those in use are the checkers' gaps and quarantine, not the program's.
    pub fn left(&self, unbilled: u64) -> u64 {
        self.total.saturating_sub(self.used.saturating_sub(unbilled))
    }
}

pub struct Memory {
    machine: Arc<Machine>,
    fixed_part: Arc<FixedPart>,
    space: Arc<AddressSpace>,
    allocations: HashMap<u64, Allocation>,
    last_number: u32,
    pub vram: [Budget; MAX_GPUS],
    system_memory: Budget,
}

impl Memory {
    pub fn new(
        machine: Arc<Machine>,
        fixed_part: Arc<FixedPart>,
        space: Arc<AddressSpace>,
    ) -> Self {
        Self {
            vram: [Budget { total: machine.model.vram, used: 0 }; MAX_GPUS],
            system_memory: Budget { total: machine.model.system_memory, used: 0 },
            machine,
            fixed_part,
            space,
            allocations: HashMap::new(),
            last_number: 0,
        }
    }

    /// The GPU address and size of an allocation.
    pub fn place(&self, handle: u64) -> Result<(u64, u64), Refusal> {
        let allocation = self.allocations.get(&handle).ok_or(UNKNOWN_HANDLE)?;
        Ok((allocation.address, allocation.block.buffer.size()))
    }

    pub fn exportable(&self, handle: u64) -> Result<Arc<Block>, Refusal> {
        let Allocation { block, .. } = self.allocations.get(&handle).ok_or(UNKNOWN_HANDLE)?;
        block.lease.is_some().then(|| block.clone()).ok_or(Refusal::Plain(Errno::EPERM))
    }

    /// Where VRAM lies in the backing file, from `address` to the end of its allocation.
    pub fn vram_offsets(&self, address: u64) -> Option<Range<u64>> {
        let mut vram = self.allocations.values().filter(|it| it.block.is_vram() && it.address != 0);
        vram.find_map(|allocation| {
            let (start, size) = (allocation.block.mmap_offset(), allocation.block.buffer.size());
            let within = address.checked_sub(allocation.address).filter(|&within| within < size)?;
            Some(start + within..start + size)
        })
    }

    fn budget(&mut self, gpu: u8, flags: u32) -> &mut Budget {
        match flags & Allocate::VRAM {
            0 => &mut self.system_memory,
            _ => &mut self.vram[usize::from(gpu)],
        }
    }

    pub fn allocate(
        &mut self,
        request: &mut Allocate,
        caller: Remote,
        unbilled: u64,
    ) -> Result<(), Refusal> {
        let Allocate { address, flags, .. } = *request;
        let gpu = self.machine.model.gpu_with_id(request.gpu_id)?;
        ensure((1..=LAST_ADDRESS).contains(&request.size), "its size is zero or impossibly large")?;
        let size = request.size.next_multiple_of(PAGE_SIZE);
        let mut lease = None;
        let mut in_fixed_part = |offset, right_size, otherwise| {
            ensure(size == right_size, otherwise)?;
            request.mmap_offset = offset;
            Buffer::map_file(self.fixed_part.file(), offset, size).map_err(Refusal::NoMemory)
        };
        let buffer = match flags & Allocate::KIND_MASK {
            Allocate::DOORBELL => {
                in_fixed_part(DOORBELLS_OFFSET, DOORBELLS_SIZE, "doorbells take 8 KiB")?
            }
            Allocate::MMIO => in_fixed_part(REGISTERS_OFFSET, PAGE_SIZE, "registers take a page")?,
            Allocate::VRAM | Allocate::GTT => {
                if size > self.budget(gpu, flags).left(unbilled) {
                    return Err(Refusal::Plain(Errno::ENOMEM));
                }
                let lease = lease.insert(self.machine.backing.allocate(size)?);
                request.mmap_offset = lease.offset();
                // Memory that has no address yet may later be mapped for the host too.
                let is_private = flags & (Allocate::VRAM | Allocate::PUBLIC) == Allocate::VRAM;
                let buffer = match is_private && address != 0 && !self.machine.model.large_bar {
                    true => Buffer::on_device(lease.clone(), size),
                    false => Buffer::map_file(lease.file(), lease.offset(), size),
                };
                buffer.map_err(Refusal::NoMemory)?
            }
            Allocate::USER_POINTER => {
                let first = request.mmap_offset;
                for address in [first, first.saturating_add(size - 1)] {
                    caller.read_pod::<u8>(address).map_err(Refusal::Plain)?;
                }
                Buffer::in_process(self.space.pid(), first, size)
            }
            _ => return Err(Refusal::Invalid("its flags do not name one kind of memory")),
        };
        let is_billed = lease.is_some();
        self.budget(gpu, flags).used += if is_billed { size } else { 0 };
        let block = Arc::new(Block { buffer, lease, gpu, flags, metadata: Mutex::default() });
        request.handle = self.add(Allocation { block, address, is_billed, mapped_for: 0 });
        Ok(())
    }

    /// Gives the new handle.
    pub fn import(&mut self, block: Arc<Block>, address: u64) -> u64 {
        self.add(Allocation { block, address, is_billed: false, mapped_for: 0 })
    }

    fn add(&mut self, allocation: Allocation) -> u64 {
        loop {
            self.last_number = self.last_number.wrapping_add(1);
            let handle =
                u64::from(gpu_id(allocation.block.gpu)) << 32 | u64::from(self.last_number);
            if let std::collections::hash_map::Entry::Vacant(free) = self.allocations.entry(handle)
            {
                free.insert(allocation);
                return handle;
            }
        }
    }

    pub fn free(&mut self, handle: u64) -> Result<(), Refusal> {
        let Allocation { block, address, is_billed, mapped_for } =
            self.allocations.remove(&handle).ok_or(UNKNOWN_HANDLE)?;
        if mapped_for != 0 {
            self.space.unmap(address);
        }
        if is_billed {
            self.budget(block.gpu, block.flags).used -= block.buffer.size();
        }
        Ok(())
    }

    /// Gives whole pages within one allocation back to the system. They then read as zeros.
    pub fn discard(&self, pages: Range<u64>) {
        let holding =
            self.allocations.values().find_map(|Allocation { block, address, .. }| {
                let within = pages.start.checked_sub(*address)?;
                let fits = pages.end - address <= block.buffer.size();
                Some((block.lease.as_ref().filter(|_| fits)?, within))
            });
        if let Some((lease, within)) = holding {
            self.space.before_writing(pages.start, pages.end - pages.start);
            lease.discard(within, pages.end - pages.start);
        }
    }

    pub fn set_mapped(
        &mut self,
        request: &mut Map,
        caller: Remote,
        mapped: bool,
    ) -> Result<(), Refusal> {
        let named = self.gpus_named(request, caller)?;
        let Allocation { block, address, mapped_for, .. } =
            self.allocations.get_mut(&request.handle).ok_or(UNKNOWN_HANDLE)?;
        let rights = Rights {
            write: block.flags & Allocate::WRITABLE != 0,
            execute: block.flags & Allocate::EXECUTABLE != 0,
            gpus: if mapped { *mapped_for | named } else { *mapped_for & !named },
        };
        match (*mapped_for, rights.gpus) {
            (old, new) if old == new => {}
            (0, _) => map(&self.space, *address, block.buffer.clone(), rights)?,
            (_, 0) => _ = self.space.unmap(*address),
            _ => self.space.set_rights(*address, rights),
        }
        (*mapped_for, request.successes) = (rights.gpus, request.gpus);
        Ok(())
    }

    fn gpus_named(&self, request: &Map, caller: Remote) -> Result<GpuSet, Refusal> {
        let mut ids = [0; MAX_GPUS];
        let ids = ids.get_mut(..request.gpus as usize).filter(|ids| !ids.is_empty());
        let ids = ids.ok_or(Refusal::Invalid("it names no GPU, or more than there can be"))?;
        caller.read(request.gpu_ids_address, bytemuck::cast_slice_mut(ids))?;
        ids.iter().try_fold(0, |set, &id| Ok(set | 1 << self.machine.model.gpu_with_id(id)?))
    }
}

pub fn map(
    space: &AddressSpace,
    address: u64,
    buffer: Arc<Buffer>,
    rights: Rights,
) -> Result<(), Refusal> {
    let last = address.saturating_add(buffer.size() - 1);
    ensure(
        address.is_multiple_of(PAGE_SIZE) && FIRST_ADDRESS <= address && last <= LAST_ADDRESS,
        "the allocation's address is unaligned or out of the GPU's reach",
    )?;
    ensure(space.map(address, buffer, rights).is_ok(), "the allocation overlaps another")
}
