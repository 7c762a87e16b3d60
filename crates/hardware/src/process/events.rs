//! Hearing from the driver, and telling the client.

use std::collections::BTreeSet;
use std::os::fd::{AsFd, BorrowedFd};

use wavebreak_kfd::Exceptions;
use wavebreak_kfd::debug::SendRuntimeEvent;
use wavebreak_kfd::event::MemoryException;

use super::{Process, RuntimeState};
use crate::{AgentId, QueueId, Result, StopReasons, WaveId};

const VIOLATION: Exceptions = Exceptions::DEVICE_MEMORY_VIOLATION;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// To be answered with [`Process::acknowledge_runtime`].
    Runtime(RuntimeState),
    WaveStopped(WaveId),
    /// A wave that was stepping has ended, or has been stopped before it finished the step.
    CommandTerminated(WaveId),
}

impl Process {
    /// Readable when there may be an event. Drain it, then take events until there are none.
    pub fn notifier(&self) -> BorrowedFd<'_> {
        self.notifier.0.as_fd()
    }

    pub fn drain_notifier(&self) {
        while nix::unistd::read(self.notifier(), &mut [0; 1024]).is_ok_and(|length| length > 0) {}
    }

    /// Makes the notifier readable, for a client that has events of its own.
    pub fn notify(&self) {
        // If it is full, it is readable already.
        let _ = nix::unistd::write(&self.notifier.1, &[0]);
    }

    pub(super) fn announce(&mut self, event: Event) {
        if self.events.is_empty() {
            self.notify();
        }
        self.events.push_back(event);
    }

    pub fn next_event(&mut self) -> Result<Option<Event>> {
        if self.events.is_empty() && self.is_attached && self.is_live() {
            self.unless_exited(Self::hear_driver)?;
        }
        let event = self.events.pop_front();
        if let Some(Event::WaveStopped(id) | Event::CommandTerminated(id)) = event {
            self.waves.entry(id).and_modify(|wave| wave.unannounced = None);
        }
        Ok(event)
    }

    fn hear_driver(&mut self) -> Result<()> {
        let (mut troubled, mut is_more) = (BTreeSet::new(), false);
        // Queues come first. What follows them stays raised for now, and would come for ever.
        while let Some(event) = self.kfd()?.next_event(Exceptions::OF_WAVE)? {
            is_more = !event.exceptions.intersects(Exceptions::OF_WAVE);
            if is_more {
                break;
            }
            troubled.insert(event.queue_id);
        }
        let violated = if is_more { self.hear_of_violations()? } else { Vec::new() };
        if !troubled.is_empty() || !violated.is_empty() {
            self.refresh_queues()?;
            let queues = self.queues().filter(|queue| {
                troubled.contains(&queue.entry.id) || violated.contains(&queue.agent)
            });
            self.with_suspended(&queues.map(|queue| queue.id).collect::<Vec<_>>(), |_| Ok(()))?;
        }
        // No wave has made it, so a copy engine or the command processor has.
        for agent in violated {
            self.settle_violation(agent, true)?;
        }
        if is_more
            && let Some(runtime) = self.kfd()?.exception((Exceptions::PROCESS_RUNTIME, 0), true)?
        {
            self.is_runtime_waiting = true;
            self.runtime_changed(runtime)?;
        }
        Ok(())
    }

    /// Gives the agents that have a new one.
    fn hear_of_violations(&mut self) -> Result<Vec<AgentId>> {
        let mut violated = Vec::new();
        for index in 0..self.agents.len() {
            let agent = &self.agents[index];
            if agent.memory_violation.is_none() {
                let record = self.kfd()?.exception((VIOLATION, agent.device.gpu_id), false)?;
                violated.extend(record.and(Some(agent.id)));
                self.agents[index].memory_violation = record;
            }
        }
        Ok(violated)
    }

    /// Passes a memory violation on or drops it. One that is dropped stays while any wave is stopped
    /// for it. The driver keeps the record of only one, so that must be cleared for the next.
    pub(super) fn settle_violation(&mut self, id: AgentId, passes: bool) -> Result<()> {
        let is_held = self.waves().any(|wave| {
            wave.agent().id == id && wave.stop_reasons().contains(StopReasons::MEMORY_VIOLATION)
        });
        let agent = self.agents.iter_mut().find(|agent| agent.id == id && !is_held);
        let Some(gpu_id) =
            agent.and_then(|it| it.memory_violation.take().and(Some(it.device.gpu_id)))
        else {
            return Ok(());
        };
        if passes {
            self.kfd()?.call(SendRuntimeEvent {
                exceptions: VIOLATION,
                gpu_id,
                queue_id: u32::MAX,
            })?;
        }
        self.kfd()?.exception::<MemoryException>((VIOLATION, gpu_id), true).map(drop)
    }

    /// Tells the runtime of a wave's exceptions.
    pub(super) fn pass_on(&mut self, queue: QueueId, mut exceptions: Exceptions) -> Result<()> {
        let Some(queue) = self.queue(queue) else { return Ok(()) };
        let (agent, gpu_id, queue_id) = (queue.agent, queue.entry.gpu_id, queue.entry.id);
        if exceptions.contains(Exceptions::QUEUE_WAVE_MEMORY_VIOLATION) {
            self.hear_of_violations()?;
            let is_raised = self.agent(agent).is_some_and(|it| it.memory_violation.is_some());
            exceptions.set(VIOLATION, is_raised);
        }
        self.kfd()?.call(SendRuntimeEvent { exceptions, gpu_id, queue_id }).map(drop)
    }
}
