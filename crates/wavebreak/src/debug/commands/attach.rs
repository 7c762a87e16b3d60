//! Taking hold of a program that runs on a real GPU, and letting go of one.

use std::fs;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use wavebreak_debugger::Error;
use wavebreak_debugger::backend::{Backend, HardwareGpu};
use wavebreak_driver::{Program, Purpose};

use super::{Command, required};
use crate::debug::before_termination;
use crate::debug::console::Console;
use crate::doctor::hardware_target;

pub const COMMANDS: &[Command] = &[
    Command::new(
        "attach",
        attach,
        "Stop a process that is running on the machine's own GPU, and debug it.",
    )
    .usage("PID"),
    Command::new(
        "detach",
        detach,
        "Remove the breakpoints, and let the program run on by itself.\nThat needs the machine's own GPU.",
    ),
];

/// The program that a process is running.
pub fn program_of(pid: u32) -> Result<Program> {
    let refusal = |cause| anyhow!("{}", Error::Unattachable { pid, cause });
    let no_process = || refusal(std::io::Error::other("there is no such process"));
    let status = fs::read(format!("/proc/{pid}/status")).map_err(|_| no_process())?;
    let status = String::from_utf8_lossy(&status);
    let group =
        status.lines().find_map(|line| line.strip_prefix("Tgid:")).unwrap_or_default().trim();
    ensure!(group == pid.to_string(), "{pid} is a thread of process {group}; attach to that.");
    let path = fs::read_link(format!("/proc/{pid}/exe")).map_err(refusal)?;
    Ok(Program { name: path.clone().into(), path, ..Program::default() })
}

pub fn backend_for(program: &Program) -> Result<Arc<HardwareGpu>> {
    let purpose = Purpose::Debug { keep_optimized: false };
    Ok(Arc::new(HardwareGpu::new(program.clone(), hardware_target(program)?, purpose)))
}

fn attach(console: &mut Console, text: &str) -> Result<()> {
    let text = required(text, "process-id to attach")?;
    let pid = text.parse().with_context(|| format!("Illegal process-id: {text}."))?;
    ensure!(
        console.debugger.pid().is_none() || console.debugger.core().is_some(),
        "A program is being debugged already. Use \"kill\" or \"detach\" first."
    );
    let program = program_of(pid)?;
    let backend = backend_for(&program)?;
    console.say(format_args!("Attaching to program: {}, process {pid}", program.path.display()));
    // The program would not survive the breakpoints that we left in it.
    let attached = Arc::downgrade(&backend);
    before_termination(move || drop(attached.upgrade().map(|backend| backend.detach())))?;
    console.program = program;
    console.debugger.attach(backend, pid)?;
    console.follow();
    Ok(())
}

pub fn detach(console: &mut Console, _: &str) -> Result<()> {
    let pid = console.debugger.pid().ok_or(Error::NotRunning)?;
    console.debugger.detach()?;
    console.say(format_args!("[Inferior 1 (process {pid}) detached]"));
    Ok(())
}
