//! Set-up, demo, tests, benchmark and generators.

mod bench;
mod cargo;
mod conformance;
mod demo;
mod dist;
mod fuzz;
mod hardware;
mod isa_tables;
mod on;
mod test;

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use clap::Parser;
use wavebreak_testbed::{Run, Stack, install_while};

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Open the debugger in the kernel of a sample program with a bug
    Demo,
    /// Install what is missing, then run the linters and every test
    Test {
        /// Only run the debugger's tests, on this machine's own GPU and ROCm
        #[arg(long, value_parser = ["hardware"])]
        gpu: Option<String>,
    },
    /// Time the workloads beside PoCL and Oclgrind
    Bench(bench::Arguments),
    /// Run other projects' test suites
    Conformance(conformance::Arguments),
    /// Look for inputs that make a parser or the software GPU panic or hang
    Fuzz(fuzz::Arguments),
    /// Make the installed tree, the tarball and the .deb in target/dist
    Dist(dist::Build),
    /// Format the Rust, C, HIP, OpenCL and Python sources
    Format,
    /// Install the stacks that the tests need
    Setup,
    /// Write the opcode tables anew, from what LLVM decodes
    IsaTables,
    /// Run a command on a stack
    On(on::Arguments),
    /// Compile a test program for a stack, and print the result's path
    Compile(on::CompileArguments),
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Demo => demo::run(),
        Task::Test { gpu: None } => test::run(),
        Task::Test { gpu: Some(_) } => hardware::test_on_card(),
        Task::Bench(arguments) => bench::run(arguments),
        Task::Conformance(arguments) => conformance::run(&arguments),
        Task::Dist(build) => dist::run(&build),
        Task::Fuzz(arguments) => fuzz::run(&arguments),
        Task::Format => test::format(),
        Task::Setup => install_while(&Stack::ALL, || Ok(())),
        Task::IsaTables => isa_tables::run(),
        Task::On(arguments) => on::run(arguments),
        Task::Compile(arguments) => on::compile(arguments),
    }
}

/// The binary's version, and the vector path that it takes on this machine.
fn describe_wavebreak(binary: &Path) -> Result<String> {
    Ok(Command::new(binary).arg("--version").run()?.success()?.stdout)
}
