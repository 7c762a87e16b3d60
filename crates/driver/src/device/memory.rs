//! A process's allocations, and their mappings in its GPU address space.

use std::collections::HashMap;
use std::sync::Arc;

use nix::errno::Errno;
use wavebreak_gpu::{AddressSpace, Buffer, Rights};
use wavebreak_kfd::memory::{Allocate, Map, PAGE_SIZE};
use wavebreak_kfd::queue::DOORBELLS_SIZE;

use super::backing::{Backing, DOORBELLS_OFFSET};
use super::ioctl::{Refusal, check_gpu_id, ensure};
use super::model::{FIRST_ADDRESS, GPU_ID, LAST_ADDRESS, Model};
use crate::remote::Remote;

const UNKNOWN_HANDLE: Refusal = Refusal::Invalid("no allocation has that handle");

struct Allocation {
    buffer: Arc<Buffer>,
    address: u64,
    flags: u32,
    /// Its place in the backing file, if that is its own to free.
    offset: Option<u64>,
    mapped: bool,
}

pub struct Memory {
    backing: Backing,
    space: Arc<AddressSpace>,
    allocations: HashMap<u64, Allocation>,
    next_handle: u64,
    free_vram: u64,
    free_system_memory: u64,
}

impl Memory {
    pub fn new(backing: Backing, space: Arc<AddressSpace>, model: &Model) -> Self {
        Self {
            backing,
            space,
            allocations: HashMap::new(),
            next_handle: u64::from(GPU_ID) << 32,
            free_vram: model.vram,
            free_system_memory: model.system_memory,
        }
    }

    pub fn backing(&self) -> &Backing {
        &self.backing
    }

    pub fn free_vram(&self) -> u64 {
        self.free_vram
    }

    /// The GPU address and size of an allocation.
    pub fn place(&self, handle: u64) -> Result<(u64, u64), Refusal> {
        let allocation = self.allocations.get(&handle).ok_or(UNKNOWN_HANDLE)?;
        Ok((allocation.address, allocation.buffer.size()))
    }

    fn budget(&mut self, flags: u32) -> &mut u64 {
        if flags & Allocate::VRAM != 0 { &mut self.free_vram } else { &mut self.free_system_memory }
    }

    pub fn allocate(&mut self, request: &mut Allocate, caller: Remote) -> Result<(), Refusal> {
        check_gpu_id(request.gpu_id)?;
        ensure((1..=LAST_ADDRESS).contains(&request.size), "its size is zero or impossibly large")?;
        let size = request.size.next_multiple_of(PAGE_SIZE);
        let (buffer, offset) = match request.flags & Allocate::KIND_MASK {
            Allocate::VRAM | Allocate::GTT | Allocate::MMIO => {
                let (buffer, offset) = self.allocate_shared(size, request.flags)?;
                request.mmap_offset = offset;
                (buffer, Some(offset))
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
        let allocation = Allocation { buffer, address, flags, offset, mapped: false };
        self.allocations.insert(request.handle, allocation);
        Ok(())
    }

    fn allocate_shared(&mut self, size: u64, flags: u32) -> Result<(Arc<Buffer>, u64), Refusal> {
        if size > *self.budget(flags) {
            return Err(Refusal::Plain(Errno::ENOMEM));
        }
        let offset = self.backing.allocate(size)?;
        let buffer = Buffer::map_file(self.backing.file(), offset, size)
            .inspect_err(|_| self.backing.free(offset, size))
            .map_err(Refusal::NoMemory)?;
        *self.budget(flags) -= size;
        Ok((buffer, offset))
    }

    pub fn free(&mut self, handle: u64) -> Result<(), Refusal> {
        let allocation = self.allocations.remove(&handle).ok_or(UNKNOWN_HANDLE)?;
        if allocation.mapped {
            self.space.unmap(allocation.address);
        }
        if let Some(offset) = allocation.offset {
            self.backing.free(offset, allocation.buffer.size());
            *self.budget(allocation.flags) += allocation.buffer.size();
        }
        Ok(())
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
