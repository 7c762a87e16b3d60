//! One ELF file and all that it says about its source. Addresses are those in the file.

use std::ops::Range;
use std::sync::{Arc, LazyLock, OnceLock};

use object::read::elf::FileHeader;
use object::{Object, ObjectSection, ObjectSymbol};

use crate::call_frames::{CallFrames, HostCaller, HostFrame};
use crate::dialect::{DialectChooser, Standard};
use crate::dwarf::{DebugInfo, Image};
use crate::elf::{self, Segment, Symbol};
use crate::indexing::Indexing;
use crate::source::{Position, SourceFile};
use crate::types::Type;
use crate::{Function, LineRow, Scope, Variable, amdgpu};

#[derive(Debug, thiserror::Error)]
#[error("not a readable ELF file: {0}")]
pub struct ParseError(#[from] object::Error);

/// One of the functions that an address lies in: a real one, or one inlined into it.
#[derive(Clone)]
pub struct SourceFrame {
    pub function: Option<String>,
    pub position: Option<Position>,
    /// The innermost block of this function around the address, if there is DWARF.
    pub scope: Option<Scope>,
}

/// Parsing reads only the headers. Symbols are read when first needed, and so is DWARF, a unit at a
/// time. Whatever is damaged in it counts as absent.
pub struct Module {
    image: Image,
    segments: Vec<Segment>,
    /// The file that holds the debug information, which is most often the same.
    debug_file: Image,
    has_debug_info: bool,
    symbols: OnceLock<Vec<Symbol>>,
    call_frames: OnceLock<CallFrames>,
    pub(crate) debug_info: LazyLock<Arc<DebugInfo>, Box<dyn FnOnce() -> Arc<DebugInfo> + Send>>,
}

impl Module {
    pub fn parse(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Self, ParseError> {
        let image = Image::new(bytes);
        Self::from_files(image.clone(), image)
    }

    /// For a file whose debug information and symbols were moved to another.
    pub fn parse_split(
        bytes: impl AsRef<[u8]> + Send + Sync + 'static,
        debug_file: impl AsRef<[u8]> + Send + Sync + 'static,
    ) -> Result<Self, ParseError> {
        Self::from_files(Image::new(bytes), Image::new(debug_file))
    }

    fn from_files(image: Image, debug_file: Image) -> Result<Self, ParseError> {
        let file = object::File::parse(image.bytes())?;
        let is_amdgpu = matches!(&file, object::File::Elf64(elf)
            if elf.elf_header().e_machine(elf.endian()) == object::elf::EM_AMDGPU);
        let dialect: DialectChooser = if is_amdgpu { amdgpu::dialect } else { |_| &Standard };
        Ok(Self {
            segments: elf::segments(&file),
            has_debug_info: object::File::parse(debug_file.bytes())?.has_debug_symbols(),
            symbols: OnceLock::new(),
            call_frames: OnceLock::new(),
            debug_file: debug_file.clone(),
            debug_info: LazyLock::new(Box::new(move || {
                Indexing::WHOLE.during(|| DebugInfo::load(debug_file, dialect))
            })),
            image: image.clone(),
        })
    }

    pub(crate) fn section(&self, name: &str) -> Option<Vec<u8>> {
        use object::ObjectSection;
        let file = object::File::parse(self.debug_file.bytes()).ok()?;
        Some(file.section_by_name(name)?.uncompressed_data().ok()?.into())
    }

    /// Where the dynamic linker puts the address that this module's code uses for a variable.
    pub fn slot_of(&self, symbol_name: &str) -> Option<u64> {
        use object::{ObjectSymbol, ObjectSymbolTable, RelocationFlags, RelocationTarget};
        let file = object::File::parse(self.image()).ok()?;
        let symbols = file.dynamic_symbol_table()?;
        let (slot, _) = file.dynamic_relocations()?.find(|(_, relocation)| {
            relocation.flags() == RelocationFlags::Elf { r_type: object::elf::R_X86_64_GLOB_DAT }
                && matches!(relocation.target(), RelocationTarget::Symbol(index)
                    if symbols.symbol_by_index(index).and_then(|found| found.name()) == Ok(symbol_name))
        })?;
        Some(slot)
    }

    /// Whether only the symbols that other files link to are left.
    pub fn is_stripped(&self) -> bool {
        self.files().all(|file| file.symbol_table().is_none())
    }

    pub fn has_debug_info(&self) -> bool {
        self.has_debug_info
    }

    /// False if no name in the file can hold this identifier. It is far quicker than reading the
    /// symbols of a large library.
    pub fn mentions(&self, identifier: &str) -> bool {
        // gcc keeps the shortest names out of the string table.
        self.has_debug_info && identifier.len() < 4
            || [".dynstr", ".strtab", ".debug_str"]
                .into_iter()
                .any(|table| self.section_holds(table, identifier.as_bytes()) == Some(true))
    }

    /// False if no line table names this file. DWARF 5 keeps such names in a section of their own.
    pub fn mentions_source(&self, file_name: &[u8]) -> bool {
        [".debug_line_str", ".debug_line"]
            .into_iter()
            .find_map(|table| self.section_holds(table, file_name))
            == Some(true)
    }

    /// Finds one symbol by its linker's name, without reading them all into memory.
    pub fn address_of(&self, name: &str) -> Option<u64> {
        self.files().find_map(|file| {
            let mut symbols = file.dynamic_symbols().chain(file.symbols());
            symbols
                .find(|symbol| symbol.is_definition() && symbol.name_bytes() == Ok(name.as_bytes()))
                .map(|symbol| symbol.address())
        })
    }

    /// None if there is no such section.
    fn section_holds(&self, section: &str, text: &[u8]) -> Option<bool> {
        let holds = |file: object::File| {
            let bytes = file.section_by_name(section)?.uncompressed_data().ok()?;
            Some(memchr::memmem::find(&bytes, text).is_some())
        };
        self.files().filter_map(holds).max()
    }

    fn files(&self) -> impl Iterator<Item = object::File<'_>> {
        let is_split = !std::ptr::eq(self.image(), self.debug_file.bytes());
        let all =
            [self.image(), self.debug_file.bytes()].into_iter().take(1 + usize::from(is_split));
        all.filter_map(|bytes| object::File::parse(bytes).ok())
    }

    fn call_frames(&self) -> &CallFrames {
        self.call_frames.get_or_init(|| CallFrames::new(&self.image, &self.debug_file))
    }

    /// The caller of a host frame that is at `address`.
    pub fn unwind_host(&self, address: u64, frame: &dyn HostFrame) -> Option<HostCaller> {
        self.call_frames().unwind(address, frame)
    }

    /// Whether the code at an address is that to which signal handlers return.
    pub fn is_signal_frame(&self, address: u64) -> bool {
        self.call_frames().is_signal_frame(address)
    }

    /// Whether an address is in a procedure linkage table, which only passes calls on.
    pub fn is_linkage_stub(&self, address: u64) -> bool {
        self.files().next().is_some_and(|file| elf::is_linkage_stub(&file, address))
    }

    pub fn image(&self) -> &[u8] {
        self.image.bytes()
    }

    /// From the lowest address that is loaded to the highest.
    pub fn extent(&self) -> Range<u64> {
        let ranges = || self.segments.iter().map(|segment| &segment.addresses);
        let start = ranges().map(|range| range.start).min().unwrap_or(0);
        start..ranges().map(|range| range.end).max().unwrap_or(0)
    }

    /// The file's bytes from `address` to the end of its segment.
    pub fn bytes_at(&self, address: u64) -> Option<&[u8]> {
        let segment = self.segments.iter().find(|segment| segment.addresses.contains(&address))?;
        let bytes = self.image().get(segment.in_file.clone())?;
        bytes.get((address - segment.addresses.start) as usize..)
    }

    /// The name and addresses of each section that is loaded.
    pub fn sections(&self) -> Vec<(String, Range<u64>)> {
        use object::{Object, ObjectSection};
        let Ok(file) = object::File::parse(self.image()) else { return Vec::new() };
        let describe = |section: object::Section| {
            let (start, name) = (section.address(), section.name().ok()?.to_owned());
            (start != 0).then(|| (name, start..start.saturating_add(section.size())))
        };
        file.sections().filter_map(describe).collect()
    }

    /// In order of address.
    pub fn symbols(&self) -> &[Symbol] {
        self.symbols.get_or_init(|| Indexing::WHOLE.during(|| elf::symbols(self.files())))
    }

    pub fn symbol_at(&self, address: u64) -> Option<&Symbol> {
        let after = self.symbols().partition_point(|symbol| symbol.range.start <= address);
        self.symbols()[..after].last().filter(|symbol| symbol.range.contains(&address))
    }

    /// The functions and lines at an address, innermost first. There is always at least one.
    pub fn describe(&self, address: u64) -> Vec<SourceFrame> {
        let mut position = self.line_at(address).and_then(|row| row.position);
        let Some(mut scope) = self.scope_at(address) else {
            let function = self.symbol_at(address).map(Symbol::demangled);
            return vec![SourceFrame { function, position, scope: None }];
        };
        let mut frames = Vec::new();
        loop {
            let subroutine = scope.subroutine();
            frames.push(SourceFrame {
                function: Some(subroutine.name.clone()),
                position: std::mem::replace(&mut position, subroutine.call_site.clone()),
                scope: Some(scope.clone()),
            });
            match scope.caller() {
                Some(caller) => scope = caller,
                None => return frames,
            }
        }
    }

    pub fn function_at(&self, address: u64) -> Option<Arc<Function>> {
        self.debug_info.function_at(address)
    }

    /// The innermost block or inlined call at an address.
    pub fn scope_at(&self, address: u64) -> Option<Scope> {
        Some(self.function_at(address)?.scope_at(address))
    }

    /// The row of the line table that covers an address.
    pub fn line_at(&self, address: u64) -> Option<LineRow> {
        self.debug_info.lines_at(address)?.row_at(address)
    }

    /// The rows that start in a range of one function.
    pub fn lines_in(&self, range: Range<u64>) -> Vec<LineRow> {
        self.debug_info.lines_at(range.start).map_or(Vec::new(), |table| table.rows_in(range))
    }

    /// The statements of the first line that has code, from `line` on, in the wanted files.
    pub fn statements_from(&self, wanted: &dyn Fn(&SourceFile) -> bool, line: u32) -> Vec<LineRow> {
        let mut rows: Vec<_> = (self.debug_info.line_tables())
            .flat_map(|table| table.statements_from(wanted, line))
            .filter(|LineRow { range, .. }| {
                self.function_at(range.start).is_some() || self.symbol_at(range.start).is_some()
            })
            .collect();
        let nearest = rows.iter().map(LineRow::line).min();
        rows.retain(|row| Some(row.line()) == nearest);
        rows
    }

    pub fn source_files(&self) -> impl Iterator<Item = &Arc<SourceFile>> {
        self.debug_info.line_tables().flat_map(|table| table.files())
    }

    /// Every instance of a function, inlined ones included. Leading namespaces and classes, and
    /// template arguments, may be left out of the name.
    pub fn functions_named(&self, name: &str) -> Vec<Scope> {
        self.debug_info.functions_named(name)
    }

    /// The first address of a function's body, where its arguments can be read.
    pub fn after_prologue(&self, function: &Scope) -> u64 {
        let entry = function.entry();
        if function.caller().is_some() {
            return entry;
        }
        let rows: Vec<_> =
            function.ranges().iter().flat_map(|range| self.lines_in(range.clone())).collect();
        let marked = rows.iter().find(|row| row.ends_prologue);
        let second = || rows.iter().find(|row| row.is_statement && row.range.start > entry);
        marked.or_else(second).map_or(entry, |row| row.range.start)
    }

    /// A variable outside any function. The unit around the address `near` is searched first.
    pub fn global(&self, name: &str, near: Option<u64>) -> Option<Variable> {
        self.debug_info.global(name, near)
    }

    /// A variable outside any function, in a unit whose main source file has a wanted name.
    pub fn global_in(&self, name: &str, is_wanted: &dyn Fn(&str) -> bool) -> Option<Variable> {
        self.debug_info.global_in(name, is_wanted)
    }

    pub fn type_named(&self, name: &str, near: Option<u64>) -> Option<Type> {
        self.debug_info.type_named(name, near)
    }

    /// An enumerator's type and value.
    pub fn enumerator(&self, name: &str, near: Option<u64>) -> Option<(Type, u64)> {
        self.debug_info.enumerator(name, near)
    }
}
