//! An ELF file of GPU code.

use std::borrow::Cow;

use object::SymbolKind::{Data, Text};
use object::read::elf::{ElfFile64, SectionHeader};
use object::{LittleEndian, Object, ObjectSection, ObjectSegment, ObjectSymbol, SectionKind};

use crate::{Error, KernelDescriptor, KernelMetadata, TargetId, metadata};

pub(crate) const ELF_MAGIC: &[u8] = b"\x7fELF";
const MACHINE_AMDGPU: u16 = 224;
const METADATA_NOTE: (&[u8], u32) = (b"AMDGPU", 32);

/// Addresses are the file's own, without the bias that loading adds.
pub struct CodeObject<'a> {
    elf: ElfFile64<'a, LittleEndian>,
    version: u16,
    target_id: TargetId,
}

/// A function or variable that the code object defines.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol<'a> {
    /// As the linker spells it.
    pub name: Cow<'a, str>,
    pub address: u64,
    /// Empty for a variable that starts as zeros.
    pub bytes: &'a [u8],
    pub is_function: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kernel {
    /// As the linker spells its function.
    pub name: String,
    /// What a dispatch packet calls the kernel object.
    pub descriptor_address: u64,
    pub descriptor: KernelDescriptor,
}

/// Whether the file starts as a code object does, whole or not.
pub(crate) fn is_code_object(bytes: &[u8]) -> bool {
    bytes.starts_with(ELF_MAGIC) && bytes.get(18..20) == Some(&MACHINE_AMDGPU.to_le_bytes())
}

impl<'a> CodeObject<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        if !is_code_object(bytes) {
            return Err(Error::NotCodeObject);
        }
        let elf = ElfFile64::<LittleEndian>::parse(bytes)?;
        if elf.segments().any(|segment| segment.data().is_err()) {
            return Err(Error::OutsideObject("a segment".into()));
        }
        let version = u16::from(bytes[8]) + 2;
        if !(3..=6).contains(&version) {
            return Err(Error::ObjectVersion(version));
        }
        let flags = bytemuck::pod_read_unaligned(&bytes[48..52]);
        Ok(Self { elf, version, target_id: TargetId::from_elf_flags(flags, version) })
    }

    pub fn version(&self) -> u16 {
        self.version
    }

    pub fn target_id(&self) -> &TargetId {
        &self.target_id
    }

    /// In order of address. A function whose symbol has no size reaches to the next one.
    pub fn symbols(&self) -> Result<Vec<Symbol<'a>>, Error> {
        let mut defined: Vec<_> = (self.elf.symbols().chain(self.elf.dynamic_symbols()))
            .filter(|symbol| matches!(symbol.kind(), Text | Data))
            .filter_map(|symbol| Some((symbol.section_index()?.0, symbol.address(), symbol)))
            .collect();
        defined.sort_by_key(|(section, address, symbol)| {
            (*section, *address, symbol.name_bytes().ok())
        });
        defined.dedup_by_key(|(section, address, symbol)| {
            (*section, *address, symbol.name_bytes().ok())
        });

        let mut symbols = Vec::with_capacity(defined.len());
        for (section_index, address, symbol) in &defined {
            let name = String::from_utf8_lossy(symbol.name_bytes()?);
            let section = self.elf.section_by_index(object::SectionIndex(*section_index))?;
            let is_function = symbol.kind() == Text;
            let mut size = symbol.size();
            if size == 0 && is_function {
                let next = defined.partition_point(|(s, a, _)| (s, a) <= (section_index, address));
                let next = defined.get(next).filter(|next| next.0 == *section_index);
                let section_end = section.address().saturating_add(section.size());
                size = next.map_or(section_end, |next| next.1).saturating_sub(*address);
            }
            let bytes = match section.data_range(*address, size)? {
                Some(bytes) => bytes,
                None if section.kind() == SectionKind::UninitializedData => &[],
                None => return Err(Error::OutsideObject(format!("the symbol {name:?}"))),
            };
            symbols.push(Symbol { name, address: *address, bytes, is_function });
        }
        Ok(symbols)
    }

    pub fn kernels(&self) -> Result<Vec<Kernel>, Error> {
        let kernel = |symbol: Symbol| {
            Some(Kernel {
                name: symbol.name.strip_suffix(".kd")?.into(),
                descriptor_address: symbol.address,
                descriptor: KernelDescriptor::parse(symbol.bytes.first_chunk()?),
            })
        };
        Ok(self.symbols()?.into_iter().filter_map(kernel).collect())
    }

    pub fn metadata(&self) -> Result<Vec<KernelMetadata>, Error> {
        let mut kernels = Vec::new();
        for section in self.elf.elf_section_table().iter() {
            for note in section.notes(LittleEndian, self.elf.data())?.into_iter().flatten() {
                let note = note?;
                if (note.name(), note.n_type(LittleEndian).0) == METADATA_NOTE {
                    kernels.extend(metadata::parse(note.desc())?);
                }
            }
        }
        Ok(kernels)
    }
}
