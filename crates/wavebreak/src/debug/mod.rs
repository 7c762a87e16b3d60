//! `wavebreak debug`: the command-line front end. It parses commands and prints answers; all the
//! debugging is done by [`wavebreak_debugger`].

mod arguments;
mod commands;
mod completion;
mod console;
mod farewell;
mod follow;
mod front_end;
mod input;
pub mod render;
mod terminal;

use std::process::ExitCode;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;
use signal_hook::consts::SIGINT;
use signal_hook::iterator::Signals;
use wavebreak_debugger::backend::{HardwareGpu, SoftwareGpu};
use wavebreak_debugger::{Debugger, Interrupter};
use wavebreak_driver::Purpose;

pub use self::arguments::{Arguments, accept_gdb_spellings};
use self::commands::{attach, cores};
pub use self::completion::{Completions, complete};
pub use self::console::Console;
use self::console::MakeBackend;
pub use self::farewell::before_termination;
use self::front_end::StandardStreams;
pub use self::front_end::{Arrangement, CodeLayout, FrontEnd, LineEditor};
pub use self::input::BLOCK_PROMPT;
pub use self::terminal::{HISTORY_LINES, history_file};
use crate::progress::Meter;

const DEFAULT_SEED: u64 = 0;

pub fn main(arguments: Arguments) -> Result<ExitCode> {
    let is_batch = arguments.batch;
    hold_session(open(arguments, Rc::new(StandardStreams))?, is_batch)
}

/// Runs the commands that wait, and then the user's.
pub fn hold_session(mut console: Console, is_batch: bool) -> Result<ExitCode> {
    let succeeded = console.run_ahead();
    if !is_batch {
        console.converse()?;
    }
    if console.debugger.is_attached() {
        attach::detach(&mut console, "")?;
    }
    Ok(console.exit_code.unwrap_or((is_batch && !succeeded).into()).into())
}

/// Begins a session. The commands among the arguments wait for [`Console::run_ahead`].
pub fn open(arguments: Arguments, front_end: Rc<dyn FrontEnd>) -> Result<Console> {
    let recorded = arguments.recorded.selection();
    let Arguments { gpu, keep_optimized, .. } = arguments;
    let meter = Rc::new(Meter::new(front_end.gauge()?)?);
    let watcher = meter.clone();
    let live_backend: MakeBackend = Box::new(move |program| {
        if let Some(target) = gpu.hardware_target(program)? {
            let purpose = Purpose::Debug { keep_optimized };
            return Ok(Arc::new(HardwareGpu::new(program.clone(), target, purpose)));
        }
        let target = gpu.choose_target(program)?;
        let start_gpu = |observer| gpu.start_gpu(target, Some(DEFAULT_SEED), observer);
        let backend = SoftwareGpu::new(program.clone(), keep_optimized, start_gpu)?;
        let (gpu, inventory) = backend.gpu_and_inventory();
        watcher.watch(gpu, inventory);
        Ok(Arc::new(backend.recording_only(recorded.clone())))
    });
    let mut console = if let Some(pid) = arguments.pid {
        let program = attach::program_of(pid)?;
        let mut console = Console::new(
            Debugger::new(attach::backend_for(&program)?),
            program,
            live_backend,
            front_end,
        );
        console.execute(&format!("attach {pid}"))?;
        console
    } else if arguments.core.is_empty() {
        let program = arguments.program.find()?;
        Console::new(Debugger::new(live_backend(&program)?), program, live_backend, front_end)
    } else {
        cores::start_session(
            &arguments.core,
            arguments.program.find_any_file()?,
            live_backend,
            front_end,
        )?
    };
    console.meter = meter;
    forward_interrupts(console.debugger.interrupter())?;

    console.queue(arguments.startup.0);
    Ok(console)
}

fn forward_interrupts(interrupter: Interrupter) -> Result<()> {
    let mut signals = Signals::new([SIGINT])?;
    let forward = move || signals.forever().for_each(|_| interrupter.interrupt());
    std::thread::Builder::new().name("signals".into()).spawn(forward)?;
    Ok(())
}
