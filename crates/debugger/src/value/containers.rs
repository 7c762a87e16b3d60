//! Shows libstdc++'s classes by their contents, as that library's printers for gdb do.
//!
//! A container that is not yet constructed holds garbage. Each element uses up some of the walk's
//! allowance, so no list is followed for ever.

use wavebreak_symbols::location::{AddressSpace, Unavailable};
use wavebreak_symbols::types::Type;

use super::walk::Walk;
use super::{failure, is_character};
use crate::data::{Label, Named, Value};
use crate::expression::library::{self, Class};
use crate::expression::{Bound, ExpressionError, primitive};

type Result<T> = std::result::Result<T, ExpressionError>;

/// The offsets of the links in a node of a red-black tree, and its size without the element.
const PARENT: u64 = 8;
const LEFT: u64 = 16;
const RIGHT: u64 = 24;
const TREE_NODE: u64 = 32;
const LIST_NODE: u64 = 16;
const HASH_NODE: u64 = 8;
/// No balanced tree that fits in memory is higher.
const MAX_HEIGHT: usize = 128;

/// Lets `?` give up on a layout that is not the one we know.
fn known<T>(part: Option<T>) -> Result<T> {
    part.ok_or(ExpressionError::NotRecord)
}

fn counted(name: &str, count: u64) -> String {
    format!("{name} with {count} element{}", if count == 1 { "" } else { "s" })
}

fn with_entry(summary: String, name: &str, value: Value) -> Value {
    Value::Container { summary, entries: vec![(Label::Name(name.into()), value)], is_cut: false }
}

impl Walk<'_> {
    /// None if the object is best shown by its members.
    pub(super) fn container(&mut self, object: &Bound, depth: usize) -> Option<Value> {
        let (class, allowance) = (Class::of(&object.ty)?, self.elements);
        // Where nothing may nest, as in a list of arguments, only a summary or a text is shown.
        let shown = match depth.checked_sub(1) {
            Some(depth) => self.contents(class, object, depth),
            None if matches!(class, Class::Pair | Class::Optional) => return None,
            None => {
                self.elements = 0;
                let summary = self.contents(class, object, 0);
                self.elements = allowance;
                summary
            }
        };
        match shown {
            Err(ExpressionError::NotRecord) => None,
            shown => Some(shown.unwrap_or_else(failure)),
        }
    }

    fn number(&self, bound: Option<Bound>) -> Result<u64> {
        self.viewer.number(&known(bound)?)
    }

    fn link(&self, address: u64) -> Result<u64> {
        self.viewer.number(&Bound::at(primitive::size(), address))
    }

    fn contents(&mut self, class: Class, object: &Bound, depth: usize) -> Result<Value> {
        let name = format!("std::{}", known(library::template_name(&object.ty))?);
        let of_argument =
            || known(library::template_type(&object.ty, 0)).map(|ty| format!("{name}<{ty}>"));
        let mut show =
            |part: Option<Bound>| Ok::<_, ExpressionError>(self.bound(&known(part)?, depth));
        match class {
            Class::Array => Err(ExpressionError::NotRecord),
            Class::Pair => {
                let mut member = |name: &str| {
                    show(object.inner(name)).map(|value| Named { name: name.into(), value })
                };
                Ok(Value::Record {
                    bases: Vec::new(),
                    members: vec![member("first")?, member("second")?],
                })
            }
            Class::UniquePointer => {
                Ok(with_entry(of_argument()?, "get()", show(library::smart_pointer(object))?))
            }
            Class::SharedPointer => {
                let pointer = show(library::smart_pointer(object))?;
                let state = match self.number(object.inner("_M_refcount._M_pi"))? {
                    0 => "empty".into(),
                    block => match [8, 12].map(|at| {
                        self.viewer.number(&Bound::at(primitive::int(), block.wrapping_add(at)))
                    }) {
                        [Ok(0), Ok(weak)] => format!("expired, weak count {weak}"),
                        [uses, weak] => {
                            format!("use count {}, weak count {}", uses? as i64, weak? as i64 - 1)
                        }
                    },
                };
                Ok(with_entry(format!("{} ({state})", of_argument()?), "get()", pointer))
            }
            Class::Optional => Ok(match self.number(object.inner("_M_payload._M_engaged"))? {
                0 => Value::Scalar(format!("{} [no contained value]", of_argument()?)),
                _ => {
                    let value = self.bound(&known(library::target(object))?, depth);
                    with_entry(of_argument()?, "[contained value]", value)
                }
            }),
            Class::String | Class::StringView => {
                known(
                    library::template_type(&object.ty, 0)
                        .is_none_or(|ty| is_character(&ty))
                        .then_some(()),
                )?;
                let (start, length) = (library::data(object), library::size(object));
                let (start, length) = (self.number(start)?, self.number(length)?);
                Ok(self.viewer.text_at(AddressSpace::DEFAULT, start, Some(length)))
            }
            Class::Vector | Class::Bits | Class::Deque => {
                let count = self.number(library::size(object))?;
                let summary = match class {
                    Class::Deque => counted(&name, count),
                    _ => format!(
                        "{name}{} of length {}, capacity {}",
                        if class == Class::Bits { "<bool>" } else { "" },
                        count as i64,
                        self.number(library::capacity(object))? as i64,
                    ),
                };
                let count = if (count as i64) < 0 { 0 } else { count };
                self.entries(summary, count, |walk, position| {
                    let position = Bound::constant(primitive::size(), position);
                    let element =
                        walk.viewer.capture(&known(library::element(object, position))?)?;
                    Ok((Label::None, walk.value(&element, &element.ty, 0, depth)))
                })
            }
            Class::List | Class::Tree | Class::HashTable => {
                self.linked(class, object, &name, depth)
            }
        }
    }

    fn entries(
        &mut self,
        summary: String,
        count: u64,
        mut entry: impl FnMut(&mut Self, u64) -> Result<(Label, Value)>,
    ) -> Result<Value> {
        let mut entries = Vec::new();
        while (entries.len() as u64) < count && self.has_room() {
            let before = self.elements;
            let next = entry(self, entries.len() as u64);
            self.spend(before, 1);
            match next {
                Ok(next) => entries.push(next),
                Err(ExpressionError::NotRecord) => return Err(ExpressionError::NotRecord),
                Err(error) => {
                    entries.push((Label::None, failure(error)));
                    break;
                }
            }
        }
        Ok(Value::Container { summary, is_cut: (entries.len() as u64) < count, entries })
    }

    /// The containers whose elements lie in nodes of their own.
    fn linked(&mut self, class: Class, object: &Bound, name: &str, depth: usize) -> Result<Value> {
        let element_of = |holder| library::template_type(&object.inner(holder)?.ty, 1);
        let count = self.number(library::size(object))?;
        let (element, first, header, summary): (Option<Type>, _, _, _) = match class {
            Class::List => (
                library::template_type(&object.ty, 0),
                "_M_impl._M_node._M_next",
                LIST_NODE,
                format!("{}std::__cxx11::list", if count == 0 { "empty " } else { "" }),
            ),
            Class::Tree => (
                element_of("_M_t"),
                "_M_t._M_impl._M_header._M_left",
                TREE_NODE,
                counted(name, count),
            ),
            _ => {
                (element_of("_M_h"), "_M_h._M_before_begin._M_nxt", HASH_NODE, counted(name, count))
            }
        };
        let element = known(element)?;
        let offset = header.next_multiple_of(element.alignment().min(1 << 16));
        let mut node = self.number(object.inner(first))?;
        self.entries(summary, count, |walk, position| {
            if position > 0 {
                node = if class == Class::Tree { walk.successor(node)? } else { walk.link(node)? };
            }
            let held =
                walk.viewer.capture(&Bound::at(element.clone(), node.wrapping_add(offset)))?;
            if !name.ends_with("map") {
                return Ok((
                    Label::Name(format!("[{position}]")),
                    walk.value(&held, &element, 0, depth),
                ));
            }
            let [key, value] = ["first", "second"].map(|name| known(held.as_bound().inner(name)));
            Ok((Label::Key(walk.bound(&key?, depth)), walk.bound(&value?, depth)))
        })
    }

    /// The next node of a tree, in order.
    fn successor(&self, mut node: u64) -> Result<u64> {
        let link = |node: u64, offset| self.link(node.wrapping_add(offset));
        let right = link(node, RIGHT)?;
        if right != 0 {
            node = right;
        }
        for _ in 0..MAX_HEIGHT {
            let next = link(node, if right != 0 { LEFT } else { PARENT })?;
            match right {
                0 if link(next, RIGHT)? != node => return Ok(next),
                1.. if next == 0 => return Ok(node),
                _ => node = next,
            }
        }
        Err(Unavailable::InDoubt("its links form a circle").into())
    }
}
