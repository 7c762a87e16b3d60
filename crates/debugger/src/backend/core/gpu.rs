//! The waves in a core, read from their save areas as a real GPU's are.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::{ReentrantMutex, ReentrantMutexGuard};
use rustc_hash::FxHashMap;
use wavebreak_corefile::notes::CoreState;
use wavebreak_corefile::notes::own::{self, Extras};
use wavebreak_corefile::{Core, Files, Search};
use wavebreak_hardware::{self as hardware, Process, RuntimeState, WaveId};
use wavebreak_isa::Target;
use wavebreak_symbols::lanes::{LaneMask, PerLane, lanes_of};
use wavebreak_symbols::location::{AddressSpace, Register};

use super::dump::identity;
use super::{Culprit, code};
use crate::backend::devices::{Agent, Dispatch, Queue};
use crate::backend::hardware::{WaveThread, devices, failure_of, key_of};
use crate::backend::{Contents, Departure, Fault, LoadedCode, ProcessKey, Thread, ThreadKey, Wave};

pub(super) const PROCESS: ProcessKey = ProcessKey(1);

struct ReadOnly(Arc<Files>);

impl hardware::Memory for ReadOnly {
    fn read(&self, address: u64, out: &mut [u8]) -> usize {
        self.0.read(address, out)
    }

    fn write(&self, _: u64, _: &[u8]) -> usize {
        0
    }
}

/// Queues and dispatches keep the numbers that the core's writer showed, if it noted them.
pub(super) struct Gpu {
    /// Several of its waves may be looked at at once.
    process: ReentrantMutex<Process>,
    pub target: Target,
    pub agents: Vec<Agent>,
    pub queues: Vec<Queue>,
    pub dispatches: Vec<Dispatch>,
    waves: BTreeMap<ThreadKey, (WaveId, Wave)>,
    departures: FxHashMap<own::Wave, Vec<own::Departure>>,
    code: Vec<code::Code>,
}

/// Leaves out the queues whose waves cannot be read.
fn attach(
    files: &Arc<Files>,
    state: &CoreState,
    warnings: &mut Vec<String>,
) -> hardware::Result<Process> {
    let with = |queues: &[_]| {
        let state = CoreState { queues: queues.into(), devices: state.devices.clone(), ..*state };
        Process::attach(Box::new(state), Arc::new(ReadOnly(files.clone())), Arc::default())
    };
    let mut queues = state.queues.clone();
    queues.sort_by_key(|queue| queue.id);
    with(&queues).or_else(|_| {
        queues.retain(|queue| {
            let failure = with(&[*queue]).err();
            let lost =
                failure.map(|cause| format!("the waves of queue {} are lost: {cause}", queue.id));
            warnings.extend(lost.clone());
            lost.is_none()
        });
        with(&queues)
    })
}

impl Gpu {
    /// None if the core has no GPU that we can read.
    pub fn new(files: &Arc<Files>, search: &Search, warnings: &mut Vec<String>) -> Option<Self> {
        let notes = &files.core().notes;
        let attached = attach(files, notes.gpu.as_ref()?, warnings);
        let process = attached.inspect_err(|cause| warnings.push(cause.to_string())).ok()?;
        if let RuntimeState::Restricted(cause) = process.runtime_state() {
            warnings.push(format!("the waves cannot be read: {cause}"));
        }
        let in_use = process.waves().next().map(|wave| wave.target());
        let Some(target) = in_use.or(process.agents().iter().find_map(|agent| agent.target)) else {
            warnings.push("the core's GPU is of an unknown kind".into());
            return None;
        };
        let mut gpu = Self {
            target,
            agents: devices::agents(&process),
            queues: devices::queues(&process),
            dispatches: devices::dispatches(&process, PROCESS),
            waves: (process.waves().filter(|wave| wave.target() == target))
                .filter_map(|wave| {
                    let thread = WaveThread::new(&process, wave.id(), PROCESS)?;
                    Some((key_of(wave), (wave.id(), thread.wave()?)))
                })
                .collect(),
            departures: FxHashMap::default(),
            code: code::find(files, search, &process, warnings),
            process: process.into(),
        };
        // No GPU would have started one of these.
        gpu.dispatches.retain(|dispatch| !dispatch.group_size.contains(&0));
        notes.extras.iter().for_each(|extras| gpu.take_in(extras));
        Some(gpu)
    }

    fn take_in(&mut self, extras: &Extras) {
        for agent in &mut self.agents {
            extras
                .device_names
                .get(&agent.gpu_id)
                .inspect(|name| agent.device_name.clone_from(name));
        }
        let (mut queues, mut dispatches) = (FxHashMap::default(), FxHashMap::default());
        for queue in &mut self.queues {
            let number = extras.queue_numbers.get(&queue.queue_id).copied().unwrap_or(queue.number);
            queues.insert(std::mem::replace(&mut queue.number, number), number);
        }
        let renumber = |new: &FxHashMap<u64, u64>, number: &mut u64| {
            *number = new.get(number).copied().unwrap_or(*number);
        };
        let noted: FxHashMap<_, _> =
            extras.dispatches.iter().map(|it| ((it.queue, it.packet_index), it)).collect();
        for dispatch in &mut self.dispatches {
            renumber(&queues, &mut dispatch.queue);
            if let Some(note) = noted.get(&(dispatch.queue, dispatch.packet_index)) {
                dispatches
                    .insert(std::mem::replace(&mut dispatch.number, note.number), note.number);
                dispatch.waiting_groups.clone_from(&note.waiting_groups);
                dispatch.launched_by.clone_from(&note.launched_by);
            }
        }
        self.queues.sort_by_key(|queue| queue.number);
        self.dispatches.sort_by_key(|dispatch| dispatch.number);
        let mut waves: Vec<_> = std::mem::take(&mut self.waves).into_values().collect();
        for (_, wave) in &mut waves {
            renumber(&queues, &mut wave.queue);
            renumber(&dispatches, &mut wave.dispatch);
        }
        waves.sort_by_key(|(_, wave)| wave.dispatch);
        self.waves = (0..).map(|place| ThreadKey::wave(1, place, 0)).zip(waves).collect();
        for departure in &extras.departures {
            self.departures.entry(departure.wave).or_default().push(*departure);
        }
    }

    pub fn keys(&self) -> impl Iterator<Item = ThreadKey> {
        self.waves.keys().copied()
    }

    pub fn key_of(&self, wanted: own::Wave) -> Option<ThreadKey> {
        let is_it = |wave: &Wave| wave.is_placed() && identity(wave) == wanted;
        self.waves.iter().find(|(_, (_, wave))| is_it(wave)).map(|(key, _)| *key)
    }

    pub fn thread(&self, key: ThreadKey) -> Option<SavedWave<'_>> {
        let &(id, wave) = self.waves.get(&key)?;
        let departures = self.departures.get(&identity(&wave)).map_or(&[][..], Vec::as_slice);
        let thread = WaveThread::new(self.process.lock(), id, PROCESS)?;
        Some(SavedWave { thread, key, wave, departures })
    }

    /// The first wave that has failed.
    pub fn culprit(&self, core: &Core) -> Option<Culprit> {
        let has_failed =
            |wave: &SavedWave| !wave.thread.saved().stop_reasons().exceptions().is_empty();
        let wave = self.keys().filter_map(|key| self.thread(key)).find(has_failed)?;
        let failure = failure_of(&wave.thread, &|address| core.is_void(address));
        let (lane, Fault { signal, cause, .. }) =
            (lanes_of(failure.lanes).next(), failure.cause.into());
        Some(Culprit { thread: wave.key, lane, signal: Some(signal), cause: Some(cause) })
    }

    pub fn code(&self) -> Vec<LoadedCode> {
        let load = |code: &code::Code| LoadedCode {
            name: code.name.clone(),
            contents: Contents::Gpu(code.bytes.clone()),
            load_bias: code.load_bias,
        };
        self.code.iter().map(load).collect()
    }
}

pub(super) struct SavedWave<'a> {
    thread: WaveThread<ReentrantMutexGuard<'a, Process>>,
    key: ThreadKey,
    wave: Wave,
    departures: &'a [own::Departure],
}

impl Thread for SavedWave<'_> {
    fn key(&self) -> ThreadKey {
        self.key
    }

    fn process(&self) -> ProcessKey {
        PROCESS
    }

    fn pc(&self) -> u64 {
        self.thread.pc()
    }

    fn active_lanes(&self) -> LaneMask {
        self.thread.active_lanes()
    }

    fn left_off(&self, lane: usize) -> Option<Departure> {
        let noted =
            self.departures.iter().find(|it| it.lanes.unbounded_shr(lane as u32) & 1 != 0)?;
        Some(Departure { pc: noted.pc, stack_pointer: noted.stack_pointer })
    }

    fn register(&self, register: Register) -> Option<PerLane> {
        self.thread.register(register)
    }

    fn wave(&self) -> Option<Wave> {
        Some(self.wave)
    }

    fn aperture(&self, space: AddressSpace) -> Option<u64> {
        self.thread.aperture(space)
    }

    fn read(&self, space: AddressSpace, address: u64, lane: usize, out: &mut [u8]) -> bool {
        self.thread.read(space, address, lane, out)
    }

    fn gather(
        &self,
        space: AddressSpace,
        at: &PerLane,
        size: usize,
        lanes: LaneMask,
    ) -> (PerLane, LaneMask) {
        self.thread.gather(space, at, size, lanes)
    }
}
