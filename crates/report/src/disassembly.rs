//! The instructions around a wave's PC with their source, laid out as AMD's debug agent does.

use std::fmt::{self, Display, Formatter};
use std::ops::Range;

use crate::text::one_line;
use crate::{Instruction, printable};

#[derive(Clone)]
pub struct Disassembly {
    pub function: String,
    pub function_start: u64,
    /// Its URI.
    pub code_object: String,
    pub loaded_at: Range<u64>,
    pub lines: Vec<DisassemblyLine>,
}

#[derive(Clone)]
pub struct DisassemblyLine {
    pub address: u64,
    pub instruction: Instruction,
    /// The text of the instruction's line, if its file can be read.
    pub source: Option<String>,
}

impl Display for Disassembly {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "Disassembly for function {}:", printable(&self.function))?;
        writeln!(f, "    code object: {}", printable(&self.code_object))?;
        writeln!(f, "    loaded at: [{:#x}-{:#x}]", self.loaded_at.start, self.loaded_at.end)?;
        let mut last = None;
        for DisassemblyLine { address, instruction, source } in &self.lines {
            let place = instruction.file.as_ref().zip(instruction.line);
            if let Some((file, line)) = place.filter(|_| place != last) {
                writeln!(f)?;
                if last.is_none_or(|(last_file, _)| last_file != file) {
                    writeln!(f, "{}:", one_line(file))?;
                }
                let text = source.as_deref().unwrap_or_default();
                writeln!(f, "{}", one_line(&format!("{line:<7} {text}")))?;
                last = place;
            }
            let mark = if instruction.current { "=>" } else { "" };
            let offset = address - self.function_start;
            writeln!(f, " {mark:2} {address:#x} <+{offset}>:    {}", instruction.text)?;
        }
        writeln!(f, "\nEnd of disassembly.")
    }
}
