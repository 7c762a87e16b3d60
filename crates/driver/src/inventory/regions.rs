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

/// Addresses that all lie in one owner, or all in a gap, or all belong to nothing of the program's.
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
        let [below, above] = neighbours.each_ref().map(Option::as_ref);
        if let Some(holder) = below.filter(|below| below.distance(address) == 0) {
            return Region { span: holder.range(), owner: self.owner(holder) };
        }
        let page = address / PAGE_SIZE * PAGE_SIZE;
        let span = below.map_or(page, |below| below.range().end.max(page))
            ..above.map_or(u64::MAX, |above| above.address).min(page.saturating_add(PAGE_SIZE));
        let owners = || neighbours.iter().flatten().filter_map(|near| self.owner(near));
        let remoteness = |owner: &Owner| distance(&owner.range, address);
        if neighbours.iter().flatten().any(|near| near.footprint().contains(&address)) {
            // Just behind a buffer of the runtime's, a slip is the runtime's own.
            let is_runtimes =
                below.is_some_and(|it| it.range().end >= page && self.owner(it).is_none());
            return Region {
                span,
                owner: owners().min_by_key(remoteness).filter(|_| !is_runtimes),
            };
        }
        let objects = self.code_objects();
        let layouts = || objects.iter().map(|object| object.layout());
        let has_page = |it: &&Layout| it.extent.start < span.end && page < it.extent.end;
        if let Some(layout) = layouts().find(has_page) {
            let (piece, share) = layout.nearest(address);
            let span = span.start.max(share.start)..span.end.min(share.end);
            return Region { span, owner: piece.and_then(variable) };
        }
        if self.space().read_pod::<u8>(address).is_ok() {
            return Region { span, owner: None };
        }
        let variables = layouts().filter_map(|layout| variable(layout.nearest(address).0?));
        let within_reach = owners().chain(variables).filter(|owner| owner.reaches(page));
        Region { owner: within_reach.min_by_key(remoteness), span }
    }

    fn owner(&self, allocation: &Allocation) -> Option<Owner> {
        let is_followed = {
            let all = &self.activity().allocations;
            all.is_checked_from_birth(allocation) && !all.is_exported(allocation)
        };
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
