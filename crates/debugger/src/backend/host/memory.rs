//! A process's memory, in which our breakpoint instructions stay out of sight.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use parking_lot::Mutex;

use super::ptrace::Tid;
use super::readable::Readable;

const INT3: u8 = 0xcc;

/// It stays with the address space that it was opened for, even after an `exec`. A breakpoint has
/// `N` bytes.
pub(in crate::backend) struct Memory<const N: usize = 1> {
    file: File,
    breakpoint: [u8; N],
    /// The bytes that each breakpoint has replaced.
    planted: Mutex<BTreeMap<u64, [u8; N]>>,
}

/// The addresses at which a breakpoint of `N` bytes would overlap some bytes.
fn reach<const N: usize>(address: u64, length: usize) -> Range<u64> {
    address.saturating_sub(N as u64 - 1)..address.saturating_add(length as u64)
}

/// The place among `bytes`, which are from `start`, of a byte of the breakpoint at `address`.
fn byte_at(bytes: &mut [u8], start: u64, address: u64, index: usize) -> Option<&mut u8> {
    bytes.get_mut((address + index as u64).checked_sub(start)? as usize)
}

impl<const N: usize> Readable for Memory<N> {
    fn read(&self, address: u64, out: &mut [u8]) -> bool {
        let planted = self.planted.lock();
        let is_read = self.file.read_exact_at(out, address).is_ok();
        for (at, original) in planted.range(reach::<N>(address, out.len())) {
            for (index, original) in original.iter().enumerate() {
                byte_at(out, address, *at, index).into_iter().for_each(|byte| *byte = *original);
            }
        }
        is_read
    }
}

impl Memory {
    pub fn open(tid: Tid) -> io::Result<Self> {
        Self::open_for(tid, [INT3])
    }
}

impl<const N: usize> Memory<N> {
    pub fn open_for(tid: Tid, breakpoint: [u8; N]) -> io::Result<Self> {
        let file = File::options().read(true).write(true).open(format!("/proc/{tid}/mem"))?;
        Ok(Self { file, breakpoint, planted: Mutex::default() })
    }

    /// The copy that `fork` has made for a child, breakpoints and all.
    pub fn forked(&self, child: Tid) -> io::Result<Self> {
        let planted = Mutex::new(self.planted.lock().clone());
        Ok(Self { planted, ..Self::open_for(child, self.breakpoint)? })
    }

    /// An address space that has gone reads as an empty file, and one that has not refuses page zero.
    pub fn is_alive(&self) -> bool {
        !matches!(self.file.read_at(&mut [0], 0), Ok(0))
    }

    pub fn write(&self, address: u64, bytes: &[u8]) -> bool {
        let (mut planted, mut bytes) = (self.planted.lock(), bytes.to_vec());
        for (at, original) in planted.range_mut(reach::<N>(address, bytes.len())) {
            for (index, original) in original.iter_mut().enumerate() {
                if let Some(byte) = byte_at(&mut bytes, address, *at, index) {
                    *original = std::mem::replace(byte, self.breakpoint[index]);
                }
            }
        }
        self.file.write_all_at(&bytes, address).is_ok()
    }

    pub fn is_planted(&self, address: u64) -> bool {
        self.planted.lock().contains_key(&address)
    }

    pub fn has_planted_just(&self, addresses: &BTreeSet<u64>) -> bool {
        self.planted.lock().keys().eq(addresses)
    }

    /// Leaves breakpoints at these addresses and nowhere else.
    pub fn plant_just(&self, addresses: &BTreeSet<u64>) {
        let stale: Vec<_> =
            self.planted.lock().keys().copied().filter(|at| !addresses.contains(at)).collect();
        stale.into_iter().for_each(|address| _ = self.lift(address));
        addresses.iter().for_each(|address| self.plant(*address));
    }

    pub fn plant(&self, address: u64) {
        if !self.is_planted(address)
            && let Some(original) = self.bytes(address)
            && self.file.write_all_at(&self.breakpoint, address).is_ok()
        {
            self.planted.lock().insert(address, original);
        }
    }

    /// Says whether there was a breakpoint.
    pub fn lift(&self, address: u64) -> bool {
        let original = self.planted.lock().remove(&address);
        original.is_some_and(|original| self.file.write_all_at(&original, address).is_ok())
    }

    /// Forgets the breakpoints of libraries that have been unloaded, whose addresses may be reused.
    pub fn forget_unmapped(&self) {
        self.planted.lock().retain(|address, _| {
            let mut bytes = [0; N];
            self.file.read_exact_at(&mut bytes, *address).is_ok() && bytes == self.breakpoint
        });
    }
}
