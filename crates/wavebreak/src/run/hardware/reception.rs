//! Attaching to each process whose runtime starts, and standing by it until it ends.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::Sender;
use std::{io, thread};

use anyhow::{Context, Result};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use parking_lot::Mutex;
use wavebreak_debugger::backend::Escort;
use wavebreak_debugger::explain::{Reading, Witness};
use wavebreak_driver::{ProbeCaller, ProbeSocket};
use wavebreak_hardware::{Carrier, Kfd};
use wavebreak_report::Finding;

use super::Shared;
use crate::notify;
use crate::run::supervisor::{Message, REPORTING_SIGNALS};

pub fn open(
    socket: ProbeSocket,
    shared: Arc<Shared>,
    supervisor: Sender<Message>,
) -> io::Result<()> {
    let receive_all = move || {
        let mut reception = Reception { shared, supervisor, escorts: HashMap::new() };
        loop {
            match socket.accept() {
                Ok(caller) => reception.receive(caller),
                Err(error) => {
                    return notify(format_args!("cannot watch any more processes: {error}"));
                }
            }
        }
    };
    thread::Builder::new().name("reception".into()).spawn(receive_all).map(drop)
}

struct Reception {
    shared: Arc<Shared>,
    supervisor: Sender<Message>,
    /// A process that becomes another program calls again.
    escorts: HashMap<u32, Escort>,
}

fn complain(shared: &Shared, pid: u32, outcome: Result<()>) {
    if let Err(error) = outcome {
        shared.has_missed_some.store(true, Ordering::Relaxed);
        notify(format_args!("the GPU of process {pid} is not being watched: {error:#}"));
    }
}

impl Reception {
    fn receive(&mut self, caller: ProbeCaller) {
        self.shared.has_had_caller.store(true, Ordering::Relaxed);
        let (pid, shared) = (caller.pid, self.shared.clone());
        let started = self.escort(pid).context("it cannot be traced").and_then(|escort| {
            let carriers = [escort.carrier(), escort.carrier()];
            let watch = move || complain(&shared, pid, watch(&shared, &caller, carriers));
            Ok(thread::Builder::new().name("witness".into()).spawn(watch).map(drop)?)
        });
        complain(&self.shared, pid, started);
    }

    fn escort(&mut self, pid: u32) -> io::Result<&Escort> {
        self.escorts.retain(|_, escort| !escort.has_ended());
        let supervisor = self.supervisor.clone();
        // Ctrl-C would end the process before we had looked at it.
        let before_signal = move |signal| {
            if REPORTING_SIGNALS.contains(&signal) {
                Message::hold_teardown(&supervisor);
            }
        };
        Ok(match self.escorts.entry(pid) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(entry) => entry.insert(Escort::seize(pid, before_signal)?),
        })
    }
}

fn watch(shared: &Shared, caller: &ProbeCaller, [carrier, for_cores]: [Carrier; 2]) -> Result<()> {
    let driver = Kfd::open_with(caller.pid, carrier)?;
    let mut witness = Witness::attach(driver, caller.pid, caller.log.clone())?;
    witness.escort = Some(for_cores);
    if shared.precise_memory && witness.process.set_precise_memory(true).is_err() {
        notify(format_args!("{} has no precise memory mode", witness.targets()));
    }
    shared.journal.lock().report.add_gpus(&witness.targets());
    let witness = Arc::new(Mutex::new(witness));
    shared.witnesses.lock().push(witness.clone());
    let outcome = stand_by(shared, caller, &witness);
    shared.witnesses.lock().retain(|other| !Arc::ptr_eq(other, &witness));
    outcome
}

fn stand_by(shared: &Shared, caller: &ProbeCaller, witness: &Mutex<Witness>) -> Result<()> {
    let notifier = witness.lock().notifier()?;
    // A process without its answer would have ended.
    let mut is_there = caller.admit().is_ok();
    while is_there {
        let mut files =
            [notifier.as_fd(), caller.requests()].map(|it| PollFd::new(it, PollFlags::POLLIN));
        let _ = poll(&mut files, PollTimeout::NONE);
        let [has_news, has_request] = files.map(|file| file.any() != Some(false));
        if has_news {
            witness.lock().attend(|witness, findings| report_crash(shared, witness, findings))?;
        }
        // What cannot be read now is tried again for a report.
        let read_code = || _ = witness.lock().read_code(Reading::ThoseInMemory);
        is_there = !has_request || caller.serve(read_code).is_ok();
    }
    Ok(())
}

fn report_crash(shared: &Shared, witness: &mut Witness, findings: Vec<Finding>) {
    shared.journal.lock().record_crash(findings).into_iter().for_each(notify);
    shared.dump.write_for_hardware(witness, false);
    shared.core.lock().fulfil(|path| witness.write_core(path));
}
