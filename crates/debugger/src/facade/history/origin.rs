//! Who last wrote a value, and where the other access of a race was made.

use wavebreak_symbols::types::Type;

use super::{Mark, Race};
use crate::backend::{Deed, Finding, Halted, LastAccess, OtherAccess, Search, Sought, ThreadKey};
use crate::breakpoint::Region;
use crate::data::{CodePlace, Origin, StopReason, Value, WorkItemWrite, Writer};
use crate::error::{Error, Result};
use crate::facade::Debugger;
use crate::stack::Stack;
use crate::stepping::is_users;

/// The whole value is read before and after a write.
const MAX_BYTES: u64 = 16 << 20;

/// The value that is asked about.
struct Subject {
    ty: Type,
    region: Region,
    seen_from: ThreadKey,
}

type Reading = Option<(Value, Vec<u8>)>;

impl Debugger {
    /// The last write to any byte of a value in the GPU's memory, before the time that we are at.
    pub fn origin(&mut self, text: &str) -> Result<Origin> {
        self.require_history()?;
        let (space, address, ty) = self.evaluate_place(text)?;
        let size = ty.size().filter(|size| (1..=MAX_BYTES).contains(size));
        let size = size.ok_or(Error::UntraceableSize { limit: MAX_BYTES })?;
        let subject = self.with_thread(|thread, lane| {
            let region = Region::of(thread, lane, (space, address), size);
            Ok(Subject { ty, region: region.ok_or(Error::NotGpuMemory)?, seen_from: thread.key() })
        })?;
        let backend = self.backend.clone();
        let halted = &mut *backend.halt();
        let found = self.look_back(halted, |this, halted, now| this.trace(halted, &subject, now));
        let (origin, mark) = found?;
        self.run_mut()?.travels.origin = mark;
        Ok(origin)
    }

    /// Lets `look` move about from the tick that we are at, and then comes back to it.
    fn look_back<T>(
        &mut self,
        halted: &mut dyn Halted,
        look: impl FnOnce(&mut Self, &mut dyn Halted, u64) -> Result<T>,
    ) -> Result<T> {
        let now = halted.timeline()?.now()?;
        self.leave_present();
        let found = look(self, halted, now);
        let is_lost = matches!(found, Err(Error::Replay(_)));
        let returned = if is_lost { Ok(()) } else { halted.timeline()?.go_to(now) };
        if is_lost || returned.is_err() {
            let halt = self.halt_here(halted, StopReason::Stepped { changed_frame: true });
            self.settle(halted, None);
            self.run_mut()?.threads.stop_in(halt.thread.map(|key| (key, 0)), 0);
        } else if halted.is_in_past() {
            self.run()?.threads.stopped().into_iter().for_each(|key| halted.pass_breakpoint(key));
        }
        self.return_to_present(halted);
        returned.and(found)
    }

    fn last_access(
        &self,
        halted: &mut dyn Halted,
        (from, Region { memory, range }): (ThreadKey, Region),
        sought: Sought,
        before: u64,
    ) -> Result<LastAccess> {
        let is_cancelled = &|| self.interrupter.take();
        halted
            .timeline()?
            .last_access(&Search { from, memory, range, sought, is_cancelled }, before)
    }

    fn read_at(
        &mut self,
        halted: &mut dyn Halted,
        subject: &Subject,
        tick: u64,
    ) -> Result<Reading> {
        halted.timeline()?.go_to(tick)?;
        self.follow_time(halted);
        Ok(self.inspect(halted, |inspector| inspector.value_in(&subject.ty, &subject.region)))
    }

    fn trace(
        &mut self,
        halted: &mut dyn Halted,
        subject: &Subject,
        now: u64,
    ) -> Result<(Origin, Option<Mark>)> {
        let bytes = |reading: &Reading| reading.as_ref().map(|(_, bytes)| bytes.clone());
        let without_write =
            |writer| Ok((Origin { writer, tick: None, old: None, new: None }, None));
        let mut before = now;
        loop {
            // The thread that names the memory may not exist at any other time.
            let current = bytes(&self.read_at(halted, subject, now)?);
            let place = (subject.seen_from, subject.region.clone());
            let LastAccess { is_shared, finding } =
                self.last_access(halted, place, Sought::AnyWrite, before)?;
            let (tick, deed) = match finding {
                Finding::Deed(tick, deed) => (tick, deed),
                _ if is_shared => return without_write(Writer::Host),
                Finding::Nothing => return without_write(Writer::Nobody),
                Finding::BeforeHistory => return without_write(Writer::BeforeHistory),
            };
            let old = self.read_at(halted, subject, tick)?;
            let (writer, lane) = self.writer(halted, deed);
            let new = self.read_at(halted, subject, tick + 1)?;
            let (before_it, after_it) = (bytes(&old), bytes(&new));
            let has_changed = !is_shared && before_it.is_some() && before_it != after_it;
            if matches!(deed, Deed::Edit | Deed::Unrecorded) && !has_changed {
                before = tick;
                continue;
            } else if is_shared && after_it.zip(current).is_some_and(|(then, now)| then != now) {
                return without_write(Writer::Host);
            }
            let [old, new] = [old, new].map(|reading| reading.map(|(value, _)| value));
            return Ok((Origin { writer, tick: Some(tick), old, new }, Some(Mark { tick, lane })));
        }
    }

    /// At the tick before the deed. Also gives the lane that did it.
    fn writer(&self, halted: &dyn Halted, deed: Deed) -> (Writer, Option<(ThreadKey, usize)>) {
        let (key, lanes) = match deed {
            Deed::Wave { wave, lanes } => (wave, lanes),
            Deed::Copy { source } => return (Writer::CopyEngine { source }, None),
            Deed::Edit => return (Writer::Edit, None),
            Deed::Unrecorded => return (Writer::Unrecorded, None),
        };
        // Lanes take effect in rising order.
        let lane = lanes.ilog2() as usize;
        let describe = || {
            let thread = halted.thread(key)?;
            let wave = thread.wave()?;
            let Some(launch) = self.launch_of(&*thread) else {
                return Some(Writer::RuntimeKernel { dispatch: wave.dispatch });
            };
            let mut code = self.code_place(&*thread, thread.pc());
            if let Some(own) = Stack::new(&*thread, &self.images, 0).find(|it| is_users(&it.source))
            {
                let place = own.source.position.map(|position| self.sources.place(&position));
                code = CodePlace { function: own.source.function, place, ..code };
            }
            Some(Writer::WorkItem(Box::new(WorkItemWrite {
                dispatch: wave.dispatch,
                kernel: self.kernel_name(&*thread),
                launch,
                group: wave.group,
                work_item: wave.work_items().nth(lane)?,
                lanes,
                code,
            })))
        };
        (describe().unwrap_or(Writer::Unrecorded), Some((key, lane)))
    }

    /// Comes as a finding is caught in a thread. A copy is caught after it has been made.
    pub(in crate::facade) fn note_race(
        &mut self,
        halted: &mut dyn Halted,
        race: Option<(OtherAccess, ThreadKey)>,
        is_copy: bool,
    ) {
        let race = race.and_then(|(other, seen_from)| {
            let tick = halted.timeline().ok()?.now().ok()?.saturating_sub(is_copy.into());
            Some(Race { other, tick, seen_from })
        });
        self.run.iter_mut().for_each(|run| run.travels.race = race.or(run.travels.race));
    }

    /// The search starts where the race was found, since only there is its memory sure to exist.
    pub(super) fn find_other_access(&mut self, halted: &mut dyn Halted) -> Result<Mark> {
        let Race { other, tick, seen_from } = self.run()?.travels.race.ok_or(Error::NoRace)?;
        let region = Region { memory: other.memory, range: other.address..other.address + 1 };
        let found = self.look_back(halted, |this, halted, _| {
            halted.timeline()?.go_to(tick)?;
            this.last_access(halted, (seen_from, region), other.sought, tick)
        })?;
        self.leave_present();
        let Finding::Deed(tick, _) = found.finding else { return Err(Error::AccessBeforeHistory) };
        Ok(match other.sought {
            Sought::Access { wave, lane, .. } => Mark { tick, lane: Some((wave, lane)) },
            _ => Mark { tick, lane: None },
        })
    }
}
