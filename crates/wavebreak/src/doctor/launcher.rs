//! What Wavebreak itself needs of the machine, found by starting a program as `run` does.

use std::fs;
use std::sync::Arc;
use std::sync::mpsc::channel;

use anyhow::{Result, bail};
use wavebreak_driver::{Event, Interception, Job, LaunchError, Program, Purpose};
use wavebreak_gpu::{Config, Gpu, Schedule};
use wavebreak_isa::Target;

use super::Check;
use crate::options::simd;

pub fn checks() -> Vec<Check> {
    let targets = Target::ALL.map(Target::name).join(", ");
    let launch = match try_launch() {
        Ok(()) => Check::fine(format!("it can start programs, and can be {targets}")),
        Err(error) => Check::problem(format!("it cannot start programs: {error:#}"), cure(&error)),
    };
    [launch].into_iter().chain(interception()).chain(tracing()).collect()
}

fn interception() -> Option<Check> {
    Some(match Interception::choose().ok()? {
        Interception::Notification => Check::fine("it catches their calls by seccomp notification"),
        Interception::Tracing(obstacle) => Check::note(format!(
            "it catches their calls by tracing them, as {obstacle}; gdb, strace and LeakSanitizer do not work beneath it"
        )),
    })
}

/// The shell succeeds only if it can open the virtual driver.
fn try_launch() -> Result<()> {
    let script = format!("exec 2>&- 3<{}", wavebreak_kfd::DEVICE_PATH);
    let program = Program::find("/bin/sh".as_ref(), vec!["-c".into(), script.into()])?;
    let (target, schedule) = (Target::Gfx90a, Schedule::Ordered { seed: 0 });
    let gpu = Gpu::new(Config {
        target,
        devices: Default::default(),
        schedule,
        simd: simd()?,
        observer: Arc::new(()),
    })?;
    let (sender, events) = channel();
    let _job = Job::launch(&program, gpu.into(), Purpose::Run, Arc::default(), move |event| {
        let _ = sender.send(event);
    })?;
    match events.recv()? {
        Event::Exited(status) if status.success() => Ok(()),
        Event::Problem(problem) => bail!(problem),
        _ => bail!("a program's calls cannot be answered, as its memory cannot be read"),
    }
}

fn cure(error: &anyhow::Error) -> &'static str {
    match error.downcast_ref() {
        Some(LaunchError::AlreadySupervised) => "run wavebreak outside that supervisor",
        Some(LaunchError::Seccomp(_)) => {
            "install Linux 4.18 or later; in a container, pass --security-opt seccomp=unconfined"
        }
        Some(LaunchError::FileSize(_)) => "ulimit -f unlimited",
        _ => "remove that cause; in a container, try --cap-add=SYS_PTRACE",
    }
}

/// Yama's scope 2 leaves other processes' memory to root, and scope 3 to no one.
fn tracing() -> Option<Check> {
    let scope: u8 =
        fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").ok()?.trim().parse().ok()?;
    (scope > 2 || scope == 2 && !nix::unistd::geteuid().is_root()).then(|| {
        Check::problem(
            format!("kernel.yama.ptrace_scope is {scope}, which keeps it from a program's memory"),
            "set kernel.yama.ptrace_scope=1 with sysctl; from 3, that takes a reboot",
        )
    })
}
