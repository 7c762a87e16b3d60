//! Taking hold of a process that is running, and letting go of all that are traced.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use super::Tracer;
use super::loader::Loader;
use super::memory::Memory;
use super::ptrace::{self, Go, Tid};
use super::tracees::{Session, Tracees};

/// How long a thread that is stuck in the kernel is waited for. It is let go when we exit.
const PATIENCE: Duration = Duration::from_secs(2);
const PERIOD: Duration = Duration::from_millis(1);

impl Tracees {
    fn seize_all_of(&mut self, pid: Tid) -> io::Result<()> {
        let (memory, loader) = (Memory::open(pid), Loader::inspect(pid).unwrap_or_default());
        ptrace::seize(pid)?;
        let space = memory.ok().map(|memory| self.new_space(pid, memory, loader));
        self.add(pid, pid, space.clone(), true);
        // Until it is seized, a thread can start others unseen.
        let mut tried = BTreeSet::from([pid]);
        loop {
            let mut new = ptrace::threads_of(pid);
            new.retain(|tid| tried.insert(*tid));
            if new.is_empty() {
                return Ok(());
            }
            for tid in new.into_iter().filter(|tid| ptrace::seize(*tid).is_ok()) {
                self.add(pid, tid, space.clone(), true);
            }
        }
    }

    fn release_stopped(&mut self) {
        let spaces = self.threads.values().filter_map(|thread| thread.space.as_ref());
        spaces.for_each(|space| space.memory.plant_just(&BTreeSet::new()));
        for (_, mut thread) in self.threads.extract_if(.., |_, thread| thread.is_stopped()) {
            thread.decide_signal(&self.rules);
            thread.restart(&[], Go::Untraced);
        }
    }
}

impl Tracer {
    /// Takes hold of a process that is already the program, and stops it. It outlives us.
    pub fn attach_running(
        &self,
        pid: Tid,
        session: Session,
        is_interrupted: Arc<AtomicBool>,
    ) -> io::Result<()> {
        self.begin(session, is_interrupted, move |tracees| {
            tracees.seize_all_of(pid)?;
            tracees.stop_all();
            tracees.must_plant = true;
            Ok(())
        })
    }

    /// Removes all breakpoints, and lets every thread run on with the signal that it was to receive.
    pub fn detach(&self) {
        self.ask(|tracees| {
            tracees.stop_all();
            tracees.session = None;
            let deadline = Instant::now() + PATIENCE;
            tracees.release_stopped();
            while !tracees.threads.is_empty() && Instant::now() < deadline {
                tracees.bell.iter().for_each(|bell| bell.wait(Some(PERIOD)));
                tracees.absorb_all();
                tracees.release_stopped();
            }
        });
    }
}
