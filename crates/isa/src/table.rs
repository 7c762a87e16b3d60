//! The opcode tables in `tables/`: a file for each encoding, with rows such as
//!
//! ```text
//! 25   900-950          v_add_co_u32_e32 dst:b32 carry:vcc src0:b32 src1:b32 dpp sdwa
//! ```
//!
//! The columns are the opcode, the mnemonic's targets, as runs of [`Target::DISTINCT`], and the
//! mnemonic. The operands follow in the order that assembly writes them, each as `role:type`, and then the [`Flag`]s. A type is a
//! [`Number`], a count (`b32x4`) and [`Attribute`]s (`f16.half`), or one of `mask` and `vcc`.

use std::str::FromStr;
use std::sync::OnceLock;

use strum::EnumString;

use crate::{Encoding, Pattern, Target};

#[derive(Debug, PartialEq)]
pub(crate) struct Opcode {
    pub name: &'static str,
    /// `_e32`, `_e64` or nothing.
    pub suffix: &'static str,
    pub slots: Vec<Slot>,
    flags: Vec<Flag>,
}

#[derive(Clone, Copy, Debug, PartialEq, EnumString)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Flag {
    Dpp,
    Sdwa,
    OpSel,
    /// Has `op_sel_hi`, which is all ones unless written.
    Packed,
    /// Has `op_sel_hi`, which is zero unless written, and takes `neg_hi` to mean `abs`.
    Mix,
    Matrix,
    /// A matrix product whose third source holds the places of the first one's elements.
    Sparse,
    /// Has a byte's number where `op_sel` would be.
    ByteSelect,
    /// Has eight bits of a truth table where its other modifiers would be.
    TruthTable,
    TwoOffsets,
    /// Can move data to or from LDS instead of a register.
    Lds,
    /// Has a result only when its cache policy asks for one.
    Atomic,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Slot {
    pub role: Role,
    pub kind: Kind,
    attributes: Vec<Attribute>,
}

#[derive(Clone, Copy, Debug, PartialEq, EnumString)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Role {
    Dst,
    Carry,
    Src0,
    Src1,
    Src2,
    Vaddr,
    Base,
    Soffset,
    Sampler,
    Immediate,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Value {
        number: Number,
        dwords: u8,
    },
    /// A bit for each lane, in scalar registers.
    Mask,
    /// A mask that the encoding has no field for.
    Vcc,
    Immediate(Style),
}

/// The format that decides how a constant is written.
#[derive(Clone, Copy, Debug, PartialEq, EnumString)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Number {
    I16,
    F16,
    Bf16,
    F16Pair,
    /// A pair of which a constant fills both halves.
    F16Twice,
    Bf16Pair,
    B32,
    B64,
}

#[derive(Clone, Copy, Debug, PartialEq, EnumString)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Attribute {
    /// Names one half of a vector register.
    Half,
    /// A vector instruction's result in a scalar register.
    Scalar,
    Accumulator,
    HalvedInWave64,
    /// Has no field: it is always the dword that follows.
    Literal,
}

/// How an immediate is written.
#[derive(Clone, Copy, Debug, PartialEq, EnumString)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Style {
    Hex,
    /// Decimal when small.
    Number,
    /// Left out when zero.
    Optional,
    Branch,
    Hwreg,
    Waitcnt,
    Sendmsg,
    Depctr,
    Delay,
    GprIdx,
    Version,
}

impl Opcode {
    pub fn has(&self, flag: Flag) -> bool {
        self.flags.contains(&flag)
    }

    pub fn slot(&self, role: Role) -> Option<&Slot> {
        self.slots.iter().find(|slot| slot.role == role)
    }

    pub fn source_count(&self) -> usize {
        self.slots.iter().filter(|slot| slot.role.source().is_some()).count()
    }

    fn parse(mnemonic: &'static str, words: impl Iterator<Item = &'static str>) -> Option<Self> {
        let name = mnemonic.trim_end_matches("_e32").trim_end_matches("_e64");
        let suffix = &mnemonic[name.len()..];
        let mut opcode = Self { name, suffix, slots: Vec::new(), flags: Vec::new() };
        for word in words {
            match word.split_once(':') {
                Some((role, kind)) => opcode.slots.push(Slot::parse(role, kind)?),
                None => opcode.flags.push(word.parse().ok()?),
            }
        }
        Some(opcode)
    }
}

impl Slot {
    pub fn has(&self, attribute: Attribute) -> bool {
        self.attributes.contains(&attribute)
    }

    fn parse(role: &str, text: &str) -> Option<Self> {
        let role = role.parse().ok()?;
        let mut parts = text.split('.');
        let kind = match parts.next()? {
            style if role == Role::Immediate => Kind::Immediate(style.parse().ok()?),
            "mask" => Kind::Mask,
            "vcc" => Kind::Vcc,
            value => {
                let (number, count) = value.split_once('x').unwrap_or((value, "1"));
                let (number, count) = (number.parse().ok()?, u8::from_str(count).ok()?);
                Kind::Value {
                    number,
                    dwords: if number == Number::B64 { 2 * count } else { count },
                }
            }
        };
        Some(Self { role, kind, attributes: parts.map(|a| a.parse().ok()).collect::<Option<_>>()? })
    }
}

impl Role {
    /// The index in `Instruction::src`.
    pub fn source(self) -> Option<usize> {
        [Self::Src0, Self::Src1, Self::Src2].iter().position(|&role| role == self)
    }
}

/// In the order of [`Encoding`].
const TABLES: [&str; 19] = [
    include_str!("../tables/sop1.txt"),
    include_str!("../tables/sop2.txt"),
    include_str!("../tables/sopk.txt"),
    include_str!("../tables/sopc.txt"),
    include_str!("../tables/sopp.txt"),
    include_str!("../tables/smem.txt"),
    include_str!("../tables/vop1.txt"),
    include_str!("../tables/vop2.txt"),
    include_str!("../tables/vopc.txt"),
    include_str!("../tables/vop3.txt"),
    include_str!("../tables/vop3p.txt"),
    include_str!("../tables/vopd.txt"),
    include_str!("../tables/ds.txt"),
    include_str!("../tables/mubuf.txt"),
    include_str!("../tables/mtbuf.txt"),
    include_str!("../tables/mimg.txt"),
    include_str!("../tables/flat.txt"),
    include_str!("../tables/global.txt"),
    include_str!("../tables/scratch.txt"),
];

type Table = Vec<Option<Opcode>>;

pub(crate) fn lookup(target: Target, encoding: Encoding, code: u32) -> Option<&'static Opcode> {
    table(target, encoding as usize).get(code as usize)?.as_ref()
}

/// The name of each opcode that `target` has, and its encoding when all other fields are zero.
pub fn opcodes(target: Target) -> impl Iterator<Item = (&'static str, u64)> {
    Pattern::of_family(target.family()).flat_map(move |pattern| {
        let named = move |(code, bits)| Some((lookup(target, pattern.encoding, code)?.name, bits));
        pattern.plain_encodings(target.family()).filter_map(named)
    })
}

fn table(target: Target, index: usize) -> &'static Table {
    static PARSED: [[OnceLock<Table>; TABLES.len()]; Target::DISTINCT.len()] =
        [const { [const { OnceLock::new() }; TABLES.len()] }; Target::DISTINCT.len()];
    let set = target.instruction_set() as usize;
    PARSED[set][index].get_or_init(|| parse(TABLES[index], set).expect("the tests read every row"))
}

fn parse(text: &'static str, set: usize) -> Option<Table> {
    let names = Target::DISTINCT.map(|target| target.name().trim_start_matches("gfx"));
    let holds_set = |run: &str| {
        let (first, last) = run.split_once('-').unwrap_or((run, run));
        names[..=set].contains(&first) && names[set..].contains(&last)
    };
    let mut table = Table::new();
    for line in text.lines().filter(|line| !line.starts_with('#')) {
        let mut words = line.split_ascii_whitespace();
        let code: usize = words.next()?.parse().ok()?;
        if words.next()?.split(',').any(holds_set) {
            table.resize_with(table.len().max(code + 1), || None);
            table[code] = Some(Opcode::parse(words.next()?, words)?);
        }
    }
    Some(table)
}
