//! Follows dispatches, work-groups and waves, and hands each event to whatever checks it.

use wavebreak_gpu::{
    Dispatch, DmaCopy, Event, Inspector, QueueId, SpaceId, Standing, Verdict, WaveView,
};

use crate::access::Scene;
use crate::calls::Calls;
use crate::group::Group;
use crate::process::{Mark, Process, Running};
use crate::race::Time;
use crate::{Checks, Defect, Program, Role, Work};

pub struct Checker {
    context: Context,
    processes: Vec<Process>,
    #[expect(clippy::vec_box, reason = "they move to and from a dispatch's list")]
    spare_groups: Vec<Box<Group>>,
    turn: Turn,
    has_avx2: bool,
}

/// What every check needs.
pub struct Context {
    pub program: Box<dyn Program>,
    pub checks: Checks,
    pub now: Time,
    pub calls: Calls,
    /// They are yet to be reported.
    pub defects: Vec<Defect>,
}

/// The indices of the wave that is running.
#[derive(Clone, Copy, Default)]
struct Turn {
    process: usize,
    dispatch: usize,
    group: usize,
    wave: usize,
}

impl Checker {
    pub fn new(checks: Checks, program: Box<dyn Program>) -> Self {
        let context = Context { program, checks, now: 0, calls: Calls::default(), defects: vec![] };
        let has_avx2 = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi2");
        Self { context, processes: vec![], spare_groups: vec![], turn: Turn::default(), has_avx2 }
    }

    fn process_index(&mut self, space: SpaceId) -> usize {
        self.processes.iter().position(|process| process.space == space).unwrap_or_else(|| {
            self.processes.retain_mut(|process| process.catch_up(&mut *self.context.program));
            self.processes.push(Process::new(space));
            self.processes.len() - 1
        })
    }

    fn find(&self, dispatch: &Dispatch) -> Option<(usize, usize)> {
        let is_it = |running: &Running| {
            running.shared.work.dispatch.as_ref().is_some_and(|own| own.id == dispatch.id)
        };
        let mut processes = self.processes.iter().enumerate();
        processes.find_map(|(index, it)| Some((index, it.dispatches.iter().position(is_it)?)))
    }

    #[inline]
    fn scene(&mut self, pc: u64) -> Option<Scene<'_>> {
        let Turn { process, dispatch, group, wave } = self.turn;
        let Process { regions, history, dispatches, spin_loops, .. } =
            self.processes.get_mut(process)?;
        let Running { role, groups, shared } = dispatches.get_mut(dispatch)?;
        let (context, role, group) = (&mut self.context, *role, &mut **groups.get_mut(group)?);
        Some(Scene { context, regions, history, spin_loops, role, shared, group, wave, pc })
    }

    fn retire_group(&mut self) {
        let Running { groups, shared, .. } =
            &mut self.processes[self.turn.process].dispatches[self.turn.dispatch];
        shared.residents.remove(self.turn.group);
        self.spare_groups.push(groups.remove(self.turn.group));
        self.turn.group = usize::MAX;
    }

    fn report_all(&mut self, wave: Option<WaveView>) -> Verdict {
        let Context { program, defects, .. } = &mut self.context;
        let verdicts = defects.drain(..).map(|defect| program.found(&defect, wave));
        verdicts.fold(Verdict::Continue, Verdict::or)
    }
}

impl Inspector for Checker {
    fn survey(&mut self, queues: &[(QueueId, Standing)]) {
        for (_, standing) in queues {
            self.process_index(standing.space);
        }
        for Process { space, order, .. } in &mut self.processes {
            let own = queues.iter().copied().filter(|(_, standing)| standing.space == *space);
            order.survey(own, &self.context.program.seen_signals(*space));
        }
    }

    fn dispatch_started(&mut self, dispatch: &Dispatch) {
        let space = &dispatch.launch.space;
        let index = self.process_index(space.id());
        let (process, program) = (&mut self.processes[index], &mut *self.context.program);
        process.catch_up(program);
        process.spin_loops.note_version(space.code_version());
        let role = program.role(dispatch);
        if role == Role::Skipped {
            process.regions.assume_all_written();
        }
        let (queue, is_runtimes) = (dispatch.queue, role == Role::Runtime);
        let work = Work { space: space.id(), queue, dispatch: Some(dispatch.clone()), is_runtimes };
        let shared = process.start(work, self.context.now);
        process.dispatches.push(Running { role, groups: Vec::new(), shared });
    }

    fn dispatch_ended(&mut self, dispatch: &Dispatch) {
        let Some((process, index)) = self.find(dispatch) else { return };
        let process = &mut self.processes[process];
        let Running { role, shared, .. } = process.dispatches.remove(index);
        process.order.finish(dispatch.queue, &shared.clock, [shared.start.time, self.context.now]);
        if role == Role::Skipped {
            process.regions.assume_all_written();
        }
    }

    fn copied(&mut self, queue: QueueId, copy: &DmaCopy) -> Verdict {
        let index = self.process_index(copy.space);
        let Context { program, checks, now, calls, defects } = &mut self.context;
        let process = &mut self.processes[index];
        process.catch_up(&mut **program);
        if checks.uninitialized {
            process.regions.follow(copy);
        }
        if checks.races {
            defects.extend(process.race_with_copy(queue, copy, calls, now));
        }
        self.report_all(None)
    }

    fn follows(&mut self, view: WaveView) -> bool {
        let Some((process_index, dispatch)) = self.find(view.dispatch()) else { return false };
        let process = &mut self.processes[process_index];
        process.collect_garbage();
        let Running { role, groups, shared } = &mut process.dispatches[dispatch];
        let Checks { uninitialized, races, .. } = self.context.checks;
        if *role == Role::Skipped || *role == Role::Runtime && !uninitialized && !races {
            return false;
        }
        let (index, wave) = (view.id().group, view.index_in_group() as usize);
        let known = shared.residents.iter().rposition(|(resident, _)| *resident == index);
        let group = known.unwrap_or_else(|| {
            let mut group = self.spare_groups.pop().unwrap_or_default();
            group.start(view, self.context.now);
            groups.push(group);
            let start = Mark { time: self.context.now, record: process.history.next_id() };
            shared.residents.push((index, start));
            groups.len() - 1
        });
        groups[group].lds.begin_turn(wave);
        self.turn = Turn { process: process_index, dispatch, group, wave };
        true
    }

    fn inspect(&mut self, pc: u64, event: Event) -> bool {
        let has_avx2 = self.has_avx2;
        let Some(mut scene) = self.scene(pc) else { return false };
        match event {
            // SAFETY: the CPU has these.
            Event::Access(touch) if has_avx2 => unsafe { scene.access_with_avx2(touch) },
            Event::Access(touch) => scene.access_with_sse2(touch),
            Event::Barrier(lanes) => scene.barrier(lanes),
            Event::GridBarrier { opens } => scene.pass_grid_barrier(opens),
            Event::Fence => scene.fence(),
            Event::StoresDone => scene.stores_done(),
            Event::Call { returns_to } => scene.call(returns_to),
            Event::Jump(target) => scene.jump(target),
            Event::End => {
                // The wave must not come back to a group that is gone, so its end reports nothing.
                if scene.end() {
                    self.retire_group();
                    return false;
                }
            }
        }
        !self.context.defects.is_empty()
    }

    fn excuses(&mut self, pc: u64, lanes: u64) -> bool {
        self.scene(pc).is_some_and(|scene| scene.has_strayed(lanes))
            && self.context.program.runs_on_after_stray_access()
    }

    fn report(&mut self, wave: WaveView) -> Verdict {
        self.report_all(Some(wave))
    }
}
