//! The memory that a process shares with its GPUs.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use bytemuck::Pod;

use crate::{Error, Result};

/// Both calls give the number of bytes that they moved, from the first on.
pub trait Memory: Send + Sync {
    fn read(&self, address: u64, out: &mut [u8]) -> usize;
    fn write(&self, address: u64, bytes: &[u8]) -> usize;
}

impl dyn Memory + '_ {
    pub fn read_all(&self, address: u64, out: &mut [u8]) -> Result<()> {
        all_moved(address, self.read(address, out), out.len())
    }

    pub fn write_all(&self, address: u64, bytes: &[u8]) -> Result<()> {
        all_moved(address, self.write(address, bytes), bytes.len())
    }

    pub fn read_pod<T: Pod>(&self, address: u64) -> Result<T> {
        let mut value = T::zeroed();
        self.read_all(address, bytemuck::bytes_of_mut(&mut value)).and(Ok(value))
    }
}

fn all_moved(address: u64, moved: usize, wanted: usize) -> Result<()> {
    if moved == wanted { Ok(()) } else { Err(Error::Memory(address.wrapping_add(moved as u64))) }
}

/// That of a live process, our own or one that we may trace. The kernel reaches VRAM and read-only
/// code through it too. It stays with the address space that it was opened for, even after an `exec`.
pub struct ProcessMemory(File);

impl ProcessMemory {
    pub fn open(pid: u32) -> io::Result<Self> {
        File::options().read(true).write(true).open(format!("/proc/{pid}/mem")).map(Self)
    }
}

impl Memory for ProcessMemory {
    fn read(&self, address: u64, out: &mut [u8]) -> usize {
        self.0.read_at(out, address).unwrap_or(0)
    }

    fn write(&self, address: u64, bytes: &[u8]) -> usize {
        self.0.write_at(bytes, address).unwrap_or(0)
    }
}
