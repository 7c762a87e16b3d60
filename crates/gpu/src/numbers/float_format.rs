//! Floats of every width, from four bits to 64, and the ways to round to them.

use wavebreak_isa::Target;

use super::Exact;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    Nearest,
    Up,
    Down,
    TowardZero,
    /// Adds these random bits just below the last one that is kept, and truncates.
    Stochastic(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Specials {
    Ieee,
    /// There is no infinity, and all ones make a NaN.
    TopIsNan,
    /// There is no infinity, and the one NaN takes the place of minus zero.
    MinusZeroIsNan,
    Absent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FloatFormat {
    exponent_bits: u32,
    fraction_bits: u32,
    specials: Specials,
}

impl FloatFormat {
    pub const F16: Self = Self::ieee(5, 10);
    pub const F32: Self = Self::ieee(8, 23);
    pub const F64: Self = Self::ieee(11, 52);

    pub const fn ieee(exponent_bits: u32, fraction_bits: u32) -> Self {
        Self { exponent_bits, fraction_bits, specials: Specials::Ieee }
    }

    /// By its name in mnemonics. gfx942 has eight-bit formats of its own; the others are OCP's.
    pub fn named(name: &str, target: Target) -> Option<Self> {
        let (exponent_bits, fraction_bits, specials) = match name {
            "f32" => return Some(Self::F32),
            "f16" => return Some(Self::F16),
            "bf16" => (8, 7, Specials::Ieee),
            "fp8" if target == Target::Gfx942 => (4, 3, Specials::MinusZeroIsNan),
            "bf8" if target == Target::Gfx942 => (5, 2, Specials::MinusZeroIsNan),
            "fp8" => (4, 3, Specials::TopIsNan),
            "bf8" => (5, 2, Specials::Ieee),
            "fp6" => (2, 3, Specials::Absent),
            "bf6" => (3, 2, Specials::Absent),
            "fp4" => (2, 1, Specials::Absent),
            _ => return None,
        };
        Some(Self { exponent_bits, fraction_bits, specials })
    }

    pub fn bits(self) -> usize {
        (1 + self.exponent_bits + self.fraction_bits) as usize
    }

    pub fn greatest(self) -> f64 {
        self.decode(self.greatest_bits() as u32)
    }

    fn bias(self) -> i32 {
        (1 << (self.exponent_bits - 1)) - i32::from(self.specials != Specials::MinusZeroIsNan)
    }

    fn sign_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }

    fn greatest_bits(self) -> u64 {
        let reserved = match self.specials {
            Specials::Ieee => 1 << self.fraction_bits,
            Specials::TopIsNan => 1,
            Specials::MinusZeroIsNan | Specials::Absent => 0,
        };
        self.sign_bit() - 1 - reserved
    }

    /// For the formats that fit a dword, from its low bits.
    pub fn decode(self, bits: u32) -> f64 {
        let (sign, magnitude) =
            (u64::from(bits) & self.sign_bit(), u64::from(bits) % self.sign_bit());
        let size = match self.specials {
            Specials::Ieee if magnitude == self.greatest_bits() + 1 => f64::INFINITY,
            Specials::MinusZeroIsNan if magnitude == 0 && sign != 0 => f64::NAN,
            _ if magnitude > self.greatest_bits() => f64::NAN,
            _ => {
                let field = (magnitude >> self.fraction_bits).max(1);
                let significand = magnitude - ((field - 1) << self.fraction_bits);
                significand as f64
                    * 2f64.powi(field as i32 - self.bias() - self.fraction_bits as i32)
            }
        };
        if sign == 0 { size } else { -size }
    }

    pub fn encode(self, value: f64, rounding: Rounding) -> u64 {
        if value.is_finite() {
            return self.round(value.into(), rounding);
        }
        let is_quiet_nan = value.is_nan() && self.specials == Specials::Ieee;
        self.beyond(value.is_sign_negative()) | u64::from(is_quiet_nan) << (self.fraction_bits - 1)
    }

    /// Infinity, or what the format has in its place.
    fn beyond(self, is_negative: bool) -> u64 {
        let sign = if is_negative { self.sign_bit() } else { 0 };
        sign | (self.greatest_bits() + u64::from(self.specials != Specials::Absent))
    }

    pub fn round(self, exact: Exact, rounding: Rounding) -> u64 {
        let Exact { is_negative, significand, exponent } = exact;
        let field =
            significand.checked_ilog2().map_or(1, |top| top as i32 + exponent + self.bias());
        let field = field.max(1);
        // What is kept, and the rest as a fraction of its last bit.
        let (kept, rest) = match field - self.bias() - self.fraction_bits as i32 - exponent {
            dropped @ ..=0 => (significand.unbounded_shl(dropped.unsigned_abs()), 0),
            dropped @ 1..128 => (significand >> dropped, significand << (128 - dropped)),
            dropped => (0, significand.unbounded_shr(dropped as u32 - 128) | significand.min(1)),
        };
        let is_outward =
            matches!((rounding, is_negative), (Rounding::Up, false) | (Rounding::Down, true));
        let (goes_up, may_overflow) = match rounding {
            Rounding::Nearest => (rest | kept & 1 > 1 << 127, true),
            Rounding::Stochastic(random) => {
                (rest.overflowing_add(u128::from(random) << 96).1, true)
            }
            _ => (is_outward && rest != 0, is_outward),
        };
        let magnitude = ((field as u128 - 1) << self.fraction_bits) + kept + u128::from(goes_up);
        if magnitude > self.greatest_bits().into() && may_overflow {
            return self.beyond(is_negative);
        }
        let has_sign = is_negative && (magnitude != 0 || self.specials != Specials::MinusZeroIsNan);
        magnitude.min(self.greatest_bits().into()) as u64
            | if has_sign { self.sign_bit() } else { 0 }
    }
}
