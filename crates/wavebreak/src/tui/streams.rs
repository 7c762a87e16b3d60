//! Our standard streams, which the program and shell commands inherit, lead to the output pane.

use std::io::{self, IsTerminal, PipeWriter, Write};
use std::sync::mpsc::SyncSender;

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::unistd::{dup2_stderr, dup2_stdin, dup2_stdout};

use super::messages::Update;
use crate::pump::{Pump, raw_terminal};

/// The program's standard input, unless the user has redirected that.
pub struct ProgramInput(PipeWriter);

impl ProgramInput {
    /// Replacing one with another ends the input of a program that is running.
    pub fn open() -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        fcntl(&writer, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        dup2_stdin(reader)?;
        Ok(Self(writer))
    }

    /// Fails rather than wait for a program that does not read.
    pub fn send(&mut self, text: &str) -> io::Result<()> {
        self.0.write_all(text.as_bytes())
    }
}

pub fn divert(updates: SyncSender<Update>) -> io::Result<Option<ProgramInput>> {
    let terminal = raw_terminal()?;
    dup2_stdout(&terminal.slave)?;
    dup2_stderr(&terminal.slave)?;
    // With the screen gone it is still read, so that no writer waits for ever.
    Pump::start(terminal.master, move |text| drop(updates.send(Update::Printed(text.into()))))?;
    io::stdin().is_terminal().then(ProgramInput::open).transpose()
}
