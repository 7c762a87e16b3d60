//! Breakpoints.

use wavebreak_debugger::data::{BreakpointInfo, BreakpointLocation};

pub fn new_breakpoint(BreakpointInfo { number, place, locations, .. }: &BreakpointInfo) -> String {
    let Some(first) = locations.first() else {
        return format!(
            "No GPU code loaded so far has \"{place}\".\nBreakpoint {number} ({place}) pending."
        );
    };
    let rest = match (locations.len(), &first.place) {
        (1, Some(at)) => format!(": file {}, line {}.", at.file, at.line),
        (1, None) => String::new(),
        (count, _) => format!(": {place}. ({count} locations)"),
    };
    format!("Breakpoint {number} at {:#x}{rest}", first.address)
}

fn location(location: &BreakpointLocation) -> String {
    let function = location.function.as_ref().map_or(String::new(), |name| format!(" in {name}"));
    let place =
        location.place.as_ref().map_or(String::new(), |at| format!(" at {}:{}", at.file, at.line));
    format!("{:#018x}{function}{place}", location.address)
}

pub fn breakpoint_table(breakpoints: &[BreakpointInfo]) -> String {
    let mut lines = vec!["Num     Type           Disp Enb Address            What".to_owned()];
    for BreakpointInfo { number, place, condition, hits, locations } in breakpoints {
        let what = match locations.as_slice() {
            [] => format!("{:18} {place}", "<PENDING>"),
            [only] => location(only),
            _ => "<MULTIPLE>".into(),
        };
        lines.push(format!("{number:<7} breakpoint     keep y   {what}"));
        lines.extend(condition.as_ref().map(|condition| format!("\tstop only if {condition}")));
        let plural = if *hits == 1 { "" } else { "s" };
        lines.extend((*hits > 0).then(|| format!("\tbreakpoint already hit {hits} time{plural}")));
        for (index, one) in locations.iter().enumerate().filter(|_| locations.len() > 1) {
            lines.push(format!("{:27} y   {}", format!("{number}.{}", index + 1), location(one)));
        }
    }
    lines.join("\n")
}
