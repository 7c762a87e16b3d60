//! Operations whose arithmetic we wrote ourselves, against the standard library and `half`.

use half::f16;
use wavebreak_lanes::Operation::{self, *};

use crate::interesting;

fn single(operation: Operation, input: f32) -> f32 {
    f32::from_bits(operation.evaluate(&[input.to_bits().into()]) as u32)
}

fn samples(seed: u64, count: usize) -> impl Iterator<Item = [u64; 2]> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(move |_| [interesting(&mut random), interesting(&mut random)])
}

#[test]
fn halves_convert_as_the_half_crate_does() {
    for bits in 0..=u16::MAX {
        let expected = f16::from_bits(bits).to_f32();
        assert_eq!(F16ToF32.evaluate(&[bits.into()]) as u32, expected.to_bits(), "{bits:x}");
        // Around each half, and around each tie between two.
        for step in [0, 1, 0xfff, 0x1000, 0x1001, u32::MAX] {
            let value = f32::from_bits(expected.to_bits().wrapping_add(step));
            let narrowed = F32ToF16.evaluate(&[value.to_bits().into()]);
            assert_eq!(narrowed, u64::from(f16::from_f32(value).to_bits()), "{value:e}");
        }
    }
}

#[test]
fn conversions_to_integers_saturate_as_casts_do() {
    for [bits, _] in samples(1, 20_000) {
        let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits));
        assert_eq!(F32ToSigned.evaluate(&[bits]) as i32, single as i32);
        assert_eq!(F32ToUnsigned.evaluate(&[bits]) as u32, single as u32);
        for double in [double, single.into()] {
            assert_eq!(F64ToSigned.evaluate(&[double.to_bits()]) as i32, double as i32);
            assert_eq!(F64ToUnsigned.evaluate(&[double.to_bits()]) as u32, double as u32);
        }
    }
}

#[test]
fn transcendentals_are_within_one_unit_in_the_last_place() {
    use std::f64::consts::TAU;
    type Exact = fn(f64) -> f64;
    let cases: [(Operation, Exact, f32); 5] = [
        (ReciprocalSqrtF32, |x| 1.0 / x.sqrt(), f32::MAX),
        (Log2F32, f64::log2, f32::MAX),
        (Exp2F32, f64::exp2, 126.0),
        (SinTurnsF32, |x| (x * TAU).sin(), 256.0),
        (CosTurnsF32, |x| (x * TAU).cos(), 256.0),
    ];
    let mut random = fastrand::Rng::with_seed(2);
    for (operation, exact, limit) in cases {
        for _ in 0..50_000 {
            let input = if random.bool() {
                f32::from_bits(random.u32(..))
            } else {
                random.f32() * 8.0 - 4.0
            };
            let expected = exact(input.into());
            // The reference's own angle is rounded, so it misses the zeros of a sine.
            if !input.is_normal() || input.abs() > limit || expected.abs() < 1e-6 && limit == 256.0
            {
                continue;
            }
            let (result, nearest) = (single(operation, input), (expected as f32).abs());
            let error =
                (f64::from(result) - expected).abs() / f64::from(nearest.next_up() - nearest);
            assert!(
                error <= 1.0 || expected.is_nan() && result.is_nan(),
                "{operation:?}({input:e}) is off by {error}"
            );
        }
    }
}

#[test]
fn scaling_by_a_power_of_two_rounds_once() {
    for [bits, power] in samples(3, 50_000) {
        let (value, power) = (f32::from_bits(bits as u32), power as i32 % 300);
        let result = f32::from_bits(LdexpF32.evaluate(&[bits, power as u64]) as u32);
        let expected = (f64::from(value) * 2f64.powi(power)) as f32;
        assert!(result.to_bits() == expected.to_bits() || value.is_nan(), "{value:e} by {power}");
    }
}

/// The sequence that compilers emit for a correctly rounded division.
fn divide(steps: [Operation; 6], sign: u64, one: u64, numerator: u64, denominator: u64) -> u64 {
    let [scale, reciprocal, multiply, fma, last_fma, fixup] = steps;
    let below = scale.evaluate(&[denominator, denominator, numerator]);
    let (above, scaled) = scale.evaluate_with_flag(&[numerator, denominator, numerator]);
    let left_of = |whole, part| fma.evaluate(&[below ^ sign, part, whole]);
    let mut inverse = reciprocal.evaluate(&[below]);
    inverse = fma.evaluate(&[left_of(one, inverse), inverse, inverse]);
    let mut quotient = multiply.evaluate(&[above, inverse]);
    quotient = fma.evaluate(&[left_of(above, quotient), inverse, quotient]);
    let scaled = u64::from(scaled).wrapping_neg();
    fixup.evaluate(&[
        last_fma.evaluate(&[left_of(above, quotient), inverse, quotient, scaled]),
        denominator,
        numerator,
    ])
}

#[test]
fn division_rounds_correctly_down_to_the_denormals() {
    for [a, b] in samples(4, 300_000) {
        let steps = [DivScaleF32, ReciprocalF32, MulF32, FmaF32, DivFmaF32, DivFixupF32];
        let result = f32::from_bits(divide(steps, 1 << 31, 1f32.to_bits().into(), a, b) as u32);
        let (x, y) = (f32::from_bits(a as u32), f32::from_bits(b as u32));
        assert!(
            result.to_bits() == (x / y).to_bits() || result.is_nan() && (x / y).is_nan(),
            "{x:e} / {y:e} gave {result:e}"
        );

        let steps = [DivScaleF64, ReciprocalF64, MulF64, FmaF64, DivFmaF64, DivFixupF64];
        let result = f64::from_bits(divide(steps, 1 << 63, 1f64.to_bits(), a, b));
        let (x, y) = (f64::from_bits(a), f64::from_bits(b));
        assert!(
            result.to_bits() == (x / y).to_bits() || result.is_nan() && (x / y).is_nan(),
            "{x:e} / {y:e} gave {result:e}"
        );
    }
}
