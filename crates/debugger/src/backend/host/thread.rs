//! A stopped host thread, as the rest of the debugger sees it.

use std::sync::Arc;

use wavebreak_symbols::lanes::{LaneMask, PerLane};
use wavebreak_symbols::location::{AddressSpace, Register};

use super::Tracer;
use super::ptrace::Tid;
use super::readable::Readable;
use super::registers::Registers;
use super::tracees::Space;
use crate::backend::{Call, CallFailure, HostIdentity, ProcessKey, Thread, ThreadKey, Wave};

#[derive(Clone)]
pub(super) struct HostThread<'a> {
    pub key: ThreadKey,
    pub pid: Tid,
    pub tid: Tid,
    pub registers: Registers,
    pub space: Arc<Space>,
    /// None on the tracer's own thread, which cannot wait for itself.
    pub tracer: Option<&'a Tracer>,
}

pub(super) fn name_of(tid: Tid) -> String {
    let name = std::fs::read(format!("/proc/{tid}/comm")).unwrap_or_default();
    String::from_utf8_lossy(name.trim_ascii_end()).into()
}

impl Thread for HostThread<'_> {
    fn key(&self) -> ThreadKey {
        self.key
    }

    fn process(&self) -> ProcessKey {
        self.space.key
    }

    fn pc(&self) -> u64 {
        self.registers.pc()
    }

    fn active_lanes(&self) -> LaneMask {
        1
    }

    fn register(&self, register: Register) -> Option<PerLane> {
        self.registers.get(register).map(PerLane::Uniform)
    }

    fn wave(&self) -> Option<Wave> {
        None
    }

    fn host(&self) -> Option<HostIdentity> {
        Some(HostIdentity {
            pid: self.pid as u32,
            tid: self.tid as u32,
            pointer: self.registers.general.fs_base,
            name: name_of(self.tid),
        })
    }

    fn thread_local_block(&self, load_bias: u64) -> Option<u64> {
        self.space.loader.thread_block(
            &self.space.memory,
            self.registers.general.fs_base,
            load_bias,
        )
    }

    fn call(&self, call: Call) -> Result<Box<dyn Thread + '_>, CallFailure> {
        let registers = self.tracer.ok_or(CallFailure::Impossible)?.call(self.tid, call)?;
        Ok(Box::new(Self { registers, ..self.clone() }))
    }

    fn aperture(&self, _: AddressSpace) -> Option<u64> {
        None
    }

    fn read(&self, space: AddressSpace, address: u64, _: usize, out: &mut [u8]) -> bool {
        space == AddressSpace::DEFAULT && self.space.memory.read(address, out)
    }
}
