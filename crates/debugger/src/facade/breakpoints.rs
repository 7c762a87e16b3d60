//! Setting, changing, listing and deleting breakpoints, catchpoints and watchpoints.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::Debugger;
use crate::backend::{Halted, ProcessKey};
use crate::breakpoint::{Breakpoint, INTERNAL, PlaceSpec, Subject, Target, function_body};
use crate::data::{
    AwaitedLane, BreakpointChange, BreakpointInfo, BreakpointKind, BreakpointRequest, Event,
    SymbolEntry,
};
use crate::error::{Error, Result};
use crate::expression::check_syntax;
use crate::value::Snapshot;

impl Debugger {
    /// A place that no code has yet gives a pending breakpoint.
    pub fn add_breakpoint(&mut self, request: &BreakpointRequest) -> Result<BreakpointInfo> {
        if request.launch.is_some() {
            self.require_software_gpu("Counting launches")?;
        }
        let subject = match &request.kind {
            BreakpointKind::Watch(kind) => Subject::Data(self.new_watch(*kind, request)?.into()),
            BreakpointKind::NonFinite => {
                self.require_software_gpu("Catching NaNs").map(|()| Subject::NonFinite)?
            }
            BreakpointKind::Finding => Subject::Findings(self.kinds_to_catch(request)?),
            BreakpointKind::Dispatch => Subject::Code(Target::Kernels(request.place.clone())),
            _ => Subject::Code(self.target_of(request.place.as_deref())?),
        };
        let mut breakpoint = Breakpoint::new(self.last_breakpoint + 1, request, subject);
        if let Some(number) = request.thread {
            let threads = self.run.as_ref().map(|run| &run.threads);
            let key = threads.and_then(|threads| threads.key_of(number));
            breakpoint.thread = Some((key.ok_or(Error::UnknownThread(number))?, number));
        }
        breakpoint.resolve(&self.images, &self.sources, &self.session());
        if request.must_resolve
            && breakpoint.is_pending()
            && matches!(breakpoint.subject, Subject::Code(_))
        {
            return Err(Error::NoCodeAt(breakpoint.text));
        }
        check_condition(&breakpoint)?;
        let info = breakpoint.info(&self.images, &self.sources);
        self.last_breakpoint = breakpoint.number;
        self.history.set("bpnum", Snapshot::integer(breakpoint.number.into()));
        self.breakpoints.push(breakpoint);
        self.reinstall_breakpoints();
        Ok(info)
    }

    /// One for each name, in the source files whose paths end with `file`.
    pub fn break_on_functions(
        &mut self,
        file: &str,
        is_wanted: &dyn Fn(&str) -> bool,
    ) -> Result<Vec<BreakpointInfo>> {
        let place = |entry: SymbolEntry| {
            let (own, _) = entry.declared_at.filter(|(own, _)| Path::new(own).ends_with(file))?;
            Some(format!("{own}:{}", entry.name))
        };
        let places: BTreeSet<_> =
            self.find_symbols(true, is_wanted)?.into_iter().filter_map(place).collect();
        let mut added = Vec::new();
        for place in places.into_iter().map(Some) {
            self.interrupter.check()?;
            let request = BreakpointRequest { place, must_resolve: true, ..Default::default() };
            match self.add_breakpoint(&request) {
                // The compiler's own functions, such as launch stubs, are no places to stop.
                Err(Error::NoCodeAt(_) | Error::MalformedPlace(_)) => {}
                result => added.push(result?),
            }
        }
        Ok(added)
    }

    pub fn change_breakpoint(&mut self, number: u32, change: BreakpointChange) -> Result<()> {
        let index = self.index_of(number)?;
        let breakpoint = &mut self.breakpoints[index];
        match change {
            BreakpointChange::Enable(disposition) => {
                breakpoint.is_enabled = true;
                breakpoint.disposition = disposition.unwrap_or(breakpoint.disposition);
            }
            BreakpointChange::Disable => breakpoint.is_enabled = false,
            BreakpointChange::Location { number, is_enabled } => {
                if !breakpoint.enable_location(number, is_enabled) {
                    return Err(Error::UnknownLocation(number));
                }
            }
            BreakpointChange::Ignore(count) => {
                breakpoint.tally.ignore.store(count, Ordering::Relaxed)
            }
            BreakpointChange::Commands(commands) => breakpoint.commands = commands,
            BreakpointChange::Condition(condition) => {
                let old = self.bind_condition(index, condition);
                if let Err(error) = check_condition(&self.breakpoints[index]) {
                    self.bind_condition(index, old);
                    return Err(error);
                }
            }
        }
        self.reinstall_breakpoints();
        Ok(())
    }

    pub fn delete_breakpoint(&mut self, number: u32) -> Result<()> {
        self.breakpoints.remove(self.index_of(number)?);
        self.reinstall_breakpoints();
        Ok(())
    }

    /// Deletes the breakpoints at a place, by default the selected frame's line.
    pub fn clear_breakpoints(&mut self, place: Option<&str>) -> Result<Vec<u32>> {
        let target = self.target_of(place)?;
        let by_line = matches!(target, Target::Named(PlaceSpec::Line { .. }));
        let spots: Vec<_> = (self.images.known().iter())
            .map(|image| (image, target.resolve(image, &self.sources)))
            .collect();
        let is_there = |breakpoint: &mut Breakpoint| match breakpoint.kind {
            BreakpointKind::Dispatch
            | BreakpointKind::Finding
            | BreakpointKind::NonFinite
            | BreakpointKind::Watch(_) => false,
            _ if breakpoint.is_pending() => place == Some(&breakpoint.text),
            _ => (spots.iter())
                .any(|(image, all)| all.iter().any(|spot| breakpoint.is_at(image, spot, by_line))),
        };
        let numbers: Vec<_> =
            self.breakpoints.extract_if(.., is_there).map(|gone| gone.number).collect();
        if numbers.is_empty() {
            return Err(Error::NoBreakpointAt(place.unwrap_or("this line").into()));
        }
        self.reinstall_breakpoints();
        Ok(numbers)
    }

    pub fn breakpoints(&self) -> Vec<BreakpointInfo> {
        (self.breakpoints.iter())
            .filter(|breakpoint| breakpoint.number != INTERNAL)
            .map(|breakpoint| breakpoint.info(&self.images, &self.sources))
            .collect()
    }

    pub(super) fn session(&self) -> super::evaluation::Session<'_> {
        super::evaluation::Session {
            history: &self.history,
            sources: &self.sources,
            thread_numbers: &self.thread_numbers,
        }
    }

    pub(super) fn index_of(&self, number: u32) -> Result<usize> {
        let index = self.breakpoints.iter().position(|breakpoint| breakpoint.number == number);
        index.ok_or(Error::UnknownBreakpoint(number))
    }

    fn bind_condition(&mut self, index: usize, condition: Option<String>) -> Option<String> {
        let mut breakpoint = self.breakpoints.remove(index);
        let old = breakpoint.bind_condition(condition, &self.session());
        self.breakpoints.insert(index, breakpoint);
        old
    }

    pub(super) fn target_of(&mut self, place: Option<&str>) -> Result<Target> {
        let mut spec = match place {
            Some(text) if text.starts_with('*') => return self.address_target(text[1..].trim()),
            Some(text) if text.starts_with(['+', '-']) => {
                self.line_from_here(text.parse().map_err(|_| Error::MalformedPlace(text.into()))?)?
            }
            Some(text) => text.parse()?,
            None => self.line_from_here(0)?,
        };
        if let (PlaceSpec::Line { file: file @ None, .. }, Some(cursor)) = (&mut spec, &self.cursor)
        {
            *file = Some(self.sources.get(&cursor.file).path.clone());
        }
        Ok(Target::Named(spec))
    }

    /// So many lines after the selected frame's.
    fn line_from_here(&self, offset: i32) -> Result<PlaceSpec> {
        let position = self.with_frame(|frame, _| Ok(frame.source.position.clone()));
        let position = position.ok().flatten().ok_or(Error::NoDefaultPlace)?;
        let line = position.line.saturating_add_signed(offset).max(1);
        Ok(PlaceSpec::Line { file: Some(position.file.path.clone()), line })
    }

    fn address_target(&mut self, text: &str) -> Result<Target> {
        let has_code = |this: &Self, target: &Target| {
            this.images.known().iter().any(|image| !target.resolve(image, &this.sources).is_empty())
        };
        if let Some(target) = Target::offset(text).filter(|target| has_code(self, target)) {
            return Ok(target);
        }
        let (_, address, _) = self.evaluate_address(text)?;
        let in_image = |image| {
            let biases = self.images.instances(image).map(|(_, loaded)| loaded.load_bias);
            (biases.chain(self.run.is_none().then_some(0)))
                .map(|bias| Target::Address(image.clone(), address.wrapping_sub(bias)))
                .find(|target| has_code(self, target))
        };
        self.images.current().find_map(in_image).ok_or(Error::NoInstruction(address))
    }

    /// Has the next run stop where a work-item of a running dispatch begins.
    pub(super) fn await_work_item(&mut self, item: AwaitedLane) -> Result<()> {
        let launches = self.backend.launches();
        let launch = launches.iter().find(|launch| launch.dispatch == item.dispatch);
        let launch = launch.ok_or(Error::NoThread)?;
        let code = self.images.at(launch.process, launch.entry).ok_or(Error::OutsideKnownCode)?;
        let body = function_body(&code.image, launch.entry.wrapping_sub(code.load_bias));
        let subject = Subject::Code(Target::Address(code.image.clone(), body.address));
        let mut breakpoint = Breakpoint::new(INTERNAL, &BreakpointRequest::default(), subject);
        breakpoint.work_item = Some(item);
        breakpoint.resolve(&self.images, &self.sources, &self.session());
        self.breakpoints.push(breakpoint);
        self.reinstall_breakpoints();
        Ok(())
    }

    /// The user may have changed watched values, or the convenience variables of conditions.
    pub(super) fn before_resuming(&mut self) {
        for index in 0..self.breakpoints.len() {
            let condition = &self.breakpoints[index].condition;
            if condition.as_ref().is_some_and(|text| text.contains('$')) {
                self.bind_condition(index, condition.clone());
                self.reinstall_breakpoints();
            }
        }
        self.refresh_watches(&mut *self.backend.clone().halt(), false);
    }

    /// Drops what meant something only in the run that has ended.
    pub(super) fn end_breakpoints_of_run(&mut self) {
        self.sites.touches.lock().clear();
        self.sites.is_in_past.store(false, Ordering::Relaxed);
        self.thread_numbers.write().clear();
        self.breakpoints.retain_mut(|breakpoint| match &mut breakpoint.subject {
            _ if breakpoint.number == INTERNAL || breakpoint.thread.is_some() => false,
            Subject::Data(watch) => watch.end_run(),
            _ => true,
        });
    }

    fn reinstall_breakpoints(&mut self) {
        self.install_breakpoints(&mut *self.backend.clone().halt());
    }

    pub(super) fn install_breakpoints(&mut self, halted: &mut dyn Halted) {
        let launches = self.backend.launches();
        self.sites = Arc::new(self.sites.rebuilt(&self.breakpoints, &self.images, &launches));
        halted.set_breakpoints(self.sites.clone());
    }

    pub(super) fn load_code(&mut self, halted: &mut dyn Halted, process: ProcessKey) {
        self.images.set_loaded(process, self.backend.loaded_code(process));
        let mut breakpoints = std::mem::take(&mut self.breakpoints);
        for breakpoint in &mut breakpoints {
            let was_pending = breakpoint.is_pending();
            breakpoint.resolve(&self.images, &self.sources, &self.session());
            if was_pending
                && !breakpoint.is_pending()
                && breakpoint.kind != BreakpointKind::Dispatch
            {
                self.events.push_back(Event::BreakpointResolved(
                    breakpoint.info(&self.images, &self.sources),
                ));
            }
        }
        self.breakpoints = breakpoints;
        self.refresh_watches(halted, true);
        self.install_breakpoints(halted);
    }
}

/// Only its syntax can be checked while there is no place to give its names a meaning.
fn check_condition(breakpoint: &Breakpoint) -> Result<()> {
    match (breakpoint.condition_error(), &breakpoint.condition) {
        (_, Some(_)) if breakpoint.kind == BreakpointKind::Finding => Err(Error::LimitOnFinding),
        (Some(error), _) => Err(error.clone().into()),
        (None, Some(condition)) if breakpoint.is_pending() => Ok(check_syntax(condition)?),
        _ => Ok(()),
    }
}
