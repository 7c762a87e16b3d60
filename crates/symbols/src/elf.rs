//! What an ELF file says without DWARF: its symbols, and the bytes at an address.

use std::ops::Range;

use object::{Object, ObjectSegment, ObjectSymbol, SymbolKind};

/// A function or object in the symbol table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    /// As the linker spells it.
    pub name: String,
    pub range: Range<u64>,
    pub is_function: bool,
}

impl Symbol {
    /// As the source spells it, with the parameters of a C++ function.
    pub fn demangled(&self) -> String {
        self.demangle(cpp_demangle::DemangleOptions::new())
    }

    /// As the source spells it, without parameters or a return type.
    pub fn short_name(&self) -> String {
        self.demangle(cpp_demangle::DemangleOptions::new().no_params().no_return_type())
    }

    fn demangle(&self, options: cpp_demangle::DemangleOptions) -> String {
        // Without this prefix a plain name such as `f` would be read as the code for a type.
        let mangled = self.name.starts_with("_Z").then(|| cpp_demangle::Symbol::new(&self.name));
        mangled
            .and_then(|symbol| symbol.ok()?.demangle_with_options(&options).ok())
            .unwrap_or_else(|| self.name.clone())
    }
}

/// The defined symbols, by address.
pub(crate) fn symbols(file: &object::File) -> Vec<Symbol> {
    let mut symbols: Vec<_> = (file.symbols().chain(file.dynamic_symbols()))
        .filter(|symbol| symbol.is_definition() && symbol.size() > 0)
        .filter_map(|symbol| {
            Some(Symbol {
                name: symbol.name().ok()?.to_owned(),
                range: symbol.address()..symbol.address().checked_add(symbol.size())?,
                is_function: symbol.kind() == SymbolKind::Text,
            })
        })
        .collect();
    symbols.sort_by(|a, b| (a.range.start, &a.name).cmp(&(b.range.start, &b.name)));
    symbols.dedup();
    symbols
}

/// A loadable part of the file.
pub(crate) struct Segment {
    pub addresses: Range<u64>,
    pub in_file: Range<usize>,
}

pub(crate) fn segments(file: &object::File) -> Vec<Segment> {
    file.segments()
        .filter_map(|segment| {
            let (offset, size) = segment.file_range();
            Some(Segment {
                addresses: segment.address()..segment.address().checked_add(segment.size())?,
                in_file: offset as usize..offset.checked_add(size)? as usize,
            })
        })
        .collect()
}
