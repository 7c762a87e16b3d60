//! The command table. Each file here is a topic, which lists its commands beside their handlers.

mod apply;
mod arguments;
pub mod attach;
mod breakpoints;
pub mod cores;
mod data;
mod devices;
mod display;
mod files;
mod history;
mod machine;
mod pictures;
mod program;
#[cfg(test)]
mod reference;
mod running;
mod scripts;
mod search;
mod settings;
mod signals;
mod source;
mod stack;
mod support;
mod threads;

use anyhow::{Result, bail, ensure};

use self::arguments::{
    expressions, flags, number, optional, optional_number, path, pattern, ranges, required,
    selects, split_at_comma, words,
};
pub use self::display::{Displays, show_all as show_displays};
pub use self::files::Log;
pub use self::machine::Examining;
pub use self::scripts::Definition;
pub use self::settings::Settings;
use super::console::Console;

pub struct Command {
    /// Several words for a subcommand, such as `info threads`.
    pub name: &'static str,
    /// For the last word. They win over other commands that they abbreviate.
    aliases: &'static [&'static str],
    /// What may follow the name.
    usage: &'static str,
    /// A line that says what it does, and perhaps more.
    help: &'static str,
    repeat: Repeat,
    pub completes: Complete,
    /// Whether spaces at the end of its arguments matter.
    is_untrimmed: bool,
    run: fn(&mut Console, &str) -> Result<()>,
}

/// What an empty line after a command does.
#[derive(Clone, Copy)]
enum Repeat {
    Nothing,
    WholeLine,
    WithoutArguments,
}

/// What a command's arguments are completed as.
#[derive(Clone, Copy)]
pub enum Complete {
    Nothing,
    Words(&'static [&'static str]),
    Expression,
    Place,
    File,
    Command,
}

impl Command {
    const fn new(
        name: &'static str,
        run: fn(&mut Console, &str) -> Result<()>,
        help: &'static str,
    ) -> Self {
        let (repeat, completes) = (Repeat::Nothing, Complete::Nothing);
        Self { name, aliases: &[], usage: "", help, repeat, completes, is_untrimmed: false, run }
    }

    const fn aliases(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    const fn usage(self, usage: &'static str) -> Self {
        Self { usage, ..self }
    }

    const fn repeating(self) -> Self {
        Self { repeat: Repeat::WholeLine, ..self }
    }

    const fn continuing(self) -> Self {
        Self { repeat: Repeat::WithoutArguments, ..self }
    }

    const fn completing(self, completes: Complete) -> Self {
        Self { completes, ..self }
    }

    const fn untrimmed(self) -> Self {
        Self { is_untrimmed: true, ..self }
    }

    pub fn invoke(&self, console: &mut Console, arguments: &str) -> Result<()> {
        let is_allowed = arguments.is_empty() || !self.usage.is_empty();
        ensure!(is_allowed, "\"{}\" takes no arguments.", self.name);
        (self.run)(console, if self.is_untrimmed { arguments } else { arguments.trim_end() })
    }

    /// The name of the command that it is a subcommand of, and its own word.
    fn split_name(&self) -> (&'static str, &'static str) {
        self.name.rsplit_once(' ').unwrap_or(("", self.name))
    }
}

static TOPICS: &[(&str, &[Command])] = &[
    ("Starting", program::COMMANDS),
    ("Starting", attach::COMMANDS),
    ("Running", running::COMMANDS),
    ("Running", signals::COMMANDS),
    ("Going back", history::COMMANDS),
    ("Core files", cores::COMMANDS),
    ("Breakpoints", breakpoints::COMMANDS),
    ("Waves and lanes", threads::COMMANDS),
    ("Waves and lanes", apply::COMMANDS),
    ("GPUs", devices::COMMANDS),
    ("The stack", stack::COMMANDS),
    ("Data", data::COMMANDS),
    ("Data", display::COMMANDS),
    ("Memory and registers", machine::COMMANDS),
    ("Memory and registers", search::COMMANDS),
    ("Pictures", pictures::COMMANDS),
    ("Source", source::COMMANDS),
    ("Scripts", scripts::COMMANDS),
    ("Scripts", files::COMMANDS),
    ("The debugger", support::COMMANDS),
    ("The debugger", settings::COMMANDS),
];

fn subcommands_of(parent: &str) -> impl Iterator<Item = &'static Command> + Clone {
    TOPICS
        .iter()
        .flat_map(|(_, commands)| *commands)
        .filter(move |command| command.split_name().0 == parent)
}

/// The command that a line starts with, and its arguments. Any unique prefix of a word will do.
pub fn find(line: &str) -> Result<(&'static Command, &str)> {
    let (mut command, mut rest) = find_word("", line)?;
    while !rest.is_empty() && subcommands_of(command.name).next().is_some() {
        match find_word(command.name, rest) {
            Ok(_) if command.name == "set" && is_assignment(rest) => break,
            Ok(found) => (command, rest) = found,
            Err(_) if !command.usage.is_empty() => break,
            Err(error) => return Err(error),
        }
    }
    Ok((command, rest))
}

/// Whether a text starts with a variable, as `width = 1` and `p.x = 1` do but `cwd ./here` does not.
fn is_assignment(text: &str) -> bool {
    let after_name = text.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
    after_name.starts_with(['[', '.']) || after_name.trim_start().starts_with('=')
}

/// The words that may follow a command's name, or start a line if that is empty.
pub fn words_under(parent: &str) -> impl Iterator<Item = &'static str> {
    subcommands_of(parent).map(|command| command.split_name().1)
}

/// What an empty line stands for after this one.
pub fn repetition(line: &str) -> Option<String> {
    let (command, arguments) = find(line.trim()).ok().filter(|_| !line.trim().contains('\n'))?;
    match command.repeat {
        Repeat::Nothing => None,
        Repeat::WithoutArguments if arguments != "-" => Some(command.name.into()),
        _ => Some(line.into()),
    }
}

/// 1 for a line that opens a block, -1 for one that ends it.
pub fn nesting(line: &str) -> isize {
    let opens = |name| ["if", "while", "define", "document", "commands"].contains(&name);
    match line.trim() {
        "end" => -1,
        line => find(line).is_ok_and(|(command, _)| opens(command.name)).into(),
    }
}

fn find_word<'a>(parent: &str, text: &'a str) -> Result<(&'static Command, &'a str)> {
    let end = match text.find(|c: char| !c.is_alphanumeric() && c != '-' && c != '_') {
        Some(0) if text.starts_with(['!', '|']) => Some(1),
        end => end.filter(|end| *end > 0),
    };
    let (word, rest) = text.split_at(end.unwrap_or(text.len()));
    let mut known = subcommands_of(parent);
    let abbreviated: Vec<_> =
        known.clone().filter(|found| found.split_name().1.starts_with(word)).collect();
    let exact = known.find(|found| found.split_name().1 == word || found.aliases.contains(&word));
    let kind = format!("{parent} command");
    match (exact.as_ref(), abbreviated.as_slice()) {
        (Some(command), _) | (None, [command]) => Ok((command, rest.trim_start())),
        (None, []) => {
            bail!(
                "Undefined {}: \"{word}\".  Try \"{}\".",
                kind.trim(),
                format!("help {parent}").trim()
            )
        }
        (None, _) => {
            let mut names: Vec<_> = abbreviated.iter().map(|found| found.split_name().1).collect();
            names.sort();
            bail!("Ambiguous {} \"{word}\": {}.", kind.trim(), names.join(", "))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_name_and_alias_finds_its_own_command() {
        for command in TOPICS.iter().flat_map(|(_, commands)| *commands) {
            let (parent, own) = command.split_name();
            for word in command.aliases.iter().chain([&own]) {
                let line = format!("{parent} {word}");
                let found = find(line.trim()).map(|(found, _)| std::ptr::from_ref(found));
                assert_eq!(found.ok(), Some(std::ptr::from_ref(command)), "{line}");
            }
        }
    }
}
