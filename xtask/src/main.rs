//! Set-up, demo, tests, benchmark and generators.

mod on;

use anyhow::Result;
use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Install the stacks that the tests need
    Setup,
    /// Run a command on a stack
    On(on::Arguments),
    /// Compile a test program for a stack, and print the result's path
    Compile(on::CompileArguments),
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Setup => wavebreak_testbed::install(&wavebreak_testbed::Stack::ALL),
        Task::On(arguments) => on::run(arguments),
        Task::Compile(arguments) => on::compile(arguments),
    }
}
