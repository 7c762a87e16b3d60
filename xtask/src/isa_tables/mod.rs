//! Writes the opcode tables in `crates/isa/tables` from what `llvm-mc` decodes.

mod formats;
mod listing;
mod probe;
mod row;

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::Result;
use wavebreak_isa::{Pattern, Target};

use self::formats::Format;

const HEADER: &str = "# Written by `cargo xtask isa-tables`. src/table.rs explains the columns.\n";

/// For each opcode and description, the places in `Target::DISTINCT` of the targets that have it.
type Rows = BTreeMap<(u32, String), Vec<usize>>;

pub fn run() -> Result<()> {
    let folder = wavebreak_testbed::checkout().join("crates/isa/tables");
    let mut tables = BTreeMap::<String, Rows>::new();
    for (place, target) in Target::DISTINCT.into_iter().enumerate() {
        for pattern in Pattern::of_family(target.family()) {
            let format = Format::new(target, pattern);
            let rows = tables.entry(format!("{:?}", pattern.encoding).to_lowercase()).or_default();
            for (opcode, answers) in probe::probe(target, &format)? {
                let Some(text) = row::describe(&format, &answers)? else { continue };
                rows.entry((opcode, text)).or_default().push(place);
            }
        }
    }
    for (name, rows) in tables {
        let mut rows = Vec::from_iter(rows);
        rows.sort_by_key(|(_, places)| Target::DISTINCT[places[0]].family());
        let mut table = String::from(HEADER);
        for ((opcode, text), places) in rows {
            writeln!(table, "{opcode:<4} {:<16} {text}", runs(&places))?;
        }
        std::fs::write(folder.join(name).with_extension("txt"), table)?;
    }
    Ok(())
}

/// Such as `900-950,1201`.
fn runs(places: &[usize]) -> String {
    let name = |place: &usize| Target::DISTINCT[*place].name().trim_start_matches("gfx");
    let runs = places.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{}-{}", name(first), name(last)),
        alone => alone.iter().map(name).collect(),
    });
    runs.collect::<Vec<_>>().join(",")
}
