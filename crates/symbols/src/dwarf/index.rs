//! What one unit defines, by name and by address.

use rustc_hash::FxHashMap;

use super::names::last_component;
use super::{DebugInfo, Entry, EntryId, RangeMap, Unit};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// A function's code, or an inlined copy of it inside the function `within`.
    Function {
        within: EntryId,
    },
    Global,
    /// Only declared, but with its value.
    Constant,
    Type,
    Enumerator,
}

#[derive(Default)]
pub(super) struct Index {
    pub functions: RangeMap<EntryId>,
    /// By unqualified name, without template arguments.
    pub names: FxHashMap<String, Vec<(Kind, EntryId)>>,
    /// The namespace, class or enumeration around an entry.
    pub containers: FxHashMap<EntryId, EntryId>,
    /// Variables that have one address for the whole run, or may have, with their functions.
    pub statics: Vec<(EntryId, Option<EntryId>)>,
}

/// An entry that the walk is inside of.
struct Ancestor {
    id: EntryId,
    is_container: bool,
    function: Option<EntryId>,
    /// Whether a parameter has been met among its children: static variables come before them.
    past_statics: bool,
}

impl Index {
    pub fn build(info: &DebugInfo, unit: &Unit) -> Self {
        let mut index = Self::default();
        let Some(root) = info.root(unit) else { return index };
        let mut functions = Vec::new();
        let mut ancestors: Vec<Ancestor> = Vec::new();
        root.walk(|entry, depth| {
            ancestors.truncate(depth - 1);
            let (id, tag) = (entry.id(), entry.tag());
            let parent = ancestors.last_mut();
            let mut function = parent.as_ref().and_then(|parent| parent.function);
            if let Some(parent) = parent.as_ref().filter(|parent| parent.is_container) {
                index.containers.insert(id, parent.id);
            }
            let is_definition = !entry.flag(gimli::DW_AT_declaration);
            match tag {
                gimli::DW_TAG_subprogram => {
                    function = Some(id);
                    let ranges = entry.ranges();
                    if !ranges.is_empty() {
                        index.add(entry, Kind::Function { within: id });
                    }
                    functions.extend(ranges.into_iter().map(|range| (range, id)));
                }
                gimli::DW_TAG_inlined_subroutine => {
                    index.add(entry, Kind::Function { within: function.unwrap_or_default() });
                }
                gimli::DW_TAG_formal_parameter => parent.into_iter().for_each(|parent| {
                    parent.past_statics = true;
                }),
                gimli::DW_TAG_variable if is_definition => {
                    if function.is_none() {
                        index.add(entry, Kind::Global);
                    }
                    let leads = parent.is_none_or(|parent| {
                        function.is_none() || Some(parent.id) == function && !parent.past_statics
                    });
                    if leads && entry.value(gimli::DW_AT_abstract_origin).is_none() {
                        index.statics.push((id, function));
                    }
                }
                gimli::DW_TAG_variable | gimli::DW_TAG_member
                    if entry.value(gimli::DW_AT_const_value).is_some() =>
                {
                    index.add(entry, Kind::Constant);
                }
                gimli::DW_TAG_enumerator => index.add(entry, Kind::Enumerator),
                gimli::DW_TAG_base_type | gimli::DW_TAG_typedef => index.add(entry, Kind::Type),
                _ if is_tagged_type(tag) && is_definition => index.add(entry, Kind::Type),
                _ => {}
            }
            let is_container = is_tagged_type(tag) || tag == gimli::DW_TAG_namespace;
            ancestors.push(Ancestor { id, is_container, function, past_statics: false });
        });
        index.functions = functions.into_iter().collect();
        index
    }

    fn add(&mut self, entry: &Entry, kind: Kind) {
        if let Some(name) = entry.name() {
            self.names.entry(last_component(&name).into()).or_default().push((kind, entry.id()));
        }
    }
}

fn is_tagged_type(tag: gimli::DwTag) -> bool {
    matches!(
        tag,
        gimli::DW_TAG_structure_type
            | gimli::DW_TAG_class_type
            | gimli::DW_TAG_union_type
            | gimli::DW_TAG_enumeration_type
    )
}
