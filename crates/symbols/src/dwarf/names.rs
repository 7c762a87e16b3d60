//! Qualified C++ names, and looking things up by them.

use super::index::Kind;
use super::{DebugInfo, Entry, Scope, Variable};
use crate::types::{Type, TypeKind};

/// What is in these can be named as if it were outside them.
const UNSEEN_SCOPES: [&str; 2] = ["(anonymous namespace)", "__cxx11"];

/// Splits at each `::` that is outside template arguments.
fn components(name: &str) -> Vec<&str> {
    let (mut parts, mut start, mut depth) = (Vec::new(), 0, 0);
    for (at, character) in name.char_indices() {
        match character {
            '<' | '(' => depth += 1,
            '>' | ')' => depth -= 1,
            ':' if depth == 0 && at >= start && name[at..].starts_with("::") => {
                parts.push(&name[start..at]);
                start = at + 2;
            }
            _ => {}
        }
    }
    parts.push(&name[start..]);
    parts
}

/// The namespace or class of a qualified name.
pub fn enclosing_scope(name: &str) -> Option<&str> {
    name.get(..name.len().checked_sub(components(name).last()?.len() + 2)?)
}

fn without_arguments(component: &str) -> &str {
    let is_operator = component.starts_with("operator");
    component.split_once('<').filter(|_| !is_operator).map_or(component, |(name, _)| name)
}

pub(super) fn last_component(name: &str) -> &str {
    without_arguments(components(name).pop().unwrap_or(name))
}

/// Whether a user who writes `wanted` may mean `qualified`: leading namespaces and classes,
/// template arguments and spaces can be left out.
pub fn name_matches(wanted: &str, qualified: &str) -> bool {
    let squeezed = |text: &str| text.replace(' ', "");
    let is_seen = |part: &&str| !UNSEEN_SCOPES.contains(part) || wanted.contains(*part);
    let mut actual = components(qualified).into_iter().filter(is_seen).rev();
    components(wanted).into_iter().rev().all(|part| match actual.next() {
        Some(actual) => part == without_arguments(actual) || squeezed(part) == squeezed(actual),
        None => part.is_empty(),
    })
}

impl Entry<'_> {
    fn container(&self) -> Option<Entry<'_>> {
        let declaration = self.origins().last()?;
        let container = self.info.index(declaration.unit).containers.get(&declaration.id())?;
        self.info.entry(*container)
    }

    pub(super) fn qualified_name(&self) -> Option<String> {
        const MAX_NESTING: usize = 32;
        let mut name = self.name()?;
        let mut container = self.container().map(|entry| entry.id());
        for _ in 0..MAX_NESTING {
            let Some(outer) = container.and_then(|id| self.info.entry(id)) else { break };
            match outer.name() {
                Some(_)
                    if outer.tag() == gimli::DW_TAG_enumeration_type
                        && !outer.flag(gimli::DW_AT_enum_class) => {}
                Some(prefix) => name = format!("{prefix}::{name}"),
                None if outer.tag() == gimli::DW_TAG_namespace => {
                    name = format!("(anonymous namespace)::{name}");
                }
                None => {}
            }
            container = outer.container().map(|entry| entry.id());
        }
        Some(name)
    }
}

impl DebugInfo {
    /// The entries that `name` may mean.
    fn named<'a>(
        &'a self,
        name: &'a str,
        near: Option<u64>,
    ) -> impl Iterator<Item = (Kind, Entry<'a>)> {
        let key = last_component(name);
        self.units_from(near)
            .flat_map(move |unit| self.index(unit).names.get(key).into_iter().flatten())
            .filter_map(|&(kind, id)| Some((kind, self.entry(id)?)))
            .filter(move |(_, entry)| {
                entry.qualified_name().is_some_and(|q| name_matches(name, &q))
            })
    }

    /// The entry with just that name, or else the only name that it abbreviates.
    fn best_named<'a>(&'a self, name: &'a str, near: Option<u64>, kind: Kind) -> Option<Entry<'a>> {
        let mut partial: Vec<(Option<String>, Entry)> = Vec::new();
        for (_, entry) in self.named(name, near).filter(|(found, _)| *found == kind) {
            let qualified = entry.qualified_name();
            if qualified.as_deref() == Some(name.trim_start_matches("::")) {
                return Some(entry);
            }
            partial.push((qualified, entry));
        }
        let is_unambiguous = partial.windows(2).all(|pair| pair[0].0 == pair[1].0);
        partial.into_iter().next().filter(|_| is_unambiguous).map(|(_, entry)| entry)
    }

    pub fn functions_named(&self, name: &str) -> Vec<Scope> {
        self.index_all();
        self.named(name, None)
            .filter_map(|(kind, entry)| match kind {
                Kind::Function { within } => self.function(within)?.scope_of(entry.id()),
                _ => None,
            })
            .collect()
    }

    pub fn global(&self, name: &str, near: Option<u64>) -> Option<Variable> {
        // A class's constant is a variable as well if the program takes its address.
        let found = self.best_named(name, near, Kind::Global);
        found.or_else(|| self.best_named(name, near, Kind::Constant))?.variable(None)
    }

    /// The variable in the unit of a source file.
    pub fn global_in(&self, name: &str, is_wanted: &dyn Fn(&str) -> bool) -> Option<Variable> {
        let mut globals = self.named(name, None).filter(|(kind, _)| *kind == Kind::Global);
        let file = |entry: &Entry| self.root(entry.unit)?.name();
        globals
            .find(|(_, entry)| file(entry).is_some_and(|file| is_wanted(&file)))?
            .1
            .variable(None)
    }

    pub fn type_named(&self, name: &str, near: Option<u64>) -> Option<Type> {
        Some(self.best_named(name, near, Kind::Type)?.as_type())
    }

    /// The definition of a type that a unit only declares.
    pub(super) fn definition_of<'a>(&'a self, name: &'a str) -> Option<Entry<'a>> {
        self.named(name, None).map(|(_, entry)| entry).find(|entry| {
            entry.value(gimli::DW_AT_byte_size).is_some()
                && entry.qualified_name().as_deref() == Some(name)
        })
    }

    pub fn enumerator(&self, name: &str, near: Option<u64>) -> Option<(Type, u64)> {
        let entry = self.best_named(name, near, Kind::Enumerator)?;
        let ty = entry.container()?.as_type();
        let TypeKind::Enumeration(enumeration) = ty.kind() else { return None };
        let (_, value) = enumeration.values.iter().find(|(n, _)| n == last_component(name))?;
        Some((ty.clone(), *value))
    }
}

#[cfg(test)]
mod tests {
    use super::name_matches;

    #[test]
    fn a_name_may_omit_scopes_and_template_arguments() {
        let qualified = "grid::Cell<std::pair<int, float> >::get<3>";
        for wanted in ["get", "get<3>", "Cell::get", "::grid::Cell<std::pair<int,float>>::get"] {
            assert!(name_matches(wanted, qualified), "{wanted}");
        }
        for wanted in ["et", "get<4>", "pair::get", "::get", "outer::grid::Cell::get"] {
            assert!(!name_matches(wanted, qualified), "{wanted}");
        }
    }
}
