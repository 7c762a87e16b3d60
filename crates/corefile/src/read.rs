//! Reading a core: ours, Linux's, gdb's or ROCr's.

use std::path::{Path, PathBuf};

use object::LittleEndian;
use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, ProgramHeader};
use wavebreak_object::MappedFile;

use crate::notes::Notes;
use crate::{ReadError, Segment, Warning, WriteError};

/// What a core says of the memory from some address on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content<'a> {
    Bytes(&'a [u8]),
    Zeros(u64),
    /// It was in the part of the file that is missing.
    Lost,
    /// If a file was mapped there, the memory was as that file has it.
    Absent,
}

/// One process, in one file or, as ROCr and Linux leave it, in one for each of GPU and host.
pub struct Core {
    pub notes: Notes,
    /// The first to hold an address is believed.
    parts: Vec<Part>,
}

struct Part {
    path: PathBuf,
    bytes: MappedFile,
    /// In the order of their addresses, each with its offset in the file.
    segments: Vec<(Segment, u64)>,
    is_truncated: bool,
    /// Other writers than we also leave out memory that is not zeros, such as a device's.
    omits_only_zeros: bool,
}

impl Part {
    fn segment_at(&self, address: u64) -> Option<&(Segment, u64)> {
        let above = self.segments.partition_point(|(segment, _)| segment.address <= address);
        self.segments[..above]
            .last()
            .filter(|(segment, _)| address - segment.address < segment.size)
    }

    /// Its segments, without what it has left out.
    fn known(&self) -> impl Iterator<Item = Segment> {
        self.segments.iter().map(|&(segment, _)| match self.omits_only_zeros {
            true => segment,
            false => Segment { size: segment.stored, ..segment },
        })
    }

    fn content_at(&self, address: u64) -> Content<'_> {
        let Some((segment, offset)) = self.segment_at(address) else { return Content::Absent };
        let within = address - segment.address;
        if within >= segment.stored {
            let zeros = Content::Zeros(segment.size - within);
            return if self.omits_only_zeros { zeros } else { Content::Absent };
        }
        match present(&self.bytes, offset.saturating_add(within), segment.stored - within) {
            [] => Content::Lost,
            bytes => Content::Bytes(bytes),
        }
    }
}

/// As much of a range as the file has.
pub(crate) fn present(file: &[u8], offset: u64, size: u64) -> &[u8] {
    let rest = file.get(offset as usize..).unwrap_or_default();
    &rest[..rest.len().min(size as usize)]
}

fn checked_header(bytes: &[u8]) -> Result<&FileHeader64<LittleEndian>, ReadError> {
    let header = FileHeader64::<LittleEndian>::parse(bytes).or(Err(ReadError::NotCore))?;
    match (header.e_type(LittleEndian), header.e_machine(LittleEndian)) {
        (elf::ET_CORE, elf::EM_X86_64 | elf::EM_AMDGPU) => Ok(header),
        (elf::ET_CORE, _) => Err(ReadError::OtherMachine),
        _ => Err(ReadError::NotCore),
    }
}

impl Core {
    pub fn open(path: &Path) -> Result<Self, ReadError> {
        let bytes = MappedFile::open(path)?;
        let table = checked_header(&bytes)?.program_headers(LittleEndian, &*bytes);
        let (mut notes, mut segments, mut is_truncated) = (Notes::default(), Vec::new(), false);
        // Segments that overlap could make the notes far longer than the file.
        let mut notes_to_spare = bytes.len();
        for header in table.or(Err(ReadError::Damaged("list of segments")))? {
            let (offset, stored) = header.file_range(LittleEndian);
            let contents = present(&bytes, offset, stored);
            let is_cut_short = (contents.len() as u64) < stored;
            is_truncated |= is_cut_short;
            match header.p_type(LittleEndian) {
                elf::PT_NOTE => {
                    notes_to_spare = (notes_to_spare.checked_sub(contents.len()))
                        .ok_or(ReadError::Damaged("list of segments"))?;
                    notes.absorb(contents, is_cut_short)?;
                }
                elf::PT_LOAD => {
                    let (address, size) =
                        (header.p_vaddr(LittleEndian), header.p_memsz(LittleEndian));
                    if stored > size || address.checked_add(size).is_none() {
                        return Err(ReadError::Damaged("list of segments"));
                    }
                    let rights = header.p_flags(LittleEndian).0;
                    segments.push((Segment { address, size, stored, rights }, offset));
                }
                // ROCr leaves the rest of the list blank when it meets `ulimit -c`.
                elf::PT_NULL => is_truncated = true,
                _ => {}
            }
        }
        if notes.host.threads.is_empty() && notes.gpu.is_none() {
            return Err(if is_truncated { ReadError::Truncated } else { ReadError::Empty });
        }
        let omits_only_zeros = notes.extras.is_some() || notes.is_from_later_release;
        segments.retain(|(segment, _)| segment.size != 0);
        segments.sort_by_key(|(segment, _)| segment.address);
        Ok(Self {
            notes,
            parts: vec![Part {
                path: path.into(),
                bytes,
                segments,
                is_truncated,
                omits_only_zeros,
            }],
        })
    }

    /// Whether one is a core of the host alone, and the other of the same process's GPU. Process ids
    /// come again, so their addresses are compared.
    pub fn pairs_with(&self, other: &Self) -> bool {
        let is_gpu_of = |gpu: &Self, host: &Self| {
            let Some(state) = &gpu.notes.gpu else { return false };
            let segments = gpu.parts.iter().flat_map(Part::known).map(|segment| segment.address);
            gpu.notes.host.threads.is_empty()
                && host.notes.gpu.is_none()
                && !segments.chain([state.runtime.r_debug]).any(|address| host.is_void(address))
        };
        is_gpu_of(self, other) || is_gpu_of(other, self)
    }

    pub fn join(self, other: Self) -> Result<Self, ReadError> {
        if !self.pairs_with(&other) {
            return Err(ReadError::NotAPair);
        }
        let (mut gpu, host) = if self.notes.gpu.is_some() { (self, other) } else { (other, self) };
        // ROCr writes first, and the waves in its file are those that its note describes.
        gpu.parts.extend(host.parts);
        Ok(Self { notes: Notes { gpu: gpu.notes.gpu, ..host.notes }, parts: gpu.parts })
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.parts.iter().map(|part| part.path.as_path())
    }

    /// In bytes.
    pub fn size(&self) -> u64 {
        self.parts.iter().map(|part| part.bytes.len() as u64).sum()
    }

    pub fn warnings(&self) -> Vec<Warning> {
        let truncated = self.parts.iter().filter(|part| part.is_truncated);
        (truncated.map(|part| Warning::Truncated(part.path.clone())))
            .chain(self.notes.is_from_later_release.then_some(Warning::LaterRelease))
            .collect()
    }

    pub fn content_at(&self, address: u64) -> Content<'_> {
        let mut verdict = Content::Absent;
        for part in &self.parts {
            match part.content_at(address) {
                Content::Absent => {}
                Content::Lost => verdict = Content::Lost,
                known => return known,
            }
        }
        verdict
    }

    /// Whether the process surely had nothing at an address. Linux lists even what it does not store.
    pub fn is_void(&self, address: u64) -> bool {
        const LOWEST_MAPPING: u64 = 64 << 10;
        let is_listed = self.parts.iter().any(|part| part.segment_at(address).is_some())
            || self.notes.host.file_at(address).is_some();
        !is_listed && (!self.notes.host.threads.is_empty() || address < LOWEST_MAPPING)
    }

    /// All its memory, for a new core to be made of.
    pub fn segments(&self) -> Result<Vec<Segment>, WriteError> {
        if self.parts.iter().any(|part| part.is_truncated) {
            return Err(WriteError::FromTruncated);
        }
        let mut all: Vec<_> = self.parts.iter().flat_map(Part::known).collect();
        all.sort_by_key(|segment| segment.address);
        let mut covered: u64 = 0;
        let beyond_the_last = |segment: Segment| {
            let overlap = covered.saturating_sub(segment.address);
            let size = segment.size.checked_sub(overlap).filter(|size| *size != 0)?;
            let (address, stored) =
                (segment.address + overlap, segment.stored.saturating_sub(overlap));
            covered = address + size;
            Some(Segment { address, size, stored, ..segment })
        };
        Ok(all.into_iter().filter_map(beyond_the_last).collect())
    }
}
