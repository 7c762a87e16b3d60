//! All the lanes of the selected wave at once, and work-items by their coordinates.

use wavebreak_symbols::lanes::LaneMask;

use super::Debugger;
use crate::backend::devices::Dispatch;
use crate::backend::{Thread, Wave};
use crate::breakpoint::function_body;
use crate::data::{CodePlace, Focus, Format, LaneGroup, LaneRow, LaneState, Motion, WorkItem};
use crate::error::{Error, Result};
use crate::stack::StackFrame;

fn states(thread: &dyn Thread) -> Result<Vec<LaneState>> {
    let (wave, active) = (thread.wave().ok_or(Error::NoWave)?, thread.active_lanes());
    let state = |lane| match (lane < wave.used_lanes(), active >> lane & 1 != 0) {
        (false, _) => LaneState::Unused,
        (true, true) => LaneState::Active,
        (true, false) => LaneState::Inactive,
    };
    Ok((0..wave.size as usize).map(state).collect())
}

fn has_yet_to_run(frame: &StackFrame) -> bool {
    let (pc, wave) = (frame.machine.pc, frame.machine.thread.wave());
    frame.machine.code.zip(wave).is_some_and(|(code, wave)| {
        let body = function_body(&code.image, wave.kernel_entry.wrapping_sub(code.load_bias));
        pc == wave.kernel_entry && frame.machine.address() != body.address
    })
}

/// Where a work-item is in its dispatch.
struct Seat {
    group: [u32; 3],
    /// The work-group's number in the grid.
    group_number: u64,
    index_in_group: u32,
    lane: usize,
}

/// None if the dispatch has no such work-item.
fn seat(dispatch: &Dispatch, group: [u64; 3], local: [u64; 3]) -> Option<Seat> {
    let (mut group_number, mut item_number) = (0, 0);
    for axis in (0..3).rev() {
        let (grid, full) = (u64::from(dispatch.grid[axis]), u64::from(dispatch.group_size[axis]));
        // The last work-group along an axis may be smaller.
        let size = grid.checked_sub(group[axis].checked_mul(full)?)?.min(full);
        (local[axis] < size).then_some(())?;
        group_number = group_number * grid.div_ceil(full) + group[axis];
        item_number = item_number * size + local[axis];
    }
    Some(Seat {
        group: group.map(|id| id as u32),
        group_number,
        index_in_group: item_number as u32 / dispatch.wave_size,
        lane: (item_number as u32 % dispatch.wave_size) as usize,
    })
}

impl Debugger {
    pub(super) fn selected_wave(&self) -> Option<Wave> {
        self.with_thread(|thread, _| Ok(thread.wave())).ok().flatten()
    }

    pub fn lane_states(&self) -> Result<Vec<LaneState>> {
        self.with_thread(|thread, _| states(thread))
    }

    pub fn lanes(&self) -> Result<Vec<LaneRow>> {
        self.with_stack(&*self.backend.halt(), |mut stack, selected| {
            let frame = stack.next().ok_or(Error::NoStack)?;
            let thread = frame.machine.thread;
            let row = |(number, state)| LaneRow {
                number,
                target_id: self.lane_target_id(thread, number),
                state,
                is_selected: number == selected,
                frame: (state == LaneState::Active).then(|| self.frame_info(&frame, number)),
                left_off: (state == LaneState::Inactive)
                    .then(|| self.left_off(thread, number))
                    .flatten(),
            };
            Ok(states(thread)?.into_iter().enumerate().map(row).collect())
        })
    }

    pub fn selected_lane_left_off(&self) -> Option<CodePlace> {
        self.with_thread(|thread, lane| Ok(self.left_off(thread, lane))).ok().flatten()
    }

    /// An expression's values in the selected frame: for the active lanes, then the inactive ones.
    pub fn print_lanes(&self, expression: &str, format: Format) -> Result<Vec<LaneGroup>> {
        let (states, mut groups) = (self.lane_states()?, Vec::new());
        for state in [LaneState::Active, LaneState::Inactive] {
            let lanes = states.iter().rfold(0, |mask, s| mask << 1 | LaneMask::from(*s == state));
            if lanes != 0 {
                let values = self.evaluate_lanes(expression, format, lanes)?.into_iter();
                groups.extend(values.map(|(lanes, value)| LaneGroup { lanes, state, value }));
            }
        }
        Ok(groups)
    }

    /// OpenCL lets a grid start anywhere.
    fn global_offset(&mut self) -> [u64; 3] {
        [0, 1, 2].map(|axis| {
            self.integer_value(&format!("get_global_offset({axis})")).unwrap_or(0) as u64
        })
    }

    /// The selected lane's coordinates in the grid, its work-group's, and its own in that.
    pub fn work_item(&mut self) -> Result<[[u64; 3]; 3]> {
        let (wave, lane) =
            self.with_thread(|thread, lane| Ok((thread.wave().ok_or(Error::NoWave)?, lane)))?;
        wave.is_placed().then_some(()).ok_or(Error::UnplacedWave)?;
        let local = wave.work_items().nth(lane).unwrap_or_default().map(u64::from);
        let (group, offset) = (wave.group.map(u64::from), self.global_offset());
        let global = std::array::from_fn(|axis| {
            let in_grid = group[axis] * u64::from(wave.full_group_size[axis]) + local[axis];
            offset[axis].wrapping_add(in_grid)
        });
        Ok([global, group, local])
    }

    /// Selects a work-item of the selected wave's dispatch, or else of the newest. If its wave has
    /// yet to start, this sets the program going until it has, and gives no focus.
    pub fn select_work_item(&mut self, item: WorkItem) -> Result<Option<Focus>> {
        self.run()?;
        let dispatch = self.current_dispatch().or_else(|| self.backend.dispatches().pop());
        let dispatch = dispatch.ok_or(Error::NoDispatch)?;
        let is_in_dispatch = |wave: &Wave| wave.dispatch == dispatch.number;
        if self.selected_wave().is_none()
            && let Some(any) = self.find_wave(is_in_dispatch)
        {
            self.select_thread(any)?;
        }
        let (group, local) = match item {
            WorkItem::InGroup { group, local } => (group, local),
            WorkItem::InGrid(global) => {
                let (offset, size) = (self.global_offset(), dispatch.group_size.map(u64::from));
                let along = |axis: usize| global[axis].wrapping_sub(offset[axis]);
                ([0, 1, 2].map(|a| along(a) / size[a]), [0, 1, 2].map(|a| along(a) % size[a]))
            }
        };
        let outside = Error::OutsideGrid { grid: dispatch.grid, group: dispatch.group_size };
        let Seat { group, group_number, index_in_group, lane } =
            seat(&dispatch, group, local).ok_or(outside)?;
        let is_it = |wave: &Wave| {
            is_in_dispatch(wave) && (wave.group, wave.index_in_group) == (group, index_in_group)
        };
        if let Some(number) = self.find_wave(is_it) {
            let before = self.selection();
            self.select_thread(number)?;
            // A wave may be on the GPU and have yet to run its first instruction.
            if !self.with_frame(|frame, _| Ok(has_yet_to_run(frame)))? {
                return self.select_lane(lane).map(Some);
            }
            self.restore_selection(before);
        } else if !dispatch.waiting_groups.iter().any(|waiting| waiting.contains(&group_number)) {
            return Err(Error::WorkItemEnded);
        }
        self.proceed(Motion::UntilWave { dispatch: dispatch.number, group, index_in_group, lane })?;
        Ok(None)
    }

    /// The thread number of the first wave that passes a test.
    fn find_wave(&self, is_wanted: impl Fn(&Wave) -> bool) -> Option<u32> {
        let (halted, threads) = (self.backend.halt(), &self.run.as_ref()?.threads);
        let wave = |key| halted.thread(key)?.wave();
        threads
            .keys()
            .find(|key| wave(*key).as_ref().is_some_and(&is_wanted))
            .map(|key| threads.number_of(key))
    }
}
