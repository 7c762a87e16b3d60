//! The turns of a group's waves that start at the same place in compiled code. Between two barriers
//! a turn may be a few instructions, so finding that code is done once for all of them.

use super::{Exit, Machine, Surroundings};
use crate::code::{CodeCache, Flavour};
use crate::native::{Ending, Way};
use crate::wave::{Group, Wave, layout};
use crate::{Observer, WaveState};

/// What the scheduler knows of a round.
pub(crate) struct Round<'a> {
    /// The waves that have yet to finish their turns. The first is ready.
    pub order: &'a [u8],
    /// What is left of the first one's turn, and how long the others' are.
    pub slice_left: &'a mut i64,
    pub slice: i64,
    pub quantum_left: &'a mut i64,
}

fn place(wave: &Wave) -> (u64, u32) {
    (wave.pc, wave.registers.scalars[usize::from(layout::MODE)])
}

impl Round<'_> {
    /// Gives how many turns were whole, and how the next wave's came to an end if it has begun.
    #[inline(always)]
    pub fn run(
        self,
        group: &mut Group,
        around: &mut Surroundings,
        code: &mut CodeCache,
        observer: &dyn Observer,
    ) -> (usize, Option<Exit>) {
        let first = Machine::new(group, self.order[0].into(), around);
        let (start, is_fresh) = (place(first.wave), *self.slice_left == self.slice);
        let is_plain = is_fresh && first.around.polls == 0 && !first.wave.passes_breakpoint;
        let Some(native) = code.native(first.code_key(Flavour::Plain)).filter(|_| is_plain) else {
            return (0, Some(first.run(code, Flavour::Plain, observer, self.slice_left)));
        };
        for (done, &index) in self.order.iter().enumerate() {
            let mut machine = Machine::new(group, index.into(), around);
            let Wave { state, passes_breakpoint, .. } = machine.wave;
            if !matches!(state, WaveState::Ready)
                || *passes_breakpoint
                || place(machine.wave) != start
            {
                return (done, None);
            }
            let mut slice = self.slice;
            let ending = machine.run_native(native, &mut slice);
            let is_whole = matches!(ending, Ending { way: Way::Barrier { .. } | Way::End, .. });
            if !is_whole || machine.around.polls != 0 || machine.around.outgrown.is_some() {
                *self.slice_left = slice;
                let begun = Some((ending, start.1, self.slice - slice));
                let exit = machine.go_on(begun, code, Flavour::Plain, observer, self.slice_left);
                return (done, Some(exit));
            }
            let _ = machine.conclude(ending, &mut slice);
            machine.note_turn(self.slice - slice, false);
            *self.quantum_left -= self.slice - slice;
        }
        (self.order.len(), None)
    }
}
