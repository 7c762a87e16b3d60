//! The fields of the status and mode registers, in the interface's syntax for types.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use wavebreak_hardware::Register;
use wavebreak_isa::{Family, Target};

/// All of gfx9 before CDNA 3.
const VEGA: u8 = 1;
const CDNA3: u8 = 2;
const GFX10: u8 = 4;
const GFX11: u8 = 8;
const GFX12: u8 = 16;
const GFX9: u8 = VEGA | CDNA3;
const BEFORE_12: u8 = GFX9 | GFX10 | GFX11;
const ALL: u8 = BEFORE_12 | GFX12;

/// A name, its bits, and the generations that have it there.
type Field = (&'static str, RangeInclusive<u8>, u8);

/// The values of the fields whose names begin so.
const ENUMERATIONS: [(&str, &str); 4] = [
    ("FP_ROUND", "NEAREST_EVEN = 0, PLUS_INF = 1, MINUS_INF = 2, ZERO = 3"),
    ("FP_DENORM", "FLUSH_SRC_DST = 0, FLUSH_DST = 1, FLUSH_SRC = 2, FLUSH_NONE = 3"),
    ("DP_RATE", "NONE = 0, QUARTER = 1, FULL = 4"),
    ("FIRST_MEMVIOL_SOURCE", "INSTRUCTION = 0, SMEM = 1, LDS = 2, VMEM = 3"),
];

/// None for a register that is only a number.
pub fn of(register: Register, target: Target) -> Option<String> {
    let fields = match register {
        Register::Status => STATUS,
        Register::Mode => MODE,
        Register::TrapStatus => TRAPSTS,
        Register::StatePriv => STATE_PRIV,
        Register::TrapControl => TRAP_CTRL,
        Register::ExceptionFlagsPriv => EXCP_FLAG_PRIV,
        Register::ExceptionFlagsUser => EXCP_FLAG_USER,
        _ => return None,
    };
    let generation = match target.family() {
        Family::Gfx9 if target.is_gfx94() => CDNA3,
        Family::Gfx9 => VEGA,
        Family::Gfx10 => GFX10,
        Family::Gfx11 => GFX11,
        Family::Gfx12 => GFX12,
    };
    // An enumeration's values are given where it is first used.
    let mut defined = BTreeSet::new();
    let declare = |(name, bits, _): &Field| {
        let (low, high) = (bits.start(), bits.end());
        let kind = match ENUMERATIONS.iter().find(|(prefix, _)| name.starts_with(prefix)) {
            None if low == high => return format!(" bool {name} @{low};"),
            None => "uint32_t".into(),
            Some((tag, values)) if defined.insert(tag) => {
                format!("enum {} {{ {values} }}", tag.to_lowercase())
            }
            Some((tag, _)) => format!("enum {}", tag.to_lowercase()),
        };
        format!(" {kind} {name} @{low}-{high};")
    };
    Some(
        fields
            .iter()
            .filter(|(.., generations)| generations & generation != 0)
            .map(declare)
            .collect(),
    )
}

const STATUS: &[Field] = &[
    ("SCC", 0..=0, BEFORE_12),
    ("SPI_PRIO", 1..=2, BEFORE_12),
    ("USER_PRIO", 3..=4, BEFORE_12),
    ("PRIV", 5..=5, ALL),
    ("TRAP_EN", 6..=6, ALL),
    ("TTRACE_EN", 7..=7, BEFORE_12),
    ("EXPORT_RDY", 8..=8, ALL),
    ("EXECZ", 9..=9, ALL),
    ("VCCZ", 10..=10, ALL),
    ("IN_TG", 11..=11, BEFORE_12),
    ("IN_WG", 11..=11, GFX12),
    ("IN_BARRIER", 12..=12, BEFORE_12),
    ("HALT", 13..=13, BEFORE_12),
    ("TRAP", 14..=14, ALL),
    ("TRAP_BARRIER_COMPLETE", 15..=15, GFX12),
    ("TTRACE_CU_EN", 15..=15, GFX9),
    ("TTRACE_SIMD_EN", 15..=15, GFX10 | GFX11),
    ("VALID", 16..=16, ALL),
    ("ECC_ERR", 17..=17, BEFORE_12),
    ("SKIP_EXPORT", 18..=18, ALL),
    ("PERF_EN", 19..=19, BEFORE_12),
    ("COND_DBG_USER", 20..=20, BEFORE_12),
    ("COND_DBG_SYS", 21..=21, BEFORE_12),
    ("ALLOW_REPLAY", 22..=22, GFX9),
    ("OREO_CONFLICT", 22..=22, GFX11 | GFX12),
    ("FATAL_HALT", 23..=23, ALL),
    ("NO_VGPRS", 24..=24, GFX11 | GFX12),
    ("LDS_PARAM_RDY", 25..=25, GFX12),
    ("LDS_PARAM_READY", 25..=25, GFX11),
    ("MUST_GS_ALLOC", 26..=26, GFX11 | GFX12),
    ("MUST_EXPORT", 27..=27, ALL),
    ("IDLE", 28..=28, GFX11 | GFX12),
    ("SCRATCH_EN", 28..=28, CDNA3),
    ("SCRATCH_EN", 29..=29, GFX11),
    ("WAVE64", 29..=29, GFX12),
    ("DYN_VGPR_EN", 30..=30, GFX12),
    ("IDLE", 31..=31, CDNA3),
    ("WGP_TAKEOVER", 31..=31, GFX12),
];

const MODE: &[Field] = &[
    ("FP_ROUND.32", 0..=1, ALL),
    ("FP_ROUND.64_16", 2..=3, ALL),
    ("FP_DENORM.32", 4..=5, ALL),
    ("FP_DENORM.64_16", 6..=7, ALL),
    ("DX10_CLAMP", 8..=8, BEFORE_12),
    ("IEEE", 9..=9, BEFORE_12),
    ("LOD_CLAMPED", 10..=10, BEFORE_12),
    ("DEBUG_EN", 11..=11, GFX9 | GFX10),
    ("TRAP_AFTER_INST_EN", 11..=11, GFX11),
    ("EXCP_EN.INVALID", 12..=12, BEFORE_12),
    ("EXCP_EN.DENORM", 13..=13, BEFORE_12),
    ("EXCP_EN.DIV0", 14..=14, BEFORE_12),
    ("EXCP_EN.OVERFLOW", 15..=15, BEFORE_12),
    ("EXCP_EN.UNDERFLOW", 16..=16, BEFORE_12),
    ("EXCP_EN.INEXACT", 17..=17, BEFORE_12),
    ("EXCP_EN.INT_DIV0", 18..=18, BEFORE_12),
    ("EXCP_EN.ADDR_WATCH", 19..=19, BEFORE_12),
    ("TRAP_ON_END", 21..=21, CDNA3),
    ("WAVE_END", 21..=21, GFX11),
    ("FP16_OVFL", 23..=23, ALL),
    ("POPS_PACKER0", 24..=24, GFX9),
    ("SCALAR_PREFETCH_EN", 24..=24, GFX12),
    ("POPS_PACKER1", 25..=25, GFX9),
    ("DISABLE_PERF", 26..=26, GFX9),
    ("DISABLE_PERF", 27..=27, GFX10 | GFX11 | GFX12),
    ("GPR_IDX_EN", 27..=27, GFX9),
    ("VSKIP", 28..=28, GFX9),
    ("CSP", 29..=31, GFX9),
];

const TRAPSTS: &[Field] = &[
    ("EXCP.INVALID", 0..=0, BEFORE_12),
    ("EXCP.DENORM", 1..=1, BEFORE_12),
    ("EXCP.DIV0", 2..=2, BEFORE_12),
    ("EXCP.OVERFLOW", 3..=3, BEFORE_12),
    ("EXCP.UNDERFLOW", 4..=4, BEFORE_12),
    ("EXCP.INEXACT", 5..=5, BEFORE_12),
    ("EXCP.INT_DIV0", 6..=6, BEFORE_12),
    ("EXCP.ADDR_WATCH", 7..=7, BEFORE_12),
    ("EXCP.MEM_VIOL", 8..=8, BEFORE_12),
    ("SAVE_CTX", 10..=10, BEFORE_12),
    ("ILLEGAL_INST", 11..=11, BEFORE_12),
    ("EXCP_HI.ADDR_WATCH1", 12..=12, BEFORE_12),
    ("EXCP_HI.ADDR_WATCH2", 13..=13, BEFORE_12),
    ("EXCP_HI.ADDR_WATCH3", 14..=14, BEFORE_12),
    ("BUFFER_OOB", 15..=15, GFX10 | GFX11),
    ("HOST_TRAP", 16..=16, GFX11),
    ("EXCP_CYCLE", 16..=19, GFX10),
    ("EXCP_CYCLE", 16..=21, GFX9),
    ("WAVE_START", 17..=17, GFX11),
    ("WAVE_END", 18..=18, GFX11),
    ("PERF_SNAPSHOT", 19..=19, GFX11),
    ("TRAP_AFTER_INST", 20..=20, GFX11),
    ("EXCP_GROUP_MASK", 20..=23, GFX10),
    ("HOST_TRAP", 22..=22, CDNA3),
    ("WAVE_BEGIN", 23..=23, CDNA3),
    ("EXCP_WAVE64HI", 24..=24, GFX10),
    ("WAVE_END", 24..=24, CDNA3),
    ("TRAP_AFTER_INST", 25..=25, CDNA3),
    ("PERF_SNAPSHOT", 26..=26, CDNA3),
    ("UTC_ERROR", 28..=28, GFX10 | GFX11),
    ("XNACK_ERROR", 28..=28, GFX9),
    ("DP_RATE", 29..=31, GFX9 | GFX10),
];

const STATE_PRIV: &[Field] = &[
    ("WG_RR_EN", 0..=0, GFX12),
    ("SLEEP_WAKEUP", 1..=1, GFX12),
    ("BARRIER_COMPLETE", 2..=2, GFX12),
    ("NAMED_BARRIER_COMPLETE", 3..=3, GFX12),
    ("NAMED_BARRIER_ID", 4..=8, GFX12),
    ("SCC", 9..=9, GFX12),
    ("SYS_PRIO", 10..=11, GFX12),
    ("USER_PRIO", 12..=13, GFX12),
    ("HALT", 14..=14, GFX12),
    ("SCRATCH_EN", 18..=18, GFX12),
    ("PERF_EN", 19..=19, GFX12),
    ("TTRACE_EN", 20..=20, GFX12),
];

const TRAP_CTRL: &[Field] = &[
    ("ALU_INVALID", 0..=0, GFX12),
    ("ALU_INPUT_DENORM", 1..=1, GFX12),
    ("ALU_FLOAT_DIV0", 2..=2, GFX12),
    ("ALU_OVERFLOW", 3..=3, GFX12),
    ("ALU_UNDERFLOW", 4..=4, GFX12),
    ("ALU_INEXACT", 5..=5, GFX12),
    ("ALU_INT_DIV0", 6..=6, GFX12),
    ("ADDR_WATCH", 7..=7, GFX12),
    ("WAVE_END", 8..=8, GFX12),
    ("TRAP_AFTER_INST", 9..=9, GFX12),
];

const EXCP_FLAG_PRIV: &[Field] = &[
    ("ADDR_WATCH0", 0..=0, GFX12),
    ("ADDR_WATCH1", 1..=1, GFX12),
    ("ADDR_WATCH2", 2..=2, GFX12),
    ("ADDR_WATCH3", 3..=3, GFX12),
    ("MEMVIOL", 4..=4, GFX12),
    ("SAVE_CONTEXT", 5..=5, GFX12),
    ("ILLEGAL_INST", 6..=6, GFX12),
    ("HOST_TRAP", 7..=7, GFX12),
    ("WAVE_START", 8..=8, GFX12),
    ("WAVE_END", 9..=9, GFX12),
    ("PERF_SNAPSHOT", 10..=10, GFX12),
    ("TRAP_AFTER_INST", 11..=11, GFX12),
    ("XNACK_ERROR", 12..=12, GFX12),
    ("FIRST_MEMVIOL_SOURCE", 30..=31, GFX12),
];

const EXCP_FLAG_USER: &[Field] = &[
    ("ALU_INVALID", 0..=0, GFX12),
    ("ALU_INPUT_DENORM", 1..=1, GFX12),
    ("ALU_FLOAT_DIV0", 2..=2, GFX12),
    ("ALU_OVERFLOW", 3..=3, GFX12),
    ("ALU_UNDERFLOW", 4..=4, GFX12),
    ("ALU_INEXACT", 5..=5, GFX12),
    ("ALU_INT_DIV0", 6..=6, GFX12),
    ("BUFFER_OOB", 30..=30, GFX12),
    ("LOD_CLAMPED", 31..=31, GFX12),
];
