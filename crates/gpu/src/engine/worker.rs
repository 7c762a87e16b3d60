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
const SHORTEST_SLEEP: Duration = Duration::from_micros(20);
const LONGEST_SLEEP: Duration = Duration::from_millis(16);
/// A yield that lasts this long has let another thread run on our core.
const LONG_YIELD: Duration = Duration::from_micros(50);
/// Each time that happens again so soon, the core is taken to be shared for twice as long.
const TRIAL_OF_CORE: Duration = Duration::from_millis(2);
const LONGEST_SHARING: Duration = Duration::from_millis(200);
const TIME_SLICE: Duration = Duration::from_micros(100);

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
    let mut poller = (number == 0).then(Poller::new);
    if poller.is_some() {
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
            Quantum::Idle => match &mut poller {
                Some(poller) if !engine.queues.is_empty() => {
                    idle_since = poller.back_off(was_idle_since.unwrap_or_else(Instant::now));
                }
                _ => thread::park(),
            },
        }
    }
}

/// None if the GPU is halted.
fn run_quantum(engine: &Engine, number: usize) -> Option<Quantum> {
    let is_halted =
        || engine.halted.load(Ordering::SeqCst) || engine.visitors.load(Ordering::SeqCst) > 0;
    // The first look leaves the lock to whoever halted the GPU; the second is the one that counts.
    if is_halted() {
        return None;
    }
    let mut core = engine.cores[number].lock();
    if is_halted() {
        return None;
    }
    let quantum = match engine.queues.poll(engine, core.recorder.as_deref()) {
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

/// How the polling worker passes idle time.
struct Poller {
    /// Until then it sleeps where it would spin.
    core_shared_until: Instant,
    shared_for: Duration,
}

impl Poller {
    /// Call on the polling thread. It asks Linux for punctual timers and a short time slice, with
    /// which a thread that wakes runs at once. Either may be refused, at the cost of speed only.
    fn new() -> Self {
        // SAFETY: the structure holds only integers.
        let mut attributes: libc::sched_attr = unsafe { std::mem::zeroed() };
        let size = size_of_val(&attributes);
        // SAFETY: the pointers are to `attributes`, whose size is given.
        unsafe {
            libc::prctl(libc::PR_SET_TIMERSLACK, 1000);
            if libc::syscall(libc::SYS_sched_getattr, 0, &mut attributes, size, 0) == 0 {
                attributes.sched_runtime = TIME_SLICE.as_nanos() as u64;
                libc::syscall(libc::SYS_sched_setattr, 0, &attributes, 0);
            }
        }
        Self { core_shared_until: Instant::now(), shared_for: SHORTEST_SLEEP }
    }

    /// Waits a little. Returns when the idleness began, or none if someone ended it.
    fn back_off(&mut self, idle_since: Instant) -> Option<Instant> {
        let now = Instant::now();
        let idle = now - idle_since;
        if idle < SPIN && now >= self.core_shared_until {
            thread::yield_now();
            // A host thread that spins on this core keeps it for its whole time slice.
            if now.elapsed() > LONG_YIELD {
                let is_again = now < self.core_shared_until + TRIAL_OF_CORE;
                self.shared_for = match is_again {
                    true => (2 * self.shared_for).min(LONGEST_SHARING),
                    false => SHORTEST_SLEEP,
                };
                self.core_shared_until = Instant::now() + self.shared_for;
            }
            return Some(idle_since);
        }
        let sleep = (idle / SLEEP_SHARE).clamp(SHORTEST_SLEEP, LONGEST_SLEEP);
        thread::park_timeout(sleep);
        (idle_since.elapsed() >= idle + sleep).then_some(idle_since)
    }
}
