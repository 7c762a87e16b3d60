//! Finds the variables, functions and types that are outside any function, in all images.

use std::path::Path;

use wavebreak_symbols::location::{Location, Unavailable};
use wavebreak_symbols::types::{Type, TypeKind, UNKNOWN_RESULT};
use wavebreak_symbols::{Scope, Symbol, Variable, enclosing_scope, name_matches};

use super::bind::dereference;
use super::bound::Node;
use super::names::pointer_to;
use super::{Binder, Bound, primitive};
use crate::images::{Image, Loaded};

/// An image to search.
#[derive(Clone, Copy)]
struct Source<'a> {
    image: &'a Image,
    /// None for the image of the place, which is wherever the frame has it.
    loaded: Option<&'a Loaded>,
    near: Option<u64>,
}

impl Source<'_> {
    fn at(self, ty: Type, address: u64) -> Bound {
        match self.loaded {
            Some(loaded) => Bound::at(ty, address.wrapping_add(loaded.load_bias)),
            None => Bound::new(ty, Node::InImage(address)),
        }
    }

    /// The variable that a library's own code uses, which another file may have replaced.
    fn as_linked(self, variable: &Variable) -> Option<Bound> {
        (variable.is_external && self.image.is_host()).then_some(())?;
        let slot = self.image.module.slot_of(&variable.symbol_name)?;
        dereference(self.at(pointer_to(&variable.ty), slot)).ok()
    }

    fn function(self, function: &Scope) -> Bound {
        self.at(function.function_type(), function.entry())
    }

    fn symbol(self, symbol: &Symbol) -> Bound {
        // It may be another name for a function that has debug information.
        let described = self.image.module.function_at(symbol.range.start).map(|found| found.root());
        if let Some(function) =
            described.filter(|found| !symbol.is_indirect && found.entry() == symbol.range.start)
        {
            return self.function(&function);
        }
        let unknown = |name: &str| Type::new(TypeKind::Opaque { name: name.into() });
        let ty = match symbol.is_function {
            true => {
                let result = unknown(UNKNOWN_RESULT);
                Type::new(TypeKind::Function { result, parameters: Vec::new() })
            }
            false => unknown(primitive::UNKNOWN_DATA),
        };
        self.at(ty, symbol.range.start)
    }
}

impl Bound {
    /// A global variable of any image.
    pub fn global(loaded: &Loaded, variable: &Variable) -> Self {
        Self::new(variable.ty.clone(), Node::Foreign(loaded.clone(), variable.location.over(0, 0)))
    }
}

/// The name without its scopes and template arguments.
fn identifier(name: &str) -> &str {
    let last = &name[enclosing_scope(name).map_or(0, |scope| scope.len() + 2)..];
    last.split(['<', '(']).next().unwrap_or(last)
}

impl Binder<'_> {
    /// The images that may define a name, that of the place first.
    fn sources<'a>(&'a self, name: &'a str) -> impl Iterator<Item = Source<'a>> {
        let own = self.place.as_ref().map(|place| Source {
            image: place.image,
            loaded: None,
            near: Some(place.span[0]),
        });
        let others = (self.environment.images().iter())
            .filter(move |other| own.is_none_or(|own| !std::ptr::eq(own.image, &*other.image)))
            .filter(move |other| other.image.module.mentions(identifier(name)))
            .map(|other| Source { image: &other.image, loaded: Some(other), near: None });
        own.into_iter().chain(others)
    }

    /// Tries a name in each class and namespace around the place, and then by itself.
    fn look_up<T>(&self, name: &str, find: impl Fn(Source, &str) -> Option<T>) -> Option<T> {
        let scope = self.place.as_ref().and_then(|place| place.scope.as_ref());
        let function =
            scope.filter(|_| !name.starts_with("::")).map(|s| s.subroutine().name.as_str());
        let scopes =
            std::iter::successors(function.and_then(enclosing_scope), |s| enclosing_scope(s));
        let mut names = scopes.map(|scope| format!("::{scope}::{name}")).chain([name.into()]);
        names.find_map(|qualified| self.sources(name).find_map(|source| find(source, &qualified)))
    }

    fn variable(&self, source: Source, variable: &Variable) -> Bound {
        let (ty, location) = (variable.ty.clone(), &variable.location);
        if let Some(bytes) = location.constant() {
            return Bound::fixed(ty, Location::Bytes { bytes, offset: 0 });
        }
        // AMD's compiler gives `__constant__` variables no location, but they have a symbol.
        let by_symbol = || {
            (variable.is_external && location.over(0, 0).is_nowhere()).then_some(())?;
            let mut symbols = source.image.module.symbols().iter();
            Some(symbols.find(|found| found.name == variable.symbol_name)?.range.start)
        };
        match (location.address().or_else(by_symbol), source.loaded) {
            (Some(address), _) if self.environment.is_before_run() => in_file(source, ty, address),
            (Some(address), _) => self
                .copy_in_program(source, variable, address)
                .or_else(|| source.as_linked(variable))
                .unwrap_or_else(|| source.at(ty, address)),
            (None, Some(loaded)) => Bound::global(loaded, variable),
            (None, None) => {
                Bound::new(ty, Node::Variable { locator: location.over(0, 0), frame_base: None })
            }
        }
    }

    /// The linker moves a library's variable into a program that uses it, and the original is dead.
    fn copy_in_program(&self, source: Source, variable: &Variable, address: u64) -> Option<Bound> {
        let program = self.environment.images().first().filter(|first| {
            variable.is_external
                && first.image.is_host()
                && !std::ptr::eq(&*first.image, source.image)
        })?;
        let (module, name) = (&program.image.module, &source.image.module.symbol_at(address)?.name);
        let is_its_own = module.global(&variable.name, None).is_some_and(|own| !own.is_external);
        let copy = module.symbols().iter().find(|symbol| symbol.name == *name && !is_its_own)?;
        Some(Bound::at(variable.ty.clone(), copy.range.start.wrapping_add(program.load_bias)))
    }

    pub(super) fn global(&self, name: &str) -> Option<Bound> {
        let find = |source: Source, name: &str| {
            let module = &source.image.module;
            let enumerator = || module.enumerator(name, source.near);
            (module.global(name, source.near).map(|variable| self.variable(source, &variable)))
                .or_else(|| enumerator().map(|(ty, value)| Bound::constant(ty, value)))
                .or_else(|| overloads(source, name).into_iter().next())
        };
        self.look_up(name, find).or_else(|| self.symbol(name))
    }

    pub(super) fn functions(&self, name: &str) -> Vec<Bound> {
        let find = |source: Source, name: &str| {
            Some(overloads(source, name)).filter(|all| !all.is_empty())
        };
        self.look_up(name, find).unwrap_or_default()
    }

    /// By the linker's name for it, or its name in the source.
    pub(super) fn symbol(&self, name: &str) -> Option<Bound> {
        let is_it = |symbol: &&Symbol| {
            symbol.name == name
                || symbol.name.contains(identifier(name))
                    && [symbol.short_name(), symbol.demangled()].iter().any(|spelled| {
                        name_matches(&format!("::{}", name.trim_start_matches(':')), spelled)
                    })
        };
        self.sources(name).find_map(|source| {
            Some(source.symbol(source.image.module.symbols().iter().find(is_it)?))
        })
    }

    pub(super) fn global_type(&self, name: &str) -> Option<Type> {
        self.look_up(name, |source, name| source.image.module.type_named(name, source.near))
    }

    /// A variable of a function that is running, a static one of a function or a file, or an enumerator.
    pub(super) fn within(&self, scope: &str, name: &str) -> Option<Bound> {
        let is_static =
            |variable: &&Variable| variable.name == name && variable.location.address().is_some();
        let find = |source: Source| {
            let module = &source.image.module;
            let in_function =
                |function: &Scope| function.variables().iter().find(is_static).cloned();
            let variable = (module.global_in(name, &|file| Path::new(file).ends_with(scope)))
                .or_else(|| module.functions_named(scope).iter().find_map(in_function))?;
            Some(self.variable(source, &variable))
        };
        let enumerator = || {
            let ty = self.global_type(scope)?;
            let TypeKind::Enumeration(enumeration) = ty.kind() else { return None };
            let (_, value) = enumeration.values.iter().find(|(found, _)| found == name)?;
            Some(Bound::constant(ty.clone(), *value))
        };
        (self.environment.variable_in(scope, name))
            .or_else(|| self.sources(name).find_map(find))
            .or_else(enumerator)
    }
}

/// The functions that are just so named, or else those that the name abbreviates.
fn overloads(source: Source, name: &str) -> Vec<Bound> {
    let mut functions = source.image.module.functions_named(name);
    // An assembler describes its functions without their types, and their symbols say as much.
    let is_typed = |function: &Scope| !matches!(function.return_type().kind(), TypeKind::Opaque { name } if name == "DW_TAG_unspecified_type");
    functions.retain(|function| function.caller().is_none() && is_typed(function));
    let is_exact =
        |function: &Scope| name_matches(&format!("::{name}"), &function.subroutine().name);
    if functions.iter().any(is_exact) {
        functions.retain(is_exact);
    }
    functions.iter().map(|function| source.function(function)).collect()
}

/// A variable as it will be when the program starts, but for the addresses that it holds.
fn in_file(source: Source, ty: Type, address: u64) -> Bound {
    let Some(size) = ty.size().filter(|size| *size <= 1 << 24) else {
        return Bound::unavailable(ty, Unavailable::InDoubt("the program is not running"));
    };
    let stored = source.image.module.bytes_at(address).unwrap_or_default();
    let bytes = stored.iter().copied().chain(std::iter::repeat(0)).take(size as usize).collect();
    Bound::fixed(ty, Location::Bytes { bytes, offset: 0 })
}
