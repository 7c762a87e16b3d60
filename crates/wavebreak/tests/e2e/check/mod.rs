//! `wavebreak check` and `catch finding`. What a program must give is marked in its source.

mod catching;
mod marks;
mod mutations;
mod options;
mod verdicts;

use std::ffi::OsStr;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::Value;
use wavebreak_testbed::{Finished, Program, Run, Stack};

use crate::support::wavebreak;

const FOUND: i32 = 66;

fn program(name: &str) -> Program {
    Program::new(format!("tests/programs/check/{name}"))
}

fn bug(name: &str) -> Program {
    Program::new(format!("tests/programs/bugs/{name}.hip"))
}

/// Stack A has no gfx1100.
pub fn hip(stack: Stack, optimization: &str) -> Program {
    let program = program("with_hip.hip").flags(&["-g", "-std=c++17", optimization]);
    if stack == Stack::A { program } else { program.target("gfx90a").target("gfx1100") }
}

fn opencl_host(stack: Stack) -> Result<PathBuf> {
    program("with_opencl.c").flags(&["-g"]).build(stack)
}

struct Checked {
    finished: Finished,
    report: Value,
}

/// The arguments are those after `wavebreak check`.
fn check(stack: Stack, arguments: &[&dyn AsRef<OsStr>]) -> Result<Checked> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("report.json");
    let finished =
        wavebreak(stack)?.args(["check", "--report"]).arg(&path).args(arguments).run()?;
    let report = serde_json::from_slice(&fs::read(&path).with_context(|| finished.to_string())?)?;
    Ok(Checked { finished, report })
}

impl Checked {
    fn findings(&self) -> &[Value] {
        self.report["findings"].as_array().map_or(&[], |all| all)
    }

    /// The kind of each finding, and the name and line of the file that it has in front.
    fn places(&self) -> Vec<(&str, &str, usize)> {
        fn place(finding: &Value) -> (&str, &str, usize) {
            let (file, line) = front(finding);
            (finding["kind"].as_str().unwrap_or_default(), file, line)
        }
        self.findings().iter().map(place).collect()
    }
}

/// The file's name and the line of the first frame of a finding, or of what is related to one.
fn front(stack: &Value) -> (&str, usize) {
    let frame = &stack["frames"][0];
    let file = frame["file"].as_str().and_then(|path| path.rsplit('/').next());
    (file.unwrap_or_default(), frame["line"].as_u64().unwrap_or(0) as usize)
}

fn related<'a>(finding: &'a Value, role: &str) -> &'a Value {
    let found = finding["related"].as_array().into_iter().flatten().find(|it| it["role"] == role);
    found.unwrap_or(&Value::Null)
}
