//! `wavebreak run`: a program at full speed, with its crashes and hangs explained.
//!
//! The `supervisor` waits for the job, for signals and for the `watcher` to halt the GPU. It then has
//! the `reporter` make findings of a `crash` or a `hang`. A real GPU is watched by `hardware`.

mod core;
mod crash;
mod dump;
mod hang;
mod hardware;
mod reporter;
mod scene;
mod supervisor;
mod watcher;

use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::mpsc::channel;
use std::time::Duration;

use anyhow::Result;
use signal_hook::consts::{SIGINT, SIGPIPE};
use wavebreak_driver::{Event, Inventory, Job, Purpose};
use wavebreak_report::Report;

use self::dump::DumpOptions;
use self::reporter::Reporter;
use self::supervisor::{Ending, Message, Supervisor, signal_name};
use self::watcher::Watcher;
use crate::options::{GpuOptions, ProgramArguments};
use crate::progress::{Meter, StatusLine};
use crate::{OWN_FAILURE, check, notify};

/// The exit status for a hang, as `timeout` has it.
const TIMED_OUT: u8 = 124;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    pub gpu: GpuOptions,
    /// Report a hang and end the program when a dispatch, or a wait for the GPU, lasts this long
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    timeout: Option<Duration>,
    /// Write the findings as JSON; %p is wavebreak's process id and %r its MPI or Slurm rank
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Write a core file at the first GPU fault, or at the timeout; %p and %r are as for --report
    #[arg(long, value_name = "FILE")]
    dump_core: Option<PathBuf>,
    /// On hardware, stop a wave just after a bad access; kernels run slower
    #[arg(long)]
    precise_memory: bool,
    #[command(flatten)]
    dump: DumpOptions,
    #[command(flatten)]
    program: ProgramArguments,
}

fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a number of seconds above 0")
}

pub fn main(arguments: Arguments) -> Result<ExitCode> {
    let program = arguments.program.find()?;
    match arguments.gpu.hardware_target(&program)? {
        Some(target) => hardware::run(&arguments, program, target),
        None => on_software_gpu(&arguments, None),
    }
}

/// With a plan for the checkers, this is `check`.
pub fn on_software_gpu(arguments: &Arguments, plan: Option<check::Plan>) -> Result<ExitCode> {
    let mut program = arguments.program.find()?;
    let target = arguments.gpu.choose_target(&program)?;
    let (sender, messages) = channel();
    let teardowns = sender.clone();
    let inventory =
        Arc::new(Inventory::with_teardown_hook(move || Message::hold_teardown(&teardowns)));
    let session = plan.map(|plan| check::Session::new(plan, inventory.clone()));
    let mut purpose = Purpose::Run;
    if session.is_some() {
        program.prepare_for_checking();
        purpose = Purpose::Check;
    }
    let watcher = Arc::new(Watcher::new(inventory.clone(), sender.clone(), session));
    let gpu = arguments.gpu.start_gpu(target, None, watcher.clone())?;
    let meter = Meter::new(StatusLine::open())?;
    meter.watch(&gpu, &inventory);
    let mut reporter = Reporter::new(gpu.clone(), inventory.clone(), watcher.clone(), arguments)?;
    let events = sender.clone();
    let job = Job::launch(&program, gpu, purpose, inventory.clone(), move |event| {
        // Said at once, so that it comes before whatever the program makes of it.
        if let Event::Problem(problem) = &event {
            notify(problem);
        }
        let _ = events.send(Message::Job(event));
    })?;

    let supervisor = Supervisor::new(&mut reporter, arguments.timeout);
    let ending = supervisor.follow(&job, sender, messages)?;
    let report = reporter.finish(ending.is_complete())?;
    let (is_ours, status) = (ending.has_failed || ending.has_timed_out, conclude(ending, &report));
    let verdict = watcher.session.as_ref().and_then(|session| session.sum_up(&report));
    Ok(verdict.filter(|_| !is_ours).unwrap_or(status).into())
}

/// Says how the program ended, and gives the exit status.
fn conclude(Ending { status, has_failed, has_timed_out, .. }: Ending, report: &Report) -> u8 {
    let Some(status) = status.filter(|_| !has_failed) else { return OWN_FAILURE };
    if has_timed_out {
        return TIMED_OUT;
    }
    // A shell would say this, had it started the program.
    if let Some(signal) = status.signal().filter(|signal| ![SIGINT, SIGPIPE].contains(signal)) {
        notify(format_args!("the program was ended by {}", signal_name(signal)));
    }
    if report.dispatches == Some(0) {
        notify("no kernel of the program ran on the GPU");
    }
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    code.map_or(OWN_FAILURE, |code| code as u8)
}
