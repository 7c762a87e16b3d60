//! What a queue's packet processor and waves ask of the driver, and where their errors go.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use wavebreak_gpu::queue::{QueueError, QueueOwner};
use wavebreak_gpu::{Fault, Interrupts, Launch, MemoryFault};
use wavebreak_kfd::Exceptions;
use wavebreak_kfd::queue::{Create, SaveAreaHeader};

use crate::device::debug::{Debugging, Source};
use crate::device::events::{Events, describe};
use crate::device::{FixedPart, Machine};
use crate::{Problem, Process};

/// What a process's queues share.
pub struct Context {
    pub machine: Arc<Machine>,
    pub process: Arc<Process>,
    pub events: Arc<Events>,
    pub fixed_part: Arc<FixedPart>,
    pub debugging: Mutex<Debugging>,
    /// A debugger has passed a page fault on, after which nothing of the process runs again.
    pub is_evicted: AtomicBool,
}

pub struct Owner {
    pub context: Arc<Context>,
    pub gpu: u8,
    pub created: Create,
    /// By the program, which lets a running dispatch finish.
    pub suspended: AtomicBool,
    /// By a debugger.
    pub preempted: AtomicBool,
}

impl Owner {
    /// The runtime has left, in the queue's save area, where it wants to hear of exceptions.
    pub fn tell_runtime(&self, exceptions: Exceptions) {
        let space = self.context.process.space();
        if let Ok(header) = space.read_pod::<SaveAreaHeader>(self.created.save_area_address)
            && let Ok(earlier) = space.load_u64(header.error_payload_address)
            && space.store_u64(header.error_payload_address, earlier | exceptions.bits()).is_ok()
        {
            self.set_event(header.error_event_id);
        }
    }

    /// Exceptions go to a debugger that has asked for them, and else to the runtime.
    fn raise_exceptions(&self, exceptions: Exceptions) {
        if !self.context.debugging.lock().raise(Source::Queue(self.created.id), exceptions) {
            self.tell_runtime(exceptions);
        }
    }

    fn raise_page_fault(&self, fault: &MemoryFault) {
        let exception = describe(self.gpu, fault);
        if !self.context.debugging.lock().raise_page_fault(self.gpu, exception) {
            self.context.events.memory_fault(exception);
        }
    }
}

impl Interrupts for Owner {
    fn raise(&self, m0: u32) {
        self.context.events.interrupt(m0);
    }

    fn trapped(&self, exceptions: Exceptions, page_fault: Option<MemoryFault>) {
        page_fault.iter().for_each(|fault| self.raise_page_fault(fault));
        self.raise_exceptions(exceptions);
    }

    fn is_preempted(&self) -> bool {
        self.preempted.load(Ordering::Relaxed) || self.context.is_evicted.load(Ordering::Relaxed)
    }
}

impl QueueOwner for Owner {
    fn doorbell(&self) -> Option<u64> {
        self.context.fixed_part.doorbell(self.created.id as usize)
    }

    fn is_suspended(&self) -> bool {
        self.suspended.load(Ordering::Relaxed) || self.is_preempted()
    }

    fn set_event(&self, id: u32) {
        // The kernel, too, drops an interrupt for an event that is gone.
        let _ = self.context.events.set(id);
    }

    fn code_loaded(&self) {
        self.context.process.code_loaded();
    }

    fn launching(&self, launch: &Launch) {
        // A debugger plants its breakpoints by writing to memory, and tells nobody.
        if launch.space.is_debugged() {
            launch.space.code_changed();
        }
        if self.context.process.launching(launch) {
            self.context.machine.inventory.count_program_dispatch();
        }
    }

    fn failed(&self, error: QueueError) {
        let Context { machine, process, .. } = &*self.context;
        // A process's private memory goes with it, a moment before its queues do.
        if !matches!(error, QueueError::Wave(_)) && process.is_alive() && !process.has_debugger() {
            let (pid, queue) = (process.pid(), self.created.id);
            machine.report(Problem::Queue { pid, queue, error: error.clone() });
        }
        self.raise_exceptions(match error {
            QueueError::Memory(fault) | QueueError::Wave(Fault::Memory(fault)) => {
                return self.raise_page_fault(&fault);
            }
            QueueError::Wave(Fault::Trap(_)) => Exceptions::QUEUE_WAVE_TRAP,
            QueueError::Wave(_) => Exceptions::QUEUE_WAVE_ILLEGAL_INSTRUCTION,
            QueueError::Dispatch(_) => Exceptions::QUEUE_PACKET_DISPATCH_REGISTER_INVALID,
            QueueError::Dimensions(_) => Exceptions::QUEUE_PACKET_DISPATCH_DIM_INVALID,
            QueueError::GroupSize(_) => Exceptions::QUEUE_PACKET_DISPATCH_WORK_GROUP_SIZE_INVALID,
            QueueError::GroupSegmentSize(..) => {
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
