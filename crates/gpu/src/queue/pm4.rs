//! Buffers of the GPU's own PM4 commands, which an AQL packet can point to.
//!
//! ROCr uses them to flush the instruction caches. Programs that do without ROCr also wait and
//! signal with them.

use super::packet::Pm4Buffer;
use super::{Condition, QueueError, Ring};
use crate::clock;

const NOP: u32 = 0x10;
const WAIT_REG_MEM: u32 = 0x3c;
const EVENT_WRITE: u32 = 0x46;
const RELEASE_MEM: u32 = 0x49;
const ACQUIRE_MEM: u32 = 0x58;

const WAITS_ON_MEMORY: u32 = 1 << 4;

/// How many words of a buffer are done.
#[derive(Clone, Copy, Default)]
pub struct Position(u64);

/// A command, read as far as it is needed.
struct Command<'a> {
    ring: &'a Ring,
    address: u64,
    header: u32,
}

impl Position {
    fn command(self, ring: &Ring, buffer: Pm4Buffer) -> Result<Option<Command<'_>>, QueueError> {
        if self.0 >= u64::from(buffer.control & 0xf_ffff) {
            return Ok(None);
        }
        let address = buffer.address.wrapping_add(self.0 * 4);
        Ok(Some(Command { ring, address, header: ring.space.load_u32(address)? }))
    }

    pub fn unmet_conditions(
        self,
        ring: &Ring,
        buffer: Pm4Buffer,
    ) -> Result<Vec<Condition>, QueueError> {
        self.command(ring, buffer)?.map_or(Ok(Vec::new()), |command| command.unmet_conditions())
    }

    /// Returns false if a command has to wait. Otherwise it is ready for the next buffer.
    pub fn run(&mut self, ring: &Ring, buffer: Pm4Buffer) -> Result<bool, QueueError> {
        while let Some(command) = self.command(ring, buffer)? {
            if !command.unmet_conditions()?.is_empty() {
                return Ok(false);
            }
            command.execute()?;
            self.0 += u64::from(command.header >> 16 & 0x3fff) + 2;
        }
        *self = Self::default();
        Ok(true)
    }
}

impl Command<'_> {
    fn operation(&self) -> Option<u32> {
        (self.header >> 30 == 3).then_some(self.header >> 8 & 0xff)
    }

    fn operands<const N: usize>(&self) -> Result<[u32; N], QueueError> {
        Ok(self.ring.space.read_pod(self.address.wrapping_add(4))?)
    }

    /// To wait on a register is to flush a cache.
    fn unmet_conditions(&self) -> Result<Vec<Condition>, QueueError> {
        if self.operation() != Some(WAIT_REG_MEM) {
            return Ok(Vec::new());
        }
        let [how, low, high, operand, mask] = self.operands()?;
        let function = if how & WAITS_ON_MEMORY == 0 { 0 } else { how & 7 };
        let unmet = self.ring.poll(function, pair(low, high), mask, operand)?;
        unmet.ok_or(QueueError::Pm4Command(self.header))
    }

    fn execute(&self) -> Result<(), QueueError> {
        match self.operation() {
            Some(NOP | WAIT_REG_MEM | EVENT_WRITE) => {}
            Some(RELEASE_MEM) => self.release()?,
            Some(ACQUIRE_MEM) => {
                self.ring.space.code_changed();
                self.ring.owner.code_loaded();
            }
            _ => return Err(QueueError::Pm4Command(self.header)),
        }
        Ok(())
    }

    fn release(&self) -> Result<(), QueueError> {
        let [_, selections, low, high, value, value_high] = self.operands()?;
        let (space, address) = (&self.ring.space, pair(low, high));
        match selections >> 29 {
            0 => {}
            1 => space.store_u32(address, value)?,
            2 => space.store_u64(address, pair(value, value_high))?,
            3 => space.store_u64(
                address,
                clock::nanoseconds() / (1_000_000_000 / clock::WALL_CLOCK_HERTZ),
            )?,
            _ => return Err(QueueError::Pm4Command(self.header)),
        }
        if matches!(selections >> 24 & 7, 1 | 2) {
            self.ring.owner.raise(value);
        }
        Ok(())
    }
}

fn pair(low: u32, high: u32) -> u64 {
    bytemuck::cast([low, high])
}
