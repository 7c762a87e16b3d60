//! Searching memory for a sequence of values.

use super::Debugger;
use crate::data::Address;
use crate::error::Result;
use crate::expression::primitive;
use crate::value::Snapshot;

/// No read crosses a multiple of this, so a match just before unreadable memory is found.
const PAGE: u64 = 4096;

impl Debugger {
    /// The bytes of a value, or of an integer of `size` bytes with that value.
    pub fn bytes_of(&mut self, expression: &str, size: Option<u64>) -> Result<Vec<u8>> {
        let value = match size {
            Some(size) => self.evaluate_as(expression, &primitive::integer(size, true))?,
            None => self.evaluate(expression)?,
        };
        Ok(value.bytes(0, value.ty.size().unwrap_or(0))?.to_vec())
    }

    /// Adds up to `limit` places where a pattern lies to `found`, which holds even if the search
    /// then fails. `$_` becomes the last of them, and `$numfound` their number.
    pub fn search_memory(
        &self,
        start: Address,
        length: u64,
        pattern: &[u8],
        limit: usize,
        found: &mut Vec<Address>,
    ) -> Result<()> {
        let (mut window, mut done) = (Vec::new(), 0);
        self.history.set("numfound", Snapshot::integer(0));
        while done < length && found.len() < limit && !pattern.is_empty() {
            self.interrupter.check()?;
            let next = start.plus(done);
            let size = (PAGE - next.offset % PAGE).min(length - done);
            window.drain(..window.len().saturating_sub(pattern.len() - 1));
            let first = start.plus(done - window.len() as u64);
            window.extend(self.read_memory(next, size as usize)?);
            done += size;
            let matches = (0..).zip(window.windows(pattern.len())).filter(|(_, it)| *it == pattern);
            for (offset, _) in matches.take(limit - found.len()) {
                found.push(first.plus(offset));
                self.note_address(first.plus(offset), &primitive::character());
                self.history.set("numfound", Snapshot::integer(found.len() as i64));
            }
        }
        Ok(())
    }
}
