//! The one object that front ends talk to. Each file beside this one holds a group of its requests.

mod arrays;
mod breakpoints;
mod completion;
mod cores;
mod devices;
mod disassembly;
mod evaluation;
mod execution;
mod findings;
mod frames;
mod group;
mod hardware;
mod history;
mod hits;
mod host;
mod lanes;
mod left_off;
mod listing;
mod memory;
mod non_finite;
mod overview;
mod printf;
mod redirect;
mod registers;
mod search;
mod stacks;
mod step;
mod symbols;
mod threads;
mod values;
mod variables;
mod watchpoints;

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};

use self::execution::Run;
use self::listing::Cursor;
pub use self::printf::FormatError;
pub use self::stacks::Selection;
use crate::backend::{Backend, Invocation, Report};
use crate::breakpoint::{Breakpoint, Sites};
use crate::data::Event;
use crate::error::{Error, Result};
use crate::images::Images;
use crate::sources::Sources;
use crate::value::{DEFAULT_MAX_ELEMENTS, History};

/// Requests that look at the program answer at once with plain data. [`Debugger::start`] and
/// [`Debugger::proceed`] only set it going, and [`Debugger::next_event`] then follows it until it
/// stops. An [`Interrupter`] cancels either kind from any thread. Dropping it kills the program,
/// unless it attached to it.
pub struct Debugger {
    backend: Arc<dyn Backend>,
    /// The back end again, if it is a core file.
    core: Option<Arc<crate::backend::CoreFile>>,
    invocation: Invocation,
    host_rules: crate::data::HostRules,
    images: Images,
    sources: Sources,
    breakpoints: Vec<Breakpoint>,
    last_breakpoint: u32,
    sites: Arc<Sites>,
    thread_numbers: threads::ThreadNumbers,
    locking: crate::data::SchedulerLocking,
    history: History,
    /// The most elements or characters that a value shows.
    max_elements: usize,
    cursor: Option<Cursor>,
    list_size: usize,
    /// None while there is no process.
    run: Option<Run>,
    events: VecDeque<Event>,
    reports: Receiver<Report>,
    interrupter: Interrupter,
}

/// Stops the running program, or cancels the request under way.
#[derive(Clone)]
pub struct Interrupter {
    is_requested: Arc<AtomicBool>,
    is_woken: Arc<AtomicBool>,
    reports: Sender<Report>,
}

impl Interrupter {
    pub fn interrupt(&self) {
        self.is_requested.store(true, Ordering::SeqCst);
        // There is nothing to wake once the debugger is gone.
        let _ = self.reports.send(Report::Wake);
    }

    /// Makes [`Debugger::next_event`] give [`Event::Woken`] soon, without stopping the program.
    pub fn wake(&self) {
        self.is_woken.store(true, Ordering::SeqCst);
        let _ = self.reports.send(Report::Wake);
    }

    /// Withdraws an interruption that nothing has acted on, and says whether there was one.
    pub fn take(&self) -> bool {
        self.is_requested.load(Ordering::Relaxed) && self.is_requested.swap(false, Ordering::SeqCst)
    }

    fn is_pending(&self) -> bool {
        self.is_requested.load(Ordering::Relaxed)
    }

    fn check(&self) -> Result<()> {
        if self.take() { Err(Error::Cancelled) } else { Ok(()) }
    }
}

impl Debugger {
    pub fn new(backend: Arc<dyn Backend>) -> Self {
        let ((sender, reports), builder) = (channel(), backend.clone());
        Self {
            images: Images::new(backend.program(), backend.target()),
            sources: Sources::new(Box::new(move |path, md5| builder.built_source(path, md5))),
            backend,
            core: None,
            invocation: Invocation::default(),
            host_rules: Default::default(),
            breakpoints: Vec::new(),
            last_breakpoint: 0,
            sites: Arc::default(),
            thread_numbers: Arc::default(),
            locking: Default::default(),
            history: History::default(),
            max_elements: DEFAULT_MAX_ELEMENTS,
            cursor: None,
            list_size: listing::DEFAULT_LIST_SIZE,
            run: None,
            events: VecDeque::new(),
            reports,
            interrupter: Interrupter {
                is_requested: Arc::default(),
                is_woken: Arc::default(),
                reports: sender,
            },
        }
    }

    pub fn interrupter(&self) -> Interrupter {
        self.interrupter.clone()
    }

    fn run(&self) -> Result<&Run> {
        self.run.as_ref().ok_or(Error::NotRunning)
    }

    fn run_mut(&mut self) -> Result<&mut Run> {
        self.run.as_mut().ok_or(Error::NotRunning)
    }
}

impl Drop for Debugger {
    fn drop(&mut self) {
        if !(self.is_attached() && self.detach().is_ok()) {
            self.kill();
        }
    }
}
