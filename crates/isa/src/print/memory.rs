//! Memory instructions.

use std::fmt::Result;

use super::Printer;
use crate::table::{Flag, Number, Role, Style};
use crate::{Encoding, Family};

impl Printer<'_, '_> {
    pub(super) fn scalar_memory(&mut self) -> Result {
        let (instruction, memory) = (self.instruction, self.instruction.memory);
        if instruction.opcode.slot(Role::Immediate).is_some() {
            self.begin_operand()?;
            self.immediate(Style::Number, instruction.simm16)?;
        }
        self.data()?;
        if memory.base.is_none() {
            return Ok(());
        }
        self.operand_or_off(memory.base)?;
        let offset = format_args!(
            "{}{:#x}",
            if memory.offset < 0 { "-" } else { "" },
            memory.offset.unsigned_abs()
        );
        self.begin_operand()?;
        match (memory.soffset, memory.has_offset) {
            (None, false) => write!(self, "null")?,
            (None, true) => write!(self, "{offset}")?,
            (Some(register), false) => self.operand(register, Number::B32)?,
            (Some(register), true) => {
                self.operand(register, Number::B32)?;
                write!(self, " offset:{offset}")?;
            }
        }
        self.cache_policy()
    }

    pub(super) fn local_memory(&mut self) -> Result {
        let (instruction, memory) = (self.instruction, self.instruction.memory);
        self.operands()?;
        if instruction.opcode.has(Flag::TwoOffsets) {
            self.named("offset0", memory.offset & 0xff)?;
            self.named("offset1", memory.offset >> 8)?;
        } else if instruction.name == "ds_swizzle_b32" && memory.offset != 0 {
            write!(self, " offset:")?;
            self.swizzle(memory.offset as u16)?;
        } else {
            self.named("offset", memory.offset)?;
        }
        self.flags(&[(memory.gds, "gds")])
    }

    pub(super) fn buffer(&mut self) -> Result {
        let (instruction, memory) = (self.instruction, self.instruction.memory);
        if memory.base.is_none() {
            return Ok(());
        }
        self.data()?;
        let is_from_lds = instruction.name == "buffer_store_lds_dword";
        if !is_from_lds {
            self.operand_or_off(memory.vaddr)?;
        }
        self.operand_or_off(memory.base)?;
        self.operand_or_off(memory.soffset)?;
        if instruction.encoding == Encoding::Mtbuf {
            self.buffer_format(memory.format)?;
        }
        self.flags(&[(memory.idxen, "idxen"), (memory.offen, "offen")])?;
        self.named("offset", memory.offset)?;
        self.flags(&[(is_from_lds, "lds")])?;
        self.cache_policy()?;
        self.flags(&[(memory.lds && !is_from_lds, "lds"), (memory.tfe, "tfe")])
    }

    pub(super) fn flat(&mut self) -> Result {
        let (instruction, memory) = (self.instruction, self.instruction.memory);
        for (is_written, operand) in [
            (instruction.dst.is_some(), instruction.dst),
            (instruction.opcode.slot(Role::Vaddr).is_some(), memory.vaddr),
            (instruction.src[0].is_some(), instruction.src[0]),
            (instruction.encoding != Encoding::Flat, memory.base),
        ] {
            if is_written {
                self.operand_or_off(operand)?;
            }
        }
        self.named("offset", memory.offset)?;
        self.cache_policy()?;
        self.flags(&[(memory.lds, "lds")])
    }

    pub(super) fn image(&mut self) -> Result {
        let (instruction, memory) = (self.instruction, self.instruction.memory);
        let Some(image) = &instruction.image else { return Ok(()) };
        self.data()?;
        self.begin_operand()?;
        let is_list = image.more_addresses[0].is_some();
        let addresses = [memory.vaddr].into_iter().chain(image.more_addresses).flatten();
        for (index, address) in addresses.enumerate() {
            self.out.write_str(if index > 0 {
                ", "
            } else if is_list {
                "["
            } else {
                ""
            })?;
            self.operand(address, Number::B32)?;
        }
        self.out.write_str(if is_list { "]" } else { "" })?;
        self.operand_or_off(memory.base)?;
        if image.sampler.is_some() {
            self.operand_or_off(image.sampler)?;
        }
        if instruction.name.ends_with("intersect_ray") {
            return self.flags(&[(image.a16, "a16")]);
        }

        if image.dmask != 0 {
            write!(self, " dmask:{:#x}", image.dmask)?;
        }
        if instruction.target.family() > Family::Gfx9 {
            let shapes =
                ["1D", "2D", "3D", "CUBE", "1D_ARRAY", "2D_ARRAY", "2D_MSAA", "2D_MSAA_ARRAY"];
            write!(self, " dim:SQ_RSRC_IMG_{}", shapes[usize::from(image.dim)])?;
        }
        self.flags(&[(image.unorm, "unorm")])?;
        self.cache_policy()?;
        self.flags(&[
            (image.r128, "r128"),
            (image.a16, "a16"),
            (memory.tfe, "tfe"),
            (image.lwe, "lwe"),
            (image.array, "da"),
            (image.d16, "d16"),
        ])
    }

    /// The one operand that is read, written or both.
    fn data(&mut self) -> Result {
        let data = self.instruction.src[0].or(self.instruction.dst);
        if data.is_some() { self.operand_or_off(data) } else { Ok(()) }
    }

    fn cache_policy(&mut self) -> Result {
        let memory = self.instruction.memory;
        self.flags(&[
            (memory.glc, "glc"),
            (memory.slc, "slc"),
            (memory.dlc, "dlc"),
            (memory.scc, "scc"),
        ])
    }

    /// `ds_swizzle_b32`'s pattern.
    fn swizzle(&mut self, pattern: u16) -> Result {
        let (and, or, xor) = (pattern & 0x1f, pattern >> 5 & 0x1f, pattern >> 10 & 0x1f);
        let group = 32 - and;
        match pattern {
            0xe000.. => write!(self, "swizzle(FFT,{and})"),
            0xc000.. => write!(self, "swizzle(ROTATE,{},{or})", xor & 1),
            0x8100.. => write!(self, "{pattern}"),
            0x8000.. => {
                write!(self, "swizzle(QUAD_PERM,")?;
                self.list(",", (0..4).map(|lane| pattern >> (2 * lane) & 3))?;
                write!(self, ")")
            }
            _ if (and, or) == (0x1f, 0) && xor.is_power_of_two() => {
                write!(self, "swizzle(SWAP,{xor})")
            }
            _ if (and, or) == (0x1f, 0) && xor > 0 && (xor + 1).is_power_of_two() => {
                write!(self, "swizzle(REVERSE,{})", xor + 1)
            }
            _ if group > 1 && group.is_power_of_two() && or < group && xor == 0 => {
                write!(self, "swizzle(BROADCAST,{group},{or})")
            }
            _ => {
                // What becomes of each bit of the lane's number: cleared, preserved, inverted or set.
                let (from_zero, from_one) = (or ^ xor, (and | or) ^ xor);
                let fate = |bit: u16| (from_zero >> bit & 1) << 1 | from_one >> bit & 1;
                write!(self, "swizzle(BITMASK_PERM,\"")?;
                self.list("", (0..5).rev().map(|bit| ['0', 'p', 'i', '1'][fate(bit) as usize]))?;
                write!(self, "\")")
            }
        }
    }

    fn buffer_format(&mut self, format: u8) -> Result {
        // Eight bits, normalised, is the default in both families.
        if format == 1 {
            return Ok(());
        }
        if self.instruction.target.family() > Family::Gfx9 {
            let known = UNIFIED_FORMATS.iter().flat_map(|&(layout, numbers)| {
                numbers.iter().map(move |&number| (DATA_FORMATS[layout], NUMBER_FORMATS[number]))
            });
            return match usize::from(format).checked_sub(1).map(|index| known.clone().nth(index)) {
                None => write!(self, " format:[BUF_FMT_INVALID]"),
                Some(Some((layout, number))) => write!(self, " format:[BUF_FMT_{layout}_{number}]"),
                Some(None) => write!(self, " format:{format}"),
            };
        }
        let (layout, number) = (usize::from(format & 0xf), usize::from(format >> 4));
        let parts = [
            (layout != 1).then(|| format!("BUF_DATA_FORMAT_{}", DATA_FORMATS[layout])),
            (number != 0).then(|| format!("BUF_NUM_FORMAT_{}", NUMBER_FORMATS[number])),
        ];
        write!(self, " format:[")?;
        self.list(",", parts.into_iter().flatten())?;
        write!(self, "]")
    }
}

#[rustfmt::skip]
const DATA_FORMATS: [&str; 16] = [
    "INVALID", "8", "16", "8_8", "32", "16_16", "10_11_11", "11_11_10", "10_10_10_2", "2_10_10_10",
    "8_8_8_8", "32_32", "16_16_16_16", "32_32_32", "32_32_32_32", "RESERVED_15",
];

const NUMBER_FORMATS: [&str; 8] =
    ["UNORM", "SNORM", "USCALED", "SSCALED", "UINT", "SINT", "RESERVED_6", "FLOAT"];

/// gfx11 numbers the pairs that make sense from 1: each data format with its number formats.
const UNIFIED_FORMATS: [(usize, &[usize]); 14] = {
    let (narrow, all, wide): (&[_], &[_], &[_]) =
        (&[0, 1, 2, 3, 4, 5], &[0, 1, 2, 3, 4, 5, 7], &[4, 5, 7]);
    [
        (1, narrow),
        (2, all),
        (3, narrow),
        (4, wide),
        (5, all),
        (6, &[7]),
        (7, &[7]),
        (8, &[0, 1, 4, 5]),
        (9, narrow),
        (10, narrow),
        (11, wide),
        (12, all),
        (13, wide),
        (14, wide),
    ]
};
