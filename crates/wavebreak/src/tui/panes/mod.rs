//! The panes. Each turns the scene into lines that fit its room, and keeps its own scrolling.

mod backtrace;
mod grid;
mod instructions;
mod locals;
mod scrollback;
mod source;

use std::ops::Range;

use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use wavebreak_debugger::data::BreakpointLocation;

pub use self::backtrace::Backtrace;
pub use self::grid::Grid;
pub use self::instructions::Instructions;
pub use self::locals::Locals;
pub use self::scrollback::Scrollback;
pub use self::source::Source;
use super::scene::Scene;
use super::text;

/// The columns at the left of code, in which a click sets a breakpoint.
pub const GUTTER: usize = 5;
/// The rows that are kept in sight on each side of the one that matters.
const CONTEXT: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pane {
    Source,
    Instructions,
    Locals,
    Backtrace,
    Grid,
    Commands,
    Output,
}

pub struct Contents {
    pub title: String,
    pub note: Line<'static>,
    pub lines: Vec<Line<'static>>,
}

impl Contents {
    fn new(title: impl Into<String>, lines: Vec<Line<'static>>) -> Self {
        Self { title: title.into(), note: Line::default(), lines }
    }

    /// Says why there is nothing to show.
    fn excuse(title: &str, reason: &str, width: u16) -> Self {
        Self::new(title, text::wrapped(&text::plain(reason).dim().into(), width.into()))
    }
}

/// Which rows of a list are in sight, and the one that the cursor is on.
#[derive(Default)]
pub struct Rows {
    pub top: usize,
    cursor: usize,
    count: usize,
    height: usize,
    follows_cursor: bool,
}

impl Rows {
    pub fn scroll(&mut self, by: isize) {
        self.top = self.top.saturating_add_signed(by).min(self.count);
    }

    pub fn move_cursor(&mut self, by: isize) {
        self.go_to(self.cursor.saturating_add_signed(by).min(self.count.saturating_sub(1)));
    }

    /// Puts the cursor on one of the rows in sight, if there is one there.
    pub fn point_at(&mut self, row: usize) -> bool {
        let exists = self.top + row < self.count;
        self.cursor = if exists { self.top + row } else { self.cursor };
        exists
    }

    fn go_to(&mut self, row: usize) {
        (self.cursor, self.follows_cursor) = (row, true);
    }

    /// As [`Rows::go_to`], but leaves the scrolling to the user while the row stays the same.
    fn track(&mut self, row: usize) {
        if row != self.cursor {
            self.go_to(row);
        }
    }

    /// The rows to draw. A cursor that has jumped out of sight comes to the middle.
    fn in_sight(&mut self, count: usize, height: usize) -> Range<usize> {
        if std::mem::take(&mut self.follows_cursor) || height != self.height {
            let context = CONTEXT.min(height.saturating_sub(1) / 2);
            let is_near = (self.top.saturating_sub(1)..=self.top + height).contains(&self.cursor);
            let least = (self.cursor + context + 1).saturating_sub(height);
            self.top = match is_near {
                true => self.top.max(least).min(self.cursor.saturating_sub(context)),
                false => self.cursor.saturating_sub(height / 2),
            };
        }
        (self.count, self.height) = (count, height);
        self.top = self.top.min(count.saturating_sub(height));
        self.top..count.min(self.top + height)
    }
}

/// The breakpoints that have a location which passes a test, and whether each is enabled there.
fn breakpoints_at(
    scene: &Scene,
    is_here: impl Fn(&BreakpointLocation) -> bool,
) -> Vec<(u32, bool)> {
    let here = scene.breakpoints.iter().filter_map(|breakpoint| {
        let location = breakpoint.locations.iter().find(|location| is_here(location))?;
        Some((breakpoint.number, breakpoint.is_enabled && location.is_enabled))
    });
    here.collect()
}

fn breakpoint_mark(breakpoints: &[(u32, bool)]) -> Span<'static> {
    match breakpoints.iter().map(|(_, is_enabled)| is_enabled).max() {
        Some(true) => "●".red(),
        Some(false) => "○".red(),
        None => " ".into(),
    }
}

/// The command that deletes some breakpoints, or sets one if there are none.
fn toggle(breakpoints: &[(u32, bool)], place: &str) -> String {
    let numbers: String = breakpoints.iter().map(|(number, _)| format!(" {number}")).collect();
    if numbers.is_empty() { format!("break {place}") } else { format!("delete{numbers}") }
}
