//! Setting breakpoints, catchpoints and watchpoints, and changing them.

use anyhow::{Context, Result, bail, ensure};
use wavebreak_debugger::Error;
use wavebreak_debugger::data::{
    BreakpointChange, BreakpointInfo, BreakpointKind, BreakpointRequest, Disposition, WatchKind,
};

use super::threads::{number_list, ordinal};
use super::{Command, Complete, number, optional, pattern, required, selects};
use crate::debug::console::Console;
use crate::debug::render;

const PLACE: &str = "[PLACE] [thread N] [launch N] [if CONDITION]";
const KERNEL: &str = "[KERNEL] [launch N] [if CONDITION]";
const EXPRESSION: &str = "[-l] EXPRESSION [thread N] [launch N] [if CONDITION]";
const LIMITS: &str = "[thread N] [launch N] [if CONDITION]";
const NUMBERS: &str = "[NUMBER|FIRST-LAST]...";

pub const COMMANDS: &[Command] = &[
    Command::new(
        "break",
        |console, text| add(console, of_kind(BreakpointKind::Stop), text),
        "Stop at a function, line or address.\n\
         PLACE is FUNCTION, LINE, FILE:LINE, FILE:FUNCTION, +LINES, -LINES or *ADDRESS,\n\
         by default the current line.\n\
         CONDITION is tested in each active lane, and the first for which it holds is selected.\n\
         With \"launch N\" it stops only in a kernel's Nth launch, and costs nothing before that.\n\
         If no code has the place yet, the breakpoint is pending until some that does is loaded.",
    )
    .aliases(&["b", "br"])
    .usage(PLACE).completing(Complete::Place),
    Command::new(
        "tbreak",
        |console, text| add_temporary(console, BreakpointKind::Stop, text),
        "Like break, but deleted at its first stop.",
    )
    .usage(PLACE).completing(Complete::Place),
    Command::new("rbreak", break_on_matches, "Stop at each function with debug information whose name matches.")
        .usage("[FILE:]REGEX"),
    Command::new("dprintf", dprintf, "Print at a place, once for each active lane, and go on.")
        .usage("PLACE, \"FORMAT\", EXPRESSION..."),
    Command::new("catch", needs_event, "Stop at an event."),
    Command::new(
        "catch dispatch",
        |console, text| add(console, of_kind(BreakpointKind::Dispatch), text),
        "Stop once in each launch of a kernel, by default any, where its body begins.",
    )
    .usage(KERNEL).completing(Complete::Place),
    Command::new(
        "catch finding",
        |console, text| catch_finding(console, false, text),
        "Run the checkers of `wavebreak check`, and stop at each new finding, by default of any kind.\n\
         The kinds are out-of-bounds, use-after-free, uninitialized, race and barrier-divergence.",
    )
    .usage("[KIND...]"),
    Command::new(
        "catch nan",
        |console, text| catch_nan(console, false, text),
        "Stop before a GPU instruction that makes a NaN or an infinity from finite operands.",
    )
    .usage(LIMITS),
    Command::new(
        "catch throw",
        |console, _| add(console, BreakpointRequest::default(), "__cxa_throw"),
        "Stop when host code throws a C++ exception.",
    ),
    Command::new(
        "catch catch",
        |console, _| add(console, BreakpointRequest::default(), "__cxa_begin_catch"),
        "Stop when host code catches a C++ exception.",
    ),
    Command::new("tcatch", needs_event, "Like catch, but deleted at its first stop."),
    Command::new(
        "tcatch dispatch",
        |console, text| add_temporary(console, BreakpointKind::Dispatch, text),
        "Stop in the next launch of a kernel.",
    )
    .usage(KERNEL).completing(Complete::Place),
    Command::new(
        "tcatch finding",
        |console, text| catch_finding(console, true, text),
        "Run the checkers until their first finding.",
    )
    .usage("[KIND...]"),
    Command::new(
        "tcatch nan",
        |console, text| catch_nan(console, true, text),
        "Stop before the next GPU instruction that makes a NaN or an infinity from finite operands.",
    )
    .usage(LIMITS),
    Command::new(
        "watch",
        |console, text| watch(console, WatchKind::Change, text),
        "Stop when a value changes, whichever wave, host thread or copy changes it.\n\
         An expression with local variables is the selected lane's, and goes when their frame does.\n\
         With -l, watch the memory that it names now, for as long as that exists.",
    )
    .usage(EXPRESSION).completing(Complete::Expression),
    Command::new(
        "rwatch",
        |console, text| watch(console, WatchKind::Read, text),
        "Stop when a value is read.",
    )
    .usage(EXPRESSION).completing(Complete::Expression),
    Command::new(
        "awatch",
        |console, text| watch(console, WatchKind::Access, text),
        "Stop when a value is read or written.",
    )
    .usage(EXPRESSION).completing(Complete::Expression),
    Command::new("condition", condition, "Give a breakpoint a condition, or take it away.")
        .usage("NUMBER [CONDITION]"),
    Command::new("ignore", ignore, "Pass so many hits of a breakpoint. Each wave counts as one.")
        .usage("NUMBER COUNT"),
    Command::new(
        "commands",
        commands,
        "Give breakpoints, by default the newest, the lines up to \"end\" to run at each stop.\n\
         If the first is \"silent\", the stop is not announced. One that resumes the program is the last.",
    )
    .usage(NUMBERS),
    Command::new(
        "enable",
        enable,
        "Enable breakpoints, by default all, or single locations such as 1.2.\n\
         After \"once\" or \"delete\", their next stop disables or deletes them.",
    )
    .aliases(&["en"])
    .usage("[once|delete|display] [NUMBER|FIRST-LAST]..."),
    Command::new("disable", disable, "Disable breakpoints, by default all, or single locations such as 1.2.")
        .aliases(&["dis", "disa"])
        .usage("[display] [NUMBER|FIRST-LAST]..."),
    Command::new("delete", delete, "Delete breakpoints, by default all.")
        .aliases(&["d"])
        .usage("[display] [NUMBER|FIRST-LAST]..."),
    Command::new("clear", clear, "Delete the breakpoints at a place, by default the current line.")
        .aliases(&["cl"])
        .usage("[PLACE]").completing(Complete::Place),
    Command::new("info breakpoints", list, "List breakpoints, catchpoints and watchpoints.")
        .aliases(&["b"])
        .usage(NUMBERS),
    Command::new("info watchpoints", list_watchpoints, "List watchpoints.").usage(NUMBERS),
];

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim()))
}

fn of_kind(kind: BreakpointKind) -> BreakpointRequest {
    BreakpointRequest { kind, ..Default::default() }
}

/// The text is `SUBJECT [thread N] [launch N] [if CONDITION]`.
fn add(console: &mut Console, mut request: BreakpointRequest, text: &str) -> Result<()> {
    let is_keyword = |&at: &usize| {
        let (before, after) = (text[..at].chars().next_back(), text[at + 2..].chars().next());
        before.is_none_or(char::is_whitespace)
            && after.is_none_or(|c| c.is_whitespace() || c == '(')
    };
    let mut subject = text;
    if let Some(at) = text.match_indices("if").map(|(at, _)| at).find(is_keyword) {
        let condition = take_limits(console, &mut request, &text[at + 2..])?;
        ensure!(!condition.is_empty(), "Argument required (boolean expression).");
        (subject, request.condition) = (&text[..at], Some(condition.into()));
    }
    request.place = optional(take_limits(console, &mut request, subject)?).map(Into::into);
    request.must_resolve = !console.settings.allows_pending;
    let breakpoint = console.debugger.add_breakpoint(&request)?;
    console.say(render::new_breakpoint(&breakpoint));
    Ok(())
}

/// Takes `thread N` and `launch N` off the end of a text.
fn take_limits<'a>(
    console: &mut Console,
    request: &mut BreakpointRequest,
    text: &'a str,
) -> Result<&'a str> {
    let last_word = |text: &'a str| {
        let text = text.trim();
        text.rsplit_once(char::is_whitespace).unwrap_or(("", text))
    };
    let (head, value) = last_word(text);
    let (rest, keyword) = last_word(head);
    match keyword {
        "thread" if request.thread.is_none() => request.thread = Some(ordinal(console, value)?),
        "launch" if request.launch.is_none() => {
            request.launch = Some(ordinal(console, value)?.into())
        }
        _ => return Ok(text.trim()),
    }
    ensure!(request.launch != Some(0), "Launches are counted from 1.");
    take_limits(console, request, rest)
}

fn add_temporary(console: &mut Console, kind: BreakpointKind, text: &str) -> Result<()> {
    add(console, BreakpointRequest { is_temporary: true, ..of_kind(kind) }, text)
}

fn catch_finding(console: &mut Console, is_temporary: bool, text: &str) -> Result<()> {
    let checks = |known: BreakpointInfo| known.kind == BreakpointKind::Finding && known.is_enabled;
    let was_checking = console.debugger.breakpoints().into_iter().any(checks);
    add(console, BreakpointRequest { is_temporary, ..of_kind(BreakpointKind::Finding) }, text)?;
    if console.debugger.pid().is_some() && !was_checking {
        console.say(
            "Checking starts with the next launch, and takes the memory allocated so far as written.\n\
             To check everything, \"run\" again.",
        );
    }
    Ok(())
}

fn catch_nan(console: &mut Console, is_temporary: bool, text: &str) -> Result<()> {
    let word = text.split([' ', '\t', '(']).next().unwrap_or_default();
    ensure!(["", "thread", "launch", "if"].contains(&word), "Junk at end of arguments.");
    add(console, BreakpointRequest { is_temporary, ..of_kind(BreakpointKind::NonFinite) }, text)
}

fn break_on_matches(console: &mut Console, text: &str) -> Result<()> {
    let in_file = text.split_once(':').filter(|(_, rest)| !rest.starts_with(':'));
    let (file, filter) = in_file.unwrap_or(("", required(text, "a regular expression")?));
    let wanted = pattern(filter.trim())?;
    let added = console.debugger.break_on_functions(file.trim(), &|name| wanted.is_match(name))?;
    ensure!(!added.is_empty(), "No function matches \"{text}\".");
    added.iter().for_each(|breakpoint| console.say(render::new_breakpoint(breakpoint)));
    Ok(())
}

fn needs_event(_: &mut Console, _: &str) -> Result<()> {
    bail!("Catch requires an event name.")
}

fn dprintf(console: &mut Console, text: &str) -> Result<()> {
    let is_before_format = |&at: &usize| text[at + 1..].trim_start().starts_with('"');
    let comma = text.match_indices(',').map(|(at, _)| at).find(is_before_format);
    let (place, format) = text.split_at(comma.context("Format string required")?);
    add(console, of_kind(BreakpointKind::Print(format[1..].trim().into())), place)
}

fn watch(console: &mut Console, kind: WatchKind, text: &str) -> Result<()> {
    let (fixes_location, text) = match first_word(text) {
        ("-l" | "-location", rest) => (true, rest),
        _ => (false, text),
    };
    add(console, BreakpointRequest { fixes_location, ..of_kind(BreakpointKind::Watch(kind)) }, text)
}

fn breakpoint_number(console: &mut Console, word: &str) -> Result<u32> {
    ordinal(console, optional(word).context("Argument required (a breakpoint number).")?)
}

fn condition(console: &mut Console, text: &str) -> Result<()> {
    let (word, condition) = first_word(text);
    let change = BreakpointChange::Condition(optional(condition).map(Into::into));
    let number = breakpoint_number(console, word)?;
    console.debugger.change_breakpoint(number, change)?;
    if condition.is_empty() {
        console.say(format_args!("Breakpoint {number} now unconditional."));
    }
    Ok(())
}

fn ignore(console: &mut Console, text: &str) -> Result<()> {
    let (word, count) = first_word(text);
    let breakpoint = breakpoint_number(console, word)?;
    let count = optional(count).context("Second argument (specified ignore-count) is missing.")?;
    let promise = set_ignore_count(console, breakpoint, number(count)?)?;
    console.say(promise);
    Ok(())
}

/// Gives what to tell the user.
pub(super) fn set_ignore_count(console: &mut Console, number: u32, count: u64) -> Result<String> {
    console.debugger.change_breakpoint(number, BreakpointChange::Ignore(count))?;
    Ok(match count {
        0 => format!("Will stop next time breakpoint {number} is reached."),
        1 => format!("Will ignore next crossing of breakpoint {number}."),
        _ => format!("Will ignore next {count} crossings of breakpoint {number}."),
    })
}

/// Acts on the breakpoints in a list, and then fails if part of the list named none.
fn for_each(
    console: &mut Console,
    list: &str,
    act: impl Fn(&mut Console, u32) -> Result<(), Error>,
) -> Result<()> {
    let list = number_list(console, list)?;
    let existing: Vec<_> =
        console.debugger.breakpoints().iter().map(|found| found.number).collect();
    let missing = list.iter().find(|range| !existing.iter().any(|number| range.contains(number)));
    let chosen = existing.iter().filter(|number| selects(&list, **number));
    Ok(chosen.chain(missing.map(|range| range.start())).try_for_each(|n| act(console, *n))?)
}

fn change(console: &mut Console, list: &str, change: impl Fn() -> BreakpointChange) -> Result<()> {
    for_each(console, list, |console, number| console.debugger.change_breakpoint(number, change()))
}

fn commands(console: &mut Console, list: &str) -> Result<()> {
    let lines = console.read_block()?;
    let newest = console.debugger.breakpoints().pop().context("No breakpoints specified.")?;
    let list = optional(list).map_or(newest.number.to_string(), Into::into);
    change(console, &list, || BreakpointChange::Commands(lines.clone()))
}

fn enable(console: &mut Console, text: &str) -> Result<()> {
    let (disposition, list) = match first_word(text) {
        ("display", list) => return super::display::set_enabled(console, list, true),
        ("once", list) => (Disposition::Disable, list),
        ("delete", list) => (Disposition::Delete, list),
        _ => return switch(console, text, true),
    };
    change(console, list, || BreakpointChange::Enable(Some(disposition)))
}

/// Turns breakpoints on or off, or just some of their locations, as in `1.2` and `1.2-4`.
fn switch(console: &mut Console, list: &str, is_enabled: bool) -> Result<()> {
    let (locations, whole): (Vec<_>, Vec<_>) =
        list.split_whitespace().partition(|word| word.contains('.'));
    for (owner, numbers) in locations.iter().filter_map(|word| word.split_once('.')) {
        let owner = breakpoint_number(console, owner)?;
        for number in
            number_list(console, required(numbers, "a location's number")?)?.into_iter().flatten()
        {
            let change = BreakpointChange::Location { number, is_enabled };
            console.debugger.change_breakpoint(owner, change)?;
        }
    }
    if whole.is_empty() && !locations.is_empty() {
        return Ok(());
    }
    change(console, &whole.join(" "), || match is_enabled {
        true => BreakpointChange::Enable(None),
        false => BreakpointChange::Disable,
    })
}

fn disable(console: &mut Console, text: &str) -> Result<()> {
    match first_word(text) {
        ("display", list) => super::display::set_enabled(console, list, false),
        _ => switch(console, text, false),
    }
}

fn delete(console: &mut Console, text: &str) -> Result<()> {
    match first_word(text) {
        ("display", list) => super::display::remove(console, list),
        _ => for_each(console, text, |console, number| console.debugger.delete_breakpoint(number)),
    }
}

fn clear(console: &mut Console, place: &str) -> Result<()> {
    let numbers = console.debugger.clear_breakpoints(optional(place))?;
    let list: String = numbers.iter().map(|number| format!(" {number}")).collect();
    console
        .say(format_args!("Deleted breakpoint{}{list}", if numbers.len() > 1 { "s" } else { "" }));
    Ok(())
}

fn list(console: &mut Console, list: &str) -> Result<()> {
    let all = console.debugger.breakpoints();
    show(console, all, list, ["breakpoints or watchpoints", "breakpoint or watchpoint"])
}

fn list_watchpoints(console: &mut Console, list: &str) -> Result<()> {
    let mut all = console.debugger.breakpoints();
    all.retain(|breakpoint| matches!(breakpoint.kind, BreakpointKind::Watch(_)));
    show(console, all, list, ["watchpoints", "watchpoint"])
}

fn show(
    console: &mut Console,
    mut breakpoints: Vec<BreakpointInfo>,
    text: &str,
    [plural, singular]: [&str; 2],
) -> Result<()> {
    let list = number_list(console, text)?;
    breakpoints.retain(|breakpoint| selects(&list, breakpoint.number));
    console.say(match (breakpoints.is_empty(), list.is_empty()) {
        (true, true) => format!("No {plural}."),
        (true, false) => format!("No {singular} matching '{text}'."),
        (false, _) => render::breakpoint_table(&breakpoints),
    });
    Ok(())
}
