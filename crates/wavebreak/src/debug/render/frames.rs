//! Frames and threads.

use wavebreak_debugger::data::{Focus, FrameInfo, Named};

use super::value;

/// `FUNCTION (ARGS) at FILE:LINE`, after the address if the line does not tell it.
pub(super) fn frame(frame: &FrameInfo) -> String {
    let address =
        if frame.is_at_line_start { String::new() } else { format!("{:#018x} in ", frame.pc) };
    let argument = |argument: &Named| format!("{}={}", argument.name, value(&argument.value));
    let arguments: Vec<_> = frame.arguments.iter().map(argument).collect();
    let place =
        frame.place.as_ref().map_or(String::new(), |at| format!(" at {}:{}", at.file, at.line));
    format!(
        "{address}{} ({}){place}",
        frame.function.as_deref().unwrap_or("??"),
        arguments.join(", ")
    )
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
    let ids: Vec<_> =
        threads.iter().map(|focus| format!("{} \"{}\"", focus.target_id, focus.name)).collect();
    let width = ids.iter().map(|id| id.chars().count()).max().unwrap_or(0);
    let mut table = format!("  Id   {:width$} Frame", "Target Id");
    for (focus, id) in threads.iter().zip(&ids) {
        let mark = if focus.is_selected { '*' } else { ' ' };
        table += &format!("\n{mark} {:<4} {id:width$} {}", focus.thread, frame(&focus.frame));
    }
    table
}
