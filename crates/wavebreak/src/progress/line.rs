//! Progress on the last row of a terminal that the program writes to as well.
//!
//! The program may write at any moment, and we never see it. So the row is taken out of the
//! terminal's scrolling region, where no other text can reach it, and the cursor is always put back.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, raise, sigaction};
use nix::sys::termios::{LocalFlags, tcgetattr};
use nix::unistd::{getpgrp, tcgetpgrp};
use ratatui::crossterm::terminal::window_size;

use super::{Gauge, Work};

const LEAST_ROWS: u16 = 4;
/// Down and up again, which scrolls only on the last row. Unlike a newline, it keeps the column.
const MAKE_ROOM: &str = "\x0b\x1b[A";
const GIVE_BACK: &str = "\x1b7\x1b[r\x1b[9999H\x1b[2K\x1b8";
/// After a resize our text is somewhere below the cursor.
const GIVE_BACK_AFTER_RESIZE: &str = "\x1b7\x1b[r\x1b8\x0b\x1b7\r\x1b[J\x1b8\x1b[A";

/// A signal's handler gives the row back too.
static IS_TAKEN: AtomicBool = AtomicBool::new(false);

#[derive(Default)]
pub struct StatusLine {
    /// The columns and rows when the row was taken.
    size: Option<(u16, u16)>,
    /// What Ctrl-Z did before that.
    usual_suspension: Option<SigAction>,
}

fn size() -> Option<(u16, u16)> {
    window_size().ok().map(|size| (size.columns, size.rows))
}

/// Not while we are in the background, or while an editor or pager has the screen.
fn is_free() -> bool {
    let has_lines = |modes: LocalFlags| modes.contains(LocalFlags::ICANON);
    tcgetpgrp(io::stderr()) == Ok(getpgrp())
        && tcgetattr(io::stderr()).is_ok_and(|modes| has_lines(modes.local_flags))
}

extern "C" fn suspend(_: libc::c_int) {
    StatusLine::give_back();
    let _ = raise(Signal::SIGTSTP);
}

fn on_suspension(action: &SigAction) -> Option<SigAction> {
    // SAFETY: the action is `suspend`, which only makes system calls, or one that was there before.
    unsafe { sigaction(Signal::SIGTSTP, action) }.ok()
}

impl StatusLine {
    /// None unless standard error is a terminal that can move its cursor.
    pub fn open() -> Option<Box<dyn Gauge>> {
        let is_able = std::env::var_os("TERM").is_some_and(|name| name != "dumb");
        (is_able && io::stderr().is_terminal()).then(|| Box::<Self>::default() as _)
    }

    /// For when a signal is about to end or stop us. It takes no lock.
    pub fn give_back() {
        if IS_TAKEN.swap(false, Ordering::SeqCst) {
            let _ = nix::unistd::write(io::stderr(), GIVE_BACK.as_bytes());
        }
    }

    fn take(&mut self, size: (u16, u16)) {
        let once = SaFlags::SA_RESETHAND | SaFlags::SA_RESTART;
        let action = SigAction::new(SigHandler::Handler(suspend), once, SigSet::empty());
        let usual = on_suspension(&action);
        // Whoever ignores the signal goes on doing so.
        usual.filter(|it| matches!(it.handler(), SigHandler::SigIgn)).as_ref().map(on_suspension);
        (self.size, self.usual_suspension) = (Some(size), usual);
        IS_TAKEN.store(true, Ordering::SeqCst);
    }
}

impl Gauge for StatusLine {
    fn show(&mut self, work: &Work) {
        let room = size().filter(|(_, rows)| *rows >= LEAST_ROWS && is_free());
        let is_new = self.size != room || !IS_TAKEN.load(Ordering::SeqCst);
        if is_new {
            self.hide();
        }
        let Some((columns, rows)) = room else { return };
        if is_new {
            self.take((columns, rows));
        }
        let text = crate::tui::cut(&format!("wavebreak: {work}"), columns.saturating_sub(1).into());
        let (first, above) = (if is_new { MAKE_ROOM } else { "" }, rows - 1);
        // One write, which the terminal keeps whole.
        let all = format!("{first}\x1b7\x1b[1;{above}r\x1b[{rows}H\x1b[0;2m{text}\x1b[K\x1b8");
        let _ = io::stderr().write_all(all.as_bytes());
    }

    fn hide(&mut self) {
        if self.size.take() != size() && IS_TAKEN.swap(false, Ordering::SeqCst) {
            let _ = io::stderr().write_all(GIVE_BACK_AFTER_RESIZE.as_bytes());
        }
        Self::give_back();
        self.usual_suspension.take().as_ref().map(on_suspension);
    }
}
