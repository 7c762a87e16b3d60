//! The classes of libstdc++ that we read by their layout. Their methods are mostly inlined or were
//! never instantiated, so calling them would seldom work, and could not in a condition.

use wavebreak_symbols::types::{Type, TypeKind};

use super::bind::{dereference, index};
use super::names::pointer_to;
use super::operators::{binary, convert, decay, number};
use super::{Bound, primitive};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Class {
    String,
    StringView,
    Vector,
    /// `std::vector<bool>`.
    Bits,
    Array,
    Deque,
    List,
    /// The maps and sets that are ordered.
    Tree,
    HashTable,
    UniquePointer,
    SharedPointer,
    Optional,
    Pair,
}

/// The name of the template that a class comes from, without `std::`.
pub(crate) fn template_name(ty: &Type) -> Option<&str> {
    let name = ty.as_record()?.name.as_deref().filter(|name| name.ends_with('>'))?;
    // A class that is nested in a container has a scope with arguments.
    let scope = wavebreak_symbols::enclosing_scope(name)?;
    matches!(scope, "std" | "std::__cxx11").then_some(())?;
    Some(name[scope.len() + 2..].split_once('<')?.0)
}

impl Class {
    pub fn of(ty: &Type) -> Option<Self> {
        Some(match template_name(ty)? {
            "basic_string" => Self::String,
            "basic_string_view" => Self::StringView,
            "vector" if ty.plain().to_string().starts_with("std::vector<bool,") => Self::Bits,
            "vector" => Self::Vector,
            "array" => Self::Array,
            "deque" => Self::Deque,
            "list" => Self::List,
            "map" | "multimap" | "set" | "multiset" => Self::Tree,
            "unordered_map" | "unordered_multimap" | "unordered_set" | "unordered_multiset" => {
                Self::HashTable
            }
            "unique_ptr" => Self::UniquePointer,
            "shared_ptr" | "weak_ptr" => Self::SharedPointer,
            "optional" => Self::Optional,
            "pair" => Self::Pair,
            _ => return None,
        })
    }
}

pub(crate) fn template_type(ty: &Type, position: usize) -> Option<Type> {
    ty.as_record()?.declarations().template_types.get(position).cloned()
}

impl Bound {
    /// The member at the end of a path such as `_M_impl._M_start`.
    pub fn inner(&self, path: &str) -> Option<Self> {
        path.split('.').try_fold(self.clone(), |whole, name| whole.member(name).ok())
    }
}

/// A pointer to the first of elements that lie side by side.
pub(crate) fn data(object: &Bound) -> Option<Bound> {
    match Class::of(&object.ty)? {
        // Clang leaves out the type of the member that holds it.
        Class::String => {
            let character = template_type(&object.ty, 0).unwrap_or_else(primitive::character);
            Some(object.clone().part(pointer_to(&character), 0))
        }
        Class::StringView => object.inner("_M_str"),
        Class::Vector => object.inner("_M_impl._M_start"),
        Class::Array => object.inner("_M_elems").map(decay),
        _ => None,
    }
}

pub(crate) fn size(object: &Bound) -> Option<Bound> {
    let distance = |from, to| binary("-", object.inner(to)?, object.inner(from)?).ok();
    let size = match Class::of(&object.ty)? {
        Class::String => object.inner("_M_string_length")?,
        Class::StringView => object.inner("_M_len")?,
        Class::Vector => distance("_M_impl._M_start", "_M_impl._M_finish")?,
        Class::Bits => {
            let words = distance("_M_impl._M_start._M_p", "_M_impl._M_finish._M_p")?;
            let whole = binary("*", words, number(64)).ok()?;
            binary("+", whole, object.inner("_M_impl._M_finish._M_offset")?).ok()?
        }
        Class::Array => {
            let elements = object.inner("_M_elems")?.ty.size()?;
            let count = elements.checked_div(template_type(&object.ty, 0)?.size()?)?;
            Bound::constant(primitive::size(), count)
        }
        Class::Deque => {
            let blocks = distance("_M_impl._M_start._M_node", "_M_impl._M_finish._M_node")?;
            let length = distance("_M_impl._M_start._M_first", "_M_impl._M_start._M_last")?;
            let tail = distance("_M_impl._M_finish._M_first", "_M_impl._M_finish._M_cur")?;
            let head = distance("_M_impl._M_start._M_first", "_M_impl._M_start._M_cur")?;
            let whole = binary("+", binary("*", blocks, length).ok()?, tail).ok()?;
            binary("-", whole, head).ok()?
        }
        Class::List => object.inner("_M_impl._M_node._M_size")?,
        Class::Tree => object.inner("_M_t._M_impl._M_node_count")?,
        Class::HashTable => object.inner("_M_h._M_element_count")?,
        _ => return None,
    };
    convert(size, &primitive::size()).ok()
}

pub(crate) fn capacity(object: &Bound) -> Option<Bound> {
    let end = object.inner("_M_impl._M_end_of_storage")?;
    let room = match Class::of(&object.ty)? {
        Class::Bits => {
            binary("*", binary("-", end, object.inner("_M_impl._M_start._M_p")?).ok()?, number(64))
        }
        _ => binary("-", end, data(object)?),
    };
    convert(room.ok()?, &primitive::size()).ok()
}

/// As in C++, the position is not checked.
pub(crate) fn element(object: &Bound, position: Bound) -> Option<Bound> {
    let apply = |sign, left, right| binary(sign, left, right).ok();
    match Class::of(&object.ty)? {
        Class::Array => index(object.inner("_M_elems")?, position).ok(),
        Class::Bits => {
            let words = object.inner("_M_impl._M_start._M_p")?;
            let word = index(words, apply("/", position.clone(), number(64))?).ok()?;
            let bit = apply("&", apply(">>", word, apply("%", position, number(64))?)?, number(1))?;
            convert(bit, &primitive::boolean()).ok()
        }
        Class::Deque => {
            let start = object.inner("_M_impl._M_start")?;
            let from_first = |end| apply("-", start.inner(end)?, start.inner("_M_first")?);
            let position = apply("+", position, from_first("_M_cur")?)?;
            let block = apply("/", position.clone(), from_first("_M_last")?)?;
            let block = index(start.inner("_M_node")?, block).ok()?;
            index(block, apply("%", position, from_first("_M_last")?)?).ok()
        }
        _ => index(data(object)?, position).ok(),
    }
}

/// The plain pointer in a `unique_ptr` or `shared_ptr`.
pub(crate) fn smart_pointer(object: &Bound) -> Option<Bound> {
    match Class::of(&object.ty)? {
        Class::SharedPointer => object.inner("_M_ptr"),
        Class::UniquePointer => {
            let target = template_type(&object.ty, 0)?;
            let pointer = match target.kind() {
                TypeKind::Array(array) => pointer_to(&array.element),
                _ => pointer_to(&target),
            };
            // The tuple holds the deleter first, which mostly takes no room.
            Some(object.clone().part(pointer, object.ty.size()?.checked_sub(8)?))
        }
        _ => None,
    }
}

/// What a method without arguments would return.
pub(super) fn method(object: &Bound, name: &str) -> Option<Bound> {
    match (name, Class::of(&object.ty)?) {
        ("size" | "length", _) => size(object),
        ("capacity", _) => capacity(object),
        ("empty", _) => binary("==", size(object)?, number(0)).ok(),
        ("data" | "c_str", _) => data(object),
        ("front", _) => element(object, number(0)),
        ("back", Class::Vector) => index(object.inner("_M_impl._M_finish")?, number(-1)).ok(),
        ("back", _) => element(object, binary("-", size(object)?, number(1)).ok()?),
        ("get", _) => smart_pointer(object),
        ("has_value", Class::Optional) => object.inner("_M_payload._M_engaged"),
        _ => None,
    }
}

/// What `*object` gives.
pub(crate) fn target(object: &Bound) -> Option<Bound> {
    match Class::of(&object.ty) {
        Some(Class::Optional) => object.inner("_M_payload._M_payload._M_value"),
        Some(_) => dereference(smart_pointer(object)?).ok(),
        // An iterator of a vector or string.
        None => {
            object
                .ty
                .plain()
                .to_string()
                .starts_with("__gnu_cxx::__normal_iterator<")
                .then_some(())?;
            dereference(object.inner("_M_current")?).ok()
        }
    }
}
