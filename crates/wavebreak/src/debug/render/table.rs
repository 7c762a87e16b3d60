//! Lists in columns, and lists of numbers.

use std::fmt::Display;

use super::style::width;

/// As in gdb, no column is narrower.
const MIN_WIDTH: usize = 4;

pub fn table(headings: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let headings = headings.iter().map(|heading| heading.to_string()).collect();
    let rows: Vec<Vec<String>> = std::iter::once(headings).chain(rows).collect();
    let widest = |column| {
        let cells = rows.iter().filter_map(|row| row.get(column));
        cells.map(|cell: &String| width(cell)).fold(MIN_WIDTH, usize::max)
    };
    let widths: Vec<_> = (0..rows[0].len()).map(widest).collect();
    let line = |row: &Vec<String>| {
        let pad = |(cell, to): (&String, &usize)| cell.clone() + &" ".repeat(to - width(cell) + 1);
        row.iter().zip(&widths).map(pad).collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// The heading of a column of [`id`]s.
pub const ID: &str = "  Id  ";

/// A row's first cell, which marks the current row.
pub fn id(is_current: bool, number: impl Display) -> String {
    format!("{} {number}", if is_current { '*' } else { ' ' })
}

/// Such as `1-10 13`, for rising numbers.
pub fn number_list(numbers: &[u32]) -> String {
    let run = |run: &[u32]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    numbers.chunk_by(|a, b| a + 1 == *b).map(run).collect::<Vec<_>>().join(" ")
}

/// `lane 3`, or `lanes [1-10 13]`.
pub fn lane_list(mask: u64) -> String {
    let lanes: Vec<_> = (0..64).filter(|lane| mask >> lane & 1 != 0).collect();
    let list = number_list(&lanes);
    if lanes.len() == 1 { format!("lane {list}") } else { format!("lanes [{list}]") }
}

pub fn triple([x, y, z]: [impl Display; 3]) -> String {
    format!("{x},{y},{z}")
}
