//! Threads, waves and lanes.

use std::ops::RangeInclusive;

use anyhow::{Result, anyhow, ensure};
use wavebreak_debugger::data::{Focus, LaneState, WorkItem};

use super::data::split_value_format;
use super::{Command, Complete, devices, flags, optional, ranges, required, selects};
use crate::debug::console::Console;
use crate::debug::render;

pub const COMMANDS: &[Command] = &[
    Command::new("info threads", threads, "List the host's threads and the waves on the GPU.")
        .usage("[NUMBER|FIRST-LAST]..."),
    Command::new("thread", thread, "Select a thread or wave, or name the selected one.")
        .aliases(&["t"])
        .usage("[NUMBER]"),
    Command::new(
        "thread name",
        |console, name| Ok(console.debugger.name_thread(optional(name))?),
        "Name the selected thread or wave, or give it its own name back.",
    )
    .usage("[NAME]"),
    Command::new("thread find", find_thread, "Find threads by their name or target id.")
        .usage("REGEX"),
    Command::new(
        "info lanes",
        lanes,
        "List the lanes of the selected wave, and where the inactive ones left off.\n\
         A lane is active (A), inactive (I) or, if it has no work-item, unused (U).\n\
         Only -all lists the unused ones.",
    )
    .usage("[-all|-active|-inactive] [NUMBER|FIRST-LAST]..."),
    Command::new("lane", lane, "Select a lane of the selected wave, or name the selected one.")
        .usage("[NUMBER]"),
    Command::new(
        "work-item",
        work_item,
        "Select a work-item of the current dispatch by its coordinates, or name the selected one.\n\
         Give its place in the grid, or its work-group and its place in that. Coordinates that are\n\
         left out are 0. If its wave has yet to start, the program runs until it has.",
    )
    .aliases(&["wi"])
    .usage("[X,Y,Z | (X,Y,Z)[X,Y,Z]]"),
    Command::new(
        "print-lanes",
        print_lanes,
        "Print an expression for every lane of the selected wave, with equal values folded.",
    )
    .aliases(&["pl"])
    .usage("[/FORMAT] [-active|-inactive] EXPRESSION")
    .completing(Complete::Expression)
    .repeating(),
];

/// Whether `-all`, `-active` and `-inactive` were given.
pub(super) struct LaneFilter(pub [bool; 3]);

impl LaneFilter {
    pub fn keeps(&self, state: LaneState) -> bool {
        let [all, active, inactive] = self.0;
        all || match state {
            LaneState::Active => active || !inactive,
            LaneState::Inactive => inactive || !active,
            LaneState::Unused => false,
        }
    }
}

/// The value of an expression that numbers something.
pub(super) fn ordinal(console: &mut Console, expression: &str) -> Result<u32> {
    let value = console.debugger.integer_value(expression)?;
    value.try_into().map_err(|_| anyhow!("Invalid number \"{}\".", expression.trim()))
}

/// As [`ranges`], but a `$variable` may stand for a number.
pub(super) fn number_list(console: &mut Console, text: &str) -> Result<Vec<RangeInclusive<u32>>> {
    let mut list = Vec::new();
    for word in text.split_whitespace() {
        let end = |end: &str| match end.starts_with('$') {
            true => ordinal(console, end).map(|number| number.to_string()),
            false => Ok(end.into()),
        };
        list.extend(ranges(&word.split('-').map(end).collect::<Result<Vec<_>>>()?.join("-"))?);
    }
    Ok(list)
}

/// The numbers that a text starts with, which are none for `all`, and the rest of it.
pub(super) fn split_numbers<'a>(
    console: &mut Console,
    text: &'a str,
    kind: &str,
) -> Result<(Vec<RangeInclusive<u32>>, &'a str)> {
    if let ([true, _] | [_, true], rest) = flags(text, ["all", "a"]) {
        return Ok((Vec::new(), rest));
    }
    let mut rest = text;
    while rest.starts_with(|c: char| c.is_ascii_digit() || c == '$') {
        rest = rest.trim_start_matches(|c: char| !c.is_whitespace()).trim_start();
    }
    ensure!(rest.len() < text.len(), "Please specify a {kind} ID list");
    Ok((number_list(console, &text[..text.len() - rest.len()])?, rest))
}

fn threads(console: &mut Console, arguments: &str) -> Result<()> {
    let (list, mut threads) = (number_list(console, arguments)?, console.debugger.threads()?);
    threads.retain(|focus| selects(&list, focus.thread));
    console.say(match (threads.is_empty(), list.is_empty()) {
        (true, true) => "No threads.".into(),
        (true, false) => format!("No threads match '{arguments}'."),
        (false, _) => render::thread_table(&threads),
    });
    Ok(())
}

fn thread(console: &mut Console, number: &str) -> Result<()> {
    if number.is_empty() {
        let focus = console.debugger.focus()?;
        console.say(format_args!("[Current thread is {}]", render::focus(&focus)));
        return Ok(());
    }
    let number = ordinal(console, number)?;
    let focus = console.debugger.select_thread(number)?;
    announce_switch(console, &focus);
    Ok(())
}

fn find_thread(console: &mut Console, filter: &str) -> Result<()> {
    let descriptions = console.debugger.threads()?.into_iter().flat_map(|focus| {
        let owner = format!("Thread {}", focus.thread);
        [(owner.clone(), "target name", focus.name), (owner, "target id", focus.target_id)]
    });
    devices::find(console, ("threads", filter), descriptions)
}

fn lanes(console: &mut Console, arguments: &str) -> Result<()> {
    let (filter, list) = flags(arguments, ["-all", "-active", "-inactive"]);
    let (filter, wanted) = (LaneFilter(filter), number_list(console, list)?);
    let mut rows = console.debugger.lanes()?;
    rows.retain(|row| filter.keeps(row.state) && selects(&wanted, row.number as u32));
    console.say(match rows.is_empty() {
        true => format!("No lanes match '{arguments}'."),
        false => render::lane_table(&rows),
    });
    Ok(())
}

fn lane(console: &mut Console, number: &str) -> Result<()> {
    if number.is_empty() {
        let Focus { thread, lane, .. } = console.debugger.focus()?;
        let lane = lane.ok_or(wavebreak_debugger::Error::NoWave)?;
        let (number, id) = (lane.number, lane.target_id);
        console.say(format_args!("[Current lane is {number}, thread {thread} ({id})]"));
        return Ok(());
    }
    let number = ordinal(console, number)?;
    let focus = console.debugger.select_lane(number as usize)?;
    announce_switch(console, &focus);
    Ok(())
}

fn announce_switch(console: &mut Console, focus: &Focus) {
    if focus.lane.as_ref().is_some_and(|lane| !lane.is_active) {
        console.say("warning: Current lane is inactive.");
        if let Some(place) = console.debugger.selected_lane_left_off() {
            console.say(format_args!("It {}.", render::left_off(&place)));
        }
    }
    console.say(render::switch(focus));
    console.say(render::selected_frame(&focus.frame));
}

fn coordinates(console: &mut Console, text: &str) -> Result<[u64; 3]> {
    let mut values = [0; 3];
    ensure!(text.split(',').count() <= values.len(), "A work-item has at most three coordinates.");
    for (value, expression) in values.iter_mut().zip(text.split(',')) {
        *value = ordinal(console, required(expression, "a coordinate")?)?.into();
    }
    Ok(values)
}

fn work_item(console: &mut Console, text: &str) -> Result<()> {
    let Some(text) = optional(text) else {
        let [global, group, local] = console.debugger.work_item()?.map(render::triple);
        console.say(format_args!("[Current work-item is {global}, or ({group})[{local}]]"));
        return Ok(());
    };
    let in_group = text.strip_prefix('(').and_then(|text| text.strip_suffix(']')?.split_once(")["));
    let wanted = match in_group {
        Some((group, local)) => WorkItem::InGroup {
            group: coordinates(console, group)?,
            local: coordinates(console, local)?,
        },
        None => WorkItem::InGrid(coordinates(console, text)?),
    };
    match console.debugger.select_work_item(wanted)? {
        Some(focus) => announce_switch(console, &focus),
        None => {
            console.say("Its wave has yet to start. Running until it has.");
            console.follow();
        }
    }
    Ok(())
}

fn print_lanes(console: &mut Console, arguments: &str) -> Result<()> {
    let (format, rest) = split_value_format(arguments)?;
    let (filter, expression) = flags(rest, ["-all", "-active", "-inactive"]);
    let expression = required(expression, "an expression")?;
    let mut groups = console.debugger.print_lanes(expression, format)?;
    groups.retain(|group| LaneFilter(filter).keeps(group.state));
    if groups.is_empty() {
        console.say("No lanes match.");
    }
    for group in groups {
        let note = if group.state == LaneState::Active { "" } else { " (inactive)" };
        let value = console.settings.layout.value(&group.value);
        console.say(format_args!("{}{note} = {value}", render::lane_list(group.lanes)));
    }
    Ok(())
}
