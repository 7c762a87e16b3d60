//! Taking the terminal, and giving it back however we end.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;

use nix::sys::termios::{LocalFlags, SetArg, Termios, cfmakeraw, tcgetattr, tcsetattr};
use nix::unistd::{dup2_stderr, dup2_stdout};
use parking_lot::Mutex;
use signal_hook::consts::SIGTSTP;
use signal_hook::low_level::emulate_default_handler;

use crate::debug::before_termination;
use crate::limits::before_abort;

/// The alternate screen, clicks and the wheel in SGR's encoding, and bracketed paste.
const ENTER: &str = "\x1b[?1049h\x1b[?1000h\x1b[?1006h\x1b[?2004h";
/// The same undone, with plain text and a cursor.
const LEAVE: &str = "\x1b[?2004l\x1b[?1006l\x1b[?1000l\x1b[0m\x1b[?1049l\x1b[?25h";

struct Original {
    terminal: File,
    errors: OwnedFd,
    modes: libc::termios,
    /// Held while the terminal is written to, so that nothing is drawn after it is given back.
    is_ours: Mutex<bool>,
}

impl Original {
    fn enter(&self) -> io::Result<()> {
        let mut modes = Termios::from(self.modes);
        cfmakeraw(&mut modes);
        // Ctrl-C and Ctrl-Z stay signals, as at the plain prompt, so they reach shell commands too.
        modes.local_flags |= LocalFlags::ISIG | LocalFlags::NOFLSH;
        tcsetattr(&self.terminal, SetArg::TCSANOW, &modes)?;
        (&self.terminal).write_all(ENTER.as_bytes())
    }

    /// Only makes system calls. They fail if the terminal is gone, which leaves nothing to do.
    fn leave(&self) {
        let _ = (&self.terminal).write_all(LEAVE.as_bytes());
        let _ = tcsetattr(&self.terminal, SetArg::TCSANOW, &self.modes.into());
    }

    fn give_back(&self) {
        if std::mem::take(&mut *self.is_ours.lock()) {
            self.leave();
            let _ = dup2_stdout(&self.terminal).and(dup2_stderr(&self.errors));
        }
    }
}

/// Dropping it restores the terminal and our standard output. So do a panic and a fatal signal.
pub struct Screen(Arc<Original>);

impl Screen {
    pub fn take_over() -> io::Result<Self> {
        let terminal = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        let (errors, modes) = (io::stderr().as_fd().try_clone_to_owned()?, tcgetattr(&terminal)?);
        let original = Original { terminal, errors, modes: modes.into(), is_ours: true.into() };
        let screen = Self(Arc::new(original));

        let [killed, panicked, aborted] = [(); 3].map(|()| screen.0.clone());
        before_termination(move || killed.give_back())?;
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            panicked.give_back();
            report(panic);
        }));
        // SAFETY: it only makes system calls that a signal's handler may make.
        unsafe { before_abort(move || aborted.leave()) };
        screen.0.enter()?;
        Ok(screen)
    }

    pub fn canvas(&self) -> Canvas {
        Canvas { original: self.0.clone(), frame: Vec::new() }
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        self.0.give_back();
    }
}

/// Writes whole frames, and fails once the terminal has been given back.
#[derive(Clone)]
pub struct Canvas {
    original: Arc<Original>,
    frame: Vec<u8>,
}

impl Canvas {
    fn while_ours(&self, write: impl FnOnce(&Original) -> io::Result<()>) -> io::Result<()> {
        let is_ours = self.original.is_ours.lock();
        if *is_ours { write(&self.original) } else { Err(io::Error::other("the screen is closed")) }
    }

    /// Stops us for the shell, and returns when that lets us go on.
    pub fn suspend(&self) -> io::Result<()> {
        self.while_ours(|original| {
            original.leave();
            emulate_default_handler(SIGTSTP)
        })?;
        self.while_ours(Original::enter)
    }
}

impl Write for Canvas {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.frame.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        let frame = std::mem::take(&mut self.frame);
        self.while_ours(|original| (&original.terminal).write_all(&frame))
    }
}
