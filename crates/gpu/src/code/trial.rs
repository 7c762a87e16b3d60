//! Tries an instruction out, to see whether it makes a NaN or an infinity from finite operands.

use wavebreak_isa::{Instruction, MAX_INSTRUCTION_BYTES};
use wavebreak_lanes::{ActiveLanes, Operation, Registers, Simd, Source, Uniform, Vector};

use super::{LaneOp, Op};
use crate::WaveView;
use crate::execute::run_cross_lane;
use crate::lower::{Context, lower};
use crate::wave::layout::MODE;

/// The lanes in which an instruction makes each from finite operands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct NonFinite {
    pub nan: u64,
    pub infinite: u64,
}

/// The operations of an instruction that could.
#[derive(Debug)]
pub struct Trial(Vec<Op>);

/// Which inputs are the operands, if the operation can leave the finite numbers. A division is
/// judged by its last instruction alone: those before it pass NaNs around even for 0 / 1.
fn operands(operation: Operation) -> Option<&'static [usize]> {
    use Operation::*;
    Some(match operation {
        ReciprocalF32 | SqrtF32 | ReciprocalSqrtF32 | Exp2F32 | Log2F32 | LdexpF32 => &[0],
        ReciprocalF64 | SqrtF64 | ReciprocalSqrtF64 | LdexpF64 | F64ToF32 | F32ToF16 => &[0],
        AddF32 | SubF32 | MulF32 | MulLegacyF32 | AddF64 | MulF64 => &[0, 1],
        FmaF32 | MadF32 | FmaLegacyF32 | FmaToOddF32 | FmaF64 => &[0, 1, 2],
        DivFixupF32 | DivFixupF64 => &[1, 2],
        _ => return None,
    })
}

/// The lanes in which the dword has all the bits of an exponent set.
fn non_finite(registers: &Registers, dword: Source, exponent: u32) -> u64 {
    let is_set = |value: u32| value & exponent == exponent;
    match dword {
        Source::Uniform(value) => 0u64.wrapping_sub(is_set(registers.dword(&value, 0)).into()),
        Source::Vector(register) => (registers.vector(register).iter().rev())
            .fold(0, |lanes, &value| lanes << 1 | u64::from(is_set(value))),
    }
}

fn non_finite_float(registers: &Registers, value: Source, dwords: u16) -> u64 {
    match dwords {
        1 => non_finite(registers, value, f32::INFINITY.to_bits()),
        _ => non_finite(registers, value.dword(1), (f64::INFINITY.to_bits() >> 32) as u32),
    }
}

fn active_lanes(registers: &Registers, first: u8) -> u64 {
    registers.read(&Uniform::pair(first)) & u64::MAX >> (64 - registers.lanes())
}

impl Trial {
    pub fn of(context: &Context, instruction: &Instruction, pc: u64) -> Option<Box<Self>> {
        let ops = lower(context, instruction, pc).ok()?;
        let is_judged =
            |op: &Op| matches!(op, Op::Lanes(_, op) if operands(op.operation).is_some());
        let can_be_undone = |op: &Op| matches!(op, Op::Lanes(..) | Op::Scalar(..) | Op::Shuffle(_));
        (ops.iter().any(is_judged) && ops.iter().all(can_be_undone)).then(|| Self(ops).into())
    }

    /// The registers are left as they were.
    pub fn run(&self, registers: &mut Registers) -> NonFinite {
        let (scalars, mut made) = (registers.scalars, NonFinite::default());
        let mut saved: Vec<(Vector, [u32; 64])> = Vec::new();
        for op in &self.0 {
            let (first, count) = match op {
                Op::Lanes(_, op) => (op.dst, op.operation.result_dwords()),
                Op::Shuffle(op) => (op.dst, 1),
                _ => (Vector(0), 0),
            };
            for register in (0..count).map(|dword| first.plus(dword)) {
                let values = registers.vector(register);
                saved.push_mut((register, [0; 64])).1[..values.len()].copy_from_slice(values);
            }
            match op {
                Op::Lanes(call, op) => {
                    let finite = Self::with_finite_operands(registers, op);
                    call.run(registers);
                    for lane in ActiveLanes(finite & Self::with_non_finite_result(registers, op)) {
                        let is_nan = Self::is_nan(registers, op, lane);
                        *if is_nan { &mut made.nan } else { &mut made.infinite } |= 1 << lane;
                    }
                }
                Op::Scalar(op, code) => code(op, registers),
                other => {
                    let exec = active_lanes(registers, wavebreak_isa::sreg::EXEC);
                    run_cross_lane(other, registers, exec);
                }
            }
        }
        for (register, values) in saved.iter().rev() {
            let own = registers.vector_mut(*register);
            own.copy_from_slice(&values[..own.len()]);
        }
        registers.scalars = scalars;
        made
    }

    /// Narrowing a finite number never gives one.
    fn is_nan(registers: &Registers, op: &LaneOp, lane: usize) -> bool {
        let dword = |index| registers.vector(op.dst.plus(index))[lane];
        match op.operation.result_dwords() {
            1 => op.operation != Operation::F32ToF16 && f32::from_bits(dword(0)).is_nan(),
            _ => f64::from_bits(u64::from(dword(1)) << 32 | u64::from(dword(0))).is_nan(),
        }
    }

    /// None of the lanes, for an operation that is not judged.
    fn with_finite_operands(registers: &Registers, op: &LaneOp) -> u64 {
        let spoilt = |&input: &usize| {
            non_finite_float(registers, op.sources[input], op.operation.input_dwords(input))
        };
        let Some(inputs) = operands(op.operation) else { return 0 };
        inputs.iter().map(spoilt).fold(active_lanes(registers, op.exec), |lanes, it| lanes & !it)
    }

    fn with_non_finite_result(registers: &Registers, op: &LaneOp) -> u64 {
        const HALF_INFINITY: u32 = 0x7c00;
        match (op.operation, op.operation.result_dwords()) {
            (_, 0) => 0,
            (Operation::F32ToF16, _) => non_finite(registers, op.dst.into(), HALF_INFINITY),
            (_, dwords) => non_finite_float(registers, op.dst.into(), dwords),
        }
    }
}

impl WaveView<'_> {
    /// What its next instruction will make.
    pub fn non_finite(&self) -> NonFinite {
        let try_out = || {
            let (layout, mut code) = (*self.layout, [0; MAX_INSTRUCTION_BYTES]);
            let length = self.dispatch.launch.space.fetch_code(self.pc(), &mut code).ok()?;
            let instruction =
                wavebreak_isa::decode(layout.target, layout.wave_size, &code[..length]);
            let context = Context { layout, mode: self.scalar(MODE), simd: Simd::PORTABLE };
            let trial = Trial::of(&context, &instruction.ok()?, self.pc())?;
            Some(trial.run(&mut self.group.waves[self.index].registers.clone()))
        };
        try_out().unwrap_or_default()
    }
}
