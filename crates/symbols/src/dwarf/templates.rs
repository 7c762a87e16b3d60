//! What a template's parameters stand for in one of its instances.

use super::{Entry, Variable};
use crate::types::Type;

/// `this` is a pointer, and both it and its class may be qualified.
const MAX_LINKS: usize = 8;

pub enum TemplateArgument {
    Value(Variable),
    Type(Type),
}

impl Entry<'_> {
    /// A parameter of this function, or of the class whose method it is.
    pub(super) fn template_argument(&self, name: &str) -> Option<TemplateArgument> {
        let own: Vec<_> = self.origins().flat_map(|origin| origin.children()).collect();
        let is_named = |entry: &&Self, name: &str| entry.name().is_some_and(|found| found == name);
        let this = own.iter().find(|entry| is_named(entry, "this")).cloned();
        let next = |entry: &Self| entry.holder_of(gimli::DW_AT_type)?.reference(gimli::DW_AT_type);
        let class = std::iter::successors(this, next).take(MAX_LINKS).last();
        let of_class = class.map(|class| class.children()).unwrap_or_default();
        let mut named = own.iter().chain(&of_class).filter(|entry| is_named(entry, name));
        named.find_map(|entry| match entry.tag() {
            gimli::DW_TAG_template_type_parameter => {
                Some(TemplateArgument::Type(entry.value_type()))
            }
            gimli::DW_TAG_template_value_parameter => {
                entry.constant_variable().map(TemplateArgument::Value)
            }
            _ => None,
        })
    }
}
