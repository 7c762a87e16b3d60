//! Running one command in many threads, lanes or frames.

use anyhow::{Result, ensure};
use wavebreak_debugger::Debugger;
use wavebreak_debugger::data::{Focus, LaneState};

use super::threads::{LaneFilter, split_numbers};
use super::{Command, Complete, flags, number, required, selects};
use crate::debug::console::Console;
use crate::debug::render;

pub const COMMANDS: &[Command] = &[
    Command::new(
        "thread apply",
        in_threads,
        "Run a command in each of some threads.\n\
         \"all\" starts with the newest, unless -ascending follows. -q leaves out the headings,\n\
         -c goes on after an error, and -s is silent where the command fails or prints nothing.",
    )
    .usage("NUMBER...|all [-ascending] [-q] [-c] [-s] COMMAND")
    .completing(Complete::Command),
    Command::new(
        "lane apply",
        in_lanes,
        "Run a command in each of some lanes of the selected wave.\n\
         The flags are those of \"info lanes\" and \"thread apply\".",
    )
    .usage("NUMBER...|all [-all|-active|-inactive] [-q] [-c] [-s] COMMAND")
    .completing(Complete::Command),
    Command::new(
        "frame apply",
        in_frames,
        "Run a command in all frames, the innermost COUNT, or the outermost -COUNT.\n\
         The flags are those of \"thread apply\".",
    )
    .usage("all|COUNT|-COUNT [-q] [-c] [-s] COMMAND")
    .completing(Complete::Command),
    Command::new(
        "taas",
        |console, command| in_threads(console, &format!("all -s {command}")),
        "Short for \"thread apply all -s\".",
    )
    .usage("COMMAND")
    .completing(Complete::Command),
    Command::new(
        "laas",
        |console, command| in_lanes(console, &format!("all -s {command}")),
        "Short for \"lane apply all -s\".",
    )
    .usage("COMMAND")
    .completing(Complete::Command),
    Command::new(
        "faas",
        |console, command| in_frames(console, &format!("all -s {command}")),
        "Short for \"frame apply all -s\".",
    )
    .usage("COMMAND")
    .completing(Complete::Command),
];

/// Whether to leave out headings, to go on after errors, and to pass over them in silence.
type Manner = [bool; 3];

type Selected = Result<Focus, wavebreak_debugger::Error>;

/// Leaves the selection as it was. `select` fails for what has ended meanwhile, which is passed over.
fn apply<T>(
    console: &mut Console,
    (manner, command): (Manner, &str),
    targets: Vec<T>,
    select: fn(&mut Debugger, T) -> Selected,
    heading: fn(&Focus) -> String,
) -> Result<()> {
    let [is_quiet, continues, is_silent] = manner;
    ensure!(!(continues && is_silent), "-c and -s are mutually exclusive");
    let (command, before) =
        (required(command, "a command to apply")?, console.debugger.selection());
    let result = targets.into_iter().try_for_each(|target| {
        console.check_interrupt()?;
        let Ok(focus) = select(&mut console.debugger, target) else { return Ok(()) };
        let (output, result) = console.capture(command);
        let is_cancelled = result.as_ref().is_err_and(|error| {
            matches!(error.downcast_ref(), Some(wavebreak_debugger::Error::Cancelled))
        });
        if is_silent && !is_cancelled && (result.is_err() || output.is_empty()) {
            return Ok(());
        }
        if !is_quiet {
            console.say(heading(&focus));
        }
        console.write(&output);
        match result {
            Err(error) if continues && !is_cancelled => console.say(error),
            other => other?,
        }
        Ok(())
    });
    console.debugger.restore_selection(before);
    result
}

fn in_threads(console: &mut Console, arguments: &str) -> Result<()> {
    let (list, rest) = split_numbers(console, arguments, "thread")?;
    let ([is_ascending, manner @ ..], command) = flags(rest, ["-ascending", "-q", "-c", "-s"]);
    let mut numbers = console.debugger.thread_numbers();
    if !list.is_empty() {
        let existing = std::mem::take(&mut numbers);
        for range in list {
            let before = numbers.len();
            numbers.extend(existing.iter().filter(|number| range.contains(number)));
            if numbers.len() == before {
                console.say(format_args!("warning: Unknown thread {}", range.start()));
            }
        }
    } else if !is_ascending {
        numbers.reverse();
    }
    apply(console, (manner, command), numbers, Debugger::select_thread, |focus| {
        format!("\nThread {} ({} \"{}\"):", focus.thread, focus.target_id, focus.name)
    })
}

fn in_lanes(console: &mut Console, arguments: &str) -> Result<()> {
    let (list, rest) = split_numbers(console, arguments, "lane")?;
    let ([all, active, inactive, manner @ ..], command) =
        flags(rest, ["-all", "-active", "-inactive", "-q", "-c", "-s"]);
    let filter = LaneFilter([all, active, inactive]);
    let states = console.debugger.lane_states()?;
    let is_wanted = |&lane: &usize| {
        states[lane] != LaneState::Unused
            && filter.keeps(states[lane])
            && selects(&list, lane as u32)
    };
    if let Some(range) = list.iter().find(|range| *range.start() as usize >= states.len()) {
        return Err(wavebreak_debugger::Error::UnknownLane(*range.start() as usize).into());
    }
    let lanes = (0..states.len()).filter(is_wanted).collect();
    apply(console, (manner, command), lanes, Debugger::select_lane, |focus| {
        let lane = focus.lane.as_ref();
        lane.map_or(String::new(), |lane| format!("\nLane {} ({}):", lane.number, lane.target_id))
    })
}

fn in_frames(console: &mut Console, arguments: &str) -> Result<()> {
    let arguments = required(arguments, "all, or a count")?;
    let (count, rest) = arguments.split_once(char::is_whitespace).unwrap_or((arguments, ""));
    let count: isize = if count == "all" { isize::MAX } else { number(count)? };
    let depth = console.debugger.stack_depth()?;
    let levels = match count.unsigned_abs().min(depth) {
        taken if count < 0 => depth - taken..depth,
        taken => 0..taken,
    };
    let rest = flags(rest, ["-q", "-c", "-s"]);
    apply(console, rest, levels.collect(), Debugger::select_frame, |focus| {
        render::numbered_frame(&focus.frame)
    })
}
