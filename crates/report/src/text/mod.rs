//! Findings as text.

mod detail;
mod stack;

use self::detail::Detail;
use crate::Finding;

/// Leaves room, on a screen of 60 lines, for what the runtime says as it aborts.
const MAX_LINES: usize = 54;
const MAX_LINE_LENGTH: usize = 300;

/// Lays findings out in one screen. The first gets the most room, and the others what is left.
pub fn screen(findings: &[Finding]) -> String {
    let Some((first, others)) = findings.split_first() else { return String::new() };
    let layout = |first_detail: Detail, others_detail: Detail, shown: usize| {
        let mut lines = first_detail.lines(first);
        for finding in &others[..shown] {
            lines.push(String::new());
            lines.extend(others_detail.lines(finding));
        }
        if shown < others.len() {
            let rest = counted((others.len() - shown) as u64, "more finding");
            lines.extend([String::new(), format!("and {rest}, which the JSON report lists")]);
        }
        lines.extend(detail::footer(first));
        lines
    };
    let most = others.len().min(MAX_LINES);
    let choices = [
        (Detail::Full, Detail::Medium, most),
        (Detail::Full, Detail::Brief, most),
        (Detail::Medium, Detail::Brief, most),
    ];
    let fewer = (0..most).rev().map(|shown| (Detail::Medium, Detail::Brief, shown));
    let mut layouts = choices.into_iter().chain(fewer).map(|(a, b, shown)| layout(a, b, shown));
    let lines = layouts
        .find(|lines| lines.len() <= MAX_LINES)
        .unwrap_or_else(|| layout(Detail::Brief, Detail::Brief, 0));
    lines.iter().map(|line| one_line(line)).collect::<Vec<_>>().join("\n")
}

/// Makes it printable, and cuts it short if it is long.
pub fn one_line(text: &str) -> String {
    let mut line = printable(text.trim_end()).replace('\n', "\\n");
    if let Some((end, _)) = line.char_indices().nth(MAX_LINE_LENGTH) {
        line.replace_range(end.., "...");
    }
    line
}

/// Keeps names, paths and source lines from acting on the terminal.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' | '\t' => safe.push(character),
            _ if character.is_control() => safe += &format!("\\{:03o}", u32::from(character)),
            _ => safe.push(character),
        }
    }
    safe
}

/// Such as `1 wave` or `2 waves`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Frame, Instruction, Kind, Related, SourceLine};

    fn frames(names: impl Iterator<Item = usize>) -> Vec<Frame> {
        names.map(|name| Frame { function: Some(format!("f{name}")), ..Frame::default() }).collect()
    }

    #[test]
    fn no_number_or_size_of_findings_overflows_the_screen_or_acts_on_it() {
        let text = || "a\nb\x1b[2J".repeat(200);
        let finding = Finding {
            kind: Kind::TRAP,
            message: text(),
            kernel: Some(text()),
            frames: frames(0..100),
            related: vec![Related::new("launched", frames(0..100)); 100],
            notes: vec![text(); 100],
            circumstances: vec![text(); 100],
            source: vec![SourceLine::default(); 100],
            instructions: vec![Instruction::default(); 100],
            hint: Some(text()),
            ..Finding::default()
        };
        for count in [1, 2, 5, 100] {
            let shown = screen(&vec![finding.clone(); count]);
            assert!(shown.lines().count() <= MAX_LINES && !shown.contains('\x1b'), "{shown}");
            assert_eq!(shown.contains("more finding"), shown.matches("GPU trap").count() < count);
        }
    }

    #[test]
    fn a_deep_stack_keeps_both_its_ends() {
        let recursion = std::iter::repeat_n(1, 500).chain([2]);
        let shown = screen(&[Finding { frames: frames(recursion), ..Finding::default() }]);
        assert!(shown.contains("#1  f1\n    ... 498 more calls from the same place\n    #500 f2"));
        let shown = screen(&[Finding { frames: frames(0..500), ..Finding::default() }]);
        assert!(shown.contains("#0  f0\n") && shown.ends_with("#499 f499"), "{shown}");
    }
}
