//! A call over a wave gives, in each active lane, what the operation gives for that lane alone.

use wavebreak_lanes::{
    Call, Operands, Operation, Registers, ScalarDst, Simd, Source, Uniform, Vector,
};

use crate::{any_mask, interesting};

const EXEC: u8 = 0;
const FLAGS: u8 = 2;
const FIRST_INPUT: u8 = 4;
const REGISTERS: u16 = 10;

fn lane_value(registers: &Registers, source: Source, lane: usize) -> u64 {
    let [low, high] = [0, 1].map(|dword| u64::from(registers.lane(&source.dword(dword), lane)));
    low | high << 32
}

fn random_registers(random: &mut fastrand::Rng, lanes: usize) -> Registers {
    let mut registers = Registers::new(REGISTERS.into(), lanes);
    for pair in (0..REGISTERS).step_by(2) {
        for lane in 0..lanes {
            let value = interesting(random);
            registers.vector_mut(Vector(pair))[lane] = value as u32;
            registers.vector_mut(Vector(pair + 1))[lane] = (value >> 32) as u32;
        }
        registers.write(ScalarDst::pair(FIRST_INPUT + pair as u8), interesting(random));
    }
    registers.write(ScalarDst::pair(EXEC), any_mask(random, lanes));
    registers
}

fn check(simd: Simd, operation: Operation, random: &mut fastrand::Rng) {
    let lanes = if random.bool() { 32 } else { 64 };
    let before = random_registers(random, lanes);
    let count = operation.input_count();
    let is_mask = |index| operation.takes_mask() && index == count - 1;
    let mut source = |index| match random.u8(..4) {
        choice if choice == 0 || is_mask(index) => {
            Uniform::pair(FIRST_INPUT + 2 * index as u8).into()
        }
        1 => Source::constant(interesting(random)),
        _ => Vector(2 * index as u16).into(),
    };
    let sources: Vec<Source> = (0..count).map(&mut source).collect();
    let dst = Vector(random.u16(..REGISTERS - 1));
    let operands = Operands {
        sources: &sources,
        dst,
        flags: ScalarDst::pair(FLAGS),
        invert_flags: false,
        exec: EXEC,
    };
    let call = Call::new(simd, lanes, operation, operands);
    let mut after = before.clone();
    call.run(&mut after);

    let (exec, flags) = (before.read(&Uniform::pair(EXEC)), after.read(&Uniform::pair(FLAGS)));
    let written = !u64::MAX.unbounded_shl(32 * u32::from(operation.result_dwords()));
    for lane in 0..lanes {
        let input = |(index, &source): (usize, &Source)| {
            let value = lane_value(&before, source, lane);
            if is_mask(index) { (value >> lane & 1).wrapping_neg() } else { value }
        };
        let inputs: Vec<u64> = sources.iter().enumerate().map(input).collect();
        let (value, flag) = operation.evaluate_with_flag(&inputs);
        let (old, new) =
            (lane_value(&before, dst.into(), lane), lane_value(&after, dst.into(), lane));
        let active = exec >> lane & 1 != 0;
        let place = || format!("{operation:?}{inputs:x?} on {simd}, lane {lane} of {exec:x}");
        let changed = if active { written } else { 0 };
        assert!(new & changed == value & changed, "{}: {new:x}, not {value:x}", place());
        assert_eq!(new & !changed, old & !changed, "{}", place());
        assert_eq!(flags >> lane & 1 != 0, active && flag, "{}", place());
    }
}

#[test]
fn every_path_agrees_with_one_lane_at_a_time() {
    for simd in Simd::available() {
        let mut random = fastrand::Rng::with_seed(1);
        for &operation in Operation::ALL {
            (0..30).for_each(|_| check(simd, operation, &mut random));
        }
    }
}

#[test]
fn a_mask_taken_from_the_last_flags_is_the_mask_that_they_were_packed_into() {
    let mut random = fastrand::Rng::with_seed(2);
    for simd in Simd::available() {
        for round in 0..100 {
            let (lanes, invert_flags) = (if round % 2 == 0 { 32 } else { 64 }, random.bool());
            let flags = ScalarDst::pair(FLAGS);
            let call = |operation, sources: &[Source]| {
                Call::new(
                    simd,
                    lanes,
                    operation,
                    Operands { sources, dst: Vector(4), flags, invert_flags, exec: EXEC },
                )
            };
            let (a, b) = (Vector(0).into(), Vector(1).into());
            let (compare, mut select) = (
                call(Operation::LessSigned, &[a, b]),
                call(Operation::Select, &[a, b, flags.read_back().into()]),
            );
            let mut plain = random_registers(&mut random, lanes);
            compare.run(&mut plain);
            let mut followed = plain.clone();
            select.run(&mut plain);
            select.follow_flags(flags.read_back());
            followed.write(flags, 0);
            select.run(&mut followed);
            assert_eq!(followed.vector(Vector(4)), plain.vector(Vector(4)));
        }
    }
}
