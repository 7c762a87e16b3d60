//! The numbers by which the editor refers to frames and variables.

use anyhow::{Context, Result};

/// The protocol's numbers have 31 bits.
const LAST_FRESH_START: usize = 1 << 30;

pub struct Handles<T> {
    items: Vec<T>,
    /// How many have been forgotten. Their numbers are not used again, so a stale one fails.
    forgotten: usize,
}

impl<T> Default for Handles<T> {
    fn default() -> Self {
        Self { items: Vec::new(), forgotten: 0 }
    }
}

impl<T: Clone> Handles<T> {
    pub fn add(&mut self, item: T) -> usize {
        self.items.push(item);
        self.forgotten + self.items.len()
    }

    pub fn get(&self, number: usize) -> Result<T> {
        let item = number.checked_sub(self.forgotten + 1).and_then(|index| self.items.get(index));
        item.cloned().with_context(|| format!("The reference {number} is not one of this stop."))
    }

    pub fn forget(&mut self) {
        self.forgotten = (self.forgotten + self.items.len()) % LAST_FRESH_START;
        self.items.clear();
    }
}
