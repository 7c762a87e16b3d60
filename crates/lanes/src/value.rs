//! The types that one lane of an operation takes and gives.

use crate::registers::join;

/// How much of the register file a value takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    Absent,
    Dword,
    TwoDwords,
    Mask,
}

impl Shape {
    /// How many vector registers it takes.
    pub const fn dwords(self) -> u16 {
        match self {
            Self::TwoDwords => 2,
            Self::Dword => 1,
            Self::Absent | Self::Mask => 0,
        }
    }
}

pub(crate) trait Value: Copy {
    const SHAPE: Shape;
    /// Whether the host computes on it in 64-bit lanes.
    const IS_WIDE: bool = align_of::<Self>() == 8;
    fn from_dwords(dwords: [u32; 2]) -> Self;
    fn to_dwords(self) -> [u32; 2];
}

/// A 64-bit integer kept as two dwords, which suits 32-bit vector lanes better than `u64` does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Split {
    pub low: u32,
    pub high: u32,
}

/// A dword, extended so that a product's high half is not lost.
#[derive(Clone, Copy, Debug)]
pub struct Extended<T>(pub T);

macro_rules! values {
    ($($type:ty: $shape:ident, |$dwords:ident| $from:expr, |$value:ident| $to:expr;)*) => {$(
        impl Value for $type {
            const SHAPE: Shape = Shape::$shape;

            #[inline(always)]
            fn from_dwords($dwords: [u32; 2]) -> Self {
                $from
            }

            #[inline(always)]
            fn to_dwords(self) -> [u32; 2] {
                let $value = self;
                $to
            }
        }
    )*};
}

values! {
    u32: Dword, |d| d[0], |v| [v, 0];
    i32: Dword, |d| d[0] as i32, |v| [v as u32, 0];
    Extended<u64>: Dword, |d| Extended(d[0].into()), |v| [v.0 as u32, 0];
    Extended<i64>: Dword, |d| Extended((d[0] as i32).into()), |v| [v.0 as u32, 0];
    f32: Dword, |d| f32::from_bits(d[0]), |v| [v.to_bits(), 0];
    u64: TwoDwords, |d| join(d), |v| [v as u32, (v >> 32) as u32];
    f64: TwoDwords, |d| f64::from_bits(join(d)), |v| v.to_bits().to_dwords();
    Split: TwoDwords, |d| Split { low: d[0], high: d[1] }, |v| [v.low, v.high];
    bool: Mask, |d| (d[0] as i32) < 0, |v| [u32::from(v).wrapping_neg(), 0];
}

/// What an operation gives: a value, a flag for the lane's bit in a mask, or both.
pub(crate) trait Outcome {
    const VALUE: Shape;
    const HAS_FLAG: bool;
    /// Whether it comes out of 64-bit lanes without being narrowed.
    const STAYS_WIDE: bool;
    /// The value's two dwords, then the flag as all ones or zero.
    fn dwords(self) -> [u32; 3];
}

impl<T: Value> Outcome for T {
    const STAYS_WIDE: bool = T::IS_WIDE || Self::HAS_FLAG;
    const HAS_FLAG: bool = matches!(T::SHAPE, Shape::Mask);
    const VALUE: Shape = if Self::HAS_FLAG { Shape::Absent } else { T::SHAPE };

    #[inline(always)]
    fn dwords(self) -> [u32; 3] {
        let [low, high] = self.to_dwords();
        [low, high, low]
    }
}

impl<T: Value> Outcome for (T, bool) {
    const VALUE: Shape = T::SHAPE;
    const HAS_FLAG: bool = true;
    const STAYS_WIDE: bool = T::IS_WIDE;

    #[inline(always)]
    fn dwords(self) -> [u32; 3] {
        let [low, high] = self.0.to_dwords();
        [low, high, self.1.to_dwords()[0]]
    }
}
