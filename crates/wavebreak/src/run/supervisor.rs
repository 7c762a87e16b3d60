//! Following a job to its end: its processes, our signals and the time limit.

use std::io;
use std::process::ExitStatus;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread;
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;
use wavebreak_driver::{Event, Job, Problem};
use wavebreak_gpu::queue::QueueError;
use wavebreak_report::{Finding, screen};

use crate::notify;

pub const REPORTING_SIGNALS: [i32; 3] = [SIGINT, SIGQUIT, SIGTERM];
const OTHER_SIGNALS: [i32; 3] = [SIGHUP, SIGUSR1, SIGUSR2];

/// How long the program's descendants may outlast it before we say what we are waiting for, or,
/// if the job was asked to end, before we kill them.
const PATIENCE: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(50);

pub enum Message {
    Job(Event),
    /// A terminal signals the program too.
    Signal {
        number: i32,
        from_terminal: bool,
    },
    /// A wave has failed, or the checkers have new findings.
    Halted,
    /// A process has ended, or is about to. What it has on the GPU lasts until this is dropped.
    Teardown(Sender<()>),
}

impl Message {
    /// Returns once the supervisor has made whatever report is due.
    pub fn hold_teardown(supervisor: &Sender<Self>) {
        let (hold, released) = channel();
        let _ = supervisor.send(Self::Teardown(hold));
        let _ = released.recv();
    }
}

/// Why we look for a hang.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    Timeout(Duration),
    Signal(i32),
}

impl Occasion {
    /// Shows what was found, and says whether that is anything.
    pub fn announce(self, findings: &[Finding]) -> bool {
        let cause = match self {
            Self::Timeout(limit) => format!("the timeout of {} s", limit.as_secs_f64()),
            Self::Signal(signal) => signal_name(signal),
        };
        match (findings, self) {
            ([], Self::Timeout(_)) => {}
            ([], _) => notify(format_args!("at {cause}, the GPU is idle and nothing waits for it")),
            _ => notify(format_args!("at {cause}:\n{}", screen(findings))),
        }
        !findings.is_empty()
    }
}

/// What the supervisor asks of whoever watches the GPU.
pub trait Reporting {
    fn is_overdue(&mut self, limit: Duration) -> bool;
    /// Returns false if there is nothing to report, or if a wave has failed, which is reported instead.
    fn report_hang(&mut self, occasion: Occasion) -> bool;
    /// Explains the faults for which the software GPU has halted, if any, and lets the runtime hear of them.
    fn report_crashes(&mut self) {}
    fn record_queue_error(&mut self, _: &QueueError) {}
    /// Whether the program needs something that the software GPU lacks. The GPU then stays halted.
    fn has_met_unimplemented(&self) -> bool {
        false
    }
}

#[derive(Default)]
pub struct Ending {
    /// The program's own.
    pub status: Option<ExitStatus>,
    /// We have failed the program.
    pub has_failed: bool,
    pub has_timed_out: bool,
    pub was_asked_to_end: bool,
}

impl Ending {
    pub fn is_complete(&self) -> bool {
        !(self.has_failed || self.has_timed_out || self.was_asked_to_end)
    }
}

pub struct Supervisor<'a> {
    reporter: &'a mut dyn Reporting,
    timeout: Option<Duration>,
    /// A signal that asks for a report, or zero. Ctrl-C ends the program at once, and news of that
    /// may overtake the signal's message, but not its handler, which sets this.
    unreported_signal: Arc<AtomicUsize>,
    patience_ends: Option<Instant>,
    must_kill: bool,
    ending: Ending,
}

pub fn signal_name(signal: i32) -> String {
    signal_hook::low_level::signal_name(signal).map_or(format!("signal {signal}"), String::from)
}

impl<'a> Supervisor<'a> {
    pub fn new(reporter: &'a mut dyn Reporting, timeout: Option<Duration>) -> Self {
        let (unreported_signal, ending) = Default::default();
        Self { reporter, timeout, unreported_signal, patience_ends: None, must_kill: false, ending }
    }

    /// Waits for the job's last process. Call it on the main thread, which gets the signals.
    pub fn follow(
        mut self,
        job: &Job,
        sender: Sender<Message>,
        messages: Receiver<Message>,
    ) -> io::Result<Ending> {
        // Only now, so that the program has inherited the signals that our caller ignores.
        self.catch_signals(sender)?;
        thread::scope(move |scope| {
            let mut killer = None;
            loop {
                let is_timing = self.timeout.is_some() || self.patience_ends.is_some();
                let message = messages.recv_timeout(if is_timing { TICK } else { Duration::MAX });
                self.report_signal();
                match message {
                    Ok(Message::Job(Event::Ended)) | Err(RecvTimeoutError::Disconnected) => {
                        return Ok(self.ending);
                    }
                    Ok(message) => self.handle(job, message),
                    Err(RecvTimeoutError::Timeout) => {}
                }
                self.check_clocks();
                if self.must_kill {
                    // Killing waits for teardowns, which wait for this loop.
                    killer.get_or_insert_with(|| scope.spawn(|| job.kill()));
                }
            }
        })
    }

    fn catch_signals(&self, sender: Sender<Message>) -> io::Result<()> {
        for signal in REPORTING_SIGNALS {
            let flag = self.unreported_signal.clone();
            signal_hook::flag::register_usize(signal, flag, signal as usize)?;
        }
        let mut signals =
            SignalsInfo::<WithRawSiginfo>::new(REPORTING_SIGNALS.iter().chain(&OTHER_SIGNALS))?;
        thread::Builder::new().name("signals".into()).spawn(move || {
            for signal in &mut signals {
                // A hang-up may reach only the leader of the session.
                let from_terminal = signal.si_code == libc::SI_KERNEL && signal.si_signo != SIGHUP;
                let _ = sender.send(Message::Signal { number: signal.si_signo, from_terminal });
            }
        })?;
        Ok(())
    }

    fn report_signal(&mut self) {
        let signal = self.unreported_signal.swap(0, Ordering::SeqCst) as i32;
        if signal != 0 && !self.must_kill {
            self.ending.was_asked_to_end |= signal != SIGQUIT;
            self.reporter.report_hang(Occasion::Signal(signal));
        }
    }

    fn handle(&mut self, job: &Job, message: Message) {
        match message {
            Message::Job(Event::Exited(status)) => {
                self.ending.status = Some(status);
                self.patience_ends = Some(Instant::now() + PATIENCE);
            }
            Message::Job(Event::Problem(Problem::FileSize(_) | Problem::System { .. })) => {
                self.ending.has_failed = true;
            }
            Message::Job(Event::Problem(Problem::Queue { error, .. })) => {
                self.reporter.record_queue_error(&error);
            }
            Message::Job(_) => {}
            Message::Halted => self.reporter.report_crashes(),
            Message::Teardown(hold) => {
                // The GPU may have halted for a fault, and not yet said so.
                self.reporter.report_crashes();
                drop(hold);
            }
            // It asks only for a report, unless the terminal has sent it to everyone.
            Message::Signal { number: SIGQUIT, from_terminal: false } => {}
            Message::Signal { number, from_terminal } => {
                self.ending.was_asked_to_end |= ![SIGUSR1, SIGUSR2].contains(&number);
                if self.ending.status.is_some() && self.ending.was_asked_to_end {
                    self.must_kill = true;
                } else if !from_terminal {
                    job.signal(number);
                }
            }
        }
    }

    fn check_clocks(&mut self) {
        if let Some(timeout) = self.timeout.filter(|_| !self.must_kill)
            && self.reporter.is_overdue(timeout)
            && self.reporter.report_hang(Occasion::Timeout(timeout))
        {
            (self.ending.has_timed_out, self.must_kill) = (true, true);
        }
        if self.reporter.has_met_unimplemented() {
            (self.ending.has_failed, self.must_kill) = (true, true);
        }
        if self.patience_ends.take_if(|end| *end <= Instant::now()).is_some() {
            self.must_kill |= self.ending.was_asked_to_end;
            if !self.must_kill {
                notify("the program has ended; waiting for processes that it left running");
            }
        }
    }
}
