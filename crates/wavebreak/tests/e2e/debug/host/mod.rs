//! Debugging host code, mostly in plain C programs.

mod against_gdb;
mod calls;
mod commands;
mod libraries;
mod processes;
mod signals;
mod with_gpu;

use anyhow::Result;
use wavebreak_testbed::{Program, Stack};

use super::transcript::Debuggee;

const ENDED: &str = "…[Inferior 1 (process …) exited normally]…";
/// Whether the C library's own debug file is installed then makes no difference.
pub(super) const WITHOUT_SYSTEM_SYMBOLS: (&str, &str) = ("set debug-file-directory", "");

pub(super) fn library(name: &str) -> Program {
    Program::new(format!("tests/programs/host/{name}.c")).flags(&["-g", "-shared", "-fPIC"])
}

/// One case of `cases.c`, linked with a build of `shapes.c` and compiled with these flags.
fn case_with(name: &str, shapes: &std::path::Path, flags: &[&str]) -> Result<Debuggee> {
    let linked = format!("-Wl,--no-as-needed,{},--as-needed", shapes.display());
    let program = Program::new("tests/programs/host/cases.c").flags(&["-g", &linked]).flags(flags);
    Debuggee::new(Stack::A, "gfx90a", &program, name)
}

pub(super) fn case(name: &str) -> Result<Debuggee> {
    case_with(name, &library("shapes").build(Stack::A)?, &[])
}
