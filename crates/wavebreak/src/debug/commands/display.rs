//! Expressions that are printed at each stop.

use anyhow::{Result, bail};
use wavebreak_debugger::{Error, ExpressionError};

use super::{Command, ranges, selects};
use crate::debug::console::Console;

pub const COMMANDS: &[Command] = &[
    Command::new(
        "display",
        add,
        "Print an expression now, and at each stop where its names mean something.\n\
         With format i or s, or a size, examine the memory that it points to, as in display/i $pc.",
    )
    .aliases(&["disp"])
    .completing(super::Complete::Expression)
    .usage("[/FORMAT] [EXPRESSION]"),
    Command::new("undisplay", remove, "Stop displaying expressions, by default all.")
        .usage("[NUMBER|FIRST-LAST]..."),
    Command::new("info display", list, "List the expressions that are displayed."),
];

#[derive(Default)]
pub struct Displays {
    all: Vec<Display>,
    last_number: u32,
}

#[derive(Clone)]
struct Display {
    number: u32,
    /// With its format.
    text: String,
    is_enabled: bool,
}

impl Display {
    fn show(&self, console: &mut Console) -> Result<()> {
        let Self { number, text, .. } = self;
        let (letters, _) = super::data::split_format(text)?;
        if letters.size.is_some() || matches!(letters.format, Some('i' | 's')) {
            let (memory, result) = console.capture(&format!("x{text}"));
            result?;
            console.write(&format!("{number}: x{text}\n{memory}"));
        } else {
            let value = super::data::value_text(console, text)?;
            console.say(format_args!("{number}: {text} = {value}"));
        }
        Ok(())
    }
}

pub fn show_all(console: &mut Console) {
    for display in console.following.displays.all.clone().iter().filter(|it| it.is_enabled) {
        let Err(error) = display.show(console) else { continue };
        if !matches!(error.downcast_ref(), Some(Error::Expression(ExpressionError::NoSymbol(_)))) {
            console.say(format_args!("{}: {} = <error: {error}>", display.number, display.text));
        }
    }
}

fn add(console: &mut Console, text: &str) -> Result<()> {
    if text.is_empty() {
        show_all(console);
        return Ok(());
    }
    let number = console.following.displays.last_number + 1;
    let display = Display { number, text: text.into(), is_enabled: true };
    if console.debugger.pid().is_some() {
        display.show(console)?;
    }
    console.following.displays.last_number = number;
    console.following.displays.all.push(display);
    Ok(())
}

fn chosen(displays: &Displays, list: &str) -> Result<impl Fn(&Display) -> bool + use<>> {
    let list = ranges(list)?;
    for range in &list {
        if !displays.all.iter().any(|display| range.contains(&display.number)) {
            bail!("No display number {}.", range.start());
        }
    }
    Ok(move |display: &Display| selects(&list, display.number))
}

pub(super) fn remove(console: &mut Console, list: &str) -> Result<()> {
    let is_chosen = chosen(&console.following.displays, list)?;
    console.following.displays.all.retain(|display| !is_chosen(display));
    Ok(())
}

pub(super) fn set_enabled(console: &mut Console, list: &str, is_enabled: bool) -> Result<()> {
    let is_chosen = chosen(&console.following.displays, list)?;
    let displays = console.following.displays.all.iter_mut();
    displays.filter(|it| is_chosen(it)).for_each(|display| display.is_enabled = is_enabled);
    Ok(())
}

fn list(console: &mut Console, _: &str) -> Result<()> {
    let row = |Display { number, text, is_enabled }: &Display| {
        format!("\n{number}:   {}  {text}", if *is_enabled { 'y' } else { 'n' })
    };
    let rows: String = console.following.displays.all.iter().map(row).collect();
    console.say(match rows.is_empty() {
        true => "There are no auto-display expressions now.".into(),
        false => format!("Auto-display expressions now in effect:\nNum Enb Expression{rows}"),
    });
    Ok(())
}
