//! Memory that a process exports, to another process or to its own render node.
//!
//! A dma-buf is an empty in-memory file that stands for a block. We do not hear of a `close`, so
//! the program has it open to write: Linux grants no lease on it while any process still does.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::sync::{Arc, Weak};

use nix::errno::Errno;
use wavebreak_kfd::memory::Allocate;
use wavebreak_kfd::sharing::{
    DmaBufInfo, ExportByName, ExportDmaBuf, ImportByName, ImportDmaBuf, SharedName,
};

use super::backing::unshrinkable_file;
use super::ioctl::{Refusal, ensure};
use super::memory::Block;
use super::model::gpu_id;
use super::{Device, FileId};
use crate::intercept::Call;

/// All that a job's processes have exported.
#[derive(Default)]
pub struct Exports {
    dma_bufs: HashMap<FileId, (File, Arc<Block>)>,
    /// Each with its exporter's flags.
    named: HashMap<SharedName, (Weak<Block>, u32)>,
    last_name: u128,
}

impl Exports {
    /// Lets go of what nobody can ask for any more.
    pub fn sweep(&mut self) {
        // SAFETY: the request takes a number.
        let lease =
            |file: &File| unsafe { libc::fcntl(file.as_raw_fd(), libc::F_SETLEASE, libc::F_RDLCK) };
        self.dma_bufs.retain(|_, (own, _)| lease(own) != 0);
    }

    /// The program's copy cannot be read or mapped, since it would show none of the block.
    fn add_dma_buf(&mut self, block: Arc<Block>) -> io::Result<File> {
        self.sweep();
        let new = unshrinkable_file(c"wavebreak-dma-buf", block.buffer.size())?;
        let path = format!("/proc/self/fd/{}", new.as_raw_fd());
        let (own, given) = (File::open(&path)?, File::options().write(true).open(&path)?);
        self.dma_bufs.insert(FileId::of(&own.metadata()?), (own, block));
        Ok(given)
    }

    fn add_name(&mut self, block: &Arc<Block>, flags: u32) -> SharedName {
        let block = Arc::downgrade(block);
        self.named.retain(|_, (known, _)| known.strong_count() > 0);
        let old = self.named.iter().find(|(_, (known, _))| known.ptr_eq(&block));
        let name = old.map(|(name, _)| *name).unwrap_or_else(|| {
            self.last_name += 1;
            bytemuck::cast(self.last_name)
        });
        self.named.insert(name, (block, flags));
        name
    }
}

impl Device {
    fn export(&self, handle: u64) -> Result<Arc<Block>, Refusal> {
        let (block, (address, size)) =
            (self.memory.exportable(handle)?, self.memory.place(handle)?);
        if address != 0 {
            self.process.activity().allocations.note_export(address..address.saturating_add(size));
        }
        Ok(block)
    }

    pub(super) fn export_dma_buf(
        &self,
        request: &mut ExportDmaBuf,
        call: &Call,
    ) -> Result<(), Refusal> {
        let block = self.export(request.handle)?;
        let file = self.machine.exports.lock().add_dma_buf(block).map_err(Refusal::NoMemory)?;
        let closes_on_exec = request.flags as i32 & libc::O_CLOEXEC != 0;
        request.descriptor =
            call.give_file(file.as_fd(), closes_on_exec).map_err(Refusal::Plain)?;
        Ok(())
    }

    pub(super) fn dma_buf(&self, descriptor: i32, call: &Call) -> Result<Arc<Block>, Refusal> {
        let id =
            FileId::of_descriptor(call.thread, descriptor).ok_or(Refusal::Plain(Errno::EBADF))?;
        let block = self.machine.exports.lock().dma_bufs.get(&id).map(|(_, block)| block.clone());
        block.ok_or(Refusal::Invalid("the descriptor is not of memory that this job has exported"))
    }

    pub(super) fn describe_dma_buf(
        &self,
        info: &mut DmaBufInfo,
        call: &Call,
    ) -> Result<(), Refusal> {
        let block = self.dma_buf(info.descriptor, call)?;
        let metadata = *block.metadata.lock();
        let bytes = &bytemuck::bytes_of(&metadata.words)[..metadata.size as usize];
        if info.metadata_address != 0 {
            ensure(metadata.size <= info.metadata_size, "there is no room for the metadata")?;
            call.memory().write(info.metadata_address, bytes)?;
        }
        (info.size, info.metadata_size) = (block.buffer.size(), metadata.size);
        info.gpu_id = gpu_id(block.gpu);
        info.flags = block.flags & (Allocate::KIND_MASK | Allocate::PUBLIC);
        Ok(())
    }

    pub(super) fn import_dma_buf(
        &mut self,
        request: &mut ImportDmaBuf,
        call: &Call,
    ) -> Result<(), Refusal> {
        self.machine.model.gpu_with_id(request.gpu_id)?;
        let block = self.dma_buf(request.descriptor, call)?;
        request.handle = self.memory.import(block, request.address);
        Ok(())
    }

    pub(super) fn export_by_name(&self, request: &mut ExportByName) -> Result<(), Refusal> {
        let block = self.export(request.handle)?;
        request.name = self.machine.exports.lock().add_name(&block, request.flags);
        Ok(())
    }

    pub(super) fn import_by_name(&mut self, request: &mut ImportByName) -> Result<(), Refusal> {
        let known = self.machine.exports.lock().named.get(&request.name).cloned();
        let (block, flags) = (known.and_then(|(block, flags)| Some((block.upgrade()?, flags))))
            .ok_or(Refusal::Invalid("no process of this job holds memory with that name"))?;
        (request.mmap_offset, request.flags) = (block.mmap_offset(), flags);
        request.handle = self.memory.import(block, request.address);
        Ok(())
    }
}
