//! Runs one operation for every active lane of a wave.

use std::marker::PhantomData;

use crate::operations::Operation;
use crate::registers::{
    ROW_LANES, Registers, Row, STAGING_ROWS, ScalarDst, Source, Uniform, Vector,
};
use crate::simd::{Kernel, Masks, Simd};
use crate::value::{Outcome, Shape};

const MAX_INPUTS: usize = 4;
/// Each input has two staging rows; these three follow them.
const STAGED_VALUE: usize = 2 * MAX_INPUTS;
const STAGED_FLAGS: usize = STAGED_VALUE + 2;
const _: () = assert!(STAGED_FLAGS < STAGING_ROWS);

/// What an operation does in one lane.
pub(crate) trait Function {
    const INPUTS: &'static [Shape];
    type Output: Outcome;
    fn apply(inputs: [[u32; 2]; MAX_INPUTS]) -> Self::Output;
}

/// The registers of one use of an operation.
#[derive(Clone, Copy, Debug)]
pub struct Operands<'a> {
    pub sources: &'a [Source],
    /// Unused by operations that give only a flag.
    pub dst: Vector,
    /// Gets each active lane's flag, and zero for the other lanes.
    pub flags: ScalarDst,
    pub invert_flags: bool,
    /// The first scalar of the mask of active lanes.
    pub exec: u8,
}

/// An operation bound to its registers and to this CPU's code for it.
#[derive(Clone, Debug)]
pub struct Call {
    pub(crate) code: CallCode,
    inputs: [Input; MAX_INPUTS],
    dst_row: u32,
    /// The file must have this many rows.
    rows_needed: u32,
    rows_per_register: u8,
    /// A bit for each input that is uniform.
    uniform_inputs: u8,
    exec: u8,
    flags: ScalarDst,
    inverted_flags: u32,
}

pub(crate) type CallCode = unsafe fn(&mut Registers, &Call, ());

#[derive(Clone, Copy, Debug)]
struct Input {
    /// The row of the low dwords of lanes 0 to 31.
    row: u32,
    /// From those to the same dwords of lanes 32 to 63, and to the high dwords.
    to_upper_lanes: u8,
    to_high_dword: u8,
    uniform: Uniform,
}

impl Call {
    /// # Panics
    /// If the sources are not as many as the operation takes, or a mask is not uniform.
    pub fn new(simd: Simd, lanes: usize, operation: Operation, operands: Operands) -> Self {
        let (shapes, result) = operation.shapes();
        assert_eq!(shapes.len(), operands.sources.len(), "sources of {operation:?}");
        let rows_per_register = if lanes > ROW_LANES { 2 } else { 1 };
        let mut rows_needed = STAGING_ROWS;
        let mut rows_of = |register: Vector, shape| {
            let first = register.first_row(rows_per_register);
            let dwords = if shape == Shape::TwoDwords { 2 } else { 1 };
            rows_needed = rows_needed.max(first + dwords * rows_per_register);
            first as u32
        };
        let unused = Input { row: 0, to_upper_lanes: 0, to_high_dword: 0, uniform: Uniform::ZERO };
        let (mut inputs, mut uniform_inputs) = ([unused; MAX_INPUTS], 0);
        for (index, (&source, &shape)) in operands.sources.iter().zip(shapes).enumerate() {
            inputs[index] = match source {
                Source::Vector(register) => {
                    assert_ne!(shape, Shape::Mask, "a mask for {operation:?}");
                    let (row, to_high_dword) = (rows_of(register, shape), rows_per_register as u8);
                    Input { row, to_upper_lanes: 1, to_high_dword, ..unused }
                }
                Source::Uniform(uniform) => {
                    uniform_inputs |= 1 << index;
                    let to_upper_lanes = u8::from(shape == Shape::Mask);
                    Input { row: 2 * index as u32, to_upper_lanes, to_high_dword: 1, uniform }
                }
            };
        }
        let dst_row = if result == Shape::Absent { 0 } else { rows_of(operands.dst, result) };
        Self {
            code: operation.code(simd, uniform_inputs & 1 != 0),
            inputs,
            dst_row,
            rows_needed: rows_needed as u32,
            rows_per_register: rows_per_register as u8,
            uniform_inputs,
            exec: operands.exec,
            flags: operands.flags,
            inverted_flags: if operands.invert_flags { !0 } else { 0 },
        }
    }

    /// # Panics
    /// If the file lacks one of the call's registers.
    #[inline(always)]
    pub fn run(&self, registers: &mut Registers) {
        assert!(self.rows_needed as usize <= registers.rows.len());
        // SAFETY: the code was compiled for a `Simd`, which this CPU has, and the file holds
        // every row that the call names.
        unsafe { (self.code)(registers, self, ()) }
    }
}

/// The code of `F`. With `FIRST_UNIFORM` the first input stays in a host register: it is the one
/// that the short encodings let be a scalar or a constant.
pub(crate) struct WaveWide<F, const FIRST_UNIFORM: bool>(PhantomData<F>);

impl<F: Function, const FIRST_UNIFORM: bool> Kernel for WaveWide<F, FIRST_UNIFORM> {
    type Bound = Call;
    type Extra = ();
    type Output = ();

    /// # Safety
    /// The file must have `call.rows_needed` rows, and `call` must have been made for `F`.
    #[inline(always)]
    unsafe fn run<I: Masks>(registers: &mut Registers, call: &Call, (): ()) {
        let rows = registers.rows.as_mut_ptr();
        // SAFETY: `Call::new` made each row index below, and counted it in `rows_needed`.
        let row = |index: usize| unsafe { rows.add(index) };
        // SAFETY: as above; no reference to a row is alive.
        let put = |index: usize, value: Row| unsafe { row(index).write(value) };

        let first = [0, 1].map(|dword| registers.dword(&call.inputs[0].uniform, dword));
        for index in usize::from(FIRST_UNIFORM)..F::INPUTS.len() {
            let dword = |dword| registers.dword(&call.inputs[index].uniform, dword);
            if F::INPUTS[index] == Shape::Mask {
                put(2 * index, I::expand(dword(0)));
                if call.rows_per_register > 1 {
                    put(2 * index + 1, I::expand(dword(1)));
                }
            } else if call.uniform_inputs & 1 << index != 0 {
                put(2 * index, Row::splat(dword(0)));
                if F::INPUTS[index] == Shape::TwoDwords {
                    put(2 * index + 1, Row::splat(dword(1)));
                }
            }
        }

        let mut flags = 0;
        for half in 0..usize::from(call.rows_per_register) {
            let mask = registers.scalars[usize::from(call.exec.wrapping_add(half as u8))];
            if mask == 0 {
                continue;
            }
            let input = |index: usize, lane: usize| {
                if FIRST_UNIFORM && index == 0 {
                    return first;
                }
                let Input { row: start, to_upper_lanes, to_high_dword, .. } = call.inputs[index];
                let low = start as usize + half * usize::from(to_upper_lanes);
                // SAFETY: as for `row`.
                let read = |index: usize| unsafe { (*row(index)).0[lane] };
                match F::INPUTS.get(index) {
                    None => [0; 2],
                    Some(Shape::TwoDwords) => [read(low), read(low + usize::from(to_high_dword))],
                    Some(_) => [read(low), 0],
                }
            };
            let mut results = [Row::splat(0); 3];
            for lane in 0..ROW_LANES {
                let inputs = [input(0, lane), input(1, lane), input(2, lane), input(3, lane)];
                let [low, high, flag] = F::apply(inputs).dwords();
                (results[0].0[lane], results[1].0[lane], results[2].0[lane]) = (low, high, flag);
            }

            // Results always go to memory whole, which is the form that compilers vectorise best.
            let dst_rows = [0, usize::from(call.rows_per_register)]
                .map(|dword| call.dst_row as usize + half + dword);
            let dwords = match F::Output::VALUE {
                Shape::TwoDwords => 2,
                Shape::Dword => 1,
                Shape::Absent | Shape::Mask => 0,
            };
            for dword in 0..dwords {
                put(
                    if mask == !0 { dst_rows[dword] } else { STAGED_VALUE + dword },
                    results[dword],
                );
            }
            if F::Output::HAS_FLAG {
                put(STAGED_FLAGS, results[2]);
                // SAFETY: as for `row`.
                let packed = I::pack(unsafe { &*row(STAGED_FLAGS) });
                flags |= u64::from((packed ^ call.inverted_flags) & mask) << (32 * half);
            }
            if mask != !0 {
                for (dword, &dst) in dst_rows.iter().enumerate().take(dwords) {
                    // SAFETY: as for `row`; a register is never a staging row.
                    unsafe { I::blend(&mut *row(dst), &*row(STAGED_VALUE + dword), mask) };
                }
            }
        }
        if F::Output::HAS_FLAG {
            registers.write(call.flags, flags);
        }
    }
}
