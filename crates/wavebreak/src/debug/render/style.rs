//! Colour, for the marks that text carries.

use anstyle::{AnsiColor, Reset};
pub use wavebreak_debugger::spelling::Style;
use wavebreak_debugger::spelling::{END_MARK, without_marks};
use wavebreak_report::printable;

/// gdb's colours.
pub const COLOURS: [(char, AnsiColor); 4] = [
    (Style::Function.mark(), AnsiColor::Yellow),
    (Style::File.mark(), AnsiColor::Green),
    (Style::Variable.mark(), AnsiColor::Cyan),
    (Style::Address.mark(), AnsiColor::Blue),
];

pub(super) fn width(text: &str) -> usize {
    finished(text, false).chars().count()
}

/// What is written for a text.
pub fn finished(text: &str, has_colour: bool) -> String {
    let text = printable(text);
    if !has_colour {
        return without_marks(&text);
    }
    let colour = |text: String, (mark, colour): &(char, AnsiColor)| {
        text.replace(*mark, &colour.render_fg().to_string())
    };
    COLOURS.iter().fold(text, colour).replace(END_MARK, &Reset.to_string())
}
