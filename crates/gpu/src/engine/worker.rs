//! A worker thread's loop, and how it waits when there is nothing to do.

use std::sync::OnceLock;
use std::sync::atomic::Ordering;
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::Engine;
use super::core::Quantum;

/// Ringing a doorbell makes no system call, so worker 0 polls. It spins for this long after its
/// last work, then sleeps for a growing share of the time that it has been idle.
const SPIN: Duration = Duration::from_micros(300);
const SLEEP_SHARE: u32 = 16;
const LONGEST_SLEEP: Duration = Duration::from_millis(5);

/// Wakes parked workers. A wake-up that comes before the parking is not lost.
#[derive(Default)]
pub(super) struct Alarm {
    poller: OnceLock<Thread>,
    workers: Mutex<Vec<Thread>>,
}

impl Alarm {
    pub fn wake_poller(&self) {
        self.poller.get().inspect(|poller| poller.unpark());
    }

    pub fn wake_all(&self) {
        self.workers.lock().iter().for_each(Thread::unpark);
    }
}

pub(super) fn work(engine: &Engine, number: usize) {
    let polls_when_idle = number == 0;
    if polls_when_idle {
        engine.alarm.poller.get_or_init(thread::current);
    }
    engine.alarm.workers.lock().push(thread::current());
    let mut idle_since = None;
    while !engine.quitting.load(Ordering::SeqCst) {
        let Some(quantum) = run_quantum(engine, number) else {
            thread::park();
            continue;
        };
        let was_idle_since = idle_since.take();
        match quantum {
            Quantum::Worked => {}
            // The waves may be waiting for a host thread that needs this core.
            Quantum::Slept => thread::yield_now(),
            Quantum::Stopped => engine.config.observer.stopped(),
            Quantum::Idle if polls_when_idle && !engine.queues.is_empty() => {
                idle_since = back_off(was_idle_since.unwrap_or_else(Instant::now));
            }
            Quantum::Idle => thread::park(),
        }
    }
}

/// None if the GPU is halted.
fn run_quantum(engine: &Engine, number: usize) -> Option<Quantum> {
    let is_halted = || engine.halted.load(Ordering::SeqCst);
    // The first look leaves the lock to whoever halted the GPU; the second is the one that counts.
    if is_halted() {
        return None;
    }
    let mut core = engine.cores[number].lock();
    if is_halted() {
        return None;
    }
    let quantum = match engine.queues.poll(engine) {
        Quantum::Stopped => Quantum::Stopped,
        polled => match core.run(engine) {
            Quantum::Idle => polled,
            ran => ran,
        },
    };
    if quantum == Quantum::Stopped {
        engine.halted.store(true, Ordering::SeqCst);
    }
    Some(quantum)
}

/// Waits a little. Returns when the idleness began, or none if someone ended it.
fn back_off(idle_since: Instant) -> Option<Instant> {
    let idle = idle_since.elapsed();
    if idle < SPIN {
        thread::yield_now();
        return Some(idle_since);
    }
    let sleep = (idle / SLEEP_SHARE).min(LONGEST_SLEEP);
    thread::park_timeout(sleep);
    (idle_since.elapsed() >= idle + sleep).then_some(idle_since)
}
