//! The 16-bit immediates of scalar instructions, many of which pack named fields.

use std::fmt::Result;

use super::Printer;
use crate::Family;
use crate::table::Style;

impl Printer<'_, '_> {
    pub(super) fn immediate(&mut self, style: Style, value: u16) -> Result {
        match style {
            Style::Branch | Style::Optional => write!(self, "{value}"),
            Style::Number if value <= 64 => write!(self, "{value}"),
            Style::Number | Style::Hex => write!(self, "{value:#x}"),
            Style::Hwreg => self.hardware_register(value),
            Style::Waitcnt => self.wait_counts(value),
            Style::Sendmsg => self.message(value),
            Style::Depctr => self.dependency_counts(value),
            Style::Delay => self.delay(value),
            Style::GprIdx => self.indexing_mode(value),
            Style::Version => self.version(value),
        }
    }

    fn family(&self) -> Family {
        self.instruction.target.family()
    }

    fn hardware_register(&mut self, value: u16) -> Result {
        use Family::*;
        let (id, offset, width) = (field(value, 0, 6), field(value, 6, 5), field(value, 11, 5) + 1);
        let name = match (id, self.family()) {
            (1, Gfx12) => "WAVE_MODE",
            (2, Gfx12) => "WAVE_STATUS",
            (4, Gfx12) => "WAVE_STATE_PRIV",
            (5, Gfx12) => "WAVE_GPR_ALLOC",
            (6, Gfx12) => "WAVE_LDS_ALLOC",
            (7, _) => "IB_STS",
            (10, Gfx12) | (27, Gfx11) => "PERF_SNAPSHOT_DATA",
            (11, Gfx12) | (18, Gfx11) => "PERF_SNAPSHOT_PC_LO",
            (12, Gfx12) | (19, Gfx11) => "PERF_SNAPSHOT_PC_HI",
            (15, Gfx12) => "PERF_SNAPSHOT_DATA1",
            (16, Gfx12) => "PERF_SNAPSHOT_DATA2",
            (17, Gfx12) => "WAVE_EXCP_FLAG_PRIV",
            (18, Gfx12) => "WAVE_EXCP_FLAG_USER",
            (19, Gfx12) => "WAVE_TRAP_CTRL",
            (20, Gfx12) => "WAVE_SCRATCH_BASE_LO",
            (21, Gfx12) => "WAVE_SCRATCH_BASE_HI",
            (23, Gfx12) => "WAVE_HW_ID1",
            (24, Gfx12) => "WAVE_HW_ID2",
            (26, Gfx12) => "WAVE_SCHED_MODE",
            (29, Gfx12) => "SHADER_CYCLES_LO",
            (30, Gfx12) => "SHADER_CYCLES_HI",
            (31, Gfx12) => "WAVE_DVGPR_ALLOC_LO",
            (32, Gfx12) => "WAVE_DVGPR_ALLOC_HI",
            (_, Gfx12) => "",
            (1, _) => "MODE",
            (2, _) => "STATUS",
            (3, _) => "TRAPSTS",
            (4, Gfx9) => "HW_ID",
            (5, _) => "GPR_ALLOC",
            (6, _) => "LDS_ALLOC",
            (15, _) => "SH_MEM_BASES",
            (16, Gfx9 | Gfx10) => "TBA_LO",
            (17, Gfx9 | Gfx10) => "TBA_HI",
            (18, _) => "TMA_LO",
            (19, _) => "TMA_HI",
            (20..=24, _) if self.instruction.target.is_gfx94() => [
                "XCC_ID",
                "SQ_PERF_SNAPSHOT_DATA",
                "SQ_PERF_SNAPSHOT_DATA1",
                "SQ_PERF_SNAPSHOT_PC_LO",
                "SQ_PERF_SNAPSHOT_PC_HI",
            ][usize::from(id - 20)],
            (_, Gfx9) => "",
            (20, _) => "FLAT_SCR_LO",
            (21, _) => "FLAT_SCR_HI",
            (23, _) => "HW_ID1",
            (24, _) => "HW_ID2",
            (25, Gfx10) => "POPS_PACKER",
            (29, _) => "SHADER_CYCLES",
            _ => "",
        };
        match name {
            "" => write!(self, "hwreg({id}"),
            _ => write!(self, "hwreg(HW_REG_{name}"),
        }?;
        if (offset, width) != (0, 32) {
            write!(self, ", {offset}, {width}")?;
        }
        write!(self, ")")
    }

    fn wait_counts(&mut self, value: u16) -> Result {
        let counts = |bits| match self.family() {
            Family::Gfx9 => {
                [field(bits, 0, 4) | field(bits, 14, 2) << 4, field(bits, 4, 3), field(bits, 8, 4)]
            }
            Family::Gfx10 => {
                [field(bits, 0, 4) | field(bits, 14, 2) << 4, field(bits, 4, 3), field(bits, 8, 6)]
            }
            _ => [field(bits, 10, 6), field(bits, 0, 3), field(bits, 4, 6)],
        };
        self.counters(["vmcnt", "expcnt", "lgkmcnt"], counts(value), counts(u16::MAX))
    }

    fn dependency_counts(&mut self, value: u16) -> Result {
        if field(value, 5, 2) != 0 {
            return write!(self, "{value:#x}");
        }
        let fields = [
            ("depctr_hold_cnt", 7, 1),
            ("depctr_sa_sdst", 0, 1),
            ("depctr_va_vdst", 12, 4),
            ("depctr_va_sdst", 9, 3),
            ("depctr_va_ssrc", 8, 1),
            ("depctr_va_vcc", 1, 1),
            ("depctr_vm_vsrc", 2, 3),
        ];
        let counts = |bits| fields.map(|(_, shift, width)| field(bits, shift, width));
        self.counters(fields.map(|(name, ..)| name), counts(value), counts(u16::MAX))
    }

    /// The counters that are waited for, or all of them if none is.
    fn counters<const N: usize>(
        &mut self,
        names: [&str; N],
        counts: [u16; N],
        limits: [u16; N],
    ) -> Result {
        let shown = (0..N).filter(|&index| counts == limits || counts[index] != limits[index]);
        self.list(" ", shown.map(|index| format!("{}({})", names[index], counts[index])))
    }

    fn message(&mut self, value: u16) -> Result {
        use Family::*;
        let (id, operation, stream) = match self.family() {
            Gfx9 | Gfx10 => (field(value, 0, 4), field(value, 4, 3), field(value, 8, 2)),
            _ => (field(value, 0, 8), 0, 0),
        };
        let name = match (id, self.family()) {
            (1, _) => "INTERRUPT",
            (2, Gfx9 | Gfx10) => "GS",
            (3, Gfx9 | Gfx10) => "GS_DONE",
            (2, _) => "HS_TESSFACTOR",
            (3, _) => "DEALLOC_VGPRS",
            (4, Gfx9 | Gfx10) => "SAVEWAVE",
            (5, Gfx9 | Gfx10 | Gfx11) => "STALL_WAVE_GEN",
            (6, Gfx9 | Gfx10 | Gfx11) => "HALT_WAVES",
            (7, Gfx9 | Gfx10) => "ORDERED_PS_DONE",
            (8, Gfx9 | Gfx10) => "EARLY_PRIM_DEALLOC",
            (9, _) => "GS_ALLOC_REQ",
            (10, Gfx9 | Gfx10) => "GET_DOORBELL",
            (11, Gfx10) => "GET_DDID",
            (15, Gfx9 | Gfx10) => "SYSMSG",
            (128, _) => "RTN_GET_DOORBELL",
            (129, _) => "RTN_GET_DDID",
            (130, _) => "RTN_GET_TMA",
            (131, _) => "RTN_GET_REALTIME",
            (132, _) => "RTN_SAVE_WAVE",
            (133, _) => "RTN_GET_TBA",
            (134, _) => "RTN_GET_TBA_TO_PC",
            (135, Gfx12) => "RTN_GET_SE_AID_ID",
            _ => "",
        };
        match (name, operation, stream) {
            ("GS" | "GS_DONE", 1..=3, _) => {
                let operation = ["CUT", "EMIT", "EMIT_CUT"][usize::from(operation - 1)];
                write!(self, "sendmsg(MSG_{name}, GS_OP_{operation}, {stream})")
            }
            ("GS_DONE", 0, 0) => write!(self, "sendmsg(MSG_GS_DONE, GS_OP_NOP)"),
            ("SYSMSG", 1 | 2 | 4, 0) => {
                let names = ["ECC_ERR_INTERRUPT", "REG_RD", "TTRACE_PC"];
                write!(self, "sendmsg(MSG_SYSMSG, SYSMSG_OP_{})", names[usize::from(operation / 2)])
            }
            (_, 0, 0) if !matches!(name, "" | "GS" | "SYSMSG") => {
                write!(self, "sendmsg(MSG_{name})")
            }
            _ if value == id | operation << 4 | stream << 8 => {
                write!(self, "sendmsg({id}, {operation}, {stream})")
            }
            _ => write!(self, "{value}"),
        }
    }

    fn delay(&mut self, value: u16) -> Result {
        let dependency = |name, id| match id {
            0 => None,
            1..=4 => Some(format!("{name}(VALU_DEP_{id})")),
            5..=7 => Some(format!("{name}(TRANS32_DEP_{})", id - 4)),
            8 => Some(format!("{name}(FMA_ACCUM_CYCLE_1)")),
            9..=11 => Some(format!("{name}(SALU_CYCLE_{})", id - 8)),
            _ => Some(format!("{name}({id})")),
        };
        let skip = match field(value, 4, 3) {
            0 => None,
            1 => Some("instskip(NEXT)".into()),
            skip => Some(format!("instskip(SKIP_{})", skip - 1)),
        };
        let first = dependency("instid0", field(value, 0, 4));
        match [first, skip, dependency("instid1", field(value, 7, 4))] {
            [None, None, None] => write!(self, "0"),
            parts => self.list(" | ", parts.into_iter().flatten()),
        }
    }

    fn indexing_mode(&mut self, value: u16) -> Result {
        if value > 0xf {
            return write!(self, "{value:#x}");
        }
        write!(self, "gpr_idx(")?;
        self.list(",", set_bits(value, ["SRC0", "SRC1", "SRC2", "DST"]))?;
        write!(self, ")")
    }

    fn version(&mut self, value: u16) -> Result {
        if field(value, 8, 5) != 0 {
            return write!(self, "{value:#x}");
        }
        let version = match field(value, 0, 8) {
            0 => "UC_VERSION_GFX7".into(),
            4 => "UC_VERSION_GFX10".into(),
            6 => "UC_VERSION_GFX11".into(),
            9 => "UC_VERSION_GFX12".into(),
            other => other.to_string(),
        };
        let text = set_bits(value >> 13, ["W64", "W32", "MDP"]).fold(version, |text, name| {
            let left = if text.contains('|') { format!("({text})") } else { text };
            format!("{left}|UC_VERSION_{name}_BIT")
        });
        self.out.write_str(&text)
    }
}

fn field(value: u16, shift: u16, width: u16) -> u16 {
    value >> shift & ((1 << width) - 1)
}

/// The names of the bits that are set, from the lowest.
fn set_bits<const N: usize>(bits: u16, names: [&str; N]) -> impl Iterator<Item = &str> {
    names.into_iter().enumerate().filter(move |(bit, _)| bits >> bit & 1 != 0).map(|(_, name)| name)
}
