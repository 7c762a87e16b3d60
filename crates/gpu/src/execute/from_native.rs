//! Where the interpreter and compiled code call each other.

use wavebreak_lanes::Call;

use super::{Machine, POLLS_PER_TURN};
use crate::code::{Op, Step};
use crate::native::{Arguments, Ending, NativeCode};

impl Machine<'_> {
    /// Runs the code of the block at the wave's PC. It may go on to other blocks' code.
    #[inline(always)]
    pub(super) fn run_native(&mut self, native: &NativeCode, slice: &mut i64) -> Ending {
        let mut arguments = Arguments {
            pc: &raw mut self.wave.pc,
            scalars: self.wave.registers.scalars.as_mut_ptr(),
            vectors: self.wave.registers.vectors_mut().as_mut_ptr(),
            translations: &raw const self.around.memory.translations,
            lds: self.lds.as_mut_ptr(),
            lds_bytes: self.lds.len() as u64,
            stack_base: self.wave.scratch_base,
            stack_bytes: self.around.stack_bytes,
            slice: *slice,
            machine: self,
        };
        // SAFETY: a block keeps its boxed steps beside its code, and is found by the wave's layout.
        // The cache drops its links only with all its blocks, and changes one with its block's code.
        let ending = unsafe { native.run(&mut arguments) };
        *slice = arguments.slice;
        ending
    }

    /// Compiled jumps look only at the slice, so the last poll of a turn is left to the interpreter.
    pub(super) fn is_about_to_give_way(&self) -> bool {
        self.around.polls + 1 >= POLLS_PER_TURN
    }

    pub(crate) extern "sysv64" fn call_from_native(&mut self, call: &Call) {
        call.run(&mut self.wave.registers);
    }

    /// Returns false, having changed nothing, if the step would leave the block.
    pub(crate) extern "sysv64" fn step_from_native(&mut self, step: &Step) -> bool {
        match &step.op {
            Op::Memory(op) => {
                !(op.coherent && self.is_about_to_give_way()) && self.load_or_store(op).is_ok()
            }
            Op::ScalarLoad(op) => self.load_scalars(op).is_ok(),
            Op::Atomic(op) => !self.is_about_to_give_way() && self.atomic(op).is_ok(),
            Op::Inspect(inspection, number) => {
                // The wave's PC is the block's until the block is left.
                let pc = self.wave.pc + u64::from(step.offset);
                self.has_noticed = self.inspect(inspection, *number, pc);
                !self.has_noticed
            }
            Op::Require(requirement) => requirement.0(&self.wave.registers).is_none(),
            Op::Breakpoint(trial) => self.passes(trial),
            // Only the interpreter gives way to the waves that this one waits for.
            Op::WaveSync(_) => false,
            Op::Scalar(op, code) => {
                code(op, &mut self.wave.registers);
                true
            }
            rare => {
                self.run_rare(rare);
                true
            }
        }
    }
}
