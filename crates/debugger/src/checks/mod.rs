//! The checkers at work on one program, for `check` and for `catch finding`.
//!
//! The `subject` tells them of the program's memory and dispatches, and takes their defects. The
//! `ledger` folds those into findings, each of which gets its `wording` once.

mod ledger;
mod subject;
mod wording;

use std::sync::Arc;
use std::sync::mpsc::Sender;

use parking_lot::Mutex;
use wavebreak_check::Checker;
pub use wavebreak_check::Checks;
use wavebreak_driver::{Inventory, Selection, Selector};
use wavebreak_gpu::Inspector;
use wavebreak_report::Finding;

pub use self::ledger::MAX_FINDINGS;
use self::subject::{State, Subject};
use crate::backend::{Caught, Report};

pub struct Inquiry {
    checker: Mutex<Checker>,
    state: Arc<Mutex<State>>,
}

impl Inquiry {
    /// The inventory must guard allocations for as long as this inspects the GPU.
    pub fn new(inventory: Arc<Inventory>, checks: Checks, selection: Selection) -> Self {
        let state = Arc::new(Mutex::new(State::new(inventory, selection)));
        Self { checker: Checker::new(checks, Box::new(Subject(state.clone()))).into(), state }
    }

    /// Forgets everything. From now on each new finding halts the GPU, and wakes the debugger.
    pub(crate) fn restart(&self, debugger: Option<Sender<Report>>) {
        *self.checker.lock() = Checker::new(Checks::ALL, Box::new(Subject(self.state.clone())));
        self.state.lock().restart(debugger);
    }

    /// The oldest finding that has halted the GPU, and that has not been taken.
    pub(crate) fn take_caught(&self) -> Option<Caught> {
        self.state.lock().caught.pop_front()
    }

    /// What the GPU's observer gives it.
    pub fn inspector(&self) -> &Mutex<dyn Inspector> {
        &self.checker
    }

    /// Counts in what a dispatch has brought to light, and gives the findings that are new.
    pub fn close_dispatch(&self, dispatch: u64) -> Vec<Finding> {
        self.state.lock().ledger.close(dispatch)
    }

    /// The same for all that are running, and for copies.
    pub fn settle(&self) -> Vec<Finding> {
        self.state.lock().ledger.settle()
    }

    /// In the order in which they were found.
    pub fn findings(&self) -> Vec<Finding> {
        self.state.lock().ledger.findings()
    }

    /// Whether there were more than [`MAX_FINDINGS`].
    pub fn has_overflowed(&self) -> bool {
        self.state.lock().ledger.has_overflowed
    }

    pub fn with_selector<T>(&self, look: impl FnOnce(&Selector) -> T) -> T {
        look(&self.state.lock().selector)
    }
}
