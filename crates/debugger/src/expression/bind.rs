//! Binds a syntax tree: gives each part its type, and resolves its names.

use wavebreak_symbols::amdgpu::space;
use wavebreak_symbols::location::{AddressSpace, Unavailable};
use wavebreak_symbols::types::{PointerKind, Type, TypeKind};

use super::bound::Node;
use super::calls::has_method;
use super::effects::{Action, assignment};
use super::members::hip_vector;
use super::names::pointer_to;
use super::operators::{self, cast, convert, decay, number, reinterpret, size_of, truth};
use super::parser::{parse, parse_type};
use super::syntax::Syntax;
use super::{Binder, Bound, Evaluation, ExpressionError, Result, library, primitive};

/// Some operations use an operand twice, so that nesting them doubles the tree each time.
const MAX_WEIGHT: usize = 10_000;

impl Binder<'_> {
    pub fn expression(&self, text: &str) -> Result<Bound> {
        self.typed(&parse(text, &|name| self.means_type(name))?)
    }

    pub fn converted(&self, text: &str, ty: &Type) -> Result<Bound> {
        cast(decay(self.expression(text)?.referent()?), ty)
    }

    /// Gives a boolean.
    pub fn condition(&self, text: &str) -> Result<Bound> {
        truth(self.expression(text)?.referent()?)
    }

    /// The type that a text names, unless it is an expression.
    pub fn named_type(&self, text: &str) -> Option<Result<Type>> {
        let name = parse_type(text, &|name| self.means_type(name))?;
        Some(self.resolve_type(&name))
    }

    pub(super) fn operand(&self, syntax: &Syntax) -> Result<Bound> {
        self.typed(syntax)?.referent()
    }

    /// A variable without debug information can only be cast or have its address taken.
    fn typed(&self, syntax: &Syntax) -> Result<Bound> {
        let bound = self.bind(syntax)?;
        match (syntax, bound.ty.kind()) {
            (Syntax::Name(name), TypeKind::Opaque { name: ty })
                if ty == primitive::UNKNOWN_DATA =>
            {
                Err(ExpressionError::UnknownType(name.clone()))
            }
            _ => Ok(bound),
        }
    }

    pub(super) fn may_have_effects(&self) -> Result<()> {
        if self.environment.allows_effects() { Ok(()) } else { Err(ExpressionError::Effect) }
    }

    fn bind(&self, syntax: &Syntax) -> Result<Bound> {
        let bound = self.bind_outermost(syntax)?;
        if bound.weight > MAX_WEIGHT { Err(ExpressionError::TooComplex) } else { Ok(bound) }
    }

    fn bind_outermost(&self, syntax: &Syntax) -> Result<Bound> {
        let size = |bytes| Bound::constant(primitive::size(), bytes);
        let both = |[left, right]: &[Syntax; 2]| Ok((self.operand(left)?, self.operand(right)?));
        match syntax {
            Syntax::Literal(ty, value) => Ok(Bound::constant(ty.clone(), *value)),
            Syntax::Text(bytes) => Ok(Bound::text(bytes)),
            Syntax::Name(name) => self.name(name),
            Syntax::AtEntry(name) => match self.place.as_ref().and_then(|at| at.at_entry(name)) {
                Some(bound) => Ok(bound),
                None => Ok(Bound::unavailable(self.name(name)?.ty, Unavailable::OptimizedOut)),
            },
            Syntax::Within(scope, name) => {
                self.within(scope, name).ok_or_else(|| ExpressionError::NotWithin(name.clone()))
            }
            Syntax::Array(items) => {
                array(items.iter().map(|item| self.operand(item)).collect::<Result<_>>()?)
            }
            Syntax::SizeOfType(name) => size_of(&self.resolve_type(name)?).map(size),
            Syntax::AlignOfType(name) => Ok(size(self.resolve_type(name)?.alignment())),
            Syntax::Unary("sizeof", operand) => size_of(&self.operand(operand)?.ty).map(size),
            Syntax::Unary("*", operand) => {
                let operand = self.operand(operand)?;
                library::target(&operand).map_or_else(|| dereference(operand), Ok)
            }
            Syntax::Unary("&", operand) => operators::unary("&", self.bind(operand)?.referent()?),
            Syntax::Unary(sign, operand) => operators::unary(sign, self.operand(operand)?),
            Syntax::Binary("@", operands) => both(operands).and_then(|(a, b)| self.repeat(a, b)),
            Syntax::Binary(",", operands) => both(operands).map(|(first, last)| {
                Bound::new(last.ty.clone(), Node::Sequence([first, last].into()))
            }),
            Syntax::Binary(sign, operands) => {
                let (left, right) = both(operands)?;
                match format!("operator{sign}") {
                    name if left.scalar.is_none() && has_method(&left.ty, &name) => {
                        self.call_method(left, &name, vec![right])
                    }
                    _ => operators::binary(sign, left, right),
                }
            }
            Syntax::Assignment(sign, operands) => {
                self.assign(&operands[0], *sign, self.operand(&operands[1])?, false)
            }
            Syntax::Postfix(sign, target) => self.assign(target, Some(sign), number(1), true),
            Syntax::Conditional(operands) => {
                let [condition, if_true, if_false] =
                    operands.each_ref().map(|part| self.operand(part));
                operators::conditional(condition?, if_true?, if_false?)
            }
            Syntax::Index(operands) => both(operands).and_then(|(a, b)| self.subscript(a, b)),
            Syntax::Member(whole, name) => self.member(self.operand(whole)?, name),
            Syntax::Call(callee, arguments) => self.call(callee, arguments, None),
            Syntax::Cast(name, operand) => {
                let ty = self.resolve_type(name)?;
                let operand = match &**operand {
                    Syntax::Call(callee, arguments) => self.call(callee, arguments, Some(&ty)),
                    _ => self.bind(operand),
                };
                match operand?.referent()? {
                    unknown if matches!(unknown.ty.kind(), TypeKind::Opaque { .. }) => {
                        Ok(unknown.part(ty, 0))
                    }
                    array if matches!(ty.kind(), TypeKind::Array(_)) => reinterpret(array, &ty),
                    operand => cast(decay(operand), &ty),
                }
            }
            Syntax::Reinterpret(name, operand) => {
                reinterpret(decay(self.operand(operand)?), &self.resolve_type(name)?)
            }
            Syntax::InSpace(name, address) => {
                let space =
                    space::named(name).ok_or_else(|| ExpressionError::NoSpace(name.clone()))?;
                in_space(space, decay(self.operand(address)?))
            }
        }
    }

    fn assign(
        &self,
        to: &Syntax,
        sign: Option<&str>,
        value: Bound,
        gives_old: bool,
    ) -> Result<Bound> {
        self.may_have_effects()?;
        let combined = |old: &Bound, value| match sign {
            Some(sign) => operators::binary(sign, old.clone(), value),
            None => Ok(value),
        };
        let target = self.operand(to)?;
        let value = combined(&target, value)?;
        let is_variable = |name: &&str| {
            name.starts_with(|c: char| c.is_alphabetic() || c == '_')
                && self.provided(name).is_none()
        };
        if let Syntax::Name(name) = to
            && let Some(name) = name.strip_prefix('$').filter(is_variable)
        {
            let old = gives_old.then_some(target);
            let ty = old.as_ref().unwrap_or(&value).ty.clone();
            return Ok(Bound::effect(ty, Action::Set(name.into(), value, old)));
        }
        if matches!(target.node, Node::Effect(..)) {
            return Err(ExpressionError::NotAssignable);
        }
        assignment(target, value, gives_old)
    }

    fn subscript(&self, whole: Bound, position: Bound) -> Result<Bound> {
        if let Some(element) = library::element(&whole, position.clone()) {
            return Ok(element);
        }
        if let Some((element, count)) = hip_vector(&whole.ty) {
            return index(whole.part(element.array(count), 0), position);
        }
        match library::smart_pointer(&whole) {
            Some(pointer) => index(pointer, position),
            None if has_method(&whole.ty, "operator[]") => {
                self.call_method(whole, "operator[]", vec![position])
            }
            None => index(whole, position),
        }
    }

    /// A data member, static or not, also through a smart pointer or an iterator.
    pub(super) fn member(&self, whole: Bound, name: &str) -> Result<Bound> {
        let whole = if whole.is_pointer() { dereference(whole)? } else { whole };
        let (ty, target) = (whole.ty.clone(), library::target(&whole));
        whole.member(name).or_else(|error| match target {
            Some(target) => target.member(name),
            None => self.static_member(&ty, name).ok_or(error),
        })
    }

    /// gdb's `first@count`: the array that starts with `first`.
    fn repeat(&self, first: Bound, count: Bound) -> Result<Bound> {
        let count = integer(count)?;
        let count = constant(&count).or_else(|| self.environment.number(&count));
        let ty =
            first.ty.array(count.filter(|n| *n as i64 > 0).ok_or(ExpressionError::InvalidRepeat)?);
        Ok(dereference(operators::unary("&", first)?)?.part(ty, 0))
    }
}

impl Bound {
    /// What a reference refers to, and any other value itself.
    pub fn referent(self) -> Result<Self> {
        match self.ty.kind() {
            TypeKind::Pointer(pointer) if pointer.kind != PointerKind::Pointer => dereference(self),
            _ => Ok(self),
        }
    }
}

/// The value of an expression that needs no frame.
pub(super) fn constant(bound: &Bound) -> Option<u64> {
    let mut evaluation = Evaluation::new(None, 1);
    let value = evaluation.value(bound).get(0);
    (evaluation.known != 0).then_some(value)
}

pub(super) fn integer(bound: Bound) -> Result<Bound> {
    if bound.scalar.is_some_and(|scalar| scalar.is_integer()) {
        Ok(bound)
    } else {
        Err(ExpressionError::NotInteger)
    }
}

pub(super) fn dereference(bound: Bound) -> Result<Bound> {
    match bound.ty.clone().kind() {
        TypeKind::Array(array) => Ok(bound.part(array.element.clone(), 0)),
        TypeKind::Function { .. } => Ok(bound),
        TypeKind::Pointer(pointer) if !matches!(pointer.target.kind(), TypeKind::Void) => {
            Ok(Bound::new(pointer.target.clone(), Node::Dereference(bound.into(), pointer.space)))
        }
        // As in gdb, a bare address holds an `int`.
        TypeKind::Base { .. } if matches!(bound.node, Node::Constant(_)) => {
            dereference(convert(bound, &pointer_to(&primitive::int()))?)
        }
        _ => Err(ExpressionError::NotPointer),
    }
}

pub(super) fn index(whole: Bound, index: Bound) -> Result<Bound> {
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

/// `{1, 2.5}`: numbers take the type of the first that is not an integer.
fn array(items: Vec<Bound>) -> Result<Bound> {
    let is_float = |item: &&Bound| item.scalar.is_some_and(|scalar| scalar.is_float());
    let widest = items.iter().rev().max_by_key(|item| (is_float(item), item.ty.size()));
    let element = widest.ok_or_else(|| ExpressionError::Syntax("}".into()))?.ty.clone();
    let ty = element.array(items.len() as u64);
    let fit = |item: Bound| match item.scalar {
        None if item.ty.size() == element.size() => Ok(item),
        _ => cast(item, &element),
    };
    Ok(Bound::aggregate(ty, items.into_iter().map(fit).collect::<Result<_>>()?))
}

/// A number is an address in the space. A pointer is converted to it.
fn in_space(space: AddressSpace, address: Bound) -> Result<Bound> {
    let target = match address.ty.kind() {
        TypeKind::Pointer(pointer) => pointer.target.clone(),
        _ => Type::void(),
    };
    convert(address, &target.pointer(space, space::pointer_size(space)))
}
