//! Searching memory.

use anyhow::{Context, Result, bail, ensure};

use super::{Command, Complete, expressions, optional_number};
use crate::debug::console::Console;
use crate::debug::render;

/// The most matches that are listed unless the user gives a count.
const DEFAULT_LIMIT: usize = 100_000;

pub const COMMANDS: &[Command] = &[Command::new(
    "find",
    find,
    "Search memory for a sequence of values, up to COUNT times (by default 100000).\n\
     SIZE is b, h, w or g for integers of 1, 2, 4 or 8 bytes. Without it each value has its own\n\
     size, and a string includes its final zero. $_ becomes the last match, $numfound their number.",
)
.usage("[/SIZE] [/COUNT] START, END|+LENGTH, VALUE...")
.completing(Complete::Expression)];

fn find(console: &mut Console, mut text: &str) -> Result<()> {
    let (mut size, mut limit) = (None, DEFAULT_LIMIT);
    while let Some(rest) = text.strip_prefix('/') {
        let (word, rest) = rest.split_at(rest.find([' ', '/']).unwrap_or(rest.len()));
        let (digits, letters): (String, String) = word.chars().partition(char::is_ascii_digit);
        limit = optional_number(&digits)?.unwrap_or(limit);
        for letter in letters.chars() {
            size = Some(1 << "bhwg".find(letter).context("Invalid size granularity.")?);
        }
        text = rest.trim_start();
    }
    let parts = expressions(text);
    let [start, end, values @ ..] = parts.as_slice() else { bail!("Missing search parameters.") };
    let debugger = &mut console.debugger;
    let start = debugger.address_of(start)?;
    let length = match end.strip_prefix('+') {
        Some(length) => {
            debugger.integer_value(length)?.try_into().ok().context("Invalid length.")?
        }
        None => (debugger.address_of(end)?.offset.checked_sub(start.offset))
            .context("Invalid search space, end precedes start.")?
            .saturating_add(1),
    };
    let values = values.iter().map(|value| debugger.bytes_of(value, size));
    let pattern = values.collect::<Result<Vec<_>, _>>()?.concat();
    ensure!(!pattern.is_empty(), "Missing search pattern.");
    let mut found = Vec::new();
    let outcome = debugger.search_memory(start, length, &pattern, limit, &mut found);
    for address in &found {
        console.say(render::label(&console.debugger.label(*address)));
    }
    outcome?;
    console.say(match found.len() {
        0 => "Pattern not found.".into(),
        1 => "1 pattern found.".into(),
        count => format!("{count} patterns found."),
    });
    Ok(())
}
