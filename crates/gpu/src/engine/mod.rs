//! The engine: worker threads that poll queues and run the work-groups of their dispatches.
//!
//! Each worker owns a [`Core`]: the groups resident on it and its decoded code. A worker holds its
//! core's lock for one quantum at a time, so taking every such lock stops the whole GPU between
//! instructions. Locks are taken in the order core, then queues.

mod control;
mod core;
mod preemption;
mod progress;
mod queues;
mod recording;
mod resident;
mod share;
mod worker;

use std::io;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread::{self, JoinHandle};

use parking_lot::Mutex;
use wavebreak_isa::Target;
use wavebreak_lanes::Simd;

pub use self::control::{Paused, RunningDispatch, Step};
use self::core::Core;
use self::queues::Queues;
pub use self::queues::{Poll, Queue, QueueId};
use self::worker::Alarm;
use crate::{Devices, Observer};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Schedule {
    /// Spreads work-groups over threads.
    Free { threads: NonZeroUsize },
    /// One thread, on which the same seed gives the same order of waves. Seed 0 takes them in
    /// the order of the grid.
    Ordered { seed: u64 },
}

pub struct Config {
    pub target: Target,
    pub devices: Devices,
    pub schedule: Schedule,
    pub simd: Simd,
    pub observer: Arc<dyn Observer>,
}

/// What the workers share.
struct Engine {
    config: Config,
    cores: Vec<Mutex<Core>>,
    queues: Queues,
    alarm: Alarm,
    halted: AtomicBool,
    /// How many threads want the GPU held still for a moment.
    visitors: AtomicUsize,
    quitting: AtomicBool,
}

impl Engine {
    fn announce_end(&self, dispatch: &crate::Dispatch) {
        if let Some(inspector) = self.config.observer.inspector() {
            inspector.lock().dispatch_ended(dispatch);
        }
        self.config.observer.dispatch_ended(dispatch);
    }
}

pub struct Gpu {
    engine: Arc<Engine>,
    workers: Vec<JoinHandle<()>>,
}

impl Gpu {
    pub fn new(config: Config) -> io::Result<Self> {
        let threads = match config.schedule {
            Schedule::Free { threads } => threads.get(),
            Schedule::Ordered { .. } => 1,
        };
        let engine = Arc::new(Engine {
            cores: (0..threads).map(|_| Mutex::new(Core::new(config.simd))).collect(),
            config,
            queues: Queues::default(),
            alarm: Alarm::default(),
            halted: AtomicBool::new(false),
            visitors: AtomicUsize::new(0),
            quitting: AtomicBool::new(false),
        });
        let mut gpu = Self { engine, workers: Vec::new() };
        for number in 0..threads {
            let engine = Arc::clone(&gpu.engine);
            let builder = thread::Builder::new().name(format!("gpu {number}"));
            gpu.workers.push(builder.spawn(move || worker::work(&engine, number))?);
        }
        Ok(gpu)
    }

    pub fn target(&self) -> Target {
        self.engine.config.target
    }

    pub fn devices(&self) -> Devices {
        self.engine.config.devices
    }

    pub fn add_queue(&self, queue: Box<dyn Queue>) -> QueueId {
        let id = self.engine.queues.add(queue);
        self.wake();
        id
    }

    /// Also ends the waves of the queue's dispatch. None of them runs once this has returned.
    pub fn remove_queue(&self, id: QueueId) {
        if let Some(progress) = self.engine.queues.remove(id) {
            for core in &self.engine.cores {
                core.lock().drop_ended_dispatches();
            }
            self.engine.announce_end(&progress.dispatch);
        }
    }

    /// Has the queues polled now. An idle GPU otherwise polls less and less often.
    pub fn wake(&self) {
        self.engine.alarm.wake_poller();
    }

    /// Each running dispatch, oldest first, and how many of its work-groups have finished. A halted
    /// GPU runs none. It holds no worker up.
    pub fn headway(&self) -> Vec<(crate::Dispatch, u64)> {
        let is_halted = self.engine.halted.load(Ordering::SeqCst);
        let running = self.engine.queues.launched_after(0).into_iter().filter(|_| !is_halted);
        running.map(|it| (it.dispatch.clone(), it.tally.load(Ordering::Relaxed))).collect()
    }

    /// Halts the GPU, if it runs, and gives access to its waves.
    pub fn pause(&self) -> Paused<'_> {
        Paused::new(&self.engine)
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        self.engine.quitting.store(true, Ordering::SeqCst);
        self.engine.alarm.wake_all();
        // A queue or an observer may hold the last reference, and drop it on a worker.
        for worker in
            self.workers.drain(..).filter(|worker| worker.thread().id() != thread::current().id())
        {
            // A worker's panic has already been printed.
            let _ = worker.join();
        }
    }
}
