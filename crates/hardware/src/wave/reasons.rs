//! Why a wave has stopped.

use wavebreak_kfd::Exceptions;
use wavebreak_kfd::save_area::{Causes, Controls, trap};

bitflags::bitflags! {
    /// The values are those of `amd_dbgapi_wave_stop_reasons_t`.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct StopReasons: u32 {
        const BREAKPOINT = 1 << 0;
        const WATCHPOINT = 1 << 1;
        const SINGLE_STEP = 1 << 2;
        const FP_INPUT_DENORMAL = 1 << 3;
        const FP_DIVIDE_BY_0 = 1 << 4;
        const FP_OVERFLOW = 1 << 5;
        const FP_UNDERFLOW = 1 << 6;
        const FP_INEXACT = 1 << 7;
        const FP_INVALID_OPERATION = 1 << 8;
        const INT_DIVIDE_BY_0 = 1 << 9;
        const DEBUG_TRAP = 1 << 10;
        const ASSERT_TRAP = 1 << 11;
        const TRAP = 1 << 12;
        const MEMORY_VIOLATION = 1 << 13;
        /// The address was in no aperture.
        const ADDRESS_ERROR = 1 << 14;
        const ILLEGAL_INSTRUCTION = 1 << 15;
    }
}

/// What the hardware notes for each reason, and what the runtime is told of it.
const MEANINGS: [(StopReasons, Causes, Exceptions); 14] = {
    use {Causes as Cause, Exceptions as Told, StopReasons as Reason};
    const MATH: Told = Told::QUEUE_WAVE_MATH_ERROR;
    [
        (Reason::WATCHPOINT, Cause::WATCHES, Told::empty()),
        (Reason::SINGLE_STEP, Cause::SINGLE_STEP, Told::empty()),
        (Reason::FP_INPUT_DENORMAL, Cause::FP_INPUT_DENORMAL, MATH),
        (Reason::FP_DIVIDE_BY_0, Cause::FP_DIVIDE_BY_ZERO, MATH),
        (Reason::FP_OVERFLOW, Cause::FP_OVERFLOW, MATH),
        (Reason::FP_UNDERFLOW, Cause::FP_UNDERFLOW, MATH),
        (Reason::FP_INEXACT, Cause::FP_INEXACT, MATH),
        (Reason::FP_INVALID_OPERATION, Cause::FP_INVALID, MATH),
        (Reason::INT_DIVIDE_BY_0, Cause::INT_DIVIDE_BY_ZERO, MATH),
        (Reason::ASSERT_TRAP, Cause::empty(), Told::QUEUE_WAVE_ABORT),
        (Reason::TRAP, Cause::WAVE_START.union(Cause::WAVE_END), Told::QUEUE_WAVE_TRAP),
        (Reason::MEMORY_VIOLATION, Cause::XNACK_ERROR, Told::QUEUE_WAVE_MEMORY_VIOLATION),
        (Reason::ADDRESS_ERROR, Cause::MEMORY_VIOLATION, Told::QUEUE_WAVE_APERTURE_VIOLATION),
        (
            Reason::ILLEGAL_INSTRUCTION,
            Cause::ILLEGAL_INSTRUCTION,
            Told::QUEUE_WAVE_ILLEGAL_INSTRUCTION,
        ),
    ]
};

impl StopReasons {
    /// For a wave that the trap handler has stopped.
    pub(crate) fn of(controls: &Controls) -> Self {
        let mut causes = controls.causes();
        // A page fault raises both.
        if causes.contains(Causes::XNACK_ERROR) {
            causes -= Causes::MEMORY_VIOLATION;
        }
        let trapped = controls.trap_number().map(|number| match number {
            trap::BREAKPOINT => Self::BREAKPOINT,
            trap::ABORT => Self::ASSERT_TRAP,
            trap::DEBUG => Self::DEBUG_TRAP,
            _ => Self::TRAP,
        });
        let noted = MEANINGS.into_iter().filter(|(_, noted, _)| causes.intersects(*noted));
        noted.map(|(reason, ..)| reason).chain(trapped).collect()
    }

    fn meanings(self) -> impl Iterator<Item = (Self, Causes, Exceptions)> {
        MEANINGS.into_iter().filter(move |(reason, ..)| self.contains(*reason))
    }

    /// What to clear in a wave that goes on.
    pub(crate) fn causes(self) -> Causes {
        let also = self.contains(Self::MEMORY_VIOLATION).then_some(Causes::MEMORY_VIOLATION);
        self.meanings().map(|(_, causes, _)| causes).chain(also).collect()
    }

    /// What the runtime would have heard with no debugger there. A debugger's own stops are none.
    pub fn exceptions(self) -> Exceptions {
        self.meanings().map(|(.., exceptions)| exceptions).collect()
    }
}
