//! Memory instructions.

use std::fmt::Result;

use super::Printer;
use crate::table::{Flag, Number, Role, Style};
use crate::{BufferFormat, Encoding, Family, NumberFormat, Operand};

impl Printer<'_, '_> {
    pub(super) fn scalar_memory(&mut self) -> Result {
        let (instruction, memory) = (self.instruction, self.instruction.memory);
        let offset = format_args!(
            "{}{:#x}",
            if memory.offset < 0 { "-" } else { "" },
            memory.offset.unsigned_abs()
        );
        if instruction.name.contains("prefetch") {
            if memory.base.is_some() {
                self.operand_or_off(memory.base)?;
            }
            self.begin_operand()?;
            write!(self, "{offset}")?;
            self.operand_or_off(memory.soffset.or(Some(Operand::Null)))?;
            return write!(self, ", {}", instruction.simm16);
        }
        if instruction.opcode.slot(Role::Immediate).is_some() {
            self.begin_operand()?;
            self.immediate(Style::Number, instruction.simm16)?;
        }
        self.data()?;
        if memory.base.is_none() {
            return Ok(());
        }
        self.operand_or_off(memory.base)?;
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
            return self.cache_policy();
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
        if instruction.opcode.slots.is_empty() && instruction.target.family() == Family::Gfx12 {
            return self.cache_policy();
        }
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
        self.flags(&[(memory.lds && instruction.opcode.has(Flag::Lds), "lds")])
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
        let (instruction, memory) = (self.instruction, self.instruction.memory);
        let is_renamed = instruction.target.is_gfx94() && instruction.encoding != Encoding::Smem;
        let [glc, slc, scc] = if is_renamed { ["sc0", "nt", "sc1"] } else { ["glc", "slc", "scc"] };
        self.flags(&[
            (memory.glc, glc),
            (memory.slc, slc),
            (memory.dlc, "dlc"),
            (memory.scc, scc),
        ])?;
        self.temporal_hint()?;
        match memory.scope {
            0 => Ok(()),
            scope => write!(self, " scope:SCOPE_{}", ["SE", "DEV", "SYS"][usize::from(scope - 1)]),
        }
    }

    fn temporal_hint(&mut self) -> Result {
        let (instruction, memory) = (self.instruction, self.instruction.memory);
        let kind = match instruction.name {
            _ if instruction.opcode.has(Flag::Atomic) => "ATOMIC",
            name if name.contains("store") => "STORE",
            _ => "LOAD",
        };
        let name = match (kind, memory.temporal_hint, memory.scope) {
            (_, 0, _) => return Ok(()),
            ("ATOMIC", hint @ 4.., ..=1) | ("LOAD", hint @ 7, _) => {
                return write!(
                    self,
                    " th:{}{hint:#x}",
                    if kind == "LOAD" { "" } else { "TH_ATOMIC_" }
                );
            }
            ("ATOMIC", hint @ ..4, _) => ["RETURN", "NT", "NT_RETURN"][usize::from(hint - 1)],
            ("ATOMIC", hint, _) => ["CASCADE_RT", "CASCADE_NT"][usize::from(hint >> 1 & 1)],
            (_, 3, 3) => "BYPASS",
            ("LOAD", 3, _) => "LU",
            (_, hint, _) => {
                ["NT", "HT", "WB", "NT_RT", "RT_NT", "NT_HT", "NT_WB"][usize::from(hint - 1)]
            }
        };
        write!(self, " th:TH_{kind}_{name}")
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

    fn buffer_format(&mut self, field: u8) -> Result {
        // Eight bits, normalised, is the default in every family.
        if field == 1 {
            return Ok(());
        }
        let family = self.instruction.target.family();
        let Some(format) = BufferFormat::from_field(family, field) else {
            return write!(self, " format:{field}");
        };
        let widths: Vec<_> = format.widths().iter().rev().map(u32::to_string).collect();
        let layout = match format.layout {
            0 => "INVALID".into(),
            15 => "RESERVED_15".into(),
            _ => widths.join("_"),
        };
        let number: &str = format.number.into();
        let parts = match family {
            Family::Gfx9 => [
                (format.layout != 1).then(|| format!("BUF_DATA_FORMAT_{layout}")),
                (format.number != NumberFormat::Unorm).then(|| format!("BUF_NUM_FORMAT_{number}")),
            ],
            _ if field == 0 => [Some(format!("BUF_FMT_{layout}")), None],
            _ => [Some(format!("BUF_FMT_{layout}_{number}")), None],
        };
        write!(self, " format:[")?;
        self.list(",", parts.into_iter().flatten())?;
        write!(self, "]")
    }
}
