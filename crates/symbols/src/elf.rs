//! What an ELF file says without DWARF: its symbols, and the bytes at an address.

use std::ops::Range;

use object::{
    Object, ObjectSection, ObjectSegment, ObjectSymbol, SymbolFlags, SymbolIndex, SymbolKind, elf,
};
use rustc_hash::FxHashMap;

const LINKAGE_TABLES: [&str; 3] = [".plt", ".plt.sec", ".plt.got"];
const STUB_SUFFIX: &str = "@plt";

/// A function or object in the symbol table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    /// As the linker spells it.
    pub name: String,
    pub range: Range<u64>,
    pub is_function: bool,
    /// Whether its code only returns the address of the function that suits this processor.
    pub is_indirect: bool,
}

impl Symbol {
    /// A function of which only the linker's name is known.
    pub fn function(name: &str) -> Self {
        Self { name: name.into(), range: 0..0, is_function: true, is_indirect: false }
    }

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
        let name = self.name.strip_suffix(STUB_SUFFIX).unwrap_or(&self.name);
        let mangled = name.starts_with("_Z").then(|| cpp_demangle::Symbol::new(name));
        mangled
            .and_then(|symbol| symbol.ok()?.demangle_with_options(&options).ok())
            .map_or_else(|| self.name.clone(), |plain| plain + &self.name[name.len()..])
    }
}

/// The defined symbols, by address.
pub(crate) fn symbols<'a>(files: impl Iterator<Item = object::File<'a>>) -> Vec<Symbol> {
    let mut symbols = Vec::new();
    for file in files {
        symbols.extend(file.symbols().chain(file.dynamic_symbols()).filter_map(defined));
        symbols.extend(linkage_stubs(&file).unwrap_or_default());
    }
    symbols.sort_by(|a, b| (a.range.start, &a.name).cmp(&(b.range.start, &b.name)));
    symbols.dedup();
    symbols
}

fn defined(symbol: object::Symbol) -> Option<Symbol> {
    let is_indirect = !symbol.is_undefined()
        && matches!(symbol.flags(), SymbolFlags::Elf { st_info, .. } if st_info.st_type() == elf::STT_GNU_IFUNC);
    ((symbol.is_definition() || is_indirect) && symbol.size() > 0).then_some(())?;
    Some(Symbol {
        name: symbol.name().ok()?.to_owned(),
        range: symbol.address()..symbol.address().checked_add(symbol.size())?,
        is_function: symbol.kind() == SymbolKind::Text,
        is_indirect,
    })
}

/// Names each entry of the linkage tables after the function whose slot it jumps through.
fn linkage_stubs(file: &object::File) -> Option<Vec<Symbol>> {
    const ENTRY_SIZE: usize = 16;
    const JUMP_THROUGH_SLOT: [u8; 2] = [0xff, 0x25];
    let relocations = file.section_by_name(".rela.plt")?.data().ok()?.as_chunks::<8>().0;
    let slots: FxHashMap<_, _> = (relocations.as_chunks().0.iter())
        .map(|[slot, info, _]| (u64::from_le_bytes(*slot), u64::from_le_bytes(*info) >> 32))
        .collect();
    let names = file.dynamic_symbol_table()?;
    let stub = |(start, code): (u64, &[u8])| {
        let jump = code.windows(2).position(|bytes| bytes == JUMP_THROUGH_SLOT)?;
        let distance = i32::from_le_bytes(*code[jump + 2..].first_chunk()?);
        let slot = start.wrapping_add(jump as u64 + 6).wrapping_add_signed(distance.into());
        let index = SymbolIndex(*slots.get(&slot)? as usize);
        let name = object::ObjectSymbolTable::symbol_by_index(&names, index).ok()?.name().ok()?;
        let range = start..start.checked_add(ENTRY_SIZE as u64)?;
        Some(Symbol {
            name: format!("{name}{STUB_SUFFIX}"),
            range,
            is_function: true,
            is_indirect: false,
        })
    };
    let tables = LINKAGE_TABLES[..2].iter().filter_map(|name| file.section_by_name(name));
    let entries = tables.flat_map(|table| {
        (table.address()..u64::MAX)
            .step_by(ENTRY_SIZE)
            .zip(table.data().unwrap_or_default().chunks(ENTRY_SIZE))
    });
    Some(entries.filter_map(stub).collect())
}

pub(crate) fn is_linkage_stub(file: &object::File, address: u64) -> bool {
    let mut tables = LINKAGE_TABLES.iter().filter_map(|name| file.section_by_name(name));
    tables.any(|table| address.wrapping_sub(table.address()) < table.size())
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
