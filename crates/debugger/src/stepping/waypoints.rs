//! Where a stepped thread must be looked at, so that it can run at full speed in between.

use super::{Destination, Goal, Plan, innermost_shared, stack_depth};
use crate::architecture::Transfer;
use crate::data::Motion;
use crate::frame::Frame;

/// The run-time address of each instruction in a frame's function, and what it does.
fn transfers(frame: &Frame) -> Vec<(u64, Transfer)> {
    let Some(code) = frame.code else { return Vec::new() };
    let Some(function) = code.image.module.symbol_at(frame.lookup_address()) else {
        return Vec::new();
    };
    let decode = |address: u64| {
        function.range.contains(&address).then_some(())?;
        Some((address, code.image.architecture.transfer(address)?))
    };
    std::iter::successors(decode(function.range.start), |(_, (_, next))| decode(*next))
        .map(|(address, (transfer, _))| (address.wrapping_add(code.load_bias), transfer))
        .collect()
}

pub(crate) fn instructions(frame: &Frame) -> impl Iterator<Item = u64> + use<> {
    transfers(frame).into_iter().map(|(pc, _)| pc)
}

/// The instructions with which a frame's function ends.
pub(crate) fn exits(frame: &Frame) -> Vec<u64> {
    let leaving = transfers(frame).into_iter().filter(|(_, to)| *to == Transfer::Leave);
    leaving.map(|(pc, _)| pc).collect()
}

impl Plan {
    /// The addresses that the thread must not pass unseen if it runs freely from `frame`.
    pub fn waypoints(&self, frame: &Frame) -> Vec<u64> {
        let destination = self.destination.map(|destination| destination.pc);
        match (&self.goal, destination) {
            (Goal::Never, _) => return Vec::new(),
            (Goal::Places { places, exits, .. }, _) => {
                return places.iter().chain(exits).copied().chain(destination).collect();
            }
            (_, Some(pc)) => return [&self.catch_entries[..], &self.landings, &[pc]].concat(),
            (_, None) => {}
        }
        let Some(code) = frame.code else { return Vec::new() };
        let module = &code.image.module;
        let Some(function) = module.symbol_at(frame.address()) else { return Vec::new() };
        let transfers =
            transfers(frame).into_iter().filter(|(_, to)| *to != Transfer::WithinFunction);
        let rows = module.lines_in(function.range.clone()).into_iter();
        let statements = rows
            .filter(|row| row.is_statement && row.position != self.line)
            .map(|row| row.range.start.wrapping_add(code.load_bias));
        transfers.map(|(pc, _)| pc).chain(statements).collect()
    }

    /// For a `next` or `until` that is in a loop: makes straight for the lines where it may end,
    /// instead of following each call and each line on the way.
    pub fn leap(&mut self, frame: &Frame) {
        let (Goal::Line { floor }, Some(code)) = (&self.goal, frame.code) else { return };
        let module = &code.image.module;
        let is_possible =
            self.motion != Motion::Step && self.destination.is_none() && self.can_run_freely();
        let function = module.symbol_at(frame.address()).filter(|_| is_possible);
        let (Some(function), Some(depth)) = (function, stack_depth(frame)) else { return };
        let is_other_line = |address: &u64| {
            let frames = module.describe(*address);
            innermost_shared(&frames, self.function.clone()).is_none_or(|level| {
                frames[level].position.is_some() && frames[level].position != self.line
            })
        };
        let floor = if self.changed_function { 0 } else { *floor };
        let rows = module.lines_in(function.range.clone()).into_iter();
        let starts = rows.filter(|row| row.is_statement).map(|row| row.range.start);
        let lines = starts.filter(|start| *start >= floor).filter(is_other_line);
        self.landings =
            lines.map(|start| start.wrapping_add(code.load_bias)).chain(exits(frame)).collect();
        let to = |pc: &u64| Destination { pc: *pc, stack_depth: Some(depth) };
        self.destination = self.landings.first().map(to);
        self.transfer.take_if(|_| self.destination.is_some());
    }

    /// Whether much may run before the thread has to be looked at again.
    pub fn is_far_from_goal(&self) -> bool {
        self.destination.is_some() || matches!(self.goal, Goal::Places { .. } | Goal::Never)
    }

    /// Whether the thread can be left to run until a waypoint.
    pub fn can_run_freely(&self) -> bool {
        self.is_far_from_goal()
            || self.statement.is_none()
                && self.stub.is_none()
                && !matches!(self.goal, Goal::Instruction)
                && matches!(self.transfer, Some((Transfer::WithinFunction, _)))
    }
}
