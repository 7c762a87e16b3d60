//! Addresses and instructions.

use wavebreak_debugger::data::{Disassembly, InstructionInfo, ShownAddress, SourcePlace};

use super::Style;

/// The bytes of most instructions fit in this many columns.
const RAW_WIDTH: usize = 23;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum SourceOrder {
    #[default]
    NoSource,
    /// Instructions as they lie in memory, with a line wherever it changes.
    ByAddress,
    /// Each line once, with all its instructions.
    ByLine,
}

/// Such as ` <kernel+12>`, or nothing.
fn symbol(label: &ShownAddress) -> String {
    let name = |(name, offset): &(String, u64)| match (Style::Function.paint(name), offset) {
        (name, 0) => format!(" <{name}>"),
        (name, _) => format!(" <{name}+{offset}>"),
    };
    label.symbol.as_ref().map_or(String::new(), name)
}

pub fn label(label: &ShownAddress) -> String {
    Style::Address.paint(&label.address) + &symbol(label)
}

fn mark(instruction: &InstructionInfo) -> &'static str {
    if instruction.is_current { "=> " } else { "   " }
}

pub fn assembly(InstructionInfo { text, refers_to, .. }: &InstructionInfo) -> String {
    match refers_to {
        None => text.clone(),
        Some(target) if text.ends_with(&target.address) => text.clone() + &symbol(target),
        Some(target) => format!("{text}  # {}", label(target)),
    }
}

/// As `x/i` shows it.
pub fn instruction(instruction: &InstructionInfo) -> String {
    format!("{}{}:\t{}", mark(instruction), label(&instruction.label), assembly(instruction))
}

fn dump_line(instruction: &InstructionInfo, function_start: Option<u64>, is_raw: bool) -> String {
    let address = super::frames::address(instruction.address);
    let place = match function_start {
        Some(start) => format!(" <+{}>", instruction.address - start),
        None => symbol(&instruction.label),
    };
    let bytes: Vec<_> = instruction.bytes.iter().map(|byte| format!("{byte:02x}")).collect();
    let raw = if is_raw { format!("{:RAW_WIDTH$}\t", bytes.join(" ")) } else { String::new() };
    format!("{}{address}{place}:\t{raw}{}", mark(instruction), assembly(instruction))
}

pub fn disassembly(dump: &Disassembly, order: SourceOrder, is_raw: bool) -> String {
    let (start, end) = (dump.addresses.start, dump.addresses.end);
    let mut lines = vec![match &dump.function {
        Some(name) => {
            format!("Dump of assembler code for function {}:", Style::Function.paint(name))
        }
        None => format!("Dump of assembler code from {start:#x} to {end:#x}:"),
    }];
    // Code that has no line stays with the code before it.
    let mut last = None;
    let mut instructions: Vec<(Option<&SourcePlace>, _)> = (dump.instructions.iter())
        .map(|instruction| {
            last = instruction.place.as_ref().or(last).filter(|_| order != SourceOrder::NoSource);
            (last, instruction)
        })
        .collect();
    if order == SourceOrder::ByLine {
        let first_file = instructions.iter().find_map(|(place, _)| Some(&(*place)?.file));
        instructions.sort_by_key(|(place, _)| {
            place.map(|place| (Some(&place.file) != first_file, &place.file, place.line))
        });
    }
    let mut shown: Option<&SourcePlace> = None;
    for (place, instruction) in instructions {
        if let Some(SourcePlace { file, line, text: Ok(text) | Err(text), .. }) = place
            && shown.is_none_or(|shown| (&shown.file, shown.line) != (file, *line))
        {
            lines.extend(shown.map(|_| String::new()));
            if shown.is_none_or(|shown| shown.file != *file) {
                lines.push(Style::File.paint(file) + ":");
            }
            lines.push(format!("{line}\t{text}"));
            shown = place;
        }
        lines.push(dump_line(instruction, dump.function.as_ref().map(|_| start), is_raw));
    }
    lines.push("End of assembler dump.".into());
    lines.join("\n")
}
