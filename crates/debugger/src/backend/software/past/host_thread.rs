//! A host thread while the GPU is in the past. It is where it is now, but sees the GPU's memory as
//! it was then.

use wavebreak_gpu::record::Replay;
use wavebreak_symbols::lanes::{LaneMask, PerLane};
use wavebreak_symbols::location::{AddressSpace, Register};

use crate::backend::{HostIdentity, ProcessKey, Thread, ThreadKey, Wave};

pub(in crate::backend::software) struct HostInPast<'a> {
    thread: Box<dyn Thread + 'a>,
    /// The GPU's addresses in its process, then and now.
    past: Option<&'a wavebreak_gpu::AddressSpace>,
    present: Option<std::sync::Arc<wavebreak_gpu::AddressSpace>>,
}

impl<'a> HostInPast<'a> {
    pub fn new(
        thread: Box<dyn Thread + 'a>,
        replay: &'a Replay,
        present: Option<std::sync::Arc<wavebreak_gpu::AddressSpace>>,
    ) -> Self {
        let id = present.as_ref().map(|space| space.id());
        let past = replay.spaces().map(|space| &**space).find(|space| Some(space.id()) == id);
        Self { thread, past, present }
    }
}

impl Thread for HostInPast<'_> {
    fn key(&self) -> ThreadKey {
        self.thread.key()
    }

    fn host(&self) -> Option<HostIdentity> {
        self.thread.host()
    }

    fn wave(&self) -> Option<Wave> {
        None
    }

    fn process(&self) -> ProcessKey {
        self.thread.process()
    }

    fn register(&self, register: Register) -> Option<PerLane> {
        self.thread.register(register)
    }

    fn pc(&self) -> u64 {
        self.thread.pc()
    }

    fn thread_local_block(&self, load_bias: u64) -> Option<u64> {
        self.thread.thread_local_block(load_bias)
    }

    fn active_lanes(&self) -> LaneMask {
        self.thread.active_lanes()
    }

    fn aperture(&self, space: AddressSpace) -> Option<u64> {
        self.thread.aperture(space)
    }

    fn read(&self, space: AddressSpace, address: u64, lane: usize, out: &mut [u8]) -> bool {
        let first_byte = address..address.saturating_add(1);
        let holds = |gpu: &&wavebreak_gpu::AddressSpace| gpu.buffer_holding(&first_byte).is_some();
        match (self.past.filter(holds), self.present.as_deref().filter(holds)) {
            (Some(past), _) => past.read(address, out).is_ok(),
            // It had yet to be allocated.
            (None, Some(_)) => false,
            (None, None) => self.thread.read(space, address, lane, out),
        }
    }
}
