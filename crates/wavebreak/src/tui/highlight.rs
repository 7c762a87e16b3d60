//! Colours for C, C++, HIP and OpenCL, and for assembly. Only single words and literals are told
//! apart, so that any line can be drawn at once, and code that does not parse still looks right.

use std::sync::LazyLock;

use ratatui::style::{Color, Style};
use ratatui::text::Span;
use regex_lite::Regex;

const KEYWORDS: &str = "alignas alignof asm break case catch class const constant constexpr continue \
    decltype default delete do else enum explicit extern false for friend global goto if inline \
    kernel local namespace new noexcept nullptr operator private protected public restrict return \
    sizeof static static_assert struct switch template this throw true try typedef typename union \
    using virtual volatile while";

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

static SOURCE_TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"//.*|/\*|"(\\.|[^"\\])*"?|'(\\.|[^'\\])*'|^\s*#\s*\w+|\.?\d([eEpP][-+]|[\w.'])*|\w+"#,
    )
});
static TYPE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(u?(char|short|int|long)|float|double|half)\d*$|^(auto|bool|dim3|(un)?signed|void|\w+_t)$",
    )
});
static OPERAND: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^\S+|<.*>|\b[sva](\d+\b|\[\d+:\d+\])|%\w+|\b\d[\w.]*"));

/// The pieces of a line. `is_in_comment` carries a block comment from one line to the next.
pub fn source<'a>(mut line: &'a str, is_in_comment: &mut bool) -> Vec<Span<'a>> {
    let mut spans = Vec::new();
    let mut take = |line: &mut &'a str, length, style| {
        spans.push(Span::styled(&line[..length], style));
        *line = &line[length..];
    };
    let comment = Style::new().dim().italic();
    while !line.is_empty() {
        if *is_in_comment {
            let end = line.find("*/").map(|at| at + 2);
            *is_in_comment = end.is_none();
            let length = end.unwrap_or(line.len());
            take(&mut line, length, comment);
            continue;
        }
        let token = SOURCE_TOKEN.find(line).map_or(line.len()..line.len(), |token| token.range());
        let (word, after) = (&line[token.clone()], &line[token.end..]);
        *is_in_comment = word == "/*";
        let style = match word.trim_start().chars().next() {
            Some('/') => comment,
            Some('"' | '\'') => Color::Green.into(),
            Some('#') => Color::Magenta.into(),
            Some('.' | '0'..='9') => Color::LightRed.into(),
            _ if TYPE.is_match(word) => Color::Cyan.into(),
            _ if KEYWORDS.split(' ').any(|keyword| keyword == word.trim_start_matches("__"))
                || word.starts_with("__") && word.ends_with("__") =>
            {
                Color::Magenta.into()
            }
            _ if after.starts_with('(') => Color::Yellow.into(),
            _ => Style::new(),
        };
        take(&mut line, token.start, Style::new());
        take(&mut line, token.len(), style);
    }
    spans
}

/// Whether each line begins within a block comment.
pub fn comment_states(lines: &[String]) -> Vec<bool> {
    let mut is_in_comment = false;
    let state = |line: &String| {
        let at_start = is_in_comment;
        if is_in_comment || line.contains("/*") {
            source(line, &mut is_in_comment);
        }
        at_start
    };
    lines.iter().map(state).collect()
}

pub fn assembly(text: &str) -> Vec<Span<'static>> {
    let (mut spans, mut done) = (Vec::new(), 0);
    for token in OPERAND.find_iter(text) {
        let colour = match token.as_str().chars().next() {
            _ if token.start() == 0 => Color::Magenta,
            Some('<') => Color::Yellow,
            Some('0'..='9') => Color::LightRed,
            _ => Color::Cyan,
        };
        spans.push(text[done..token.start()].to_owned().into());
        spans.push(Span::styled(token.as_str().to_owned(), colour));
        done = token.end();
    }
    spans.push(text[done..].to_owned().into());
    spans
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_comment_starts_only_in_code() {
        let lines =
            [r#"f("/*", '"'); // /*"#, "a /* é", "b", "*/ c /*/", "*/ d", "e"].map(String::from);
        assert_eq!(comment_states(&lines), [false, false, true, true, true, false]);
        for line in &lines {
            let pieces: String =
                source(line, &mut false).iter().map(|span| &*span.content).collect();
            assert_eq!(&pieces, line);
        }
    }
}
