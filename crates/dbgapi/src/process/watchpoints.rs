//! Watchpoints on global memory.

use wavebreak_hardware::{self as hardware, Sharing, WatchKind};

use crate::Result;
use crate::abi::{
    Out, OutBytes, ProcessId, Raw, Status, WatchpointId, WatchpointInfo, WatchpointKind,
};
use crate::client::Answer;
use crate::library::Library;

pub fn set(
    library: &mut Library,
    process: ProcessId,
    address: u64,
    size: u64,
    kind: Raw<WatchpointKind>,
    id: Out<WatchpointId>,
) -> Result {
    let process = library.process(process)?;
    process.require_thawed()?;
    Status::ErrorNotSupported.unless(process.gpu.watchpoint_sharing() != Sharing::Unsupported)?;
    Status::ErrorInvalidArgument.unless(size > 0 && !id.is_null())?;
    let kind = match kind.get()? {
        WatchpointKind::Load => WatchKind::Load,
        WatchpointKind::StoreAndRmw => WatchKind::Store,
        WatchpointKind::Rmw => WatchKind::Atomic,
        WatchpointKind::All => WatchKind::All,
    };
    id.set(WatchpointId(process.gpu.set_watchpoint(address, size, kind)?.id.0));
    Ok(())
}

pub fn remove(library: &mut Library, id: WatchpointId) -> Result {
    let id = hardware::WatchpointId(id.0);
    let process = library
        .owner(Status::ErrorInvalidWatchpointId, |process| process.gpu.watchpoint(id).is_some())?;
    process.require_thawed()?;
    Ok(process.gpu.remove_watchpoint(id)?)
}

pub fn info(
    library: &mut Library,
    id: WatchpointId,
    query: Raw<WatchpointInfo>,
    size: usize,
    value: OutBytes,
) -> Result {
    let found = library.find(|process| process.gpu.watchpoint(hardware::WatchpointId(id.0)));
    let ((process, watchpoint), answer) =
        (found.ok_or(Status::ErrorInvalidWatchpointId)?, Answer(value, size));
    match query.get()? {
        WatchpointInfo::Process => answer.value(process.id),
        WatchpointInfo::Address => answer.value(watchpoint.range.start),
        WatchpointInfo::Size => answer.value(watchpoint.range.end - watchpoint.range.start),
    }
}
