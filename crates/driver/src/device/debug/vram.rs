//! A debugger's writes to VRAM: its breakpoints, and its changes to variables.

use std::os::unix::fs::FileExt;

use nix::errno::Errno;

use crate::device::Device;
use crate::remote::Remote;

/// Bounds what a large write stages.
const PIECE: u64 = 1 << 20;

impl Device {
    /// Copies from `source` in the caller, no further than the allocation goes. None if `address` is
    /// not in VRAM.
    pub fn write_vram(
        &self,
        address: u64,
        caller: Remote,
        source: u64,
        length: u64,
    ) -> Option<nix::Result<usize>> {
        let offsets = self.memory.vram_offsets(address)?;
        let length = length.min(offsets.end - offsets.start);
        let copied = (0..length).step_by(PIECE as usize).try_for_each(|done| {
            let mut piece = vec![0; PIECE.min(length - done) as usize];
            caller.read(source.wrapping_add(done), &mut piece)?;
            self.machine
                .backing
                .file()
                .write_all_at(&piece, offsets.start + done)
                .map_err(|_| Errno::EIO)
        });
        self.process.space().code_changed();
        Some(copied.map(|()| length as usize))
    }
}
