//! Keeping the list of queues, and suspending and resuming them.

use wavebreak_kfd::Exceptions;

use super::{Process, RuntimeState};
use crate::wave::Record;
use crate::{Error, Packets, Queue, QueueId, QueueKind, Result, Wave, WaveId};

impl Process {
    pub fn refresh_queues(&mut self) -> Result<()> {
        if self.runtime_state != RuntimeState::Loaded {
            return Ok(());
        }
        let (entries, is_live) = (self.unless_exited(|it| it.driver.queues())?, self.is_live());
        // The driver uses the id of a queue that has gone for the next.
        let is_gone = |queue: &&Queue| {
            let entry = entries.iter().find(|entry| entry.id == queue.entry.id);
            entry.is_none_or(|entry| is_live && entry.exceptions.contains(Exceptions::QUEUE_NEW))
        };
        let gone: Vec<_> = self.queues().filter(is_gone).map(|queue| queue.id).collect();
        gone.into_iter().for_each(|queue| self.forget_queue(queue));
        for mut entry in entries {
            entry.exceptions.remove(Exceptions::QUEUE_NEW);
            if let Some(known) = self.queues.values_mut().find(|it| it.entry.id == entry.id) {
                known.entry.exceptions = entry.exceptions;
                continue;
            }
            let agent = self.debuggable_agents().find(|agent| agent.device.gpu_id == entry.gpu_id);
            if let Some((agent, target)) = agent.and_then(|agent| Some((agent.id, agent.target?))) {
                let id = self.numbering.queue();
                self.queues.insert(id, Queue::new(id, agent, target, entry));
            }
        }
        Ok(())
    }

    pub(super) fn forget_queue(&mut self, queue: QueueId) {
        let waves: Vec<_> = self.waves.extract_if(.., |_, wave| wave.queue == queue).collect();
        waves.into_iter().for_each(|(_, wave)| self.wave_ended(wave));
        self.groups.retain(|_, group| group.queue != queue);
        self.dispatches.retain(|_, dispatch| dispatch.queue != queue);
        self.queues.remove(&queue);
    }

    /// Brings the queues, dispatches, work-groups and waves up to date.
    pub fn refresh_waves(&mut self) -> Result<()> {
        self.unless_exited(|process| process.with_all_suspended(|_| Ok(())))
    }

    /// While it is false, a queue that is suspended for any reason stays so. That saves much time.
    pub fn set_forward_progress(&mut self, is_needed: bool) -> Result<()> {
        self.needs_progress = is_needed;
        let all: Vec<_> = self.queues.keys().copied().collect();
        self.unless_exited(|process| process.resume_queues(&all))
    }

    pub fn needs_forward_progress(&self) -> bool {
        self.needs_progress
    }

    /// Suspends every queue, until forward progress is needed again.
    pub fn suspend_all(&mut self) -> Result<()> {
        self.needs_progress = false;
        self.refresh_waves()
    }

    /// Looks at a wave with its queue suspended.
    pub fn inspect<R>(&mut self, id: WaveId, look: impl FnOnce(Wave) -> Result<R>) -> Result<R> {
        self.with_wave_suspended(id, |process| look(process.wave(id)?))
    }

    pub fn packets(&mut self, id: QueueId) -> Result<Packets> {
        self.with_suspended(&[id], |process| {
            process.queue(id).ok_or(Error::UnknownQueue)?.packets(&*process.memory)
        })
    }

    /// The wave may have ended by the time that `act` is called.
    pub(super) fn with_wave_suspended<R>(
        &mut self,
        id: WaveId,
        act: impl FnOnce(&mut Self) -> Result<R>,
    ) -> Result<R> {
        let queue = self.wave(id)?.queue().id;
        self.with_suspended(&[queue], act)
    }

    pub(super) fn with_all_suspended<R>(
        &mut self,
        act: impl FnOnce(&mut Self) -> Result<R>,
    ) -> Result<R> {
        self.refresh_queues()?;
        self.with_suspended(&self.queues.keys().copied().collect::<Vec<_>>(), act)
    }

    pub(super) fn with_suspended<R>(
        &mut self,
        queues: &[QueueId],
        act: impl FnOnce(&mut Self) -> Result<R>,
    ) -> Result<R> {
        let running = self.among(queues, false);
        let result = self.unless_exited(|it| it.suspend_queues(&running)).and_then(|()| act(self));
        let resumed = self.unless_exited(|process| process.resume_queues(&running));
        result.and_then(|result| resumed.and(Ok(result)))
    }

    /// A copy engine's queue has no waves, and is left to run.
    fn among(&self, queues: &[QueueId], is_suspended: bool) -> Vec<QueueId> {
        let is_wanted =
            |queue: &Queue| queue.kind == QueueKind::Aql && queue.is_suspended == is_suspended;
        queues.iter().copied().filter(|id| self.queue(*id).is_some_and(is_wanted)).collect()
    }

    fn driver_ids(&self, queues: &[QueueId]) -> Vec<u32> {
        queues.iter().map(|id| self.queues[id].entry.id).collect()
    }

    fn suspend_queues(&mut self, queues: &[QueueId]) -> Result<()> {
        let exists = match self.driver.live().filter(|_| !queues.is_empty()) {
            Some(kfd) => kfd.suspend(&self.driver_ids(queues))?,
            None => vec![true; queues.len()],
        };
        self.note_states(queues, &exists, true);
        self.among(queues, true).into_iter().try_for_each(|queue| self.scan(queue))
    }

    fn resume_queues(&mut self, queues: &[QueueId]) -> Result<()> {
        let queues = self.among(queues, true);
        if self.needs_progress && self.is_live() && !queues.is_empty() {
            self.store_waves(|wave| queues.contains(&wave.queue))?;
            let exists = self.kfd()?.resume(&self.driver_ids(&queues))?;
            self.note_states(&queues, &exists, false);
        }
        Ok(())
    }

    fn note_states(&mut self, queues: &[QueueId], exists: &[bool], is_suspended: bool) {
        for (id, exists) in queues.iter().zip(exists) {
            self.queues.entry(*id).and_modify(|queue| queue.is_suspended = is_suspended);
            if !exists {
                self.forget_queue(*id);
            }
        }
    }

    /// Writes our changes to the save areas.
    pub(super) fn store_waves(&mut self, is_chosen: impl Fn(&Record) -> bool) -> Result<()> {
        let is_live = self.is_live();
        let mut chosen = self.waves.values_mut().filter(|wave| is_live && is_chosen(wave));
        chosen.try_for_each(|wave| wave.saved.store(&*self.memory))
    }
}
