//! The stack.

use anyhow::Result;
use wavebreak_debugger::data::{BacktraceEnd, Focus};

use super::{Command, optional_number};
use crate::debug::console::Console;
use crate::debug::render;

pub const COMMANDS: &[Command] = &[
    Command::new(
        "backtrace",
        backtrace,
        "Print the selected lane's frames, innermost first.\n\
         With COUNT, print only so many; if it is negative, the outermost ones.",
    )
    .aliases(&["bt", "where"])
    .usage("[COUNT]"),
    Command::new("frame", frame, "Select a frame, or print the selected one.")
        .aliases(&["f"])
        .usage("[LEVEL]"),
    Command::new("up", up, "Select the frame that called this one.").usage("[COUNT]").repeating(),
    Command::new("down", down, "Select the frame that this one called.")
        .usage("[COUNT]")
        .repeating(),
];

fn backtrace(console: &mut Console, count: &str) -> Result<()> {
    let count = optional_number::<isize>(count)?.unwrap_or(isize::MAX);
    let backtrace = console.debugger.backtrace(count.try_into().unwrap_or(usize::MAX))?;
    let skipped = if count < 0 { backtrace.frames.len().saturating_add_signed(count) } else { 0 };
    for frame in &backtrace.frames[skipped..] {
        console.say(render::numbered_frame(frame));
    }
    match backtrace.end {
        BacktraceEnd::Outermost => {}
        BacktraceEnd::Limit => console.say("(More stack frames follow...)"),
        BacktraceEnd::Lost => {
            console.say("Backtrace stopped: cannot tell where this frame returns to")
        }
    }
    Ok(())
}

fn frame(console: &mut Console, level: &str) -> Result<()> {
    let focus = match optional_number(level)? {
        Some(level) => console.debugger.select_frame(level),
        None => console.debugger.focus(),
    };
    show(console, focus)
}

fn up(console: &mut Console, count: &str) -> Result<()> {
    let focus = console.debugger.move_frame(optional_number(count)?.unwrap_or(1));
    show(console, focus)
}

fn down(console: &mut Console, count: &str) -> Result<()> {
    let focus =
        console.debugger.move_frame(optional_number::<isize>(count)?.unwrap_or(1).saturating_neg());
    show(console, focus)
}

fn show(console: &mut Console, focus: Result<Focus, wavebreak_debugger::Error>) -> Result<()> {
    console.say(render::selected_frame(&focus?.frame));
    Ok(())
}
