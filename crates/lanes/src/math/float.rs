//! Floating-point steps that are the same for `f32` and `f64`.

use std::ops::{Add, Mul, Neg, Sub};

pub trait Float:
    Copy
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Neg<Output = Self>
{
    /// Bits of the stored fraction.
    const FRACTION: i32;
    const BIAS: i32;
    /// The exponent field of infinities and NaNs.
    const SPECIAL: i32 = 2 * Self::BIAS + 1;
    const ZERO: Self;
    const ONE: Self;
    const INFINITY: Self;
    /// The NaN that an invalid operation gives.
    const INVALID: Self;

    /// The biased exponent field.
    fn exponent(self) -> i32;
    fn with_exponent(self, field: i32) -> Self;
    fn quieted(self) -> Self;
    fn is_signalling(self) -> bool;
    fn is_nan(self) -> bool;
    fn is_sign_negative(self) -> bool;
    fn abs(self) -> Self;
    fn copysign(self, sign: Self) -> Self;
    fn mul_add(self, b: Self, c: Self) -> Self;

    /// For a `power` in the normal range.
    #[inline(always)]
    fn two_to(power: i32) -> Self {
        Self::ONE.with_exponent(power + Self::BIAS)
    }
}

macro_rules! float {
    ($float:ty, $bits:ty) => {
        impl Float for $float {
            const FRACTION: i32 = <$float>::MANTISSA_DIGITS as i32 - 1;
            const BIAS: i32 = <$float>::MAX_EXP - 1;
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const INFINITY: Self = <$float>::INFINITY;
            const INVALID: Self = <$float>::from_bits(<$bits>::MAX << (Self::FRACTION - 1));

            #[inline(always)]
            fn exponent(self) -> i32 {
                (self.to_bits() >> Self::FRACTION) as i32 & Self::SPECIAL
            }

            #[inline(always)]
            fn with_exponent(self, field: i32) -> Self {
                let rest = self.to_bits() & !Self::INFINITY.to_bits();
                Self::from_bits(rest | (field as u32 as $bits) << Self::FRACTION)
            }

            #[inline(always)]
            fn quieted(self) -> Self {
                Self::from_bits(self.to_bits() | 1 << (Self::FRACTION - 1))
            }

            #[inline(always)]
            fn is_signalling(self) -> bool {
                self.is_nan() & (self.to_bits() & 1 << (Self::FRACTION - 1) == 0)
            }

            float!(@forward $float: is_nan() -> bool, is_sign_negative() -> bool, abs() -> Self,
                copysign(sign) -> Self, mul_add(b, c) -> Self);
        }
    };
    (@forward $float:ty: $($name:ident($($argument:ident),*) -> $result:ty),*) => {$(
        #[inline(always)]
        fn $name(self, $($argument: Self),*) -> $result {
            <$float>::$name(self, $($argument),*)
        }
    )*};
}

float!(f32, u32);
float!(f64, u64);

/// A later operand, which is zero after a NaN. Of two NaNs the first then comes out, whichever way
/// round the compiler takes them. So it does in compiled blocks, and a replay may use either.
#[inline(always)]
pub fn after<F: Float>(earlier: F, later: F) -> F {
    if earlier.is_nan() { F::ZERO } else { later }
}

#[inline(always)]
pub fn fused_mul_add<F: Float>(a: F, b: F, c: F) -> F {
    a.mul_add(after(a, b), if a.is_nan() | b.is_nan() { F::ZERO } else { c })
}

/// A denormal becomes a zero of the same sign.
#[inline(always)]
pub fn flush<F: Float>(a: F) -> F {
    if a.abs() < F::two_to(1 - F::BIAS) { F::ZERO.copysign(a) } else { a }
}

#[inline(always)]
pub fn unfused_mul_add(a: f32, b: f32, c: f32) -> f32 {
    flush(mul_then_add(flush(a), flush(b), flush(c), flush))
}

#[inline(always)]
pub fn mul_then_add<F: Float>(a: F, b: F, c: F, between: impl Fn(F) -> F) -> F {
    let product = between(a * after(a, b));
    product + after(product, c)
}

/// A NaN loses, and of two the first is kept.
#[inline(always)]
fn lesser<F: Float>(a: F, b: F) -> F {
    if (a < b) | (a == b) & a.is_sign_negative() | b.is_nan() { a } else { b }
}

#[inline(always)]
fn greater<F: Float>(a: F, b: F) -> F {
    if (a > b) | (a == b) & b.is_sign_negative() | b.is_nan() { a } else { b }
}

#[inline(always)]
pub fn quiet<F: Float>(a: F) -> F {
    if a.is_nan() { a.quieted() } else { a }
}

#[inline(always)]
pub fn min_number<F: Float>(a: F, b: F) -> F {
    quiet(lesser(a, b))
}

#[inline(always)]
pub fn max_number<F: Float>(a: F, b: F) -> F {
    quiet(greater(a, b))
}

#[inline(always)]
fn unless_signalling<F: Float>(a: F, b: F, result: F) -> F {
    let result = if b.is_signalling() { b.quieted() } else { result };
    if a.is_signalling() { a.quieted() } else { result }
}

#[inline(always)]
pub fn unless_nan<F: Float>(a: F, b: F, result: F) -> F {
    let result = if b.is_nan() { b } else { result };
    unless_signalling(a, b, if a.is_nan() { a } else { result })
}

/// IEEE mode's choice: a signalling NaN wins, quieted, and a quiet one loses.
#[inline(always)]
pub fn min<F: Float>(a: F, b: F) -> F {
    unless_signalling(a, b, lesser(a, b))
}

#[inline(always)]
pub fn max<F: Float>(a: F, b: F) -> F {
    unless_signalling(a, b, greater(a, b))
}

#[inline(always)]
pub fn median(a: f32, b: f32, c: f32, if_any_is_nan: f32) -> f32 {
    let greatest = greater(greater(a, b), c);
    let of_the_rest = greater(
        if greatest == a { b } else { a },
        if (greatest == a) | (greatest == b) { c } else { b },
    );
    if a.is_nan() | b.is_nan() | c.is_nan() { if_any_is_nan } else { of_the_rest }
}

/// A NaN stays.
#[inline(always)]
pub fn at_most<F: Float>(a: F, limit: F) -> F {
    if a > limit { limit } else { a }
}

/// A NaN becomes zero.
#[inline(always)]
pub fn clamp_to_unit<F: Float>(a: F) -> F {
    if a > F::ZERO { at_most(a, F::ONE) } else { F::ZERO }
}

#[inline(always)]
pub fn less_or_greater<F: Float>(a: F, b: F) -> bool {
    (a != b) & !a.is_nan() & !b.is_nan()
}

#[inline(always)]
pub fn ldexp<F: Float>(mut a: F, mut power: i32) -> F {
    // A step down stops a whole precision short, so that only the last product can round.
    let least = 1 - F::BIAS;
    for _ in 0..2 {
        let down = if power < least { least + F::FRACTION + 1 } else { 0 };
        let step = if power > F::BIAS { F::BIAS } else { down };
        a = a * F::two_to(step);
        power -= step;
    }
    a * F::two_to(power.clamp(least, F::BIAS))
}

/// A mantissa in [0.5, 1) and its exponent; zeros, infinities and NaNs give themselves and 0.
#[inline(always)]
pub fn frexp<F: Float>(a: F) -> (F, i32) {
    let lift = if a.exponent() == 0 { F::FRACTION + 1 } else { 0 };
    let normal = a * F::two_to(lift);
    let ordinary = (a != F::ZERO) & (a.exponent() != F::SPECIAL);
    let mantissa = if ordinary { normal.with_exponent(F::BIAS - 1) } else { a };
    (mantissa, if ordinary { normal.exponent() - (F::BIAS - 1) - lift } else { 0 })
}

/// Tests a float, given by its top 32 bits and whether any lower one is set, against a mask of
/// signalling NaN, quiet NaN, then -inf, -normal, -denormal, -0 and their opposites in reverse.
#[inline(always)]
pub fn in_classes<const EXPONENT_BITS: u32>(top: u32, more: bool, classes: u32) -> bool {
    let least_normal: u32 = 1 << (31 - EXPONENT_BITS);
    let infinity = (1 << 31) - least_normal;
    let magnitude = top & !(1 << 31) | u32::from(more);
    let rank = u32::from(magnitude > 0)
        + u32::from(magnitude >= least_normal)
        + u32::from(magnitude >= infinity);
    let number = if top >> 31 == 0 { 6 + rank } else { 5 - rank };
    let class =
        if magnitude > infinity { u32::from(magnitude & least_normal >> 1 != 0) } else { number };
    classes.wrapping_shr(class) & 1 != 0
}
