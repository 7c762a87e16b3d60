//! Breakpoints, catchpoints and watchpoints.

use wavebreak_debugger::data::{
    BreakpointInfo, BreakpointKind, BreakpointLocation, Disposition, WatchKind,
};

const NON_FINITE: &str = "NaN or infinity";

/// Such as `Temporary breakpoint 2`, or `Hardware watchpoint 3: total`.
pub(super) fn title(breakpoint: &BreakpointInfo) -> String {
    let BreakpointInfo { number, kind, place, disposition, .. } = breakpoint;
    let noun = match (kind, disposition) {
        (BreakpointKind::Stop, Disposition::Delete) => "Temporary breakpoint",
        (BreakpointKind::Stop, _) => "Breakpoint",
        (
            BreakpointKind::Dispatch | BreakpointKind::Finding | BreakpointKind::NonFinite,
            Disposition::Delete,
        ) => "Temporary catchpoint",
        (BreakpointKind::Dispatch | BreakpointKind::Finding | BreakpointKind::NonFinite, _) => {
            "Catchpoint"
        }
        (BreakpointKind::Print(_), _) => "Dprintf",
        // Scripts look for gdb's names, in which "hardware" means that it costs no single steps.
        (BreakpointKind::Watch(kind), _) => {
            let purpose = match kind {
                WatchKind::Change => "",
                WatchKind::Read => "read ",
                WatchKind::Access => "access (read/write) ",
            };
            return format!("Hardware {purpose}watchpoint {number}: {place}");
        }
    };
    format!("{noun} {number}")
}

fn dispatch_of(kernel: &str) -> String {
    if kernel.is_empty() { "dispatch".into() } else { format!("dispatch of {kernel}") }
}

fn finding_of(kinds: &str) -> String {
    if kinds.is_empty() { "finding".into() } else { format!("finding: {kinds}") }
}

pub fn new_breakpoint(breakpoint: &BreakpointInfo) -> String {
    let (BreakpointInfo { place, locations, .. }, title) = (breakpoint, title(breakpoint));
    let first = match (&breakpoint.kind, locations.first()) {
        (BreakpointKind::Watch(_), _) => return title,
        (BreakpointKind::NonFinite, _) => return format!("{title} ({NON_FINITE})"),
        (BreakpointKind::Finding, _) => return format!("{title} ({})", finding_of(place)),
        (BreakpointKind::Dispatch, found) if found.is_some() || place.is_empty() => {
            return format!("{title} ({})", dispatch_of(place));
        }
        (_, None) => {
            return format!("No code loaded so far has \"{place}\".\n{title} ({place}) pending.");
        }
        (_, Some(first)) => first,
    };
    let rest = match (locations.len(), &first.place) {
        (1, Some(at)) => format!(": file {}, line {}.", at.file, at.line),
        (1, None) => String::new(),
        (count, _) => format!(": {place}. ({count} locations)"),
    };
    format!("{title} at {:#x}{rest}", first.address)
}

fn location(location: &BreakpointLocation) -> String {
    let function = location.function.as_ref().map_or(String::new(), |name| format!(" in {name}"));
    let place =
        location.place.as_ref().map_or(String::new(), |at| format!(" at {}:{}", at.file, at.line));
    format!("{:#018x}{function}{place}", location.address)
}

pub fn breakpoint_table(breakpoints: &[BreakpointInfo]) -> String {
    let heading = "Num     Type           Disp Enb Address            What".to_owned();
    std::iter::once(heading).chain(breakpoints.iter().flat_map(rows)).collect::<Vec<_>>().join("\n")
}

fn rows(breakpoint: &BreakpointInfo) -> Vec<String> {
    let BreakpointInfo { number, kind, place, hits, ignore, .. } = breakpoint;
    let (type_name, what) = match kind {
        BreakpointKind::Stop => ("breakpoint", None),
        BreakpointKind::Print(_) => ("dprintf", None),
        BreakpointKind::Dispatch => ("catchpoint", Some(dispatch_of(place))),
        BreakpointKind::NonFinite => ("catchpoint", Some(NON_FINITE.into())),
        BreakpointKind::Finding => ("catchpoint", Some(finding_of(place))),
        BreakpointKind::Watch(WatchKind::Change) => ("hw watchpoint", Some(place.clone())),
        BreakpointKind::Watch(WatchKind::Read) => ("read watchpoint", Some(place.clone())),
        BreakpointKind::Watch(WatchKind::Access) => ("acc watchpoint", Some(place.clone())),
    };
    let (what, several): (_, &[_]) = match (what, breakpoint.locations.as_slice()) {
        (Some(what), _) => (format!("{:18} {what}", ""), &[]),
        (None, []) => (format!("{:18} {place}", "<PENDING>"), &[]),
        (None, [only]) if only.is_enabled => (location(only), &[]),
        (None, several) => ("<MULTIPLE>".into(), several),
    };
    let disposition = match breakpoint.disposition {
        Disposition::Keep => "keep",
        Disposition::Disable => "dis",
        Disposition::Delete => "del",
    };
    let enabled = if breakpoint.is_enabled { 'y' } else { 'n' };
    let plural = if *hits == 1 { "" } else { "s" };
    let details = [
        breakpoint.condition.as_ref().map(|condition| format!("stop only if {condition}")),
        breakpoint.thread.map(|thread| format!("stop only in thread {thread}")),
        breakpoint.launch.map(|launch| format!("stop only in launch {launch}")),
        (*hits > 0).then(|| format!("breakpoint already hit {hits} time{plural}")),
        (*ignore > 0).then(|| format!("ignore next {ignore} hits")),
    ];
    let mut lines = vec![format!("{number:<7} {type_name:14} {disposition:4} {enabled}   {what}")];
    lines.extend(details.into_iter().flatten().map(|detail| format!("\t{detail}")));
    if let BreakpointKind::Print(format) = kind {
        lines.push(format!("        printf {format}"));
    }
    lines.extend(breakpoint.commands.iter().map(|command| format!("        {command}")));
    for (index, one) in several.iter().enumerate() {
        let enabled = match (one.is_enabled, breakpoint.is_enabled) {
            (true, true) => "y",
            (true, false) => "y-",
            (false, _) => "n",
        };
        let number = format!("{number}.{}", index + 1);
        lines.push(format!("{number:27} {enabled:3} {}", location(one)));
    }
    lines
}
