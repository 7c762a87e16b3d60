//! A copy or fill that the DMA engine makes.

use std::ops::Range;
use std::sync::LazyLock;
use std::thread;

use super::{Gone, SpaceId};

/// Less than this does not pay for starting a thread.
const LEAST_PART: u64 = 1 << 20;
/// A few cores use up a machine's bandwidth.
static THREADS: LazyLock<u64> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, |cores| cores.get().min(4) as u64));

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

/// Moves `length` bytes in parts, side by side. To or from the program's own memory, which takes
/// system calls, one core manages less than half of `memcpy`'s speed.
pub(super) fn in_parallel(
    length: u64,
    move_part: impl Fn(Range<u64>) -> Result<(), Gone> + Sync,
) -> Result<(), Gone> {
    if length < 2 * LEAST_PART {
        return move_part(0..length);
    }
    let step = length.div_ceil(*THREADS).next_multiple_of(LEAST_PART);
    let move_from = |start: u64| move_part(start..length.min(start + step));
    thread::scope(|scope| {
        let starts = (step..length).step_by(step as usize);
        let start_helper =
            |start| (start, thread::Builder::new().spawn_scoped(scope, move || move_from(start)));
        let helpers: Vec<_> = starts.map(start_helper).collect();
        helpers.into_iter().fold(move_from(0), |result, (start, helper)| {
            result
                .and(helper.map_or_else(|_| move_from(start), |it| it.join().unwrap_or(Err(Gone))))
        })
    })
}
