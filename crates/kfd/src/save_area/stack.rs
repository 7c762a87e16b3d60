//! The control stack, written and read.

use std::ops::Range;

use wavebreak_isa::{Family, Target, WaveSize};

use super::formats::stack_format;
use super::{Record, ScratchSlot, Shape};
use crate::queue::SaveAreaHeader;

/// The stack begins with commands for the packet processor, which say nothing of the waves.
const COMMAND_WORDS: usize = 2;
const IS_EVENT: u32 = 1 << 30;
const IS_STATE: u32 = 1 << 31;
/// Far more than the stack of the largest GPU.
const MAX_STACK_BYTES: u32 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the queue's context save area is corrupt: {0}")]
pub struct Corrupt(&'static str);

/// The records of the save area at `address`, which begins with `header`. `read` fills a buffer
/// from an address, and says whether it could. Each XCC of a GPU has a save area of its own.
pub fn decode(
    target: Target,
    address: u64,
    header: &SaveAreaHeader,
    read: impl FnOnce(u64, &mut [u8]) -> bool,
) -> Result<Vec<Record>, Corrupt> {
    let ensure = |condition, otherwise| if condition { Ok(()) } else { Err(Corrupt(otherwise)) };
    let stack_end = u64::from(header.control_stack_offset) + u64::from(header.control_stack_size);
    ensure(
        stack_end + u64::from(header.wave_state_size) == header.wave_state_offset.into()
            && header.control_stack_size.is_multiple_of(4)
            && header.control_stack_size <= MAX_STACK_BYTES
            && address.checked_add(header.wave_state_offset.into()).is_some(),
        "its header contradicts itself",
    )?;
    let mut words = vec![0u32; header.control_stack_size as usize / 4];
    let stack = address + u64::from(header.control_stack_offset);
    ensure(
        words.is_empty() || read(stack, bytemuck::cast_slice_mut(&mut words)),
        "its control stack cannot be read",
    )?;

    let format = stack_format(target);
    let (mut records, mut shape) = (Vec::<Record>::new(), None);
    let mut left = u64::from(header.wave_state_size);
    let mut words = words.into_iter().skip(COMMAND_WORDS);
    while let Some(word) = words.next() {
        if word & IS_EVENT != 0 {
            continue;
        }
        if word & IS_STATE != 0 {
            shape = decode_shape(target, word);
            words.by_ref().take(format.state_words - 1).for_each(drop);
            continue;
        }
        let mut record = Record {
            shape: shape.ok_or(Corrupt("a wave's registers are not described"))?,
            is_first_in_group: format.first_in_group.get(word) != 0,
            is_last_in_group: format.last_in_group.get(word) != 0,
            scratch: (format.has_scratch.get(word) != 0).then(|| ScratchSlot {
                shader_engine: format.shader_engine.get(word),
                slot: format.scratch_slot.get(word),
            }),
            start: 0,
        };
        let is_between_groups = records.last().is_none_or(|last| last.is_last_in_group);
        ensure(record.is_first_in_group || !is_between_groups, "a work-group has no first wave")?;
        let rest = left.checked_sub(record.bytes() + format.gap);
        left = rest.ok_or(Corrupt("it describes more waves than it holds"))?;
        record.start = address + stack_end + left;
        records.push(record);
    }
    ensure(left == 0, "it holds more than it describes")?;
    Ok(records)
}

fn decode_shape(target: Target, word: u32) -> Option<Shape> {
    let format = stack_format(target);
    let wave_size = if format.wave32.get(word) != 0 { WaveSize::W32 } else { WaveSize::W64 };
    let allocated =
        (format.vector_blocks.get(word) as u16 + 1) * Shape::vector_block(target, wave_size);
    let (vectors, accumulators) = if target.has_unified_registers() {
        let vectors = (format.accumulator_offset.get(word) as u16 + 1) * 4;
        (vectors, allocated.checked_sub(vectors)?)
    } else {
        (allocated, if target.has_agprs() { allocated } else { 0 })
    };
    Some(Shape {
        target,
        wave_size,
        // The count of blocks is one less than were allocated, but one holds the trap temporaries.
        scalar_places: match target.family() {
            Family::Gfx9 => format.scalar_blocks.get(word) as u16 * 16,
            _ => 128,
        },
        vectors,
        accumulators,
        shared_vectors: format.shared_vector_blocks.get(word) as u16 * 8,
        lds_bytes: format.lds_blocks.get(word) * format.lds_block_bytes,
    })
}

fn encode_shape(shape: &Shape) -> u32 {
    let format = stack_format(shape.target);
    let unified = if shape.target.has_unified_registers() { shape.accumulators } else { 0 };
    let blocks = (shape.vectors + unified) / Shape::vector_block(shape.target, shape.wave_size);
    IS_STATE
        | format.vector_blocks.holding(u32::from(blocks) - 1)
        | format.accumulator_offset.holding(u32::from(shape.vectors) / 4 - 1)
        | format.scalar_blocks.holding(u32::from(shape.scalar_places) / 16)
        | format.shared_vector_blocks.holding(u32::from(shape.shared_vectors) / 8)
        | format.lds_blocks.holding(shape.lds_bytes / format.lds_block_bytes)
        | format.wave32.holding((shape.wave_size == WaveSize::W32).into())
}

/// A control stack, with the header's account of it.
pub struct Stack {
    /// The first four fields of the header.
    pub extents: [u32; 4],
    pub address: u64,
    pub words: Vec<u32>,
}

impl Stack {
    /// How many waves of one kernel it can describe. None if it has no room at all.
    pub fn capacity(target: Target, stack_bytes: u32) -> Option<u32> {
        let before =
            size_of::<SaveAreaHeader>() / 4 + COMMAND_WORDS + stack_format(target).state_words;
        (stack_bytes / 4).checked_sub(before as u32)
    }

    /// Lays out the save area that takes up `area`, of which the first `stack_bytes` are for the
    /// header and the stack, and gives each record its start. None if they do not fit.
    pub fn encode(records: &mut [Record], area: Range<u64>, stack_bytes: u32) -> Option<Self> {
        let span = |record: &Record| record.bytes() + stack_format(record.shape.target).gap;
        let waves_bytes = u32::try_from(records.iter().map(span).sum::<u64>()).ok()?;
        let waves_end = stack_bytes.checked_add(waves_bytes)?;
        let mut start = area.start.checked_add(waves_end.into()).filter(|&end| end <= area.end)?;
        let mut words = vec![0; if records.is_empty() { 0 } else { COMMAND_WORDS }];
        let mut shape = None;
        for record in records {
            let format = stack_format(record.shape.target);
            if shape.replace(record.shape) != Some(record.shape) {
                words.push(encode_shape(&record.shape));
                words.extend(std::iter::repeat_n(IS_STATE, format.state_words - 1));
            }
            let scratch = record.scratch.map_or(0, |scratch| {
                format.has_scratch.holding(1)
                    | format.shader_engine.holding(scratch.shader_engine)
                    | format.scratch_slot.holding(scratch.slot)
            });
            words.push(
                scratch
                    | format.first_in_group.holding(record.is_first_in_group.into())
                    | format.last_in_group.holding(record.is_last_in_group.into()),
            );
            start -= span(record);
            record.start = start;
        }
        let used = 4 * words.len() as u32;
        let offset = stack_bytes.checked_sub(used)?;
        (offset as usize >= size_of::<SaveAreaHeader>()).then(|| Self {
            extents: [offset, used, waves_end, waves_bytes],
            address: area.start + u64::from(offset),
            words,
        })
    }
}
