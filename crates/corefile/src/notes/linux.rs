//! The notes that Linux writes for an x86-64 process. Layouts follow `linux/elfcore.h`.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use bytemuck::{Pod, Zeroable};
use object::elf::{self, NoteType};

use super::Encoder;
use crate::{PAGE_SIZE, ReadError};

/// `user_regs_struct`.
pub type GeneralRegisters = [u64; 27];
/// `user_fpregs_struct`.
pub type FloatRegisters = [u8; 512];

/// It has no threads in a core of the GPU alone.
#[derive(Clone, Debug, Default)]
pub struct Host {
    pub pid: u32,
    /// Of the process, in at most 15 bytes.
    pub name: String,
    /// The start of the command line.
    pub command: String,
    /// The one that had the signal comes first.
    pub threads: Vec<HostThread>,
    pub auxiliary_vector: Vec<u8>,
    /// In the order of their addresses.
    pub files: Vec<FileMapping>,
}

#[derive(Clone, Debug)]
pub struct HostThread {
    pub tid: u32,
    /// Zero for none.
    pub signal: i32,
    pub general: GeneralRegisters,
    /// None for a thread that could not be stopped. Only `rip` and `rsp` are then known.
    pub float: Option<FloatRegisters>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileMapping {
    pub addresses: Range<u64>,
    pub offset: u64,
    pub path: PathBuf,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct ThreadStatus {
    signal_info: [i32; 3],
    signal: i16,
    pad: u16,
    signal_masks: [u64; 2],
    tid: u32,
    relatives: [u32; 3],
    times: [u64; 8],
    general: GeneralRegisters,
    has_float: u64,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct ProcessInfo {
    state: [u8; 16],
    owner: [u32; 2],
    pid: u32,
    relatives: [u32; 3],
    name: [u8; 16],
    command: [u8; 80],
}

fn to_field<const N: usize>(text: &str) -> [u8; N] {
    let (mut field, length) = ([0; N], text.len().min(N - 1));
    field[..length].copy_from_slice(&text.as_bytes()[..length]);
    field
}

fn from_field(field: &[u8]) -> String {
    let text = field.split(|byte| *byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(text.trim_ascii_end()).into()
}

fn exactly<T: Pod>(bytes: &[u8], what: &'static str) -> Result<T, ReadError> {
    bytemuck::try_pod_read_unaligned(bytes).or(Err(ReadError::Damaged(what)))
}

/// A count and a unit for offsets, then each mapping's start, end and offset, then the paths.
fn parse_files(mut bytes: &[u8]) -> Option<Vec<FileMapping>> {
    let [count, unit]: [u64; 2] = bytemuck::pod_read_unaligned(bytes.split_off(..16)?);
    let places = bytes.split_off(..(count as usize).checked_mul(24)?)?;
    let mut paths = bytes.split(|byte| *byte == 0);
    let mapping = |place| {
        let [start, end, offset]: [u64; 3] = bytemuck::pod_read_unaligned(place);
        let path = OsStr::from_bytes(paths.next()?).into();
        Some(FileMapping { addresses: start..end, offset: offset.checked_mul(unit)?, path })
    };
    let mut files = places.chunks(24).map(mapping).collect::<Option<Vec<_>>>()?;
    files.sort_by_key(|file| file.addresses.start);
    Some(files)
}

fn encode_files(files: &[FileMapping]) -> Vec<u8> {
    let place =
        |file: &FileMapping| [file.addresses.start, file.addresses.end, file.offset / PAGE_SIZE];
    let words = [files.len() as u64, PAGE_SIZE].into_iter().chain(files.iter().flat_map(place));
    let paths = files.iter().flat_map(|file| file.path.as_os_str().as_bytes().iter().chain(&[0]));
    words.flat_map(u64::to_le_bytes).chain(paths.copied()).collect()
}

/// An entry of an auxiliary vector, such as `AT_ENTRY`.
pub fn auxiliary_entry(vector: &[u8], key: u64) -> Option<u64> {
    let mut entries = vector.chunks_exact(16).map(bytemuck::pod_read_unaligned);
    entries.find_map(|[found, value]: [u64; 2]| (found == key).then_some(value))
}

impl Host {
    /// The address of the program's list of segments, which is in its first page.
    pub fn program_headers(&self) -> Option<u64> {
        auxiliary_entry(&self.auxiliary_vector, libc::AT_PHDR)
    }

    pub fn file_at(&self, address: u64) -> Option<&FileMapping> {
        let above = self.files.partition_point(|file| file.addresses.start <= address);
        self.files[..above].last().filter(|file| file.addresses.contains(&address))
    }

    pub(super) fn absorb(&mut self, kind: NoteType, bytes: &[u8]) -> Result<(), ReadError> {
        match kind {
            elf::NT_PRSTATUS => {
                let ThreadStatus { tid, signal, general, .. } = exactly(bytes, "note on a thread")?;
                self.threads.push(HostThread { tid, signal: signal.into(), general, float: None });
            }
            elf::NT_FPREGSET => {
                let float = exactly(bytes, "note on a thread")?;
                self.threads.last_mut().into_iter().for_each(|last| last.float = Some(float));
            }
            elf::NT_PRPSINFO => {
                let ProcessInfo { pid, name, command, .. } = exactly(bytes, "note on the process")?;
                (self.pid, self.name, self.command) =
                    (pid, from_field(&name), from_field(&command));
            }
            elf::NT_AUXV => self.auxiliary_vector = bytes.into(),
            elf::NT_FILE => {
                self.files = parse_files(bytes).ok_or(ReadError::Damaged("list of files"))?;
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) fn encode(&self, notes: &mut Encoder) {
        if self.threads.is_empty() {
            return;
        }
        let mut add = |kind: NoteType, bytes: &[u8]| notes.add(elf::ELF_NOTE_CORE, kind.0, bytes);
        let (name, command) = (to_field(&self.name), to_field(&self.command));
        let process = ProcessInfo { pid: self.pid, name, command, ..Zeroable::zeroed() };
        add(elf::NT_PRPSINFO, bytemuck::bytes_of(&process));
        add(elf::NT_AUXV, &self.auxiliary_vector);
        add(elf::NT_FILE, &encode_files(&self.files));
        for thread in &self.threads {
            let status = ThreadStatus {
                signal_info: [thread.signal, 0, 0],
                signal: thread.signal as i16,
                tid: thread.tid,
                general: thread.general,
                has_float: thread.float.is_some().into(),
                ..Zeroable::zeroed()
            };
            add(elf::NT_PRSTATUS, bytemuck::bytes_of(&status));
            thread.float.iter().for_each(|float| add(elf::NT_FPREGSET, float));
        }
    }
}
