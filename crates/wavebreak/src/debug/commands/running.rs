//! Running and stepping.

use anyhow::Result;
use wavebreak_debugger::Error;
use wavebreak_debugger::data::{Event, Motion, StopReason};

use super::{Command, optional_number};
use crate::debug::console::Console;
use crate::debug::render;

pub const COMMANDS: &[Command] = &[
    Command::new("run", run, "Start the program, from the beginning if it is running.")
        .aliases(&["r"]),
    Command::new("continue", resume, "Let the host and the GPU run until the next stop.")
        .aliases(&["c", "fg"])
        .repeating(),
    Command::new("next", next, "Run the selected lane to its next line, over calls.")
        .aliases(&["n"])
        .usage("[COUNT]")
        .repeating(),
    Command::new(
        "step",
        step,
        "Run the selected lane to its next line, into calls.\n\
         Functions of the HIP headers, and those without line information, are passed over.",
    )
    .aliases(&["s"])
    .usage("[COUNT]")
    .repeating(),
    Command::new("finish", finish, "Run until the selected frame returns, and print its result.")
        .repeating(),
    Command::new("kill", kill, "End the program.").aliases(&["k"]),
];

fn run(console: &mut Console, _: &str) -> Result<()> {
    let arguments = console.program.arguments.iter().map(|word| format!(" {}", word.display()));
    let line = format!("{}{}", console.program.path.display(), arguments.collect::<String>());
    console.say(format_args!("Starting program: {line}"));
    console.debugger.start()?;
    console.follow();
    Ok(())
}

fn resume(console: &mut Console, _: &str) -> Result<()> {
    console.debugger.proceed(Motion::Continue)?;
    console.say("Continuing.");
    console.follow();
    Ok(())
}

fn next(console: &mut Console, count: &str) -> Result<()> {
    step_repeatedly(console, Motion::Next, count)
}

fn step(console: &mut Console, count: &str) -> Result<()> {
    step_repeatedly(console, Motion::Step, count)
}

/// Ends early at a stop that has any other reason.
fn step_repeatedly(console: &mut Console, motion: Motion, count: &str) -> Result<()> {
    for _ in 0..optional_number::<u64>(count)?.unwrap_or(1) {
        console.debugger.proceed(motion)?;
        let last = console.follow();
        if !matches!(last, Some(Event::Stopped(stop)) if matches!(stop.reason, StopReason::Stepped { .. }))
        {
            break;
        }
    }
    Ok(())
}

fn finish(console: &mut Console, _: &str) -> Result<()> {
    let frame = console.debugger.focus()?.frame;
    console.debugger.proceed(Motion::Finish)?;
    console.say(format_args!("Run till exit from {}", render::numbered_frame(&frame)));
    console.follow();
    Ok(())
}

fn kill(console: &mut Console, _: &str) -> Result<()> {
    let pid = console.debugger.pid().ok_or(Error::NotRunning)?;
    console.debugger.kill();
    console.say(format_args!("[Inferior 1 (process {pid}) killed]"));
    Ok(())
}
