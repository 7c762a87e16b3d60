//! Events, and the host breakpoint at which the runtime tells of code objects.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use wavebreak_hardware::{self as hardware, WaveId};

use super::{Attached, new_handle};
use crate::Result;
use crate::abi::{
    BreakpointAction, BreakpointId, BreakpointInfo, ClientThreadId, EventId, EventInfo, EventKind,
    LogLevel, Out, OutBytes, ProcessId, Raw, RuntimeState, Status,
};
use crate::client::{Answer, log};
use crate::library::Library;

#[derive(Clone, Copy, Debug)]
enum Event {
    Gpu(hardware::Event),
    /// That thread waits at that breakpoint, through this event and the next.
    CodeObjectsChanged(BreakpointId, ClientThreadId),
    MayResume(BreakpointId, ClientThreadId),
}

impl Event {
    fn kind(self) -> EventKind {
        match self {
            Self::Gpu(hardware::Event::Runtime(_)) => EventKind::Runtime,
            Self::Gpu(hardware::Event::WaveStopped(_)) => EventKind::WaveStop,
            Self::Gpu(hardware::Event::CommandTerminated(_)) => EventKind::WaveCommandTerminated,
            Self::CodeObjectsChanged(..) => EventKind::CodeObjectListUpdated,
            Self::MayResume(..) => EventKind::BreakpointResume,
        }
    }
}

#[derive(Default)]
pub(super) struct Events {
    /// The library's own, which go before the GPU's.
    queued: VecDeque<Event>,
    /// Those that the client has taken, and not yet processed.
    taken: BTreeMap<u64, Event>,
    /// The waves whose stops are among them.
    pub held_waves: BTreeSet<WaveId>,
    /// With its address.
    breakpoint: Option<(BreakpointId, u64)>,
}

impl Attached {
    /// Has the client keep a breakpoint in the runtime while that runs.
    pub(super) fn follow_runtime(&mut self) {
        let wanted = self.gpu.code_object_breakpoint().filter(|_| self.pid.is_some());
        if wanted == self.events.breakpoint.map(|(_, address)| address) {
            return;
        }
        self.remove_breakpoint();
        let Some(address) = wanted else { return };
        let id = BreakpointId(new_handle());
        match self.client.insert_breakpoint(address, id) {
            Ok(()) => self.events.breakpoint = Some((id, address)),
            Err(status) => log(
                LogLevel::Warning,
                format_args!(
                    "code objects cannot be followed: a breakpoint at {address:#x} gave {status:?}"
                ),
            ),
        }
    }

    pub(super) fn remove_breakpoint(&mut self) {
        if let Some((id, _)) = self.events.breakpoint.take()
            && let Err(status) = self.client.remove_breakpoint(id)
        {
            log(LogLevel::Info, format_args!("removing {id:?} gave {status:?}"));
        }
    }

    fn enqueue(&mut self, event: Event) {
        self.events.queued.push_back(event);
        self.gpu.notify();
    }

    fn take_event(&mut self) -> Result<Option<(EventId, EventKind)>> {
        let event = match self.events.queued.pop_front() {
            None => self.gpu.next_event()?.map(Event::Gpu),
            own => own,
        };
        match event {
            Some(Event::Gpu(hardware::Event::WaveStopped(wave))) => {
                _ = self.events.held_waves.insert(wave)
            }
            Some(Event::Gpu(hardware::Event::Runtime(state))) => {
                if let hardware::RuntimeState::Restricted(reason) = state {
                    log(LogLevel::Warning, format_args!("{reason}"));
                }
                self.follow_runtime();
            }
            _ => {}
        }
        Ok(event.map(|event| {
            let id = EventId(new_handle());
            log(LogLevel::Info, format_args!("{id:?} of {:?} is {event:?}", self.id));
            self.events.taken.insert(id.0, event);
            (id, event.kind())
        }))
    }
}

pub fn next(
    library: &mut Library,
    process: ProcessId,
    id: Out<EventId>,
    kind: Out<EventKind>,
) -> Result {
    id.require().and(kind.require())?;
    let event =
        library.chosen(process)?.iter_mut().find_map(|process| process.take_event().transpose());
    let event = event.transpose()?.unwrap_or((EventId(0), EventKind::None));
    id.set(event.0);
    kind.set(event.1);
    Ok(())
}

fn owner(library: &mut Library, id: EventId) -> Result<&mut Attached> {
    library.owner(Status::ErrorInvalidEventId, |process| process.events.taken.contains_key(&id.0))
}

pub fn info(
    library: &mut Library,
    id: EventId,
    query: Raw<EventInfo>,
    size: usize,
    value: OutBytes,
) -> Result {
    use hardware::Event::{CommandTerminated, Runtime, WaveStopped};
    let (process, answer) = (owner(library, id)?, Answer(value, size));
    match (query.get()?, process.events.taken[&id.0]) {
        (EventInfo::Process, _) => answer.value(process.id),
        (EventInfo::Kind, event) => answer.value(event.kind()),
        (EventInfo::Wave, Event::Gpu(WaveStopped(wave) | CommandTerminated(wave))) => {
            answer.value(wave.0)
        }
        (EventInfo::Breakpoint, Event::MayResume(breakpoint, _)) => answer.value(breakpoint),
        (EventInfo::ClientThread, Event::MayResume(_, thread)) => answer.value(thread),
        (EventInfo::RuntimeState, Event::Gpu(Runtime(state))) => answer.value(match state {
            hardware::RuntimeState::Loaded => RuntimeState::LoadedSuccess,
            hardware::RuntimeState::Unloaded => RuntimeState::Unloaded,
            hardware::RuntimeState::Restricted(_) => RuntimeState::LoadedErrorRestriction,
        }),
        _ => Err(Status::ErrorInvalidArgument),
    }
}

pub fn processed(library: &mut Library, id: EventId) -> Result {
    let process = owner(library, id)?;
    match process.events.taken.remove(&id.0) {
        Some(Event::Gpu(hardware::Event::Runtime(_))) => process.gpu.acknowledge_runtime()?,
        Some(Event::Gpu(hardware::Event::WaveStopped(wave))) => {
            _ = process.events.held_waves.remove(&wave)
        }
        Some(Event::CodeObjectsChanged(breakpoint, thread)) => {
            process.enqueue(Event::MayResume(breakpoint, thread));
            // Only a suspension makes the GPU drop its cached code, and see the client's new breakpoints.
            process.gpu.refresh_waves()?;
        }
        _ => {}
    }
    Ok(())
}

fn breakpoint_owner(library: &mut Library, id: BreakpointId) -> Result<&mut Attached> {
    let owns = |process: &Attached| process.events.breakpoint.is_some_and(|(own, _)| own == id);
    library.owner(Status::ErrorInvalidBreakpointId, owns)
}

pub fn breakpoint_info(
    library: &mut Library,
    id: BreakpointId,
    query: Raw<BreakpointInfo>,
    size: usize,
    value: OutBytes,
) -> Result {
    let (process, BreakpointInfo::Process) = (breakpoint_owner(library, id)?, query.get()?);
    Answer(value, size).value(process.id)
}

pub fn breakpoint_hit(
    library: &mut Library,
    id: BreakpointId,
    thread: ClientThreadId,
    action: Out<BreakpointAction>,
) -> Result {
    action.require()?;
    let process = breakpoint_owner(library, id)?;
    if process.gpu.refresh_code_objects()? {
        process.enqueue(Event::CodeObjectsChanged(id, thread));
        action.set(BreakpointAction::Halt);
    } else {
        action.set(BreakpointAction::Resume);
    }
    Ok(())
}
