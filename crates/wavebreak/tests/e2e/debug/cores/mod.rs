//! Core files: writing them, and looking at them once the program is gone.

mod damaged;
mod elsewhere;
mod host;
mod writers;

use std::path::Path;

use anyhow::Result;
use wavebreak_testbed::{Program, Stack};

use super::transcript::Debuggee;

fn crash() -> Program {
    Program::new("tests/programs/cores/crash.hip").target("gfx90a").flags(&["-g", "-O0"])
}

fn text(path: &Path) -> String {
    path.display().to_string()
}

/// A session on a core. What is said on opening it comes before the first command's answer.
fn session(stack: Stack, source: Program, core: &Path, more: &[&str]) -> Debuggee {
    let options =
        ["--core", &text(core)].into_iter().chain(more.iter().copied()).map(String::from).collect();
    Debuggee::with_options(stack, options, source)
}

/// Runs some commands, and saves the program as they leave it.
fn save(debuggee: &Debuggee, commands: &[&str], core: &Path) -> Result<()> {
    let gcore = format!("gcore {}", text(core));
    let mut dialogue: Vec<_> = commands.iter().map(|command| (*command, "…")).collect();
    dialogue.push((&gcore, "Saved corefile …"));
    debuggee.check(&dialogue)
}

/// Work-item 201 of `crash.hip` is lane 9 of the second wave of the second work-group.
const AT_THE_FAULT: [(&str, &str); 8] = [
    (
        "",
        "…Program terminated with signal SIGSEGV, Segmentation fault.\n\
         Cause: write to 0x1230, which is not mapped for the GPU.\n\
         [Current thread is …, lane 9 (AMDGPU Lane …/9 (1,0,0)[73,0,0])]\n\
         #0  0x… in store (target=0x1230, value=1565) at …crash.hip:@STORE\n\
         @STORE\t    *target = value; // STORE",
    ),
    ("bt", "#0  … store (…) at …:@STORE\n#1  … in scatter (out=0x…) at …:@CALL"),
    ("x/i $pc", "=> 0x…flat_store_dword …"),
    ("up", "#1 …"),
    ("info locals", "tile = {256, 258, …, 510}\nid = 201\ntriple = {201, 1201, 22}"),
    ("print/x $exec", "$1 = 0xaaaaaaaaaaaaaaaa"),
    ("print bias + blockDim.x", "$2 = 1128"),
    ("info dispatches", "…[256,1,1] [128,1,1] …scatter(int*, int const*, char*)"),
];
