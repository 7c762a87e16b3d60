//! A wave's registers, under ROCgdb's names. The fields are those of AMD's ISA manuals.

use std::sync::OnceLock;

use wavebreak_isa::{Family, Target, sreg};
use wavebreak_symbols::amdgpu::{STACK_POINTER, WaveRegister};
use wavebreak_symbols::location::Register;

use super::{Field, Group, PC, RegisterInfo, code_pointer, integer};

// DWARF has no numbers for these, so they take some that it leaves unused.
pub(crate) const SCC: Register = Register(8192);
pub(crate) const MODE: Register = Register(8193);
pub(crate) const STATUS: Register = Register(8194);
pub(crate) const TRAPSTS: Register = Register(8195);

const GFX9_MODE: &[Field] = &[
    ("FP_ROUND.32", 0, 2),
    ("FP_ROUND.64_16", 2, 2),
    ("FP_DENORM.32", 4, 2),
    ("FP_DENORM.64_16", 6, 2),
    ("DX10_CLAMP", 8, 1),
    ("IEEE", 9, 1),
    ("LOD_CLAMPED", 10, 1),
    ("DEBUG_EN", 11, 1),
    ("EXCP_EN.INVALID", 12, 1),
    ("EXCP_EN.DENORM", 13, 1),
    ("EXCP_EN.DIV0", 14, 1),
    ("EXCP_EN.OVERFLOW", 15, 1),
    ("EXCP_EN.UNDERFLOW", 16, 1),
    ("EXCP_EN.INEXACT", 17, 1),
    ("EXCP_EN.INT_DIV0", 18, 1),
    ("FP16_OVFL", 23, 1),
    ("GPR_IDX_EN", 27, 1),
    ("VSKIP", 28, 1),
    ("CSP", 29, 3),
];

/// Later families lack the last three, which serve indexed registers and the branch stack.
const GFX10_MODE: &[Field] = GFX9_MODE.split_at(GFX9_MODE.len() - 3).0;

const GFX12_MODE: &[Field] =
    &[GFX9_MODE[0], GFX9_MODE[1], GFX9_MODE[2], GFX9_MODE[3], ("FP16_OVFL", 23, 1)];

const GFX12_STATUS: &[Field] = &[
    ("PRIV", 5, 1),
    ("TRAP_EN", 6, 1),
    ("EXECZ", 9, 1),
    ("VCCZ", 10, 1),
    ("IN_WG", 11, 1),
    ("TRAP", 14, 1),
    ("VALID", 16, 1),
];

const STATUS_FIELDS: &[Field] = &[
    ("SCC", 0, 1),
    ("SPI_PRIO", 1, 2),
    ("USER_PRIO", 3, 2),
    ("PRIV", 5, 1),
    ("TRAP_EN", 6, 1),
    ("EXECZ", 9, 1),
    ("VCCZ", 10, 1),
    ("IN_TG", 11, 1),
    ("IN_BARRIER", 12, 1),
    ("HALT", 13, 1),
    ("TRAP", 14, 1),
    ("VALID", 16, 1),
    ("ECC_ERR", 17, 1),
];

const TRAPSTS_FIELDS: &[Field] = &[
    ("EXCP.INVALID", 0, 1),
    ("EXCP.DENORM", 1, 1),
    ("EXCP.DIV0", 2, 1),
    ("EXCP.OVERFLOW", 3, 1),
    ("EXCP.UNDERFLOW", 4, 1),
    ("EXCP.INEXACT", 5, 1),
    ("EXCP.INT_DIV0", 6, 1),
    ("EXCP.ADDR_WATCH", 7, 1),
    ("EXCP.MEM_VIOL", 8, 1),
    ("SAVE_CTX", 10, 1),
    ("ILLEGAL_INST", 11, 1),
];

/// All that a wave of this size can have.
pub(crate) fn of_wave(target: Target, lanes: usize) -> &'static [RegisterInfo] {
    static CATALOGUES: [[OnceLock<Vec<RegisterInfo>>; 2]; Target::ALL.len()] =
        [const { [const { OnceLock::new() }; 2] }; _];
    CATALOGUES[target as usize][usize::from(lanes == 64)].get_or_init(|| catalogue(target, lanes))
}

fn scalar(number: u8) -> Register {
    WaveRegister::Scalar(number).to_dwarf()
}

/// A register of one or two dwords, and its halves.
fn with_halves(name: &str, group: Group, first: u8, dwords: usize) -> [RegisterInfo; 3] {
    let parts = [scalar(first), scalar(first + 1)];
    let half = |suffix, part| {
        RegisterInfo::new(format!("{name}_{suffix}"), Group::Alias, integer(4, false), &[part])
    };
    let whole = RegisterInfo::new(name, group, integer(4 * dwords as u64, false), &parts[..dwords]);
    [whole, half("lo", parts[0]), half("hi", parts[1])]
}

fn catalogue(target: Target, lanes: usize) -> Vec<RegisterInfo> {
    let is_gfx9 = target.family() == Family::Gfx9;
    let (signed, unsigned) = (integer(4, true), integer(4, false));
    let dword = |name: String, group, ty: &_, register| {
        RegisterInfo::new(name, group, Clone::clone(ty), &[register])
    };
    let vector = |name, register: WaveRegister| RegisterInfo {
        lanes,
        ..dword(name, Group::Vector, &signed.array(lanes as u64), register.to_dwarf())
    };

    let mut all: Vec<_> =
        (0..=u8::MAX).map(|n| vector(format!("v{n}"), WaveRegister::Vector(n))).collect();
    if target.has_agprs() {
        all.extend((0..=u8::MAX).map(|n| vector(format!("a{n}"), WaveRegister::Accumulator(n))));
    }
    let scalars = 0..if is_gfx9 { sreg::FLAT_SCRATCH } else { sreg::VCC };
    all.extend(scalars.map(|n| dword(format!("s{n}"), Group::Scalar, &signed, scalar(n))));
    all.push(dword("m0".into(), Group::General, &unsigned, scalar(sreg::M0)));
    all.push(RegisterInfo::new("pc", Group::General, code_pointer(), &[PC]));
    all.extend(with_halves("exec", Group::General, sreg::EXEC, lanes / 32));
    all.extend(with_halves("vcc", Group::General, sreg::VCC, lanes / 32));
    all.push(dword("scc".into(), Group::System, &unsigned, SCC));
    let (mode, status, exceptions) = match target.family() {
        Family::Gfx9 => (GFX9_MODE, STATUS_FIELDS, ("trapsts", TRAPSTS_FIELDS)),
        Family::Gfx10 | Family::Gfx11 => (GFX10_MODE, STATUS_FIELDS, ("trapsts", TRAPSTS_FIELDS)),
        Family::Gfx12 => (GFX12_MODE, GFX12_STATUS, ("excp_flag_user", &TRAPSTS_FIELDS[..7])),
    };
    all.extend([
        RegisterInfo::flags("mode", Group::System, MODE, mode),
        RegisterInfo::flags("status", Group::System, STATUS, status),
        RegisterInfo::flags(exceptions.0, Group::System, TRAPSTS, exceptions.1),
    ]);
    if is_gfx9 {
        all.extend(with_halves("flat_scratch", Group::System, sreg::FLAT_SCRATCH, 2));
        all.extend(with_halves("xnack_mask", Group::System, sreg::XNACK_MASK, 2));
    }
    let trap = |n| dword(format!("ttmp{n}"), Group::System, &unsigned, scalar(sreg::TTMP0 + n));
    all.extend((0..16).map(trap));
    all.push(dword("sp".into(), Group::Alias, &unsigned, STACK_POINTER.to_dwarf()));
    all
}
