//! A copy or fill that the DMA engine makes.

use std::ops::Range;

use super::SpaceId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DmaCopy {
    pub space: SpaceId,
    pub dst: Extent,
    /// None for a fill.
    pub src: Option<Extent>,
}

/// Rows of bytes, in slices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    pub start: u64,
    pub row_bytes: u64,
    /// How many rows a slice has, then how many slices there are.
    pub counts: [u64; 2],
    /// Bytes from row to row, and from slice to slice.
    pub pitches: [u64; 2],
}

impl Extent {
    pub fn linear(start: u64, bytes: u64) -> Self {
        Self { start, row_bytes: bytes, counts: [1; 2], pitches: [0; 2] }
    }

    /// The address of each row.
    pub fn rows(self) -> impl Iterator<Item = u64> {
        let slices =
            (0..self.counts[1]).map(move |slice| self.start.wrapping_add(slice * self.pitches[1]));
        slices.flat_map(move |start| {
            (0..self.counts[0]).map(move |row| start.wrapping_add(row * self.pitches[0]))
        })
    }

    pub fn overlaps(self, range: &Range<u64>) -> bool {
        self.rows().any(|row| row < range.end && range.start < row.saturating_add(self.row_bytes))
    }
}
