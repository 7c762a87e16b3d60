//! An expression as it was written.

use wavebreak_symbols::types::{PointerKind, Type};

pub(super) enum Syntax {
    Literal(Type, u64),
    /// With its final zero.
    Text(Vec<u8>),
    Name(String),
    /// `NAME@entry`.
    AtEntry(String),
    /// `'FILE'::NAME`, or the same with a function.
    Within(String, String),
    /// `{1, 2, 3}`.
    Array(Vec<Syntax>),
    Unary(&'static str, Box<Syntax>),
    Binary(&'static str, Box<[Syntax; 2]>),
    /// With the operator before its `=`, if any. A prefix `++` is one too.
    Assignment(Option<&'static str>, Box<[Syntax; 2]>),
    /// `x++` or `x--`, by the operator that it applies.
    Postfix(&'static str, Box<Syntax>),
    Conditional(Box<[Syntax; 3]>),
    Index(Box<[Syntax; 2]>),
    /// Either `.` or `->`: as in gdb, both work on a structure and on a pointer to one.
    Member(Box<Syntax>, String),
    Call(Box<Syntax>, Vec<Syntax>),
    Cast(TypeName, Box<Syntax>),
    /// `reinterpret_cast`, or gdb's `{TYPE} ADDRESS` beneath a `*`.
    Reinterpret(TypeName, Box<Syntax>),
    /// `SPACE#ADDRESS`.
    InSpace(String, Box<Syntax>),
    SizeOfType(TypeName),
    AlignOfType(TypeName),
}

pub(super) struct TypeName {
    pub name: String,
    /// Whether it follows `struct` or the like.
    pub is_tagged: bool,
    /// In the order in which they apply to the named type.
    pub modifiers: Vec<Modifier>,
}

pub(super) enum Modifier {
    Qualifier(&'static str),
    Pointer(PointerKind),
    Array(u64),
    Function(Vec<TypeName>),
}
