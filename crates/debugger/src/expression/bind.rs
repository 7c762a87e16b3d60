//! Binds a syntax tree: the expressions that name places, calls, and casts.

use wavebreak_symbols::location::{Location, Unavailable};
use wavebreak_symbols::types::{Array, Member, PointerKind, Type, TypeKind};

use super::bound::Node;
use super::operators::{self, convert, decay, size_of, truth};
use super::parser::{Syntax, parse};
use super::{Binder, Bound, Evaluation, ExpressionError, Result, primitive};
use crate::architecture::Builtin;

impl Binder<'_> {
    pub fn expression(&self, text: &str) -> Result<Bound> {
        self.bind(&parse(text, &|name| self.type_named(name).is_some())?)
    }

    /// Gives a boolean.
    pub fn condition(&self, text: &str) -> Result<Bound> {
        truth(follow_reference(self.expression(text)?)?)
    }

    /// A reference stands for what it refers to.
    fn operand(&self, syntax: &Syntax) -> Result<Bound> {
        self.bind(syntax).and_then(follow_reference)
    }

    fn bind(&self, syntax: &Syntax) -> Result<Bound> {
        let size = |ty: &Type| Ok(Bound::constant(primitive::size(), size_of(ty)?));
        match syntax {
            Syntax::Literal(ty, value) => Ok(Bound::constant(ty.clone(), *value)),
            Syntax::Name(name) => self.name(name),
            Syntax::SizeOfType(name) => size(&self.resolve_type(name)?),
            Syntax::Unary("sizeof", operand) => size(&self.operand(operand)?.ty),
            Syntax::Unary("*", operand) => dereference(self.operand(operand)?),
            Syntax::Unary(sign, operand) => operators::unary(sign, self.operand(operand)?),
            Syntax::Binary("@", operands) => {
                repeat(self.operand(&operands[0])?, self.operand(&operands[1])?)
            }
            Syntax::Binary(sign, operands) => {
                operators::binary(sign, self.operand(&operands[0])?, self.operand(&operands[1])?)
            }
            Syntax::Conditional(operands) => {
                let [condition, if_true, if_false] =
                    operands.each_ref().map(|part| self.operand(part));
                operators::conditional(condition?, if_true?, if_false?)
            }
            Syntax::Index(operands) => {
                index(self.operand(&operands[0])?, self.operand(&operands[1])?)
            }
            Syntax::Member(whole, name) => member(self.operand(whole)?, name),
            Syntax::Call(callee, arguments) => self.call(callee, arguments),
            Syntax::Cast(name, operand) => {
                convert(decay(self.operand(operand)?), &self.resolve_type(name)?)
            }
        }
    }

    fn call(&self, callee: &Syntax, arguments: &[Syntax]) -> Result<Bound> {
        let Syntax::Name(name) = callee else { return Err(ExpressionError::Call) };
        match (self.builtin(name), arguments) {
            (Some(Builtin::Function(result)), []) => Ok(result),
            (Some(Builtin::PerDimension { results, beyond }), [dimension]) => {
                let otherwise = Bound::constant(results[0].ty.clone(), beyond);
                if let Some(axis) = constant(&integer(self.operand(dimension)?)?) {
                    return Ok(results.into_iter().nth(axis as usize).unwrap_or(otherwise));
                }
                let ty = otherwise.ty.array(3);
                index(Bound::aggregate(ty, results.into()), self.operand(dimension)?)
            }
            (Some(Builtin::Function(_) | Builtin::PerDimension { .. }), _) => {
                Err(ExpressionError::ArgumentCount(name.clone()))
            }
            _ => self.name(name).and(Err(ExpressionError::Call)),
        }
    }
}

/// The value of an expression that needs no frame.
fn constant(bound: &Bound) -> Option<u64> {
    let mut evaluation = Evaluation::new(None, 1);
    let value = evaluation.value(bound).get(0);
    evaluation.checked(value).ok()
}

fn integer(bound: Bound) -> Result<Bound> {
    if bound.scalar.is_some_and(|scalar| scalar.is_integer()) {
        Ok(bound)
    } else {
        Err(ExpressionError::NotInteger)
    }
}

fn follow_reference(bound: Bound) -> Result<Bound> {
    match bound.ty.kind() {
        TypeKind::Pointer(pointer) if pointer.kind != PointerKind::Pointer => dereference(bound),
        _ => Ok(bound),
    }
}

fn dereference(bound: Bound) -> Result<Bound> {
    match bound.ty.clone().kind() {
        TypeKind::Array(array) => Ok(bound.part(array.element.clone(), 0)),
        TypeKind::Pointer(pointer) if !matches!(pointer.target.kind(), TypeKind::Void) => {
            Ok(Bound::new(pointer.target.clone(), Node::Dereference(bound.into(), pointer.space)))
        }
        _ => Err(ExpressionError::NotPointer),
    }
}

fn index(whole: Bound, index: Bound) -> Result<Bound> {
    let index = integer(index)?;
    match whole.ty.clone().kind() {
        TypeKind::Array(array) => {
            size_of(&array.element)?;
            Ok(Bound::new(array.element.clone(), Node::Element([whole, index].into())))
        }
        TypeKind::Pointer(_) => dereference(operators::binary("+", whole, index)?),
        _ => Err(ExpressionError::NotIndexable(whole.ty.to_string())),
    }
}

/// gdb's `first@count`: the array that starts with `first`.
fn repeat(first: Bound, count: Bound) -> Result<Bound> {
    let count = constant(&integer(count)?).filter(|count| *count as i64 > 0);
    let ty = first.ty.array(count.ok_or(ExpressionError::InvalidRepeat)?);
    Ok(dereference(operators::unary("&", first)?)?.part(ty, 0))
}

pub(super) fn member(whole: Bound, name: &str) -> Result<Bound> {
    let whole =
        if matches!(whole.ty.kind(), TypeKind::Pointer(_)) { dereference(whole)? } else { whole };
    let missing = || ExpressionError::NoMember(name.into());
    match whole.ty.clone().kind() {
        TypeKind::Record(_) => {
            let found = find_member(&whole.ty, name, &mut 500).ok_or_else(missing)?;
            Ok(whole.field(&found))
        }
        TypeKind::Array(array) if array.is_vector => {
            component(whole, array, name).ok_or_else(missing)
        }
        _ => Err(ExpressionError::NotRecord),
    }
}

/// Looks in base classes and anonymous members too. The offset is from the start of `ty`.
fn find_member(ty: &Type, name: &str, budget: &mut u32) -> Option<Member> {
    let TypeKind::Record(record) = ty.kind() else { return None };
    // Damaged DWARF may make a class its own base.
    *budget = budget.checked_sub(1)?;
    let members = record.members();
    let own = members.iter().find(|member| member.name.as_deref() == Some(name)).cloned();
    own.or_else(|| {
        members.iter().filter(|outer| outer.name.is_none()).find_map(|outer| {
            let inner = find_member(&outer.ty, name, budget)?;
            let bit_offset = outer.bit_offset.zip(inner.bit_offset).map(|(a, b)| a.wrapping_add(b));
            Some(Member { bit_offset, ..inner })
        })
    })
}

impl Bound {
    /// One of this record's members.
    pub fn field(self, member: &Member) -> Self {
        let ty = member.ty.clone();
        let doubt =
            |reason| Self::fixed(ty.clone(), Location::Unavailable(Unavailable::InDoubt(reason)));
        match (member.bit_offset, member.bit_size) {
            (None, _) => doubt("it lies in a virtual base class"),
            (Some(offset), None) => self.part(ty, offset / 8),
            (Some(offset), Some(width)) if width <= 64 - offset % 8 => {
                let bytes = self.part(ty.clone(), offset / 8).into();
                Self::new(
                    ty,
                    Node::BitField { bytes, offset: (offset % 8) as u32, width: width as u32 },
                )
            }
            _ => doubt("it is a bit field that spans more than eight bytes"),
        }
    }
}

/// OpenCL's `v.x`, `v.s7`, `v.lo`, and runs of neighbours such as `v.yz`.
fn component(vector: Bound, array: &Array, name: &str) -> Option<Bound> {
    let count = array.count?;
    let half = count.div_ceil(2);
    let positions: Vec<u64> = match (name, name.strip_prefix(['s', 'S'])) {
        ("lo", _) => (0..half.min(16)).collect(),
        ("hi", _) => (half..count.min(16)).collect(),
        (_, Some(digits)) => {
            digits.chars().map(|d| d.to_digit(16).map(u64::from)).collect::<Option<_>>()?
        }
        _ => name
            .chars()
            .map(|c| Some("xyzw".find(c).or("rgba".find(c))? as u64))
            .collect::<Option<_>>()?,
    };
    let is_run = positions.windows(2).all(|pair| pair[0] + 1 == pair[1]);
    let first = positions.first().filter(|_| is_run && positions.last() < Some(&count))?;
    let element = &array.element;
    let ty =
        if positions.len() == 1 { element.clone() } else { element.array(positions.len() as u64) };
    Some(vector.part(ty, first * element.size()?))
}
