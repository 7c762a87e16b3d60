//! Where a lane is, when that is not where its wave is.

use super::Debugger;
use crate::backend::Thread;
use crate::data::CodePlace;

impl Debugger {
    /// The branch at which an inactive lane left its wave. None if it is active, or if the back end
    /// cannot tell.
    pub(super) fn left_off(&self, thread: &dyn Thread, lane: usize) -> Option<CodePlace> {
        let pc = thread.left_off(lane).filter(|_| thread.active_lanes() >> lane & 1 == 0)?.pc;
        let code = self.images.at(thread.process(), pc)?;
        let address = code.image.architecture.departure(pc.wrapping_sub(code.load_bias));
        Some(self.code_place(thread, address.map_or(pc, |at| at.wrapping_add(code.load_bias))))
    }

    pub(super) fn code_place(&self, thread: &dyn Thread, pc: u64) -> CodePlace {
        let frame = self.images.at(thread.process(), pc).and_then(|code| {
            code.image.module.describe(pc.wrapping_sub(code.load_bias)).into_iter().next()
        });
        let (function, position) = frame.map_or((None, None), |it| (it.function, it.position));
        CodePlace { pc, function, place: position.map(|position| self.sources.place(&position)) }
    }
}
