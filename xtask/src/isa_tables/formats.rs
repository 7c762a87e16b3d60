//! Where each encoding keeps its operands: all that the generator is told in advance.

use wavebreak_isa::{Encoding, Family, Pattern, Target};

/// An operand's field, and the bits that put some other register than the first into it.
pub type Field = (&'static str, u128);

pub struct Format {
    pub pattern: &'static Pattern,
    pub fields: Vec<Field>,
    /// Other bits that some opcodes insist on, in the order in which to try them.
    pub settings: Vec<u128>,
}

/// Names a vector register in a nine-bit source field.
const VECTOR: u128 = 256;
/// Suits a register range of any alignment.
const OTHER: u128 = 32;
/// Of the two image encodings of gfx12, the one without a sampler.
const GFX12_IMAGE: u32 = 0x34 << 26;

impl Format {
    pub fn new(target: Target, pattern: &'static Pattern) -> Self {
        use Encoding::*;
        let family = target.family();
        let pick = |choices: [u32; 4]| choices[family as usize];
        let until_gfx12 = |before, gfx12| pick([before, before, before, gfx12]);
        let at = |role, shift: u32| (role, OTHER << shift);
        let source = |role, shift: u32| (role, (VECTOR | OTHER) << shift);

        let scalar = [at("dst", 16), at("src0", 0), at("src1", 8)];
        let vector = [at("dst", 17), source("src0", 0), at("src1", 9)];
        let long = [at("dst", 0), source("src0", 32), source("src1", 41), source("src2", 50)];
        let buffer = [at("data", until_gfx12(40, 32)), at("base", until_gfx12(45, 41))];
        let vaddr = at("vaddr", until_gfx12(32, 64));
        let lacks_sampler = Pattern::find(family, GFX12_IMAGE) == Some(pattern);
        let fields = match pattern.encoding {
            Sop1 => &scalar[..2],
            Sop2 => &scalar,
            Sopk => &scalar[..1],
            Sopc => &scalar[1..],
            Sopp => &[],
            Smem => &[at("data", 5), ("base", 4), at("soffset", pick([32, 57, 57, 57]))],
            Vop1 => &vector[..2],
            Vop2 => &vector,
            Vopc => &vector[1..],
            Vop3 => &[long[0], long[1], long[2], long[3], at("carry", 8)],
            Vop3p => &long,
            Vopd => &[at("dst", 48), source("src0", 32), at("src1", 41)],
            Ds => &[at("dst", 56), at("vaddr", 32), at("src0", 40), at("src1", 48)],
            Mubuf | Mtbuf => &buffer,
            Mimg if lacks_sampler => &[buffer[0], buffer[1], vaddr],
            Mimg => &[buffer[0], buffer[1], vaddr, at("sampler", pick([50, 50, 55, 55]))],
            Flat | Global | Scratch => {
                &[at("dst", until_gfx12(56, 32)), vaddr, at("src0", until_gfx12(40, 55))]
            }
        };

        let returns = 1 << pick([16, 16, 14, 52]);
        let no_saddr = u128::from(pick([0x7f, 0x7d, 0x7c, 0x7c])) << until_gfx12(48, 0);
        let has_vaddr = u128::from(target.has_architected_scratch()) << pick([13, 0, 55, 49]);
        let dmask = |mask: u128| mask << until_gfx12(8, 22);
        let unorm = if family == Family::Gfx12 { 0 } else { 1 << pick([12, 12, 7, 0]) };
        let settings = match pattern.encoding {
            Vop1 => vec![0, VECTOR],
            // All of `op_sel_hi`.
            Vop3p => vec![0, 3 << 59 | 1 << 14],
            // The X half is a `v_dual_mov_b32`.
            Vopd => vec![8 << 22],
            Ds => vec![0, 1 << pick([16, 17, 17, 17])],
            Mubuf => vec![0, 1 << until_gfx12(14, 52), 1 << 16],
            Mimg => vec![dmask(1), dmask(3), dmask(15) | unorm | 1 << until_gfx12(15, 4)],
            Flat if family == Family::Gfx9 => vec![returns, 0],
            Flat | Global => vec![no_saddr | returns, no_saddr],
            Scratch => vec![no_saddr | has_vaddr],
            _ => vec![0],
        };
        // On gfx12, bit 16 belongs to a buffer's opcode.
        let settings =
            settings.into_iter().filter(|&bits| bits != 1 << 16 || family < Family::Gfx12);
        Self { pattern, fields: fields.to_vec(), settings: settings.collect() }
    }

    /// Where the field of an ALU source starts, if it can hold a constant.
    pub fn source_shift(&self, role: &str) -> Option<u32> {
        use Encoding::*;
        let index: u32 = role.strip_prefix("src")?.parse().ok()?;
        match self.pattern.encoding {
            Vop1 | Vop2 | Vopc if index == 0 => Some(0),
            Sop1 | Sop2 | Sopc => Some(8 * index),
            Vop3 | Vop3p => Some(32 + 9 * index),
            Vopd if index == 0 => Some(32),
            _ => None,
        }
    }
}
