//! Events, and the waits for them that we hold unanswered.
//!
//! Whoever sets an event, a GPU worker included, answers its waiters on the spot. A thread in a
//! held call cannot take a signal or stop, so no wait is held for long: it is handed back with
//! `EINTR` and what is left of its timeout, and the runtime asks again.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::unistd::Pid;
use parking_lot::Mutex;
use wavebreak_gpu::{Access, AddressSpace, FaultCause, MemoryFault};
use wavebreak_kfd::event::{
    Create, MemoryException, SIGNAL_LIMIT, UNSIGNALED_SLOT, Wait, WaitEntry,
};

use super::ioctl::{Refusal, ensure};
use super::model::gpu_id;
use crate::intercept::Call;

const LONGEST_HOLD: Duration = Duration::from_millis(50);
/// For a process with a debugger, which stops its threads at every turn.
pub const BRIEF_HOLD: Duration = Duration::from_millis(2);
const MAX_WAIT_ENTRIES: u32 = 1 << 16;
const SLOT_SIZE: u64 = 8;
/// Runtimes only test this for zero, as the event page is memory of their own.
const EVENT_PAGE_OFFSET: u64 = 2 << 62;
/// Older device libraries send only this much of an event's id with an interrupt.
const INTERRUPT_ID_RANGE: u32 = 0x100;

const UNKNOWN_EVENT: Refusal = Refusal::Invalid("no event has that id");

struct Event {
    kind: u32,
    auto_reset: bool,
    signaled: bool,
    /// Starts at 1 and counts the times that the event was set.
    age: u64,
    exception: MemoryException,
}

pub struct WaitRequest {
    arguments: Wait,
    entries: Vec<WaitEntry>,
    /// For each entry, the age after which the event counts as set.
    ages: Vec<u64>,
    timeout: Option<Instant>,
    hand_back: Instant,
}

#[derive(Default)]
struct State {
    events: HashMap<u32, Event>,
    /// No signal event has an id below this that is unused.
    lowest_unused: u32,
    page_address: Option<u64>,
    waits: Vec<(Call, WaitRequest)>,
    /// The threads whose next wait is their last one again.
    handed_back: HashSet<Pid>,
}

pub struct Events {
    space: Arc<AddressSpace>,
    state: Mutex<State>,
}

impl Events {
    pub fn new(space: Arc<AddressSpace>) -> Self {
        Self { space, state: Mutex::default() }
    }

    /// Takes the memory in which waves mark the events that they mean.
    pub fn set_page(&self, (address, size): (u64, u64)) -> Result<(), Refusal> {
        let needed = u64::from(SIGNAL_LIMIT) * SLOT_SIZE;
        let usable =
            size >= needed && self.space.fill(address, UNSIGNALED_SLOT as u32, needed).is_ok();
        ensure(usable, "the event page is too small, or not mapped for the GPU")?;
        self.state.lock().page_address = Some(address);
        Ok(())
    }

    pub fn create(&self, request: &mut Create) -> Result<(), Refusal> {
        let mut state = self.state.lock();
        let has_slot = matches!(request.kind, Create::SIGNAL | Create::DEBUG);
        // Id 0 is never used, so that an interrupt without an id sets nothing.
        let mut ids = if has_slot {
            state.lowest_unused.max(1)..SIGNAL_LIMIT
        } else {
            SIGNAL_LIMIT..u32::MAX
        };
        let id = ids.find(|id| !state.events.contains_key(id));
        request.id = id.ok_or(Refusal::Plain(Errno::ENOSPC))?;
        if has_slot {
            state.lowest_unused = request.id + 1;
            (request.slot, request.trigger_data) = (request.id, request.id);
            request.page_offset = EVENT_PAGE_OFFSET;
        }
        let event = Event {
            kind: request.kind,
            auto_reset: request.auto_reset != 0,
            signaled: false,
            age: 1,
            exception: MemoryException::default(),
        };
        state.events.insert(request.id, event);
        Ok(())
    }

    pub fn destroy(&self, id: u32) -> Result<(), Refusal> {
        let mut state = self.state.lock();
        state.events.remove(&id).ok_or(UNKNOWN_EVENT)?;
        state.lowest_unused = state.lowest_unused.min(id);
        for (call, request) in state.waits.extract_if(.., |(_, request)| request.is_for(id)) {
            request.answer(call, Err(Errno::EIO));
        }
        Ok(())
    }

    pub fn reset(&self, id: u32) -> Result<(), Refusal> {
        self.state.lock().events.get_mut(&id).ok_or(UNKNOWN_EVENT)?.signaled = false;
        Ok(())
    }

    pub fn set(&self, id: u32) -> Result<(), Refusal> {
        let mut state = self.state.lock();
        let State { events, waits, .. } = &mut *state;
        let event = events.get_mut(&id).ok_or(UNKNOWN_EVENT)?;
        event.signaled = true;
        event.age += 1;
        let complete: Vec<_> = waits
            .extract_if(.., |(_, request)| request.is_for(id) && request.take(events))
            .collect();
        drop(state);
        for (call, request) in complete {
            request.answer(call, Ok(Wait::COMPLETE));
        }
        Ok(())
    }

    /// A wave has marked an event's slot and sent an interrupt with the low bits of its id.
    pub fn interrupt(&self, partial_id: u32) {
        let Some(page) = self.state.lock().page_address else { return };
        for id in
            (partial_id % INTERRUPT_ID_RANGE..SIGNAL_LIMIT).step_by(INTERRUPT_ID_RANGE as usize)
        {
            let slot = page + u64::from(id) * SLOT_SIZE;
            if self.space.load_u64(slot).is_ok_and(|mark| mark != UNSIGNALED_SLOT) {
                let _ = self.space.store_u64(slot, UNSIGNALED_SLOT);
                let _ = self.set(id);
            }
        }
    }

    /// Tells the runtime, which prints the address and aborts.
    pub fn memory_fault(&self, exception: MemoryException) {
        let mut ids = Vec::new();
        for (&id, event) in &mut self.state.lock().events {
            if event.kind == Create::MEMORY {
                event.exception = exception;
                ids.push(id);
            }
        }
        for id in ids {
            let _ = self.set(id);
        }
    }

    /// Reads and checks the arguments of a wait.
    pub fn prepare_wait(&self, call: &Call, has_debugger: bool) -> Result<WaitRequest, Refusal> {
        let arguments: Wait = call.memory().read_pod(call.arguments[2])?;
        ensure(arguments.entries <= MAX_WAIT_ENTRIES, "it waits for more than 65,536 events")?;
        let mut entries = vec![WaitEntry::default(); arguments.entries as usize];
        call.memory().read(arguments.entries_address, bytemuck::cast_slice_mut(&mut entries))?;
        let state = self.state.lock();
        let age = |entry: &WaitEntry| {
            // A thread may race with the one that destroys its signal, so this is not reported.
            let event = state.events.get(&entry.id).ok_or(Refusal::Plain(Errno::EINVAL))?;
            Ok(if event.tracks_age(entry) { entry.data[0] } else { event.age })
        };
        let ages = entries.iter().map(age).collect::<Result<_, Refusal>>()?;
        let now = Instant::now();
        let timeout = (arguments.timeout != Wait::FOREVER)
            .then(|| now + Duration::from_millis(arguments.timeout.into()));
        let hand_back = now + if has_debugger { BRIEF_HOLD } else { LONGEST_HOLD };
        Ok(WaitRequest { arguments, entries, ages, timeout, hand_back })
    }

    /// Whether the wait that a thread is beginning is one that we have handed back.
    pub fn take_is_repeat(&self, thread: Pid) -> bool {
        self.state.lock().handed_back.remove(&thread)
    }

    pub fn wait(&self, call: Call, mut request: WaitRequest) {
        let mut state = self.state.lock();
        if request.take(&mut state.events) {
            drop(state);
            request.answer(call, Ok(Wait::COMPLETE));
        } else {
            state.waits.push((call, request));
        }
    }

    /// Ends the waits whose time has come, and returns when the next one's will.
    pub fn end_due_waits(&self) -> Option<Instant> {
        let now = Instant::now();
        self.end_waits(|request| request.due() <= now);
        self.state.lock().waits.iter().map(|(_, request)| request.due()).min()
    }

    pub fn hand_back_waits(&self) {
        self.end_waits(|_| true);
    }

    fn end_waits(&self, chosen: impl Fn(&WaitRequest) -> bool) {
        let ended: Vec<_> =
            self.state.lock().waits.extract_if(.., |(_, request)| chosen(request)).collect();
        for (call, mut request) in ended {
            if let Some(timeout) = request.timeout {
                let left = timeout.saturating_duration_since(Instant::now());
                if left.is_zero() {
                    request.answer(call, Ok(Wait::TIMED_OUT));
                    continue;
                }
                request.arguments.timeout = left.as_micros().div_ceil(1000) as u32;
            }
            self.state.lock().handed_back.insert(call.thread);
            request.answer(call, Err(Errno::EINTR));
        }
    }
}

/// A page fault, in the driver's words.
pub fn describe(gpu: u8, fault: &MemoryFault) -> MemoryException {
    let forbidden =
        |access| u32::from(fault.cause == FaultCause::Forbidden && fault.access == access);
    MemoryException {
        not_present: u32::from(matches!(
            fault.cause,
            FaultCause::Unmapped | FaultCause::StackOverflow
        )),
        read_only: forbidden(Access::Write),
        no_execute: forbidden(Access::Execute),
        // The GPU knows only the page.
        address: fault.address & !0xfff,
        gpu_id: gpu_id(gpu),
        ..Default::default()
    }
}

impl Event {
    /// Runtimes that know of ages pass the last one that they saw; the others pass zero.
    fn tracks_age(&self, entry: &WaitEntry) -> bool {
        self.kind == Create::SIGNAL && entry.data[0] != 0
    }
}

impl WaitRequest {
    fn is_for(&self, id: u32) -> bool {
        self.entries.iter().any(|entry| entry.id == id)
    }

    fn due(&self) -> Instant {
        self.timeout.map_or(self.hand_back, |timeout| timeout.min(self.hand_back))
    }

    /// If the wait is over, consumes its events and fills in the entries.
    fn take(&mut self, events: &mut HashMap<u32, Event>) -> bool {
        let is_set = |event: &Event, age: u64| event.signaled || event.age != age;
        let mut states = (self.entries.iter().zip(&self.ages))
            .map(|(entry, &age)| events.get(&entry.id).is_some_and(|event| is_set(event, age)));
        let over = match self.arguments.wait_for_all {
            0 => states.any(|set| set),
            _ => states.all(|set| set),
        };
        if !over {
            return false;
        }
        for (entry, &age) in self.entries.iter_mut().zip(&self.ages) {
            if let Some(event) = events.get_mut(&entry.id).filter(|event| is_set(event, age)) {
                event.signaled &= !event.auto_reset;
                if event.kind == Create::MEMORY {
                    entry.data = bytemuck::cast(event.exception);
                } else if event.tracks_age(entry) {
                    entry.data[0] = event.age;
                }
            }
        }
        true
    }

    fn answer(mut self, call: Call, outcome: nix::Result<u32>) {
        if !call.is_waiting() {
            return;
        }
        let caller = call.memory();
        self.arguments.result = outcome.unwrap_or(Wait::FAILED);
        let mut written = caller.write_pod(call.arguments[2], &self.arguments);
        if outcome == Ok(Wait::COMPLETE) {
            let entries = bytemuck::cast_slice(&self.entries);
            written = written.and(caller.write(self.arguments.entries_address, entries));
        }
        call.finish(written.and(outcome.map(drop)));
    }
}
