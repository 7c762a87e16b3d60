//! Works out which memory a lane's address refers to.

use std::ops::Range;

use wavebreak_isa::Family;
use wavebreak_lanes::{Registers, Uniform};

use crate::code::{Address, Space};
use crate::wave::layout::Layout;
use crate::{LDS_APERTURE, PRIVATE_APERTURE};

/// The memory that the low dword of a lane's address indexes.
#[derive(Clone, Copy, Debug)]
pub(super) enum Area {
    /// At `base + low`. Bytes from `low == end` on are out of range.
    Global { base: u64, end: u64 },
    /// At `low + bias`, wrapping.
    Lds { bias: u32 },
    /// At the private offset `low + bias`, in rows that hold one dword for each of `lanes` lanes.
    Interleaved { base: u64, bias: u32, lanes: u32 },
}

/// Where one byte is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    Global(u64),
    Lds(usize),
    /// It reads as zero and ignores writes.
    OutOfRange,
}

const UNBOUNDED: u64 = 1 << 33;

impl Area {
    pub fn unbounded(base: u64) -> Self {
        Self::Global { base, end: UNBOUNDED }
    }

    /// Where each run of the bytes of a lane's element is.
    pub fn pieces(
        self,
        low: u32,
        lane: usize,
        bytes: u32,
    ) -> impl Iterator<Item = (Place, Range<usize>)> {
        let mut done = 0;
        std::iter::from_fn(move || {
            let (place, length) = (done < bytes).then(|| self.place(low, lane, done))?;
            let start = done as usize;
            done += length.min(bytes - done);
            Some((place, start..done as usize))
        })
    }

    /// The place of byte `byte` of a lane's element, and how many bytes run on from there.
    #[inline(always)]
    pub fn place(self, low: u32, lane: usize, byte: u32) -> (Place, u32) {
        match self {
            Self::Global { base, end } => {
                let offset = u64::from(low) + u64::from(byte);
                if offset >= end {
                    return (Place::OutOfRange, u32::MAX);
                }
                (
                    Place::Global(base.wrapping_add(offset)),
                    (end - offset).min(u32::MAX.into()) as u32,
                )
            }
            Self::Lds { bias } => {
                (Place::Lds(low.wrapping_add(bias) as usize + byte as usize), 4 - byte % 4)
            }
            Self::Interleaved { base, bias, lanes } => {
                let offset = low.wrapping_add(bias).wrapping_add(byte);
                let spread = u64::from(offset & !3) * u64::from(lanes)
                    + 4 * lane as u64
                    + u64::from(offset % 4);
                (Place::Global(base.wrapping_add(spread)), 4 - offset % 4)
            }
        }
    }
}

impl Address {
    /// One lane's area, and whether it is also that of every lane with the same high dword.
    #[inline(always)]
    pub(super) fn area(&self, registers: &Registers, layout: &Layout, lane: usize) -> (Area, bool) {
        let global = |base: u64| Area::unbounded(base.wrapping_add_signed(self.offset.into()));
        let high = || u64::from(registers.vector(self.vector.plus(1))[lane]) << 32;
        let private = |scalar_offset: u64| Area::Interleaved {
            base: registers.read(&Uniform::pair(layout.flat_scratch())),
            bias: (scalar_offset as u32).wrapping_add_signed(self.offset),
            lanes: registers.lanes() as u32,
        };
        let area = match &self.space {
            Space::Global { base: Some(base) } => global(registers.read(base)),
            Space::Global { base: None } => global(high()),
            Space::Lds => Area::Lds { bias: self.offset as u32 },
            Space::Private { scalar_offset } => private(registers.read(scalar_offset)),
            Space::Flat => match high() {
                LDS_APERTURE => Area::Lds { bias: self.offset as u32 },
                PRIVATE_APERTURE => private(0),
                base => global(base),
            },
            Space::Buffer { descriptor, index, scalar_offset } => {
                let words = [0, 1, 2, 3]
                    .map(|word| registers.scalars[usize::from(descriptor.wrapping_add(word))]);
                let index = index.map(|index| registers.vector(index)[lane]);
                return BufferDescriptor(words).area(
                    layout,
                    lane,
                    index,
                    registers.read(scalar_offset),
                    self.offset as u32,
                );
            }
        };
        (area, true)
    }
}

/// The four dwords that describe a buffer.
struct BufferDescriptor([u32; 4]);

impl BufferDescriptor {
    #[inline(always)]
    fn area(
        &self,
        layout: &Layout,
        lane: usize,
        index: Option<u32>,
        scalar_offset: u64,
        offset: u32,
    ) -> (Area, bool) {
        let [base_low, base_high, records, format] = self.0;
        let base = (u64::from(base_high & 0xffff) << 32 | u64::from(base_low)) + scalar_offset;
        let family = layout.target.family();
        let scale =
            if family == Family::Gfx12 { [1, 4, 8, 32][format as usize >> 18 & 3] } else { 1 };
        let stride = u64::from(base_high >> 16 & 0x3fff) * scale;
        let adds_lane = format >> 23 & 1 != 0;
        let record = index.unwrap_or(0).wrapping_add(if adds_lane { lane as u32 } else { 0 });
        let is_gfx9 = family == Family::Gfx9;

        if base_high >> if family <= Family::Gfx10 { 31 } else { 30 } != 0 {
            let lanes: u32 = 8 << (format >> 21 & 3);
            let column = u64::from(record & (lanes - 1));
            let start = base + (u64::from(record) - column) * stride + 4 * column;
            let is_scratch =
                adds_lane && index.is_none() && lanes as usize == layout.wave_size.lanes();
            return (
                Area::Interleaved {
                    base: start.wrapping_sub(4 * lane as u64),
                    bias: offset,
                    lanes,
                },
                is_scratch,
            );
        }

        let by_offset = |size: u64| size.saturating_sub(offset.into());
        let by_record = |end: u64| if record < records { end } else { 0 };
        let end = match (is_gfx9, format >> 28 & 3) {
            (true, _) if adds_lane => UNBOUNDED,
            (true, _) if index.is_some() && stride != 0 => by_record(UNBOUNDED),
            (true, _) => by_offset(records.into()),
            (false, 0) => by_record(by_offset(stride)),
            (false, 1) => by_record(UNBOUNDED),
            (false, 2) => {
                if records == 0 {
                    0
                } else {
                    UNBOUNDED
                }
            }
            (false, _) => by_offset(u64::from(records).saturating_sub(scalar_offset)),
        };
        let base = base + u64::from(record) * stride + u64::from(offset);
        (Area::Global { base, end }, index.is_none() && !adds_lane)
    }
}
