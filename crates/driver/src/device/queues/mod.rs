//! A process's queues.

mod owner;
mod suspension;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use nix::errno::Errno;
use parking_lot::MutexGuard;
use wavebreak_gpu::queue::{AqlQueue, Ring, SdmaQueue};
use wavebreak_gpu::{QueueId, SaveArea, SavedWaves};
use wavebreak_kfd::queue::{Create, Update};

use self::owner::{Context, Owner};
use super::backing::{DOORBELL_COUNT, DOORBELLS_OFFSET};
use super::debug::Debugging;
use super::events::Events;
use super::ioctl::{Refusal, ensure};
use super::{FixedPart, Machine};
use crate::{Process, QueueRecord};

const UNKNOWN_QUEUE: Refusal = Refusal::Invalid("no queue has that id");

struct Queue {
    running: QueueId,
    owner: Arc<Owner>,
    save_area: SaveArea,
    /// While a debugger has it suspended.
    saved: Option<SavedWaves>,
    is_being_destroyed: bool,
}

pub struct Queues {
    context: Arc<Context>,
    /// By id, which is also the doorbell's slot.
    queues: BTreeMap<u32, Queue>,
}

impl Queues {
    pub fn new(
        machine: Arc<Machine>,
        process: Arc<Process>,
        events: Arc<Events>,
        fixed_part: Arc<FixedPart>,
    ) -> Self {
        let (debugging, is_evicted) = (Debugging::new(machine.model.devices).into(), false.into());
        let context =
            Arc::new(Context { machine, process, events, fixed_part, debugging, is_evicted });
        Self { context, queues: BTreeMap::new() }
    }

    /// The GPU's workers take this lock too, so it must not be held while waiting for them.
    pub fn debugging(&self) -> MutexGuard<'_, Debugging> {
        self.context.debugging.lock()
    }

    pub fn create(&mut self, request: &mut Create) -> Result<(), Refusal> {
        let index = self.context.machine.model.gpu_with_id(request.gpu_id)?;
        let Create { ring_address: address, ring_size: size, read_pointer_address, .. } = *request;
        ensure(
            request.kind != Create::PM4,
            "PM4 queues are not supported; tinygrad can use AMD_AQL=1",
        )?;
        ensure(matches!(request.kind, Create::AQL | Create::SDMA), "queues are AQL or SDMA")?;
        ensure(
            size.is_power_of_two() && size >= Ring::MINIMUM_SIZE,
            "the ring's size is not a power of two, or too small for a packet",
        )?;
        let space = self.context.process.space().clone();
        let ends = [address, address.saturating_add(u64::from(size) - 8), read_pointer_address];
        ensure(
            ends.into_iter().all(|at| at.is_multiple_of(8) && space.load_u64(at).is_ok()),
            "the ring or its read pointer is unaligned, or not mapped for the GPU",
        )?;
        let id = (0..DOORBELL_COUNT as u32).find(|id| !self.queues.contains_key(id));
        request.id = id.ok_or(Refusal::Plain(Errno::ENOMEM))?;
        request.doorbell_offset = DOORBELLS_OFFSET + 8 * u64::from(request.id);
        self.context.fixed_part.reset_doorbell(request.id as usize);
        let owner = Arc::new(Owner {
            context: self.context.clone(),
            gpu: index,
            created: *request,
            suspended: false.into(),
            preempted: false.into(),
        });
        let save_area = SaveArea {
            address: request.save_area_address,
            size: request.save_area_size,
            stack_size: request.control_stack_size,
        };
        self.debugging().add_queue(request.id);
        let ring = Ring {
            space,
            gpu: index,
            owner: owner.clone(),
            address,
            size,
            read_pointer_address,
            save_area,
        };
        let gpu = &self.context.machine.gpu;
        let running = gpu.add_queue(match request.kind {
            Create::AQL => Box::new(AqlQueue::new(ring, gpu.target(), gpu.devices().compute_units)),
            _ => Box::new(SdmaQueue::new(ring, gpu.target())),
        });
        let queue = Queue { running, owner, save_area, saved: None, is_being_destroyed: false };
        self.queues.insert(request.id, queue);
        // A wait may follow with no launch, and must be explained even after Ctrl-C.
        self.context.process.memory_map();
        self.context.process.queues.lock().push(QueueRecord {
            id: running,
            gpu: index,
            number_in_process: request.id,
            is_dma: request.kind == Create::SDMA,
            ring_address: address,
            ring_size: size,
            read_pointer_address,
            write_pointer_address: request.write_pointer_address,
            save_area,
        });
        Ok(())
    }

    pub fn update(&self, request: &Update) -> Result<(), Refusal> {
        let Queue { owner, .. } = self.queues.get(&request.id).ok_or(UNKNOWN_QUEUE)?;
        let suspended = request.percentage as u8 == 0 || request.ring_address == 0;
        let ring = (owner.created.ring_address, owner.created.ring_size);
        ensure(
            suspended || (request.ring_address, request.ring_size) == ring,
            "a queue's ring cannot be moved",
        )?;
        owner.suspended.store(suspended, Ordering::Relaxed);
        Ok(())
    }

    pub fn destroy(&mut self, id: u32) -> Result<(), Refusal> {
        let queue = self.queues.get_mut(&id).ok_or(UNKNOWN_QUEUE)?;
        queue.is_being_destroyed = true;
        // A debugger may be reading its memory.
        if queue.saved.is_some() {
            return Err(Refusal::NotYet);
        }
        let (running, gpu) = (queue.running, queue.owner.gpu);
        self.queues.remove(&id);
        self.context.process.queues.lock().retain(|record| record.id != running);
        self.context.machine.gpu.remove_queue(running);
        self.debugging().remove_queue(id, gpu);
        Ok(())
    }

    pub fn destroy_all(&mut self) {
        for Queue { running, .. } in std::mem::take(&mut self.queues).into_values() {
            self.context.machine.gpu.remove_queue(running);
        }
    }
}
