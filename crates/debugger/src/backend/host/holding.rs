//! Keeping a process still for a moment, when no debugger is tracing it.

use std::collections::BTreeMap;
use std::sync::mpsc::{Sender, channel};
use std::thread;
use std::time::{Duration, Instant};

use wavebreak_hardware::Carrier;

use super::ptrace::{self, Go, Status, Tid, threads_of};
use super::registers::Registers;

/// A thread that takes longer to stop is stuck in the kernel.
const PATIENCE: Duration = Duration::from_secs(2);
const POLL_PERIOD: Duration = Duration::from_millis(1);

/// Gives those that have stopped, each with the signal that it was about to receive.
fn stop_all(pid: Tid) -> BTreeMap<Tid, i32> {
    let (mut stopped, mut is_awaited) = (BTreeMap::new(), BTreeMap::new());
    let deadline = Instant::now() + PATIENCE;
    loop {
        let were_all_still = !is_awaited.values().any(|is_awaited| *is_awaited);
        let known = is_awaited.len();
        // Those that still run may start more.
        for tid in threads_of(pid) {
            is_awaited.entry(tid).or_insert_with(|| ptrace::seize_briefly(tid));
        }
        if were_all_still && is_awaited.len() == known || Instant::now() > deadline {
            return stopped;
        }
        thread::sleep(POLL_PERIOD);
        while let Some((tid, status)) = ptrace::poll() {
            is_awaited.insert(tid, false);
            match status {
                Status::Gone(_) => stopped.remove(&tid),
                Status::Signal(signal) => stopped.insert(tid, signal),
                _ => stopped.insert(tid, 0),
            };
        }
    }
}

/// Stops the threads that an escort traces, until the sender is dropped. The stops are left for the
/// escort to hear of, which then lets the threads go on.
fn hold_escorted(pid: Tid, escort: &Carrier) -> Option<(BTreeMap<Tid, Registers>, Sender<()>)> {
    let ((sender, registers), (hold, released)) = (channel(), channel());
    escort(Box::new(move || {
        // One that is started meanwhile waits for its tracer.
        let mut own = threads_of(pid);
        own.retain(|tid| ptrace::interrupt(*tid));
        let (deadline, is_stopped) =
            (Instant::now() + PATIENCE, |tid: &Tid| ptrace::registers(*tid).is_some());
        while !own.iter().all(is_stopped) && Instant::now() < deadline {
            thread::sleep(POLL_PERIOD);
        }
        let stopped = threads_of(pid).into_iter().filter(is_stopped);
        let _ = sender.send(stopped.map(|tid| (tid, Registers::read(tid))).collect());
        let _ = released.recv();
    }));
    Some((registers.recv().ok()?, hold))
}

/// `act` gets the threads' registers. `escort` leads to a tracer of ours that already has some of
/// them. Of a thread that something else traces, little is known.
pub(super) fn while_held<T>(
    pid: Tid,
    escort: Option<&Carrier>,
    act: impl FnOnce(Vec<(Tid, Registers)>) -> T,
) -> std::io::Result<T> {
    let (escorted, _hold) = escort.and_then(|escort| hold_escorted(pid, escort)).unzip();
    thread::scope(|scope| {
        let ((sender, registers), (_hold, released)) = (channel(), channel::<()>());
        // When a tracer's thread ends, Linux lets go of the threads that it is still waiting for.
        thread::Builder::new().name("holder".into()).spawn_scoped(scope, move || {
            let stopped = stop_all(pid);
            let read = |tid| match escorted.as_ref().and_then(|all| all.get(&tid)) {
                Some(registers) => (tid, *registers),
                None if stopped.contains_key(&tid) => (tid, Registers::read(tid)),
                None => (tid, Registers::of_blocked_thread(tid)),
            };
            let _ = sender.send(threads_of(pid).into_iter().map(read).collect());
            let _ = released.recv();
            stopped
                .into_iter()
                .for_each(|(tid, signal)| ptrace::restart(tid, Go::Untraced, signal));
        })?;
        Ok(act(registers.recv().unwrap_or_default()))
    })
}
