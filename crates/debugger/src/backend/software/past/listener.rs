//! Hears of breakpoints and accesses in a replay. It is all that a replay tells anyone, so checkers
//! and the counts of launches see each event once, in the present.

use parking_lot::Mutex;
use wavebreak_gpu::record::{Occurrence, Pause};
use wavebreak_gpu::{Fault, Observer, SpaceId, Verdict, WaveAccess, WaveView};

use crate::backend::software::accesses;
use crate::backend::software::watcher::describe;
use crate::backend::software::wave::{WaveThread, key_of};
use crate::backend::{Access, Breakpoints, HitTest, ProcessKey, Report, Thread, Touch, Watched};

#[derive(Clone, Copy)]
pub(super) enum Mode<'a> {
    /// As the live GPU is watched.
    Running,
    /// Every breakpoint stops the wave.
    Stepping,
    Scanning {
        is_hit: Option<HitTest<'a>>,
        is_watching: bool,
    },
}

pub(super) struct Listener<'a> {
    breakpoints: Option<&'a dyn Breakpoints>,
    mode: Mode<'a>,
    /// Why it last stopped the replay.
    report: Mutex<Option<Report>>,
}

impl<'a> Listener<'a> {
    pub fn new(breakpoints: Option<&'a dyn Breakpoints>) -> Self {
        Self { breakpoints, mode: Mode::Stepping, report: Mutex::default() }
    }

    pub fn in_mode(self, mode: Mode<'a>) -> Self {
        Self { mode, ..self }
    }

    pub fn watched(&self) -> &[Watched] {
        match self.mode {
            Mode::Scanning { is_watching: false, .. } => &[],
            _ => self.breakpoints.map_or(&[], Breakpoints::watched),
        }
    }

    pub fn report_on(&self, pause: Pause) -> Option<Report> {
        match pause {
            Pause::After(Occurrence::DispatchBegan) => Some(Report::Launched),
            Pause::After(Occurrence::Copied(copy)) => {
                self.tell(|watched| accesses::by_copy(&copy, watched))
            }
            // Only the value can tell whether it was touched.
            Pause::After(Occurrence::Altered(_)) => self.tell(|watched| {
                let watched = Watched { reads: false, ..watched.clone() };
                Some(Touch { watched, by: None, lanes: 0, access: Access::Unknown })
            }),
            _ => self.report.lock().take(),
        }
    }

    fn tell(&self, find: impl Fn(&Watched) -> Option<Touch>) -> Option<Report> {
        let all = self.breakpoints.filter(|_| !self.watched().is_empty())?;
        accesses::tell(all, find).then_some(Report::Watched)
    }

    fn stop_for(&self, report: Option<Report>) -> Verdict {
        let Some(report) = report else { return Verdict::Continue };
        *self.report.lock() = Some(report);
        Verdict::Stop
    }
}

impl Observer for Listener<'_> {
    fn takes_debug_traps(&self) -> bool {
        true
    }

    fn follows_divergence(&self) -> bool {
        true
    }

    fn has_breakpoint(&self, space: SpaceId, pc: u64) -> bool {
        self.breakpoints.is_some_and(|all| all.is_at(ProcessKey(space.0), pc))
    }

    fn catches_non_finite(&self) -> bool {
        self.breakpoints.is_some_and(Breakpoints::catches_non_finite)
    }

    fn breakpoint(&self, wave: WaveView) -> Verdict {
        let thread = WaveThread(wave);
        let stops = self.breakpoints.is_some_and(|all| match self.mode {
            Mode::Running => all.should_stop(&thread),
            Mode::Stepping => all.is_at(thread.process(), thread.pc()) || all.is_caught(&thread),
            Mode::Scanning { is_hit, .. } => is_hit.is_some_and(|is_hit| is_hit(&thread)),
        });
        self.stop_for(stops.then(|| Report::Breakpoint { thread: thread.key(), pc: wave.pc() }))
    }

    fn watches_memory(&self, wave: WaveView) -> bool {
        self.watched().iter().any(|watched| accesses::span_for(wave, watched).is_some())
    }

    fn accessed(&self, wave: WaveView, pc: u64, made: &[WaveAccess]) -> Verdict {
        self.stop_for(self.tell(|watched| accesses::by_instruction(wave, pc, made, watched)))
    }

    fn fault(&self, wave: WaveView, fault: &Fault) -> Verdict {
        let report = || Report::Fault { thread: key_of(wave.id()), fault: describe(fault) };
        self.stop_for(matches!(self.mode, Mode::Running).then(report))
    }
}
