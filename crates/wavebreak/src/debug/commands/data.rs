//! Expressions, variables and types.

use anyhow::{Result, bail, ensure};
use wavebreak_debugger::data::{Format, Named, Value};

use super::{Command, Complete, flags, number, optional, pattern, required};
use crate::debug::console::Console;
use crate::debug::render::{self, Style};

pub const COMMANDS: &[Command] = &[
    Command::new(
        "print",
        print,
        "Print the value of a C expression in the selected lane.\n\
         It may use threadIdx, blockIdx, blockDim, gridDim, warpSize, get_global_id(0) and its kin,\n\
         earlier values ($, $1), registers ($pc, $v0), and FIRST@COUNT for an array in memory.\n\
         FORMAT is x, o or t for base 16, 8 or 2, z for base 16 with leading zeros, d or u for signed\n\
         or unsigned, c for a character, f for floating point, a for an address or s for a string.",
    )
    .aliases(&["p", "inspect"])
    .usage("[/FORMAT] EXPRESSION")
    .completing(Complete::Expression)
    .repeating(),
    Command::new("call", call, "Like print, but silent if there is no value.")
        .usage("EXPRESSION")
        .completing(Complete::Expression),
    Command::new("output", output, "Like print, but without history, \"$N =\" or a newline.")
        .usage("[/FORMAT] EXPRESSION")
        .completing(Complete::Expression),
    Command::new("printf", printf, "Print values as C's printf does.")
        .usage("\"FORMAT\", EXPRESSION...")
        .completing(Complete::Expression),
    Command::new("set", assign, "Change a setting, or evaluate an assignment.")
        .usage("EXPRESSION")
        .completing(Complete::Expression),
    Command::new("set variable", assign, "Evaluate an assignment, in the selected lane.")
        .aliases(&["var"])
        .usage("EXPRESSION")
        .completing(Complete::Expression),
    Command::new("whatis", whatis, "Print the name of an expression's type.")
        .usage("EXPRESSION|TYPE")
        .completing(Complete::Expression),
    Command::new("ptype", ptype, "Print the definition of a type, or of an expression's.\n/o gives the offsets and sizes of its members, and the holes between them.")
        .aliases(&["pt"])
        .usage("[/o] EXPRESSION|TYPE")
        .completing(Complete::Expression),
    Command::new("info args", arguments, "Print the selected frame's arguments.")
        .usage("[-q] [REGEX]"),
    Command::new("info locals", locals, "Print the selected frame's local variables.")
        .usage("[-q] [REGEX]"),
    Command::new("show convenience", convenience, "Print the $variables that have been set."),
];

/// What may follow a slash, as in `/4xw`.
#[derive(Clone, Copy, Default)]
pub(super) struct Letters {
    pub count: Option<i64>,
    pub format: Option<char>,
    /// In bytes.
    pub size: Option<usize>,
}

impl Letters {
    pub fn value_format(&self) -> Result<Format> {
        Ok(match self.format {
            None => Format::Natural,
            Some('x') => Format::Hexadecimal,
            Some('z') => Format::ZeroHexadecimal,
            Some('o') => Format::Octal,
            Some('t') => Format::Binary,
            Some('d') => Format::Signed,
            Some('u') => Format::Unsigned,
            Some('c') => Format::Character,
            Some('f') => Format::Float,
            Some('a') => Format::Address,
            Some('s') => Format::String,
            Some('r') => Format::Raw,
            Some('i') => bail!("Format letter \"i\" is meaningless in \"print\" command."),
            Some(other) => bail!("Undefined output format \"{other}\"."),
        })
    }
}

pub(super) fn split_format(arguments: &str) -> Result<(Letters, &str)> {
    let mut letters = Letters::default();
    let Some(text) = arguments.strip_prefix('/') else { return Ok((letters, arguments)) };
    let after_count = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '-');
    letters.count = match &text[..text.len() - after_count.len()] {
        "" => None,
        "-" => Some(-1),
        digits => Some(number(digits)?),
    };
    let rest = after_count.trim_start_matches(|c: char| c.is_ascii_alphabetic());
    for letter in after_count[..after_count.len() - rest.len()].chars() {
        match "bhwg".find(letter) {
            Some(power) => letters.size = Some(1 << power),
            None => letters.format = Some(letter),
        }
    }
    Ok((letters, rest.trim_start()))
}

/// The format and expression of a command that prints a value.
pub(super) fn split_value_format(arguments: &str) -> Result<(Format, &str)> {
    let (letters, expression) = split_format(arguments)?;
    ensure!(letters.size.is_none(), "Size letters are meaningless in \"print\" command.");
    ensure!(
        letters.count.is_none_or(|count| count == 1),
        "Item count other than 1 is meaningless in \"print\" command."
    );
    Ok((letters.value_format()?, expression))
}

fn print(console: &mut Console, arguments: &str) -> Result<()> {
    let (format, expression) = split_value_format(arguments)?;
    let recorded = console.debugger.print(optional(expression).unwrap_or("$"), format)?;
    let text = formatted(console, format, &recorded.type_name, &recorded.value);
    console.say(format_args!("${} = {text}", recorded.number));
    Ok(())
}

fn call(console: &mut Console, expression: &str) -> Result<()> {
    if let Some(recorded) = console.debugger.call(required(expression, "an expression")?)? {
        console.say(console.settings.layout.recorded(&recorded));
    }
    Ok(())
}

/// What `output` prints.
pub(super) fn value_text(console: &mut Console, arguments: &str) -> Result<String> {
    let (format, expression) = split_value_format(arguments)?;
    let (type_name, value) =
        console.debugger.value_of(required(expression, "an expression")?, format)?;
    Ok(formatted(console, format, &type_name, &value))
}

/// With a format, a pointer is shown without its type.
fn formatted(console: &Console, format: Format, type_name: &str, value: &Value) -> String {
    let layout = console.settings.layout;
    if format == Format::Natural { layout.typed(type_name, value) } else { layout.value(value) }
}

fn output(console: &mut Console, arguments: &str) -> Result<()> {
    value_text(console, arguments).map(|text| console.write(&text))
}

fn printf(console: &mut Console, arguments: &str) -> Result<()> {
    let text = console.debugger.printf(required(arguments, "a format and values")?)?;
    console.write(&String::from_utf8_lossy(&text));
    Ok(())
}

fn assign(console: &mut Console, expression: &str) -> Result<()> {
    Ok(console.debugger.assign(required(expression, "a setting or an assignment")?)?)
}

fn whatis(console: &mut Console, text: &str) -> Result<()> {
    let name = console.debugger.type_name(optional(text).unwrap_or("$"))?;
    console.say(format_args!("type = {name}"));
    Ok(())
}

fn ptype(console: &mut Console, text: &str) -> Result<()> {
    let ([with_offsets], text) = super::flags(text, ["/o"]);
    let text = optional(text).unwrap_or("$");
    if with_offsets && let Some(layout) = console.debugger.type_layout(text)? {
        console.say(layout);
        return Ok(());
    }
    let definition = console.debugger.type_definition(text)?;
    console.say(format_args!("type = {definition}"));
    Ok(())
}

fn arguments(console: &mut Console, filter: &str) -> Result<()> {
    let variables = console.debugger.arguments()?;
    show(console, variables, filter, "arguments")
}

fn locals(console: &mut Console, filter: &str) -> Result<()> {
    let variables = console.debugger.locals()?;
    show(console, variables, filter, "locals")
}

fn convenience(console: &mut Console, _: &str) -> Result<()> {
    let variables = console.debugger.convenience_variables();
    show(console, variables, "", "convenience variables")
}

fn show(console: &mut Console, mut variables: Vec<Named>, filter: &str, kind: &str) -> Result<()> {
    let ([is_quiet], filter) = flags(filter, ["-q"]);
    let wanted = pattern(filter)?;
    variables.retain(|variable| wanted.is_match(&variable.name));
    if variables.is_empty() && !is_quiet {
        console.say(format_args!("No {}{kind}.", if filter.is_empty() { "" } else { "matching " }));
    }
    for variable in &variables {
        console.say(named(console.settings.layout, variable));
    }
    Ok(())
}

pub(super) fn named(layout: render::Layout, Named { name, value }: &Named) -> String {
    format!("{} = {}", Style::Variable.paint(name), layout.value(value))
}
