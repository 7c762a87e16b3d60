//! What the names in an expression mean at a place in the code.

use wavebreak_symbols::location::AddressSpace;
use wavebreak_symbols::types::{Type, TypeKind};
use wavebreak_symbols::{Position, Scope, Variable};

use super::bound::Node;
use super::parser::TypeName;
use super::{Bound, ExpressionError, Result, primitive};
use crate::architecture::Builtin;
use crate::images::Image;

/// A place in the code, as far as it decides what names mean and where variables are.
pub(crate) struct Place<'a> {
    pub image: &'a Image,
    pub scope: Option<Scope>,
    /// The first and last address over which a variable's location must hold.
    pub span: [u64; 2],
}

/// What the session adds to the program's own names.
pub(crate) trait Environment {
    /// A name that starts with `$`.
    fn convenience(&self, name: &str) -> Result<Bound>;
    fn source_line(&self, position: &Position) -> Option<String>;
}

pub(crate) struct Binder<'a> {
    pub place: Option<Place<'a>>,
    pub environment: &'a dyn Environment,
}

impl Place<'_> {
    pub fn variable(&self, variable: &Variable) -> Bound {
        let [first, last] = self.span;
        let frame_base = self.scope.as_ref().and_then(|scope| scope.function().frame_base.as_ref());
        let locator = variable.location.over(first, last);
        let frame_base = frame_base.map(|base| base.over(first, first));
        Bound::new(variable.ty.clone(), Node::Variable { locator, frame_base })
    }

    fn local(&self, name: &str) -> Option<Bound> {
        std::iter::successors(self.scope.clone(), Scope::enclosing).find_map(|scope| {
            Some(self.variable(scope.variables().iter().find(|variable| variable.name == name)?))
        })
    }

    fn global(&self, name: &str) -> Option<Bound> {
        let (module, near) = (&self.image.module, Some(self.span[0]));
        let function = || {
            let found = module.functions_named(name).into_iter().find(|f| f.caller().is_none())?;
            let parameters =
                found.variables().iter().filter(|v| v.is_parameter).map(|v| v.ty.clone());
            let ty = TypeKind::Function {
                result: found.return_type(),
                parameters: parameters.collect(),
            };
            Some(Bound::new(Type::new(ty), Node::InImage(found.entry())))
        };
        (module.global(name, near).map(|variable| self.variable(&variable)))
            .or_else(|| module.enumerator(name, near).map(|(ty, value)| Bound::constant(ty, value)))
            .or_else(function)
    }
}

impl Binder<'_> {
    pub(super) fn name(&self, name: &str) -> Result<Bound> {
        match name {
            "true" | "false" => {
                return Ok(Bound::constant(primitive::boolean(), (name == "true").into()));
            }
            "nullptr" | "NULL" => return Ok(Bound::constant(pointer_to(&Type::void()), 0)),
            _ if name.starts_with('$') => return self.environment.convenience(name),
            _ => {}
        }
        let found = self.place.as_ref().and_then(|place| {
            // The built-in names hide the placeholders that HIP's headers define for them.
            (place.local(name))
                .or_else(|| super::bind::member(place.local("this")?, name).ok())
                .or_else(|| match self.builtin(name)? {
                    Builtin::Value(value) => Some(value),
                    _ => None,
                })
                .or_else(|| self.extern_shared(place, name))
                .or_else(|| place.global(name))
        });
        found.ok_or_else(|| ExpressionError::NoSymbol(name.into()))
    }

    pub(super) fn builtin(&self, name: &str) -> Option<Builtin> {
        self.place.as_ref()?.image.architecture.builtin(name)
    }

    /// The compiler records nothing about `extern __shared__ TYPE NAME[];`, so look for it in the
    /// function's source.
    fn extern_shared(&self, place: &Place, name: &str) -> Option<Bound> {
        let start = place.scope.as_ref()?.subroutine().declared_at.clone()?;
        let frames = place.image.module.describe(place.span[0]);
        let here = frames.into_iter().find(|frame| frame.scope == place.scope)?.position?;
        let element = (start.line..=here.line).rev().find_map(|line| {
            let text =
                self.environment.source_line(&Position { file: start.file.clone(), line })?;
            let declaration = text
                .trim_start()
                .strip_prefix("extern")?
                .trim_start()
                .strip_prefix("__shared__")?;
            let (element, declared) = declaration.split_once("[]")?.0.trim().rsplit_once(' ')?;
            (declared == name).then(|| element.trim().trim_start_matches("volatile ").to_owned())
        })?;
        place.image.architecture.dynamic_shared_memory(&self.type_named(&element)?)
    }

    pub(super) fn type_named(&self, name: &str) -> Option<Type> {
        let from_program = || {
            let place = self.place.as_ref().filter(|place| place.local(name).is_none())?;
            place.image.module.type_named(name, Some(place.span[0]))
        };
        match name.split(' ').all(primitive::is_keyword) {
            true => primitive::named(name),
            false => from_program().or_else(|| primitive::named(name)),
        }
    }

    pub(super) fn resolve_type(&self, name: &TypeName) -> Result<Type> {
        let base = self
            .type_named(&name.name)
            .ok_or_else(|| ExpressionError::NoSymbol(name.name.clone()))?;
        Ok((0..name.pointers).fold(base, |ty, _| pointer_to(&ty)))
    }
}

pub(super) fn pointer_to(ty: &Type) -> Type {
    ty.pointer(AddressSpace::DEFAULT, 8)
}
