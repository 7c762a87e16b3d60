//! A GPU that keeps its program waiting: what each group of waves, each queue and the host wait for.

mod progress;
mod waits;

use wavebreak_debugger::backend::SoftwareWave;
use wavebreak_debugger::explain::{MAX_PLACES, latecomers};
use wavebreak_gpu::{Paused, Span, WaveState, WaveView};
use wavebreak_report::{Finding, Kind};

pub use self::progress::{Progress, examine};
pub use self::waits::{has_long_wait, of_host};
use super::scene::Scene;
use super::watcher::Watcher;

/// Those that others wait for come first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Doing {
    Computing,
    Looping,
    Polling,
    WaitingAtBarrier,
}

impl Doing {
    fn of(wave: WaveView, progress: &Progress) -> Self {
        match wave.state() {
            WaveState::AtBarrier { .. } => Self::WaitingAtBarrier,
            WaveState::Ready if progress.poll(wave.id()).is_some() => Self::Polling,
            WaveState::Ready if progress.is_looping(wave.id()) => Self::Looping,
            _ => Self::Computing,
        }
    }

    fn in_words(self) -> &'static str {
        match self {
            Self::Computing => "still computing",
            Self::Looping => "in a loop that tests nothing that changes",
            Self::Polling => "polling an address whose value does not change",
            Self::WaitingAtBarrier => "waiting at a barrier",
        }
    }
}

fn verdict(is_stuck: bool) -> &'static str {
    if is_stuck { "stuck" } else { "slow but progressing" }
}

/// One for each backtrace, or for the host's wait if there is no wave. None if nothing waits.
pub fn findings(
    scene: &mut Scene,
    watcher: &Watcher,
    paused: &Paused,
    progress: &Progress,
) -> Vec<Finding> {
    let waves = Vec::from_iter(paused.waves().map(|wave| scene.wave(wave)));
    let mut groups = scene.explainer.group(waves, |wave| Doing::of(wave.view(), progress));
    groups.sort_by_cached_key(|waves| {
        let (wave, dispatch) = (waves[0].view(), waves[0].view().id().dispatch);
        (!progress.is_stuck(dispatch), dispatch, Doing::of(wave, progress))
    });
    let shown = groups.iter().take(MAX_PLACES);
    let mut findings: Vec<_> =
        shown.filter_map(|waves| explain(scene, &groups, progress, waves)).collect();

    let (threads, stacks) =
        of_host(scene.inventory.processes().iter().map(|it| (&**it as _, it.waits())));
    let queues = waits::of_queues(&scene.inventory, watcher, paused);
    if findings.is_empty() && !(threads.is_empty() && queues.is_empty()) {
        let waiter = if threads.is_empty() { "a queue" } else { "the host" };
        let message = match progress.has_stuck_part() {
            true => format!("{}, with the GPU idle while {waiter} waits", verdict(true)),
            false => format!("{}, with the GPU between two packets", verdict(false)),
        };
        findings.push(Finding { kind: Kind::HANG, message, ..Finding::default() });
    }
    if let Some(first) = findings.first_mut() {
        first.related.extend(stacks);
        first.circumstances = [threads, queues].concat();
        if groups.len() > MAX_PLACES {
            first.circumstances.push(format!("Waves are at {} places in all.", groups.len()));
        }
    }
    findings
}

/// Describes the first of the waves that have one backtrace, and counts them all.
fn explain(
    scene: &mut Scene,
    all: &[Vec<SoftwareWave>],
    progress: &Progress,
    waves: &[SoftwareWave],
) -> Option<Finding> {
    let first = waves.first()?;
    let wave = first.view();
    let doing = Doing::of(wave, progress);
    let verdict = verdict(progress.is_stuck(wave.id().dispatch));
    let mut finding = Finding {
        kind: Kind::HANG,
        message: format!("{verdict}, {}", doing.in_words()),
        ..scene.explainer.finding_of_all(waves)?
    };
    if doing == Doing::WaitingAtBarrier {
        finding.notes.extend(latecomers(first, all));
    } else if let Some(poll) = progress.poll(wave.id()) {
        let (Span::Global(range) | Span::Lds(range) | Span::Private { offsets: range, .. }) =
            &poll.span;
        let is_global = matches!(poll.span, Span::Global(_));
        let place = format!("{}{:#x}", if is_global { "" } else { "local#" }, range.start);
        let (size, value) = (range.end - range.start, poll.value);
        finding.notes.push(format!("it polls the {size} bytes at {place}, which hold {value}"));
        if is_global {
            scene.explainer.explain_mapped(first, range.start, &mut finding);
        }
        (finding.address, finding.access) = (Some(place), Some("read".into()));
    }
    Some(finding)
}
