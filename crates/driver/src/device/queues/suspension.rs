//! Taking queues off the GPU for a debugger, and passing its exceptions on.

use std::sync::atomic::Ordering;

use wavebreak_gpu::{AddressSpace, Paused};
use wavebreak_kfd::Exceptions;
use wavebreak_kfd::debug::{QUEUE_ERROR, QUEUE_INVALID};
use wavebreak_kfd::event::MemoryException;
use wavebreak_kfd::queue::Create;

use super::{Queue, Queues};
use crate::device::debug::Source;

impl Queue {
    /// One that is suspended already keeps what the debugger has written to its save area.
    fn suspend(&mut self, gpu: &mut Paused, space: &AddressSpace) -> bool {
        self.saved = self.saved.take().or_else(|| match self.owner.created.kind {
            Create::AQL => {
                // The debugger finds the GPU full, however far each worker had got.
                gpu.fill_queue(self.running);
                gpu.save_waves(self.running, space, self.save_area).ok()
            }
            _ => Some(Default::default()),
        });
        self.owner.preempted.store(self.saved.is_some(), Ordering::Relaxed);
        self.saved.is_some()
    }

    fn resume(&mut self, gpu: &mut Paused) -> bool {
        self.owner.preempted.store(false, Ordering::Relaxed);
        self.saved.take().is_none_or(|saved| gpu.restore_waves(self.running, &saved).is_ok())
    }
}

impl Queues {
    /// Returns how many are now suspended, and marks the ids of the others.
    pub fn suspend(&mut self, ids: &mut [u32], clear: Exceptions) -> usize {
        let context = self.context.clone();
        self.for_each(ids, |queue, gpu| {
            let (source, mut debugging) =
                (Source::Queue(queue.owner.created.id), context.debugging.lock());
            let is_new =
                debugging.take(source, Exceptions::empty())?.contains(Exceptions::QUEUE_NEW);
            if queue.saved.is_none() && (is_new || queue.is_being_destroyed) {
                return None;
            }
            debugging.take(source, clear);
            Some(queue.suspend(gpu, context.process.space()))
        })
    }

    /// Returns how many now run, and marks the ids of the others.
    pub fn resume(&mut self, ids: &mut [u32]) -> usize {
        self.context.process.space().code_changed();
        self.for_each(ids, |queue, gpu| Some(queue.resume(gpu)))
    }

    pub fn resume_all(&mut self) -> usize {
        let mut ids: Vec<u32> = self.queues.keys().copied().collect();
        // Every runtime comes here when it ends, and must not wait for a GPU that is halted.
        let is_any_suspended = self.queues.values().any(|queue| queue.saved.is_some());
        if is_any_suspended { self.resume(&mut ids) } else { ids.len() }
    }

    /// `serve` says whether it succeeded, or gives none for a queue that counts as unknown.
    fn for_each(
        &mut self,
        ids: &mut [u32],
        mut serve: impl FnMut(&mut Queue, &mut Paused) -> Option<bool>,
    ) -> usize {
        self.context.machine.gpu.visit(|gpu| {
            let mut served = Vec::new();
            for id in ids {
                let own = *id & !QUEUE_INVALID;
                let queue = self.queues.get_mut(&own).filter(|_| !served.contains(&own));
                *id = match queue.and_then(|queue| serve(queue, gpu)) {
                    None => own | QUEUE_INVALID,
                    Some(false) => own | QUEUE_ERROR,
                    Some(true) => {
                        served.push(own);
                        own
                    }
                };
            }
            served.len()
        })
    }

    pub fn gpu_of(&self, id: u32) -> Option<u8> {
        Some(self.queues.get(&id)?.owner.gpu)
    }

    pub fn tell_runtime(&self, id: u32, exceptions: Exceptions) {
        self.queues.get(&id).inspect(|queue| queue.owner.tell_runtime(exceptions));
    }

    /// Stops every queue for good, and tells the runtime why.
    pub fn evict_for(&self, fault: MemoryException) {
        self.context.is_evicted.store(true, Ordering::Relaxed);
        self.context.events.memory_fault(fault);
    }
}
