//! Finding the pages that hold something without reading the rest, which would make them exist.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use nix::errno::Errno;
use nix::unistd::{Whence, lseek};

use crate::PAGE_SIZE;

/// The bits of a `pagemap` entry for a page in memory, and for one in swap.
const PRESENT_OR_SWAPPED: u64 = 3 << 62;
const ENTRIES_PER_READ: u64 = 1 << 16;

/// Ranges in order, of which no two are closer than `gap`.
pub(super) fn merged(mut ranges: Vec<Range<u64>>, gap: u64) -> Vec<Range<u64>> {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, last| {
        let is_near = next.start <= last.end + gap;
        if is_near {
            last.end = last.end.max(next.end);
        }
        is_near
    });
    ranges
}

/// Those that are in the process's page tables.
pub(super) fn touched(pagemap: &File, addresses: &Range<u64>) -> io::Result<Vec<Range<u64>>> {
    let pages = addresses.start / PAGE_SIZE..addresses.end.div_ceil(PAGE_SIZE);
    let mut entries = vec![0u64; (pages.end - pages.start).min(ENTRIES_PER_READ) as usize];
    let mut runs: Vec<Range<u64>> = Vec::new();
    for first in pages.clone().step_by(ENTRIES_PER_READ as usize) {
        let entries = &mut entries[..(pages.end - first).min(ENTRIES_PER_READ) as usize];
        pagemap.read_exact_at(bytemuck::cast_slice_mut(entries), first * 8)?;
        for (page, _) in
            (first..).zip(entries).filter(|(_, entry)| **entry & PRESENT_OR_SWAPPED != 0)
        {
            match runs.last_mut().filter(|last| last.end == page * PAGE_SIZE) {
                Some(last) => last.end += PAGE_SIZE,
                None => runs.push(page * PAGE_SIZE..(page + 1) * PAGE_SIZE),
            }
        }
    }
    Ok(runs)
}

/// Those that are not holes in the file which is mapped at `addresses` from `offset` on.
pub(super) fn filled(
    file: &File,
    addresses: &Range<u64>,
    offset: u64,
) -> io::Result<Vec<Range<u64>>> {
    let end = offset + (addresses.end - addresses.start);
    let address_of = |place: u64| addresses.start + (place.min(end) - offset);
    let (mut runs, mut next) = (Vec::new(), offset);
    while next < end {
        let data = match lseek(file, next as i64, Whence::SeekData) {
            Ok(data) if (data as u64) < end => data,
            Ok(_) | Err(Errno::ENXIO) => break,
            Err(error) => return Err(error.into()),
        };
        next = (lseek(file, data, Whence::SeekHole)? as u64).next_multiple_of(PAGE_SIZE);
        runs.push(address_of((data as u64 / PAGE_SIZE * PAGE_SIZE).max(offset))..address_of(next));
    }
    Ok(runs)
}
