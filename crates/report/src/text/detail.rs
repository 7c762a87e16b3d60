//! One finding, in more lines or fewer.

use std::collections::BTreeSet;

use super::counted;
use super::stack::{backtrace, caller, file_name};
use crate::{Finding, Instruction, Kind, Related, SourceLine};

const MAX_CIRCUMSTANCES: usize = 10;
const OTHER_FRAMES: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Detail {
    Full,
    Medium,
    Brief,
}

impl Detail {
    pub fn lines(self, finding: &Finding) -> Vec<String> {
        let (notes, frames, callers) = match self {
            Self::Full => (6, 10, 4),
            Self::Medium => (3, 5, 1),
            Self::Brief => (1, 0, 0),
        };
        let mut body = whereabouts(finding, self != Self::Brief);
        body.extend(at_most(notes, &finding.notes));
        if self == Self::Brief {
            let current = finding.source.iter().find(|line| line.current);
            let is_own = |frame: &&crate::Frame| {
                current.is_none_or(|line| frame.file.as_ref() == Some(&line.file))
            };
            let frame = finding.frames.iter().find(is_own);
            body.extend(frame.map(|frame| format!("at {}", caller(frame))));
        } else {
            let (rivals, hosts): (Vec<_>, Vec<_>) =
                finding.related.iter().partition(|other| other.role == Related::OTHER);
            let stacks = hosts.into_iter().take(4).flat_map(|other| related(other, callers));
            let sections = [
                source(&finding.source, self == Self::Full),
                titled("GPU backtrace:", backtrace(&finding.frames, frames)),
                rivals.first().map_or(Vec::new(), |rival| other_access(finding, rival)),
                stacks.collect(),
                if self == Self::Full { instructions(&finding.instructions) } else { Vec::new() },
            ];
            for section in sections.into_iter().filter(|section| !section.is_empty()) {
                body.extend((self == Self::Full).then(String::new));
                body.extend(section);
            }
        }
        titled_even_if_empty(format!("{}: {}", title(&finding.kind), finding.message), body)
    }
}

/// What closes a screen.
pub(super) fn footer(finding: &Finding) -> Vec<String> {
    let mut lines = at_most(MAX_CIRCUMSTANCES, &finding.circumstances);
    lines.extend(finding.hint.clone());
    if lines.is_empty() { lines } else { titled_even_if_empty(String::new(), lines) }
}

fn title(kind: &Kind) -> String {
    format!("GPU {}", kind.0.replace('-', " "))
}

fn titled_even_if_empty(title: String, lines: Vec<String>) -> Vec<String> {
    [title].into_iter().chain(lines.into_iter().map(|line| format!("  {line}"))).collect()
}

fn titled(title: &str, lines: Vec<String>) -> Vec<String> {
    if lines.is_empty() { lines } else { titled_even_if_empty(title.into(), lines) }
}

fn at_most(limit: usize, all: &[String]) -> Vec<String> {
    let mut lines: Vec<_> = all.iter().take(limit).cloned().collect();
    if let Some(last) = lines.last_mut().filter(|_| all.len() > limit) {
        *last += &format!(" (and {})", counted((all.len() - limit) as u64, "more line"));
    }
    lines
}

fn point(name: &str, [x, y, z]: [u32; 3]) -> String {
    format!("{name} ({x}, {y}, {z})")
}

fn other_access(finding: &Finding, other: &Related) -> Vec<String> {
    let is_apart = other.dispatch != finding.dispatch;
    let parts = [
        other.kernel.as_ref().filter(|_| is_apart).map(|kernel| format!("kernel {kernel}")),
        other.kernel.is_none().then(|| "a copy or fill".into()),
        other.workgroup.map(|group| point("work-group", group)),
        other.work_item.map(|item| point("work-item", item)),
        other.dispatch.filter(|_| is_apart).map(|dispatch| format!("dispatch {dispatch}")),
    ];
    let who = Vec::from_iter(parts.into_iter().flatten()).join(", ");
    let title =
        format!("It races with the {} by {who}", other.access.as_deref().unwrap_or("access"));
    let lines = [source(&other.source, false), backtrace(&other.frames, OTHER_FRAMES)].concat();
    titled_even_if_empty(title + if lines.is_empty() { "" } else { ":" }, lines)
}

fn whereabouts(finding: &Finding, in_two_lines: bool) -> Vec<String> {
    let place = [
        finding.kernel.as_ref().map(|kernel| format!("in kernel {kernel}")),
        finding.workgroup.map(|group| point("work-group", group)),
        finding.work_item.map(|item| point("work-item", item)),
    ];
    let waves = finding.waves.map_or(String::new(), |all| format!(" in {}", counted(all, "wave")));
    let extent = [
        (finding.count > 0).then(|| counted(finding.count, "work-item") + &waves),
        (!finding.ranks.is_empty()).then(|| ranks(&finding.ranks)),
        finding.agent.as_ref().filter(|_| in_two_lines).map(|agent| format!("agent {agent}")),
        finding.queue.map(|queue| format!("queue {queue}")),
        finding.dispatch.map(|dispatch| format!("dispatch {dispatch}")),
    ];
    let join = |parts: &[Option<String>]| {
        parts.iter().flatten().map(String::as_str).collect::<Vec<_>>().join(", ")
    };
    let lines: Vec<_> =
        [join(&place), join(&extent)].into_iter().filter(|line| !line.is_empty()).collect();
    if in_two_lines || lines.is_empty() { lines } else { vec![lines.join("; ")] }
}

/// Such as `ranks 0-3 7`.
fn ranks(ranks: &BTreeSet<u32>) -> String {
    let ranks = Vec::from_iter(ranks.iter().copied());
    let runs = ranks.chunk_by(|a, b| b - a == 1).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    format!("rank{} {}", if ranks.len() == 1 { "" } else { "s" }, Vec::from_iter(runs).join(" "))
}

fn source(all: &[SourceLine], with_context: bool) -> Vec<String> {
    let shown = all.iter().filter(|line| with_context || line.current).take(7);
    let title = shown.clone().next().filter(|_| with_context).map(|line| format!("{}:", line.file));
    let lines = shown.map(|line| {
        format!("{} {:>5} | {}", if line.current { "=>" } else { "  " }, line.line, line.text)
    });
    title.into_iter().chain(lines).collect()
}

fn related(related: &Related, depth: usize) -> Vec<String> {
    let lead = format!("{} by", related.role);
    let width = lead.chars().count();
    let line = |(level, frame)| {
        format!("{:>width$} {}", if level == 0 { &lead } else { "from" }, caller(frame))
    };
    related.frames.iter().take(depth).enumerate().map(line).collect()
}

fn instructions(all: &[Instruction]) -> Vec<String> {
    let shown = &all[..all.len().min(9)];
    let width = shown.iter().map(|found| found.text.len()).max().unwrap_or(0).min(64);
    let line = |found: &Instruction| {
        let place = found.file.as_deref().zip(found.line);
        let place =
            place.map_or(String::new(), |(file, line)| format!("{}:{line}", file_name(file)));
        let mark = if found.current { "=>" } else { "  " };
        format!("{mark} {}  {:width$}  {place}", found.address, found.text)
    };
    shown.iter().map(line).collect()
}
