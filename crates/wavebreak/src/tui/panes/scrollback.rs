//! Lines that keep coming: the console's, and the program's.

use std::collections::VecDeque;

use ratatui::layout::Size;
use ratatui::style::Stylize;
use ratatui::text::Line;

use super::Contents;
use crate::tui::text;

const MAX_LINES: usize = 10_000;
/// A longer line is broken.
const MAX_LINE_BYTES: usize = 4096;

#[derive(Default)]
struct Written {
    text: String,
    is_error: bool,
}

#[derive(Default)]
pub struct Scrollback {
    lines: VecDeque<Written>,
    /// The one that has yet to end.
    open: Written,
    /// Whether that ends in a carriage return, so that more text replaces it.
    has_returned: bool,
    /// How many rows at the end are out of sight.
    back: usize,
    width: usize,
}

impl Scrollback {
    pub fn add(&mut self, text: &str, is_error: bool) {
        for character in text.chars() {
            match character {
                '\n' => self.end_line(),
                '\r' => self.has_returned = true,
                _ => {
                    if std::mem::take(&mut self.has_returned) {
                        self.open.text.clear();
                    } else if self.open.text.len() >= MAX_LINE_BYTES {
                        self.end_line();
                    }
                    self.open.text.push(character);
                    self.open.is_error = is_error;
                }
            }
        }
    }

    /// Adds a line of its own, and brings it into sight.
    pub fn add_line(&mut self, text: &str) {
        if !self.open.text.is_empty() {
            self.end_line();
        }
        self.add(text, false);
        self.end_line();
        self.back = 0;
    }

    fn end_line(&mut self) {
        let line = std::mem::take(&mut self.open);
        // What the user has gone back to stays where it is.
        self.back += if self.back > 0 { self.rows_of(&line).len() } else { 0 };
        self.has_returned = false;
        self.lines.push_back(line);
        self.lines.drain(..self.lines.len().saturating_sub(MAX_LINES));
    }

    pub fn scroll(&mut self, by: isize) {
        self.back = self.back.saturating_add_signed(by.saturating_neg());
    }

    fn rows_of(&self, written: &Written) -> Vec<Line<'static>> {
        let line = text::marked(&written.text);
        text::wrapped(&if written.is_error { line.red() } else { line }, self.width)
    }

    pub fn draw(&mut self, title: &str, room: Size) -> Contents {
        let height = usize::from(room.height);
        self.width = room.width.into();
        let newest_first = Some(&self.open).filter(|open| !open.text.is_empty()).into_iter();
        let newest_first = newest_first.chain(self.lines.iter().rev());
        let rows = newest_first.flat_map(|line| self.rows_of(line).into_iter().rev());
        let (mut shown, mut back) = (VecDeque::new(), 0);
        for row in rows.take(self.back.saturating_add(height)) {
            shown.push_front(row);
            back += usize::from(shown.len() > height);
            shown.truncate(height);
        }
        self.back = back;
        let note = (back > 0).then(|| format!("{back} more below"));
        Contents {
            note: note.unwrap_or_default().yellow().into(),
            ..Contents::new(title, shown.into())
        }
    }
}
