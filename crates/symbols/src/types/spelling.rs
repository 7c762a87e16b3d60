//! Spells types as C declarations do.

use std::fmt;

use super::{PointerKind, Type, TypeKind};

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.declare(String::new()))
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

fn spaced(left: &str, right: &str) -> String {
    if right.is_empty() { left.into() } else { format!("{left} {right}") }
}

impl Type {
    /// Declares `inner`, which is a name or the part of a declarator built so far.
    pub fn declare(&self, inner: String) -> String {
        match &*self.0 {
            TypeKind::Void => spaced("void", &inner),
            TypeKind::Base { name, .. }
            | TypeKind::Alias { name, .. }
            | TypeKind::Opaque { name } => spaced(name, &inner),
            TypeKind::Record(record) => match &record.name {
                Some(name) => spaced(name, &inner),
                None => spaced(&format!("{} {{...}}", record.keyword), &inner),
            },
            TypeKind::Enumeration(enumeration) => {
                spaced(enumeration.name.as_deref().unwrap_or("enum {...}"), &inner)
            }
            TypeKind::Qualified { qualifier, target } if target.is_spelled_as_pointer() => {
                target.declare(format!(" {}", spaced(qualifier, inner.trim_start())))
            }
            TypeKind::Qualified { qualifier, target } => {
                // gcc qualifies an array as well as its elements.
                let declared = target.declare(inner);
                let is_said = declared.split(' ').next() == Some(qualifier);
                if is_said { declared } else { spaced(qualifier, &declared) }
            }
            TypeKind::Pointer(pointer) => {
                let sign = match pointer.kind {
                    PointerKind::Pointer => "*",
                    PointerKind::Reference => "&",
                    PointerKind::Rvalue => "&&",
                };
                pointer.target.declare(match &*pointer.target.0 {
                    TypeKind::Array(_) | TypeKind::Function { .. } => format!("({sign}{inner})"),
                    _ => format!("{sign}{inner}"),
                })
            }
            TypeKind::Array(array) => {
                let count = array.count.map_or(String::new(), |count| count.to_string());
                array.element.declare(format!("{inner}[{count}]"))
            }
            TypeKind::Function { result, parameters } => {
                let list: Vec<_> = parameters.iter().map(Type::to_string).collect();
                let list = if list.is_empty() { "void".into() } else { list.join(", ") };
                result.declare(format!("{inner}({list})"))
            }
        }
    }

    fn is_spelled_as_pointer(&self) -> bool {
        match &*self.0 {
            TypeKind::Qualified { target, .. } => target.is_spelled_as_pointer(),
            kind => matches!(kind, TypeKind::Pointer(_)),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::location::AddressSpace;
    use crate::types::{Encoding, Type, TypeKind};

    #[test]
    fn declarators_nest_as_in_c() {
        let int = Type::base("int", Encoding::Signed, 4);
        let pointer = |ty: &Type| ty.pointer(AddressSpace::DEFAULT, 8);
        let constant = |target| Type::new(TypeKind::Qualified { qualifier: "const", target });
        let function = TypeKind::Function { result: int.clone(), parameters: vec![pointer(&int)] };
        assert_eq!(pointer(&int).array(3).to_string(), "int *[3]");
        assert_eq!(pointer(&int.array(3).array(2)).to_string(), "int (*)[2][3]");
        assert_eq!(constant(constant(int.clone()).array(3)).to_string(), "const int [3]");
        assert_eq!(constant(pointer(&constant(int))).to_string(), "const int * const");
        assert_eq!(pointer(&Type::new(function)).to_string(), "int (*)(int *)");
    }
}
