//! What `run` observes of the GPU: its faults, and how long its dispatches take.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use wavebreak_driver::Inventory;
use wavebreak_gpu::{Dispatch, Fault, Inspector, Observer, Verdict, WaveAccess, WaveView};

use super::supervisor::Message;
use crate::check::Session;

pub struct Watcher {
    inventory: Arc<Inventory>,
    sender: Sender<Message>,
    /// When each running dispatch began.
    started: Mutex<BTreeMap<u64, Instant>>,
    failed_dispatches: Mutex<BTreeSet<u64>>,
    is_tracing: AtomicBool,
    /// The dispatch and address of each memory instruction that has run while tracing.
    traced: Mutex<HashSet<(u64, u64)>>,
    pub session: Option<Session>,
}

impl Watcher {
    pub fn new(
        inventory: Arc<Inventory>,
        sender: Sender<Message>,
        session: Option<Session>,
    ) -> Self {
        let (started, failed_dispatches, is_tracing, traced) = Default::default();
        Self { inventory, sender, started, failed_dispatches, is_tracing, traced, session }
    }

    pub fn age_of(&self, dispatch: u64) -> Duration {
        self.started.lock().get(&dispatch).map_or(Duration::ZERO, Instant::elapsed)
    }

    pub fn greatest_age(&self) -> Duration {
        self.started.lock().values().next().map_or(Duration::ZERO, Instant::elapsed)
    }

    /// The dispatches for which the GPU has been halted since the last call.
    pub fn take_failed_dispatches(&self) -> BTreeSet<u64> {
        std::mem::take(&mut self.failed_dispatches.lock())
    }

    pub fn has_failed_dispatches(&self) -> bool {
        !self.failed_dispatches.lock().is_empty()
    }

    pub fn start_tracing(&self) {
        self.is_tracing.store(true, Ordering::SeqCst);
    }

    /// Gives the dispatch and address of each memory instruction that ran meanwhile.
    pub fn stop_tracing(&self) -> HashSet<(u64, u64)> {
        self.is_tracing.store(false, Ordering::SeqCst);
        std::mem::take(&mut self.traced.lock())
    }

    /// Notes a wave's fault, unless it comes of its process's memory having gone with the process.
    pub fn blame(&self, wave: WaveView) -> bool {
        let process = self.inventory.process(wave.dispatch().launch.space.id());
        let is_alive = process.is_some_and(|process| process.is_alive());
        if is_alive {
            self.failed_dispatches.lock().insert(wave.dispatch().id);
        }
        is_alive
    }
}

impl Observer for Watcher {
    fn dispatch_started(&self, dispatch: &Dispatch) -> Verdict {
        self.started.lock().insert(dispatch.id, Instant::now());
        Verdict::Continue
    }

    fn dispatch_ended(&self, dispatch: &Dispatch) {
        self.started.lock().remove(&dispatch.id);
        if self.session.as_ref().is_some_and(|session| session.close_dispatch(dispatch.id)) {
            let _ = self.sender.send(Message::Halted);
        }
    }

    fn inspector(&self) -> Option<&Mutex<dyn Inspector>> {
        self.session.as_ref().map(Session::inspector)
    }

    fn fault(&self, wave: WaveView, _: &Fault) -> Verdict {
        // Whoever is tracing wants to see the wave, and will halt the GPU anyway.
        let must_stop = self.blame(wave) || self.is_tracing.load(Ordering::SeqCst);
        if must_stop { Verdict::Stop } else { Verdict::Continue }
    }

    fn may_watch_memory(&self) -> bool {
        self.is_tracing.load(Ordering::Relaxed)
    }

    fn accessed(&self, wave: WaveView, pc: u64, _: &[WaveAccess]) -> Verdict {
        self.traced.lock().insert((wave.dispatch().id, pc));
        Verdict::Continue
    }

    fn stopped(&self) {
        let _ = self.sender.send(Message::Halted);
    }
}
