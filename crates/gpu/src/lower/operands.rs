//! Turns a decoded operand into a place in the register file, or a constant of the right width.

use wavebreak_isa::{Operand, Special, sreg};
use wavebreak_lanes::{Operation, ScalarDst, Source, Uniform, Vector};

use super::{Lowered, Lowering, Refusal};
use crate::execute::{Comparison, ScalarFunction};
use crate::wave::layout::SCC;
use crate::{LDS_APERTURE, PRIVATE_APERTURE};

/// How an instruction reads a source or writes its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    U16,
    I16,
    F16,
    Bf16,
    /// The amount of a 16-bit shift.
    U4,
    U32,
    I32,
    F32,
    U64,
    I64,
    F64,
    Mask,
}

impl Type {
    /// From the end of a mnemonic.
    pub fn parse(suffix: &str) -> Option<Self> {
        Some(match suffix {
            "u16" | "b16" => Self::U16,
            "i16" => Self::I16,
            "f16" => Self::F16,
            "bf16" => Self::Bf16,
            "u32" | "b32" => Self::U32,
            "i32" => Self::I32,
            "f32" => Self::F32,
            "u64" | "b64" => Self::U64,
            "i64" => Self::I64,
            "f64" => Self::F64,
            _ => return None,
        })
    }

    pub fn bits(self) -> u8 {
        match self {
            Self::U16 | Self::I16 | Self::F16 | Self::Bf16 | Self::U4 => 16,
            Self::U32 | Self::I32 | Self::F32 => 32,
            Self::U64 | Self::I64 | Self::F64 | Self::Mask => 64,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::Bf16 | Self::F32 | Self::F64)
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::I16 | Self::I32 | Self::I64)
    }
}

/// Splits a mnemonic into what it does and its last type.
pub fn split_type(name: &str) -> Option<(&str, Type)> {
    let (stem, suffix) = name.rsplit_once('_')?;
    Some((stem, Type::parse(suffix)?))
}

impl Lowering<'_> {
    pub(super) fn source(&mut self, operand: Option<Operand>, ty: Type) -> Lowered<Source> {
        match operand {
            Some(
                Operand::Vector { .. } | Operand::Accumulator { .. } | Operand::VectorHalf { .. },
            ) if ty != Type::Mask => Ok(self.register(operand, ty.bits().div_ceil(32))?.into()),
            _ => Ok(self.uniform(operand, ty)?.into()),
        }
    }

    /// The first of `count` vector or accumulation registers.
    pub(super) fn register(&self, operand: Option<Operand>, count: u8) -> Lowered<Vector> {
        let register = match operand {
            Some(Operand::Vector { first, .. } | Operand::VectorHalf { register: first, .. }) => {
                self.layout.vector(first.into(), count.into())
            }
            Some(Operand::Accumulator { first, .. }) => {
                self.layout.accumulator(first.into(), count.into())
            }
            _ => None,
        };
        register.ok_or(Refusal::Illegal)
    }

    pub(super) fn uniform(&mut self, operand: Option<Operand>, ty: Type) -> Lowered<Uniform> {
        let wide = ty.bits() == 64;
        let constant =
            |value: u64| Uniform::constant(if wide { value } else { value & 0xffff_ffff });
        Ok(match operand.ok_or(Refusal::Illegal)? {
            Operand::Scalar { first, .. } if ty == Type::Mask => self.layout.mask(first),
            Operand::Scalar { first, .. } if wide => Uniform::pair(first),
            Operand::Scalar { first, .. } => Uniform::one(first),
            Operand::Null => Uniform::ZERO,
            Operand::Integer(value) => constant(value as u64),
            Operand::Float(value) if wide => constant(value.to_bits()),
            Operand::Float(value) => {
                let single = (value as f32).to_bits().into();
                constant(match ty {
                    Type::F16 => Operation::F32ToF16.evaluate(&[single]),
                    Type::Bf16 => single >> 16,
                    _ => single,
                })
            }
            Operand::Literal(value) if ty == Type::F64 => constant(u64::from(value) << 32),
            Operand::Literal(value) if ty == Type::I64 => constant(value as i32 as u64),
            Operand::Literal(value) => constant(value.into()),
            Operand::Special(special) => self.special(special, wide)?,
            Operand::Vector { .. } | Operand::Accumulator { .. } | Operand::VectorHalf { .. } => {
                return Err(Refusal::Illegal);
            }
        })
    }

    fn special(&mut self, special: Special, wide: bool) -> Lowered<Uniform> {
        // An aperture is a 64-bit source. Compilers never read one as 32 bits, which gives its low half.
        let aperture =
            |address: u64| Uniform::constant(if wide { address } else { address & 0xffff_ffff });
        let mut is_zero = |mask: u8| {
            let dst = ScalarDst::one(self.scalar_temporary());
            let equal =
                ScalarFunction::Compare(Comparison { less: false, equal: true, greater: false });
            self.scalar_flag(equal, 64, [self.layout.mask(mask), Uniform::ZERO], dst);
            dst.read_back()
        };
        Ok(match special {
            Special::SharedBase => aperture(LDS_APERTURE),
            Special::SharedLimit => aperture(LDS_APERTURE | 0xffff_ffff),
            Special::PrivateBase => aperture(PRIVATE_APERTURE),
            Special::PrivateLimit => aperture(PRIVATE_APERTURE | 0xffff_ffff),
            Special::Vccz => is_zero(sreg::VCC),
            Special::Execz => is_zero(sreg::EXEC),
            Special::Scc => Uniform::one(SCC),
            Special::PopsExitingWaveId | Special::LdsDirect => {
                return Err(Refusal::Feature("a source made for graphics"));
            }
        })
    }

    /// A destination of the width that the operand has.
    pub(super) fn scalar_dst(&self, operand: Option<Operand>) -> Lowered<ScalarDst> {
        match operand {
            None | Some(Operand::Null) => Ok(ScalarDst::NOWHERE),
            Some(Operand::Scalar { first, count: 1 }) => Ok(ScalarDst::one(first)),
            Some(Operand::Scalar { first, .. }) => Ok(ScalarDst::pair(first)),
            Some(_) => Err(Refusal::Illegal),
        }
    }

    /// The first of `count` scalar registers.
    pub(super) fn scalars(&self, operand: Option<Operand>, count: u8) -> Lowered<u8> {
        match operand {
            Some(Operand::Scalar { first, .. }) if first.saturating_add(count) <= SCC => Ok(first),
            _ => Err(Refusal::Illegal),
        }
    }
}
