//! Between names, lines and addresses.

use std::ops::Range;

use wavebreak_symbols::location::AddressSpace;
use wavebreak_symbols::types::TypeKind;
use wavebreak_symbols::{LineRow, SourceFrame, Symbol};

use super::Debugger;
use crate::breakpoint::PlaceSpec;
use crate::data::{Address, LineInfo, ShownAddress, Storage, SymbolEntry, SymbolPlace};
use crate::error::{Error, Result};
use crate::images::{Image, Loaded, Role};

/// An image at the addresses that users see: where it is loaded, or else those of its file.
#[derive(Clone, Copy)]
pub(super) struct Code<'a> {
    pub image: &'a Image,
    pub name: &'a str,
    pub is_loaded: bool,
    load_bias: u64,
}

impl<'a> Code<'a> {
    fn loaded(loaded: &'a Loaded) -> Self {
        let Loaded { image, name, load_bias, .. } = loaded;
        Self { image, name, is_loaded: true, load_bias: *load_bias }
    }

    pub fn is_library(&self) -> bool {
        matches!(self.image.role, Role::Library | Role::SystemLibrary)
    }

    fn in_file(&self, address: u64) -> u64 {
        address.wrapping_sub(self.load_bias)
    }

    fn in_memory(&self, address: u64) -> u64 {
        address.wrapping_add(self.load_bias)
    }

    pub fn holds(&self, address: u64) -> bool {
        self.image.module.extent().contains(&self.in_file(address))
    }

    pub fn bytes_at(&self, address: u64) -> Option<&'a [u8]> {
        self.image.module.bytes_at(self.in_file(address))
    }

    pub fn line_at(&self, address: u64) -> Option<LineRow> {
        self.image.module.line_at(self.in_file(address))
    }

    pub fn describe(&self, address: u64) -> Vec<SourceFrame> {
        self.image.module.describe(self.in_file(address))
    }

    fn symbol_at(&self, address: u64) -> Option<&'a Symbol> {
        self.image.module.symbol_at(self.in_file(address))
    }

    pub fn function_at(&self, address: u64) -> Option<(String, Range<u64>)> {
        let symbol = self.symbol_at(address).filter(|symbol| symbol.is_function)?;
        let addresses = self.in_memory(symbol.range.start)..self.in_memory(symbol.range.end);
        Some((symbol.demangled(), addresses))
    }

    pub fn label(&self, address: u64) -> ShownAddress {
        let within = |at: &Symbol| (at.demangled(), self.in_file(address) - at.range.start);
        ShownAddress {
            address: format!("{address:#x}"),
            symbol: self.symbol_at(address).map(within),
        }
    }

    /// The run of code around an address that belongs to one line.
    fn line_around(&self, address: u64) -> Option<LineRow> {
        let (module, mut row) = (&self.image.module, self.line_at(address)?);
        row.position.as_ref()?;
        let function = module.symbol_at(row.range.start);
        let same_line = |at: u64| {
            let other = module.line_at(at).filter(|other| other.position == row.position);
            other.filter(|_| module.symbol_at(at) == function).map(|other| other.range)
        };
        let mut range = row.range.clone();
        while let Some(before) = range.start.checked_sub(1).and_then(same_line) {
            range.start = before.start;
        }
        while let Some(after) = same_line(range.end) {
            range.end = after.end;
        }
        row.range = self.in_memory(range.start)..self.in_memory(range.end);
        Some(row)
    }
}

impl Debugger {
    /// The GPU's code comes before the host's, where a kernel has only a stub that launches it.
    pub(super) fn all_code(&self) -> Vec<Code<'_>> {
        let name = self.backend.program().to_str().unwrap_or_default();
        let absent = (self.images.known().iter().rev())
            .filter(|image| !image.is_replaced() && self.images.instances(image).next().is_none())
            .map(|image| Code { image, name, is_loaded: false, load_bias: 0 })
            // That was loaded in an earlier run.
            .filter(|code| !code.is_library());
        let mut all: Vec<_> = self.images.all_loaded().map(Code::loaded).chain(absent).collect();
        all.sort_by_key(|code| code.image.is_host());
        all
    }

    /// While nothing is loaded, the addresses of files overlap, and one with a symbol there wins.
    pub(super) fn code_at(&self, address: u64) -> Option<Code<'_>> {
        if self.run.is_some() {
            return self.images.all_loaded().map(Code::loaded).find(|code| code.holds(address));
        }
        let candidates = self.all_code().into_iter().filter(|code| code.holds(address));
        candidates.min_by_key(|code| code.symbol_at(address).is_none())
    }

    /// A function that has code of its own, and its first address.
    pub(super) fn function_named(&self, name: &str) -> Option<(Code<'_>, u64)> {
        let spec = name.parse().ok().filter(|spec| matches!(spec, PlaceSpec::Function { .. }))?;
        self.all_code().into_iter().find_map(|code| {
            let mut spots = PlaceSpec::resolve(&spec, code.image, &self.sources).into_iter();
            let spot = spots.find(|at| at.scope.as_ref().is_none_or(|at| at.caller().is_none()))?;
            Some((code, code.function_at(code.in_memory(spot.address))?.1.start))
        })
    }

    /// One for each copy of the place's code. Without a place it is the selected frame's line.
    pub fn line_info(&mut self, place: Option<&str>) -> Result<Vec<LineInfo>> {
        let address = match place.map(|place| place.strip_prefix('*')) {
            Some(Some(expression)) => Some(self.address_of(expression)?.offset),
            Some(None) => None,
            None => Some(self.with_frame(|frame, _| {
                Ok(frame.machine.pc.wrapping_sub((!frame.machine.is_innermost()).into()))
            })?),
        };
        let text = place.unwrap_or("$pc");
        let addresses: Vec<_> = match (address, self.function_named(text)) {
            (Some(address), _) => Vec::from_iter(self.code_at(address).zip(Some(address))),
            (None, Some(function)) => vec![function],
            (None, None) => self.addresses_of_line(text)?,
        };
        let describe = |(code, address): (Code, u64)| {
            let LineRow { range, position, .. } = code.line_around(address)?;
            let place = self.sources.place(&position?);
            let (start, end) = (code.label(range.start), code.label(range.end));
            Some(LineInfo { file: place.file, line: place.line, start, end })
        };
        let lines: Vec<_> = addresses.into_iter().filter_map(describe).collect();
        if lines.is_empty() { Err(Error::NoLineInfo(text.into())) } else { Ok(lines) }
    }

    fn addresses_of_line(&self, place: &str) -> Result<Vec<(Code<'_>, u64)>> {
        let mut spec: PlaceSpec = place.parse()?;
        if let (PlaceSpec::Line { file: file @ None, .. }, Some(cursor)) = (&mut spec, &self.cursor)
        {
            *file = Some(self.sources.get(&cursor.file).path.clone());
        }
        let addresses = self.all_code().into_iter().flat_map(|code| {
            let spots = spec.resolve(code.image, &self.sources).into_iter();
            spots.map(move |spot| (code, code.in_memory(spot.address)))
        });
        Ok(addresses.collect())
    }

    pub fn symbol_place(&self, Address { space, offset }: Address) -> Option<SymbolPlace> {
        let code = self.code_at(offset).filter(|_| space == AddressSpace::DEFAULT)?;
        let (name, within) = code.label(offset).symbol?;
        let mut sections = code.image.module.sections().into_iter();
        let section = sections.find(|(_, range)| range.contains(&code.in_file(offset)));
        let section = section.map(|(name, _)| name);
        Some(SymbolPlace { name, offset: within, section, file: code.name.into() })
    }

    pub fn storage_of(&mut self, name: &str) -> Result<Storage> {
        let is_local = self.with_frame(|frame, _| {
            let mut variables = [true, false].into_iter().flat_map(|kind| frame.variables(kind));
            Ok(variables.any(|variable| variable.name == name))
        });
        let is_local = is_local.unwrap_or(false);
        if let Some((_, entry)) = self.function_named(name).filter(|_| !is_local) {
            return Ok(Storage::Function(format!("{entry:#x}")));
        }
        let snapshot = self.evaluate(name)?;
        let Some((space, offset)) = snapshot.place() else { return Ok(Storage::NotInMemory) };
        let address = self.label(Address { space, offset }).address;
        Ok(match snapshot.ty.kind() {
            TypeKind::Function { .. } => Storage::Function(address),
            _ if is_local => Storage::Local(address),
            _ => Storage::Static(address),
        })
    }

    /// The functions or else the variables in the symbol tables, by file and name. Those without a
    /// known place in the source come last.
    pub fn find_symbols(
        &self,
        are_functions: bool,
        is_wanted: &dyn Fn(&str) -> bool,
    ) -> Result<Vec<SymbolEntry>> {
        let mut entries = Vec::new();
        for code in self.all_code() {
            let module = &code.image.module;
            for symbol in module.symbols().iter().filter(|at| at.is_function == are_functions) {
                self.interrupter.check()?;
                let name = symbol.short_name();
                if !is_wanted(&name) {
                    continue;
                }
                let function = are_functions.then(|| module.function_at(symbol.range.start));
                let declared = function.flatten().and_then(|function| {
                    let at = function.root().subroutine().declared_at.clone()?;
                    Some((self.sources.get(&at.file).name.clone(), at.line))
                });
                let variable = (!are_functions).then(|| module.global(&name, None)).flatten();
                entries.push(SymbolEntry {
                    name: name.clone(),
                    declaration: variable
                        .map_or_else(|| symbol.demangled(), |at| at.ty.declare(name)),
                    address: code.in_memory(symbol.range.start),
                    declared_at: declared,
                });
            }
        }
        entries.sort_by_cached_key(|entry| {
            let file = entry.declared_at.clone().map(|(file, _)| file);
            (file.is_none(), file, entry.declaration.clone())
        });
        entries.dedup_by(|a, b| {
            a.declared_at.is_some()
                && (&a.declared_at, &a.declaration) == (&b.declared_at, &b.declaration)
        });
        Ok(entries)
    }
}
