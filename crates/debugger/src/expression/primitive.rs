//! The types that exist without debug information.

use wavebreak_symbols::types::{Encoding, Type};

/// The name of the type of a variable that has a symbol but no debug information.
pub(super) const UNKNOWN_DATA: &str = "<data variable, no debug info>";

pub fn int() -> Type {
    integer(4, true)
}

pub fn unsigned() -> Type {
    integer(4, false)
}

/// `size_t`.
pub fn size() -> Type {
    integer(8, false)
}

pub fn boolean() -> Type {
    Type::base("bool", Encoding::Boolean, 1)
}

pub fn character() -> Type {
    Type::base("char", Encoding::SignedChar, 1)
}

pub fn integer(size: u64, signed: bool) -> Type {
    let (name, encoding) = match (size, signed) {
        (1, true) => ("signed char", Encoding::SignedChar),
        (1, false) => ("unsigned char", Encoding::UnsignedChar),
        (2, true) => ("short", Encoding::Signed),
        (2, false) => ("unsigned short", Encoding::Unsigned),
        (4, true) => ("int", Encoding::Signed),
        (4, false) => ("unsigned int", Encoding::Unsigned),
        (_, true) => ("long", Encoding::Signed),
        (_, false) => ("unsigned long", Encoding::Unsigned),
    };
    Type::base(name, encoding, size)
}

pub fn float(size: u64) -> Type {
    Type::base(if size == 4 { "float" } else { "double" }, Encoding::Float, size)
}

pub(super) fn is_keyword(word: &str) -> bool {
    let keywords =
        ["void", "bool", "char", "short", "int", "long", "signed", "unsigned", "float", "double"];
    keywords.contains(&word)
}

/// The type that a list of keywords names, such as `unsigned long int`, or a common short name.
pub fn named(name: &str) -> Option<Type> {
    match name {
        "void" => return Some(Type::void()),
        "bool" => return Some(boolean()),
        "char" => return Some(character()),
        "float" => return Some(float(4)),
        "double" => return Some(float(8)),
        "half" | "_Float16" => return Some(Type::base(name, Encoding::Float, 2)),
        "long double" => return Some(Type::base(name, Encoding::Float, 16)),
        "__bf16" | "bfloat16" => return Some(Type::base(name, Encoding::BrainFloat, 2)),
        "size_t" | "uintptr_t" => return Some(size()),
        _ => {}
    }
    let (mut size, mut signed) = (4, true);
    for word in name.split(' ') {
        let plain = word.strip_prefix('u').unwrap_or(word);
        signed &= plain == word;
        match plain {
            "char" | "int8_t" => size = 1,
            "short" | "int16_t" => size = 2,
            "long" | "int64_t" => size = 8,
            "int" | "int32_t" => {}
            _ if matches!(word, "signed" | "unsigned") => {}
            _ => return None,
        }
    }
    Some(integer(size, signed))
}
