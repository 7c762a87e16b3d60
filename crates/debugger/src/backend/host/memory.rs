//! A host process's memory, in which our breakpoint instructions stay out of sight.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use parking_lot::Mutex;

use super::ptrace::Tid;
use super::readable::Readable;

const INT3: u8 = 0xcc;

/// It stays with the address space that it was opened for, even after an `exec`.
pub(super) struct Memory {
    file: File,
    /// The byte that each breakpoint has replaced.
    planted: Mutex<BTreeMap<u64, u8>>,
}

impl Readable for Memory {
    fn read(&self, address: u64, out: &mut [u8]) -> bool {
        let planted = self.planted.lock();
        let is_read = self.file.read_exact_at(out, address).is_ok();
        for (at, original) in planted.range(address..address.saturating_add(out.len() as u64)) {
            out[(at - address) as usize] = *original;
        }
        is_read
    }
}

impl Memory {
    pub fn open(tid: Tid) -> io::Result<Self> {
        let file = File::options().read(true).write(true).open(format!("/proc/{tid}/mem"))?;
        Ok(Self { file, planted: Mutex::default() })
    }

    /// The copy that `fork` has made for a child, breakpoints and all.
    pub fn forked(&self, child: Tid) -> io::Result<Self> {
        Ok(Self { planted: Mutex::new(self.planted.lock().clone()), ..Self::open(child)? })
    }

    pub fn write(&self, address: u64, bytes: &[u8]) -> bool {
        let (mut planted, mut bytes) = (self.planted.lock(), bytes.to_vec());
        for (at, original) in planted.range_mut(address..address.saturating_add(bytes.len() as u64))
        {
            *original = std::mem::replace(&mut bytes[(at - address) as usize], INT3);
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
            && let Some([original]) = self.bytes(address)
            && self.file.write_all_at(&[INT3], address).is_ok()
        {
            self.planted.lock().insert(address, original);
        }
    }

    /// Says whether there was a breakpoint.
    pub fn lift(&self, address: u64) -> bool {
        let original = self.planted.lock().remove(&address);
        original.is_some_and(|original| self.file.write_all_at(&[original], address).is_ok())
    }

    /// Forgets the breakpoints of libraries that have been unloaded, whose addresses may be reused.
    pub fn forget_unmapped(&self) {
        self.planted.lock().retain(|address, _| {
            let mut byte = [0];
            self.file.read_exact_at(&mut byte, *address).is_ok() && byte == [INT3]
        });
    }
}
