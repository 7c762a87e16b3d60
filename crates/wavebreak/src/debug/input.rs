//! Where commands come from: a file, a terminal, or a pipe.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Read};
use std::path::Path;

use anyhow::{Result, anyhow, bail};
use rustyline::error::ReadlineError;

use super::console::Console;

const PROMPT: &str = "(wavebreak) ";
const MAX_LINE_BYTES: u64 = 64 << 10;

/// The next line, without a byte-order mark. Bytes that are not UTF-8 may be in a comment.
fn read_line(from: &mut impl BufRead) -> Result<Option<String>> {
    let mut bytes = Vec::new();
    if from.take(MAX_LINE_BYTES + 1).read_until(b'\n', &mut bytes)? as u64 > MAX_LINE_BYTES {
        bail!("A line is longer than {MAX_LINE_BYTES} bytes.");
    }
    let line = String::from_utf8_lossy(&bytes);
    Ok((!line.is_empty()).then(|| line.trim_start_matches('\u{feff}').to_owned()))
}

/// Stops at the first command that fails, as gdb does.
pub fn run_file(console: &mut Console, path: &Path) -> Result<()> {
    let name = path.display();
    let mut file = BufReader::new(File::open(path).map_err(|error| anyhow!("{name}: {error}"))?);
    let mut number = 0;
    while console.exit_code.is_none()
        && let Some(line) = read_line(&mut file).map_err(|error| anyhow!("{name}: {error}"))?
    {
        number += 1;
        let result = match console.debugger.interrupter().take() {
            true => Err(wavebreak_debugger::Error::Cancelled.into()),
            false => console.execute(&line),
        };
        result
            .map_err(|error| anyhow!("{name}:{number}: Error in sourced command file:\n{error}"))?;
    }
    Ok(())
}

/// Takes commands from standard input until it ends, or one of them ends the session.
pub fn converse(console: &mut Console) -> Result<()> {
    let config = rustyline::Config::builder().auto_add_history(true).build();
    let editor = io::stdin().is_terminal().then(|| rustyline::DefaultEditor::with_config(config));
    let mut editor = editor.transpose()?;
    while console.exit_code.is_none() {
        let line = match editor.as_mut().map(|editor| editor.readline(PROMPT)) {
            Some(Ok(line)) if line.trim().is_empty() => {
                Some(console.repeat.clone().unwrap_or_default())
            }
            Some(Ok(line)) => Some(line),
            Some(Err(ReadlineError::Eof)) => None,
            Some(Err(ReadlineError::Interrupted)) => {
                console.say("Quit");
                continue;
            }
            Some(Err(error)) => return Err(error.into()),
            None => {
                console.write(PROMPT);
                read_line(&mut io::stdin().lock())?
            }
        };
        let Some(text) = line else {
            console.say("quit");
            break;
        };
        // A Ctrl-C from before this command is not meant for it.
        console.debugger.interrupter().take();
        // Pasted text may hold several commands.
        for line in text.lines() {
            let result = console.execute(line);
            console.report(result);
        }
    }
    Ok(())
}
