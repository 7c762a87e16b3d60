//! Runs one line of input at a time, and is the only way out for text.

use std::fmt::Display;
use std::io::{self, Write};

use anyhow::Result;
use wavebreak_debugger::Debugger;
use wavebreak_debugger::data::Event;
use wavebreak_driver::Program;

use super::{commands, render};

/// The status with which a shell reports a death by `SIGPIPE`.
const NOBODY_READS: u8 = 141;

pub struct Console {
    pub debugger: Debugger,
    pub program: Program,
    /// Whether each command is printed before it runs.
    pub traces_commands: bool,
    /// What an empty line at a terminal stands for.
    pub repeat: Option<String>,
    /// Set when the session is to end.
    pub exit_code: Option<u8>,
}

impl Console {
    pub fn new(debugger: Debugger, program: Program) -> Self {
        Self { debugger, program, traces_commands: false, repeat: None, exit_code: None }
    }

    pub fn execute(&mut self, line: &str) -> Result<()> {
        let line = line.trim();
        if line.is_empty() || line.starts_with('#') {
            return Ok(());
        }
        if self.traces_commands {
            self.say(format_args!("+{line}"));
        }
        self.repeat = None;
        let (command, arguments) = commands::find(line)?;
        self.repeat = command.repeats.then(|| command.name.to_owned());
        (command.run)(self, arguments)
    }

    /// Shows a command's error, if it has one. Returns whether it succeeded.
    pub fn report(&mut self, result: Result<()>) -> bool {
        if let Err(error) = &result {
            // If even this cannot be written, there is nobody left to tell.
            let _ = io::stderr().write_all(render::printable(&format!("{error}\n")).as_bytes());
        }
        result.is_ok()
    }

    /// Prints what happens until the program stops, and gives the last of it.
    pub fn follow(&mut self) -> Option<Event> {
        let mut last = None;
        while let Some(event) = self.debugger.next_event() {
            self.say(render::event(last.insert(event)));
        }
        last
    }

    pub fn say(&mut self, line: impl Display) {
        self.write(&format!("{line}\n"));
    }

    /// Flushes at once, since the program writes to the same place.
    pub fn write(&mut self, text: &str) {
        let mut out = io::stdout().lock();
        if out.write_all(render::printable(text).as_bytes()).and_then(|()| out.flush()).is_err() {
            self.exit_code = Some(NOBODY_READS);
        }
    }
}
