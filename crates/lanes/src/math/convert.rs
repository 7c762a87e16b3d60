//! Conversions between formats. Those to integers saturate, and take a NaN to zero.

use super::float::Float;

macro_rules! saturating {
    ($($name:ident: $float:ty => $integer:ty;)*) => {$(
        /// The same as `as`, which compilers do not vectorise.
        #[inline(always)]
        pub fn $name(a: $float) -> $integer {
            let (least, beyond) = (<$integer>::MIN as $float, <$integer>::MAX as $float);
            let fits = (a >= least) & (a < beyond);
            // SAFETY: the value converted is a number within the integer's range.
            let converted = unsafe { (if fits { a } else { 0.0 }).to_int_unchecked() };
            let converted = if a < least { <$integer>::MIN } else { converted };
            if a >= beyond { <$integer>::MAX } else { converted }
        }
    )*};
}

saturating! {
    f32_to_i32: f32 => i32;
    f32_to_u32: f32 => u32;
    f64_to_i32: f64 => i32;
    f64_to_u32: f64 => u32;
}

/// The half is in the low word. Unlike a library's conversions, these two vectorise.
#[inline(always)]
pub fn f16_to_f32(half: u32) -> f32 {
    let magnitude = half & 0x7fff;
    let normal = (magnitude << 13) + ((127 - 15) << 23);
    let denormal = (magnitude as i32 as f32 * f32::two_to(-24)).to_bits();
    let special = magnitude << 13 | if magnitude > 0x7c00 { 0x7fc0_0000 } else { 0x7f80_0000 };
    let finite = if magnitude < 0x400 { denormal } else { normal };
    f32::from_bits((if magnitude >= 0x7c00 { special } else { finite }) | (half & 0x8000) << 16)
}

#[inline(always)]
pub fn f16_to_f32_exactly(half: u32) -> u32 {
    let is_signalling = half & 0x7e00 == 0x7c00;
    f16_to_f32(half).to_bits() & !(u32::from(is_signalling) << 22)
}

#[inline(always)]
pub fn f32_to_f16(a: f32) -> u32 {
    let magnitude = a.abs().to_bits();
    let rounded = magnitude.wrapping_add(0xfff + (magnitude >> 13 & 1));
    let normal = (rounded.wrapping_sub((127 - 15) << 23) >> 13).min(0x7c00);
    // Floats near one half are spaced as denormal halves are, so this sum does the rounding.
    let denormal = (a.abs() + 0.5).to_bits().wrapping_sub(0.5f32.to_bits());
    let number = if a.abs() < f32::two_to(-14) { denormal } else { normal };
    (if a.is_nan() { 0x7e00 | magnitude >> 13 & 0x3ff } else { number })
        | a.to_bits() >> 16 & 0x8000
}

#[inline(always)]
pub fn f32_to_bf16(a: f32) -> u32 {
    let bits = a.to_bits();
    (if a.is_nan() { a.quieted().to_bits() } else { bits.wrapping_add(0x7fff + (bits >> 16 & 1)) })
        >> 16
}

#[inline(always)]
pub fn f32_to_f16_toward_zero(a: f32) -> u32 {
    let nearest = f32_to_f16(a);
    nearest - u32::from(f16_to_f32(nearest).abs() > a.abs())
}

/// Truncates, and sets the last bit if that lost anything.
#[inline(always)]
pub fn to_odd(exact: f64) -> f32 {
    let nearest = exact as f32;
    let (kept, size) = (f64::from(nearest).abs(), exact.abs());
    let truncated = nearest.to_bits().wrapping_sub((kept > size).into());
    f32::from_bits(truncated | u32::from(super::float::less_or_greater(kept, size)))
}

#[inline(always)]
pub fn normalised(a: f32, least: f32, scale: f64) -> i32 {
    f64_to_i32((f64::from(a.clamp(least, 1.0)) * scale).round_ties_even())
}

#[inline(always)]
pub fn into_byte(a: f32, byte: u32, into: u32) -> u32 {
    let position = (byte & 3) * 8;
    into & !(0xff << position) | f32_to_u32(a.round_ties_even()).min(0xff) << position
}
