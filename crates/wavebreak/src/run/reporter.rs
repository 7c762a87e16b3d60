//! Makes findings of a halted GPU, shows them, and keeps the report file up to date.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use signal_hook::consts::SIGQUIT;
use wavebreak_debugger::explain::Journal;
use wavebreak_driver::Inventory;
use wavebreak_gpu::queue::QueueError;
use wavebreak_gpu::{Gpu, Paused, WaveState};
use wavebreak_report::{Finding, Kind, Report, screen};

use super::core::CoreRequest;
use super::crash::{self, Crash};
use super::dump::DumpOptions;
use super::scene::Scene;
use super::supervisor::{Occasion, Reporting};
use super::watcher::Watcher;
use super::{Arguments, hang};
use crate::check::Session;
use crate::notify;

pub struct Reporter {
    gpu: Arc<Gpu>,
    watcher: Arc<Watcher>,
    scene: Scene,
    dump: DumpOptions,
    core: CoreRequest,
    journal: Journal,
    /// More of their waves may fail before their queues hear of it.
    reported_dispatches: HashSet<u64>,
    has_met_unimplemented: bool,
}

impl Reporter {
    pub fn new(
        gpu: Arc<Gpu>,
        inventory: Arc<Inventory>,
        watcher: Arc<Watcher>,
        arguments: &Arguments,
    ) -> Result<Self> {
        let mut report = Report::new(gpu.target().name(), arguments.gpu.seed);
        report.dispatches = Some(0);
        Ok(Self {
            scene: Scene::new(inventory),
            journal: Journal::new(report, arguments.report.as_deref())?,
            dump: arguments.dump.clone(),
            core: CoreRequest::new(arguments.dump_core.as_deref())?,
            gpu,
            watcher,
            reported_dispatches: HashSet::new(),
            has_met_unimplemented: false,
        })
    }

    fn resume(&self, paused: Paused) {
        // The runtime would blame the program, so it hears nothing.
        if !self.has_met_unimplemented {
            paused.resume();
        }
    }

    /// Returns whether there were any.
    fn explain_crashes(&mut self, paused: &mut Paused) -> bool {
        self.watcher.session.iter().for_each(Session::settle);
        let failed = self.watcher.take_failed_dispatches();
        let mut findings = Vec::new();
        for &dispatch in failed.iter().filter(|&&id| self.reported_dispatches.insert(id)) {
            match crash::examine(&mut self.scene, paused, dispatch) {
                Crash::Unimplemented(finding) => {
                    self.has_met_unimplemented = true;
                    notify(screen(&[*finding]));
                }
                Crash::Findings(found) => findings.extend(found),
            }
        }
        if let Some(text) = self.journal().record_crash(findings) {
            notify(text);
            self.dump.write(&mut self.scene, paused, Some(&failed));
            self.core.of_software_gpu(&self.scene.inventory, paused, Some(&failed));
        }
        !failed.is_empty()
    }

    fn explain_hang(
        &mut self,
        paused: &Paused,
        progress: &hang::Progress,
        occasion: Occasion,
    ) -> bool {
        let findings = hang::findings(&mut self.scene, &self.watcher, paused, progress);
        if !occasion.announce(&findings) {
            return false;
        }
        self.dump.write(&mut self.scene, paused, None);
        if let Occasion::Timeout(_) = occasion {
            self.core.of_software_gpu(&self.scene.inventory, paused, None);
        }
        // A look at a program that is getting on with its work finds nothing wrong.
        if occasion != Occasion::Signal(SIGQUIT) || progress.has_stuck_part() {
            self.journal().record_hang(findings);
        }
        true
    }

    /// With its count of dispatches and the checkers' findings up to date.
    fn journal(&mut self) -> &mut Journal {
        self.journal.report.dispatches = Some(self.scene.inventory.program_dispatches());
        self.watcher.session.iter().for_each(|session| session.update(&mut self.journal));
        &mut self.journal
    }

    pub fn finish(mut self, is_complete: bool) -> Result<Report> {
        self.watcher.session.iter().for_each(Session::settle);
        self.journal();
        Ok(self.journal.finish(is_complete)?)
    }
}

impl Reporting for Reporter {
    fn has_met_unimplemented(&self) -> bool {
        self.has_met_unimplemented
    }

    fn is_overdue(&mut self, limit: Duration) -> bool {
        self.watcher.greatest_age() >= limit
            || self
                .scene
                .inventory
                .processes()
                .iter()
                .any(|it| hang::has_long_wait(&**it, &it.waits(), limit))
    }

    fn report_crashes(&mut self) {
        if self.watcher.has_failed_dispatches() {
            let gpu = self.gpu.clone();
            let mut paused = gpu.pause();
            self.explain_crashes(&mut paused);
            self.resume(paused);
        } else {
            self.journal();
        }
    }

    fn report_hang(&mut self, occasion: Occasion) -> bool {
        let processes = self.scene.inventory.processes();
        // A debugger beneath us holds waves as long as it likes, and Ctrl-C is meant for it.
        let is_debugged = processes.iter().any(|process| process.has_debugger());
        if is_debugged || processes.is_empty() && occasion != Occasion::Signal(SIGQUIT) {
            return false;
        }
        let gpu = self.gpu.clone();
        let (mut paused, progress) = hang::examine(&gpu, &self.watcher);
        let failed = paused.waves().filter(|wave| matches!(wave.state(), WaveState::Faulted(_)));
        failed.for_each(|wave| _ = self.watcher.blame(wave));
        let is_reported =
            !self.explain_crashes(&mut paused) && self.explain_hang(&paused, &progress, occasion);
        self.resume(paused);
        is_reported
    }

    /// The driver has already said what it was.
    fn record_queue_error(&mut self, error: &QueueError) {
        let is_memory = matches!(error, QueueError::Memory(_));
        let kind = if is_memory { Kind::MEMORY_FAULT } else { Kind::QUEUE_ERROR };
        self.journal().record(vec![Finding {
            kind,
            message: error.to_string(),
            ..Finding::default()
        }]);
    }
}
