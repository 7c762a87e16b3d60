//! What of a running process goes into its core.

mod maps;
mod pages;

use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use object::elf;

pub use self::maps::Mapping;
use crate::files::is_host_code;
use crate::notes::{FileMapping, Host, HostThread};
use crate::{PAGE_SIZE, Segment};

/// What Linux adds to the path of a file that has lost its name.
pub(crate) const DELETED: &[u8] = b" (deleted)";
/// The starts of what Linux calls shared memory that never had a name.
const NAMELESS: [&str; 4] = ["/memfd:", "/dev/zero", "/SYSV", "/anon_hugepage"];
const GPU_MEMORY: &[u8] = b"/dev/dri/renderD";
/// An unchanged file of data is kept up to this size, and so is shared memory whose holes are unknown.
const MAX_COPIED_BYTES: u64 = 64 << 20;
/// A shorter stretch of untouched pages is not worth a segment.
const MIN_HOLE_BYTES: u64 = 64 << 10;

pub(crate) fn is_nameless(path: &Path) -> bool {
    NAMELESS.iter().any(|start| path.as_os_str().as_bytes().starts_with(start.as_bytes()))
}

/// A process, which should keep still for as long as this is used.
pub struct Process {
    folder: PathBuf,
    mappings: Vec<Mapping>,
    pagemap: File,
    /// The paths that lead to its open files, by inode.
    descriptors: Vec<(u64, PathBuf)>,
}

impl Process {
    /// Any thread of it will do, and the first may have ended.
    pub fn open(tid: u32) -> io::Result<Self> {
        let folder = PathBuf::from(format!("/proc/{tid}"));
        let descriptors = fs::read_dir(folder.join("fd"))?.flatten().map(|entry| entry.path());
        Ok(Self {
            mappings: Mapping::parse_all(&fs::read(folder.join("smaps"))?),
            pagemap: File::open(folder.join("pagemap"))?,
            descriptors: descriptors
                .filter_map(|path| Some((path.metadata().ok()?.ino(), path)))
                .collect(),
            folder,
        })
    }

    pub fn describe(&self, pid: u32, threads: Vec<HostThread>) -> io::Result<Host> {
        let text = |path: PathBuf| {
            fs::read(path)
                .map(|text| String::from_utf8_lossy(&text).replace('\0', " ").trim_end().into())
        };
        let is_file = |mapping: &&Mapping| {
            mapping.inode != 0 && !mapping.is_off_limits && !is_nameless(&mapping.name)
        };
        let file = |mapping: &Mapping| FileMapping {
            addresses: mapping.addresses.clone(),
            offset: mapping.offset,
            path: mapping.name.clone(),
        };
        Ok(Host {
            pid,
            name: text(format!("/proc/{pid}/comm").into())?,
            command: text(self.folder.join("cmdline"))?,
            threads,
            auxiliary_vector: fs::read(self.folder.join("auxv"))?,
            files: self.mappings.iter().filter(is_file).map(file).collect(),
        })
    }

    /// The memory to keep of that within `addresses`, in order.
    pub fn segments(&self, addresses: Range<u64>) -> io::Result<Vec<Segment>> {
        let first = self.mappings.partition_point(|it| it.addresses.end <= addresses.start);
        let mut segments = Vec::new();
        for whole in
            self.mappings[first..].iter().take_while(|it| it.addresses.start < addresses.end)
        {
            let start = whole.addresses.start.max(addresses.start);
            segments.extend(self.segments_of(
                &Mapping {
                    addresses: start..whole.addresses.end.min(addresses.end),
                    offset: whole.offset + (start - whole.addresses.start),
                    ..whole.clone()
                },
                whole,
            )?);
        }
        Ok(segments)
    }

    /// `mapping` is `whole`, or a part of it.
    fn segments_of(&self, mapping: &Mapping, whole: &Mapping) -> io::Result<Vec<Segment>> {
        let Mapping { addresses, rights, .. } = mapping;
        let only =
            |ranges: &[Range<u64>]| ranges.iter().map(|range| stored(range, *rights)).collect();
        let touched = || pages::touched(&self.pagemap, addresses);
        let name = mapping.name.as_os_str().as_bytes();
        let is_small = addresses.end - addresses.start <= MAX_COPIED_BYTES;
        if name.starts_with(GPU_MEMORY) || name == b"[vdso]" {
            return Ok(vec![stored(addresses, *rights)]);
        }
        if mapping.is_off_limits {
            return Ok(Vec::new());
        }
        if mapping.inode == 0 {
            return Ok(match mapping.is_written {
                true => among_zeros(mapping, touched()?),
                false if mapping.may(elf::PF_R) => among_zeros(mapping, Vec::new()),
                false => Vec::new(),
            });
        }
        let Some(file) = self.file_of(whole) else {
            return Ok(if is_small { vec![stored(addresses, *rights)] } else { only(&touched()?) });
        };
        let may_have_changed = mapping.is_written || mapping.is_shared && mapping.may(elf::PF_W);
        if !may_have_changed && !is_nameless(&mapping.name) {
            let mut start = [0; 64];
            if file.read_exact_at(&mut start, 0).is_ok() && is_host_code(&start) {
                let header = stored(&(addresses.start..addresses.start + PAGE_SIZE), *rights);
                return Ok(Vec::from_iter((mapping.offset == 0).then_some(header)));
            }
            if !is_small {
                return Ok(Vec::new());
            }
        }
        let mut filled = pages::filled(&file, addresses, mapping.offset)?;
        if mapping.is_written {
            filled.extend(touched()?);
        }
        Ok(among_zeros(mapping, filled))
    }

    /// Only root may follow the links in `map_files`.
    fn file_of(&self, mapping: &Mapping) -> Option<File> {
        let Range { start, end } = mapping.addresses;
        let link = self.folder.join(format!("map_files/{start:x}-{end:x}"));
        let descriptors = self.descriptors.iter().filter(|(inode, _)| *inode == mapping.inode);
        let descriptors = descriptors.map(|(_, path)| path);
        let same_name =
            descriptors.filter(|path| path.read_link().is_ok_and(|to| to == mapping.name));
        let is_it = |path: &&PathBuf| {
            path.metadata().is_ok_and(|file| file.is_file() && file.ino() == mapping.inode)
        };
        let candidates = [&mapping.name, &link].into_iter().chain(same_name);
        candidates.filter(is_it).find_map(|path| File::open(path).ok())
    }
}

fn stored(addresses: &Range<u64>, rights: u32) -> Segment {
    let size = addresses.end - addresses.start;
    Segment { address: addresses.start, size, stored: size, rights }
}

/// The whole of a mapping that holds zeros outside `filled`.
fn among_zeros(mapping: &Mapping, mut filled: Vec<Range<u64>>) -> Vec<Segment> {
    let Range { start, mut end } = mapping.addresses;
    filled.push(start..start);
    let up_to_next = |range: &Range<u64>| {
        let size = std::mem::replace(&mut end, range.start) - range.start;
        Segment { size, ..stored(range, mapping.rights) }
    };
    let mut segments: Vec<_> =
        pages::merged(filled, MIN_HOLE_BYTES).iter().rev().map(up_to_next).collect();
    segments.reverse();
    segments
}
