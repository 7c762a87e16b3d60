//! `wavebreak check`: `run`, with the checkers inspecting the GPU.
//!
//! A `session` shows the findings that the `suppressions` let through, and sums them up at the end.

mod session;
mod suppressions;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use wavebreak_debugger::checks::Checks;
use wavebreak_driver::Selection;
use wavebreak_report::Kind;

pub use self::session::Session;
use self::suppressions::Suppressions;
use crate::options::SelectionOptions;
use crate::run;

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// Look only for these kinds of finding, with commas between
    #[arg(long, value_name = "KINDS", value_delimiter = ',', value_parser = kinds())]
    only: Vec<Kind>,
    /// Hide the findings that this file names. May be repeated
    #[arg(long, value_name = "FILE")]
    suppress: Vec<PathBuf>,
    /// Let it pass if no kernel of the program runs on the GPU
    #[arg(long)]
    allow_no_kernels: bool,
    #[command(flatten)]
    selection: SelectionOptions,
    #[command(flatten)]
    run: run::Arguments,
}

fn kinds() -> impl TypedValueParser<Value = Kind> {
    let names = Kind::CHECKED.iter().map(|kind| &*kind.0);
    PossibleValuesParser::new(names).map(|name| Kind(name.into()))
}

/// What the command line asks of the checkers.
pub struct Plan {
    checks: Checks,
    selection: Selection,
    suppressions: Suppressions,
    allows_no_kernels: bool,
}

pub fn main(mut arguments: Arguments) -> Result<ExitCode> {
    let wants = |kind| arguments.only.is_empty() || arguments.only.contains(&kind);
    let plan = Plan {
        checks: Checks {
            bounds: wants(Kind::OUT_OF_BOUNDS),
            use_after_free: wants(Kind::USE_AFTER_FREE),
            uninitialized: wants(Kind::UNINITIALIZED),
            races: wants(Kind::RACE),
            barriers: wants(Kind::BARRIER_DIVERGENCE),
        },
        selection: arguments.selection.selection(),
        suppressions: Suppressions::read(&arguments.suppress)?,
        allows_no_kernels: arguments.allow_no_kernels,
    };
    arguments.run.gpu.seed.get_or_insert(0);
    run::on_software_gpu(&arguments.run, Some(plan))
}
