//! Stops at breakpoints, catchpoints and watchpoints.

use wavebreak_debugger::data::{Accessor, BreakpointKind, Cause, CodePlace, Focus, Hit};
use wavebreak_report::screen;

use super::breakpoints::title;
use super::{lane_list, value};

/// `who` names the thread, unless it is the only one. `place` is its frame and line.
pub(super) fn hits(hits: &[Hit], focus: Option<&Focus>, who: Option<&str>, place: &str) -> String {
    let subject = who.map_or(String::new(), |who| format!("{who} hit "));
    let is_wave = focus.is_some_and(|focus| focus.lane.is_some());
    let mut text = String::new();
    for Hit { breakpoint, lanes, cause, .. } in hits {
        let title = title(breakpoint);
        text += &match cause {
            Cause::LeftScope => format!("\n{}\n", watchpoint_ended(breakpoint.number)),
            Cause::Watched { old, new, by } => {
                let values = match old {
                    Some(old) => format!("Old value = {}\nNew value", value(old)),
                    None => "Value".into(),
                };
                let by = by.as_ref().map_or(String::new(), |by| accessor(by, *lanes));
                format!("\n{subject}{title}\n\n{values} = {}\n{by}", value(new))
            }
            Cause::Finding(finding) => {
                let lanes =
                    if is_wave { format!("with {}, ", lane_list(*lanes)) } else { "".into() };
                let (kind, report) = (&finding.kind.0, screen(std::slice::from_ref(finding)));
                return format!("{text}\n{report}\n\n{subject}{title} ({kind}), {lanes}{place}");
            }
            Cause::NonFinite { is_nan } => {
                let (made, lanes) =
                    (if *is_nan { "a NaN" } else { "an infinity" }, lane_list(*lanes));
                return format!("{text}\n{subject}{title} (makes {made}), with {lanes}, {place}");
            }
            Cause::Reached { launch } => {
                let launch = match (&breakpoint.kind, launch, focus) {
                    (BreakpointKind::Dispatch, Some(launch), Some(focus)) => {
                        format!(" (launch {launch} of {})", focus.name)
                    }
                    _ => String::new(),
                };
                let lanes =
                    if is_wave { format!("with {}, ", lane_list(*lanes)) } else { "".into() };
                // Watchpoints come first, and as in gdb only the first breakpoint is named.
                return format!("{text}\n{subject}{title}{launch}, {lanes}{place}");
            }
        };
    }
    text + place
}

pub(super) fn watchpoint_ended(number: u32) -> String {
    format!(
        "Watchpoint {number} deleted because the program has left the block in\n\
         which its expression is valid."
    )
}

fn accessor(by: &Accessor, lanes: u64) -> String {
    let who = match by {
        Accessor::CopyEngine => "the GPU's copy engine".into(),
        Accessor::Unrecorded => "the debugger, or by work that was not recorded".into(),
        Accessor::RuntimeKernel => "a copy or fill kernel of the runtime".into(),
        Accessor::Instruction(CodePlace { pc, place, .. }) => {
            let line = place.as_ref().map(|at| format!(", {}:{}", at.file, at.line));
            format!("{} at {pc:#x}{}", lane_list(lanes), line.unwrap_or_default())
        }
    };
    format!("Accessed by {who}.\n")
}

pub(super) fn condition_errors(hits: &[Hit]) -> impl Iterator<Item = String> {
    hits.iter().filter_map(|Hit { breakpoint, condition_error, .. }| {
        let (number, error) = (breakpoint.number, condition_error.as_ref()?);
        Some(format!("Error in testing condition for breakpoint {number}:\n{error}"))
    })
}
