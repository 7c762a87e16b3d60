//! Reading the save area of a queue that has just been suspended.
//!
//! Waves come there in any order. Each keeps the id that we gave it in two of its trap temporaries.

use std::collections::BTreeMap;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use wavebreak_kfd::queue::SaveAreaHeader;
use wavebreak_kfd::save_area::{self, Controls, Position, Register};
use wavebreak_kfd::topology::debug_property::DISPATCH_INFO_ALWAYS_VALID;
use wavebreak_object::KernelDescriptor;

use super::{Event, Process};
use crate::wave::{Presence, Record, Saved, Treatment, code_at};
use crate::{
    Agent, DispatchId, Error, Group, GroupId, Queue, QueueId, Result, StopReasons, WaveId,
    WaveState,
};

/// The part of the runtime's `amd_queue_t` that starts at the read pointer.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct ScratchFields {
    before: [u32; 3],
    tmpring_size: u32,
    descriptor: [u32; 4],
    base: u64,
    /// Of one chiplet's part.
    size: u64,
}

struct Found {
    saved: Saved,
    scratch: Range<u64>,
}

impl ScratchFields {
    fn part_of(&self, saved: &Saved, agent: &Agent, chiplet: u32) -> Option<Range<u64>> {
        let offsets = saved.layout.scratch?.offsets(
            saved.target(),
            self.tmpring_size,
            agent.shader_engines(),
        )?;
        let start = match saved.target().has_architected_scratch() {
            true => saved.get(Register::FlatScratch)?,
            false => {
                let base = self.base.checked_add(self.size.checked_mul(chiplet.into())?)?;
                base.checked_add(offsets.start)?
            }
        };
        Some(start..start.checked_add(offsets.end - offsets.start)?)
    }
}

impl Process {
    fn read_save_area(&self, queue: &Queue) -> Result<Vec<Found>> {
        let (memory, entry, mut found) = (&*self.memory, &queue.entry, Vec::new());
        let Some(agent) = self.agent(queue.agent) else { return Ok(found) };
        let fields = memory.read_pod::<ScratchFields>(entry.read_pointer_address).ok();
        let has_positions =
            self.runtime.ttmp_setup != 0 || agent.has_property(DISPATCH_INFO_ALWAYS_VALID);
        for chiplet in 0..agent.chiplets() {
            let offset = u64::from(chiplet) * u64::from(entry.save_area_size);
            let area = entry.save_area_address.wrapping_add(offset);
            let header: SaveAreaHeader = memory.read_pod(area)?;
            let read = |address, out: &mut [u8]| memory.read_all(address, out).is_ok();
            let layouts = save_area::decode(queue.target, area, &header, read)
                .map_err(|cause| Error::DamagedSaveArea { queue: entry.id, cause })?;
            for layout in layouts {
                let mut saved = Saved::load(memory, layout)?;
                if !has_positions {
                    saved.controls.forget_position();
                }
                let scratch = fields.and_then(|fields| fields.part_of(&saved, agent, chiplet));
                found.push(Found { saved, scratch: scratch.unwrap_or_default() });
            }
        }
        Ok(found)
    }

    pub(super) fn scan(&mut self, queue: QueueId) -> Result<()> {
        let found = self.read_save_area(&self.queues[&queue])?;
        let pointers = self.queues[&queue].read_and_written(&*self.memory).ok();
        let mut old: BTreeMap<_, _> =
            self.waves.extract_if(.., |_, it| it.queue == queue).collect();
        let mut old_groups: BTreeMap<_, _> =
            self.groups.extract_if(.., |_, it| it.queue == queue).collect();
        let known = |old: &BTreeMap<WaveId, Record>, saved: &Saved| {
            let id = WaveId(saved.controls.debuggers_id());
            // A new wave may have been left the id of the one whose place it has taken.
            let is_same =
                |old: &&Record| old.saved.controls.position() == saved.controls.position();
            old.get(&id).filter(is_same).map(|old| (id, old.group))
        };
        let mut found = found.into_iter().peekable();
        while let Some(first) = found.next() {
            let mut members = vec![first];
            members.extend(std::iter::from_fn(|| {
                found.next_if(|it| !it.saved.layout.is_first_in_group)
            }));
            let leader = &members[0].saved;
            let group = members.iter().find_map(|member| known(&old, &member.saved));
            let group = match group.and_then(|(_, group)| old_groups.remove(&group)) {
                Some(group) => group,
                None => self.new_group(queue, leader.controls.position(), pointers),
            };
            let (id, lds) = (group.id, leader.layout.lds().unwrap_or_default());
            self.groups.insert(id, Group { lds, ..group });
            for Found { saved, scratch } in members {
                let wave = match known(&old, &saved).and_then(|(id, _)| old.remove(&id)) {
                    Some(old) => Record { saved, group: id, ..old },
                    None => self.new_wave(queue, id, saved),
                };
                let wave = self.note_state(Record { scratch, ..wave });
                self.waves.insert(wave.id, wave);
            }
        }
        old.into_values().for_each(|wave| self.wave_ended(wave));
        let read = pointers.map_or(u64::MAX, |[read, _]| read);
        self.dispatches.retain(|id, dispatch| {
            dispatch.queue != queue
                || dispatch.packet_index >= read
                || self.groups.values().any(|group| group.dispatch == Some(*id))
        });
        Ok(())
    }

    fn new_group(
        &mut self,
        queue: QueueId,
        position: Option<Position>,
        pointers: Option<[u64; 2]>,
    ) -> Group {
        let dispatch = position.zip(pointers).and_then(|(position, pointers)| {
            let index =
                self.queues[&queue].index_of_packet(position.packet_slot.into(), pointers)?;
            self.dispatch_of(queue, index)
        });
        let position = position.map(|position| position.group);
        Group { id: self.numbering.group(), queue, dispatch, position, lds: 0..0 }
    }

    fn dispatch_of(&mut self, queue: QueueId, index: u64) -> Option<DispatchId> {
        let known = self.dispatches().find(|it| (it.queue, it.packet_index) == (queue, index));
        if let Some(known) = known {
            return Some(known.id);
        }
        let next_id = || self.numbering.dispatch();
        let dispatch = self.queues[&queue].read_dispatch(&*self.memory, index, next_id).ok()?;
        Some(self.dispatches.entry(dispatch.id).or_insert(dispatch).id)
    }

    fn new_wave(&self, queue: QueueId, group: GroupId, saved: Saved) -> Record {
        let mut wave = Record::new(self.numbering.wave(), (queue, group), saved);
        let controls = &mut wave.saved.controls;
        controls.set_debuggers_id(wave.id.0);
        let entry =
            self.groups[&group].dispatch.and_then(|id| self.dispatch(id)).map(|it| it.entry);
        let distance = entry.map(|entry| controls.pc().wrapping_sub(entry));
        let is_at_start = matches!(distance, Some(0 | KernelDescriptor::PRELOAD_HEADER_BYTES));
        if controls.is_halted() && !controls.is_stopped() && is_at_start {
            match self.creates_waves && self.is_live() {
                true => controls.set_halted(false),
                false => wave.presence = Presence::HeldAtLaunch,
            }
        }
        wave
    }

    /// Finds out whether a wave that was let run has been stopped by the trap handler.
    fn note_state(&mut self, mut wave: Record) -> Record {
        let has_trapped = wave.saved.controls.is_stopped();
        if wave.state == WaveState::Stopped || !has_trapped && self.is_live() {
            return wave;
        }
        let mut reasons = StopReasons::of(&wave.saved.controls);
        if !has_trapped {
            reasons = StopReasons::empty();
        } else if wave.state == WaveState::Stepping
            && !Controls::reports_single_steps(wave.saved.target())
        {
            let (saved, pc) = (&wave.saved, wave.saved.pc());
            let goes_on = || {
                let instruction = saved.decode(&code_at(&*self.memory, wave.saved.pc()));
                instruction.is_some_and(|it| saved.treatment(&it, pc) == Treatment::Movable)
            };
            // Being saved also takes a stepping wave through the trap handler.
            if pc == wave.stepped_from && reasons.is_empty() && goes_on() {
                wave.saved.let_go(true);
                return wave;
            } else if pc != wave.stepped_from || reasons.is_empty() {
                reasons |= StopReasons::SINGLE_STEP;
            }
        }
        self.note_stop(&mut wave, reasons);
        wave
    }

    /// A stop for no reason, such as an earlier debugger's, makes no event.
    pub(super) fn note_stop(&mut self, wave: &mut Record, reasons: StopReasons) {
        let before = std::mem::replace(&mut wave.state, WaveState::Stopped);
        wave.stop_reasons = reasons;
        if wave.is_visible() && !reasons.is_empty() {
            wave.unannounced = Some(before);
            self.announce(Event::WaveStopped(wave.id));
        }
    }

    pub(super) fn wave_ended(&mut self, mut wave: Record) {
        self.leave_displaced_step(&mut wave);
        if wave.state == WaveState::Stepping {
            self.announce(Event::CommandTerminated(wave.id));
        }
    }
}
