//! Spells a type with its members, as gdb's `ptype` does.

use super::{Access, Array, Enumeration, Method, Pointer, Record, Type, TypeKind};

/// Members of anonymous types are spelled out too, but damaged DWARF may nest those for ever.
const MAX_ANONYMOUS: u32 = 100;

impl Type {
    /// What a typedef's name stands for.
    pub fn one_alias_less(&self) -> Self {
        match &*self.0 {
            TypeKind::Alias { target, .. } => target.clone(),
            _ => self.clone(),
        }
    }

    /// Without aliases, and with the body of the class or enumeration at its core.
    pub fn definition(&self) -> String {
        self.expanded("", &mut { MAX_ANONYMOUS }).to_string()
    }

    /// A type that is good only for spelling.
    fn expanded(&self, indent: &str, budget: &mut u32) -> Self {
        let mut expand = |ty: &Self| ty.expanded(indent, budget);
        Self::new(match &*self.0 {
            TypeKind::Alias { target, .. } => return expand(target),
            TypeKind::Qualified { qualifier, target } => {
                TypeKind::Qualified { qualifier, target: expand(target) }
            }
            TypeKind::Pointer(pointer) => {
                TypeKind::Pointer(Pointer { target: expand(&pointer.target), ..*pointer })
            }
            TypeKind::Array(array) => {
                TypeKind::Array(Array { element: expand(&array.element), ..*array })
            }
            TypeKind::Record(record) => TypeKind::Opaque { name: body(record, indent, budget) },
            TypeKind::Enumeration(found) => TypeKind::Opaque { name: enumerators(found) },
            _ => return self.clone(),
        })
    }
}

fn enumerators(enumeration: &Enumeration) -> String {
    let (mut expected, prefix) = (0, enumeration.prefix());
    let spell = |(name, value): &(String, u64)| {
        let is_implied = std::mem::replace(&mut expected, value.wrapping_add(1)) == *value;
        match (is_implied, enumeration.is_signed) {
            (true, _) => format!("{prefix}{name}"),
            (false, true) => format!("{prefix}{name} = {}", *value as i64),
            (false, false) => format!("{prefix}{name} = {value}"),
        }
    };
    let values: Vec<_> = enumeration.values.iter().map(spell).collect();
    let class = if enumeration.is_scoped { "class " } else { "" };
    let name = enumeration.name.as_ref().map_or(String::new(), |name| format!("{name} "));
    format!("enum {class}{name}{{{}}}", values.join(", "))
}

impl Access {
    fn keyword(self) -> &'static str {
        match self {
            Self::Public => "public",
            Self::Protected => "protected",
            Self::Private => "private",
        }
    }
}

fn signature(method: &Method, class: &str) -> String {
    let ty =
        TypeKind::Function { result: method.result.clone(), parameters: method.parameters.clone() };
    let declaration = Type::new(ty).declare(method.name.clone());
    let has_no_result = method.name.starts_with('~') || crate::name_matches(&method.name, class);
    format!(
        "{}{}{}{}",
        if method.is_static { "static " } else { "" },
        if method.is_virtual { "virtual " } else { "" },
        declaration.strip_prefix("void ").filter(|_| has_no_result).unwrap_or(&declaration),
        if method.is_const { " const" } else { "" },
    )
}

fn body(record: &Record, indent: &str, budget: &mut u32) -> String {
    let (members, declarations) = (record.members(), record.declarations());
    let (class, inner) = (record.name.as_deref().unwrap_or_default(), format!("{indent}    "));
    let (mut bases, mut lines) = (Vec::new(), Vec::new());
    for member in members.iter() {
        if member.is_base {
            let kind = if member.bit_offset.is_none() { " virtual" } else { "" };
            bases.push(format!("{}{kind} {}", member.access.keyword(), member.ty));
            continue;
        }
        let ty = match &*member.ty.0 {
            TypeKind::Record(Record { name: None, .. }) if *budget > 0 => {
                *budget -= 1;
                member.ty.expanded(&inner, budget)
            }
            _ => member.ty.clone(),
        };
        let width = member.bit_size.map_or(String::new(), |bits| format!(" : {bits}"));
        lines.push((member.access, ty.declare(member.name.clone().unwrap_or_default()) + &width));
    }
    for member in declarations.statics.iter().rev() {
        let line = format!("static {}", member.ty.declare(member.name.clone()));
        lines.insert(member.position.min(lines.len()), (member.access, line));
    }
    lines.retain(|(_, line)| !line.contains("_vptr.") && !line.contains("_vptr$"));
    let fields = lines.len();
    lines.extend(declarations.methods.iter().map(|found| (found.access, signature(found, class))));

    let mut text = format!("{} {class}", record.keyword).trim_end().to_owned();
    if !bases.is_empty() {
        text += &format!(" : {}", bases.join(", "));
    }
    text += " {\n";
    if lines.is_empty() {
        let what = if record.size.is_some() { "no data fields" } else { "incomplete type" };
        text += &format!("{inner}<{what}>\n");
    }
    let default = if record.keyword == "class" { Access::Private } else { Access::Public };
    let mut section = lines.iter().all(|(access, _)| *access == default).then_some(default);
    for (number, (access, line)) in lines.iter().enumerate() {
        if number == fields && fields > 0 {
            text += "\n";
        }
        if section.replace(*access) != Some(*access) {
            text += &format!("{indent}  {}:\n", access.keyword());
        }
        text += &format!("{inner}{line};\n");
    }
    format!("{text}{indent}}}")
}
