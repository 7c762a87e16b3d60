//! The addresses at which threads must be looked at. The back end's own threads ask this table, so
//! a condition that is false never stops the GPU.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use wavebreak_symbols::Scope;
use wavebreak_symbols::lanes::LaneMask;

use super::{Breakpoint, Location};
use crate::backend::{Breakpoints, ProcessKey, Thread, ThreadKey};
use crate::expression::{Evaluation, ExpressionError};
use crate::frame::Frame;
use crate::images::{Images, Loaded};

#[derive(Clone, Default)]
pub(crate) struct Sites(FxHashMap<(ProcessKey, u64), Site>);

#[derive(Clone, Default)]
struct Site {
    locations: Vec<(Arc<Location>, Loaded)>,
    /// A thread that is being stepped, and must not run past here.
    awaited: Option<ThreadKey>,
}

/// A breakpoint that a thread must stop for.
pub(crate) struct Hit {
    pub number: u32,
    /// The active lanes for which the condition holds, or else one for which it could not be told.
    pub lanes: LaneMask,
    pub error: Option<ExpressionError>,
    pub scope: Option<Scope>,
}

impl Sites {
    pub fn new(breakpoints: &[Breakpoint], images: &Images) -> Self {
        let mut sites = Self::default();
        for location in breakpoints.iter().flat_map(Breakpoint::armed_locations) {
            for (process, loaded) in images.instances(&location.image) {
                let pc = location.spot.address.wrapping_add(loaded.load_bias);
                sites
                    .0
                    .entry((process, pc))
                    .or_default()
                    .locations
                    .push((location.clone(), loaded.clone()));
            }
        }
        sites
    }

    /// These sites, and more at which only `thread` stops.
    pub fn awaiting(&self, thread: &dyn Thread, addresses: Vec<u64>) -> Self {
        let mut sites = self.clone();
        for pc in addresses {
            sites.0.entry((thread.process(), pc)).or_default().awaited = Some(thread.key());
        }
        sites
    }

    /// The breakpoints that stop a thread where it is, lowest number first.
    pub fn hits<'a>(&'a self, thread: &'a dyn Thread) -> impl Iterator<Item = Hit> {
        let site = self.0.get(&(thread.process(), thread.pc()));
        let locations = site.into_iter().flat_map(|site| &site.locations);
        locations.filter_map(move |(location, loaded)| {
            location.test(&Frame::innermost(thread, Some(loaded)))
        })
    }
}

impl Location {
    fn test(&self, frame: &Frame) -> Option<Hit> {
        let active = Some(frame.thread.active_lanes()).filter(|active| *active != 0)?;
        let (lanes, error) = match &self.condition {
            None => (active, None),
            Some(Err(error)) => (active, Some(error.clone())),
            Some(Ok(condition)) => {
                let mut evaluation = Evaluation::new(Some(frame), active);
                match (evaluation.true_lanes(condition), evaluation.failure) {
                    (0, None) => return None,
                    (0, Some((lane, error))) => (1 << lane, Some(error)),
                    (lanes, _) => (lanes, None),
                }
            }
        };
        Some(Hit { number: self.number, lanes, error, scope: self.spot.scope.clone() })
    }
}

impl Breakpoints for Sites {
    fn is_at(&self, process: ProcessKey, pc: u64) -> bool {
        self.0.contains_key(&(process, pc))
    }

    fn should_stop(&self, thread: &dyn Thread) -> bool {
        let is_awaited = || {
            self.0
                .get(&(thread.process(), thread.pc()))
                .is_some_and(|site| site.awaited == Some(thread.key()))
        };
        self.hits(thread).next().is_some() || is_awaited()
    }
}
