//! Every lane operation, as what it does in one lane.
//!
//! Inputs are in the order of the instructions' short encodings, so a shift's amount comes first.
//! There are no 16-bit operations: lowering widens their inputs and narrows their results.

use crate::call::{CallCode, Function, WaveWide};
use crate::math::{bits, convert, divide, float, graphics, transcendental, wide};
use crate::simd::Simd;
use crate::value::{Extended, Outcome, Shape, Split, Value};

macro_rules! operations {
    ($($common:literal { $(
        $(#[$doc:meta])* $name:ident($($input:ident: $type:ty),*) -> $output:ty = $body:expr;
    )* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Operation { $($($(#[$doc])* $name,)*)* }

        $($(
            struct $name;

            impl Function for $name {
                const INPUTS: &'static [Shape] = &[$(<$type>::SHAPE),*];
                const IN_PAIRS: bool = [$(<$type>::IS_WIDE),*][0] && <$output>::STAYS_WIDE;
                type Output = $output;

                #[inline(always)]
                fn apply([$($input,)* ..]: [[u32; 2]; 4]) -> $output {
                    $(let $input = <$type>::from_dwords($input);)*
                    $body
                }
            }
        )*)*

        impl Operation {
            pub const ALL: &[Self] = &[$($(Self::$name,)*)*];

            /// Those of the inputs and of the value given.
            pub(crate) fn shapes(self) -> (&'static [Shape], Shape) {
                match self { $($(Self::$name => ($name::INPUTS, <$output>::VALUE),)*)* }
            }

            pub fn gives_flags(self) -> bool {
                match self { $($(Self::$name => <$output>::HAS_FLAG,)*)* }
            }

            pub(crate) fn code(self, simd: Simd, first_uniform: bool) -> CallCode {
                match self {
                    $($(
                        Self::$name if first_uniform => simd.compile::<WaveWide<$name, $common>>(),
                        Self::$name => simd.compile::<WaveWide<$name, false>>(),
                    )*)*
                }
            }

            /// The value and the flag for one lane's inputs. A mask's bit is all ones or zero.
            pub fn evaluate_with_flag(self, inputs: &[u64]) -> (u64, bool) {
                let inputs = std::array::from_fn(|i| inputs.get(i).map_or([0; 2], |x| x.to_dwords()));
                let [low, high, flag] = match self { $($(Self::$name => $name::apply(inputs).dwords(),)*)* };
                (u64::from_dwords([low, high]), self.gives_flags() && flag != 0)
            }
        }
    };
}

impl Operation {
    pub fn evaluate(self, inputs: &[u64]) -> u64 {
        self.evaluate_with_flag(inputs).0
    }

    pub fn input_count(self) -> usize {
        self.shapes().0.len()
    }

    /// Whether the last input is a lane mask.
    pub fn takes_mask(self) -> bool {
        self.shapes().0.last() == Some(&Shape::Mask)
    }

    /// How many registers an input takes.
    pub fn input_dwords(self, index: usize) -> u16 {
        self.shapes().0[index].dwords()
    }

    /// How many registers the value takes.
    pub fn result_dwords(self) -> u16 {
        self.shapes().1.dwords()
    }
}

operations! {
    // Common enough to earn a second copy of the code, for a uniform first input.
    true {
        Move(a: u32) -> u32 = a;
        And(a: u32, b: u32) -> u32 = a & b;
        Or(a: u32, b: u32) -> u32 = a | b;
        Xor(a: u32, b: u32) -> u32 = a ^ b;
        Select(unset: u32, set: u32, mask: bool) -> u32 = if mask { set } else { unset };
        ShiftLeft(by: u32, a: u32) -> u32 = a.wrapping_shl(by);
        ShiftRight(by: u32, a: u32) -> u32 = a.wrapping_shr(by);
        ShiftRightSigned(by: u32, a: i32) -> i32 = a.wrapping_shr(by);
        ShiftLeft64(by: u32, a: Split) -> Split = wide::shift_left(a, by);
        ShiftRight64(by: u32, a: Split) -> Split = wide::shift_right(a, by, 0);
        ShiftRightSigned64(by: u32, a: Split) -> Split = wide::shift_right(a, by, (a.high as i32 >> 31) as u32);

        Add(a: u32, b: u32) -> u32 = a.wrapping_add(b);
        Sub(a: u32, b: u32) -> u32 = a.wrapping_sub(b);
        Mul(a: u32, b: u32) -> u32 = a.wrapping_mul(b);
        AddCarry(a: u32, b: u32) -> (u32, bool) = (a.wrapping_add(b), a > !b);
        AddWithCarry(a: u32, b: u32, carry: bool) -> (u32, bool) = wide::add_with_carry(a, b, carry);
        MinUnsigned(a: u32, b: u32) -> u32 = a.min(b);
        MaxUnsigned(a: u32, b: u32) -> u32 = a.max(b);
        MinSigned(a: i32, b: i32) -> i32 = a.min(b);
        MaxSigned(a: i32, b: i32) -> i32 = a.max(b);
        Equal(a: u32, b: u32) -> bool = a == b;
        LessUnsigned(a: u32, b: u32) -> bool = a < b;
        GreaterUnsigned(a: u32, b: u32) -> bool = a > b;
        LessSigned(a: i32, b: i32) -> bool = a < b;
        GreaterSigned(a: i32, b: i32) -> bool = a > b;
        Equal64(a: Split, b: Split) -> bool = (a.low ^ b.low) | (a.high ^ b.high) == 0;

        AddF32(a: f32, b: f32) -> f32 = a + float::after(a, b);
        SubF32(a: f32, b: f32) -> f32 = a - b;
        MulF32(a: f32, b: f32) -> f32 = a * float::after(a, b);
        FmaF32(a: f32, b: f32, c: f32) -> f32 = float::fused_mul_add(a, b, c);
        LessF32(a: f32, b: f32) -> bool = a < b;
        GreaterF32(a: f32, b: f32) -> bool = a > b;
    }

    false {
        Not(a: u32) -> u32 = !a;
        Xnor(a: u32, b: u32) -> u32 = !(a ^ b);
        Or3(a: u32, b: u32, c: u32) -> u32 = a | b | c;
        Xor3(a: u32, b: u32, c: u32) -> u32 = a ^ b ^ c;
        AndOr(a: u32, b: u32, c: u32) -> u32 = a & b | c;
        ShiftOr(a: u32, by: u32, c: u32) -> u32 = a.wrapping_shl(by) | c;
        /// Takes `set` where `mask` has a one, else `unset`.
        SelectBits(mask: u32, set: u32, unset: u32) -> u32 = set & mask | unset & !mask;
        FieldMask(width: u32, offset: u32) -> u32 = bits::low_ones(width).wrapping_shl(offset);
        Field(a: u32, offset: u32, width: u32) -> u32 = a.wrapping_shr(offset) & bits::low_ones(width);
        FieldSigned(a: i32, offset: u32, width: u32) -> i32 = bits::signed_field(a, offset, width);
        AlignBits(high: u32, low: u32, by: u32) -> u32 = bits::funnel_right(high, low, by);
        AlignBytes(high: u32, low: u32, by: u32) -> u32 = bits::funnel_right(high, low, by << 3);
        PermuteBytes(high: u32, low: u32, selectors: u32) -> u32 = bits::permute_bytes(high, low, selectors);
        ReverseBits(a: u32) -> u32 = a.reverse_bits();
        CountOnesAdd(a: u32, b: u32) -> u32 = a.count_ones().wrapping_add(b);
        LeadingZeros(a: u32) -> u32 = bits::or_none(a != 0, a.leading_zeros());
        TrailingZeros(a: u32) -> u32 = bits::or_none(a != 0, a.trailing_zeros());
        LeadingSignBits(a: i32) -> u32 = bits::leading_sign_bits(a);
        PackHalves(low: u32, high: u32) -> u32 = low & 0xffff | high << 16;

        Add3(a: u32, b: u32, c: u32) -> u32 = a.wrapping_add(b).wrapping_add(c);
        XorAdd(a: u32, b: u32, c: u32) -> u32 = (a ^ b).wrapping_add(c);
        ShiftAdd(a: u32, by: u32, c: u32) -> u32 = a.wrapping_shl(by).wrapping_add(c);
        AddShift(a: u32, b: u32, by: u32) -> u32 = a.wrapping_add(b).wrapping_shl(by);
        SubBorrow(a: u32, b: u32) -> (u32, bool) = (a.wrapping_sub(b), a < b);
        SubWithBorrow(a: u32, b: u32, borrow: bool) -> (u32, bool) = wide::sub_with_borrow(a, b, borrow);
        AddSaturating(a: u32, b: u32) -> u32 = a.saturating_add(b);
        SubSaturating(a: u32, b: u32) -> u32 = a.saturating_sub(b);
        AddSaturatingSigned(a: i32, b: i32) -> i32 = a.saturating_add(b);
        SubSaturatingSigned(a: i32, b: i32) -> i32 = a.saturating_sub(b);
        MulAdd(a: u32, b: u32, c: u32) -> u32 = a.wrapping_mul(b).wrapping_add(c);
        MulHigh(a: Extended<u64>, b: Extended<u64>) -> Extended<u64> = Extended((a.0 * b.0) >> 32);
        MulHighSigned(a: Extended<i64>, b: Extended<i64>) -> Extended<u64> = Extended((a.0 * b.0) as u64 >> 32);
        Mul24(a: u32, b: u32) -> u32 = bits::unsigned24(a).wrapping_mul(bits::unsigned24(b));
        Mul24Signed(a: i32, b: i32) -> i32 = bits::signed24(a).wrapping_mul(bits::signed24(b));
        MulHigh24(a: u32, b: u32) -> u32 = (wide::product(bits::unsigned24(a), bits::unsigned24(b)) >> 32) as u32;
        MulHigh24Signed(a: i32, b: i32) -> i32 = (wide::signed_product(bits::signed24(a), bits::signed24(b)) >> 32) as i32;
        MulAdd24(a: u32, b: u32, c: u32) -> u32 = bits::unsigned24(a).wrapping_mul(bits::unsigned24(b)).wrapping_add(c);
        MulAdd24Signed(a: i32, b: i32, c: i32) -> i32 = bits::signed24(a).wrapping_mul(bits::signed24(b)).wrapping_add(c);
        MulAdd64(a: Extended<u64>, b: Extended<u64>, c: u64) -> (u64, bool) = wide::add(a.0 * b.0, c);
        MulAdd64Signed(a: Extended<i64>, b: Extended<i64>, c: u64) -> (u64, bool) = wide::add_signed((a.0 * b.0) as u64, c);
        MedianUnsigned(a: u32, b: u32, c: u32) -> u32 = a.min(b).max(a.max(b).min(c));
        MedianSigned(a: i32, b: i32, c: i32) -> i32 = a.min(b).max(a.max(b).min(c));
        LessUnsigned64(a: Split, b: Split) -> bool = wide::less(a, b, a.high < b.high);
        LessSigned64(a: Split, b: Split) -> bool = wide::less(a, b, (a.high as i32) < b.high as i32);

        DifferenceAdd(a: u32, b: u32, c: u32) -> u32 = a.abs_diff(b).wrapping_add(c);
        ByteDifferences(a: u32, b: u32, c: u32) -> u32 = graphics::differences::<8>(a, b, false).wrapping_add(c);
        ByteDifferencesHigh(a: u32, b: u32, c: u32) -> u32 = (graphics::differences::<8>(a, b, false) << 16).wrapping_add(c);
        ByteDifferencesMasked(a: u32, b: u32, c: u32) -> u32 = graphics::differences::<8>(a, b, true).wrapping_add(c);
        WordDifferences(a: u32, b: u32, c: u32) -> u32 = graphics::differences::<16>(a, b, false).wrapping_add(c);
        ByteAverages(a: u32, b: u32, round: u32) -> u32 = graphics::byte_averages(a, b, round);
        /// A dot product of packed integers. See [`bits::DotFormat`] for `format`.
        Dot(a: u32, b: u32, c: u32, format: u32) -> u32 = bits::dot(a, b, c, format);

        /// Rounds the product too, and flushes denormals.
        MadF32(a: f32, b: f32, c: f32) -> f32 = float::unfused_mul_add(a, b, c);
        /// Zero times anything is zero.
        MulLegacyF32(a: f32, b: f32) -> f32 = if a == 0.0 || b == 0.0 { 0.0 } else { a * float::after(a, b) };
        FmaLegacyF32(a: f32, b: f32, c: f32) -> f32 = if a == 0.0 || b == 0.0 { c } else { float::fused_mul_add(a, b, c) };
        /// For widened halves: rounds so that narrowing the result rounds only once.
        FmaToOddF32(a: f32, b: f32, c: f32) -> f32 = convert::to_odd(float::mul_then_add(a.into(), b.into(), c.into(), |product| product));
        MinF32(a: f32, b: f32) -> f32 = float::min(a, b);
        MaxF32(a: f32, b: f32) -> f32 = float::max(a, b);
        MedianF32(a: f32, b: f32, c: f32) -> f32 = float::median(a, b, c, float::min(float::min(a, b), c));
        /// Any NaN loses against a number.
        MinNumberF32(a: f32, b: f32) -> f32 = float::min_number(a, b);
        MaxNumberF32(a: f32, b: f32) -> f32 = float::max_number(a, b);
        MedianNumberF32(a: f32, b: f32, c: f32) -> f32 = float::median(a, b, c, float::min_number(float::min_number(a, b), c));
        /// Any NaN wins.
        MinimumF32(a: f32, b: f32) -> f32 = float::unless_nan(a, b, float::min_number(a, b));
        MaximumF32(a: f32, b: f32) -> f32 = float::unless_nan(a, b, float::max_number(a, b));
        FloorF32(a: f32) -> f32 = float::quiet(a.floor());
        CeilF32(a: f32) -> f32 = float::quiet(a.ceil());
        TruncF32(a: f32) -> f32 = float::quiet(a.trunc());
        RoundF32(a: f32) -> f32 = float::quiet(a.round_ties_even());
        /// `limit` is the last value below one in the result's format.
        FractF32(a: f32, limit: f32) -> f32 = float::at_most(a - a.floor(), limit);
        LdexpF32(a: f32, exponent: i32) -> f32 = float::ldexp(a, exponent);
        MantissaF32(a: f32) -> f32 = float::frexp(a).0;
        ExponentF32(a: f32) -> i32 = float::frexp(a).1;
        ClampF32(a: f32) -> f32 = float::clamp_to_unit(a);
        FlushF32(a: f32) -> f32 = float::flush(a);
        ReciprocalF32(a: f32) -> f32 = float::flush(1.0 / float::flush(a));
        SqrtF32(a: f32) -> f32 = float::flush(a).sqrt();
        ReciprocalSqrtF32(a: f32) -> f32 = transcendental::reciprocal_sqrt(float::flush(a));
        Exp2F32(a: f32) -> f32 = transcendental::exp2(a);
        Log2F32(a: f32) -> f32 = transcendental::log2(float::flush(a));
        SinTurnsF32(a: f32) -> f32 = transcendental::sin_turns(a, 0.0);
        CosTurnsF32(a: f32) -> f32 = transcendental::sin_turns(a, 0.25);
        DivScaleF32(a: f32, denominator: f32, numerator: f32) -> (f32, bool) = divide::scale(a, denominator, numerator);
        DivFmaF32(a: f32, b: f32, c: f32, scaled: bool) -> f32 = divide::fma(a, b, c, scaled);
        DivFixupF32(quotient: f32, denominator: f32, numerator: f32) -> f32 = divide::fixup(quotient, denominator, numerator);
        CubeFaceF32(x: f32, y: f32, z: f32) -> f32 = graphics::cube(x, y, z).face;
        CubeSF32(x: f32, y: f32, z: f32) -> f32 = graphics::cube(x, y, z).s;
        CubeTF32(x: f32, y: f32, z: f32) -> f32 = graphics::cube(x, y, z).t;
        CubeAxisF32(x: f32, y: f32, z: f32) -> f32 = graphics::cube(x, y, z).major * 2.0;
        EqualF32(a: f32, b: f32) -> bool = a == b;
        LessEqualF32(a: f32, b: f32) -> bool = a <= b;
        LessOrGreaterF32(a: f32, b: f32) -> bool = float::less_or_greater(a, b);
        UnorderedF32(a: f32, b: f32) -> bool = a.is_nan() | b.is_nan();
        ClassF32(a: u32, classes: u32) -> bool = float::in_classes::<8>(a, false, classes);
        ClassF16(a: u32, classes: u32) -> bool = float::in_classes::<5>(a << 16, false, classes);
        FlushF16(a: u32) -> u32 = if a & 0x7c00 == 0 { a & 0x8000 } else { a };

        AddF64(a: f64, b: f64) -> f64 = a + float::after(a, b);
        MulF64(a: f64, b: f64) -> f64 = a * float::after(a, b);
        FmaF64(a: f64, b: f64, c: f64) -> f64 = float::fused_mul_add(a, b, c);
        MinF64(a: f64, b: f64) -> f64 = float::min(a, b);
        MaxF64(a: f64, b: f64) -> f64 = float::max(a, b);
        MinNumberF64(a: f64, b: f64) -> f64 = float::min_number(a, b);
        MaxNumberF64(a: f64, b: f64) -> f64 = float::max_number(a, b);
        MinimumF64(a: f64, b: f64) -> f64 = float::unless_nan(a, b, float::min_number(a, b));
        MaximumF64(a: f64, b: f64) -> f64 = float::unless_nan(a, b, float::max_number(a, b));
        FloorF64(a: f64) -> f64 = float::quiet(a.floor());
        CeilF64(a: f64) -> f64 = float::quiet(a.ceil());
        TruncF64(a: f64) -> f64 = float::quiet(a.trunc());
        RoundF64(a: f64) -> f64 = float::quiet(a.round_ties_even());
        FractF64(a: f64) -> f64 = float::at_most(a - a.floor(), 1f64.next_down());
        LdexpF64(a: f64, exponent: i32) -> f64 = float::ldexp(a, exponent);
        MantissaF64(a: f64) -> f64 = float::frexp(a).0;
        ExponentF64(a: f64) -> i32 = float::frexp(a).1;
        ClampF64(a: f64) -> f64 = float::clamp_to_unit(a);
        FlushF64(a: f64) -> f64 = float::flush(a);
        ReciprocalF64(a: f64) -> f64 = 1.0 / a;
        SqrtF64(a: f64) -> f64 = a.sqrt();
        ReciprocalSqrtF64(a: f64) -> f64 = 1.0 / a.sqrt();
        TwoOverPiF64(a: f64, segment: u32) -> f64 = transcendental::two_over_pi_segment(a, segment);
        DivScaleF64(a: f64, denominator: f64, numerator: f64) -> (f64, bool) = divide::scale(a, denominator, numerator);
        DivFmaF64(a: f64, b: f64, c: f64, scaled: bool) -> f64 = divide::fma(a, b, c, scaled);
        DivFixupF64(quotient: f64, denominator: f64, numerator: f64) -> f64 = divide::fixup(quotient, denominator, numerator);
        EqualF64(a: f64, b: f64) -> bool = a == b;
        LessF64(a: f64, b: f64) -> bool = a < b;
        LessEqualF64(a: f64, b: f64) -> bool = a <= b;
        LessOrGreaterF64(a: f64, b: f64) -> bool = float::less_or_greater(a, b);
        UnorderedF64(a: f64, b: f64) -> bool = a.is_nan() | b.is_nan();
        ClassF64(a: Split, classes: u32) -> bool = float::in_classes::<11>(a.high, a.low != 0, classes);

        SignedToF32(a: i32) -> f32 = a as f32;
        UnsignedToF32(a: u32) -> f32 = a as f32;
        SignedToF64(a: i32) -> f64 = f64::from(a);
        UnsignedToF64(a: u32) -> f64 = f64::from(a);
        F32ToSigned(a: f32) -> i32 = convert::f32_to_i32(a);
        F32ToUnsigned(a: f32) -> u32 = convert::f32_to_u32(a);
        /// Rounds halves up.
        F32ToNearestSigned(a: f32) -> i32 = convert::f64_to_i32((f64::from(a) + 0.5).floor());
        F64ToSigned(a: f64) -> i32 = convert::f64_to_i32(a);
        F64ToUnsigned(a: f64) -> u32 = convert::f64_to_u32(a);
        F32ToF64(a: f32) -> f64 = f64::from(a);
        F64ToF32(a: f64) -> f32 = a as f32;
        F16ToF32(a: u32) -> f32 = convert::f16_to_f32(a);
        /// Keeps a NaN signalling.
        F16ToF32Exactly(a: u32) -> u32 = convert::f16_to_f32_exactly(a);
        F32ToF16(a: f32) -> u32 = convert::f32_to_f16(a);
        F32ToBf16(a: f32) -> u32 = convert::f32_to_bf16(a);
        F32ToF16TowardZero(a: f32) -> u32 = convert::f32_to_f16_toward_zero(a);
        F32ToSignedNorm16(a: f32) -> i32 = convert::normalised(a, -1.0, 32767.0);
        F32ToUnsignedNorm16(a: f32) -> i32 = convert::normalised(a, 0.0, 65535.0);
        F32IntoByte(a: f32, byte: u32, into: u32) -> u32 = convert::into_byte(a, byte, into);
    }
}
