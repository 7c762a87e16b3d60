//! Threads and lanes: their numbers, their names, and which are selected.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::RwLock;
use wavebreak_symbols::lanes::lanes_of;

use super::Debugger;
use super::evaluation::THREAD_VARIABLES;
use super::execution::Run;
use crate::backend::{Halted, HostIdentity, Thread, ThreadKey, Wave};
use crate::data::{Focus, LaneInfo, View};
use crate::error::{Error, Result};
use crate::stack::Stack;

/// What conditions see as `$_thread`. In a thread that is missing they fail, which brings it to the
/// debugger to be numbered and tested again.
pub(super) type ThreadNumbers = Arc<RwLock<BTreeMap<ThreadKey, u32>>>;

/// The threads that existed at the last stop.
#[derive(Default)]
pub(super) struct Threads {
    known: BTreeMap<ThreadKey, Known>,
    /// Waves keep their numbers when the debugger comes back to their time.
    absent: BTreeMap<ThreadKey, Known>,
    last_number: u32,
    last_wave_number: u32,
    pub selected: Option<ThreadKey>,
    /// The selected frame.
    pub level: usize,
    /// The thread that stopped, and how many of its inlined calls are out of sight.
    hidden: Option<(ThreadKey, usize)>,
}

struct Known {
    number: u32,
    /// Its number among waves alone.
    wave_number: u32,
    lane: Option<usize>,
    /// The one that the user gave it.
    name: Option<String>,
}

impl Threads {
    /// Numbers the new threads, and puts aside those that have ended.
    pub fn update(&mut self, keys: Vec<ThreadKey>) {
        let mut old = std::mem::take(&mut self.known);
        for key in keys {
            let known =
                old.remove(&key).or_else(|| self.absent.remove(&key)).unwrap_or_else(|| {
                    self.last_number += 1;
                    self.last_wave_number += u32::from(!key.is_host());
                    Known {
                        number: self.last_number,
                        wave_number: self.last_wave_number,
                        lane: None,
                        name: None,
                    }
                });
            self.known.insert(key, known);
        }
        self.absent.extend(old.into_iter().filter(|(key, _)| !key.is_host()));
    }

    pub fn stop_in(&mut self, focus: Option<(ThreadKey, usize)>, hidden: usize) {
        (self.selected, self.level) = (None, 0);
        self.hidden = focus.map(|(key, _)| (key, hidden));
        focus.into_iter().for_each(|(key, lane)| self.select(key, lane));
    }

    fn select(&mut self, key: ThreadKey, lane: usize) {
        self.selected = Some(key);
        self.known.entry(key).and_modify(|known| known.lane = Some(lane));
    }

    pub fn keys(&self) -> impl Iterator<Item = ThreadKey> {
        self.known.keys().copied()
    }

    pub fn lane_of(&self, key: ThreadKey) -> usize {
        self.known.get(&key).and_then(|known| known.lane).unwrap_or(0)
    }

    /// The lane that was last selected in a thread, or else its first active one.
    fn lane_to_show(&self, thread: &dyn Thread) -> usize {
        let chosen = self.known.get(&thread.key()).and_then(|known| known.lane);
        chosen.or_else(|| lanes_of(thread.active_lanes()).next()).unwrap_or(0)
    }

    pub fn number_of(&self, key: ThreadKey) -> u32 {
        self.known.get(&key).map_or(0, |known| known.number)
    }

    pub fn key_of(&self, number: u32) -> Option<ThreadKey> {
        self.known.iter().find(|(_, known)| known.number == number).map(|(key, _)| *key)
    }

    /// The thread that the last stop was in.
    pub fn stopped(&self) -> Option<ThreadKey> {
        self.hidden.map(|(key, _)| key)
    }

    pub fn hidden_in(&self, key: ThreadKey) -> usize {
        self.hidden.filter(|(stopped, _)| *stopped == key).map_or(0, |(_, count)| count)
    }
}

fn lane_count(thread: &dyn Thread) -> usize {
    thread.wave().map_or(1, |wave| wave.used_lanes())
}

fn triple([x, y, z]: [u32; 3]) -> String {
    format!("{x},{y},{z}")
}

impl Debugger {
    /// Every thread with its innermost frame, by number.
    pub fn threads(&self) -> Result<Vec<Focus>> {
        let halted = self.backend.halt();
        let keys = self.run.iter().flat_map(|run| run.threads.known.keys());
        let describe = |key: &ThreadKey| {
            self.interrupter.check().and_then(|()| self.focus_on(&*halted, *key, 0))
        };
        let mut threads = keys.map(describe).collect::<Result<Vec<_>>>()?;
        threads.sort_by_key(|focus| focus.thread);
        Ok(threads)
    }

    /// One of [`Debugger::threads`].
    pub fn thread(&self, number: u32) -> Result<Focus> {
        let key = self.run()?.threads.key_of(number).ok_or(Error::UnknownThread(number))?;
        self.focus_on(&*self.backend.halt(), key, 0)
    }

    /// What is selected, if it exists.
    pub fn view(&self) -> Option<View> {
        let threads = &self.run.as_ref()?.threads;
        let known = threads.known.get(&threads.selected?)?;
        Some(View { thread: known.number, level: threads.level, lane: known.lane })
    }

    /// Selects a view for as long as `look` takes.
    pub fn visit<T>(&mut self, view: View, look: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let (backend, unknown) = (self.backend.clone(), || Error::UnknownThread(view.thread));
        let threads = &mut self.run_mut()?.threads;
        let key = threads.key_of(view.thread).ok_or_else(unknown)?;
        let lane = {
            let halted = backend.halt();
            let thread = halted.thread(key).ok_or_else(unknown)?;
            let lane = view.lane.unwrap_or_else(|| threads.lane_to_show(&*thread));
            (lane < lane_count(&*thread)).then_some(lane).ok_or(Error::UnknownLane(lane))?
        };
        let (selected, level, own_lane) =
            (threads.selected, threads.level, threads.known[&key].lane);
        threads.select(key, lane);
        threads.level = view.level;
        let result = look(self);
        if let Some(Run { threads, .. }) = &mut self.run {
            (threads.selected, threads.level) = (selected, level);
            threads.known.entry(key).and_modify(|known| known.lane = own_lane);
        }
        result
    }

    /// Numbers the new threads if a condition may ask for the number of this one, or of any.
    pub(super) fn number_for_conditions(&mut self, halted: &dyn Halted, key: Option<ThreadKey>) {
        let mut conditions = self.breakpoints.iter().filter_map(|found| found.condition.as_ref());
        if conditions.any(|text| THREAD_VARIABLES.iter().any(|name| text.contains(name)))
            && key.is_none_or(|key| !self.thread_numbers.read().contains_key(&key))
            && let Some(Run { threads, .. }) = &mut self.run
        {
            threads.update(halted.threads());
            *self.thread_numbers.write() =
                threads.known.iter().map(|(key, known)| (*key, known.number)).collect();
        }
    }

    /// Names the selected thread, or gives it its own name back.
    pub fn name_thread(&mut self, name: Option<&str>) -> Result<()> {
        let threads = &mut self.run.as_mut().ok_or(Error::NoThread)?.threads;
        let known = threads.selected.and_then(|key| threads.known.get_mut(&key));
        known.ok_or(Error::NoThread)?.name = name.map(Into::into);
        Ok(())
    }

    /// The selected thread, lane and frame.
    pub fn focus(&mut self) -> Result<Focus> {
        self.announce_focus(&*self.backend.clone().halt())
    }

    pub fn select_thread(&mut self, number: u32) -> Result<Focus> {
        let backend = self.backend.clone();
        let (halted, unknown) = (backend.halt(), || Error::UnknownThread(number));
        let threads = &mut self.run.as_mut().ok_or_else(unknown)?.threads;
        let (&key, _) =
            threads.known.iter().find(|(_, known)| known.number == number).ok_or_else(unknown)?;
        threads.select(key, threads.lane_to_show(&*halted.thread(key).ok_or_else(unknown)?));
        threads.level = 0;
        self.announce_focus(&*halted)
    }

    pub fn select_lane(&mut self, lane: usize) -> Result<Focus> {
        let backend = self.backend.clone();
        let (halted, threads) = (backend.halt(), &mut self.run_mut()?.threads);
        let key = threads.selected.ok_or(Error::NoThread)?;
        let used = halted.thread(key).map_or(1, |thread| lane_count(&*thread));
        if lane >= used {
            return Err(Error::UnknownLane(lane));
        }
        threads.select(key, lane);
        self.announce_focus(&*halted)
    }

    /// Describes the selection, and makes its line the one that `list` shows.
    pub(super) fn announce_focus(&mut self, halted: &dyn Halted) -> Result<Focus> {
        let threads = &self.run()?.threads;
        let focus =
            self.focus_on(halted, threads.selected.ok_or(Error::NoThread)?, threads.level)?;
        if let Some(position) =
            self.with_frame_in(halted, |frame, _| Ok(frame.source.position.clone()))?
        {
            self.centre_listing(position);
        }
        Ok(focus)
    }

    fn focus_on(&self, halted: &dyn Halted, key: ThreadKey, level: usize) -> Result<Focus> {
        let (threads, thread) = (&self.run()?.threads, halted.thread(key).ok_or(Error::NoThread)?);
        let lane = threads.lane_to_show(&*thread);
        let frame = Stack::new(&*thread, &self.images, threads.hidden_in(key)).nth(level);
        let kernel = self.kernel_name(&*thread);
        let lane_info = thread.wave().map(|_| LaneInfo {
            number: lane,
            target_id: self.lane_target_id(&*thread, lane),
            is_active: thread.active_lanes() >> lane & 1 != 0,
        });
        Ok(Focus {
            thread: threads.number_of(key),
            name: (threads.known.get(&key).and_then(|known| known.name.clone()))
                .or(kernel)
                .or_else(|| Some(thread.host()?.name))
                .unwrap_or_else(|| "??".into()),
            target_id: self.target_id(&*thread),
            is_selected: threads.selected == Some(key),
            is_only_thread: threads.last_number == 1,
            lane: lane_info,
            frame: self.frame_info(&frame.ok_or(Error::UnknownFrame(level))?, lane),
        })
    }

    pub(super) fn kernel_name(&self, thread: &dyn Thread) -> Option<String> {
        let entry = thread.wave()?.kernel_entry;
        let code = self.images.at(thread.process(), entry)?;
        Some(code.image.module.symbol_at(entry.wrapping_sub(code.load_bias))?.short_name())
    }

    /// The numbers of the agent, queue, dispatch and wave.
    fn wave_id(&self, thread: &dyn Thread) -> String {
        let number = self
            .run
            .as_ref()
            .and_then(|run| run.threads.known.get(&thread.key()))
            .map_or(0, |known| known.wave_number);
        let Wave { agent, queue, dispatch, .. } = thread.wave().unwrap_or_default();
        format!("{agent}:{queue}:{dispatch}:{number}")
    }

    pub(super) fn lane_target_id(&self, thread: &dyn Thread, lane: usize) -> String {
        let position = thread.wave().filter(Wave::is_placed).map(|wave| {
            let item = wave.work_items().nth(lane).filter(|_| lane < wave.used_lanes());
            format!("({})[{}]", triple(wave.group), item.map_or("?,?,?".into(), triple))
        });
        let position = position.unwrap_or("(?,?,?)[?,?,?]".into());
        format!("AMDGPU Lane {}/{lane} {position}", self.wave_id(thread))
    }

    pub(super) fn target_id(&self, thread: &dyn Thread) -> String {
        match thread.host() {
            Some(HostIdentity { pid, pointer: 0, .. }) => return format!("process {pid}"),
            Some(HostIdentity { tid, pointer, .. }) => {
                return format!("Thread {pointer:#x} (LWP {tid})");
            }
            None => {}
        }
        let position = |wave: Wave| format!("({})/{}", triple(wave.group), wave.index_in_group);
        let position = thread.wave().filter(Wave::is_placed).map_or("(?,?,?)/?".into(), position);
        format!("AMDGPU Wave {} {position}", self.wave_id(thread))
    }
}
