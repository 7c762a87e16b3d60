//! What a C++ class declares besides its data members and bases.

use super::{PointerKind, Record, Type, TypeKind};

pub(crate) const STRING: &str =
    "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Public,
    Protected,
    Private,
}

#[derive(Default)]
pub struct Declarations {
    pub statics: Vec<StaticMember>,
    pub methods: Vec<Method>,
    /// Those of its template's arguments that are types.
    pub template_types: Vec<Type>,
}

/// Its value is that of the global variable with its qualified name.
pub struct StaticMember {
    pub name: String,
    pub ty: Type,
    pub access: Access,
    /// How many data members are declared before it.
    pub position: usize,
}

pub struct Method {
    pub name: String,
    /// What the linker calls it. It has no code if the program never calls it.
    pub symbol_name: String,
    pub result: Type,
    /// Without `this`.
    pub parameters: Vec<Type>,
    pub access: Access,
    pub is_static: bool,
    pub is_const: bool,
    pub is_virtual: bool,
    /// Whether it is declared `= default` or `= delete`.
    pub has_no_body: bool,
    /// Its index in the table of virtual functions.
    pub slot: Option<u64>,
}

impl Record {
    /// Whether calls pass and return it in memory however small it is, as the Itanium ABI has it for
    /// a class that cannot be copied or destroyed trivially.
    pub fn is_passed_by_reference(&self) -> bool {
        self.needs_reference(&mut 500)
    }

    /// The budget ends the search in a damaged type that holds itself.
    fn needs_reference(&self, budget: &mut u32) -> bool {
        let (None, Some(left)) = (self.by_reference, budget.checked_sub(1)) else {
            return self.by_reference.unwrap_or(false);
        };
        *budget = left;
        let class = self.name.as_deref().unwrap_or_default();
        let copies = |method: &Method| match method.parameters.first().map(Type::kind) {
            Some(TypeKind::Pointer(source)) if source.kind != PointerKind::Pointer => {
                source.target.plain().to_string() == class
                    && crate::name_matches(&method.name, class)
            }
            _ => false,
        };
        let is_special = |method: &Method| method.name.starts_with('~') || copies(method);
        class == STRING
            || self
                .declarations()
                .methods
                .iter()
                .any(|found| is_special(found) && !found.has_no_body)
            || self.members().iter().any(|member| {
                let mut ty = &member.ty;
                while let TypeKind::Array(array) = ty.kind() {
                    ty = &array.element;
                }
                member.is_artificial
                    || ty.as_record().is_some_and(|inner| inner.needs_reference(budget))
            })
    }
}
