//! Turns type entries into the type model.

use super::Entry;
use super::classes::from_library_abi;
use crate::lanes::extend;
use crate::location::AddressSpace;
use crate::types::{
    Array, ELLIPSIS, Encoding, Enumeration, Members, Pointer, PointerKind, Record, Type, TypeKind,
    UNKNOWN_RESULT,
};

/// Only damaged DWARF nests deeper without passing through a record.
const MAX_DEPTH: usize = 64;

/// `DW_AT_LLVM_address_space`.
const ADDRESS_SPACE: gimli::DwAt = gimli::DwAt(0x3e10);

impl Entry<'_> {
    pub(super) fn as_type(&self) -> Type {
        self.read_type(0)
    }

    /// What its `DW_AT_type` names.
    pub(super) fn value_type(&self) -> Type {
        self.target(0)
    }

    fn target(&self, depth: usize) -> Type {
        let Some(holder) = self.holder_of(gimli::DW_AT_type) else { return Type::void() };
        match holder.reference(gimli::DW_AT_type).filter(|_| depth < MAX_DEPTH) {
            Some(entry) => entry.read_type(depth + 1),
            None => Type::new(TypeKind::Opaque { name: "<unknown type>".into() }),
        }
    }

    fn read_type(&self, depth: usize) -> Type {
        if let Some(known) = self.info.types.lock().get(&self.id()) {
            return known.clone();
        }
        let target = || self.target(depth);
        let qualified = |qualifier| Type::new(TypeKind::Qualified { qualifier, target: target() });
        let name = || self.qualified_name().unwrap_or_default();
        let ty = match self.tag() {
            gimli::DW_TAG_base_type => self.base_type(),
            gimli::DW_TAG_pointer_type => self.pointer(PointerKind::Pointer, target()),
            gimli::DW_TAG_reference_type => self.pointer(PointerKind::Reference, target()),
            gimli::DW_TAG_rvalue_reference_type => self.pointer(PointerKind::Rvalue, target()),
            gimli::DW_TAG_const_type => qualified("const"),
            gimli::DW_TAG_volatile_type => qualified("volatile"),
            gimli::DW_TAG_restrict_type => qualified("restrict"),
            gimli::DW_TAG_atomic_type => qualified("_Atomic"),
            gimli::DW_TAG_typedef => Type::new(TypeKind::Alias { name: name(), target: target() }),
            gimli::DW_TAG_array_type => self.array(target()),
            gimli::DW_TAG_structure_type => self.record("struct"),
            gimli::DW_TAG_class_type => self.record("class"),
            gimli::DW_TAG_union_type => self.record("union"),
            gimli::DW_TAG_enumeration_type => self.enumeration(&target()),
            gimli::DW_TAG_subroutine_type => self.function_type(depth),
            gimli::DW_TAG_unspecified_type if name() == "decltype(nullptr)" => {
                let target = self.pointer(PointerKind::Pointer, Type::void());
                Type::new(TypeKind::Alias { name: name(), target })
            }
            // An assembler says this of every function's result.
            gimli::DW_TAG_unspecified_type => {
                Type::new(TypeKind::Opaque { name: UNKNOWN_RESULT.into() })
            }
            tag => Type::new(TypeKind::Opaque { name: self.name().unwrap_or(tag.to_string()) }),
        };
        self.info.types.lock().insert(self.id(), ty.clone());
        ty
    }

    /// The parameters of one that takes any number end in [`ELLIPSIS`].
    pub(super) fn function_type(&self, depth: usize) -> Type {
        let parameter = |child: &Entry| match child.tag() {
            gimli::DW_TAG_formal_parameter => Some(child.target(depth)),
            gimli::DW_TAG_unspecified_parameters => {
                Some(Type::new(TypeKind::Opaque { name: ELLIPSIS.into() }))
            }
            _ => None,
        };
        // An instance may lack some of them.
        let declared = self.reference(gimli::DW_AT_abstract_origin);
        let parameters =
            declared.as_ref().unwrap_or(self).children().iter().filter_map(parameter).collect();
        Type::new(TypeKind::Function { result: self.target(depth), parameters })
    }

    fn base_type(&self) -> Type {
        let name = self.name().unwrap_or_default();
        let size = self.number(gimli::DW_AT_byte_size).unwrap_or(0);
        let encoding = match gimli::DwAte(self.number(gimli::DW_AT_encoding).unwrap_or(0) as u8) {
            gimli::DW_ATE_boolean => Encoding::Boolean,
            gimli::DW_ATE_signed => Encoding::Signed,
            gimli::DW_ATE_unsigned | gimli::DW_ATE_UTF => Encoding::Unsigned,
            gimli::DW_ATE_signed_char => Encoding::SignedChar,
            gimli::DW_ATE_unsigned_char => Encoding::UnsignedChar,
            gimli::DW_ATE_float if name == "__bf16" => Encoding::BrainFloat,
            gimli::DW_ATE_float => Encoding::Float,
            gimli::DW_ATE_complex_float => {
                let part = Type::base("", Encoding::Float, size / 2);
                return Type::structure(&name, [("real", part.clone()), ("imag", part)]);
            }
            _ => return Type::new(TypeKind::Opaque { name }),
        };
        Type::base(&name, encoding, size)
    }

    fn pointer(&self, kind: PointerKind, target: Type) -> Type {
        let dialect = self.unit.dialect;
        let class = self.number(gimli::DW_AT_address_class);
        let space = class.map_or(AddressSpace::DEFAULT, |class| dialect.pointer_space(class));
        let space = self.number(ADDRESS_SPACE).map_or(space, crate::amdgpu::space::from_dwarf);
        let size = self.number(gimli::DW_AT_byte_size).unwrap_or(dialect.pointer_size(space));
        Type::new(TypeKind::Pointer(Pointer { kind, target, space, size }))
    }

    fn array(&self, element: Type) -> Type {
        let is_vector = self.flag(gimli::DW_AT_GNU_vector);
        let padded_size = self.number(gimli::DW_AT_byte_size).filter(|_| is_vector);
        let mut dimensions = self.children();
        dimensions.retain(|child| child.tag() == gimli::DW_TAG_subrange_type);
        dimensions.iter().take(MAX_DEPTH).rev().fold(element, |element, dimension| {
            let count = (dimension.number(gimli::DW_AT_count))
                .or_else(|| Some(dimension.number(gimli::DW_AT_upper_bound)?.wrapping_add(1)));
            Type::new(TypeKind::Array(Array { element, count, is_vector, padded_size }))
        })
    }

    fn record(&self, keyword: &'static str) -> Type {
        let name = self.qualified_name();
        let is_declaration = self.flag(gimli::DW_AT_declaration);
        let definition = (name.as_deref().filter(|_| is_declaration))
            .and_then(|name| self.info.definition_of(name));
        if is_declaration
            && definition.is_none()
            && let Some(known) = name.as_deref().and_then(from_library_abi)
        {
            return known;
        }
        let entry = definition.as_ref().unwrap_or(self);
        Type::new(TypeKind::Record(Record {
            keyword,
            name: name.clone(),
            size: entry.number(gimli::DW_AT_byte_size),
            alignment: entry.number(gimli::DW_AT_alignment),
            by_reference: (entry.number(gimli::DW_AT_calling_convention))
                .map(|convention| convention == u64::from(gimli::DW_CC_pass_by_reference.0)),
            members: Members::InDwarf(self.info.this.clone(), entry.id()),
        }))
    }

    fn enumeration(&self, underlying: &Type) -> Type {
        let size = self.number(gimli::DW_AT_byte_size).or(underlying.size()).unwrap_or(4).min(8);
        let is_signed = underlying.is_signed();
        let value = |child: &Entry| {
            let bits = child.number(gimli::DW_AT_const_value)?;
            Some((child.name()?, extend(bits, size as u32 * 8, is_signed)))
        };
        Type::new(TypeKind::Enumeration(Enumeration {
            name: self.qualified_name(),
            size,
            is_signed,
            is_scoped: self.flag(gimli::DW_AT_enum_class),
            values: self.children().iter().filter_map(value).collect(),
        }))
    }
}
