//! Frames and backtraces.

use super::counted;
use crate::Frame;

/// Of a run of calls from one place, this many are shown.
const REPEATS_SHOWN: usize = 2;
/// Where a stack is too deep, this many lines are kept of its outer end.
const OUTERMOST_SHOWN: usize = 2;

pub(super) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn function(frame: &Frame) -> &str {
    frame.function.as_deref().unwrap_or("??")
}

fn position(frame: &Frame) -> Option<String> {
    match (&frame.file, frame.line) {
        (Some(file), Some(line)) => Some(format!("{}:{line}", file_name(file))),
        _ => frame.offset.map(|offset| format!("offset {offset:#x}")),
    }
}

/// `FUNCTION (FILE:LINE)`.
pub(super) fn caller(frame: &Frame) -> String {
    let position = position(frame).map_or(String::new(), |position| format!(" ({position})"));
    format!("{}{position}", function(frame))
}

/// `#N  FUNCTION (ARGUMENTS) at FILE:LINE`.
fn numbered(level: usize, frame: &Frame) -> String {
    let mut line = format!("#{level:<2} {}", function(frame));
    if !frame.arguments.is_empty() {
        let all = frame.arguments.iter().map(|each| format!("{}={}", each.name, each.value));
        line += &format!(" ({})", Vec::from_iter(all).join(", "));
    }
    position(frame).map_or(line.clone(), |position| format!("{line} at {position}"))
}

/// In at most `limit` lines.
pub(super) fn backtrace(frames: &[Frame], limit: usize) -> Vec<String> {
    // Each line, after the level of the first frame that it stands for.
    let (mut lines, mut level) = (Vec::new(), 0);
    for run in frames.chunk_by(|a, b| a.place() == b.place()) {
        let shown = if run.len() > REPEATS_SHOWN + 1 { REPEATS_SHOWN } else { run.len() };
        lines.extend((level..).zip(&run[..shown]).map(|(at, frame)| (at, numbered(at, frame))));
        if shown < run.len() {
            let calls = counted((run.len() - shown) as u64, "more call");
            lines.push((level + shown, format!("... {calls} from the same place")));
        }
        level += run.len();
    }
    if lines.len() > limit {
        let cut = limit - OUTERMOST_SHOWN - 1..lines.len() - OUTERMOST_SHOWN;
        let frames = counted((lines[cut.end].0 - lines[cut.start].0) as u64, "more frame");
        lines.splice(cut, [(0, format!("... {frames}"))]);
    }
    lines.into_iter().map(|(_, line)| line).collect()
}
