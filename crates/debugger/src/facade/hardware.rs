//! What differs on a real GPU: a program that was there before us, or stays after us.

use std::sync::Arc;

use super::execution::{Activity, Halt, Run};
use super::{Debugger, Interrupter};
use crate::backend::{Backend, HardwareGpu, PreciseMemory, Report};
use crate::data::{Event, StopReason};
use crate::error::{Error, Result};

impl Debugger {
    /// Ends any run, and stops a process that is running. [`Debugger::next_event`] then tells where.
    pub fn attach(&mut self, backend: Arc<HardwareGpu>, pid: u32) -> Result<()> {
        self.set_backend(backend.clone());
        self.breakpoints.iter_mut().for_each(|found| found.forget_hits());
        let Interrupter { is_requested, reports, .. } = self.interrupter.clone();
        backend.attach(pid, reports, is_requested)?;
        self.run = Some(Run { is_attached: true, ..Run::new(pid, Activity::Stopped) });
        let mut halted = backend.halt();
        backend
            .host()
            .processes()
            .into_iter()
            .take(1)
            .for_each(|it| self.load_code(&mut *halted, it));
        for report in self.reports.try_iter().collect::<Vec<_>>() {
            match report {
                Report::CodeLoaded(process) => self.load_code(&mut *halted, process),
                Report::Notice(text) => self.events.push_back(Event::Notice(text)),
                later => self.run_mut()?.backlog.push_back(later),
            }
        }
        let reason = StopReason::Stepped { changed_frame: true };
        let halt = Halt { reason, ..self.interruption(&*halted) };
        self.stop(&mut *halted, halt, None);
        Ok(())
    }

    /// Whether the program was running before we came, and so is to be left running.
    pub fn is_attached(&self) -> bool {
        self.run.as_ref().is_some_and(|run| run.is_attached)
    }

    /// Removes the breakpoints from the program, and lets it run on by itself.
    pub fn detach(&mut self) -> Result<()> {
        self.live_run()?;
        self.backend.detach()?;
        self.kill();
        Ok(())
    }

    pub fn precise_memory(&self) -> PreciseMemory {
        self.backend.precise_memory()
    }

    pub fn set_precise_memory(&mut self, is_wanted: bool) {
        self.backend.set_precise_memory(is_wanted);
    }

    pub fn require_software_gpu(&self, what: &'static str) -> Result<()> {
        self.backend.is_software().then_some(()).ok_or(Error::NeedsSoftwareGpu(what))
    }
}
