//! The selected thread's frames.

use ratatui::layout::Size;
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use wavebreak_debugger::data::FrameInfo;

use super::{Contents, Rows};
use crate::tui::scene::Scene;
use crate::tui::text;

#[derive(Default)]
pub struct Backtrace {
    pub rows: Rows,
}

impl Backtrace {
    pub fn draw(&mut self, scene: &Scene, room: Size) -> Contents {
        let selected = scene.frame().map_or(0, |frame| frame.level);
        self.rows.track(selected);
        let line = |frame: &FrameInfo| {
            let level = Span::from(format!("#{}", frame.level));
            let level = if frame.level == selected { level.reversed() } else { level.dim() };
            let function = text::plain(frame.function.as_deref().unwrap_or("??"));
            let mut line = Line::from(vec![level, " ".into(), function.yellow()]);
            let (file, number) = match (&frame.place, &frame.library) {
                (Some(place), _) => (text::file_name(&place.file), format!(":{}", place.line)),
                (None, Some(library)) => (text::file_name(library), String::new()),
                (None, None) => (format!("{:#x}", frame.pc), String::new()),
            };
            // The line's number matters more than its file.
            let before_number = room.width.saturating_sub(number.len() as u16);
            text::add_if_room(&mut line, format!(" {file}").green(), before_number);
            line.push_span(number);
            line
        };
        let frames = &scene.frames[self.rows.in_sight(scene.frames.len(), room.height.into())];
        let thread = scene.focus.as_ref().map(|focus| format!("thread {}", focus.thread));
        Contents {
            note: thread.unwrap_or_default().dim().into(),
            ..Contents::new("Backtrace", frames.iter().map(line).collect())
        }
    }
}
