//! A bit for each byte, which says whether anything has written it.

use std::ops::Range;

/// Ranges must lie within its size.
#[derive(Default)]
pub struct Written {
    size: u64,
    unset: u64,
    /// Empty if all bytes are set, and may be if none is.
    words: Vec<u64>,
}

/// The words of a range, each with the range's bits in it.
#[inline]
fn masks(range: Range<u64>) -> impl Iterator<Item = (usize, u64)> {
    let words = if range.is_empty() { 0..0 } else { range.start / 64..range.end.div_ceil(64) };
    words.map(move |word| {
        let from = range.start.saturating_sub(word * 64);
        let beyond = (word * 64 + 64).saturating_sub(range.end);
        (word as usize, u64::MAX << from & u64::MAX >> beyond)
    })
}

impl Written {
    pub fn nothing(size: u64) -> Self {
        Self { size, unset: size, words: Vec::new() }
    }

    pub fn everything(size: u64) -> Self {
        Self { size, unset: 0, words: Vec::new() }
    }

    #[inline]
    pub fn is_complete(&self) -> bool {
        self.unset == 0
    }

    #[inline]
    fn word(&self, index: usize) -> u64 {
        self.words.get(index).copied().unwrap_or(if self.is_complete() { u64::MAX } else { 0 })
    }

    #[inline]
    pub fn has_all(&self, range: Range<u64>) -> bool {
        self.is_complete() || masks(range).all(|(index, mask)| self.word(index) & mask == mask)
    }

    #[inline]
    pub fn has_any(&self, range: Range<u64>) -> bool {
        masks(range).any(|(index, mask)| self.word(index) & mask != 0)
    }

    pub fn set_all(&mut self) {
        *self = Self::everything(self.size);
    }

    #[inline]
    pub fn set(&mut self, range: Range<u64>) {
        if self.is_complete() || range == (0..self.size) {
            return self.set_all();
        }
        if self.words.is_empty() {
            // Zeroed memory costs nothing until it is touched.
            self.words = vec![0; self.size.div_ceil(64) as usize];
        }
        for (index, mask) in masks(range) {
            let fresh = mask & !self.words[index];
            self.unset -= if fresh == u64::MAX { 64 } else { fresh.count_ones().into() };
            self.words[index] |= mask;
        }
        if self.is_complete() {
            self.set_all();
        }
    }

    pub fn unset(&mut self, range: Range<u64>) {
        if self.unset == self.size || range.is_empty() {
            return;
        }
        if self.is_complete() {
            self.words = vec![u64::MAX; self.size.div_ceil(64) as usize];
        }
        for (index, mask) in masks(range) {
            self.unset += u64::from((mask & self.words[index]).count_ones());
            self.words[index] &= !mask;
        }
    }

    pub fn unset_runs(&self, range: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        let mut rest = if self.is_complete() { 0..0 } else { range };
        std::iter::from_fn(move || {
            let start = self.first(rest.clone(), false)?;
            rest.start = self.first(start..rest.end, true).unwrap_or(rest.end);
            Some(start..rest.start)
        })
    }

    fn first(&self, range: Range<u64>, is_set: bool) -> Option<u64> {
        masks(range).find_map(|(index, mask)| {
            let wanted = if is_set { self.word(index) } else { !self.word(index) } & mask;
            (wanted != 0).then(|| index as u64 * 64 + u64::from(wanted.trailing_zeros()))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_a_flag_for_each_byte() {
        let mut random = fastrand::Rng::with_seed(6);
        for size in [1, 63, 64, 200] {
            let (mut written, mut flags) = (Written::nothing(size), vec![false; size as usize]);
            for _ in 0..2000 {
                let [change, asked] = [(); 2].map(|()| {
                    let start = random.u64(..size);
                    start..random.u64(start + 1..=size)
                });
                let sets = random.u8(..4) != 0;
                flags[change.start as usize..change.end as usize].fill(sets);
                if sets {
                    written.set(change)
                } else {
                    written.unset(change)
                }

                let unset: Vec<u64> = asked.clone().filter(|&at| !flags[at as usize]).collect();
                assert_eq!(written.unset_runs(asked.clone()).flatten().collect::<Vec<_>>(), unset);
                assert_eq!(written.has_all(asked.clone()), unset.is_empty());
                assert_eq!(written.has_any(asked.clone()), unset.len() < asked.count());
                assert_eq!(written.is_complete(), !flags.contains(&false));
            }
        }
    }
}
