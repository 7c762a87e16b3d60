//! Where a console's text goes, and who hears of the program's events.

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;

use ratatui::layout::Size;
use wavebreak_debugger::data::Event;

use super::console::Console;
use super::{before_termination, render};
use crate::picture::{HeatMap, Palette, to_ansi};
use crate::progress::{Gauge, StatusLine};

/// Text comes with its marks, which [`render::finished`] turns into colours or removes.
pub trait FrontEnd {
    /// A failure ends the session.
    fn write(&self, text: &str, has_colour: bool) -> io::Result<()>;

    fn write_error(&self, text: &str);

    /// Where long work is to show, if anywhere.
    fn gauge(&self) -> io::Result<Option<Box<dyn Gauge>>>;

    /// The program has been set going.
    fn on_resume(&self, _console: &Console) {}

    /// Says whether the console is to print the event. One command may bring many stops.
    fn on_event(&self, _console: &mut Console, _event: &Event) -> bool {
        true
    }

    /// What reads commands in the place of standard input.
    fn editor(&self) -> Option<&dyn LineEditor> {
        None
    }

    /// Says whether it has panes to arrange.
    fn arrange(&self, _arrangement: Arrangement) -> bool {
        false
    }

    /// Says whether it has a better way to show a picture than as text.
    fn show_picture(&self, _map: &Arc<HeatMap>, _palette: Palette) -> bool {
        false
    }
}

pub trait LineEditor {
    /// None at the end of input.
    fn read_line(&self, console: &mut Console, prompt: &str) -> anyhow::Result<Option<String>>;
}

pub enum Arrangement {
    Layout(CodeLayout),
    /// The expression that colours the lanes, if not their state.
    Colouring(Option<String>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CodeLayout {
    Source,
    Instructions,
    Both,
}

pub struct StandardStreams;

impl FrontEnd for StandardStreams {
    /// Flushes at once, since the program writes to the same place.
    fn write(&self, text: &str, has_colour: bool) -> io::Result<()> {
        let mut out = io::stdout().lock();
        out.write_all(render::finished(text, has_colour).as_bytes()).and_then(|()| out.flush())
    }

    fn gauge(&self) -> io::Result<Option<Box<dyn Gauge>>> {
        let guarded = |line| before_termination(StatusLine::give_back).and(Ok(line));
        StatusLine::open().map(guarded).transpose()
    }

    fn show_picture(&self, map: &Arc<HeatMap>, palette: Palette) -> bool {
        let size = io::stdout().is_terminal().then(ratatui::crossterm::terminal::size);
        let Some(Ok((width @ 1.., height @ 1..))) = size else { return false };
        // The command, the heading and the next prompt stay in sight.
        let lines = map.draw(Size::new(width, height.saturating_sub(3)), palette);
        let text: String = lines.iter().map(|line| to_ansi(line) + "\n").collect();
        io::stdout().write_all(text.as_bytes()).is_ok()
    }

    fn write_error(&self, text: &str) {
        // If even this cannot be written, there is nobody left to tell.
        let _ = io::stderr().write_all(render::finished(text, false).as_bytes());
    }
}
