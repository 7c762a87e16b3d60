//! `cargo xtask demo`: the debugger, stopped in the kernel of a program with a bug.

use std::io::{IsTerminal, stdin, stdout};
use std::os::unix::process::CommandExt;

use anyhow::{Context, Result};
use wavebreak_testbed::{Program, Run, Stack, install_while};

use crate::cargo::{self, Profile};

const STACK: Stack = Stack::A;

const THINGS_TO_TRY: &str = "\
The debugger will stop in the work-item that stores the wrong result. Things to try:

    info locals       this lane's variables; `right` should equal `centre`
    print tile[41]    where `right` came from, in shared memory
    lane 40           the neighbour that put it there; look at its `source`
    list              the source; `bt`, `next`, `step` and `info threads` are as in gdb
    quit
";

pub fn run() -> Result<()> {
    let wavebreak = install_while(&[STACK], || cargo::build_wavebreak(Profile::Development))?;
    let example = Program::demo();
    eprintln!("Compiling {} with hipcc", example.source().display());
    let program = example.build(STACK)?;

    println!("\n{}", crate::describe_wavebreak(&wavebreak)?);
    println!("$ wavebreak run ./smooth");
    let finished = STACK.command(&wavebreak)?.arg("run").arg(&program).run()?.exited_with(1)?;
    println!("{}", finished.stdout);

    let mut debugger = STACK.command(&wavebreak)?;
    debugger.arg("debug");
    if stdin().is_terminal() && stdout().is_terminal() {
        println!("{THINGS_TO_TRY}");
        let stop = format!("break smooth.hip:{} if i == 999", example.line("STORE")?);
        println!("$ wavebreak debug -ex '{stop}' -ex run ./smooth");
        debugger.args(["-ex", &stop, "-ex", "run"]);
    } else {
        println!("$ wavebreak debug --batch -x smooth.tour ./smooth");
        debugger.args(["--batch", "-x"]).arg(example.source().with_extension("tour"));
    }
    Err(debugger.arg(program).exec()).context("cannot start the debugger")
}
