//! How a checker follows every access and every synchronisation, from within compiled code.

use parking_lot::MutexGuard;
use wavebreak_lanes::{Registers, Vector};

use crate::{Dispatch, DmaCopy, Observer, QueueId, SpaceId, Verdict, WaveView};

/// Unless it excuses a fault, waves run the same with it and without it. It must not call back into
/// the GPU.
pub trait Inspector: Send {
    /// Comes with all queues, before they are polled and after each packet that one takes.
    fn survey(&mut self, queues: &[(QueueId, Standing)]);
    fn dispatch_started(&mut self, dispatch: &Dispatch);
    fn dispatch_ended(&mut self, dispatch: &Dispatch);
    fn copied(&mut self, queue: QueueId, copy: &DmaCopy) -> Verdict;

    /// Whether to be told what this wave does in the turn that it is about to have.
    fn follows(&mut self, wave: WaveView) -> bool;
    /// Comes once, before the instruction at `pc` runs. True asks for [`Self::report`].
    fn inspect(&mut self, pc: u64, event: Event) -> bool;
    /// The access of these lanes has faulted. True has the wave go on without them: they load zero.
    fn excuses(&mut self, pc: u64, lanes: u64) -> bool;
    /// The wave is still before that instruction.
    fn report(&mut self, wave: WaveView) -> Verdict;
}

/// The observer's inspector, if it follows the wave.
pub(crate) fn following<'a>(
    observer: &'a dyn Observer,
    wave: WaveView,
) -> Option<MutexGuard<'a, dyn Inspector + 'static>> {
    let mut inspector = observer.inspector()?.lock();
    inspector.follows(wave).then_some(inspector)
}

pub(crate) fn report(observer: &dyn Observer, wave: WaveView) -> Verdict {
    observer.inspector().map_or(Verdict::Continue, |inspector| inspector.lock().report(wave))
}

/// How far a queue has come. Positions are in the queue's own units.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Standing {
    pub space: SpaceId,
    /// Of the oldest packet that is not done.
    pub head: u64,
    /// The program has submitted at least the packets before this position.
    pub submitted: u64,
    pub signalling: Signalling,
}

/// What a queue's packets have done with signals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Signalling {
    /// How many have waited, and the handles that the last of those named. Zero is none.
    pub waits: u64,
    pub awaited: [u64; 5],
    /// How many have changed a signal, and the last such handle.
    pub completions: u64,
    pub completed: u64,
}

impl Signalling {
    pub(crate) fn note_wait(&mut self, awaited: [u64; 5]) {
        if awaited != [0; 5] {
            (self.waits, self.awaited) = (self.waits + 1, awaited);
        }
    }

    pub(crate) fn note_completion(&mut self, handle: u64) {
        (self.completions, self.completed) = (self.completions + 1, handle);
    }
}

#[derive(Clone, Copy)]
pub enum Event<'a> {
    Access(&'a Touch<'a>),
    /// The wave reaches its work-group's barrier, with these lanes active.
    Barrier(u64),
    /// The wave has passed a barrier of the whole grid, which it opens if it is the last to come.
    GridBarrier {
        opens: bool,
    },
    /// Caches are written back or invalidated, for the whole GPU.
    Fence,
    /// The wave waits until its stores have reached memory.
    StoresDone,
    Call {
        returns_to: u64,
    },
    /// A return, a tail call or a far jump, to this address.
    Jump(u64),
    End,
}

/// What an access is for, as far as its instruction shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intent {
    Load,
    /// An atomic or volatile load.
    CoherentLoad,
    /// Atomic stores look no different.
    Store,
    /// An atomic that computes with the old value, such as an addition.
    Update {
        returns: bool,
    },
    /// A swap, or a bitwise atomic that returns the old value.
    Exchange,
    CompareAndSwap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Segment {
    Global,
    Lds,
    Private,
}

/// An access by some lanes of a wave, all to one segment.
pub struct Touch<'a> {
    pub intent: Intent,
    pub segment: Segment,
    /// Never empty. A scalar load counts as made by each active lane.
    pub lanes: u64,
    pub bytes: u32,
    pub is_scalar: bool,
    /// Whether `offsets` is known to be all zeros.
    pub is_uniform: bool,
    /// A lane's address is the sum of these. Outside global memory the sum wraps at 32 bits.
    pub base: u64,
    pub offsets: &'a [u32],
    /// The first vector register that is loaded or stored.
    pub register: Vector,
    pub registers: &'a Registers,
    pub lds: &'a [u8],
}

impl Touch<'_> {
    #[inline]
    pub fn address(&self, lane: usize) -> u64 {
        self.at(self.offsets[lane])
    }

    /// The address that one of the `offsets` stands for.
    #[inline]
    pub fn at(&self, offset: u32) -> u64 {
        let address = self.base.wrapping_add(offset.into());
        if self.segment == Segment::Global { address } else { address & 0xffff_ffff }
    }

    /// One byte of what a lane is about to store, or of its atomic's operand.
    pub fn stored_byte(&self, lane: usize, byte: usize) -> u8 {
        self.registers.vector(self.register.plus(byte as u16 / 4))[lane].to_le_bytes()[byte % 4]
    }
}
