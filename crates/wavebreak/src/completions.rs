//! `wavebreak completions`: a script that completes the command line in a shell.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;
use clap::{Arg, CommandFactory, ValueHint};
use clap_complete::Shell;
use wavebreak_isa::Target;

use crate::CommandLine;

#[derive(clap::Args)]
pub struct Arguments {
    /// The shell that will read the script
    shell: Shell,
}

pub fn main(arguments: Arguments) -> Result<ExitCode> {
    let mut command = CommandLine::command().mut_subcommands(|it| it.mut_args(with_candidates));
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut command, "wavebreak", &mut script);
    io::stdout().write_all(&script).context("cannot write the script")?;
    Ok(ExitCode::SUCCESS)
}

/// Adds what the parsers of some arguments know, but do not tell clap.
fn with_candidates(argument: Arg) -> Arg {
    if argument.get_long() == Some("gpu") {
        // `disasm` takes only targets, and does not read the variable.
        let hardware = argument.get_env().map(|_| "hardware");
        let names = Target::ALL.map(Target::name).into_iter().chain(hardware);
        argument.value_parser(PossibleValuesParser::new(names))
    } else if argument.is_trailing_var_arg_set() {
        argument.value_hint(ValueHint::CommandWithArguments)
    } else {
        argument
    }
}
