//! Stopping, resuming and stepping waves, and changing their registers.

use wavebreak_isa::Instruction;
use wavebreak_kfd::Exceptions;

use super::{Event, Process};
use crate::wave::{Presence, Record, Treatment, abort_instruction, code_at, end_instruction};
use crate::{DisplacedStepId, Error, QueueId, Register, Result, StopReasons, WaveId, WaveState};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resume {
    Run,
    /// One instruction.
    Step,
}

/// The instruction that a breakpoint has replaced, for the waves of one queue that step over it.
pub(super) struct DisplacedStep {
    queue: QueueId,
    instruction: Instruction,
    from: u64,
    /// Where its copy is, unless it is simulated.
    to: Option<u64>,
    waves: usize,
}

impl Process {
    /// Changes a wave, with its queue suspended.
    fn edit<R>(
        &mut self,
        id: WaveId,
        change: impl FnOnce(&mut Self, &mut Record) -> Result<R>,
    ) -> Result<R> {
        self.with_wave_suspended(id, |process| process.edit_suspended(id, change))
    }

    fn edit_suspended<R>(
        &mut self,
        id: WaveId,
        change: impl FnOnce(&mut Self, &mut Record) -> Result<R>,
    ) -> Result<R> {
        let mut wave = self.waves.remove(&id).ok_or(Error::UnknownWave)?;
        let result = change(self, &mut wave);
        self.waves.insert(id, wave);
        result
    }

    /// Changes a wave that the client knows to have stopped.
    fn edit_stopped<R>(
        &mut self,
        id: WaveId,
        change: impl FnOnce(&mut Self, &mut Record) -> Result<R>,
    ) -> Result<R> {
        match self.wave(id)?.announced_state() {
            WaveState::Stopped => self.edit(id, change),
            _ => Err(Error::WaveNotStopped),
        }
    }

    fn fixed_instruction(&mut self, queue: QueueId, instruction: [u8; 4]) -> Result<u64> {
        self.queues.get_mut(&queue).ok_or(Error::UnknownQueue)?.fixed(&*self.memory, instruction)
    }

    /// One event follows, for this stop or for the one that the wave had just come to by itself.
    pub fn stop(&mut self, id: WaveId) -> Result<()> {
        match self.wave(id)?.announced_state() {
            WaveState::Stopped => return Err(Error::WaveStopped),
            _ if self.waves[&id].was_asked_to_stop => return Err(Error::StopOutstanding),
            _ => {}
        }
        self.edit(id, |process, wave| {
            let event = match wave.state {
                WaveState::Stopped => return Ok(()),
                WaveState::Stepping => Event::CommandTerminated(id),
                WaveState::Running => Event::WaveStopped(id),
            };
            process.halt(wave)?;
            wave.was_asked_to_stop = true;
            wave.unannounced = Some(std::mem::replace(&mut wave.state, WaveState::Stopped));
            process.announce(event);
            Ok(())
        })
    }

    fn halt(&mut self, wave: &mut Record) -> Result<()> {
        let (queue, trap) = (wave.queue, abort_instruction(wave.saved.target()));
        wave.saved.stop(|| self.fixed_instruction(queue, trap))
    }

    /// A wave whose exceptions are passed on to the runtime stays halted, though it counts as running.
    pub fn resume(&mut self, id: WaveId, how: Resume, exceptions: Exceptions) -> Result<()> {
        self.kfd()?;
        let wave = self.wave(id)?;
        let (agent, reasons) = (wave.agent().id, wave.stop_reasons());
        self.with_wave_suspended(id, |process| {
            process.edit_stopped(id, |process, wave| process.let_run(wave, how, exceptions))?;
            match reasons.contains(StopReasons::MEMORY_VIOLATION) {
                true => process.settle_violation(agent, false),
                false => Ok(()),
            }
        })
    }

    fn let_run(&mut self, wave: &mut Record, how: Resume, exceptions: Exceptions) -> Result<()> {
        let steps = how == Resume::Step;
        if wave.displaced_step.is_some() && !steps {
            return Err(Error::DisplacedStepActive);
        }
        let moves = steps && exceptions.is_empty() && !wave.saved.controls.stays_halted();
        let treatment = moves.then(|| self.next_treatment(wave)).flatten();
        wave.saved.controls.set_causes(std::mem::take(&mut wave.stop_reasons).causes(), false);
        (wave.was_asked_to_stop, wave.stepped_from) = (false, wave.saved.pc());
        wave.saved.let_go(steps);
        wave.state = if steps { WaveState::Stepping } else { WaveState::Running };
        match treatment {
            Some(Treatment::End) => self.end_wave(wave),
            Some(Treatment::Simulated { next, link }) => {
                wave.saved.simulate(next, link);
                self.halt(wave)?;
                self.note_stop(wave, StopReasons::SINGLE_STEP);
                Ok(())
            }
            _ if exceptions.is_empty() => Ok(()),
            _ => {
                wave.saved.controls.set_halted(true);
                self.pass_on(wave.queue, exceptions)
            }
        }
    }

    fn next_treatment(&self, wave: &Record) -> Option<Treatment> {
        let saved = &wave.saved;
        match wave.displaced_step.and_then(|id| self.displaced_steps.get(&id)) {
            Some(step) if step.to.is_some() => None,
            Some(step) => Some(saved.treatment(&step.instruction, step.from)),
            None => {
                Some(saved.treatment(
                    &saved.decode(&code_at(&*self.memory, wave.saved.pc()))?,
                    saved.pc(),
                ))
            }
        }
    }

    /// A wave that ends raises no trap, so we say so before it does.
    fn end_wave(&mut self, wave: &mut Record) -> Result<()> {
        self.leave_displaced_step(wave);
        let end = self.fixed_instruction(wave.queue, end_instruction(wave.saved.target()))?;
        wave.saved.set_pc(end);
        wave.saved.controls.set_single_stepping(false);
        (wave.state, wave.presence) = (WaveState::Running, Presence::Ending);
        self.announce(Event::CommandTerminated(wave.id));
        Ok(())
    }

    /// Makes a wave's next step run the instruction that a breakpoint at its PC has replaced, whose
    /// first bytes were `original`. The breakpoint stays in place for all the other waves.
    pub fn start_displaced_step(
        &mut self,
        id: WaveId,
        original: [u8; 4],
    ) -> Result<DisplacedStepId> {
        self.kfd()?;
        self.edit_stopped(id, |process, wave| {
            if wave.displaced_step.is_some() {
                return Err(Error::DisplacedStepActive);
            }
            let place = (wave.queue, wave.saved.pc());
            let shared =
                process.displaced_steps.iter().find(|(_, it)| (it.queue, it.from) == place);
            let step_id = match shared {
                Some((id, _)) => *id,
                None => process.displace(wave, original)?,
            };
            process.displaced_steps.entry(step_id).and_modify(|step| {
                step.waves += 1;
                wave.saved.set_pc(step.to.unwrap_or(step.from));
            });
            Ok(*wave.displaced_step.insert(step_id))
        })
    }

    fn displace(&mut self, wave: &Record, original: [u8; 4]) -> Result<DisplacedStepId> {
        let (from, planted) = (wave.saved.pc(), code_at(&*self.memory, wave.saved.pc()));
        let bytes = [&original, planted.get(original.len()..).ok_or(Error::Memory(from))?].concat();
        let instruction = wave.saved.decode(&bytes).ok_or(Error::IllegalInstruction)?;
        let queue = self.queues.get_mut(&wave.queue).ok_or(Error::UnknownQueue)?;
        let to = match wave.saved.treatment(&instruction, from) {
            Treatment::Fixed => return Err(Error::IllegalInstruction),
            Treatment::Movable => {
                Some(queue.place(&*self.memory, &bytes[..instruction.size.into()])?)
            }
            Treatment::Simulated { .. } | Treatment::End => None,
        };
        let id = self.numbering.displaced_step();
        let step = DisplacedStep { queue: wave.queue, instruction, from, to, waves: 0 };
        self.displaced_steps.insert(id, step);
        Ok(id)
    }

    /// Brings the wave back, whether or not it has made the step.
    pub fn finish_displaced_step(&mut self, id: WaveId) -> Result<()> {
        self.edit_stopped(id, |process, wave| {
            wave.displaced_step.ok_or(Error::NoDisplacedStep)?;
            process.leave_displaced_step(wave);
            Ok(())
        })
    }

    pub fn has_displaced_step(&self, id: DisplacedStepId) -> bool {
        self.displaced_steps.contains_key(&id)
    }

    pub(super) fn leave_displaced_step(&mut self, wave: &mut Record) -> Option<()> {
        let id = wave.displaced_step.take()?;
        let step = self.displaced_steps.get_mut(&id)?;
        if let Some(to) = step.to {
            wave.saved.set_pc(wave.saved.pc().wrapping_sub(to).wrapping_add(step.from));
        }
        step.waves -= 1;
        (step.waves == 0).then_some(())?;
        let to = self.displaced_steps.remove(&id)?.to?;
        self.queues.get_mut(&wave.queue).map(|queue| queue.free(to))
    }

    /// Bits that only report the wave's state stay as they are.
    pub fn write_register(
        &mut self,
        id: WaveId,
        register: Register,
        offset: usize,
        bytes: &[u8],
    ) -> Result<()> {
        self.edit(id, |process, wave| {
            let address = wave.saved.locate(register, offset, bytes.len())?;
            match wave.saved.patch(register, offset, bytes) {
                Some(()) => Ok(()),
                None => process.memory.write_all(address, bytes),
            }
        })
    }

    pub fn set_scc(&mut self, id: WaveId, scc: bool) -> Result<()> {
        self.edit(id, |_, wave| {
            wave.saved.controls.set_scc(scc);
            Ok(())
        })
    }

    /// For queues that are all suspended.
    pub(super) fn release_new_waves(&mut self) -> Result<()> {
        for wave in self.waves.values_mut().filter(|it| it.presence == Presence::HeldAtLaunch) {
            wave.saved.controls.set_halted(false);
            wave.presence = Presence::Visible;
        }
        Ok(())
    }

    /// Leaves nothing of ours in any wave. All queues must be suspended.
    pub(super) fn release_waves(&mut self) -> Result<()> {
        for id in self.waves.keys().copied().collect::<Vec<_>>() {
            self.edit_suspended(id, |process, wave| {
                process.leave_displaced_step(wave);
                wave.saved.controls.set_debuggers_id(0);
                wave.saved.controls.set_single_stepping(false);
                if wave.state == WaveState::Stopped && wave.stop_reasons.exceptions().is_empty() {
                    wave.saved.controls.set_causes(wave.stop_reasons.causes(), false);
                    wave.saved.let_go(false);
                }
                Ok(())
            })?;
        }
        Ok(())
    }
}
