//! Files on disk, and the GPUs that a program and its libraries hold code for.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::ops::Deref;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use memmap2::Mmap;

use crate::code_object::{ELF_MAGIC, is_code_object};
use crate::{Error, TargetId, bundles};

const DYNAMIC_LOADER: &str = "/lib64/ld-linux-x86-64.so.2";

/// A file's bytes, of which only those that are used get read.
pub struct MappedFile(Mmap);

impl MappedFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        // Opening a pipe could wait for ever.
        if !path.metadata()?.is_file() {
            return Err(io::Error::other("not a regular file"));
        }
        // SAFETY: sound while nobody rewrites the file in place, which a running program needs too.
        Ok(Self(unsafe { Mmap::map(&File::open(path)?)? }))
    }
}

impl Deref for MappedFile {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl AsRef<[u8]> for MappedFile {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

/// The GPUs that a file holds code for. A script, or a file of any other kind, has none.
pub fn targets(file: &[u8]) -> Result<BTreeSet<TargetId>, Error> {
    let bundles = match bundles(file) {
        Err(Error::UnknownFormat) => Vec::new(),
        bundles => bundles?,
    };
    let mut targets = BTreeSet::new();
    for bundle in bundles {
        targets.extend(bundle.targets()?);
    }
    Ok(targets)
}

/// The shared libraries that `program` would start with, in this environment.
///
/// The dynamic loader lists them without running any of their code. It lists none for a script,
/// a static program, or one that cannot start.
pub fn needed_libraries(program: &Path) -> io::Result<Vec<PathBuf>> {
    let file = MappedFile::open(program)?;
    if !file.starts_with(ELF_MAGIC) || is_code_object(&file) {
        return Ok(Vec::new());
    }
    // `$ORIGIN` is the folder of the file itself, not of a link to it.
    let listing =
        Command::new(DYNAMIC_LOADER).arg("--list").arg(program.canonicalize()?).output()?;
    Ok(listing.stdout.split(|&byte| byte == b'\n').filter_map(listed_path).collect())
}

/// From a line such as `libm.so.6 => /lib/libm.so.6 (0x7f00)`. A needed path has no arrow.
fn listed_path(line: &[u8]) -> Option<PathBuf> {
    let start = line.windows(4).position(|text| text == b" => ").map_or(1, |arrow| arrow + 4);
    let end = line.windows(4).rposition(|text| text == b" (0x")?;
    let path = Path::new(OsStr::from_bytes(line.get(start..end)?));
    path.is_file().then(|| path.into())
}
