//! Finding the file into which a program's or library's debug information was moved.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use object::Object;
use wavebreak_object::MappedFile;

/// Looks where gdb does: by build id under each of `folders`, then by the name in `.gnu_debuglink`.
/// A file that was made for another build is passed over.
pub fn find_debug_file(path: &Path, bytes: &[u8], folders: &[PathBuf]) -> Option<PathBuf> {
    let file = object::File::parse(bytes).ok().filter(|file| !file.has_debug_symbols())?;
    let (id, link) = (file.build_id().ok().flatten(), file.gnu_debuglink().ok().flatten());
    let mut candidates = Vec::new();
    if let Some([first, rest @ ..]) = id {
        let rest: String = rest.iter().map(|byte| format!("{byte:02x}")).collect();
        candidates.extend(
            folders.iter().map(|folder| folder.join(format!(".build-id/{first:02x}/{rest}.debug"))),
        );
    }
    let real_path = path.canonicalize().ok()?;
    if let Some(((name, _), home)) = link.zip(real_path.parent()) {
        let mirrors =
            folders.iter().filter_map(|folder| Some(folder.join(home.strip_prefix("/").ok()?)));
        let places = [home.into(), home.join(".debug")].into_iter().chain(mirrors);
        candidates.extend(places.map(|place| place.join(OsStr::from_bytes(name))));
    }
    let fits = |candidate: &[u8]| match id {
        Some(_) => object::File::parse(candidate).is_ok_and(|other| other.build_id() == Ok(id)),
        None => link.is_some_and(|(_, checksum)| crc32fast::hash(candidate) == checksum),
    };
    candidates.into_iter().find(|candidate| {
        *candidate != real_path && MappedFile::open(candidate).is_ok_and(|bytes| fits(&bytes))
    })
}
