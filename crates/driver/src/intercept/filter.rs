//! The seccomp filter that chooses which system calls come to us.
//!
//! A filter sees numbers but not paths, so it sends every open that could be of one of our files,
//! every ioctl that could be the driver's, and every write that could be a debugger's to VRAM. The
//! rest never leave the kernel.

use std::mem::offset_of;
use std::os::fd::{FromRawFd, OwnedFd, RawFd};

use libc::{BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W};
use libc::{seccomp_data, sock_filter};
use nix::errno::Errno;
use wavebreak_kfd::Request;

use super::Interception;

const AUDIT_ARCH_X86_64: u32 = 0xc000_003e;

/// None of our files is opened with any of these.
const FOREIGN_OPEN_FLAGS: i32 = libc::O_WRONLY | libc::O_CREAT | libc::O_PATH;

/// From 16 TiB on, in the high half of an offset. No file is so long, and Linux maps nothing lower
/// unless it is asked to.
const ADDRESS_BITS: u32 = u32::MAX << 12;

const ALLOW: sock_filter = statement(BPF_RET, libc::SECCOMP_RET_ALLOW);

const fn statement(code: u32, k: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: 0, k }
}

fn load(offset: usize) -> sock_filter {
    statement(BPF_LD | BPF_W | BPF_ABS, offset as u32)
}

/// The low half of an argument.
fn load_argument(index: usize) -> sock_filter {
    load(offset_of!(seccomp_data, args) + 8 * index)
}

/// Runs `body`, which must return, if the test of the loaded value against `operand` holds.
fn when(test: u32, operand: u32, body: &[sock_filter]) -> Vec<sock_filter> {
    [&[sock_filter { jf: body.len() as u8, ..statement(BPF_JMP | test, operand) }], body].concat()
}

fn program(catch: sock_filter) -> Vec<sock_filter> {
    let open = |flags| {
        let foreign = when(BPF_JSET, FOREIGN_OPEN_FLAGS as u32, &[ALLOW]);
        [vec![load_argument(flags)], foreign, vec![catch]].concat()
    };
    let of_type = |kind: u8| when(BPF_JEQ, u32::from(kind) << 8, &[catch]);
    // The console's ioctls have type `K` too, but no direction.
    let directed = [
        vec![statement(BPF_ALU | BPF_AND, Request::TYPE_MASK)],
        of_type(Request::KFD_TYPE),
        of_type(Request::DRM_TYPE),
        vec![ALLOW],
    ];
    let directed = when(BPF_JSET, Request::DIRECTION_MASK, &directed.concat());
    let ioctl = [vec![load_argument(1)], directed, vec![ALLOW]].concat();
    let high_offset = load(offset_of!(seccomp_data, args) + 8 * 3 + 4);
    let write = [vec![high_offset], when(BPF_JSET, ADDRESS_BITS, &[catch]), vec![ALLOW]].concat();
    let native = [
        vec![load(offset_of!(seccomp_data, nr))],
        when(BPF_JEQ, libc::SYS_ioctl as u32, &ioctl),
        when(BPF_JEQ, libc::SYS_openat as u32, &open(2)),
        when(BPF_JEQ, libc::SYS_open as u32, &open(1)),
        when(BPF_JEQ, libc::SYS_openat2 as u32, &[catch]),
        when(BPF_JEQ, libc::SYS_pwrite64 as u32, &write),
        vec![ALLOW],
    ];
    let native = when(BPF_JEQ, AUDIT_ARCH_X86_64, &native.concat());
    [vec![load(offset_of!(seccomp_data, arch))], native, vec![ALLOW]].concat()
}

pub struct Filter {
    program: Vec<sock_filter>,
    notifies: bool,
}

impl Filter {
    pub fn new(interception: Interception) -> Self {
        let notifies = interception == Interception::Notification;
        let action = if notifies { libc::SECCOMP_RET_USER_NOTIF } else { libc::SECCOMP_RET_TRACE };
        Self { program: program(statement(BPF_RET, action)), notifies }
    }

    /// Puts the calling thread and its future descendants under it. Returns its listener, if it has one.
    pub fn install(&self) -> nix::Result<Option<OwnedFd>> {
        nix::sys::prctl::set_no_new_privs()?;
        let (len, filter) = (self.program.len() as u16, self.program.as_ptr().cast_mut());
        // It keeps the kernel from slowing the program as it would a sandbox.
        let mut flags = libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
        if self.notifies {
            // Without WAIT_KILLABLE_RECV, a signal restarts an ioctl that we have already carried out.
            flags |= libc::SECCOMP_FILTER_FLAG_NEW_LISTENER
                | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
        }
        let header = libc::sock_fprog { len, filter };
        // SAFETY: the header describes the program, which the call only reads.
        let listener = Errno::result(unsafe {
            libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &header)
        })?;
        // SAFETY: the descriptor is new.
        Ok(self.notifies.then(|| unsafe { OwnedFd::from_raw_fd(listener as RawFd) }))
    }
}
