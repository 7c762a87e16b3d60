//! Writes a queue's waves to its context save area, and reads them back.

use std::ops::Range;

use wavebreak_isa::sreg;
use wavebreak_kfd::save_area::{Causes, Controls, Record, Register, ScratchSlot, Shape, Stack};

use super::state;
use crate::wave::Group;
use crate::wave::layout::Layout;
use crate::{AddressSpace, Dispatch, MemoryFault, WaveId, WaveState, WaveView};

/// The ordinary scalars and those that follow them up to VCC lie in a record as they do in a wave.
const SAVED_SCALARS: usize = sreg::TTMP0 as usize;

/// Where the runtime has made room for a queue's waves.
#[derive(Clone, Copy, Debug, Default)]
pub struct SaveArea {
    pub address: u64,
    pub size: u32,
    /// How much of it is for the header and the control stack.
    pub stack_size: u32,
}

impl SaveArea {
    pub fn wave_bytes(&self) -> u32 {
        self.size.saturating_sub(self.stack_size)
    }
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum SaveError {
    #[error("the queue's context save area is too small")]
    TooSmall,
    #[error("the queue's context save area cannot be used: {0}")]
    Memory(#[from] MemoryFault),
}

/// Where each wave was put, in the order of their ids.
#[derive(Debug, Default)]
pub struct SavedWaves(Vec<(WaveId, Record)>);

pub(crate) fn shape(dispatch: &Dispatch) -> Shape {
    let layout = Layout::new(dispatch.target, &dispatch.launch.descriptor);
    let lds_bytes = dispatch.launch.group_segment_size;
    Shape::holding(dispatch.target, dispatch.wave_size, layout.register_counts(), lds_bytes)
}

/// Changes no wave. One that has faulted is written as the trap handler would have left it.
pub(crate) fn save(
    mut waves: Vec<WaveView>,
    space: &AddressSpace,
    area: SaveArea,
) -> Result<SavedWaves, SaveError> {
    waves.retain(|wave| *wave.state() != WaveState::Ended);
    waves.sort_by_key(WaveView::id);
    let mut records = Vec::new();
    for group in waves.chunk_by(|a, b| a.id().group == b.id().group) {
        let dispatch = group[0].dispatch;
        let (shape, first_slot) =
            (shape(dispatch), group[0].group.slot * dispatch.waves_per_group());
        records.extend(group.iter().enumerate().map(|(place, wave)| {
            Record {
                shape,
                is_first_in_group: place == 0,
                is_last_in_group: place == group.len() - 1,
                scratch: Some(first_slot + wave.index_in_group())
                    .filter(|&slot| {
                        dispatch.launch.private_segment_size > 0 && slot < ScratchSlot::COUNT
                    })
                    .map(|slot| ScratchSlot { shader_engine: 0, slot }),
                start: 0,
            }
        }));
    }
    let extent = area.address..area.address.saturating_add(area.size.into());
    let stack = Stack::encode(&mut records, extent, area.stack_size).ok_or(SaveError::TooSmall)?;
    space.write_pod(area.address, &stack.extents)?;
    space.write(stack.address, bytemuck::cast_slice(&stack.words))?;
    for (&wave, record) in waves.iter().zip(&records) {
        let controls = match wave.state() {
            WaveState::Faulted(_) => {
                state::trap(wave, &space.trap_settings(wave.dispatch.launch.gpu)).controls
            }
            _ => state::capture(wave),
        };
        space.write_pod(record.controls().start, &controls.words)?;
        let registers = &wave.group.waves[wave.index].registers;
        for (vector, place) in vectors(wave.layout, record) {
            space.write(place.start, bytemuck::cast_slice(registers.vector(vector)))?;
        }
        let scalars = &registers.scalars[..SAVED_SCALARS];
        space.write(scalars_address(record), bytemuck::cast_slice(scalars))?;
        if let Some(lds) = record.lds() {
            space.write(lds.start, &wave.lds()[..shared_lds(wave.group, &lds)])?;
        }
    }
    Ok(SavedWaves(waves.iter().map(WaveView::id).zip(records).collect()))
}

/// Gives a group's waves whatever a debugger has written to their records.
pub(crate) fn restore(
    saved: &SavedWaves,
    dispatch: &Dispatch,
    layout: &Layout,
    group: &mut Group,
) -> Result<(), MemoryFault> {
    let (space, key) = (&dispatch.launch.space, (dispatch.id, group.index));
    let first = saved.0.partition_point(|(id, _)| (id.dispatch, id.group) < key);
    for (id, record) in saved.0[first..].iter().take_while(|(id, _)| (id.dispatch, id.group) == key)
    {
        if let Some(lds) = record.lds() {
            let bytes = shared_lds(group, &lds);
            space.read(lds.start, &mut group.lds[..bytes])?;
        }
        let wave = &mut group.waves[id.index_in_group as usize];
        for (vector, place) in vectors(layout, record) {
            space.read(place.start, bytemuck::cast_slice_mut(wave.registers.vector_mut(vector)))?;
        }
        let scalars = &mut wave.registers.scalars[..SAVED_SCALARS];
        space.read(scalars_address(record), bytemuck::cast_slice_mut(scalars))?;
        let words = space.read_pod(record.controls().start)?;
        let controls = Controls::new(layout.target, layout.wave_size, words);
        // A wave that is taken from a barrier holds it up, and comes to it again when it goes on.
        let is_disturbed = controls.is_halted() || controls.pc() != wave.pc;
        if is_disturbed && wave.state != WaveState::Ended {
            wave.state = WaveState::Ready;
        }
        let state = state::load(wave, layout, controls);
        if is_disturbed {
            state.due -= Causes::SINGLE_STEP;
        }
    }
    Ok(())
}

fn vectors(
    layout: &Layout,
    record: &Record,
) -> impl Iterator<Item = (wavebreak_lanes::Vector, Range<u64>)> {
    let [vectors, accumulators] = layout.register_counts();
    let vectors = (0..vectors).map(|n| (layout.vector(n.into(), 1), Register::Vector(n)));
    let accumulators =
        (0..accumulators).map(|n| (layout.accumulator(n.into(), 1), Register::Accumulator(n)));
    vectors.chain(accumulators).filter_map(|(own, saved)| own.zip(record.place(saved)))
}

fn scalars_address(record: &Record) -> u64 {
    record.controls().start - 4 * u64::from(record.shape.scalar_places)
}

/// A group and its record round the size of LDS up in their own ways.
fn shared_lds(group: &Group, saved: &Range<u64>) -> usize {
    group.lds.len().min((saved.end - saved.start) as usize)
}
