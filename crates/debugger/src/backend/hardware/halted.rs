//! The debugger's hold on GPUs that are halted.

use std::sync::Arc;

use parking_lot::{RwLock, RwLockReadGuard};
use wavebreak_hardware::{self as hardware, Process, WaveId};
use wavebreak_symbols::location::{AddressSpace, Register};

use super::debuggee::FaultState;
use super::session::Session;
use super::sources::Sources;
use super::wave::{WaveThread, has_lanes, overshoot, saved_register, saved_space};
use crate::backend::host::Tracer;
use crate::backend::{Breakpoints, Dump, Halted, Stepped, Thread, ThreadKey};
use crate::registers;

pub(super) struct HaltedGpus<'a> {
    pub session: &'a RwLock<Session>,
    pub tracer: &'a Tracer,
    pub sources: &'a Sources,
    /// How many the tracer had sent when the GPUs were halted.
    pub host_reports: u64,
}

fn set_register(
    process: &mut Process,
    id: WaveId,
    register: Register,
    lane: usize,
    value: u64,
) -> Option<()> {
    let wave = process.wave(id).ok()?;
    let written = match register {
        registers::PC => {
            let pc = value.wrapping_add(overshoot(wave));
            process.write_register(id, hardware::Register::Pc, 0, &pc.to_le_bytes())
        }
        registers::SCC => process.set_scc(id, value & 1 != 0),
        // It only reports the rest of the wave's state.
        registers::STATUS => return None,
        _ => {
            let (saved, offset) = saved_register(wave, register)?;
            let offset = if has_lanes(saved) { 4 * lane } else { offset };
            process.write_register(id, saved, offset, &(value as u32).to_le_bytes())
        }
    };
    written.ok()
}

impl Halted for HaltedGpus<'_> {
    fn threads(&self) -> Vec<ThreadKey> {
        let mut keys = self.tracer.threads();
        let session = self.session.read_recursive();
        keys.extend(session.debuggees.values().flat_map(|debuggee| debuggee.waves.keys()));
        keys.sort();
        keys
    }

    fn thread(&self, key: ThreadKey) -> Option<Box<dyn Thread + '_>> {
        if key.is_host() {
            return self.tracer.thread(key);
        }
        let session = self.session.read_recursive();
        let (id, side) = session.owner_of(key).map(|it| (it.waves[&key].id, it.key))?;
        let process = RwLockReadGuard::try_map(session, |it| Some(&it.owner_of(key)?.process));
        Some(Box::new(WaveThread::new(process.ok()?, id, side)?))
    }

    fn step(&mut self, key: ThreadKey) -> Stepped {
        if key.is_host() {
            return self.tracer.step(key);
        }
        let stepped = self.session.write().with_owner_of(key, |it, context| it.step(key, context));
        stepped.unwrap_or(Stepped::Ended)
    }

    fn run(&mut self, key: ThreadKey, instructions: &mut i64) -> Stepped {
        let mut session = self.session.write();
        session
            .with_owner_of(key, |it, context| it.run(key, instructions, context))
            .unwrap_or(Stepped::Ended)
    }

    fn pass_breakpoint(&mut self, key: ThreadKey) {
        self.tracer.pass_breakpoint(key);
        self.session.write().debuggees.values_mut().for_each(|it| it.pass_breakpoint(key));
    }

    fn set_breakpoints(&mut self, breakpoints: Arc<dyn Breakpoints>) {
        self.tracer.set_breakpoints(breakpoints.clone());
        let mut session = self.session.write();
        session.context.breakpoints = Some(breakpoints);
        session.for_each(|debuggee, context| {
            debuggee.waves.values_mut().for_each(|wave| wave.is_due = false);
            debuggee.plant(context);
            debuggee.watch(context)
        });
    }

    fn resume(self: Box<Self>) {
        if self.session.write().resume() {
            self.tracer.resume(None, self.host_reports);
        }
    }

    fn resume_only(self: Box<Self>, key: ThreadKey) {
        let mut session = self.session.write();
        // The thread may make a queue, which begins unsuspended.
        session.for_each(|debuggee, _| debuggee.process.set_wave_creation(false));
        session.listen(None);
        self.tracer.resume(Some(key), self.host_reports);
    }

    fn dump(&mut self, key: ThreadKey) -> crate::error::Result<Dump> {
        self.dump_process_of(key)
    }

    fn drop_fault(&mut self, key: ThreadKey) {
        for debuggee in self.session.write().debuggees.values_mut() {
            debuggee.change(key, |wave| wave.fault = wave.fault.and(Some(FaultState::Dropped)));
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
            return space == AddressSpace::DEFAULT && self.tracer.write(key, address, bytes);
        }
        let session = self.session.read_recursive();
        let Some(thread) = session.owner_of(key).and_then(|owner| owner.thread(key)) else {
            return false;
        };
        // Nothing changes unless all of it exists.
        thread.read(space, address, lane, &mut bytes.to_vec())
            && saved_space(space).is_some_and(|space| {
                thread
                    .saved()
                    .write(space, address, Some(lane), bytes)
                    .is_ok_and(|it| it == bytes.len())
            })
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
        let set = self.session.write().with_owner_of(key, |it, _| {
            Ok(set_register(&mut it.process, it.waves[&key].id, register, lane, value))
        });
        set.flatten().is_some()
    }
}
