//! Telling waves that are stuck from waves that are slow.
//!
//! Waves are stepped in rounds, with a spell at full speed between. A dispatch is stuck if a whole
//! round and its spell end no wave, reach no new code, and bring no comparison a new value. A counter
//! that nothing tests is no progress, and one in memory is as good as one in a register.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::thread;
use std::time::Duration;

use rustc_hash::{FxHashMap, FxHashSet, FxHasher};
use wavebreak_debugger::backend::SoftwareWave;
use wavebreak_gpu::queue::QueueActivity;
use wavebreak_gpu::{AccessKind, Gpu, Paused, Span, WaveAccess, WaveId, WaveState, WaveView};
use wavebreak_isa::{Encoding, Instruction, Operand};

use crate::run::crash::fault_of;
use crate::run::watcher::Watcher;

/// The first round only learns. Further ones give waves that have just begun time to get stuck.
const MAX_ROUNDS: usize = 5;
const SPELL: Duration = Duration::from_millis(10);
/// Instructions in a round: for all waves together, and the bounds for one.
const ROUND_BUDGET: usize = 16 << 10;
const WAVE_BUDGET: Range<usize> = 256..4096;
const COMPARISONS: [&str; 3] = ["v_cmp", "s_cmp", "s_bitcmp"];

/// An address that a wave reads over and over, to find the same value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Poll {
    pub span: Span,
    pub value: u64,
}

struct Read {
    /// None once the address or the value has changed.
    poll: Option<Poll>,
    has_repeated: bool,
    /// Compilers mark atomic and volatile loads so that they pass the caches.
    is_coherent: bool,
}

/// What one wave did in the last round.
#[derive(Default)]
struct Trail {
    is_advancing: bool,
    lowest_pc: Option<u64>,
    reads: BTreeMap<u64, Read>,
    stores: Vec<Span>,
}

impl Trail {
    /// With the address of the instruction that reads.
    fn poll(&self) -> Option<(u64, &Poll)> {
        let steady = self.reads.iter().filter(|(_, read)| read.has_repeated);
        let polls = steady.filter_map(|(&pc, read)| Some((read, pc, read.poll.as_ref()?)));
        let others = polls.filter(|(.., poll)| !self.stores.contains(&poll.span));
        others.min_by_key(|(read, ..)| !read.is_coherent).map(|(_, pc, poll)| (pc, poll))
    }
}

#[derive(Default)]
pub struct Progress {
    rounds: usize,
    /// By dispatch and address: the code that has been stepped through, and in which round last.
    code: FxHashMap<(u64, u64), (Option<Instruction>, usize)>,
    /// By wave and address: a hash of each set of values that a comparison has had.
    compared: FxHashMap<(WaveId, u64), FxHashSet<u64>>,
    trails: HashMap<WaveId, Trail>,
    /// For each dispatch, its finished work-groups and its waves at the end of the last round.
    census: BTreeMap<u64, (u64, BTreeSet<WaveId>)>,
    stuck_dispatches: HashSet<u64>,
    /// Whether the queues got through any packet in the last spell.
    pub queues_moved: bool,
}

/// Leaves the GPU halted, with each wave that is in a loop at the same place in it.
pub fn examine<'a>(gpu: &'a Gpu, watcher: &Watcher) -> (Paused<'a>, Progress) {
    let (mut paused, mut progress) = (gpu.pause(), Progress::default());
    progress.round(&mut paused, &HashSet::new());
    for round in 1..MAX_ROUNDS {
        if paused.waves().any(|wave| fault_of(wave).is_some()) {
            return (paused, progress);
        }
        let queues = paused.queues();
        watcher.start_tracing();
        paused = spell(gpu, paused);
        progress.queues_moved = queues != paused.queues()
            || queues.iter().any(|(_, activity)| {
                matches!(activity, QueueActivity::Ready | QueueActivity::AwaitingScratch)
            });
        progress.round(&mut paused, &watcher.stop_tracing());
        // The waves may be waiting for work-groups that have room to start, and have not.
        let waves = paused.waves().count();
        if round + 2 < MAX_ROUNDS {
            progress.stuck_dispatches.iter().for_each(|&dispatch| paused.fill(dispatch));
        }
        let is_settled = !progress.queues_moved && paused.waves().count() == waves;
        if is_settled && progress.stuck_dispatches.len() == progress.census.len() {
            break;
        }
    }
    // Stepping may have ended every wave of a dispatch that has more to come.
    if progress.census.values().any(|(_, waves)| waves.is_empty())
        && paused.waves().all(|wave| fault_of(wave).is_none())
    {
        paused = spell(gpu, paused);
        let unseen = |id: &u64| paused.waves().all(|wave| wave.id().dispatch != *id);
        let unseen: Vec<_> = progress.census.keys().copied().filter(unseen).collect();
        unseen.into_iter().for_each(|dispatch| paused.fill(dispatch));
    }
    progress.align(&mut paused);
    (paused, progress)
}

fn spell<'a>(gpu: &'a Gpu, paused: Paused) -> Paused<'a> {
    paused.resume();
    thread::sleep(SPELL);
    gpu.pause()
}

impl Progress {
    pub fn is_stuck(&self, dispatch: u64) -> bool {
        self.stuck_dispatches.contains(&dispatch)
    }

    /// Whether a dispatch is stuck, or nothing at all is happening.
    pub fn has_stuck_part(&self) -> bool {
        !self.stuck_dispatches.is_empty() || self.census.is_empty() && !self.queues_moved
    }

    fn loop_of(&self, wave: WaveId) -> Option<&Trail> {
        self.trails.get(&wave).filter(|trail| !trail.is_advancing)
    }

    pub fn is_looping(&self, wave: WaveId) -> bool {
        self.loop_of(wave).is_some()
    }

    pub fn poll(&self, wave: WaveId) -> Option<&Poll> {
        Some(self.loop_of(wave)?.poll()?.1)
    }

    fn round(&mut self, paused: &mut Paused, traced: &HashSet<(u64, u64)>) {
        let mut waves: Vec<_> = paused.waves().map(|wave| wave.id()).collect();
        waves.sort();
        self.rounds += 1;
        self.trails = waves.iter().map(|&wave| (wave, Trail::default())).collect();
        let share = |waves: usize| (ROUND_BUDGET / waves).clamp(WAVE_BUDGET.start, WAVE_BUDGET.end);
        let mut last_dispatch = None;
        for group in waves.chunk_by(|a, b| (a.dispatch, a.group) == (b.dispatch, b.group)) {
            // One work-group is followed far enough to go round a long loop.
            let is_first = last_dispatch.replace(group[0].dispatch) != Some(group[0].dispatch);
            self.step_group(paused, group, share(if is_first { group.len() } else { waves.len() }));
        }

        let mut census = BTreeMap::new();
        for running in paused.dispatches() {
            let id = running.dispatch().id;
            let own = paused.waves().map(|wave| wave.id()).filter(|wave| wave.dispatch == id);
            census.insert(id, (running.finished_groups, own.collect::<BTreeSet<_>>()));
        }
        let was_just_stepped = |place| self.code.get(place).is_some_and(|it| it.1 == self.rounds);
        let is_stuck = |id: &u64| {
            let (finished, waves) = &census[id];
            let is_same =
                |(then, old): &(u64, BTreeSet<_>)| then == finished && old.is_subset(waves);
            self.census.get(id).is_some_and(is_same)
                && self
                    .trails
                    .iter()
                    .all(|(wave, trail)| wave.dispatch != *id || !trail.is_advancing)
                && traced.iter().all(|place| place.0 != *id || was_just_stepped(place))
        };
        self.stuck_dispatches = census.keys().copied().filter(is_stuck).collect();
        self.census = census;
    }

    /// Waves take turns from one barrier to the next.
    fn step_group(&mut self, paused: &mut Paused, waves: &[WaveId], budget: usize) {
        let mut budgets = vec![budget; waves.len()];
        let mut has_moved = true;
        while std::mem::take(&mut has_moved) {
            for (&wave, budget) in waves.iter().zip(&mut budgets) {
                while *budget > 0 && self.step(paused, wave).is_some() {
                    (*budget, has_moved) = (*budget - 1, true);
                }
            }
        }
    }

    /// None if the wave cannot go on.
    fn step(&mut self, paused: &mut Paused, id: WaveId) -> Option<()> {
        let wave = paused.wave(id).filter(|wave| *wave.state() == WaveState::Ready)?;
        let (trail, pc) = (self.trails.get_mut(&id)?, wave.pc());
        let (instruction, round) = self.code.entry((id.dispatch, pc)).or_insert_with(|| {
            trail.is_advancing = true;
            (SoftwareWave::next_instruction(wave), 0)
        });
        *round = self.rounds;
        trail.lowest_pc = Some(trail.lowest_pc.map_or(pc, |lowest| lowest.min(pc)));
        if let Some(values) = instruction.as_ref().and_then(|it| compared_values(wave, it)) {
            let seen = self.compared.entry((id, pc)).or_default();
            trail.is_advancing |= seen.insert(values) && seen.len() > 1;
        }
        paused.step(id);
        let (Some(access), Some(instruction)) = (paused.last_accesses().first(), instruction)
        else {
            return Some(());
        };
        let Some(poll) = paused.wave(id).and_then(|wave| shared_word(wave, access)) else {
            return Some(());
        };
        let is_coherent = instruction.memory.glc || access.kind == AccessKind::Atomic;
        match (access.kind, trail.reads.get_mut(&pc)) {
            (AccessKind::Store, _) if trail.stores.contains(&poll.span) => {}
            (AccessKind::Store, _) => trail.stores.push(poll.span),
            (_, Some(read)) => {
                read.has_repeated = true;
                read.poll.take_if(|known| *known != poll);
            }
            // Plain scalar loads are of constants.
            (_, None) if instruction.encoding == Encoding::Smem && !is_coherent => {}
            (_, None) => {
                trail.reads.insert(pc, Read { poll: Some(poll), has_repeated: false, is_coherent });
            }
        }
        Some(())
    }

    /// Waves in one loop then have one backtrace, which leads to the read if they poll.
    fn align(&self, paused: &mut Paused) {
        for (&id, trail) in self.trails.iter().filter(|(_, trail)| !trail.is_advancing) {
            let anchor = trail.poll().map(|(pc, _)| pc).or(trail.lowest_pc);
            let is_elsewhere =
                |wave: WaveView| *wave.state() == WaveState::Ready && Some(wave.pc()) != anchor;
            for _ in 0..WAVE_BUDGET.end {
                if !paused.wave(id).is_some_and(is_elsewhere) {
                    break;
                }
                paused.step(id);
            }
        }
    }
}

/// A hash of what an instruction is about to compare, if it is a comparison.
fn compared_values(wave: WaveView, instruction: &Instruction) -> Option<u64> {
    COMPARISONS.iter().find(|prefix| instruction.name.starts_with(*prefix))?;
    let (mut hasher, active) = (FxHasher::default(), wave.exec());
    for operand in instruction.src.iter().flatten() {
        let (vectors, scalars) = match *operand {
            Operand::Scalar { first, count } => (0..0, first..first.saturating_add(count)),
            Operand::Vector { first, count } => {
                (first as usize..first as usize + count as usize, 0..0)
            }
            Operand::VectorHalf { register, .. } => {
                (register as usize..register as usize + 1, 0..0)
            }
            _ => continue,
        };
        scalars.for_each(|number| wave.scalar(number).hash(&mut hasher));
        for lanes in vectors.filter_map(|number| wave.vector(number)) {
            let used = lanes.iter().enumerate().filter(|(lane, _)| active >> lane & 1 != 0);
            used.for_each(|lane| lane.hash(&mut hasher));
        }
    }
    Some(hasher.finish())
}

/// What an access's first lane touched and what is there now, unless that is the lane's own stack.
fn shared_word(wave: WaveView, access: &WaveAccess) -> Option<Poll> {
    let lane = Some(access.lanes.trailing_zeros() as usize).filter(|&lane| lane < 64)?;
    let (span, launch) = (access.spans(lane).next()?, &wave.dispatch().launch);
    let mut bytes = [0; 8];
    let length = |range: &Range<u64>| (range.end - range.start).min(8) as usize;
    match &span {
        Span::Global(range) => {
            let in_stack = range.start.wrapping_sub(wave.scratch_base());
            (in_stack >= launch.scratch.bytes_per_wave.into()).then_some(())?;
            launch.space.read(range.start, &mut bytes[..length(range)]).ok()?;
        }
        Span::Lds(range) => {
            let word = wave.lds().get(range.start as usize..)?.get(..length(range))?;
            bytes[..word.len()].copy_from_slice(word);
        }
        Span::Private { .. } => return None,
    }
    Some(Poll { span, value: u64::from_le_bytes(bytes) })
}
