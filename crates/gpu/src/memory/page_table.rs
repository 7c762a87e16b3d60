//! Checked accesses through anything that can find the region at an address.

use std::ops::Range;
use std::sync::Arc;

use super::buffer::Gone;
use super::{Access, Buffer, FaultCause, MemoryFault, Rights};

/// A buffer at its GPU addresses.
#[derive(Clone, Debug)]
pub(crate) struct Region {
    pub start: u64,
    pub size: u64,
    pub rights: Rights,
    pub buffer: Arc<Buffer>,
}

impl Region {
    #[inline]
    pub fn contains(&self, address: u64) -> bool {
        address.wrapping_sub(self.start) < self.size
    }

    #[inline]
    pub fn allows(&self, access: Access) -> bool {
        match access {
            Access::Read => true,
            Access::Write => self.rights.write,
            Access::Execute => self.rights.execute,
        }
    }
}

pub(crate) trait PageTable {
    fn find(&mut self, address: u64) -> Option<&Region>;

    #[inline]
    fn region(&mut self, address: u64, access: Access) -> Result<&Region, MemoryFault> {
        let fault = |cause| MemoryFault { address, access, cause };
        let region = self.find(address).ok_or(fault(FaultCause::Unmapped))?;
        if region.allows(access) { Ok(region) } else { Err(fault(FaultCause::Forbidden)) }
    }

    /// Visits each buffer under `length` bytes, with the offset in it and which of the bytes it has.
    fn walk(
        &mut self,
        address: u64,
        length: usize,
        access: Access,
        mut visit: impl FnMut(&Buffer, u64, Range<usize>) -> Result<(), Gone>,
    ) -> Result<(), MemoryFault> {
        let mut done = 0;
        while done < length {
            let address = address.wrapping_add(done as u64);
            let region = self.region(address, access)?;
            let offset = address - region.start;
            let end = done + (length - done).min((region.size - offset) as usize);
            visit(&region.buffer, offset, done..end).map_err(|Gone| gone(address, access))?;
            done = end;
        }
        Ok(())
    }

    fn check(&mut self, address: u64, length: usize, access: Access) -> Result<(), MemoryFault> {
        self.walk(address, length, access, |_, _, _| Ok(()))
    }

    /// `access` is what the mapping must allow.
    fn read(&mut self, address: u64, out: &mut [u8], access: Access) -> Result<(), MemoryFault> {
        self.walk(address, out.len(), access, |buffer, offset, part| {
            buffer.read(offset, &mut out[part])
        })
    }

    /// As [`Buffer::read_afresh`].
    fn read_afresh(&mut self, address: u64, out: &mut [u8]) -> Result<(), MemoryFault> {
        self.walk(address, out.len(), Access::Read, |buffer, offset, part| {
            buffer.read_afresh(offset, &mut out[part])
        })
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), MemoryFault> {
        self.walk(address, bytes.len(), Access::Write, |buffer, offset, part| {
            buffer.write(offset, &bytes[part])
        })
    }

    /// The region that holds a whole, aligned atomic of `bytes` bytes.
    #[inline]
    fn atomic_region(
        &mut self,
        address: u64,
        bytes: usize,
        access: Access,
    ) -> Result<&Region, MemoryFault> {
        // Regions are whole pages, so an aligned value that starts in one ends in it.
        let region = self.region(address, access)?;
        let aligned = address & (bytes as u64 - 1) == 0;
        if aligned {
            Ok(region)
        } else {
            Err(MemoryFault { address, access, cause: FaultCause::Misaligned })
        }
    }

    /// As [`Buffer::fetch_add`].
    #[inline]
    fn fetch_add(&mut self, address: u64, value: u32) -> Result<u64, MemoryFault> {
        let region = self.atomic_region(address, 4, Access::Write)?;
        region
            .buffer
            .fetch_add(address - region.start, value)
            .map_err(|Gone| gone(address, Access::Write))
    }

    /// As [`Buffer::update`].
    #[inline]
    fn update(
        &mut self,
        address: u64,
        bytes: usize,
        access: Access,
        update: impl FnMut(u64) -> Option<u64>,
    ) -> Result<u64, MemoryFault> {
        let region = self.atomic_region(address, bytes, access)?;
        region
            .buffer
            .update(address - region.start, bytes, update)
            .map_err(|Gone| gone(address, access))
    }
}

pub(super) fn gone(address: u64, access: Access) -> MemoryFault {
    MemoryFault { address, access, cause: FaultCause::Unmapped }
}
