//! Linux's signals, and what to do with those of the host.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signal {
    pub number: i32,
    pub name: &'static str,
    pub description: &'static str,
}

const STANDARD: [(&str, &str); 31] = [
    ("SIGHUP", "Hangup"),
    ("SIGINT", "Interrupt"),
    ("SIGQUIT", "Quit"),
    ("SIGILL", "Illegal instruction"),
    ("SIGTRAP", "Trace/breakpoint trap"),
    ("SIGABRT", "Aborted"),
    ("SIGBUS", "Bus error"),
    ("SIGFPE", "Arithmetic exception"),
    ("SIGKILL", "Killed"),
    ("SIGUSR1", "User defined signal 1"),
    ("SIGSEGV", "Segmentation fault"),
    ("SIGUSR2", "User defined signal 2"),
    ("SIGPIPE", "Broken pipe"),
    ("SIGALRM", "Alarm clock"),
    ("SIGTERM", "Terminated"),
    ("SIGSTKFLT", "Stack fault"),
    ("SIGCHLD", "Child status changed"),
    ("SIGCONT", "Continued"),
    ("SIGSTOP", "Stopped (signal)"),
    ("SIGTSTP", "Stopped (user)"),
    ("SIGTTIN", "Stopped (tty input)"),
    ("SIGTTOU", "Stopped (tty output)"),
    ("SIGURG", "Urgent I/O condition"),
    ("SIGXCPU", "CPU time limit exceeded"),
    ("SIGXFSZ", "File size limit exceeded"),
    ("SIGVTALRM", "Virtual timer expired"),
    ("SIGPROF", "Profiling timer expired"),
    ("SIGWINCH", "Window size changed"),
    ("SIGIO", "I/O possible"),
    ("SIGPWR", "Power fail/restart"),
    ("SIGSYS", "Bad system call"),
];

macro_rules! real_time {
    ($($number:literal)*) => { [$((concat!("SIG", $number), concat!("Real-time event ", $number))),*] };
}

const REAL_TIME: [(&str, &str); 33] = real_time!(
    32 33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60 61 62 63 64
);

/// Part of a program's normal working. The C library cancels threads and changes user ids by the last two.
const ROUTINE: [i32; 9] = [
    libc::SIGALRM,
    libc::SIGURG,
    libc::SIGCHLD,
    libc::SIGIO,
    libc::SIGVTALRM,
    libc::SIGPROF,
    libc::SIGWINCH,
    32,
    33,
];

impl Signal {
    pub const INTERRUPT: Self = Self::numbered(libc::SIGINT);
    pub const ILLEGAL: Self = Self::numbered(libc::SIGILL);
    pub const TRAP: Self = Self::numbered(libc::SIGTRAP);
    pub const ABORT: Self = Self::numbered(libc::SIGABRT);
    pub const ARITHMETIC: Self = Self::numbered(libc::SIGFPE);
    pub const BUS: Self = Self::numbered(libc::SIGBUS);
    pub const SEGMENTATION: Self = Self::numbered(libc::SIGSEGV);

    pub const fn numbered(number: i32) -> Self {
        let (name, description) = match number {
            1..=31 => STANDARD[number as usize - 1],
            32..=64 => REAL_TIME[number as usize - 32],
            _ => ("?", "Unknown signal"),
        };
        Self { number, name, description }
    }

    pub fn all() -> impl Iterator<Item = Self> {
        (1..=64).map(Self::numbered)
    }

    /// Whether it comes from debugging, and so is not the program's to receive.
    pub fn is_the_debuggers(self) -> bool {
        self == Self::INTERRUPT || self == Self::TRAP
    }
}

/// What happens when a host thread is sent a signal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Handling {
    pub stops: bool,
    pub prints: bool,
    pub passes: bool,
}

/// Whose host threads are debugged after a `fork`. The GPU work of both always is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FollowFork {
    #[default]
    Parent,
    Child,
    Both,
}

/// How to treat what host threads do.
#[derive(Clone, Debug, Default)]
pub struct HostRules {
    pub follow_fork: FollowFork,
    changed: std::collections::BTreeMap<i32, Handling>,
}

impl HostRules {
    /// The defaults are gdb's.
    pub fn handling(&self, signal: Signal) -> Handling {
        let is_notable = !ROUTINE.contains(&signal.number);
        let default =
            Handling { stops: is_notable, prints: is_notable, passes: !signal.is_the_debuggers() };
        self.changed.get(&signal.number).copied().unwrap_or(default)
    }

    pub fn set_handling(&mut self, signal: Signal, handling: Handling) {
        self.changed.insert(signal.number, handling);
    }
}
