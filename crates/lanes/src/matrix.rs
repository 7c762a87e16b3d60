//! Products of matrices that are spread over all the lanes of a wave.
//!
//! A lane's registers hold a sequence of *items*. Unpacked, item `t` of lane `l` is at
//! `t * lanes + l`. In every family's layout a column of A, and a row of B or D, then lies in one
//! piece, so a list of where each of them starts describes the whole layout.

use std::marker::PhantomData;

use crate::math::convert::{f16_to_f32, f32_to_bf16, f32_to_f16};
use crate::math::float::Float;
use crate::registers::{Registers, Source, Vector, join};
use crate::simd::{Host, Kernel, Simd};

/// How many values of K share a scale.
const SCALED_DEPTH: usize = 32;
/// A tile of the result stays in host registers while it is summed.
const TILE_ROWS: usize = 4;
const TILE_COLUMNS: usize = 16;

#[derive(Clone, Debug)]
pub enum ItemFormat {
    F64,
    F32,
    /// A float of which only ten bits of the fraction count.
    ShortF32,
    F16,
    Bf16,
    I32,
    /// What each pattern of 4, 6 or 8 bits stands for.
    Listed(Box<[f32]>),
}

impl ItemFormat {
    pub fn bits(&self) -> usize {
        match self {
            Self::F64 => 64,
            Self::F32 | Self::ShortF32 | Self::I32 => 32,
            Self::F16 | Self::Bf16 => 16,
            Self::Listed(values) => values.len().ilog2() as usize,
        }
    }
}

/// One of the matrices A, B and C.
#[derive(Clone, Debug)]
pub struct MatrixInput {
    /// The first register, or the value of every element.
    pub source: Source,
    pub format: ItemFormat,
    /// In each lane.
    pub items: usize,
    /// The bit at which a lane's first item begins, and how many bits lie from one to the next.
    pub spacing: [usize; 2],
    /// Block after block, where each column of A, or each row of the others, starts.
    pub starts: Vec<usize>,
    /// Smaller numbers count as zero.
    pub least: f32,
    pub is_absolute: bool,
    /// For even items and for odd ones.
    pub is_negated: [bool; 2],
    /// The lane whose items each lane takes, if not its own.
    pub from_lanes: Option<Vec<usize>>,
    /// Where the exponents are, and their offset in the dword. Lane `i + size * n` has that of
    /// the `n`th stretch of A's row, or B's column, `i`.
    pub scales: Option<(Source, u32)>,
}

/// D = A × B + C, for each of several blocks. D is laid out as C is.
#[derive(Clone, Debug)]
pub struct MatrixProduct {
    /// The rows, and also the columns, of a block of D: 4, 16 or 32.
    pub size: usize,
    pub a: MatrixInput,
    pub b: MatrixInput,
    pub c: MatrixInput,
    pub dst: Vector,
    pub saturates: bool,
    /// If A holds only two of each four columns: where two bits for each item say which it is.
    pub sparsity: Option<(Vector, usize)>,
}

impl MatrixProduct {
    /// The code that runs it for all lanes, be they active or not.
    pub fn bind(self, simd: Simd) -> impl Fn(&mut Registers) + Send {
        // Doubles hold sums of integers, and scaled elements, exactly.
        let code = match self.c.format {
            ItemFormat::F64 | ItemFormat::I32 => simd.compile::<Summing<f64>>(),
            _ if self.a.scales.is_some() => simd.compile::<Summing<f64>>(),
            _ => simd.compile::<Summing<f32>>(),
        };
        // SAFETY: the code was compiled for a `Simd`, which this CPU has.
        move |registers| unsafe { code(registers, &self, ()) }
    }
}

/// What products are summed in.
trait Sum: Float + Into<f64> {
    fn nearest(value: f64) -> Self;
}

impl Sum for f32 {
    #[inline(always)]
    fn nearest(value: f64) -> Self {
        value as f32
    }
}

impl Sum for f64 {
    #[inline(always)]
    fn nearest(value: f64) -> Self {
        value
    }
}

struct Summing<T>(PhantomData<T>);

impl<T: Sum> Kernel for Summing<T> {
    type Bound = MatrixProduct;
    type Extra = ();
    type Output = ();

    #[inline(always)]
    unsafe fn run<H: Host>(registers: &mut Registers, product: &MatrixProduct, (): ()) {
        let (size, lanes) = (product.size, registers.lanes());
        let mut unpacked = [Vec::<T>::new(), Vec::new(), Vec::new()];
        for (input, items) in [&product.a, &product.b, &product.c].into_iter().zip(&mut unpacked) {
            *items = input.unpack(registers, size);
        }
        let [a, b, mut d] = unpacked;
        let blocks = product.c.starts.len() / size;
        let depth = product.a.starts.len() / blocks;
        for (block, d_starts) in product.c.starts.chunks(size).enumerate() {
            let a_starts = &product.a.starts[block * depth..][..depth];
            let b_starts = &product.b.starts[block * depth..];
            for (index, d_starts) in d_starts.as_chunks().0.iter().enumerate() {
                let top = TILE_ROWS * index;
                for left in (0..size).step_by(TILE_COLUMNS) {
                    let tile = Tile { a: &a[top..], a_starts, b: &b[left..], d_starts };
                    let d = &mut d[left..];
                    match product.sparsity {
                        None if size < TILE_COLUMNS => tile.add::<4>(d, |_, k| b_starts[k]),
                        None => tile.add::<TILE_COLUMNS>(d, |_, k| b_starts[k]),
                        Some((register, offset)) => {
                            let choices = registers.vector(register);
                            tile.add::<TILE_COLUMNS>(d, |row, k| {
                                let item = a_starts[k] >> lanes.trailing_zeros();
                                let lane = (a_starts[k] & (lanes - 1)) + top + row;
                                let choice = choices[lane] >> (offset + 2 * item) & 3;
                                b_starts[k / 2 * 4 + choice as usize]
                            });
                        }
                    }
                }
            }
        }
        product.pack(registers, &d);
    }
}

struct Tile<'a, T> {
    a: &'a [T],
    a_starts: &'a [usize],
    b: &'a [T],
    d_starts: &'a [usize; TILE_ROWS],
}

impl<T: Sum> Tile<'_, T> {
    /// `b_start` says which of B's rows meets an element of A.
    #[inline(always)]
    fn add<const COLUMNS: usize>(&self, d: &mut [T], b_start: impl Fn(usize, usize) -> usize) {
        let mut sums = [[T::ZERO; COLUMNS]; TILE_ROWS];
        for (sums, &start) in sums.iter_mut().zip(self.d_starts) {
            sums.copy_from_slice(&d[start..start + COLUMNS]);
        }
        for (k, &a_start) in self.a_starts.iter().enumerate() {
            let a = &self.a[a_start..][..TILE_ROWS];
            for row in 0..TILE_ROWS {
                let b = &self.b[b_start(row, k)..][..COLUMNS];
                for column in 0..COLUMNS {
                    sums[row][column] = a[row].mul_add(b[column], sums[row][column]);
                }
            }
        }
        for (sums, &start) in sums.iter().zip(self.d_starts) {
            d[start..start + COLUMNS].copy_from_slice(sums);
        }
    }
}

impl MatrixInput {
    /// The register and the bit in it at which an item begins.
    #[inline(always)]
    fn place(&self, item: usize) -> (u16, u32) {
        let bit = self.spacing[0] + item * self.spacing[1];
        ((bit / 32) as u16, bit as u32 % 32)
    }

    #[inline(always)]
    fn unpack<T: Sum>(&self, registers: &Registers, size: usize) -> Vec<T> {
        let lanes = registers.lanes();
        let mut all = vec![T::ZERO; self.items * lanes];
        let constant = match self.source {
            Source::Uniform(value) => [0, 1].map(|dword| [registers.dword(&value, dword); 64]),
            Source::Vector(_) => [[0; 64]; 2],
        };
        for (item, values) in all.chunks_exact_mut(lanes).enumerate() {
            let (register, shift) = self.place(item);
            let spills = u16::from(shift as usize + self.format.bits() > 32);
            match self.source {
                Source::Uniform(_) => self.widen(&constant[0], &constant[1], 0, values),
                Source::Vector(first) => {
                    let low = first.plus(register);
                    let high = low.plus(spills);
                    self.widen(registers.vector(low), registers.vector(high), shift, values);
                }
            }
            if self.least > 0.0 || self.is_absolute || self.is_negated[item % 2] {
                self.modify(values, self.is_negated[item % 2]);
            }
            if let Some(from_lanes) = &self.from_lanes {
                let own = values.to_vec();
                values.iter_mut().zip(from_lanes).for_each(|(value, &lane)| *value = own[lane]);
            }
        }
        if let Some((scales, offset)) = &self.scales {
            for (k, &start) in self.starts.iter().enumerate() {
                for (value, lane) in
                    all[start..start + size].iter_mut().zip(k / SCALED_DEPTH * size..)
                {
                    let factor = match registers.lane(scales, lane) >> offset & 0xff {
                        0xff => f64::NAN,
                        field => f64::two_to(field as i32 - f32::BIAS),
                    };
                    *value = *value * T::nearest(factor);
                }
            }
        }
        all
    }

    #[inline(always)]
    fn widen<T: Sum>(&self, lows: &[u32], highs: &[u32], shift: u32, values: &mut [T]) {
        macro_rules! each {
            (|$low:ident, $high:pat_param| $value:expr) => {
                for ((value, &$low), &$high) in values.iter_mut().zip(lows).zip(highs) {
                    *value = T::nearest($value.into());
                }
            };
        }
        match &self.format {
            ItemFormat::F64 => each!(|low, high| f64::from_bits(join([low, high]))),
            ItemFormat::F32 => each!(|low, _| f32::from_bits(low)),
            ItemFormat::ShortF32 => each!(|low, _| f32::from_bits(low & !0x1fff)),
            ItemFormat::F16 => each!(|low, _| f16_to_f32(low >> shift)),
            ItemFormat::Bf16 => each!(|low, _| f32::from_bits(low >> shift << 16)),
            ItemFormat::I32 => each!(|low, _| (low as i32)),
            ItemFormat::Listed(list) => {
                each!(|low, high| list[(join([low, high]) >> shift) as usize & (list.len() - 1)])
            }
        }
    }

    #[inline(always)]
    fn modify<T: Sum>(&self, values: &mut [T], is_negated: bool) {
        let least = T::nearest(self.least.into());
        for value in values {
            let kept = if value.abs() < least { T::ZERO.copysign(*value) } else { *value };
            let kept = if self.is_absolute { kept.abs() } else { kept };
            *value = if is_negated { -kept } else { kept };
        }
    }
}

impl MatrixProduct {
    #[inline(always)]
    fn pack<T: Sum>(&self, registers: &mut Registers, d: &[T]) {
        for (item, values) in d.chunks_exact(registers.lanes()).enumerate() {
            let (register, shift) = self.c.place(item);
            macro_rules! each {
                ($dword:literal, |$old:pat_param, $value:ident| $new:expr) => {
                    let dwords = registers.vector_mut(self.dst.plus(register + $dword));
                    for (dword, &value) in dwords.iter_mut().zip(values) {
                        // Which of several NaNs came out is up to the compiler.
                        let value = if value.is_nan() { f64::NAN } else { value.into() };
                        let ($old, $value) = (*dword, value);
                        *dword = $new;
                    }
                };
            }
            let rest = !(0xffff << shift);
            match self.c.format {
                ItemFormat::F64 => {
                    each!(0, |_, value| value.to_bits() as u32);
                    each!(1, |_, value| (value.to_bits() >> 32) as u32);
                }
                ItemFormat::F16 => {
                    each!(0, |old, value| old & rest | f32_to_f16(value as f32) << shift);
                }
                ItemFormat::Bf16 => {
                    each!(0, |old, value| old & rest | f32_to_bf16(value as f32) << shift);
                }
                ItemFormat::I32 if self.saturates => {
                    each!(0, |_, value| value as i32 as u32);
                }
                ItemFormat::I32 => {
                    each!(0, |_, value| value as i64 as u32);
                }
                _ => {
                    each!(0, |_, value| (value as f32).to_bits());
                }
            }
        }
    }
}
