//! How each family tells its encodings apart, and where they keep their opcodes.

use crate::{Encoding, Family};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pattern {
    pub encoding: Encoding,
    /// Without a literal or another extension.
    pub dwords: u32,
    tag_mask: u32,
    tag: u32,
    opcode_mask: u32,
    /// Where an opcode that has outgrown its field keeps its top bit.
    top_bit: Option<u32>,
}

impl Pattern {
    /// `picture` starts at the first dword's top bit, and has an `o` for each bit of the opcode.
    const fn new(encoding: Encoding, dwords: u32, picture: &str) -> Self {
        let mut pattern =
            Self { encoding, dwords, tag_mask: 0, tag: 0, opcode_mask: 0, top_bit: None };
        let (mut rest, mut bit) = (picture.as_bytes(), 1 << 31);
        while let [symbol, after @ ..] = rest {
            match symbol {
                b'0' => pattern.tag_mask |= bit,
                b'1' => {
                    (pattern.tag_mask, pattern.tag) = (pattern.tag_mask | bit, pattern.tag | bit)
                }
                b'o' => pattern.opcode_mask |= bit,
                _ => {}
            }
            (rest, bit) = (after, if *symbol == b' ' { bit } else { bit >> 1 });
        }
        pattern
    }

    const fn with_top_bit(self, position: u32) -> Self {
        Self { top_bit: Some(position), ..self }
    }

    /// The first that matches applies.
    pub fn of_family(family: Family) -> impl Iterator<Item = &'static Self> {
        let own: [&[Self]; 3] = match family {
            Family::Gfx9 => [GFX9, FLAT_BEFORE_GFX11, &[]],
            Family::Gfx10 => [GFX10, FLAT_BEFORE_GFX11, SINCE_GFX10],
            Family::Gfx11 => [GFX11, &[DUAL_ISSUE], SINCE_GFX10],
            Family::Gfx12 => [GFX12, &[DUAL_ISSUE], SINCE_GFX10],
        };
        SHARED.iter().chain(own.into_iter().flatten())
    }

    pub fn find(family: Family, first_dword: u32) -> Option<&'static Self> {
        Self::of_family(family).find(|pattern| first_dword & pattern.tag_mask == pattern.tag)
    }

    pub(crate) fn opcode(&self, bits: u64) -> u32 {
        let top = self.top_bit.map_or(0, |position| (bits >> position) as u32 & 1);
        (bits as u32 & self.opcode_mask) >> self.opcode_mask.trailing_zeros()
            | top << self.opcode_mask.count_ones()
    }

    /// Each opcode that there is room for, with its encoding when all other fields are zero.
    pub fn plain_encodings(&'static self, family: Family) -> impl Iterator<Item = (u32, u64)> {
        let (shift, width) = (self.opcode_mask.trailing_zeros(), self.opcode_mask.count_ones());
        let encode = move |code: u32| {
            let top = self.top_bit.map_or(0, |position| u64::from(code >> width) << position);
            (code, u64::from(self.tag | code << shift & self.opcode_mask) | top)
        };
        let codes = 0..1 << (width + u32::from(self.top_bit.is_some()));
        codes.map(encode).filter(move |&(_, bits)| Self::find(family, bits as u32) == Some(self))
    }
}

use Encoding::*;

const SHARED: &[Pattern] = &[
    Pattern::new(Vop1, 1, "0111111- -------o ooooooo-"),
    Pattern::new(Vopc, 1, "0111110o ooooooo-"),
    Pattern::new(Vop2, 1, "0oooooo-"),
    Pattern::new(Sop1, 1, "10111110 1------- oooooooo"),
    Pattern::new(Sopc, 1, "10111111 0ooooooo"),
    Pattern::new(Sopp, 1, "10111111 1ooooooo"),
    Pattern::new(Sopk, 1, "1011oooo o-------"),
    Pattern::new(Sop2, 1, "10oooooo o-------"),
];

const GFX9: &[Pattern] = &[
    Pattern::new(Smem, 2, "110000oo oooooo--"),
    Pattern::new(Vop3p, 2, "11010011 1ooooooo"),
    Pattern::new(Vop3, 2, "110100oo oooooooo"),
    Pattern::new(Ds, 2, "110110-o ooooooo-"),
    Pattern::new(Mubuf, 2, "111000-o oooooo--"),
    Pattern::new(Mtbuf, 2, "111010-- -----ooo o-------"),
    Pattern::new(Mimg, 2, "111100-o oooooo--"),
];

const FLAT_BEFORE_GFX11: &[Pattern] = &[
    Pattern::new(Flat, 2, "110111-o oooooo-- 00------"),
    Pattern::new(Scratch, 2, "110111-o oooooo-- 01------"),
    Pattern::new(Global, 2, "110111-o oooooo-- 10------"),
];

const SINCE_GFX10: &[Pattern] = &[
    Pattern::new(Vop3p, 2, "11001100 0ooooooo"),
    Pattern::new(Vop3, 2, "110101oo oooooooo"),
    Pattern::new(Ds, 2, "110110oo oooooo--"),
];

const GFX10: &[Pattern] = &[
    Pattern::new(Smem, 2, "111101oo oooooo--"),
    Pattern::new(Mubuf, 2, "111000oo oooooo--"),
    Pattern::new(Mtbuf, 2, "111010-- -----ooo").with_top_bit(53),
    Pattern::new(Mimg, 2, "111100-o oooooo--").with_top_bit(0),
];

/// The opcode is that of the Y half, which has them all.
const DUAL_ISSUE: Pattern = Pattern::new(Vopd, 2, "110010-- --ooooo-");

const GFX11: &[Pattern] = &[
    Pattern::new(Smem, 2, "111101oo oooooo--"),
    Pattern::new(Flat, 2, "110111-o oooooo00"),
    Pattern::new(Scratch, 2, "110111-o oooooo01"),
    Pattern::new(Global, 2, "110111-o oooooo10"),
    Pattern::new(Mubuf, 2, "111000oo oooooo--"),
    Pattern::new(Mtbuf, 2, "111010-- -----ooo o-------"),
    Pattern::new(Mimg, 2, "111100oo oooooo--"),
];

const GFX12: &[Pattern] = &[
    Pattern::new(Smem, 2, "111101-- -----ooo ooo-----"),
    Pattern::new(Flat, 3, "11101100 --oooooo oo------"),
    Pattern::new(Scratch, 3, "11101101 --oooooo oo------"),
    Pattern::new(Global, 3, "11101110 --oooooo oo------"),
    Pattern::new(Mtbuf, 3, "110001-- --1000oo oo------"),
    Pattern::new(Mubuf, 3, "110001-- --oooooo oo------"),
    // The second is for instructions that take a sampler.
    Pattern::new(Mimg, 3, "110100-- --oooooo oo------"),
    Pattern::new(Mimg, 3, "111001-- --oooooo oo------"),
];
