//! Whose memory an address is, or which of the program's memory it has just missed.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use nix::unistd::Pid;
use wavebreak_kfd::memory::PAGE_SIZE;
use wavebreak_probe::MARGIN;

use super::allocations::distance;
use super::variables::{Layout, Piece};
use super::{Allocation, HostMap, LoadedObject, Process, Stack};
use crate::remote::Remote;

/// How many verdicts on stacks are remembered.
const MAX_CALLERS: usize = 1 << 16;

/// The addresses around one that was asked about, for all of which the answer is the same.
#[derive(Clone, Debug)]
pub struct Region {
    pub span: Range<u64>,
    /// None for the runtimes' own memory, and far from any.
    pub owner: Option<Owner>,
}

/// Memory of the program's. In a gap it is the nearest, and its range lacks the address.
#[derive(Clone, Debug)]
pub struct Owner {
    pub range: Range<u64>,
    /// Whether it gets, or has got, contents that do not pass through the GPU while it is checked.
    pub is_written_unseen: bool,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub enum Origin {
    Allocation(Allocation),
    /// A device variable, by its name.
    Variable(Arc<str>),
}

impl Owner {
    pub fn is_freed(&self) -> bool {
        matches!(&self.origin, Origin::Allocation(allocation) if allocation.freed_by.is_some())
    }

    /// Beyond this an address that is not mapped is simply wild.
    fn reaches(&self, address: u64) -> bool {
        distance(&self.range, address) <= (self.range.end - self.range.start).saturating_add(MARGIN)
    }
}

pub struct MemoryChanges {
    /// Each overrides those before it. One with an owner is just the owner's range.
    pub regions: Vec<Region>,
    pub has_new_code: bool,
}

/// Whether each stack that has allocated is the program asking for memory.
#[derive(Default)]
pub(super) struct Callers {
    verdicts: HashMap<Stack, bool>,
    map: HostMap,
}

impl Process {
    /// What has become of the program's memory since the last call, or since allocations were
    /// last told to be guarded.
    pub fn take_memory_changes(&self) -> MemoryChanges {
        let (changed, code) = (self.activity().allocations.take_changes(), self.code_objects());
        let known = std::mem::replace(&mut *self.checked_code.lock(), code.clone());
        let has_new_code = !Arc::ptr_eq(&known, &code);
        let (mut lost, mut gained) = (Vec::new(), Vec::new());
        if has_new_code {
            lost.extend(only_in(&known, &code).map(|layout| layout.extent.clone()));
            gained.extend(only_in(&code, &known).flat_map(|it| &it.pieces).filter_map(variable));
        }
        for (range, allocation) in changed {
            lost.push(range);
            gained.extend(allocation.and_then(|allocation| self.owner(&allocation)));
        }
        let lost = lost.into_iter().map(|span| Region { span, owner: None });
        let gained =
            gained.into_iter().map(|it| Region { span: it.range.clone(), owner: Some(it) });
        MemoryChanges { regions: lost.chain(gained).collect(), has_new_code }
    }

    pub fn region_at(&self, address: u64) -> Region {
        let neighbours = self.activity().allocations.neighbours(address).map(Option::<&_>::cloned);
        let own = |owner, span| Region { span, owner };
        if let Some(holder) = neighbours[0].as_ref().filter(|below| below.distance(address) == 0) {
            return own(self.owner(holder), holder.range());
        }
        let here = address..address.saturating_add(1);
        let nearest = || {
            let owners = neighbours.iter().flatten().filter_map(|near| self.owner(near));
            owners.min_by_key(|owner| distance(&owner.range, address))
        };
        if neighbours.iter().flatten().any(|near| near.footprint().contains(&address)) {
            // Behind a buffer of the runtime's, only the runtime's own slips are near.
            let is_runtimes = neighbours[0].as_ref().is_some_and(|below| {
                below.distance(address) <= PAGE_SIZE && self.owner(below).is_none()
            });
            return own(nearest().filter(|_| !is_runtimes), here);
        }
        let objects = self.code_objects();
        let layouts = || objects.iter().map(|object| object.layout());
        if let Some(layout) = layouts().find(|layout| layout.extent.contains(&address)) {
            let index = layout.pieces.partition_point(|piece| piece.addresses.end <= address);
            return match layout.pieces.get(index).filter(|it| it.addresses.contains(&address)) {
                Some(piece) => own(variable(piece), piece.addresses.clone()),
                None => own(nearest_variable(layout, address), here),
            };
        }
        let page = address / PAGE_SIZE * PAGE_SIZE;
        let is_past = |layout: &&Layout| (page..address + 1).contains(&layout.extent.end);
        if self.space().read_pod::<u8>(address).is_ok() {
            return match layouts().find(is_past) {
                Some(layout) => own(nearest_variable(layout, address), here),
                None => own(None, page..page + PAGE_SIZE),
            };
        }
        let near =
            layouts().filter_map(|layout| nearest_variable(layout, address)).chain(nearest());
        let within_reach = near.filter(|owner| owner.reaches(address));
        own(within_reach.min_by_key(|owner| distance(&owner.range, address)), here)
    }

    fn owner(&self, allocation: &Allocation) -> Option<Owner> {
        let is_followed = self.activity().allocations.is_checked_from_birth(allocation);
        // With a small BAR the host's mapping of VRAM is closed to it.
        let is_open =
            || Remote(Pid::from_raw(self.pid())).read_pod::<u8>(allocation.address).is_ok();
        self.is_asked_for(&allocation.allocated_by).then(|| Owner {
            range: allocation.range(),
            is_written_unseen: allocation.is_registered || !is_followed || is_open(),
            origin: Origin::Allocation(allocation.clone()),
        })
    }

    fn is_asked_for(&self, stack: &Stack) -> bool {
        let mut callers = self.callers.lock();
        if let Some(&verdict) = callers.verdicts.get(stack) {
            return verdict;
        }
        if !callers.map.knows_code_of(stack) {
            callers.map = HostMap::parse(&self.memory_map());
        }
        if callers.verdicts.len() >= MAX_CALLERS {
            callers.verdicts.clear();
        }
        let verdict = callers.map.asks_for_memory(stack, |at| self.read_host(at)).unwrap_or(true);
        callers.verdicts.insert(stack.clone(), verdict);
        verdict
    }
}

fn only_in<'a>(
    objects: &'a [Arc<LoadedObject>],
    others: &[Arc<LoadedObject>],
) -> impl Iterator<Item = &'a Layout> {
    let others: HashSet<_> = others.iter().map(Arc::as_ptr).collect();
    objects.iter().filter(move |it| !others.contains(&Arc::as_ptr(it))).map(|it| it.layout())
}

fn variable(piece: &Piece) -> Option<Owner> {
    let name = piece.variable.clone()?;
    let range = piece.addresses.clone();
    Some(Owner { range, is_written_unseen: true, origin: Origin::Variable(name) })
}

/// None if something nameless is nearer.
fn nearest_variable(layout: &Layout, address: u64) -> Option<Owner> {
    let index = layout.pieces.partition_point(|piece| piece.addresses.end <= address);
    let around = layout.pieces.iter().skip(index.saturating_sub(1)).take(2);
    variable(around.min_by_key(|piece| distance(&piece.addresses, address))?)
}
