//! The stacks of all threads at once.

use rustc_hash::FxHashMap;
use wavebreak_symbols::SourceFrame;

use super::Debugger;
use crate::backend::ThreadKey;
use crate::data::{Call, StackGroup};
use crate::error::Result;
use crate::stack::Stack;

/// The selected thread, lane and frame, to go back to.
#[derive(Clone, Copy)]
pub struct Selection(Option<(ThreadKey, usize, usize)>);

impl Debugger {
    /// Rising.
    pub fn thread_numbers(&self) -> Vec<u32> {
        let Some(run) = &self.run else { return Vec::new() };
        let mut numbers: Vec<_> =
            run.threads.keys().map(|key| run.threads.number_of(key)).collect();
        numbers.sort();
        numbers
    }

    pub fn selection(&self) -> Selection {
        let threads = self.run.as_ref().map(|run| &run.threads);
        Selection(
            threads.and_then(|all| all.selected.map(|key| (key, all.lane_of(key), all.level))),
        )
    }

    /// As much of it as still exists.
    pub fn restore_selection(&mut self, Selection(selection): Selection) {
        let (Some((key, lane, level)), Some(run)) = (selection, &self.run) else { return };
        if self.select_thread(run.threads.number_of(key)).is_ok() {
            let _ = self.select_lane(lane);
            let _ = self.select_frame(level);
        }
    }

    /// In the order of their first threads.
    pub fn stack_groups(&self) -> Result<Vec<StackGroup>> {
        let Some(run) = &self.run else { return Ok(Vec::new()) };
        let halted = self.backend.halt();
        let mut members: FxHashMap<_, Vec<u32>> = FxHashMap::default();
        for thread in run.threads.keys().filter_map(|key| halted.thread(key)) {
            self.interrupter.check()?;
            let stack = Stack::new(&*thread, &self.images, 0);
            let calls: Vec<_> = stack
                .map(|at| {
                    self.call_at(&at.source, at.machine.pc, at.machine.code.map(|code| &*code.name))
                })
                .collect();
            let number = run.threads.number_of(thread.key());
            members.entry((thread.wave().is_some(), calls)).or_default().push(number);
        }
        let group = |((is_waves, calls), mut threads): (_, Vec<u32>)| {
            threads.sort();
            StackGroup { is_waves, threads, calls }
        };
        let mut groups: Vec<_> = members.into_iter().map(group).collect();
        groups.sort_by_key(|group| group.threads[0]);
        Ok(groups)
    }

    pub(super) fn call_at(&self, source: &SourceFrame, pc: u64, image: Option<&str>) -> Call {
        let position = source.position.as_ref().ok_or(pc);
        Call {
            function: source.function.clone(),
            image: image.map(Into::into),
            position: position.map(|at| (self.sources.get(&at.file).name.clone(), at.line)),
        }
    }
}
