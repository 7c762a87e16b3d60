//! A decoded instruction: the same shape for every family, with operands named by their role.

use crate::Target;
use crate::table::{Opcode, Role};

/// Numbers of the named registers in the scalar file, the same for every family.
pub mod sreg {
    /// Only gfx9 keeps FLAT_SCRATCH here; later families have ordinary SGPRs at 102 to 105.
    pub const FLAT_SCRATCH: u8 = 102;
    pub const XNACK_MASK: u8 = 104;
    pub const VCC: u8 = 106;
    pub const TTMP0: u8 = 108;
    pub const M0: u8 = 124;
    pub const EXEC: u8 = 126;
}

/// The last is 1/(2π), as the ISA rounds it for a double.
pub(crate) const INLINE_FLOATS: [f64; 9] =
    [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, f64::from_bits(0x3fc4_5f30_6dc9_c882)];

/// A register range or constant. Counts are in dwords.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operand {
    /// Part of the scalar file, numbered as in [`sreg`].
    Scalar {
        first: u8,
        count: u8,
    },
    Vector {
        first: u8,
        count: u8,
    },
    Accumulator {
        first: u8,
        count: u8,
    },
    /// One 16-bit half of a vector register, where the encoding itself names it (`v1.h`).
    VectorHalf {
        register: u8,
        high: bool,
    },
    /// Reads as zero; writes are dropped.
    Null,
    /// An inline integer, from -16 to 64.
    Integer(i8),
    /// An inline float, which takes the width of the operand that uses it.
    Float(f64),
    /// The dword that follows the instruction.
    Literal(u32),
    Special(Special),
}

/// A source that the hardware computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Special {
    SharedBase,
    SharedLimit,
    PrivateBase,
    PrivateLimit,
    PopsExitingWaveId,
    Vccz,
    Execz,
    Scc,
    LdsDirect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Encoding {
    Sop1,
    Sop2,
    Sopk,
    Sopc,
    Sopp,
    Smem,
    Vop1,
    Vop2,
    Vopc,
    Vop3,
    Vop3p,
    Vopd,
    Ds,
    Mubuf,
    Mtbuf,
    Mimg,
    Flat,
    Global,
    Scratch,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Instruction {
    /// LLVM's mnemonic for this target, without `_e32`, `_e64`, `_dpp` or `_sdwa`.
    pub name: &'static str,
    pub encoding: Encoding,
    /// Length in bytes, literal included.
    pub size: u8,
    /// The result: an ALU destination, a compare's mask (VCC where the encoding implies it, none
    /// for a `v_cmpx` that writes only EXEC), or what a load or returning atomic fills.
    pub dst: Option<Operand>,
    /// The second result of a vector instruction: a carry, or `v_div_scale`'s flag.
    pub carry: Option<Operand>,
    /// ALU sources in the order that assembly writes them, so with the implied VCC of
    /// `v_cndmask` and `v_addc`, and the constant of `v_fmamk` and `v_fmaak`, but without the
    /// accumulator of `v_fmac`. SOPK's register is `dst` if written and `src[0]` if read.
    /// Memory instructions keep their data here (two for `ds_write2` and its kin).
    pub src: [Option<Operand>; 3],
    /// The 16-bit immediate of SOPK and SOPP, or the truth table of `v_bitop3`.
    pub simm16: u16,
    pub modifiers: Modifiers,
    pub sdwa: Option<Sdwa>,
    pub dpp: Option<Dpp>,
    pub memory: Memory,
    /// The Y half of a dual-issue pair, of which this is the X half.
    pub dual: Option<Box<Instruction>>,
    pub matrix: Option<Matrix>,
    pub image: Option<Box<Image>>,
    pub target: Target,
    pub(crate) opcode: &'static Opcode,
}

impl Instruction {
    pub(crate) fn set(&mut self, role: Role, operand: Operand) {
        let place = match role {
            Role::Dst => &mut self.dst,
            Role::Carry => &mut self.carry,
            Role::Src0 => &mut self.src[0],
            Role::Src1 => &mut self.src[1],
            Role::Src2 => &mut self.src[2],
            Role::Vaddr => &mut self.memory.vaddr,
            Role::Base => &mut self.memory.base,
            Role::Soffset => &mut self.memory.soffset,
            Role::Sampler => &mut self.image.get_or_insert_default().sampler,
            Role::Immediate => return,
        };
        *place = Some(operand);
    }

    pub(crate) fn operand(&self, role: Role) -> Option<Operand> {
        match role {
            Role::Dst => self.dst,
            Role::Carry => self.carry,
            Role::Src0 | Role::Src1 | Role::Src2 => self.src[role.source()?],
            Role::Vaddr => self.memory.vaddr,
            Role::Base => self.memory.base,
            Role::Soffset => self.memory.soffset,
            Role::Sampler => self.image.as_ref()?.sampler,
            Role::Immediate => None,
        }
    }
}

/// Vector ALU modifiers, from whichever encoding carried them. Masks have a bit per source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Modifiers {
    /// Also VOP3P's `neg_lo`.
    pub neg: u8,
    pub abs: u8,
    /// VOP3P only. `v_fma_mix` and `v_mad_mix` use it as `abs`.
    pub neg_hi: u8,
    /// Bit 3 selects the destination's half.
    pub op_sel: u8,
    pub op_sel_hi: u8,
    pub clamp: bool,
    /// 1 doubles the result, 2 multiplies it by four and 3 halves it.
    pub omod: u8,
}

/// Sub-dword selection. Selectors 0 to 3 are bytes, 4 and 5 words, and 6 the dword.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sdwa {
    pub src_sel: [u8; 2],
    pub src_sext: [bool; 2],
    pub dst_sel: u8,
    /// The rest of the destination: 0 is zeroed, 1 sign-extended and 2 preserved.
    pub dst_unused: u8,
}

/// Takes the first source from another lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dpp {
    Row {
        control: u16,
        row_mask: u8,
        bank_mask: u8,
        bound_control: bool,
        fetch_inactive: bool,
    },
    /// Three bits for each of eight lanes.
    Eight {
        selectors: u32,
        fetch_inactive: bool,
    },
}

/// How a memory instruction finds its address.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Memory {
    /// The per-lane address, index or offset; none when the instruction has it `off`.
    pub vaddr: Option<Operand>,
    /// SMEM's base, a buffer's or image's descriptor, or the `saddr` of global and scratch.
    pub base: Option<Operand>,
    pub soffset: Option<Operand>,
    /// The immediate offset, sign-extended where it is signed. For DS it is all 16 bits, of which
    /// the two-address forms use the low byte as `offset0` and the high one as `offset1`.
    pub offset: i32,
    /// Whether an SMEM instruction has that offset at all, be it zero.
    pub has_offset: bool,
    pub offen: bool,
    pub idxen: bool,
    /// gfx942 and gfx950 call these two `sc0` and `nt`.
    pub glc: bool,
    pub slc: bool,
    pub dlc: bool,
    /// On gfx90a, coherent with the whole system. On gfx942 and gfx950 it is `sc1`, and makes a
    /// scope with `sc0`: the wave, the work-group, the device or the system.
    pub scc: bool,
    /// gfx12 has this and the next for those four: the compute unit, the shader engine, the device
    /// or the system.
    pub scope: u8,
    /// Its lowest bit asks for an atomic's result.
    pub temporal_hint: u8,
    pub lds: bool,
    pub gds: bool,
    pub tfe: bool,
    /// MTBUF's format field.
    pub format: u8,
}

/// How a matrix instruction shares its inputs between blocks of lanes. The `f8f6f4` ones have the
/// formats of A and B in `cbsz` and `blgp` instead.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Matrix {
    /// One block of A is broadcast to each run of `1 << cbsz` blocks.
    pub cbsz: u8,
    /// Which block of the run that is.
    pub abid: u8,
    /// The pattern in which B's lanes are rearranged.
    pub blgp: u8,
    /// The exponents for A and B. `op_sel` and `op_sel_hi` choose a byte of each.
    pub scales: Option<[Operand; 2]>,
}

/// What an image instruction has beyond [`Memory`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Image {
    pub sampler: Option<Operand>,
    /// The addresses after `vaddr`, when they are not in the registers that follow it.
    pub more_addresses: [Option<Operand>; 12],
    /// A bit for each component that is read or written.
    pub dmask: u8,
    /// The image's shape, from 0 for 1D to 7 for a multisampled array. gfx9 has only `array`.
    pub dim: u8,
    pub array: bool,
    pub unorm: bool,
    pub r128: bool,
    pub a16: bool,
    pub d16: bool,
    pub lwe: bool,
}
