//! Turns LLVM's answers about one opcode into its table row. `crates/isa/src/table.rs` reads it.

use anyhow::{Result, bail};
use wavebreak_isa::Encoding;

use super::formats::Format;
use super::listing::{Listing, register_count};
use super::probe::{Answers, BF16_ONE, Change, F16_ONE, F16_ONES, LITERAL};

/// The mnemonic, operands and flags; none for an instruction that only graphics shaders use.
pub fn describe(format: &Format, answers: &Answers) -> Result<Option<String>> {
    let plain = &answers[&Change::Nothing];
    if plain.mnemonic.starts_with("v_interp") {
        return Ok(None);
    }
    let opcode = Opcode { format, answers, plain };
    let mut words = vec![plain.mnemonic.clone()];
    words.extend(opcode.operands()?);
    words.extend(opcode.flags().map(Into::into));
    Ok(Some(words.join(" ")))
}

struct Opcode<'a> {
    format: &'a Format,
    answers: &'a Answers,
    plain: &'a Listing,
}

impl Opcode<'_> {
    fn shows(&self, change: Change, text: &str) -> bool {
        self.answers.get(&change).is_some_and(|listing| listing.text.contains(text))
    }

    fn operand(&self, change: Change, position: usize) -> Option<&str> {
        Some(self.answers.get(&change)?.operands.get(position)?)
    }

    fn is_named(&self, part: &str) -> bool {
        self.plain.mnemonic.contains(part)
    }

    fn operands(&self) -> Result<Vec<String>> {
        use Encoding::*;
        let moved_by = |change, position| {
            let listing = self.answers.get(&change);
            listing.is_some_and(|listing| listing.changed_operand(self.plain) == Some(position))
        };
        let is_scalar = matches!(self.format.pattern.encoding, Sop1 | Sopc | Sopk | Sopp);
        let mut words: Vec<String> = Vec::new();
        let shown_first =
            usize::from(self.format.pattern.encoding == Sopp && self.immediate().is_some());
        for position in 0..self.plain.operands.len().max(shown_first) {
            let text = self.operand(Change::Nothing, position).unwrap_or("");
            let mut roles = self.format.fields.iter().map(|&(role, _)| role);
            let role = roles.find(|role| moved_by(Change::Register(role), position));
            let sources = words.iter().filter(|word| word.starts_with("src")).count();
            let is_symbolic = |word: &&str| !matches!(*word, "decimal" | "number" | "hex");
            let immediate = self.immediate().filter(|_| is_scalar);
            if let Some(role) = role.filter(|_| !text.contains('(')) {
                self.push_register(role, position, &mut words);
            } else if text.starts_with("vcc") {
                let is_compare = self.format.pattern.encoding == Vopc;
                words.push(match sources {
                    0 => format!("{}:vcc", if is_compare { "dst" } else { "carry" }),
                    _ => format!("src{sources}:vcc"),
                });
            } else if text == format!("{LITERAL:#x}") {
                words.push(format!("src{sources}:b32.literal"));
            } else if let Some(style) = immediate {
                let is_continued = is_symbolic(&style) && words.iter().any(|w| w.ends_with(style));
                words.extend((!is_continued).then(|| format!("immediate:{style}")));
            } else if !matches!(
                self.format.pattern.encoding,
                Smem | Ds | Mubuf | Mtbuf | Mimg | Global | Scratch
            ) {
                bail!("cannot tell where operand {position} of `{}` comes from", self.plain.text);
            }
        }
        Ok(words)
    }

    /// How the 16-bit immediate is written, if there is one.
    fn immediate(&self) -> Option<&'static str> {
        let has = |text| self.shows(Change::Immediate(1), text);
        let symbolic = [
            ("hwreg(", "hwreg"),
            ("vmcnt(", "waitcnt"),
            ("sendmsg(", "sendmsg"),
            ("depctr_", "depctr"),
            ("instid0(", "delay"),
            ("gpr_idx(", "gpr_idx"),
        ];
        if let Some((_, style)) = symbolic.into_iter().find(|(text, _)| has(text)) {
            Some(style)
        } else if self.is_named("s_version") {
            Some("version")
        } else if self.shows(Change::Immediate(80), " 80") {
            Some(if self.plain.operands.is_empty() { "optional" } else { "branch" })
        } else if has(" 0x1") {
            Some("hex")
        } else {
            has(" 1").then_some("number")
        }
    }

    fn push_register(&self, field: &'static str, position: usize, words: &mut Vec<String>) {
        let text = self.operand(Change::Register(field), position).unwrap_or("");
        let count = register_count(text);
        let kind = self.kind(field, position, text);
        let sources = words.iter().filter(|word| word.starts_with("src")).count();
        let is_read = ["s_cmpk", "s_setreg", "s_waitcnt", "s_cbranch"].map(|n| self.is_named(n));
        match field {
            "data" if self.is_named("atc_probe") || self.is_named("prefetch") => {
                words.push("immediate:number".into())
            }
            "data" if self.is_named("atomic") => {
                let returned = if self.is_named("cmpswap") { count / 2 } else { count };
                words.extend([format!("dst:{}", sized("b32", returned)), format!("src0:{kind}")]);
            }
            "data" if self.is_named("store") => words.push(format!("src0:{kind}")),
            "data" => words.push(format!("dst:{kind}")),
            "dst" if self.format.pattern.encoding == Encoding::Sopk && is_read.contains(&true) => {
                words.push(format!("src0:{kind}"));
            }
            // The constant of `v_fmamk` comes between the two sources.
            "src1" if sources == 2 => words.push(format!("src2:{kind}")),
            _ => words.push(format!("{field}:{kind}")),
        }
    }

    /// The number format, size and attributes of the register operand written as `text`.
    fn kind(&self, field: &'static str, position: usize, text: &str) -> String {
        let count = register_count(text);
        let in_wave64 = self.operand(Change::RegisterInWave64(field), position);
        let count_in_wave64 = in_wave64.map_or(count, register_count);
        let is_vector_alu = self.plain.mnemonic.starts_with("v_");
        let is_scalar_result = is_vector_alu && text.starts_with('s');
        if count_in_wave64 > count || is_scalar_result && count == 2 {
            return "mask".into();
        }
        let constant = self.operand(Change::InlineConstant(field), position);
        let literal = self.operand(Change::Literal(field, LITERAL), position);
        let is_short = literal == Some(&format!("{:#x}", LITERAL as u16));
        let number = match constant {
            Some("0x3118") => "i16",
            Some("0.15915494309189532") => "b64",
            _ if is_short && self.shows(Change::Literal(field, BF16_ONE), "lit(") => "bf16",
            _ if is_short => "f16",
            _ if self.shows(Change::Literal(field, F16_ONE), "lit(") => "f16_pair",
            _ if self.shows(Change::Literal(field, BF16_ONE), "lit(") => "bf16_pair",
            _ if self.shows(Change::Literal(field, F16_ONES), "lit(") => "f16_twice",
            Some("0.15915494") => "b32",
            _ if count == 2 => "b64",
            _ => "b32",
        };
        let attributes = [
            (text.ends_with(".l"), ".half"),
            (is_scalar_result, ".scalar"),
            (text.starts_with('a'), ".accumulator"),
            (count_in_wave64 < count, ".halved_in_wave64"),
        ];
        let attributes = attributes.into_iter().filter_map(|(has, name)| has.then_some(name));
        sized(number, count) + &attributes.collect::<String>()
    }

    fn flags(&self) -> impl Iterator<Item = &'static str> {
        let selects = |text| [0, 2].iter().any(|&bit| self.shows(Change::OpSel(bit), text));
        let flags = [
            (self.shows(Change::Dpp, "row_mask"), "dpp"),
            (self.shows(Change::Sdwa, "_sdwa"), "sdwa"),
            (selects("op_sel:") || selects(" fi:"), "op_sel"),
            (self.shows(Change::Nothing, "op_sel_hi:"), "packed"),
            (self.is_named("_mix"), "mix"),
            (self.is_named("mfma") && !self.is_named("ld_scale"), "matrix"),
            (self.is_named("v_smfmac") || self.is_named("v_swmmac"), "sparse"),
            (selects("byte_sel:"), "byte_select"),
            (self.is_named("bitop3"), "truth_table"),
            (self.shows(Change::SecondOffset, "offset1:"), "two_offsets"),
            (self.shows(Change::Lds, " lds") || self.shows(Change::Nothing, " lds"), "lds"),
            (self.is_named("atomic"), "atomic"),
        ];
        flags.into_iter().filter_map(|(has, name)| has.then_some(name))
    }
}

/// `b32`, `b64` or `b32x4`: as many of `number` as fill `dwords`.
fn sized(number: &str, dwords: u32) -> String {
    match if number == "b64" { dwords / 2 } else { dwords } {
        0 | 1 => number.into(),
        elements => format!("{number}x{elements}"),
    }
}
