//! Running and stepping.

use anyhow::{Result, bail};
use wavebreak_debugger::Error;
use wavebreak_debugger::data::{Motion, SchedulerLocking};

use super::breakpoints::set_ignore_count;
use super::{Command, Complete, optional, optional_number, required};
use crate::debug::console::Console;
use crate::debug::render;

pub const COMMANDS: &[Command] = &[
    Command::new("continue", resume, "Let the host and the GPU run until the next stop.\nWith COUNT, stop at the current breakpoint only at that hit from now.")
        .usage("[COUNT]")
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
        .aliases(&["fin"])
        .repeating(),
    Command::new("stepi", |console, count| step_repeatedly(console, Motion::StepInstruction, count), "Run one instruction of the selected thread, in all its lanes.")
        .aliases(&["si"]).usage("[COUNT]").repeating(),
    Command::new("nexti", |console, count| step_repeatedly(console, Motion::NextInstruction, count), "Like stepi, but over a call.")
        .aliases(&["ni"]).usage("[COUNT]").repeating(),
    Command::new("until", until, "Like next, but never backwards, so that it leaves a loop.\nWith PLACE, run the selected lane to there in this frame, or until the frame returns.")
        .aliases(&["u"]).usage("[PLACE]").completing(Complete::Place).repeating(),
    Command::new("advance", advance, "Run the selected lane to a place, or until its frame returns.")
        .usage("PLACE").completing(Complete::Place),
    Command::new("set scheduler-locking", set_locking, "Hold all threads but the selected one, new waves included.\nWith \"step\", hold them only for step, next, stepi, nexti and until.")
        .usage("off|on|step").completing(Complete::Words(&["off", "on", "step"])),
    Command::new("show scheduler-locking", show_locking, "Show when other threads are held."),
    Command::new("set amdgpu", |_, _| bail!("Argument required (precise-memory)."), "ROCgdb's settings."),
    Command::new("set amdgpu precise-memory", set_precise_memory, "Make a real GPU finish each access before it goes on, if it can, so that faults are exact.\nIt is on by default, and slows kernels. The software GPU is always exact.")
        .usage("on|off"),
    Command::new("show amdgpu", show_precise_memory, "ROCgdb's settings."),
    Command::new("show amdgpu precise-memory", show_precise_memory, "Show whether accesses are reported at their instruction."),
    Command::new("jump", jump, "Continue a host thread from another place in its function.")
        .aliases(&["j"]).usage("PLACE").completing(Complete::Place),
    Command::new("return", force_return, "Make the selected host frame return now, perhaps with a value.")
        .usage("[EXPRESSION]").completing(Complete::Expression),
    Command::new("kill", kill, "End the program.").aliases(&["k"]),
];

fn resume(console: &mut Console, count: &str) -> Result<()> {
    let mut promise = String::new();
    if let Some(count) = optional_number::<u64>(count)? {
        let existing = console.debugger.breakpoints();
        for number in existing.iter().map(|breakpoint| breakpoint.number) {
            if console.following.stopped_at.contains(&number) {
                promise += &(set_ignore_count(console, number, count.saturating_sub(1))? + "  ");
            }
        }
        if promise.is_empty() {
            promise = "Not stopped at any breakpoint; argument ignored.\n".into();
        }
    }
    console.debugger.proceed(Motion::Continue)?;
    if !console.following.is_in_commands {
        console.say(promise + "Continuing.");
    }
    console.follow();
    Ok(())
}

fn until(console: &mut Console, place: &str) -> Result<()> {
    match place {
        "" => console.debugger.proceed(Motion::Until)?,
        place => console.debugger.run_to(place, false)?,
    }
    console.follow();
    Ok(())
}

fn advance(console: &mut Console, place: &str) -> Result<()> {
    anyhow::ensure!(!place.is_empty(), "Argument required (a location).");
    console.debugger.run_to(place, true)?;
    console.follow();
    Ok(())
}

fn jump(console: &mut Console, place: &str) -> Result<()> {
    let address = console.debugger.jump(required(place, "starting address")?)?;
    if !console.following.is_in_commands {
        console.say(format_args!("Continuing at {address:#x}."));
    }
    console.follow();
    Ok(())
}

fn force_return(console: &mut Console, value: &str) -> Result<()> {
    let focus = console.debugger.force_return(optional(value))?;
    console.say(render::selected_frame(&focus.frame));
    Ok(())
}

const LOCKING_MODES: [(&str, SchedulerLocking); 4] = [
    ("off", SchedulerLocking::Off),
    ("on", SchedulerLocking::On),
    ("step", SchedulerLocking::Step),
    // gdb's default, which holds nothing while the program really runs.
    ("replay", SchedulerLocking::Off),
];

fn set_locking(console: &mut Console, word: &str) -> Result<()> {
    let Some((_, mode)) = LOCKING_MODES.iter().find(|(name, _)| *name == word) else {
        bail!("Valid arguments are off, on, step.");
    };
    console.debugger.set_scheduler_locking(*mode);
    Ok(())
}

fn show_locking(console: &mut Console, _: &str) -> Result<()> {
    let current = console.debugger.scheduler_locking();
    let name = LOCKING_MODES.iter().find(|(_, mode)| *mode == current).map_or("", |it| it.0);
    console.say(format_args!("Mode for locking scheduler during execution is \"{name}\"."));
    Ok(())
}

fn set_precise_memory(console: &mut Console, word: &str) -> Result<()> {
    anyhow::ensure!(["", "on", "off"].contains(&word), "\"on\" or \"off\" expected.");
    console.debugger.set_precise_memory(word != "off");
    Ok(())
}

fn show_precise_memory(console: &mut Console, _: &str) -> Result<()> {
    let precise = console.debugger.precise_memory();
    let setting = if precise.is_wanted { "on" } else { "off" };
    let state = if precise.is_enabled { "enabled" } else { "disabled" };
    console.say(format_args!(
        "AMDGPU precise memory violation reporting is {setting} (currently {state})."
    ));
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
        if !console.follow() {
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
    anyhow::ensure!(console.debugger.core().is_none(), Error::NeedsLiveProgram);
    console.debugger.kill();
    console.say(format_args!("[Inferior 1 (process {pid}) killed]"));
    Ok(())
}
