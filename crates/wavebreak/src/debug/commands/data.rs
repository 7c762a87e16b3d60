//! Expressions and variables.

use anyhow::{Result, bail};
use wavebreak_debugger::data::{Format, Named};

use super::{Command, optional};
use crate::debug::console::Console;
use crate::debug::render;

pub const COMMANDS: &[Command] = &[
    Command::new(
        "print",
        print,
        "Print the value of a C expression in the selected lane.\n\
         It may use threadIdx, blockIdx, blockDim, gridDim, warpSize, get_global_id(0) and its kin,\n\
         earlier values ($, $1), and FIRST@COUNT for an array in memory.\n\
         FORMAT is x, o or t for base 16, 8 or 2, d or u for signed or unsigned, or c for a character.",
    )
    .aliases(&["p", "inspect"])
    .usage("[/FORMAT] EXPRESSION"),
    Command::new("info args", arguments, "Print the selected frame's arguments."),
    Command::new("info locals", locals, "Print the selected frame's local variables."),
];

fn print(console: &mut Console, arguments: &str) -> Result<()> {
    let (letters, expression) = match arguments.strip_prefix('/') {
        Some(rest) => rest.split_once(char::is_whitespace).unwrap_or((rest, "")),
        None => ("", arguments),
    };
    let format = match letters {
        "" => Format::Natural,
        "x" => Format::Hexadecimal,
        "o" => Format::Octal,
        "t" => Format::Binary,
        "d" => Format::Signed,
        "u" => Format::Unsigned,
        "c" => Format::Character,
        _ => bail!("Undefined output format \"{letters}\"."),
    };
    let recorded = console.debugger.print(optional(expression).unwrap_or("$"), format)?;
    console.say(render::recorded(&recorded));
    Ok(())
}

fn arguments(console: &mut Console, _: &str) -> Result<()> {
    let variables = console.debugger.arguments()?;
    show(console, &variables, "No arguments.");
    Ok(())
}

fn locals(console: &mut Console, _: &str) -> Result<()> {
    let variables = console.debugger.locals()?;
    show(console, &variables, "No locals.");
    Ok(())
}

fn show(console: &mut Console, variables: &[Named], if_none: &str) {
    if variables.is_empty() {
        console.say(if_none);
    }
    for Named { name, value } in variables {
        console.say(format_args!("{name} = {}", render::value(value)));
    }
}
