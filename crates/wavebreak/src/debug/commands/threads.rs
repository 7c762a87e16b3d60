//! Waves and lanes.

use anyhow::Result;
use wavebreak_debugger::data::Focus;

use super::{Command, optional_number, ranges, selects};
use crate::debug::console::Console;
use crate::debug::render;

pub const COMMANDS: &[Command] = &[
    Command::new("info threads", list, "List the waves that are on the GPU.")
        .usage("[NUMBER|FIRST-LAST]..."),
    Command::new("thread", thread, "Select a wave, or name the selected one.")
        .aliases(&["t"])
        .usage("[NUMBER]"),
    Command::new("lane", lane, "Select a lane of the selected wave, or name the selected one.")
        .usage("[NUMBER]"),
];

fn list(console: &mut Console, arguments: &str) -> Result<()> {
    let (list, mut threads) = (ranges(arguments)?, console.debugger.threads()?);
    threads.retain(|focus| selects(&list, focus.thread));
    console.say(match (threads.is_empty(), list.is_empty()) {
        (true, true) => "No threads.".into(),
        (true, false) => format!("No threads match '{arguments}'."),
        (false, _) => render::thread_table(&threads),
    });
    Ok(())
}

fn thread(console: &mut Console, number: &str) -> Result<()> {
    match optional_number(number)? {
        Some(number) => {
            let focus = console.debugger.select_thread(number)?;
            announce_switch(console, &focus);
        }
        None => {
            let focus = console.debugger.focus()?;
            console.say(format_args!("[Current thread is {}]", render::focus(&focus)));
        }
    }
    Ok(())
}

fn lane(console: &mut Console, number: &str) -> Result<()> {
    match optional_number(number)? {
        Some(number) => {
            let focus = console.debugger.select_lane(number)?;
            announce_switch(console, &focus);
        }
        None => {
            let Focus { thread, lane, .. } = console.debugger.focus()?;
            let (number, id) =
                lane.map_or((0, String::new()), |lane| (lane.number, lane.target_id));
            console.say(format_args!("[Current lane is {number}, thread {thread} ({id})]"));
        }
    }
    Ok(())
}

fn announce_switch(console: &mut Console, focus: &Focus) {
    if focus.lane.as_ref().is_some_and(|lane| !lane.is_active) {
        console.say("warning: Current lane is inactive.");
    }
    console.say(render::switch(focus));
    console.say(render::selected_frame(&focus.frame));
}
