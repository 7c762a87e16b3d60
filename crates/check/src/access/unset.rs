//! Loads of memory that nothing has written.

use wavebreak_gpu::{Intent, Touch};

use super::Scene;
use crate::Problem;
use crate::group::Repeat;
use crate::memory::Written;
use crate::spread::{Run, Spread, lanes_where};

/// Up to this span, one look at all its bytes is quicker than one for each lane.
const SHORT_SPAN: u64 = 1 << 12;

/// Notes what an access sets. Gives the lanes that read, and whose bytes are all unset: a structure
/// is copied together with its padding.
#[inline(always)]
pub(super) fn access(written: &mut Written, origin: u64, touch: &Touch, spread: &Spread) -> u64 {
    let is_short = spread.end - spread.start <= SHORT_SPAN;
    if is_short && written.has_all(spread.start - origin..spread.end - origin) {
        return 0;
    }
    let is_unset = |lane| {
        let start = touch.address(lane) - origin;
        !written.has_any(start..start + u64::from(touch.bytes))
    };
    let reads = !matches!(touch.intent, Intent::Store | Intent::Exchange);
    let unset = if reads { lanes_where(spread.lanes, is_unset) } else { 0 };
    if !matches!(touch.intent, Intent::Load | Intent::CoherentLoad) {
        spread.for_each_run(touch.offsets, |run| written.set(run.start - origin..run.end - origin));
    }
    unset
}

impl Scene<'_> {
    #[inline(always)]
    pub(super) fn report_unset(&mut self, touch: &Touch, lanes: u64) {
        let problem = |access| Problem::Uninitialized { access };
        self.report_access((touch, lanes), Repeat::Uninitialized, problem);
    }

    /// A runtime's kernel copies by storing the registers that it has loaded.
    pub(super) fn carry_unset(&mut self, touch: &Touch, spread: &Spread) {
        let carried = &mut self.group.waves[self.wave].carried;
        let known = carried.iter().position(|(register, _)| *register == touch.register);
        let mut unset = known.map(|index| carried.swap_remove(index).1).unwrap_or_default();
        let place = |run: &Run| u64::from(run.first_lane * run.bytes);
        if touch.intent == Intent::Store {
            spread.for_each_run(touch.offsets, |run| {
                let (first, length) = (place(&run), run.end - run.start);
                let address = |at: u64| run.start + at.saturating_sub(first).min(length);
                unset.iter().for_each(|it| self.regions.unset(address(it.start)..address(it.end)));
            });
        } else if !touch.is_scalar {
            unset.clear();
            spread.for_each_run(touch.offsets, |run| {
                let runs = self.regions.unset_runs(run.addresses()).into_iter();
                unset.extend(runs.map(|it| place(&run) + it.start..place(&run) + it.end));
            });
            carried.extend((!unset.is_empty()).then_some((touch.register, unset)));
        }
    }
}
