//! Reading, writing and converting addresses in the address spaces of a wave.

#![expect(clippy::too_many_arguments, reason = "the C functions have them")]

use wavebreak_hardware::{Memory, Space, Wave};

use crate::Result;
use crate::abi::{
    AddressClassId, AddressClassState, AddressSpaceId, Bytes, NO_LANE, Out, OutBytes, ProcessId,
    Status, WaveId,
};
use crate::library::Library;

/// Checks that a wave, a lane and address spaces go together. Either of the first two may be none.
fn viewer<'a>(
    library: &'a mut Library,
    wave: WaveId,
    lane: u32,
    spaces: &[AddressSpaceId],
) -> Result<(Option<Wave<'a>>, Option<usize>)> {
    let lane = (lane != NO_LANE).then_some(lane as usize);
    if wave.0 == 0 {
        return Status::ErrorInvalidLaneId.unless(lane.is_none()).and(Ok((None, None)));
    }
    let (process, id) = library.wave(wave)?;
    let wave = process.gpu.wave(id)?;
    for space in spaces {
        Status::ErrorInvalidArgumentCompatibility
            .unless(space.named()?.0.is_none_or(|target| target == wave.target()))?;
    }
    Status::ErrorInvalidLaneId.unless(lane.is_none_or(|lane| lane < wave.size().lanes()))?;
    Ok((Some(wave), lane))
}

enum Transfer<'a> {
    Read(&'a mut [u8]),
    Write(&'a [u8]),
}

impl Transfer<'_> {
    fn in_global(self, memory: &dyn Memory, address: u64) -> usize {
        match self {
            Self::Read(bytes) => memory.read(address, bytes),
            Self::Write(bytes) => memory.write(address, bytes),
        }
    }

    fn in_wave(
        self,
        wave: Wave,
        space: Space,
        address: u64,
        lane: Option<usize>,
    ) -> wavebreak_hardware::Result<usize> {
        match self {
            Self::Read(bytes) => wave.read(space, address, lane, bytes),
            Self::Write(bytes) => wave.write(space, address, lane, bytes),
        }
    }
}

fn transfer(
    library: &mut Library,
    process: ProcessId,
    wave: WaveId,
    lane: u32,
    space: AddressSpaceId,
    address: u64,
    size: Out<u64>,
    transfer: Transfer,
) -> Result {
    library.process(process)?;
    let (lowered, address) = space.named()?.1.space.lower(address);
    let (wave, lane) = viewer(library, wave, lane, &[space])?;
    let wave = wave.map(|wave| wave.id());
    let process = library.process(process)?;
    if let Transfer::Write(_) = transfer {
        process.require_thawed()?;
    }
    if let Some(id) = wave {
        Status::ErrorInvalidArgumentCompatibility.unless(process.gpu.wave(id).is_ok())?;
        process.stopped_wave(id)?;
    }
    Status::ErrorInvalidLaneId.unless(lowered != Space::PrivateLane || lane.is_some())?;
    let moved = match lowered {
        Space::Global => transfer.in_global(&**process.gpu.memory(), address),
        _ => {
            let id = wave.ok_or(Status::ErrorInvalidWaveId)?;
            match process.gpu.inspect(id, |wave| transfer.in_wave(wave, lowered, address, lane)) {
                Err(wavebreak_hardware::Error::Memory(_)) => 0,
                moved => moved?,
            }
        }
    };
    let wanted = size.get()?;
    size.set(moved as u64);
    Status::ErrorMemoryAccess.unless(moved > 0 || wanted == 0)
}

pub fn read(
    library: &mut Library,
    process: ProcessId,
    wave: WaveId,
    lane: u32,
    space: AddressSpaceId,
    address: u64,
    size: Out<u64>,
    mut value: OutBytes,
) -> Result {
    transfer(
        library,
        process,
        wave,
        lane,
        space,
        address,
        size,
        Transfer::Read(value.slice(size.get()?)?),
    )
}

pub fn write(
    library: &mut Library,
    process: ProcessId,
    wave: WaveId,
    lane: u32,
    space: AddressSpaceId,
    address: u64,
    size: Out<u64>,
    value: Bytes,
) -> Result {
    transfer(
        library,
        process,
        wave,
        lane,
        space,
        address,
        size,
        Transfer::Write(value.slice(size.get()?)?),
    )
}

pub fn convert(
    library: &mut Library,
    wave: WaveId,
    lane: u32,
    from: AddressSpaceId,
    address: u64,
    to: AddressSpaceId,
    converted: Out<u64>,
    contiguous: Out<u64>,
) -> Result {
    converted.require().and(contiguous.require())?;
    let (source, destination) = (from.named()?.1.space, to.named()?.1.space);
    let (address, length) =
        match (viewer(library, wave, lane, &[from, to])?, source.lower(address), destination) {
            ((Some(wave), lane), ..) => wave.convert(source, address, lane, destination)?,
            (_, (Space::Global, address), Space::Global) => (address, address.wrapping_neg()),
            _ => return Err(Status::ErrorInvalidWaveId),
        };
    converted.set(address);
    contiguous.set(length);
    Ok(())
}

pub fn is_in_class(
    library: &mut Library,
    wave: WaveId,
    lane: u32,
    space: AddressSpaceId,
    address: u64,
    class: AddressClassId,
    state: Out<AddressClassState>,
) -> Result {
    let (class_target, class) = class.named()?;
    state.require()?;
    let own = space.named()?.1.space;
    let (lowered, _) = own.lower(address);
    match viewer(library, wave, lane, &[space])? {
        (Some(wave), lane) => {
            Status::ErrorInvalidArgumentCompatibility.unless(wave.target() == class_target)?;
            Status::ErrorInvalidLaneId.unless(lowered != Space::PrivateLane || lane.is_some())?;
        }
        (None, _) => Status::ErrorInvalidWaveId.unless(own == Space::Global)?,
    }
    // A generic pointer can hold any address that a lane has.
    let is_member =
        lowered == class.space || class.space == Space::Generic && lowered != Space::PrivateWave;
    state.set(if is_member { AddressClassState::Member } else { AddressClassState::NotMember });
    Ok(())
}
