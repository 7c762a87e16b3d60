//! Shows that long work is getting on.
//!
//! The work itself only keeps counts. A [`Meter`] looks at them now and then from its own thread,
//! and tells a [`Gauge`]: the terminal's last `line`, the full screen's bar, or an editor.

mod line;
mod work;

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use wavebreak_driver::Inventory;
use wavebreak_gpu::Gpu;

pub use self::line::StatusLine;
pub use self::work::Work;

const SETTING: &str = "WAVEBREAK_PROGRESS";
const USUAL_DELAY: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(200);
/// Pieces of work with shorter gaps between them count as one spell.
const LINGER: Duration = Duration::from_millis(500);

pub trait Gauge: Send {
    /// Comes again and again while the work lasts.
    fn show(&mut self, work: &Work);
    /// Comes once, after the last `show`.
    fn hide(&mut self);
}

/// Dropping it hides what it shows.
#[derive(Default)]
pub struct Meter(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    gauge: Option<Box<dyn Gauge>>,
    delay: Duration,
    gpu: Option<(Weak<Gpu>, Weak<Inventory>)>,
    task: Option<&'static str>,
    spell: Option<Spell>,
}

struct Spell {
    began: Instant,
    last_seen: Instant,
    /// The present piece of work, and when that began.
    piece: (String, Instant),
    is_shown: bool,
}

/// Work that keeps no count. It lasts until this is dropped.
pub struct Task(Arc<Mutex<State>>);

/// None if the user wants no progress.
fn delay() -> Result<Option<Duration>> {
    match &*env::var_os(SETTING).unwrap_or_default().to_string_lossy() {
        "" => Ok(Some(USUAL_DELAY)),
        "off" => Ok(None),
        text => (text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()))
            .with_context(|| format!("{SETTING} must be \"off\" or some seconds, not {text:?}"))
            .map(Some),
    }
}

impl Meter {
    pub fn new(gauge: Option<Box<dyn Gauge>>) -> Result<Self> {
        let Some((delay, gauge)) = delay()?.zip(gauge) else { return Ok(Self::default()) };
        let state = Arc::new(Mutex::new(State { gauge: Some(gauge), delay, ..State::default() }));
        let own = Arc::downgrade(&state);
        thread::Builder::new().name("progress".into()).spawn(move || {
            while own.upgrade().map(|state| state.lock().look()).is_some() {
                thread::sleep(TICK);
            }
        })?;
        Ok(Self(state))
    }

    pub fn watch(&self, gpu: &Arc<Gpu>, inventory: &Arc<Inventory>) {
        self.0.lock().gpu = Some((Arc::downgrade(gpu), Arc::downgrade(inventory)));
    }

    pub fn begin(&self, title: &'static str) -> Task {
        self.0.lock().task = Some(title);
        Task(self.0.clone())
    }

    /// All work is over for now, so nothing lingers.
    pub fn rest(&self) {
        self.0.lock().rest();
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        let mut state = self.0.lock();
        state.rest();
        state.gauge = None;
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.lock().task = None;
    }
}

impl State {
    fn look(&mut self) {
        let dispatch = || {
            let (gpu, inventory) = self.gpu.as_ref()?;
            Work::of_gpu(&*gpu.upgrade()?, &*inventory.upgrade()?)
        };
        let work = Work::of_symbols().or_else(dispatch).or_else(|| self.task.map(Work::uncounted));
        self.note(work, Instant::now());
    }

    fn note(&mut self, work: Option<Work>, now: Instant) {
        let Some(mut work) = work else {
            if self.spell.as_ref().is_some_and(|spell| now - spell.last_seen > LINGER) {
                self.rest();
            }
            return;
        };
        let piece = (work.title.clone(), now);
        let new = Spell { began: now, last_seen: now, piece: piece.clone(), is_shown: false };
        let spell = self.spell.get_or_insert(new);
        if spell.piece.0 != work.title {
            spell.piece = piece;
        }
        (spell.last_seen, work.age) = (now, now - spell.piece.1);
        if let Some(gauge) = self.gauge.as_mut().filter(|_| now - spell.began >= self.delay) {
            spell.is_shown = true;
            gauge.show(&work);
        }
    }

    fn rest(&mut self) {
        if self.spell.take().is_some_and(|spell| spell.is_shown) {
            self.gauge.iter_mut().for_each(|gauge| gauge.hide());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::{Sender, channel};

    use super::*;

    impl Gauge for Sender<String> {
        fn show(&mut self, work: &Work) {
            self.send(work.to_string()).unwrap();
        }

        fn hide(&mut self) {
            self.send("hidden".into()).unwrap();
        }
    }

    #[test]
    fn only_a_long_spell_is_shown_and_it_outlasts_short_gaps() {
        let ((gauge, told), start) = (channel::<String>(), Instant::now());
        let mut state =
            State { gauge: Some(Box::new(gauge)), delay: USUAL_DELAY, ..State::default() };
        for (milliseconds, title, expected) in [
            (0, Some("short"), None),
            (800, Some("short"), None),
            (1400, None, None),
            (2000, Some("first"), None),
            (2400, None, None),
            (3000, Some("first"), Some("first, 1 s")),
            (3200, Some("second"), Some("second")),
            (3600, None, None),
            (3800, None, Some("hidden")),
            (4000, None, None),
        ] {
            state.note(title.map(Work::uncounted), start + Duration::from_millis(milliseconds));
            assert_eq!(told.try_recv().ok().as_deref(), expected, "at {milliseconds}");
        }
    }
}
