//! Source text.

use anyhow::Result;

use super::{Command, optional};
use crate::debug::console::Console;

pub const COMMANDS: &[Command] = &[Command::new(
    "list",
    list,
    "Print source lines: around a place, between two, before the last listing (-), or else after it.\n\
     A place is FUNCTION, LINE, FILE:LINE or FILE:FUNCTION.",
)
.aliases(&["l"])
.usage("[PLACE | [FIRST],[LAST] | -]")
.repeating()];

fn list(console: &mut Console, arguments: &str) -> Result<()> {
    let debugger = &mut console.debugger;
    // A comma in a function's template arguments or parameters does not make a range.
    let range = arguments.rsplit_once(',').filter(|(_, last)| !last.contains(['>', ')']));
    let lines = match (arguments, range) {
        ("" | "+", _) => debugger.list_next(),
        ("-", _) => debugger.list_previous(),
        (_, Some((first, last))) => debugger.list_between(optional(first), optional(last)),
        (place, None) => debugger.list_around(place),
    };
    for (number, text) in lines? {
        console.say(format_args!("{number}\t{text}"));
    }
    Ok(())
}
