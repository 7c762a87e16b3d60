//! Settings, each with a command to set it and one to show it.

use std::io::IsTerminal;

use anyhow::{Result, bail};

use super::{Command, Complete, number, support};
use crate::debug::console::Console;
use crate::debug::render::Layout;

pub struct Settings {
    /// Whether each command is printed before it runs.
    pub traces_commands: bool,
    pub layout: Layout,
    pub has_colour: bool,
    pub allows_pending: bool,
    pub prompt: String,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            traces_commands: false,
            layout: Layout::Flat,
            has_colour: can_colour() && !anstyle_query::no_color(),
            allows_pending: true,
            prompt: "(wavebreak) ".into(),
        }
    }
}

fn can_colour() -> bool {
    std::io::stdout().is_terminal() && anstyle_query::term_supports_color()
}

const ON_OFF: &[&str] = &["on", "off"];

/// Makes a `set` and a `show` command of each row. Those of `groups` only hold others. Those of
/// `fixed` are there for people's scripts: they have one value, and say so if asked for another.
macro_rules! settings {
    (
        groups: [$($group:literal),* $(,)?],
        $(($name:literal, $usage:literal, $words:expr, $help:literal, $set:expr, $show:expr),)*
        fixed: [$(($fixed:literal, $is_as_built:expr, $state:literal, $why:literal)),* $(,)?] $(,)?
    ) => {
        &[
            Command::new("show", |console, _| support::help(console, "show"), "Show a setting."),
            $(
                Command::new(
                    concat!("set ", $group),
                    |console, _| support::help(console, concat!("set ", $group)),
                    concat!("Change a setting of the group \"", $group, "\"."),
                ),
                Command::new(
                    concat!("show ", $group),
                    |console, _| support::help(console, concat!("show ", $group)),
                    concat!("Show a setting of the group \"", $group, "\"."),
                ),
            )*
            $(
                Command::new(concat!("set ", $name), $set, concat!("Set ", $help))
                    .usage($usage)
                    .completing(Complete::Words($words)),
                Command::new(
                    concat!("show ", $name),
                    |console, _| show(console, $show),
                    concat!("Show ", $help),
                ),
            )*
            $(
                Command::new(
                    concat!("set ", $fixed),
                    |console, value| warn_unless(console, $is_as_built(value)?, $why),
                    concat!("Accepted for scripts' sake. ", $why),
                )
                .usage("VALUE"),
                Command::new(concat!("show ", $fixed), |console, _| show(console, |_| $state.into()), $why),
            )*
        ]
    };
}

pub const COMMANDS: &[Command] = settings! {
    groups: ["print", "style", "breakpoint", "history", "debuginfod"],
    (
        "print elements", "COUNT|unlimited", &["unlimited"],
        "how many elements of an array or characters of a string are printed.",
        |console, value| limit(value).map(|count| console.debugger.set_max_elements(count)),
        |console| {
            let count = spell_limit(console.debugger.max_elements());
            format!("Limit on string chars or array elements to print is {count}.")
        }
    ),
    (
        "print pretty", "[on|off]", ON_OFF, "whether each member of a structure has its own line.",
        |console, value| {
            console.settings.layout = if is_on(value)? { Layout::Indented(0) } else { Layout::Flat };
            Ok(())
        },
        |console| {
            let state = on_off(console.settings.layout != Layout::Flat);
            format!("Pretty formatting of structures is {state}.")
        }
    ),
    (
        "listsize", "COUNT|unlimited", &["unlimited"], "how many lines \"list\" prints.",
        |console, value| limit(value).map(|count| console.debugger.set_list_size(count)),
        |console| {
            let count = spell_limit(console.debugger.list_size());
            format!("Number of source lines to list by default is {count}.")
        }
    ),
    (
        "breakpoint pending", "on|off|auto", &["on", "off", "auto"],
        "whether a breakpoint may name a place that no code has yet.",
        |console, value| {
            console.settings.allows_pending = value == "auto" || is_on(value)?;
            Ok(())
        },
        |console| {
            let state = on_off(console.settings.allows_pending);
            format!("Debugger's behavior regarding pending breakpoints is {state}.")
        }
    ),
    (
        "style enabled", "[on|off]", ON_OFF, "whether output to a terminal has colour.",
        |console, value| is_on(value).map(|is_on| console.settings.has_colour = is_on && can_colour()),
        |console| {
            let state = if console.settings.has_colour { "enabled" } else { "disabled" };
            format!("CLI output styling is {state}.")
        }
    ),
    (
        "trace-commands", "[on|off]", ON_OFF, "whether each command is printed before it runs.",
        |console, value| is_on(value).map(|is_on| console.settings.traces_commands = is_on),
        |console| format!("State of command tracing is {}.", on_off(console.settings.traces_commands))
    ),
    (
        "prompt", "TEXT", &[], "the prompt.",
        |console, text| {
            console.settings.prompt = format!("{text} ");
            Ok(())
        },
        |console| format!("The prompt is \"{}\".", console.settings.prompt)
    ),
    fixed: [
        ("pagination", is_off, "State of pagination is off.", "Output is never paged."),
        (
            "height", is_unlimited, "Number of lines in a page is unlimited.",
            "Output is never paged."
        ),
        (
            "width", is_unlimited, "Number of characters in a line is unlimited.",
            "Lines are never wrapped."
        ),
        (
            "confirm", is_off, "Whether to confirm potentially dangerous operations is off.",
            "No command asks for confirmation."
        ),
        (
            "non-stop", is_off, "Controlling the inferior in non-stop mode is off.",
            "A stop always stops every thread and wave."
        ),
        (
            "print thread-events", is_off, "Printing of thread events is off.",
            "Threads and waves start and end unannounced."
        ),
        (
            "history save", is_on, "Saving of the history record on exit is on.",
            "What is typed at a terminal is always saved."
        ),
        (
            "debuginfod enabled", is_off, "Debuginfod functionality is off.",
            "Nothing is ever downloaded."
        ),
    ],
};

fn show(console: &mut Console, describe: fn(&Console) -> String) -> Result<()> {
    console.say(describe(console));
    Ok(())
}

fn warn_unless(console: &mut Console, is_as_built: bool, why: &str) -> Result<()> {
    if !is_as_built {
        console.say(format_args!("warning: This has no effect. {why}"));
    }
    Ok(())
}

pub(super) fn is_on(value: &str) -> Result<bool> {
    match value {
        "" | "on" | "1" | "yes" | "enable" => Ok(true),
        "off" | "0" | "no" | "disable" => Ok(false),
        _ => bail!("\"on\" or \"off\" expected."),
    }
}

fn is_off(value: &str) -> Result<bool> {
    is_on(value).map(|is_on| !is_on)
}

pub(super) fn on_off(is_on: bool) -> &'static str {
    if is_on { "on" } else { "off" }
}

fn limit(value: &str) -> Result<usize> {
    if ["unlimited", "0"].contains(&value) { Ok(usize::MAX) } else { number(value) }
}

fn is_unlimited(value: &str) -> Result<bool> {
    Ok(limit(value)? == usize::MAX)
}

fn spell_limit(count: usize) -> String {
    if count == usize::MAX { "unlimited".into() } else { count.to_string() }
}
