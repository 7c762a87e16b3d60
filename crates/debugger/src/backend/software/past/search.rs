//! Searches the history for the last access to bytes that the debugger names.

use std::sync::Arc;

use wavebreak_gpu::record::Alteration;
use wavebreak_gpu::{AddressSpace, DmaCopy};
use wavebreak_history::{self as history, Found, Place};

use crate::backend::software::HaltedGpu;
use crate::backend::software::wave::{id_of, key_of};
use crate::backend::{Deed, Finding, LastAccess, Memory, Search, Sought, ThreadKey};
use crate::error::{Error, Result};

impl HaltedGpu<'_> {
    /// The GPU's addresses in a thread's process, at the time that the debugger is at.
    fn space_of(&self, key: ThreadKey) -> Option<Arc<AddressSpace>> {
        if !key.is_host() {
            return Some(self.wave(id_of(key))?.dispatch().launch.space.clone());
        }
        let present = self.space_of_host(key)?;
        match self.chronicle.replay() {
            Some(replay) => replay.spaces().find(|space| space.id() == present.id()).cloned(),
            None => Some(present),
        }
    }

    /// Also says whether the host can write there.
    fn place_of(&self, search: &Search) -> Option<(Place, bool)> {
        let offsets = search.range.clone();
        Some(match search.memory {
            Memory::Global => {
                let space = self.space_of(search.from)?;
                let is_shared = space.is_shared_with_host(offsets.start);
                let buffer = space.buffer_holding(&offsets)?;
                (Place::Global { space: space.id(), addresses: offsets, buffer }, is_shared)
            }
            Memory::Local { .. } => (Place::Lds { wave: id_of(search.from), offsets }, false),
            Memory::Private { thread, lane } => {
                (Place::Private { wave: id_of(thread), lane, offsets }, false)
            }
        })
    }

    pub(super) fn search(&mut self, search: &Search, mut before: u64) -> Result<LastAccess> {
        let (place, is_shared) = self.place_of(search).ok_or(Error::NotGpuMemory)?;
        let sought = match search.sought {
            Sought::AnyWrite => history::Sought::AnyWrite,
            Sought::AnyCopy => history::Sought::AnyCopy,
            Sought::Access { wave, lane, pc } => {
                history::Sought::Access { wave: id_of(wave), lane, pc }
            }
        };
        let finding = self.travel(|timeline, listener| {
            while !(search.is_cancelled)() {
                return Ok(Some(match timeline.search(&place, sought, before, &listener)? {
                    Found::NotYet(earlier) => {
                        before = earlier;
                        continue;
                    }
                    Found::Deed(tick, deed) => Finding::Deed(tick, describe(deed, search)),
                    Found::Nothing => Finding::Nothing,
                    Found::Unknown => Finding::BeforeHistory,
                }));
            }
            Ok(None)
        })?;
        Ok(LastAccess { is_shared, finding: finding.ok_or(Error::Cancelled)? })
    }
}

fn describe(deed: history::Deed, search: &Search) -> Deed {
    match deed {
        history::Deed::Wave { wave, lanes } => Deed::Wave { wave: key_of(wave), lanes },
        history::Deed::Copy(copy) => Deed::Copy { source: source_of(&copy, search) },
        history::Deed::Alteration(Alteration::Edit) => Deed::Edit,
        history::Deed::Alteration(Alteration::Unrecorded) => Deed::Unrecorded,
    }
}

/// Where a copy took the first of the bytes that it wrote from.
fn source_of(copy: &DmaCopy, Search { range, .. }: &Search) -> Option<u64> {
    let mut rows = copy.dst.rows().zip(copy.src?.rows());
    let (to, from) =
        rows.find(|(to, _)| *to < range.end && range.start < to + copy.dst.row_bytes)?;
    Some(from + range.start.saturating_sub(to))
}
