//! How a runtime says where a loaded code object came from.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::str::FromStr;

use percent_encoding::percent_decode_str;

use crate::Error;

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
