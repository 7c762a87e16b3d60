//! Going back in the GPU's history, and what is recorded of it.

use anyhow::{Context, Result, bail};
use wavebreak_debugger::data::{Destination, Reversal};

use super::{Command, Complete, number, optional_number, required};
use crate::debug::console::Console;
use crate::debug::render;

const PLACES: &str = "origin|other|start|present|TICK";
const PLACE_WORDS: Complete = Complete::Words(&["origin", "other", "start", "present"]);
const GOTO: &str = "Go to a moment of the GPU's history, passing all breakpoints.\n\
    \"origin\" is just before the write that the last origin command found,\n\
    and \"other\" just before the earlier access of the last race that was caught.";

pub const COMMANDS: &[Command] = &[
    Command::new("reverse-continue", resume, "Run the GPU backwards to the last breakpoint, catchpoint or watchpoint.\nThe host stays where it is.")
        .aliases(&["rc"]).repeating(),
    Command::new("reverse-next", |console, count| step(console, Reversal::Next, count), "Take the selected lane back to the start of a line, over calls.")
        .aliases(&["rn"]).usage("[COUNT]").repeating(),
    Command::new("reverse-step", |console, count| step(console, Reversal::Step, count), "Take the selected lane back to the start of a line, into calls.")
        .aliases(&["rs"]).usage("[COUNT]").repeating(),
    Command::new("reverse-stepi", |console, count| step(console, Reversal::StepInstruction, count), "Undo one instruction of the selected wave.")
        .aliases(&["rsi"]).usage("[COUNT]").repeating(),
    Command::new("reverse-nexti", |console, count| step(console, Reversal::NextInstruction, count), "Like reverse-stepi, but over a call.")
        .aliases(&["rni"]).usage("[COUNT]").repeating(),
    Command::new("reverse-finish", finish, "Go back to the call of the selected frame.").repeating(),
    Command::new("origin", origin, "Name the last write to a value in global, shared or private memory.\n\"goto origin\" then goes there.")
        .usage("EXPRESSION").completing(Complete::Expression),
    Command::new("goto", go_to, GOTO).usage(PLACES).completing(PLACE_WORDS),
    Command::new("record", |console, _| Ok(console.debugger.set_recording(true)?), "Record the GPU's history from now on, as it is by default.")
        .aliases(&["rec"]),
    Command::new("record stop", stop, "Forget the GPU's history, and record no more."),
    Command::new("record goto", go_to, GOTO).usage(PLACES).completing(PLACE_WORDS),
    Command::new("info record", status, "Show how much of the GPU's history is kept, and where in it you are."),
    Command::new("set record", |_, _| bail!("Argument required (budget)."), "Change how the GPU's history is recorded."),
    Command::new("set record budget", set_budget, "Set how much memory the GPU's history may take, such as 256M or 4G.")
        .usage("SIZE"),
    Command::new("show record", show_budget, "Show how the GPU's history is recorded."),
    Command::new("show record budget", show_budget, "Show how much memory the GPU's history may take."),
];

fn resume(console: &mut Console, _: &str) -> Result<()> {
    console.debugger.go_back(Reversal::Continue)?;
    if !console.following.is_in_commands {
        console.say("Continuing.");
    }
    console.follow();
    Ok(())
}

/// Ends early at a stop that has any other reason.
fn step(console: &mut Console, reversal: Reversal, count: &str) -> Result<()> {
    let mut left = optional_number::<u64>(count)?.unwrap_or(1);
    while left > 0 {
        console.debugger.go_back(reversal)?;
        left = if console.follow() { left - 1 } else { 0 };
    }
    Ok(())
}

fn finish(console: &mut Console, _: &str) -> Result<()> {
    let frame = console.debugger.focus().map(|focus| focus.frame);
    console.debugger.go_back(Reversal::Finish)?;
    console.say(format_args!("Run back to call of {}", render::numbered_frame(&frame?)));
    console.follow();
    Ok(())
}

fn origin(console: &mut Console, text: &str) -> Result<()> {
    let _task = console.meter.begin("searching the history");
    let origin = console.debugger.origin(required(text, "expression to trace")?)?;
    console.say(render::origin(text, &origin));
    Ok(())
}

fn go_to(console: &mut Console, place: &str) -> Result<()> {
    console.debugger.go_to(match required(place, "origin, other, start, present or a tick")? {
        "origin" => Destination::Origin,
        "other" => Destination::OtherAccess,
        "start" | "begin" => Destination::Start,
        "present" | "end" => Destination::Present,
        tick => Destination::Tick(number(tick)?),
    })?;
    console.follow();
    Ok(())
}

fn stop(console: &mut Console, _: &str) -> Result<()> {
    console.debugger.set_recording(false)?;
    console.say("Recording is stopped, and the GPU's history is deleted.");
    Ok(())
}

fn status(console: &mut Console, _: &str) -> Result<()> {
    console.say(render::history_status(&console.debugger.history_status()?));
    Ok(())
}

fn set_budget(console: &mut Console, text: &str) -> Result<()> {
    let text = required(text, "a size such as 256M or 4G")?;
    let (digits, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let unit = unit.trim().to_uppercase();
    let power =
        ["", "K", "M", "G", "T"].iter().position(|it| *it == unit.trim_end_matches(['I', 'B']));
    let bytes = power.zip(digits.parse::<usize>().ok());
    let bytes = bytes.and_then(|(power, count)| count.checked_mul(1 << (10 * power)));
    let bytes =
        bytes.with_context(|| format!("Invalid size \"{text}\"; give one such as 256M or 4G."))?;
    Ok(console.debugger.set_history_budget(bytes)?)
}

fn show_budget(console: &mut Console, _: &str) -> Result<()> {
    let budget = console.debugger.history_status()?.budget;
    console.say(format_args!("The GPU's history may take {}.", render::mebibytes(budget)));
    Ok(())
}
