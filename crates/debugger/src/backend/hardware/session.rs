//! The GPU sides of all the program's processes, halted and resumed together.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::Sender;
use std::time::Duration;

use wavebreak_hardware::{self as hardware, Numbering};
use wavebreak_isa::Target;

use super::debuggee::Debuggee;
use super::schedule::Turn;
use super::waker::{self, Waker};
use crate::backend::host::Tracer;
use crate::backend::{Breakpoints, Report, ThreadKey};

/// What the processes of a session share.
pub(super) struct Context {
    pub tracer: Arc<Tracer>,
    pub target: Target,
    pub numbering: Arc<Numbering>,
    pub breakpoints: Option<Arc<dyn Breakpoints>>,
    pub wants_precise_memory: bool,
    pub is_interrupted: Arc<AtomicBool>,
    pub saw_runtime: Arc<AtomicBool>,
    /// Counts the reports of watched memory.
    pub touches: AtomicU64,
    /// None while there is no program.
    reports: Option<Sender<Report>>,
}

impl Context {
    pub fn report(&self, report: Report) {
        // The debugger may have stopped listening.
        let _ = self.reports.as_ref().map(|reports| reports.send(report));
    }

    pub fn warn(&self, pid: u32, cause: impl std::fmt::Display) {
        let text = format!("warning: the GPU work of process {pid} cannot be debugged: {cause}");
        self.report(Report::Notice(text));
    }
}

pub(super) struct Session {
    pub context: Context,
    /// By the number of their host sides.
    pub debuggees: BTreeMap<u32, Debuggee>,
    /// The host sides that we have tried to attach to.
    tried: BTreeSet<u32>,
    /// Some while the GPUs run, or a host thread that may start a runtime.
    waker: Option<Waker>,
}

impl Session {
    pub fn new(tracer: Arc<Tracer>, target: Target) -> Self {
        let (numbering, is_interrupted, saw_runtime, touches) = Default::default();
        let (breakpoints, reports) = (None, None);
        let context = Context {
            tracer,
            target,
            numbering,
            breakpoints,
            wants_precise_memory: true,
            is_interrupted,
            saw_runtime,
            touches,
            reports,
        };
        Self { context, debuggees: BTreeMap::new(), tried: BTreeSet::new(), waker: None }
    }

    /// Gives a flag that is set once any process has started a runtime.
    pub fn begin(
        &mut self,
        reports: Sender<Report>,
        is_interrupted: Arc<AtomicBool>,
    ) -> Arc<AtomicBool> {
        let context = &mut self.context;
        (context.reports, context.is_interrupted) = (Some(reports), is_interrupted);
        (context.numbering, context.saw_runtime) = Default::default();
        context.saw_runtime.clone()
    }

    /// Leaves the waves of any process that still lives to run on.
    pub fn end(&mut self) {
        self.waker.take().into_iter().for_each(Waker::cancel);
        (self.context.reports, self.tried) = (None, BTreeSet::new());
        for (_, debuggee) in std::mem::take(&mut self.debuggees) {
            // The driver lets go by itself when we exit, which is all that can be done.
            let _ = debuggee.detach(&self.context);
        }
    }

    /// Gives up a process for which `act` fails.
    pub fn for_each(
        &mut self,
        mut act: impl FnMut(&mut Debuggee, &Context) -> hardware::Result<()>,
    ) {
        let keys: Vec<_> = self.debuggees.keys().copied().collect();
        keys.into_iter().for_each(|key| _ = self.with(key, &mut act));
    }

    fn with<T>(
        &mut self,
        key: u32,
        act: impl FnOnce(&mut Debuggee, &Context) -> hardware::Result<T>,
    ) -> Option<T> {
        let debuggee = self.debuggees.get_mut(&key)?;
        let result = act(debuggee, &self.context);
        if result.is_err() || debuggee.process.has_exited() {
            let debuggee = self.debuggees.remove(&key)?;
            if let Some(error) = result.as_ref().err().filter(|_| debuggee.is_alive()) {
                self.context.warn(debuggee.pid, error);
            }
            self.give_up(debuggee);
        }
        result.ok()
    }

    fn give_up(&self, debuggee: Debuggee) {
        let (key, had_code) = (debuggee.key, debuggee.code.iter().next().is_some());
        let _ = debuggee.detach(&self.context);
        if had_code {
            self.context.report(Report::CodeLoaded(key));
        }
    }

    pub fn owner_of(&self, wave: ThreadKey) -> Option<&Debuggee> {
        self.debuggees.values().find(|debuggee| debuggee.waves.contains_key(&wave))
    }

    pub fn with_owner_of<T>(
        &mut self,
        wave: ThreadKey,
        act: impl FnOnce(&mut Debuggee, &Context) -> hardware::Result<T>,
    ) -> Option<T> {
        let (key, _) = self.debuggees.iter().find(|(_, it)| it.waves.contains_key(&wave))?;
        self.with(*key, act)
    }

    pub fn halt(&mut self) {
        self.waker.take().into_iter().for_each(Waker::cancel);
        if self.context.reports.is_some() {
            self.follow_host();
        }
        self.for_each(|debuggee, context| match debuggee.may_have_changed() {
            true => debuggee.halt(context),
            false => Ok(()),
        });
    }

    /// The driver keeps a process's GPU side with its address space, so each new one is attached.
    fn follow_host(&mut self) {
        let spaces = self.context.tracer.address_spaces();
        let is_gone = |key: &u32| spaces.iter().all(|(host, _)| host.0 != *key);
        let gone: Vec<_> = self.debuggees.extract_if(.., |key, _| is_gone(key)).collect();
        gone.into_iter().for_each(|(_, debuggee)| self.give_up(debuggee));
        self.tried.retain(|key| !is_gone(key));
        for (host, pid) in spaces.into_iter().filter(|(host, _)| self.tried.insert(host.0)) {
            match Debuggee::attach(host, pid, &self.context) {
                Ok(debuggee) => _ = self.debuggees.insert(host.0, debuggee),
                Err(hardware::Error::Exited) => {}
                Err(error) => self.context.warn(pid, error),
            }
        }
    }

    /// Says whether the GPUs run. If not, a wave has a stop to report, and that has been sent.
    pub fn resume(&mut self) -> bool {
        let (mut next_look, mut has_reported) = (None, false);
        self.for_each(|debuggee, context| {
            match (!has_reported).then(|| debuggee.take_turn(context)) {
                Some(Turn::Reported) => has_reported = true,
                Some(Turn::Waiting { looks }) => next_look = Some(waker::interval(looks)),
                Some(Turn::Free) | None => {}
            }
            Ok(())
        });
        if !has_reported {
            self.for_each(Debuggee::resume);
            self.listen(next_look);
        }
        !has_reported
    }

    /// Has the debugger woken when the driver has news, and at the latest after `limit`.
    pub fn listen(&mut self, limit: Option<Duration>) {
        let Some(reports) = self.context.reports.clone() else { return };
        let notifiers =
            self.debuggees.values().map(|it| it.process.notifier().try_clone_to_owned());
        let notifiers = notifiers.collect::<std::io::Result<_>>();
        match notifiers.and_then(|notifiers| Waker::start(notifiers, limit, reports)) {
            Ok(waker) => self.waker = Some(waker),
            Err(error) => {
                self.context.report(Report::Notice(format!("cannot wait for the GPU: {error}")));
                self.context.is_interrupted.store(true, Ordering::SeqCst);
            }
        }
    }
}
