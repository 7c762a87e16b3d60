//! Doing by hand what a test does: compiling a program for a stack, and running a command on one.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use wavebreak_testbed::{Program, Stack};

#[derive(clap::Args)]
pub struct Arguments {
    /// a, b, c, pocl or mpi
    #[arg(value_parser = stack)]
    stack: Stack,
    /// Never run as root
    #[arg(long)]
    unprivileged: bool,
    #[arg(required = true, last = true)]
    command: Vec<OsString>,
}

#[derive(clap::Args)]
pub struct CompileArguments {
    /// a, b, c or pocl
    #[arg(value_parser = stack)]
    stack: Stack,
    /// A .hip, .c or .cl file
    source: PathBuf,
    /// A GPU to compile for [default: gfx90a]
    #[arg(long)]
    gpu: Vec<String>,
    /// Compiler flags
    #[arg(last = true)]
    flags: Vec<String>,
}

fn stack(name: &str) -> Result<Stack> {
    let named = |stack: &Stack| format!("{stack:?}").eq_ignore_ascii_case(name);
    Stack::ALL.into_iter().find(named).context("the stacks are a, b, c, pocl and mpi")
}

pub fn run(Arguments { stack, unprivileged, command: words }: Arguments) -> Result<()> {
    let program = &words[0];
    let mut command =
        if unprivileged { stack.unprivileged_command(program) } else { stack.command(program) }?;
    Err(command.args(&words[1..]).exec())
        .with_context(|| format!("cannot run {}", program.display()))
}

pub fn compile(CompileArguments { stack, source, gpu, flags }: CompileArguments) -> Result<()> {
    let flags: Vec<_> = flags.iter().map(String::as_str).collect();
    let program = Program::new(std::path::absolute(source)?).flags(&flags);
    let program = gpu.iter().fold(program, |program, target| program.target(target));
    println!("{}", program.build(stack)?.display());
    Ok(())
}
