//! Writes the opcode tables in `crates/isa/tables` from what `llvm-mc` decodes.

mod formats;
mod listing;
mod probe;
mod row;

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::Result;
use wavebreak_isa::{Family, Target};

const HEADER: &str = "# Written by `cargo xtask isa-tables`. src/table.rs explains the columns.\n";

/// The targets of each row, in the order in which rows are written.
type Rows = BTreeMap<(Family, u64, String), Vec<&'static str>>;

pub fn run() -> Result<()> {
    let folder = wavebreak_testbed::checkout().join("crates/isa/tables");
    let mut tables = BTreeMap::<String, Rows>::new();
    for target in Target::DISTINCT {
        for format in formats::formats(target.family()) {
            let rows = tables.entry(format!("{:?}", format.encoding).to_lowercase()).or_default();
            for (opcode, answers) in probe::probe(target, &format)? {
                let Some(text) = row::describe(&format, &answers)? else { continue };
                let twin = rows.keys().find(|key| (key.1, &key.2) == (opcode, &text)).cloned();
                let key = twin.unwrap_or((target.family(), opcode, text));
                rows.entry(key).or_default().push(target.name().trim_start_matches("gfx"));
            }
        }
    }
    for (name, rows) in tables {
        let mut table = String::from(HEADER);
        for ((_, opcode, text), targets) in rows {
            writeln!(table, "{opcode:<4} {:<16} {text}", targets.join(","))?;
        }
        std::fs::write(folder.join(name).with_extension("txt"), table)?;
    }
    Ok(())
}
