//! What runs inside the program: wrappers for entries of ROCr's API tables (`hsa_api_trace.h`).

use core::ffi::{CStr, c_char, c_int, c_long, c_ulong, c_void};
use core::ptr::null_mut;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicI32, AtomicPtr};

use crate::guard::{self, PointerInfo};
use crate::sightings::{self, ANY_SIGNAL, Handler, seen};
use crate::{CODE_REQUEST, DRAIN_REQUEST, Kind, RING_OFFSET, Record, Ring, Waiter, socket};

#[link(name = "c")]
unsafe extern "C" {
    fn open(path: *const c_char, flags: c_int, ...) -> c_int;
    fn ioctl(file: c_int, request: c_ulong, ...) -> c_int;
    fn mmap(at: u64, size: usize, rights: c_int, flags: c_int, file: c_int, offset: u64) -> isize;
    fn backtrace(frames: *mut u64, capacity: c_int) -> c_int;
    fn syscall(number: c_long, ...) -> c_long;
    safe fn clock_gettime(clock: c_int, time: &mut [u64; 2]) -> c_int;
    safe fn __errno_location() -> &'static mut c_int;
}

const READ_WRITE_CLOSE_ON_EXEC: c_int = 0o2000002;
const READ_AND_WRITE: c_int = 3;
const MAP_SHARED: c_int = 1;
const CLOCK_MONOTONIC: c_int = 1;
const EINTR: c_int = 4;
const SYS_GETTID: c_long = 186;
const WAIT_ASLEEP: u32 = 0;
const WAIT_ACTIVELY: u32 = 1;
/// The virtual driver's clock counts nanoseconds.
const NAP_TICKS: u64 = 10_000_000;

static DEVICE: AtomicI32 = AtomicI32::new(-1);
/// A [`Listener`], or null for the virtual driver.
static LISTENER: AtomicPtr<()> = AtomicPtr::new(null_mut());
static RING: AtomicPtr<Ring> = AtomicPtr::new(null_mut());

/// What the probe wants of whoever reads its ring.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Request {
    /// The ring is full.
    Drain,
    /// The list of code objects has changed, and the program may be about to free a new one's file.
    ReadCode,
}

/// Stands in for the virtual driver. Returns once it has done what was asked, or false if it cannot.
pub type Listener = fn(Request) -> bool;

/// `HsaApiTable`, up to the tables that we change.
#[repr(C)]
pub struct ApiTables {
    version: [u32; 4],
    core: *mut c_void,
    amd: *mut c_void,
}

impl ApiTables {
    fn core(&self) -> *mut c_void {
        self.core
    }

    fn amd(&self) -> *mut c_void {
        self.amd
    }

    /// ROCm 5.6 put two entries in at byte 144. Those behind them go by their older offsets.
    fn amd_rest(&self) -> *mut c_void {
        const SIZE_IN_ROCM_5_6: u32 = 456;
        // SAFETY: a table begins with its version, whose second number is its size.
        let size = unsafe { *self.amd.cast::<u32>().add(1) };
        self.amd.wrapping_byte_add(if size >= SIZE_IN_ROCM_5_6 { 16 } else { 0 })
    }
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
                let entry = tables.$table().wrapping_byte_add($offset).cast::<*mut c_void>();
                // SAFETY: the tables have had these entries since before ROCm 5.
                let entry = unsafe { &mut *entry };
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
        guard::allocate(size, out, |size, out| pool_allocate(pool, size, flags, out))
    }
    core[280] fn region_allocate(region: u64, size: u64, out: Option<&mut u64>) -> u32 {
        guard::allocate(size, out, |size, out| region_allocate(region, size, out))
    }
    amd[128] fn pool_free(address: u64) -> u32 {
        guard::free(address, |address| pool_free(address))
    }
    core[288] fn region_free(address: u64) -> u32 {
        guard::free(address, |address| region_free(address))
    }
    amd_rest[176] fn lock(host: u64, size: u64, gpus: u64, count: u32, out: Option<&mut u64>) -> u32 {
        guard::register(host, size, out, |out| lock(host, size, gpus, count, out))
    }
    amd_rest[336] fn lock_to_pool(
        host: u64, size: u64, gpus: u64, count: u32, pool: u64, flags: u32, out: Option<&mut u64>
    ) -> u32 {
        guard::register(host, size, out, |out| lock_to_pool(host, size, gpus, count, pool, flags, out))
    }
    amd_rest[184] fn unlock(host: u64) -> u32 {
        guard::unregister(host);
        unlock(host)
    }
    amd_rest[224] fn pointer_info(
        address: u64, info: Option<&mut PointerInfo>, allocator: u64, count: u64, agents: u64
    ) -> u32 {
        guard::hide_gap(info, |info| pointer_info(address, info, allocator, count, agents))
    }
    amd_rest[240] fn export(address: u64, size: u64, handle: u64) -> u32 {
        // The runtime takes only the size that it allocated.
        guard::with_widest_gap(size, |size| export(address, size, handle)).0
    }
    core[688] fn destroy(executable: u64) -> u32 {
        changing_code(destroy(executable))
    }
    core[704] fn freeze(executable: u64, options: u64) -> u32 {
        changing_code(freeze(executable, options))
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
        let wait = |limit, how| wait_relaxed(signal, test, operand, limit, how);
        seen(signal, waiting(signal, (test, operand), (limit, how), wait))
    }
    core[368] fn wait_acquire(signal: u64, test: u32, operand: i64, limit: u64, how: u32) -> i64 {
        let wait = |limit, how| wait_acquire(signal, test, operand, limit, how);
        seen(signal, waiting(signal, (test, operand), (limit, how), wait))
    }
    core[328] fn load_relaxed(signal: u64) -> i64 {
        sightings::loaded(signal, load_relaxed(signal))
    }
    core[336] fn load_acquire(signal: u64) -> i64 {
        sightings::loaded(signal, load_acquire(signal))
    }
    amd[72] fn subscribe(signal: u64, test: u32, operand: i64, handler: Option<Handler>, data: u64) -> u32 {
        sightings::subscribe(signal, handler, data, |handler, data| subscribe(signal, test, operand, handler, data))
    }
    amd[88] fn wait_any(count: u32, all: u64, tests: u64, operands: u64, limit: u64, how: u32, out: u64) -> u32 {
        seen(ANY_SIGNAL, wait_any(count, all, tests, operands, limit, how, out))
    }
    core[864] fn wait_group_acquire(group: u64, tests: u64, operands: u64, how: u32, which: u64, out: u64) -> u32 {
        seen(ANY_SIGNAL, wait_group_acquire(group, tests, operands, how, which, out))
    }
    core[872] fn wait_group_relaxed(group: u64, tests: u64, operands: u64, how: u32, which: u64, out: u64) -> u32 {
        seen(ANY_SIGNAL, wait_group_relaxed(group, tests, operands, how, which, out))
    }
    core[296] fn copy(to: u64, from: u64, size: u64) -> u32 {
        seen(ANY_SIGNAL, copy(to, from, size))
    }
    amd_rest[192] fn fill(to: u64, value: u32, count: u64) -> u32 {
        seen(ANY_SIGNAL, fill(to, value, count))
    }
}

fn waiting(
    signal: u64,
    (condition, operand): (u32, i64),
    (limit, how): (u64, u32),
    wait: impl Fn(u64, u32) -> i64,
) -> i64 {
    if limit == 0 {
        return wait(limit, how);
    }
    // SAFETY: the call takes no argument. glibc before 2.30 has no function for it.
    let thread = unsafe { syscall(SYS_GETTID) } as u32;
    let record = |kind| {
        let mut time = [0; 2];
        clock_gettime(CLOCK_MONOTONIC, &mut time);
        let waiter = Waiter { thread, condition, nanoseconds: time[0] * 1_000_000_000 + time[1] };
        Record { waiter, ..Record::new(kind, signal, operand as u64) }
    };
    send_with_stack(record(if limit == u64::MAX { Kind::EndlessWait } else { Kind::TimedWait }));
    let satisfies = |value| {
        let tests = [value == operand, value != operand, value < operand, value >= operand];
        tests.get(condition as usize) != Some(&false)
    };
    // A thread that spins takes a core from the software GPU. It naps instead, and not for long,
    // since a kernel may change the signal and send no interrupt.
    let naps = if how == WAIT_ACTIVELY && listener().is_none() { limit / NAP_TICKS } else { 0 };
    let napped = (0..naps).map(|_| wait(NAP_TICKS, WAIT_ASLEEP)).find(|&value| satisfies(value));
    let value = napped.unwrap_or_else(|| wait(limit - naps * NAP_TICKS, how));
    let is_satisfied = satisfies(value);
    send(&record(if is_satisfied { Kind::WaitSatisfied } else { Kind::WaitAbandoned }));
    value
}

fn changing_code(status: u32) -> u32 {
    ask(Request::ReadCode);
    status
}

fn submitting(queue: u64, index: u64) -> u64 {
    report(Kind::Submitted, queue, index);
    index
}

pub fn report(kind: Kind, address: u64, value: u64) {
    send_with_stack(Record::new(kind, address, value));
}

/// The checkers must know of a change to memory before any kernel can meet it.
pub fn report_memory(kind: Kind, address: u64, size: u64, detail: u64) {
    send_with_stack(Record { detail, ..Record::new(kind, address, size) });
    flush_for_checkers();
}

pub fn send_at_once(record: &Record) {
    send(record);
    flush_for_checkers();
}

fn flush_for_checkers() {
    if let Some(ring) = ring().filter(|ring| ring.is_guarding()) {
        ring.flush(drain);
    }
}

fn send_with_stack(mut record: Record) {
    // SAFETY: the capacity is the array's.
    unsafe { backtrace(record.frames.as_mut_ptr(), record.frames.len() as c_int) };
    send(&record);
}

/// There is none if only another vendor's OpenCL is in use.
pub fn ring() -> Option<&'static Ring> {
    // SAFETY: the ring is never unmapped.
    unsafe { RING.load(Acquire).as_ref() }
}

fn send(record: &Record) {
    ring().into_iter().for_each(|ring| ring.push(record, drain));
}

fn listener() -> Option<Listener> {
    // SAFETY: it is null, or was made from such a function.
    unsafe { core::mem::transmute(LISTENER.load(Acquire)) }
}

fn ask(request: Request) -> bool {
    let ioctl = if request == Request::Drain { DRAIN_REQUEST } else { CODE_REQUEST };
    listener().map_or_else(|| ask_driver(ioctl, 0).is_ok(), |listener| listener(request))
}

fn drain() -> bool {
    ask(Request::Drain)
}

/// Gives the answer, or else `errno`.
pub fn ask_driver(request: u32, mut value: u64) -> Result<u64, c_int> {
    let argument = &raw mut value;
    // SAFETY: each of the probe's requests takes at most this one number.
    match retrying(|| unsafe { ioctl(DEVICE.load(Relaxed), request.into(), argument) }) {
        0 => Ok(value),
        _ => Err(*__errno_location()),
    }
}

pub fn retrying(call: impl Fn() -> c_int) -> c_int {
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
    let (ring, listener) = match socket::name() {
        Some(name) => (ring().or_else(|| socket::connect(name)), Some(socket::ask as Listener)),
        None => {
            let Some((device, ring)) = map_ring(c"/dev/kfd", RING_OFFSET) else { return false };
            DEVICE.store(device, Relaxed);
            (Some(ring), None)
        }
    };
    // SAFETY: the caller vouches for the tables.
    ring.map(|ring| unsafe { start(tables, ring, listener) }).is_some()
}

/// Gives the file too, which stays open.
pub fn map_ring(path: &CStr, offset: u64) -> Option<(c_int, &'static Ring)> {
    // SAFETY: the path is a C string.
    let file = retrying(|| unsafe { open(path.as_ptr(), READ_WRITE_CLOSE_ON_EXEC) });
    // SAFETY: a new mapping, wherever there is room, disturbs nothing.
    let ring = unsafe { mmap(0, size_of::<Ring>(), READ_AND_WRITE, MAP_SHARED, file, offset) };
    // SAFETY: it is never unmapped, and any bytes make a ring.
    (ring != -1).then(|| (file, unsafe { &*(ring as *const Ring) }))
}

/// Begins to report. A tool that links this crate calls it from its own entry point.
///
/// # Safety
/// As for [`on_load`].
pub unsafe fn start(tables: &ApiTables, ring: &'static Ring, listener: Option<Listener>) {
    LISTENER.store(listener.map_or(null_mut(), |listener| listener as *mut ()), Release);
    RING.store(core::ptr::from_ref(ring).cast_mut(), Release);
    send(&Record::new(Kind::Started, 0, 0));
    // SAFETY: the caller vouches for the tables.
    unsafe { install(tables) };
}

#[cfg(shared_library)]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe extern "C" {
        safe fn abort() -> !;
    }
    abort()
}
