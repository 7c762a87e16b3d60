//! Writing a core file, and looking at one in place of a running program.

use std::path::Path;
use std::sync::Arc;

use wavebreak_symbols::lanes::lanes_of;

use super::Debugger;
use super::execution::{Activity, Run};
use crate::backend::{Backend, CoreFile, Highlight, ThreadKey};
use crate::data::{OpenedCore, Signal};
use crate::error::{Error, Result};

/// The signal that the program is stopped for.
#[derive(Clone)]
pub(super) struct Received {
    pub thread: ThreadKey,
    pub signal: Signal,
    pub cause: Option<String>,
}

impl Debugger {
    /// Ends any run, or lets go of a program that was there before us. The breakpoints, settings and
    /// history stay.
    pub fn set_backend(&mut self, backend: Arc<dyn Backend>) {
        if !(self.is_attached() && self.detach().is_ok()) {
            self.kill();
        }
        self.images.start_over(backend.program(), backend.target());
        let builder = backend.clone();
        self.sources.set_builder(Box::new(move |path, md5| builder.built_source(path, md5)));
        backend.host().set_rules(self.host_rules.clone());
        (self.backend, self.core, self.cursor) = (backend, None, None);
        self.install_breakpoints(&mut *self.backend.clone().halt());
    }

    /// The back end, if it is a core. It remains so after [`Debugger::kill`] has closed it.
    pub fn core(&self) -> Option<&CoreFile> {
        self.core.as_deref()
    }

    pub fn open_core(&mut self, core: Arc<CoreFile>) -> OpenedCore {
        self.set_backend(core.clone());
        self.core = Some(core.clone());
        let (mut halted, culprit) = (core.halt(), core.culprit());
        let mut run = Run::new(core.pid(), Activity::Stopped);
        run.threads.update(halted.threads());
        self.run = Some(run);
        core.all_processes().into_iter().for_each(|process| self.load_code(&mut *halted, process));
        self.events.clear();
        let Some(culprit) = culprit else { return OpenedCore::default() };
        let (thread, cause) = (culprit.thread, culprit.cause);
        let lane = halted.thread(thread).and_then(|thread| {
            let used = thread.wave().map_or(1, |wave| wave.used_lanes());
            culprit.lane.into_iter().chain(lanes_of(thread.active_lanes())).find(|it| *it < used)
        });
        if let Some(run) = &mut self.run {
            run.threads.stop_in(Some((thread, lane.unwrap_or(0))), 0);
            run.received =
                culprit.signal.map(|signal| Received { thread, signal, cause: cause.clone() });
        }
        OpenedCore { signal: culprit.signal, cause, focus: self.announce_focus(&*halted).ok() }
    }

    /// The signal that the program is stopped for, and its cause.
    pub fn received_signal(&self) -> Option<(Signal, Option<String>)> {
        self.run.as_ref()?.received.clone().map(|received| (received.signal, received.cause))
    }

    /// Fails for a request that would move or change the program, unless there is one that can.
    pub(super) fn live_run(&self) -> Result<&Run> {
        self.run().and_then(|run| {
            if self.core.is_some() { Err(Error::NeedsLiveProgram) } else { Ok(run) }
        })
    }

    /// Writes the process of the selected thread. It will open in the thread that a signal stopped,
    /// or else in the selected one.
    pub fn write_core(&self, path: &Path) -> Result<()> {
        let (run, mut halted) = (self.run()?, self.backend.halt());
        let selected = run.threads.selected.or(run.threads.keys().next()).ok_or(Error::NoThread)?;
        let dump = halted.dump(selected)?;
        let is_in_it = |it: &Received| halted.thread(it.thread).is_some_and(|it| dump.holds(&*it));
        let received = run.received.clone().filter(is_in_it);
        let key = received.as_ref().map_or(selected, |received| received.thread);
        let (signal, cause) = received.map_or((None, None), |it| (Some(it.signal), it.cause));
        let (thread, lane) = (halted.thread(key), run.threads.lane_of(key));
        let highlight = thread.as_deref().map(|thread| Highlight { thread, lane, signal, cause });
        dump.write(path, highlight, || self.interrupter.take())
    }
}
