//! Breakpoints.

use anyhow::{Result, ensure};

use super::{Command, optional, ranges, selects};
use crate::debug::console::Console;
use crate::debug::render;

pub const COMMANDS: &[Command] = &[
    Command::new(
        "break",
        add,
        "Stop at a function or line of GPU code.\n\
         PLACE is FUNCTION, LINE, FILE:LINE or FILE:FUNCTION, and by default the current line.\n\
         CONDITION is tested in each active lane, and the first for which it holds is selected.\n\
         If no code has the place yet, the breakpoint is pending until some that does is loaded.",
    )
    .aliases(&["b", "br"])
    .usage("[PLACE] [if CONDITION]"),
    Command::new("delete", delete, "Delete breakpoints, by default all.")
        .aliases(&["d"])
        .usage("[NUMBER|FIRST-LAST]..."),
    Command::new("info breakpoints", list, "List breakpoints.")
        .aliases(&["b"])
        .usage("[NUMBER|FIRST-LAST]..."),
];

fn add(console: &mut Console, arguments: &str) -> Result<()> {
    let is_keyword = |&at: &usize| {
        let (before, after) =
            (arguments[..at].chars().next_back(), arguments[at + 2..].chars().next());
        before.is_none_or(char::is_whitespace)
            && after.is_none_or(|c| c.is_whitespace() || c == '(')
    };
    let (place, condition) = match arguments.match_indices("if").map(|(at, _)| at).find(is_keyword)
    {
        Some(at) => (&arguments[..at], Some(arguments[at + 2..].trim())),
        None => (arguments, None),
    };
    ensure!(condition != Some(""), "Argument required (boolean expression).");
    let breakpoint = console.debugger.add_breakpoint(optional(place), condition)?;
    console.say(render::new_breakpoint(&breakpoint));
    Ok(())
}

fn delete(console: &mut Console, arguments: &str) -> Result<()> {
    let list = ranges(arguments)?;
    let existing: Vec<_> =
        console.debugger.breakpoints().iter().map(|found| found.number).collect();
    let missing = list.iter().find(|range| !existing.iter().any(|number| range.contains(number)));
    let chosen = existing.iter().filter(|number| selects(&list, **number));
    for number in chosen.chain(missing.map(|range| range.start())) {
        console.debugger.delete_breakpoint(*number)?;
    }
    Ok(())
}

fn list(console: &mut Console, arguments: &str) -> Result<()> {
    let (list, mut breakpoints) = (ranges(arguments)?, console.debugger.breakpoints());
    breakpoints.retain(|breakpoint| selects(&list, breakpoint.number));
    console.say(match (breakpoints.is_empty(), list.is_empty()) {
        (true, true) => "No breakpoints or watchpoints.".into(),
        (true, false) => format!("No breakpoint or watchpoint matching '{arguments}'."),
        (false, _) => render::breakpoint_table(&breakpoints),
    });
    Ok(())
}
