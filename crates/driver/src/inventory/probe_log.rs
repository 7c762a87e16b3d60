//! What the probe reports from a process that runs on a real driver.

use std::fs::File;
use std::io;

use memmap2::{MmapOptions, MmapRaw};
use parking_lot::{Mutex, MutexGuard};
use wavebreak_probe::Ring;

use super::activity::Activity;
use super::{Allocation, HostWait, Stack};

pub struct ProbeLog {
    ring: MmapRaw,
    activity: Mutex<Activity>,
}

impl ProbeLog {
    /// For a probe in our own process.
    pub fn private() -> io::Result<Self> {
        let ring = MmapOptions::new().len(size_of::<Ring>()).map_anon()?.into();
        Ok(Self { ring, activity: Mutex::default() })
    }

    /// The file must not be able to shrink.
    pub(crate) fn shared(file: &File) -> io::Result<Self> {
        let ring = MmapOptions::new().len(size_of::<Ring>()).map_raw(file)?;
        Ok(Self { ring, activity: Mutex::default() })
    }

    pub fn ring(&self) -> &Ring {
        // SAFETY: the mapping is aligned and large enough, and a ring holds only atomic integers.
        unsafe { &*self.ring.as_ptr().cast() }
    }

    /// Makes room in the ring.
    pub fn drain(&self) {
        drop(self.activity());
    }

    fn activity(&self) -> MutexGuard<'_, Activity> {
        let mut activity = self.activity.lock();
        self.ring().drain().for_each(|record| activity.add(record));
        activity
    }

    /// As [`crate::Process::allocations_around`].
    pub fn allocations_around(&self, address: u64) -> Vec<Allocation> {
        self.activity().allocations.around(address)
    }

    pub fn launch_stack(&self, queue_address: u64, packet_index: u64) -> Option<Stack> {
        self.activity().launch_stack(queue_address, packet_index).cloned()
    }

    /// `read` gives a word of the process's memory.
    pub fn waits(&self, read: impl Fn(u64) -> Option<u64>) -> Vec<HostWait> {
        self.activity().waits.current(read)
    }
}
