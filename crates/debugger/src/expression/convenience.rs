//! The names with a `$` that the debugger itself provides: registers, positions and functions.

use wavebreak_symbols::lanes::{MAX_LANES, PerLane, lanes_of};
use wavebreak_symbols::location::{Location, Piece, Unavailable};
use wavebreak_symbols::types::TypeKind;

use super::bound::{Node, weight_of};
use super::library::{self, Class};
use super::operators::decay;
use super::{Binder, Bound, Evaluation, ExpressionError, Result, Scalar, primitive};
use crate::frame::Frame;
use crate::registers::RegisterInfo;

/// Longer strings are not compared.
const MAX_TEXT: usize = 1 << 16;

type OfTexts = fn(&[Vec<u8>]) -> u64;

impl Binder<'_> {
    /// `name` is without its `$`.
    pub(super) fn provided(&self, name: &str) -> Option<Bound> {
        if name == "_lane" {
            let lane = |_: &Frame| Some(PerLane::from_fn(|lane| lane as u64));
            return Some(Bound::computed(primitive::int(), lane));
        }
        let of_place = || Some(self.place.as_ref()?.image.architecture.registers());
        let registers = self.environment.registers().or_else(of_place);
        let register = registers.into_iter().flatten().find(|register| register.name == name);
        register
            .map(|register| Bound::new(register.ty.clone(), Node::Register(register)))
            .or_else(|| self.environment.position(name))
    }
}

pub(super) fn register_location(info: &RegisterInfo) -> Location {
    let size = info.part_size() as u64;
    let piece = |(lane, register)| Piece {
        size,
        location: Location::RegisterLane { register, lane, offset: 0 },
    };
    Location::Pieces(info.cells().map(piece).collect())
}

/// gdb's `$_streq` and `$_strlen`, which need no call and so work in conditions and on the GPU.
pub(super) fn function(name: &str, arguments: &[Bound]) -> Result<Bound> {
    let as_text = |argument: &Bound| match Class::of(&argument.ty) {
        Some(Class::String) => library::data(argument).ok_or(ExpressionError::NotText),
        _ if decay(argument.clone()).is_pointer() => Ok(argument.clone()),
        _ => Err(ExpressionError::NotText),
    };
    let texts: Vec<_> = arguments.iter().map(as_text).collect::<Result<_>>()?;
    let (ty, result): (_, OfTexts) = match (name, texts.len()) {
        ("$_streq", 2) => (primitive::boolean(), |texts| (texts[0] == texts[1]).into()),
        ("$_strlen", 1) => (primitive::int(), |texts| texts[0].len() as u64),
        ("$_streq" | "$_strlen", _) => return Err(ExpressionError::ArgumentCount(name.into())),
        _ => return Err(ExpressionError::NoSymbol(name.into())),
    };
    let weight = weight_of(&texts) * MAX_LANES;
    let found = Bound::found(ty, move |evaluation| {
        let mut results = [0; MAX_LANES];
        for lane in lanes_of(evaluation.known) {
            evaluation.only_in(1 << lane, |evaluation| {
                let texts: Vec<_> = texts.iter().map(|text| evaluation.text(text, lane)).collect();
                results[lane] = result(&texts);
            });
        }
        Location::Value(PerLane::Varying(results.into()))
    });
    Ok(Bound { weight, ..found })
}

impl Evaluation<'_> {
    fn text(&mut self, text: &Bound, lane: usize) -> Vec<u8> {
        let (start, room) = match (text.scalar, text.ty.kind()) {
            (Some(Scalar::Pointer { space, .. }), _) => {
                (Location::Memory { space, address: self.value(text) }, None)
            }
            (_, TypeKind::Array(array)) => (self.locate(text), array.count),
            _ => return Vec::new(),
        };
        let mut bytes = Vec::new();
        while self.known != 0 && room != Some(bytes.len() as u64) {
            match self.load(start.clone().advance(bytes.len() as u64), 1).get(lane) as u8 {
                0 => break,
                byte => bytes.push(byte),
            }
            if bytes.len() == MAX_TEXT {
                self.fail_all(Unavailable::InDoubt("it is too large"));
            }
        }
        bytes
    }
}
