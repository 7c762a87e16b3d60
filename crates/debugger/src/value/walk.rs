//! One pass over a value, within limits that bound even a type or a container that holds itself.

use wavebreak_symbols::lanes::PerLane;
use wavebreak_symbols::location::{AddressSpace, Location};
use wavebreak_symbols::types::{
    Array, Member, Pointer, PointerKind, Record, StaticMember, Type, TypeKind,
};

use super::{Snapshot, Viewer, failure, is_character, number, unavailable};
use crate::architecture::spell_address;
use crate::data::{Format, Named, Value};
use crate::expression::library::Class;
use crate::expression::{Bound, NULL_IN_APERTURE, hip_vector};

/// The most members and elements together.
const MAX_PARTS: usize = 100_000;
/// An element that repeats more often is shown once, with a count.
const MAX_REPEATS: u64 = 9;

pub(super) struct Walk<'a> {
    pub viewer: &'a Viewer<'a>,
    /// What is left of the allowances.
    pub elements: usize,
    parts: usize,
    /// The classes whose static members are being shown, one of which may be of the class itself.
    in_statics_of: Vec<String>,
}

impl<'a> Walk<'a> {
    pub fn new(viewer: &'a Viewer<'a>) -> Self {
        Self { viewer, elements: viewer.max_elements, parts: MAX_PARTS, in_statics_of: Vec::new() }
    }

    pub fn has_room(&self) -> bool {
        self.elements > 0 && self.parts > 0
    }

    /// An element costs what its own elements did, but at least `cost`.
    pub fn spend(&mut self, before: usize, cost: usize) {
        self.elements = self.elements.min(before.saturating_sub(cost));
        self.parts = self.parts.saturating_sub(1);
    }

    pub fn bound(&mut self, bound: &Bound, depth: usize) -> Value {
        match self.viewer.capture(bound) {
            Ok(snapshot) => self.value(&snapshot, &snapshot.ty, 0, depth),
            Err(error) => failure(error),
        }
    }

    pub fn value(&mut self, from: &Snapshot, ty: &Type, offset: u64, depth: usize) -> Value {
        let size = ty.size().unwrap_or(0);
        if let Some(reason) = from.wholly_missing(offset, size) {
            return unavailable(reason);
        }
        if self.parts == 0 || !from.reaches(offset) {
            return Value::Elided;
        }
        self.parts -= 1;
        let is_number = ty.encoding().is_some() && self.viewer.format != Format::Raw;
        match ty.kind() {
            TypeKind::Void => Value::Scalar("void".into()),
            TypeKind::Function { .. } | TypeKind::Array(Array { count: None, .. }) => {
                from.place().map_or(Value::Elided, |(space, address)| {
                    self.address(space, address.wrapping_add(offset), None)
                })
            }
            TypeKind::Array(_) if depth == 0 => Value::Elided,
            TypeKind::Array(array) => self.array(from, array, offset, depth - 1),
            TypeKind::Record(record) if !is_number => self.class(from, ty, record, offset, depth),
            kind => match (from.bits(offset, size), kind) {
                (Err(reason), _) => unavailable(&reason),
                (Ok(bits), TypeKind::Pointer(pointer)) => self.pointer(pointer, bits as u64, depth),
                (Ok(bits), _) if self.viewer.format == Format::Address => {
                    self.symbolic(bits as u64)
                }
                (Ok(bits), _) => number::show(ty, bits, self.viewer.format),
            },
        }
    }

    fn spell(&self, space: AddressSpace, address: u64) -> String {
        spell_address(self.viewer.frame.map(|frame| frame.thread), space, address)
    }

    fn symbolic(&self, address: u64) -> Value {
        let symbol =
            self.viewer.symbol_at(address).map_or(String::new(), |name| format!(" <{name}>"));
        Value::Scalar(self.spell(AddressSpace::DEFAULT, address) + &symbol)
    }

    fn address(&self, space: AddressSpace, address: u64, text: Option<Value>) -> Value {
        Value::Pointer {
            address: self.spell(space, address),
            symbol: self.viewer.symbol_at(address).filter(|_| space == AddressSpace::DEFAULT),
            text: text.map(Box::new),
        }
    }

    fn pointer(&mut self, pointer: &Pointer, address: u64, depth: usize) -> Value {
        let (viewer, space) = (self.viewer, pointer.space);
        if pointer.kind != PointerKind::Pointer {
            let location = Location::Memory { space, address: PerLane::Uniform(address) };
            let target = self.bound(&Bound::fixed(pointer.target.clone(), location), depth);
            if Class::of(&pointer.target).is_some()
                && matches!(target, Value::Container { .. } | Value::Text { .. })
            {
                return target;
            }
            return Value::Reference { address: self.spell(space, address), target: target.into() };
        }
        match viewer.format {
            Format::Address if space == AddressSpace::DEFAULT => self.symbolic(address),
            Format::Address => Value::Scalar(self.spell(space, address)),
            format if format.is_numeric() => {
                number::formatted(address.into(), pointer.size, format)
            }
            _ => {
                let null = if space == AddressSpace::DEFAULT { 0 } else { NULL_IN_APERTURE };
                let is_text = is_character(&pointer.target) && address != null;
                self.address(space, address, is_text.then(|| viewer.text_at(space, address, None)))
            }
        }
    }

    fn array(&mut self, from: &Snapshot, array: &Array, offset: u64, depth: usize) -> Value {
        let (count, stride) = (array.count.unwrap_or(0), array.element.size().unwrap_or(0));
        let is_text =
            is_character(&array.element) && !array.is_vector && !self.viewer.format.is_numeric();
        let readable = count.min(from.length().saturating_sub(offset));
        if let (true, Ok(bytes)) = (is_text, from.bytes(offset, readable)) {
            // As in gdb, only the last of the zeros at the end is left out.
            let bytes = bytes.strip_suffix(&[0]).unwrap_or(bytes);
            let shown = &bytes[..characters_shown(bytes, self.viewer.max_elements)];
            let is_cut = shown.len() < bytes.len() || readable < count;
            return Value::Text { bytes: shown.to_vec(), is_cut };
        }
        let start = |index: u64| offset.saturating_add(index.saturating_mul(stride));
        let (mut runs, mut index) = (Vec::new(), 0);
        while index < count && self.has_room() && from.reaches(start(index)) {
            let this = from.bytes(start(index), stride).ok().filter(|_| stride > 0);
            let equal = (index..count)
                .take_while(|&n| this.is_some() && from.bytes(start(n), stride).ok() == this);
            let repeats = Some(equal.count() as u64).filter(|n| *n > MAX_REPEATS).unwrap_or(1);
            let before = self.elements;
            runs.push((self.value(from, &array.element, start(index), depth), repeats));
            self.spend(before, if repeats > 1 { MAX_REPEATS as usize + 1 } else { 1 });
            index += repeats;
        }
        Value::Array { runs, is_cut: index < count }
    }

    fn class(
        &mut self,
        from: &Snapshot,
        ty: &Type,
        record: &Record,
        at: u64,
        depth: usize,
    ) -> Value {
        if record.size.is_none() {
            return Value::Unavailable("incomplete type".into());
        }
        let is_raw = self.viewer.format == Format::Raw;
        let object = || from.as_bound().part(ty.clone(), at);
        if !is_raw && let Some(shown) = self.container(&object(), depth) {
            return shown;
        }
        let Some(depth) = depth.checked_sub(1) else { return Value::Elided };
        let Some((element, count)) = hip_vector(ty).filter(|_| !is_raw) else {
            return self.record(from, record, at, depth, &mut Vec::new());
        };
        let component = |(index, name): (u64, &str)| {
            let offset = at.wrapping_add(index.wrapping_mul(element.size().unwrap_or(0)));
            Named { name: name.into(), value: self.value(from, &element, offset, depth) }
        };
        let members = (0..count).zip(["x", "y", "z", "w"]).map(component).collect();
        Value::Record { bases: Vec::new(), members }
    }

    /// `shared` names the virtual bases that the object has shown so far, as each is shown once.
    fn record(
        &mut self,
        from: &Snapshot,
        record: &Record,
        offset: u64,
        depth: usize,
        shared: &mut Vec<String>,
    ) -> Value {
        let (mut bases, mut members) = (Vec::new(), Vec::new());
        for member in record.members().iter() {
            if member.is_base {
                let name = member.ty.to_string();
                if member.bit_offset.is_none() {
                    if shared.contains(&name) {
                        continue;
                    }
                    shared.push(name.clone());
                }
                bases.push(Named { name, value: self.base(from, member, offset, depth, shared) });
                continue;
            }
            let value = match (member.bit_offset, member.bit_size) {
                (Some(bits), None) => {
                    self.value(from, &member.ty, offset.saturating_add(bits / 8), depth)
                }
                _ => self.bound(&from.as_bound().part(member.ty.clone(), offset).field(member), 0),
            };
            members.push(Named { name: member.name.clone().unwrap_or_default(), value });
        }
        for (position, member) in self.statics(record, depth).into_iter().rev() {
            members.insert(position.min(members.len()), member);
        }
        Value::Record { bases, members }
    }

    fn base(
        &mut self,
        from: &Snapshot,
        base: &Member,
        offset: u64,
        depth: usize,
        shared: &mut Vec<String>,
    ) -> Value {
        let is_ordinary = Class::of(&base.ty).is_none();
        let record = base.ty.as_record().filter(|found| found.size.is_some() && is_ordinary);
        let record = record.filter(|_| depth > 0 && self.parts > 0);
        self.parts = self.parts.saturating_sub(1);
        let Some(bits) = base.bit_offset else {
            // It may lie outside the part of the object that was copied.
            let whole = from.in_memory().unwrap_or_else(|| from.as_bound());
            return match (
                self.viewer.capture(&whole.part(base.ty.clone(), offset).field(base)),
                record,
            ) {
                (Ok(own), Some(record)) => self.record(&own, record, 0, depth - 1, shared),
                (Ok(own), None) => self.value(&own, &base.ty, 0, depth),
                (Err(error), _) => failure(error),
            };
        };
        let offset = offset.saturating_add(bits / 8);
        match record {
            Some(record) => self.record(from, record, offset, depth - 1, shared),
            None => self.value(from, &base.ty, offset, depth),
        }
    }

    /// Each with its position among the data members.
    fn statics(&mut self, record: &Record, depth: usize) -> Vec<(usize, Named)> {
        let declarations = record.declarations();
        let Some(class) = record.name.as_ref().filter(|_| !declarations.statics.is_empty()) else {
            return Vec::new();
        };
        let is_repeat = self.in_statics_of.contains(class);
        self.in_statics_of.push(class.clone());
        let show = |member: &StaticMember| {
            let value =
                match self.viewer.static_member(record, &format!("::{class}::{}", member.name)) {
                    _ if is_repeat && member.ty.as_record().is_some() => {
                        Value::Unavailable("same as static member of an already seen type".into())
                    }
                    Some(bound) => self.bound(&bound, depth),
                    None => Value::Unavailable("optimized out".into()),
                };
            (member.position, Named { name: format!("static {}", member.name), value })
        };
        let shown = declarations.statics.iter().map(show).collect();
        self.in_statics_of.pop();
        shown
    }
}

/// How many bytes of a text fit in the limit. A long run is shown by a count, and costs little.
fn characters_shown(bytes: &[u8], limit: usize) -> usize {
    let (mut shown, mut left) = (0, limit);
    for run in bytes.chunk_by(u8::eq) {
        let is_folded = run.len() as u64 > MAX_REPEATS && left > 0;
        shown += if is_folded { run.len() } else { run.len().min(left) };
        left = left.saturating_sub(run.len().min(MAX_REPEATS as usize + 1));
    }
    shown
}
