//! Memory, registers and instructions.

use anyhow::{Result, bail};
use wavebreak_debugger::data::{Address, Extent, Format, Item, RegisterValue, Unit};

use super::data::{Letters, split_format};
use super::{Command, Complete, optional, split_at_comma, support};
use crate::debug::console::Console;
use crate::debug::render::{self, SourceOrder};

pub const COMMANDS: &[Command] = &[
    Command::new(
        "x",
        examine,
        "Examine memory, as the selected lane sees it.\n\
         FORMAT is as for print, or i for instructions. SIZE is b, h, w or g for 1, 2, 4 or 8 bytes.\n\
         Both stay as they were last given, and without ADDRESS it goes on where it left off.\n\
         A negative COUNT looks before ADDRESS. An address may name a space: local#0x10.",
    )
    .usage("[/[COUNT][FORMAT][SIZE]] [ADDRESS]")
    .completing(Complete::Expression)
    .continuing(),
    Command::new(
        "disassemble",
        disassemble,
        "Print the instructions of a function or a range, by default the selected frame's function.\n\
         /s adds source lines, /m sorts by them too, and /r adds the bytes.",
    )
    .usage("[/smr] [FUNCTION | ADDRESS | START,END | START,+LENGTH]")
    .completing(Complete::Expression),
    Command::new(
        "info registers",
        registers,
        "Print registers of the selected frame, by default the general ones.\n\
         GROUP is general, scalar, vector, system or all. A vector register has a value for each lane.",
    )
    .aliases(&["r"])
    .usage("[NAME|GROUP]...")
    .completing(Complete::Words(&["all", "general", "scalar", "system", "vector"])),
    Command::new(
        "info all-registers",
        |console, names| registers(console, optional(names).unwrap_or("all")),
        "Print all registers of the selected frame.",
    )
    .usage("[NAME|GROUP]..."),
    Command::new(
        "maintenance",
        |console, _| support::help(console, "maintenance"),
        "Commands that show the debugger's own tables.",
    )
    .aliases(&["mt"]),
    Command::new(
        "maintenance print",
        |console, _| support::help(console, "maintenance print"),
        "Print one of the debugger's own tables.",
    ),
    Command::new("maintenance print address-spaces", spaces, "List the GPU's address spaces."),
];

/// What `x` goes on with.
#[derive(Clone, Copy)]
pub struct Examining {
    count: i64,
    format: char,
    size: usize,
    next: Option<Address>,
}

impl Default for Examining {
    fn default() -> Self {
        Self { count: 1, format: 'x', size: 4, next: None }
    }
}

pub(super) fn examine(console: &mut Console, arguments: &str) -> Result<()> {
    let ((letters, expression), last) = (split_format(arguments)?, console.examining);
    let format = letters.format.unwrap_or(last.format);
    let size = letters.size.unwrap_or(match format {
        'c' => 1,
        'a' => 8,
        'f' if last.size < 4 => 8,
        _ => last.size,
    });
    let count = letters.count.unwrap_or(if arguments.is_empty() { last.count } else { 1 });
    let (unit, per_line) = match format {
        'i' => (Unit::Instruction, 1),
        's' => (Unit::Text, 1),
        _ => {
            let format = Letters { format: Some(format), ..letters }.value_format()?;
            let per_line = if format == Format::Character { 8 } else { (16 / size).min(8) };
            (Unit::Number { format, size }, per_line as u64)
        }
    };
    let mut address = match (optional(expression), last.next) {
        (Some(expression), _) => console.debugger.address_of(expression)?,
        (None, Some(next)) => next,
        (None, None) => bail!("Argument required (starting display address)."),
    };
    let mut total = count.unsigned_abs();
    if count < 0 {
        (address, total) = console.debugger.step_back(address, unit, total)?;
    }
    console.examining = Examining { count, format, size, next: Some(address) };

    while total > 0 && console.exit_code.is_none() {
        console.check_interrupt()?;
        let (items, next) = console.debugger.examine(address, unit, total.min(per_line))?;
        console.say(match items.as_slice() {
            [Item::Instruction(instruction)] => render::instruction(instruction),
            _ => {
                let value = |item: &Item| match item {
                    Item::Value(value) => format!("\t{}", render::value(value)),
                    Item::Instruction(_) => String::new(),
                };
                let label = render::label(&console.debugger.label(address));
                format!("{label}:{}", items.iter().map(value).collect::<String>())
            }
        });
        (address, total) = (next, total - items.len() as u64);
        if count > 0 {
            console.examining.next = Some(next);
        }
    }
    Ok(())
}

fn disassemble(console: &mut Console, arguments: &str) -> Result<()> {
    let (letters, rest) = match arguments.strip_prefix('/') {
        Some(rest) => rest.split_once(char::is_whitespace).unwrap_or((rest, "")),
        None => ("", arguments),
    };
    let (mut order, mut is_raw) = (SourceOrder::NoSource, false);
    for letter in letters.chars() {
        match letter {
            's' => order = SourceOrder::ByAddress,
            'm' => order = SourceOrder::ByLine,
            'r' | 'b' => is_raw = true,
            _ => bail!("Invalid disassembly modifier."),
        }
    }
    let extent = match split_at_comma(rest).map(|(start, end)| (start, end.trim_start())) {
        Some((start, end)) => match end.strip_prefix('+') {
            Some(length) => Extent::Length(start, length),
            None => Extent::Between(start, end),
        },
        None => optional(rest).map_or(Extent::SelectedFunction, Extent::Function),
    };
    let dump = console.debugger.disassemble(extent)?;
    console.say(render::disassembly(&dump, order, is_raw));
    Ok(())
}

fn registers(console: &mut Console, names: &str) -> Result<()> {
    for name in optional(names).unwrap_or("general").split_whitespace() {
        for RegisterValue { name, raw, natural } in console.debugger.registers(name)? {
            let raw = render::value(&raw);
            console.say(match natural {
                Some(natural) => format!("{name:14} {raw:19} {}", render::value(&natural)),
                None => format!("{name:14} {raw}"),
            });
        }
    }
    Ok(())
}

fn spaces(console: &mut Console, _: &str) -> Result<()> {
    let rows = console.debugger.address_spaces().into_iter().map(|space| {
        let (number, size) = (space.dwarf_number.to_string(), space.address_size.to_string());
        vec![space.name.into(), number, size, format!("{:#x}", space.null), "all".into()]
    });
    let headings = ["Name", "DWARF id", "Address size", "Null address", "Access"];
    console.say(render::table(&headings, rows));
    Ok(())
}
