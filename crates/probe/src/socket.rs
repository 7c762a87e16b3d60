//! On a real driver the probe finds wavebreak through a socket.
//!
//! Wavebreak answers a new connection with the path of a ring, once it has attached to the
//! process's GPUs. From then on a byte is a [`Request`], and a byte comes back when that is done.

use core::ffi::{CStr, c_char, c_int};
use core::sync::atomic::AtomicI32;
use core::sync::atomic::Ordering::Relaxed;

use crate::hooks::{map_ring, retrying};
use crate::{Request, Ring};

/// The environment variable that holds the socket's abstract name.
pub const SOCKET_VARIABLE: &CStr = c"WAVEBREAK_PROBE_SOCKET";

unsafe extern "C" {
    fn getenv(name: *const c_char) -> *const c_char;
    safe fn socket(family: c_int, kind: c_int, protocol: c_int) -> c_int;
    #[link_name = "connect"]
    fn connect_to(socket: c_int, address: &Address, size: u32) -> c_int;
    fn send(socket: c_int, bytes: *const u8, size: usize, flags: c_int) -> isize;
    fn recv(socket: c_int, bytes: *mut u8, size: usize, flags: c_int) -> isize;
}

const UNIX: u16 = 1;
const STREAM_CLOSE_ON_EXEC: c_int = 0o2000001;
const NO_SIGNAL: c_int = 0x4000;

/// `sockaddr_un`, with a name that is no file's.
#[repr(C)]
struct Address {
    family: u16,
    zero: u8,
    name: [u8; 107],
}

static SOCKET: AtomicI32 = AtomicI32::new(-1);

pub fn name() -> Option<&'static CStr> {
    // SAFETY: the variable's name is a C string, and so is any value.
    unsafe { getenv(SOCKET_VARIABLE.as_ptr()).as_ref().map(|text| CStr::from_ptr(text)) }
}

pub fn connect(name: &CStr) -> Option<&'static Ring> {
    let (mut address, name) = (Address { family: UNIX, zero: 0, name: [0; _] }, name.to_bytes());
    address.name.get_mut(..name.len())?.copy_from_slice(name);
    let size = (core::mem::offset_of!(Address, name) + name.len()) as u32;
    let socket = socket(UNIX.into(), STREAM_CLOSE_ON_EXEC, 0);
    // SAFETY: the size is within the address.
    (retrying(|| unsafe { connect_to(socket, &address, size) }) == 0).then_some(())?;
    SOCKET.store(socket, Relaxed);
    let mut path = [0; 64];
    receive(&mut path).then_some(())?;
    Some(map_ring(CStr::from_bytes_until_nul(&path).ok()?, 0)?.1)
}

pub fn ask(request: Request) -> bool {
    let byte = request as u8;
    // SAFETY: the size is the byte's.
    retrying(|| unsafe { send(SOCKET.load(Relaxed), &byte, 1, NO_SIGNAL) as c_int }) == 1
        && receive(&mut [0])
}

fn receive(out: &mut [u8]) -> bool {
    let (start, size) = (out.as_mut_ptr(), out.len());
    // SAFETY: the size is the buffer's.
    retrying(|| unsafe { recv(SOCKET.load(Relaxed), start, size, 0) as c_int }) > 0
}
