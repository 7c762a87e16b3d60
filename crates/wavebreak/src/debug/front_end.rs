//! Where a console's text goes, and who hears of the program's events.

use std::io::{self, Write};

use wavebreak_debugger::data::Event;

use super::console::Console;
use super::render;

/// Text comes with its marks, which [`render::finished`] turns into colours or removes.
pub trait FrontEnd {
    /// A failure ends the session.
    fn write(&self, text: &str, has_colour: bool) -> io::Result<()>;

    fn write_error(&self, text: &str);

    /// The program has been set going.
    fn on_resume(&self, _console: &Console) {}

    /// Says whether the console is to print the event. One command may bring many stops.
    fn on_event(&self, _console: &mut Console, _event: &Event) -> bool {
        true
    }
}

pub struct StandardStreams;

impl FrontEnd for StandardStreams {
    /// Flushes at once, since the program writes to the same place.
    fn write(&self, text: &str, has_colour: bool) -> io::Result<()> {
        let mut out = io::stdout().lock();
        out.write_all(render::finished(text, has_colour).as_bytes()).and_then(|()| out.flush())
    }

    fn write_error(&self, text: &str) {
        // If even this cannot be written, there is nobody left to tell.
        let _ = io::stderr().write_all(render::finished(text, false).as_bytes());
    }
}
