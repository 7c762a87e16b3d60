//! The runtime's start and end, and the code objects that it loads.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use wavebreak_isa::Target;
use wavebreak_kfd::Exceptions;
use wavebreak_kfd::debug::{RuntimeInfo, SendRuntimeEvent, SetExceptionsEnabled, SetFlags};

use super::{Event, Process};
use crate::code_objects::{Rendezvous, list_code_objects};
use crate::{CodeObject, Result};

/// The versions of the agreement between the runtime's trap handler and a debugger that we know.
/// They differ in which GPUs they serve, and in little else.
const TRAP_VERSIONS: RangeInclusive<u32> = 7..=10;
/// An earlier handler leaves a wave where saving it may kill it.
const FIRST_TRAP_VERSION_FOR_GFX11: u32 = 9;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuntimeState {
    Unloaded,
    Loaded,
    /// It runs, but its waves cannot be debugged.
    Restricted(Restriction),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Restriction {
    #[error("a GPU is being debugged in another process, and allows only one at a time")]
    Busy,
    #[error("the driver could not prepare the GPUs for debugging")]
    Driver,
    #[error(
        "the ROCm runtime's debug interface has version {0}, and debugging needs {first} to {last} \
         (from {FIRST_TRAP_VERSION_FOR_GFX11} for gfx11)",
        first = TRAP_VERSIONS.start(), last = TRAP_VERSIONS.end()
    )]
    Version(u32),
}

impl Process {
    pub fn runtime_state(&self) -> RuntimeState {
        self.runtime_state
    }

    /// Lets the runtime go on after an [`Event::Runtime`]. It waits for this, so that the client can
    /// first plant the [`Process::code_object_breakpoint`].
    pub fn acknowledge_runtime(&mut self) -> Result<()> {
        let exceptions = Exceptions::PROCESS_RUNTIME;
        let event = SendRuntimeEvent { exceptions, gpu_id: u32::MAX, queue_id: u32::MAX };
        match std::mem::take(&mut self.is_runtime_waiting) {
            true => self.unless_exited(|process| process.kfd()?.call(event).map(drop)),
            false => Ok(()),
        }
    }

    pub(super) fn runtime_changed(&mut self, runtime: RuntimeInfo) -> Result<()> {
        self.forget_runtime();
        // A core file of the GPU alone lacks it.
        let rendezvous = self.memory.read_pod::<Rendezvous>(runtime.r_debug).ok();
        self.trap_version = rendezvous.map_or(*TRAP_VERSIONS.end(), |found| found.version);
        self.runtime = runtime;
        let has_gfx11 = self.debuggable_agents().any(|it| it.target >= Some(Target::Gfx1100));
        let is_known = TRAP_VERSIONS.contains(&self.trap_version)
            && (self.trap_version >= FIRST_TRAP_VERSION_FOR_GFX11 || !has_gfx11);
        self.runtime_state = match runtime.state {
            RuntimeInfo::DISABLED => RuntimeState::Unloaded,
            RuntimeInfo::ENABLED if is_known => RuntimeState::Loaded,
            RuntimeInfo::ENABLED => {
                RuntimeState::Restricted(Restriction::Version(self.trap_version))
            }
            RuntimeInfo::ENABLED_BUSY => RuntimeState::Restricted(Restriction::Busy),
            _ => RuntimeState::Restricted(Restriction::Driver),
        };
        self.announce(Event::Runtime(self.runtime_state));
        let is_loaded = self.runtime_state == RuntimeState::Loaded;
        let mut exceptions = Exceptions::PROCESS_RUNTIME;
        exceptions.set(Exceptions::OF_WAVE | Exceptions::DEVICE_MEMORY_VIOLATION, is_loaded);
        if let Some(kfd) = self.driver.live() {
            kfd.call(SetExceptionsEnabled { exceptions })?;
        }
        if !is_loaded {
            return Ok(());
        }
        self.code_object_breakpoint = rendezvous.map(|found| found.breakpoint);
        self.refresh_code_objects()?;
        self.configure_launches()?;
        if self.flags != 0 {
            self.configure(SetFlags { flags: self.flags, pad: 0 })?;
        }
        self.restore_watchpoints()?;
        self.refresh_waves()?;
        // With a debugger there, the driver has every later wave record its position.
        self.runtime.ttmp_setup |= u32::from(self.is_live());
        Ok(())
    }

    pub(super) fn forget_runtime(&mut self) {
        let queues: Vec<_> = self.queues.keys().copied().collect();
        queues.into_iter().for_each(|queue| self.forget_queue(queue));
        self.watchpoints.iter_mut().for_each(|watchpoint| watchpoint.registers.clear());
        self.agents.iter_mut().for_each(|agent| agent.memory_violation = None);
        self.code_objects.clear();
        self.code_object_breakpoint = None;
    }

    /// The host function at which a client stops the runtime, to call [`Process::refresh_code_objects`].
    pub fn code_object_breakpoint(&self) -> Option<u64> {
        self.code_object_breakpoint
    }

    pub fn code_objects(&self) -> &[CodeObject] {
        &self.code_objects
    }

    /// Says whether the list has changed. It stays as it is while the runtime is changing it.
    pub fn refresh_code_objects(&mut self) -> Result<bool> {
        let (memory, r_debug) = (&*self.memory, self.runtime.r_debug);
        let is_settled = |rendezvous: Rendezvous| rendezvous.state == 0 || !self.is_live();
        if self.runtime_state != RuntimeState::Loaded
            || !memory.read_pod(r_debug).is_ok_and(is_settled)
        {
            return Ok(false);
        }
        // Another thread may begin a change as we read, and will tell us when it is done.
        let Ok(listed) = list_code_objects(memory, r_debug) else { return Ok(false) };
        let known: BTreeMap<_, _> =
            self.code_objects.iter().map(|old| ((&old.uri, old.load_bias), old.id)).collect();
        let identify = |(uri, load_bias): (String, u64)| {
            let id = known.get(&(&uri, load_bias)).copied();
            CodeObject { id: id.unwrap_or_else(|| self.numbering.code_object()), uri, load_bias }
        };
        let objects: Vec<_> = listed.into_iter().map(identify).collect();
        Ok(std::mem::replace(&mut self.code_objects, objects) != self.code_objects)
    }
}
