//! The probe as a layer of the OpenCL loader (`CL/cl_layer.h`), named in `OPENCL_LAYERS`.
//!
//! AMD's OpenCL submits packets on a thread of its own, so only here is the launching stack seen.

use core::ffi::c_void;
use core::ptr::null_mut;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::Relaxed;

use crate::hooks::report;
use crate::{Kind, name_hash};

/// Positions in `cl_icd_dispatch`.
const GET_KERNEL_INFO: usize = 39;
const ENQUEUE_RANGE: usize = 59;
const ENQUEUE_TASK: usize = 60;
const ENTRIES: usize = 61;

const SUCCESS: i32 = 0;
const INVALID_VALUE: i32 = -30;
const LAYER_API_VERSION: u32 = 0x4240;
const LAYER_API_VERSION_100: u32 = 100;
const KERNEL_FUNCTION_NAME: u32 = 0x1190;

type Table = [AtomicPtr<c_void>; ENTRIES];
type GetKernelInfo = extern "C" fn(u64, u32, usize, *mut u8, &mut usize) -> i32;
type EnqueueRange =
    unsafe extern "C" fn(u64, u64, u32, u64, *const usize, u64, u32, u64, u64) -> i32;
type EnqueueTask = extern "C" fn(u64, u64, u32, u64, u64) -> i32;

static BENEATH: Table = [const { AtomicPtr::new(null_mut()) }; ENTRIES];
static OURS: Table = [const { AtomicPtr::new(null_mut()) }; ENTRIES];

/// # Safety
/// `value` must be null, or have room for `size` bytes.
#[cfg_attr(shared_library, unsafe(export_name = "clGetLayerInfo"))]
pub unsafe extern "C" fn get_layer_info(
    name: u32,
    size: usize,
    value: *mut u32,
    needed: Option<&mut usize>,
) -> i32 {
    if name != LAYER_API_VERSION || !value.is_null() && size < size_of::<u32>() {
        return INVALID_VALUE;
    }
    if !value.is_null() {
        // SAFETY: it has room, as was just seen.
        unsafe { value.write_unaligned(LAYER_API_VERSION_100) };
    }
    needed.into_iter().for_each(|needed| *needed = size_of::<u32>());
    SUCCESS
}

/// # Safety
/// `beneath` must be a `cl_icd_dispatch` of `entries` functions.
#[cfg_attr(shared_library, unsafe(export_name = "clInitLayer"))]
pub unsafe extern "C" fn init_layer(
    entries: u32,
    beneath: *const *mut c_void,
    our_entries: &mut u32,
    ours: &mut *const Table,
) -> i32 {
    // A second loader in the process has another table, and we have room for one.
    if (entries as usize) < ENTRIES || !BENEATH[ENQUEUE_RANGE].load(Relaxed).is_null() {
        return INVALID_VALUE;
    }
    for index in 0..ENTRIES {
        // SAFETY: the table is long enough, as was just seen.
        let function = unsafe { *beneath.add(index) };
        BENEATH[index].store(function, Relaxed);
        OURS[index].store(function, Relaxed);
    }
    OURS[ENQUEUE_RANGE].store(enqueue_range as EnqueueRange as *mut c_void, Relaxed);
    OURS[ENQUEUE_TASK].store(enqueue_task as EnqueueTask as *mut c_void, Relaxed);
    (*our_entries, *ours) = (ENTRIES as u32, &OURS);
    SUCCESS
}

unsafe extern "C" fn enqueue_range(
    queue: u64,
    kernel: u64,
    dimensions: u32,
    offset: u64,
    grid: *const usize,
    group: u64,
    wait_count: u32,
    waits: u64,
    event: u64,
) -> i32 {
    // SAFETY: that entry has this signature, and the arguments are the caller's.
    let enqueue = || unsafe {
        let beneath: EnqueueRange = core::mem::transmute(BENEATH[ENQUEUE_RANGE].load(Relaxed));
        beneath(queue, kernel, dimensions, offset, grid, group, wait_count, waits, event)
    };
    // SAFETY: a grid has a size for each dimension.
    let is_zero = |axis| unsafe { *grid.add(axis as usize) } == 0;
    let runs_nothing = grid.is_null() || dimensions > 3 || (0..dimensions).any(is_zero);
    if runs_nothing { enqueue() } else { enqueuing(queue, kernel, enqueue) }
}

extern "C" fn enqueue_task(queue: u64, kernel: u64, count: u32, waits: u64, event: u64) -> i32 {
    // SAFETY: that entry has this signature.
    let beneath: EnqueueTask = unsafe { core::mem::transmute(BENEATH[ENQUEUE_TASK].load(Relaxed)) };
    enqueuing(queue, kernel, || beneath(queue, kernel, count, waits, event))
}

/// The report comes first, since the kernel may start before the call returns.
fn enqueuing(queue: u64, kernel: u64, enqueue: impl Fn() -> i32) -> i32 {
    let Some(name) = hash_of_name(kernel) else { return enqueue() };
    report(Kind::Enqueued, queue, name);
    let status = enqueue();
    if status != SUCCESS {
        report(Kind::Refused, queue, name);
    }
    status
}

fn hash_of_name(kernel: u64) -> Option<u64> {
    // SAFETY: that entry has this signature.
    let get: GetKernelInfo =
        unsafe { core::mem::transmute(BENEATH[GET_KERNEL_INFO].load(Relaxed)) };
    let (mut name, mut size) = ([0; 1024], 0);
    let status = get(kernel, KERNEL_FUNCTION_NAME, name.len(), name.as_mut_ptr(), &mut size);
    name.get(..size.checked_sub(1)?).filter(|_| status == SUCCESS).map(name_hash)
}
