//! Writing the session's output, and the program's memory, to files.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, anyhow, bail, ensure};

use super::settings::{is_on, on_off};
use super::{Command, Complete, path, required, words};
use crate::debug::console::Console;

pub const COMMANDS: &[Command] = &[
    Command::new("dump", dump, "Write the bytes from one address up to another to a file.")
        .usage("[binary] memory FILE START END")
        .completing(Complete::File),
    Command::new("set logging", enable, "Copy the debugger's output to a file.").usage("on|off"),
    Command::new("set logging enabled", enable, "Start or stop logging.").usage("on|off"),
    Command::new("set logging file", choose_file, "Set the file to log to.")
        .usage("FILE")
        .completing(Complete::File),
    Command::new(
        "set logging overwrite",
        |console, value| is_on(value).map(|is_on| console.log.overwrites = is_on),
        "Set whether logging empties its file first.",
    )
    .usage("on|off"),
    Command::new(
        "set logging redirect",
        |console, value| is_on(value).map(|is_on| console.log.redirects = is_on),
        "Set whether output that is logged stays off the screen.",
    )
    .usage("on|off"),
    Command::new("show logging", show, "Show the settings for logging."),
];

pub struct Log {
    path: PathBuf,
    overwrites: bool,
    redirects: bool,
    /// Open while logging is on.
    file: Option<File>,
}

impl Default for Log {
    fn default() -> Self {
        Self { path: "gdb.txt".into(), overwrites: false, redirects: false, file: None }
    }
}

impl Log {
    pub fn is_on(&self) -> bool {
        self.file.is_some()
    }

    /// Says whether the text should stay off the screen. Logging ends if it cannot be written.
    pub fn write(&mut self, text: &str) -> bool {
        if let Some(Err(error)) = self.file.as_mut().map(|file| file.write_all(text.as_bytes())) {
            crate::notify(format_args!("logging to {:?} has ended: {error}", self.path));
            self.file = None;
        }
        self.file.is_some() && self.redirects
    }
}

fn enable(console: &mut Console, value: &str) -> Result<()> {
    let log = &mut console.log;
    let mut options = File::options();
    options.create(true).write(true).append(!log.overwrites).truncate(log.overwrites);
    let file = is_on(value)?.then(|| log.file.take().map_or_else(|| options.open(&log.path), Ok));
    log.file = file.transpose().map_err(|error| anyhow!("{}: {error}", log.path.display()))?;
    Ok(())
}

fn choose_file(console: &mut Console, name: &str) -> Result<()> {
    ensure!(console.log.file.is_none(), "Turn logging off before changing its file.");
    console.log.path = path(required(name, "a file")?);
    Ok(())
}

fn show(console: &mut Console, _: &str) -> Result<()> {
    let Log { path, overwrites, redirects, file } = &console.log;
    let [enabled, overwrite, redirect] = [file.is_some(), *overwrites, *redirects].map(on_off);
    let path = path.display();
    console.say(format!(
        "Logging to \"{path}\" is {enabled}; overwrite is {overwrite}, redirect is {redirect}."
    ));
    Ok(())
}

fn dump(console: &mut Console, arguments: &str) -> Result<()> {
    let (["memory", name, start, end] | ["binary", "memory", name, start, end]) =
        words(arguments)[..]
    else {
        bail!("Usage: dump [binary] memory FILE START END");
    };
    let (start, end) = (console.debugger.address_of(start)?, console.debugger.address_of(end)?);
    ensure!(
        start.space == end.space && start.offset <= end.offset,
        "Invalid memory address range."
    );
    // The file is left alone unless all of the memory can be read.
    let bytes = console.debugger.read_whole(start, (end.offset - start.offset) as usize)?;
    wavebreak_output::write(&path(name), &[&bytes]).map_err(|error| anyhow!("{name}: {error}"))
}
