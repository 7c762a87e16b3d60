//! What the names in an expression mean at a place in the code.

use wavebreak_symbols::location::{AddressSpace, LocationList, Unavailable};
use wavebreak_symbols::types::{PointerKind, Record, Type, TypeKind};
use wavebreak_symbols::{Length, Position, Scope, TemplateArgument, Variable, enclosing_scope};

use super::bound::Node;
use super::operators::{binary, number};
use super::syntax::{Modifier, TypeName};
use super::{Bound, ExpressionError, Result, primitive};
use crate::architecture::Builtin;
use crate::images::{Image, Loaded};
use crate::registers::RegisterInfo;

/// A place in the code, as far as it decides what names mean and where variables are.
pub(crate) struct Place<'a> {
    pub image: &'a Image,
    pub scope: Option<Scope>,
    /// The first and last address over which a variable's location must hold.
    pub span: [u64; 2],
    /// Whether the stack slots that its variables are said to be in have yet to be filled.
    pub is_in_prologue: bool,
}

/// What the session adds to the program's own names. The defaults suit an expression that is bound
/// now and evaluated later, in any thread.
pub(crate) trait Environment {
    /// A value of the history or a variable of the user's, by its name with the `$`.
    fn convenience(&self, name: &str) -> Result<Bound>;
    fn source_line(&self, position: &Position) -> Option<String>;

    fn allows_effects(&self) -> bool {
        false
    }

    /// Where to look for what the place's own image lacks, the program first.
    fn images(&self) -> &[Loaded] {
        &[]
    }

    /// Whether there is no process, so that variables have the values in their files.
    fn is_before_run(&self) -> bool {
        false
    }

    fn registers(&self) -> Option<&'static [RegisterInfo]> {
        None
    }

    /// A variable that tells where the thread is, such as `_wave_id`.
    fn position(&self, _name: &str) -> Option<Bound> {
        None
    }

    /// An integer's value right now.
    fn number(&self, _bound: &Bound) -> Option<u64> {
        None
    }

    /// A variable in the innermost frame of a function.
    fn variable_in(&self, _function: &str, _name: &str) -> Option<Bound> {
        None
    }
}

pub(crate) struct Binder<'a> {
    pub place: Option<Place<'a>>,
    pub environment: &'a dyn Environment,
}

impl Place<'_> {
    pub fn variable(&self, variable: &Variable) -> Bound {
        if self.is_in_prologue {
            return Bound::unavailable(variable.ty.clone(), Unavailable::InDoubt("not yet stored"));
        }
        if let Some(recovered) = self.recovered(variable) {
            return recovered;
        }
        let value = self.located(variable.ty.clone(), &variable.location);
        let Some(Length { location, is_last_index }) = &variable.length else { return value };
        let bound = self.located(primitive::size(), location);
        match binary("+", bound, number((*is_last_index).into())) {
            Ok(count) => Bound::new(value.ty.clone(), Node::Counted([value, count].into())),
            Err(_) => value,
        }
    }

    fn located(&self, ty: Type, location: &LocationList) -> Bound {
        let [first, last] = self.span;
        let frame_base = self.scope.as_ref().and_then(|scope| scope.function().frame_base.as_ref());
        let frame_base = frame_base.map(|base| base.over(first, first));
        Bound::new(ty, Node::Variable { locator: location.over(first, last), frame_base })
    }

    fn declared(&self, name: &str) -> Option<Variable> {
        std::iter::successors(self.scope.clone(), Scope::enclosing)
            .find_map(|scope| scope.variables().iter().find(|found| found.name == name).cloned())
    }

    pub fn local(&self, name: &str) -> Option<Bound> {
        Some(self.variable(&self.declared(name)?))
    }

    fn template_value(&self, name: &str) -> Option<Bound> {
        match self.scope.as_ref()?.template_argument(name)? {
            TemplateArgument::Value(value) => Some(self.located(value.ty, &value.location)),
            TemplateArgument::Type(_) => None,
        }
    }

    fn template_type(&self, name: &str) -> Option<Type> {
        match self.scope.as_ref()?.template_argument(name)? {
            TemplateArgument::Type(ty) => Some(ty),
            TemplateArgument::Value(_) => None,
        }
    }
}

impl Binder<'_> {
    pub(super) fn name(&self, name: &str) -> Result<Bound> {
        match (name, name.strip_prefix('$')) {
            ("true" | "false", _) => {
                Ok(Bound::constant(primitive::boolean(), (name == "true").into()))
            }
            ("nullptr" | "NULL", _) => Ok(null()),
            (_, Some(bare)) => {
                self.provided(bare).map_or_else(|| self.environment.convenience(name), Ok)
            }
            _ => (self.nearby(name))
                .or_else(|| self.global(name))
                .or_else(|| self.within(enclosing_scope(name)?, name.rsplit("::").next()?))
                .ok_or_else(|| ExpressionError::NoSymbol(name.into())),
        }
    }

    /// What hides the globals of this name.
    fn nearby(&self, name: &str) -> Option<Bound> {
        let place = self.place.as_ref()?;
        // The built-in names hide the placeholders that HIP's headers define for them.
        (place.local(name))
            .or_else(|| self.member(self.this()?, name).ok())
            .or_else(|| self.captured(name))
            .or_else(|| place.template_value(name))
            .or_else(|| match self.builtin(name)? {
                Builtin::Value(value) => Some(value),
                _ => None,
            })
            .or_else(|| self.extern_shared(place, name))
    }

    /// What a lambda of gcc's has captured.
    fn captured(&self, name: &str) -> Option<Bound> {
        self.place.as_ref()?.local("__closure")?.member(&format!("__{name}")).ok()
    }

    /// All overloads of a function, or else whatever has the name.
    pub(super) fn callees(&self, name: &str) -> Result<Vec<Bound>> {
        let functions = if self.nearby(name).is_none() { self.functions(name) } else { Vec::new() };
        if functions.is_empty() { Ok(vec![self.name(name)?.referent()?]) } else { Ok(functions) }
    }

    /// The object of the method that the place is in.
    pub(super) fn this(&self) -> Option<Bound> {
        super::bind::dereference(self.place.as_ref()?.local("this")?).ok()
    }

    pub(super) fn static_member(&self, ty: &Type, name: &str) -> Option<Bound> {
        let qualified = |record: &Record| {
            record.declarations().statics.iter().find(|member| member.name == name)?;
            Some(format!("::{}::{name}", record.name.as_ref()?))
        };
        self.global(&super::members::search(ty, qualified)?.1)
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
        // A damaged line number must not make this a long search.
        let element = (start.line..=here.line).rev().take(10_000).find_map(|line| {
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
        if name.split(' ').all(primitive::is_keyword) {
            return primitive::named(name);
        }
        (self.place.as_ref().and_then(|place| place.template_type(name)))
            .or_else(|| self.global_type(name))
            .or_else(|| primitive::named(name))
    }

    /// A variable hides a type of the same name, unless the syntax calls for a type.
    pub(super) fn means_type(&self, name: &str) -> bool {
        let has_variable = |place: &Place| {
            place.declared(name).is_some()
                || place.template_value(name).is_some()
                || place.image.module.global(&format!("::{name}"), Some(place.span[0])).is_some()
        };
        let is_hidden = name.starts_with('$')
            || self.place.as_ref().is_some_and(has_variable)
            || self.this().is_some_and(|this| this.member(name).is_ok());
        !is_hidden && self.type_named(name).is_some()
    }

    pub(super) fn resolve_type(&self, name: &TypeName) -> Result<Type> {
        let base = self.type_named(&name.name);
        let base = base.ok_or_else(|| ExpressionError::NoSymbol(name.name.clone()))?;
        name.modifiers.iter().try_fold(base, |ty, modifier| {
            Ok(match modifier {
                Modifier::Qualifier(qualifier) => {
                    Type::new(TypeKind::Qualified { qualifier, target: ty })
                }
                Modifier::Pointer(PointerKind::Pointer) => pointer_to(&ty),
                Modifier::Pointer(kind) => ty.reference(*kind),
                Modifier::Array(count) => ty.array(*count),
                Modifier::Function(names) => {
                    let parameters = names.iter().map(|name| self.resolve_type(name));
                    let parameters = parameters.collect::<Result<_>>()?;
                    Type::new(TypeKind::Function { result: ty, parameters })
                }
            })
        })
    }
}

pub(super) fn pointer_to(ty: &Type) -> Type {
    ty.pointer(AddressSpace::DEFAULT, 8)
}

pub(super) fn null() -> Bound {
    Bound::constant(pointer_to(&Type::void()), 0)
}
