//! Writes a file whole or not at all, whether the disk fills or we are killed.
//!
//! The crates that do this give the file a temporary name while it is written or synchronised, and
//! a kill then leaves it behind.

use std::fs::{File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use nix::fcntl::{AT_FDCWD, AtFlags};
use nix::unistd::linkat;
use tempfile::{Builder, TempPath};

const DESCRIPTOR_PATHS: [&str; 4] = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"];

/// Whether it is a pipe, a device or an open descriptor: one that can be added to, but not replaced.
pub fn is_stream(path: &Path) -> bool {
    DESCRIPTOR_PATHS.iter().any(|start| path.starts_with(start))
        || path.metadata().is_ok_and(|existing| !existing.is_file() && !existing.is_dir())
}

/// Replaces a file, which keeps its permissions, or adds to a stream.
pub fn write(path: &Path, parts: &[&[u8]]) -> io::Result<()> {
    let fill = |mut file: &File| parts.iter().try_for_each(|part| file.write_all(part));
    if is_stream(path) {
        return fill(&File::options().append(true).open(path)?);
    }
    let draft = Draft::create(path, 0o666)?;
    if let Ok(old) = path.metadata() {
        // Some file systems have no permissions to set.
        let _ = draft.file.set_permissions(old.permissions());
    }
    fill(&draft.file)?;
    draft.commit()
}

/// A file in the making. Dropping it leaves nothing.
pub struct Draft {
    file: File,
    path: PathBuf,
    /// Only on a file system that has no nameless files, such as NFS.
    temporary_name: Option<TempPath>,
}

impl Draft {
    pub fn create(path: &Path, mode: u32) -> io::Result<Self> {
        // A symbolic link stays one.
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        if path.is_dir() {
            return Err(io::Error::from_raw_os_error(libc::EISDIR));
        }
        let mut options = File::options();
        match options.write(true).mode(mode).custom_flags(libc::O_TMPFILE).open(folder(&path)) {
            Err(error) if error.raw_os_error() == Some(libc::EOPNOTSUPP) => Self::named(path, mode),
            file => Ok(Self { file: file?, path, temporary_name: None }),
        }
    }

    fn named(path: PathBuf, mode: u32) -> io::Result<Self> {
        let mut builder = Builder::new();
        let made = builder.permissions(Permissions::from_mode(mode)).tempfile_in(folder(&path))?;
        let (file, name) = made.into_parts();
        Ok(Self { file, path, temporary_name: Some(name) })
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    /// Gives it its name, in the place of any file that had it.
    pub fn commit(self) -> io::Result<()> {
        let Self { file, path, temporary_name } = self;
        if let Some(name) = temporary_name {
            // A server may not say until now that it is full.
            file.sync_data()?;
            return Ok(name.persist(path)?);
        }
        let own = format!("/proc/self/fd/{}", file.as_raw_fd());
        let link = |name: &Path| {
            linkat(AT_FDCWD, &*own, AT_FDCWD, name, AtFlags::AT_SYMLINK_FOLLOW)
                .map_err(io::Error::from)
        };
        match link(&path) {
            // Linux cannot link over a file, so it has a second name between two calls.
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                Ok(Builder::new().make_in(folder(&path), link)?.persist(&path)?)
            }
            linked => linked,
        }
    }
}

fn folder(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn only_a_commit_leaves_anything() -> io::Result<()> {
        let makers: [fn(&Path) -> io::Result<Draft>; 2] =
            [|path| Draft::create(path, 0o600), |path| Draft::named(path.into(), 0o600)];
        for make in makers {
            let place = tempfile::tempdir()?;
            let path = place.path().join("é".repeat(127));
            let count = || fs::read_dir(&place).map(Iterator::count);
            drop(make(&path)?);
            assert_eq!(count()?, 0);
            for text in ["first", "second"] {
                let draft = make(&path)?;
                draft.file().write_all(text.as_bytes())?;
                draft.commit()?;
                make(&path)?.file().write_all(b"dropped")?;
                assert_eq!((count()?, fs::read_to_string(&path)?), (1, text.into()));
            }
            assert_eq!(path.metadata()?.permissions().mode() & 0o777, 0o600);
            write(&path, &[b"in ", b"parts"])?;
            assert_eq!(path.metadata()?.permissions().mode() & 0o777, 0o600);
            assert_eq!(fs::read_to_string(&path)?, "in parts");
            assert_eq!(write(place.path(), &[]).unwrap_err().kind(), ErrorKind::IsADirectory);
        }
        Ok(())
    }
}
