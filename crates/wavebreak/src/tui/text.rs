//! Text from anywhere, made safe and fitted to cells.

use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthChar;
use wavebreak_debugger::spelling::{END_MARK, without_marks};
use wavebreak_report::printable;

use crate::debug::render::COLOURS;

const TAB_STOP: usize = 8;

/// One line, with escapes for control characters and spaces for tabs.
fn expanded(text: &str) -> String {
    let (mut all, mut column) = (String::new(), 0);
    for character in printable(text).chars() {
        let is_mark = character == END_MARK || colour_of(character).is_some();
        match character {
            '\t' => {
                all += &" ".repeat(TAB_STOP - column % TAB_STOP);
                column = 0;
            }
            '\n' => all += "\\n",
            _ => {
                all.push(character);
                column += if is_mark { 0 } else { character.width().unwrap_or(0) };
            }
        }
    }
    all
}

fn colour_of(mark: char) -> Option<Color> {
    let (_, colour) = COLOURS.iter().find(|(known, _)| *known == mark)?;
    Some(Color::Indexed(*colour as u8))
}

pub fn plain(text: &str) -> String {
    expanded(&without_marks(text))
}

/// In the colours of its marks.
pub fn marked(text: &str) -> Line<'static> {
    let mut spans = vec![Span::default()];
    for character in expanded(text).chars() {
        match (colour_of(character), spans.last_mut()) {
            (Some(colour), _) => spans.push(Span::styled("", colour)),
            (None, Some(span)) if character != END_MARK => span.content.to_mut().push(character),
            _ => spans.push(Span::default()),
        }
    }
    spans.into()
}

/// Breaks a line wherever it reaches the edge, as a terminal does.
pub fn wrapped(line: &Line, width: usize) -> Vec<Line<'static>> {
    let (mut rows, mut row, mut column) = (Vec::new(), Line::default(), 0);
    for grapheme in line.styled_graphemes(Style::new()) {
        let span = Span::styled(grapheme.symbol.to_owned(), grapheme.style);
        if column > 0 && column + span.width() > width {
            rows.push(std::mem::take(&mut row));
            column = 0;
        }
        column += span.width();
        row.push_span(span);
    }
    rows.push(row);
    rows
}

/// With an ellipsis in the place of what does not fit.
pub fn cut(text: &str, width: usize) -> String {
    cut_line(text.to_owned().into(), width.try_into().unwrap_or(u16::MAX)).to_string()
}

/// The last part of a path.
pub fn file_name(path: &str) -> String {
    plain(path.rsplit('/').next().unwrap_or(path))
}

pub fn add_if_room<'a>(line: &mut Line<'a>, span: Span<'a>, width: u16) {
    if line.width() + span.width() <= width.into() {
        line.push_span(span);
    }
}

/// Marks where it is cut, since half a number would pass for another.
pub fn cut_line(line: Line<'static>, width: u16) -> Line<'static> {
    if line.width() <= width.into() {
        return line;
    }
    let mut first = wrapped(&line, usize::from(width).saturating_sub(1)).swap_remove(0);
    first.push_span("…".dim());
    first
}
