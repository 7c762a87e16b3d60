//! Crash and hang reports, as text and as JSON.

mod agent;
mod crashes;
mod files;
mod hangs;
mod hardware;
mod matrix;

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use wavebreak_testbed::{Finished, Program, Run, Running, Stack};

use crate::support::{OPENCL_UNOPTIMIZED, signal, wavebreak};

const DEBUG: &[&str] = &["-O0", "-g"];

fn program(name: &str) -> Program {
    Program::new(format!("tests/programs/reports/{name}"))
}

/// A way to run the kernels of `kernels.cl`.
struct Subject {
    stack: Stack,
    host: Program,
    /// Those after the kernel's name.
    arguments: Vec<OsString>,
}

impl Subject {
    fn hip(flags: &[&str]) -> Result<Self> {
        Ok(Self { stack: Stack::A, host: program("with_hip.hip").flags(flags), arguments: vec![] })
    }

    fn opencl(flags: &[&str]) -> Result<Self> {
        let mut options = flags.join(" ");
        if flags.contains(&"-O0") {
            options = format!("{options} {OPENCL_UNOPTIMIZED}");
        }
        let arguments = vec![program("kernels.cl").source().into(), options.into()];
        Ok(Self { stack: Stack::B, host: program("with_opencl.c").flags(DEBUG), arguments })
    }

    fn hsa(flags: &[&str]) -> Result<Self> {
        let arguments = vec![program("kernels.cl").flags(flags).build(Stack::C)?.into()];
        Ok(Self { stack: Stack::C, host: program("with_hsa.c").flags(DEBUG), arguments })
    }

    fn command(&self, options: &[&str], kernel: &str) -> Result<Command> {
        let mut command = wavebreak(self.stack)?;
        command.arg("run").args(options).arg(self.host.build(self.stack)?);
        command.arg(kernel).args(&self.arguments);
        Ok(command)
    }

    /// Runs a kernel with `--report`, and has `meanwhile` bring it to an end if it needs that.
    fn report(
        &self,
        options: &[&str],
        kernel: &str,
        meanwhile: impl FnOnce(&Running) -> Result<()>,
    ) -> Result<(Finished, Value)> {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("report.json");
        let options = [options, &["--report", path.to_str().context("not Unicode")?]].concat();
        let running = self.command(&options, kernel)?.start()?;
        meanwhile(&running)?;
        let finished = running.finish()?;
        ensure!(fs::read_dir(&folder)?.count() == 1, "more than the report was left");
        Ok((finished, read_json(&path)?))
    }
}

/// The kernels of `kernels.cl` that crash.
const CRASHES: [&str; 5] = ["trap", "unmapped", "read_only_page", "wild_jump", "overflow"];

/// Checks that a report made through the driver's debug interface tells what the software GPU does.
/// Which waves had failed by the time that they were suspended is a matter of chance.
fn check_against_software(subject: &Subject, kernel: &str, report: &Value) -> Result<()> {
    let gist = |report: &Value| {
        let finding = &report["findings"][0];
        let places = |frames: &Value| {
            let frames = frames.as_array().into_iter().flatten();
            Vec::from_iter(frames.map(|it| format!("{} {}", it["function"], it["line"])))
        };
        let wording = |name: &str| {
            let text = finding[name].to_string();
            Vec::from_iter(
                text.split(' ').filter(|word| !word.contains(char::is_numeric)).map(String::from),
            )
        };
        let stacks =
            [&finding["frames"], related(finding, "launched"), related(finding, "allocated")];
        let count = report["findings"].as_array().map(Vec::len);
        (count, ["kind", "kernel", "message", "notes"].map(wording), stacks.map(places))
    };
    let (ours, expected) = (gist(report), gist(&subject.report(&[], kernel, unattended)?.1));
    ensure!(ours == expected, "{kernel}: {ours:?} is not {expected:?}");
    Ok(())
}

/// The place in the grid of the work-item that a finding describes.
fn grid_index(finding: &Value) -> Option<u64> {
    Some(finding["workgroup"][0].as_u64()? * 256 + finding["work_item"][0].as_u64()?)
}

fn read_json(path: &Path) -> Result<Value> {
    Ok(serde_json::from_slice(&fs::read(path)?)?)
}

fn unattended(_: &Running) -> Result<()> {
    Ok(())
}

/// Asks for reports until one has `text`. The program runs on.
fn look_until(running: &Running, text: &str) -> Result<()> {
    running.wait_for("launched")?;
    running.wait_until(text, || {
        running.has_printed(text) || {
            signal(running.pid(), libc::SIGQUIT);
            false
        }
    })
}

/// The number of lines of the last report, which ends where the runtime or wavebreak speaks next.
fn report_lines(finished: &Finished) -> usize {
    let lines: Vec<_> = finished.stderr.lines().collect();
    let starts =
        |line: &&str| ["wavebreak: GPU", "wavebreak: at"].iter().any(|it| line.starts_with(it));
    let rest = &lines[lines.iter().rposition(starts).map_or(lines.len(), |start| start + 1)..];
    let continues =
        |line: &&&str| line.is_empty() || line.starts_with(' ') || line.starts_with("GPU ");
    1 + rest.iter().take_while(continues).count()
}

/// The line of the innermost frame in the file with this name.
fn line_in(frames: &Value, file: &str) -> Option<usize> {
    let is_there = |frame: &&Value| frame["file"].as_str().is_some_and(|path| path.ends_with(file));
    Some(frames.as_array()?.iter().find(is_there)?["line"].as_u64()? as usize)
}

fn related<'a>(finding: &'a Value, role: &str) -> &'a Value {
    let found = finding["related"].as_array().into_iter().flatten().find(|it| it["role"] == role);
    found.map_or(&Value::Null, |found| &found["frames"])
}
