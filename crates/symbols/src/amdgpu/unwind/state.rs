//! What registers and stack slots hold, in terms of the registers at the function's entry.

use std::collections::BTreeMap;

use crate::amdgpu::WaveRegister;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Base {
    Zero,
    /// What this scalar register held at entry.
    Entry(u8),
    /// The stack pointer at entry, rounded up for over-aligned variables.
    AlignedFrame,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Value {
    pub base: Base,
    pub offset: u32,
}

impl Value {
    pub fn entry(register: u8) -> Self {
        Self { base: Base::Entry(register), offset: 0 }
    }

    pub fn constant(offset: u32) -> Self {
        Self { base: Base::Zero, offset }
    }
}

/// A place with a dword for each lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Holder {
    Register(WaveRegister),
    /// The offset counts bytes of one lane.
    Stack {
        base: Base,
        offset: u32,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Content {
    /// The register whose entry value this is, but for the overwritten lanes.
    pub copy_of: Option<WaveRegister>,
    pub overwritten: u64,
    /// Set if the copy was made only for the lanes that were active at entry.
    pub only_entry_lanes: bool,
    /// The scalars that are kept in single lanes.
    pub lanes: BTreeMap<u8, Value>,
    /// The scalar that is kept in every lane that was active at entry.
    pub broadcast: Option<Value>,
}

impl Content {
    /// What a place holds if nothing has written it.
    fn initial(holder: Holder) -> Self {
        match holder {
            Holder::Register(register) => Self { copy_of: Some(register), ..Self::default() },
            Holder::Stack { .. } => Self::default(),
        }
    }

    pub fn holds_lane_of(&self, register: WaveRegister, lane: usize) -> bool {
        self.copy_of == Some(register) && self.overwritten >> lane & 1 == 0
    }

    fn meet(mut self, other: &Self) -> Self {
        self.lanes.retain(|lane, value| other.lanes.get(lane) == Some(value));
        self.broadcast.take_if(|value| other.broadcast != Some(*value));
        if self.copy_of != other.copy_of {
            return Self { lanes: self.lanes, broadcast: self.broadcast, ..Self::default() };
        }
        self.overwritten |= other.overwritten;
        self.only_entry_lanes |= other.only_entry_lanes;
        self
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct State {
    pub scalars: [Option<Value>; 128],
    /// The places that differ from their initial content.
    pub vectors: BTreeMap<Holder, Content>,
    pub stack_scale: u32,
}

impl State {
    pub fn at_entry(stack_scale: u32) -> Self {
        let scalars = std::array::from_fn(|number| Some(Value::entry(number as u8)));
        Self { scalars, vectors: BTreeMap::new(), stack_scale }
    }

    pub fn scalar(&self, number: u8) -> Option<Value> {
        *self.scalars.get(usize::from(number))?
    }

    pub fn set_scalar(&mut self, number: u8, value: Option<Value>) {
        if let Some(scalar) = self.scalars.get_mut(usize::from(number)) {
            *scalar = value;
        }
    }

    pub fn content(&self, holder: Holder) -> Content {
        self.vectors.get(&holder).cloned().unwrap_or_else(|| Content::initial(holder))
    }

    pub fn set_content(&mut self, holder: Holder, content: Content) {
        if content == Content::initial(holder) {
            self.vectors.remove(&holder);
        } else {
            self.vectors.insert(holder, content);
        }
    }

    /// What holds on both of two paths.
    pub fn meet(&self, other: &Self) -> Self {
        let mut merged = self.clone();
        for (value, theirs) in merged.scalars.iter_mut().zip(other.scalars) {
            *value = value.filter(|_| *value == theirs);
        }
        for &holder in self.vectors.keys().chain(other.vectors.keys()) {
            merged.set_content(holder, self.content(holder).meet(&other.content(holder)));
        }
        merged
    }
}
