//! What is being indexed at this moment, for whoever shows progress from another thread.

use parking_lot::Mutex;

/// In all modules, since they are read wherever a name or an address is first needed.
static UNDER_WAY: Mutex<Vec<Indexing>> = Mutex::new(Vec::new());

/// One of a module's units, which a search goes through in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Indexing {
    pub unit: usize,
    pub units: usize,
}

pub fn indexing() -> Option<Indexing> {
    UNDER_WAY.lock().last().copied()
}

impl Indexing {
    /// For a table that is read all at once.
    pub(crate) const WHOLE: Self = Self { unit: 0, units: 1 };

    pub(crate) fn during<T>(self, work: impl FnOnce() -> T) -> T {
        UNDER_WAY.lock().push(self);
        let result = work();
        let mut all = UNDER_WAY.lock();
        all.iter().position(|other| *other == self).map(|at| all.remove(at));
        result
    }
}
