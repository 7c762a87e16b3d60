//! What the last word of a command line could become.

use rustyline::completion::FilenameCompleter;

use super::commands::{self, Complete};
use super::console::Console;

#[derive(Default)]
pub struct Completions {
    /// Where in the line the words start.
    pub start: usize,
    pub words: Vec<String>,
    /// Whether a space should follow the word that is chosen.
    pub is_whole: bool,
}

pub fn complete(console: &Console, line: &str) -> Completions {
    let mut found = complete_command(console, line, line.trim_start());
    // The editor writes them to the terminal as they are.
    found.words.retain(|word| !word.contains(char::is_control));
    found.words.sort();
    found.words.dedup();
    found
}

/// `text` is the end of `line`, and starts with a command.
fn complete_command(console: &Console, line: &str, text: &str) -> Completions {
    let last = text.rsplit(char::is_whitespace).next().unwrap_or_default();
    let among = |words: &mut dyn Iterator<Item = &str>| Completions {
        start: line.len() - last.len(),
        words: words.filter(|word| word.starts_with(last)).map(Into::into).collect(),
        is_whole: true,
    };
    let before = text[..text.len() - last.len()].trim_end();
    if before.is_empty() {
        let own = console.definitions.keys().chain(console.aliases.keys()).map(String::as_str);
        return among(&mut commands::words_under("").map(|word| -> &str { word }).chain(own));
    }
    let Ok((command, given)) = commands::find(before) else { return Completions::default() };
    let subcommands = among(&mut commands::words_under(command.name).map(|word| -> &str { word }));
    if given.is_empty() && !subcommands.words.is_empty() {
        return subcommands;
    }
    let arguments = text[before.len() - given.len()..].trim_start();
    let from_debugger = |(start, words): (usize, _)| Completions {
        start: line.len() - arguments.len() + start,
        words,
        is_whole: false,
    };
    let is_condition = arguments.starts_with('*') || arguments.split(' ').any(|word| word == "if");
    match command.completes {
        Complete::Nothing => Completions::default(),
        Complete::Words(words) => among(&mut words.iter().copied()),
        Complete::Place if !is_condition => {
            from_debugger(console.debugger.complete_place(arguments))
        }
        Complete::Place | Complete::Expression => {
            from_debugger(console.debugger.complete_expression(arguments))
        }
        Complete::File => {
            let paths = FilenameCompleter::new().complete_path(line, line.len());
            let (start, paths) = paths.unwrap_or_default();
            let words = paths.into_iter().map(|path| path.replacement).collect();
            Completions { start, words, is_whole: false }
        }
        Complete::Command => {
            // Numbers and flags may come first, as in `thread apply`.
            let mut rest = arguments;
            while let Some((word, after)) = rest.split_once(char::is_whitespace)
                && (word == "all" || !word.starts_with(char::is_alphabetic))
            {
                rest = after;
            }
            complete_command(console, line, rest)
        }
    }
}
