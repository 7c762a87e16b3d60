//! The AVX2 instructions for the commoner lane operations. Tests hold each to its operation.

use iced_x86::Code::{self, *};
use wavebreak_lanes::Operation::{self, *};

use super::graph::{
    ADD, AND, AND_NOT, EQUAL, GREATER, Graph, MUL, Node, OR, SIGN, SUB, Shift, Value, XOR,
};

const QUIET: u32 = 1 << 22;
const MIN: [Code; 2] = [VEX_Vpminud_ymm_ymm_ymmm256, VEX_Vpminsd_ymm_ymm_ymmm256];
const MAX: [Code; 2] = [VEX_Vpmaxud_ymm_ymm_ymmm256, VEX_Vpmaxsd_ymm_ymm_ymmm256];
const PRODUCT: [Code; 2] = [VEX_Vpmuludq_ymm_ymm_ymmm256, VEX_Vpmuldq_ymm_ymm_ymmm256];
const MUL_FLOAT: Code = VEX_Vmulps_ymm_ymm_ymmm256;
const MIN_FLOAT: Code = VEX_Vminps_ymm_ymm_ymmm256;
const MAX_FLOAT: Code = VEX_Vmaxps_ymm_ymm_ymmm256;
const DIVIDE: Code = VEX_Vdivps_ymm_ymm_ymmm256;
const SQRT: Code = VEX_Vsqrtps_ymm_ymmm256;
const TO_FLOAT: Code = VEX_Vcvtdq2ps_ymm_ymmm256;

/// The predicates of `vcmpps` and `vcmppd`.
mod is {
    pub const EQUAL: u8 = 0;
    pub const LESS: u8 = 1;
    pub const LESS_EQUAL: u8 = 2;
    pub const UNORDERED: u8 = 3;
    pub const LESS_OR_GREATER: u8 = 12;
}

/// An operation's low and high dwords, and its flag as all ones or zero.
#[derive(Clone, Copy, Default)]
pub struct Results {
    pub value: [Value; 2],
    pub flag: Value,
}

impl Graph {
    /// None if the operation has no recipe. Each input is its low and high dwords.
    pub fn apply(&mut self, operation: Operation, inputs: [[Value; 2]; 3]) -> Option<Results> {
        let lows = inputs.map(|[low, _]| low);
        let dword = |value| Results { value: [value; 2], flag: 0 };
        (self
            .bitwise(operation, lows)
            .or_else(|| self.integer(operation, lows))
            .or_else(|| self.float(operation, lows)))
        .map(dword)
        .or_else(|| self.test(operation, inputs).map(|flag| Results { flag, ..Results::default() }))
        .or_else(|| self.wide(operation, inputs))
    }

    fn bitwise(&mut self, operation: Operation, [a, b, c]: [Value; 3]) -> Option<Value> {
        Some(match operation {
            Move => a,
            And => self.binary(AND, a, b),
            Or => self.binary(OR, a, b),
            Xor => self.binary(XOR, a, b),
            Not => self.not(a),
            Xnor => {
                let different = self.binary(XOR, a, b);
                self.not(different)
            }
            Or3 => self.chain(OR, OR, [a, b, c]),
            Xor3 => self.chain(XOR, XOR, [a, b, c]),
            AndOr => self.chain(AND, OR, [a, b, c]),
            Select => self.select(c, b, a),
            SelectBits => self.select_bits(a, b, c),
            ShiftLeft => self.wrapping_shift(Shift::Left, b, a),
            ShiftRight => self.wrapping_shift(Shift::Right, b, a),
            ShiftRightSigned => self.wrapping_shift(Shift::RightSigned, b, a),
            ShiftOr | ShiftAdd => {
                let shifted = self.wrapping_shift(Shift::Left, a, b);
                self.binary(if operation == ShiftOr { OR } else { ADD }, shifted, c)
            }
            Field | FieldSigned => {
                let shift = if operation == Field { Shift::Right } else { Shift::RightSigned };
                let (shifted, width) =
                    (self.wrapping_shift(shift, a, b), self.as_constant(c)? & 31);
                match (operation, width) {
                    (Field, _) | (_, 0) => self.with_constant(AND, shifted, !(u32::MAX << width)),
                    _ => self.sign_extend(shifted, width),
                }
            }
            AlignBits => {
                let by = self.with_constant(AND, c, 31);
                self.funnel_right([b, a], by)
            }
            PackHalves => {
                let (low, high) =
                    (self.with_constant(AND, a, 0xffff), self.shift_by(Shift::Left, b, 16));
                self.binary(OR, low, high)
            }
            _ => return None,
        })
    }

    fn integer(&mut self, operation: Operation, [a, b, c]: [Value; 3]) -> Option<Value> {
        let signed =
            usize::from(matches!(operation, MinSigned | MaxSigned | MedianSigned | MulHighSigned));
        Some(match operation {
            Add => self.binary(ADD, a, b),
            Sub => self.binary(SUB, a, b),
            Mul => self.binary(MUL, a, b),
            Add3 => self.chain(ADD, ADD, [a, b, c]),
            XorAdd => self.chain(XOR, ADD, [a, b, c]),
            MulAdd => self.chain(MUL, ADD, [a, b, c]),
            AddShift => {
                let sum = self.binary(ADD, a, b);
                self.wrapping_shift(Shift::Left, sum, c)
            }
            Mul24 | MulAdd24 | Mul24Signed | MulAdd24Signed => {
                let [a, b] = [a, b].map(|factor| match operation {
                    Mul24 | MulAdd24 => self.with_constant(AND, factor, 0xff_ffff),
                    _ => self.sign_extend(factor, 24),
                });
                let product = self.binary(MUL, a, b);
                if operation.input_count() == 3 { self.binary(ADD, product, c) } else { product }
            }
            MulHigh | MulHighSigned => self.high_product(PRODUCT[signed], a, b),
            MinUnsigned | MinSigned => self.binary(MIN[signed], a, b),
            MaxUnsigned | MaxSigned => self.binary(MAX[signed], a, b),
            MedianUnsigned | MedianSigned => {
                let (least, middle) = (
                    self.binary(MIN[signed], a, b),
                    self.chain(MAX[signed], MIN[signed], [a, b, c]),
                );
                self.binary(MAX[signed], least, middle)
            }
            _ => return None,
        })
    }

    fn float(&mut self, operation: Operation, [a, b, c]: [Value; 3]) -> Option<Value> {
        let round = |graph: &mut Self, mode: u8| {
            graph.with_immediate(VEX_Vroundps_ymm_ymmm256_imm8, a, 8 | mode)
        };
        Some(match operation {
            AddF32 => self.binary(VEX_Vaddps_ymm_ymm_ymmm256, a, b),
            SubF32 => self.binary(VEX_Vsubps_ymm_ymm_ymmm256, a, b),
            MulF32 => self.binary(MUL_FLOAT, a, b),
            FmaF32 => self.node(Node::Ternary(VEX_Vfmadd231ps_ymm_ymm_ymmm256, [a, b, c], None)),
            RoundF32 => round(self, 0),
            FloorF32 => round(self, 1),
            CeilF32 => round(self, 2),
            TruncF32 => round(self, 3),
            MinF32 => self.extreme(false, a, b),
            MaxF32 => self.extreme(true, a, b),
            // These give their second operand for a NaN, and for two zeros.
            ClampF32 => {
                let (zero, one) = (self.single(0.0), self.single(1.0));
                self.chain(MAX_FLOAT, MIN_FLOAT, [a, zero, one])
            }
            FlushF32 => self.flush(a),
            ReciprocalF32 => {
                let (one, a) = (self.single(1.0), self.flush(a));
                let quotient = self.binary(DIVIDE, one, a);
                self.flush(quotient)
            }
            SqrtF32 => {
                let a = self.flush(a);
                self.unary(SQRT, a)
            }
            ReciprocalSqrtF32 => self.reciprocal_sqrt(a),
            SignedToF32 => self.unary(TO_FLOAT, a),
            UnsignedToF32 => {
                let halves =
                    [self.shift_by(Shift::Right, a, 16), self.with_constant(AND, a, 0xffff)];
                let ([high, low], scale) =
                    (halves.map(|half| self.unary(TO_FLOAT, half)), self.single(65536.0));
                self.float(FmaF32, [high, scale, low])?
            }
            F32ToSigned => {
                // Whatever does not fit comes out as the least integer.
                let (converted, limit) =
                    (self.unary(VEX_Vcvttps2dq_ymm_ymmm256, a), self.single(SIGN as f32));
                let (too_great, is_nan) =
                    (self.compare(is::LESS_EQUAL, limit, a), self.compare(is::UNORDERED, a, a));
                let saturated = self.binary(XOR, converted, too_great);
                self.binary(AND_NOT, is_nan, saturated)
            }
            F32ToUnsigned => {
                let [zero, half, limit] = [0.0, 1.0, 2.0].map(|it| self.single(it * SIGN as f32));
                let a = self.binary(MAX_FLOAT, a, zero);
                let upper = self.binary(VEX_Vsubps_ymm_ymm_ymmm256, a, half);
                // The first comes out as the top bit just when the second is needed.
                let [low, high] = [a, upper].map(|it| self.unary(VEX_Vcvttps2dq_ymm_ymmm256, it));
                let needs_high = self.shift_by(Shift::RightSigned, low, 31);
                let (converted, too_great) = (
                    self.chain(AND, OR, [needs_high, high, low]),
                    self.compare(is::LESS_EQUAL, limit, a),
                );
                self.binary(OR, converted, too_great)
            }
            _ => return None,
        })
    }

    fn test(
        &mut self,
        operation: Operation,
        [[a, a_high], [b, b_high], _]: [[Value; 2]; 3],
    ) -> Option<Value> {
        let predicate = match operation {
            EqualF32 | EqualF64 => is::EQUAL,
            LessEqualF32 | LessEqualF64 => is::LESS_EQUAL,
            UnorderedF32 | UnorderedF64 => is::UNORDERED,
            LessOrGreaterF32 | LessOrGreaterF64 => is::LESS_OR_GREATER,
            _ => is::LESS,
        };
        Some(match operation {
            Equal => self.binary(EQUAL, a, b),
            LessSigned => self.binary(GREATER, b, a),
            GreaterSigned => self.binary(GREATER, a, b),
            LessUnsigned => self.below(a, b),
            GreaterUnsigned => self.below(b, a),
            Equal64 => {
                let high = self.binary(EQUAL, a_high, b_high);
                self.chain(EQUAL, AND, [a, b, high])
            }
            LessUnsigned64 | LessSigned64 => {
                let high = if operation == LessSigned64 {
                    self.binary(GREATER, b_high, a_high)
                } else {
                    self.below(a_high, b_high)
                };
                let (tied, low) = (self.binary(EQUAL, a_high, b_high), self.below(a, b));
                self.chain(AND, OR, [tied, low, high])
            }
            GreaterF32 => self.compare(is::LESS, b, a),
            EqualF32 | LessF32 | LessEqualF32 | UnorderedF32 | LessOrGreaterF32 => {
                self.compare(predicate, a, b)
            }
            EqualF64 | LessF64 | LessEqualF64 | UnorderedF64 | LessOrGreaterF64 => {
                let (a, b) = (self.transpose([a, a_high]), self.transpose([b, b_high]));
                let compare = |half: usize| {
                    Node::Binary(VEX_Vcmppd_ymm_ymm_ymmm256_imm8, a[half], b[half], Some(predicate))
                };
                let [even, odd] = [0, 1].map(|half| self.node(compare(half)));
                self.interleave(even, odd)
            }
            _ => return None,
        })
    }

    /// Operations with a carry, or with a 64-bit result.
    fn wide(&mut self, operation: Operation, inputs: [[Value; 2]; 3]) -> Option<Results> {
        let [[a, _], [b, b_high], [c, c_high]] = inputs;
        let no_carry = self.constant(0);
        let (value, flag) = match operation {
            AddCarry => self.add_with_carry(a, b, no_carry).as_results(),
            AddWithCarry => self.add_with_carry(a, b, c).as_results(),
            SubBorrow => ([self.binary(SUB, a, b); 2], self.below(a, b)),
            SubWithBorrow => {
                let (inverted, carry) = (self.not(b), self.not(c));
                let (difference, carry) = self.add_with_carry(a, inverted, carry).as_results();
                (difference, self.not(carry))
            }
            MulAdd64 | MulAdd64Signed => {
                let signed = operation == MulAdd64Signed;
                let (low, high) =
                    (self.binary(MUL, a, b), self.high_product(PRODUCT[usize::from(signed)], a, b));
                let low = self.add_with_carry(low, c, no_carry);
                let sum = self.add_with_carry(high, c_high, low.carry);
                let signs = self.binary(XOR, high, c_high);
                let signs =
                    if signed { self.shift_by(Shift::RightSigned, signs, 31) } else { no_carry };
                ([low.value, sum.value], self.binary(XOR, sum.carry, signs))
            }
            ShiftLeft64 | ShiftRight64 | ShiftRightSigned64 => {
                (self.wide_shift(operation, [b, b_high], a), 0)
            }
            AddF64 | MulF64 | FmaF64 => {
                let [a, b, c] = inputs.map(|input| self.transpose(input));
                let halves = [0, 1].map(|half| match operation {
                    AddF64 => self.binary(VEX_Vaddpd_ymm_ymm_ymmm256, a[half], b[half]),
                    MulF64 => self.binary(VEX_Vmulpd_ymm_ymm_ymmm256, a[half], b[half]),
                    _ => self.node(Node::Ternary(
                        VEX_Vfmadd231pd_ymm_ymm_ymmm256,
                        [a[half], b[half], c[half]],
                        None,
                    )),
                });
                (self.transpose(halves), 0)
            }
            _ => return None,
        };
        Some(Results { value, flag })
    }

    fn chain(&mut self, first: Code, second: Code, [a, b, c]: [Value; 3]) -> Value {
        let partial = self.binary(first, a, b);
        self.binary(second, partial, c)
    }

    pub fn not(&mut self, a: Value) -> Value {
        self.with_constant(XOR, a, u32::MAX)
    }

    fn select_bits(&mut self, mask: Value, set: Value, unset: Value) -> Value {
        let kept = self.binary(AND_NOT, mask, unset);
        self.chain(AND, OR, [set, mask, kept])
    }

    fn wrapping_shift(&mut self, shift: Shift, a: Value, by: Value) -> Value {
        let by = self.with_constant(AND, by, 31);
        self.shift(shift, a, by)
    }

    fn sign_extend(&mut self, a: Value, width: u32) -> Value {
        let at_top = self.shift_by(Shift::Left, a, 32 - width);
        self.shift_by(Shift::RightSigned, at_top, 32 - width)
    }

    /// The low dword of a pair shifted by up to 32; zero for more.
    fn funnel_right(&mut self, [low, high]: [Value; 2], by: Value) -> Value {
        let rest = self.rest_of_dword(by);
        let (low, high) = (self.shift(Shift::Right, low, by), self.shift(Shift::Left, high, rest));
        self.binary(OR, low, high)
    }

    fn rest_of_dword(&mut self, bits: Value) -> Value {
        let all = self.constant(32);
        self.binary(SUB, all, bits)
    }

    fn wide_shift(
        &mut self,
        operation: Operation,
        [low, high]: [Value; 2],
        by: Value,
    ) -> [Value; 2] {
        let by = self.with_constant(AND, by, 63);
        // Negative, and so a huge amount with its top bit set, for a shift within the dwords.
        let beyond = self.with_constant(SUB, by, 32);
        if operation == ShiftLeft64 {
            let rest = self.rest_of_dword(by);
            let near = [self.shift(Shift::Left, high, by), self.shift(Shift::Right, low, rest)];
            let far = self.shift(Shift::Left, low, beyond);
            return [self.shift(Shift::Left, low, by), self.chain(OR, OR, [near[0], near[1], far])];
        }
        let shift = if operation == ShiftRight64 { Shift::Right } else { Shift::RightSigned };
        let (near, far) = (self.funnel_right([low, high], by), self.shift(shift, high, beyond));
        [self.select(beyond, near, far), self.shift(shift, high, by)]
    }

    fn below(&mut self, a: Value, b: Value) -> Value {
        let [a, b] = [a, b].map(|value| self.with_constant(XOR, value, SIGN));
        self.binary(GREATER, b, a)
    }

    fn add_with_carry(&mut self, a: Value, b: Value, carry: Value) -> Sum {
        let partial = self.binary(ADD, a, b);
        // Either term tells, and one that all lanes share is prepared only once.
        let term = if matches!(self.nodes[b], Node::Scalar(_) | Node::Constant(_)) { b } else { a };
        let is_zero = |value| self.as_constant(value) == Some(0);
        let mut overflowed =
            if is_zero(a) || is_zero(b) { self.constant(0) } else { self.below(partial, term) };
        let value = self.binary(SUB, partial, carry);
        if self.as_constant(carry) != Some(0) {
            let is_full = self.with_constant(EQUAL, partial, u32::MAX);
            overflowed = self.chain(AND, OR, [is_full, carry, overflowed]);
        }
        Sum { value, carry: overflowed }
    }

    fn high_product(&mut self, multiply: Code, a: Value, b: Value) -> Value {
        let (even, [a, b]) =
            (self.binary(multiply, a, b), [a, b].map(|factor| self.odd_lanes(factor)));
        let (even, odd) = (self.odd_lanes(even), self.binary(multiply, a, b));
        self.interleave(even, odd)
    }

    fn single(&mut self, value: f32) -> Value {
        self.constant(value.to_bits())
    }

    fn compare(&mut self, predicate: u8, a: Value, b: Value) -> Value {
        self.node(Node::Binary(VEX_Vcmpps_ymm_ymm_ymmm256_imm8, a, b, Some(predicate)))
    }

    fn flush(&mut self, a: Value) -> Value {
        let exponent = self.with_constant(AND, a, f32::INFINITY.to_bits());
        let is_tiny = self.with_constant(EQUAL, exponent, 0);
        let dropped = self.shift_by(Shift::Right, is_tiny, 1);
        self.binary(AND_NOT, dropped, a)
    }

    /// A signalling NaN wins, quieted, and a quiet one loses.
    fn extreme(&mut self, is_max: bool, a: Value, b: Value) -> Value {
        // The instruction gives its second operand for two zeros, so both orders settle the sign.
        let (code, merge) = if is_max { (MAX_FLOAT, AND) } else { (MIN_FLOAT, OR) };
        let [first, second] = [(a, b), (b, a)].map(|(a, b)| self.binary(code, a, b));
        let mut result = self.binary(merge, first, second);
        let [a_is_nan, b_is_nan] = [a, b].map(|it| self.compare(is::UNORDERED, it, it));
        result = self.select(a_is_nan, b, result);
        result = self.select(b_is_nan, a, result);
        for (value, is_nan) in [(b, b_is_nan), (a, a_is_nan)] {
            let is_quiet = self.shift_by(Shift::Left, value, QUIET.leading_zeros());
            let signals = self.binary(AND_NOT, is_quiet, is_nan);
            let quieted = self.with_constant(OR, value, QUIET);
            result = self.select(signals, quieted, result);
        }
        result
    }

    fn reciprocal_sqrt(&mut self, a: Value) -> Value {
        let [zero, quarter, one, sixteen] = [0.0, 0.25, 1.0, 16.0].map(|value| self.single(value));
        let a = self.flush(a);
        let is_large = self.compare(is::LESS, one, a);
        let (numerator, back) =
            (self.select(is_large, sixteen, one), self.select(is_large, quarter, one));
        let quotient = self.binary(DIVIDE, numerator, a);
        let root = self.unary(SQRT, quotient);
        let (root, is_zero) =
            (self.binary(MUL_FLOAT, root, back), self.compare(is::EQUAL, a, zero));
        let (result, is_negative) =
            (self.select(is_zero, quotient, root), self.compare(is::LESS, a, zero));
        let invalid = self.constant(0xffc0_0000);
        self.select(is_negative, invalid, result)
    }
}

#[derive(Clone, Copy)]
struct Sum {
    value: Value,
    carry: Value,
}

impl Sum {
    fn as_results(self) -> ([Value; 2], Value) {
        ([self.value; 2], self.carry)
    }
}
