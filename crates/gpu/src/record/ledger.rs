//! Counts the bytes that a recording holds, however its parts are shared.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

#[derive(Clone, Default)]
pub(super) struct Ledger(Arc<AtomicUsize>);

/// Stands in the ledger until it is dropped.
pub(super) struct Charge {
    ledger: Ledger,
    bytes: usize,
}

impl Ledger {
    pub fn total(&self) -> usize {
        self.0.load(Ordering::Relaxed)
    }

    pub fn charge(&self, bytes: usize) -> Charge {
        self.0.fetch_add(bytes, Ordering::Relaxed);
        Charge { ledger: self.clone(), bytes }
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.ledger.0.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}
