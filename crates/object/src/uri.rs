//! How a runtime says where a loaded code object came from.

use std::ffi::OsString;
use std::fs::File;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

use percent_encoding::percent_decode_str;

use crate::{CodeObject, Error};

/// A bound on what a damaged URI can cost us.
const MAX_SIZE: u64 = 2 << 30;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Uri {
    /// Without a size, the code object reaches to the end of the file.
    File {
        path: PathBuf,
        offset: u64,
        size: Option<u64>,
    },
    Memory {
        pid: i32,
        address: u64,
        size: u64,
    },
}

impl Uri {
    /// The code object, if it is still there. A relative path starts from `folder`, and only an
    /// ordinary file is opened. `read_memory` fills a buffer from an address.
    pub fn read(
        &self,
        folder: &Path,
        read_memory: impl FnOnce(u64, &mut [u8]) -> bool,
    ) -> Option<Arc<[u8]>> {
        let zeros = |size: u64| (size <= MAX_SIZE).then(|| vec![0; size as usize]);
        let mut bytes;
        match self {
            Self::File { path, offset, size } => {
                let path = folder.join(path);
                let length = path.metadata().ok().filter(|file| file.is_file())?.len();
                bytes = zeros(size.or(length.checked_sub(*offset))?)?;
                File::open(path).ok()?.read_exact_at(&mut bytes, *offset).ok()?;
            }
            Self::Memory { address, size, .. } => {
                bytes = zeros(*size)?;
                read_memory(*address, &mut bytes).then_some(())?;
            }
        }
        CodeObject::parse(&bytes).is_ok().then(|| bytes.into())
    }
}

impl FromStr for Uri {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        parse(text).ok_or_else(|| Error::Uri(text.into()))
    }
}

fn parse(text: &str) -> Option<Uri> {
    let (place, range) = match text.split_once(['#', '?']) {
        Some((place, range)) => {
            let (offset, size) = range.strip_prefix("offset=")?.split_once("&size=")?;
            (place, Some((number(offset)?, number(size)?)))
        }
        None => (text, None),
    };
    match place.split_once("://")? {
        ("file", path) => Some(Uri::File {
            path: OsString::from_vec(percent_decode_str(path).collect()).into(),
            offset: range.map_or(0, |(offset, _)| offset),
            size: range.map(|(_, size)| size),
        }),
        ("memory", pid) => {
            Some(Uri::Memory { pid: pid.parse().ok()?, address: range?.0, size: range?.1 })
        }
        _ => None,
    }
}

/// Written as in C.
fn number(text: &str) -> Option<u64> {
    match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16),
        None => u64::from_str_radix(text, if text.starts_with('0') { 8 } else { 10 }),
    }
    .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_each_form() {
        let file = |path: &str, offset, size| Some(Uri::File { path: path.into(), offset, size });
        for (text, expected) in [
            ("file:///a%20b/caf%C3%A9", file("/a b/café", 0, None)),
            ("file:///app#offset=0x2000&size=13400", file("/app", 0x2000, Some(13400))),
            ("file:///a%23b?offset=010&size=0", file("/a#b", 8, Some(0))),
            (
                "memory://1234#offset=0x7f00&size=3000",
                Some(Uri::Memory { pid: 1234, address: 0x7f00, size: 3000 }),
            ),
            ("memory://1234", None),
            ("file:///app#offset=ten&size=1", None),
            ("/app", None),
        ] {
            assert_eq!(text.parse().ok(), expected, "{text}");
        }
    }
}
