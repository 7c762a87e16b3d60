//! Reads one lane's value and turns it into plain data.

mod containers;
mod extended;
mod history;
mod number;
mod snapshot;
mod walk;

use wavebreak_symbols::location::{AddressSpace, Unavailable};
use wavebreak_symbols::types::{Encoding, Record, Type, TypeKind};

pub(crate) use self::extended::Extended;
pub(crate) use self::history::History;
pub(crate) use self::snapshot::Snapshot;
use self::walk::Walk;
use crate::architecture::spell_address;
use crate::data::{Format, Value};
use crate::expression::{Bound, Evaluation, ExpressionError};
use crate::frame::Frame;
use crate::images::Images;

/// The most elements or characters that one value shows unless the user says otherwise, as in gdb.
pub(crate) const DEFAULT_MAX_ELEMENTS: usize = 200;
const MAX_DEPTH: usize = 20;

/// Looks at values through the eyes of one lane.
#[derive(Clone, Copy)]
pub(crate) struct Viewer<'a> {
    pub frame: Option<&'a Frame<'a>>,
    pub lane: usize,
    pub images: &'a Images,
    pub format: Format,
    pub max_elements: usize,
}

impl<'a> Viewer<'a> {
    fn evaluation(&self) -> Evaluation<'a> {
        Evaluation::new(self.frame, 1 << self.lane)
    }

    /// Evaluates an expression and copies its value. Parts of it may be unavailable.
    pub fn capture(&self, bound: &Bound) -> Result<Snapshot, ExpressionError> {
        let mut evaluation = self.evaluation();
        let location = evaluation.locate(bound);
        Snapshot::take(self, self.type_of(bound), evaluation.checked(location)?)
    }

    /// With the length that a variable-length array has now.
    pub fn type_of(&self, bound: &Bound) -> Type {
        match (bound.ty.kind(), bound.length().and_then(|count| self.number(count).ok())) {
            (TypeKind::Array(array), Some(count)) if array.element.size().is_some() => {
                array.element.array(count)
            }
            _ => bound.ty.clone(),
        }
    }

    /// The value of an integer or pointer.
    pub fn number(&self, bound: &Bound) -> Result<u64, ExpressionError> {
        let mut evaluation = self.evaluation();
        let value = evaluation.value(bound).get(self.lane);
        evaluation.checked(value)
    }

    pub fn show(&self, snapshot: &Snapshot) -> Value {
        let flags = snapshot.register.filter(|_| self.format == Format::Natural);
        match flags.and_then(|register| register.spell_flags(snapshot.number()?)) {
            Some(flags) => Value::Scalar(flags),
            None => Walk::new(self).value(snapshot, &snapshot.ty, 0, MAX_DEPTH),
        }
    }

    /// A failure becomes the value, so that other variables still show.
    pub fn variable(&self, bound: &Bound) -> Value {
        Walk::new(self).bound(bound, MAX_DEPTH)
    }

    /// For a list of arguments, which leaves out arrays and structures.
    pub fn brief(&self, bound: &Bound) -> Value {
        Walk::new(self).bound(bound, 0)
    }

    fn symbol_at(&self, address: u64) -> Option<String> {
        let code = self.images.at(self.frame?.thread.process(), address)?;
        let in_file = address.wrapping_sub(code.load_bias);
        let symbol = code.image.module.symbol_at(in_file)?;
        // The compiler's own names for constants say nothing.
        let mut name = Some(symbol.demangled()).filter(|name| !name.contains('.'))?;
        if let Some(class) = name.strip_prefix("{vtable(").and_then(|rest| rest.strip_suffix(")}"))
        {
            name = format!("vtable for {class}");
        }
        Some(match in_file - symbol.range.start {
            0 => name,
            offset => format!("{name}+{offset}"),
        })
    }

    /// Finds it in the image that defines its class.
    fn static_member(&self, class: &Record, qualified_name: &str) -> Option<Bound> {
        let mut loaded =
            self.frame.and_then(|frame| frame.code).into_iter().chain(self.images.all_loaded());
        let loaded = loaded.find(|loaded| class.is_from(&loaded.image.module))?;
        Some(Bound::global(loaded, &loaded.image.module.global(qualified_name, None)?))
    }

    /// Without a length, the text ends at a zero.
    fn text_at(&self, space: AddressSpace, address: u64, length: Option<u64>) -> Value {
        let thread = self.frame.map(|frame| frame.thread);
        let limit = (self.max_elements as u64).min(snapshot::MAX_BYTES);
        let mut bytes = Vec::new();
        for at in (0..=limit).map(|offset| address.wrapping_add(offset)) {
            let mut byte = [0];
            if length == Some(bytes.len() as u64) {
                return Value::Text { bytes, is_cut: false };
            }
            match thread.is_some_and(|thread| thread.read(space, at, self.lane, &mut byte)) {
                true if byte == [0] && length.is_none() => {
                    return Value::Text { bytes, is_cut: false };
                }
                true => bytes.extend(byte),
                false if bytes.is_empty() => {
                    return unavailable(&Unavailable::Unreadable(spell_address(thread, space, at)));
                }
                false => break,
            }
        }
        bytes.truncate(limit as usize);
        Value::Text { bytes, is_cut: true }
    }
}

fn unavailable(reason: &Unavailable) -> Value {
    Value::Unavailable(reason.to_string())
}

pub(crate) fn failure(error: ExpressionError) -> Value {
    match error {
        ExpressionError::Unavailable(reason) => unavailable(&reason),
        other => Value::Unavailable(format!("error: {other}")),
    }
}

fn is_character(ty: &Type) -> bool {
    matches!(ty.encoding(), Some(Encoding::SignedChar | Encoding::UnsignedChar))
        && ty.size() == Some(1)
}
