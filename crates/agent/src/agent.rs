//! What the agent does as the runtime starts, loads code, meets a crash and ends.

use std::fs::File;
use std::io;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use signal_hook::consts::SIGQUIT;
use wavebreak_debugger::explain::{AttachError, Journal, JournalError, Reading, Witness};
use wavebreak_driver::ProbeLog;
use wavebreak_hardware::{Error, Kfd};
use wavebreak_probe::{Request, Ring};
use wavebreak_report::{Finding, Report, counted, screen};

use crate::options::{Level, Options};
use crate::output::Output;
use crate::with_causes;
use crate::worker::{Task, Worker};

#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error("cannot write {0:?}")]
    Unwritable(PathBuf, #[source] io::Error),
    #[error(transparent)]
    Report(#[from] JournalError),
    #[error(transparent)]
    Attach(#[from] AttachError),
    #[error(transparent)]
    System(#[from] io::Error),
}

pub struct Agent {
    pid: u32,
    options: Options,
    code_folder: Option<PathBuf>,
    output: Output,
    log: Arc<ProbeLog>,
    /// Each `SIGQUIT` writes to the first, and the worker reads the second.
    signals: (UnixStream, UnixStream),
    /// Taken after `witness`.
    journal: Mutex<Journal>,
    /// None while the runtime is shut down.
    witness: Mutex<Option<Witness>>,
    worker: Mutex<Option<Worker>>,
    /// Whether the program has run without us, so that no findings is not proof of none.
    has_missed_some: AtomicBool,
}

impl Agent {
    pub fn new(options: Options) -> Result<Self, SetupError> {
        let create =
            |path| File::create(&path).map_err(|error| SetupError::Unwritable(path, error));
        let output =
            Output { file: options.output().map(create).transpose()?, level: options.log_level };
        let code_folder = options.code_folder();
        if let Some(folder) = &code_folder {
            std::fs::create_dir_all(folder)
                .map_err(|error| SetupError::Unwritable(folder.clone(), error))?;
        }

        Ok(Self {
            pid: process::id(),
            journal: Journal::new(Report::new("", None), options.report.as_deref())?.into(),
            // The program may change its working folder.
            code_folder: code_folder.map(std::path::absolute).transpose()?,
            log: ProbeLog::private()?.into(),
            signals: UnixStream::pair()?,
            witness: Mutex::default(),
            worker: Mutex::default(),
            has_missed_some: false.into(),
            options,
            output,
        })
    }

    pub fn is_in_own_process(&self) -> bool {
        self.pid == process::id()
    }

    pub fn ring(&self) -> &Ring {
        self.log.ring()
    }

    /// If it cannot, it says why, and the program runs without it.
    pub fn start(&'static self) -> bool {
        let failed = |error: &SetupError| {
            self.give_up(error);
            self.witness.lock().take();
        };
        self.attach().inspect_err(failed).is_ok()
    }

    fn give_up(&self, reason: &dyn std::error::Error) {
        self.has_missed_some.store(true, Ordering::Relaxed);
        self.output.log(Level::Error, format!("the debug agent is off: {reason}"));
    }

    fn attach(&'static self) -> Result<(), SetupError> {
        let driver = Kfd::open(self.pid).map_err(AttachError::from)?;
        let mut witness = Witness::attach(driver, self.pid, self.log.clone())?;
        if self.options.precise_memory && witness.process.set_precise_memory(true).is_err() {
            self.output
                .log(Level::Warning, "warning: Precise memory not supported for all the agents");
        }
        if self.options.precise_alu_exceptions
            && witness.process.set_precise_alu_exceptions(true).is_err()
        {
            self.output.log(
                Level::Warning,
                "warning: Precise ALU exceptions not supported for all the agents",
            );
        }
        let (targets, notifier) = (witness.targets(), witness.notifier()?);
        self.output
            .log(Level::Info, format!("the debug agent watches process {} on {targets}", self.pid));
        let is_first_start =
            std::mem::replace(&mut self.journal.lock().report.gpu, targets).is_empty();
        if is_first_start && !self.options.disable_linux_signals {
            signal_hook::low_level::pipe::register(SIGQUIT, self.signals.0.try_clone()?)?;
        }
        *self.witness.lock() = Some(witness);
        *self.worker.lock() =
            Some(Worker::start(notifier, &self.signals.1, |task| self.perform(task))?);
        Ok(())
    }

    pub fn stop(&self) {
        self.worker.lock().take().into_iter().for_each(Worker::stop);
        self.witness.lock().take();
    }

    /// Waits for a report that is being written, and writes the JSON for the last time.
    pub fn conclude(&self) {
        let _witness = self.witness.lock();
        if !self.journal.lock().report.complete && !self.has_missed_some.load(Ordering::Relaxed) {
            self.finish_journal();
        }
    }

    fn finish_journal(&self) {
        if let Err(error) = self.journal.lock().finish(true) {
            self.output.log(Level::Error, with_causes(&error));
        }
    }

    /// Called on the program's own threads.
    pub fn serve(&self, request: Request) {
        match request {
            Request::Drain => self.log.drain(),
            Request::ReadCode => _ = self.with_witness(|witness| self.read_code(witness)),
        }
    }

    fn perform(&self, task: Task) -> bool {
        self.with_witness(|witness| match task {
            Task::HearDriver => {
                witness.attend(|witness, findings| self.report_crash(witness, findings))
            }
            Task::ShowWaves => witness.look(|witness| self.report_waves(witness)),
        })
    }

    /// After a failure it detaches, so that later faults go straight to the runtime.
    fn with_witness(&self, act: impl FnOnce(&mut Witness) -> Result<(), Error>) -> bool {
        let mut witness = self.witness.lock();
        if let Some(Err(error)) = witness.as_mut().map(act) {
            self.give_up(&error);
            *witness = None;
        }
        witness.is_some()
    }

    fn read_code(&self, witness: &mut Witness) -> Result<(), Error> {
        witness.read_code(match self.options {
            Options { load_all_code_objects: true, .. } => Reading::All,
            Options { lazy: true, .. } => Reading::Nothing,
            _ => Reading::ThoseInMemory,
        })?;
        let count = witness.process.code_objects().len() as u64;
        self.output.log(Level::Verbose, format!("{} loaded", counted(count, "code object")));
        if self.options.load_all_code_objects {
            self.save_code(witness);
        }
        Ok(())
    }

    fn save_code(&self, witness: &mut Witness) {
        let Some(folder) = &self.code_folder else { return };
        let (level, message) = match witness.save_code_objects(folder) {
            Ok(count) => {
                (Level::Info, format!("saved {} in {folder:?}", counted(count, "code object")))
            }
            Err(error) => {
                (Level::Error, format!("cannot save code objects in {folder:?}: {error}"))
            }
        };
        self.output.log(level, message);
    }

    /// The report comes after the waves, which would scroll it away.
    fn report_crash(&self, witness: &mut Witness, findings: Vec<Finding>) {
        self.output.dump(witness.dumps(self.options.all));
        self.save_code(witness);
        let text = self.journal.lock().record_crash(findings);
        text.into_iter().for_each(|text| self.output.say(text));
        // The runtime is about to abort, which runs no exit handler.
        self.finish_journal();
    }

    fn report_waves(&self, witness: &mut Witness) {
        self.output.dump(witness.dumps(true));
        self.save_code(witness);
        let mut findings = witness.places();
        let Some(first) = findings.first_mut() else {
            return self.output.say("at SIGQUIT, no wave is on the GPU");
        };
        first.circumstances.extend(witness.queues());
        self.output.say(format_args!("at SIGQUIT:\n{}", screen(&findings)));
    }
}
