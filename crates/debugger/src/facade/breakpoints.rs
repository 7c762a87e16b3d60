//! Setting, listing and deleting breakpoints.

use std::sync::Arc;

use super::Debugger;
use super::values::Session;
use crate::backend::{Halted, ProcessKey};
use crate::breakpoint::{Breakpoint, PlaceSpec, Sites};
use crate::data::{BreakpointInfo, Event};
use crate::error::{Error, Result};
use crate::expression::check_syntax;

impl Debugger {
    /// The place is a function, a line, or either after `FILE:`; without one it is the selected
    /// frame's line. A place that no code has yet gives a pending breakpoint.
    pub fn add_breakpoint(
        &mut self,
        place: Option<&str>,
        condition: Option<&str>,
    ) -> Result<BreakpointInfo> {
        let mut spec = match place {
            Some(text) => text.parse()?,
            None => {
                let position =
                    self.with_frame(|frame, _| Ok(frame.source.position.clone())).ok().flatten();
                let position = position.ok_or(Error::NoDefaultPlace)?;
                PlaceSpec::Line { file: Some(position.file.path.clone()), line: position.line }
            }
        };
        if let (PlaceSpec::Line { file: file @ None, .. }, Some(cursor)) = (&mut spec, &self.cursor)
        {
            *file = Some(self.sources.get(&cursor.file).path.clone());
        }
        let mut breakpoint =
            Breakpoint::new(self.last_breakpoint + 1, place.unwrap_or_default(), spec, condition);
        breakpoint.resolve(
            &self.images,
            &self.sources,
            &Session { history: &self.history, sources: &self.sources },
        );
        if let Some(error) = breakpoint.condition_error() {
            return Err(error.clone().into());
        } else if let Some(condition) = condition.filter(|_| breakpoint.is_pending()) {
            check_syntax(condition)?;
        }
        let info = breakpoint.info(&self.images, &self.sources);
        self.last_breakpoint = breakpoint.number;
        self.breakpoints.push(breakpoint);
        self.install_breakpoints(&mut *self.backend.clone().halt());
        Ok(info)
    }

    pub fn delete_breakpoint(&mut self, number: u32) -> Result<()> {
        let at = self.breakpoints.iter().position(|breakpoint| breakpoint.number == number);
        self.breakpoints.remove(at.ok_or(Error::UnknownBreakpoint(number))?);
        self.install_breakpoints(&mut *self.backend.clone().halt());
        Ok(())
    }

    pub fn breakpoints(&self) -> Vec<BreakpointInfo> {
        self.breakpoints
            .iter()
            .map(|breakpoint| breakpoint.info(&self.images, &self.sources))
            .collect()
    }

    pub(super) fn install_breakpoints(&mut self, halted: &mut dyn Halted) {
        self.sites = Arc::new(Sites::new(&self.breakpoints, &self.images));
        halted.set_breakpoints(self.sites.clone());
    }

    pub(super) fn load_code(&mut self, halted: &mut dyn Halted, process: ProcessKey) {
        self.images.set_loaded(process, self.backend.loaded_code(process));
        let session = Session { history: &self.history, sources: &self.sources };
        for breakpoint in &mut self.breakpoints {
            let was_pending = breakpoint.is_pending();
            breakpoint.resolve(&self.images, &self.sources, &session);
            if was_pending && !breakpoint.is_pending() {
                self.events.push_back(Event::BreakpointResolved(
                    breakpoint.info(&self.images, &self.sources),
                ));
            }
        }
        self.install_breakpoints(halted);
    }
}
