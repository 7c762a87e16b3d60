//! The queues that feed the engine, and the dispatch that each is running.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use parking_lot::Mutex;

use super::Engine;
use super::core::Quantum;
use super::progress::Progress;
use crate::queue::QueueActivity;
use crate::record::Recorder;
use crate::{AddressSpace, Dispatch, DmaCopy, Fault, Launch, Observer, Standing, Verdict};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct QueueId(pub u64);

pub enum Poll {
    Idle,
    /// Something was done that needs no waves.
    Progress,
    Copied(DmaCopy),
    Launch(Launch),
}

/// A packet processor. Its methods must not block, or call back into the GPU.
pub trait Queue: Send {
    /// Not called while the queue's dispatch runs: a queue's dispatches never overlap.
    fn poll(&mut self) -> Poll;
    /// Not called while the queue's dispatch runs either.
    fn activity(&mut self) -> QueueActivity;
    fn dispatch_ended(&mut self, outcome: Result<(), &Fault>);
    fn space(&self) -> &Arc<AddressSpace>;

    fn standing(&self) -> Option<Standing> {
        None
    }
}

struct Entry {
    id: QueueId,
    queue: Box<dyn Queue>,
    running: Option<Arc<Progress>>,
    failed: Option<Arc<Progress>>,
}

fn survey(observer: &dyn Observer, entries: &[Entry]) {
    if let Some(inspector) = observer.inspector() {
        let standing = |entry: &Entry| Some((entry.id, entry.queue.standing()?));
        inspector.lock().survey(&entries.iter().filter_map(standing).collect::<Vec<_>>());
    }
}

#[derive(Default)]
pub(super) struct Queues {
    entries: Mutex<Vec<Entry>>,
    count: AtomicUsize,
    last_queue: AtomicU64,
    /// Kept apart from the entries, which stay locked during a long copy.
    running: Mutex<Vec<Arc<Progress>>>,
    last_dispatch: AtomicU64,
}

impl Queues {
    pub fn add(&self, queue: Box<dyn Queue>) -> QueueId {
        let id = QueueId(self.last_queue.fetch_add(1, Ordering::Relaxed) + 1);
        self.entries.lock().push(Entry { id, queue, running: None, failed: None });
        self.count.fetch_add(1, Ordering::SeqCst);
        id
    }

    /// Returns the dispatch that this cut short.
    pub fn remove(&self, id: QueueId) -> Option<Arc<Progress>> {
        let entry = self.entries.lock().extract_if(.., |entry| entry.id == id).next()?;
        self.count.fetch_sub(1, Ordering::SeqCst);
        entry.running.filter(|progress| self.retire(progress))
    }

    pub fn is_empty(&self) -> bool {
        self.count.load(Ordering::SeqCst) == 0
    }

    /// The running dispatches whose id is above `after`, oldest first.
    pub fn launched_after(&self, after: u64) -> Vec<Arc<Progress>> {
        if self.last_dispatch.load(Ordering::SeqCst) == after {
            return Vec::new();
        }
        self.running
            .lock()
            .iter()
            .filter(|progress| progress.dispatch.id > after)
            .cloned()
            .collect()
    }

    /// The dispatch that a queue is running, or on which it has failed.
    pub fn last_dispatch_of(&self, id: QueueId) -> Option<Arc<Progress>> {
        let entries = self.entries.lock();
        let entry = entries.iter().find(|entry| entry.id == id)?;
        entry.running.as_ref().or(entry.failed.as_ref()).cloned()
    }

    pub fn activities(&self) -> Vec<(QueueId, QueueActivity)> {
        let activity = |entry: &mut Entry| match entry.running {
            Some(_) => (entry.id, QueueActivity::Dispatching),
            None => (entry.id, entry.queue.activity()),
        };
        self.entries.lock().iter_mut().map(activity).collect()
    }

    pub fn have_followed(&self, recorder: &Recorder) {
        self.entries.lock().iter().for_each(|entry| recorder.follow(entry.queue.space()));
    }

    /// Gives each waiting queue one turn, unless another worker is doing so.
    pub fn poll(&self, engine: &Engine, recorder: Option<&Recorder>) -> Quantum {
        let mut outcome = Quantum::Idle;
        let Some(mut entries) = self.entries.try_lock() else { return outcome };
        let observer = &*engine.config.observer;
        survey(observer, &entries);
        for index in 0..entries.len() {
            if entries[index].running.is_some() {
                continue;
            }
            recorder.inspect(|recorder| recorder.follow(entries[index].queue.space()));
            let polled = entries[index].queue.poll();
            if !matches!(polled, Poll::Idle) {
                survey(observer, &entries);
            }
            let entry = &mut entries[index];
            let verdict = match polled {
                Poll::Idle => continue,
                Poll::Progress => Verdict::Continue,
                Poll::Copied(copy) => {
                    recorder.inspect(|recorder| recorder.copied(copy));
                    let inspected =
                        observer.inspector().map(|it| it.lock().copied(entry.id, &copy));
                    observer.copied(&copy).or(inspected.unwrap_or(Verdict::Continue))
                }
                Poll::Launch(launch) => self.launch(engine, entry, launch),
            };
            if verdict == Verdict::Stop {
                engine.halted.store(true, Ordering::SeqCst);
                return Quantum::Stopped;
            }
            outcome = Quantum::Worked;
        }
        outcome
    }

    fn launch(&self, engine: &Engine, entry: &mut Entry, launch: Launch) -> Verdict {
        let id = self.last_dispatch.load(Ordering::SeqCst) + 1;
        let dispatch = match Dispatch::new(id, entry.id, launch, engine.config.target) {
            Ok(dispatch) if dispatch.group_count() > 0 => dispatch,
            unlaunched => {
                entry.queue.dispatch_ended(unlaunched.as_ref().map(drop));
                return Verdict::Continue;
            }
        };
        let verdict = engine.config.observer.dispatch_started(&dispatch);
        if let Some(inspector) = engine.config.observer.inspector() {
            inspector.lock().dispatch_started(&dispatch);
        }
        if verdict == Verdict::Stop {
            // No other worker may start on it.
            engine.halted.store(true, Ordering::SeqCst);
        }
        let needs_help = dispatch.group_count() > 1;
        let progress = Arc::new(Progress::new(dispatch, engine.cores.len()));
        self.running.lock().push(Arc::clone(&progress));
        entry.running = Some(progress);
        self.last_dispatch.store(id, Ordering::SeqCst);
        if needs_help {
            engine.alarm.wake_all();
        }
        verdict
    }

    /// Ends a dispatch and tells its queue, unless it has ended already.
    pub fn end(&self, engine: &Engine, progress: &Arc<Progress>, outcome: Result<(), &Fault>) {
        if !self.retire(progress) {
            return;
        }
        engine.announce_end(&progress.dispatch);
        let mut entries = self.entries.lock();
        if let Some(entry) = entries.iter_mut().find(|entry| entry.id == progress.dispatch.queue) {
            entry.failed = entry.running.take().filter(|_| outcome.is_err());
            entry.queue.dispatch_ended(outcome);
        }
        engine.alarm.wake_poller();
    }

    /// True for only the first caller.
    fn retire(&self, progress: &Arc<Progress>) -> bool {
        self.running.lock().retain(|other| !Arc::ptr_eq(other, progress));
        progress.end()
    }
}
