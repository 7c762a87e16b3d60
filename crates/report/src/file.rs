//! Reports as files.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::{env, process};

use serde::Deserialize;
use wavebreak_output::is_stream;

use crate::Report;
use crate::report::VERSION;

const MAX_FILE_SIZE: u64 = 256 << 20;

/// A launcher may run inside a Slurm job, whose number for it is not its processes' rank.
const RANK_VARIABLES: [&str; 5] =
    ["OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "MV2_COMM_WORLD_RANK", "SLURM_PROCID"];

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error(transparent)]
    System(#[from] io::Error),
    #[error("it is not a report")]
    Malformed(#[from] serde_json::Error),
    #[error("it is a report of version {0}, and only version {VERSION} is known")]
    Version(u64),
    #[error("it is larger than 256 MiB")]
    TooLarge,
    #[error("a % in its name must be followed by p, r or %")]
    Placeholder,
}

/// This process's MPI or Slurm rank.
pub fn rank() -> Option<u32> {
    RANK_VARIABLES.iter().find_map(|name| env::var(name).ok()?.parse().ok())
}

/// Replaces `%p` by the process id, `%r` by the rank, or 0 if there is none, and `%%` by `%`. With
/// neither of the first two, ranks above 0 put their number before the extension, to share no file.
pub fn expand_path(pattern: &Path) -> Result<PathBuf, FileError> {
    let (mut path, mut is_own, rank) = (Vec::new(), false, rank().unwrap_or(0));
    let mut bytes = pattern.as_os_str().as_bytes().iter();
    while let Some(&byte) = bytes.next() {
        let placeholder = if byte == b'%' { bytes.next() } else { Some(&b'%') };
        is_own |= placeholder != Some(&b'%');
        match placeholder {
            Some(b'%') => path.push(byte),
            Some(b'p') => write!(path, "{}", process::id())?,
            Some(b'r') => write!(path, "{rank}")?,
            _ => return Err(FileError::Placeholder),
        }
    }
    let path = PathBuf::from(OsString::from_vec(path));
    if is_own || rank == 0 || is_stream(&path) {
        return Ok(path);
    }
    let numbered = path.with_extension(rank.to_string());
    Ok(numbered.with_added_extension(path.extension().unwrap_or_default()))
}

impl Report {
    pub fn read(path: &Path) -> Result<Self, FileError> {
        let mut text = String::new();
        if File::open(path)?.take(MAX_FILE_SIZE + 1).read_to_string(&mut text)? as u64
            > MAX_FILE_SIZE
        {
            return Err(FileError::TooLarge);
        }
        Self::from_json(text.trim_start_matches('\u{feff}'))
    }

    pub fn from_json(text: &str) -> Result<Self, FileError> {
        #[derive(Deserialize)]
        #[serde(expecting = "an object with a version")]
        struct Versioned {
            version: u64,
        }
        match serde_json::from_str::<Versioned>(text)?.version {
            VERSION => Ok(serde_json::from_str(text)?),
            other => Err(FileError::Version(other)),
        }
    }

    pub fn to_json(&self) -> Result<String, FileError> {
        Ok(serde_json::to_string_pretty(self)? + "\n")
    }

    /// A reader of the file sees the old report or the new one, never a part.
    pub fn write(&self, path: &Path) -> Result<(), FileError> {
        Ok(wavebreak_output::write(path, &[self.to_json()?.as_bytes()])?)
    }
}
