//! Where each encoding keeps its opcode and operands: all that the generator is told in advance.

use wavebreak_isa::{Encoding, Family};

/// An operand's field, and the bits that put some other register than the first into it.
pub type Field = (&'static str, u64);

pub struct Format {
    pub encoding: Encoding,
    /// The bits that select the encoding.
    pub tag: u64,
    pub dwords: usize,
    pub opcode_shift: u32,
    pub opcodes: u64,
    pub fields: Vec<Field>,
    /// Other bits that some opcodes insist on, in the order in which to try them.
    pub settings: Vec<u64>,
}

/// Names a vector register in a nine-bit source field.
const VECTOR: u64 = 256;
/// Suits a register range of any alignment.
const OTHER: u64 = 32;

impl Format {
    /// Where the field of an ALU source starts, if it can hold a constant.
    pub fn source_shift(&self, role: &str) -> Option<u32> {
        use Encoding::*;
        let index: u32 = role.strip_prefix("src")?.parse().ok()?;
        match self.encoding {
            Vop1 | Vop2 | Vopc if index == 0 => Some(0),
            Sop1 | Sop2 | Sopc => Some(8 * index),
            Vop3 | Vop3p => Some(32 + 9 * index),
            Vopd if index == 0 => Some(32),
            _ => None,
        }
    }
}

pub fn formats(family: Family) -> Vec<Format> {
    use Encoding::*;
    let pick = |gfx9: u64, gfx11: u64| if family == Family::Gfx9 { gfx9 } else { gfx11 };
    let at = |role, shift: u32| (role, OTHER << shift);
    let source = |role, shift: u32| (role, (VECTOR | OTHER) << shift);
    let format = |encoding, tag, dwords, (shift, opcodes): (u64, u64), fields: &[Field]| Format {
        encoding,
        tag,
        dwords,
        opcode_shift: shift as u32,
        opcodes,
        fields: fields.to_vec(),
        settings: vec![0],
    };
    let with = |settings: &[u64], format| Format { settings: settings.to_vec(), ..format };

    let scalar = [at("dst", 16), at("src0", 0), at("src1", 8)];
    let vector = [at("dst", 17), source("src0", 0), at("src1", 9)];
    let long = [at("dst", 0), source("src0", 32), source("src1", 41), source("src2", 50)];
    let with_carry = [&long[..], &[at("carry", 8)]].concat();
    let scalar_memory = [at("data", 6), ("base", 4), at("soffset", pick(32, 57) as u32)];
    let buffer = [at("data", 40), ("base", 4 << 48)];
    let image = [&buffer[..], &[at("vaddr", 32), ("sampler", 4 << pick(53, 58))]].concat();
    let local = [at("dst", 56), at("vaddr", 32), at("src0", 40), at("src1", 48)];
    let (glc, no_saddr, has_vaddr) = (1 << pick(16, 14), pick(0x7f, 0x7c) << 48, pick(0, 1 << 55));
    let flat = |encoding, segment: u64, saddr: u64| {
        let tag = 0x37 << 26 | segment << pick(14, 16) | saddr;
        let fields = [at("dst", 56), at("vaddr", 32), at("src0", 40)];
        with(&[glc, 0], format(encoding, tag, 2, (18, 128), &fields))
    };
    let (gds, lds, op_sel_hi) = (1 << pick(16, 17), 1 << 16, 3 << 59 | 1 << 14);
    let (dmask, unorm, r128) = (|mask: u64| mask << 8, 1 << pick(12, 7), 1 << 15);

    let mut formats = vec![
        format(Sop1, 0x17d << 23, 1, (8, 256), &scalar[..2]),
        format(Sop2, 0x2 << 30, 1, (23, 96), &scalar),
        format(Sopk, 0xb << 28, 1, (23, 29), &scalar[..1]),
        format(Sopc, 0x17e << 23, 1, (16, 128), &scalar[1..]),
        format(Sopp, 0x17f << 23, 1, (16, 128), &[]),
        format(Smem, pick(0x30, 0x3d) << 26, 2, (18, 256), &scalar_memory),
        with(&[0, VECTOR], format(Vop1, 0x3f << 25, 1, (9, 128), &vector[..2])),
        format(Vop2, 0, 1, (25, 62), &vector),
        format(Vopc, 0x3e << 25, 1, (17, 256), &vector[1..]),
        format(Vop3, pick(0x34, 0x35) << 26, 2, (16, pick(896, 1024)), &with_carry),
        with(&[0, op_sel_hi], format(Vop3p, pick(0x1a7, 0x198) << 23, 2, (16, 128), &long)),
        with(&[0, gds], format(Ds, 0x36 << 26, 2, (pick(17, 18), 256), &local)),
        with(&[0, glc, lds], format(Mubuf, 0x38 << 26, 2, (18, pick(128, 256)), &buffer)),
        format(Mtbuf, 0x3a << 26, 2, (15, 16), &buffer),
        with(
            &[dmask(1), dmask(3), dmask(15) | unorm | r128],
            format(Mimg, 0x3c << 26, 2, (18, pick(128, 256)), &image),
        ),
        flat(Flat, 0, pick(0, no_saddr)),
        flat(Scratch, 1, no_saddr | has_vaddr),
        flat(Global, 2, no_saddr),
    ];
    if family == Family::Gfx11 {
        // The Y half, which has every opcode, beside a `v_dual_mov_b32`.
        let fields = [("dst", OTHER << 48), source("src0", 32), at("src1", 41)];
        formats.push(format(Vopd, 0x32 << 26 | 8 << 22, 2, (17, 32), &fields));
    }
    formats
}
