//! The GPUs that we know, by the names that compilers give them.

use std::fmt;
use std::str::FromStr;

/// A generation of instruction encodings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Family {
    Gfx9,
    Gfx11,
}

/// One GPU model's instruction set. Later targets compare greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Target {
    Gfx900,
    Gfx906,
    Gfx90a,
    Gfx1100,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown GPU target {:?}; the known ones are {}", .0, Target::ALL.map(Target::name).join(", "))]
pub struct UnknownTarget(pub String);

impl Target {
    pub const ALL: [Target; 4] = [Self::Gfx900, Self::Gfx906, Self::Gfx90a, Self::Gfx1100];

    pub fn name(self) -> &'static str {
        match self {
            Self::Gfx900 => "gfx900",
            Self::Gfx906 => "gfx906",
            Self::Gfx90a => "gfx90a",
            Self::Gfx1100 => "gfx1100",
        }
    }

    /// Major, minor and stepping.
    pub fn version(self) -> [u32; 3] {
        match self {
            Self::Gfx900 => [9, 0, 0],
            Self::Gfx906 => [9, 0, 6],
            Self::Gfx90a => [9, 0, 10],
            Self::Gfx1100 => [11, 0, 0],
        }
    }

    pub fn family(self) -> Family {
        match self {
            Self::Gfx900 | Self::Gfx906 | Self::Gfx90a => Family::Gfx9,
            Self::Gfx1100 => Family::Gfx11,
        }
    }

    /// The wave size of kernels that do not ask for another.
    pub fn default_wave_size(self) -> WaveSize {
        if self.family() == Family::Gfx9 { WaveSize::W64 } else { WaveSize::W32 }
    }

    /// Whether accumulation registers follow the vector registers in one file.
    pub fn has_agprs(self) -> bool {
        self == Self::Gfx90a
    }

    /// Whether a wave starts with all three work-item ids packed into `v0`.
    pub fn packs_work_item_ids(self) -> bool {
        self >= Self::Gfx90a
    }

    /// Whether the hardware gives each wave its scratch address, so that the stack pointer counts
    /// bytes of one lane. Otherwise it counts bytes of the whole wave.
    pub fn has_architected_scratch(self) -> bool {
        self.family() >= Family::Gfx11
    }
}

impl FromStr for Target {
    type Err = UnknownTarget;

    fn from_str(name: &str) -> Result<Self, UnknownTarget> {
        Self::ALL.into_iter().find(|t| t.name() == name).ok_or_else(|| UnknownTarget(name.into()))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// How many lanes a wave has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WaveSize {
    W32 = 32,
    W64 = 64,
}

impl WaveSize {
    pub fn lanes(self) -> usize {
        self as usize
    }

    /// A bit for each lane.
    pub fn full_mask(self) -> u64 {
        u64::MAX >> (64 - self.lanes())
    }
}
