//! One thing that went wrong. Field names are those of the JSON.

use std::borrow::Cow;
use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// The fields that another version of the writer has added, which are kept as they are.
pub(crate) type Unknown = Map<String, Value>;

/// An open set, so that a kind which this version lacks survives a merge.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Kind(pub Cow<'static, str>);

impl Kind {
    pub const MEMORY_FAULT: Self = Self(Cow::Borrowed("memory-fault"));
    pub const TRAP: Self = Self(Cow::Borrowed("trap"));
    pub const ILLEGAL_INSTRUCTION: Self = Self(Cow::Borrowed("illegal-instruction"));
    pub const HANG: Self = Self(Cow::Borrowed("hang"));
    /// A queue has refused a packet.
    pub const QUEUE_ERROR: Self = Self(Cow::Borrowed("queue-error"));
    /// The fault is Wavebreak's.
    pub const UNIMPLEMENTED: Self = Self(Cow::Borrowed("unimplemented-instruction"));

    pub const OUT_OF_BOUNDS: Self = Self(Cow::Borrowed("out-of-bounds"));
    pub const USE_AFTER_FREE: Self = Self(Cow::Borrowed("use-after-free"));
    pub const UNINITIALIZED: Self = Self(Cow::Borrowed("uninitialized"));
    pub const RACE: Self = Self(Cow::Borrowed("race"));
    pub const BARRIER_DIVERGENCE: Self = Self(Cow::Borrowed("barrier-divergence"));
    /// What only the checkers find.
    pub const CHECKED: &[Self] = &[
        Self::OUT_OF_BOUNDS,
        Self::USE_AFTER_FREE,
        Self::UNINITIALIZED,
        Self::RACE,
        Self::BARRIER_DIVERGENCE,
    ];

    /// The one of [`Self::CHECKED`] that has this name.
    pub fn checked(name: &str) -> Option<Self> {
        Self::CHECKED.iter().find(|kind| kind.0.eq_ignore_ascii_case(name)).cloned()
    }

    pub fn list_checked() -> String {
        Vec::from_iter(Self::CHECKED.iter().map(|kind| &*kind.0)).join(", ")
    }
}

/// All the work-items that met the same trouble at the same place. One of them is described.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: Kind,
    pub message: String,
    pub kernel: Option<String>,
    pub workgroup: Option<[u32; 3]>,
    pub work_item: Option<[u32; 3]>,
    /// Of work-items.
    pub count: u64,
    /// Innermost first, inlined ones included.
    #[serde(default)]
    pub frames: Vec<Frame>,
    #[serde(default)]
    pub related: Vec<Related>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waves: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queue: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dispatch: Option<u64>,
    /// In hexadecimal, as many readers of JSON cannot hold 64 bits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<String>,
    /// `read`, `write`, `atomic` or `execute`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub access: Option<String>,
    /// More about the cause, a sentence each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The lines around the place, in the program's own source.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub source: Vec<SourceLine>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub instructions: Vec<Instruction>,
    /// What the rest of the GPU was doing, a sentence each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub circumstances: Vec<String>,
    /// What the user could do to learn more.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    /// The MPI or Slurm ranks that had it.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub ranks: BTreeSet<u32>,
    #[serde(flatten)]
    pub unknown: Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// Without a line, the place as an address in the ELF file, which is the same in every run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offset: Option<u64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub arguments: Vec<Argument>,
    #[serde(flatten)]
    pub unknown: Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Argument {
    pub name: String,
    pub value: String,
    #[serde(flatten)]
    pub unknown: Unknown,
}

/// Another stack with a part in the finding.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Related {
    /// Such as `launched`, `allocated`, `freed` or `awaited`.
    pub role: String,
    #[serde(default)]
    pub frames: Vec<Frame>,
    /// This and the rest are as in a finding. Only a race's other access has them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub access: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kernel: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workgroup: Option<[u32; 3]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub work_item: Option<[u32; 3]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dispatch: Option<u64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub source: Vec<SourceLine>,
    #[serde(flatten)]
    pub unknown: Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SourceLine {
    pub file: String,
    pub line: u32,
    pub text: String,
    pub current: bool,
    #[serde(flatten)]
    pub unknown: Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Instruction {
    pub address: String,
    pub text: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub current: bool,
    #[serde(flatten)]
    pub unknown: Unknown,
}

impl Argument {
    pub fn new(name: String, value: String) -> Self {
        Self { name, value, unknown: Unknown::new() }
    }
}

impl Related {
    /// The role of a race's other access.
    pub const OTHER: &str = "other access";

    pub fn new(role: &str, frames: Vec<Frame>) -> Self {
        Self { role: role.into(), frames, ..Self::default() }
    }
}

/// A frame without its arguments.
pub type Place = (Option<String>, Option<String>, Option<u32>, Option<u64>);

/// What two findings must share to be one.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Identity {
    kind: Kind,
    /// The message without its numbers, as addresses and distances differ from run to run.
    wording: Vec<String>,
    kernel: Option<String>,
    places: Vec<Place>,
    related: Vec<(String, Vec<Place>)>,
}

impl Frame {
    pub fn place(&self) -> Place {
        (self.function.clone(), self.file.clone(), self.line, self.offset)
    }
}

impl Finding {
    pub(crate) fn identity(&self) -> Identity {
        let places = |frames: &[Frame]| frames.iter().map(Frame::place).collect();
        let is_number = |word: &str| word.starts_with(|first: char| first.is_ascii_digit());
        let words = self.message.split_whitespace().filter(|word| !is_number(word));
        let related = |other: &Related| (other.role.clone(), places(&other.frames));
        Identity {
            kind: self.kind.clone(),
            wording: words.map(String::from).collect(),
            kernel: self.kernel.clone(),
            places: places(&self.frames),
            related: self.related.iter().map(related).collect(),
        }
    }

    /// Counts in an equal finding.
    pub(crate) fn absorb(&mut self, other: Self) {
        self.count = self.count.saturating_add(other.count);
        self.waves = self.waves.zip(other.waves).map(|(ours, theirs)| ours.saturating_add(theirs));
        self.ranks.extend(other.ranks);
        keep_unknown(&mut self.unknown, other.unknown);
    }
}

/// Where both have a field, the first one's stands.
pub(crate) fn keep_unknown(first: &mut Unknown, second: Unknown) {
    for (name, value) in second {
        first.entry(name).or_insert(value);
    }
}
