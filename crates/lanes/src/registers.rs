//! A wave's registers, and the names by which operations reach them.

use crate::simd::RUN;

pub(crate) const ROW_LANES: usize = 32;

/// One dword for each of 32 lanes. A wave64 register is two rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Row(pub [u32; ROW_LANES]);

impl Row {
    #[inline(always)]
    pub fn splat(value: u32) -> Self {
        Self([value; ROW_LANES])
    }

    #[inline(always)]
    pub fn from_fn(mut lane: impl FnMut(usize) -> u32) -> Self {
        let mut row = Self::splat(0);
        for index in 0..ROW_LANES {
            row.0[index] = lane(index);
        }
        row
    }

    #[inline(always)]
    pub fn pairs(&self) -> &[u64; ROW_LANES / 2] {
        bytemuck::cast_ref(self)
    }

    #[inline(always)]
    pub fn pairs_mut(&mut self) -> &mut [u64; ROW_LANES / 2] {
        bytemuck::cast_mut(self)
    }
}

/// The file starts with rows in which an operation stages its inputs and results.
pub(crate) const STAGING_ROWS: usize = 17;

/// A vector register's place in the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Vector(pub u16);

impl Vector {
    #[inline(always)]
    pub fn plus(self, registers: u16) -> Self {
        Self(self.0 + registers)
    }

    #[inline(always)]
    pub(crate) fn first_row(self, rows_per_register: usize) -> usize {
        STAGING_ROWS + usize::from(self.0) * rows_per_register
    }
}

/// The scalar that is never written.
const ZERO: u8 = 255;
/// The scalar that is never read.
const SINK: u8 = 254;

/// A value that all lanes share: scalar registers or a constant, read without a branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Uniform {
    slots: [u8; 2],
    constant: [u32; 2],
}

/// One dword of a [`Uniform`]. If both are scalars, they are neighbours.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Half {
    Scalar(u8),
    Constant(u32),
}

impl Uniform {
    pub const ZERO: Self = Self::constant(0);

    pub const fn constant(value: u64) -> Self {
        Self { slots: [ZERO; 2], constant: [value as u32, (value >> 32) as u32] }
    }

    pub const fn one(scalar: u8) -> Self {
        Self { slots: [scalar, ZERO], constant: [0; 2] }
    }

    pub const fn pair(first: u8) -> Self {
        Self { slots: [first, first + 1], constant: [0; 2] }
    }

    pub fn halves(self) -> [Half; 2] {
        [0, 1].map(|index| match self.slots[index] {
            ZERO => Half::Constant(self.constant[index]),
            number => Half::Scalar(number),
        })
    }

    pub fn as_constant(self) -> Option<u64> {
        (self.slots == [ZERO; 2]).then(|| join(self.constant))
    }

    /// The low (0) or high (1) dword alone.
    pub fn dword(self, index: usize) -> Self {
        Self { slots: [self.slots[index], ZERO], constant: [self.constant[index], 0] }
    }
}

/// Where a scalar result goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScalarDst([u8; 2]);

impl ScalarDst {
    pub const NOWHERE: Self = Self([SINK; 2]);

    pub const fn one(scalar: u8) -> Self {
        Self([scalar, SINK])
    }

    #[inline(always)]
    pub const fn pair(first: u8) -> Self {
        Self([first, first + 1])
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.0.iter().any(|slot| *slot != SINK && other.0.contains(slot))
    }

    /// Reads what was written here.
    pub fn read_back(self) -> Uniform {
        Uniform {
            slots: self.0.map(|slot| if slot == SINK { ZERO } else { slot }),
            constant: [0; 2],
        }
    }
}

/// An input of a lane operation. A lane mask is a [`Uniform`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Vector(Vector),
    Uniform(Uniform),
}

impl Source {
    pub const fn constant(value: u64) -> Self {
        Self::Uniform(Uniform::constant(value))
    }

    /// The low (0) or high (1) dword of a 64-bit source.
    pub fn dword(self, index: usize) -> Self {
        match self {
            Self::Vector(first) => Self::Vector(first.plus(index as u16)),
            Self::Uniform(value) => Self::Uniform(value.dword(index)),
        }
    }
}

impl From<Vector> for Source {
    fn from(register: Vector) -> Self {
        Self::Vector(register)
    }
}

impl From<Uniform> for Source {
    fn from(value: Uniform) -> Self {
        Self::Uniform(value)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Registers {
    /// All but the last two are the caller's to lay out.
    pub scalars: [u32; 256],
    pub(crate) rows: Vec<Row>,
    pub(crate) rows_per_register: usize,
}

impl Registers {
    /// A zeroed file for a wave of 32 or 64 lanes.
    pub fn new(vectors: usize, lanes: usize) -> Self {
        let rows_per_register = lanes / ROW_LANES;
        let rows = vec![Row::splat(0); STAGING_ROWS + vectors * rows_per_register];
        Self { scalars: [0; 256], rows, rows_per_register }
    }

    #[inline(always)]
    pub fn lanes(&self) -> usize {
        self.rows_per_register * ROW_LANES
    }

    pub fn vector_count(&self) -> usize {
        (self.rows.len() - STAGING_ROWS) / self.rows_per_register
    }

    #[inline(always)]
    pub fn vector(&self, register: Vector) -> &[u32] {
        let first = register.first_row(self.rows_per_register);
        bytemuck::cast_slice(&self.rows[first..first + self.rows_per_register])
    }

    #[inline(always)]
    pub fn vector_mut(&mut self, register: Vector) -> &mut [u32] {
        let first = register.first_row(self.rows_per_register);
        bytemuck::cast_slice_mut(&mut self.rows[first..first + self.rows_per_register])
    }

    /// Every lane of the first register, then of the second, and so on.
    #[inline(always)]
    pub fn vectors_mut(&mut self) -> &mut [u32] {
        bytemuck::cast_slice_mut(&mut self.rows[STAGING_ROWS..])
    }

    /// `count` registers of a file whose waves have `RUNS` runs of lanes.
    #[inline(always)]
    pub(crate) fn runs<const RUNS: usize>(&self, first: Vector, count: usize) -> &[[u32; RUN]] {
        let rows = RUNS * RUN / ROW_LANES;
        bytemuck::cast_slice(&self.rows[first.first_row(rows)..][..count * rows])
    }

    /// Pointers to two such ranges, which may overlap.
    #[inline(always)]
    pub(crate) fn run_pointers<const RUNS: usize>(
        &mut self,
        ranges: [(Vector, usize); 2],
    ) -> [*mut [u32; RUN]; 2] {
        let (rows, length, start) =
            (RUNS * RUN / ROW_LANES, self.rows.len(), self.rows.as_mut_ptr());
        ranges.map(|(first, count)| {
            assert!(first.first_row(rows) + count * rows <= length);
            start.wrapping_add(first.first_row(rows)).cast()
        })
    }

    /// The low (0) or high (1) dword alone.
    #[inline(always)]
    pub fn dword(&self, value: &Uniform, index: usize) -> u32 {
        self.scalars[usize::from(value.slots[index])] | value.constant[index]
    }

    #[inline(always)]
    pub fn read(&self, value: &Uniform) -> u64 {
        join([self.dword(value, 0), self.dword(value, 1)])
    }

    #[inline(always)]
    pub fn write(&mut self, dst: ScalarDst, value: u64) {
        self.scalars[usize::from(dst.0[0])] = value as u32;
        self.scalars[usize::from(dst.0[1])] = (value >> 32) as u32;
    }

    /// For a destination of at most one dword.
    #[inline(always)]
    pub fn write_dword(&mut self, dst: ScalarDst, value: u32) {
        self.scalars[usize::from(dst.0[0])] = value;
    }

    /// One lane's dword of a source.
    #[inline(always)]
    pub fn lane(&self, source: &Source, lane: usize) -> u32 {
        match source {
            Source::Vector(register) => self.vector(*register)[lane],
            Source::Uniform(value) => self.dword(value, 0),
        }
    }
}

#[inline(always)]
pub(crate) fn join([low, high]: [u32; 2]) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

/// The lanes of a mask, lowest first.
pub struct ActiveLanes(pub u64);

impl Iterator for ActiveLanes {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let lane = (self.0 != 0).then(|| self.0.trailing_zeros() as usize)?;
        self.0 &= self.0 - 1;
        Some(lane)
    }
}
