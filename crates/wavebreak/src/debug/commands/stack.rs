//! The stack.

use anyhow::Result;
use wavebreak_debugger::data::{BacktraceEnd, Focus};

use super::{Command, Complete, data, flags, optional_number, required};
use crate::debug::console::Console;
use crate::debug::render;

pub const COMMANDS: &[Command] = &[
    Command::new(
        "backtrace",
        backtrace,
        "Print the selected lane's frames, innermost first.\n\
         With COUNT, print only so many; if it is negative, the outermost ones.\n\
         \"full\" adds each frame's local variables.",
    )
    .aliases(&["bt", "where"])
    .usage("[full] [COUNT]")
    .completing(Complete::Words(&["full"])),
    Command::new("info stack", backtrace, "The same as \"backtrace\".")
        .aliases(&["s"])
        .usage("[full] [COUNT]"),
    Command::new(
        "stacks",
        stacks,
        "Group all waves and host threads by their backtraces, and print each backtrace once.\n\
         -gpu leaves out the host's threads, and -host the waves.",
    )
    .usage("[-gpu|-host]"),
    Command::new("frame", frame, "Select a frame, or print the selected one.")
        .aliases(&["f"])
        .usage("[LEVEL]"),
    Command::new("frame level", frame, "Select a frame by its level.").usage("LEVEL"),
    Command::new("frame function", function, "Select the innermost frame of a function.")
        .usage("FUNCTION")
        .completing(Complete::Place),
    Command::new("up", up, "Select the frame that called this one.").usage("[COUNT]").repeating(),
    Command::new("down", down, "Select the frame that this one called.")
        .aliases(&["dow", "dwn"])
        .usage("[COUNT]")
        .repeating(),
    Command::new("info frame", describe, "Describe the selected frame.").aliases(&["f"]),
];

fn backtrace(console: &mut Console, arguments: &str) -> Result<()> {
    let (full, count) = flags(arguments, ["full", "-full"]);
    let (count, is_full) =
        count.strip_suffix(" full").map_or((count, full.contains(&true)), |count| (count, true));
    let count = optional_number::<isize>(count)?.unwrap_or(isize::MAX);
    let backtrace = console.debugger.backtrace(count.try_into().unwrap_or(usize::MAX))?;
    let skipped = if count < 0 { backtrace.frames.len().saturating_add_signed(count) } else { 0 };
    for frame in &backtrace.frames[skipped..] {
        console.say(render::numbered_frame(frame));
        if is_full {
            locals(console, frame.level)?;
        }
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

fn locals(console: &mut Console, level: usize) -> Result<()> {
    match console.debugger.locals_of_frame(level) {
        Err(error @ wavebreak_debugger::Error::NoDebugInfo) => console.say(error),
        Ok(none) if none.is_empty() => console.say("No locals."),
        variables => {
            let layout = console.settings.layout.indented(8);
            for variable in &variables? {
                console.say(format_args!("{:8}{}", "", data::named(layout, variable)));
            }
        }
    }
    Ok(())
}

fn stacks(console: &mut Console, arguments: &str) -> Result<()> {
    let ([gpu, host], rest) = flags(arguments, ["-gpu", "-host"]);
    anyhow::ensure!(rest.is_empty(), "Unrecognized option at: {rest}");
    let mut groups = console.debugger.stack_groups()?;
    groups.retain(|group| gpu == host || group.is_waves == gpu);
    let texts: Vec<_> = groups.iter().map(render::stack_group).collect();
    console.say(if texts.is_empty() { "No threads.".into() } else { texts.join("\n\n") });
    Ok(())
}

fn frame(console: &mut Console, level: &str) -> Result<()> {
    let focus = match optional_number(level)? {
        Some(level) => console.debugger.select_frame(level),
        None => console.debugger.focus(),
    };
    show(console, focus)
}

fn function(console: &mut Console, name: &str) -> Result<()> {
    let focus = console.debugger.select_frame_of(required(name, "a function")?);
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

fn describe(console: &mut Console, _: &str) -> Result<()> {
    let details = console.debugger.frame_details()?;
    console.say(render::frame_details(&details));
    Ok(())
}
