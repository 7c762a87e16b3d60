//! A process's memory, whether it runs or lies in a core.

use std::path::PathBuf;

use wavebreak_corefile::PAGE_SIZE;

use super::loader::Library;

pub(in crate::backend) trait Readable {
    fn read(&self, address: u64, out: &mut [u8]) -> bool;

    /// Where the file of one of its libraries is.
    fn file_of(&self, library: &Library) -> Option<PathBuf> {
        Some(library.path.clone())
    }

    fn bytes<const N: usize>(&self, address: u64) -> Option<[u8; N]> {
        let mut bytes = [0; N];
        self.read(address, &mut bytes).then_some(bytes)
    }

    fn word(&self, address: u64) -> Option<u64> {
        self.bytes(address).map(u64::from_le_bytes)
    }

    /// A path, which may end just before an unmapped page.
    fn string(&self, address: u64) -> Option<Vec<u8>> {
        let mut bytes = vec![0; libc::PATH_MAX as usize];
        let length = self.read_some(address, &mut bytes);
        bytes.truncate(bytes[..length].iter().position(|byte| *byte == 0)?);
        Some(bytes)
    }

    /// Reads up to the first page that cannot be read, and gives how much that is.
    fn read_some(&self, address: u64, out: &mut [u8]) -> usize {
        if self.read(address, out) {
            return out.len();
        }
        let mut done = 0;
        loop {
            let next = address.wrapping_add(done as u64);
            let end = out.len().min(done + (PAGE_SIZE - next % PAGE_SIZE) as usize);
            if done == end || !self.read(next, &mut out[done..end]) {
                return done;
            }
            done = end;
        }
    }
}
