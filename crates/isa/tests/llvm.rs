//! Decoding and printing, against LLVM's disassembler.
//!
//! Each opcode takes a random walk through its encodings: a few bits change, both disassemblers
//! read the result, and the walk goes on from there if LLVM still finds the same instruction.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use fastrand::Rng;
use wavebreak_isa::{
    Family, Instruction, MAX_INSTRUCTION_BYTES, Target, WaveSize, decode, mnemonics,
};
use wavebreak_testbed::llvm_mc;

const STEPS: usize = 32;
const PADDING: (u32, &str) = (0xbf80_1234, "s_nop 0x1234");

#[test]
fn gfx900() -> Result<()> {
    agrees_with_llvm(Target::Gfx900, WaveSize::W64)
}

#[test]
fn gfx906() -> Result<()> {
    agrees_with_llvm(Target::Gfx906, WaveSize::W64)
}

#[test]
fn gfx90a() -> Result<()> {
    agrees_with_llvm(Target::Gfx90a, WaveSize::W64)
}

#[test]
fn gfx1100_wave32() -> Result<()> {
    agrees_with_llvm(Target::Gfx1100, WaveSize::W32)
}

#[test]
fn gfx1100_wave64() -> Result<()> {
    agrees_with_llvm(Target::Gfx1100, WaveSize::W64)
}

fn agrees_with_llvm(target: Target, wave_size: WaveSize) -> Result<()> {
    let mut judge = Judge { target, wave_size, agreed: BTreeSet::new(), differences: Vec::new() };
    let mut random = Rng::with_seed(target as u64 ^ wave_size as u64);
    let starts = starting_points(target, wave_size);
    let mut walks = BTreeMap::new();
    for ((opcode, bits), name) in starts.iter().zip(judge.compare(starts.iter().map(|s| s.1))?) {
        walks.extend(name.map(|name| (opcode, (*bits, name))));
    }
    for _ in 0..STEPS {
        let steps: Vec<_> =
            walks.values().map(|(bits, _)| mutate(target, *bits, &mut random)).collect();
        let names = judge.compare(steps.iter().copied())?;
        for ((walk, bits), name) in walks.values_mut().zip(steps).zip(names) {
            if name.as_ref() == Some(&walk.1) {
                walk.0 = bits;
            }
        }
    }

    let faults = judge.faults()?;
    assert!(faults.is_empty(), "{} encodings differ:\n{}", faults.len(), faults.join("\n"));
    // Dual issue needs wave32.
    let expected = |name: &&str| wave_size == WaveSize::W32 || !name.starts_with("v_dual");
    let unseen: Vec<_> =
        mnemonics(target).filter(expected).filter(|name| !judge.agreed.contains(name)).collect();
    assert!(unseen.is_empty(), "LLVM confirmed none of {unseen:?}");
    Ok(())
}

/// Plain encodings of each opcode. LLVM accepts at least one of them.
fn starting_points(target: Target, wave_size: WaveSize) -> Vec<(String, u128)> {
    let mut opcodes = HashMap::new();
    let high = (0..1 << 18).map(|bits| bits << 14);
    let low = (0..256).flat_map(|code| [0xbe80_0000 | code << 8, 0x7e00_0000 | code << 9]);
    for bits in low.chain(high) {
        if let Ok(found) = decode(target, wave_size, &bytes(bits)) {
            let key = (found.name, found.encoding, found.dual.map(|second| second.name));
            opcodes.entry(key).or_insert(bits);
        }
    }
    // What some opcodes insist on: a vector source, gds, glc, no saddr, and an image's dmask.
    let settings = [0, 1 << 8, 1 << 16, 1 << 17, 1 << 14, 0x7c << 48, 0x7c << 48 | 1 << 14];
    let settings =
        settings.into_iter().chain([3 << 8, 0x8f80, 1 << 40, 1 << 40 | 1 << 49 | 1 << 58]);
    let mut starts = Vec::new();
    for (key, bits) in opcodes {
        let is_same = |bits: &u128| {
            decode(target, wave_size, &bytes(*bits)).is_ok_and(|found| found.name == key.0)
        };
        let variants = settings.clone().map(|setting| bits | setting).filter(is_same);
        starts.extend(variants.map(|bits| (format!("{key:?}"), bits)));
    }
    starts.sort();
    starts
}

fn mutate(target: Target, bits: u128, random: &mut Rng) -> u128 {
    let size = decode(target, WaveSize::W32, &bytes(bits)).map_or(4, |found| found.size.into());
    let (shift, width, value) = match random.u8(..8) {
        // The source codes that announce another dword.
        0 => (if size > 4 && random.bool() { 32 } else { 0 }, 9, [0xe9, 0xea, 0xf9, 0xfa, 0xff]),
        // A literal that could have been an inline constant.
        1 if size > 4 && random.u8(..4) == 0 => {
            (8 * size - 32, 32, [0, 64, 0xffff_fff0, 0x3f80_0000, 0x3c00])
        }
        _ => (random.u32(..8 * size), random.u32(1..16), [random.u32(..); 5]),
    };
    let field = ((1 << width) - 1) << shift;
    bits & !field | u128::from(value[random.usize(..5)]) << shift & field
}

fn bytes(bits: u128) -> Vec<u8> {
    bits.to_le_bytes()[..MAX_INSTRUCTION_BYTES].to_vec()
}

struct Judge {
    target: Target,
    wave_size: WaveSize,
    agreed: BTreeSet<&'static str>,
    differences: Vec<Difference>,
}

struct Difference {
    bits: u128,
    theirs: String,
    ours: String,
}

impl Judge {
    /// Records how the two disassemblers compare, and gives the name where they agree.
    fn compare(&mut self, cases: impl Iterator<Item = u128>) -> Result<Vec<Option<&'static str>>> {
        let ours = |bits| decode(self.target, self.wave_size, &bytes(bits));
        let cases: Vec<_> = cases.map(|bits| (bits, ours(bits))).collect();
        // LLVM gets the bytes that we took and then padding, which it reads as such only if it
        // takes just as many.
        let question = |(bits, ours): &(u128, Result<Instruction, _>)| {
            let size = match ours {
                Ok(found) => found.size.into(),
                Err(_) if may_crash_llvm(self.target, *bits) => return Vec::new(),
                Err(_) => MAX_INSTRUCTION_BYTES,
            };
            [&bytes(*bits)[..size], &PADDING.0.to_le_bytes(), &PADDING.0.to_le_bytes()].concat()
        };
        let questions: Vec<_> = cases.iter().map(question).collect();
        let answers = llvm_mc::disassemble(self.target.name(), self.wave_size.lanes(), &questions)?;

        let judged = cases.into_iter().zip(answers).map(|((bits, ours), answer)| {
            let theirs = answer.first().filter(|text| is_meaningful(text))?;
            let is_same_size = answer[1..] == [PADDING.1; 2];
            let text = match &ours {
                Ok(found) if is_same_size && found.to_string() == theirs.replace("  ", " ") => {
                    self.agreed.extend(found.dual.iter().map(|second| second.name));
                    self.agreed.insert(found.name);
                    return Some(found.name);
                }
                Ok(found) => format!("{found} ({} bytes)", found.size),
                Err(error) => error.to_string(),
            };
            self.differences.push(Difference { bits, theirs: theirs.clone(), ours: text });
            None
        });
        Ok(judged.collect())
    }

    /// LLVM also prints encodings with bits that mean nothing or are not allowed. A difference
    /// counts if its own assembler gives the same bytes back.
    fn faults(&self) -> Result<Vec<String>> {
        let texts: Vec<_> = self.differences.iter().map(|case| case.theirs.as_str()).collect();
        let assembled = llvm_mc::assemble(self.target.name(), self.wave_size.lanes(), &texts)?;
        let faults = self.differences.iter().zip(assembled).filter_map(|(case, assembled)| {
            let Difference { bits, theirs, ours } = case;
            let is_real = bytes(*bits).starts_with(&assembled?);
            is_real.then(|| format!("{bits:#x}\n  LLVM: {theirs}\n  ours: {ours}"))
        });
        Ok(faults.collect())
    }
}

/// On gfx9, LLVM 22 crashes on a literal after two dwords, and on SDWA's reserved selectors.
fn may_crash_llvm(target: Target, bits: u128) -> bool {
    let has_literal = [0, 9, 32, 41, 50, 56].iter().any(|at| (bits >> at) as u8 == 0xff);
    let has_reserved_selector = [40, 48, 56].iter().any(|at| bits >> at & 7 == 7);
    target.family() == Family::Gfx9 && (has_literal || bits as u8 == 0xf9 && has_reserved_selector)
}

/// Graphics is left out, and so is what LLVM marks as wrong with a comment.
fn is_meaningful(text: &str) -> bool {
    let is_graphics = ["v_interp", "exp ", "lds_"].iter().any(|name| text.starts_with(name));
    !is_graphics && !text.contains("/*") && !text.contains(';')
}

#[test]
fn random_bytes_decode_or_are_refused() {
    let mut random = Rng::with_seed(1);
    for target in Target::ALL {
        for _ in 0..100_000 {
            // Sparse bits make valid fields more likely.
            let bits = random.u128(..) & (random.u128(..) | random.u128(..) & 0xffff_0000);
            let wave_size = if random.bool() { WaveSize::W32 } else { WaveSize::W64 };
            let Ok(found) = decode(target, wave_size, &bytes(bits)) else { continue };
            assert!(found.to_string().starts_with(found.name));
            let whole = &bytes(bits)[..found.size.into()];
            let cut = decode(target, wave_size, &whole[..whole.len() - 1]);
            assert_eq!(cut, Err(wavebreak_isa::DecodeError::Truncated));
            assert_eq!(decode(target, wave_size, whole), Ok(found));
        }
    }
}
