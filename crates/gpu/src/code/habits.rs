//! How the lanes of a load or store have lain so far, which decides the code that it is compiled to.

use std::cell::{Cell, RefCell};

use wavebreak_lanes::{ActiveLanes, Direction, Element};

use crate::Segment;

const OCTET: usize = 8;
/// So many accesses are looked at, and then one in so many of those that compiled code leaves.
const SAMPLES: u32 = 32;
const LATER_SAMPLES: u32 = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    /// Each lane's address is this many bytes past the last.
    Wave {
        stride: u8,
    },
    /// So it is within each eight lanes.
    Octets {
        stride: u8,
    },
    Scattered,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Habit {
    pub segment: Segment,
    pub pattern: Pattern,
    /// Some lanes are inactive.
    pub is_masked: bool,
}

#[derive(Debug, Default)]
pub struct Habits {
    accesses: Cell<u32>,
    /// Summed over the samples with inactive lanes: their active lanes, and all their lanes.
    occupancy: Cell<[u64; 2]>,
    counts: RefCell<Vec<(Habit, u8)>>,
}

/// The strides for which there is code, the quickest first.
fn strides(
    segment: Segment,
    direction: Direction,
    element: Element,
    is_masked: bool,
) -> &'static [u8] {
    match (element, direction) {
        (Element::Dwords(_), _) if segment == Segment::Private => &[0],
        (Element::Byte { .. }, Direction::Load) => &[1, 0, 2, 3, 4],
        (Element::Word { .. }, Direction::Load) => &[2, 0, 3, 4],
        (Element::Byte { .. }, Direction::Store) if !is_masked => &[1],
        (Element::Word { .. }, Direction::Store) if !is_masked => &[2],
        (Element::Dwords(1), Direction::Load) => &[0, 4],
        (Element::Dwords(2), Direction::Load) => &[0, 4, 8],
        (Element::Dwords(3), Direction::Load) => &[0, 4],
        (Element::Dwords(_), Direction::Load) => &[0, 4, 16],
        (Element::Dwords(1), Direction::Store) => &[4],
        (Element::Dwords(2), Direction::Store) if !is_masked => &[8],
        (Element::Dwords(4), Direction::Store) if !is_masked => &[16],
        _ => &[],
    }
}

impl Habits {
    #[inline(always)]
    pub fn wants_sample(&self) -> bool {
        let count = self.accesses.replace(self.accesses.get().wrapping_add(1));
        count < SAMPLES || count.is_multiple_of(LATER_SAMPLES)
    }

    /// `segment` is none for memory that compiled code does not reach. True for a new habit.
    pub fn note(
        &self,
        segment: Option<Segment>,
        (direction, element): (Direction, Element),
        addresses: &[u32],
        exec: u64,
    ) -> bool {
        let is_whole = matches!(element, Element::Dwords(_));
        let Some(segment) = segment.filter(|&it| is_whole || it != Segment::Private) else {
            return false;
        };
        let active = exec.count_ones() as usize;
        let is_masked = active < addresses.len();
        let fits = |width: usize, stride: u8| {
            let start = |lane: usize| {
                addresses[lane].wrapping_sub((lane % width) as u32 * u32::from(stride))
            };
            let first = exec.trailing_zeros() as usize;
            ActiveLanes(exec).all(|lane| start(lane) == start(first.max(lane / width * width)))
        };
        let strides = || strides(segment, direction, element, is_masked).iter().copied();
        let by_octets = || strides().filter(|_| !is_masked && segment != Segment::Private);
        // A few lanes go quicker one by one.
        let pattern = (strides().find(|&stride| active > 2 && fits(addresses.len(), stride)))
            .map(|stride| Pattern::Wave { stride })
            .or_else(|| {
                by_octets()
                    .find(|&stride| fits(OCTET, stride))
                    .map(|stride| Pattern::Octets { stride })
            })
            .unwrap_or(Pattern::Scattered);
        if is_masked && pattern == Pattern::Scattered {
            let [used, all] = self.occupancy.get();
            self.occupancy.set([used + active as u64, all + addresses.len() as u64]);
        }
        let (habit, mut counts) = (Habit { segment, pattern, is_masked }, self.counts.borrow_mut());
        let known = counts.iter_mut().find(|(known, _)| *known == habit);
        let is_new = known.map(|(_, count)| *count = count.saturating_add(1)).is_none();
        counts.extend(is_new.then_some((habit, 1)));
        is_new
    }

    /// Scattered habits come last, as they would take the others' accesses too.
    pub fn commonest_first(&self) -> Vec<Habit> {
        let mut counts = self.counts.borrow().clone();
        let is_scattered = |habit: &Habit| habit.pattern == Pattern::Scattered;
        counts.sort_by_key(|(it, count)| {
            (is_scattered(it), is_scattered(it) && it.is_masked, !count)
        });
        counts.into_iter().map(|(habit, _)| habit).collect()
    }

    /// Whether scattered accesses with inactive lanes have still had a fair share of active ones.
    pub fn is_dense(&self) -> bool {
        let [used, all] = self.occupancy.get();
        used >= all / 4
    }
}
