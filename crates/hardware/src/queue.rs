//! A queue, and the dispatches and work-groups that run on it.

use std::ops::Range;

use wavebreak_isa::Target;
use wavebreak_kfd::debug::QueueEntry;
use wavebreak_kfd::queue::{Create, DispatchPacket, SaveAreaHeader};
use wavebreak_object::KernelDescriptor;

use crate::wave::abort_instruction;
use crate::{AgentId, DispatchId, Error, GroupId, Memory, QueueId, Result};

const PACKET_SIZE: u64 = size_of::<DispatchPacket>() as u64;
/// Room for the longest instruction, and a trap after it.
const BUFFER_SIZE: u64 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QueueKind {
    /// The only kind whose waves can be seen.
    Aql,
    Pm4,
    Sdma,
    SdmaXgmi,
    Unknown,
}

#[derive(Debug)]
pub struct Queue {
    pub id: QueueId,
    pub agent: AgentId,
    pub target: Target,
    pub kind: QueueKind,
    pub entry: QueueEntry,
    pub(crate) is_suspended: bool,
    /// The addresses of the debugger's own instructions, once there are any.
    buffers: Option<Buffers>,
}

/// Pieces of the executable memory that the runtime sets aside for a debugger.
#[derive(Debug)]
struct Buffers {
    unused: Range<u64>,
    freed: Vec<u64>,
    /// Instructions that stay for good, and where.
    fixed: Vec<([u8; 4], u64)>,
}

/// Those that the program has written and the GPU has not finished.
pub struct Packets {
    pub read: u64,
    pub written: u64,
    pub bytes: Vec<u8>,
}

/// A launch of a kernel, of which some wave has been seen.
#[derive(Clone, Debug)]
pub struct Dispatch {
    pub id: DispatchId,
    pub queue: QueueId,
    /// Counts the queue's packets from its first.
    pub packet_index: u64,
    pub packet_address: u64,
    pub packet: DispatchPacket,
    /// The kernel's first instruction.
    pub entry: u64,
}

/// Its dispatch and position are unknown if it began before the GPU was told to record them.
#[derive(Clone, Debug)]
pub struct Group {
    pub id: GroupId,
    pub queue: QueueId,
    pub dispatch: Option<DispatchId>,
    pub position: Option<[u32; 3]>,
    /// Where the save area holds it.
    pub(crate) lds: Range<u64>,
}

impl Group {
    /// As much as the GPU gave it, which is more than its kernel asked for.
    pub fn lds_size(&self) -> u64 {
        self.lds.end - self.lds.start
    }

    /// Where the save area holds a byte of its LDS, and how many there are from that one on.
    pub(crate) fn locate(&self, address: u64) -> Result<(u64, u64)> {
        let room = self.lds_size().checked_sub(address).filter(|room| *room > 0);
        room.map(|room| (self.lds.start + address, room)).ok_or(Error::Memory(address))
    }
}

impl Queue {
    pub(crate) fn new(id: QueueId, agent: AgentId, target: Target, entry: QueueEntry) -> Self {
        let kind = match entry.kind {
            Create::AQL => QueueKind::Aql,
            Create::PM4 => QueueKind::Pm4,
            Create::SDMA => QueueKind::Sdma,
            Create::SDMA_XGMI => QueueKind::SdmaXgmi,
            _ => QueueKind::Unknown,
        };
        Self { id, agent, target, kind, entry, is_suspended: false, buffers: None }
    }

    fn capacity(&self) -> u64 {
        u64::from(self.entry.ring_size) / PACKET_SIZE
    }

    /// How many packets the GPU has finished, and how many the program has written.
    pub fn read_and_written(&self, memory: &dyn Memory) -> Result<[u64; 2]> {
        let entry = &self.entry;
        (self.kind == QueueKind::Aql).then_some(()).ok_or(Error::Unsupported)?;
        Ok([
            memory.read_pod(entry.read_pointer_address)?,
            memory.read_pod(entry.write_pointer_address)?,
        ])
    }

    fn packet_address(&self, index: u64) -> u64 {
        self.entry.ring_address.wrapping_add(index % self.capacity().max(1) * PACKET_SIZE)
    }

    pub(crate) fn packets(&self, memory: &dyn Memory) -> Result<Packets> {
        let [read, written] = self.read_and_written(memory)?;
        // A thread reserves its packet first, and then waits for room.
        let (written, mut bytes) =
            (written.clamp(read, read.saturating_add(self.capacity())), Vec::new());
        for index in read..written {
            bytes.extend(bytemuck::bytes_of(
                &memory.read_pod::<DispatchPacket>(self.packet_address(index))?,
            ));
        }
        Ok(Packets { read, written, bytes })
    }

    /// A wave knows only its packet's place in the ring. That of a packet which the GPU is said to
    /// have finished is the latest one there.
    pub(crate) fn index_of_packet(&self, slot: u64, [read, written]: [u64; 2]) -> Option<u64> {
        let capacity = Some(self.capacity()).filter(|capacity| slot < *capacity)?;
        let ahead = read.checked_add((slot + capacity - read % capacity) % capacity)?;
        if ahead < written { Some(ahead) } else { ahead.checked_sub(capacity) }
    }

    pub(crate) fn read_dispatch(
        &self,
        memory: &dyn Memory,
        packet_index: u64,
        id: impl FnOnce() -> DispatchId,
    ) -> Result<Dispatch> {
        let packet_address = self.packet_address(packet_index);
        let packet: DispatchPacket = memory.read_pod(packet_address)?;
        let descriptor: KernelDescriptor = memory.read_pod(packet.kernel_object)?;
        let entry = packet.kernel_object.wrapping_add_signed(descriptor.entry_offset);
        Ok(Dispatch { id: id(), queue: self.id, packet_index, packet_address, packet, entry })
    }

    fn buffers(&mut self, memory: &dyn Memory) -> Result<&mut Buffers> {
        let area = self.entry.save_area_address;
        let buffers = match self.buffers.take() {
            Some(buffers) => buffers,
            None => {
                let header: SaveAreaHeader = memory.read_pod(area)?;
                let start = area.wrapping_add(header.debug_offset.into());
                let end = start.saturating_add(header.debug_size.into());
                let unused = start.checked_next_multiple_of(BUFFER_SIZE).unwrap_or(end)..end;
                Buffers { unused, freed: Vec::new(), fixed: Vec::new() }
            }
        };
        Ok(self.buffers.insert(buffers))
    }

    /// Puts an instruction where a wave can run it. A trap follows, which catches a runaway.
    pub(crate) fn place(&mut self, memory: &dyn Memory, instruction: &[u8]) -> Result<u64> {
        let code = [instruction, &abort_instruction(self.target)].concat();
        let Buffers { unused, freed, .. } = self.buffers(memory)?;
        let address = match freed.pop() {
            Some(address) => address,
            None if unused.end.saturating_sub(unused.start) < BUFFER_SIZE => {
                return Err(Error::NoInstructionBuffer);
            }
            None => unused.start,
        };
        unused.start = unused.start.max(address + BUFFER_SIZE);
        memory.write_all(address, &code).and(Ok(address))
    }

    pub(crate) fn free(&mut self, address: u64) {
        self.buffers.iter_mut().for_each(|buffers| buffers.freed.push(address));
    }

    /// The address of an instruction that all the queue's waves share.
    pub(crate) fn fixed(&mut self, memory: &dyn Memory, instruction: [u8; 4]) -> Result<u64> {
        let fixed = &self.buffers(memory)?.fixed;
        if let Some((_, address)) = fixed.iter().find(|(known, _)| *known == instruction) {
            return Ok(*address);
        }
        let address = self.place(memory, &instruction)?;
        self.buffers(memory)?.fixed.push((instruction, address));
        Ok(address)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slot_names_the_packet_that_is_under_way_there() {
        let entry = QueueEntry { ring_size: 8 * PACKET_SIZE as u32, ..QueueEntry::default() };
        let queue = Queue::new(QueueId(1), AgentId(1), Target::Gfx900, entry);
        for (slot, pointers, expected) in [
            (2, [2, 3], Some(2)),
            (1, [14, 18], Some(17)),
            (6, [14, 18], Some(14)),
            (5, [14, 18], Some(13)),
            (0, [0, 20], Some(0)),
            (5, [0, 2], None),
            (8, [14, 18], None),
        ] {
            assert_eq!(queue.index_of_packet(slot, pointers), expected, "{slot} {pointers:?}");
        }
    }
}
