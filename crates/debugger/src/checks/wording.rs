//! A defect in words, with the stacks of all who had a part in it.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use wavebreak_check::{Access, Defect, Disorder, Party, Problem};
use wavebreak_driver::{Inventory, Origin, Owner, Process, Stack};
use wavebreak_gpu::{AccessKind, Dispatch, Segment, SpaceId, WaveView};
use wavebreak_isa::Target;
use wavebreak_report::{Finding, Frame, Kind, Related};

use crate::backend::{ProcessKey, SoftwareGpu, SoftwareWave};
use crate::explain::{Explainer, Host, MAX_PLACES, PATH_DEPTH};
use crate::sources::is_language_header_path;

/// A kernel, and the program's own frames in it.
pub(super) type Place = (Option<String>, Vec<wavebreak_report::Place>);

/// An offset in LDS or private memory from here on is a negative one.
const NEGATIVE: u64 = 1 << 31;

#[derive(Clone, Copy)]
pub(super) struct Side<'a> {
    pub party: &'a Party,
    access: Access,
}

/// Who is described first, and in a race who else.
pub(super) struct Sides<'a> {
    pub front: &'a Party,
    access: Option<Access>,
    pub other: Option<Side<'a>>,
}

impl<'a> Sides<'a> {
    pub fn of(defect: &'a Defect) -> Self {
        let access = match defect.problem {
            Problem::SkippedBarrier => None,
            Problem::OutOfBounds { access, .. }
            | Problem::Overrun { access, .. }
            | Problem::UseAfterFree { access }
            | Problem::Uninitialized { access } => Some(access),
            Problem::Race { access, ref other, other_access, .. } => {
                let mut both = [
                    Side { party: &defect.by, access },
                    Side { party: other, access: other_access },
                ];
                // A load gets the wrong value, and a plain store is what spoils an atomic.
                let order = [AccessKind::Load, AccessKind::Store, AccessKind::Atomic];
                both.sort_by_key(|Side { party, access }| {
                    (party.work.is_runtimes, order.iter().position(|kind| *kind == access.kind))
                });
                let [front, other] = both;
                return Self { front: front.party, access: Some(front.access), other: Some(other) };
            }
        };
        Self { front: &defect.by, access, other: None }
    }
}

pub(super) fn kind_of(defect: &Defect) -> Kind {
    match defect.problem {
        Problem::OutOfBounds { .. } | Problem::Overrun { .. } => Kind::OUT_OF_BOUNDS,
        Problem::UseAfterFree { .. } => Kind::USE_AFTER_FREE,
        Problem::Uninitialized { .. } => Kind::UNINITIALIZED,
        Problem::Race { .. } => Kind::RACE,
        Problem::SkippedBarrier => Kind::BARRIER_DIVERGENCE,
    }
}

pub(super) struct Narrator {
    inventory: Arc<Inventory>,
    explainer: Explainer,
    target: Target,
    described: usize,
    /// Reading a host program's debug information is slow, and few stacks launch and allocate.
    host_frames: FxHashMap<(SpaceId, Stack), Option<Vec<Frame>>>,
}

impl Narrator {
    pub fn new(inventory: Arc<Inventory>) -> Self {
        let (explainer, target) = (SoftwareGpu::explainer(inventory.clone()), Target::ALL[0]);
        Self { inventory, explainer, target, described: 0, host_frames: FxHashMap::default() }
    }

    /// Comes before anything is asked about its code.
    pub fn note_dispatch(&mut self, dispatch: &Dispatch) {
        self.target = dispatch.target;
    }

    fn read_code(&mut self, space: SpaceId) -> ProcessKey {
        let (key, process) = (ProcessKey(space.0), self.inventory.process(space));
        self.explainer.read_code_of(key, self.target, process.as_deref().map(|it| it as _));
        key
    }

    pub fn is_merged(&mut self, space: SpaceId, pc: u64) -> bool {
        let process = self.read_code(space);
        self.explainer.lacks_line(process, pc)
    }

    /// All that a party's addresses tell, with the program's own line in front.
    fn whereabouts(&mut self, party: &Party) -> Finding {
        let (process, work) = (self.read_code(party.work.space), &*party.work);
        let Some(dispatch) = &work.dispatch else { return Finding::default() };
        let found = match work.is_runtimes {
            true => Finding::default(),
            false => self.explainer.finding_at(process, dispatch.entry, &party.pcs),
        };
        let (workgroup, work_item) = party.coordinates().filter(|_| !work.is_runtimes).unzip();
        Finding {
            workgroup,
            work_item,
            queue: Some(work.queue.0),
            dispatch: Some(dispatch.id),
            ..found
        }
    }

    pub fn place(&mut self, party: &Party) -> Place {
        let Finding { kernel, mut frames, .. } = self.whereabouts(party);
        leave_out_library(&mut frames);
        if party.work.is_runtimes {
            frames = self.launch_of(party, "").map_or(Vec::new(), |launch| launch.frames);
        }
        (kernel, frames.iter().take(PATH_DEPTH).map(Frame::place).collect())
    }

    /// Its counts are zero.
    pub fn finding(&mut self, defect: &Defect, wave: Option<WaveView>) -> Finding {
        let Sides { front, access, other } = Sides::of(defect);
        let mut finding = self.whereabouts(front);
        let is_front = |wave: &WaveView| {
            Some((wave.id(), wave.pc())) == front.wave.zip(front.pcs.first().copied())
        };
        self.described += 1;
        if let Some(wave) = wave.filter(is_front).filter(|_| self.described <= MAX_PLACES) {
            // Only a wave that is still there has arguments to show.
            let wave = SoftwareWave::new(wave, &self.inventory);
            let live = self.explainer.finding(&wave, 1 << front.lane).frames;
            let pairs = finding.frames.iter_mut().zip(live);
            for (frame, live) in pairs.take_while(|(frame, live)| frame.place() == live.place()) {
                frame.arguments = live.arguments;
            }
        }
        let library = leave_out_library(&mut finding.frames);
        (finding.kind, finding.waves) = (kind_of(defect), finding.kernel.as_ref().map(|_| 0));
        finding.related.extend(other.map(|other| self.other_access(other)));
        finding.related.extend(self.launch_of(front, "launched"));
        finding.message = match access {
            Some(access) => self.explain_access(defect, access, &mut finding),
            None => {
                finding.notes.push(BARRIER_CURE.into());
                "some work-items skip this barrier, although they do more work later".into()
            }
        };
        finding
            .notes
            .extend(library.filter(|_| access.is_some()).map(|it| format!("it is in {it}")));
        if finding.frames.first().is_some_and(|it| it.line.is_none()) && finding.hint.is_none() {
            finding.notes.push(NO_LINE.into());
        }
        let elsewhere = other.filter(|other| !Arc::ptr_eq(&other.party.work, &front.work));
        finding.related.extend(elsewhere.and_then(|it| self.launch_of(it.party, "other launched")));
        finding
    }

    fn other_access(&mut self, Side { party, access }: Side) -> Related {
        let Finding { kernel, workgroup, work_item, dispatch, mut frames, mut source, .. } =
            self.whereabouts(party);
        leave_out_library(&mut frames);
        source.retain(|line| line.current);
        let (access, related) = (Some(verb(access).into()), Related::new(Related::OTHER, frames));
        Related { access, kernel, workgroup, work_item, dispatch, source, ..related }
    }

    fn launch_of(&mut self, party: &Party, role: &str) -> Option<Related> {
        let (launch, space) = (&party.work.dispatch.as_ref()?.launch, party.work.space);
        let process = self.inventory.process(space)?;
        self.on_host(
            &process,
            role,
            &process.launch_stack(launch.queue_address, launch.packet_index)?,
        )
    }

    fn on_host(&mut self, process: &Process, role: &str, stack: &Stack) -> Option<Related> {
        let frames = self.host_frames.entry((process.space().id(), stack.clone()));
        let read = || Some(Host::read(process).related(role, stack)?.frames);
        Some(Related::new(role, frames.or_insert_with(read).clone()?))
    }

    /// Adds what is known of the memory, and gives the message.
    fn explain_access(&mut self, defect: &Defect, access: Access, finding: &mut Finding) -> String {
        let Sides { front, other, .. } = Sides::of(defect);
        let process = self.inventory.process(front.work.space);
        let owner_at = |address| process.as_ref()?.region_at(address).owner;
        let owner = match (access.segment, &defect.problem) {
            (Segment::Global, Problem::Overrun { end, .. }) => {
                let victim =
                    owner_at(access.address).filter(|it| it.range.contains(&access.address));
                finding.notes.extend(victim.map(|it| format!("it lands in {}", name_of(&it))));
                owner_at(end - 1)
            }
            (Segment::Global, _) => owner_at(access.address),
            _ => None,
        };
        if let (Some(process), Some(Origin::Allocation(allocation))) =
            (&process, owner.as_ref().map(|owner| &owner.origin))
        {
            finding.related.extend(self.on_host(process, "allocated", &allocation.allocated_by));
            let freed = allocation.freed_by.as_ref();
            finding.related.extend(freed.and_then(|stack| self.on_host(process, "freed", stack)));
        }
        finding.address = Some(format!("{:#x}", access.address));
        finding.access = Some(verb(access).into());

        let what = describe(Side { party: front, access });
        let position = position(access, owner.as_ref(), front.work.dispatch.as_ref());
        match defect.problem {
            Problem::Race { disorder, .. } => {
                let (cause, cure) = explain_disorder(disorder);
                finding.notes.extend([format!("the address is {position}"), cure.into()]);
                format!("{what} and {} {cause}", other.map(describe).unwrap_or_default())
            }
            Problem::Uninitialized { .. } => {
                format!("{what} of memory that nothing has written, {position}")
            }
            _ => {
                let shared =
                    front.work.dispatch.as_ref().filter(|_| access.segment == Segment::Lds);
                finding.notes.extend(shared.and_then(explain_lds_size));
                format!("{what} {position}")
            }
        }
    }
}

/// Drops the innermost frames that are the language's own or have no line, if one of the program's
/// follows. Gives the function that the program called.
fn leave_out_library(frames: &mut Vec<Frame>) -> Option<String> {
    let is_own =
        |frame: &Frame| frame.file.as_deref().is_some_and(|it| !is_language_header_path(it));
    let own = frames.iter().position(is_own)?;
    frames.drain(..own).next_back()?.function
}

fn verb(access: Access) -> &'static str {
    match access.kind {
        AccessKind::Load => "read",
        AccessKind::Store => "write",
        AccessKind::Atomic => "atomic",
    }
}

fn describe(Side { party, access }: Side) -> String {
    match party.work.is_runtimes {
        true => format!("{} by a copy or fill", verb(access)),
        false => format!("{}-byte {}", access.bytes, verb(access)),
    }
}

fn name_of(owner: &Owner) -> String {
    let size = owner.range.end - owner.range.start;
    match &owner.origin {
        Origin::Variable(name) => format!("the {size}-byte variable {name}"),
        Origin::Allocation(it) if it.is_registered => format!("{size} bytes of registered memory"),
        Origin::Allocation(_) if owner.is_freed() => format!("a freed {size}-byte allocation"),
        Origin::Allocation(_) => format!("a {size}-byte allocation"),
    }
}

/// Such as `4 bytes past a 4000-byte allocation`.
fn position(access: Access, owner: Option<&Owner>, dispatch: Option<&Dispatch>) -> String {
    let launch = dispatch.map(|dispatch| &dispatch.launch);
    let (offset, size, name) = match (access.segment, owner, launch) {
        (Segment::Global, Some(owner), _) => {
            let offset = access.address.wrapping_sub(owner.range.start) as i64;
            (offset, owner.range.end - owner.range.start, name_of(owner))
        }
        (Segment::Lds | Segment::Private, _, Some(launch)) => {
            let (size, name) = match access.segment {
                Segment::Lds => (launch.group_segment_size, "the work-group's LDS"),
                _ => (launch.private_segment_size, "the work-item's private memory"),
            };
            let wrap = if access.address >= NEGATIVE { 2 * NEGATIVE } else { 0 };
            (
                access.address.wrapping_sub(wrap) as i64,
                size.into(),
                format!("the {size} bytes of {name}"),
            )
        }
        _ => return format!("at {:#x}", access.address),
    };
    match u64::try_from(offset) {
        Err(_) => format!("{} bytes before {name}", offset.unsigned_abs()),
        Ok(offset) if offset >= size => format!("{} bytes past {name}", offset - size),
        Ok(offset) => match (offset + u64::from(access.bytes)).saturating_sub(size) {
            0 => format!("{offset} bytes into {name}"),
            excess => format!("that ends {excess} bytes past {name}"),
        },
    }
}

fn explain_lds_size(Dispatch { launch, .. }: &Dispatch) -> Option<String> {
    let fixed = launch.descriptor.group_segment_fixed_size;
    let given = launch.group_segment_size.checked_sub(fixed)?;
    Some(format!("the kernel declares {fixed} bytes of shared memory, and its launch adds {given}"))
}

const NO_LINE: &str =
    "the compiler has moved or merged this instruction, and gives it no line; -O0 would";
const BARRIER_CURE: &str =
    "every work-item of a work-group must reach the same barrier, unless it has returned";

/// What completes the message, and the cure.
fn explain_disorder(disorder: Disorder) -> (&'static str, &'static str) {
    match disorder {
        Disorder::Waves => (
            "by two waves of a work-group, with no barrier between them",
            "put a barrier (__syncthreads, barrier) between the two, or make both atomic",
        ),
        Disorder::Groups => (
            "by two work-groups, with nothing to order them",
            "make both atomic, publish the data with a fence and an atomic flag, or split the kernel",
        ),
        Disorder::Queues => (
            "on two streams or queues, of which neither waits for the other",
            "make one wait for an event that follows the other's work, or put both on one stream",
        ),
        Disorder::NoReleaseFence => (
            "with a flag or lock between them, but no fence before it is set",
            "put a fence (__threadfence) between the write of the data and that of the flag",
        ),
        Disorder::NoFence => (
            "with a flag or lock between them, but no fence",
            "put a fence (__threadfence) before the flag is set, and another after it is seen",
        ),
    }
}
