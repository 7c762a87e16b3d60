//! Runs one line of input at a time, and is the only way out for text.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Result, ensure};
use wavebreak_debugger::Debugger;
use wavebreak_debugger::backend::{Backend, CoreSearch};
use wavebreak_driver::Program;

use super::commands::{self, Definition, Examining, Log, Settings};
use super::front_end::FrontEnd;
use super::input::Input;
use super::render;
use crate::progress::Meter;
use crate::{OWN_FAILURE, notify};

/// The status with which a shell reports a death by `SIGPIPE`.
const NOBODY_READS: u8 = 141;
/// How deeply commands may run other commands.
const MAX_DEPTH: usize = 200;

/// Gives what runs the program, for when a core file has taken its place.
pub type MakeBackend = Box<dyn Fn(&Program) -> Result<Arc<dyn Backend>>>;

pub struct Console {
    pub debugger: Debugger,
    pub front_end: Rc<dyn FrontEnd>,
    pub meter: Rc<Meter>,
    pub program: Program,
    pub live_backend: MakeBackend,
    pub core_search: CoreSearch,
    pub settings: Settings,
    /// The user's own commands.
    pub definitions: BTreeMap<String, Definition>,
    /// What each of the user's names for a command stands for.
    pub aliases: BTreeMap<String, String>,
    pub examining: Examining,
    pub input: Input,
    pub log: Log,
    /// Set when the session is to end.
    pub exit_code: Option<u8>,
    pub following: super::follow::Following,
    /// Takes the output while [`Console::capture`] runs.
    captured: Option<String>,
    depth: usize,
}

impl Console {
    pub fn new(
        debugger: Debugger,
        program: Program,
        live_backend: MakeBackend,
        front_end: Rc<dyn FrontEnd>,
    ) -> Self {
        let given = Some(program.path.clone()).filter(|path| !path.as_os_str().is_empty());
        Self {
            debugger,
            front_end,
            meter: Rc::default(),
            program,
            live_backend,
            core_search: CoreSearch { program: given, ..CoreSearch::default() },
            settings: Settings::default(),
            definitions: BTreeMap::new(),
            aliases: BTreeMap::new(),
            examining: Examining::default(),
            input: Input::default(),
            log: Log::default(),
            exit_code: None,
            following: Default::default(),
            captured: None,
            depth: 0,
        }
    }

    pub fn execute(&mut self, line: &str) -> Result<()> {
        let line = line.trim_start().trim_end_matches(['\r', '\n']);
        if line.is_empty() || self.following.has_resumed || line.starts_with('#') {
            return Ok(());
        }
        ensure!(self.depth < MAX_DEPTH, "Commands are nested more than {MAX_DEPTH} deep.");
        if self.settings.traces_commands {
            self.say(format_args!("+{}", line.trim_end()));
        }
        self.depth += 1;
        let line = &self.without_alias(line);
        let (word, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let result = match self.definitions.get(word).cloned() {
            Some(own) => own.run(self, rest),
            None => commands::find(line).and_then(|(command, rest)| command.invoke(self, rest)),
        };
        self.depth -= 1;
        result
    }

    /// The line with its first word spelled out, if that is an alias.
    pub fn without_alias(&self, line: &str) -> String {
        let (word, rest) = line.split_at(line.find([' ', '\t', '/']).unwrap_or(line.len()));
        format!("{}{rest}", self.aliases.get(word).map_or(word, String::as_str))
    }

    /// Runs a command, and gives its output instead of printing it.
    pub fn capture(&mut self, line: &str) -> (String, Result<()>) {
        let outer = self.captured.replace(String::new());
        let result = self.execute(line);
        (std::mem::replace(&mut self.captured, outer).unwrap_or_default(), result)
    }

    /// Whether output goes to a log or another command, which take only text.
    pub fn is_diverted(&self) -> bool {
        self.captured.is_some() || self.log.is_on()
    }

    /// Fails if Ctrl-C has been pressed.
    pub fn check_interrupt(&self) -> Result<()> {
        ensure!(!self.debugger.interrupter().take(), wavebreak_debugger::Error::Cancelled);
        Ok(())
    }

    /// Shows a command's error, if it has one. Returns whether it succeeded.
    pub fn report(&mut self, result: Result<()>) -> bool {
        if let Err(error) = &result {
            let text = format!("{error}\n");
            self.log.write(&render::finished(&text, false));
            self.front_end.write_error(&text);
        }
        result.is_ok()
    }

    pub fn say(&mut self, line: impl Display) {
        self.write(&format!("{line}\n"));
    }

    pub fn write(&mut self, text: &str) {
        if let Some(captured) = &mut self.captured {
            return captured.push_str(text);
        }
        if self.log.write(&render::finished(text, false)) {
            return;
        }
        match self.front_end.write(text, self.settings.has_colour) {
            Ok(()) => {}
            Err(error) if matches!(error.kind(), StorageFull | FileTooLarge | QuotaExceeded) => {
                if self.exit_code.replace(OWN_FAILURE).is_none() {
                    notify(format_args!("cannot write the output: {error}"));
                }
            }
            Err(_) => self.exit_code = Some(NOBODY_READS),
        }
    }
}
