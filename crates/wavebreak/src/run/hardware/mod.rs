//! `wavebreak run --gpu hardware`.
//!
//! Nothing is traced until a process starts its runtime, whose probe then calls us. Each such
//! process gets a thread of the `reception`, which explains its crashes. The supervisor asks the
//! `lookout` about hangs.

mod lookout;
mod reception;

use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::channel;

use anyhow::Result;
use parking_lot::Mutex;
use wavebreak_debugger::explain::{Journal, Witness};
use wavebreak_driver::{Job, ProbeSocket, Program};
use wavebreak_isa::Target;
use wavebreak_report::Report;

use self::lookout::Lookout;
use super::core::CoreRequest;
use super::dump::DumpOptions;
use super::supervisor::{Message, Supervisor};
use super::{Arguments, conclude};
use crate::notify;
use crate::progress::{Meter, StatusLine};

/// What the threads share. A witness is locked before the journal or the core.
struct Shared {
    witnesses: Mutex<Vec<Arc<Mutex<Witness>>>>,
    has_had_caller: AtomicBool,
    has_missed_some: AtomicBool,
    journal: Mutex<Journal>,
    core: Mutex<CoreRequest>,
    dump: DumpOptions,
    precise_memory: bool,
}

impl Shared {
    fn witnesses(&self) -> Vec<Arc<Mutex<Witness>>> {
        self.witnesses.lock().clone()
    }
}

pub fn run(arguments: &Arguments, mut program: Program, target: Target) -> Result<ExitCode> {
    let _meter = Meter::new(StatusLine::open())?;
    let report = Report::new(target.name(), None);
    let shared = Arc::new(Shared {
        witnesses: Mutex::default(),
        has_had_caller: false.into(),
        has_missed_some: false.into(),
        journal: Journal::new(report, arguments.report.as_deref())?.into(),
        core: CoreRequest::new(arguments.dump_core.as_deref())?.into(),
        dump: arguments.dump.clone(),
        precise_memory: arguments.precise_memory,
    });
    let (socket, (sender, messages)) = (ProbeSocket::for_program(&mut program)?, channel());
    notify(format_args!("using this machine's {target}"));
    let events = sender.clone();
    let job = Job::launch_on_hardware(&program, move |event| _ = events.send(Message::Job(event)))?;
    reception::open(socket, shared.clone(), sender.clone())?;

    let mut lookout = Lookout::new(&shared);
    let ending = Supervisor::new(&mut lookout, arguments.timeout).follow(&job, sender, messages)?;
    // A program need not wait for the kernel that is being reported.
    shared.witnesses().iter().for_each(|witness| drop(witness.lock()));
    let is_complete = ending.is_complete() && !shared.has_missed_some.load(Ordering::Relaxed);
    let report = shared.journal.lock().finish(is_complete)?;
    if !shared.has_had_caller.load(Ordering::Relaxed) {
        notify("no process of the program was seen to start the ROCm runtime");
    }
    Ok(conclude(ending, &report).into())
}
