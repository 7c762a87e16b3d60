//! The software GPU and the host, while both stand still.

use std::sync::Arc;

use parking_lot::MutexGuard;
use wavebreak_driver::Inventory;
use wavebreak_gpu::{DEBUG_TRAP, Fault, Paused, Step, WaveId, WaveState, WaveView};
use wavebreak_symbols::location::{AddressSpace, Register};

use super::past::{Chronicle, HostInPast, Sources};
use super::watcher::describe;
use super::wave::{self, WaveThread, id_of, key_of};
use crate::backend::host::Tracer;
use crate::backend::{Breakpoints, Dump, Halted, Report, Stepped, Thread, ThreadKey, Timeline};
use crate::error::{Error, Result};

/// Of `s_trap`, in bytes.
const TRAP_SIZE: u64 = 4;

pub(super) struct HaltedGpu<'a> {
    pub paused: Paused<'a>,
    pub chronicle: MutexGuard<'a, Chronicle>,
    pub sources: Sources<'a>,
    pub tracer: &'a Tracer,
    pub inventory: &'a Inventory,
    /// How many the tracer had sent when the GPU was halted.
    pub host_reports: u64,
}

impl<'a> HaltedGpu<'a> {
    fn move_wave(
        &mut self,
        key: ThreadKey,
        instructions: &mut i64,
        live: impl FnOnce(&mut Paused<'a>, WaveId, &mut i64) -> Step,
    ) -> Stepped {
        let has_faulted = |wave: WaveView| matches!(wave.state(), WaveState::Faulted(_));
        let step = match self.run_in_past(id_of(key), instructions) {
            Ok(Some(step)) => step,
            Ok(None) if self.paused.wave(id_of(key)).is_some_and(has_faulted) => {
                return Stepped::Blocked;
            }
            Ok(None) => live(&mut self.paused, id_of(key), instructions),
            Err(error) => {
                self.sources.watcher.report(Report::Stranded(error));
                return Stepped::Blocked;
            }
        };
        match step {
            Step::Stepped => Stepped::Moved,
            Step::AtBreakpoint => Stepped::AtBreakpoint,
            Step::AtBarrier => Stepped::AtBarrier,
            Step::Sleeping => Stepped::Sleeping,
            Step::Ended => Stepped::Ended,
            Step::Faulted(fault) => Stepped::Faulted(describe(&fault)),
        }
    }
}

impl HaltedGpu<'_> {
    /// At the time that the debugger is at.
    pub fn wave(&self, id: WaveId) -> Option<WaveView<'_>> {
        self.chronicle.replay().map_or_else(|| self.paused.wave(id), |replay| replay.wave(id))
    }

    /// The GPU's addresses in a host thread's process, as they are now.
    pub fn space_of_host(&self, key: ThreadKey) -> Option<Arc<wavebreak_gpu::AddressSpace>> {
        let pid = self.tracer.thread(key)?.host()?.pid as i32;
        let mut processes = self.inventory.processes().into_iter();
        Some(processes.rfind(|process| process.pid() == pid)?.space().clone())
    }

    /// The host can read device memory through its own mapping, but not write it.
    fn write_from_host(&self, key: ThreadKey, address: u64, bytes: &[u8]) -> bool {
        self.tracer.write(key, address, bytes)
            || self.space_of_host(key).is_some_and(|space| space.write(address, bytes).is_ok())
    }
}

impl Halted for HaltedGpu<'_> {
    fn threads(&self) -> Vec<ThreadKey> {
        let key = |wave: WaveView| key_of(wave.id());
        let mut keys: Vec<_> = match self.chronicle.replay() {
            Some(replay) => replay.waves().map(key).collect(),
            None => self.paused.waves().map(key).collect(),
        };
        keys.extend(self.tracer.threads());
        keys.sort();
        keys
    }

    fn thread(&self, key: ThreadKey) -> Option<Box<dyn Thread + '_>> {
        match self.chronicle.replay() {
            _ if !key.is_host() => Some(Box::new(WaveThread(self.wave(id_of(key))?))),
            Some(replay) => {
                let (thread, space) = (self.tracer.thread(key)?, self.space_of_host(key));
                Some(Box::new(HostInPast::new(thread, replay, space)))
            }
            None => self.tracer.thread(key),
        }
    }

    fn step(&mut self, key: ThreadKey) -> Stepped {
        if key.is_host() {
            return self.tracer.step(key);
        }
        self.move_wave(key, &mut 1, |paused, id, _| paused.step(id))
    }

    fn run(&mut self, key: ThreadKey, instructions: &mut i64) -> Stepped {
        self.move_wave(key, instructions, Paused::run)
    }

    fn pass_breakpoint(&mut self, key: ThreadKey) {
        if key.is_host() {
            return self.tracer.pass_breakpoint(key);
        } else if let Some(replay) = self.chronicle.replay_mut() {
            return replay.pass_breakpoint(id_of(key));
        }
        let trap = WaveState::Faulted(Fault::Trap(DEBUG_TRAP).into());
        let id = id_of(key);
        match self.paused.wave(id).filter(|wave| *wave.state() == trap).map(|wave| wave.pc()) {
            Some(pc) => {
                self.paused.edit(id).iter_mut().for_each(|wave| wave.set_pc(pc + TRAP_SIZE))
            }
            None => self.paused.pass_breakpoint(id),
        }
    }

    fn set_breakpoints(&mut self, breakpoints: Arc<dyn Breakpoints>) {
        self.tracer.set_breakpoints(breakpoints.clone());
        self.sources.watcher.set_breakpoints(breakpoints);
        self.paused.breakpoints_changed();
        self.chronicle.replay_mut().into_iter().for_each(|replay| replay.breakpoints_changed());
    }

    fn resume(mut self: Box<Self>) {
        if self.is_in_past() {
            return self.resume_in_past();
        }
        self.tracer.resume(None, self.host_reports);
        self.paused.resume();
    }

    fn resume_only(self: Box<Self>, key: ThreadKey) {
        self.tracer.resume(Some(key), self.host_reports);
    }

    fn timeline(&mut self) -> Result<&mut dyn Timeline> {
        Ok(self)
    }

    fn is_in_past(&self) -> bool {
        self.chronicle.replay().is_some()
    }

    fn note_stop(&mut self, key: ThreadKey) {
        if !self.is_in_past() {
            self.paused.note_shown(id_of(key));
        }
    }

    fn dump(&mut self, key: ThreadKey) -> Result<Dump> {
        if self.is_in_past() { Err(Error::CoreOfPast) } else { self.dump_process_of(key) }
    }

    fn drop_fault(&mut self, key: ThreadKey) {
        if let Some(mut wave) = self.paused.edit(id_of(key)) {
            wave.drop_fault();
        }
    }

    fn write(
        &mut self,
        key: ThreadKey,
        space: AddressSpace,
        address: u64,
        lane: usize,
        bytes: &[u8],
    ) -> bool {
        if key.is_host() {
            return space == AddressSpace::DEFAULT && self.write_from_host(key, address, bytes);
        }
        wave::write(&mut self.paused, id_of(key), (space, address), lane, bytes).is_some()
    }

    fn set_register(
        &mut self,
        key: ThreadKey,
        register: Register,
        lane: usize,
        value: u64,
    ) -> bool {
        if key.is_host() {
            return self.tracer.set_register(key, register, value);
        }
        wave::set_register(&mut self.paused, id_of(key), register, lane, value).is_some()
    }
}
