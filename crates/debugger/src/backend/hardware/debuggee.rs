//! The GPU side of one process.
//!
//! While it is halted its queues are suspended and every wave is stopped. A wave that has trapped at
//! one of our breakpoints is put back on it, so that having hit one is only a matter of being there.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use wavebreak_driver::RUNTIME_KERNEL_PREFIX;
use wavebreak_hardware::{
    self as hardware, BREAKPOINT_PC_ADJUST, CodeFiles, Error, Event, Exceptions, Kfd, Process,
    QueueId, Register, Result, Resume, RuntimeState, StopReasons, WaveId, WaveState,
    breakpoint_instruction,
};

use super::schedule::Patience;
use super::session::Context;
use super::wave::{WaveThread, key_of, overshoot};
use super::{waker, watches};
use crate::backend::host::{Memory, Readable};
use crate::backend::{Launch, ProcessKey, Report, Thread, ThreadKey, Touch, Watched};

/// The size of a breakpoint, in bytes.
const TRAP: usize = BREAKPOINT_PC_ADJUST as usize;

pub(super) struct Debuggee {
    pub pid: u32,
    pub key: ProcessKey,
    host: ProcessKey,
    pub process: Process,
    memory: Arc<Memory<TRAP>>,
    pub code: CodeFiles,
    /// Set by the tracer, when it holds a thread that has loaded or unloaded code.
    has_new_code: Arc<AtomicBool>,
    /// The addresses of the descriptors of the runtimes' own kernels.
    runtime_kernels: BTreeSet<u64>,
    pub waves: BTreeMap<ThreadKey, Tracked>,
    /// Those whose runtime has been told of a fault. Nothing more runs on them.
    failed_queues: BTreeSet<QueueId>,
    /// What the GPU's watch registers were last set for.
    pub watched: Vec<Watched>,
    pub patience: Option<Patience>,
    is_halted: bool,
}

/// What we know of a wave beyond its registers.
pub(super) struct Tracked {
    pub id: WaveId,
    /// The address of a breakpoint that it has already hit.
    pub passes: Option<u64>,
    /// Whether the breakpoint that it is at has been found to concern it.
    pub is_due: bool,
    /// Whether it has run for so long that later waves no longer wait for it.
    pub is_slow: bool,
    pub fault: Option<FaultState>,
    /// Whether it has made a single step since it was last let go.
    pub has_stepped: bool,
    /// Where the step that it is making began, and what that instruction does to watched memory.
    step: Option<(u64, Vec<Touch>)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FaultState {
    Unreported,
    /// The runtime hears of it when the wave goes on.
    Reported,
    /// The wave tries the instruction again.
    Dropped,
}

impl hardware::Memory for Memory<TRAP> {
    fn read(&self, address: u64, out: &mut [u8]) -> usize {
        self.read_some(address, out)
    }

    fn write(&self, address: u64, bytes: &[u8]) -> usize {
        if Memory::write(self, address, bytes) { bytes.len() } else { 0 }
    }
}

impl Debuggee {
    pub fn attach(host: ProcessKey, pid: u32, context: &Context) -> Result<Self> {
        let memory = Memory::open_for(pid as i32, breakpoint_instruction(context.target));
        let (memory, tracer) = (Arc::new(memory.or(Err(Error::Exited))?), context.tracer.clone());
        let driver = Kfd::open_with(pid, Box::new(move |call| tracer.run_on_own_thread(call)))?;
        let process = Process::attach(Box::new(driver), memory.clone(), context.numbering.clone())?;
        let mut debuggee = Self {
            pid,
            key: host.gpu_side(),
            host,
            process,
            memory,
            code: CodeFiles::new(pid),
            has_new_code: Arc::default(),
            runtime_kernels: BTreeSet::new(),
            waves: BTreeMap::new(),
            failed_queues: BTreeSet::new(),
            watched: Vec::new(),
            patience: None,
            is_halted: false,
        };
        debuggee.choose_precision(context).and(Ok(debuggee))
    }

    pub fn choose_precision(&mut self, context: &Context) -> Result<()> {
        let is_on = context.wants_precise_memory && self.process.supports_precise_memory();
        self.process.set_precise_memory(is_on)
    }

    /// A fault reaches the runtime, as it would have with no debugger there.
    pub fn detach(mut self, context: &Context) -> Result<()> {
        let halted = self.halt(context);
        self.memory.plant_just(&BTreeSet::new());
        halted?;
        for key in self.waves.keys().copied().collect::<Vec<_>>() {
            if self.waves[&key].fault.is_some() && self.can_move(key) {
                self.release(key, Resume::Run, context)?;
            }
        }
        self.process.detach()
    }

    pub fn is_alive(&self) -> bool {
        !self.process.has_exited() && self.memory.is_alive()
    }

    pub fn may_have_changed(&self) -> bool {
        !self.is_halted
            || self.has_new_code.load(Ordering::SeqCst)
            || waker::wait([self.process.notifier()], Some(Duration::ZERO))
    }

    pub fn thread(&self, key: ThreadKey) -> Option<WaveThread<&Process>> {
        WaveThread::new(&self.process, self.waves.get(&key)?.id, self.key)
    }

    pub fn change(&mut self, key: ThreadKey, change: impl FnOnce(&mut Tracked)) {
        self.waves.entry(key).and_modify(change);
    }

    pub fn halt(&mut self, context: &Context) -> Result<()> {
        self.process.suspend_all()?;
        let running = self.process.waves().filter(|wave| wave.state() != WaveState::Stopped);
        let running: Vec<_> = running.map(hardware::Wave::id).collect();
        running.into_iter().try_for_each(|id| self.process.stop(id))?;
        let stopped = self.take_events(context)?;
        self.note_stops(stopped, context)?;
        if self.has_new_code.swap(false, Ordering::SeqCst) && self.process.refresh_code_objects()? {
            self.note_code(context);
        }
        self.is_halted = true;
        // A breakpoint may have been lifted for a step.
        self.plant(context);
        Ok(())
    }

    /// Gives the waves that have stopped.
    fn take_events(&mut self, context: &Context) -> Result<Vec<WaveId>> {
        let mut stopped = Vec::new();
        self.process.drain_notifier();
        while let Some(event) = self.process.next_event()? {
            match event {
                Event::WaveStopped(id) | Event::CommandTerminated(id) => stopped.push(id),
                Event::Runtime(state) => self.note_runtime(state, context)?,
            }
        }
        Ok(stopped)
    }

    fn note_runtime(&mut self, state: RuntimeState, context: &Context) -> Result<()> {
        context.saw_runtime.store(true, Ordering::Relaxed);
        if let RuntimeState::Restricted(cause) = state {
            context.warn(self.pid, cause);
        }
        if let Some(address) = self.process.code_object_breakpoint() {
            let has_new_code = self.has_new_code.clone();
            let hook = move |_: &(dyn Thread + '_)| {
                has_new_code.store(true, Ordering::SeqCst);
                true
            };
            context.tracer.set_hook(self.host, address, Arc::new(hook));
        }
        self.note_code(context);
        self.watch(context)?;
        self.process.acknowledge_runtime()
    }

    fn note_code(&mut self, context: &Context) {
        self.memory.forget_unmapped();
        self.code.update(&self.process);
        self.runtime_kernels.clear();
        for (object, bytes) in self.code.iter().filter(|(it, _)| it.uri.starts_with("memory:")) {
            let kernels = wavebreak_object::CodeObject::parse(bytes).and_then(|it| it.kernels());
            let own = kernels
                .into_iter()
                .flatten()
                .filter(|it| it.name.starts_with(RUNTIME_KERNEL_PREFIX));
            self.runtime_kernels
                .extend(own.map(|it| it.descriptor_address.wrapping_add(object.load_bias)));
        }
        context.report(Report::CodeLoaded(self.key));
    }

    fn note_stops(&mut self, stopped: Vec<WaveId>, context: &Context) -> Result<()> {
        let mut old = std::mem::take(&mut self.waves);
        for wave in self.process.waves() {
            let (key, id) = (key_of(wave), wave.id());
            let known = old.remove(&key).filter(|known| known.id == id);
            self.waves.insert(key, known.unwrap_or_else(|| Tracked::new(id)));
        }
        let mut touches = Vec::new();
        for id in stopped {
            let Ok(wave) = self.process.wave(id) else { continue };
            let (key, reasons) = (key_of(wave), wave.stop_reasons());
            if wave.displaced_step().is_some() {
                self.process.finish_displaced_step(id)?;
            }
            let pc = self.process.wave(id)?.pc();
            let trap = pc.wrapping_sub(BREAKPOINT_PC_ADJUST);
            let Some(tracked) = self.waves.get_mut(&key) else { continue };
            let step = tracked.step.take();
            let is_ours = reasons.contains(StopReasons::BREAKPOINT)
                && step.is_none()
                && self.memory.is_planted(trap);
            let own = StopReasons::SINGLE_STEP | StopReasons::WATCHPOINT;
            if !is_ours && !own.contains(reasons) {
                tracked.fault = Some(FaultState::Unreported);
            }
            if let Some((_, made)) =
                step.filter(|(from, _)| *from != pc || reasons.contains(StopReasons::SINGLE_STEP))
            {
                (tracked.has_stepped, tracked.passes) = (true, None);
                touches.extend(made);
            }
            if reasons.contains(StopReasons::WATCHPOINT) {
                touches.extend(
                    self.thread(key)
                        .into_iter()
                        .flat_map(|it| watches::trapped(&it, &self.watched)),
                );
            }
            if is_ours {
                self.set_pc(id, trap)?;
            }
        }
        watches::report(touches, context);
        Ok(())
    }

    fn set_pc(&mut self, id: WaveId, pc: u64) -> Result<()> {
        self.process.write_register(id, Register::Pc, 0, &pc.to_le_bytes())
    }

    /// For a process that is halted.
    pub fn plant(&mut self, context: &Context) {
        let wanted = context.breakpoints.iter().flat_map(|all| all.addresses(self.key)).collect();
        if !self.memory.has_planted_just(&wanted) {
            self.memory.plant_just(&wanted);
        }
    }

    pub fn can_move(&self, key: ThreadKey) -> bool {
        self.thread(key).is_some_and(|it| !self.failed_queues.contains(&it.saved().queue().id))
    }

    /// Whether a wave is at a breakpoint that it has not been let past.
    pub fn has_hit(&self, key: ThreadKey) -> bool {
        self.thread(key).is_some_and(|thread| {
            let (wave, tracked) = (thread.saved(), &self.waves[&key]);
            self.memory.is_planted(wave.pc())
                && tracked.passes != Some(wave.pc())
                && tracked.fault.is_none()
                && !wave.is_in_barrier()
        })
    }

    /// Lets a wave go when its queue next runs, past any breakpoint that it is at. It may stop again
    /// after one instruction, even if it is to run.
    pub fn release(&mut self, key: ThreadKey, how: Resume, context: &Context) -> Result<()> {
        let Some(thread) = self.thread(key) else { return Ok(()) };
        let (wave, fault) = (thread.saved(), self.waves[&key].fault);
        let (id, queue, exceptions) =
            (wave.id(), wave.queue().id, wave.stop_reasons().exceptions());
        let is_watched = watches::needs_stepping(&thread, context);
        let (mut pc, mut touches) = (wave.pc(), Vec::new());
        let passes = !wave.is_in_barrier() || self.waves[&key].passes == Some(pc);
        if is_watched {
            touches = watches::of_next_instruction(&thread, context);
        }
        self.is_halted = false;
        match fault {
            Some(FaultState::Dropped) => {
                pc = pc.wrapping_sub(overshoot(self.process.wave(id)?));
                self.set_pc(id, pc)?;
            }
            Some(_) if !exceptions.is_empty() => {
                self.failed_queues.insert(queue);
                self.change(key, |tracked| tracked.fault = None);
                return self.process.resume(id, Resume::Run, exceptions);
            }
            _ => {}
        }
        let original = self.memory.bytes(pc).filter(|_| passes && self.memory.is_planted(pc));
        match original.map(|original| self.process.start_displaced_step(id, original)) {
            Some(Err(Error::IllegalInstruction | Error::NoInstructionBuffer)) => {
                _ = self.memory.lift(pc)
            }
            started => _ = started.transpose()?,
        }
        let steps = how == Resume::Step || original.is_some() || is_watched;
        self.change(key, |tracked| {
            (tracked.step, tracked.has_stepped) = (steps.then_some((pc, touches)), false);
            (tracked.passes, tracked.is_due, tracked.fault) = (original.and(Some(pc)), false, None);
        });
        self.process.resume(id, if steps { Resume::Step } else { Resume::Run }, Exceptions::empty())
    }

    /// Lets every wave run, but for those that wait for their stop to be reported.
    pub fn resume(&mut self, context: &Context) -> Result<()> {
        for key in self.waves.keys().copied().collect::<Vec<_>>() {
            let is_held =
                self.has_hit(key) || self.waves[&key].fault == Some(FaultState::Unreported);
            if self.can_move(key) && !is_held {
                self.release(key, Resume::Run, context)?;
            }
        }
        self.is_halted = false;
        self.process.set_wave_creation(true)?;
        self.process.set_forward_progress(true)
    }

    pub fn launches(&self) -> Vec<Launch> {
        let own = self
            .process
            .dispatches()
            .filter(|it| !self.runtime_kernels.contains(&it.packet.kernel_object));
        own.map(|it| Launch { dispatch: it.id.0, number: None, process: self.key, entry: it.entry })
            .collect()
    }
}

impl Tracked {
    fn new(id: WaveId) -> Self {
        let (passes, is_due, is_slow, fault, has_stepped, step) = Default::default();
        Self { id, passes, is_due, is_slow, fault, has_stepped, step }
    }
}
