//! How numbers and pointers are held while they are computed with: integers widened to 64 bits, and
//! every floating-point number as the bits of an `f64`.

use half::{bf16, f16};
use wavebreak_symbols::lanes::{PerLane, extend};
use wavebreak_symbols::location::AddressSpace;
use wavebreak_symbols::types::{Encoding, Type, TypeKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scalar {
    Boolean,
    Integer { size: u64, signed: bool },
    Half,
    BrainFloat,
    Single,
    Double,
    Pointer { size: u64, space: AddressSpace },
}

impl Scalar {
    pub fn of(ty: &Type) -> Option<Self> {
        let size = ty.size().filter(|size| (1..=8).contains(size))?;
        Some(match (ty.kind(), ty.encoding(), size) {
            (TypeKind::Pointer(pointer), ..) => Self::Pointer { size, space: pointer.space },
            (_, Some(Encoding::Boolean), 1) => Self::Boolean,
            (_, Some(Encoding::BrainFloat), 2) => Self::BrainFloat,
            (_, Some(Encoding::Float), 2) => Self::Half,
            (_, Some(Encoding::Float), 4) => Self::Single,
            (_, Some(Encoding::Float), 8) => Self::Double,
            (_, Some(Encoding::Float | Encoding::BrainFloat), _) => return None,
            (TypeKind::Base { .. } | TypeKind::Enumeration(_), ..) => {
                Self::Integer { size, signed: ty.is_signed() }
            }
            _ => return None,
        })
    }

    pub fn size(self) -> u64 {
        match self {
            Self::Boolean => 1,
            Self::Half | Self::BrainFloat => 2,
            Self::Single => 4,
            Self::Double => 8,
            Self::Integer { size, .. } | Self::Pointer { size, .. } => size,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Half | Self::BrainFloat | Self::Single | Self::Double)
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::Boolean | Self::Integer { .. })
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::Integer { signed: true, .. })
    }

    /// From the bits that memory holds. Any bits above those are ignored.
    pub fn unpack(self, bits: PerLane) -> PerLane {
        match self {
            Self::Half => bits.map(|bits| f16::from_bits(bits as u16).to_f64().to_bits()),
            Self::BrainFloat => bits.map(|bits| bf16::from_bits(bits as u16).to_f64().to_bits()),
            Self::Single => bits.map(|bits| f64::from(f32::from_bits(bits as u32)).to_bits()),
            _ if self.size() == 8 => bits,
            _ => {
                let (width, signed) = (self.size() as u32 * 8, self.is_signed());
                bits.map(|bits| extend(bits, width, signed))
            }
        }
    }

    /// To the bits that memory would hold.
    pub fn pack(self, value: PerLane) -> PerLane {
        match self {
            Self::Half => value.map(|v| f16::from_f64(f64::from_bits(v)).to_bits().into()),
            Self::BrainFloat => value.map(|v| bf16::from_f64(f64::from_bits(v)).to_bits().into()),
            Self::Single => value.map(|v| (f64::from_bits(v) as f32).to_bits().into()),
            _ => value,
        }
    }

    /// Wraps or rounds an exact result to this type.
    pub fn narrow(self, value: PerLane) -> PerLane {
        self.unpack(self.pack(value))
    }

    /// Converts as a C cast does, with a pointer taken for an integer.
    pub fn convert(self, value: PerLane, to: Self) -> PerLane {
        let real = f64::from_bits;
        to.narrow(match to {
            Self::Boolean if self.is_float() => value.map(|v| (real(v) != 0.0).into()),
            Self::Boolean => value.map(|v| (v != 0).into()),
            _ if self.is_float() == to.is_float() => value,
            _ if self.is_float() => value.map(|v| real(v) as i128 as u64),
            // Going through `f64` would round twice.
            Self::Single => value.map(|v| f64::from(self.exact(v) as f32).to_bits()),
            _ => value.map(|v| (self.exact(v) as f64).to_bits()),
        })
    }

    /// The nearest `f64` to an unpacked value.
    pub fn real(self, value: u64) -> f64 {
        if self.is_float() { f64::from_bits(value) } else { self.exact(value) as f64 }
    }

    fn exact(self, integer: u64) -> i128 {
        if self.is_signed() { (integer as i64).into() } else { integer.into() }
    }
}
