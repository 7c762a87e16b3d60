//! Asking about waves, stopping and resuming them, and stepping them over breakpoints.

use wavebreak_hardware::{self as hardware, DisplacedStepId, Resume, Wave};

use super::Attached;
use crate::Result;
use crate::abi::{
    ArchitectureId, Bytes, DisplacedSteppingId, DisplacedSteppingInfo, Exceptions, Out, OutBytes,
    Raw, ResumeMode, Status, WatchpointId, WatchpointList, WaveId, WaveInfo, WaveState,
    WaveStopReasons,
};
use crate::client::{self, Answer};
use crate::library::Library;

fn state(wave: &Wave) -> WaveState {
    match wave.announced_state() {
        hardware::WaveState::Running => WaveState::Run,
        hardware::WaveState::Stepping => WaveState::SingleStep,
        hardware::WaveState::Stopped => WaveState::Stop,
    }
}

impl Attached {
    /// A wave counts as stopped once the client has taken the event that says so.
    pub(super) fn stopped_wave(&self, id: hardware::WaveId) -> Result<Wave<'_>> {
        let wave = self.gpu.wave(id)?;
        Status::ErrorWaveNotStopped.unless(state(&wave) == WaveState::Stop).and(Ok(wave))
    }
}

pub fn info(
    library: &mut Library,
    id: WaveId,
    query: Raw<WaveInfo>,
    size: usize,
    value: OutBytes,
) -> Result {
    use WaveInfo::*;
    let ((process, id), answer) = (library.wave(id)?, Answer(value, size));
    let (wave, stopped) = (process.gpu.wave(id)?, process.stopped_wave(id));
    match query.get()? {
        State => answer.value(state(&wave)),
        StopReason => {
            answer.value(WaveStopReasons::from_bits_truncate(stopped?.stop_reasons().bits()))
        }
        Watchpoints => {
            let ids: Vec<_> = stopped?.watchpoints().iter().map(|id| WatchpointId(id.0)).collect();
            answer.made_by(|| {
                Ok(WatchpointList { count: ids.len(), watchpoint_ids: client::copy(&ids)? })
            })
        }
        Workgroup => answer.value(wave.group().id.0),
        Dispatch => answer.known(wave.dispatch().map(|dispatch| dispatch.id.0)),
        Queue => answer.value(wave.queue().id.0),
        Agent => answer.value(wave.agent().id.0),
        Process => answer.value(process.id),
        Architecture => answer.value(ArchitectureId::from(wave.target())),
        Pc => answer.value::<u64>(stopped?.pc()),
        ExecMask => answer.value::<u64>(stopped?.exec()),
        WorkgroupCoord => answer.known(wave.group().position),
        WaveNumberInWorkgroup => answer.known::<u32>(wave.index_in_group()),
        LaneCount => answer.value(wave.size().lanes()),
    }
}

pub fn stop(library: &mut Library, id: WaveId) -> Result {
    let (process, id) = library.wave(id)?;
    Status::ErrorWaveStopped.unless(process.stopped_wave(id).is_err())?;
    process.require_thawed()?;
    Ok(process.gpu.stop(id)?)
}

pub fn resume(
    library: &mut Library,
    id: WaveId,
    mode: Raw<ResumeMode>,
    exceptions: Exceptions,
) -> Result {
    let (process, id) = library.wave(id)?;
    process.require_thawed()?;
    let how = if mode.get()? == ResumeMode::SingleStep { Resume::Step } else { Resume::Run };
    // The driver numbers those of waves as the interface does.
    let passed = hardware::Exceptions::from_bits_retain(exceptions.bits().into());
    Status::ErrorInvalidArgument.unless(hardware::Exceptions::OF_WAVE.contains(passed))?;
    let queue = process.stopped_wave(id)?.queue().id;
    Status::ErrorWaveNotResumable.unless(!process.events.held_waves.contains(&id))?;
    match process.gpu.resume(id, how, passed) {
        Err(hardware::Error::DisplacedStepActive) => {
            return Err(Status::ErrorResumeDisplacedStepping);
        }
        // The runtime aborts as soon as it hears of an exception.
        Err(hardware::Error::Exited) => {}
        resumed => resumed?,
    }
    if !exceptions.is_empty() {
        *process.queue_errors.entry(queue).or_insert(exceptions) |= exceptions;
    }
    Ok(())
}

pub fn start_displaced_step(
    library: &mut Library,
    id: WaveId,
    original: Bytes,
    step: Out<DisplacedSteppingId>,
) -> Result {
    let mut instruction = [0; 4];
    instruction.copy_from_slice(original.slice(4)?);
    step.require()?;
    let (process, id) = library.wave(id)?;
    process.require_thawed()?;
    process.stopped_wave(id)?;
    step.set(DisplacedSteppingId(process.gpu.start_displaced_step(id, instruction)?.0));
    Ok(())
}

fn step_owner(library: &mut Library, step: DisplacedSteppingId) -> Result<&mut Attached> {
    let owns = |process: &Attached| process.gpu.has_displaced_step(DisplacedStepId(step.0));
    library.owner(Status::ErrorInvalidDisplacedSteppingId, owns)
}

pub fn complete_displaced_step(
    library: &mut Library,
    id: WaveId,
    step: DisplacedSteppingId,
) -> Result {
    let (process, id) = library.wave(id)?;
    process.require_thawed()?;
    if process.stopped_wave(id)?.displaced_step() == Some(DisplacedStepId(step.0)) {
        return Ok(process.gpu.finish_displaced_step(id)?);
    }
    step_owner(library, step).and(Err(Status::ErrorInvalidArgumentCompatibility))
}

pub fn displaced_step_info(
    library: &mut Library,
    step: DisplacedSteppingId,
    query: Raw<DisplacedSteppingInfo>,
    size: usize,
    value: OutBytes,
) -> Result {
    let (process, DisplacedSteppingInfo::Process) = (step_owner(library, step)?, query.get()?);
    Answer(value, size).value(process.id)
}
