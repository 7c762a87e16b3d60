//! Hangs on a real GPU, which can only be glanced at.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use signal_hook::consts::SIGQUIT;
use wavebreak_debugger::explain::Witness;
use wavebreak_hardware::DispatchId;
use wavebreak_report::{Finding, Kind};

use super::Shared;
use crate::run::hang::{has_long_wait, of_host};
use crate::run::supervisor::{Occasion, Reporting};

/// Each glance suspends the GPU, so there are few.
const GLANCES_PER_TIMEOUT: u32 = 4;
const LONGEST_BREAK: Duration = Duration::from_secs(1);

pub struct Lookout<'a> {
    shared: &'a Shared,
    last_glance: Instant,
    /// When each dispatch that had waves then was first seen, by its process.
    first_seen: HashMap<(u32, DispatchId), Instant>,
}

impl<'a> Lookout<'a> {
    pub(super) fn new(shared: &'a Shared) -> Self {
        Self { shared, last_glance: Instant::now(), first_seen: HashMap::new() }
    }

    /// The GPUs must be suspended.
    fn report_process(&self, witness: &mut Witness, occasion: Occasion, all: &mut Vec<Finding>) {
        let (threads, stacks) = of_host([(&*witness.host(), witness.waits())]);
        let (mut findings, queues) = (witness.places(), witness.queues());
        if findings.is_empty() && !(threads.is_empty() && queues.is_empty()) {
            let waiter = if threads.is_empty() { "a queue" } else { "the host" };
            let message = format!("no wave is on the GPU, while {waiter} waits");
            findings.push(Finding { kind: Kind::HANG, message, ..Finding::default() });
        }
        let Some(first) = findings.first_mut() else { return };
        first.related.extend(stacks);
        first.circumstances.splice(..0, threads.into_iter().chain(queues));
        occasion.announce(&findings);
        self.shared.dump.write_for_hardware(witness, true);
        if let Occasion::Timeout(_) = occasion {
            self.shared.core.lock().fulfil(|path| witness.write_core(path));
        }
        all.extend(findings);
    }
}

impl Reporting for Lookout<'_> {
    fn is_overdue(&mut self, limit: Duration) -> bool {
        if self.last_glance.elapsed() < (limit / GLANCES_PER_TIMEOUT).min(LONGEST_BREAK) {
            return false;
        }
        let (before, mut is_overdue) = (std::mem::take(&mut self.first_seen), false);
        for witness in self.shared.witnesses() {
            let mut witness = witness.lock();
            // A process that cannot be looked at is ending, or its own thread will say what is wrong.
            let _ = witness.process.refresh_waves();
            for dispatch in witness.process.groups().filter_map(|group| group.dispatch) {
                let key = (witness.pid(), dispatch);
                self.first_seen.insert(key, before.get(&key).copied().unwrap_or_else(Instant::now));
            }
            is_overdue |= has_long_wait(&*witness.host(), &witness.waits(), limit);
        }
        self.last_glance = Instant::now();
        is_overdue || self.first_seen.values().any(|seen| seen.elapsed() >= limit)
    }

    fn report_hang(&mut self, occasion: Occasion) -> bool {
        let (witnesses, mut findings) = (self.shared.witnesses(), Vec::new());
        for witness in &witnesses {
            let _ = witness
                .lock()
                .look(|witness| self.report_process(witness, occasion, &mut findings));
        }
        let is_only_a_look = occasion == Occasion::Signal(SIGQUIT);
        if findings.is_empty() {
            return (is_only_a_look || !witnesses.is_empty()) && occasion.announce(&[]);
        }
        // Whether a wave is stuck cannot be told, so a look finds nothing wrong.
        if !is_only_a_look {
            self.shared.journal.lock().record_hang(findings);
        }
        true
    }
}
