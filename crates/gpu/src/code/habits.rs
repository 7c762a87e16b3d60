//! How the lanes of a load or store have lain so far, which decides the code that it is compiled to.

use std::cell::{Cell, RefCell};

use wavebreak_lanes::{ActiveLanes, Direction, Element};

use crate::Segment;

const RUN: usize = 8;
/// So many accesses are looked at.
const SAMPLES: u8 = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    /// Each lane's address is this many bytes past the last.
    Wave {
        stride: u8,
    },
    /// So it is within each run of eight lanes.
    Runs {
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
    samples: Cell<u8>,
    /// Summed over the samples with inactive lanes: their active lanes, and all their lanes.
    occupancy: Cell<[u16; 2]>,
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
        (Element::Byte { .. }, Direction::Load) => &[1],
        (Element::Word { .. }, Direction::Load) => &[2],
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
        self.samples.get() < SAMPLES
    }

    /// `segment` is none for memory that compiled code does not reach.
    pub fn note(
        &self,
        segment: Option<Segment>,
        (direction, element): (Direction, Element),
        addresses: &[u32],
        exec: u64,
    ) {
        self.samples.set(self.samples.get() + 1);
        let is_whole = matches!(element, Element::Dwords(_));
        let Some(segment) = segment.filter(|&it| is_whole || it != Segment::Private) else {
            return;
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
        let by_runs = || strides().filter(|_| !is_masked && segment != Segment::Private);
        // A few lanes go quicker one by one.
        let pattern = (strides().find(|&stride| active > 2 && fits(addresses.len(), stride)))
            .map(|stride| Pattern::Wave { stride })
            .or_else(|| {
                by_runs().find(|&stride| fits(RUN, stride)).map(|stride| Pattern::Runs { stride })
            })
            .unwrap_or(Pattern::Scattered);
        if is_masked && pattern == Pattern::Scattered {
            let [used, all] = self.occupancy.get();
            self.occupancy.set([used + active as u16, all + addresses.len() as u16]);
        }
        let (habit, mut counts) = (Habit { segment, pattern, is_masked }, self.counts.borrow_mut());
        match counts.iter_mut().find(|(known, _)| *known == habit) {
            Some((_, count)) => *count += 1,
            None => counts.push((habit, 1)),
        }
    }

    /// Scattered habits come last, as they would take the others' accesses too. Other memory than
    /// the stack always has one, since later waves often differ from the first.
    pub fn commonest_first(&self) -> Vec<Habit> {
        let mut counts = self.counts.borrow().clone();
        let is_scattered = |habit: &Habit| habit.pattern == Pattern::Scattered;
        counts.sort_by_key(|(it, count)| {
            (is_scattered(it), is_scattered(it) && it.is_masked, !count)
        });
        let mut habits: Vec<_> = counts.into_iter().map(|(habit, _)| habit).collect();
        if let Some(&first) = habits.first().filter(|first| first.segment != Segment::Private) {
            let any = Habit { pattern: Pattern::Scattered, ..first };
            habits.extend((!habits.contains(&any)).then_some(any));
        }
        habits
    }

    /// Whether scattered accesses with inactive lanes have still had a fair share of active ones.
    pub fn is_dense(&self) -> bool {
        let [used, all] = self.occupancy.get();
        used >= all / 4
    }
}
