//! The AQL packet processor: dispatches, barriers and AMD's vendor packets, one after another.

use std::time::{Duration, Instant};

use bytemuck::cast;
use wavebreak_isa::Target;
use wavebreak_kfd::queue::DispatchPacket;
use wavebreak_kfd::queue::READ_POINTER_OFFSET;
use wavebreak_object::KernelDescriptor;

use super::packet::{self, Packet};
use super::scratch::{self, ScratchState};
use super::signal::Signal;
use super::{Awaited, Comparison, Condition, QueueActivity, QueueError, Ring, pm4};
use crate::dispatch::MAX_GROUP_ITEMS;
use crate::{Fault, Launch, Poll, Queue, Signalling, Standing, clock};

/// How long a packet must look complete before it runs without its doorbell. Of two threads that
/// ring out of order, polling may see only the lower index.
const DOORBELL_GRACE: Duration = Duration::from_millis(2);

pub struct AqlQueue {
    ring: Ring,
    target: Target,
    compute_units: u32,
    /// The index of the packet at the head.
    index: u64,
    /// Packets below this index have had their doorbell.
    rung: u64,
    unrung_since: Option<Instant>,
    /// The completion signal of the packet at the head, and when that packet was started.
    completion_signal: u64,
    start_time: u64,
    scratch: ScratchState,
    pm4: pm4::Position,
    failed: bool,
    signalling: Signalling,
}

impl AqlQueue {
    pub fn new(ring: Ring, target: Target, compute_units: u32) -> Self {
        Self {
            ring,
            target,
            compute_units,
            index: 0,
            rung: 0,
            unrung_since: None,
            completion_signal: 0,
            start_time: 0,
            scratch: ScratchState::default(),
            pm4: pm4::Position::default(),
            failed: false,
            signalling: Signalling::default(),
        }
    }

    fn head_address(&self) -> u64 {
        self.ring.address_of(self.index.wrapping_mul(packet::SIZE))
    }

    /// The packet at the head, once the program has finished writing it.
    fn head(&mut self) -> Result<Option<Packet>, QueueError> {
        let Some(doorbell) = self.ring.owner.doorbell() else { return Ok(None) };
        self.rung = self.rung.max(doorbell + 1);
        let header = self.ring.space.load_u32(self.head_address())?;
        if header as u8 == packet::INVALID {
            return Ok(None);
        }
        // Programs clear a slot before they fill it, which makes it look like a vendor packet.
        if self.index >= self.rung
            && (header as u8 == packet::VENDOR && header >> 16 == 0
                || self.unrung_since.get_or_insert_with(Instant::now).elapsed() < DOORBELL_GRACE)
        {
            return Ok(None);
        }
        Ok(Some(self.ring.space.read_pod(self.head_address())?))
    }

    fn advance(&mut self) -> Result<Poll, QueueError> {
        let Some(packet) = self.head()? else { return Ok(Poll::Idle) };
        self.completion_signal = packet.completion_signal;
        self.start_time = clock::nanoseconds();
        if self.unmet_conditions(packet)?.is_empty() {
            match (packet.kind, packet.vendor_format) {
                (packet::DISPATCH, _) => return self.dispatch(cast(packet)),
                (packet::BARRIER_AND | packet::BARRIER_OR, _) => {
                    self.signalling.note_wait(cast::<_, packet::Barrier>(packet).signals);
                }
                (packet::VENDOR, packet::BARRIER_VALUE) => {
                    let signal = cast::<_, packet::BarrierValue>(packet).signal;
                    self.signalling.note_wait([signal, 0, 0, 0, 0]);
                }
                (packet::VENDOR, packet::PM4_BUFFER) => {
                    if !self.pm4.run(&self.ring, cast(packet))? {
                        return Ok(Poll::Progress);
                    }
                }
                (packet::VENDOR, format) => return Err(QueueError::VendorFormat(format)),
                (kind, _) => return Err(QueueError::PacketType(kind)),
            }
            return self.retire();
        }
        Ok(Poll::Idle)
    }

    fn dispatch(&mut self, packet: DispatchPacket) -> Result<Poll, QueueError> {
        let dimensions = packet.setup & 3;
        if dimensions == 0 {
            return Err(QueueError::Dimensions(dimensions));
        }
        let (mut grid, mut group_size) = (packet.grid, packet.group_size);
        for unused in usize::from(dimensions)..3 {
            grid[unused] = grid[unused].max(1);
            group_size[unused] = group_size[unused].max(1);
        }
        let work_items = group_size.iter().copied().map(u64::from).product();
        if !(1..=MAX_GROUP_ITEMS).contains(&work_items) {
            return Err(QueueError::GroupSize(work_items));
        }
        if packet.group_segment_size > self.target.lds_bytes() {
            return Err(QueueError::GroupSegmentSize(
                packet.group_segment_size,
                self.target.lds_bytes(),
            ));
        }
        let kernel_object = packet.kernel_object;
        if kernel_object == 0 || !kernel_object.is_multiple_of(KernelDescriptor::SIZE as u64) {
            return Err(QueueError::KernelObject(kernel_object));
        }
        if grid.contains(&0) {
            return self.retire();
        }
        let descriptor: KernelDescriptor = self.ring.space.read_pod(kernel_object)?;
        let wave_size = descriptor.wave_size(self.target);
        let private_segment_size = packet.private_segment_size;
        let Some(scratch) =
            self.scratch.acquire(&self.ring, self.target, wave_size, private_segment_size)?
        else {
            return Ok(Poll::Idle);
        };
        let launch = Launch {
            space: self.ring.space.clone(),
            gpu: self.ring.gpu,
            compute_units: self.compute_units,
            interrupts: self.ring.owner.clone(),
            packet_address: self.head_address(),
            packet_index: self.index,
            packet_slot: ((self.head_address() - self.ring.address) / packet::SIZE) as u32,
            queue_address: self.ring.read_pointer_address.wrapping_sub(READ_POINTER_OFFSET),
            kernel_object,
            descriptor,
            kernarg_address: packet.kernarg_address,
            grid,
            group_size,
            group_segment_size: packet.group_segment_size,
            private_segment_size,
            scratch,
            save_area: self.ring.save_area,
        };
        self.ring.owner.launching(&launch);
        Ok(Poll::Launch(launch))
    }

    /// What keeps a barrier packet from completing.
    fn unmet_conditions(&self, packet: Packet) -> Result<Vec<Condition>, QueueError> {
        match (packet.kind, packet.vendor_format) {
            (packet::BARRIER_AND | packet::BARRIER_OR, _) => self.barrier(packet),
            (packet::VENDOR, packet::BARRIER_VALUE) => self.barrier_value(cast(packet)),
            (packet::VENDOR, packet::PM4_BUFFER) => {
                self.pm4.unmet_conditions(&self.ring, cast(packet))
            }
            _ => Ok(Vec::new()),
        }
    }

    fn barrier(&self, packet: Packet) -> Result<Vec<Condition>, QueueError> {
        let barrier: packet::Barrier = cast(packet);
        let mut unmet = Vec::new();
        for handle in barrier.signals.into_iter().filter(|&handle| handle != 0) {
            let (awaited, comparison) = (Awaited::Signal(handle), Comparison::Equal);
            match Signal::new(&self.ring, handle).value()? {
                0 if packet.kind == packet::BARRIER_OR => return Ok(Vec::new()),
                0 => {}
                value => unmet.push(Condition { awaited, value, comparison, operand: 0 }),
            }
        }
        Ok(unmet)
    }

    fn barrier_value(&self, packet: packet::BarrierValue) -> Result<Vec<Condition>, QueueError> {
        if packet.signal == 0 {
            return Ok(Vec::new());
        }
        let condition = Condition {
            awaited: Awaited::Signal(packet.signal),
            value: Signal::new(&self.ring, packet.signal).value()? & packet.mask,
            comparison: Comparison::from_hsa(packet.condition)
                .ok_or(QueueError::Condition(packet.condition))?,
            operand: packet.value,
        };
        Ok(condition.if_unmet())
    }

    fn head_activity(&mut self) -> Result<QueueActivity, QueueError> {
        let Some(packet) = self.head()? else { return Ok(QueueActivity::Empty) };
        if packet.kind == packet::DISPATCH && scratch::is_awaited(&self.ring)? {
            return Ok(QueueActivity::AwaitingScratch);
        }
        Ok(QueueActivity::unless(self.unmet_conditions(packet)?, packet.kind != packet::BARRIER_OR))
    }

    /// Frees the slot at the head. Its signal goes last: a waiter may then destroy the queue.
    fn retire(&mut self) -> Result<Poll, QueueError> {
        self.ring.space.store_u32(self.head_address(), packet::INVALID.into())?;
        self.index += 1;
        self.unrung_since = None;
        self.ring.space.store_u64(self.ring.read_pointer_address, self.index)?;
        self.scratch.release(&self.ring)?;
        if self.completion_signal != 0 {
            self.signalling.note_completion(self.completion_signal);
            Signal::new(&self.ring, self.completion_signal)
                .complete(self.start_time, clock::nanoseconds())?;
        }
        Ok(Poll::Progress)
    }

    fn fail(&mut self, error: QueueError) -> Poll {
        self.failed = true;
        self.ring.owner.failed(error);
        Poll::Idle
    }
}

impl Queue for AqlQueue {
    fn poll(&mut self) -> Poll {
        if self.ring.stopped(self.failed).is_some() {
            return Poll::Idle;
        }
        self.advance().unwrap_or_else(|error| self.fail(error))
    }

    fn space(&self) -> &std::sync::Arc<crate::AddressSpace> {
        &self.ring.space
    }

    fn activity(&mut self) -> QueueActivity {
        let stopped = self.ring.stopped(self.failed);
        stopped.or_else(|| self.head_activity().ok()).unwrap_or(QueueActivity::Failed)
    }

    fn standing(&self) -> Option<Standing> {
        let submitted = self.ring.owner.doorbell().map_or(0, |last| last.saturating_add(1));
        let Self { index: head, signalling, .. } = *self;
        Some(Standing { space: self.ring.space.id(), head, submitted, signalling })
    }

    fn dispatch_ended(&mut self, outcome: Result<(), &Fault>) {
        let result = match outcome {
            Ok(()) => self.retire(),
            Err(Fault::BadDispatch(reason)) => Err(QueueError::Dispatch(reason.clone())),
            Err(fault) => Err(QueueError::Wave(fault.clone())),
        };
        if let Err(error) = result {
            self.fail(error);
        }
    }
}
