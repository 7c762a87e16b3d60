//! The program and libraries of a core, which it names but does not hold.
//!
//! A core keeps the first page of each, with its build id. A file is used only if it agrees.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use object::LittleEndian;
use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, ProgramHeader};
use wavebreak_object::MappedFile;

use crate::live::DELETED;
use crate::notes::FileMapping;
use crate::read::present;
use crate::{Content, Core, PAGE_SIZE, Warning};

/// Where to look for files that have moved.
#[derive(Clone, Debug, Default)]
pub struct Search {
    pub program: Option<PathBuf>,
    /// Stands for `/` of the machine that wrote the core.
    pub root: Option<PathBuf>,
    pub folders: Vec<PathBuf>,
}

impl Search {
    /// The places where the file that a core calls `path` may now be. The last is beside the core.
    fn candidates(&self, core: &Core, path: &Path) -> Vec<PathBuf> {
        let path = without_mark(path);
        let below_root =
            self.root.iter().map(|root| root.join(path.strip_prefix("/").unwrap_or(path)));
        let name = path.file_name().unwrap_or_default();
        let in_folders = self.folders.iter().map(|folder| folder.join(name));
        let beside = core.paths().map(|own| own.with_file_name(name));
        below_root.chain(in_folders).chain([path.into()]).chain(beside).collect()
    }
}

/// A core's memory, with the files that were mapped in it.
pub struct Files {
    core: Core,
    /// The program and each library, by the path that it had.
    found: BTreeMap<PathBuf, Option<(PathBuf, MappedFile)>>,
    pub warnings: Vec<Warning>,
}

#[derive(PartialEq, Eq)]
enum Likeness {
    Same,
    Unverified,
    Different,
}

fn without_mark(path: &Path) -> &Path {
    let bytes = path.as_os_str().as_bytes();
    Path::new(OsStr::from_bytes(bytes.strip_suffix(DELETED).unwrap_or(bytes)))
}

/// Whether a file that starts so is a program or a library, rather than data or GPU code.
pub(crate) fn is_host_code(start: &[u8]) -> bool {
    FileHeader64::<LittleEndian>::parse(start).is_ok_and(|header| {
        header.e_machine(LittleEndian) == elf::EM_X86_64
            && [elf::ET_EXEC, elf::ET_DYN].contains(&header.e_type(LittleEndian))
    })
}

fn seems_a_library(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().contains(".so"))
        || MappedFile::open(path).is_ok_and(|file| is_host_code(&file))
}

/// Needs only the start of the file.
fn build_id(file: &[u8]) -> Option<&[u8]> {
    let table = FileHeader64::<LittleEndian>::parse(file).ok()?.program_headers(LittleEndian, file);
    let segments = table.ok()?.iter().filter_map(|header| header.notes(LittleEndian, file).ok()?);
    let id = segments.flatten().flatten().find(|note| {
        note.name() == elf::ELF_NOTE_GNU && note.n_type(LittleEndian) == elf::NT_GNU_BUILD_ID
    });
    Some(id?.desc())
}

/// For [`Extras::checksums`](crate::notes::own::Extras::checksums).
pub fn checksums(files: &[FileMapping]) -> BTreeMap<u64, u32> {
    let checksum = |mapping: &FileMapping| {
        let file = MappedFile::open(&mapping.path).ok()?;
        let lacks_id = is_host_code(&file) && build_id(present(&file, 0, PAGE_SIZE)).is_none();
        lacks_id.then(|| (mapping.addresses.start, crc32fast::hash(&file)))
    };
    files.iter().filter(|mapping| mapping.offset == 0).filter_map(checksum).collect()
}

impl Core {
    /// The page at an address, if the core itself holds it.
    pub fn page(&self, address: u64) -> Option<&[u8]> {
        match self.content_at(address) {
            Content::Bytes(bytes) => bytes.get(..PAGE_SIZE as usize),
            _ => None,
        }
    }

    /// Where the program's first page was mapped.
    pub fn program_mapping(&self) -> Option<&FileMapping> {
        self.notes.host.file_at(self.notes.host.program_headers()?)
    }

    /// Whether `file` is surely the one whose header is at `address`.
    pub fn has_loaded(&self, address: u64, file: &[u8]) -> bool {
        self.compare(address, file) == Likeness::Same
    }

    fn compare(&self, address: u64, file: &[u8]) -> Likeness {
        let verdict = |is_same| if is_same { Likeness::Same } else { Likeness::Different };
        let (page, start) = (self.page(address), present(file, 0, PAGE_SIZE));
        let checksum = self.notes.extras.as_ref().and_then(|extras| extras.checksums.get(&address));
        match (page.and_then(build_id), checksum) {
            (Some(id), _) => verdict(build_id(file) == Some(id)),
            (None, Some(checksum)) => verdict(crc32fast::hash(file) == *checksum),
            _ if page.is_none_or(|page| page.starts_with(start)) => Likeness::Unverified,
            _ => Likeness::Different,
        }
    }
}

impl Files {
    pub fn find(core: Core, search: &Search) -> Self {
        let (mut found, mut unverified, mut warnings) =
            (BTreeMap::new(), Vec::new(), core.warnings());
        let program = core.program_mapping().map(|mapping| &mapping.path);
        let mut headers = BTreeMap::new();
        for mapping in core.notes.host.files.iter().filter(|mapping| mapping.offset == 0) {
            // Linux lists the files of data and of devices too.
            let is_code = match core.page(mapping.addresses.start) {
                Some(page) => is_host_code(page),
                None => Some(&mapping.path) == program || seems_a_library(&mapping.path),
            };
            if is_code && !crate::live::is_nameless(&mapping.path) {
                headers.entry(&mapping.path).or_insert(mapping.addresses.start);
            }
        }
        for (path, address) in headers {
            let given = search.program.as_ref().filter(|_| Some(path) == program);
            let candidates =
                given.map_or_else(|| search.candidates(&core, path), |given| vec![given.clone()]);
            let mut problem = Warning::Missing(without_mark(given.unwrap_or(path)).into());
            let fitting = candidates.into_iter().find_map(|candidate| {
                let file = MappedFile::open(&candidate).ok()?;
                match core.compare(address, &file) {
                    Likeness::Same => {}
                    Likeness::Unverified => unverified
                        .extend(candidate.file_name().map(|name| name.display().to_string())),
                    Likeness::Different => {
                        problem = Warning::OtherBuild(candidate);
                        return None;
                    }
                }
                Some((candidate, file))
            });
            warnings.extend(fitting.is_none().then_some(problem));
            found.insert(path.clone(), fitting);
        }
        if !unverified.is_empty() {
            warnings.push(Warning::Unverified(unverified));
        }
        Self { core, found, warnings }
    }

    pub fn core(&self) -> &Core {
        &self.core
    }

    fn found_as(&self, path: &Path) -> Option<&(PathBuf, MappedFile)> {
        self.found.get(path)?.as_ref()
    }

    /// Where the file that the core calls `path` now is, if it is a program or library and was found.
    pub fn located(&self, path: &Path) -> Option<&Path> {
        self.found_as(path).map(|(found, _)| found.as_path())
    }

    /// The libraries that were found, and where they start. For when the loader's own list is lost.
    pub fn libraries(&self) -> impl Iterator<Item = (&Path, u64)> {
        let program = self.core.program_mapping().map(|mapping| &mapping.path);
        self.core.notes.host.files.chunk_by(|one, next| one.path == next.path).filter_map(
            move |run| {
                // A file that is mapped in one piece is only being read.
                let [first, _, ..] = run else { return None };
                let is_library = first.offset == 0 && Some(&first.path) != program;
                Some((self.located(&first.path).filter(|_| is_library)?, first.addresses.start))
            },
        )
    }

    /// Where any file that the core names may now be. One that is known to be another build is not listed.
    pub fn places_of(&self, path: &Path, search: &Search) -> Vec<PathBuf> {
        let mut marked = path.as_os_str().to_owned();
        marked.push(OsStr::from_bytes(DELETED));
        match self.found.get(Path::new(&marked)).or(self.found.get(path)) {
            Some(found) => found.iter().map(|(found, _)| found.clone()).collect(),
            None => search.candidates(&self.core, path),
        }
    }

    fn content_of_file_at(&self, address: u64) -> Option<&[u8]> {
        let mapping = self.core.notes.host.file_at(address)?;
        let offset = mapping.offset.checked_add(address - mapping.addresses.start)?;
        // Up to the next page only, which the core may hold.
        let bytes =
            present(&self.found_as(&mapping.path)?.1, offset, PAGE_SIZE - address % PAGE_SIZE);
        (!bytes.is_empty()).then_some(bytes)
    }

    /// Gives how much it could read.
    pub fn read(&self, address: u64, out: &mut [u8]) -> usize {
        let mut done = 0;
        while done < out.len() {
            let (next, rest) = (address.wrapping_add(done as u64), &mut out[done..]);
            let bytes = match self.core.content_at(next) {
                Content::Bytes(bytes) => Some(bytes),
                Content::Zeros(size) => Some(present(&[0; PAGE_SIZE as usize], 0, size)),
                Content::Lost => None,
                Content::Absent => self.content_of_file_at(next),
            };
            let Some(bytes) = bytes.map(|bytes| present(bytes, 0, rest.len() as u64)) else {
                break;
            };
            rest[..bytes.len()].copy_from_slice(bytes);
            done += bytes.len();
        }
        done
    }
}
