//! A wave: what we keep of it, and the view through which a client looks at it.

mod instructions;
mod reasons;
mod saved;
mod spaces;

use std::ops::Range;

use wavebreak_isa::{Instruction, MAX_INSTRUCTION_BYTES, Target, WaveSize};
use wavebreak_kfd::save_area::Causes;
pub use wavebreak_kfd::save_area::Register;

pub use self::instructions::{BREAKPOINT_PC_ADJUST, breakpoint_instruction};
pub(crate) use self::instructions::{Treatment, abort_instruction, end_instruction};
pub use self::reasons::StopReasons;
pub(crate) use self::saved::Saved;
pub use self::spaces::Space;
use crate::{
    Agent, Dispatch, DisplacedStepId, Error, Group, GroupId, Memory, Process, Queue, QueueId,
    Result, WatchpointId, WaveId,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaveState {
    Running,
    Stepping,
    Stopped,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Presence {
    Visible,
    HeldAtLaunch,
    /// It has been sent to an `s_endpgm`, and the client has been told that it is gone.
    Ending,
}

pub(crate) struct Record {
    pub id: WaveId,
    pub queue: QueueId,
    pub group: GroupId,
    pub saved: Saved,
    /// Its part of the queue's scratch memory.
    pub scratch: Range<u64>,
    pub presence: Presence,
    pub state: WaveState,
    pub stop_reasons: StopReasons,
    /// The state that the client believes in, while the event of a stop has not been taken.
    pub unannounced: Option<WaveState>,
    pub was_asked_to_stop: bool,
    /// Where its single step began.
    pub stepped_from: u64,
    pub displaced_step: Option<DisplacedStepId>,
}

impl Record {
    pub fn new(id: WaveId, (queue, group): (QueueId, GroupId), saved: Saved) -> Self {
        Self {
            id,
            queue,
            group,
            saved,
            scratch: 0..0,
            presence: Presence::Visible,
            state: WaveState::Running,
            stop_reasons: StopReasons::empty(),
            unannounced: None,
            was_asked_to_stop: false,
            stepped_from: 0,
            displaced_step: None,
        }
    }

    pub fn is_visible(&self) -> bool {
        self.presence == Presence::Visible
    }
}

/// As many bytes as an instruction can have, or as can be read.
pub(crate) fn code_at(memory: &dyn Memory, address: u64) -> Vec<u8> {
    let mut bytes = vec![0; MAX_INSTRUCTION_BYTES];
    let length = memory.read(address, &mut bytes);
    bytes.truncate(length);
    bytes
}

/// Its vector registers and LDS can be reached only while its queue is suspended, and so can the
/// rest of a wave that has not stopped. See [`Process::inspect`] and [`Process::suspend_all`].
#[derive(Clone, Copy)]
pub struct Wave<'a> {
    process: &'a Process,
    record: &'a Record,
    agent: &'a Agent,
    queue: &'a Queue,
    group: &'a Group,
}

impl<'a> Wave<'a> {
    pub(crate) fn new(process: &'a Process, record: &'a Record) -> Option<Self> {
        let (queue, group) = (process.queue(record.queue)?, process.group(record.group)?);
        Some(Self { process, record, agent: process.agent(queue.agent)?, queue, group })
    }

    pub fn id(self) -> WaveId {
        self.record.id
    }

    pub fn target(self) -> Target {
        self.queue.target
    }

    pub fn size(self) -> WaveSize {
        self.record.saved.layout.shape.wave_size
    }

    pub fn agent(self) -> &'a Agent {
        self.agent
    }

    pub fn queue(self) -> &'a Queue {
        self.queue
    }

    pub fn dispatch(self) -> Option<&'a Dispatch> {
        self.process.dispatch(self.group.dispatch?)
    }

    pub fn group(self) -> &'a Group {
        self.group
    }

    pub fn index_in_group(self) -> Option<u32> {
        Some(self.record.saved.controls.position()?.index_in_group)
    }

    pub fn state(self) -> WaveState {
        self.record.state
    }

    /// It is `Stopped` only once the event that says so has been taken.
    pub fn announced_state(self) -> WaveState {
        self.record.unannounced.unwrap_or(self.record.state)
    }

    /// There are none if it was only asked to stop.
    pub fn stop_reasons(self) -> StopReasons {
        self.record.stop_reasons
    }

    /// The number of the `s_trap` that has stopped it. 15 stands for the higher ones too.
    pub fn trap_number(self) -> Option<u8> {
        self.record.saved.controls.trap_number().filter(|_| !self.stop_reasons().is_empty())
    }

    /// After an `s_trap` it is that of the next instruction.
    pub fn pc(self) -> u64 {
        self.record.saved.pc()
    }

    pub fn exec(self) -> u64 {
        self.record.saved.get(Register::Exec).unwrap_or(0)
    }

    pub fn scc(self) -> bool {
        self.record.saved.controls.scc()
    }

    /// Whether it has run an `s_barrier` and waits for the rest of its work-group.
    pub fn is_in_barrier(self) -> bool {
        self.record.saved.controls.is_in_barrier()
    }

    /// The one at its PC.
    pub fn instruction(self) -> Option<Instruction> {
        self.instruction_at(self.pc())
    }

    pub fn instruction_at(self, address: u64) -> Option<Instruction> {
        self.record.saved.decode(&code_at(&**self.process.memory(), address))
    }

    pub fn displaced_step(self) -> Option<DisplacedStepId> {
        self.record.displaced_step
    }

    /// Those that it has stopped for.
    pub fn watchpoints(self) -> Vec<WatchpointId> {
        let causes = self.record.saved.controls.causes();
        let is_hit = |(agent, register): &(_, u32)| {
            self.stop_reasons().contains(StopReasons::WATCHPOINT)
                && *agent == self.agent.id
                && causes.contains(Causes::watch(*register))
        };
        let hit = self.process.watchpoints().iter().filter(|it| it.registers.iter().any(is_hit));
        hit.map(|watchpoint| watchpoint.id).collect()
    }

    /// None if the wave was not given that register.
    pub fn register_size(self, register: Register) -> Option<usize> {
        self.record.saved.place(register).map(|place| (place.end - place.start) as usize)
    }

    /// The register that an instruction means by a scalar operand's number, and the offset in it.
    pub fn scalar_operand(self, number: u8) -> Option<(Register, usize)> {
        self.record.saved.scalar_operand(number)
    }

    pub fn read_register(self, register: Register, offset: usize, out: &mut [u8]) -> Result<()> {
        let address = self.record.saved.locate(register, offset, out.len())?;
        match self.record.saved.get(register) {
            Some(value) if self.queue.is_suspended || self.state() == WaveState::Stopped => {
                out.copy_from_slice(&value.to_le_bytes()[offset..][..out.len()]);
                Ok(())
            }
            _ => self.save_area()?.read_all(address, out),
        }
    }

    /// The memory in which its queue's save area lies, if that is current.
    fn save_area(self) -> Result<&'a dyn Memory> {
        self.queue.is_suspended.then_some(&**self.process.memory()).ok_or(Error::QueueRunning)
    }
}
