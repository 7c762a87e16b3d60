//! Finding the program, as a shell does.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, io};

use nix::unistd::{AccessFlags, access};

use crate::LaunchError;

#[derive(Clone, Debug, Default)]
pub struct Program {
    /// As the user gave it, which is what the program sees as its first argument.
    pub name: OsString,
    pub path: PathBuf,
    pub arguments: Vec<OsString>,
    /// Changes to our own environment. A variable without a value is removed.
    pub environment: Vec<(OsString, Option<OsString>)>,
    /// Where it starts, if not where we are.
    pub folder: Option<PathBuf>,
}

impl Program {
    /// Looks in `PATH`, unless `name` has a slash.
    pub fn find(name: &OsStr, arguments: Vec<OsString>) -> Result<Program, LaunchError> {
        let candidates: Vec<PathBuf> = if name.as_bytes().contains(&b'/') {
            vec![name.into()]
        } else {
            let search_path = env::var_os("PATH").unwrap_or_else(|| "/bin:/usr/bin".into());
            // An empty entry means the working folder.
            let paths =
                env::split_paths(&search_path).map(|dir| Path::new(".").join(dir).join(name));
            paths.filter(|path| path.is_file()).collect()
        };
        let mut refusal = None;
        for path in candidates {
            match check_executable(&path) {
                Ok(()) => {
                    return Ok(Program {
                        name: name.into(),
                        path,
                        arguments,
                        environment: Vec::new(),
                        folder: None,
                    });
                }
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(source) => {
                    _ = refusal.get_or_insert(LaunchError::NotExecutable { path, source })
                }
            }
        }
        Err(refusal.unwrap_or_else(|| LaunchError::NotFound(name.into())))
    }
}

fn check_executable(path: &Path) -> io::Result<()> {
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a file"));
    }
    Ok(access(path, AccessFlags::X_OK)?)
}
