//! What runs inside the program: wrappers for entries of ROCr's API tables (`hsa_api_trace.h`).

use core::ffi::{c_char, c_int, c_ulong, c_void};
use core::ptr::null_mut;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicI32, AtomicPtr};

use crate::{DRAIN_REQUEST, Kind, RING_OFFSET, Record, Ring, Waiter};

#[link(name = "c")]
unsafe extern "C" {
    fn open(path: *const c_char, flags: c_int, ...) -> c_int;
    fn ioctl(file: c_int, request: c_ulong, ...) -> c_int;
    fn mmap(at: u64, size: usize, rights: c_int, flags: c_int, file: c_int, offset: u64) -> isize;
    fn backtrace(frames: *mut u64, capacity: c_int) -> c_int;
    safe fn gettid() -> u32;
    safe fn clock_gettime(clock: c_int, time: &mut [u64; 2]) -> c_int;
    safe fn __errno_location() -> &'static mut c_int;
}

const READ_WRITE_CLOSE_ON_EXEC: c_int = 0o2000002;
const READ_AND_WRITE: c_int = 3;
const MAP_SHARED: c_int = 1;
const CLOCK_MONOTONIC: c_int = 1;
const EINTR: c_int = 4;

static DEVICE: AtomicI32 = AtomicI32::new(-1);
static RING: AtomicPtr<Ring> = AtomicPtr::new(null_mut());

/// `HsaApiTable`, up to the tables that we change.
#[repr(C)]
pub struct ApiTables {
    version: [u32; 4],
    core: *mut c_void,
    amd: *mut c_void,
}

/// Defines each wrapper, and `install`, which puts them at their byte offsets in the tables.
/// Within a wrapper's body its own name means the function that it replaced.
macro_rules! hooks {
    ($($table:ident[$offset:literal] fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty
        $body:block)*) => {
        unsafe fn install(tables: &ApiTables) {
            $({
                type Function = extern "C" fn($($type),*) -> $result;
                static ORIGINAL: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
                extern "C" fn wrapper($($argument: $type),*) -> $result {
                    // SAFETY: it was taken from the entry that has this signature.
                    let $name: Function = unsafe { core::mem::transmute(ORIGINAL.load(Relaxed)) };
                    $body
                }
                // SAFETY: the tables only ever grow, and have had these entries since ROCm 1.
                let entry = unsafe { &mut *tables.$table.byte_add($offset).cast::<*mut c_void>() };
                // A runtime that is shut down and started again may have kept its tables.
                if *entry != wrapper as *mut c_void {
                    ORIGINAL.store(*entry, Relaxed);
                    *entry = wrapper as *mut c_void;
                }
            })*
        }
    };
}

hooks! {
    amd[120] fn pool_allocate(pool: u64, size: u64, flags: u32, out: Option<&mut u64>) -> u32 {
        allocating(size, out, |out| pool_allocate(pool, size, flags, out))
    }
    core[280] fn region_allocate(region: u64, size: u64, out: Option<&mut u64>) -> u32 {
        allocating(size, out, |out| region_allocate(region, size, out))
    }
    // A free is reported first, as another thread may get the address the moment it is free.
    amd[128] fn pool_free(address: u64) -> u32 {
        report(Kind::Freed, address, 0);
        pool_free(address)
    }
    core[288] fn region_free(address: u64) -> u32 {
        report(Kind::Freed, address, 0);
        region_free(address)
    }
    core[184] fn reserve_acquire_release(queue: u64, count: u64) -> u64 {
        submitting(queue, reserve_acquire_release(queue, count))
    }
    core[192] fn reserve_acquire(queue: u64, count: u64) -> u64 {
        submitting(queue, reserve_acquire(queue, count))
    }
    core[200] fn reserve_relaxed(queue: u64, count: u64) -> u64 {
        submitting(queue, reserve_relaxed(queue, count))
    }
    core[208] fn reserve_release(queue: u64, count: u64) -> u64 {
        submitting(queue, reserve_release(queue, count))
    }
    core[360] fn wait_relaxed(signal: u64, test: u32, operand: i64, limit: u64, how: u32) -> i64 {
        waiting(signal, test, operand, limit, || wait_relaxed(signal, test, operand, limit, how))
    }
    core[368] fn wait_acquire(signal: u64, test: u32, operand: i64, limit: u64, how: u32) -> i64 {
        waiting(signal, test, operand, limit, || wait_acquire(signal, test, operand, limit, how))
    }
}

fn waiting(signal: u64, condition: u32, operand: i64, limit: u64, wait: impl Fn() -> i64) -> i64 {
    if limit == 0 {
        return wait();
    }
    let thread = gettid();
    let record = |kind| {
        let mut time = [0; 2];
        clock_gettime(CLOCK_MONOTONIC, &mut time);
        let waiter = Waiter { thread, condition, nanoseconds: time[0] * 1_000_000_000 + time[1] };
        Record { kind, address: signal, value: operand as u64, waiter, frames: Default::default() }
    };
    send_with_stack(record(if limit == u64::MAX { Kind::EndlessWait } else { Kind::TimedWait }));
    let value = wait();
    let tests = [value == operand, value != operand, value < operand, value >= operand];
    let is_satisfied = tests.get(condition as usize) != Some(&false);
    send(&record(if is_satisfied { Kind::WaitSatisfied } else { Kind::WaitAbandoned }));
    value
}

fn allocating(
    size: u64,
    mut out: Option<&mut u64>,
    allocate: impl FnOnce(Option<&mut u64>) -> u32,
) -> u32 {
    let status = allocate(out.as_deref_mut());
    if let (0, Some(&mut address)) = (status, out) {
        report(Kind::Allocated, address, size);
    }
    status
}

fn submitting(queue: u64, index: u64) -> u64 {
    report(Kind::Submitted, queue, index);
    index
}

pub fn report(kind: Kind, address: u64, value: u64) {
    let (waiter, frames) = Default::default();
    send_with_stack(Record { kind, address, value, waiter, frames });
}

fn send_with_stack(mut record: Record) {
    // SAFETY: the capacity is the array's.
    unsafe { backtrace(record.frames.as_mut_ptr(), record.frames.len() as c_int) };
    send(&record);
}

fn send(record: &Record) {
    // SAFETY: the ring is never unmapped. There is none if only another vendor's OpenCL is in use.
    let Some(ring) = (unsafe { RING.load(Acquire).as_ref() }) else { return };
    ring.push(record, || {
        // SAFETY: this request has no arguments.
        retrying(|| unsafe { ioctl(DEVICE.load(Relaxed), DRAIN_REQUEST.into(), 0usize) }) == 0
    });
}

fn retrying(call: impl Fn() -> c_int) -> c_int {
    loop {
        let result = call();
        if result >= 0 || *__errno_location() != EINTR {
            return result;
        }
    }
}

/// The entry point that ROCr calls, once it has opened the driver.
///
/// # Safety
/// `tables` must be ROCr's, and no other thread may be using them.
#[cfg_attr(shared_library, unsafe(export_name = "OnLoad"))]
pub unsafe extern "C" fn on_load(tables: &ApiTables) -> bool {
    // SAFETY: the path is a C string.
    let device = retrying(|| unsafe { open(c"/dev/kfd".as_ptr(), READ_WRITE_CLOSE_ON_EXEC) });
    // SAFETY: a new mapping, wherever there is room, disturbs nothing.
    let ring =
        unsafe { mmap(0, size_of::<Ring>(), READ_AND_WRITE, MAP_SHARED, device, RING_OFFSET) };
    if ring == -1 {
        return false;
    }
    DEVICE.store(device, Relaxed);
    RING.store(ring as *mut Ring, Release);
    // SAFETY: the caller vouches for the tables.
    unsafe { install(tables) };
    true
}

#[cfg(shared_library)]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe extern "C" {
        safe fn abort() -> !;
    }
    abort()
}
