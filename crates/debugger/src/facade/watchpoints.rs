//! Setting watchpoints, and deciding whether an access to watched memory is worth a stop.

use super::Debugger;
use super::execution::Halt;
use crate::backend::{Access, Halted, ThreadKey, Touch};
use crate::breakpoint::{Inspector, Subject, Update, Verdict, Watch};
use crate::data::{Accessor, BreakpointRequest, Cause, Event, Hit, WatchKind};
use crate::error::{Error, Result};

impl Debugger {
    pub(super) fn inspect<T>(&self, halted: &dyn Halted, look: impl FnOnce(&Inspector) -> T) -> T {
        let (environment, viewer) = (&self.session(), self.viewer(None, 0));
        look(&Inspector { halted, images: &self.images, environment, viewer })
    }

    pub(super) fn new_watch(&self, kind: WatchKind, request: &BreakpointRequest) -> Result<Watch> {
        let text = request.place.as_deref().ok_or(Error::NothingToWatch)?;
        let halted = self.backend.halt();
        let watch = self.inspect(&*halted, |inspector| match self.run {
            None if request.fixes_location => Err(Error::NotRunning),
            None => Watch::before_run(inspector, kind, text),
            Some(_) => self.with_frame_in(&*halted, |frame, lane| {
                Watch::in_frame(inspector, (kind, text, request.fixes_location), frame, lane)
            }),
        })?;
        if kind != WatchKind::Change && watch.is_global_in_gpu_code() {
            self.require_software_gpu("Watching a kernel's reads of global memory")?;
        }
        Ok(watch)
    }

    /// Reads a watchpoint's value again, and watches the memory that it now comes from.
    fn update_watch(
        &mut self,
        halted: &mut dyn Halted,
        index: usize,
        near: Option<ThreadKey>,
    ) -> Option<Update> {
        if near.is_none() || !self.breakpoints[index].watch()?.was_set_in_wave() {
            self.backend.stop_host();
        }
        let mut breakpoint = self.breakpoints.remove(index);
        let update = match &mut breakpoint.subject {
            Subject::Data(watch) => {
                let before = watch.watched(0);
                let update = self.inspect(halted, |inspector| watch.update(inspector, near));
                Some((update, watch.watched(0) != before))
            }
            _ => None,
        };
        self.breakpoints.insert(index, breakpoint);
        let (update, has_moved) = update?;
        if has_moved {
            self.install_breakpoints(halted);
        }
        Some(update)
    }

    /// Takes in changes that no access made: the user's own, and new code with its variables.
    pub(super) fn refresh_watches(&mut self, halted: &mut dyn Halted, only_unreadable: bool) {
        for index in (0..self.breakpoints.len()).rev() {
            let breakpoint = &self.breakpoints[index];
            let is_due = |touch: &Touch| touch.watched.number == breakpoint.number;
            if breakpoint.watch().is_some_and(|watch| !(only_unreadable && watch.is_readable()))
                && !self.sites.touches.lock().iter().any(is_due)
                && let Some(Update::LeftScope) = self.update_watch(halted, index, None)
                // One that is enabled stops when its frame ends.
                && !self.breakpoints[index].is_enabled
            {
                self.events
                    .push_back(Event::WatchpointEnded(self.breakpoints.remove(index).number));
            }
        }
    }

    /// Acts on the oldest access that is waiting, and on the others by the same thread.
    pub(super) fn watch_halt(&mut self, halted: &mut dyn Halted) -> Option<Halt> {
        if let Some(halt) = self.finding_halt(halted) {
            return Some(halt);
        }
        let by = self.sites.touches.lock().first()?.by;
        if let Some((key, _)) = by {
            return self.breakpoint_halt(halted, key, |_| true);
        }
        let hits = self.watch_hits(halted, None);
        let host = halted.threads().into_iter().find(|key| key.is_host());
        self.halt_for(halted, hits, host, 0)
    }

    /// The watchpoints that a thread, or else the copy engine, has just set off.
    pub(super) fn watch_hits(
        &mut self,
        halted: &mut dyn Halted,
        by: Option<ThreadKey>,
    ) -> Vec<Hit> {
        self.number_for_conditions(halted, by);
        let is_own = |touch: &mut Touch| touch.by.map(|(key, _)| key) == by;
        let touches: Vec<_> = self.sites.touches.lock().extract_if(.., is_own).collect();
        let thread = by.and_then(|key| halted.thread(key));
        let checkpoint = (thread.as_deref().filter(|thread| self.sites.awaits(*thread)))
            .map(|thread| (thread.key(), thread.process(), thread.pc()));
        drop(thread);
        if touches.is_empty() && checkpoint.is_none() {
            return Vec::new();
        }
        let check = |index: usize| {
            let breakpoint = &self.breakpoints[index];
            let watch = breakpoint.watch().filter(|_| breakpoint.is_enabled)?;
            let own: Vec<_> =
                touches.iter().filter(|touch| touch.watched.number == breakpoint.number).collect();
            let is_due = !own.is_empty() || watch.checkpoints().any(|at| Some(at) == checkpoint);
            is_due.then_some((index, own))
        };
        let due: Vec<_> = (0..self.breakpoints.len()).filter_map(check).collect();
        due.into_iter().filter_map(|(index, own)| self.watch_hit(halted, index, by, &own)).collect()
    }

    fn watch_hit(
        &mut self,
        halted: &mut dyn Halted,
        index: usize,
        by: Option<ThreadKey>,
        touches: &[&Touch],
    ) -> Option<Hit> {
        let update = self.update_watch(halted, index, by)?;
        let breakpoint = &self.breakpoints[index];
        let watch = breakpoint.watch()?;
        let lanes = touches.iter().map(|touch| touch.lanes).reduce(|all, lanes| all | lanes);
        let plain = Verdict { lanes: lanes.unwrap_or(watch.lanes()), error: None };
        let old = match update {
            Update::LeftScope => return Some(self.hit(index, plain, Cause::LeftScope)),
            Update::Changed(old) => Some(old),
            Update::Same => None,
        };
        let mut of_value = touches.iter().filter(|touch| touch.watched.reads);
        let counts = match watch.kind {
            WatchKind::Change => old.is_some(),
            WatchKind::Access => of_value.next().is_some(),
            WatchKind::Read => of_value.any(|touch| match touch.access {
                Access::Unknown => old.is_none(),
                access => access != Access::Write,
            }),
        };
        let is_meant = |(key, _): (ThreadKey, u32)| by == Some(key);
        let launch = || self.launch_of(&*halted.thread(by?)?);
        (counts && breakpoint.thread.is_none_or(is_meant)).then_some(())?;
        breakpoint.launch.is_none_or(|wanted| launch() == Some(wanted)).then_some(())?;
        let verdict = match &breakpoint.condition {
            Some(text) => self.inspect(halted, |it| watch.test(it, text, by, plain.lanes))?,
            None => plain,
        };
        let by = touches.first().and_then(|touch| self.accessor(halted, touch)).map(Box::new);
        let cause = Cause::Watched { old, new: watch.value(), by };
        breakpoint.tally.count(None).then(|| self.hit(index, verdict, cause))
    }

    fn accessor(&self, halted: &dyn Halted, touch: &Touch) -> Option<Accessor> {
        let Some((key, pc)) = touch.by else {
            let is_copy = touch.access != Access::Unknown;
            return Some(if is_copy { Accessor::CopyEngine } else { Accessor::Unrecorded });
        };
        let thread = halted.thread(key).filter(|thread| thread.wave().is_some())?;
        match self.launch_with(&*thread) {
            None if thread.wave()?.is_placed() => Some(Accessor::RuntimeKernel),
            _ if touch.access == Access::Unknown => None,
            _ => Some(Accessor::Instruction(self.code_place(&*thread, pc))),
        }
    }
}
