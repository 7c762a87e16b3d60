//! A work-group's LDS, since its last barrier.
//!
//! Between two barriers, waves mostly write apart and read what nobody writes. A coarse map shows
//! that at once, and such accesses are only logged. The log becomes exact history if it is needed.

use crate::memory::Written;
use crate::race::{Class, History, Observation, Place, Plane, Record, Stance, Time};
use crate::spread::{Shape, Spread};

const LOG_LIMIT: usize = 1 << 9;

/// For each plane, a bit for each 64th of the LDS.
type Coarse = [u64; Plane::COUNT];

#[derive(Default)]
struct Logged {
    spread: Spread,
    /// Where a scattered access's offsets start.
    offsets: usize,
    pc: u64,
    class: Class,
    stance: Stance,
    since: Time,
    time: Time,
}

#[derive(Default)]
pub struct Lds {
    pub size: u64,
    pub written: Written,
    pub history: History,
    part_shift: u32,
    by_wave: Vec<Coarse>,
    /// By all but the wave whose turn it is.
    by_others: Coarse,
    /// Only the first `logged` count. The rest are kept to be filled in place, which is quicker.
    log: Vec<Logged>,
    logged: usize,
    offsets: Vec<u32>,
}

impl Lds {
    pub fn start(&mut self, size: u32, waves: usize) {
        self.size = size.into();
        self.written = Written::nothing(self.size);
        self.part_shift = size.div_ceil(64).next_power_of_two().trailing_zeros();
        self.by_wave.resize(if size == 0 { 0 } else { waves }, Coarse::default());
        self.forget_accesses();
    }

    pub fn forget_accesses(&mut self) {
        self.history.clear();
        self.by_wave.fill(Coarse::default());
        self.by_others = Coarse::default();
        self.logged = 0;
        self.offsets.clear();
    }

    #[inline]
    pub fn begin_turn(&mut self, wave: usize) {
        let others = self.by_wave.iter().enumerate().filter(|&(other, _)| other != wave);
        self.by_others = others.fold(Coarse::default(), |all, (_, own)| {
            std::array::from_fn(|plane| all[plane] | own[plane])
        });
        if self.history.has_garbage() {
            self.history.collect_garbage();
        }
    }

    /// Notes where an access is. Returns whether another wave has one near it in these planes.
    #[inline(always)]
    pub fn comes_near(
        &mut self,
        wave: usize,
        spread: &Spread,
        class: Class,
        planes: &[Plane],
    ) -> bool {
        let (first, last) = (spread.start >> self.part_shift, (spread.end - 1) >> self.part_shift);
        let parts = u64::MAX << first & u64::MAX >> (63 - last);
        if class != Class::Poll {
            self.by_wave[wave][class.planes().0 as usize] |= parts;
        }
        planes.iter().any(|&plane| self.by_others[plane as usize] & parts != 0)
    }

    /// Returns whether the log is full.
    #[inline(always)]
    pub fn log(
        &mut self,
        (spread, offsets): (&Spread, &[u32]),
        (pc, class): (u64, Class),
        stance: &Stance,
        (since, time): (Time, Time),
    ) -> bool {
        if self.logged == self.log.len() {
            self.log.push(Logged::default());
        }
        let entry = &mut self.log[self.logged];
        self.logged += 1;
        (entry.spread, entry.offsets, entry.pc, entry.class) =
            (*spread, self.offsets.len(), pc, class);
        (entry.since, entry.time) = (since, time);
        entry.stance.clone_from(stance);
        if spread.shape == Shape::Scattered {
            self.offsets.extend_from_slice(offsets);
        }
        self.logged >= LOG_LIMIT
    }

    /// `seen` is that of any wave of the group.
    pub fn write_out_log(&mut self, seen: &Observation) {
        for entry in &self.log[..std::mem::take(&mut self.logged)] {
            let Logged { spread, offsets, pc, class, ref stance, since, time } = *entry;
            let seen = Observation { stance, ..*seen };
            let id = self.history.record(&seen, (pc, class, spread.bytes), since, &mut (time - 1));
            spread.for_each_run(&self.offsets[offsets..], |run| {
                self.history.remember(&run, (|_: &mut _| id, class), 1, |_, earlier| {
                    Self::place(&seen, earlier)
                });
            });
        }
        self.offsets.clear();
    }

    #[inline]
    pub fn place(seen: &Observation, earlier: &Record) -> Place {
        if earlier.stance.wave == seen.stance.wave { Place::Instead } else { Place::Beside }
    }
}
