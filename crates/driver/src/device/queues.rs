//! A process's queues, and how their errors reach its runtime.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use nix::errno::Errno;
use wavebreak_gpu::queue::{AqlQueue, QueueError, QueueOwner, Ring, SdmaQueue};
use wavebreak_gpu::{Fault, Interrupts, Launch, QueueId};
use wavebreak_kfd::Exceptions;
use wavebreak_kfd::queue::{Create, SaveAreaHeader, Update};

use super::backing::{DOORBELL_COUNT, DOORBELLS_OFFSET};
use super::events::Events;
use super::ioctl::{Refusal, check_gpu_id, ensure};
use super::{FixedPart, Machine};
use crate::{Problem, Process, QueueRecord};

const UNKNOWN_QUEUE: Refusal = Refusal::Invalid("no queue has that id");

/// What a process's queues share.
struct Context {
    machine: Arc<Machine>,
    process: Arc<Process>,
    events: Arc<Events>,
    fixed_part: Arc<FixedPart>,
}

pub struct Queues {
    context: Arc<Context>,
    /// By id, which is also the doorbell's slot.
    queues: BTreeMap<u32, (QueueId, Arc<Owner>)>,
}

impl Queues {
    pub fn new(
        machine: Arc<Machine>,
        process: Arc<Process>,
        events: Arc<Events>,
        fixed_part: Arc<FixedPart>,
    ) -> Self {
        let context = Arc::new(Context { machine, process, events, fixed_part });
        Self { context, queues: BTreeMap::new() }
    }

    pub fn create(&mut self, request: &mut Create) -> Result<(), Refusal> {
        check_gpu_id(request.gpu_id)?;
        let Create { ring_address: address, ring_size: size, read_pointer_address, .. } = *request;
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
            created: *request,
            suspended: false.into(),
        });
        let ring = Ring { space, owner: owner.clone(), address, size, read_pointer_address };
        let gpu = &self.context.machine.gpu;
        let running = gpu.add_queue(match request.kind {
            Create::AQL => Box::new(AqlQueue::new(ring, gpu.target())),
            _ => Box::new(SdmaQueue::new(ring)),
        });
        self.queues.insert(request.id, (running, owner));
        // A wait may follow with no launch, and must be explained even after Ctrl-C.
        self.context.process.memory_map();
        self.context.process.queues.lock().push(QueueRecord {
            id: running,
            number_in_process: request.id,
            is_dma: request.kind == Create::SDMA,
            ring_address: address,
            ring_size: size,
            read_pointer_address,
            write_pointer_address: request.write_pointer_address,
        });
        Ok(())
    }

    pub fn update(&self, request: &Update) -> Result<(), Refusal> {
        let (_, owner) = self.queues.get(&request.id).ok_or(UNKNOWN_QUEUE)?;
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
        let (running, _) = self.queues.remove(&id).ok_or(UNKNOWN_QUEUE)?;
        self.context.process.queues.lock().retain(|record| record.id != running);
        self.context.machine.gpu.remove_queue(running);
        Ok(())
    }

    pub fn destroy_all(&mut self) {
        for (running, _) in std::mem::take(&mut self.queues).into_values() {
            self.context.machine.gpu.remove_queue(running);
        }
    }
}

struct Owner {
    context: Arc<Context>,
    created: Create,
    suspended: AtomicBool,
}

impl Owner {
    /// The runtime has left, in the queue's save area, where it wants to hear of exceptions.
    fn raise_exception(&self, exception: Exceptions) {
        let space = self.context.process.space();
        if let Ok(header) = space.read_pod::<SaveAreaHeader>(self.created.save_area_address)
            && space.store_u64(header.error_payload_address, exception.bits()).is_ok()
        {
            self.set_event(header.error_event_id);
        }
    }
}

impl Interrupts for Owner {
    fn raise(&self, m0: u32) {
        self.context.events.interrupt(m0);
    }
}

impl QueueOwner for Owner {
    fn doorbell(&self) -> Option<u64> {
        self.context.fixed_part.doorbell(self.created.id as usize)
    }

    fn is_suspended(&self) -> bool {
        self.suspended.load(Ordering::Relaxed)
    }

    fn set_event(&self, id: u32) {
        // The kernel, too, drops an interrupt for an event that is gone.
        let _ = self.context.events.set(id);
    }

    fn code_loaded(&self) {
        self.context.process.code_loaded();
    }

    fn launching(&self, launch: &Launch) {
        if self.context.process.launching(launch) {
            self.context.machine.inventory.count_program_dispatch();
        }
    }

    fn failed(&self, error: QueueError) {
        let Context { machine, process, events, .. } = &*self.context;
        // A process's private memory goes with it, a moment before its queues do.
        if !matches!(error, QueueError::Wave(_)) && process.is_alive() {
            let (pid, queue) = (process.pid(), self.created.id);
            machine.report(Problem::Queue { pid, queue, error: error.clone() });
        }
        self.raise_exception(match error {
            QueueError::Memory(fault) | QueueError::Wave(Fault::Memory(fault)) => {
                return events.memory_fault(&fault);
            }
            QueueError::Wave(Fault::Trap(_)) => Exceptions::QUEUE_WAVE_TRAP,
            QueueError::Wave(_) => Exceptions::QUEUE_WAVE_ILLEGAL_INSTRUCTION,
            QueueError::Dispatch(_) => Exceptions::QUEUE_PACKET_DISPATCH_REGISTER_INVALID,
            QueueError::Dimensions(_) => Exceptions::QUEUE_PACKET_DISPATCH_DIM_INVALID,
            QueueError::GroupSize(_) => Exceptions::QUEUE_PACKET_DISPATCH_WORK_GROUP_SIZE_INVALID,
            QueueError::GroupSegmentSize(_) => {
                Exceptions::QUEUE_PACKET_DISPATCH_GROUP_SEGMENT_SIZE_INVALID
            }
            QueueError::KernelObject(_) => Exceptions::QUEUE_PACKET_DISPATCH_CODE_INVALID,
            QueueError::PacketType(_) | QueueError::SdmaPacket(_) => {
                Exceptions::QUEUE_PACKET_UNSUPPORTED
            }
            QueueError::VendorFormat(_) | QueueError::Condition(_) | QueueError::Pm4Command(_) => {
                Exceptions::QUEUE_PACKET_VENDOR_UNSUPPORTED
            }
        });
    }
}
