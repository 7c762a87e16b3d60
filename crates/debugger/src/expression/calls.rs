//! Binds calls: of the languages' built-in functions, and of the program's functions and methods.

use std::sync::Arc;

use wavebreak_symbols::location::AddressSpace;
use wavebreak_symbols::types::{
    Declarations, ELLIPSIS, Method, PointerKind, Record, Type, TypeKind, UNKNOWN_RESULT,
};

use super::bind::{constant, dereference, index, integer};
use super::effects::Action;
use super::members::{path_to_base, search};
use super::names::pointer_to;
use super::operators::{cast, convert, decay, number, unary};
use super::syntax::Syntax;
use super::{Binder, Bound, ExpressionError, Result, Scalar, library, primitive};
use crate::architecture::Builtin;

impl Binder<'_> {
    /// `cast_to` is the result of a function that has no debug information.
    pub(super) fn call(
        &self,
        callee: &Syntax,
        arguments: &[Syntax],
        cast_to: Option<&Type>,
    ) -> Result<Bound> {
        let arguments: Vec<_> = arguments.iter().map(|a| self.operand(a)).collect::<Result<_>>()?;
        let (name, candidates) = match callee {
            Syntax::Member(whole, name) => {
                let whole = self.operand(whole)?;
                let whole = if whole.is_pointer() { dereference(whole)? } else { whole };
                if let Some(result) = library::method(&whole, name).filter(|_| arguments.is_empty())
                {
                    return Ok(result);
                }
                let whole = if has_method(&whole.ty, name) { whole } else { whole.object()? };
                if has_method(&whole.ty, name) {
                    return self.call_method(whole, name, arguments);
                }
                (name.as_str(), vec![whole.member(name)?])
            }
            Syntax::Name(name) => {
                if let Some(result) = self.call_builtin(name, &arguments)? {
                    return Ok(result);
                }
                if let Some(this) = self.this().filter(|this| has_method(&this.ty, name)) {
                    return self.call_method(this, name, arguments);
                }
                (name.as_str(), self.callees(name)?)
            }
            _ => ("function", vec![self.operand(callee)?]),
        };
        if let [object] = &candidates[..]
            && has_method(&object.ty, "operator()")
        {
            return self.call_method(object.clone(), "operator()", arguments);
        }
        let candidates = candidates.into_iter().map(|callee| {
            let callee = decay(callee);
            let TypeKind::Pointer(pointer) = callee.ty.kind() else { return None };
            let TypeKind::Function { result, parameters } = pointer.target.kind() else {
                return None;
            };
            Some((parameters.clone(), (result.clone(), callee.clone())))
        });
        let candidates = candidates.collect::<Option<_>>().ok_or(ExpressionError::NotFunction)?;
        self.may_call()?;
        let (parameters, (result, address)) = choose(candidates, &arguments, name)?;
        let result = match result.kind() {
            TypeKind::Opaque { name: found } if found == UNKNOWN_RESULT => {
                cast_to.ok_or_else(|| ExpressionError::UnknownResult(name.into()))?.clone()
            }
            _ => result,
        };
        Ok(Bound::effect(result, Action::Call(address, pass(&parameters, arguments)?)))
    }

    fn may_call(&self) -> Result<()> {
        match &self.place {
            Some(place) if !place.image.is_host() => Err(ExpressionError::Call),
            _ => self.may_have_effects(),
        }
    }

    pub(super) fn call_method(
        &self,
        on: Bound,
        name: &str,
        arguments: Vec<Bound>,
    ) -> Result<Bound> {
        self.may_call()?;
        let (path, declarations) = search(&on.ty, |record| declaring(record, name))
            .ok_or_else(|| ExpressionError::NoMember(name.into()))?;
        let methods = declarations.methods.iter().filter(|method| method.name == name);
        let address = |method: &Method| self.symbol(&method.symbol_name).map(decay);
        // Of a const method and its twin, often only one has code.
        let (mut candidates, lacking): (Vec<_>, Vec<_>) = methods
            .map(|method| (method.parameters.clone(), method))
            .partition(|(_, method)| method.slot.is_some() || address(method).is_some());
        candidates.extend(lacking);
        let (parameters, method) = choose(candidates, &arguments, name)?;
        let this = on.follow(&path);
        let function = match method.slot {
            Some(slot) => {
                let table = this.clone().part(pointer_to(&pointer_to(&Type::void())), 0);
                index(table, number(slot as i64))?
            }
            None => address(method).ok_or_else(|| ExpressionError::NoCode(name.into()))?,
        };
        let this = (!method.is_static).then(|| by_address(this)).transpose()?;
        let arguments = this.into_iter().chain(pass(&parameters, arguments)?).collect();
        Ok(Bound::effect(method.result.clone(), Action::Call(function, arguments)))
    }

    fn call_builtin(&self, name: &str, arguments: &[Bound]) -> Result<Option<Bound>> {
        if name.starts_with("$_") {
            return super::convenience::function(name, arguments).map(Some);
        }
        Ok(Some(match (self.builtin(name), arguments) {
            (Some(Builtin::Function(result)), []) => result,
            (Some(Builtin::PerDimension { results, beyond }), [dimension]) => {
                let otherwise = Bound::constant(results[0].ty.clone(), beyond);
                match constant(&integer(dimension.clone())?) {
                    Some(axis) => results.get(axis as usize).cloned().unwrap_or(otherwise),
                    None => {
                        let all = Bound::aggregate(otherwise.ty.array(3), results.to_vec());
                        index(all, dimension.clone())?
                    }
                }
            }
            (Some(Builtin::Function(_) | Builtin::PerDimension { .. }), _) => {
                return Err(ExpressionError::ArgumentCount(name.into()));
            }
            _ => return Ok(None),
        }))
    }
}

fn declaring(record: &Record, name: &str) -> Option<Arc<Declarations>> {
    Some(record.declarations()).filter(|all| all.methods.iter().any(|found| found.name == name))
}

pub(super) fn has_method(ty: &Type, name: &str) -> bool {
    search(ty, |record| declaring(record, name)).is_some()
}

fn is_ellipsis(ty: &Type) -> bool {
    matches!(ty.kind(), TypeKind::Opaque { name } if name == ELLIPSIS)
}

/// The overload whose parameters fit best.
fn choose<T>(
    mut candidates: Vec<(Vec<Type>, T)>,
    arguments: &[Bound],
    name: &str,
) -> Result<(Vec<Type>, T)> {
    let is_alone = candidates.len() == 1;
    let cost = |parameters: &[Type]| {
        let fixed = parameters.iter().take_while(|ty| !is_ellipsis(ty)).count();
        // As in gdb, a lone function may be given more: C's `f()` says nothing of its parameters.
        let takes_more = is_alone || fixed < parameters.len();
        (arguments.len() == fixed || arguments.len() > fixed && takes_more).then_some(())?;
        let costs = parameters[..fixed].iter().zip(arguments).map(|(to, from)| distance(from, to));
        Some(costs.sum::<u32>())
    };
    let costs =
        candidates.iter().enumerate().filter_map(|(at, (found, _))| Some((cost(found)?, at)));
    let (_, best) = costs.min().ok_or_else(|| ExpressionError::ArgumentCount(name.into()))?;
    Ok(candidates.swap_remove(best))
}

/// Ranks a conversion as C++ does: none, a promotion, any other, and those that it would refuse.
fn distance(from: &Bound, to: &Type) -> u32 {
    let from = decay(from.clone());
    let is_same = |a: &Type, b: &Type| a.plain().to_string() == b.plain().to_string();
    match (from.ty.kind(), to.kind(), from.scalar, Scalar::of(to)) {
        (_, TypeKind::Pointer(to), ..) if to.kind != PointerKind::Pointer => {
            distance(&from, &to.target)
        }
        (TypeKind::Pointer(from), TypeKind::Pointer(to), ..) => match to.target.kind() {
            _ if is_same(&from.target, &to.target) => 0,
            TypeKind::Void => 11,
            _ => path_to_base(&from.target, &to.target).map_or(1000, |_| 10),
        },
        _ if is_same(&from.ty, to) => 0,
        (TypeKind::Pointer(_), ..) | (_, TypeKind::Pointer(_), ..) => 100,
        (.., Some(from), Some(to)) if from == to => 1,
        (.., Some(Scalar::Single), Some(Scalar::Double)) => 2,
        (.., Some(from), Some(Scalar::Integer { size: 4, signed: true })) if from.size() < 4 => 2,
        (.., Some(_), Some(_)) => 10,
        _ => path_to_base(&from.ty, to).map_or(1000, |_| 10),
    }
}

/// The address of an object, or of a copy if it has none.
fn by_address(value: Bound) -> Result<Bound> {
    match value.is_temporary() {
        true => Ok(Bound::aggregate(value.ty.array(1), vec![value])),
        false => unary("&", value),
    }
}

fn pass(parameters: &[Type], arguments: Vec<Bound>) -> Result<Vec<Bound>> {
    let mut parameters = parameters.iter().take_while(|ty| !is_ellipsis(ty));
    let pass_one = |value: Bound| {
        let parameter = parameters.next();
        let is_literal = matches!(value.ty.kind(), TypeKind::Array(array) if !array.is_vector)
            && value.is_temporary();
        match (parameter.map(|ty| (ty, ty.kind())), value.scalar) {
            (Some((_, TypeKind::Pointer(to))), _) if to.kind != PointerKind::Pointer => {
                by_address(cast(decay(value), &to.target)?)
            }
            (None | Some((_, TypeKind::Pointer(_))), _) if is_literal => Ok(value),
            (Some((ty, _)), _) => cast(decay(value), ty),
            // C's default promotions.
            (None, Some(scalar)) if scalar.is_float() => convert(value, &primitive::float(8)),
            (None, Some(scalar)) if scalar.size() < 4 => convert(value, &primitive::int()),
            (None, Some(Scalar::Pointer { .. })) => {
                convert(value, &Type::void().pointer(AddressSpace::DEFAULT, 8))
            }
            (None, _) => Ok(decay(value)),
        }
    };
    arguments.into_iter().map(pass_one).collect()
}
