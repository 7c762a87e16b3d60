//! The members of structures and classes.

use std::sync::Arc;

use gimli::Operation::{Minus, UnsignedConstant};

use super::{DebugInfo, Entry, EntryId, Reader};
use crate::location::AddressSpace;
use crate::types::{
    Access, Declarations, Encoding, Member, Method, STRING, StaticMember, Type, TypeKind,
};

/// Clang leaves `std::string` for libstdc++'s own debug information to define, which few systems
/// have. Its layout is part of that library's ABI.
pub(super) fn from_library_abi(name: &str) -> Option<Type> {
    (name == STRING).then(|| {
        let character = Type::base("char", Encoding::SignedChar, 1);
        let pointer = character.pointer(AddressSpace::DEFAULT, 8);
        let members = [
            ("_M_dataplus", pointer),
            ("_M_string_length", Type::base("unsigned long", Encoding::Unsigned, 8)),
            ("_M_local_buf", character.array(16)),
        ];
        Type::structure(name, members)
    })
}

impl DebugInfo {
    pub fn members(&self, record: EntryId) -> Arc<[Member]> {
        if let Some(members) = self.members.lock().get(&record) {
            return members.clone();
        }
        let Some(class) = self.entry(record) else { return [].into() };
        let members: Arc<[Member]> =
            class.children().iter().filter_map(|child| child.member(&class)).collect();
        self.members.lock().insert(record, members.clone());
        members
    }

    pub fn declarations(&self, record: EntryId) -> Arc<Declarations> {
        if let Some(found) = self.declarations.lock().get(&record) {
            return found.clone();
        }
        let mut found = Declarations::default();
        let Some(class) = self.entry(record) else { return found.into() };
        let mut position = 0;
        for child in class.children() {
            match child.tag() {
                gimli::DW_TAG_subprogram => found.methods.extend(child.method(&class)),
                gimli::DW_TAG_template_type_parameter => {
                    found.template_types.push(child.value_type());
                }
                gimli::DW_TAG_member | gimli::DW_TAG_variable
                    if child.flag(gimli::DW_AT_declaration) =>
                {
                    if child.flag(gimli::DW_AT_artificial) {
                        continue;
                    }
                    let (ty, access) = (child.value_type(), child.access(&class));
                    found.statics.extend(child.name().map(|name| StaticMember {
                        name,
                        ty,
                        access,
                        position,
                    }));
                }
                gimli::DW_TAG_member => position += 1,
                _ => {}
            }
        }
        self.declarations.lock().entry(record).or_insert(found.into()).clone()
    }
}

impl Entry<'_> {
    fn access(&self, class: &Entry) -> Access {
        match self.number(gimli::DW_AT_accessibility).map(|code| gimli::DwAccess(code as u8)) {
            Some(gimli::DW_ACCESS_protected) => Access::Protected,
            Some(gimli::DW_ACCESS_private) => Access::Private,
            None if class.tag() == gimli::DW_TAG_class_type => Access::Private,
            _ => Access::Public,
        }
    }

    /// The standard operations of an attribute that is an expression.
    fn operations(&self, name: gimli::DwAt) -> Vec<gimli::Operation<Reader>> {
        let expression = self.value(name).and_then(|value| value.exprloc_value());
        let mut all = expression.map(|found| found.operations(self.unit_ref().encoding()));
        std::iter::from_fn(|| all.as_mut()?.next().ok()?).collect()
    }

    fn method(&self, class: &Entry) -> Option<Method> {
        let mut parameters = self.children();
        parameters.retain(|child| child.tag() == gimli::DW_TAG_formal_parameter);
        let (hidden, parameters): (Vec<_>, Vec<_>) =
            parameters.iter().partition(|parameter| parameter.flag(gimli::DW_AT_artificial));
        let points_to_const = |this: &&Entry| {
            matches!(this.value_type().kind(), TypeKind::Pointer(pointer)
                if pointer.target.is_const())
        };
        Some(Method {
            name: self.name().filter(|_| !self.flag(gimli::DW_AT_artificial))?,
            symbol_name: self.symbol_name()?,
            result: self.value_type(),
            parameters: parameters.into_iter().map(Entry::value_type).collect(),
            access: self.access(class),
            is_static: hidden.is_empty(),
            is_const: hidden.first().is_some_and(points_to_const),
            is_virtual: self.number(gimli::DW_AT_virtuality).is_some_and(|kind| kind != 0),
            has_no_body: self.flag(gimli::DW_AT_deleted)
                || self.number(gimli::DW_AT_defaulted)
                    == Some(gimli::DW_DEFAULTED_in_class.0.into()),
            slot: match self.operations(gimli::DW_AT_vtable_elem_location)[..] {
                [UnsignedConstant { value }] => Some(value),
                _ => None,
            },
        })
    }

    fn member(&self, class: &Entry) -> Option<Member> {
        let is_base = self.tag() == gimli::DW_TAG_inheritance;
        if !is_base && (self.tag() != gimli::DW_TAG_member || self.flag(gimli::DW_AT_declaration)) {
            return None;
        }
        let ty = self.value_type();
        let bit_size = self.number(gimli::DW_AT_bit_size);
        let location = gimli::DW_AT_data_member_location;
        let (bytes, offset_in_vtable) = match self.operations(location)[..] {
            _ if self.value(location).is_none() => (Some(0), None),
            [gimli::Operation::PlusConstant { value }] => (Some(value), None),
            // The Itanium ABI's virtual base: `dup, deref, N, minus, deref, plus`.
            [_, _, UnsignedConstant { value }, Minus, _, _] => (None, Some(value)),
            _ => (self.number(location), None),
        };
        // DWARF before version 4 counts a bit field from the top of its storage unit.
        let from_top = self.number(gimli::DW_AT_bit_offset).zip(bit_size).map(|(above, bits)| {
            let unit = self.number(gimli::DW_AT_byte_size).or(ty.size()).unwrap_or(0);
            unit.wrapping_mul(8).wrapping_sub(above).wrapping_sub(bits)
        });
        let within = self.number(gimli::DW_AT_data_bit_offset).or(from_top).unwrap_or(0);
        Some(Member {
            name: self.name(),
            ty,
            bit_offset: bytes.map(|bytes| bytes.wrapping_mul(8).wrapping_add(within)),
            bit_size,
            is_base,
            offset_in_vtable,
            is_artificial: self.flag(gimli::DW_AT_artificial),
            access: self.access(class),
        })
    }
}
