//! Colour. Text carries marks, which become escape sequences or vanish as it is written, so nothing
//! of the program's can pass for an escape sequence. The marks are Unicode's noncharacters, which
//! exist for such private use.

use std::fmt::Display;

use anstyle::{AnsiColor, Reset};
use wavebreak_report::printable;

const END: char = '\u{fdd0}';

/// gdb's colours.
const COLOURS: [(char, AnsiColor); 4] = [
    (Style::Function.mark(), AnsiColor::Yellow),
    (Style::File.mark(), AnsiColor::Green),
    (Style::Variable.mark(), AnsiColor::Cyan),
    (Style::Address.mark(), AnsiColor::Blue),
];

#[derive(Clone, Copy)]
pub enum Style {
    Function,
    File,
    Variable,
    Address,
}

impl Style {
    const fn mark(self) -> char {
        ['\u{fdd1}', '\u{fdd2}', '\u{fdd3}', '\u{fdd4}'][self as usize]
    }

    pub fn paint(self, text: impl Display) -> String {
        format!("{}{text}{END}", self.mark())
    }
}

pub(super) fn is_mark(character: char) -> bool {
    character == END || COLOURS.iter().any(|(mark, _)| *mark == character)
}

pub(super) fn width(text: &str) -> usize {
    finished(text, false).chars().count()
}

/// What is written for a text.
pub fn finished(text: &str, has_colour: bool) -> String {
    let text = printable(text);
    if !has_colour {
        return text.replace(is_mark, "");
    }
    let colour = |text: String, (mark, colour): &(char, AnsiColor)| {
        text.replace(*mark, &colour.render_fg().to_string())
    };
    COLOURS.iter().fold(text, colour).replace(END, &Reset.to_string())
}
