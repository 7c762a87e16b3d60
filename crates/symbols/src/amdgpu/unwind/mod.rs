//! Unwinds GPU frames: by the call frame information that AMD's compiler records, and without it, as
//! upstream clang leaves it empty.
//!
//! For that, a forward data-flow pass follows the values that registers had at a function's entry through
//! moves, spills and reloads. The calling convention alone would not do, as compilers keep even the
//! return address in registers that it lets callees overwrite.

mod recorded;
mod state;
mod table;
mod transfer;

use std::collections::{BTreeMap, BTreeSet};

use wavebreak_isa::{Flow, sreg};

pub(super) use self::recorded::Recorded;
use self::state::{Base, Holder, State, Value};
pub(super) use self::table::Table;
use super::WaveRegister;
use super::code::Body;
use crate::lanes::MAX_LANES;

/// The registers and stack of a frame.
pub trait FrameState {
    /// A scalar register is the same in every lane.
    fn dword(&self, register: WaveRegister, lane: usize) -> Option<u32>;
    fn private_dword(&self, address: u32, lane: usize) -> Option<u32>;
    /// Whether the lane is active in the innermost frame, and so in all of them.
    fn is_active(&self, lane: usize) -> bool;
}

/// What is known at the start of each block of a function.
pub(super) struct DataFlow {
    blocks: BTreeMap<usize, Option<State>>,
    /// For each instruction, whether the frame pointer is the caller's, as it is early in the
    /// prologue and late in the epilogue.
    pub is_outside_frame: Vec<bool>,
    /// Whether the frame starts further on than the stack pointer at entry.
    pub realigns_frame: bool,
}

impl DataFlow {
    pub fn solve(body: &Body, stack_scale: u32) -> Self {
        let targets = body.steps.iter().filter_map(|step| match step.flow {
            Flow::Jump(target) | Flow::Branch(target) => body.index_of(target),
            _ => None,
        });
        let mut blocks: BTreeMap<_, _> = targets.map(|index| (index, None)).collect();
        blocks.insert(0, Some(State::at_entry(stack_scale)));
        let mut pending = BTreeSet::from([0]);
        let (mut is_outside_frame, mut realigns_frame) = (vec![false; body.steps.len()], false);
        while let Some(start) = pending.pop_first() {
            let Some(mut state) = blocks[&start].clone() else { continue };
            for (index, step) in body.steps.iter().enumerate().skip(start) {
                let frame_pointer = state.scalar(33);
                is_outside_frame[index] = frame_pointer == Some(Value::entry(33));
                realigns_frame |=
                    frame_pointer.is_some_and(|value| value.base == Base::AlignedFrame);
                state.apply(step);
                let (target, falls_through) = match step.flow {
                    Flow::Next | Flow::Call(_) => (None, true),
                    Flow::Branch(target) => (body.index_of(target), true),
                    Flow::Jump(target) => (body.index_of(target), false),
                    Flow::Indirect | Flow::End => (None, false),
                };
                let next_block = Some(index + 1).filter(|next| blocks.contains_key(next));
                for successor in target.into_iter().chain(next_block.filter(|_| falls_through)) {
                    let known = blocks.entry(successor).or_default();
                    let merged =
                        Some(known.as_ref().map_or_else(|| state.clone(), |k| k.meet(&state)));
                    if merged != *known {
                        *known = merged;
                        pending.insert(successor);
                    }
                }
                if next_block.is_some() || !falls_through {
                    break;
                }
            }
        }
        Self { blocks, is_outside_frame, realigns_frame }
    }

    pub fn rules_at(&self, body: &Body, index: usize) -> Option<Deduced> {
        let (&start, state) = self.blocks.range(..=index).next_back()?;
        let mut state = state.clone()?;
        body.steps[start..index].iter().for_each(|step| state.apply(step));
        Some(Deduced(state))
    }
}

/// Where a function keeps its caller's registers, at one of its instructions.
pub struct CallerRules {
    pub(super) recorded: Option<Recorded>,
    pub(super) deduced: Option<Deduced>,
}

impl CallerRules {
    pub fn return_address(&self, callee: &dyn FrameState) -> Option<u64> {
        let recorded = self.recorded.as_ref().and_then(|rules| rules.return_address(callee));
        recorded.or_else(|| self.deduced.as_ref()?.return_address(callee))
    }

    /// A register as the caller had it, unless the callee has overwritten it without saving it.
    pub fn dword(
        &self,
        callee: &dyn FrameState,
        register: WaveRegister,
        lane: usize,
    ) -> Option<u32> {
        let recorded = || self.recorded.as_ref()?.dword(callee, register, lane);
        match (&self.deduced, register) {
            (Some(deduced), WaveRegister::Scalar(_)) => {
                recorded().or_else(|| deduced.dword(callee, register, lane))
            }
            // The record claims a whole register where only its inactive lanes were saved.
            (Some(deduced), _) => deduced.dword(callee, register, lane),
            (None, WaveRegister::Scalar(32 | sreg::EXEC..)) => recorded(),
            (None, _) if self.recorded.as_ref()?.has_rule(register) => recorded(),
            (None, _) => callee.dword(register, lane),
        }
    }
}

/// The same, as the instructions show it.
pub(super) struct Deduced(State);

impl Deduced {
    fn return_address(&self, callee: &dyn FrameState) -> Option<u64> {
        let [low, high] = [30, 31].map(|n| self.entry_value(callee, Base::Entry(n)));
        Some(u64::from(high?) << 32 | u64::from(low?))
    }

    pub fn dword(
        &self,
        callee: &dyn FrameState,
        register: WaveRegister,
        lane: usize,
    ) -> Option<u32> {
        if let WaveRegister::Scalar(number) = register {
            return self.entry_value(callee, Base::Entry(number));
        }
        let holder = Holder::Register(register);
        let Some(own) = self.0.vectors.get(&holder) else { return callee.dword(register, lane) };
        let copies = std::iter::once((&holder, own)).chain(&self.0.vectors);
        copies.filter(|(_, content)| content.holds_lane_of(register, lane)).find_map(
            |(at, content)| {
                let copy = self.read(callee, *at, lane)?;
                if !content.only_entry_lanes || callee.is_active(lane) {
                    return Some(copy);
                }
                // A lane that was inactive at entry was neither saved nor changed.
                let current = callee.dword(register, lane)?;
                match self.entry_value(callee, Base::Entry(sreg::EXEC + (lane / 32) as u8)) {
                    Some(exec) => Some(if exec >> (lane % 32) & 1 != 0 { copy } else { current }),
                    None => (copy == current).then_some(copy),
                }
            },
        )
    }

    fn entry_value(&self, callee: &dyn FrameState, base: Base) -> Option<u32> {
        self.in_scalars(callee, base).or_else(|| {
            self.0.vectors.iter().find_map(|(holder, content)| {
                let in_lane = content.lanes.iter().find(|(_, value)| value.base == base);
                let (lane, value) = match in_lane {
                    Some((lane, value)) => (usize::from(*lane), *value),
                    None => {
                        let value = content.broadcast.filter(|value| value.base == base)?;
                        ((0..MAX_LANES).find(|lane| callee.is_active(*lane))?, value)
                    }
                };
                Some(self.read(callee, *holder, lane)?.wrapping_sub(value.offset))
            })
        })
    }

    fn in_scalars(&self, callee: &dyn FrameState, base: Base) -> Option<u32> {
        // The stack and frame pointers first, as they survive calls.
        (32..128).chain(0..32).find_map(|number| {
            let Value { offset, .. } = self.0.scalar(number).filter(|value| value.base == base)?;
            Some(callee.dword(WaveRegister::Scalar(number), 0)?.wrapping_sub(offset))
        })
    }

    fn read(&self, callee: &dyn FrameState, holder: Holder, lane: usize) -> Option<u32> {
        match holder {
            Holder::Register(register) => callee.dword(register, lane),
            Holder::Stack { base, offset } => {
                let frame = self.in_scalars(callee, base)? / self.0.stack_scale;
                callee.private_dword(frame.wrapping_add(offset), lane)
            }
        }
    }
}
