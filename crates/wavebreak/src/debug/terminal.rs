//! Line editing, with history and completion.
//!
//! The editor has a thread of its own. That way it can ask for completions in the middle of a line
//! while the debugger stays with the console.

use std::fs;
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, Sender, channel};

use anyhow::Result;
use etcetera::BaseStrategy;
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::{CompletionType, Config, Context, Editor};

use super::completion::Completions;

pub const HISTORY_LINES: usize = 2000;

enum FromEditor {
    Line(Result<String, ReadlineError>),
    /// The text before the cursor, and where to send its completions.
    Complete(String, Sender<Completions>),
}

pub struct Terminal {
    prompts: Sender<String>,
    from_editor: Receiver<FromEditor>,
}

impl Terminal {
    pub fn open() -> Result<Self> {
        let config = Config::builder()
            .auto_add_history(true)
            .max_history_size(HISTORY_LINES)?
            .completion_type(CompletionType::List)
            .build();
        let ((prompts, wanted), (to_console, from_editor)) = (channel::<String>(), channel());
        let mut editor = Editor::<_, FileHistory>::with_config(config)?;
        editor.set_helper(Some(Helper(to_console.clone())));
        let edit = move || {
            // Without a history file the session still has its own history.
            let history = history_file();
            let _ = history.as_ref().map(|path| editor.load_history(path));
            for prompt in wanted {
                let line = editor.readline(&prompt);
                let _ = history.as_ref().map(|path| editor.append_history(path));
                let _ = to_console.send(FromEditor::Line(line));
            }
        };
        std::thread::Builder::new().name("editor".into()).spawn(edit)?;
        Ok(Self { prompts, from_editor })
    }

    /// None at the end of input.
    pub fn read_line(
        &self,
        prompt: &str,
        complete: impl Fn(&str) -> Completions,
    ) -> Result<Option<String>> {
        self.prompts.send(prompt.into())?;
        loop {
            match self.from_editor.recv()? {
                FromEditor::Complete(text, answer) => answer.send(complete(&text))?,
                FromEditor::Line(Err(ReadlineError::Eof)) => return Ok(None),
                FromEditor::Line(Err(ReadlineError::Interrupted)) => {
                    return Err(wavebreak_debugger::Error::Cancelled.into());
                }
                FromEditor::Line(line) => return Ok(Some(line?)),
            }
        }
    }
}

pub fn history_file() -> Option<PathBuf> {
    let folder = etcetera::choose_base_strategy().ok()?.state_dir()?.join("wavebreak");
    fs::create_dir_all(&folder).ok()?;
    Some(folder.join("history"))
}

struct Helper(Sender<FromEditor>);

impl Completer for Helper {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        cursor: usize,
        _: &Context,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let (answer, answered) = channel();
        let _ = self.0.send(FromEditor::Complete(line[..cursor].into(), answer));
        let Completions { start, mut words, is_whole } = answered.recv().unwrap_or_default();
        if let ([only], true) = (words.as_mut_slice(), is_whole) {
            only.push(' ');
        }
        Ok((start, words))
    }
}

impl rustyline::Helper for Helper {}
impl rustyline::highlight::Highlighter for Helper {}
impl rustyline::validate::Validator for Helper {}
impl rustyline::hint::Hinter for Helper {
    type Hint = String;
}
