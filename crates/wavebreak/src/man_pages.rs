//! `wavebreak man-pages`: a page for the command, and one for each subcommand.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Command, CommandFactory};
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, italic, roman};

use crate::CommandLine;

const STATUSES: [(&str, &str); 5] = [
    ("125", "Wavebreak itself failed, or under check no kernel of the program ran."),
    ("126, 127", "The program cannot be executed, or does not exist."),
    ("124", "--timeout ended a hang."),
    ("66", "check found something."),
    ("any other", "The program's own, or 128 plus the signal that ended it."),
];

#[derive(clap::Args)]
pub struct Arguments {
    /// The folder to write them in, such as ~/.local/share/man/man1
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub fn main(Arguments { folder }: Arguments) -> Result<ExitCode> {
    fs::create_dir_all(&folder).with_context(|| format!("cannot create {folder:?}"))?;
    // The long version tells of this machine's processor.
    let mut top = CommandLine::command().long_version(None).disable_help_subcommand(true);
    top.build();
    for command in top.get_subcommands().chain([&top]) {
        write_page(command, &folder)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn write_page(command: &Command, folder: &Path) -> Result<()> {
    let source = concat!("Wavebreak ", env!("CARGO_PKG_VERSION"));
    // The generator leaves out an empty date, and the other fields would move up.
    let man = Man::new(command.clone()).date(" ").source(source).manual("Wavebreak Manual");
    let mut page = Vec::new();
    man.render(&mut page)?;
    closing_sections(command).to_writer(&mut page)?;
    let path = folder.join(man.get_filename());
    wavebreak_output::write(&path, &[&page]).with_context(|| format!("cannot write {path:?}"))
}

fn closing_sections(command: &Command) -> Roff {
    let mut roff = Roff::new();
    if ["run", "check"].contains(&command.get_name()) {
        roff.control("SH", ["EXIT STATUS"]).text([roman("The first that applies:")]);
        for (status, meaning) in STATUSES {
            roff.control("TP", []).text([bold(status)]).text([roman(meaning)]);
        }
    }
    roff.control("SH", ["SEE ALSO"]);
    if !command.has_subcommands() {
        roff.text([bold("wavebreak"), roman("(1).")]);
    }
    let folder = italic("share/doc/wavebreak");
    roff.text([roman("The whole manual is in "), folder, roman(" of Wavebreak's packages.")]);
    roff
}
