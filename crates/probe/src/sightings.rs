//! Which signals the host has looked at. Only through those does it know that the GPU's work is
//! done, and so only they order what it submits afterwards.

use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

use crate::hooks::{ring, send_at_once};
use crate::{Kind, Record};

/// For a call that waits for a signal of the runtime's own.
pub const ANY_SIGNAL: u64 = 0;

/// An `hsa_amd_signal_handler`, which returns whether to be called again.
pub type Handler = extern "C" fn(i64, u64) -> bool;

unsafe extern "C" {
    safe fn malloc(size: usize) -> *mut Subscription;
    fn free(block: *mut Subscription);
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Subscription {
    signal: u64,
    handler: Handler,
    argument: u64,
}

fn is_wanted() -> bool {
    ring().is_some_and(|ring| ring.is_guarding())
}

/// Passes on the result of the call that looked.
pub fn seen<T>(signal: u64, result: T) -> T {
    if is_wanted() {
        send_at_once(&Record::new(Kind::Seen, signal, 0));
    }
    result
}

/// A loop that polls a signal until it has counted down is reported only as the value changes.
pub fn loaded(signal: u64, value: i64) -> i64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    let sighting = signal ^ (value as u64).rotate_left(48);
    if is_wanted() && (LAST.swap(sighting, Relaxed) != sighting || value <= 0) {
        seen(signal, ());
    }
    value
}

pub fn subscribe(
    signal: u64,
    handler: Option<Handler>,
    argument: u64,
    subscribe: impl Fn(Option<Handler>, u64) -> u32,
) -> u32 {
    let Some(handler) = handler.filter(|_| is_wanted()) else {
        return subscribe(handler, argument);
    };
    let block = malloc(size_of::<Subscription>());
    if block.is_null() {
        return subscribe(Some(handler), argument);
    }
    // SAFETY: the block has just been allocated for it.
    unsafe { block.write(Subscription { signal, handler, argument }) };
    subscribe(Some(relay), block as u64)
}

extern "C" fn relay(value: i64, block: u64) -> bool {
    let block = block as *mut Subscription;
    // SAFETY: `subscribe` made it, and it lasts until the handler asks for no more calls.
    let Subscription { signal, handler, argument } = unsafe { *block };
    let stays = handler(seen(signal, value), argument);
    if !stays {
        // SAFETY: as above.
        unsafe { free(block) };
    }
    stays
}
