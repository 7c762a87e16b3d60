//! Instructions as text, in the syntax of LLVM's assembler.

mod immediate;
mod memory;
mod operand;
mod vector;

use std::fmt::{self, Display, Formatter, Result};

use crate::table::{Kind, Number, Style};
use crate::{Encoding, Instruction, Operand};

impl Display for Instruction {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        use Encoding::*;
        out.write_str(self.name)?;
        let mut printer = Printer { instruction: self, out, has_operands: false };
        match self.encoding {
            Sop1 | Sop2 | Sopk | Sopc | Sopp => printer.operands(),
            Vop1 | Vop2 | Vopc | Vop3 | Vop3p | Vopd => printer.vector_alu(),
            Smem => printer.scalar_memory(),
            Ds => printer.local_memory(),
            Mubuf | Mtbuf => printer.buffer(),
            Flat | Global | Scratch => printer.flat(),
            Mimg => printer.image(),
        }?;
        self.dual.as_ref().map_or(Ok(()), |second| write!(out, " :: {second}"))
    }
}

struct Printer<'a, 'b> {
    instruction: &'a Instruction,
    out: &'a mut Formatter<'b>,
    has_operands: bool,
}

impl Printer<'_, '_> {
    /// Lets `write!` print here.
    fn write_fmt(&mut self, text: fmt::Arguments) -> Result {
        self.out.write_fmt(text)
    }

    fn begin_operand(&mut self) -> Result {
        self.out.write_str(if std::mem::replace(&mut self.has_operands, true) { ", " } else { " " })
    }

    /// The operands in the table's order.
    fn operands(&mut self) -> Result {
        let instruction = self.instruction;
        for slot in &instruction.opcode.slots {
            match (slot.kind, instruction.operand(slot.role)) {
                (Kind::Immediate(Style::Optional), _) if instruction.simm16 == 0 => {}
                (Kind::Immediate(style), _) => {
                    self.begin_operand()?;
                    self.immediate(style, instruction.simm16)?;
                }
                (_, Some(operand)) => {
                    self.begin_operand()?;
                    self.modified_operand(slot, operand)?;
                }
                (_, None) => {}
            }
        }
        Ok(())
    }

    /// A whole operand, or `off` in place of none.
    fn operand_or_off(&mut self, operand: Option<Operand>) -> Result {
        self.begin_operand()?;
        match operand {
            Some(operand) => self.operand(operand, Number::B32),
            None => write!(self, "off"),
        }
    }

    fn flags(&mut self, flags: &[(bool, &str)]) -> Result {
        flags.iter().filter(|(is_set, _)| *is_set).try_for_each(|(_, name)| write!(self, " {name}"))
    }

    /// ` name:value`, unless the value is zero.
    fn named(&mut self, name: &str, value: impl Into<i32>) -> Result {
        match value.into() {
            0 => Ok(()),
            value => write!(self, " {name}:{value}"),
        }
    }

    fn list(&mut self, separator: &str, items: impl IntoIterator<Item: Display>) -> Result {
        for (index, item) in items.into_iter().enumerate() {
            write!(self, "{}{item}", if index == 0 { "" } else { separator })?;
        }
        Ok(())
    }

    /// ` name:[a,b,c]`, from the first `count` fields of `width` bits in `bits`.
    fn array(&mut self, name: &str, bits: u32, width: usize, count: usize) -> Result {
        write!(self, " {name}:[")?;
        self.list(",", (0..count).map(|index| bits >> (index * width) & ((1 << width) - 1)))?;
        write!(self, "]")
    }
}
