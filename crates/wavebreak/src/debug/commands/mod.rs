//! The command table. Each file here is a topic, which lists its commands beside their handlers.

mod breakpoints;
mod data;
mod running;
mod source;
mod stack;
mod support;
mod threads;

use std::str::FromStr;

use anyhow::{Result, anyhow, bail, ensure};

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
    /// Whether an empty line runs it again, without arguments.
    pub repeats: bool,
    pub run: fn(&mut Console, &str) -> Result<()>,
}

impl Command {
    const fn new(
        name: &'static str,
        run: fn(&mut Console, &str) -> Result<()>,
        help: &'static str,
    ) -> Self {
        Self { name, aliases: &[], usage: "", help, repeats: false, run }
    }

    const fn aliases(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    const fn usage(self, usage: &'static str) -> Self {
        Self { usage, ..self }
    }

    const fn repeating(self) -> Self {
        Self { repeats: true, ..self }
    }

    /// The name of the command that it is a subcommand of, and its own word.
    fn split_name(&self) -> (&'static str, &'static str) {
        self.name.rsplit_once(' ').unwrap_or(("", self.name))
    }
}

const TOPICS: [(&str, &[Command]); 7] = [
    ("Running", running::COMMANDS),
    ("Breakpoints", breakpoints::COMMANDS),
    ("Waves and lanes", threads::COMMANDS),
    ("The stack", stack::COMMANDS),
    ("Data", data::COMMANDS),
    ("Source", source::COMMANDS),
    ("The debugger", support::COMMANDS),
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
        (command, rest) = find_word(command.name, rest)?;
    }
    ensure!(
        rest.is_empty() || !command.usage.is_empty(),
        "\"{}\" takes no arguments.",
        command.name
    );
    Ok((command, rest))
}

fn find_word<'a>(parent: &str, text: &'a str) -> Result<(&'static Command, &'a str)> {
    let end =
        text.find(|c: char| !c.is_alphanumeric() && c != '-' && c != '_').filter(|end| *end > 0);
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

/// An argument that may be left out.
fn optional(text: &str) -> Option<&str> {
    Some(text.trim()).filter(|text| !text.is_empty())
}

fn number<T: FromStr>(text: &str) -> Result<T> {
    text.parse().map_err(|_| anyhow!("Invalid number \"{text}\"."))
}

fn optional_number<T: FromStr>(text: &str) -> Result<Option<T>> {
    optional(text).map(number).transpose()
}

/// A list such as `1 3-5`, as its ranges.
fn ranges(text: &str) -> Result<Vec<std::ops::RangeInclusive<u32>>> {
    let range = |word: &str| {
        let (first, last) =
            word.split_once('-').filter(|(first, _)| !first.is_empty()).unwrap_or((word, word));
        let range = number(first)?..=number(last)?;
        ensure!(!range.is_empty(), "Inverted range \"{word}\".");
        Ok(range)
    };
    text.split_whitespace().map(range).collect()
}

/// Whether a list from [`ranges`] selects a number. An empty list selects all.
fn selects(list: &[std::ops::RangeInclusive<u32>], number: u32) -> bool {
    list.is_empty() || list.iter().any(|range| range.contains(&number))
}
