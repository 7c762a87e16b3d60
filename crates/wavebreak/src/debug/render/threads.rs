//! Lanes, and stacks without their values.

use wavebreak_debugger::data::{Call, CodePlace, LaneRow, LaneState, StackGroup};

use super::Style;
use super::frames::{address, at, frame, function};
use super::table::{ID, id, number_list, table};

/// Such as `left off in FUNCTION at FILE:LINE`.
pub fn left_off(CodePlace { pc, function: name, place }: &CodePlace) -> String {
    let place = match place {
        Some(place) => at(&place.file, place.line),
        None => format!(" at {}", address(*pc)),
    };
    format!("left off in {}{place}", function(name.as_ref()))
}

pub fn lane_table(lanes: &[LaneRow]) -> String {
    let row = |lane: &LaneRow| {
        let (state, place) = match lane.state {
            LaneState::Active => ("A", lane.frame.as_ref().map(frame)),
            LaneState::Inactive => {
                let place = lane.left_off.as_ref().map(left_off);
                ("I", Some(format!("({})", place.as_deref().unwrap_or("inactive"))))
            }
            LaneState::Unused => ("U", Some("(unused)".into())),
        };
        let number = id(lane.is_selected, lane.number);
        vec![number, state.into(), lane.target_id.clone(), place.unwrap_or_default()]
    };
    table(&[ID, "State", "Target Id", "Frame"], lanes.iter().map(row))
}

pub fn calls(calls: &[Call]) -> String {
    let line = |(level, call): (usize, &Call)| {
        let name = function(call.function.as_ref());
        match &call.position {
            Ok((file, line)) => format!("#{level:<2} {name}{}", at(file, *line)),
            Err(pc) => {
                let from =
                    call.image.as_ref().map(|image| format!(" from {}", Style::File.paint(image)));
                format!("#{level:<2} {} in {name}{}", address(*pc), from.unwrap_or_default())
            }
        }
    };
    calls.iter().enumerate().map(line).collect::<Vec<_>>().join("\n")
}

pub fn stack_group(group: &StackGroup) -> String {
    let (count, list) = (group.threads.len(), number_list(&group.threads));
    let kind = if group.is_waves { "wave" } else { "host thread" };
    let plural = if count == 1 { "" } else { "s" };
    format!("{count} {kind}{plural} (thread{plural} {list}):\n{}", calls(&group.calls))
}
