//! The render nodes' ioctls: what libdrm asks before it accepts a device, and the buffer objects
//! through which ROCr maps memory at addresses that the program has reserved.
//!
//! libdrm takes all our render nodes for one device, so what is mapped here is for every GPU.

use std::collections::HashMap;
use std::sync::Arc;

use nix::errno::Errno;
use wavebreak_gpu::{Buffer, GpuSet, Rights, Storage};
use wavebreak_kfd::drm::{
    AccessMetadata, Client, Close, Command, Creation, Engine, Import, Info, MapForGpu, ObjectQuery,
    Text, Version,
};
use wavebreak_kfd::memory::PAGE_SIZE;

use super::Device;
use super::ioctl::{Arguments, Refusal, ensure};
use super::memory::{self, Block};
use crate::intercept::Call;
use crate::remote::Remote;

const UNKNOWN_OBJECT: Refusal = Refusal::Invalid("no buffer object has that handle");

struct Object {
    block: Arc<Block>,
    /// How often it is mapped at each address: once for each GPU that is to have it.
    mappings: HashMap<u64, u32>,
}

/// The blocks that a process has imported into its render nodes, by handle.
#[derive(Default)]
pub struct Objects {
    open: HashMap<u32, Object>,
    /// libdrm keeps a table that is as long as the highest handle.
    closed: Vec<u32>,
}

impl Objects {
    fn import(&mut self, block: Arc<Block>) -> u32 {
        let known = self.open.iter().find(|(_, object)| Arc::ptr_eq(&object.block, &block));
        known.map(|(handle, _)| *handle).unwrap_or_else(|| {
            let handle = self.closed.pop().unwrap_or(self.open.len() as u32 + 1);
            self.open.insert(handle, Object { block, mappings: HashMap::new() });
            handle
        })
    }

    fn block(&self, handle: u32) -> Result<&Block, Refusal> {
        Ok(&self.open.get(&handle).ok_or(UNKNOWN_OBJECT)?.block)
    }
}

impl Device {
    pub(super) fn serve_render_node(
        &mut self,
        command: Command,
        arguments: Arguments,
        call: &Call,
    ) -> Result<(), Refusal> {
        let caller = arguments.caller;
        match command {
            Command::Version => arguments.with(|version: &mut Version| {
                (version.major, version.minor, version.patch) = (3, 57, 0);
                write_text(&mut version.name, "amdgpu", caller)?;
                write_text(&mut version.date, "0", caller)?;
                write_text(&mut version.description, "Wavebreak software GPU", caller)
            }),
            Command::GetClient => arguments.fill(|client: &mut Client| client.authenticated = 1),
            Command::Info => arguments.with(|info| self.answer_query(info, caller)),
            Command::Import => arguments.with(|request: &mut Import| {
                request.handle = self.objects.import(self.dma_buf(request.descriptor, call)?);
                Ok(())
            }),
            Command::Close => arguments.with(|&mut Close { handle, .. }| {
                let object = self.objects.open.remove(&handle).ok_or(UNKNOWN_OBJECT)?;
                object.mappings.into_keys().for_each(|at| _ = self.process.space().unmap(at));
                self.objects.closed.push(handle);
                Ok(())
            }),
            Command::MapForHost => arguments.with(|handle_then_offset: &mut u64| {
                *handle_then_offset = self.objects.block(*handle_then_offset as u32)?.mmap_offset();
                Ok(())
            }),
            Command::MapForGpu => arguments.with(|request| self.map_object(request)),
            Command::Metadata => arguments.with(|request: &mut AccessMetadata| {
                let mut kept = self.objects.block(request.handle)?.metadata.lock();
                let fits = request.metadata.size as usize <= size_of_val(&kept.words);
                match request.operation {
                    AccessMetadata::GET => request.metadata = *kept,
                    AccessMetadata::SET if fits => *kept = request.metadata,
                    _ => return Err(Refusal::Invalid("its operation or its size is impossible")),
                }
                Ok(())
            }),
            Command::ObjectQuery => arguments.with(|query: &mut ObjectQuery| {
                let block = self.objects.block(query.handle)?;
                (query.operation == ObjectQuery::CREATION)
                    .then_some(())
                    .ok_or(Refusal::Unsupported)?;
                let domains = if block.is_vram() { Creation::VRAM } else { Creation::GTT };
                let size = block.buffer.size();
                let creation = Creation { size, alignment: PAGE_SIZE, domains, flags: 0 };
                Ok(caller.write_pod(query.answer_address, &creation)?)
            }),
            _ => Err(Refusal::Unsupported),
        }
    }

    fn answer_query(&self, info: &Info, caller: Remote) -> Result<(), Refusal> {
        let device = self.machine.model.device_info();
        let [major, minor, _] = self.machine.gpu.target().version().map(u32::from);
        let graphics = Engine { major, minor, ..Engine::default() };
        let answer: &[u8] = match info.query {
            Info::ACCELERATION_WORKING => &1u32.to_ne_bytes(),
            Info::ENGINE if info.parameters[0] < Info::DMA_ENGINE => bytemuck::bytes_of(&graphics),
            Info::ENGINE_COUNT => &u32::from(info.parameters[0] <= Info::DMA_ENGINE).to_ne_bytes(),
            // libdrm reads the registers that describe image tiling, one at a time.
            Info::READ_REGISTER => &[0; 4],
            Info::DEVICE => bytemuck::bytes_of(&device),
            _ => return Err(Refusal::Unsupported),
        };
        let size = answer.len().min(info.answer_size as usize);
        Ok(caller.write(info.answer_address, &answer[..size])?)
    }

    fn map_object(&mut self, request: &MapForGpu) -> Result<(), Refusal> {
        let (space, MapForGpu { address, flags, .. }) = (self.process.space(), *request);
        let Object { block, mappings } =
            self.objects.open.get_mut(&request.handle).ok_or(UNKNOWN_OBJECT)?;
        match (request.operation, mappings.get(&address).copied()) {
            (MapForGpu::MAP, None) => {
                let rights = Rights {
                    write: flags & MapForGpu::WRITABLE != 0,
                    execute: flags & MapForGpu::EXECUTABLE != 0,
                    gpus: GpuSet::MAX,
                };
                memory::map(space, address, part_of(block, request)?, rights)?;
                mappings.insert(address, 1);
            }
            (MapForGpu::MAP, Some(count)) => _ = mappings.insert(address, count.saturating_add(1)),
            (MapForGpu::UNMAP, None) => return Err(Refusal::Plain(Errno::ENOENT)),
            (MapForGpu::UNMAP, Some(1)) => {
                mappings.remove(&address);
                space.unmap(address);
            }
            (MapForGpu::UNMAP, Some(count)) => _ = mappings.insert(address, count - 1),
            _ => return Err(Refusal::Unsupported),
        }
        Ok(())
    }
}

fn part_of(block: &Block, request: &MapForGpu) -> Result<Arc<Buffer>, Refusal> {
    let MapForGpu { offset, size, .. } = *request;
    let Some(lease) = block.lease.as_ref().filter(|_| (offset, size) != (0, block.buffer.size()))
    else {
        return Ok(block.buffer.clone());
    };
    let is_inside = size > 0 && offset.saturating_add(size) <= block.buffer.size();
    ensure(
        is_inside && (offset | size).is_multiple_of(PAGE_SIZE),
        "it is not for whole pages of the object",
    )?;
    // History would not see what is written to device memory through a second buffer.
    if block.buffer.is_device() {
        return Err(Refusal::Unsupported);
    }
    Buffer::map_file(lease.file(), lease.offset() + offset, size).map_err(Refusal::NoMemory)
}

fn write_text(buffer: &mut Text, text: &str, caller: Remote) -> Result<(), Refusal> {
    if buffer.address != 0 {
        caller.write(buffer.address, &text.as_bytes()[..text.len().min(buffer.length as usize)])?;
    }
    buffer.length = text.len() as u64;
    Ok(())
}
