//! Runs one operation for every active lane of a wave.

use std::marker::PhantomData;

use crate::operations::Operation;
use crate::registers::{
    ROW_LANES, Registers, Row, STAGING_ROWS, ScalarDst, Source, Uniform, Vector, join,
};
use crate::simd::{Host, Kernel, Simd};
use crate::value::{Outcome, Shape};

const MAX_INPUTS: usize = 4;
const STAGED_VALUE: usize = staged_input(MAX_INPUTS);
/// A row for each half, where the last flags stay until the next are made.
const STAGED_FLAGS: usize = STAGED_VALUE + 3;
const _: () = assert!(STAGED_FLAGS + 2 <= STAGING_ROWS);

/// What an operation does in one lane.
pub(crate) trait Function {
    const INPUTS: &'static [Shape];
    /// Whether it works on 64-bit values, so that two lanes fill one of the host's.
    const IN_PAIRS: bool;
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
    /// For operations that give only a flag.
    pub invert_flags: bool,
    /// The first scalar of the mask of active lanes.
    pub exec: u8,
}

/// An operation bound to its registers and to this CPU's code for it.
#[derive(Clone, Debug)]
pub struct Call {
    code: CallCode,
    operation: Operation,
    halves: [HalfWave; 2],
    is_wave64: bool,
    /// A bit for each input that is uniform.
    uniform_inputs: u8,
    flags: ScalarDst,
    inverted_flags: u32,
    /// The file must have this many rows.
    rows_needed: u32,
    uniforms: [Uniform; MAX_INPUTS],
}

pub(crate) type CallCode = unsafe fn(&mut Registers, &Call, ());

/// Where the operands of 32 lanes are, as byte offsets of their low dwords' rows in the file.
#[derive(Clone, Copy, Debug, Default)]
struct HalfWave {
    inputs: [u32; MAX_INPUTS],
    dst: u32,
    flags: u32,
    exec: u8,
}

const fn offset_of_row(row: usize) -> u32 {
    (row * size_of::<Row>()) as u32
}

/// A uniform input is spread over staging rows, laid out like a register's.
const fn staged_input(index: usize) -> usize {
    3 * index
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
            [first, first + 1].map(offset_of_row)
        };
        let mut halves = [0, 1].map(|half| HalfWave {
            exec: operands.exec + half,
            flags: offset_of_row(STAGED_FLAGS + usize::from(half)),
            ..HalfWave::default()
        });
        let (mut uniforms, mut uniform_inputs) = ([Uniform::ZERO; MAX_INPUTS], 0);
        for (index, (&source, &shape)) in operands.sources.iter().zip(shapes).enumerate() {
            [halves[0].inputs[index], halves[1].inputs[index]] = match source {
                Source::Vector(register) => {
                    assert_ne!(shape, Shape::Mask, "a mask for {operation:?}");
                    rows_of(register, shape)
                }
                Source::Uniform(uniform) => {
                    uniforms[index] = uniform;
                    uniform_inputs |= 1 << index;
                    let row = staged_input(index);
                    [row, row + usize::from(shape == Shape::Mask)].map(offset_of_row)
                }
            };
        }
        if result != Shape::Absent {
            [halves[0].dst, halves[1].dst] = rows_of(operands.dst, result);
        }
        Self {
            code: operation.code(simd, uniform_inputs & 1 != 0),
            operation,
            halves,
            is_wave64: rows_per_register == 2,
            uniform_inputs,
            flags: operands.flags,
            inverted_flags: if operands.invert_flags { !0 } else { 0 },
            rows_needed: rows_needed as u32,
            uniforms,
        }
    }

    /// From a value's low dwords to its high ones.
    #[inline(always)]
    fn to_high_dword(&self) -> u32 {
        offset_of_row(1 + usize::from(self.is_wave64))
    }

    /// The first scalar of the mask of active lanes.
    pub fn exec(&self) -> u8 {
        self.halves[0].exec
    }

    /// Where the operation's flags go, if it gives any.
    pub fn flags(&self) -> Option<ScalarDst> {
        self.operation.gives_flags().then_some(self.flags)
    }

    /// Tells the call that `mask` holds the flags of the last call that gave any, and that the
    /// same lanes are active. If that is its own mask, it then takes them as they were left,
    /// without the wait for their packing into bits and back.
    pub fn follow_flags(&mut self, mask: Uniform) {
        let last = self.operation.input_count() - 1;
        if self.operation.takes_mask() && self.uniforms[last] == mask {
            self.uniform_inputs &= !(1 << last);
            self.halves.iter_mut().for_each(|half| half.inputs[last] = half.flags);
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

/// The rows of a file, for a call that has checked its size.
#[derive(Clone, Copy)]
struct Rows(*mut Row);

impl Rows {
    #[inline(always)]
    fn at(self, offset: u32) -> *mut Row {
        self.0.wrapping_byte_add(offset as usize)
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
    unsafe fn run<H: Host>(registers: &mut Registers, call: &Call, (): ()) {
        let rows = Rows(registers.rows.as_mut_ptr());
        let to_high_dword = call.to_high_dword();
        let first = [0, 1].map(|dword| registers.dword(&call.uniforms[0], dword));
        for index in usize::from(FIRST_UNIFORM)..F::INPUTS.len() {
            let dword = |dword| registers.dword(&call.uniforms[index], dword);
            let row = offset_of_row(staged_input(index));
            // SAFETY: every file has the staging rows.
            let stage = |offset: u32, value: Row| unsafe { rows.at(row + offset).write(value) };
            if call.uniform_inputs & 1 << index == 0 {
                continue;
            }
            if F::INPUTS[index] == Shape::Mask {
                stage(0, H::expand(dword(0)));
                if call.is_wave64 {
                    stage(offset_of_row(1), H::expand(dword(1)));
                }
            } else {
                stage(0, Row::splat(dword(0)));
                if F::INPUTS[index] == Shape::TwoDwords {
                    stage(to_high_dword, Row::splat(dword(1)));
                }
            }
        }

        let mut flags = [0; 2];
        for (index, half) in call.halves.iter().enumerate() {
            let mask = registers.scalars[usize::from(half.exec)];
            if mask != 0 {
                // SAFETY: `Call::new` counted the half's rows in `rows_needed`.
                flags[index] = mask & unsafe { Self::run_half::<H>(rows, call, half, first, mask) };
            }
            if !call.is_wave64 {
                break;
            }
        }
        if F::Output::HAS_FLAG {
            registers.write(call.flags, join(flags));
        }
    }
}

impl<F: Function, const FIRST_UNIFORM: bool> WaveWide<F, FIRST_UNIFORM> {
    /// Returns the lanes' flags.
    ///
    /// # Safety
    /// `rows` must hold the rows of `half`, and those of any high dwords.
    #[inline(always)]
    unsafe fn run_half<H: Host>(
        rows: Rows,
        call: &Call,
        half: &HalfWave,
        first: [u32; 2],
        mask: u32,
    ) -> u32 {
        let to_high_dword = call.to_high_dword();
        let input = |index: usize, dword: usize| {
            let is_read =
                F::INPUTS.get(index).is_some_and(|&shape| dword == 0 || shape == Shape::TwoDwords);
            let offset =
                if is_read { half.inputs[index] + dword as u32 * to_high_dword } else { 0 };
            // SAFETY: the caller vouches for the row, and nothing is written while it is read.
            unsafe { &*rows.at(offset) }
        };
        let inputs = [0, 1, 2, 3].map(|index| [input(index, 0), input(index, 1)]);
        let apply = |read: &dyn Fn(&Row) -> u32| {
            let input = |index: usize| [read(inputs[index][0]), read(inputs[index][1])];
            F::apply([if FIRST_UNIFORM { first } else { input(0) }, input(1), input(2), input(3)])
                .dwords()
        };
        let mut results = [Row::splat(0); 3];
        if F::IN_PAIRS {
            // Taking even and odd lanes apart needs only shifts, where widening needs shuffles.
            for pair in 0..ROW_LANES / 2 {
                let even = apply(&|row| row.pairs()[pair] as u32);
                let odd = apply(&|row| (row.pairs()[pair] >> 32) as u32);
                for part in 0..3 {
                    results[part].pairs_mut()[pair] = join([even[part], odd[part]]);
                }
            }
        } else {
            for lane in 0..ROW_LANES {
                [results[0].0[lane], results[1].0[lane], results[2].0[lane]] =
                    apply(&|row| row.0[lane]);
            }
        }

        // Results always go to memory whole, which is the form that compilers vectorise best.
        let dst = if mask == !0 { half.dst } else { offset_of_row(STAGED_VALUE) };
        let dwords = F::Output::VALUE.dwords() as u32;
        // SAFETY: the caller vouches for the rows, and a register is never a staging row.
        unsafe {
            for dword in 0..dwords {
                rows.at(dst + dword * to_high_dword).write(results[dword as usize]);
            }
            let mut flags = 0;
            if F::Output::HAS_FLAG {
                let inverted = if dwords == 0 { call.inverted_flags } else { 0 };
                rows.at(half.flags).write(Row::from_fn(|lane| results[2].0[lane] ^ inverted));
                if call.flags != ScalarDst::NOWHERE {
                    flags = H::pack(&*rows.at(half.flags));
                }
            }
            if mask != !0 {
                for dword in 0..dwords {
                    let [old, new] =
                        [half.dst, dst].map(|low| rows.at(low + dword * to_high_dword));
                    H::blend(&mut *old, &*new, mask);
                }
            }
            flags
        }
    }
}
