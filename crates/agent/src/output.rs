//! Where reports and messages go.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufWriter, Write};

use wavebreak_report::{WaveDump, printable};

use crate::options::Level;

/// A failure to write is nobody's to hear of.
pub struct Output {
    /// Without one, standard error.
    pub file: Option<File>,
    pub level: Level,
}

impl Output {
    fn stream(&self) -> Box<dyn Write + '_> {
        match &self.file {
            Some(file) => Box::new(file),
            None => Box::new(io::stderr()),
        }
    }

    /// In one write, so that the program's own output cannot split it.
    pub fn say(&self, message: impl Display) {
        let _ = self.stream().write_all(format!("wavebreak: {message}\n").as_bytes());
    }

    pub fn log(&self, level: Level, message: impl Display) {
        if level <= self.level {
            self.say(printable(&message.to_string()));
        }
    }

    pub fn dump(&self, mut waves: impl Iterator<Item = WaveDump>) {
        let mut stream = BufWriter::new(self.stream());
        let _ = waves.try_for_each(|wave| writeln!(stream, "{wave}"));
    }
}
