//! Taking a queue's waves off the GPU and putting them back, as the kernel driver does.

use std::sync::atomic::Ordering;

use super::{Gpu, Paused};
use crate::traps::{self, SaveArea, SaveError, SavedWaves};
use crate::wave::Group;
use crate::wave::layout::Layout;
use crate::{AddressSpace, MemoryFault, QueueId, WaveView};

impl Gpu {
    /// Holds the GPU still while `visit` runs, and leaves it running or halted as it was.
    pub fn visit<T>(&self, visit: impl FnOnce(&mut Paused) -> T) -> T {
        self.engine.visitors.fetch_add(1, Ordering::SeqCst);
        let result = visit(&mut Paused::holding(&self.engine));
        self.engine.visitors.fetch_sub(1, Ordering::SeqCst);
        self.engine.alarm.wake_all();
        result
    }
}

impl Paused<'_> {
    pub fn target(&self) -> wavebreak_isa::Target {
        self.engine.config.target
    }

    pub fn devices(&self) -> crate::Devices {
        self.engine.config.devices
    }

    /// Starts as many more work-groups of a queue's dispatch as there is room for.
    pub fn fill_queue(&mut self, queue: QueueId) {
        if let Some(progress) = self.engine.queues.last_dispatch_of(queue) {
            self.fill(progress.dispatch.id);
        }
    }

    /// Writes a queue's waves to its save area, and changes none. Those of a dispatch that a fault
    /// has ended are still there to be written.
    pub fn save_waves(
        &self,
        queue: QueueId,
        space: &AddressSpace,
        area: SaveArea,
    ) -> Result<SavedWaves, SaveError> {
        let Some(progress) = self.engine.queues.last_dispatch_of(queue) else {
            return traps::save(Vec::new(), space, area);
        };
        let dispatch = &progress.dispatch;
        let layout = &Layout::new(dispatch.target, &dispatch.launch.descriptor);
        let shares = self.cores.iter().flat_map(|core| &core.shares);
        let own = shares.filter(|share| share.progress.dispatch.id == dispatch.id);
        let remains = progress.remains.lock();
        let groups = own.flat_map(|share| &share.residents).map(|resident| &resident.group);
        let waves = groups.chain(&*remains).flat_map(|group: &Group| {
            (0..group.waves.len()).map(move |index| WaveView { dispatch, layout, group, index })
        });
        traps::save(waves.collect(), space, area)
    }

    pub fn restore_waves(&mut self, queue: QueueId, saved: &SavedWaves) -> Result<(), MemoryFault> {
        let Some(progress) = self.engine.queues.last_dispatch_of(queue) else { return Ok(()) };
        let dispatch = &progress.dispatch;
        let layout = Layout::new(dispatch.target, &dispatch.launch.descriptor);
        let restore = |group: &mut Group| traps::restore(saved, dispatch, &layout, group);
        let shares = self.cores.iter_mut().flat_map(|core| &mut core.shares);
        for share in shares.filter(|share| share.progress.dispatch.id == dispatch.id) {
            // The debugger may leave, with waves halted, before they have had another turn.
            share.surroundings.traps =
                Some(dispatch.launch.space.trap_settings(dispatch.launch.gpu));
            share.residents.iter_mut().try_for_each(|resident| restore(&mut resident.group))?;
        }
        progress.remains.lock().iter_mut().try_for_each(restore)
    }
}
