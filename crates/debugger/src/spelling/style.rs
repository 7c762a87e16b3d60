//! Text carries marks, which become colours or vanish as it is written, so nothing of the program's
//! can pass for an escape sequence. The marks are Unicode's noncharacters, which exist for such
//! private use.

use std::fmt::Display;

pub const END_MARK: char = '\u{fdd0}';
const MARKS: [char; 4] = ['\u{fdd1}', '\u{fdd2}', '\u{fdd3}', '\u{fdd4}'];

#[derive(Clone, Copy)]
pub enum Style {
    Function,
    File,
    Variable,
    Address,
}

impl Style {
    pub const fn mark(self) -> char {
        MARKS[self as usize]
    }

    pub fn paint(self, text: impl Display) -> String {
        format!("{}{text}{END_MARK}", self.mark())
    }
}

pub(super) fn is_mark(character: char) -> bool {
    character == END_MARK || MARKS.contains(&character)
}

pub fn without_marks(text: &str) -> String {
    text.replace(is_mark, "")
}
