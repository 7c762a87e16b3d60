//! Allocating and freeing for the checkers: with a gap behind each block, and with the driver
//! deciding when a freed block may be used again.

use crate::hooks::{ask_driver, report_memory, ring};
use crate::{Kind, RELEASE_REQUEST, SIZE_REQUEST};

const SUCCESS: u32 = 0;
const INVALID_ALLOCATION: u32 = 0x1003;
/// How the driver refuses [`SIZE_REQUEST`] for a block that was freed.
const ESTALE: i32 = 116;
const POINTER_TYPE_HSA: u32 = 1;

/// Half of a gap counts as the next block's, so this much can be told on either side of any block.
pub const MARGIN: u64 = 64 << 10;

/// The start of `hsa_amd_pointer_info_t`.
#[repr(C)]
pub struct PointerInfo {
    size: u32,
    kind: u32,
    agent_address: u64,
    host_address: u64,
    bytes: u64,
}

fn is_on() -> bool {
    ring().is_some_and(|ring| ring.is_guarding())
}

/// Tries a call with ever narrower gaps behind `size` bytes, since what fits without the checkers
/// must fit with them. Gives its status, and the gap.
pub fn with_widest_gap(size: u64, mut call: impl FnMut(u64) -> u32) -> (u32, u64) {
    let mut gap =
        if is_on() && size > 0 { size.saturating_add(MARGIN).saturating_mul(2) } else { 0 };
    loop {
        match call(size.saturating_add(gap)) {
            status if status == SUCCESS || gap == 0 => return (status, gap),
            _ => gap /= 16,
        }
    }
}

pub fn allocate(
    size: u64,
    mut out: Option<&mut u64>,
    allocate: impl Fn(u64, Option<&mut u64>) -> u32,
) -> u32 {
    let (status, gap) = with_widest_gap(size, |size| allocate(size, out.as_deref_mut()));
    if let (SUCCESS, Some(&mut address)) = (status, out) {
        report_memory(Kind::Allocated, address, size, gap);
    }
    status
}

pub fn free(address: u64, free: impl Fn(u64) -> u32) -> u32 {
    match is_on().then(|| ask_driver(SIZE_REQUEST, address)) {
        Some(Ok(_)) => {
            report_memory(Kind::Retired, address, 0, 0);
            let mut retired = address;
            while let Ok(oldest) = ask_driver(RELEASE_REQUEST, core::mem::take(&mut retired)) {
                free(oldest);
            }
            SUCCESS
        }
        Some(Err(ESTALE)) => INVALID_ALLOCATION,
        _ => {
            // The report comes first, as another thread may get the address the moment it is free.
            report_memory(Kind::Freed, address, 0, 0);
            free(address)
        }
    }
}

pub fn register(
    host: u64,
    size: u64,
    mut out: Option<&mut u64>,
    register: impl Fn(Option<&mut u64>) -> u32,
) -> u32 {
    let status = register(out.as_deref_mut());
    if let (SUCCESS, true, Some(&mut address)) = (status, is_on(), out) {
        report_memory(Kind::Registered, address, size, host);
    }
    status
}

pub fn unregister(host: u64) {
    if is_on() {
        report_memory(Kind::Unregistered, host, 0, 0);
    }
}

/// Keeps the gap out of what a program is told of its block.
pub fn hide_gap(
    mut info: Option<&mut PointerInfo>,
    ask: impl Fn(Option<&mut PointerInfo>) -> u32,
) -> u32 {
    let status = ask(info.as_deref_mut());
    if let (SUCCESS, true, Some(info)) = (status, is_on(), info)
        && info.kind == POINTER_TYPE_HSA
        && let Ok(size) = ask_driver(SIZE_REQUEST, info.agent_address)
    {
        info.bytes = size;
    }
    status
}
