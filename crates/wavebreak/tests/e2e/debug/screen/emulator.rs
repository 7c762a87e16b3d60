//! A shell with job control on a pseudo-terminal, whose screen is kept by the `vt100` crate.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::pty::{Winsize, openpty};
use nix::sys::termios::{Termios, tcgetattr};
use tempfile::TempDir;
use wavebreak_testbed::{Run, Running};

use crate::debug::transcript::{Debuggee, matches};
use crate::support::WAVEBREAK;

const PATIENCE: Duration = Duration::from_secs(60);

pub struct Emulator {
    debuggee: Debuggee,
    keyboard: File,
    device: OwnedFd,
    modes: Termios,
    parser: vt100::Parser,
    shell: Running,
    _state: TempDir,
}

impl Emulator {
    /// 80 columns by 24 rows.
    pub fn new(debuggee: Debuggee) -> Result<Self> {
        let (pty, state) = (openpty(None, None)?, tempfile::tempdir()?);
        let modes = tcgetattr(&pty.slave)?;
        let mut command = debuggee.stack.command("sh")?;
        command.args(["-c", "exec setsid --wait --ctty sh -i <\"$0\" >\"$0\" 2>&1"]);
        command.arg(nix::unistd::ttyname(&pty.slave)?).env("XDG_STATE_HOME", state.path());
        command.envs([
            ("TERM", "xterm"),
            ("COLORTERM", "truecolor"),
            ("NO_COLOR", ""),
            ("PS1", "shell> "),
        ]);
        let (keyboard, parser, shell) = (pty.master.into(), Default::default(), command.start()?);
        let mut emulator =
            Self { debuggee, keyboard, device: pty.slave, modes, parser, shell, _state: state };
        emulator.resize(80, 24)?;
        emulator.expect("shell> ")?;
        Ok(emulator)
    }

    /// Has the shell start `wavebreak debug`, with some words before and after that.
    pub fn launch(&mut self, before: &str, options: &str) -> Result<()> {
        let program = self.debuggee.options.join("' '");
        self.press(&format!("{before} '{WAVEBREAK}' debug {options} '{program}'\r"))
    }

    pub fn press(&mut self, keys: &str) -> Result<()> {
        Ok(self.keyboard.write_all(self.debuggee.expand(keys)?.as_bytes())?)
    }

    /// Each time the keys are pressed, the screen must come to hold the pattern.
    pub fn check(&mut self, dialogue: &[(&str, &str)]) -> Result<()> {
        dialogue
            .iter()
            .try_for_each(|(keys, pattern)| self.press(keys).and_then(|()| self.expect(pattern)))
    }

    pub fn expect(&mut self, pattern: &str) -> Result<()> {
        let pattern = format!("…{}…", self.debuggee.expand(pattern)?);
        self.wait_until(&pattern, |screen| matches(&pattern, &text(screen)))
    }

    pub fn wait_until(&mut self, what: &str, holds: impl Fn(&vt100::Screen) -> bool) -> Result<()> {
        let deadline = Instant::now() + PATIENCE;
        while !holds(self.parser.screen()) {
            let readable = PollFd::new(self.keyboard.as_fd(), PollFlags::POLLIN);
            let left = deadline.saturating_duration_since(Instant::now());
            let has_output = poll(&mut [readable], PollTimeout::try_from(left)?)? > 0;
            ensure!(has_output, "no {what:?} in\n{}", text(self.parser.screen()));
            let mut bytes = [0; 1 << 16];
            let count = self.keyboard.read(&mut bytes)?;
            self.parser.process(&bytes[..count]);
        }
        Ok(())
    }

    /// The row and column at which a text first appears.
    pub fn find(&mut self, wanted: &str) -> Result<(u16, u16)> {
        self.expect(wanted)?;
        let place = |(row, line): (u16, &str)| {
            Some((row, line[..line.find(wanted)?].chars().count() as u16))
        };
        (0..).zip(text(self.parser.screen()).lines()).find_map(place).context("it is on no one row")
    }

    /// Clicks so many columns to the right of where a text starts.
    pub fn click(&mut self, on: &str, offset: i16) -> Result<()> {
        let (row, column) = self.find(on)?;
        let place = format!("{};{}", column.saturating_add_signed(offset) + 1, row + 1);
        self.press(&format!("\x1b[<0;{place}M\x1b[<0;{place}m"))
    }

    pub fn resize(&mut self, columns: u16, rows: u16) -> Result<()> {
        self.parser.screen_mut().set_size(rows.try_into()?, columns.try_into()?);
        let size = Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 };
        // SAFETY: the request reads a `winsize`.
        ensure!(unsafe { libc::ioctl(self.keyboard.as_raw_fd(), libc::TIOCSWINSZ, &size) } == 0);
        Ok(())
    }

    pub fn signal_debugger(&self, signal: i32) -> Result<()> {
        let debugger = nix::unistd::tcgetpgrp(&self.keyboard)?;
        Ok(nix::sys::signal::kill(debugger, nix::sys::signal::Signal::try_from(signal)?)?)
    }

    /// Waits for the shell to have its terminal back as it was, and for the last job's status.
    pub fn expect_shell(&mut self, status: i32) -> Result<()> {
        self.wait_until("the shell's prompt", |screen| {
            !screen.alternate_screen() && text(screen).trim_end().ends_with("shell>")
        })?;
        let screen = self.parser.screen();
        let has_mouse = screen.mouse_protocol_mode() != vt100::MouseProtocolMode::None;
        ensure!(
            !(has_mouse || screen.hide_cursor() || screen.bracketed_paste()),
            "a mode is left on"
        );
        ensure!(tcgetattr(&self.device)? == self.modes, "the terminal's modes have changed");
        self.press("printf '\\033[2J\\033[Hstatus %s.\\n' $?\r")?;
        self.expect(&format!("status {status}.…shell>"))
    }

    /// Fails if any process is left.
    pub fn close(mut self) -> Result<()> {
        self.press("exit\r")?;
        self.shell.finish()?.success().map(drop)
    }
}

pub fn text(screen: &vt100::Screen) -> String {
    screen.rows(0, screen.size().1.get()).map(|row| row.trim_end().to_owned() + " \n").collect()
}
