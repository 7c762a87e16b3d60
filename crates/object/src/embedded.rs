//! The code objects of OpenMP programs, which are in no bundle.
//!
//! Clang wraps each in a header of its own and GCC makes each an array, but both leave the ELF file
//! whole, so it is found by how it starts.

use memchr::memmem;
use object::elf::FileHeader64;
use object::read::elf::{FileHeader, SectionHeader};
use object::{LittleEndian, Object, ObjectSection};

use crate::Error;
use crate::code_object::{ELF_MAGIC, is_code_object};

pub(crate) fn code_objects<'a>(host: &object::File<'a>) -> Result<Vec<&'a [u8]>, Error> {
    let is_from_gcc =
        [".gnu.offload_funcs", ".gnu.offload_vars"].map(|name| host.section_by_name(name));
    let holders: &[_] = match is_from_gcc {
        [None, None] => &[".llvm.offloading"],
        _ => &[".llvm.offloading", ".data", ".rodata"],
    };
    let mut found = Vec::new();
    for section in holders.iter().filter_map(|name| host.section_by_name(name)) {
        let mut rest = section.data()?;
        while let Some(start) = memmem::find(rest, ELF_MAGIC) {
            rest = &rest[start..];
            let code = is_code_object(rest).then(|| whole_file(rest)).transpose()?;
            rest = &rest[code.map_or(0, <[u8]>::len).max(ELF_MAGIC.len())..];
            found.extend(code);
        }
    }
    Ok(found)
}

/// The ELF file with which `bytes` start.
fn whole_file(bytes: &[u8]) -> Result<&[u8], Error> {
    let header = FileHeader64::<LittleEndian>::parse(bytes)?;
    let sections = header.section_headers(LittleEndian, bytes)?;
    let table = (header.e_shoff(LittleEndian), size_of_val(sections) as u64);
    let parts =
        sections.iter().filter_map(|section| section.file_range(LittleEndian)).chain([table]);
    let end = parts.map(|(start, size)| start.saturating_add(size)).max().unwrap_or(0);
    bytes.get(..end as usize).ok_or_else(|| Error::OutsideObject("a section".into()))
}
