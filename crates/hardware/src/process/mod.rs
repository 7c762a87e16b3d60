//! One process's GPUs, and all that is known to run on them.
//!
//! `events` hears from the driver, `runtime` follows the runtime's start and end, `queues` suspends
//! and resumes, `scan` reads a save area, `control` stops and steps waves, and `watch` sets watchpoints.

mod control;
mod events;
mod queues;
mod runtime;
mod scan;
mod watch;

use std::collections::{BTreeMap, VecDeque};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;

use nix::errno::Errno;
use nix::fcntl::OFlag;
use wavebreak_kfd::core_state::CoreState;
use wavebreak_kfd::debug::{
    Arguments, Disable, FIRST_MINOR_VERSION, RuntimeInfo, SetFlags, SetLaunchMode,
};
use wavebreak_kfd::process::Version;
use wavebreak_kfd::topology::capability;

use self::control::DisplacedStep;
pub use self::control::Resume;
pub use self::events::Event;
pub use self::runtime::{Restriction, RuntimeState};
pub use self::watch::{Sharing, WatchKind, Watchpoint};
use crate::wave::Record;
use crate::{
    Agent, AgentId, CodeObject, Dispatch, DispatchId, DisplacedStepId, Driver, Error, Group,
    GroupId, Kfd, Memory, Numbering, Queue, QueueId, Result, Wave, WaveId,
};

/// Its lists are as the last suspension found them. Once the process has exited they are empty, and
/// requests that name nothing succeed. Dropping it detaches.
pub struct Process {
    driver: Box<dyn Driver>,
    memory: Arc<dyn Memory>,
    numbering: Arc<Numbering>,
    /// The ends of a pipe, for reading and for writing.
    notifier: (OwnedFd, OwnedFd),
    events: VecDeque<Event>,
    is_attached: bool,

    runtime: RuntimeInfo,
    runtime_state: RuntimeState,
    /// Whether the runtime waits for us to let it go on.
    is_runtime_waiting: bool,
    /// The version of the agreement with its trap handler.
    trap_version: u32,
    code_object_breakpoint: Option<u64>,
    code_objects: Vec<CodeObject>,

    agents: Vec<Agent>,
    queues: BTreeMap<QueueId, Queue>,
    dispatches: BTreeMap<DispatchId, Dispatch>,
    groups: BTreeMap<GroupId, Group>,
    waves: BTreeMap<WaveId, Record>,
    displaced_steps: BTreeMap<DisplacedStepId, DisplacedStep>,
    watchpoints: Vec<Watchpoint>,

    needs_progress: bool,
    creates_waves: bool,
    /// Those of [`SetFlags`].
    flags: u32,
}

impl Process {
    /// If the runtime has started already, the first event says so.
    pub fn attach(
        driver: Box<dyn Driver>,
        memory: Arc<dyn Memory>,
        numbering: Arc<Numbering>,
    ) -> Result<Self> {
        let version = driver.version();
        if driver.live().is_some() && !([1, FIRST_MINOR_VERSION]..[2, 0]).contains(&version) {
            return Err(Error::DriverVersion(version));
        }
        let notifier = nix::unistd::pipe2(OFlag::O_CLOEXEC | OFlag::O_NONBLOCK);
        let mut process = Self {
            driver,
            memory,
            numbering,
            notifier: notifier.map_err(Error::Pipe)?,
            events: VecDeque::new(),
            is_attached: false,
            runtime: RuntimeInfo::default(),
            runtime_state: RuntimeState::Unloaded,
            is_runtime_waiting: false,
            trap_version: 0,
            code_object_breakpoint: None,
            code_objects: Vec::new(),
            agents: Vec::new(),
            queues: BTreeMap::new(),
            dispatches: BTreeMap::new(),
            groups: BTreeMap::new(),
            waves: BTreeMap::new(),
            displaced_steps: BTreeMap::new(),
            watchpoints: Vec::new(),
            needs_progress: true,
            creates_waves: true,
            flags: 0,
        };
        process.unless_exited(|process| {
            let runtime = process.driver.enable(process.notifier.1.as_fd())?;
            process.is_attached = true;
            for device in process.driver.devices()? {
                process.agents.push(Agent::new(process.numbering.agent(), device));
            }
            match runtime.state {
                RuntimeInfo::DISABLED => Ok(()),
                _ => process.runtime_changed(runtime),
            }
        })?;
        Ok(process)
    }

    /// Waves that stopped only for the debugger run on. Those that have faulted stay as they are.
    pub fn detach(mut self) -> Result<()> {
        self.let_go()
    }

    fn let_go(&mut self) -> Result<()> {
        if !self.is_attached || !self.is_live() {
            return Ok(());
        }
        let released = self.unless_exited(|process| {
            process.suspend_all()?;
            while let Some(watchpoint) = process.watchpoints.last() {
                process.remove_watchpoint(watchpoint.id)?;
            }
            process.set_flags(0)?;
            process.set_wave_creation(true)?;
            process.release_waves()?;
            process.set_forward_progress(true)?;
            process.acknowledge_runtime()
        });
        let disabled = self.unless_exited(|process| process.kfd()?.call(Disable {}).map(drop));
        self.is_attached = false;
        released.and(disabled)
    }

    /// Also after it has become another program.
    pub fn has_exited(&self) -> bool {
        !self.is_attached
    }

    fn is_live(&self) -> bool {
        self.driver.live().is_some()
    }

    fn kfd(&self) -> Result<&Kfd> {
        self.is_attached.then_some(()).ok_or(Error::Exited)?;
        self.driver.live().ok_or(Error::NotLive)
    }

    /// For a setting, which the driver takes only while the runtime runs, and gets again when it starts.
    fn configure(&self, setting: impl Arguments) -> Result<()> {
        match self.driver.live().filter(|_| self.runtime_state == RuntimeState::Loaded) {
            Some(kfd) => match kfd.call(setting) {
                // The runtime has just ended, as we are about to hear.
                Err(Error::Driver(_, Errno::EPERM)) => Ok(()),
                result => result.map(drop),
            },
            None => Ok(()),
        }
    }

    /// Forgets all about a process that turns out to have exited.
    fn unless_exited<T: Default>(&mut self, act: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let result = act(self);
        let has_exited = match &result {
            Err(Error::Exited) => true,
            // Its memory goes without a word.
            Err(Error::Memory(_)) => matches!(self.driver.devices(), Err(Error::Exited)),
            _ => false,
        };
        if !has_exited {
            return result;
        }
        (self.is_attached, self.runtime_state) = (false, RuntimeState::Unloaded);
        self.forget_runtime();
        Ok(T::default())
    }

    pub fn memory(&self) -> &Arc<dyn Memory> {
        &self.memory
    }

    pub fn agents(&self) -> &[Agent] {
        &self.agents
    }

    pub fn agent(&self, id: AgentId) -> Option<&Agent> {
        self.agents.iter().find(|agent| agent.id == id)
    }

    pub fn queues(&self) -> impl Iterator<Item = &Queue> {
        self.queues.values()
    }

    pub fn queue(&self, id: QueueId) -> Option<&Queue> {
        self.queues.get(&id)
    }

    pub fn dispatches(&self) -> impl Iterator<Item = &Dispatch> {
        self.dispatches.values()
    }

    pub fn dispatch(&self, id: DispatchId) -> Option<&Dispatch> {
        self.dispatches.get(&id)
    }

    pub fn groups(&self) -> impl Iterator<Item = &Group> {
        self.groups.values()
    }

    pub fn group(&self, id: GroupId) -> Option<&Group> {
        self.groups.get(&id)
    }

    /// Without those that are held at their launch, or on their way out.
    pub fn waves(&self) -> impl Iterator<Item = Wave<'_>> {
        self.waves.keys().filter_map(|id| self.wave(*id).ok())
    }

    pub fn wave(&self, id: WaveId) -> Result<Wave<'_>> {
        let record = self.waves.get(&id).filter(|record| record.is_visible());
        record.and_then(|record| Wave::new(self, record)).ok_or(Error::UnknownWave)
    }

    /// While it is false, new waves wait unseen before their first instruction.
    pub fn set_wave_creation(&mut self, creates_waves: bool) -> Result<()> {
        if std::mem::replace(&mut self.creates_waves, creates_waves) == creates_waves {
            return Ok(());
        }
        self.unless_exited(|process| {
            process.configure_launches()?;
            if creates_waves { process.with_all_suspended(Self::release_new_waves) } else { Ok(()) }
        })
    }

    pub fn creates_waves(&self) -> bool {
        self.creates_waves
    }

    fn configure_launches(&self) -> Result<()> {
        let mode = if self.creates_waves { SetLaunchMode::NORMAL } else { SetLaunchMode::HALT };
        self.configure(SetLaunchMode { mode, pad: 0 })
    }

    fn debuggable_agents(&self) -> impl Iterator<Item = &Agent> {
        self.agents.iter().filter(|agent| agent.is_debuggable())
    }

    fn do_all_agents_have(&self, capability: u64) -> bool {
        self.debuggable_agents().map(|agent| agent.has(capability)).min() == Some(true)
    }

    pub fn supports_precise_memory(&self) -> bool {
        self.do_all_agents_have(capability::PRECISE_MEMORY)
    }

    pub fn supports_precise_alu_exceptions(&self) -> bool {
        self.do_all_agents_have(capability::PRECISE_ALU)
    }

    /// Makes a wave finish each memory access before it goes on, so that it stops where it faults.
    pub fn set_precise_memory(&mut self, is_on: bool) -> Result<()> {
        self.set_flag(SetFlags::SINGLE_MEMORY_OPERATION, is_on, self.supports_precise_memory())
    }

    pub fn set_precise_alu_exceptions(&mut self, is_on: bool) -> Result<()> {
        self.set_flag(SetFlags::SINGLE_ALU_OPERATION, is_on, self.supports_precise_alu_exceptions())
    }

    fn set_flag(&mut self, flag: u32, is_on: bool, is_supported: bool) -> Result<()> {
        match is_on {
            true if !is_supported => Err(Error::Unsupported),
            true => self.set_flags(self.flags | flag),
            false => self.set_flags(self.flags & !flag),
        }
    }

    fn set_flags(&mut self, flags: u32) -> Result<()> {
        if flags != self.flags {
            self.unless_exited(|process| process.configure(SetFlags { flags, pad: 0 }))?;
        }
        self.flags = flags;
        Ok(())
    }

    /// Suspends every queue for good, and leaves the save areas as a core file must have them.
    pub fn snapshot(&mut self) -> Result<CoreState> {
        self.suspend_all()?;
        self.store_waves(|_| true)?;
        let devices = self.agents.iter().map(|agent| agent.device).collect();
        let queues = self.queues().map(|queue| queue.entry).collect();
        // Before trap version 10 nothing marks a wave whose position we have had to blank.
        let can_tell =
            self.trap_version >= 10 || self.groups().all(|group| group.position.is_some());
        let runtime = RuntimeInfo { ttmp_setup: can_tell.into(), ..self.runtime };
        let [major, minor] = self.driver.version();
        Ok(CoreState { version: Version { major, minor }, runtime, devices, queues })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // There is nobody left to tell.
        let _ = self.let_go();
    }
}
