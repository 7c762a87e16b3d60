//! Frames and threads.

use wavebreak_debugger::data::{Focus, FrameDetails, FrameInfo, Named, SIGNAL_FRAME};

use super::table::{ID, id, table};
use super::{Style, value};

pub(super) fn function(name: Option<&String>) -> String {
    name.map_or("??".into(), |name| Style::Function.paint(name))
}

pub(super) fn address(address: u64) -> String {
    Style::Address.paint(format_args!("{address:#018x}"))
}

pub(super) fn at(file: &str, line: u32) -> String {
    format!(" at {}:{line}", Style::File.paint(file))
}

fn arguments(frame: &FrameInfo) -> String {
    let argument = |Named { name, value: shown }: &Named| {
        format!("{}={}", Style::Variable.paint(name), value(shown))
    };
    frame.arguments.iter().map(argument).collect::<Vec<_>>().join(", ")
}

/// `FUNCTION (ARGS) at FILE:LINE`, after the address if the line does not tell it.
pub(super) fn frame(frame: &FrameInfo) -> String {
    if frame.function.as_deref() == Some(SIGNAL_FRAME) {
        return SIGNAL_FRAME.into();
    }
    let address = if frame.is_at_line_start { String::new() } else { address(frame.pc) + " in " };
    let place = match (&frame.place, &frame.library) {
        (Some(place), _) => at(&place.file, place.line),
        (None, Some(library)) => format!(" from {}", Style::File.paint(library)),
        (None, None) => String::new(),
    };
    format!("{address}{} ({}){place}", function(frame.function.as_ref()), arguments(frame))
}

pub fn numbered_frame(info: &FrameInfo) -> String {
    format!("#{:<2} {}", info.level, frame(info))
}

/// The frame's line of source, if it has one.
pub(super) fn source_line(frame: &FrameInfo) -> Option<String> {
    let place = frame.place.as_ref()?;
    let (Ok(text) | Err(text)) = &place.text;
    Some(format!("{}\t{text}", place.line))
}

pub(super) fn with_source_line(heading: String, frame: &FrameInfo) -> String {
    source_line(frame).into_iter().fold(heading, |heading, line| format!("{heading}\n{line}"))
}

pub fn selected_frame(frame: &FrameInfo) -> String {
    with_source_line(numbered_frame(frame), frame)
}

/// Such as `5, lane 1 (AMDGPU Lane ...)`.
pub fn focus(focus: &Focus) -> String {
    match &focus.lane {
        Some(lane) => format!("{}, lane {} ({})", focus.thread, lane.number, lane.target_id),
        None => format!("{} ({})", focus.thread, focus.target_id),
    }
}

pub fn switch(to: &Focus) -> String {
    format!("[Switching to thread {}]", focus(to))
}

pub fn thread_table(threads: &[Focus]) -> String {
    let row = |focus: &Focus| {
        let name = format!("{} \"{}\"", focus.target_id, focus.name);
        vec![id(focus.is_selected, focus.thread), name, frame(&focus.frame)]
    };
    table(&[ID, "Target Id", "Frame"], threads.iter().map(row))
}

pub fn frame_details(details: &FrameDetails) -> String {
    let FrameDetails { frame, is_inlined, caller, callee, image } = details;
    let place = frame.place.as_ref();
    let place = place.map(|at| format!(" ({}:{})", Style::File.paint(&at.file), at.line));
    let name = |frame: &FrameInfo| function(frame.function.as_ref());
    let saved =
        caller.as_ref().filter(|_| !is_inlined).map(|at| format!("; saved pc = {:#x}", at.pc));
    let (place, saved) = (place.unwrap_or_default(), saved.unwrap_or_default());
    let other = |relation, at: &FrameInfo| format!("{relation} frame {}, {}", at.level, name(at));
    let outer = if *is_inlined { "inlined into" } else { "called by" };
    let lines = [
        Some(format!("Stack level {}:", frame.level)),
        Some(format!("pc = {:#x} in {}{place}{saved}", frame.pc, name(frame))),
        caller.as_ref().map(|caller| other(outer, caller)),
        callee.as_ref().map(|callee| other("caller of", callee)),
        image.as_ref().map(|image| format!("code in {}", Style::File.paint(image))),
        Some(format!("args: {}", arguments(frame))).filter(|_| !frame.arguments.is_empty()),
    ];
    lines.into_iter().flatten().collect::<Vec<_>>().join("\n ")
}
