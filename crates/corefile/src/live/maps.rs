//! The mappings of a running process.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use object::elf;

/// A line of `/proc/PID/maps`, with what `smaps` adds to it.
#[derive(Clone, Debug, Default)]
pub struct Mapping {
    pub addresses: Range<u64>,
    /// ELF's `PF_` bits.
    pub rights: u32,
    pub is_shared: bool,
    pub offset: u64,
    /// Zero if it maps no file.
    pub inode: u64,
    /// Empty, a path, or a name such as `[heap]`.
    pub name: PathBuf,
    /// Whether the process has pages of its own in it, in memory or in swap.
    pub(super) is_written: bool,
    /// A device's memory, or some that the program has asked to be left out of cores.
    pub(super) is_off_limits: bool,
}

impl Mapping {
    /// From the text of `maps` or `smaps`, whose paths need not be UTF-8.
    pub fn parse_all(text: &[u8]) -> Vec<Self> {
        let mut all: Vec<Self> = Vec::new();
        for line in text.split(|byte| *byte == b'\n') {
            match (Self::parse(line), all.last_mut()) {
                (Some(mapping), _) => all.push(mapping),
                (None, Some(last)) => last.add_detail(str::from_utf8(line).unwrap_or_default()),
                (None, None) => {}
            }
        }
        all
    }

    fn parse(line: &[u8]) -> Option<Self> {
        let mut fields = line.splitn(6, |byte| *byte == b' ');
        let mut next = || str::from_utf8(fields.next()?).ok();
        let hex = |text| u64::from_str_radix(text, 16).ok();
        let ((start, end), rights) = (next()?.split_once('-')?, next()?);
        let (offset, _device, inode) = (hex(next()?)?, next()?, next()?.parse().ok()?);
        let bits = [('r', elf::PF_R), ('w', elf::PF_W), ('x', elf::PF_X)];
        Some(Self {
            addresses: hex(start)?..hex(end)?,
            rights: bits
                .iter()
                .filter(|(letter, _)| rights.contains(*letter))
                .map(|(_, bit)| bit.0)
                .sum(),
            is_shared: rights.ends_with('s'),
            offset,
            inode,
            name: OsStr::from_bytes(fields.next().unwrap_or_default().trim_ascii_start()).into(),
            ..Self::default()
        })
    }

    fn add_detail(&mut self, line: &str) {
        let mut words = line.split_whitespace();
        match words.next() {
            Some("Anonymous:" | "Swap:" | "Private_Hugetlb:") => {
                self.is_written |= words.next() != Some("0");
            }
            Some("VmFlags:") => self.is_off_limits = words.any(|flag| ["dd", "io"].contains(&flag)),
            _ => {}
        }
    }

    pub fn may(&self, right: elf::ProgramFlags) -> bool {
        self.rights & right.0 != 0
    }
}
