//! One worker's share of a dispatch: which work-groups are resident, and which runs next.
//!
//! A group mostly runs to its end before the next one starts, which is kindest to the host's
//! caches. When a whole round of groups looks to be waiting, one more becomes resident, so that locks,
//! look-back scans and grid barriers make progress.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use super::Schedule;
use super::progress::Progress;
use super::resident::Resident;
use crate::code::CodeCache;
use crate::execute::Surroundings;
use crate::wave::{Group, GroupStarter};
use crate::{Fault, Observer, traps};

/// Wave instructions between looks at the queues and at requests to halt.
const QUANTUM: i64 = 32 << 10;
/// The ordered schedule keeps this many groups resident, so that a seed has something to reorder.
const ORDERED_RESIDENTS: usize = 4;
/// A group that merely runs long gets company after this many turns, in case it waits in a way
/// that we cannot see.
const PATIENCE: usize = 256;

/// How a turn of a group, or of a share, ended.
pub(super) enum Turn {
    Finished,
    Yielded { slept: bool, polled: bool },
    Stopped,
    Faulted(Box<Fault>),
}

pub(super) struct Share {
    pub progress: Arc<Progress>,
    pub surroundings: Surroundings,
    /// The one whose turn it is comes first.
    pub residents: VecDeque<Box<Resident>>,
    #[expect(clippy::vec_box, reason = "they move to and from `residents` for each group")]
    spare: Vec<Box<Resident>>,
    starter: GroupStarter,
    pub claimed: Range<u64>,
    pub finished: u64,
    least_residents: usize,
    /// Since a group started or ended.
    turns_without_news: usize,
    /// Counted in instructions and kept across stops, so that a stop never changes the order.
    quantum_left: i64,
    shuffler: Option<fastrand::Rng>,
}

impl Share {
    pub fn new(progress: Arc<Progress>, schedule: Schedule) -> Self {
        let (least_residents, seed) = match schedule {
            Schedule::Free { .. } => (1, 0),
            Schedule::Ordered { seed } => (ORDERED_RESIDENTS, seed),
        };
        let surroundings = Surroundings::new(&progress.dispatch);
        Self {
            starter: GroupStarter::new(&progress.dispatch, surroundings.layout),
            surroundings,
            progress,
            residents: VecDeque::new(),
            spare: Vec::new(),
            claimed: 0..0,
            finished: 0,
            least_residents,
            turns_without_news: 0,
            quantum_left: QUANTUM,
            shuffler: (seed != 0).then(|| fastrand::Rng::with_seed(seed)),
        }
    }

    /// False while the driver has taken its waves off the GPU, or a debugger holds them all.
    pub fn can_run(&mut self) -> bool {
        if self.progress.dispatch.launch.interrupts.is_preempted() {
            return false;
        }
        self.surroundings.refresh();
        let Some(settings) = self.surroundings.traps else { return true };
        // Such a debugger expects what a GPU does, which starts every group that it has room for.
        let wanted = if settings.is_debugged { self.progress.fair_share() } else { 0 };
        while self.residents.len() < wanted && self.admit() {}
        self.residents.is_empty() || !self.residents.iter().all(|it| traps::is_held(&it.group))
    }

    /// Leaves its groups with a dispatch that has failed, for whoever writes a core file.
    pub fn leave_remains(&mut self) {
        let groups = self.residents.drain(..).map(|resident| resident.group);
        self.progress.remains.lock().extend(groups);
    }

    /// Call it after [`Self::can_run`].
    pub fn run(&mut self, code: &mut CodeCache, observer: &dyn Observer) -> Turn {
        let mut sleepers = 0;
        let is_attended = self.surroundings.traps.is_some()
            || observer.may_watch_memory()
            || observer.inspector().is_some();
        loop {
            while self.residents.len() < self.least_residents && self.admit() {}
            let Some(resident) = self.residents.front_mut() else { return Turn::Finished };
            let dispatch = &self.progress.dispatch;
            match resident.run(
                dispatch,
                &mut self.surroundings,
                code,
                (observer, is_attended),
                &mut self.quantum_left,
            ) {
                Turn::Finished => {
                    self.spare.extend(self.residents.pop_front());
                    self.finished += 1;
                    self.turns_without_news = 0;
                }
                Turn::Yielded { slept, polled } => {
                    self.residents.rotate_left(1);
                    self.turns_without_news += 1;
                    let patience = if slept || polled { self.residents.len() } else { PATIENCE };
                    if self.turns_without_news >= patience {
                        self.admit();
                    }
                    sleepers += usize::from(slept);
                }
                cut_short => return cut_short,
            }
            if let Some(shuffler) = self.shuffler.as_mut().filter(|_| !self.residents.is_empty()) {
                self.residents.swap(0, shuffler.usize(..self.residents.len()));
            }
            let slept = sleepers > 0 && sleepers >= self.residents.len();
            if self.quantum_left <= 0 || slept {
                self.quantum_left = QUANTUM;
                return Turn::Yielded { slept, polled: false };
            }
        }
    }

    /// Those that have ended too, whose registers and LDS the next will find.
    pub fn groups(&self) -> Vec<&Group> {
        self.residents.iter().chain(&self.spare).map(|resident| &resident.group).collect()
    }

    /// Starts one more group, if there is one and there is room for it.
    pub fn admit(&mut self) -> bool {
        if self.claimed.is_empty() && self.progress.is_all_claimed() {
            return false;
        }
        let allocate =
            || Some(Box::new(Resident::new(self.starter.allocate(self.progress.take_slot()?))));
        let Some(mut resident) = self.spare.pop().or_else(allocate) else { return false };
        if self.claimed.is_empty() {
            self.claimed = self.progress.claim();
        }
        let Some(index) = self.claimed.next() else {
            self.progress.return_slot(resident.group.slot);
            return false;
        };
        self.starter.start(&mut resident.group, index);
        self.surroundings.outside.tape().inspect(|tape| tape.note_start(&resident.group));
        if let Some(settings) = self.surroundings.traps.as_ref().filter(|it| it.is_debugged) {
            settings.launch(
                &self.progress.dispatch,
                &self.surroundings.layout,
                &mut resident.group,
            );
        }
        if let Some(shuffler) = &mut self.shuffler {
            resident.shuffle(shuffler);
            self.residents.insert(shuffler.usize(..=self.residents.len()), resident);
        } else {
            self.residents.push_back(resident);
        }
        self.turns_without_news = 0;
        true
    }

    /// Gives up a share that has finished. Returns whether the whole dispatch has.
    pub fn leave(&mut self) -> bool {
        self.spare.drain(..).for_each(|resident| self.progress.return_slot(resident.group.slot));
        self.finished > 0 && self.progress.finish_groups(self.finished)
    }
}
