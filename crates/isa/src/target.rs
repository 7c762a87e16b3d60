//! The GPUs that we know, by the names that compilers give them.

use std::fmt;
use std::str::FromStr;

use strum::{IntoStaticStr, VariantArray};

/// A generation of instruction encodings and of wave state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Family {
    Gfx9,
    Gfx10,
    Gfx11,
    Gfx12,
}

/// The instructions that sibling targets share, named as AMD names its manuals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum InstructionSet {
    Vega,
    Vega7nm,
    Cdna1,
    Cdna2,
    Cdna3,
    Cdna4,
    Rdna2,
    Rdna3,
    Rdna35,
    Rdna4,
}

/// One GPU model. Targets compare as their version numbers do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Target {
    Gfx900,
    Gfx902,
    Gfx906,
    Gfx908,
    Gfx909,
    Gfx90a,
    Gfx90c,
    Gfx942,
    Gfx950,
    Gfx1030,
    Gfx1031,
    Gfx1032,
    Gfx1033,
    Gfx1034,
    Gfx1035,
    Gfx1036,
    Gfx1100,
    Gfx1101,
    Gfx1102,
    Gfx1103,
    Gfx1150,
    Gfx1151,
    Gfx1152,
    Gfx1153,
    Gfx1200,
    Gfx1201,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown GPU target {:?}; the known ones are {}", .0, Target::ALL.map(Target::name).join(", "))]
pub struct UnknownTarget(pub String);

impl Target {
    pub const ALL: [Target; Self::VARIANTS.len()] = *Self::VARIANTS.first_chunk().unwrap();

    /// A target for each [`InstructionSet`], in their order.
    pub const DISTINCT: [Target; 10] = {
        use Target::*;
        [Gfx900, Gfx906, Gfx908, Gfx90a, Gfx942, Gfx950, Gfx1030, Gfx1100, Gfx1151, Gfx1201]
    };

    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Major, minor and stepping.
    pub fn version(self) -> [u32; 3] {
        let digits = self.name().bytes().filter_map(|digit| char::from(digit).to_digit(16));
        // The `f` of `gfx` reads as a digit too.
        let number = digits.skip(1).fold(0, |number, digit| number << 4 | digit);
        [(number >> 12) * 10 + (number >> 8 & 0xf), number >> 4 & 0xf, number & 0xf]
    }

    pub fn instruction_set(self) -> InstructionSet {
        use InstructionSet::*;
        use Target::*;
        match self {
            Gfx900 | Gfx902 | Gfx909 | Gfx90c => Vega,
            Gfx906 => Vega7nm,
            Gfx908 => Cdna1,
            Gfx90a => Cdna2,
            Gfx942 => Cdna3,
            Gfx950 => Cdna4,
            Gfx1030 | Gfx1031 | Gfx1032 | Gfx1033 | Gfx1034 | Gfx1035 | Gfx1036 => Rdna2,
            Gfx1100 | Gfx1101 | Gfx1102 | Gfx1103 => Rdna3,
            Gfx1150 | Gfx1151 | Gfx1152 | Gfx1153 => Rdna35,
            Gfx1200 | Gfx1201 => Rdna4,
        }
    }

    pub fn family(self) -> Family {
        use InstructionSet::*;
        match self.instruction_set() {
            Vega | Vega7nm | Cdna1 | Cdna2 | Cdna3 | Cdna4 => Family::Gfx9,
            Rdna2 => Family::Gfx10,
            Rdna3 | Rdna35 => Family::Gfx11,
            Rdna4 => Family::Gfx12,
        }
    }

    /// Whether code that was built for `processor`, which may be a generic one, runs here.
    pub fn runs(self, processor: &str) -> bool {
        use InstructionSet::*;
        let generic = match self.instruction_set() {
            Vega | Vega7nm => "gfx9-generic",
            Cdna1 | Cdna2 => self.name(),
            Cdna3 | Cdna4 => "gfx9-4-generic",
            Rdna2 => "gfx10-3-generic",
            Rdna3 | Rdna35 => "gfx11-generic",
            Rdna4 => "gfx12-generic",
        };
        processor == self.name() || processor == generic
    }

    /// The wave size of kernels that do not ask for another.
    pub fn default_wave_size(self) -> WaveSize {
        if self.family() == Family::Gfx9 { WaveSize::W64 } else { WaveSize::W32 }
    }

    /// Whether there are accumulation registers.
    pub fn has_agprs(self) -> bool {
        self == Self::Gfx908 || self.has_unified_registers()
    }

    /// Whether the accumulation registers follow the vector registers in one file, divided as the
    /// kernel likes. gfx908 has a second file instead, of which a wave gets as much as of the first.
    pub fn has_unified_registers(self) -> bool {
        self == Self::Gfx90a || self.is_gfx94()
    }

    /// gfx942 and gfx950, which differ from the rest of gfx9 in many ways at once.
    pub fn is_gfx94(self) -> bool {
        matches!(self, Self::Gfx942 | Self::Gfx950)
    }

    /// Whether a wave starts with all three work-item ids packed into `v0`.
    pub fn packs_work_item_ids(self) -> bool {
        self.has_unified_registers() || self.family() >= Family::Gfx11
    }

    /// Whether the hardware gives each wave its scratch address, so that the stack pointer counts
    /// bytes of one lane. Otherwise it counts bytes of the whole wave.
    pub fn has_architected_scratch(self) -> bool {
        self.is_gfx94() || self.family() >= Family::Gfx11
    }

    /// Whether kernels find their work-group's id in `ttmp9` and `ttmp7`, and not in SGPRs.
    pub fn has_architected_group_ids(self) -> bool {
        self.family() >= Family::Gfx12
    }

    pub fn has_sram_ecc(self) -> bool {
        self == Self::Gfx906 || self.has_agprs()
    }

    /// The most LDS that a work-group can have.
    pub fn lds_bytes(self) -> u32 {
        if self == Self::Gfx950 { 160 << 10 } else { 64 << 10 }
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
