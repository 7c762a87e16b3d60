//! GPUs, their queues and dispatches, and the code that is loaded.

use anyhow::Result;
use wavebreak_debugger::data::Listed;

use super::{Command, flags, pattern, ranges, required, selects, support};
use crate::debug::console::Console;
use crate::debug::render;

pub const COMMANDS: &[Command] = &[
    Command::new("info agents", agents, "List the GPUs.").usage("[NUMBER|FIRST-LAST]..."),
    Command::new("info queues", queues, "List the program's queues.")
        .usage("[NUMBER|FIRST-LAST]..."),
    Command::new(
        "info dispatches",
        dispatches,
        "List the launches of kernels that are running.\n\
         -full adds their memory and addresses, and -launch the host stack that launched each.",
    )
    .usage("[-full] [-launch] [NUMBER|FIRST-LAST]..."),
    Command::new("info sharedlibrary", libraries, "List the libraries and code objects loaded.")
        .usage("[REGEX]"),
    Command::new("queue", |console, _| support::help(console, "queue"), "Commands about queues."),
    Command::new("queue find", find_queue, "Find queues by their target id.").usage("REGEX"),
    Command::new(
        "dispatch",
        |console, _| support::help(console, "dispatch"),
        "Commands about dispatches.",
    ),
    Command::new("dispatch find", find_dispatch, "Find dispatches by their target id or kernel.")
        .usage("REGEX"),
];

/// Keeps the rows that a list of numbers names. If there are none, it says so and gives false.
fn choose<T>(
    console: &mut Console,
    rows: &mut Vec<Listed<T>>,
    (kind, list): (&str, &str),
    number: fn(&T) -> u64,
) -> Result<bool> {
    let wanted = ranges(list)?;
    rows.retain(|row| selects(&wanted, number(&row.item).try_into().unwrap_or(u32::MAX)));
    match (rows.is_empty(), list) {
        (true, "") => console.say(format_args!("No {kind} are currently active.")),
        (true, _) => console.say(format_args!("No active {kind} match '{list}'.")),
        (false, _) => {}
    }
    Ok(!rows.is_empty())
}

fn agents(console: &mut Console, list: &str) -> Result<()> {
    let mut rows = console.debugger.agents();
    if choose(console, &mut rows, ("agents", list), |agent| agent.number)? {
        console.say(render::agent_table(&rows));
    }
    Ok(())
}

fn queues(console: &mut Console, list: &str) -> Result<()> {
    let mut rows = console.debugger.queues();
    if choose(console, &mut rows, ("queues", list), |queue| queue.number)? {
        console.say(render::queue_table(&rows));
    }
    Ok(())
}

fn dispatches(console: &mut Console, arguments: &str) -> Result<()> {
    let ([is_full, shows_launch], list) = flags(arguments, ["-full", "-launch"]);
    let mut rows = console.debugger.dispatches();
    if choose(console, &mut rows, ("dispatches", list), |info| info.dispatch.number)? {
        console.say(render::dispatch_table(&rows, is_full));
    }
    for dispatch in rows.iter().map(|row| &row.item.dispatch).filter(|_| shows_launch) {
        let calls = console.debugger.launch_stack(dispatch);
        console.say(match (dispatch.number, calls.is_empty()) {
            (number, true) => format!("\nDispatch {number} was launched from an unknown place."),
            (number, false) => {
                format!("\nDispatch {number} was launched from:\n{}", render::calls(&calls))
            }
        });
    }
    Ok(())
}

fn libraries(console: &mut Console, filter: &str) -> Result<()> {
    let (wanted, mut libraries) = (pattern(filter)?, console.debugger.libraries());
    libraries.retain(|library| wanted.is_match(&library.name));
    console.say(match (libraries.is_empty(), filter) {
        (true, "") => "No shared libraries loaded at this time.".into(),
        (true, _) => "No shared libraries matched.".into(),
        (false, _) => render::library_table(&libraries),
    });
    Ok(())
}

/// Prints each description that matches: whose it is, of what, and its text.
pub(super) fn find(
    console: &mut Console,
    (kind, filter): (&str, &str),
    descriptions: impl IntoIterator<Item = (String, &'static str, String)>,
) -> Result<()> {
    let (wanted, mut has_found) = (pattern(required(filter, "a regular expression")?)?, false);
    for (owner, aspect, text) in descriptions.into_iter().filter(|found| wanted.is_match(&found.2))
    {
        console.say(format_args!("{owner} has {aspect} '{text}'"));
        has_found = true;
    }
    if !has_found {
        console.say(format_args!("No {kind} match '{filter}'"));
    }
    Ok(())
}

fn find_queue(console: &mut Console, filter: &str) -> Result<()> {
    let descriptions = console.debugger.queues().into_iter().map(|Listed { item, .. }| {
        (format!("Queue {}", item.number), "target id", render::queue_id(&item))
    });
    find(console, ("queues", filter), descriptions)
}

fn find_dispatch(console: &mut Console, filter: &str) -> Result<()> {
    let descriptions =
        console.debugger.dispatches().into_iter().flat_map(|Listed { item, .. }| {
            let owner = format!("Dispatch {}", item.dispatch.number);
            let id = (owner.clone(), "target id", render::dispatch_id(&item));
            std::iter::once(id).chain(item.kernel.map(|name| (owner, "kernel function", name)))
        });
    find(console, ("dispatches", filter), descriptions)
}
