//! Keeps `docs/commands.md` in step with the command table.

use std::fmt::Write;
use std::fs;

use anyhow::{Result, bail};

use super::{Command, Repeat, TOPICS};

const INTRODUCTION: &str = "\
# Commands

<!-- Generated from the command table by `cargo test --workspace --bin wavebreak reference`. -->

These are the commands of [`wavebreak debug`](debugging.md), [the full screen](tui.md) and [an editor's console](editors.md), as
`help` gives them. Any unique abbreviation of a word will do, and so will the short forms in the second column. An empty line
repeats a command that is marked ↵.
";

/// Markdown would take these for its own.
fn escaped(text: &str) -> String {
    let mut all = String::new();
    for character in text.chars() {
        all.extend("\\|*_<`$".contains(character).then_some('\\'));
        all.push(if character == '\n' { ' ' } else { character });
    }
    all
}

fn code(text: &str) -> String {
    format!("`{}`", text.trim().replace('|', "\\|"))
}

fn row(command: &Command) -> String {
    let parent = command.split_name().0;
    let aliases = command.aliases.iter().map(|alias| code(&format!("{parent} {alias}")));
    format!(
        "| {}{} | {} | {} |\n",
        code(&format!("{} {}", command.name, command.usage)),
        if matches!(command.repeat, Repeat::Nothing) { "" } else { " ↵" },
        aliases.collect::<Vec<_>>().join(", "),
        escaped(command.help),
    )
}

fn page() -> Result<String> {
    let mut page = String::from(INTRODUCTION);
    for parts in TOPICS.chunk_by(|a, b| a.0 == b.0) {
        write!(page, "\n## {}\n\n| Command | Also | What it does |\n|---|---|---|\n", parts[0].0)?;
        page.extend(parts.iter().flat_map(|(_, commands)| *commands).map(row));
    }
    Ok(page)
}

#[test]
fn the_reference_is_up_to_date() -> Result<()> {
    let (path, page) = (wavebreak_testbed::checkout().join("docs/commands.md"), page()?);
    if fs::read_to_string(&path).is_ok_and(|old| old.lines().eq(page.lines())) {
        return Ok(());
    }
    fs::write(&path, page)?;
    bail!("{} was out of date, and has been written anew", path.display())
}
