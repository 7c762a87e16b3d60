//! The recorded intervals, of which the oldest goes first.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use wavebreak_gpu::Dispatch;
use wavebreak_gpu::record::{Archive, Interval};

const DEFAULT_BUDGET: usize = 1 << 30;
/// On a small machine the default is this fraction of its memory.
const SHARE_OF_MEMORY: usize = 8;
/// Intervals leave holes in the heap that it fails to use again. The system has them back at most
/// this many times while the history turns over once.
const TRIMS: usize = 32;

pub fn default_budget() -> usize {
    // SAFETY: the call takes no pointer.
    let value = |name| unsafe { libc::sysconf(name) }.max(1) as usize;
    DEFAULT_BUDGET.min(value(libc::_SC_PHYS_PAGES) * value(libc::_SC_PAGESIZE) / SHARE_OF_MEMORY)
}

type Filter = dyn Fn(&History, &Dispatch) -> bool + Send + Sync;

pub struct History {
    intervals: Mutex<VecDeque<Arc<Interval>>>,
    budget: AtomicUsize,
    kept_since_trim: AtomicUsize,
    wants: Box<Filter>,
}

impl History {
    /// `wants` is asked once for each dispatch, on the GPU's thread.
    pub fn new(
        budget: usize,
        wants: impl Fn(&History, &Dispatch) -> bool + Send + Sync + 'static,
    ) -> Arc<Self> {
        Arc::new(Self {
            intervals: Mutex::default(),
            budget: budget.into(),
            kept_since_trim: 0.into(),
            wants: Box::new(wants),
        })
    }

    /// It takes effect when the GPU next records.
    pub fn set_budget(&self, bytes: usize) {
        self.budget.store(bytes, Ordering::Relaxed);
    }

    /// The id of the first dispatch that the intervals hold any of.
    pub fn oldest_dispatch(&self) -> Option<u64> {
        self.intervals.lock().iter().find_map(|interval| interval.dispatches().min())
    }

    pub(crate) fn intervals(&self) -> Arc<[Arc<Interval>]> {
        self.intervals.lock().iter().cloned().collect()
    }

    pub(crate) fn forget_before(&self, tick: u64) {
        self.intervals.lock().retain(|interval| interval.ticks().start >= tick);
    }
}

impl Archive for History {
    fn wants(&self, dispatch: &Dispatch) -> bool {
        (self.wants)(self, dispatch)
    }

    fn budget(&self) -> usize {
        self.budget.load(Ordering::Relaxed)
    }

    fn keep(&self, interval: Interval) {
        let mut intervals = self.intervals.lock();
        intervals.push_back(interval.into());
        if self.kept_since_trim.fetch_add(1, Ordering::Relaxed) > TRIMS + intervals.len() / TRIMS {
            self.kept_since_trim.store(0, Ordering::Relaxed);
            // SAFETY: the call takes no pointer.
            unsafe { libc::malloc_trim(0) };
        }
    }

    fn drop_oldest(&self) -> bool {
        self.intervals.lock().pop_front().is_some()
    }

    fn start(&self) -> Option<u64> {
        self.intervals.lock().front().map(|interval| interval.ticks().start)
    }
}
