//! Arrays as pictures, and the panes of the full screen.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use ratatui::layout::Size;
use wavebreak_debugger::data::NumberArray;

use super::{Command, Complete, expressions, number, optional, path, required, words};
use crate::debug::console::Console;
use crate::debug::front_end::{Arrangement, CodeLayout};
use crate::picture::{HeatMap, Palette, Scale, files};

/// The room for a picture that goes to a file or a pipe.
const PAGE: Size = Size::new(80, 24);

pub const COMMANDS: &[Command] = &[
    Command::new(
        "plot",
        plot,
        "Draw an array of numbers as a heat map, or save it as a .png or .npy file.\n\
         ARRAY is an array, a std::vector, or a pointer, which needs its length or its rows and\n\
         columns. The scale runs from the least finite value to the greatest, or from LOW to HIGH.",
    )
    .usage("[-o FILE] [-range LOW HIGH] ARRAY[, LENGTH|ROWS, COLUMNS]")
    .completing(Complete::Expression),
    Command::new("layout", layout, "Show source, instructions or both, in \"debug --tui\".")
        .usage("src|asm|split")
        .completing(Complete::Words(&["src", "asm", "split"])),
    Command::new(
        "colour",
        colour,
        "Colour the lanes by a number, in \"debug --tui\". Without one they show their state.",
    )
    .aliases(&["color"])
    .usage("[EXPRESSION]")
    .completing(Complete::Expression),
];

fn plot(console: &mut Console, mut text: &str) -> Result<()> {
    let (mut file, mut scale) = (None, None);
    loop {
        let options = match words(text)[..] {
            ["-o", name, ..] => {
                file = Some(name);
                vec!["-o", name]
            }
            ["-range", low, high, ..] => {
                let given = Scale { low: number(low)?, high: number(high)? };
                let is_finite = given.low.is_finite() && given.high.is_finite();
                ensure!(is_finite && given.low < given.high, "A range must rise, and be finite.");
                scale = Some(given);
                vec!["-range", low, high]
            }
            [option @ ("-o" | "-range"), ..] => bail!("\"{option}\" lacks its value."),
            _ => break,
        };
        text = options.iter().fold(text, |text, word| text[word.len()..].trim_start());
    }
    let parts = expressions(required(text, "an array")?);
    let (name, lengths) = parts.split_first().context("Argument required (an array).")?;
    ensure!(lengths.len() <= 2, "Give a length, or rows and columns.");
    let mut length = |text: &&str| {
        let length = console.debugger.integer_value(text)?;
        u64::try_from(length).map_err(|_| anyhow!("Invalid length {length}."))
    };
    let shape = lengths.iter().map(&mut length).collect::<Result<Vec<_>>>()?;
    let array = console.debugger.number_array(name, &shape)?;
    let map = Arc::new(HeatMap::new(name, &array, scale));
    console.check_interrupt()?;
    console.say(map.heading());
    if let Some(file) = file {
        return save(console, file, &array, &map);
    }
    let palette = Palette::of_terminal(console.settings.has_colour);
    if console.is_diverted() || !console.front_end.show_picture(&map, palette) {
        map.draw(PAGE, Palette::None).iter().for_each(|line| console.say(line));
    }
    Ok(())
}

fn save(console: &mut Console, name: &str, array: &NumberArray, map: &HeatMap) -> Result<()> {
    let path = path(name);
    let write = |parts: &[&[u8]]| wavebreak_output::write(&path, parts);
    let ending = path.extension().unwrap_or_default().to_ascii_lowercase();
    let (written, note) = if ending == "npy" {
        let (header, data) = files::npy(array);
        (write(&[&header, &data]), None)
    } else {
        ensure!(ending == "png", "The file's name must end in .png or .npy.");
        let (picture, reduction) = files::png(array, map)?;
        (write(&[&picture]), reduction)
    };
    written.map_err(|error| anyhow!("{name}: {error}"))?;
    let note = note.map_or(String::new(), |note| format!(" ({note})"));
    console.say(format_args!("Saved {}{note}", path.display()));
    Ok(())
}

fn arrange(console: &Console, arrangement: Arrangement) -> Result<()> {
    ensure!(console.front_end.arrange(arrangement), "That needs \"wavebreak debug --tui\".");
    Ok(())
}

fn layout(console: &mut Console, name: &str) -> Result<()> {
    let layout = match name {
        "src" => CodeLayout::Source,
        "asm" => CodeLayout::Instructions,
        "split" => CodeLayout::Both,
        _ => bail!("\"src\", \"asm\" or \"split\" expected."),
    };
    arrange(console, Arrangement::Layout(layout))
}

fn colour(console: &mut Console, text: &str) -> Result<()> {
    let debugger = &mut console.debugger;
    // Where a wave is selected, a mistake can be told at once.
    if let (Some(expression), Some(view)) = (optional(text), debugger.view())
        && debugger.lane_states().is_ok()
    {
        debugger.lane_numbers(view.thread, expression)?;
    }
    arrange(console, Arrangement::Colouring(optional(text).map(Into::into)))
}
