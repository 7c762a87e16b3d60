//! Reads one lane's value and turns it into plain data.

mod number;
mod snapshot;

use wavebreak_symbols::lanes::PerLane;
use wavebreak_symbols::location::{AddressSpace, Location, Unavailable};
use wavebreak_symbols::types::{Array, Encoding, Pointer, PointerKind, Record, Type, TypeKind};

pub(crate) use self::snapshot::Snapshot;
use crate::architecture::spell_address;
use crate::data::{Format, Named, Value};
use crate::expression::{Bound, Evaluation, ExpressionError};
use crate::frame::Frame;
use crate::images::Images;

/// The most elements or characters that one value shows, as in gdb.
const MAX_ELEMENTS: usize = 200;
/// The most members and elements together, which bounds even a type that holds itself.
const MAX_PARTS: usize = 10_000;
const MAX_DEPTH: usize = 20;
/// An element that repeats more often is shown once, with a count.
const MAX_REPEATS: u64 = 9;

/// Looks at values through the eyes of one lane.
#[derive(Clone, Copy)]
pub(crate) struct Viewer<'a> {
    pub frame: Option<&'a Frame<'a>>,
    pub lane: usize,
    pub images: &'a Images,
    pub format: Format,
}

impl<'a> Viewer<'a> {
    fn evaluation(&self) -> Evaluation<'a> {
        Evaluation::new(self.frame, 1 << self.lane)
    }

    /// Evaluates an expression and copies its value. Parts of it may be unavailable.
    pub fn capture(&self, bound: &Bound) -> Result<Snapshot, ExpressionError> {
        let mut evaluation = self.evaluation();
        let location = evaluation.locate(bound);
        Snapshot::take(self, bound.ty.clone(), evaluation.checked(location)?)
    }

    pub fn show(&self, snapshot: &Snapshot) -> Value {
        self.show_within(snapshot, MAX_DEPTH)
    }

    /// A failure becomes the value, so that other variables still show.
    pub fn variable(&self, bound: &Bound) -> Value {
        self.capture(bound).map_or_else(failure, |snapshot| self.show(&snapshot))
    }

    /// For a list of arguments, which leaves out arrays and structures.
    pub fn brief(&self, bound: &Bound) -> Value {
        self.capture(bound).map_or_else(failure, |snapshot| self.show_within(&snapshot, 0))
    }

    fn show_within(&self, snapshot: &Snapshot, depth: usize) -> Value {
        let mut walk = Walk { viewer: self, elements: MAX_ELEMENTS, parts: MAX_PARTS };
        walk.value(snapshot, &snapshot.ty, 0, depth)
    }

    fn symbol_at(&self, address: u64) -> Option<String> {
        let code = self.images.at(self.frame?.thread.process(), address)?;
        let in_file = address.wrapping_sub(code.load_bias);
        let symbol = code.image.module.symbol_at(in_file)?;
        // The compiler's own names for constants say nothing.
        let name = Some(symbol.demangled()).filter(|name| !name.contains('.'))?;
        Some(match in_file - symbol.range.start {
            0 => name,
            offset => format!("{name}+{offset}"),
        })
    }

    fn string_at(&self, space: AddressSpace, address: u64) -> Value {
        let thread = self.frame.map(|frame| frame.thread);
        let mut bytes = Vec::new();
        for at in (0..MAX_ELEMENTS as u64).map(|offset| address.wrapping_add(offset)) {
            let mut byte = [0];
            match thread.is_some_and(|thread| thread.read(space, at, self.lane, &mut byte)) {
                true if byte == [0] => return Value::Text { bytes, is_cut: false },
                true => bytes.extend(byte),
                false if bytes.is_empty() => {
                    return unavailable(&Unavailable::Unreadable(spell_address(thread, space, at)));
                }
                false => break,
            }
        }
        Value::Text { bytes, is_cut: true }
    }
}

fn unavailable(reason: &Unavailable) -> Value {
    Value::Unavailable(reason.to_string())
}

fn failure(error: ExpressionError) -> Value {
    match error {
        ExpressionError::Unavailable(reason) => unavailable(&reason),
        other => Value::Unavailable(format!("error: {other}")),
    }
}

fn is_character(ty: &Type) -> bool {
    matches!(ty.encoding(), Some(Encoding::SignedChar | Encoding::UnsignedChar))
        && ty.size() == Some(1)
}

/// One pass over a value, with what is left of its allowances.
struct Walk<'a> {
    viewer: &'a Viewer<'a>,
    elements: usize,
    parts: usize,
}

impl Walk<'_> {
    fn value(&mut self, from: &Snapshot, ty: &Type, offset: u64, depth: usize) -> Value {
        let size = ty.size().unwrap_or(0);
        if let Some(reason) = from.wholly_missing(offset, size) {
            return unavailable(reason);
        }
        if self.parts == 0 || !from.reaches(offset) {
            return Value::Elided;
        }
        self.parts -= 1;
        match ty.kind() {
            TypeKind::Void => Value::Scalar("void".into()),
            TypeKind::Function { .. } => match from.address() {
                Some(address) => self.address(AddressSpace::DEFAULT, address, None),
                None => Value::Elided,
            },
            TypeKind::Array(_) | TypeKind::Record(_) if depth == 0 => Value::Elided,
            TypeKind::Array(array) => self.array(from, array, offset, depth - 1),
            TypeKind::Record(record) => self.record(from, record, offset, depth - 1),
            kind => match (from.integer(offset, size), kind) {
                (Err(reason), _) => unavailable(&reason),
                (Ok(bits), TypeKind::Pointer(pointer)) => self.pointer(pointer, bits as u64, depth),
                (Ok(bits), _) => number::show(ty, bits, self.viewer.format),
            },
        }
    }

    fn address(&self, space: AddressSpace, address: u64, text: Option<Value>) -> Value {
        Value::Pointer {
            address: spell_address(self.viewer.frame.map(|frame| frame.thread), space, address),
            symbol: self.viewer.symbol_at(address),
            text: text.map(Box::new),
        }
    }

    fn pointer(&mut self, pointer: &Pointer, address: u64, depth: usize) -> Value {
        let (viewer, space) = (self.viewer, pointer.space);
        if pointer.kind != PointerKind::Pointer {
            let location = Location::Memory { space, address: PerLane::Uniform(address) };
            let target = match Snapshot::take(viewer, pointer.target.clone(), location) {
                Ok(target) => self.value(&target, &pointer.target, 0, depth),
                Err(error) => failure(error),
            };
            let address = spell_address(viewer.frame.map(|frame| frame.thread), space, address);
            return Value::Reference { address, target: target.into() };
        }
        if viewer.format != Format::Natural {
            return number::formatted(address.into(), pointer.size, viewer.format);
        }
        let is_null = address == 0 && space == AddressSpace::DEFAULT;
        let text =
            (is_character(&pointer.target) && !is_null).then(|| viewer.string_at(space, address));
        self.address(space, address, text)
    }

    fn array(&mut self, from: &Snapshot, array: &Array, offset: u64, depth: usize) -> Value {
        let (count, stride) = (array.count.unwrap_or(0), array.element.size().unwrap_or(0));
        let is_text = is_character(&array.element)
            && !array.is_vector
            && self.viewer.format == Format::Natural;
        if let (true, Ok(bytes)) = (is_text, from.bytes(offset, count)) {
            // As in gdb, only the last of the zeros at the end is left out.
            let bytes = bytes.strip_suffix(&[0]).unwrap_or(bytes);
            let shown = &bytes[..bytes.len().min(MAX_ELEMENTS)];
            return Value::Text { bytes: shown.to_vec(), is_cut: shown.len() < bytes.len() };
        }
        let start = |index: u64| offset.saturating_add(index.saturating_mul(stride));
        let (mut runs, mut index) = (Vec::new(), 0);
        while index < count && self.elements > 0 && self.parts > 0 && from.reaches(start(index)) {
            let this = from.bytes(start(index), stride).ok().filter(|_| stride > 0);
            let equal = (index..count)
                .take_while(|&n| this.is_some() && from.bytes(start(n), stride).ok() == this);
            let repeats = Some(equal.count() as u64).filter(|n| *n > MAX_REPEATS).unwrap_or(1);
            let before = self.elements;
            runs.push((self.value(from, &array.element, start(index), depth), repeats));
            let cost = if repeats > 1 { MAX_REPEATS as usize + 1 } else { 1 };
            self.elements = self.elements.min(before.saturating_sub(cost));
            index += repeats;
        }
        Value::Array { runs, is_cut: index < count }
    }

    fn record(&mut self, from: &Snapshot, record: &Record, offset: u64, depth: usize) -> Value {
        if record.size.is_none() {
            return Value::Unavailable("incomplete type".into());
        }
        let (mut bases, mut members) = (Vec::new(), Vec::new());
        for member in record.members().iter() {
            let value = match (member.bit_offset, member.bit_size) {
                (Some(bits), None) => {
                    self.value(from, &member.ty, offset.saturating_add(bits / 8), depth)
                }
                _ => {
                    let whole = Bound::fixed(member.ty.clone(), from.location().advance(offset));
                    self.viewer.brief(&whole.field(member))
                }
            };
            match member.is_base {
                true => bases.push(Named { name: member.ty.to_string(), value }),
                false => {
                    members.push(Named { name: member.name.clone().unwrap_or_default(), value })
                }
            }
        }
        Value::Record { bases, members }
    }
}
