//! `wavebreak run`: a program at full speed on the software GPU.

mod fault;
mod host;
mod watcher;

use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, ExitStatus};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::Duration;

use anyhow::Result;
use signal_hook::consts::{SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;
use signal_hook::low_level::signal_name;
use wavebreak_driver::{Event, Inventory, Job, Problem, Purpose};

use self::watcher::Watcher;
use crate::options::{GpuOptions, ProgramArguments};
use crate::{OWN_FAILURE, notify};

/// These ask a job to end. They are passed on to the program, which decides.
const ENDING_SIGNALS: [i32; 4] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM];
const OTHER_SIGNALS: [i32; 2] = [SIGUSR1, SIGUSR2];

/// How long the program's descendants may outlast it before we say what we are waiting for, or,
/// if the job was asked to end, before we kill them.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    gpu: GpuOptions,
    #[command(flatten)]
    program: ProgramArguments,
}

enum Message {
    Job(Event),
    /// A terminal signals the program too.
    Signal {
        number: i32,
        from_terminal: bool,
    },
    /// The program needs something that the software GPU lacks.
    Unimplemented,
}

pub fn main(arguments: Arguments) -> Result<ExitCode> {
    let program = arguments.program.find()?;
    let target = arguments.gpu.choose_target(&program)?;
    let (sender, messages) = channel();
    let inventory = Arc::new(Inventory::default());
    let watcher = Arc::new(Watcher::new(inventory.clone(), sender.clone()));
    let gpu = arguments.gpu.start_gpu(target, None, watcher.clone())?;
    let events = sender.clone();
    let job = Job::launch(&program, gpu, Purpose::Run, inventory, move |event| {
        // Said at once, so that it comes before whatever the program makes of it.
        if let Event::Problem(problem) = &event {
            notify(problem);
        }
        let _ = events.send(Message::Job(event));
    })?;
    // Only now, so that the program inherits the signals that our caller ignores.
    catch_signals(sender)?;

    let Some(status) = supervise(&job, &messages) else { return Ok(OWN_FAILURE.into()) };
    // A shell would say this, had it started the program.
    if let Some(signal) = status.signal().filter(|signal| ![SIGINT, SIGPIPE].contains(signal)) {
        let name = signal_name(signal).map_or(format!("signal {signal}"), String::from);
        notify(format_args!("the program was ended by {name}"));
    }
    if !watcher.saw_kernel() {
        notify("no kernel of the program ran on the GPU");
    }
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    Ok(code.map_or(OWN_FAILURE, |code| code as u8).into())
}

fn catch_signals(sender: Sender<Message>) -> Result<()> {
    let mut signals =
        SignalsInfo::<WithRawSiginfo>::new(ENDING_SIGNALS.iter().chain(&OTHER_SIGNALS))?;
    std::thread::Builder::new().name("signals".into()).spawn(move || {
        for signal in &mut signals {
            // A hang-up may reach only the leader of the session.
            let from_terminal = signal.si_code == libc::SI_KERNEL && signal.si_signo != SIGHUP;
            let _ = sender.send(Message::Signal { number: signal.si_signo, from_terminal });
        }
    })?;
    Ok(())
}

/// Waits for the job's last process. Returns the program's status, unless we have failed it.
fn supervise(job: &Job, messages: &Receiver<Message>) -> Option<ExitStatus> {
    let mut status = None;
    let (mut failed, mut asked_to_end) = (false, false);
    let mut patience = Duration::MAX;
    loop {
        match messages.recv_timeout(patience) {
            Ok(Message::Job(Event::Exited(exit))) => (status, patience) = (Some(exit), PATIENCE),
            Ok(Message::Job(Event::Ended)) | Err(RecvTimeoutError::Disconnected) => {
                return status.filter(|_| !failed);
            }
            Ok(Message::Job(Event::Problem(Problem::FileSize(_) | Problem::System { .. }))) => {
                failed = true;
            }
            Ok(Message::Job(_)) => {}
            Ok(Message::Unimplemented) => {
                failed = true;
                job.kill();
            }
            Ok(Message::Signal { number, from_terminal }) => {
                asked_to_end |= ENDING_SIGNALS.contains(&number);
                if status.is_some() && asked_to_end {
                    job.kill();
                } else if !from_terminal {
                    job.signal(number);
                }
            }
            Err(RecvTimeoutError::Timeout) if asked_to_end => job.kill(),
            Err(RecvTimeoutError::Timeout) => {
                notify("the program has ended; waiting for processes that it left running");
                patience = Duration::MAX;
            }
        }
    }
}
