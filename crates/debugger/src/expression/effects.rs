//! Assignments and calls. An evaluation only reads, so it ends at the first effect that is still to
//! happen and hands that to its caller, who carries it out and evaluates again.

use std::sync::{Arc, OnceLock};

use wavebreak_symbols::lanes::{PerLane, extend, lanes_of};
use wavebreak_symbols::location::{AddressSpace, Location, Register};
use wavebreak_symbols::types::{Type, TypeKind};

use super::bound::{Node, weight_of};
use super::operators::{cast, decay, size_of};
use super::{Bound, Evaluation, ExpressionError, Result};
use crate::architecture::CallArgument;

/// The most bytes that one assignment or argument copies.
const MAX_COPY: u64 = 1 << 16;

/// The result of an effect, once it has happened.
pub(crate) type Outcome = Arc<OnceLock<Location>>;

#[derive(Clone)]
pub(super) enum Action {
    /// A target, its new value, and whether the result is the old one.
    Assign(Bound, Bound, bool),
    /// The same for a convenience variable, which takes the value's type.
    Set(String, Bound, Option<Bound>),
    /// The function's address, and its arguments. An array is passed by the address of a copy.
    Call(Bound, Vec<Bound>),
}

impl Action {
    pub fn weight(&self) -> usize {
        match self {
            Self::Assign(target, value, _) => target.weight + value.weight,
            Self::Set(_, value, _) => value.weight,
            Self::Call(function, arguments) => function.weight + weight_of(arguments),
        }
    }
}

pub(crate) enum Effect {
    Write { writes: Vec<Write>, result: Location },
    Set { name: String, ty: Type, bytes: Vec<u8>, result: Location },
    Call { function: u64, arguments: Vec<CallArgument>, result: Type },
}

pub(crate) enum Write {
    Memory { space: AddressSpace, address: u64, bytes: Vec<u8> },
    Register { register: Register, lane: usize, value: u64 },
}

impl Bound {
    pub(super) fn effect(ty: Type, action: Action) -> Self {
        Self::new(ty, Node::Effect(action.into(), Outcome::default()))
    }
}

pub(super) fn assignment(target: Bound, value: Bound, gives_old: bool) -> Result<Bound> {
    let ty = target.ty.clone();
    let value = match (ty.kind(), value.ty.clone().kind()) {
        (TypeKind::Array(to), TypeKind::Array(from)) => {
            let (room, count) = (to.count.unwrap_or(0), from.count.unwrap_or(0));
            let is_text = to.element.size() == Some(1) && from.element.size() == Some(1);
            if count > room || count < room && !is_text {
                return Err(ExpressionError::ElementCount(room));
            }
            match value.node {
                Node::Aggregate(parts) => {
                    let parts = parts.into_iter().map(|part| cast(decay(part), &to.element));
                    Bound::aggregate(to.element.array(count), parts.collect::<Result<_>>()?)
                }
                _ if is_text
                    || from.element.plain().to_string() == to.element.plain().to_string() =>
                {
                    value
                }
                _ => return Err(ExpressionError::InvalidCast),
            }
        }
        (TypeKind::Pointer(_), TypeKind::Array(_)) if value.is_temporary() => {
            return Err(ExpressionError::NotInMemory);
        }
        // In C a zero is a null pointer, which in some spaces is not address 0.
        (TypeKind::Pointer(_), _)
            if matches!(value.node, Node::Constant(0)) && !value.is_pointer() =>
        {
            super::operators::convert(super::names::null(), &ty)?
        }
        (TypeKind::Pointer(_), _) => super::operators::convert(cast(decay(value), &ty)?, &ty)?,
        _ => cast(value, &ty)?,
    };
    Ok(Bound::effect(ty, Action::Assign(target, value, gives_old)))
}

fn held(bytes: &[u8]) -> Location {
    Location::Bytes { bytes: bytes.into(), offset: 0 }
}

impl Evaluation<'_> {
    /// The result of an effect that has happened. For any other the evaluation ends.
    pub(super) fn outcome(&mut self, ty: &Type, action: &Action, outcome: &Outcome) -> Location {
        if let Some(result) = outcome.get() {
            return result.clone();
        }
        let prepared = self.prepare(ty, action);
        match prepared {
            _ if self.known == 0 => {}
            Ok(effect) => self.pending = Some((effect, outcome.clone())),
            Err(error) => drop(self.fail_all(error)),
        }
        self.known = 0;
        Location::Value(PerLane::Uniform(0))
    }

    fn lane(&self) -> usize {
        lanes_of(self.known).next().unwrap_or(0)
    }

    fn bytes(&mut self, bound: &Bound) -> Result<Vec<u8>> {
        let size = Some(size_of(&bound.ty)?).filter(|size| *size <= MAX_COPY);
        let mut bytes = vec![0; size.ok_or(ExpressionError::TooLarge)? as usize];
        let location = self.locate(bound);
        self.read(location, &mut bytes);
        Ok(bytes)
    }

    fn prepare(&mut self, ty: &Type, action: &Action) -> Result<Effect> {
        match action {
            Action::Assign(target, value, gives_old) => {
                let mut bytes = self.bytes(value)?;
                let old = gives_old.then(|| self.bytes(target)).transpose()?;
                bytes.resize(size_of(ty)?.min(MAX_COPY) as usize, 0);
                let mut writes = Vec::new();
                let new = self.store(target, &bytes, &mut writes)?;
                Ok(Effect::Write { writes, result: held(&old.unwrap_or(new)) })
            }
            Action::Set(name, value, old) => {
                let bytes = self.bytes(value)?;
                let result = held(&self.bytes(old.as_ref().unwrap_or(value))?);
                Ok(Effect::Set { name: name.clone(), ty: value.ty.clone(), bytes, result })
            }
            Action::Call(function, arguments) => {
                let function = self.value(function).get(self.lane());
                let copy = |argument: &Bound| {
                    let by_address =
                        matches!(argument.ty.kind(), TypeKind::Array(array) if !array.is_vector);
                    let (ty, bytes) = (argument.ty.clone(), self.bytes(argument)?);
                    Ok(CallArgument { ty, bytes, by_address })
                };
                let arguments = arguments.iter().map(copy).collect::<Result<_>>()?;
                Ok(Effect::Call { function, arguments, result: ty.clone() })
            }
        }
    }

    /// Gives the bytes that the target will then have.
    fn store(&mut self, target: &Bound, bytes: &[u8], writes: &mut Vec<Write>) -> Result<Vec<u8>> {
        let Node::BitField { bytes: holder, offset, width } = &target.node else {
            let location = self.locate(target);
            return self.store_at(location, bytes, writes).map(|()| bytes.into());
        };
        let (location, size) = (self.locate(holder), (offset + width).div_ceil(8));
        let old = self.load(location.clone(), size.into()).get(self.lane());
        let value = bytes.iter().rfold(0, |all, &byte| all << 8 | u64::from(byte));
        let mask = extend(!0, *width, false) << offset;
        let new = old & !mask | value << offset & mask;
        self.store_at(location, &new.to_le_bytes()[..size as usize], writes)?;
        Ok(extend(value, *width, target.ty.is_signed()).to_le_bytes().into())
    }

    fn store_at(&mut self, at: Location, bytes: &[u8], writes: &mut Vec<Write>) -> Result<()> {
        let (register, lane, offset) = match at {
            _ if bytes.is_empty() => return Ok(()),
            Location::Memory { space, address } => {
                let address = address.get(self.lane());
                writes.push(Write::Memory { space, address, bytes: bytes.into() });
                return Ok(());
            }
            Location::Pieces(pieces) => {
                let mut rest = bytes;
                for piece in pieces {
                    let (own, others) = rest.split_at(rest.len().min(piece.size as usize));
                    self.store_at(piece.location, own, writes)?;
                    rest = others;
                }
                return if rest.is_empty() { Ok(()) } else { Err(ExpressionError::NotAssignable) };
            }
            Location::Register { register, offset } => {
                // Fails if the register is too small.
                self.load(at, bytes.len().min(8) as u64);
                (register, self.lane(), offset)
            }
            Location::RegisterLane { register, lane, offset } => (register, lane, offset),
            Location::Unavailable(reason) => return Err(reason.into()),
            Location::Value(_) | Location::Bytes { .. } => {
                return Err(ExpressionError::NotAssignable);
            }
        };
        let frame = self.frame().ok_or(ExpressionError::NoFrame)?;
        if !frame.is_innermost() {
            return Err(ExpressionError::RegisterOfCaller);
        }
        let mut value = frame.register_in_lane(register, lane).unwrap_or(0).to_le_bytes();
        let part = value.get_mut(offset as usize..).and_then(|rest| rest.get_mut(..bytes.len()));
        part.ok_or(ExpressionError::NotAssignable)?.copy_from_slice(bytes);
        writes.push(Write::Register { register, lane, value: u64::from_le_bytes(value) });
        Ok(())
    }
}
