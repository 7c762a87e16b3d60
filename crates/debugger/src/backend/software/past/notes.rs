//! What the debugger knew of each recorded dispatch: which launch it was, and what code was loaded.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use wavebreak_driver::{Inventory, LoadedObject, Selection, Selector};
use wavebreak_gpu::record::Replay;
use wavebreak_gpu::{Dispatch, SpaceId};
use wavebreak_history::History;

use crate::backend::software::watcher::Watcher;
use crate::backend::{Launch, ProcessKey};

/// Notes on dispatches that have left the history are dropped this often.
const PRUNING_PERIOD: u64 = 1024;

type Code = Arc<[Arc<LoadedObject>]>;

struct Note {
    dispatch: u64,
    /// None for the runtimes' own kernels.
    launch: Option<Launch>,
    code: Code,
}

#[derive(Default)]
pub(in crate::backend::software) struct Notes {
    /// None if every dispatch is recorded, those of the runtimes too.
    selector: Option<Selector>,
    /// By rising dispatch.
    notes: VecDeque<Note>,
    admitted: u64,
    /// Those that are running in the past, while the debugger is there.
    pub launches: Option<Vec<Launch>>,
    /// The code that the debugger is shown, where the past had some that has been unloaded since.
    pub code: FxHashMap<SpaceId, Code>,
    changed_code: Vec<ProcessKey>,
}

impl Notes {
    pub fn new(selection: &Selection) -> Self {
        let Selection { kernels, skip, count } = selection;
        let is_narrowed = !kernels.is_empty() || *skip > 0 || count.is_some();
        Self { selector: is_narrowed.then(|| Selector::new(selection.clone())), ..Self::default() }
    }

    /// Whether to record a dispatch.
    pub(super) fn admit(
        &mut self,
        dispatch: &Dispatch,
        history: &History,
        watcher: &Watcher,
        inventory: &Inventory,
    ) -> bool {
        let Some(process) = inventory.process(dispatch.launch.space.id()) else { return false };
        if let Some(selector) = &mut self.selector {
            let kernel = process.program_kernel(dispatch.launch.kernel_object);
            if !kernel.is_some_and(|name| selector.takes(name)) {
                return false;
            }
        }
        self.admitted += 1;
        let running = watcher.launches();
        if self.admitted.is_multiple_of(PRUNING_PERIOD) {
            let oldest = history.oldest_dispatch().unwrap_or(0);
            self.notes.drain(..self.notes.partition_point(|note| note.dispatch < oldest));
        }
        let launch = running.into_iter().find(|launch| launch.dispatch == dispatch.id);
        let place = self.notes.partition_point(|note| note.dispatch < dispatch.id);
        self.notes
            .insert(place, Note { dispatch: dispatch.id, launch, code: process.code_objects() });
        true
    }

    fn note(&self, dispatch: u64) -> Option<&Note> {
        self.notes.get(self.notes.binary_search_by_key(&dispatch, |note| note.dispatch).ok()?)
    }

    /// How many of the program's own were recorded, from this dispatch on.
    pub(super) fn launches_from(&self, dispatch: u64) -> usize {
        self.notes.iter().filter(|note| note.dispatch >= dispatch && note.launch.is_some()).count()
    }

    fn launch(&self, dispatch: u64) -> Option<Launch> {
        self.note(dispatch)?.launch
    }

    /// Comes after each move in time.
    pub(super) fn follow(&mut self, replay: Option<&Replay>, inventory: &Inventory) {
        let Some(replay) = replay else {
            self.changed_code.extend(self.code.drain().map(|(space, _)| ProcessKey(space.0)));
            return self.launches = None;
        };
        let launches: Vec<_> =
            replay.dispatches().filter_map(|(it, _)| self.launch(it.id)).collect();
        let ids = |launches: &[Launch]| launches.iter().map(|it| it.dispatch).collect::<Vec<_>>();
        if self.launches.as_deref().map(ids) != Some(ids(&launches)) {
            launches.iter().for_each(|launch| self.show_code_of(launch, inventory));
        }
        self.launches = Some(launches);
    }

    fn show_code_of(&mut self, launch: &Launch, inventory: &Inventory) {
        let space = SpaceId(launch.process.0);
        let Some(needed) = self.note(launch.dispatch).map(|note| note.code.clone()) else { return };
        let loaded = || inventory.process(space).map(|process| process.code_objects());
        let shown = self.code.get(&space).cloned().or_else(loaded).unwrap_or_default();
        if !needed.iter().all(|object| shown.iter().any(|other| Arc::ptr_eq(object, other))) {
            self.code.insert(space, needed);
            self.changed_code.push(launch.process);
        }
    }

    pub(super) fn take_changed_code(&mut self) -> Vec<ProcessKey> {
        let mut processes = std::mem::take(&mut self.changed_code);
        processes.sort_by_key(|process| process.0);
        processes.dedup();
        processes
    }
}
