//! Standing by a process on a real GPU, to explain its waves when they fail or on request.

mod wave;

use std::collections::HashSet;
use std::io;
use std::os::fd::OwnedFd;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;

use wavebreak_driver::{HostMap, HostWait, ProbeLog};
use wavebreak_hardware::{
    Carrier, CodeFiles, CodeObjectId, DispatchId, Error, Event, Exceptions, Kfd, Process,
    ProcessMemory, QueueId, Restriction, Resume, RuntimeState, StopReasons, WaveState,
};
use wavebreak_object::Uri;
use wavebreak_report::{Finding, Kind, WaveDump, counted};

use self::wave::{LiveProcess, SavedWave, has_failed};
use super::{
    Explainer, HostProcess, MAX_PLACES, StoppedWave, latecomers, save_code_objects, uncounted,
};
use crate::backend::hardware::devices::loaded_code;
use crate::backend::hardware::{key_of, write_core};

#[derive(Debug, thiserror::Error)]
pub enum AttachError {
    #[error(transparent)]
    Hardware(#[from] Error),
    #[error(transparent)]
    Restricted(#[from] Restriction),
    #[error("the ROCm runtime is too old for the driver's debug interface, which needs ROCm 5.7")]
    OldRuntime,
    #[error("none of the GPUs can be debugged; `wavebreak doctor` says why")]
    NoGpu,
    #[error("cannot open the process's memory: {0}")]
    Memory(#[source] io::Error),
}

/// Which code objects to read as they are loaded. The rest are read for a report.
#[derive(Clone, Copy)]
pub enum Reading {
    Nothing,
    /// The program may free them at once.
    ThoseInMemory,
    All,
}

/// Dropping it detaches.
pub struct Witness {
    pub process: Process,
    /// Leads to the thread that traces the process, if one does.
    pub escort: Option<Carrier>,
    pid: u32,
    log: Arc<ProbeLog>,
    files: CodeFiles,
    saved_files: HashSet<CodeObjectId>,
    explainer: Explainer,
    /// More of their waves may fail before their queues hear of it.
    reported: HashSet<(QueueId, Option<DispatchId>)>,
}

impl Witness {
    /// The process's runtime must have started.
    pub fn attach(driver: Kfd, pid: u32, log: Arc<ProbeLog>) -> Result<Self, AttachError> {
        let memory = Arc::new(ProcessMemory::open(pid).map_err(AttachError::Memory)?);
        let process = Process::attach(Box::new(driver), memory, Arc::default())?;
        match process.runtime_state() {
            RuntimeState::Unloaded => return Err(AttachError::OldRuntime),
            RuntimeState::Restricted(restriction) => return Err(restriction.into()),
            RuntimeState::Loaded if process.agents().iter().any(|it| it.is_debuggable()) => {}
            RuntimeState::Loaded => return Err(AttachError::NoGpu),
        }
        let (files, explainer) = (CodeFiles::new(pid), Explainer::new(|_, _| None));
        let (saved_files, reported) = Default::default();
        Ok(Self { process, escort: None, pid, log, files, saved_files, explainer, reported })
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// The targets of the GPUs that it watches, as a report lists them.
    pub fn targets(&self) -> String {
        let agents = self.process.agents().iter().filter(|agent| agent.is_debuggable());
        let mut names: Vec<_> = agents.filter_map(|agent| Some(agent.target?.name())).collect();
        names.sort_unstable();
        names.dedup();
        names.join(",")
    }

    /// Readable when it is time to call [`Witness::attend`].
    pub fn notifier(&self) -> io::Result<OwnedFd> {
        self.process.notifier().try_clone_to_owned()
    }

    pub fn read_code(&mut self, reading: Reading) -> Result<(), Error> {
        self.process.refresh_code_objects()?;
        self.files.update_only(&self.process, |uri| match reading {
            Reading::Nothing => false,
            Reading::ThoseInMemory => matches!(uri, Uri::Memory { .. }),
            Reading::All => true,
        });
        Ok(())
    }

    /// Deals with the driver's news. If waves have failed, `report` gets the findings while the GPUs
    /// are suspended. Whatever becomes of that, the runtime then hears of the failure.
    pub fn attend(&mut self, report: impl FnOnce(&mut Self, Vec<Finding>)) -> Result<(), Error> {
        self.process.drain_notifier();
        if !self.take_events()? {
            return Ok(());
        }
        let explained = self.process.suspend_all().and_then(|()| self.take_events()).map(|_| {
            catch_unwind(AssertUnwindSafe(|| {
                let findings = self.crashes();
                if !findings.is_empty() {
                    report(self, findings);
                }
            }))
        });
        explained.and(self.release()).and(self.process.set_forward_progress(true))
    }

    /// Says whether any wave has stopped.
    fn take_events(&mut self) -> Result<bool, Error> {
        let mut has_stopped = false;
        while let Some(event) = self.process.next_event()? {
            match event {
                Event::Runtime(_) => self.process.acknowledge_runtime()?,
                Event::WaveStopped(_) | Event::CommandTerminated(_) => has_stopped = true,
            }
        }
        Ok(has_stopped)
    }

    /// Lets each stopped wave do what it would have done without us.
    fn release(&mut self) -> Result<(), Error> {
        let stopped = self.process.waves().filter(|it| it.announced_state() == WaveState::Stopped);
        for (id, reasons) in Vec::from_iter(stopped.map(|wave| (wave.id(), wave.stop_reasons()))) {
            let mut exceptions = reasons.exceptions();
            if reasons.contains(StopReasons::BREAKPOINT) {
                exceptions |= Exceptions::QUEUE_WAVE_TRAP;
            }
            match self.process.resume(id, Resume::Run, exceptions) {
                // The runtime may act on the first at once.
                Ok(()) | Err(Error::UnknownWave | Error::Exited) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Suspends the GPUs for as long as `look` takes.
    pub fn look<T>(&mut self, look: impl FnOnce(&mut Self) -> T) -> Result<T, Error> {
        let seen = self.process.suspend_all().map(|()| look(self));
        self.process.set_forward_progress(true).and(seen)
    }

    /// One finding for each place where waves have failed, unless their dispatch has been reported.
    fn crashes(&mut self) -> Vec<Finding> {
        let launch = |wave: wavebreak_hardware::Wave| (wave.queue().id, wave.group().dispatch);
        let failed = self.process.waves().filter(|wave| has_failed(*wave)).map(launch);
        let new: HashSet<_> = failed.filter(|launch| !self.reported.contains(launch)).collect();
        if new.is_empty() {
            return Vec::new();
        }
        self.reported.extend(&new);
        let (explainer, waves) = self.waves(|wave| new.contains(&launch(wave)));
        let others = waves.iter().filter(|wave| wave.failure().is_none()).count();
        explainer.crashes(waves, uncounted(others as u64, 0))
    }

    fn waves(
        &mut self,
        is_wanted: impl Fn(wavebreak_hardware::Wave) -> bool,
    ) -> (&mut Explainer, Vec<SavedWave<'_>>) {
        // Without its code a wave is still worth describing.
        let _ = self.read_code(Reading::All);
        let host = LiveProcess::new(self.pid, &self.process, self.log.clone());
        let waves = self.process.waves().filter(|wave| is_wanted(*wave));
        (&mut self.explainer, host.waves(&self.process, &self.files, waves))
    }

    /// One finding for each backtrace, with those that wait at a barrier last. The GPUs must be suspended.
    pub fn places(&mut self) -> Vec<Finding> {
        let (explainer, waves) = self.waves(|_| true);
        let mut groups = explainer.group(waves, SavedWave::is_at_barrier);
        groups.sort_by_key(|waves| waves[0].is_at_barrier());
        let explain = |waves: &Vec<SavedWave>| {
            let mut finding = Finding { kind: Kind::HANG, ..explainer.finding_of_all(waves)? };
            let is_waiting = waves[0].is_at_barrier();
            finding.message =
                if is_waiting { "waiting at a barrier" } else { "still running" }.into();
            finding.notes.extend(is_waiting.then(|| latecomers(&waves[0], &groups)).flatten());
            Some(finding)
        };
        let mut findings: Vec<_> = groups.iter().take(MAX_PLACES).filter_map(explain).collect();
        if let Some(first) = findings.first_mut().filter(|_| groups.len() > MAX_PLACES) {
            first.circumstances.push(format!("Waves are at {} places in all.", groups.len()));
        }
        findings
    }

    /// A sentence for each queue that has work.
    pub fn queues(&self) -> Vec<String> {
        let describe = |queue: &wavebreak_hardware::Queue| {
            let [read, written] = queue.read_and_written(&**self.process.memory()).ok()?;
            let packets = written.checked_sub(read).filter(|packets| *packets > 0)?;
            Some(format!("Queue {} holds {}.", queue.id.0, counted(packets, "unfinished packet")))
        };
        self.process.queues().filter_map(describe).collect()
    }

    pub fn host(&self) -> Arc<dyn HostProcess> {
        Arc::new(LiveProcess::new(self.pid, &self.process, self.log.clone()))
    }

    /// The host's threads that are waiting for a signal.
    pub fn waits(&self) -> Vec<HostWait> {
        self.log.waits(|address| self.process.memory().read_pod(address).ok())
    }

    /// Of the waves that have failed, or of all. The GPUs must be suspended.
    pub fn dumps(&mut self, all: bool) -> impl Iterator<Item = WaveDump> {
        let (explainer, waves) = self.waves(|wave| all || has_failed(wave));
        explainer.dumps(waves)
    }

    /// It will open in the first wave that has failed, or else in the first. The GPUs must be suspended.
    pub fn write_core(&mut self, path: &Path) -> Result<(), crate::Error> {
        let first = self.process.waves().min_by_key(|wave| (!has_failed(*wave), key_of(*wave)));
        let (wave, map) = (first.map(|wave| wave.id()), HostMap::parse(&self.host().memory_map()));
        let subject = (self.pid, &mut self.process, &self.files);
        write_core(subject, self.escort.as_ref(), wave, &|at| map.is_void(at), path)
    }

    /// Saves those that have been read and not yet saved, and gives their number.
    pub fn save_code_objects(&mut self, folder: &Path) -> io::Result<u64> {
        let new = self.files.iter().filter(|(object, _)| self.saved_files.insert(object.id));
        let objects = new.filter_map(|(object, bytes)| {
            let mut targets = self.process.agents().iter().filter_map(|agent| agent.target);
            Some((object.id.0, targets.find_map(|target| loaded_code(object, bytes, target))?))
        });
        save_code_objects(self.pid as i32, objects, folder)
    }
}
