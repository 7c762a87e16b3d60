//! The three steps that surround the Newton iterations of a correctly rounded division.
//!
//! AMD's pseudocode for these does not give correct quotients as printed: it scales a huge
//! denominator up, and rescales only upwards and by the wrong power. What is here is what the
//! sequence that compilers emit needs in order to round correctly, and it is tested that way.

use super::float::{Float, fused_mul_add};

/// The power of two by which extreme operands are moved.
#[inline(always)]
fn shift<F: Float>() -> i32 {
    if F::BIAS == f32::BIAS { 64 } else { 128 }
}

/// Scales `a`, which is one of the other two, away from overflow and denormals. The flag says
/// that only one of the two gets scaled, so that the quotient must be scaled back.
#[inline(always)]
pub fn scale<F: Float>(a: F, denominator: F, numerator: F) -> (F, bool) {
    let gap = numerator.exponent() - denominator.exponent();
    let huge_quotient = gap >= (F::BIAS + 1) / 4 * 3;
    let tiny_denominator = denominator.exponent() == 0;
    let tiny_quotient = gap <= 1 - F::BIAS;
    let huge_denominator = denominator.abs() > F::two_to(F::BIAS - 1);
    let tiny_numerator = numerator.exponent() <= F::FRACTION + 1;

    let (up, down) = (F::two_to(shift::<F>()), F::two_to(-shift::<F>()));
    let only = |operand: F, factor: F| if a == operand { factor } else { F::ONE };
    let factor = if tiny_numerator | tiny_denominator { up } else { F::ONE };
    let factor = if tiny_quotient { only(numerator, up) } else { factor };
    let for_huge = if tiny_quotient { only(denominator, down) } else { down };
    let factor = if huge_denominator { for_huge } else { factor };
    let factor = if huge_quotient { only(denominator, up) } else { factor };

    let zero = (numerator == F::ZERO) | (denominator == F::ZERO);
    (if zero { F::INVALID } else { a * factor }, !zero & (huge_quotient | tiny_quotient))
}

/// The last iteration. It undoes the scaling, with one rounding even for a denormal result.
#[inline(always)]
pub fn fma<F: Float>(a: F, b: F, c: F, scaled: bool) -> F {
    let (up, down) = (F::two_to(shift::<F>()), F::two_to(-shift::<F>()));
    let (factor, inverse) = if c.abs() >= F::ONE { (up, down) } else { (down, up) };
    let (factor, inverse) = if scaled { (factor, inverse) } else { (F::ONE, F::ONE) };
    let sum = fused_mul_add(a, b, c);
    // Scaling rounds again. That is wrong only at a tie which the exact sum lies beyond.
    let dropped = sum - sum * factor * inverse;
    let beyond = a.mul_add(b, c - sum);
    let tie = dropped.abs() == F::two_to(shift::<F>() - F::BIAS - F::FRACTION);
    let away =
        tie & (beyond != F::ZERO) & (beyond.is_sign_negative() == dropped.is_sign_negative());
    (if away { sum + dropped } else { sum }) * factor
}

/// Gives the special cases their IEEE results, and the quotient its sign.
#[inline(always)]
pub fn fixup<F: Float>(quotient: F, denominator: F, numerator: F) -> F {
    let is_zero = |a: F| a == F::ZERO;
    let is_infinite = |a: F| a.abs() == F::INFINITY;
    let underflows = numerator.exponent() - denominator.exponent() < -F::BIAS - F::FRACTION;

    let size = if quotient.exponent() == F::SPECIAL { F::INFINITY } else { quotient.abs() };
    let size =
        if underflows | is_infinite(denominator) | is_zero(numerator) { F::ZERO } else { size };
    let size = if is_zero(denominator) | is_infinite(numerator) { F::INFINITY } else { size };
    let result =
        if denominator.is_sign_negative() != numerator.is_sign_negative() { -size } else { size };

    let invalid = is_zero(denominator) & is_zero(numerator)
        | is_infinite(denominator) & is_infinite(numerator);
    let result = if invalid { F::INVALID } else { result };
    let result = if denominator.is_nan() { denominator.quieted() } else { result };
    if numerator.is_nan() { numerator.quieted() } else { result }
}
