//! The registers of a wave.

use wavebreak_hardware::{Error, Register, Wave};

use crate::Result;
use crate::abi::{Bytes, Out, OutBytes, RegisterExists, RegisterId, Status, WaveId};
use crate::architecture::registers::{Described, ids};
use crate::client::give_list;
use crate::library::Library;

fn described_for(wave: &Wave, id: RegisterId) -> Result<&'static Described> {
    let (target, register) = id.described()?;
    Status::ErrorInvalidArgumentCompatibility.unless(target == wave.target()).and(Ok(register))
}

/// Where the wave keeps `size` bytes at `offset` in a register.
fn locate(wave: &Wave, id: RegisterId, offset: u64, size: u64) -> Result<(Register, usize)> {
    let described = described_for(wave, id)?;
    Status::ErrorInvalidArgument.unless(size > 0)?;
    Status::ErrorInvalidArgumentCompatibility
        .unless(offset.saturating_add(size) <= described.size() as u64)?;
    let (register, start) = described.place_in(wave).ok_or(Status::ErrorRegisterNotAvailable)?;
    Ok((register, start + offset as usize))
}

pub fn list(
    library: &mut Library,
    id: WaveId,
    count: Out<usize>,
    registers: Out<*mut RegisterId>,
) -> Result {
    let (process, id) = library.wave(id)?;
    let wave = process.gpu.wave(id)?;
    give_list(
        &Vec::from_iter(ids(wave.target(), |it| it.place_in(&wave).is_some())),
        count,
        registers,
    )
}

pub fn exists(
    library: &mut Library,
    id: WaveId,
    register: RegisterId,
    exists: Out<RegisterExists>,
) -> Result {
    let (process, id) = library.wave(id)?;
    let wave = process.gpu.wave(id)?;
    let place = described_for(&wave, register)?.place_in(&wave);
    exists.require()?;
    exists.set(if place.is_some() { RegisterExists::Present } else { RegisterExists::Absent });
    Ok(())
}

pub fn read(
    library: &mut Library,
    id: WaveId,
    register: RegisterId,
    offset: u64,
    size: u64,
    mut value: OutBytes,
) -> Result {
    let (process, id) = library.wave(id)?;
    let wave = process.stopped_wave(id)?;
    let (register, offset) = locate(&wave, register, offset, size)?;
    let bytes = value.slice(size)?;
    Ok(match wave.read_register(register, offset, bytes) {
        Err(Error::QueueRunning) => {
            process.gpu.inspect(id, |wave| wave.read_register(register, offset, bytes))
        }
        read => read,
    }?)
}

pub fn write(
    library: &mut Library,
    id: WaveId,
    register: RegisterId,
    offset: u64,
    size: u64,
    value: Bytes,
) -> Result {
    let (process, id) = library.wave(id)?;
    process.require_thawed()?;
    let wave = process.stopped_wave(id)?;
    Status::ErrorDisplacedSteppingActive.unless(wave.displaced_step().is_none())?;
    let (register, offset) = locate(&wave, register, offset, size)?;
    Ok(process.gpu.write_register(id, register, offset, value.slice(size)?)?)
}

/// Only a hint, so only its arguments are checked.
pub fn prefetch(library: &mut Library, id: WaveId, first: RegisterId, _count: u64) -> Result {
    let (process, id) = library.wave(id)?;
    locate(&process.stopped_wave(id)?, first, 0, 1).map(drop)
}
