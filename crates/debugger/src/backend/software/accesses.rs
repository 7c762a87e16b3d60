//! Matches what waves and the copy engine touch against watched memory.

use wavebreak_gpu::{AccessKind, DmaCopy, Span, WaveAccess, WaveView};

use super::wave::key_of;
use crate::backend::{Access, Breakpoints, Memory, Touch, Watched};

/// None if the memory is out of the wave's reach.
pub(super) fn span_for(wave: WaveView, watched: &Watched) -> Option<Span> {
    let range = watched.range.clone();
    match watched.memory {
        Memory::Global => Some(Span::Global(range)),
        Memory::Local { dispatch, group } => {
            (dispatch == wave.dispatch().id && group == wave.group_id()).then_some(Span::Lds(range))
        }
        Memory::Private { thread, lane } => {
            (thread == key_of(wave.id())).then_some(Span::Private { lane, offsets: range })
        }
    }
}

/// `find` says how an access touched each of the watched ranges. False if it touched none.
pub(super) fn tell(all: &dyn Breakpoints, find: impl Fn(&Watched) -> Option<Touch>) -> bool {
    all.watched().iter().filter_map(find).map(|touch| all.touched(touch)).count() > 0
}

pub(super) fn by_instruction(
    wave: WaveView,
    pc: u64,
    made: &[WaveAccess],
    watched: &Watched,
) -> Option<Touch> {
    let touches = made.iter().filter_map(|one| by_wave(wave, pc, one, watched));
    touches.reduce(|first, other| Touch { lanes: first.lanes | other.lanes, ..first })
}

fn by_wave(wave: WaveView, pc: u64, made: &WaveAccess, watched: &Watched) -> Option<Touch> {
    let access = match made.kind {
        AccessKind::Load => watched.reads.then_some(Access::Read)?,
        AccessKind::Store => Access::Write,
        AccessKind::Atomic => Access::Update,
    };
    let lanes = made.lanes_touching(&span_for(wave, watched)?);
    let by = Some((key_of(wave.id()), pc));
    (lanes != 0).then(|| Touch { watched: watched.clone(), by, lanes, access })
}

pub(super) fn by_copy(copy: &DmaCopy, watched: &Watched) -> Option<Touch> {
    (watched.memory == Memory::Global).then_some(())?;
    let is_read = watched.reads && copy.src.is_some_and(|src| src.overlaps(&watched.range));
    let access = match (is_read, copy.dst.overlaps(&watched.range)) {
        (true, true) => Access::Update,
        (true, false) => Access::Read,
        (false, true) => Access::Write,
        (false, false) => return None,
    };
    Some(Touch { watched: watched.clone(), by: None, lanes: 0, access })
}
