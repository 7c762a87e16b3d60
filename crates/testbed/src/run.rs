//! Running a command under a time limit, and making sure that nothing outlives it.

use std::fs;
use std::io::{self, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{ChildStdin, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use anyhow::{Context, Result, bail, ensure};
use nix::sys::prctl::set_pdeathsig;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::{SigHandler, Signal, kill, signal};
use nix::unistd::Pid;
use tempfile::NamedTempFile;

/// Long enough for a busy machine: it is there to end a hang, not to time anything.
const DEFAULT_LIMIT: Duration = Duration::from_secs(180);
/// How long a process that was told to end may take to go.
const GRACE: Duration = Duration::from_secs(5);
/// Descendants inherit this variable, which finds them even in another process group.
const MARK: &str = "TESTBED_RUN";

/// Ways to run a `Command`. Each fails if the time runs out or a process is left behind, and
/// kills every process that the command started.
pub trait Run {
    /// Starts the command with a pipe for its input.
    fn start(&mut self) -> Result<Running>;

    /// Runs the command to its end, with empty input.
    fn run(&mut self) -> Result<Finished> {
        self.start()?.finish()
    }

    fn run_within(&mut self, limit: Duration) -> Result<Finished> {
        self.start()?.finish_within(limit)
    }
}

impl Run for Command {
    fn start(&mut self) -> Result<Running> {
        static RUNS: AtomicU64 = AtomicU64::new(0);
        let mark = format!("{}-{}", std::process::id(), RUNS.fetch_add(1, Ordering::Relaxed));
        let words = std::iter::once(self.get_program()).chain(self.get_args());
        let command = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");

        // Files, unlike pipes, need no reader and cannot be held open by a stray process.
        let output = || tempfile::Builder::new().append(true).tempfile();
        let (stdout, stderr) = (output()?, output()?);
        self.stdin(Stdio::piped())
            .stdout(stdout.as_file().try_clone()?)
            .stderr(stderr.as_file().try_clone()?);
        self.env(MARK, &mark).process_group(0);
        // Ctrl-C does not reach the new process group, so the child follows its parent instead.
        let prepare = || {
            // Many tests crash a program, and neither Linux nor ROCr is to leave a core unasked.
            setrlimit(Resource::RLIMIT_CORE, 0, getrlimit(Resource::RLIMIT_CORE)?.1)?;
            // A shell starts its background jobs with these ignored, and tests send them.
            for sent in [Signal::SIGINT, Signal::SIGQUIT] {
                // SAFETY: the default action runs no code of ours.
                unsafe { signal(sent, SigHandler::SigDfl) }?;
            }
            Ok(set_pdeathsig(Signal::SIGKILL)?)
        };
        // SAFETY: the closure only makes system calls.
        unsafe { self.pre_exec(prepare) };
        let mut child = self.spawn().with_context(|| format!("cannot start {command}"))?;

        let pid = Pid::from_raw(child.id().try_into()?);
        let (sender, end) = mpsc::channel();
        thread::spawn(move || drop(sender.send(wait(pid))));
        let mark = format!("{MARK}={mark}");
        Ok(Running { command, pid, mark, stdin: child.stdin.take(), stdout, stderr, end })
    }
}

/// A command that has been started. Dropping it kills all its processes.
pub struct Running {
    command: String,
    pid: Pid,
    mark: String,
    stdin: Option<ChildStdin>,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
    end: Receiver<io::Result<(ExitStatus, libc::rusage)>>,
}

impl Running {
    /// The id of the process, and of its group.
    pub fn pid(&self) -> i32 {
        self.pid.as_raw()
    }

    /// Writes to the command's standard input.
    pub fn send(&mut self, input: &str) -> Result<()> {
        Ok(self.stdin.as_mut().context("the input is closed")?.write_all(input.as_bytes())?)
    }

    /// Waits until `text` has appeared on standard output or standard error.
    pub fn wait_for(&self, text: &str) -> Result<()> {
        self.wait_until(&format!("{text:?}"), || self.has_printed(text))
    }

    pub fn wait_until(&self, what: &str, has_come: impl Fn() -> bool) -> Result<()> {
        poll(DEFAULT_LIMIT, || has_come() || self.processes().is_empty());
        ensure!(has_come(), "{what} never appeared: {}", self.transcript());
        Ok(())
    }

    /// Its standard output so far.
    pub fn output(&self) -> String {
        read(&self.stdout)
    }

    pub fn has_printed(&self, text: &str) -> bool {
        read(&self.stdout).contains(text) || read(&self.stderr).contains(text)
    }

    /// Closes the input and waits for the end.
    pub fn finish(self) -> Result<Finished> {
        self.finish_within(DEFAULT_LIMIT)
    }

    pub fn finish_within(mut self, limit: Duration) -> Result<Finished> {
        self.stdin = None;
        let Ok(end) = self.end.recv_timeout(limit) else {
            bail!("still running after {limit:?}: {}", self.transcript());
        };
        let (status, usage) = end?;
        ensure!(
            poll(GRACE, || self.processes().is_empty()),
            "left behind {:?}: {}",
            self.processes().into_iter().map(|(_, name)| name).collect::<Vec<_>>(),
            self.transcript()
        );
        let (stdout, stderr) = (read(&self.stdout), read(&self.stderr));
        let peak_memory = usage.ru_maxrss.unsigned_abs() * 1024;
        let cpu_time = duration(usage.ru_utime) + duration(usage.ru_stime);
        let command = self.command.clone();
        Ok(Finished { command, status, stdout, stderr, peak_memory, cpu_time })
    }

    fn transcript(&self) -> String {
        transcript(&self.command, &read(&self.stdout), &read(&self.stderr))
    }

    /// The id and name of each living process in the command's group or with its mark.
    pub fn processes(&self) -> Vec<(Pid, String)> {
        let ours = |entry: fs::DirEntry| {
            let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?);
            let stat = fs::read(entry.path().join("stat")).ok()?;
            let stat = String::from_utf8_lossy(&stat);
            let (name, fields) = stat.split_once('(')?.1.rsplit_once(") ")?;
            let in_group = fields.split(' ').nth(2)?.parse() == Ok(self.pid());
            let marked = || {
                fs::read(entry.path().join("environ")).is_ok_and(|all| {
                    all.split(|&byte| byte == 0).any(|one| one == self.mark.as_bytes())
                })
            };
            (!fields.starts_with('Z') && (in_group || marked())).then(|| (pid, name.to_owned()))
        };
        fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(ours).collect()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        poll(GRACE, || {
            let processes = self.processes();
            for &(pid, _) in &processes {
                // It may have ended meanwhile.
                let _ = kill(pid, Signal::SIGKILL);
            }
            processes.is_empty()
        });
    }
}

/// How a command ended. It displays as the command, its status and all its output.
pub struct Finished {
    command: String,
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
    /// The peak resident size, in bytes, of the largest of the command's processes.
    pub peak_memory: u64,
    /// The processor time of them all.
    pub cpu_time: Duration,
}

impl Finished {
    /// Fails, showing the output, unless the command exited with 0.
    pub fn success(self) -> Result<Self> {
        self.exited_with(0)
    }

    pub fn exited_with(self, code: i32) -> Result<Self> {
        ensure!(self.status.code() == Some(code), "expected exit status {code}, but got {self}");
        Ok(self)
    }
}

impl fmt::Display for Finished {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(
            formatter,
            "{} from {}",
            self.status,
            transcript(&self.command, &self.stdout, &self.stderr)
        )
    }
}

fn transcript(command: &str, stdout: &str, stderr: &str) -> String {
    format!("{command}\n--- stdout\n{stdout}--- stderr\n{stderr}")
}

fn read(file: &NamedTempFile) -> String {
    String::from_utf8_lossy(&fs::read(file).expect("the output file is ours")).into_owned()
}

/// Whether `done` came true within `limit`.
fn poll(limit: Duration, mut done: impl FnMut() -> bool) -> bool {
    let started = Instant::now();
    while !done() {
        if started.elapsed() > limit {
            return false;
        }
        thread::sleep(Duration::from_millis(20));
    }
    true
}

fn duration(time: libc::timeval) -> Duration {
    Duration::from_micros((time.tv_sec * 1_000_000 + time.tv_usec).unsigned_abs())
}

/// The child's exit status and what it used, which the standard library does not give.
fn wait(pid: Pid) -> io::Result<(ExitStatus, libc::rusage)> {
    let mut status = 0;
    // SAFETY: `rusage` is plain integers.
    let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
    // SAFETY: both pointers are to live values of the right type.
    if unsafe { libc::wait4(pid.as_raw(), &mut status, 0, &mut usage) } < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok((ExitStatus::from_raw(status), usage))
}
