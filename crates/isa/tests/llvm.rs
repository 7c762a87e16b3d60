//! Decoding and printing, against LLVM's disassembler.
//!
//! Each opcode takes a random walk through its encodings: a few bits change, both disassemblers
//! read the result, and the walk goes on from there if LLVM still finds the same instruction.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use fastrand::Rng;
use wavebreak_isa::{Family, Instruction, Target, WaveSize, decode, opcodes};
use wavebreak_testbed::llvm_mc;

const STEPS: usize = 24;
const PADDING: (u32, &str) = (0xbf80_1234, "s_nop 0x1234");

macro_rules! tests {
    ($($name:ident: $target:ident, $wave_size:ident;)*) => {$(
        #[test]
        fn $name() -> Result<()> {
            agrees_with_llvm(Target::$target, WaveSize::$wave_size)
        }
    )*};
}

tests! {
    gfx900: Gfx900, W64;
    gfx906: Gfx906, W64;
    gfx908: Gfx908, W64;
    gfx90a: Gfx90a, W64;
    gfx942: Gfx942, W64;
    gfx950: Gfx950, W64;
    gfx1030_wave32: Gfx1030, W32;
    gfx1030_wave64: Gfx1030, W64;
    gfx1100_wave32: Gfx1100, W32;
    gfx1100_wave64: Gfx1100, W64;
    gfx1151_wave32: Gfx1151, W32;
    gfx1151_wave64: Gfx1151, W64;
    gfx1201_wave32: Gfx1201, W32;
    gfx1201_wave64: Gfx1201, W64;
}

#[test]
fn siblings_share_their_instructions() -> Result<()> {
    for target in Target::ALL.into_iter().filter(|target| !Target::DISTINCT.contains(target)) {
        let mut judge = Judge::new(target, target.default_wave_size());
        judge.compare(starting_points(target, judge.wave_size).iter().map(|start| start.1))?;
        judge.conclude()?;
    }
    Ok(())
}

fn agrees_with_llvm(target: Target, wave_size: WaveSize) -> Result<()> {
    let mut judge = Judge::new(target, wave_size);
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

    judge.conclude()
}

/// Plain encodings of each opcode, under a key for it. LLVM accepts at least one of them.
fn starting_points(target: Target, wave_size: WaveSize) -> Vec<(u128, u128)> {
    // What some opcodes insist on: vector sources, gds, a result, no saddr, and an image's dmask.
    let (vectors, high_halves) = (1 << 40 | 1 << 49 | 1 << 58, 3 << 59 | 1 << 14);
    let sources = [0, 1 << 8, 1 << 40, vectors, vectors | high_halves];
    let own: &[u128] = match target.family() {
        Family::Gfx9 => &[1 << 16, 3 << 8, 0x7f << 48],
        Family::Gfx10 => &[1 << 17, 1 << 14, 0x7d << 48, 0x7d << 48 | 1 << 16, 3 << 8, 0x9f00],
        Family::Gfx11 => &[1 << 17, 1 << 14, 0x7c << 48, 0x7c << 48 | 1 << 14, 3 << 8, 0x8f80],
        Family::Gfx12 => &[0x7d, 0x7c, 0x7c | 1 << 52, 1 << 22, 3 << 22, 0xf << 22 | 1 << 4],
    };
    let mut plain: Vec<_> = opcodes(target).map(|(name, bits)| (name, u128::from(bits))).collect();
    if target == Target::Gfx950 {
        let scaled = |product: u128| 0xd3ac_0000 | (product | 0x0402_0100 << 32) << 64;
        plain.push(("v_mfma_scale_f32_16x16x128_f8f6f4", scaled(0xd3ad_0800)));
        plain.push(("v_mfma_scale_f32_32x32x64_f8f6f4", scaled(0xd3ae_0800)));
    }
    let mut starts = Vec::new();
    for (name, plain) in plain {
        let is_same = |bits: &u128| {
            let found = decode(target, wave_size, &bytes(*bits));
            found.is_ok_and(|found| found.dual.map_or(found.name, |second| second.name) == name)
        };
        let is_short = decode(target, wave_size, &bytes(plain)).is_ok_and(|found| found.size == 4);
        let settings = sources.iter().chain(own).filter(|&&setting| !is_short || setting < 1 << 9);
        // If the walk comes upon SDWA, its result is then a whole dword.
        let after = if is_short { 6 << 40 } else { 0 };
        let variants = settings.map(|setting| plain | setting | after).filter(is_same);
        starts.extend(variants.map(|bits| (plain, bits)));
    }
    starts
}

fn mutate(target: Target, bits: u128, random: &mut Rng) -> u128 {
    let size =
        decode(target, WaveSize::W32, &bytes(bits)).map_or(4, |found| found.size.min(16).into());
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
    [&bits.to_le_bytes()[..], &[0; 4]].concat()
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
    fn new(target: Target, wave_size: WaveSize) -> Self {
        Self { target, wave_size, agreed: BTreeSet::new(), differences: Vec::new() }
    }

    fn conclude(&self) -> Result<()> {
        let (target, faults) = (self.target, self.faults()?);
        assert!(faults.is_empty(), "{} differ on {target}:\n{}", faults.len(), faults.join("\n"));
        // Dual issue needs wave32.
        let expected = |name: &&str| self.wave_size == WaveSize::W32 || !name.starts_with("v_dual");
        let names = opcodes(target).map(|(name, _)| name).filter(expected);
        let unseen: Vec<_> = names.filter(|name| !self.agreed.contains(name)).collect();
        assert!(unseen.is_empty(), "on {target}, LLVM confirmed none of {unseen:?}");
        Ok(())
    }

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
                Err(_) => 12,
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
    target.family() == Family::Gfx9 && has_literal
        || target.family() <= Family::Gfx10 && bits as u8 == 0xf9 && has_reserved_selector
}

/// Graphics is left out, and so is what LLVM marks as wrong with a comment. It also lets through
/// two modifiers of a later GPU, results that go to a constant, and addresses beyond `v255`.
fn is_meaningful(text: &str) -> bool {
    let graphics = ["v_interp", "exp ", "export ", "lds_", "ds_param_", "ds_direct_"];
    let (name, operands) = text.split_once(' ').unwrap_or((text, ""));
    let is_senseless = name.starts_with("v_") && operands.starts_with("src_")
        || name.starts_with("image_") && operands.contains("v25")
        || ["/*", ";", " nv", " scale_offset"].iter().any(|mark| text.contains(mark));
    !is_senseless && !graphics.iter().any(|name| text.starts_with(name))
}

#[test]
fn random_bytes_decode_or_are_refused() {
    let mut random = Rng::with_seed(1);
    for target in Target::DISTINCT {
        for _ in 0..50_000 {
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
