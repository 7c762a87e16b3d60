//! Roots, powers, logarithms and sines, each within one unit in the last place.

use std::f64::consts::{LN_2, LOG2_E, SQRT_2, TAU};

use super::convert::f32_to_i32;
use super::float::{Float, flush, ldexp};

/// The root halves the division's error, which the other order would not.
#[inline(always)]
pub fn reciprocal_sqrt(a: f32) -> f32 {
    let (numerator, back) = if a > 1.0 { (16.0, 0.25) } else { (1.0, 1.0) };
    let quotient = numerator / a;
    let root = if a == 0.0 { quotient } else { quotient.sqrt() * back };
    if a < 0.0 { f32::INVALID } else { root }
}

/// `1/0!, x/1!, x^2/2!` and so on.
const fn exponential_terms<const N: usize>(x: f64) -> [f64; N] {
    let (mut terms, mut index) = ([1.0; N], 1);
    while index < N {
        terms[index] = terms[index - 1] * x / index as f64;
        index += 1;
    }
    terms
}

/// Denormal results are flushed.
#[inline(always)]
pub fn exp2(a: f32) -> f32 {
    const TERMS: [f64; 8] = exponential_terms(LN_2);
    let a = a.clamp(-200.0, 200.0);
    let whole = a.round_ties_even();
    let mut sum = TERMS[7] as f32;
    for index in (0..7).rev() {
        sum = sum.mul_add(a - whole, TERMS[index] as f32);
    }
    let power = f32_to_i32(whole);
    flush(sum * f32::two_to(power >> 1) * f32::two_to(power - (power >> 1)))
}

#[inline(always)]
pub fn log2(a: f32) -> f32 {
    let halve = i32::from(a.with_exponent(f32::BIAS) > SQRT_2 as f32);
    let mantissa = f64::from(a.with_exponent(f32::BIAS - halve));
    // ln(m) = 2 atanh((m - 1) / (m + 1))
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let mut sum = 0.0;
    for odd in [9.0, 7.0, 5.0, 3.0, 1.0] {
        sum = sum * (ratio * ratio) + 2.0 * LOG2_E / odd;
    }
    let finite = (sum * ratio + f64::from(a.exponent() - f32::BIAS + halve)) as f32;
    let result = if a.exponent() == f32::SPECIAL { a + a } else { finite };
    let result = if a == 0.0 { f32::NEG_INFINITY } else { result };
    if a < 0.0 { f32::INVALID } else { result }
}

/// The sine of `turns + phase` whole turns.
#[inline(always)]
pub fn sin_turns(turns: f32, phase: f64) -> f32 {
    const TERMS: [f64; 16] = exponential_terms(TAU);
    let angle = f64::from(turns - turns.round_ties_even()) + phase;
    let angle = if angle.abs() > 0.25 { 0.5f64.copysign(angle) - angle } else { angle };
    let mut sum = 0.0;
    for index in (0..8).rev() {
        sum = TERMS[2 * index + 1] - sum * (angle * angle);
    }
    if (turns == 0.0) & (phase == 0.0) { turns } else { (sum * angle) as f32 }
}

/// The first 1,201 bits of the fraction of 2/pi.
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9_836e_4e44_1529,
    0xfc27_57d1_f534_ddc0,
    0xdb62_9599_3c43_9041,
    0xfe51_63ab_debb_c561,
    0xb724_6e3a_424d_d2e0,
    0x0649_2eea_09d1_921c,
    0xfe1d_eb1c_b129_a73e,
    0xe882_35f5_2ebb_4484,
    0xe99c_7026_b45f_7e41,
    0x3991_d639_8353_39f4,
    0x9c84_5f8b_bdf9_283b,
    0x1ff8_97ff_de05_980f,
    0xef2f_118b_5a0a_6d1f,
    0x6d36_7ecf_27cb_09b7,
    0x4f46_3f66_9e5f_ea2d,
    0x7527_bac7_ebe5_f17b,
    0x3d07_39f7_8a52_92ea,
    0x6bfb_5fb1_1f8d_5d08,
    0x5603_3046_fc7b_0000,
];

/// The `segment`th run of 53 bits of 2/pi that matters for reducing the angle `a`.
#[inline]
pub fn two_over_pi_segment(a: f64, segment: u32) -> f64 {
    let skipped = (segment & 31) as i32 * 53 + (a.exponent() - 1077).max(0);
    let word = |index: i32| u128::from(TWO_OVER_PI.get(index as usize).copied().unwrap_or(0));
    let window = word(skipped / 64) << 64 | word(skipped / 64 + 1);
    let bits = (window << (skipped % 64) >> (128 - 53)) as u64;
    ldexp(bits as f64, if a.exponent() >= 1968 { 128 } else { 0 } - 53 - skipped)
}
