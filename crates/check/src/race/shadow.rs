//! For each byte and plane, the record and the lane of an access.
//!
//! A dword has one stamp, until its bytes differ. Pages of stamps exist only in the planes that
//! have been used there.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{Plane, RecordId};
use crate::spread::Run;

const PAGE_BYTES: u64 = 1 << 10;
const PAGE_CELLS: usize = PAGE_BYTES as usize / 4;
const TABLE_PAGES: u64 = 1 << 10;
/// Beyond this many planes, a page gives up one that the present work cannot race with.
const PLANES_KEPT: usize = 2;

/// The low six bits of a stamp are a lane. With this one, later bytes belong to later lanes.
const ASCENDS: u32 = 1 << 6;
const RECORD_SHIFT: u32 = 7;
/// The rest of such a cell is the number of four stamps, one for each byte.
const SPLIT: u32 = 1 << 31;
pub const MAX_RECORDS: usize = (SPLIT >> RECORD_SHIFT) as usize;

#[derive(Clone, Copy)]
pub struct Stamp(u32);

impl Stamp {
    /// Zero for none.
    pub fn record(self) -> RecordId {
        self.0 >> RECORD_SHIFT
    }

    /// `bytes` is what each lane of the record's instruction touches.
    pub fn lane(self, address: u64, bytes: u8) -> usize {
        let later = if self.0 & ASCENDS == 0 { 0 } else { address % 4 / u64::from(bytes) };
        (self.0 % 64) as usize + later as usize
    }
}

struct Page {
    cells: [u32; PAGE_CELLS],
}

/// A page's planes: the number of each one's stamps, counting from 1, and its newest record.
#[derive(Clone, Copy, Default)]
struct Planes([(u32, RecordId); Plane::COUNT]);

#[derive(Default)]
pub struct Shadow {
    /// Where each table starts in `planes`.
    tables: FxHashMap<u64, usize>,
    last_table: Option<(u64, usize)>,
    planes: Vec<Planes>,
    /// The indices of the `planes` that have any.
    used: Vec<usize>,
    pages: Vec<Page>,
    splits: Vec<[u32; 4]>,
    vacant_splits: Vec<u32>,
}

/// The part of a range that is in one page.
#[derive(Clone)]
pub struct Piece {
    planes: usize,
    pub addresses: Range<u64>,
}

fn cell_of(address: u64) -> usize {
    (address % PAGE_BYTES / 4) as usize
}

impl Shadow {
    pub fn cells(&self) -> usize {
        self.pages.len() * PAGE_CELLS
    }

    pub fn clear(&mut self) {
        self.used.drain(..).for_each(|index| self.planes[index] = Planes::default());
        self.pages.clear();
        self.splits.clear();
        self.vacant_splits.clear();
        // Programs that allocate and free move on through the address space.
        if self.tables.len() > 1 << 10 {
            *self = Self::default();
        }
    }

    /// Takes the first piece off a range.
    #[inline(always)]
    pub fn next_piece(&mut self, addresses: &mut Range<u64>) -> Option<Piece> {
        let page = (addresses.start < addresses.end).then_some(addresses.start / PAGE_BYTES)?;
        let table = match self.last_table {
            Some((key, table)) if key == page / TABLE_PAGES => table,
            _ => self.find_table(page / TABLE_PAGES),
        };
        let end = addresses.end.min((page + 1).saturating_mul(PAGE_BYTES));
        let addresses = std::mem::replace(&mut addresses.start, end)..end;
        Some(Piece { planes: table + (page % TABLE_PAGES) as usize, addresses })
    }

    fn find_table(&mut self, key: u64) -> usize {
        let start = self.planes.len();
        let table = *self.tables.entry(key).or_insert(start);
        if table == start {
            self.planes.resize(start + TABLE_PAGES as usize, Planes::default());
        }
        self.last_table = Some((key, table));
        table
    }

    /// The plane's newest record anywhere in the piece's page.
    #[inline]
    pub fn newest(&self, piece: &Piece, plane: Plane) -> RecordId {
        self.planes[piece.planes].0[plane as usize].1
    }

    /// The stamp of the first byte, and where the bytes of its record end.
    #[inline(always)]
    pub fn stretch(&self, piece: &Piece, plane: Plane) -> (Stamp, u64) {
        let Range { start, end } = piece.addresses;
        let Some(page) = self.planes[piece.planes].0[plane as usize].0.checked_sub(1) else {
            return (Stamp(0), end);
        };
        let cells = &self.pages[page as usize].cells[cell_of(start)..=cell_of(end - 1)];
        if cells[0] & SPLIT != 0 {
            return (
                Stamp(self.splits[(cells[0] ^ SPLIT) as usize][start as usize % 4]),
                start + 1,
            );
        }
        let is_same = |cell: &u32| (cell ^ cells[0]) >> RECORD_SHIFT == 0;
        // Whole blocks first, as that loop has no early exit and so is vectorised.
        let blocks = cells.as_chunks::<16>().0.iter();
        let same =
            16 * blocks.take_while(|it| it.iter().fold(true, |all, it| all & is_same(it))).count();
        let same = same + cells[same..].iter().take_while(|cell| is_same(cell)).count();
        (Stamp(cells[0]), end.min(start / 4 * 4 + 4 * same as u64))
    }

    /// Stamps a piece of a run. Planes with nothing from `floor` on may be dropped.
    #[inline(always)]
    pub fn stamp(&mut self, piece: &Piece, plane: Plane, run: &Run, id: RecordId, floor: RecordId) {
        if self.planes[piece.planes].0[plane as usize].0 == 0 {
            self.add_plane(piece.planes, plane, floor);
        }
        let (page, newest) = &mut self.planes[piece.planes].0[plane as usize];
        *newest = id.max(*newest);
        let page = *page as usize - 1;
        // A copy has no lanes. Otherwise this divides exactly, for every size and every distance.
        let reciprocal = (1u32 << 16).checked_div(run.bytes).map_or(0, |exact| exact + 1);
        let first = id << RECORD_SHIFT | run.first_lane;
        let at = |distance: u32| first + (distance.wrapping_mul(reciprocal) >> 16);
        let distance = |address: u64| (address - run.start) as u32;

        let Range { start, end } = piece.addresses;
        let whole = start.next_multiple_of(4).min(end)
            ..(end / 4 * 4).max(start.next_multiple_of(4).min(end));
        let is_regular = run.bytes == 0 || run.start.is_multiple_of(run.bytes.min(4).into());
        let whole = if is_regular { whole } else { end..end };
        for address in (start..whole.start).chain(whole.end..end) {
            self.stamp_byte(page, address, at(distance(address)));
        }
        if !whole.is_empty() {
            let ascends = if matches!(run.bytes, 1 | 2) { ASCENDS } else { 0 };
            let cells = &mut self.pages[page].cells[cell_of(whole.start)..=cell_of(whole.end - 1)];
            if !self.splits.is_empty() {
                let split = cells.iter().filter(|&cell| cell & SPLIT != 0);
                self.vacant_splits.extend(split.map(|cell| cell ^ SPLIT));
            }
            let mut distance = distance(whole.start);
            for cell in cells {
                *cell = at(distance) | ascends;
                distance = distance.wrapping_add(4);
            }
        }
    }

    fn stamp_byte(&mut self, page: usize, address: u64, stamp: u32) {
        let cell = &mut self.pages[page].cells[cell_of(address)];
        if *cell & SPLIT == 0 {
            let number = self.vacant_splits.pop().unwrap_or_else(|| {
                self.splits.push([0; 4]);
                self.splits.len() as u32 - 1
            });
            self.splits[number as usize] = [std::mem::replace(cell, SPLIT | number); 4];
        }
        let stamps = &mut self.splits[(*cell ^ SPLIT) as usize];
        stamps[address as usize % 4] = stamp;
        if *stamps == [stamp; 4] {
            self.vacant_splits.push(std::mem::replace(cell, stamp) ^ SPLIT);
        }
    }

    #[inline(never)]
    fn add_plane(&mut self, index: usize, plane: Plane, floor: RecordId) {
        let planes = &mut self.planes[index].0;
        let count = planes.iter().filter(|(page, _)| *page != 0).count();
        let stale = planes.iter_mut().filter(|(page, newest)| *page != 0 && *newest < floor);
        let page = match stale.min_by_key(|(_, newest)| *newest).filter(|_| count >= PLANES_KEPT) {
            Some(oldest) => {
                let page = std::mem::take(oldest).0;
                for cell in &mut self.pages[page as usize - 1].cells {
                    let old = std::mem::take(cell);
                    self.vacant_splits.extend((old & SPLIT != 0).then_some(old ^ SPLIT));
                }
                page
            }
            None => {
                self.pages.push(Page { cells: [0; PAGE_CELLS] });
                self.pages.len() as u32
            }
        };
        planes[plane as usize] = (page, 0);
        if count == 0 {
            self.used.push(index);
        }
    }

    /// Has every stamp's record replaced, in a way that keeps their order. Zero must stay zero.
    pub fn renumber(&mut self, mut new: impl FnMut(RecordId) -> RecordId) {
        let mut change = |stamp: &mut u32| {
            *stamp = new(*stamp >> RECORD_SHIFT) << RECORD_SHIFT | (*stamp % (1 << RECORD_SHIFT));
        };
        for cell in self.pages.iter_mut().flat_map(|page| &mut page.cells) {
            match *cell & SPLIT {
                0 => change(cell),
                _ => self.splits[(*cell ^ SPLIT) as usize].iter_mut().for_each(&mut change),
            }
        }
        for &index in &self.used {
            self.planes[index].0.iter_mut().for_each(|(_, newest)| *newest = new(*newest));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_a_stamp_for_each_byte() {
        const START: u64 = PAGE_BYTES * TABLE_PAGES - 1500;
        let mut random = fastrand::Rng::with_seed(6);
        let (mut shadow, mut sizes, mut expected) =
            (Shadow::default(), vec![1], vec![(0, 0); 4096]);
        for id in 1..1500 {
            let bytes = [1, 2, 4, 8, 12, 16][random.usize(..6)];
            let first_lane = random.u32(..64);
            let start = START + random.u64(..3000);
            let end = start + u64::from(bytes * random.u32(1..=64 - first_lane));
            let run = Run { start, end, first_lane, bytes };
            let mut addresses = run.addresses();
            while let Some(piece) = shadow.next_piece(&mut addresses) {
                shadow.stamp(&piece, Plane::Write, &run, id, 0);
            }
            sizes.push(bytes as u8);
            for address in run.addresses() {
                let lane = first_lane + (address - start) as u32 / bytes;
                expected[(address - START) as usize] = (id, lane as usize);
            }

            let mut asked = START + random.u64(..2048)..START + random.u64(2048..4096);
            while let Some(mut piece) = shadow.next_piece(&mut asked) {
                while !piece.addresses.is_empty() {
                    let (stamp, end) = shadow.stretch(&piece, Plane::Write);
                    let start = std::mem::replace(&mut piece.addresses.start, end);
                    let stretch = &expected[(start - START) as usize..(end - START) as usize];
                    assert!(stretch.iter().all(|&(id, _)| id == stamp.record()));
                    assert_eq!(stamp.lane(start, sizes[stamp.record() as usize]), stretch[0].1);
                }
            }
        }
    }
}
