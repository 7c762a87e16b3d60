//! Changes one field of an instruction at a time and records what LLVM makes of it.

use std::collections::HashMap;

use anyhow::Result;
use wavebreak_isa::{Encoding, Family, Target};
use wavebreak_testbed::llvm_mc;

use super::formats::Format;
use super::listing::Listing;

/// The dword after every probe, for instructions that take a literal.
pub const LITERAL: u32 = 0x1234_5678;
/// Literals that LLVM marks as needless where an operand has that format.
pub const F16_ONE: u32 = 0x3c00;
pub const F16_ONES: u32 = 0x3c00_3c00;
pub const BF16_ONE: u32 = 0x3f80;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Change {
    Nothing,
    /// Another register, in the target's usual wave size.
    Register(&'static str),
    RegisterInWave64(&'static str),
    /// The inline constant 1/(2π), which is written differently in each number format.
    InlineConstant(&'static str),
    Literal(&'static str, u32),
    Immediate(u16),
    Dpp,
    Sdwa,
    OpSel(u8),
    Lds,
    SecondOffset,
}

/// What LLVM printed after each change to one opcode. A change that it refused is absent.
pub type Answers = HashMap<Change, Listing>;

/// The answers for each opcode that the target has.
pub fn probe(target: Target, format: &Format) -> Result<Vec<(u32, Answers)>> {
    let lanes = target.default_wave_size().lanes();
    let ask = |lanes, probes: Vec<u128>| -> Result<Vec<Option<Listing>>> {
        let length = 4 * format.pattern.dwords as usize + 4;
        let bytes: Vec<_> = probes.iter().map(|p| p.to_le_bytes()[..length].to_vec()).collect();
        let answers = llvm_mc::disassemble(target.name(), lanes, &bytes)?;
        Ok(answers.iter().map(|lines| lines.first().map(|line| Listing::parse(line))).collect())
    };

    let literal = u128::from(LITERAL) << (32 * format.pattern.dwords);
    let candidates: Vec<_> = (format.pattern.plain_encodings(target.family()))
        .flat_map(|(opcode, bits)| {
            format
                .settings
                .iter()
                .map(move |setting| (opcode, u128::from(bits) | setting | literal))
        })
        .collect();
    let listings = ask(lanes, candidates.iter().map(|&(_, bits)| bits).collect())?;
    let mut valid: Vec<_> =
        candidates.into_iter().zip(listings).filter_map(|(c, l)| l.map(|_| c)).collect();
    valid.dedup_by_key(|&mut (opcode, _)| opcode);

    let mut results: Vec<_> = valid.iter().map(|&(opcode, _)| (opcode, Answers::new())).collect();
    let (wide, usual): (Vec<_>, Vec<_>) = changes(target, format)
        .into_iter()
        .partition(|(change, _)| matches!(change, Change::RegisterInWave64(_)));
    for (lanes, changes) in [(lanes, usual), (64, wide)] {
        let probes = valid.iter().flat_map(|(_, bits)| changes.iter().map(move |c| bits ^ c.1));
        let mut listings = ask(lanes, probes.collect())?.into_iter();
        for (_, answers) in &mut results {
            let answered = changes.iter().zip(&mut listings);
            answers.extend(answered.filter_map(|(change, listing)| Some((change.0, listing?))));
        }
    }
    Ok(results)
}

/// Each change that applies to the format, with the bits that it flips.
fn changes(target: Target, format: &Format) -> Vec<(Change, u128)> {
    use Encoding::*;
    let mut changes = vec![(Change::Nothing, 0)];
    for &(role, other) in &format.fields {
        changes.extend([(Change::Register(role), other), (Change::RegisterInWave64(role), other)]);
        if let Some(shift) = format.source_shift(role) {
            changes.push((Change::InlineConstant(role), 248 << shift));
            if target.family() > Family::Gfx9 || format.pattern.dwords == 1 {
                for value in [LITERAL, F16_ONE, F16_ONES, BF16_ONE] {
                    let literal = u128::from(value ^ LITERAL) << (32 * format.pattern.dwords);
                    changes.push((Change::Literal(role, value), 255 << shift | literal));
                }
            }
        }
    }
    let extension = |source: u128| {
        source << format.source_shift("src0").unwrap_or(0)
            | u128::from(LITERAL) << (32 * format.pattern.dwords)
    };
    let (dpp, sdwa) = ((Change::Dpp, extension(0xfa)), (Change::Sdwa, extension(0xf9)));
    changes.extend(match format.pattern.encoding {
        Sopk | Sopp | Sop1 | Sopc => {
            let shift = if format.pattern.encoding == Sopc { 8 } else { 0 };
            [1, 80].map(|value| (Change::Immediate(value), u128::from(value) << shift)).to_vec()
        }
        // Some insist on writing the whole dword.
        Vop1 => vec![dpp, (sdwa.0, sdwa.1 ^ 6 << 40)],
        Vop2 | Vopc => vec![dpp, sdwa],
        Vop3 | Vop3p => vec![dpp, (Change::OpSel(0), 1 << 11), (Change::OpSel(2), 1 << 13)],
        Ds => vec![(Change::SecondOffset, 1 << 8)],
        _ if target.family() >= Family::Gfx11 => vec![],
        Mubuf => vec![(Change::Lds, 1 << 16)],
        Global | Scratch if !target.is_gfx94() => vec![(Change::Lds, 1 << 13)],
        _ => vec![],
    });
    changes
}
