//! Runs lowered code, a whole wave at each step.

mod access;
mod address;
mod atomic;
mod cross_lane;
mod from_native;
mod guarded;
mod inspect;
mod memory;
#[cfg(test)]
mod pseudocode;
mod round;
mod scalar;
#[cfg(test)]
mod tests;
mod wave_sync;

use std::sync::Arc;
use std::sync::atomic::{Ordering, fence};

use wavebreak_isa::sreg;
use wavebreak_lanes::{ActiveLanes, Uniform};

pub use self::access::{AccessKind, Span, WaveAccess};
pub(crate) use self::atomic::AtomicFunction;
pub(crate) use self::cross_lane::run as run_cross_lane;
pub(crate) use self::round::Round;
pub(crate) use self::scalar::{Comparison, ScalarCode, ScalarFunction};
pub use self::wave_sync::SYNC_RESOURCES;
pub(crate) use self::wave_sync::{SyncFunction, SyncResources, WaveSync};
use crate::code::{Address, Block, CodeCache, CodeKey, Flavour, Op, Step, Trial};
use crate::memory::TranslationCache;
use crate::native::{Ending, Way};
use crate::record::Outside;
use crate::wave::layout::{self, Layout};
use crate::wave::{Group, Wave};
use crate::{AddressSpace, Dispatch, Fault, Inspector, Interrupts, Observer, WaveState};

/// A wave that has polled this often gives way at its next jump, as it is probably waiting.
const POLLS_PER_TURN: u32 = 16;

/// What all the waves of one dispatch on one worker share.
pub(crate) struct Surroundings {
    pub layout: Layout,
    layout_key: u16,
    exec: Uniform,
    space: Arc<AddressSpace>,
    gpu: u8,
    code_version: u32,
    memory: TranslationCache,
    interrupts: Arc<dyn Interrupts>,
    pub outside: Outside,
    stack_bytes: u64,
    /// Counts, for one turn of a wave, the kinds of access with which it may wait for another.
    pub polls: u32,
    /// The block in which an access has lain in a new way.
    outgrown: Option<u64>,
    /// Those of the last instruction, if it was watched.
    pub accesses: Vec<WaveAccess>,
    /// From when a debugger first comes to the process through the driver.
    pub traps: Option<crate::TrapSettings>,
}

impl Surroundings {
    pub fn new(dispatch: &Dispatch) -> Self {
        let layout = Layout::new(dispatch.target, &dispatch.launch.descriptor);
        let space = &dispatch.launch.space;
        Self {
            layout,
            layout_key: layout.key(),
            exec: layout.mask(sreg::EXEC),
            space: Arc::clone(space),
            gpu: dispatch.launch.gpu,
            code_version: space.code_version(),
            memory: TranslationCache::new(Arc::clone(space), dispatch.launch.gpu, None),
            outside: Outside::Live,
            interrupts: Arc::clone(&dispatch.launch.interrupts),
            stack_bytes: dispatch.launch.scratch.bytes_per_wave.into(),
            polls: 0,
            outgrown: None,
            accesses: Vec::new(),
            traps: None,
        }
    }

    pub fn connect(&mut self, outside: Outside) {
        self.memory =
            TranslationCache::new(Arc::clone(&self.space), self.gpu, outside.tape().cloned());
        self.outside = outside;
    }

    /// As [`Group::release_barrier`].
    #[inline]
    pub fn release_barrier(&self, group: &mut Group) -> bool {
        let is_released = group.release_barrier();
        self.outside.tape().filter(|_| is_released).inspect(|tape| tape.note_release(group));
        is_released
    }

    /// Takes note of unmapped memory, changed code and a debugger's wishes.
    pub fn refresh(&mut self) {
        self.memory.refresh();
        self.code_version = self.space.code_version();
        self.outside.tape().inspect(|tape| tape.attend(self.code_version));
        let settings = self.space.trap_settings(self.gpu);
        self.traps = (settings.is_debugged || self.traps.is_some()).then_some(settings);
    }
}

/// Why a wave is no longer running. Barriers, faults and its end show in its state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Paused,
    Slept,
    Breakpoint,
    /// The watched instruction at this PC has run.
    Accessed(u64),
    /// The inspector has something to report of the instruction that is to run.
    Noticed,
}

/// How a block was left.
enum Left {
    Jumped,
    FellThrough,
    Exited(Exit),
}

/// A wave with all that it can reach.
pub(crate) struct Machine<'a> {
    wave: &'a mut Wave,
    lds: &'a mut [u8],
    around: &'a mut Surroundings,
    /// The group's slot, and the wave's number in it.
    seat: (u32, u8),
    inspector: Option<&'a mut (dyn Inspector + 'static)>,
    /// Compiled code has handed its block back at an inspection that calls for a report.
    has_noticed: bool,
}

impl<'a> Machine<'a> {
    #[inline]
    pub fn new(group: &'a mut Group, wave: usize, around: &'a mut Surroundings) -> Self {
        let seat = (group.slot, wave as u8);
        let (wave, lds) = (&mut group.waves[wave], &mut group.lds);
        Self { wave, lds, around, seat, inspector: None, has_noticed: false }
    }

    pub fn inspected_by(self, inspector: Option<&'a mut (dyn Inspector + 'static)>) -> Self {
        Self { inspector, ..self }
    }

    /// Runs until the wave cannot go on, or until it jumps with no instructions left in `slice`.
    /// Only jumps end a slice, so where blocks happen to end does not affect the order of waves.
    pub fn run(
        self,
        code: &mut CodeCache,
        flavour: Flavour,
        observer: &dyn Observer,
        slice: &mut i64,
    ) -> Exit {
        self.go_on(None, code, flavour, observer, slice)
    }

    /// `begun` has the ending of compiled code that the wave has already run in this turn, the MODE
    /// that it was for, and how many instructions have been taken from `slice`.
    #[inline(never)]
    fn go_on(
        mut self,
        mut begun: Option<(Ending, u32, i64)>,
        code: &mut CodeCache,
        flavour: Flavour,
        observer: &dyn Observer,
        slice: &mut i64,
    ) -> Exit {
        self.around.accesses.clear();
        let before = *slice + begun.map_or(0, |(_, _, taken)| taken);
        let exit = loop {
            let (left, mode) = if let Some((ending, mode, _)) = begun.take() {
                (self.conclude(ending, slice), mode)
            } else {
                let key = self.code_key(flavour);
                let (block, mode) = (code.block(key, observer), key.mode);
                if self.wave.passes_breakpoint {
                    self.wave.passes_breakpoint =
                        matches!(*block.steps, [Step { op: Op::Breakpoint(_), offset: 0, .. }, ..]);
                }
                (self.run_block(block, slice), mode)
            };
            let left = left.unwrap_or_else(|step| {
                let block = code.block(CodeKey { mode, ..self.code_key(flavour) }, observer);
                self.interpret(&block.steps[step..], slice)
            });
            if let Some(pc) = self.around.outgrown.take() {
                code.outgrow(CodeKey { pc, mode, ..self.code_key(flavour) });
            }
            match left {
                Left::Jumped if *slice <= 0 || self.around.polls >= POLLS_PER_TURN => {
                    break Exit::Paused;
                }
                // A replay has its order already, and must be able to stop anywhere.
                Left::FellThrough
                    if *slice <= 0 && matches!(self.around.outside, Outside::Replayed(_)) =>
                {
                    break Exit::Paused;
                }
                Left::Jumped | Left::FellThrough => {}
                Left::Exited(exit) => break exit,
            }
        };
        self.note_turn(before - *slice, !matches!(exit, Exit::Paused | Exit::Slept));
        exit
    }

    #[inline(always)]
    fn note_turn(&self, instructions: i64, is_cut: bool) {
        if let Some(tape) = self.around.outside.tape() {
            tape.note_turn(self.seat, self.wave, instructions as u32, is_cut);
        }
    }

    /// Runs one instruction.
    pub fn step(mut self, code: &mut CodeCache, observer: &dyn Observer) -> Exit {
        self.around.accesses.clear();
        let (block, mut slice) = (code.block(self.code_key(Flavour::SingleStep), observer), 0);
        let left = self.interpret(&block.steps, &mut slice);
        self.note_turn(-slice, true);
        match left {
            Left::Jumped | Left::FellThrough => Exit::Paused,
            Left::Exited(exit) => exit,
        }
    }

    #[inline(always)]
    fn code_key(&self, flavour: Flavour) -> CodeKey<'_> {
        let Surroundings { space, code_version, layout, layout_key, .. } = &*self.around;
        let mode = self.wave.registers.scalars[usize::from(layout::MODE)];
        CodeKey {
            space,
            version: *code_version,
            layout,
            layout_key: *layout_key,
            mode,
            flavour,
            is_inspected: self.inspector.is_some(),
            pc: self.wave.pc,
        }
    }

    #[inline(always)]
    fn exec(&self) -> u64 {
        self.wave.registers.read(&self.around.exec)
    }

    #[inline(always)]
    fn lanes_of(&self, address: &Address) -> u64 {
        self.wave.registers.read(&address.lanes)
    }

    /// The error is the step from which to interpret the block at the wave's PC.
    #[inline(always)]
    fn run_block(&mut self, block: &Block, slice: &mut i64) -> Result<Left, usize> {
        let Some(native) = block.native.as_ref().filter(|_| !self.is_about_to_give_way()) else {
            return Ok(self.interpret(&block.steps, slice));
        };
        let ending = self.run_native(native, slice);
        self.conclude(ending, slice)
    }

    #[inline(always)]
    fn conclude(&mut self, ending: Ending, slice: &mut i64) -> Result<Left, usize> {
        let Ending { way, instructions, pc } = ending;
        let left = match way {
            Way::Interpret { step } => return Err(step as usize),
            Way::Jump => Left::Jumped,
            Way::FallThrough => Left::FellThrough,
            Way::Barrier { size } => {
                self.wave.state = WaveState::AtBarrier { resume_pc: pc + u64::from(size) };
                Left::Exited(Exit::Paused)
            }
            Way::End => {
                self.wave.state = WaveState::Ended;
                Left::Exited(Exit::Paused)
            }
        };
        (*slice, self.wave.pc) = (*slice - i64::from(instructions), pc);
        Ok(left)
    }

    #[inline(never)]
    fn interpret(&mut self, steps: &[Step], slice: &mut i64) -> Left {
        let start = self.wave.pc;
        for step in steps {
            let registers = &mut self.wave.registers;
            // So few cases compile to tests, which predict better than a jump table.
            let (pc, left) = match &step.op {
                Op::Lanes(call, _) => {
                    call.run(registers);
                    continue;
                }
                Op::Scalar(op, code) => {
                    code(op, registers);
                    continue;
                }
                Op::Branch { tested, when_zero, target } => {
                    if (registers.read(tested) == 0) != *when_zero {
                        continue;
                    }
                    (*target, Left::Jumped)
                }
                _ => match self.run_other(step, start) {
                    Some(leaving) => leaving,
                    None => continue,
                },
            };
            let has_run = match left {
                Left::Exited(Exit::Breakpoint | Exit::Noticed) => false,
                _ => step.offset != step.next_offset,
            };
            *slice -= i64::from(step.ordinal) + i64::from(has_run);
            self.wave.pc = pc;
            return left;
        }
        unreachable!("a block's last step leaves it")
    }

    /// Gives the new PC if the step leaves its block.
    #[inline(never)]
    fn run_other(&mut self, step: &Step, start: u64) -> Option<(u64, Left)> {
        let (here, next) = (start + u64::from(step.offset), start + u64::from(step.next_offset));
        let registers = &mut self.wave.registers;
        let faulted = |fault: Fault| WaveState::Faulted(Box::new(fault));
        self.wave.state = match &step.op {
            Op::Memory(op) => faulted(self.load_or_store(op).err()?.into()),
            Op::ScalarLoad(op) => faulted(self.load_scalars(op).err()?.into()),
            Op::Atomic(op) => faulted(self.atomic(op).err()?.into()),
            Op::Require(requirement) => faulted(requirement.0(registers)?),
            Op::Fault(fault) => WaveState::Faulted(fault.clone()),
            Op::Barrier => WaveState::AtBarrier { resume_pc: next },
            Op::End => WaveState::Ended,
            Op::Jump { target } => return Some((registers.read(target) & !3, Left::Jumped)),
            Op::FallThrough => return Some((next, Left::FellThrough)),
            Op::Accessed => return Some((next, Left::Exited(Exit::Accessed(here)))),
            Op::Sleep => return Some((next, Left::Exited(Exit::Slept))),
            Op::Inspect(inspection, number) => {
                if !self.has_noticed && !self.inspect(inspection, *number, here) {
                    return None;
                }
                (self.wave.inspected, self.wave.passes_breakpoint) = (Some((here, *number)), true);
                return Some((here, Left::Exited(Exit::Noticed)));
            }
            Op::Breakpoint(trial) => {
                self.wave.passes_breakpoint = !self.passes(trial);
                return self
                    .wave
                    .passes_breakpoint
                    .then_some((here, Left::Exited(Exit::Breakpoint)));
            }
            rare => {
                self.run_rare(rare);
                return None;
            }
        };
        if let WaveState::Faulted(_) = self.wave.state {
            self.wave.faulting_lanes = self.lanes_to_blame(&step.op);
            if self.run_if_excused(&step.op, here) {
                return None;
            }
        }
        Some((here, Left::Exited(Exit::Paused)))
    }

    /// Whether a breakpoint lets the wave go on.
    fn passes(&mut self, trial: &Option<Box<Trial>>) -> bool {
        std::mem::take(&mut self.wave.passes_breakpoint)
            || trial
                .as_ref()
                .is_some_and(|trial| trial.run(&mut self.wave.registers) == Default::default())
    }

    #[cold]
    fn lanes_to_blame(&mut self, op: &Op) -> u64 {
        let exec = self.wave.registers.read(&op.accessing_lanes().unwrap_or(self.around.exec));
        let faults = |lane: &usize| match op {
            Op::Memory(op) => self.checked_pieces(op, 1 << lane).is_err(),
            Op::Atomic(op) => self.checked_atomic_place(op, *lane).is_err(),
            _ => true,
        };
        let blamed = ActiveLanes(exec).filter(faults).fold(0, |lanes, lane| lanes | 1 << lane);
        if blamed == 0 { exec } else { blamed }
    }

    #[inline(never)]
    fn run_rare(&mut self, op: &Op) {
        let exec = self.exec();
        let registers = &mut self.wave.registers;
        match op {
            Op::Record(recording) => self.record(recording),
            Op::Diverged(pc) => self.wave.divergence.note(exec, *pc, &registers.scalars),
            Op::Custom(code) => code.0(registers),
            Op::WaveSync(op) => {
                self.around.memory.forget_line();
                self.wave_sync(op);
            }
            Op::Fence => {
                self.around.memory.forget_line();
                fence(Ordering::SeqCst);
            }
            Op::Interrupt => self.around.interrupts.raise(registers.scalars[usize::from(sreg::M0)]),
            Op::Clock { dst, nanoseconds_per_tick } => registers.write(
                *dst,
                self.around.outside.input(crate::clock::nanoseconds) / nanoseconds_per_tick,
            ),
            other => cross_lane::run(other, registers, exec),
        }
    }
}
