//! The registers that users can name, for each kind of thread.

mod amdgpu;
mod x86_64;

use wavebreak_isa::Target;
use wavebreak_symbols::location::{AddressSpace, Register};
use wavebreak_symbols::types::{Encoding, Type, TypeKind};

pub(crate) use self::amdgpu::{MODE, SCC, STATUS, TRAPSTS, of_wave};
pub(crate) use self::x86_64::{UPPER_HALF, of_host};
use crate::backend::Thread;
use crate::frame::Frame;

/// DWARF gives it this number on both architectures.
pub(crate) const PC: Register = Register(16);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Group {
    /// The program counter, and a host thread's integer registers.
    General,
    Scalar,
    Vector,
    System,
    /// Another name for a register or a part of one, which no list shows.
    Alias,
}

#[derive(Clone)]
pub(crate) struct RegisterInfo {
    pub name: String,
    pub group: Group,
    /// An array with an element for each lane, if there are several.
    pub ty: Type,
    /// What the back end calls its equal parts, the lowest first.
    pub parts: Vec<Register>,
    pub lanes: usize,
    /// Empty unless it is shown as flags.
    pub fields: &'static [Field],
}

/// A name, a first bit and a number of bits.
pub(crate) type Field = (&'static str, u32, u32);

/// All that a thread of this kind can have. A wave has only as many as its kernel asked for.
pub(crate) fn of_thread(thread: &dyn Thread, target: Target) -> &'static [RegisterInfo] {
    thread.wave().map_or_else(of_host, |wave| of_wave(target, wave.size as usize))
}

fn integer(size: u64, is_signed: bool) -> Type {
    let (prefix, encoding) =
        if is_signed { ("", Encoding::Signed) } else { ("u", Encoding::Unsigned) };
    Type::base(&format!("{prefix}int{}_t", size * 8), encoding, size)
}

fn code_pointer() -> Type {
    let function = TypeKind::Function { result: Type::void(), parameters: Vec::new() };
    Type::new(function).pointer(AddressSpace::DEFAULT, 8)
}

impl RegisterInfo {
    fn new(name: impl Into<String>, group: Group, ty: Type, parts: &[Register]) -> Self {
        Self { name: name.into(), group, ty, parts: parts.into(), lanes: 1, fields: &[] }
    }

    fn flags(name: &str, group: Group, register: Register, fields: &'static [Field]) -> Self {
        Self { fields, ..Self::new(name, group, integer(4, false), &[register]) }
    }

    /// The bytes that one lane has of one part.
    pub fn part_size(&self) -> usize {
        self.ty.size().unwrap_or(0) as usize / self.lanes / self.parts.len()
    }

    /// Each lane and part, in the order of the value's bytes.
    pub fn cells(&self) -> impl Iterator<Item = (usize, Register)> {
        (0..self.lanes).flat_map(|lane| self.parts.iter().map(move |part| (lane, *part)))
    }

    pub fn exists_in(&self, thread: &dyn Thread) -> bool {
        self.parts.iter().all(|part| *part == PC || thread.register(*part).is_some())
    }

    /// Its whole value in a frame, unless that is lost.
    pub fn read(&self, frame: &Frame) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        for (lane, part) in self.cells() {
            let value = if part == PC { frame.pc } else { frame.register_in_lane(part, lane)? };
            bytes.extend(&value.to_le_bytes()[..self.part_size()]);
        }
        Some(bytes)
    }

    /// Such as `[ FP_DENORM=15 IEEE ]`, for a register of flags. Fields that are zero are left out.
    pub fn spell_flags(&self, value: u64) -> Option<String> {
        let spell = |&(name, first, bits): &Field| match (value >> first & ((1 << bits) - 1), bits)
        {
            (0, _) => String::new(),
            (_, 1) => format!("{name} "),
            (field, _) => format!("{name}={field} "),
        };
        let fields: String = self.fields.iter().map(spell).collect();
        (!self.fields.is_empty()).then(|| format!("[ {fields}]"))
    }
}
