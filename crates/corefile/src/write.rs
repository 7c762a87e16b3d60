//! Writing a core, all or nothing.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use nix::sys::resource::{Resource, getrlimit};
use object::elf::{self, FileHeader64, ProgramHeader64, SectionHeader64};
use object::{LittleEndian, Pod, bytes_of, bytes_of_slice};
use wavebreak_output::Draft;

use crate::notes::Notes;
use crate::{PAGE_SIZE, WriteError};

type Header = FileHeader64<LittleEndian>;
type ProgramHeader = ProgramHeader64<LittleEndian>;
type SectionHeader = SectionHeader64<LittleEndian>;

const CHUNK_BYTES: u64 = 1 << 20;
/// Room is left for the one section header that a long list of segments needs.
const TABLE_OFFSET: usize = size_of::<Header>() + size_of::<SectionHeader>();

/// A stretch of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment {
    pub address: u64,
    pub size: u64,
    /// How much of it must be read. The rest is known to be zeros.
    pub stored: u64,
    /// ELF's `PF_` bits.
    pub rights: u32,
}

/// A core in the making. It has no name until it is whole.
pub struct Destination(Draft);

fn zeroed<T: Pod + Copy>() -> T {
    // SAFETY: any bytes are a valid `Pod`.
    unsafe { std::mem::zeroed() }
}

fn program_header(kind: elf::ProgramType, segment: &Segment, offset: u64) -> ProgramHeader {
    let mut header: ProgramHeader = zeroed();
    header.p_type.set(LittleEndian, kind);
    header.p_flags.set(LittleEndian, elf::ProgramFlags(segment.rights));
    header.p_offset.set(LittleEndian, offset);
    header.p_vaddr.set(LittleEndian, segment.address);
    header.p_filesz.set(LittleEndian, segment.stored);
    header.p_memsz.set(LittleEndian, segment.size);
    header.p_align.set(LittleEndian, 1);
    header
}

fn file_headers(notes: &Notes, segments: usize) -> Vec<u8> {
    let (mut header, mut section): (Header, SectionHeader) = (zeroed(), zeroed());
    let identity = &mut header.e_ident;
    (identity.magic, identity.class) = (elf::ELFMAG, elf::ELFCLASS64);
    (identity.data, identity.version) = (elf::ELFDATA2LSB, elf::EV_CURRENT);
    let machine = if notes.host.threads.is_empty() { elf::EM_AMDGPU } else { elf::EM_X86_64 };
    header.e_type.set(LittleEndian, elf::ET_CORE);
    header.e_machine.set(LittleEndian, machine);
    header.e_version.set(LittleEndian, elf::EV_CURRENT.0.into());
    header.e_phoff.set(LittleEndian, TABLE_OFFSET as u64);
    header.e_ehsize.set(LittleEndian, size_of::<Header>() as u16);
    header.e_phentsize.set(LittleEndian, size_of::<ProgramHeader>() as u16);
    header.e_phnum.set(LittleEndian, segments.min(elf::PN_XNUM.into()) as u16);
    if segments >= elf::PN_XNUM.into() {
        header.e_shoff.set(LittleEndian, size_of::<Header>() as u64);
        header.e_shentsize.set(LittleEndian, size_of::<SectionHeader>() as u16);
        header.e_shnum.set(LittleEndian, 1);
        section.sh_info.set(LittleEndian, segments as u32);
    }
    [bytes_of(&header), bytes_of(&section)].concat()
}

/// Leaves a hole for each page of zeros.
fn write_sparsely(file: &File, mut bytes: &[u8], mut offset: u64) -> io::Result<()> {
    let is_blank = |page: &[u8]| page == &[0; PAGE_SIZE as usize][..page.len()];
    while !bytes.is_empty() {
        let pages = bytes.chunks(PAGE_SIZE as usize);
        let is_hole = pages.clone().take(1).all(is_blank);
        let length = pages.take_while(|page| is_blank(page) == is_hole).map(<[u8]>::len).sum();
        let (run, rest) = bytes.split_at(length);
        if !is_hole {
            file.write_all_at(run, offset)?;
        }
        (bytes, offset) = (rest, offset + length as u64);
    }
    Ok(())
}

impl Destination {
    /// Only its owner may read it, as a process's memory may hold secrets.
    pub fn create(path: &Path) -> Result<Self, WriteError> {
        if path.metadata().is_ok_and(|existing| !existing.is_file()) {
            return Err(WriteError::NotRegular);
        }
        Ok(Self(Draft::create(path, 0o600)?))
    }

    /// `read` gives how much it could read. A segment ends where that falls short.
    pub fn write(
        self,
        notes: &Notes,
        mut segments: Vec<Segment>,
        mut read: impl FnMut(u64, &mut [u8]) -> io::Result<usize>,
    ) -> Result<(), WriteError> {
        let (file, encoded) = (self.0.file(), notes.encode()?);
        let notes_offset =
            (TABLE_OFFSET + (1 + segments.len()) * size_of::<ProgramHeader>()) as u64;
        let mut offset = (notes_offset + encoded.len() as u64).next_multiple_of(PAGE_SIZE);
        let room = |segment: &Segment| segment.stored.next_multiple_of(PAGE_SIZE);
        let needed = segments.iter().map(room).fold(offset, u64::saturating_add);
        // Inside another program, passing the limit would kill it with `SIGXFSZ`.
        let (limit, _) = getrlimit(Resource::RLIMIT_FSIZE).map_err(io::Error::from)?;
        if needed > limit {
            return Err(WriteError::OverLimit { needed, limit });
        }
        file.set_len(needed)?;
        file.write_all_at(&encoded, notes_offset)?;

        // A core that is cut short then loses a few large arrays, rather than its stacks and waves.
        segments.sort_by_key(|segment| segment.stored);
        let (mut table, mut chunk) = (Vec::new(), vec![0; CHUNK_BYTES as usize]);
        for mut segment in segments {
            let next = offset + room(&segment);
            let mut done = 0;
            while done < segment.stored {
                let chunk = &mut chunk[..(segment.stored - done).min(CHUNK_BYTES) as usize];
                let length = read(segment.address + done, chunk)?;
                write_sparsely(file, &chunk[..length], offset + done)?;
                done += length as u64;
                if length < chunk.len() {
                    (segment.size, segment.stored) = (done, done);
                }
            }
            table.push(program_header(elf::PT_LOAD, &segment, offset));
            offset = next;
        }
        table.sort_by_key(|header| header.p_vaddr.get(LittleEndian));
        let all_notes = Segment { address: 0, size: 0, stored: encoded.len() as u64, rights: 0 };
        table.insert(0, program_header(elf::PT_NOTE, &all_notes, notes_offset));
        file.write_all_at(&file_headers(notes, table.len()), 0)?;
        file.write_all_at(bytes_of_slice(&table), TABLE_OFFSET as u64)?;
        Ok(self.0.commit()?)
    }
}
