use wavebreak_isa::{Family, Target, WaveSize};

use super::*;
use crate::queue::SaveAreaHeader;

const AREA: u64 = 0x7000_0000;

fn random_records(random: &mut fastrand::Rng, target: Target) -> Vec<Record> {
    let mut records = Vec::new();
    for _ in 0..random.u32(0..6) {
        let narrow = target.family() != Family::Gfx9 && random.bool();
        let size = if narrow { WaveSize::W32 } else { WaveSize::W64 };
        let accumulators = if target.has_agprs() { random.u16(0..=256) } else { 0 };
        let registers = [random.u16(1..=256), accumulators];
        let shape = Shape::holding(target, size, registers, random.u32(0..=target.lds_bytes()));
        let waves = random.u32(1..5);
        records.extend((0..waves).map(|wave| Record {
            shape,
            is_first_in_group: wave == 0,
            is_last_in_group: wave == waves - 1,
            scratch:
                random.bool().then(|| ScratchSlot {
                    shader_engine: random.u32(0..4),
                    slot: random.u32(0..512),
                }),
            start: 0,
        }));
    }
    records
}

fn read_back(target: Target, stack: &Stack) -> Result<Vec<Record>, Corrupt> {
    let mut header = SaveAreaHeader::default();
    bytemuck::cast_slice_mut(std::slice::from_mut(&mut header))[..4]
        .copy_from_slice(&stack.extents);
    decode(target, AREA, &header, |address, out| {
        let is_there = address == stack.address && out.len() == 4 * stack.words.len();
        is_there.then(|| out.copy_from_slice(bytemuck::cast_slice(&stack.words))).is_some()
    })
}

#[test]
fn a_stack_reads_back_and_a_damaged_one_never_leaves_its_area() {
    let mut random = fastrand::Rng::with_seed(1);
    for target in Target::DISTINCT.into_iter().cycle().take(2000) {
        let mut records = random_records(&mut random, target);
        let mut stack = Stack::encode(&mut records, AREA..AREA + (8 << 20), 4096).unwrap();
        assert_eq!(read_back(target, &stack), Ok(records));

        let waves = AREA + 4096..=AREA + u64::from(stack.extents[2]);
        let word = random.usize(..=stack.words.len());
        *stack.words.get_mut(word).unwrap_or(&mut stack.extents[word % 4]) ^= 1 << random.u32(..32);
        for record in read_back(target, &stack).unwrap_or_default() {
            assert!(
                waves.contains(&record.start) && waves.contains(&(record.start + record.bytes()))
            );
        }
    }
}

#[test]
fn waves_that_do_not_fit_are_refused() {
    let shape = Shape::holding(Target::Gfx900, WaveSize::W64, [64, 0], 1000);
    let record =
        Record { shape, is_first_in_group: true, is_last_in_group: true, scratch: None, start: 0 };
    let end = AREA + 4096 + shape.group_bytes(1);
    assert!(Stack::encode(&mut [record], AREA..end, 4096).is_some());
    assert!(Stack::encode(&mut [record], AREA..end - 1, 4096).is_none());
    assert!(Stack::encode(&mut [record], AREA..end, 40).is_none());
}

#[test]
fn a_trap_keeps_the_position_and_can_be_undone() {
    let position = Position { packet_slot: 0x1ab_cdef, group: [70_000, 3, 9], index_in_group: 31 };
    let handler = TrapHandler { parking_address: 0x1000, marks_status: true };
    for target in Target::DISTINCT {
        let mut controls = Controls::new(target, target.default_wave_size(), [0; 32]);
        controls.set_position(position);
        controls.set(Register::Pc, 0x7fff_1234_5678);
        controls.set_causes(Causes::ILLEGAL_INSTRUCTION | Causes::watch(2), true);
        let sent = controls.run_trap_handler(handler, Some(trap::BREAKPOINT), true);
        assert_eq!(sent, crate::Exceptions::QUEUE_WAVE_ILLEGAL_INSTRUCTION, "{target}");
        assert_eq!(controls.parked_pc().unwrap_or(controls.pc()), 0x7fff_1234_567c, "{target}");
        assert_eq!((controls.position(), controls.trap_number()), (Some(position), Some(1)));
        assert_eq!(controls.causes(), Causes::ILLEGAL_INSTRUCTION, "{target}");
        assert!(controls.is_stopped() && controls.is_halted());
        controls.let_go();
        assert!(!controls.is_stopped() && !controls.is_halted());
    }
}
