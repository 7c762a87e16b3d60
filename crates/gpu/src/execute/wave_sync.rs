//! Global wave sync: the counters with which waves of different work-groups wait for each other.

use parking_lot::Mutex;
use wavebreak_isa::sreg;
use wavebreak_lanes::{ActiveLanes, Vector};

use super::{Machine, POLLS_PER_TURN};
use crate::wave::layout::SYNC_TICKET;
use crate::{Event, MAX_GPUS};

/// How many a process has on each GPU.
pub const SYNC_RESOURCES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SyncFunction {
    Init,
    /// The value is one less than the number of waves that meet next time.
    Barrier,
    ReleaseOne,
    ReleaseMany,
    ReleaseWaiting,
    Acquire,
}

/// A wave that has to wait is left with a ticket, and runs the instruction again.
#[derive(Debug)]
pub struct WaveSync {
    pub function: SyncFunction,
    /// Added to a field of M0, it chooses the resource.
    pub offset: u32,
    /// Only the first active lane counts.
    pub value: Vector,
}

#[derive(Debug)]
pub(crate) struct SyncResources(Mutex<[[Resource; SYNC_RESOURCES]; MAX_GPUS]>);

#[derive(Clone, Copy, Debug)]
struct Resource {
    counter: u32,
    /// What the waves that are waiting hold. It is never zero.
    ticket: u32,
}

impl Default for SyncResources {
    fn default() -> Self {
        Self(Mutex::new([[Resource { counter: 0, ticket: 1 }; SYNC_RESOURCES]; MAX_GPUS]))
    }
}

impl Resource {
    /// Gives the wave's new ticket, which is zero if it may go on.
    fn apply(&mut self, function: SyncFunction, value: u32, held: u32) -> u32 {
        use SyncFunction::*;
        let (counter, releases, waits) = match (function, self.counter) {
            _ if held != 0 && held != self.ticket => return 0,
            (Barrier, _) if held != 0 => return held,
            (Init, _) | (Barrier, 0) => (value, true, false),
            (Barrier, counter) => (counter - 1, false, true),
            (ReleaseOne, counter) => (counter.wrapping_add(1), false, false),
            (ReleaseMany, counter) => (counter.wrapping_add(value), false, false),
            (ReleaseWaiting, counter) => (counter, true, false),
            (Acquire, counter) => (counter.saturating_sub(1), false, counter == 0),
        };
        *self = Self { counter, ticket: self.ticket.wrapping_add(releases.into()).max(1) };
        if waits { self.ticket } else { 0 }
    }
}

impl Machine<'_> {
    pub(super) fn wave_sync(&mut self, op: &WaveSync) {
        let (exec, registers) = (self.exec(), &mut self.wave.registers);
        let value = registers.vector(op.value)[ActiveLanes(exec).next().unwrap_or(0)];
        let number = ((registers.scalars[usize::from(sreg::M0)] >> 16) + op.offset) as usize;
        let ticket = &mut registers.scalars[usize::from(SYNC_TICKET)];
        let opens = *ticket == 0;
        let (resources, gpu) = (&self.around.space.sync_resources.0, usize::from(self.around.gpu));
        let live =
            || resources.lock()[gpu][number % SYNC_RESOURCES].apply(op.function, value, *ticket);
        *ticket = self.around.outside.input(|| live().into()) as u32;
        if *ticket != 0 {
            self.around.polls += POLLS_PER_TURN;
        } else if let Some(inspector) =
            self.inspector.as_mut().filter(|_| op.function == SyncFunction::Barrier)
        {
            inspector.inspect(self.wave.pc, Event::GridBarrier { opens });
        }
    }
}
