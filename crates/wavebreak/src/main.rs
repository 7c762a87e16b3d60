//! A debugger for AMD GPU programs that needs no GPU.

mod check;
mod completions;
mod dap;
mod debug;
mod disasm;
mod doctor;
mod limits;
mod man_pages;
mod merge;
mod options;
mod picture;
mod progress;
mod pump;
mod run;
mod tui;

use std::fmt::Display;
use std::io::Write;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use wavebreak_driver::LaunchError;

/// The exit status for a failure of wavebreak itself, as `env` and `timeout` use it.
const OWN_FAILURE: u8 = 125;

#[derive(Parser)]
#[command(version, long_version = long_version(), about)]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Debug a program's host and GPU code together
    Debug(debug::Arguments),
    /// Run a program on the software GPU at full speed, and explain a GPU fault, trap or hang
    Run(run::Arguments),
    /// Run a program on the software GPU, and find its memory errors and races
    Check(check::Arguments),
    /// Serve an editor over the Debug Adapter Protocol, on standard input and output
    Dap,
    /// Say what this machine can run and debug, and why not
    Doctor(doctor::Arguments),
    /// Merge the reports of several runs or MPI ranks, folding equal findings
    Merge(merge::Arguments),
    /// Print the GPU code in a program, library, offload bundle or code object
    Disasm(disasm::Arguments),
    /// Print a script that completes wavebreak's command line in a shell
    Completions(completions::Arguments),
    /// Write wavebreak's man pages
    ManPages(man_pages::Arguments),
}

fn main() -> ExitCode {
    limits::catch_signals();
    let words = debug::accept_gdb_spellings(std::env::args_os().collect());
    let command_line = match CommandLine::try_parse_from(words) {
        Ok(command_line) => command_line,
        Err(error) => {
            let _ = error.print();
            return ExitCode::from(if error.use_stderr() { OWN_FAILURE } else { 0 });
        }
    };
    if let Command::Debug(_) | Command::Run(_) | Command::Check(_) = command_line.command {
        limits::warn_of_little_memory();
    }
    let result = match command_line.command {
        Command::Debug(arguments) if arguments.tui => tui::main(arguments),
        Command::Debug(arguments) => debug::main(arguments),
        Command::Run(arguments) => run::main(arguments),
        Command::Check(arguments) => check::main(arguments),
        Command::Dap => dap::main(),
        Command::Doctor(arguments) => doctor::main(arguments),
        Command::Merge(arguments) => merge::main(arguments),
        Command::Disasm(arguments) => disasm::main(arguments),
        Command::Completions(arguments) => completions::main(arguments),
        Command::ManPages(arguments) => man_pages::main(arguments),
    };
    result.unwrap_or_else(|error| {
        notify(format_args!("{error:#}"));
        error.downcast_ref().and_then(LaunchError::shell_status).unwrap_or(OWN_FAILURE).into()
    })
}

fn long_version() -> &'static str {
    let path = options::simd().map_or_else(|error| format!("{error:#}"), |simd| simd.to_string());
    format!("{}\nvector path: {path}", env!("CARGO_PKG_VERSION")).leak()
}

/// Tells the user something, in one write so that the program's own output cannot split it.
fn notify(message: impl Display) {
    let _ = std::io::stderr().write_all(format!("wavebreak: {message}\n").as_bytes());
}
