//! The system calls of tracing. They take signals as plain numbers, since real-time ones pass
//! through here too. Any of them fails once its thread has been killed, which a wait then reports.

use std::io;
use std::mem::MaybeUninit;

use libc::{c_uint, siginfo_t, user_fpregs_struct, user_regs_struct};
use nix::errno::Errno;

/// The kernel's id of a thread.
pub type Tid = i32;

/// Every register that a function may change, vector registers of any width among them.
const NT_X86_XSTATE: usize = 0x202;
const MAX_XSTATE_BYTES: usize = 16 << 10;

const OPTIONS: i32 = libc::PTRACE_O_TRACECLONE
    | libc::PTRACE_O_TRACEFORK
    | libc::PTRACE_O_TRACEVFORK
    | libc::PTRACE_O_TRACEVFORKDONE
    | libc::PTRACE_O_TRACEEXEC
    | libc::PTRACE_O_TRACEEXIT
    | libc::PTRACE_O_TRACESYSGOOD;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// With the status that `wait` gives.
    Gone(i32),
    /// It is about to receive this signal.
    Signal(i32),
    /// It has entered a system call, or is leaving one.
    SystemCall,
    Event {
        event: i32,
        signal: i32,
    },
}

/// What a signal says about its origin.
#[derive(Clone, Copy)]
pub struct SignalInfo(siginfo_t);

// SAFETY: its pointers are addresses in another process, and are never followed.
unsafe impl Send for SignalInfo {}

impl SignalInfo {
    /// As if `kill` had sent it.
    pub fn plain(signal: i32) -> Self {
        // SAFETY: it holds only numbers.
        let mut info: siginfo_t = unsafe { std::mem::zeroed() };
        info.si_signo = signal;
        Self(info)
    }

    pub fn signal(&self) -> i32 {
        self.0.si_signo
    }

    pub fn code(&self) -> i32 {
        self.0.si_code
    }

    /// The process that sent it, if one did.
    pub fn sender(&self) -> Option<Tid> {
        // SAFETY: signals with these codes have that field.
        (self.code() <= libc::SI_USER).then(|| unsafe { self.0.si_pid() })
    }
}

/// For a request whose arguments are both numbers.
fn request(request: c_uint, tid: Tid, address: usize, data: usize) -> nix::Result<()> {
    // SAFETY: no request that comes here takes a pointer.
    Errno::result(unsafe { libc::ptrace(request, tid, address, data) }).map(drop)
}

/// # Safety
/// The request must fill in a whole `T`.
unsafe fn get<T>(request: c_uint, tid: Tid, address: usize) -> Option<T> {
    let mut value = MaybeUninit::<T>::uninit();
    // SAFETY: the caller vouches for the type.
    unsafe {
        (libc::ptrace(request, tid, address, value.as_mut_ptr()) == 0).then(|| value.assume_init())
    }
}

/// # Safety
/// The request must read no more than a `T`.
unsafe fn set<T>(request: c_uint, tid: Tid, address: usize, value: &T) -> bool {
    // SAFETY: the caller vouches for the type.
    unsafe { libc::ptrace(request, tid, address, std::ptr::from_ref(value)) == 0 }
}

/// Its new threads and children are followed, and it outlives us.
pub fn seize(tid: Tid) -> io::Result<()> {
    Ok(request(libc::PTRACE_SEIZE, tid, 0, OPTIONS as usize)?)
}

/// For a process of our own, which dies with the calling thread. One that has a
/// [`Relay`](crate::Relay) also stops where its filter says.
pub fn seize_new(tid: Tid, has_relay: bool) -> io::Result<()> {
    let filter_stops = if has_relay { libc::PTRACE_O_TRACESECCOMP } else { 0 };
    let options = OPTIONS | libc::PTRACE_O_EXITKILL | filter_stops;
    Ok(request(libc::PTRACE_SEIZE, tid, 0, options as usize)?)
}

/// Its new threads and children are not followed, and it outlives us.
pub fn seize_alone(tid: Tid) -> io::Result<()> {
    Ok(request(libc::PTRACE_SEIZE, tid, 0, 0)?)
}

/// Also asks it to stop. False if it may not be traced.
pub fn seize_briefly(tid: Tid) -> bool {
    seize_alone(tid).is_ok() && interrupt(tid)
}

/// How a stopped thread is to go on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Go {
    Freely,
    OneInstruction,
    IntoSystemCall,
    /// It stays stopped, as job control asked, until `SIGCONT`.
    WhenContinued,
    Untraced,
}

pub fn restart(tid: Tid, how: Go, signal: i32) {
    let code = match how {
        Go::Freely => libc::PTRACE_CONT,
        Go::OneInstruction => libc::PTRACE_SINGLESTEP,
        Go::IntoSystemCall => libc::PTRACE_SYSCALL,
        Go::WhenContinued => libc::PTRACE_LISTEN,
        Go::Untraced => libc::PTRACE_DETACH,
    };
    let _ = request(code, tid, 0, signal as usize);
}

/// Lets a thread go on as it would have without a tracer.
pub fn let_pass(tid: Tid, status: Status) {
    match status {
        Status::Gone(_) => {}
        Status::Signal(signal) => restart(tid, Go::Freely, signal),
        // Job control has stopped the process.
        Status::Event { signal, .. } if signal != libc::SIGTRAP => {
            restart(tid, Go::WhenContinued, 0)
        }
        _ => restart(tid, Go::Freely, 0),
    }
}

/// Asks a thread to stop. Any other stop that begins first takes the place of that one. False if
/// the calling thread does not trace it.
pub fn interrupt(tid: Tid) -> bool {
    request(libc::PTRACE_INTERRUPT, tid, 0, 0).is_ok()
}

pub fn send(pid: Tid, tid: Tid, signal: i32) {
    // SAFETY: the call takes no pointer.
    unsafe { libc::syscall(libc::SYS_tgkill, pid, tid, signal) };
}

fn wait_with(tid: Tid, flags: i32) -> Option<(Tid, Status)> {
    let mut status = 0;
    let found = loop {
        // Without __WNOTHREAD we would also reap the children of the debugger's other threads.
        // SAFETY: the pointer is to a local.
        let found =
            unsafe { libc::waitpid(tid, &mut status, flags | libc::__WALL | libc::__WNOTHREAD) };
        if Errno::result(found) != Err(Errno::EINTR) {
            break found;
        }
    };
    let status = match (libc::WSTOPSIG(status), status >> 16) {
        _ if !libc::WIFSTOPPED(status) => Status::Gone(status),
        (signal, 0) if signal == libc::SIGTRAP | 0x80 => Status::SystemCall,
        (signal, 0) => Status::Signal(signal),
        (signal, event) => Status::Event { event, signal },
    };
    (found > 0).then_some((found, status))
}

pub fn wait_for(tid: Tid) -> Status {
    wait_with(tid, 0).map_or(Status::Gone(0), |(_, status)| status)
}

/// Returns when [`wait_for`] would not have to wait. Any of our threads may call it.
pub fn await_news(tid: Tid) {
    let flags = libc::WEXITED | libc::WSTOPPED | libc::WNOWAIT | libc::__WALL;
    let mut info = SignalInfo::plain(0);
    // SAFETY: the pointer is to a local.
    let mut wait = || unsafe { libc::waitid(libc::P_PID, tid as u32, &mut info.0, flags) };
    while Errno::result(wait()) == Err(Errno::EINTR) {}
}

pub fn poll() -> Option<(Tid, Status)> {
    wait_with(-1, libc::WNOHANG)
}

/// The id of a new thread, or the former one of a thread that called `exec`.
pub fn event_thread(tid: Tid) -> Option<Tid> {
    // SAFETY: the request gives an unsigned long.
    unsafe { get::<u64>(libc::PTRACE_GETEVENTMSG, tid, 0) }.map(|message| message as Tid)
}

pub fn signal_info(tid: Tid) -> Option<SignalInfo> {
    // SAFETY: that is the request's type.
    unsafe { get::<siginfo_t>(libc::PTRACE_GETSIGINFO, tid, 0) }.map(SignalInfo)
}

pub fn set_signal_info(tid: Tid, info: &SignalInfo) {
    // SAFETY: that is the request's type.
    unsafe { set(libc::PTRACE_SETSIGINFO, tid, 0, &info.0) };
}

/// Sets the signals that a thread blocks, and gives those that it did.
pub fn swap_signal_mask(tid: Tid, mask: u64) -> Option<u64> {
    // SAFETY: both requests are told the size.
    unsafe {
        let old = get::<u64>(libc::PTRACE_GETSIGMASK, tid, size_of::<u64>())?;
        set(libc::PTRACE_SETSIGMASK, tid, size_of::<u64>(), &mask).then_some(old)
    }
}

pub fn general_registers(tid: Tid) -> Option<user_regs_struct> {
    // SAFETY: that is the request's type.
    unsafe { get(libc::PTRACE_GETREGS, tid, 0) }
}

pub fn set_general_registers(tid: Tid, general: &user_regs_struct) -> bool {
    // SAFETY: that is the request's type.
    unsafe { set(libc::PTRACE_SETREGS, tid, 0, general) }
}

pub fn registers(tid: Tid) -> Option<(user_regs_struct, user_fpregs_struct)> {
    // SAFETY: that is the request's type.
    Some((general_registers(tid)?, unsafe { get(libc::PTRACE_GETFPREGS, tid, 0) }?))
}

pub fn set_registers(tid: Tid, general: &user_regs_struct, float: &user_fpregs_struct) -> bool {
    // SAFETY: that is the request's type.
    set_general_registers(tid, general) && unsafe { set(libc::PTRACE_SETFPREGS, tid, 0, float) }
}

/// Unlike `process_vm_writev`, it makes a stack grow.
pub fn write_words(tid: Tid, address: u64, words: &[u64]) -> nix::Result<()> {
    words.iter().enumerate().try_for_each(|(index, word)| {
        let place = (address as usize).wrapping_add(index * size_of::<u64>());
        request(libc::PTRACE_POKEDATA, tid, place, *word as usize)
    })
}

fn transfer_extended_state(request: c_uint, tid: Tid, bytes: &mut [u8]) -> Option<usize> {
    let mut vector = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: bytes.len() };
    // SAFETY: the vector describes `bytes`.
    let result = unsafe { libc::ptrace(request, tid, NT_X86_XSTATE, &raw mut vector) };
    (result == 0).then_some(vector.iov_len)
}

pub fn extended_state(tid: Tid) -> Vec<u8> {
    let mut bytes = vec![0; MAX_XSTATE_BYTES];
    let length = transfer_extended_state(libc::PTRACE_GETREGSET, tid, &mut bytes);
    bytes.truncate(length.unwrap_or(0));
    bytes
}

pub fn set_extended_state(tid: Tid, mut bytes: Vec<u8>) {
    transfer_extended_state(libc::PTRACE_SETREGSET, tid, &mut bytes);
}

fn debug_register_offset(number: usize) -> usize {
    std::mem::offset_of!(libc::user, u_debugreg) + 8 * number
}

pub fn debug_register(tid: Tid, number: usize) -> u64 {
    // SAFETY: the C library gives the word as its result, and takes no pointer.
    let word =
        unsafe { libc::ptrace(libc::PTRACE_PEEKUSER, tid, debug_register_offset(number), 0usize) };
    word.max(0) as u64
}

pub fn set_debug_register(tid: Tid, number: usize, value: u64) -> bool {
    request(libc::PTRACE_POKEUSER, tid, debug_register_offset(number), value as usize).is_ok()
}

pub fn threads_of(pid: Tid) -> Vec<Tid> {
    let tasks = std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    tasks.filter_map(|task| task.file_name().to_str()?.parse().ok()).collect()
}

/// Whether a signal waits in the queue of a thread or of its process.
pub fn is_pending(tid: Tid, signal: i32) -> bool {
    let status = std::fs::read(format!("/proc/{tid}/status")).unwrap_or_default();
    String::from_utf8_lossy(&status)
        .lines()
        .filter_map(|line| line.strip_prefix("SigPnd:").or_else(|| line.strip_prefix("ShdPnd:")))
        .filter_map(|mask| u64::from_str_radix(mask.trim(), 16).ok())
        .any(|mask| mask >> (signal - 1) & 1 != 0)
}
