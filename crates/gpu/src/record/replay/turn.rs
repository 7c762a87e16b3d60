//! A dispatch in a replay, and how one of its waves runs an exact number of instructions.

use std::sync::Arc;

use super::{Attention, ReplayError};
use crate::code::{CodeCache, Flavour, MAX_INSTRUCTIONS};
use crate::execute::{Exit, Machine, Surroundings};
use crate::record::interval::{Recorded, Seat, Standing, check_of};
use crate::record::{Outside, PastMemory};
use crate::wave::{Group, GroupStarter, PackedRegisters, Wave};
use crate::{AddressSpace, Dispatch, Launch, Observer, Verdict, WaveId, WaveState, WaveView};

pub(super) struct Running {
    pub recorded: Arc<Recorded>,
    pub dispatch: Dispatch,
    pub code_version: u32,
    surroundings: Surroundings,
    starter: GroupStarter,
    /// By slot.
    groups: Vec<Option<Group>>,
}

#[derive(Clone, Copy)]
pub(super) struct Stretch {
    pub count: u32,
    /// It ends at a place where the wave would not stop by itself.
    pub is_cut: bool,
}

type Place = (Seat, u8);

impl Running {
    pub fn new(
        recorded: &Arc<Recorded>,
        code_version: u32,
        space: Arc<AddressSpace>,
        memory: &Arc<PastMemory>,
    ) -> Self {
        let launch = Launch { space, ..recorded.dispatch.launch.clone() };
        let dispatch = Dispatch { launch, ..recorded.dispatch.clone() };
        let mut surroundings = Surroundings::new(&dispatch);
        surroundings.connect(Outside::Replayed(memory.clone()));
        let (recorded, starter) =
            (recorded.clone(), GroupStarter::new(&dispatch, surroundings.layout));
        Self { recorded, dispatch, code_version, surroundings, starter, groups: Vec::new() }
    }

    fn view_of<'a>(&'a self, group: &'a Group, index: usize) -> WaveView<'a> {
        WaveView { dispatch: &self.dispatch, layout: &self.surroundings.layout, group, index }
    }

    pub fn view(&self, (seat, wave): Place) -> Option<WaveView<'_>> {
        Some(self.view_of(self.groups.get(usize::from(seat.slot))?.as_ref()?, wave.into()))
    }

    pub fn waves(&self) -> impl Iterator<Item = WaveView<'_>> {
        let groups = self.groups.iter().flatten();
        let all = groups.flat_map(|it| (0..it.waves.len()).map(|index| self.view_of(it, index)));
        all.filter(|wave| *wave.state() != WaveState::Ended)
    }

    fn place_of(&self, id: WaveId) -> Option<Place> {
        let is_alive = |group: &&Group| {
            let wave = group.waves.get(id.index_in_group as usize);
            group.index == id.group && wave.is_some_and(|wave| wave.state != WaveState::Ended)
        };
        (id.dispatch == self.dispatch.id).then_some(())?;
        let slot = self.groups.iter().flatten().find(is_alive)?.slot;
        Some((Seat::new(id.dispatch, slot), id.index_in_group as u8))
    }

    pub fn wave(&self, id: WaveId) -> Option<WaveView<'_>> {
        self.view(self.place_of(id)?)
    }

    /// Groups start in the order of the grid.
    pub fn started_groups(&self) -> u64 {
        self.groups.iter().flatten().map(|group| group.index + 1).max().unwrap_or(0)
    }

    fn slot(&mut self, slot: usize) -> &mut Option<Group> {
        if self.groups.len() <= slot {
            self.groups.resize(slot + 1, None);
        }
        &mut self.groups[slot]
    }

    fn group_mut(groups: &mut [Option<Group>], seat: Seat) -> Result<&mut Group, ReplayError> {
        groups.get_mut(usize::from(seat.slot)).and_then(Option::as_mut).ok_or(ReplayError::Diverged)
    }

    fn wave_mut(&mut self, (seat, wave): Place) -> Result<&mut Wave, ReplayError> {
        Ok(&mut Self::group_mut(&mut self.groups, seat)?.waves[usize::from(wave)])
    }

    pub fn replace(&mut self, group: &Group<PackedRegisters>) {
        *self.slot(group.slot as usize) = Some(group.unpack());
    }

    pub fn start(&mut self, seat: Seat, index: u64) {
        let slot = seat.slot;
        self.slot(slot.into());
        let Self { groups, starter, .. } = self;
        let group = groups[usize::from(slot)].get_or_insert_with(|| starter.allocate(slot.into()));
        starter.start(group, index);
    }

    pub fn release_barrier(&mut self, seat: Seat) -> Result<(), ReplayError> {
        let is_released = Self::group_mut(&mut self.groups, seat)?.release_barrier();
        is_released.then_some(()).ok_or(ReplayError::Diverged)
    }

    pub fn pass_breakpoint(&mut self, id: WaveId) {
        self.place_of(id).into_iter().for_each(|place| _ = self.show(place));
    }

    /// Lets a wave pass any breakpoint at its PC. Gives the wave, unless it would have already.
    pub fn show(&mut self, place: Place) -> Result<Option<WaveView<'_>>, ReplayError> {
        let wave = self.wave_mut(place)?;
        let is_ready = wave.state == WaveState::Ready;
        let was_shown = std::mem::replace(&mut wave.passes_breakpoint, is_ready);
        Ok(self.view(place).filter(|_| is_ready && !was_shown))
    }

    pub fn check(&mut self, place: Place, check: u16) -> Result<(), ReplayError> {
        (check_of(self.wave_mut(place)?.pc) == check).then_some(()).ok_or(ReplayError::Diverged)
    }

    pub fn is_like(&self, standing: &Standing) -> bool {
        standing.groups.iter().map(|kept| &kept.group).all(|expected| {
            let own = self.groups.get(expected.slot as usize).and_then(Option::as_ref);
            own.is_some_and(|own| own.pack().is_like(expected))
        })
    }

    /// Gives how many instructions ran, which is fewer only if the observer stopped the wave.
    pub fn run(
        &mut self,
        (seat, index): Place,
        stretch: Stretch,
        code: &mut CodeCache,
        observer: &dyn Observer,
        attention: Attention,
    ) -> Result<(u32, Verdict), ReplayError> {
        let Self { dispatch, surroundings, .. } = self;
        let (group, index) = (Self::group_mut(&mut self.groups, seat)?, usize::from(index));
        dispatch.launch.space.set_code_version(self.code_version);
        surroundings.refresh();
        // A slice ends with the block in which it runs out, so the last instructions go one by one.
        let margin = if stretch.is_cut { MAX_INSTRUCTIONS as i64 } else { 0 };
        let (mut left, mut verdict) = (i64::from(stretch.count), Verdict::Continue);
        while left > 0 && verdict == Verdict::Continue {
            let view = WaveView { dispatch, layout: &surroundings.layout, group, index };
            if *view.state() != WaveState::Ready {
                return Err(ReplayError::Diverged);
            }
            let is_heeded = attention.includes(view.id());
            let flavour =
                if is_heeded { Flavour::for_wave(view, observer) } else { Flavour::Plain };
            let passes_breakpoint = &mut group.waves[index].passes_breakpoint;
            surroundings.polls = 0;
            let exit = if left > margin {
                let mut slice = left - margin;
                let exit = Machine::new(group, index, surroundings)
                    .run(code, flavour, observer, &mut slice);
                left = slice + margin;
                exit
            } else if is_heeded && !*passes_breakpoint {
                *passes_breakpoint = true;
                Exit::Breakpoint
            } else {
                (*passes_breakpoint, left) = (false, left - 1);
                Machine::new(group, index, surroundings).step(code, observer)
            };
            let view = WaveView { dispatch, layout: &surroundings.layout, group, index };
            verdict = match exit {
                Exit::Breakpoint if is_heeded => observer.breakpoint(view),
                Exit::Accessed(pc) if flavour == Flavour::Watched => {
                    observer.accessed(view, pc, &surroundings.accesses)
                }
                _ => Verdict::Continue,
            };
        }
        let left = u32::try_from(left).map_err(|_| ReplayError::Diverged)?;
        Ok((stretch.count - left, verdict))
    }
}
