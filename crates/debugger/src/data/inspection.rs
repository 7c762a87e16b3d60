//! The answers to requests that look beyond frames and variables.

use std::ops::Range;
use std::path::PathBuf;

use wavebreak_symbols::lanes::LaneMask;
use wavebreak_symbols::location::AddressSpace;

use super::{CodePlace, Format, FrameInfo, SourcePlace, Value};
use crate::backend::devices::Dispatch;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    pub space: AddressSpace,
    pub offset: u64,
}

/// An address as it is shown.
#[derive(Debug)]
pub struct ShownAddress {
    /// Such as `0x1000` or `local#0x10`.
    pub address: String,
    /// The symbol that it lies in, and how far into that.
    pub symbol: Option<(String, u64)>,
}

/// How to read memory that has no type.
#[derive(Clone, Copy, Debug)]
pub enum Unit {
    /// Of one, two, four or eight bytes.
    Number {
        format: Format,
        size: usize,
    },
    Text,
    Instruction,
}

#[derive(Debug)]
pub enum Item {
    Value(Value),
    Instruction(Box<InstructionInfo>),
}

#[derive(Debug)]
pub struct InstructionInfo {
    pub address: u64,
    pub label: ShownAddress,
    pub bytes: Vec<u8>,
    pub text: String,
    /// An address that it names, such as a branch's target.
    pub refers_to: Option<ShownAddress>,
    /// Whether the selected frame runs it next.
    pub is_current: bool,
    pub place: Option<SourcePlace>,
}

/// Which code to disassemble. Each text is an expression.
#[derive(Clone, Copy, Debug)]
pub enum Extent<'a> {
    SelectedFunction,
    /// Its name, or an address in it.
    Function(&'a str),
    Between(&'a str, &'a str),
    Length(&'a str, &'a str),
}

#[derive(Debug)]
pub struct Disassembly {
    /// Set if this is a whole function.
    pub function: Option<String>,
    pub addresses: Range<u64>,
    pub instructions: Vec<InstructionInfo>,
}

#[derive(Debug)]
pub struct RegisterValue {
    pub name: String,
    /// In hexadecimal.
    pub raw: Value,
    /// As its type says. None for a vector, and for a register whose value is lost.
    pub natural: Option<Value>,
}

#[derive(Debug)]
pub struct AddressSpaceInfo {
    pub name: &'static str,
    pub dwarf_number: u8,
    /// In bits.
    pub address_size: u32,
    pub null: u64,
}

/// A row of a list.
#[derive(Debug)]
pub struct Listed<T> {
    /// Whether the selected thread belongs to it.
    pub is_current: bool,
    pub item: T,
}

#[derive(Debug)]
pub struct DispatchInfo {
    pub dispatch: Dispatch,
    pub kernel: Option<String>,
}

/// A shared library or a code object.
#[derive(Debug)]
pub struct Library {
    pub name: String,
    /// Those of its code.
    pub addresses: Range<u64>,
    pub has_debug_info: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LaneState {
    Active,
    Inactive,
    /// It has no work-item.
    Unused,
}

#[derive(Debug)]
pub struct LaneRow {
    pub number: usize,
    pub target_id: String,
    pub state: LaneState,
    pub is_selected: bool,
    /// The wave's innermost frame, for an active lane.
    pub frame: Option<FrameInfo>,
    pub left_off: Option<CodePlace>,
}

/// Lanes in one state in which an expression has one value.
#[derive(Debug)]
pub struct LaneGroup {
    pub lanes: LaneMask,
    pub state: LaneState,
    pub value: Value,
}

#[derive(Clone, Copy, Debug)]
pub enum WorkItem {
    InGrid([u64; 3]),
    InGroup { group: [u64; 3], local: [u64; 3] },
}

/// A frame without its values.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    pub function: Option<String>,
    /// The program, library or code object that its code is in.
    pub image: Option<String>,
    /// A file and line, or else an address.
    pub position: Result<(String, u32), u64>,
}

/// Threads whose backtraces have the same functions and lines.
#[derive(Debug)]
pub struct StackGroup {
    pub is_waves: bool,
    /// Rising.
    pub threads: Vec<u32>,
    pub calls: Vec<Call>,
}

#[derive(Debug)]
pub struct FrameDetails {
    pub frame: FrameInfo,
    pub is_inlined: bool,
    pub caller: Option<FrameInfo>,
    pub callee: Option<FrameInfo>,
    /// The program, library or code object that its code is in.
    pub image: Option<String>,
}

#[derive(Debug)]
pub struct LineInfo {
    pub file: String,
    pub line: u32,
    pub start: ShownAddress,
    pub end: ShownAddress,
}

#[derive(Debug)]
pub struct SourceInfo {
    pub name: String,
    pub path: PathBuf,
    /// How many it has, or why it cannot be read.
    pub lines: Result<usize, String>,
}

/// Where to look for source files that have moved.
#[derive(Clone, Debug, Default)]
pub struct SourceSearch {
    pub folders: Vec<PathBuf>,
    /// The start of a path, and what to put in its place.
    pub substitutions: Vec<(PathBuf, PathBuf)>,
}

#[derive(Debug)]
pub struct SymbolPlace {
    pub name: String,
    pub offset: u64,
    pub section: Option<String>,
    pub file: String,
}

/// Where a name's object is, with the address as it is shown.
#[derive(Debug)]
pub enum Storage {
    Function(String),
    Static(String),
    Local(String),
    NotInMemory,
}

#[derive(Debug)]
pub struct SymbolEntry {
    pub name: String,
    pub declaration: String,
    pub address: u64,
    /// A file and line.
    pub declared_at: Option<(String, u32)>,
}
