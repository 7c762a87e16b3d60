//! `catch finding`: stopping where the checkers find something.

use wavebreak_report::Kind;

use super::Debugger;
use super::execution::Halt;
use crate::backend::{Caught, Halted};
use crate::breakpoint::{Breakpoint, Subject, Verdict};
use crate::data::{BreakpointRequest, Cause};
use crate::error::{Error, Result};

impl Debugger {
    pub(super) fn kinds_to_catch(&self, request: &BreakpointRequest) -> Result<Vec<Kind>> {
        if !self.backend.has_checkers() {
            return Err(Error::NeedsSoftwareGpu("Checking"));
        } else if request.thread.is_some() || request.launch.is_some() {
            return Err(Error::LimitOnFinding);
        }
        let names = request.place.iter().flat_map(|text| text.split([' ', ',']));
        let kind = |name: &str| Kind::checked(name).ok_or(Error::UnknownFindingKind(name.into()));
        names.filter(|name| !name.is_empty()).map(kind).collect()
    }

    /// Acts on the oldest finding that a catchpoint wants to stop for.
    pub(super) fn finding_halt(&mut self, halted: &mut dyn Halted) -> Option<Halt> {
        (!halted.is_in_past()).then_some(())?;
        loop {
            let Caught { thread, lanes, finding, other } = self.backend.take_caught()?;
            let stops = |breakpoint: &Breakpoint| match &breakpoint.subject {
                Subject::Findings(kinds) if kinds.is_empty() || kinds.contains(&finding.kind) => {
                    breakpoint.is_enabled && breakpoint.tally.count(None)
                }
                _ => false,
            };
            let hit = |index| {
                self.hit(
                    index,
                    Verdict { lanes, error: None },
                    Cause::Finding(finding.clone().into()),
                )
            };
            let stopping = (0..self.breakpoints.len()).filter(|&it| stops(&self.breakpoints[it]));
            let hits: Vec<_> = stopping.map(hit).collect();
            if !hits.is_empty() {
                let wave = thread.filter(|&key| halted.thread(key).is_some());
                let thread = wave.or_else(|| halted.threads().into_iter().next());
                self.note_race(halted, other.zip(thread), wave.is_none());
                return self.halt_for(halted, hits, thread, 0);
            }
        }
    }
}
