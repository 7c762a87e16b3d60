//! The requests that the probe makes, which Linux's driver does not have.

use nix::errno::Errno;
use wavebreak_probe::{CODE_REQUEST, DRAIN_REQUEST, RELEASE_REQUEST, SIZE_REQUEST};

use super::Device;
use super::ioctl::{Arguments, Refusal};

pub const REQUESTS: [u32; 4] = [CODE_REQUEST, DRAIN_REQUEST, SIZE_REQUEST, RELEASE_REQUEST];

/// A block in quarantine that is larger gives up its contents, which bounds what they all hold.
const LARGEST_KEPT: u64 = 16 << 10;

impl Device {
    pub(super) fn serve_probe(
        &mut self,
        request: u32,
        arguments: Arguments,
    ) -> Result<(), Refusal> {
        if request == CODE_REQUEST {
            self.process.read_code_objects();
        }
        let mut activity = self.process.activity();
        let allocations = &mut activity.allocations;
        match request {
            SIZE_REQUEST => arguments.with(|value: &mut u64| {
                *value = match allocations.get(*value).filter(|known| !known.is_registered) {
                    Some(live) if live.freed_by.is_none() => live.size,
                    Some(_) => return Err(Refusal::Plain(Errno::ESTALE)),
                    None => return Err(Refusal::Plain(Errno::ENOENT)),
                };
                Ok(())
            }),
            RELEASE_REQUEST => arguments.with(|value: &mut u64| {
                let retired = allocations.get(*value).filter(|known| known.freed_by.is_some());
                if let Some(large) = retired.filter(|retired| retired.size > LARGEST_KEPT) {
                    self.memory.discard(large.footprint());
                }
                *value = allocations.release().ok_or(Refusal::Plain(Errno::ENOENT))?;
                Ok(())
            }),
            _ => Ok(()),
        }
    }
}
