//! Where commands come from: the command line, files, stored blocks, and a terminal or pipe.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Read};
use std::path::Path;

use anyhow::{Result, anyhow, bail, ensure};

use super::arguments::Startup;
use super::console::Console;
use super::terminal::Terminal;
use super::{commands, completion};

pub const BLOCK_PROMPT: &str = ">";
const MAX_LINE_BYTES: u64 = 64 << 10;
const MAX_BLOCK_LINES: usize = 100_000;

/// Lines that are being run, of which a command may take some as its block.
struct Script {
    text: Box<dyn BufRead>,
    lines_read: usize,
}

#[derive(Default)]
pub struct Input {
    /// The innermost last.
    scripts: Vec<Script>,
    /// What was given on the command line, or pasted, and has not yet been run.
    ahead: VecDeque<Startup>,
    /// Opened when it is first read from.
    terminal: Option<Terminal>,
}

/// The next line, without a byte-order mark. Bytes that are not UTF-8 may be in a comment.
fn read_line(from: &mut dyn BufRead) -> Result<Option<String>> {
    let mut bytes = Vec::new();
    if from.take(MAX_LINE_BYTES + 1).read_until(b'\n', &mut bytes)? as u64 > MAX_LINE_BYTES {
        bail!("A line is longer than {MAX_LINE_BYTES} bytes.");
    }
    let line = String::from_utf8_lossy(&bytes);
    Ok((!line.is_empty()).then(|| line.trim_start_matches('\u{feff}').to_owned()))
}

impl Script {
    /// A backslash at the end of a line joins the next one to it.
    fn next_line(&mut self) -> Result<Option<String>> {
        let mut whole = String::new();
        while let Some(line) = read_line(&mut self.text)? {
            self.lines_read += 1;
            // Such a file would be one line, and after a `#` a comment.
            let is_one_line = !line.ends_with('\n') && line.trim_end().contains('\r');
            ensure!(!is_one_line, "Its lines end in CR alone. Save it with LF or CRLF.");
            match line.trim_end_matches(['\r', '\n']).strip_suffix('\\') {
                Some(head) if whole.len() as u64 <= MAX_LINE_BYTES => whole += head,
                _ => return Ok(Some(whole + &line)),
            }
        }
        Ok(Some(whole).filter(|whole| !whole.is_empty()))
    }
}

impl Input {
    fn add_lines(&mut self, text: &str) {
        self.ahead.extend(text.lines().map(|line| Startup::Command(line.into())));
    }
}

impl Console {
    /// Keeps what the command line gave for [`Console::run_ahead`].
    pub(super) fn queue(&mut self, startups: Vec<Startup>) {
        for startup in startups {
            match startup {
                Startup::Command(text) => self.input.add_lines(&text),
                file => self.input.ahead.push_back(file),
            }
        }
    }

    /// Runs the commands that wait, and says whether the last of them succeeded.
    pub fn run_ahead(&mut self) -> bool {
        let mut succeeded = true;
        while self.exit_code.is_none()
            && let Some(next) = self.input.ahead.pop_front()
        {
            let result = match next {
                Startup::Command(line) => self.execute(&line),
                Startup::File(path) => self.execute_file(&path),
            };
            succeeded = self.report(result);
        }
        succeeded
    }

    /// Takes commands from standard input until it ends, or one of them ends the session.
    pub fn converse(&mut self) -> Result<()> {
        let mut repeat = String::new();
        while self.exit_code.is_none() {
            let text = match self.ask(&self.prompt()) {
                Ok(Some(text)) => text,
                Ok(None) => {
                    self.say("quit");
                    break;
                }
                Err(error) if error.is::<wavebreak_debugger::Error>() => {
                    self.report(Err(error));
                    continue;
                }
                Err(error) => return Err(error),
            };
            let is_typed = self.input.terminal.is_some() || self.front_end.editor().is_some();
            if text.trim().is_empty() && is_typed {
                self.input.add_lines(&repeat);
            } else {
                repeat = commands::repetition(&self.without_alias(&text)).unwrap_or_default();
                self.input.add_lines(&text);
            }
            // A Ctrl-C from before this command is not meant for it.
            self.debugger.interrupter().take();
            self.run_ahead();
        }
        Ok(())
    }

    fn prompt(&self) -> String {
        let mark = if self.debugger.is_in_past() { "[past] " } else { "" };
        format!("{mark}{}", self.settings.prompt)
    }

    /// Reads from standard input. Text that was pasted may hold several lines.
    fn ask(&mut self, prompt: &str) -> Result<Option<String>> {
        self.meter.rest();
        if let Some(editor) = self.front_end.clone().editor() {
            return editor.read_line(self, prompt);
        }
        if self.input.terminal.is_none() && io::stdin().is_terminal() {
            self.input.terminal = Some(Terminal::open()?);
        }
        match &self.input.terminal {
            Some(terminal) => terminal.read_line(prompt, |line| completion::complete(self, line)),
            None => {
                self.write(prompt);
                read_line(&mut io::stdin().lock())
            }
        }
    }

    /// Stops at the first command that fails, as gdb does.
    pub fn execute_file(&mut self, path: &Path) -> Result<()> {
        let name = path.display();
        let file = File::open(path).map_err(|error| anyhow!("{name}: {error}"))?;
        self.execute_script(Box::new(BufReader::new(file)), |line, error| match line {
            // The innermost file is the one to look at.
            _ if error.is::<ScriptError>() => error,
            Some(line) => {
                ScriptError(format!("{name}:{line}: Error in sourced command file:\n{error}"))
                    .into()
            }
            None => anyhow!("{name}: {error}"),
        })
    }

    /// Stops at the first command that fails.
    pub fn execute_block(&mut self, lines: &[String]) -> Result<()> {
        self.execute_script(Box::new(io::Cursor::new(lines.join("\n"))), |_, error| error)
    }

    /// `explain` is given the number of the line that failed, unless that could not be read.
    fn execute_script(
        &mut self,
        text: Box<dyn BufRead>,
        explain: impl Fn(Option<usize>, anyhow::Error) -> anyhow::Error,
    ) -> Result<()> {
        self.input.scripts.push(Script { text, lines_read: 0 });
        let mut run = || {
            while self.exit_code.is_none()
                && let Some(script) = self.input.scripts.last_mut()
                && let Some(line) = script.next_line().map_err(|error| explain(None, error))?
            {
                let number = script.lines_read;
                let result = self.check_interrupt().and_then(|()| self.execute(&line));
                result.map_err(|error| explain(Some(number), error))?;
            }
            Ok(())
        };
        let result = run();
        self.input.scripts.pop();
        result
    }

    /// The lines up to the `end` of the command that is running, from wherever that came.
    pub fn read_block(&mut self) -> Result<Vec<String>> {
        let (mut lines, mut depth) = (Vec::new(), 0usize);
        while let Some(line) = self.next_block_line()? {
            ensure!(lines.len() < MAX_BLOCK_LINES, "A block has over {MAX_BLOCK_LINES} lines.");
            match depth.checked_add_signed(commands::nesting(&line)) {
                Some(inner) => depth = inner,
                None => return Ok(lines),
            }
            lines.push(line.trim().into());
        }
        bail!("The input ended before \"end\".")
    }

    fn next_block_line(&mut self) -> Result<Option<String>> {
        if let Some(script) = self.input.scripts.last_mut() {
            return script.next_line();
        }
        while self.input.ahead.is_empty() {
            let Some(text) = self.ask(BLOCK_PROMPT)? else { return Ok(None) };
            self.input.add_lines(&text);
        }
        let line = self.input.ahead.pop_front_if(|next| matches!(next, Startup::Command(_)));
        Ok(if let Some(Startup::Command(line)) = line { Some(line) } else { None })
    }
}

/// An error that already names its file and line.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct ScriptError(String);
