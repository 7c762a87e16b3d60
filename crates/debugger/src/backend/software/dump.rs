//! A core of a process on the software GPU.

use std::path::Path;

use wavebreak_corefile::notes::CoreState;
use wavebreak_driver::{Inventory, Process};
use wavebreak_gpu::{Paused, SpaceId, WaveState, WaveView};
use wavebreak_hardware::Carrier;

use super::onlooker::built_source;
use super::watcher::describe;
use super::wave::WaveThread;
use super::{HaltedGpu, SoftwareGpu, devices};
use crate::backend::host::dump_untraced;
use crate::backend::{Dump, Halted, Highlight, ProcessKey, Thread, ThreadKey};
use crate::error::{Error, Result};
use crate::explain::HostProcess;

/// To be called before the process's memory is looked at, as it touches some.
fn save_waves(paused: &Paused, process: &Process) -> Result<CoreState> {
    process.save_gpu_state(paused).map_err(|cause| Error::Backend(cause.into()))
}

fn with_gpu(
    mut dump: Dump,
    state: CoreState,
    paused: &Paused,
    inventory: &Inventory,
    process: &Process,
) -> Result<Dump> {
    let (space, own_queues) = (process.space(), process.queues());
    let (mut queues, mut dispatches) =
        (devices::queues(inventory), devices::dispatches(paused, inventory));
    queues.retain(|queue| own_queues.iter().any(|own| own.id.0 == queue.number));
    dispatches.retain(|dispatch| dispatch.process == ProcessKey(space.id().0));
    dump.add_gpu(state, devices::agents(paused.target(), paused.devices()), queues, dispatches);
    dump.add_code(process.gpu_code(), |path, md5| built_source(inventory, path, md5));
    let own_waves = paused.waves().filter(|wave| wave.dispatch().launch.space.id() == space.id());
    own_waves.for_each(|wave| dump.add_departures(&WaveThread(wave)));
    dump.add_gpu_memory(space.homes()).map_err(Error::UnreadableProcess)?;
    Ok(dump)
}

impl HaltedGpu<'_> {
    pub(super) fn dump_process_of(&self, key: ThreadKey) -> Result<Dump> {
        let thread = self.thread(key).ok_or(Error::NoThread)?;
        let wave_owner = || Some(self.inventory.process(SpaceId(thread.process().0))?.pid());
        let pid = thread.host().map(|host| host.pid as i32).or_else(wave_owner);
        let pid = pid.ok_or(Error::NoThread)?;
        let dump_host = || self.tracer.dump(pid).map_err(Error::UnreadableProcess);
        let mut processes = self.inventory.processes().into_iter();
        let Some(process) = processes.find(|process| process.pid() == pid && process.is_alive())
        else {
            return dump_host();
        };
        let state = save_waves(&self.paused, &process)?;
        with_gpu(dump_host()?, state, &self.paused, self.inventory, &process)
    }
}

impl SoftwareGpu {
    /// For a process that is not being debugged. Its core will open in `wave`, if one is given.
    pub fn write_core(
        paused: &Paused,
        inventory: &Inventory,
        process: &Process,
        wave: Option<WaveView>,
        path: &Path,
    ) -> Result<()> {
        let thread = wave.map(WaveThread);
        let highlight = thread.as_ref().map(|thread| {
            let (fault, lanes) = match thread.0.state() {
                WaveState::Faulted(fault) => (Some(describe(fault)), thread.0.faulting_lanes()),
                _ => (None, thread.active_lanes()),
            };
            Highlight::of_wave(thread, lanes, fault)
        });
        let state = save_waves(paused, process)?;
        let follower =
            inventory.follower().map(|it| Box::new(move |call| it.carry(call)) as Carrier);
        dump_untraced(process.pid(), follower.as_ref(), |dump| {
            with_gpu(dump, state, paused, inventory, process)?.write(path, highlight, || false)
        })
    }
}
