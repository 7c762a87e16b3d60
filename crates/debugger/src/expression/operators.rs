//! Binds C's operators, making each implicit conversion explicit.

use wavebreak_symbols::amdgpu::space;
use wavebreak_symbols::lanes::PerLane;
use wavebreak_symbols::location::{AddressSpace, Location};
use wavebreak_symbols::types::{PointerKind, Type, TypeKind};

use super::arithmetic::{Operation, calculation, comparison};
use super::bind::dereference;
use super::bound::Node;
use super::members::{Path, path_to_base};
use super::names::pointer_to;
use super::{Bound, ExpressionError, Result, Scalar, primitive};
use crate::value::Extended;

pub(super) fn size_of(ty: &Type) -> Result<u64> {
    match ty.kind() {
        TypeKind::Void | TypeKind::Function { .. } => Ok(1),
        _ => ty.size().ok_or_else(|| ExpressionError::UnknownSize(ty.to_string())),
    }
}

/// An array stands for a pointer to its first element, and a function for its address. A
/// `long double` is computed with as a `double`.
pub(super) fn decay(bound: Bound) -> Bound {
    if Extended::is_type(&bound.ty) {
        let weight = bound.weight;
        let found = Bound::found(primitive::float(8), move |evaluation| {
            let (location, mut bytes) = (evaluation.locate(&bound), [0; 16]);
            evaluation.read(location, &mut bytes[..10]);
            Location::Value(PerLane::Uniform(
                Extended(u128::from_le_bytes(bytes)).to_f64().to_bits(),
            ))
        });
        return Bound { weight, ..found };
    }
    let target = match bound.ty.kind() {
        TypeKind::Array(array) if !array.is_vector => &array.element,
        TypeKind::Function { .. } => &bound.ty,
        _ => return bound,
    };
    address_as(&target.clone(), bound)
}

/// A generic pointer, unless the value lies in the one space that those cannot reach.
fn address_as(target: &Type, value: Bound) -> Bound {
    let ty = match value.root().node {
        Node::Dereference(_, space @ space::PRIVATE_WAVE) => {
            target.pointer(space, space::pointer_size(space))
        }
        _ => pointer_to(target),
    };
    Bound::new(ty, Node::AddressOf(value.into()))
}

impl Bound {
    pub(super) fn is_pointer(&self) -> bool {
        matches!(self.scalar, Some(Scalar::Pointer { .. }))
    }

    /// The same value as another type, if C converts to that.
    pub fn converted(self, ty: &Type) -> Option<Self> {
        let is_same = self.scalar.is_none() && self.ty.to_string() == ty.to_string();
        if is_same { Some(self) } else { convert(self, ty).ok() }
    }
}

/// Takes the same bits for another type.
pub(super) fn reinterpret(bound: Bound, ty: &Type) -> Result<Bound> {
    match (ty.kind(), bound.scalar) {
        (TypeKind::Pointer(to), _) if to.kind != PointerKind::Pointer => {
            Ok(bound.part(to.target.clone(), 0))
        }
        // A type's name has no address space, so a pointer keeps its own.
        (TypeKind::Pointer(to), Some(Scalar::Pointer { size, space }))
            if to.space == AddressSpace::DEFAULT && space != to.space =>
        {
            convert(bound, &to.target.pointer(space, size))
        }
        _ if Scalar::of(ty).is_some() => convert(bound, ty),
        (TypeKind::Void, _) => Ok(bound.part(ty.clone(), 0)),
        (TypeKind::Array(_), _) if !bound.is_temporary() => Ok(bound.part(ty.clone(), 0)),
        _ if ty.size().is_some() && ty.size() == bound.ty.size() => Ok(bound.part(ty.clone(), 0)),
        _ => Err(ExpressionError::InvalidCast),
    }
}

/// A C-style cast, which finds a base within its object and an object around its base.
pub(super) fn cast(bound: Bound, ty: &Type) -> Result<Bound> {
    match (bound.ty.clone().kind(), ty.kind()) {
        (_, TypeKind::Pointer(to)) if to.kind != PointerKind::Pointer => {
            dereference(cast(unary("&", bound)?, &pointer_to(&to.target))?)
        }
        (TypeKind::Pointer(from), TypeKind::Pointer(to)) => {
            let offset = |path: Path| {
                path.iter().try_fold(0u64, |sum, base| Some(sum.wrapping_add(base.bit_offset? / 8)))
            };
            let object = || dereference(bound.clone());
            let moved = match path_to_base(&from.target, &to.target) {
                Some(path) if offset(path.clone()) != Some(0) => object()?.follow(&path),
                _ => match path_to_base(&to.target, &from.target).map(offset) {
                    None | Some(Some(0)) => return reinterpret(bound, ty),
                    Some(Some(offset)) => object()?.part(to.target.clone(), offset.wrapping_neg()),
                    Some(None) => return Err(ExpressionError::InvalidCast),
                },
            };
            let moved = convert(unary("&", moved)?, ty)?;
            Ok(choice(truth(bound)?, moved, convert(super::names::null(), ty)?))
        }
        (TypeKind::Record(_), TypeKind::Record(_)) if bound.scalar.is_none() => {
            let path = path_to_base(&bound.ty, ty).ok_or(ExpressionError::InvalidCast)?;
            Ok(bound.follow(&path).part(ty.clone(), 0))
        }
        _ => reinterpret(bound, ty),
    }
}

pub(super) fn convert(bound: Bound, ty: &Type) -> Result<Bound> {
    let is_pointer = |scalar| matches!(scalar, Scalar::Pointer { .. });
    match (bound.scalar, Scalar::of(ty)) {
        (Some(from), Some(to)) if from == to => Ok(Bound { ty: ty.clone(), ..bound }),
        (Some(from), Some(to))
            if !(is_pointer(from) && to.is_float() || from.is_float() && is_pointer(to)) =>
        {
            Ok(Bound::new(ty.clone(), Node::Convert(bound.into())))
        }
        _ => Err(ExpressionError::InvalidCast),
    }
}

pub(super) fn truth(bound: Bound) -> Result<Bound> {
    convert(decay(bound), &primitive::boolean()).or(Err(ExpressionError::NotNumber))
}

/// The type in which C computes with two numbers.
fn common_type(left: &Bound, right: &Bound) -> Result<Type> {
    let rank = |bound: &Bound| match bound.scalar {
        Some(float) if float.is_float() => Ok((true, float.size(), false)),
        Some(Scalar::Integer { size: size @ 4.., signed }) => Ok((false, size, !signed)),
        Some(small) if small.is_integer() => Ok((false, 4, false)),
        _ => Err(ExpressionError::NotNumber),
    };
    let (left_rank, right_rank) = (rank(left)?, rank(right)?);
    Ok(match left_rank.max(right_rank) {
        (true, ..) => if left_rank >= right_rank { &left.ty } else { &right.ty }.clone(),
        (false, size, is_unsigned) => primitive::integer(size, !is_unsigned),
    })
}

fn apply(ty: Type, operation: Operation, operands: [Bound; 2]) -> Bound {
    Bound::new(
        ty,
        Node::Binary { operation, operands: operands.into(), is_integer_division: false },
    )
}

pub(super) fn number(value: i64) -> Bound {
    Bound::constant(primitive::int(), value as u64)
}

pub(super) fn unary(sign: &str, operand: Bound) -> Result<Bound> {
    match sign {
        "&" => Ok(address_as(&operand.ty.clone(), operand)),
        "!" => binary("==", truth(operand)?, number(0)),
        "~" => binary("^", operand, number(-1)),
        // Unlike a subtraction from zero, this also negates a floating-point zero.
        "-" => binary("*", operand, number(-1)),
        _ => binary("*", operand, number(1)),
    }
}

pub(super) fn binary(sign: &str, left: Bound, right: Bound) -> Result<Bound> {
    let boolean = |value: bool| Bound::constant(primitive::boolean(), value.into());
    let (left, right) = (decay(left), decay(right));
    match sign {
        "&&" => return Ok(choice(truth(left)?, truth(right)?, boolean(false))),
        "||" => return Ok(choice(truth(left)?, boolean(true), truth(right)?)),
        _ if left.is_pointer() || right.is_pointer() => return with_pointer(sign, left, right),
        _ => {}
    }
    let is_shift = matches!(sign, "<<" | ">>");
    if is_shift && !right.scalar.is_some_and(Scalar::is_integer) {
        return Err(ExpressionError::NotInteger);
    }
    let ty = common_type(&left, if is_shift { &left } else { &right })?;
    let scalar = Scalar::of(&ty).ok_or(ExpressionError::NotNumber)?;
    let operands = [convert(left, &ty)?, convert(right, &ty)?];
    if let Some(operation) = comparison(sign, scalar) {
        return Ok(apply(primitive::boolean(), operation, operands));
    }
    let operation = calculation(sign, scalar).ok_or(ExpressionError::NotInteger)?;
    let is_integer_division = scalar.is_integer() && matches!(sign, "/" | "%");
    Ok(Bound::new(ty, Node::Binary { operation, operands: operands.into(), is_integer_division }))
}

/// Applies an operator to two addresses as numbers, in a space that holds both.
fn with_addresses(sign: &str, left: Bound, right: Bound) -> Result<Bound> {
    let space =
        if left.scalar == right.scalar { left.ty.clone() } else { pointer_to(&Type::void()) };
    let flat = |pointer| convert(convert(pointer, &space)?, &primitive::size());
    binary(sign, flat(left)?, flat(right)?)
}

fn with_pointer(sign: &str, left: Bound, right: Bound) -> Result<Bound> {
    let long = primitive::integer(8, true);
    if comparison(sign, Scalar::Boolean).is_some() {
        return with_addresses(sign, left, right);
    }
    let TypeKind::Pointer(pointer) = left.ty.kind() else {
        return if sign == "+" {
            with_pointer(sign, right, left)
        } else {
            Err(ExpressionError::NotNumber)
        };
    };
    let stride = Bound::constant(long.clone(), size_of(&pointer.target)?);
    match (sign, right.scalar) {
        ("-", Some(Scalar::Pointer { .. })) => {
            let bytes = with_addresses("-", left, right)?;
            binary("/", convert(bytes, &long)?, stride)
        }
        ("+" | "-", Some(count)) if count.is_integer() => {
            let operation = calculation(sign, count).ok_or(ExpressionError::NotNumber)?;
            Ok(apply(left.ty.clone(), operation, [left, binary("*", right, stride)?]))
        }
        _ => Err(ExpressionError::NotNumber),
    }
}

fn choice(condition: Bound, if_true: Bound, if_false: Bound) -> Bound {
    Bound::new(
        if_true.ty.clone(),
        Node::Choice([condition, if_true, if_false].into(), Default::default()),
    )
}

pub(super) fn conditional(condition: Bound, if_true: Bound, if_false: Bound) -> Result<Bound> {
    let (if_true, if_false) = (decay(if_true), decay(if_false));
    let ty = match (if_true.ty.kind(), if_false.ty.kind()) {
        (TypeKind::Pointer(pointer), _) | (_, TypeKind::Pointer(pointer)) => {
            pointer_to(&pointer.target)
        }
        _ if if_true.scalar == if_false.scalar && if_true.scalar.is_some() => if_true.ty.clone(),
        _ => common_type(&if_true, &if_false)?,
    };
    Ok(choice(truth(condition)?, convert(if_true, &ty)?, convert(if_false, &ty)?))
}
