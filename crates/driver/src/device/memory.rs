//! A process's allocations, and their mappings in its GPU address space.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use nix::errno::Errno;
use wavebreak_gpu::{AddressSpace, Buffer, Rights, Storage};
use wavebreak_kfd::memory::{Allocate, Map, PAGE_SIZE};
use wavebreak_kfd::queue::DOORBELLS_SIZE;

use super::backing::{Backing, DOORBELLS_OFFSET, Lease};
use super::ioctl::{Refusal, check_gpu_id, ensure};
use super::model::{FIRST_ADDRESS, GPU_ID, LAST_ADDRESS, Model};
use crate::remote::Remote;

const UNKNOWN_HANDLE: Refusal = Refusal::Invalid("no allocation has that handle");

struct Allocation {
    buffer: Arc<Buffer>,
    address: u64,
    flags: u32,
    /// Its place in the backing file, if that is its own to free.
    lease: Option<Arc<Lease>>,
    mapped: bool,
}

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
    backing: Backing,
    space: Arc<AddressSpace>,
    allocations: HashMap<u64, Allocation>,
    next_handle: u64,
    large_bar: bool,
    pub vram: Budget,
    system_memory: Budget,
}

impl Memory {
    pub fn new(backing: Backing, space: Arc<AddressSpace>, model: &Model) -> Self {
        Self {
            backing,
            space,
            allocations: HashMap::new(),
            next_handle: u64::from(GPU_ID) << 32,
            large_bar: model.large_bar,
            vram: Budget { total: model.vram, used: 0 },
            system_memory: Budget { total: model.system_memory, used: 0 },
        }
    }

    pub fn backing(&self) -> &Backing {
        &self.backing
    }

    /// The GPU address and size of an allocation.
    pub fn place(&self, handle: u64) -> Result<(u64, u64), Refusal> {
        let allocation = self.allocations.get(&handle).ok_or(UNKNOWN_HANDLE)?;
        Ok((allocation.address, allocation.buffer.size()))
    }

    /// Where VRAM lies in the backing file, from `address` to the end of its allocation.
    pub fn vram_offsets(&self, address: u64) -> Option<Range<u64>> {
        let mut vram = self.allocations.values().filter(|it| it.flags & Allocate::VRAM != 0);
        vram.find_map(|allocation| {
            let (start, size) = (allocation.lease.as_ref()?.offset(), allocation.buffer.size());
            let within = address.checked_sub(allocation.address).filter(|&within| within < size)?;
            Some(start + within..start + size)
        })
    }

    fn budget(&mut self, flags: u32) -> &mut Budget {
        if flags & Allocate::VRAM != 0 { &mut self.vram } else { &mut self.system_memory }
    }

    pub fn allocate(
        &mut self,
        request: &mut Allocate,
        caller: Remote,
        unbilled: u64,
    ) -> Result<(), Refusal> {
        check_gpu_id(request.gpu_id)?;
        ensure((1..=LAST_ADDRESS).contains(&request.size), "its size is zero or impossibly large")?;
        let size = request.size.next_multiple_of(PAGE_SIZE);
        let (buffer, lease) = match request.flags & Allocate::KIND_MASK {
            Allocate::VRAM | Allocate::GTT | Allocate::MMIO => {
                if size > self.budget(request.flags).left(unbilled) {
                    return Err(Refusal::Plain(Errno::ENOMEM));
                }
                let (buffer, lease) = self.allocate_shared(size, request.flags)?;
                request.mmap_offset = lease.offset();
                (buffer, Some(lease))
            }
            Allocate::DOORBELL => {
                ensure(size == DOORBELLS_SIZE, "doorbells take 8 KiB")?;
                request.mmap_offset = DOORBELLS_OFFSET;
                let buffer = Buffer::map_file(self.backing.file(), DOORBELLS_OFFSET, size);
                (buffer.map_err(Refusal::NoMemory)?, None)
            }
            Allocate::USER_POINTER => {
                let first = request.mmap_offset;
                for address in [first, first.saturating_add(size - 1)] {
                    caller.read_pod::<u8>(address).map_err(Refusal::Plain)?;
                }
                (Buffer::in_process(self.space.pid(), first, size), None)
            }
            _ => return Err(Refusal::Invalid("its flags do not name one kind of memory")),
        };
        self.next_handle += 1;
        request.handle = self.next_handle;
        let (address, flags) = (request.address, request.flags);
        let allocation = Allocation { buffer, address, flags, lease, mapped: false };
        self.allocations.insert(request.handle, allocation);
        Ok(())
    }

    fn allocate_shared(
        &mut self,
        size: u64,
        flags: u32,
    ) -> Result<(Arc<Buffer>, Arc<Lease>), Refusal> {
        let lease = self.backing.allocate(size)?;
        let is_private_vram = flags & (Allocate::VRAM | Allocate::PUBLIC) == Allocate::VRAM;
        let buffer = match is_private_vram && !self.large_bar {
            true => Buffer::on_device(lease.clone(), size),
            false => Buffer::map_file(lease.file(), lease.offset(), size),
        };
        let buffer = buffer.map_err(Refusal::NoMemory)?;
        self.budget(flags).used += size;
        Ok((buffer, lease))
    }

    pub fn free(&mut self, handle: u64) -> Result<(), Refusal> {
        let allocation = self.allocations.remove(&handle).ok_or(UNKNOWN_HANDLE)?;
        if allocation.mapped {
            self.space.unmap(allocation.address);
        }
        if allocation.lease.is_some() {
            self.budget(allocation.flags).used -= allocation.buffer.size();
        }
        Ok(())
    }

    /// Gives whole pages within one allocation back to the system. They then read as zeros.
    pub fn discard(&self, pages: Range<u64>) {
        let holding = self.allocations.values().find_map(|allocation| {
            let within = pages.start.checked_sub(allocation.address)?;
            let fits = pages.end - allocation.address <= allocation.buffer.size();
            Some((allocation.lease.as_ref().filter(|_| fits)?, within))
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
        let allocation = self.allocations.get_mut(&request.handle).ok_or(UNKNOWN_HANDLE)?;
        ensure(request.gpus == 1, "it must name exactly one GPU")?;
        check_gpu_id(caller.read_pod(request.gpu_ids_address)?)?;
        let Allocation { address, flags, .. } = *allocation;
        if mapped && !allocation.mapped {
            let last = address.saturating_add(allocation.buffer.size() - 1);
            ensure(
                address.is_multiple_of(PAGE_SIZE)
                    && FIRST_ADDRESS <= address
                    && last <= LAST_ADDRESS,
                "the allocation's address is unaligned or out of the GPU's reach",
            )?;
            let rights = Rights {
                write: flags & Allocate::WRITABLE != 0,
                execute: flags & Allocate::EXECUTABLE != 0,
            };
            let result = self.space.map(address, allocation.buffer.clone(), rights);
            ensure(result.is_ok(), "the allocation overlaps another")?;
        } else if !mapped && allocation.mapped {
            self.space.unmap(address);
        }
        allocation.mapped = mapped;
        request.successes = 1;
        Ok(())
    }
}
