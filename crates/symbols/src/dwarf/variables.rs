//! Variables and parameters.

use gimli::{AttributeValue, DwAt};

use super::{DebugInfo, Entry};
use crate::dialect::VariableFacts;
use crate::location::{Expression, LocationList, Operation, Unavailable, VariableId, decode};
use crate::types::{Type, TypeKind};

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    /// What the linker would call it.
    pub symbol_name: String,
    pub ty: Type,
    pub is_parameter: bool,
    /// Whether other files can refer to it.
    pub is_external: bool,
    pub location: LocationList,
    pub length: Option<Length>,
}

/// What gives the number of elements of a variable-length array.
#[derive(Clone)]
pub struct Length {
    /// The place of a 64-bit number.
    pub location: LocationList,
    /// Whether that is the last index, and so one less.
    pub is_last_index: bool,
}

/// A variable that may have one address for the whole run.
pub(crate) struct StaticVariable {
    pub variable: Variable,
    /// The symbol of the function that declares it.
    pub function: Option<String>,
    /// The alignment that the source asks for.
    pub alignment: Option<u64>,
    pub producer: String,
    pub is_opencl: bool,
}

impl DebugInfo {
    pub fn static_variables(&self) -> Vec<StaticVariable> {
        let read = |&(id, function)| {
            let entry = self.entry(id)?;
            let function = Option::and_then(function, |id| self.entry(id));
            let root = self.root(entry.unit)?;
            Some(StaticVariable {
                variable: entry.variable(None)?,
                function: function.and_then(|function| function.symbol_name()),
                alignment: entry.number(gimli::DW_AT_alignment),
                producer: root.text(gimli::DW_AT_producer).unwrap_or_default(),
                is_opencl: root.number(gimli::DW_AT_language)
                    == Some(gimli::DW_LANG_OpenCL.0.into()),
            })
        };
        self.units().flat_map(|unit| &self.index(unit).statics).filter_map(read).collect()
    }
}

impl Entry<'_> {
    /// The variables of a scope. Those that an instance of an inlined function lacks, static ones
    /// among them, come from its abstract origin, which also gives their order.
    pub(super) fn variables(&self, frame_register: Option<u16>) -> Vec<Variable> {
        let mut own = self.children();
        let mut entries = Vec::new();
        let origin = self.reference(gimli::DW_AT_abstract_origin);
        for declared in origin.iter().flat_map(Entry::children) {
            let instance = own.iter().position(|entry| {
                let origin = entry.reference(gimli::DW_AT_abstract_origin);
                origin.is_some_and(|origin| origin.id() == declared.id())
            });
            entries.push(instance.map_or(declared, |at| own.remove(at)));
        }
        entries.iter().chain(&own).filter_map(|entry| entry.variable(frame_register)).collect()
    }

    pub(super) fn variable(&self, frame_register: Option<u16>) -> Option<Variable> {
        let is_parameter = self.tag() == gimli::DW_TAG_formal_parameter;
        let is_variable = is_parameter || self.tag() == gimli::DW_TAG_variable;
        let is_defined = is_variable && !self.flag(gimli::DW_AT_declaration);
        let is_constant = (is_variable || self.tag() == gimli::DW_TAG_member)
            && self.value(gimli::DW_AT_const_value).is_some();
        if !is_defined && !is_constant {
            return None;
        }
        let (name, ty) = (self.name()?, self.value_type());
        let mut location = (self.location_list(gimli::DW_AT_location))
            .or_else(|| self.constant().map(|value| LocationList::everywhere(Ok(vec![value]))))
            .unwrap_or_else(|| LocationList::everywhere(Ok(Vec::new())));
        let statics = &self.info.index(self.unit).statics;
        let facts = VariableFacts {
            id: VariableId(self.id()),
            ty: &ty,
            frame_register,
            may_be_static: statics.binary_search_by_key(&self.id(), |(id, _)| *id).is_ok(),
        };
        location.expressions_mut().for_each(|found| self.unit.dialect.correct(found, &facts));
        let is_unsized = matches!(ty.kind(), TypeKind::Array(array) if array.count.is_none());
        let length = is_unsized.then(|| self.length(frame_register)).flatten();
        let is_external = self.holder_of(gimli::DW_AT_external).is_some();
        Some(Variable {
            name,
            symbol_name: self.symbol_name()?,
            ty,
            is_parameter,
            is_external,
            location,
            length,
        })
    }

    /// For an entry that is no variable, but has a name, a type and a value.
    pub(super) fn constant_variable(&self) -> Option<Variable> {
        let (name, location) = (self.name()?, LocationList::everywhere(Ok(vec![self.constant()?])));
        let (symbol_name, ty) = (name.clone(), self.value_type());
        Some(Variable {
            name,
            symbol_name,
            ty,
            is_parameter: false,
            is_external: false,
            location,
            length: None,
        })
    }

    fn length(&self, frame_register: Option<u16>) -> Option<Length> {
        let array = self.holder_of(gimli::DW_AT_type)?.reference(gimli::DW_AT_type)?;
        let range = array.children().into_iter().next()?;
        let is_last_index = range.value(gimli::DW_AT_count).is_none();
        let bound = if is_last_index { gimli::DW_AT_upper_bound } else { gimli::DW_AT_count };
        // Clang names a variable that holds it, and gcc computes it.
        let location = match range.reference(bound) {
            Some(holder) if holder.value_type().size() == Some(8) => {
                holder.variable(frame_register)?.location
            }
            Some(_) => return None,
            None => {
                let mut location = range.location_list(bound)?;
                location.expressions_mut().for_each(|found| found.push(Operation::StackValue));
                location
            }
        };
        Some(Length { location, is_last_index })
    }

    fn constant(&self) -> Option<Operation> {
        let holder = self.holder_of(gimli::DW_AT_const_value)?;
        Some(Operation::Implicit(match holder.value(gimli::DW_AT_const_value)? {
            AttributeValue::Block(bytes) => bytes.slice().into(),
            _ => holder.number(gimli::DW_AT_const_value)?.to_le_bytes().into(),
        }))
    }

    pub(super) fn location_list(&self, name: DwAt) -> Option<LocationList> {
        let value = self.value(name)?;
        if let Some(expression) = value.exprloc_value() {
            return Some(LocationList::everywhere(decode(expression.0, Some(self))));
        }
        let Ok(Some(mut list)) = self.unit_ref().attr_locations(value) else {
            return Some(LocationList::everywhere(Err(Unavailable::Malformed)));
        };
        let entries = std::iter::from_fn(|| list.next().ok()?).map(|entry| {
            let expression: Expression = decode(entry.data.0, Some(self));
            (entry.range.begin..entry.range.end, expression)
        });
        Some(LocationList(entries.collect()))
    }

    /// The type at an offset in this entry's unit, as location expressions name it.
    pub fn type_at(&self, offset: gimli::UnitOffset) -> Option<Type> {
        Some(self.info.entry_in(self.unit, offset)?.as_type())
    }
}
