//! The GPU that code was built for, whether or not we know it.

use std::fmt;

use wavebreak_isa::{Target, UnknownTarget};

/// A processor and the settings that the code needs of it, such as `gfx90a:xnack-`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TargetId {
    pub processor: String,
    /// None if the code runs either way.
    pub sramecc: Option<bool>,
    pub xnack: Option<bool>,
}

impl TargetId {
    /// For a generic processor, the first target that runs its code.
    pub fn target(&self) -> Result<Target, UnknownTarget> {
        let target = Target::ALL.into_iter().find(|target| target.runs(&self.processor));
        target.ok_or_else(|| UnknownTarget(self.processor.clone()))
    }

    /// From the name of a bundle's entry, such as `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+`. The
    /// host's entry has none.
    pub(crate) fn from_bundle_entry(name: &str) -> Option<Self> {
        let (_, rest) = name.split_once("-amd-amdhsa-")?;
        // Older compilers leave out the triple's empty fourth part.
        let id = rest.trim_start_matches("unknown").trim_start_matches('-');
        let processor = id.split(':').next()?.escape_debug().to_string();
        let setting =
            |name| id.split(':').find_map(|feature| Some(feature.strip_prefix(name)? == "+"));
        Some(Self { processor, sramecc: setting("sramecc"), xnack: setting("xnack") })
    }

    pub(crate) fn from_elf_flags(flags: u32, version: u16) -> Self {
        let machine = flags as u8;
        let processor = PROCESSORS
            .iter()
            .find(|(number, _)| *number == machine)
            .map_or_else(|| format!("machine-{machine:#x}"), |(_, name)| format!("gfx{name}"));
        // Unsupported, any, off or on. Version 3 cannot say that a setting does not matter.
        let setting = |shift: u32| {
            let bits = flags >> shift & 3;
            (version > 3 && bits >= 2).then_some(bits == 3)
        };
        Self { processor, sramecc: setting(10), xnack: setting(8) }
    }
}

impl fmt::Display for TargetId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.processor)?;
        for (name, setting) in [("sramecc", self.sramecc), ("xnack", self.xnack)] {
            if let Some(is_on) = setting {
                write!(f, ":{name}{}", if is_on { '+' } else { '-' })?;
            }
        }
        Ok(())
    }
}

/// A target's number in the flags of an ELF header.
pub fn elf_machine(target: Target) -> Option<u8> {
    let name = target.name().strip_prefix("gfx")?;
    PROCESSORS.iter().find(|(_, known)| *known == name).map(|(number, _)| *number)
}

/// The values of `EF_AMDGPU_MACH`.
#[rustfmt::skip]
const PROCESSORS: &[(u8, &str)] = &[
    (0x20, "600"), (0x21, "601"), (0x3a, "602"),
    (0x22, "700"), (0x23, "701"), (0x24, "702"), (0x25, "703"), (0x26, "704"), (0x3b, "705"),
    (0x28, "801"), (0x29, "802"), (0x2a, "803"), (0x3c, "805"), (0x2b, "810"),
    (0x2c, "900"), (0x2d, "902"), (0x2e, "904"), (0x2f, "906"), (0x30, "908"), (0x31, "909"),
    (0x3f, "90a"), (0x32, "90c"), (0x40, "940"), (0x4b, "941"), (0x4c, "942"), (0x4f, "950"),
    (0x33, "1010"), (0x34, "1011"), (0x35, "1012"), (0x42, "1013"),
    (0x36, "1030"), (0x37, "1031"), (0x38, "1032"), (0x39, "1033"), (0x3e, "1034"), (0x3d, "1035"),
    (0x45, "1036"),
    (0x41, "1100"), (0x46, "1101"), (0x47, "1102"), (0x44, "1103"),
    (0x43, "1150"), (0x4a, "1151"), (0x55, "1152"), (0x58, "1153"),
    (0x48, "1200"), (0x4e, "1201"), (0x49, "1250"), (0x5a, "1251"),
    (0x51, "9-generic"), (0x5f, "9-4-generic"), (0x52, "10-1-generic"), (0x53, "10-3-generic"),
    (0x54, "11-generic"), (0x59, "12-generic"),
];
