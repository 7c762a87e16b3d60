//! What Wavebreak adds to a core: a MessagePack map with the names of these fields as its keys.
//!
//! Cores must open in every later release. So a field may be added, with a default for the cores
//! that lack it, but none may be renamed or change its meaning without a new [`TYPE`].

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::ops::Range;

use serde::{Deserialize, Serialize};

pub(super) const NAME: &[u8] = b"WAVEBREAK";
/// "WB" and the version. binutils takes a small number for Linux's, whatever the note's name.
pub(super) const TYPE: u32 = 0x5742_0001;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Extras {
    pub stop: Option<Stop>,
    /// By thread id.
    pub thread_names: BTreeMap<u32, String>,
    /// The CRC-32 of each program or library that has no build id, by the address of its header.
    pub checksums: BTreeMap<u64, u32>,
    pub code_objects: Vec<CodeObject>,
    /// The host's libraries that have no file, such as our probe.
    pub libraries: Vec<CodeObject>,
    pub sources: Vec<Source>,
    /// By the driver's id of the GPU.
    pub device_names: BTreeMap<u32, String>,
    /// The number that the user was shown, by the driver's id of the queue.
    pub queue_numbers: BTreeMap<u32, u64>,
    pub dispatches: Vec<Dispatch>,
    pub departures: Vec<Departure>,
}

/// The thread or wave that was selected, and the signal that had stopped it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stop {
    pub thread: Option<u32>,
    pub wave: Option<Wave>,
    pub lane: u8,
    pub signal: Option<i32>,
    pub cause: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Wave {
    /// A [`Dispatch::number`].
    pub dispatch: u64,
    pub group: [u32; 3],
    pub index_in_group: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CodeObject {
    /// For a library, its path.
    pub uri: String,
    pub load_bias: u64,
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
}

/// The text of a kernel that was built at run time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Source {
    /// As the debug information has it.
    pub path: OsString,
    pub md5: Option<[u8; 16]>,
    #[serde(with = "serde_bytes")]
    pub text: Vec<u8>,
    /// The file that the program read it from.
    pub original: Option<OsString>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dispatch {
    /// The one that the user was shown.
    pub number: u64,
    /// One of [`Extras::queue_numbers`].
    pub queue: u64,
    pub packet_index: u64,
    pub waiting_groups: Vec<Range<u64>>,
    /// Return addresses on the host, innermost first.
    pub launched_by: Vec<u64>,
}

/// The instruction that made some lanes of a wave inactive.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Departure {
    pub wave: Wave,
    pub lanes: u64,
    pub pc: u64,
    pub stack_pointer: u32,
}
