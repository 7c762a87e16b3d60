//! Finds out what an expression depends on, by noting what its evaluation asks of a thread.

use std::cell::RefCell;
use std::ops::Range;

use wavebreak_symbols::amdgpu::space;
use wavebreak_symbols::lanes::{LaneMask, PerLane};
use wavebreak_symbols::location::{AddressSpace, Register};

use crate::backend::{Departure, Memory, ProcessKey, Thread, ThreadKey, Wave};

/// Some bytes, named so that every thread means the same by them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Region {
    pub memory: Memory,
    pub range: Range<u64>,
}

impl Region {
    /// The bytes that a lane reaches at an address.
    pub fn of(
        thread: &dyn Thread,
        lane: usize,
        (space, address): (AddressSpace, u64),
        size: u64,
    ) -> Option<Self> {
        let within = |inner| {
            let offset = address.checked_sub(thread.aperture(inner)?)?;
            (space == AddressSpace::DEFAULT && offset >> 32 == 0).then_some((inner, offset))
        };
        let inner = [space::LOCAL, space::PRIVATE_LANE].into_iter().find_map(within);
        let (space, start) = inner.unwrap_or((space, address));
        let memory = match space {
            AddressSpace::DEFAULT => Memory::Global,
            space::PRIVATE_LANE => Memory::Private { thread: thread.key(), lane },
            space::LOCAL => {
                let Wave { dispatch, group, .. } = thread.wave()?;
                Memory::Local { dispatch, group }
            }
            _ => return None,
        };
        Some(Self { memory, range: start..start.checked_add(size)? })
    }

    pub fn read(&self, thread: &dyn Thread) -> Option<Vec<u8>> {
        let (space, lane) = self.seen_from(thread)?;
        let mut bytes = vec![0; (self.range.end - self.range.start) as usize];
        thread.read(space, self.range.start, lane, &mut bytes).then_some(bytes)
    }

    /// The space and lane in which a thread finds it, if it can.
    pub fn seen_from(&self, thread: &dyn Thread) -> Option<(AddressSpace, usize)> {
        match self.memory {
            Memory::Global => Some((AddressSpace::DEFAULT, 0)),
            Memory::Private { thread: owner, lane } => {
                (owner == thread.key()).then_some((space::PRIVATE_LANE, lane))
            }
            Memory::Local { dispatch, group } => (thread.wave())
                .filter(|wave| (wave.dispatch, wave.group) == (dispatch, group))
                .map(|_| (space::LOCAL, 0)),
        }
    }
}

#[derive(Default)]
pub(super) struct Trace {
    pub regions: Vec<Region>,
    pub used_registers: bool,
    /// Whether it asked where the wave stands in its dispatch, or for a thread's own storage.
    pub used_position: bool,
}

pub(super) struct Tracer<'a> {
    thread: &'a dyn Thread,
    pub trace: RefCell<Trace>,
}

impl<'a> Tracer<'a> {
    pub fn new(thread: &'a dyn Thread) -> Self {
        Self { thread, trace: RefCell::default() }
    }

    pub fn inner(&self) -> &'a dyn Thread {
        self.thread
    }
}

impl Thread for Tracer<'_> {
    fn key(&self) -> ThreadKey {
        self.thread.key()
    }

    fn process(&self) -> ProcessKey {
        self.thread.process()
    }

    fn pc(&self) -> u64 {
        self.thread.pc()
    }

    fn active_lanes(&self) -> LaneMask {
        self.thread.active_lanes()
    }

    fn left_off(&self, lane: usize) -> Option<Departure> {
        self.thread.left_off(lane)
    }

    fn register(&self, register: Register) -> Option<PerLane> {
        self.trace.borrow_mut().used_registers = true;
        self.thread.register(register)
    }

    fn wave(&self) -> Option<Wave> {
        let wave = self.thread.wave();
        self.trace.borrow_mut().used_position |= wave.is_some();
        wave
    }

    fn thread_local_block(&self, load_bias: u64) -> Option<u64> {
        self.trace.borrow_mut().used_position = true;
        self.thread.thread_local_block(load_bias)
    }

    fn aperture(&self, space: AddressSpace) -> Option<u64> {
        self.thread.aperture(space)
    }

    fn read(&self, space: AddressSpace, address: u64, lane: usize, out: &mut [u8]) -> bool {
        let region = Region::of(self.thread, lane, (space, address), out.len() as u64);
        self.trace.borrow_mut().regions.extend(region);
        self.thread.read(space, address, lane, out)
    }
}
