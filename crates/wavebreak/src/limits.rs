//! Meeting the system's limits on memory and file size with a message, and not with a signal.

use std::ffi::c_int;
use std::io;
use std::sync::OnceLock;

use bytesize::ByteSize;
use nix::errno::Errno;
use nix::sys::resource::{Resource, getrlimit};
use nix::sys::signal::{SigHandler, Signal, signal};
use signal_hook::low_level::{emulate_default_handler, exit};

use crate::{OWN_FAILURE, notify};

const OUT_OF_MEMORY: &str =
    "wavebreak: out of memory; `ulimit -v` or `ulimit -d` may allow too little\n";

/// Below these, a program is likely to fail, in ways that do not name the cause.
const LOW_LIMITS: [(Resource, char, ByteSize, &str); 2] = [
    (Resource::RLIMIT_AS, 'v', ByteSize::gib(8), "AMD's runtime alone reserves over 4 GiB"),
    (Resource::RLIMIT_DATA, 'd', ByteSize::mib(256), "the stacks of all threads count against it"),
];

static BEFORE_ABORT: OnceLock<Box<dyn Fn() + Send + Sync>> = OnceLock::new();

pub fn catch_signals() {
    // The write that was too large then fails.
    extern "C" fn carry_on(_: c_int) {}
    let handlers: [(_, extern "C" fn(c_int)); 2] =
        [(Signal::SIGXFSZ, carry_on), (Signal::SIGABRT, end_at_abort)];
    for (number, handler) in handlers {
        // SAFETY: the handlers make only calls that a handler may make.
        let set = |handler| unsafe { signal(number, handler) };
        // The program inherits what our caller ignores, and none of our handlers.
        if let Ok(ignore @ SigHandler::SigIgn) = set(SigHandler::Handler(handler)) {
            let _ = set(ignore);
        }
    }
}

/// # Safety
///
/// `action` runs in a signal's handler.
pub unsafe fn before_abort(action: impl Fn() + Send + Sync + 'static) {
    let _ = BEFORE_ABORT.set(Box::new(action));
}

/// Rust and glibc abort when they get no memory, and that status would pass for the program's.
extern "C" fn end_at_abort(number: c_int) {
    let lacks_memory = Errno::last() == Errno::ENOMEM;
    if let Some(action) = BEFORE_ABORT.get() {
        action();
    }
    if lacks_memory {
        let _ = nix::unistd::write(io::stderr(), OUT_OF_MEMORY.as_bytes());
        exit(OWN_FAILURE.into());
    }
    let _ = emulate_default_handler(number);
}

pub fn warn_of_little_memory() {
    for (resource, letter, enough, reason) in LOW_LIMITS {
        let limit = getrlimit(resource).map_or(enough, |(soft, _)| ByteSize(soft));
        if limit < enough {
            notify(format_args!(
                "`ulimit -{letter}` is {limit}, which may be too little: {reason}"
            ));
        }
    }
}
