//! The types of C, C++ and OpenCL C.

mod class;
mod definition;
mod layout;
mod spelling;

use std::sync::{Arc, Weak};

pub(crate) use self::class::STRING;
pub use self::class::{Access, Declarations, Method, StaticMember};
use crate::Module;
use crate::dwarf::{DebugInfo, EntryId};
use crate::location::AddressSpace;

/// The name of the opaque type that a function returns if nothing says what it does.
pub const UNKNOWN_RESULT: &str = "<unknown return type>";

/// The name of the opaque type that stands for any further arguments.
pub const ELLIPSIS: &str = "...";

/// Cheap to clone. `Display` spells it as C does.
#[derive(Clone)]
pub struct Type(Arc<TypeKind>);

pub enum TypeKind {
    Void,
    Base {
        name: String,
        encoding: Encoding,
        size: u64,
    },
    Pointer(Pointer),
    Array(Array),
    Record(Record),
    Enumeration(Enumeration),
    Function {
        result: Type,
        parameters: Vec<Type>,
    },
    Alias {
        name: String,
        target: Type,
    },
    Qualified {
        qualifier: &'static str,
        target: Type,
    },
    /// A type whose values we cannot interpret.
    Opaque {
        name: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Boolean,
    Signed,
    Unsigned,
    SignedChar,
    UnsignedChar,
    /// IEEE 754, half precision included.
    Float,
    BrainFloat,
}

pub struct Pointer {
    pub kind: PointerKind,
    pub target: Type,
    pub space: AddressSpace,
    pub size: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PointerKind {
    Pointer,
    Reference,
    Rvalue,
}

pub struct Array {
    pub element: Type,
    pub count: Option<u64>,
    pub is_vector: bool,
    /// A vector of three takes the room of four.
    pub padded_size: Option<u64>,
}

/// A structure, class or union.
pub struct Record {
    pub keyword: &'static str,
    pub name: Option<String>,
    /// None if the type is only declared.
    pub size: Option<u64>,
    pub alignment: Option<u64>,
    /// What the compiler says of [`Record::is_passed_by_reference`], if anything.
    pub(crate) by_reference: Option<bool>,
    pub(crate) members: Members,
}

/// Members are read on demand, so types that point to each other form no cycle here.
pub(crate) enum Members {
    Given(Arc<[Member]>),
    InDwarf(Weak<DebugInfo>, EntryId),
}

/// A data member or base class.
#[derive(Clone)]
pub struct Member {
    pub name: Option<String>,
    pub ty: Type,
    /// None for a virtual base, whose place depends on the object.
    pub bit_offset: Option<u64>,
    /// Set for a bit field.
    pub bit_size: Option<u64>,
    pub is_base: bool,
    /// For a virtual base: how far before an object's virtual functions its offset is stored.
    pub offset_in_vtable: Option<u64>,
    /// Whether the compiler added it.
    pub is_artificial: bool,
    pub access: Access,
}

impl Member {
    fn plain(name: &str, ty: Type, offset: u64) -> Self {
        Self {
            name: Some(name.into()),
            ty,
            bit_offset: Some(offset.wrapping_mul(8)),
            bit_size: None,
            is_base: false,
            offset_in_vtable: None,
            is_artificial: false,
            access: Access::Public,
        }
    }
}

pub struct Enumeration {
    pub name: Option<String>,
    pub size: u64,
    pub is_signed: bool,
    pub is_scoped: bool,
    /// Widened to 64 bits.
    pub values: Vec<(String, u64)>,
}

impl Enumeration {
    /// The scopes that qualify its enumerators, each with its `::`.
    pub fn prefix(&self) -> String {
        let name = self.name.as_deref().unwrap_or_default();
        let scope = if self.is_scoped { Some(name) } else { crate::enclosing_scope(name) };
        scope.map_or(String::new(), |scope| format!("{scope}::"))
    }
}

/// The classes in which HIP and its libraries wrap 16-bit numbers.
const WRAPPED_NUMBERS: [(&str, Encoding); 4] = [
    ("__half", Encoding::Float),
    ("hip_bfloat16", Encoding::BrainFloat),
    ("__hip_bfloat16", Encoding::BrainFloat),
    ("rocblas_bfloat16", Encoding::BrainFloat),
];

impl Record {
    pub fn declarations(&self) -> Arc<Declarations> {
        match &self.members {
            Members::Given(_) => Arc::default(),
            Members::InDwarf(info, id) => {
                info.upgrade().map(|info| info.declarations(*id)).unwrap_or_default()
            }
        }
    }

    pub fn is_from(&self, module: &Module) -> bool {
        matches!(&self.members, Members::InDwarf(info, _)
            if info.as_ptr() == Arc::as_ptr(&module.debug_info))
    }

    /// Empty once the [`Module`](crate::Module) that defines the type is dropped.
    pub fn members(&self) -> Arc<[Member]> {
        match &self.members {
            Members::Given(members) => members.clone(),
            Members::InDwarf(info, id) => info.upgrade().map_or([].into(), |i| i.members(*id)),
        }
    }
}

impl Type {
    pub fn new(kind: TypeKind) -> Self {
        Self(Arc::new(kind))
    }

    pub fn void() -> Self {
        Self::new(TypeKind::Void)
    }

    pub fn base(name: &str, encoding: Encoding, size: u64) -> Self {
        Self::new(TypeKind::Base { name: name.into(), encoding, size })
    }

    /// A structure without padding.
    pub fn structure<'a>(name: &str, fields: impl IntoIterator<Item = (&'a str, Type)>) -> Self {
        Self::record("struct", name, fields)
    }

    pub fn union<'a>(name: &str, fields: impl IntoIterator<Item = (&'a str, Type)>) -> Self {
        Self::record("union", name, fields)
    }

    fn record<'a>(
        keyword: &'static str,
        name: &str,
        fields: impl IntoIterator<Item = (&'a str, Type)>,
    ) -> Self {
        let mut size = 0u64;
        let member = |(name, ty): (&str, Type)| {
            let offset = if keyword == "union" { 0 } else { size };
            size = size.max(offset.wrapping_add(ty.size().unwrap_or(0)));
            Member::plain(name, ty, offset)
        };
        let members = Members::Given(fields.into_iter().map(member).collect());
        Self::new(TypeKind::Record(Record {
            keyword,
            name: Some(name.into()),
            size: Some(size),
            alignment: None,
            by_reference: None,
            members,
        }))
    }

    pub fn pointer(&self, space: AddressSpace, size: u64) -> Self {
        let target = self.clone();
        Self::new(TypeKind::Pointer(Pointer { kind: PointerKind::Pointer, target, space, size }))
    }

    pub fn reference(&self, kind: PointerKind) -> Self {
        let (target, space) = (self.clone(), AddressSpace::DEFAULT);
        Self::new(TypeKind::Pointer(Pointer { kind, target, space, size: 8 }))
    }

    pub fn array(&self, count: u64) -> Self {
        let (element, count) = (self.clone(), Some(count));
        Self::new(TypeKind::Array(Array { element, count, is_vector: false, padded_size: None }))
    }

    /// What it is beneath its aliases and qualifiers.
    pub fn kind(&self) -> &TypeKind {
        &self.plain().0
    }

    /// The same without its outer aliases and qualifiers.
    pub fn plain(&self) -> &Self {
        match &*self.0 {
            TypeKind::Alias { target, .. } | TypeKind::Qualified { target, .. } => target.plain(),
            _ => self,
        }
    }

    pub fn is_const(&self) -> bool {
        match &*self.0 {
            TypeKind::Qualified { qualifier: "const", .. } => true,
            TypeKind::Alias { target, .. } | TypeKind::Qualified { target, .. } => {
                target.is_const()
            }
            _ => false,
        }
    }

    pub fn as_record(&self) -> Option<&Record> {
        if let TypeKind::Record(record) = self.kind() { Some(record) } else { None }
    }

    pub fn size(&self) -> Option<u64> {
        match self.kind() {
            TypeKind::Base { size, .. } => Some(*size),
            TypeKind::Pointer(pointer) => Some(pointer.size),
            TypeKind::Array(array) => {
                array.padded_size.or_else(|| array.element.size()?.checked_mul(array.count?))
            }
            TypeKind::Record(record) => record.size,
            TypeKind::Enumeration(enumeration) => Some(enumeration.size),
            _ => None,
        }
    }

    pub fn alignment(&self) -> u64 {
        self.alignment_within(&mut 500)
    }

    /// The budget ends the search in a damaged type that holds itself.
    fn alignment_within(&self, budget: &mut u32) -> u64 {
        let Some(left) = budget.checked_sub(1) else { return 1 };
        *budget = left;
        match self.kind() {
            TypeKind::Array(array) if !array.is_vector => array.element.alignment_within(budget),
            TypeKind::Record(record) => record.alignment.unwrap_or_else(|| {
                let members = record.members();
                let widest = members.iter().map(|m| m.ty.alignment_within(budget)).max();
                // A packed record's size need not be a multiple of its widest member's.
                widest.filter(|&a| record.size.unwrap_or(0).is_multiple_of(a)).unwrap_or(1)
            }),
            _ => self.size().unwrap_or(1).max(1),
        }
    }

    pub fn encoding(&self) -> Option<Encoding> {
        match self.kind() {
            TypeKind::Base { encoding, .. } => Some(*encoding),
            TypeKind::Record(Record { name: Some(name), size: Some(2), .. }) => {
                WRAPPED_NUMBERS.iter().find(|(class, _)| class == name).map(|(_, found)| *found)
            }
            _ => None,
        }
    }

    pub fn is_signed(&self) -> bool {
        match self.kind() {
            TypeKind::Enumeration(enumeration) => enumeration.is_signed,
            _ => matches!(self.encoding(), Some(Encoding::Signed | Encoding::SignedChar)),
        }
    }
}
