//! The scalar ALU. Each function is written once for 32 and 64 bits.

use wavebreak_lanes::Registers;
use wavebreak_lanes::math::bits::or_none;

use crate::code::ScalarOp;
use crate::wave::layout::SCC;

/// The orders of two values for which a comparison holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Comparison {
    pub less: bool,
    pub equal: bool,
    pub greater: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScalarFunction {
    Move,
    /// The first source if SCC is set, else the second.
    Select,
    Add,
    AddWithCarry,
    AddSigned,
    Sub,
    SubWithBorrow,
    SubSigned,
    ShiftAdd(u8),
    Mul,
    MulHigh,
    MulHighSigned,
    Min,
    MinSigned,
    Max,
    MaxSigned,
    AbsoluteDifference,
    And,
    Or,
    Xor,
    /// These two invert the second source, and the next two the first.
    AndNot,
    OrNot,
    NotAnd,
    NotOr,
    Nand,
    Nor,
    Xnor,
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
    FieldMask,
    /// The second source has the offset in its low bits and the width from bit 16.
    Field,
    FieldSigned,
    /// These two change one bit of the second source.
    SetBit,
    ClearBit,
    TestBit(bool),
    CountBits(bool),
    FirstBit(bool),
    LeadingZeros,
    LeadingSignBits,
    Reverse,
    DoubleBits,
    WholeQuads,
    QuadMask,
    /// Which half of each source.
    Pack {
        high: [bool; 2],
    },
    Compare(Comparison),
    CompareSigned(Comparison),
}

pub type ScalarCode = fn(&ScalarOp, &mut Registers);

impl ScalarOp {
    /// The common functions get code of their own for each width, with no choices left in it.
    pub fn code(&self) -> ScalarCode {
        use ScalarFunction::*;
        macro_rules! specialised {
            ($($function:ident $(($argument:ident))?),*) => {
                match (self.function, self.bits) {
                    $(
                        ($function { .. }, 32) => |op, registers| {
                            let $function $(($argument))? = op.function else { return };
                            op.run_narrow($function $(($argument))?, registers);
                        },
                        ($function { .. }, _) => |op, registers| {
                            let $function $(($argument))? = op.function else { return };
                            op.run($function $(($argument))?, 64, registers);
                        },
                    )*
                    _ => |op, registers| op.run(op.function, op.bits.into(), registers),
                }
            };
        }
        specialised!(
            Move,
            Select,
            Add,
            AddWithCarry,
            AddSigned,
            SubSigned,
            Mul,
            And,
            Or,
            Xor,
            AndNot,
            ShiftLeft,
            ShiftRight,
            Compare(orders),
            CompareSigned(orders)
        )
    }

    #[inline(always)]
    fn run(&self, function: ScalarFunction, bits: u32, registers: &mut Registers) {
        let (a, b) = (registers.read(&self.sources[0]), registers.read(&self.sources[1]));
        let (value, flag) = function.apply(a, b, registers.scalars[usize::from(SCC)] != 0, bits);
        registers.write(self.saved, b);
        registers.write(self.dst, value);
        registers.write_dword(self.scc, flag.into());
    }

    /// When every source and result is one dword.
    #[inline(always)]
    fn run_narrow(&self, function: ScalarFunction, registers: &mut Registers) {
        let (a, b) = (registers.dword(&self.sources[0], 0), registers.dword(&self.sources[1], 0));
        let (value, flag) =
            function.apply(a.into(), b.into(), registers.scalars[usize::from(SCC)] != 0, 32);
        registers.write_dword(self.saved, b);
        registers.write_dword(self.dst, value as u32);
        registers.write_dword(self.scc, flag.into());
    }
}

impl ScalarFunction {
    /// The value, and what SCC becomes if the instruction sets it.
    #[inline(always)]
    fn apply(self, a: u64, b: u64, scc: bool, bits: u32) -> (u64, bool) {
        let unused = 64 - bits;
        let signed = |value: u64| (value.wrapping_shl(unused) as i64).wrapping_shr(unused);
        let nonzero = |value: u64| (value, value.wrapping_shl(unused) != 0);
        let carrying = |value: u64| (value, value >> 32 != 0);
        let overflowing = |value: i64| (value as u64, value != signed(value as u64));
        let choose = |first: bool| (if first { a } else { b }, first);
        let position = |value: u64| value as u32 & (bits - 1);
        let with_ones =
            |one: bool| (if one { a } else { !a }).wrapping_shl(unused).wrapping_shr(unused);
        let leading =
            |value: u64| u64::from(or_none(value != 0, value.leading_zeros().wrapping_sub(unused)));
        let width = || (b as u32 >> 16 & 0x7f).min(64);
        let quads = || (0..bits / 4).filter(|quad| a >> (4 * quad) & 15 != 0);
        let holds = |comparison: Comparison, less: bool| {
            (
                0,
                if a == b {
                    comparison.equal
                } else if less {
                    comparison.less
                } else {
                    comparison.greater
                },
            )
        };
        match self {
            Self::Move => nonzero(a),
            Self::Select => choose(scc),
            Self::Add if bits == 64 => a.overflowing_add(b),
            Self::Add => carrying(a.wrapping_add(b)),
            Self::AddWithCarry => carrying(a.wrapping_add(b).wrapping_add(scc.into())),
            Self::AddSigned => overflowing(signed(a).wrapping_add(signed(b))),
            Self::Sub => carrying(a.wrapping_sub(b)),
            Self::SubWithBorrow => carrying(a.wrapping_sub(b).wrapping_sub(scc.into())),
            Self::SubSigned => overflowing(signed(a).wrapping_sub(signed(b))),
            Self::ShiftAdd(by) => carrying(a.wrapping_shl(by.into()).wrapping_add(b)),
            Self::Mul => nonzero(a.wrapping_mul(b)),
            Self::MulHigh => nonzero(a.wrapping_mul(b) >> 32),
            Self::MulHighSigned => nonzero((signed(a).wrapping_mul(signed(b)) >> 32) as u64),
            Self::Min => choose(a < b),
            Self::MinSigned => choose(signed(a) < signed(b)),
            Self::Max => choose(a >= b),
            Self::MaxSigned => choose(signed(a) >= signed(b)),
            Self::AbsoluteDifference => nonzero(signed(a.wrapping_sub(b)).unsigned_abs()),
            Self::And => nonzero(a & b),
            Self::Or => nonzero(a | b),
            Self::Xor => nonzero(a ^ b),
            Self::AndNot => nonzero(a & !b),
            Self::OrNot => nonzero(a | !b),
            Self::NotAnd => nonzero(!a & b),
            Self::NotOr => nonzero(!a | b),
            Self::Nand => nonzero(!(a & b)),
            Self::Nor => nonzero(!(a | b)),
            Self::Xnor => nonzero(!(a ^ b)),
            Self::ShiftLeft => nonzero(a << position(b)),
            Self::ShiftRight => nonzero(a >> position(b)),
            Self::ShiftRightSigned => nonzero((signed(a) >> position(b)) as u64),
            Self::FieldMask => nonzero(!(u64::MAX << position(a)) << position(b)),
            Self::Field => nonzero(a >> position(b) & !u64::MAX.unbounded_shl(width())),
            Self::FieldSigned => {
                let at_top = (signed(a) >> position(b)).unbounded_shl(64 - width());
                nonzero(at_top.unbounded_shr(64 - width()) as u64)
            }
            Self::SetBit => nonzero(b | 1 << position(a)),
            Self::ClearBit => nonzero(b & !(1 << position(a))),
            Self::TestBit(one) => (0, with_ones(one) >> position(b) & 1 != 0),
            Self::CountBits(one) => nonzero(with_ones(one).count_ones().into()),
            Self::FirstBit(one) => {
                nonzero(or_none(with_ones(one) != 0, with_ones(one).trailing_zeros()).into())
            }
            Self::LeadingZeros => nonzero(leading(a)),
            Self::LeadingSignBits => nonzero(leading(with_ones(signed(a) >= 0))),
            Self::Reverse => nonzero(a.reverse_bits().wrapping_shr(unused)),
            Self::DoubleBits => nonzero((0..32).map(|bit| ((a >> bit & 1) * 3) << (2 * bit)).sum()),
            Self::WholeQuads => nonzero(quads().map(|quad| 15 << (4 * quad)).sum()),
            Self::QuadMask => nonzero(quads().map(|quad| 1 << quad).sum()),
            Self::Pack { high } => {
                let half =
                    |value: u64, high: bool| (if high { value >> 16 } else { value }) & 0xffff;
                nonzero(half(a, high[0]) | half(b, high[1]) << 16)
            }
            Self::Compare(comparison) => holds(comparison, a < b),
            Self::CompareSigned(comparison) => holds(comparison, signed(a) < signed(b)),
        }
    }
}
